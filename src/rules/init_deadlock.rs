//! `init-deadlock`: threads can wait for each other's class initialization.

use super::{Phase, Rule};

pub const RULE: Rule = Rule {
    name: "init-deadlock",
    phase: Phase::Initialize,
    summary: "two threads can wait for each other's class initialization for ever",
    text: "\
A thread that needs a class waits while another initializes it. That hangs where a supertype initializes a
subtype that another thread reaches first, where an initializer waits for a thread that needs its class, and
where the two ends of a cycle start on two threads.",
    example: r#"
# The initializer waits for a thread whose code is in the class that is being initialized.
expect: error|warning init-deadlock
jvm: hangs

-- app/Cache.java --
class Cache {
    static {
        Thread loader = new Thread(() -> {}); // here
        loader.start(); // here
        try {
            loader.join(); // here
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) { new Cache(); }
}
"#,
    fix: "\
Never wait for a thread in an initializer. Move a supertype's instances of its subtypes to a holder class.",
};
