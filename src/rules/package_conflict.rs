//! `package-conflict`: a package is defined from a place that may not define it.

use super::names::{class_label, origin_name};
use super::{Finding, Phase, Rule, dependencies};
use crate::classfile::descriptor::{dotted, package_of};
use crate::vm::{Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "package-conflict",
    phase: Phase::Load,
    summary: "a sealed, signed or `java.*` package is defined from two places",
    text: "\
The JVM throws `SecurityException`. All classes of a sealed package must come from one jar, all classes of a
package must have the same signers, and only the JDK may define a package that starts with `java.`.",
    example: r#"
# No class on the class path may be in a package that starts with java.
build backport:
build app: backport
run: app backport
expect: error package-conflict
jvm: throws java.lang.SecurityException: Prohibited package name: java.extras

-- backport/java/extras/Strings.java --
package java.extras;

public class Strings {}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        new java.extras.Strings(); // here
    }
}
"#,
    fix: "\
Keep each package in one jar: remove the second copy, or move its classes to a package of their own.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let Thrown::ProhibitedPackage { name, origin } = thrown.root() else { return };
    let (jar, package) = (origin_name(vm, *origin), dotted(package_of(name)));
    finding.summary = format!("{} in {jar} is in the package {package}, which is reserved", class_label(name));
    finding.note("why", "only the JDK may define a package that starts with `java.`");
    finding.help = Some(format!("move the classes of {package} to another package"));
    finding.story = jar;
    dependencies::introduce(vm, *origin, finding);
}
