//! `init-fragile`: a static initializer throws when something outside the program is absent.

use super::initializers::{MOST_TOLD, Teller};
use super::names::{list, list_some};
use super::{Finding, Phase, Rule, Severity};
use crate::analysis::orders::{Fragility, own_statement};
use crate::vm::init::Input;

pub const RULE: Rule = Rule {
    name: "init-fragile",
    phase: Phase::Initialize,
    summary: "a static initializer throws when a file, variable, property or native library is absent",
    text: "\
On a machine that lacks the input, the class is dead until the JVM restarts. Class path resources, `-D` values,
the standard properties and those that own code sets are known, and are not fragile.

It is `info` in a private holder class that no other initializer uses, and where a handler guards each use.",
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

pub(super) fn finding(teller: &Teller, fragility: &Fragility) -> Finding {
    let Fragility { class, death, absent, .. } = fragility;
    let (name, inputs) = (teller.class(*class), absent.iter().map(|it| described(&it.0)).collect::<Vec<_>>());
    let are = if inputs.len() == 1 { "is" } else { "are" };
    let summary = format!("{name}'s static initializer throws if {} {are} absent", list_some(&inputs, 3));
    let severity = if fragility.is_lazy_holder { Severity::Info } else { Severity::Warning };
    let mut finding =
        Finding::new(RULE.name, severity, teller.subject(*class), summary, teller.place(&death.trace, *class));
    finding.label = format!("throws in that case, when {name} is first used");
    teller.tell_death(&mut finding, *class, death);

    for (input, stack) in absent.iter().take(MOST_TOLD) {
        let site = stack.as_ref().and_then(|stack| teller.written(stack));
        teller.relate(&mut finding, site, format!("asks for {}", described(input)));
    }
    let statement = own_statement(teller.vm, &death.trace);
    teller.relate(&mut finding, statement, format!("{name}'s initializer gets there from here"));
    if !fragility.others.is_empty() {
        let others: Vec<String> = fragility.others.iter().map(described).collect();
        finding.note("likewise", format!("it throws without {}", list(&others)));
    }
    if fragility.is_lazy_holder {
        finding.note("reach", format!("{name} is a lazy holder, so only those who ask for its values fail"));
    }
    finding.help = absent.first().map(|(input, _)| cure(input));
    teller.relate_first_uses(&mut finding, *class);
    teller.grade(&mut finding, *class, Some(death));
    finding
}

fn described(input: &Input) -> String {
    match input {
        Input::Property(name) => format!("the system property {name}"),
        Input::Variable(name) => format!("the environment variable {name}"),
        Input::File(Some(path)) => format!("the file {path}"),
        Input::File(None) => "a file that it reads".to_owned(),
        Input::NativeLibrary(name) => format!("the native library {name}"),
    }
}

fn cure(input: &Input) -> String {
    let elsewhere = "a method whose caller can handle its absence";
    match input {
        Input::Property(name) => {
            format!("give it a default, or read it in {elsewhere}; if every run sets it, pass --jvm-arg=-D{name}=VALUE")
        }
        Input::Variable(_) => format!("give it a default, or read it in {elsewhere}"),
        Input::File(_) => format!("read it in a lazy holder class, or in {elsewhere}"),
        Input::NativeLibrary(_) => {
            format!("catch UnsatisfiedLinkError and record it, or load the library in {elsewhere}")
        }
    }
}
