//! Flags and exit statuses.

use crate::report::Sample;
use crate::support::{dryload, run, write};

const CYCLE: &str = "static int a = Two.b + 1;\nstatic class Two { static int b = a + 1; }";

#[test]
fn fail_on_sets_what_gives_status_1() {
    for (body, statuses) in [("", [0, 0, 0]), (CYCLE, [0, 1, 0]), ("public void a() { Lists.of(); }", [1, 1, 0])] {
        let sample = Sample::with_body(body);
        run(&mut sample.check()).expect_status(statuses[0]);
        for (level, status) in ["error", "warning", "never"].into_iter().zip(statuses) {
            run(sample.check().args(["--fail-on", level])).expect_status(status);
        }
    }
}

#[test]
fn a_flag_overrides_its_key() {
    let sample = Sample::with_body(CYCLE);
    write(sample.path().join("dryload.toml"), "format = 'json'\nfail-on = 'warning'");
    assert!(!run(&mut sample.check()).expect_status(1).findings().is_empty());
    let ran = run(sample.check().args(["--format", "text", "--fail-on", "error"])).expect_status(0);
    assert!(ran.stdout.starts_with("warning[init-cycle]"));
    write(sample.path().join("dryload.toml"), "format = 'xml'");
    assert!(run(&mut sample.check()).expect_status(2).stderr.contains("one of text, json, sarif, github"));
}

#[test]
fn the_class_path_takes_javas_spellings() {
    let sample = Sample::with_body("public void a() { Lists.of(); }");
    let check =
        |flag, path| run(dryload().args(["--check", "--classes", "out/app", flag, path]).current_dir(sample.path()));
    for flag in ["-cp", "-classpath", "--class-path"] {
        check(flag, "lib.jar").expect_status(0);
        check(flag, "").expect_status(1);
    }
}

#[test]
fn a_slip_gets_the_nearest_flag() {
    let slips = [
        (&["--check", "--basline=x"][..], "--baseline"),
        (&["--check", "--format=sarrif"], "'sarif'"),
        (&["."], "--check"),
        (&["check"], "--check"),
        (&["clases"], "dryload classes"),
    ];
    for (arguments, right) in slips {
        let ran = run(dryload().args(arguments)).expect_status(2);
        assert!(ran.stderr.contains(right), "{}", ran.stderr);
    }
}

#[test]
fn timings_leave_the_report_alone() {
    let ran = run(Sample::with_body("").check().args(["--timings", "--format", "json"])).expect_status(0);
    assert_eq!(ran.json()["coverage"]["ownClasses"], 1);
    assert!(ran.stderr.contains("ms  open the class path\n") && ran.stderr.ends_with("ms  total\n"), "{}", ran.stderr);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(run(dryload().args(["completions", shell])).expect_status(0).stdout.contains("write-baseline"));
    }
}
