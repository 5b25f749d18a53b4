//! `duplicate-class`: one class is in two places with different code.

use super::names::{class_label, count, list_some, origin_name};
use super::{Finding, Focus, Phase, Place, Related, Rule, Severity, dependencies};
use crate::analysis::duplicates::{self, Duplicate};
use crate::classfile::descriptor::dotted;
use crate::vm::Vm;

pub const RULE: Rule = Rule {
    name: "duplicate-class",
    phase: Phase::Load,
    summary: "one class is in two places with different code, so order decides",
    text: "\
Nothing is thrown: the first copy on the class path wins, and the others are never read. It is a warning where
own code is the copy that loses, as edits to it have no effect, and else `info`. Identical copies are not
reported, and two jars that overlap make one finding.",
    example: r#"
# An old build of the project stands ahead of the fresh classes.
build stale:
build app:
run: stale app
expect: warning duplicate-class
jvm: prints 5

-- stale/Prices.java --
public class Prices {
    static int shipping() { return 5; }
}
-- app/Prices.java --
public class Prices { // here
    static int shipping() { return 7; }
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) { System.out.println(Prices.shipping()); }
}
"#,
    fix: "\
Remove or exclude one of the copies.",
};

/// How many classes of one pair of jars are named.
const SHOWN: usize = 5;

/// One finding for each pair of places that overlap.
pub(super) fn findings(vm: &Vm, focus: Focus, all: bool) -> Vec<Finding> {
    let groups = duplicates::find(vm, all);
    groups.iter().filter(|group| focus.includes(group[0].name)).map(|group| finding(vm, group)).collect()
}

fn finding(vm: &Vm, group: &[Duplicate]) -> Finding {
    let Duplicate { name, winner, loser } = group[0];
    let (first, second) = (origin_name(vm, winner), origin_name(vm, loser));
    let (classes, is) = match group {
        [_] => (class_label(name), "is"),
        _ => (count(group.len(), "class"), "are"),
    };
    let (severity, label, help) = match (vm.is_own(loser), vm.is_own(winner)) {
        (true, _) if winner.is_jdk() => (Severity::Warning, "never loaded", "move it to a package of your own".into()),
        (true, _) => (
            Severity::Warning,
            "never loaded, so edits here have no effect",
            format!("remove {first} from the class path, or put {second} ahead of it"),
        ),
        (_, true) => {
            (Severity::Info, "replaces the library's class", format!("check it against {second} at each upgrade"))
        }
        _ if winner.is_jdk() => (Severity::Info, "never loaded", format!("exclude {second}")),
        _ => (Severity::Info, "never loaded", format!("keep only one of {first} and {second}")),
    };
    let place = |duplicate: &Duplicate| {
        let origin = if vm.is_own(winner) && !vm.is_own(loser) { duplicate.winner } else { duplicate.loser };
        let file = vm.class_file(duplicate.name, origin);
        let place = file.map(|file| Place::declared_in(&file, vm.is_own(origin))).unwrap_or_default();
        Place { class: dotted(duplicate.name), ..place }
    };
    let summary = format!("{classes} in {second} {is} shadowed by different code in {first}");
    let mut finding = Finding::new(RULE.name, severity, dotted(name), summary, place(&group[0]));
    (finding.story, finding.label, finding.help) = (format!("{first} {second}"), label.into(), Some(help));
    finding.note("why", format!("the loader searches {first} first, and takes the first copy that it finds"));
    if group.len() > 1 {
        let names: Vec<String> = group.iter().map(|duplicate| class_label(duplicate.name)).collect();
        finding.note("classes", list_some(&names, SHOWN));
        let others = group.iter().take(SHOWN).skip(1).map(place).filter(|place| place.own);
        finding.related.extend(others.map(|place| Related::Code(place, "also in both places".into())));
    }
    dependencies::introduce(vm, winner, &mut finding);
    dependencies::introduce(vm, loser, &mut finding);
    finding
}
