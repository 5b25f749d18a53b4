//! `duplicate-class`: one class is in two places with different code.

use super::{Phase, Rule};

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
