//! `init-order`: a static field is used before its own class assigns it.

use super::initializers::{MOST_TOLD, Teller, thrown_name};
use super::names::{default_of, list_some};
use super::{Finding, Phase, Place, Rule, Severity};
use crate::analysis::orders::{Access, Early, own_statement};

pub const RULE: Rule = Rule {
    name: "init-order",
    phase: Phase::Initialize,
    summary: "a static field is read before its class's initializer assigns it",
    text: "\
Static initializers run from top to bottom. Code that runs early sees 0 or null in the fields below it, and
what it writes to them is wiped out.

Null guards, counters, conditional overrides and flags such as `initialized` are not reported. A read that makes
the initializer throw is `init-throws`.",
    example: r#"
# The instance is built before the limit is assigned.
expect: warning init-order
jvm: prints 0

-- app/Pool.java --
class Pool {
    static final Pool SHARED = new Pool(); // here
    static int limit = 8; // here

    final int size = limit; // here
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) { System.out.println(Pool.SHARED.size); }
}
"#,
    fix: "\
Declare the field above the code that uses it.",
};

/// `earlies` are the accesses under one statement of the initializer.
pub(super) fn finding(teller: &Teller, earlies: &[Early]) -> Finding {
    let early = earlies.iter().find(|early| early.death.is_some()).unwrap_or(&earlies[0]);
    let (class, name) = (early.field.class, teller.vm.field(early.field).name());
    let summary = format!("{} {}", teller.accessor(early), teller.access(early));
    let place = teller.place(&early.stack, class);
    let mut finding = Finding::new(RULE.name, Severity::Warning, teller.field_subject(early.field), summary, place);
    finding.label = match &early.access {
        Access::Read => {
            format!(
                "sees {} while {} is being initialized",
                default_of(teller.vm.field(early.field)),
                teller.class(class)
            )
        }
        Access::Write(_) => format!("runs before the initializer of {name}"),
    };
    finding.trace = teller.trace(&early.stack);
    teller.relate(&mut finding, own_statement(teller.vm, &early.stack), "this runs first".to_owned());
    teller.relate_assignment(&mut finding, early);
    finding.note("why", "static fields and blocks are initialized from top to bottom");
    if let Some(death) = &early.death {
        finding.summary += &format!(", and can throw {}", thrown_name(&death.throwable));
        teller.tell_death(&mut finding, death.class, death);
    }

    let others: Vec<&Early> = earlies.iter().filter(|other| other.field != early.field).collect();
    for other in others.iter().take(MOST_TOLD) {
        teller.relate(&mut finding, teller.written(&other.stack), teller.access(other));
    }
    if !others.is_empty() {
        let names: Vec<String> = others.iter().map(|other| teller.field(other.field)).collect();
        finding.note("likewise", list_some(&names, MOST_TOLD));
    }
    finding.help = Some(cure(teller, early));
    teller.grade(&mut finding, class, None);
    finding
}

pub(super) fn cure(teller: &Teller, early: &Early) -> String {
    let field = teller.vm.field(early.field);
    let (name, statement) = (field.name(), own_statement(teller.vm, &early.stack));
    let is_in_constant = field.class.flags.is_enum()
        && early
            .stack
            .iter()
            .any(|it| it.method.class == field.class.id && teller.vm.method(it.method).name() == "<init>");
    let line = statement.and_then(|site| Place::at(teller.vm, site).line);
    let above = line.map_or_else(|| "the code that uses it".to_owned(), |line| format!("line {line}"));
    match (&early.access, &early.assigned) {
        _ if teller.is_enum_table(early) => "do this in a static block below the constants".to_owned(),
        (Access::Write(_), Some(value)) if value.is_default => {
            format!("remove `= {}` from the declaration of {name}: it has that value from the start", value.text)
        }
        _ if is_in_constant => format!(
            "an enum's constants are built before its other static fields: move {name} to a holder class, or use it in \
             a static block below them"
        ),
        _ => format!("declare and assign {name} above {above}"),
    }
}
