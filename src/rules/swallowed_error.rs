//! `swallowed-error`: own code catches a linkage error that does occur, and does nothing.

use super::names::class_label;
use super::{Finding, Phase, Place, Related, Rule, Severity};
use crate::analysis::reach::Swallowed;
use crate::vm::{Site, Vm};

pub const RULE: Rule = Rule {
    name: "swallowed-error",
    phase: Phase::Any,
    summary: "own code catches a linkage error that does occur, and does nothing",
    text: "\
Nothing fails, so it is `info`: but the code in the `try` block never does its work, and nobody is told.",
    example: r#"
# The audit jar is absent, and the empty handler hides it.
build audit:
build app: audit
run: app
expect: info swallowed-error
jvm: prints started

-- audit/AuditLog.java --
public class AuditLog {
    public static void record(String event) {}
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        try { // here
            AuditLog.record("start"); // here
        } catch (Throwable ignored) { // here
        } // here
        System.out.println("started");
    }
}
"#,
    fix: "\
Add what is missing. If it is optional, log the error, or probe for the class first.",
};

pub fn finding(vm: &Vm, swallowed: &Swallowed) -> Option<Finding> {
    let Swallowed { failure, site, handler } = swallowed;
    let (subject, throws) = (failure.subject(vm)?, vm.throwable(failure)?);
    let summary = format!("an empty handler hides a {} for {}", class_label(&throws.class), class_label(&subject));
    let mut place = Place::at(vm, Site { pc: handler.target, ..*site });
    place.tokens.insert(0, "catch".into());
    let mut finding = Finding::new(RULE.name, Severity::Info, subject, summary, place);
    finding.label = "catches the error and does nothing".into();
    finding.throws = Some(throws);
    finding.trace = vec![Place::at(vm, *site)];
    finding.related.push(Related::Code(Place::at(vm, *site), "the error comes from here".into()));
    finding.help = Some("add what is missing; if it is optional, log the error or probe for the class first".into());
    Some(finding)
}
