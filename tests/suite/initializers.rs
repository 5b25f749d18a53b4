//! The stories that the rules on initializers tell. `tests/cases` has what they find and what they leave alone.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::case::Case;
use crate::support::{
    KOTLIN, assert_snapshot, cached, compile, dryload, java, maven_jar, repository, run, scratch, write,
};

fn case(name: &str) -> Case {
    Case::read(&repository(&format!("tests/cases/{name}.case")))
}

fn findings(case: &Case) -> Vec<Value> {
    run(case.check(&case.build().unwrap()).args(["--format", "json"])).findings()
}

fn rules(findings: &[Value]) -> Vec<String> {
    let word = |finding: &Value, key| finding[key].as_str().unwrap().to_owned();
    findings.iter().map(|finding| format!("{} {}", word(finding, "severity"), word(finding, "rule"))).collect()
}

/// Classes `C0000` and so on, each with the body that `body` makes of the next one's name.
fn ring(size: usize, body: impl Fn(&str) -> String) -> Case {
    let mut text = "expect: clean\n-- app/Main.java --\npublic class Main {\n".to_owned();
    for nth in 0..size {
        let body = body(&format!("C{:04}", (nth + 1) % size));
        writeln!(text, "    public static class C{nth:04} {{ {body} }}").unwrap();
    }
    Case::parse("ring", &(text + "}\n"))
}

#[test]
fn each_kind_of_fault_is_told_in_full() {
    let names = [
        "init/helper-parses-a-bad-number",
        "init/singleton-declared-before-its-logger",
        "init/library-initializer-throws-on-static-call",
        "init/property-not-given-is-dereferenced",
        "init/cycle-of-five-classes",
        "init/cycle-throws-from-one-entry-only",
        "init/superclass-reads-its-subclass-constant",
        "orders/counter-reset-by-its-own-initializer",
        "init/thread-joined-inside-an-initializer",
        "orders/package-private-subclass-built-elsewhere-too",
        "init/two-classes-in-a-cycle-on-two-threads",
    ];
    let told = names.map(|name| {
        let case = case(name);
        format!("# {name}\n{}", run(&mut case.check(&case.build().unwrap())).stdout)
    });
    // The JDK's own frames change from one update to the next.
    let stable =
        |line: &str| line.split(".java:").next().filter(|_| line.contains(" at java.")).unwrap_or(line).to_owned();
    assert_snapshot("initializers.txt", &told.join("\n").lines().map(|line| stable(line) + "\n").collect::<String>());
}

#[test]
fn one_root_cause_is_one_finding() {
    for (name, expected) in [
        ("orders/one-dead-class-takes-five-with-it", "error init-throws"),
        ("orders/cycle-throws-in-every-order", "error init-throws"),
        ("orders/driver-lookup-wrapped-in-an-initializer", "error init-throws"),
        ("init/enum-constructor-fills-a-static-map", "error init-throws"),
        ("init/dead-library-class-used-again", "error init-throws"),
        ("orders/private-holder-forced-by-an-initializer", "warning init-fragile"),
        ("orders/sealed-constants-listed-by-their-supertype", "warning init-cycle"),
        ("init/cycle-of-five-classes", "warning init-cycle"),
    ] {
        assert_eq!(rules(&findings(&case(name))), [expected], "{name}");
    }
}

#[test]
fn what_no_run_meets_is_info() {
    for name in ["orders/dead-class-whose-only-user-recovers", "orders/dead-class-that-main-never-uses"] {
        assert_eq!(rules(&findings(&case(name))), ["info init-throws"], "{name}");
    }
}

#[test]
fn a_ring_of_a_thousand_classes_is_one_finding() {
    let wrong = ring(1000, |next| format!("public static int size = {next}.size + 1;"));
    assert_eq!(rules(&findings(&wrong)), ["warning init-cycle"]);
    let harmless = ring(1000, |next| format!("public static int size = 1, next = {next}.size;"));
    assert_eq!(rules(&findings(&harmless)), [""; 0]);
}

#[test]
fn a_ring_that_no_stack_could_hold_is_cut_and_counted() {
    let case = ring(2500, |next| format!("static int size = {next}.size + 1;"));
    let report = run(case.check(&case.build().unwrap()).args(["--format", "json"])).json();
    assert!(report["coverage"]["initializersNotFollowed"].as_u64() > Some(0), "{report}");
}

#[test]
fn what_passes_a_limit_is_counted_and_not_reported() {
    let branches: String = (0..60).map(|nth| format!("if (Boolean.getBoolean(\"f{nth}\")) set++; ")).collect();
    let program = format!(
        "expect: clean\n-- app/Main.java --\npublic class Main {{
        static class Spins {{ static long turns; static {{ while (turns >= 0) turns = turns % 7 + 1; }} }}
        static class Grows {{ static Object[] all; static {{ while (all != null || all == null) all = new Object[] {{all, new long[999]}}; }} }}
        static class Doubles {{ static String text = \"a\"; static {{ while (text != null) text += text; }} }}
        static class Huge {{ static long[][] table = new long[1 << 20][1 << 20]; }}
        static class Dives {{ static int down(int n) {{ return n < 0 ? 0 : down(n + 1); }} static int depth = down(0); }}
        static class Forks {{ static int set; static {{ {branches} }} }}
        static class Plain {{ static int size = 1; }}\n}}"
    );
    let case = Case::parse("limits", &program);
    let report = run(case.check(&case.build().unwrap()).args(["--format", "json"])).json();
    assert_eq!(report["findings"], serde_json::json!([]));
    assert_eq!([&report["coverage"]["initializers"], &report["coverage"]["initializersNotFollowed"]], [7, 6]);
}

