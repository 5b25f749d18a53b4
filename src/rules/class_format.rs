//! `class-format`: a class file is malformed.

use super::names::{class_label, origin_name};
use super::{Finding, Phase, Rule, dependencies};
use crate::vm::{Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "class-format",
    phase: Phase::Load,
    summary: "a class file is malformed",
    text: "\
The JVM throws `ClassFormatError`. The usual causes are resource filtering that treats a class file as text, a
download that was cut short, and a bytecode rewriter.",
    example: r#"
# Resource filtering rewrote the first bytes of a class file.
build good:
build damaged:
nest damaged: good .
patch damaged: Rates.class cafebabe efbfbdef
build app: good
run: app damaged
expect: error class-format
jvm: throws java.lang.ClassFormatError: Incompatible magic value 4022320623 in class file Rates

-- good/Rates.java --
public class Rates {}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        new Rates(); // here
    }
}
"#,
    fix: "\
Build or fetch the jar again. Keep class files out of resource filtering, and upgrade any tool that rewrites
them.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let Thrown::Format { name, origin, .. } = thrown.root() else { return };
    let jar = origin_name(vm, *origin);
    finding.summary = format!("the class file of {} in {jar} is malformed", class_label(name));
    finding.note("why", "the JVM checks the whole file when it loads a class, the parts that are never used too");
    finding.help =
        Some(format!("build or fetch {jar} again, and check each step that filters or rewrites class files"));
    finding.story = jar;
    dependencies::introduce(vm, *origin, finding);
}
