//! `init-cycle`: static initializers read each other's fields in a circle.

use super::initializers::{MOST_TOLD, Teller, thrown_name};
use super::names::{default_of, list_some};
use super::{Finding, Phase, Rule, Severity};
use crate::analysis::orders::{Access, Cycle, Early, Order};

pub const RULE: Rule = Rule {
    name: "init-cycle",
    phase: Phase::Initialize,
    summary: "one class reads another's static field while it still holds 0 or null",
    text: "\
A class whose initialization is under way counts as initialized on that thread. So in a circle, one class sees
the defaults of another's fields, or writes to them before they are assigned. Which one does depends on the class
that is used first.

An order counts if some code can start there; else it is `info`. A circle in which each field is assigned before
it is read, or is checked for null, is not reported. One that throws in every order is `init-throws`.",
    example: r#"
# Each class reads the other's field, so one of them sees 0.
expect: warning init-cycle
jvm: prints 11 10

-- app/Left.java --
class Left {
    static int width = Right.width + 1; // here
}
-- app/Right.java --
class Right {
    static int width = Left.width + 10; // here
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) { System.out.println(Left.width + " " + Right.width); }
}
"#,
    fix: "\
Break the circle: move the shared values to a third class, or compute one of them lazily in a holder class.",
};

pub(super) fn finding(teller: &Teller, cycle: &Cycle) -> Finding {
    let (early, start) = &cycle.earlies[0];
    let (first, reader) = (early.field.class, early.classes().last().unwrap_or(early.field.class));
    let name = teller.class(first);
    let summary = format!("{} {}, if {name} is used first", teller.class(reader), teller.access(early));
    let severity = if start.is_some() { Severity::Warning } else { Severity::Info };
    // Where a library makes the access, the own line that leads to it must do.
    let requests = early.ring.iter().rev().filter_map(|link| link.request.as_ref());
    let stack = [&early.stack].into_iter().chain(requests).find(|stack| teller.written(stack).is_some());
    let place = teller.place(stack.unwrap_or(&early.stack), first);
    let mut finding = Finding::new(RULE.name, severity, teller.field_subject(early.field), summary, place);
    finding.label = match &early.access {
        Access::Read => format!("sees {} while {name} is being initialized", default_of(teller.vm.field(early.field))),
        Access::Write(_) => format!("runs before {name}'s initializer has got to this field"),
    };
    if let Some(death) = &early.death {
        finding.summary += &format!(", and throws {}", thrown_name(&death.throwable));
        teller.tell_death(&mut finding, first, death);
    }
    teller.relate_assignment(&mut finding, early);
    tell(teller, &mut finding, early);
    if cycle.orders.iter().any(|order| order.throws || !order.values.is_empty()) {
        finding.notes.extend(cycle.orders.iter().map(|order| ("order", outcome(teller, order))));
    }

    let others: Vec<&Early> = cycle.earlies[1..].iter().map(|it| &it.0).collect();
    for other in others.iter().take(MOST_TOLD / 2) {
        let told = format!("{}, if {} is used first", teller.access(other), teller.class(other.field.class));
        finding.note("likewise", format!("{} {told}", teller.accessor(other)));
    }
    match start {
        Some(start) => teller.relate(&mut finding, start.site, format!("this use of {name} can be the first")),
        None => finding.note("reach", format!("no code is known to use {name} before the rest of the cycle")),
    }
    finding
}

/// Tells a cycle step by step, and its cure.
pub(super) fn tell(teller: &Teller, finding: &mut Finding, early: &Early) {
    let (first, field) = (teller.class(early.field.class), teller.vm.field(early.field).name());
    let last =
        format!("{first} counts as initialized on this thread, so {} {}", teller.accessor(early), teller.access(early));
    teller.tell_ring(finding, &early.ring, last);
    let Some(next) = early.ring.get(1) else { return };
    let other = teller.class(next.class);
    // A field whose own initializer starts the cycle cannot be moved above it.
    let request = next.request.iter().flat_map(|stack| stack.iter()).find(|it| it.method == early.assignment.method);
    let line = |site| super::Place::at(teller.vm, site).line;
    finding.help = Some(match request {
        None => format!("move what {other} takes from its subtype {first} to a lazy holder class"),
        Some(&request) if line(request) < line(early.assignment) => {
            format!("assign {field} before {first} uses {other}, or move one side to a lazy holder class")
        }
        Some(_) => {
            "break the cycle: move the values to one class, or compute one of them lazily, in a method".to_owned()
        }
    });
}

fn outcome(teller: &Teller, order: &Order) -> String {
    let values: Vec<String> =
        order.values.iter().map(|(it, value)| format!("{} = {}", teller.field(*it), value.text)).collect();
    let outcome = match () {
        () if order.throws => "it throws".to_owned(),
        () if values.is_empty() => "it completes".to_owned(),
        () => list_some(&values, MOST_TOLD / 2),
    };
    format!("with {} first, {outcome}", teller.class(order.first))
}
