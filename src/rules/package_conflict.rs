//! `package-conflict`: a package is defined from a place that may not define it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{class_label, origin_name};
use super::{Finding, Phase, Place, Rule, Severity, dependencies, linkage};
use crate::analysis::reach::Reach;
use crate::classfile::descriptor::{dotted, package_of};
use crate::vm::load::Origin;
use crate::vm::{Class, ClassId, Failure, SecurityFault, Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "package-conflict",
    phase: Phase::Load,
    summary: "a sealed, signed or `java.*` package is defined from two places",
    text: "\
The JVM throws `SecurityException`. All classes of a sealed package must come from one jar, all classes of a
package must have the same signers, and only the JDK may define a package that starts with `java.`. A jar
that keeps the signature files of another, as a merged jar may, cannot supply any class.

A sealed or signed package is reported only if the program loads classes of it from both places. The class
that comes second is the one that fails, so this is a warning.",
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

/// Sealed and signed packages of which the program loads classes from two places.
pub(super) fn findings(vm: &Vm, reach: &Reach) -> Vec<Finding> {
    // Each class that is loaded, with the class whose use loads it.
    let with_supertypes = |used| vm.supertypes(used).filter(|class| !class.is_jdk()).map(move |class| (class, used));
    let mut loaded: Vec<(&Class, ClassId)> = reach.surely_initialized().flat_map(with_supertypes).collect();
    let conflicts = |loaded: &[(&Class, _)]| vm.package_conflicts(loaded.iter().map(|it| (&*it.0.name, it.0.origin)));

    // Paths take time to find, so guards are looked at only where it matters.
    let contested: FxHashSet<&str> = conflicts(&loaded).iter().map(|conflict| loaded[conflict.0].0.package()).collect();
    let thrown = vm.core_class("java/lang/SecurityException").ok();
    let mut paths = FxHashMap::default();
    loaded.retain(|&(class, used)| {
        contested.contains(class.package())
            && paths.entry(used).or_insert_with(|| reach.path_to_initialization(used, thrown)).is_some()
    });

    let report = |(second, first, failure): (usize, usize, Failure)| {
        let (second, first) = (loaded[second], loaded[first]);
        let trace = |used| paths[&used].iter().flatten().map(|&site| Place::at(vm, site)).collect::<Vec<_>>();
        let trace = [second.1, first.1].map(trace).into_iter().find(|trace| !trace.is_empty()).unwrap_or_default();
        let place = trace.last().cloned().unwrap_or_else(|| Place::declaration(vm, second.1));
        let mut finding = linkage::finding(vm, &failure, Severity::Warning, place, trace)?;
        let (first, second) = (class_label(&first.0.name), class_label(&second.0.name));
        finding.note("order", format!("{second} fails if {first} is loaded first, and {first} if {second} is"));
        Some(finding)
    };
    conflicts(&loaded).into_iter().filter_map(report).collect()
}

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    match thrown.root() {
        Thrown::ProhibitedPackage { name, origin } => explain_reserved(vm, name, *origin, finding),
        Thrown::Security { name, origin, fault } => explain_security(vm, name, *origin, *fault, finding),
        _ => {}
    }
}

fn explain_security(vm: &Vm, name: &str, origin: Origin, fault: SecurityFault, finding: &mut Finding) {
    let (class, jar, package) = (class_label(name), origin_name(vm, origin), dotted(package_of(name)));
    let one_jar = format!("keep the classes of {package} in one jar, or move some to a package of their own");
    let (summary, why, help) = match fault {
        SecurityFault::Sealed(first) | SecurityFault::SealedTooLate(first) => {
            let (sealing, other) =
                if fault == SecurityFault::Sealed(first) { (first, origin) } else { (origin, first) };
            let (sealing, other) = (origin_name(vm, sealing), origin_name(vm, other));
            let summary = format!("{sealing} seals the package {package}, and {other} has classes of it too");
            (summary, "all classes of a sealed package must come from one jar", one_jar)
        }
        SecurityFault::Signers(first) => (
            format!("{class} in {jar} is not signed as the classes of {package} in {} are", origin_name(vm, first)),
            "all classes of a package must have the same signers, or none",
            one_jar,
        ),
        SecurityFault::StaleSignature => (
            format!("{jar} has signature files that do not match its manifest, so {class} cannot be loaded"),
            "the JVM checks a signed jar before it reads a class from it",
            format!("leave META-INF/*.SF, *.RSA, *.DSA and *.EC out when {jar} is made from signed jars"),
        ),
    };
    finding.story = if fault == SecurityFault::StaleSignature { jar } else { package };
    (finding.summary, finding.help) = (summary, Some(help));
    finding.note("why", why);
    dependencies::introduce(vm, origin, finding);
}

fn explain_reserved(vm: &Vm, name: &str, origin: Origin, finding: &mut Finding) {
    let (jar, package) = (origin_name(vm, origin), dotted(package_of(name)));
    finding.summary = format!("{} in {jar} is in the package {package}, which is reserved", class_label(name));
    finding.note("why", "only the JDK may define a package that starts with `java.`");
    finding.help = Some(format!("move the classes of {package} to another package"));
    finding.story = jar;
    dependencies::introduce(vm, origin, finding);
}
