//! `swallowed-error`: own code catches a linkage error that does occur, and does nothing.

use super::{Phase, Rule};

pub const RULE: Rule = Rule {
    name: "swallowed-error",
    phase: Phase::Any,
    summary: "own code catches a linkage error that does occur, and does nothing",
    text: "\
Nothing fails, so it is `info`: but the code in the `try` block never does its work, and nobody is told.",
    example: r#"
# The audit jar is absent, and the empty handler hides it.
build audit:
build app: audit
run: app
expect: info swallowed-error
jvm: prints started

-- audit/AuditLog.java --
public class AuditLog {
    public static void record(String event) {}
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        try { // here
            AuditLog.record("start"); // here
        } catch (Throwable ignored) { // here
        } // here
        System.out.println("started");
    }
}
"#,
    fix: "\
Add what is missing. If it is optional, log the error, or probe for the class first.",
};
