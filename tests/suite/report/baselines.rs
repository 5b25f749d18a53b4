use std::fs;

use super::Sample;
use crate::support::{run, write};

/// Users keep these files, so this text must stay readable.
const VERSION_1: &str = r#"{
  "version": 1,
  "findings": [
    {"class":"Main","method":"a","rule":"missing-class","subject":"lib.Lists","severity":"error"},
    {"class":"Main","method":"lambda$b$","rule":"missing-class","subject":"lib.Lists","severity":"error"}
  ]
}
"#;
const BODY: &str = "public void a() { Lists.of(); }\npublic Runnable b() { return () -> Lists.of(); }";

#[test]
fn writing_accepts_the_findings() {
    let sample = Sample::with_body(BODY);
    run(sample.check().args(["--write-baseline", "base.json"])).expect_status(0);
    assert_eq!(fs::read_to_string(sample.path().join("base.json")).unwrap(), VERSION_1);
    let ran = run(sample.check().args(["--baseline", "base.json"])).expect_status(0);
    assert!(ran.stdout.starts_with("No findings (2 in the baseline)."), "{}", ran.stdout);
}

#[test]
fn moved_lines_and_renumbered_lambdas_are_not_new() {
    let sample = Sample::with_body(&format!("Runnable r = () -> {{}};\n{BODY}\npublic void c() {{ Lists.of(); }}"));
    write(sample.path().join("base.json"), format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")));
    write(sample.path().join("dryload.toml"), "baseline = 'base.json'");
    let findings = sample.findings();
    assert!(findings.len() == 1 && findings[0]["location"]["method"] == "c", "{findings:?}");
}

#[test]
fn a_finding_that_became_graver_is_new() {
    let sample = Sample::with_body(BODY);
    write(sample.path().join("base.json"), VERSION_1.replacen("error", "info", 1));
    let ran = run(sample.check().args(["--baseline", "base.json"])).expect_status(1);
    assert!(ran.stdout.contains("1 error (1 in the baseline)"));
}

#[test]
fn a_bad_baseline_is_an_error_and_is_left_alone() {
    let sample = Sample::with_body(BODY);
    let file = sample.path().join("base.json");
    let check = || run(sample.check().args(["--baseline", "base.json", "--fail-on", "never"])).expect_status(2).stderr;
    assert!(check().contains("cannot read the baseline base.json"));
    let newer = VERSION_1.replace("\": 1", "\": 2");
    let merged = VERSION_1.replace("  ]", "=======\n  ]");
    for (text, cause) in [("", "damaged"), (&VERSION_1[..90], "damaged"), (&merged, "line 6"), (&newer, "version 2")] {
        write(&file, text);
        assert!(check().contains(cause), "{}", check());
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
}

#[test]
fn an_input_is_not_taken_for_the_baseline() {
    let sample = Sample::with_body(BODY);
    let jar = fs::read(sample.path().join("lib.jar")).unwrap();
    run(sample.check().args(["--write-baseline", "lib.jar"])).expect_status(2);
    assert_eq!(fs::read(sample.path().join("lib.jar")).unwrap(), jar);
}

#[test]
fn a_check_that_cannot_be_made_keeps_the_old_baseline() {
    let sample = Sample::with_body(BODY);
    write(sample.path().join("base.json"), VERSION_1);
    fs::remove_file(sample.path().join("out/app/Main.class")).unwrap();
    run(sample.check().args(["--write-baseline", "base.json"])).expect_status(2);
    assert_eq!(fs::read_to_string(sample.path().join("base.json")).unwrap(), VERSION_1);
}
