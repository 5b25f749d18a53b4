use super::Sample;
use crate::support::{run, write};

/// Each finding as `RULE LINE`.
fn found(sample: &Sample) -> Vec<String> {
    let findings = sample.findings();
    findings.iter().map(|it| format!("{} {}", it["rule"].as_str().unwrap(), it["location"]["line"])).collect()
}

#[test]
fn a_comment_silences_its_own_line_or_the_next() {
    let sample = Sample::with_body(
        r#"public void a() { Lists.of(); } // dryload: ignore missing-class - the host has it
        public void b() { Lists.of(); }
        // dryload: ignore init-throws, missing-class

        public void c() { Lists.of(); }
        public void d() { Lists.of("// dryload: ignore missing-class"); }
        public void e() { Lists.of(); } // dryload: ignore"#,
    );
    assert_eq!(
        found(&sample),
        ["missing-class 4", "missing-class 8", "missing-class 9", "unused-ignore 5", "unused-ignore 9"]
    );
    assert!(run(&mut sample.check()).stdout.contains("(2 ignored)"));
}

#[test]
fn an_unused_comment_in_a_clean_file_is_reported_and_fails_nothing() {
    let sample = Sample::with_body("void fine() {} // dryload: ignore missing-class");
    assert_eq!(found(&sample), ["unused-ignore 3"]);
    run(sample.check().args(["--fail-on", "warning"])).expect_status(0);
}

#[test]
fn a_table_needs_both_its_rule_and_its_subject_to_match() {
    let sample = Sample::with_body("public void a() { Lists.of(); }\npublic Object b() { return Sink.class; }");
    let table = |rule, subject| format!("[[ignore]]\nrule = '{rule}'\nsubject = '{subject}'\n");
    let settings = sample.path().join("dryload.toml");
    write(&settings, table("missing-class", "lib.L*") + &table("missing-field", "lib.*"));
    assert_eq!(found(&sample), ["missing-class 4", "unused-ignore 4"]);
    write(&settings, table("missing-class", "lib.[*"));
    assert!(run(&mut sample.check()).expect_status(2).stderr.contains("dryload.toml:1"));
}
