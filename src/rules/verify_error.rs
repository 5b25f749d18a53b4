//! `verify-error`: the verifier rejects a class.

use super::names::{class_label, origin_name, site_label};
use super::{Finding, Phase, Rule, dependencies};
use crate::classfile::descriptor::dotted;
use crate::vm::{Misfit, Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "verify-error",
    phase: Phase::Link,
    summary: "the verifier rejects a class",
    text: "\
The JVM throws `VerifyError` when the class is first used, whether or not the faulty method runs. Either a
type is no longer a subtype of what the code uses it as, or a tool has rewritten the bytecode wrongly.",
    example: r#"
# In the deployed version of the library, an Admin is no longer a User.
build users-1:
build users-2:
build app: users-1
run: app users-2
expect: error verify-error
jvm: throws java.lang.VerifyError: Bad return type

-- users-1/User.java --
public class User {}
-- users-1/Admin.java --
public class Admin extends User {}
-- users-2/User.java --
public class User {}
-- users-2/Admin.java --
public class Admin {}
-- app/Login.java --
class Login {
    User root() { return new Admin(); } // here
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        new Login(); // here
    }
}
"#,
    fix: "\
Compile against the versions that the program runs with. If a tool rewrote the class, upgrade it, or have it
compute stack map frames.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let Thrown::Verify { site, message, misfit } = thrown.root() else { return };
    let class = vm.class(site.method.class);
    let (name, jar) = (class_label(&class.name), origin_name(vm, class.origin));
    let label = |class| class_label(&vm.class(class).name);
    let (changed, fault) = match *misfit {
        Some(Misfit::NotSubclass { class, wanted }) => {
            let changed = if vm.class(class).is_jdk() { wanted } else { class };
            (Some(changed), format!("{} is not a subclass of {}", label(class), label(wanted)))
        }
        Some(Misfit::Protected { owner }) => {
            (Some(owner), format!("it uses a protected member of {} on an object that is no {name}", label(owner)))
        }
        None => (None, message.lines().next().unwrap_or_default().to_owned()),
    };
    finding.summary = format!("{name} in {jar} fails verification: {fault}");
    let refusal = format!("the verifier rejects {}, and with it the whole class", site_label(vm, *site));
    if let Some(changed) = changed.map(|id| vm.class(id)).filter(|changed| changed.id != class.id) {
        finding.note("verify", refusal);
        return dependencies::blame_version(vm, changed, finding);
    }
    finding.note("why", refusal);
    finding.help = Some(match message.to_lowercase().replace(' ', "").contains("stackmap") {
        true => format!("if a tool rewrote {name}, have it compute stack map frames; else compile {name} again"),
        false => format!("compile {name} against the versions that it runs with"),
    });
    finding.story = dotted(&class.name);
    dependencies::introduce(vm, class.origin, finding);
}
