//! `finalizer-escape`: `finalize` meets a half-built object, or keeps objects alive.

use super::names::{class_label, site_label};
use super::{Finding, Phase, Rule, construction};
use crate::analysis::construct::DefaultRead;
use crate::classfile::descriptor::dotted;
use crate::vm::{ClassId, Site, Vm};

pub const RULE: Rule = Rule {
    name: "finalizer-escape",
    phase: Phase::Construct,
    summary: "`finalize` uses a half-built object, revives its object, or makes another",
    text: "\
An object is finalized even if its constructor threw, once `Object`'s constructor has run, and `finalize` then
sees null in the fields that were not assigned. A `finalize` that stores `this` brings a dead object back,
never to be finalized again; one that makes a new instance keeps its class from dying out.",
    example: r#"
# The finalizer makes a dead object reachable again.
expect: warning finalizer-escape
jvm: prints revived

-- app/Lease.java --
class Lease {
    static volatile Lease spare;

    @Override
    protected void finalize() {
        spare = this; // here
    }
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) throws Exception {
        new Lease();
        while (Lease.spare == null) {
            System.gc();
            Thread.sleep(20);
        }
        System.out.println("revived");
    }
}
"#,
    fix: "\
Replace `finalize` with `AutoCloseable` or `java.lang.ref.Cleaner`. Until then, test each field for null, or
check the arguments before `Object`'s constructor runs, in the arguments of `this(...)`.",
};

pub(super) fn half_built(vm: &Vm, read: &DefaultRead, throw: Site) -> Finding {
    let summary =
        |field: &str, default: &str| format!("finalize finds {field} {default} if the constructor has thrown");
    let mut finding = construction::at_read(vm, &RULE, read, summary);
    let why = format!(
        "{} can throw before the field is assigned, and the object is finalized all the same",
        site_label(vm, throw)
    );
    finding.note("why", why);
    construction::relate(vm, throw, "this can throw".into(), &mut finding);
    finding.help = Some("test the field first, or replace finalize with a Cleaner that is registered last".into());
    finding
}

pub(super) fn revives(vm: &Vm, class: ClassId, trace: &[Site]) -> Finding {
    let name = &vm.class(class).name;
    let summary = format!("{}'s finalize makes its dead object reachable again", class_label(name));
    let mut finding = construction::warning(vm, &RULE, format!("{}#finalize", dotted(name)), summary, trace);
    finding.label = "stores `this`".into();
    finding.note("why", "an object is finalized only once, and what it refers to may have been finalized already");
    finding.help = Some("hand on the resource and not the object, or have its user call close".into());
    finding
}

pub(super) fn breeds(vm: &Vm, class: ClassId, trace: &[Site]) -> Finding {
    let name = &vm.class(class).name;
    let summary = format!("finalize makes a new {}, which is finalized in its turn", class_label(name));
    let mut finding = construction::warning(vm, &RULE, format!("{}#finalize", dotted(name)), summary, trace);
    finding.label = "makes the next one".into();
    finding.note("why", "the instances never die out, so their class and its loader are never unloaded");
    finding.help = Some("to act at each collection, listen to the GarbageCollectorMXBean or use a Cleaner".into());
    finding
}
