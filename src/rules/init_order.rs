//! `init-order`: a static field is used before its own class assigns it.

use super::{Phase, Rule};

pub const RULE: Rule = Rule {
    name: "init-order",
    phase: Phase::Initialize,
    summary: "a static field is read before its class's initializer assigns it",
    text: "\
Static initializers run from top to bottom. Code that runs early sees 0 or null in the fields below it, and
what it writes to them is wiped out. Null guards, counters and conditional overrides are not reported.",
    example: r#"
# The instance is built before the limit is assigned.
expect: warning init-order
jvm: prints 0

-- app/Pool.java --
class Pool {
    static final Pool SHARED = new Pool(); // here
    static int limit = 8; // here

    final int size = limit; // here
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) { System.out.println(Pool.SHARED.size); }
}
"#,
    fix: "\
Declare the field above the code that uses it.",
};
