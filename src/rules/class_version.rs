//! `class-version`: a class file is of a version that this JDK refuses.

use super::names::{class_label, jdk_name, origin_name};
use super::{Finding, Phase, Rule, dependencies};
use crate::vm::{Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "class-version",
    phase: Phase::Load,
    summary: "a class was compiled for a newer JDK, or with preview features",
    text: "\
The JVM throws `UnsupportedClassVersionError`. A class with preview features loads only on the very release
that compiled it, and only with `--enable-preview`.",
    example: r#"
# The deployed jar was built for JDK 25, and the program runs on 17.
build text-1:
build text-2:
jdk text-2: 25
build app: text-1
run: app text-2
expect: error class-version
jvm: throws java.lang.UnsupportedClassVersionError: Slugs has been compiled by a more recent version of the Java Runtime (class file version 69.0), this version of the Java Runtime only recognizes class file versions up to 61.0

-- text-1/Slugs.java --
public class Slugs {}
-- text-2/Slugs.java --
public class Slugs {}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        new Slugs(); // here
    }
}
"#,
    fix: "\
Run on a newer JDK, use an older version of the library, or compile with `--release`.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let Thrown::Version { name, version, origin } = thrown.root() else { return };
    let (class, jar, jdk) = (class_label(name), origin_name(vm, *origin), jdk_name(vm));
    let (release, running) = (version.major.saturating_sub(44), vm.jdk.release);
    let (fault, help) = match version.minor {
        u16::MAX if release == running => ("uses preview features".into(), "run with --enable-preview".into()),
        u16::MAX if release >= 12 => (
            format!("uses the preview features of JDK {release}, and this is {jdk}"),
            format!("compile it again for {jdk}, or run on JDK {release} with --enable-preview"),
        ),
        _ if release > running => (
            format!("was built for JDK {release}, and this is {jdk}"),
            match vm.is_own(*origin) {
                true => format!("compile with --release {running}, or run on JDK {release} or later"),
                false => format!("run on JDK {release} or later, or use a version of {jar} that supports {jdk}"),
            },
        ),
        minor => (
            format!("has the class file version {}.{minor}, which no JDK writes", version.major),
            format!("build or fetch {jar} again"),
        ),
    };
    finding.summary = format!("{class} in {jar} {fault}");
    finding.help = Some(help);
    finding.story = jar;
    dependencies::introduce(vm, *origin, finding);
}
