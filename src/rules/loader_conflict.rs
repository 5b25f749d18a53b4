//! `loader-conflict`: two loaders define one name, and the two classes meet.

use super::{Phase, Rule};

pub const RULE: Rule = Rule {
    name: "loader-conflict",
    phase: Phase::Link,
    summary: "two loaders each define a class of one name, and the two meet",
    text: "\
A class is its name and its loader. Where code of one loader calls or overrides a method of another, both must
mean the same class by each name in its signature, or the JVM throws `LinkageError`. Where an object of one is
cast to the other, it throws `ClassCastException`. The usual cause is a war or a plugin that bundles a jar
which its host has too.",
    example: r#"
# A plugin's loader looks at its own jars first, and one of them is a copy of what the host has.
build model:
build host: model
build app: host model
run: host model
child-first: app model
expect: error|warning loader-conflict
jvm: throws java.lang.LinkageError

-- model/Event.java --
public class Event {}
-- host/Bus.java --
public class Bus {
    public static void post(Event event) { System.out.println(Event.class); }
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        Bus.post(new Event()); // here
    }
}
"#,
    fix: "\
Keep the shared classes in the parent loader alone: in the war or plugin, give their jar the scope `provided`.",
};
