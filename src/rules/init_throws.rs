//! `init-throws`: a static initializer always throws.

use super::names::class_label;
use super::{Finding, Phase, Place, Rule, Severity};
use crate::classfile::descriptor::dotted;
use crate::vm::Vm;
use crate::vm::init::Death;

pub const RULE: Rule = Rule {
    name: "init-throws",
    phase: Phase::Initialize,
    summary: "a static initializer always throws",
    text: "\
The first use of the class throws `ExceptionInInitializerError`, and each later one `NoClassDefFoundError:
Could not initialize class`.",
    example: r#"
# The divisor is still 0.
expect: error init-throws
jvm: throws java.lang.ExceptionInInitializerError
jvm: cause java.lang.ArithmeticException: / by zero

-- app/Shards.java --
class Shards {
    static int count = 0;
    static int perShard = 64 / count; // here
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) { System.out.println(Shards.perShard); }
}
"#,
    fix: "\
Correct the cause, or move the work out of the initializer, to where a caller can handle its failure.",
};

/// A library class whose initializer always throws, at the own line that leads there.
pub fn at_use(vm: &Vm, death: &Death, severity: Severity, place: Place, trace: Vec<Place>) -> Finding {
    let class = &vm.class(death.class).name;
    let summary = format!("the initializer of {} always throws", class_label(class));
    let mut finding = Finding::new(RULE.name, severity, dotted(class), summary, place);
    finding.throws = Some(death.throwable.clone());
    finding.trace = trace;
    finding
}
