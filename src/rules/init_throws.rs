//! `init-throws`: a static initializer always throws.

use super::{Phase, Rule};

pub const RULE: Rule = Rule {
    name: "init-throws",
    phase: Phase::Initialize,
    summary: "a static initializer always throws",
    text: "\
The first use of the class throws `ExceptionInInitializerError`, and each later one `NoClassDefFoundError:
Could not initialize class`.",
    example: r#"
# The divisor is still 0.
expect: error init-throws
jvm: throws java.lang.ExceptionInInitializerError
jvm: cause java.lang.ArithmeticException: / by zero

-- app/Shards.java --
class Shards {
    static int count = 0;
    static int perShard = 64 / count; // here
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) { System.out.println(Shards.perShard); }
}
"#,
    fix: "\
Correct the cause, or move the work out of the initializer, to where a caller can handle its failure.",
};
