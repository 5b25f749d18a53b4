//! Runs the probes of `tests/fixtures/linkage.probes` on each JDK, and expects dryload to predict
//! each throwable with its message and causes, and to be silent where nothing is thrown.

use std::fmt::Write;
use std::path::Path;

use serde_json::Value;

use crate::support::{cached, compile, dryload, java, jdk, run, write};

const PROBES: &str = include_str!("../fixtures/linkage.probes");
const DRIVER: &str = r#"
public class Driver {
    public static void main(String[] probes) throws Exception {
        for (String probe : probes) {
            try {
                Class.forName(probe + ".Main").getMethod("run").invoke(null);
            } catch (java.lang.reflect.InvocationTargetException wrapper) {
                for (Throwable t = wrapper.getCause(); t != null; t = t.getCause()) System.out.print(t + " <- ");
            }
            System.out.println();
        }
    }
}"#;

#[test]
fn jdk_8() {
    compare(8);
}

#[test]
fn jdk_11() {
    compare(11);
}

#[test]
fn jdk_17() {
    compare(17);
}

#[test]
fn jdk_21() {
    compare(21);
}

#[test]
fn jdk_25() {
    compare(25);
}

fn compare(release: u16) {
    let probes = probes(release);
    let version = std::fs::read(jdk(release).join("release")).unwrap_or_default();
    let folder = cached("probes", (release, &probes, DRIVER, version), |folder| ask_jvm(release, &probes, folder));
    let mut check = dryload();
    check.args(["--check", "--format", "json", "--jdk"]).arg(jdk(release));
    let findings = run(check.args(["--classes", "app", "--class-path", "new"]).current_dir(&folder)).findings();

    let answers = std::fs::read_to_string(folder.join("answers")).unwrap();
    assert_eq!(answers.lines().count(), probes.len());
    let mut differences = String::new();
    for ((name, _), answer) in probes.iter().zip(answers.lines().map(without_addresses)) {
        let is_its = |it: &&Value| it["location"]["class"].as_str().unwrap().split('.').next() == Some(name);
        let alarms = findings.iter().filter(is_its).filter(|finding| finding["severity"] != "info");
        let predicted: Vec<String> = alarms.map(|finding| without_addresses(&chain(&finding["throws"]))).collect();
        if !(predicted.contains(&answer) || answer.is_empty() && predicted.is_empty()) {
            writeln!(differences, "{name}\n  the JVM: {answer}\n  dryload: {}", predicted.join("\n    ")).unwrap();
        }
    }
    assert!(differences.is_empty(), "on JDK {release}:\n{differences}");
}

/// Each probe that this release can run, with its lines.
fn probes(release: u16) -> Vec<(&'static str, &'static str)> {
    let probe = |block: &'static str| {
        let (title, lines) = block.split_once('\n').unwrap();
        let (name, first) = title.split_once(' ').unwrap_or((title, "8"));
        (first.parse::<u16>().unwrap() <= release).then_some((name, lines.trim()))
    };
    PROBES.split("\n== ").skip(1).filter_map(probe).collect()
}

fn ask_jvm(release: u16, probes: &[(&str, &str)], folder: &Path) {
    for (name, lines) in probes {
        let import = if lines.starts_with("run") { String::new() } else { format!("import {name}.lib.*;") };
        for line in lines.lines() {
            let (kind, code) = line.split_once(": ").unwrap();
            let main = format!("public class Main {{ public static void run() throws Exception {{ {code} }} }}");
            let (units, head, code): (&[&str], _, _) = match kind {
                "old" | "new" => (&[kind], format!("package {name}.lib;"), code),
                "both" => (&["old", "new"], format!("package {name}.lib;"), code),
                "own" => (&["app"], format!("package {name}; {import}"), code),
                _ => (&["app"], format!("package {name}; {import}"), &*main),
            };
            let mut words =
                code.split([' ', '(', '<']).skip_while(|word| !["class", "interface", "record", "enum"].contains(word));
            let file = format!("{name}/{}.java", words.nth(1).unwrap());
            units.iter().for_each(|unit| write(folder.join("src").join(unit).join(&file), format!("{head} {code}")));
        }
    }
    write(folder.join("src/driver/Driver.java"), DRIVER);
    for unit in ["old", "new", "app", "driver"] {
        compile(release, &folder.join("src").join(unit), &folder.join(unit), &[folder.join("old")], &[]).unwrap();
    }
    let mut driver = java(release);
    driver.arg("-cp").arg(std::env::join_paths(["driver", "app", "new"]).unwrap()).arg("Driver");
    let ran = run(driver.args(probes.iter().map(|probe| probe.0)).current_dir(folder)).expect_status(0);
    write(folder.join("answers"), ran.stdout);
}

fn chain(throwable: &Value) -> String {
    let Some(class) = throwable["class"].as_str() else { return String::new() };
    let message = throwable["message"].as_str().map(|message| format!(": {message}")).unwrap_or_default();
    format!("{class}{message} <- {}", chain(&throwable["cause"]))
}

/// Drops identity hashes, and what follows `$$Lambda` in a name.
fn without_addresses(answer: &str) -> String {
    let words = answer.split(' ').filter(|word| !word.starts_with('@'));
    let stable = words.map(|word| word.find("$$Lambda").map_or(word, |at| &word[..at + "$$Lambda".len()]));
    stable.collect::<Vec<_>>().join(" ")
}
