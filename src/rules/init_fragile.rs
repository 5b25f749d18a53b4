//! `init-fragile`: a static initializer throws when something outside the program is absent.

use super::{Phase, Rule};

pub const RULE: Rule = Rule {
    name: "init-fragile",
    phase: Phase::Initialize,
    summary: "a static initializer throws when a file, variable, property or native library is absent",
    text: "\
On a machine that lacks the input, the class is dead until the JVM restarts. Class path resources, `-D` values
and the standard properties are known, and are not fragile.",
    example: r#"
# The variable is not set on every machine.
expect: warning init-fragile
jvm: throws java.lang.ExceptionInInitializerError
jvm: cause java.lang.NumberFormatException: Cannot parse null string

-- app/Server.java --
class Server {
    static final int PORT = Integer.parseInt(System.getenv("SHOP_PORT")); // here
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) { System.out.println(Server.PORT); }
}
"#,
    fix: "\
Give the input a default, or read it in a method whose caller can handle its absence.",
};
