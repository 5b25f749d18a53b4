//! `init-cycle`: static initializers read each other's fields in a circle.

use super::{Phase, Rule};

pub const RULE: Rule = Rule {
    name: "init-cycle",
    phase: Phase::Initialize,
    summary: "one class reads another's static field while it still holds 0 or null",
    text: "\
A class whose initialization is under way counts as initialized on that thread. So in a circle, one class sees
the defaults of another's fields, and which one depends on the class that is touched first.",
    example: r#"
# Each class reads the other's field, so one of them sees 0.
expect: warning init-cycle
jvm: prints 11 10

-- app/Left.java --
class Left {
    static int width = Right.width + 1; // here
}
-- app/Right.java --
class Right {
    static int width = Left.width + 10; // here
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) { System.out.println(Left.width + " " + Right.width); }
}
"#,
    fix: "\
Break the circle: move the shared values to a third class, or compute one of them lazily in a holder class.",
};
