//! `abstract-method`: a call selects a method that has no body.

use super::names::{class_label, member_signature, method_label, origin_name};
use super::{Finding, Phase, Rule, dependencies};
use crate::vm::{Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "abstract-method",
    phase: Phase::Link,
    summary: "a class has no implementation of a method that is called on it",
    text: "\
The JVM throws `AbstractMethodError`. An interface or abstract class has gained a method since one of its
implementations was compiled. The JVM minds only when that method is called on that class, and so does this
rule.",
    example: r#"
# The deployed interface has a method that the own class never heard of, and the library calls it.
build bus-1:
build bus-2:
build app: bus-1
run: app bus-2
expect: error|warning abstract-method
jvm: throws java.lang.AbstractMethodError: Receiver class Printer does not define or inherit an implementation of the resolved method 'abstract void opened()' of interface Listener.

-- bus-1/Listener.java --
public interface Listener {
    static void register(Listener listener) {}
}
-- bus-2/Listener.java --
public interface Listener {
    static void register(Listener listener) { listener.opened(); }

    void opened();
}
-- app/Printer.java --
class Printer implements Listener {} // here
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        Listener.register(new Printer()); // here
    }
}
"#,
    fix: "\
Implement the method, or use versions of the interface and of its implementation that were released together.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    if let Thrown::AbstractSuperCall { from, method, .. } = *thrown.root() {
        let caller = class_label(&vm.class(from).name);
        finding.summary = format!("{} is abstract, so {caller} cannot call it with `super`", method_label(vm, method));
        return dependencies::blame_version(vm, vm.class(method.class), finding);
    }
    if let Thrown::AbstractInLambda { interface, resolved, .. } = *thrown.root() {
        let method = vm.method(resolved);
        let signature = member_signature(&method.class.name, method.name_and_type());
        let interface = class_label(&vm.class(interface).name);
        finding.summary = format!("a lambda of {interface} has no implementation of `{signature}`");
        return dependencies::blame_version(vm, method.class, finding);
    }
    let Thrown::AbstractMethod { receiver, resolved, selected, .. } = thrown.root() else { return };
    let (receiver, method) = (vm.class(*receiver), vm.method(selected.unwrap_or(*resolved)));
    let (class, owner) = (class_label(&receiver.name), class_label(&method.class.name));
    let (jar, api) = (origin_name(vm, receiver.origin), origin_name(vm, method.class.origin));
    let signature = member_signature(&method.class.name, method.name_and_type());
    finding.summary = format!("{class} has no implementation of {owner}'s `{signature}`");
    finding.note("why", format!("{class} in {jar} was compiled against another version of {owner} than that in {api}"));
    finding.help = Some(match receiver.own {
        true => format!("compile against {api}, and implement `{signature}` in {class}"),
        false => format!("use a version of {jar} that was built for {api}"),
    });
    finding.story = format!("{jar} {api}");
    dependencies::introduce(vm, receiver.origin, finding);
    dependencies::introduce(vm, method.class.origin, finding);
}
