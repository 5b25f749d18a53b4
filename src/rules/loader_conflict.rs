//! `loader-conflict`: two loaders define one name, and the two classes meet.

use super::names::{class_label, code_label, origin_name};
use super::{Finding, Phase, Rule, Severity, dependencies};
use crate::classfile::descriptor::element_class;
use crate::vm::load::LoaderId;
use crate::vm::{Class, Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "loader-conflict",
    phase: Phase::Link,
    summary: "two loaders each define a class of one name, and the two meet",
    text: "\
A class is its name and its loader. Where code of one loader calls or overrides a method of another, both must
mean the same class by each name in its signature, or the JVM throws `LinkageError`. Where an object of one is
cast to the other, it throws `ClassCastException`. The usual cause is a war or a plugin that bundles a jar
which its host has too.",
    example: r#"
# A plugin's loader looks at its own jars first, and one of them is a copy of what the host has.
build model:
build host: model
build app: host model
run: host model
child-first: app model
java: -Xshare:off -XX:+UnlockExperimentalVMOptions -XX:hashCode=2
expect: error|warning loader-conflict
jvm: throws java.lang.LinkageError: loader constraint violation: loader 'app' wants to load class Event. A different class with the same name was previously loaded by 'plugin' @1. (Event is in unnamed module of loader 'plugin' @1, parent loader 'app')

-- model/Event.java --
public class Event {}
-- host/Bus.java --
public class Bus {
    public static void post(Event event) { System.out.println(Event.class); }
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        Bus.post(new Event()); // here
    }
}
"#,
    fix: "\
Keep the shared classes in the parent loader alone: in the war or plugin, give their jar the scope `provided`.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let (name, loaders, meeting) = match *thrown.root() {
        Thrown::LoaderConstraint { from, member, ref name, overrides } => {
            let (from, owner) = (vm.class(from), vm.class(member.class()));
            // The JVM minds only once both loaders have loaded the name.
            let loads_it = |class: &Class| class.file.pool.classes().any(|it| element_class(it) == Some(name));
            if !loads_it(from) || !loads_it(owner) {
                finding.severity = finding.severity.min(Severity::Warning);
            }
            let (user, verb) = (class_label(&from.name), if overrides { "overrides" } else { "uses" });
            let member = code_label(&owner.name, vm.member(member).0.name);
            (&**name, [from.loader, owner.loader], format!("{user} {verb} {member}, whose signature names it"))
        }
        Thrown::TwinCast { class, target } => {
            let target = vm.class(target);
            let twin = vm.supertypes(class).find(|supertype| supertype.name == target.name).unwrap_or(target);
            (&*target.name, [target.loader, twin.loader], "an instance of the one is cast to the other".into())
        }
        _ => return,
    };
    let Some(mut copies) = loaders.iter().map(|&loader| vm.locate(loader, name)).collect::<Option<Vec<_>>>() else {
        return;
    };
    copies.sort_by_key(|&(loader, _)| loader);
    let describe =
        |(loader, origin): (LoaderId, _)| format!("{} of '{}'", origin_name(vm, origin), vm.loader(loader).name);
    let (outer, inner) = (describe(copies[0]), describe(copies[1]));
    finding.summary = format!("{} is defined twice, from {inner} and from {outer}", class_label(name));
    finding.note("why", format!("the two are different classes to the JVM, and {meeting}"));
    finding.help = Some(format!("remove {inner}, so that both use the copy in {outer}"));
    finding.story = origin_name(vm, copies[1].1);
    dependencies::introduce(vm, copies[1].1, finding);
}