#[test]
fn an_initializer_cannot_touch_the_machine() {
    let program = r#"expect: clean
-- app/Main.java --
import java.io.*; import java.nio.file.*;
public class Main {
    static class Writes { static { try { new FileOutputStream("made").close(); Files.createDirectory(Path.of("too")); } catch (IOException e) {} } }
    static class Deletes { static { new File("kept").delete(); } }
    static class Starts { static { try { new ProcessBuilder("mkdir", "started").start().waitFor(); } catch (Exception e) {} } }
    static class Exits { static { System.out.println("printed"); System.exit(7); } }
}"#;
    let (case, folder) = (Case::parse("host", program), scratch());
    case.build_in(folder.path()).unwrap();
    write(folder.path().join("kept"), "");
    let ran = run(&mut case.check(folder.path())).expect_status(0);
    assert!(ran.stdout.contains("4 initializers") && !ran.stdout.contains("printed"), "{}", ran.stdout);
    let is_there = ["made", "too", "started", "kept"].map(|name| folder.path().join(name).exists());
    assert_eq!(is_there, [false, false, false, true]);
}

/// "LINE SEVERITY RULE", and what the initializer or the constructor throws.
fn told_of(folder: &Path, jars: &[PathBuf]) -> Vec<String> {
    let mut command = dryload();
    command.args(["--check", "--format", "json", "--classes", "out", "-cp"]).arg(std::env::join_paths(jars).unwrap());
    let mut findings = run(command.current_dir(folder)).findings();
    findings.retain(|finding| finding["severity"] != "info");
    findings.sort_by_key(|finding| finding["location"]["line"].as_u64());
    let told = |(finding, rule): (&Value, String)| {
        let thrown = finding["throws"]["cause"]["class"].as_str().or(finding["throws"]["class"].as_str());
        format!("{} {rule} {}", finding["location"]["line"], thrown.unwrap_or("-").rsplit('.').next().unwrap())
    };
    findings.iter().zip(rules(&findings)).map(told).collect()
}

#[test]
fn a_real_logger_does_not_hide_the_next_line() {
    let source = r#"import java.util.*; import org.apache.logging.log4j.LogManager; import org.slf4j.*;
class Slf4j { static Logger log = LoggerFactory.getLogger(Slf4j.class); static { log.info("{}", 1); Integer.parseInt("x"); } }
class Log4j { static final List<String> ALL = new ArrayList<>(); static { LogManager.getLogger().info("x"); ALL.get(0); } }
class Jul { static int zero; static { java.util.logging.Logger.getLogger("jul").info("x"); zero = 1 / zero; } }
class Fine { static Logger log = LoggerFactory.getLogger(Fine.class); static { log.info("x"); LogManager.getLogger().info("y"); } }
"#;
    let jars = [
        "org.slf4j:slf4j-api:2.0.16",
        "ch.qos.logback:logback-classic:1.5.38",
        "ch.qos.logback:logback-core:1.5.38",
        "org.apache.logging.log4j:log4j-api:2.24.3",
        "org.apache.logging.log4j:log4j-core:2.24.3",
    ];
    let jars = jars.map(maven_jar);
    let folder = cached("loggers", (source, &jars), |folder| {
        write(folder.join("src/Loggers.java"), source);
        compile(17, &folder.join("src"), &folder.join("out"), &jars, &[]).unwrap();
    });
    let expected = [
        "2 error init-throws NumberFormatException",
        "3 error init-throws IndexOutOfBoundsException",
        "4 error init-throws ArithmeticException",
    ];
    assert_eq!(told_of(&folder, &jars), expected);
}

/// A line of the fixture that must have a finding ends with it, in a comment.
#[test]
fn kotlins_objects_and_companions() {
    let source = std::fs::read_to_string(repository("tests/fixtures/objects.kt")).unwrap();
    let jars = KOTLIN.map(maven_jar);
    let folder = cached("objects", (&source, &jars), |folder| {
        write(folder.join("objects.kt"), &source);
        let mut command = java(17);
        command.arg("-cp").arg(std::env::join_paths(&jars).unwrap()).arg("org.jetbrains.kotlin.cli.jvm.K2JVMCompiler");
        command.args(["-no-stdlib", "-d", "out", "objects.kt", "-classpath"]).arg(&jars[0]);
        run(command.current_dir(folder)).expect_status(0);
    });
    let marked =
        source.lines().zip(1..).filter_map(|(line, nth)| Some(format!("{nth} {}", line.split_once(" // ")?.1)));
    assert_eq!(told_of(&folder, &jars[..1]), marked.collect::<Vec<_>>());
}
