//! `class-circularity`: a class is its own supertype.

use super::names::{class_label, home_of, list};
use super::{Finding, Phase, Rule};
use crate::vm::{Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "class-circularity",
    phase: Phase::Load,
    summary: "a class is its own supertype",
    text: "\
The JVM throws `ClassCircularityError`. No compiler writes such classes: they come from two versions of a
library, one of which turned the hierarchy upside down.",
    example: r#"
# Version 2 swapped parent and child, and the class path has one class from each version.
build tree-1:
build tree-2:
drop tree-2: Leaf.class
build app: tree-1
run: app tree-2 tree-1
expect: error class-circularity
jvm: throws java.lang.ClassCircularityError: Leaf

-- tree-1/Node.java --
public class Node {}
-- tree-1/Leaf.java --
public class Leaf extends Node {}
-- tree-2/Leaf.java --
public class Leaf {}
-- tree-2/Node.java --
public class Node extends Leaf {}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        new Leaf(); // here
    }
}
"#,
    fix: "\
Keep one version of the library on the class path, and delete stale class files.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let Thrown::Circularity { name } = thrown.root() else { return };
    let mut jars: Vec<String> =
        thrown.subtypes().skip_while(|class| class != name).filter_map(|class| home_of(vm, class)).collect();
    jars.sort();
    jars.dedup();
    finding.summary = format!("{} is its own supertype", class_label(name));
    finding.note("why", format!("the classes of the circle, in {}, were not compiled together", list(&jars)));
    finding.help = Some("keep one version of these classes on the class path, and delete stale class files".into());
    finding.story = list(&jars);
}
