//! `class-not-found`: a lookup by name fails, and nothing recovers.

use super::missing_class::explain_absence;
use super::{Finding, Phase, Place, Rule, Severity};
use crate::classfile::descriptor::dotted;
use crate::vm::{Failure, Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "class-not-found",
    phase: Phase::Load,
    summary: "a class that is looked up by name is absent, and nothing recovers",
    text: "\
`Class.forName` or `loadClass` throws `ClassNotFoundException`. A handler that falls back on something else
makes it a probe, which is not reported. A handler that only wraps the exception and throws again does not.",
    example: r#"
# The driver's jar was left out.
expect: error class-not-found
jvm: throws java.lang.ClassNotFoundException: org.tinydb.Driver

-- app/Main.java --
public class Main {
    public static void main(String[] args) throws Exception {
        Class.forName("org.tinydb.Driver"); // here
    }
}
"#,
    fix: "\
Add the jar that has the class to the run-time class path, or correct the name.",
};

pub fn finding(vm: &Vm, failure: &Failure, severity: Severity, place: Place, trace: Vec<Place>) -> Option<Finding> {
    let Thrown::NoClass { name, loader } = failure.root() else { return None };
    let mut finding = Finding::new(RULE.name, severity, dotted(name), String::new(), place);
    finding.place.tokens.insert(0, dotted(name));
    finding.throws = vm.lookup_throwable(failure);
    finding.trace = trace;
    finding.label = "looked up by name, and no handler recovers".into();
    explain_absence(vm, *loader, name, &mut finding);
    Some(finding)
}
