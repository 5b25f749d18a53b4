//! `incompatible-change`: a class or member is no longer of the kind that the code expects.

use super::names::{class_label, list, method_label};
use super::{Finding, Phase, Rule, dependencies};
use crate::classfile::Flags;
use crate::vm::{ClassId, LambdaFault, SupertypeFault, Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "incompatible-change",
    phase: Phase::Link,
    summary: "a class or member is no longer of the kind that the code expects",
    text: "\
The JVM throws `IncompatibleClassChangeError`, `InstantiationError` or `BootstrapMethodError`. A static member
has become an instance member or the reverse, a class an interface or the reverse, a class abstract, final or
sealed, or a method final; or a class inherits two default methods of one signature, and one is called. Older
JDKs throw `VerifyError` for what has become final.",
    example: r#"
# The method is no longer static.
build ids-1:
build ids-2:
build app: ids-1
run: app ids-2
expect: error incompatible-change
jvm: throws java.lang.IncompatibleClassChangeError: Expected static method 'long Ids.next()'

-- ids-1/Ids.java --
public class Ids {
    public static long next() { return 1; }
}
-- ids-2/Ids.java --
public class Ids {
    public long next() { return 1; }
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        Ids.next(); // here
    }
}
"#,
    fix: "\
Run with the version that the code was compiled against, or compile the code again and follow the compiler's
errors.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let label = |class: &ClassId| class_label(&vm.class(*class).name);
    let wrong_kind = |class: &ClassId| match vm.class(*class).is_interface() {
        true => format!("{} is an interface, but is used as a class", label(class)),
        false => format!("{} is a class, but is used as an interface", label(class)),
    };
    let staticness = |member: String, flags: Flags| match flags.is_static() {
        true => format!("{member} is static, but is used on an instance"),
        false => format!("{member} is not static, but is used as if it were"),
    };
    let (changed, summary) = match thrown.root() {
        Thrown::BadSupertype { name, supertype, fault, .. } => {
            let (class, parent) = (class_label(name), label(supertype));
            let summary = match fault {
                SupertypeFault::ExtendsInterface => format!("{class} extends {parent}, which is an interface"),
                SupertypeFault::ImplementsClass => format!("{class} implements {parent}, which is a class"),
                SupertypeFault::Sealed(_) => format!("{parent} is sealed, and does not permit {class}"),
                SupertypeFault::OverridesFinal(method) => {
                    format!("{class} overrides {}, which is final", method_label(vm, *method))
                }
                _ => format!("{class} extends {parent}, which is final"),
            };
            (*supertype, summary)
        }
        Thrown::WrongKindOfClass { class } | Thrown::WrongKindOfReference { class, .. } => (*class, wrong_kind(class)),
        Thrown::WrongKindOfField { class, field } => {
            let field = vm.field(*field);
            (field.class.id, staticness(format!("{}.{}", label(class), field.name()), field.flags()))
        }
        Thrown::WrongKindOfMethod { method, .. } => {
            (method.class, staticness(method_label(vm, *method), vm.method(*method).flags()))
        }
        Thrown::Instantiation { class } => {
            let kind = if vm.class(*class).is_interface() { "an interface" } else { "abstract" };
            (*class, format!("{} is {kind}, so it cannot be instantiated", label(class)))
        }
        Thrown::BadLambda { class, fault, .. } => {
            let fault = match fault {
                LambdaFault::NotInterface { .. } => "is a class, so no lambda can implement it".into(),
                LambdaFault::Sealed => "is sealed, so no lambda can implement it".into(),
                LambdaFault::NotSubtype { wanted, .. } => {
                    format!("is not a subtype of {}, which the method reference takes", label(wanted))
                }
            };
            (*class, format!("{} {fault}", label(class)))
        }
        Thrown::NotImplemented { receiver, interface } => {
            (*receiver, format!("{} does not implement {}, but is used as one", label(receiver), label(interface)))
        }
        Thrown::ConflictingDefaults { receiver, candidates, .. } => {
            let methods: Vec<String> = candidates.iter().map(|&method| method_label(vm, method)).collect();
            finding.summary = format!("{} inherits the conflicting defaults {}", label(receiver), list(&methods));
            finding.note("why", "an interface has gained a default method since the class was compiled");
            finding.help = Some(format!("override the method in {}", label(receiver)));
            return;
        }
        _ => return,
    };
    finding.summary = summary;
    dependencies::blame_version(vm, vm.class(changed), finding);
}
