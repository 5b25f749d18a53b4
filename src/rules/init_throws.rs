//! `init-throws`: a static initializer always throws.

use super::initializers::{MOST_TOLD, Teller, later_uses, thrown_name};
use super::names::{class_label, list_some, origin_name};
use super::{Finding, Phase, Place, Rule, Severity, init_cycle, init_order};
use crate::analysis::orders::{Casualty, own_statement};
use crate::classfile::descriptor::dotted;
use crate::vm::init::Death;
use crate::vm::{Throwable, Vm};

pub const RULE: Rule = Rule {
    name: "init-throws",
    phase: Phase::Initialize,
    summary: "a static initializer always throws",
    text: "\
The first use of the class throws `ExceptionInInitializerError`, or an `Error` as it is. Each later use throws
`NoClassDefFoundError: Could not initialize class`.

It is an error if the initializer throws in every order, whatever the environment holds and whatever `main` did
before. It is a warning if it throws only where one class of a cycle is used first, and `info` if a handler
guards each use of the class.",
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

/// An own class whose initializer throws.
pub(super) fn finding(teller: &Teller, casualty: &Casualty) -> Finding {
    let (vm, Casualty { class, death, .. }) = (teller.vm, casualty);
    let (name, thrown) = (teller.class(*class), thrown_name(&death.throwable));
    let (severity, summary) = match (casualty.only_from, &casualty.cause) {
        (Some(first), _) => (Severity::Warning, format!("throws {thrown} when {} is used first", teller.class(first))),
        (None, Some(early)) => (Severity::Error, format!("always throws {thrown}: it {}", teller.access(early))),
        (None, None) => (Severity::Error, format!("always throws {thrown}")),
    };
    let (summary, place) = (format!("{name}'s static initializer {summary}"), teller.place(&death.trace, *class));
    let mut finding = Finding::new(RULE.name, severity, teller.subject(*class), summary, place);
    finding.label = format!("throws when {name} is first used");
    teller.tell_death(&mut finding, *class, death);
    teller.relate(&mut finding, own_statement(vm, &death.trace), format!("{name}'s initializer gets there from here"));
    finding.help = Some(format!(
        "correct the cause, or move the work out of {name}'s initializer, to a method whose caller can handle a failure"
    ));

    let culprit = vm.class(death.class);
    if !culprit.own {
        let (library, jar) = (class_label(&culprit.name), origin_name(vm, culprit.origin));
        finding.note("why", format!("it needs {library} ({jar}), whose own initializer throws"));
    }
    if let Some(early) = &casualty.cause {
        teller.relate(&mut finding, teller.written(&early.stack), teller.access(early));
        teller.relate_assignment(&mut finding, early);
        if early.ring.len() > 1 && !teller.is_enum_table(early) {
            init_cycle::tell(teller, &mut finding, early);
        } else {
            finding.help = Some(init_order::cure(teller, early));
        }
    }
    if !casualty.dependents.is_empty() {
        let names: Vec<String> = casualty.dependents.iter().map(|&class| teller.class(class)).collect();
        finding.note("with it", format!("{} cannot be initialized either", list_some(&names, MOST_TOLD)));
    }
    teller.relate_first_uses(&mut finding, *class);
    teller.grade(&mut finding, *class, Some(death));
    finding
}

/// Takes over what `others` say of the same throw: a failed lookup that the initializer wraps, or the
/// death of a library class on this line.
pub(super) fn absorb(finding: &mut Finding, others: &mut Vec<Finding>) {
    let is_cause = |other: &Finding| {
        let mut causes = std::iter::successors(finding.throws.as_ref(), |it| it.cause.as_deref());
        let is_same = |it: &Throwable| other.throws.as_ref().is_some_and(|other| it.to_string() == other.to_string());
        let is_in = |frame: &Place| (&frame.class, &frame.method) == (&other.place.class, &other.place.method);
        let is_later_use = |it: &Throwable| it.message == Some(format!("Could not initialize class {}", other.subject));
        other.severity <= finding.severity
            && finding.trace.iter().any(is_in)
            && causes.any(|it| is_same(it) || is_later_use(it))
    };
    let causes: Vec<Finding> = others.extract_if(.., |other| is_cause(other)).collect();
    if let Some(cause) = causes.into_iter().find(|cause| cause.rule != RULE.name) {
        finding.summary += &format!(": {}", cause.summary);
        finding.notes.extend(cause.notes);
        finding.related.extend(cause.related);
        (finding.subject, finding.fixes) = (cause.subject, cause.fixes);
        finding.help = cause.help.or(finding.help.take());
    }
}

/// A library class whose initializer always throws, at the own line that leads there.
pub fn at_use(vm: &Vm, death: &Death, severity: Severity, place: Place, trace: Vec<Place>) -> Finding {
    let class = vm.class(death.class);
    let (name, jar) = (class_label(&class.name), origin_name(vm, class.origin));
    let summary = format!("{name}'s static initializer always throws {} ({jar})", thrown_name(&death.throwable));
    let mut finding = Finding::new(RULE.name, severity, dotted(&class.name), summary, place);
    let initializes = if severity == Severity::Error { "initializes" } else { "can initialize" };
    finding.label = match finding.place.method {
        Some(_) => format!("this {initializes} {name}"),
        None => format!("the first use of this class {initializes} {name}"),
    };
    finding.throws = Some(death.throwable.clone());
    finding.trace = trace;
    finding.note("then", later_uses(vm, class.id));
    finding.help =
        Some(format!("the fault is in {jar}: supply what the cause names, if it is absent, or use another version"));
    finding
}
