//! Text, SARIF and GitHub's annotations.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::Sample;
use crate::support::case::patch;
use crate::support::{cached, run, write};

const THROWING: &str = r#"static int size = size();
static int size() { throw new IllegalStateException("\033[2J 100% [a](1) {0}\n::error::x \u202e\u009b"); }"#;

fn hundred_uses() -> Sample {
    Sample::with_body(&(0..100).map(|n| format!("public void m{n}() {{ Lists.of(); }}")).collect::<Vec<_>>().join("\n"))
}

#[test]
fn a_hundred_uses_of_one_jar_are_one_story() {
    let sample = hundred_uses();
    let text = run(&mut sample.check()).expect_status(1).stdout;
    assert_eq!(text.matches("error[missing-class]").count(), 1);
    assert!(text.contains("and 89 more places") && text.contains("\n100 errors. Checked 1 own class,"), "{text}");
    assert_eq!(run(sample.check().arg("--all")).stdout.matches("src/app/Main.java:").count(), 100);
    assert_eq!(sample.findings().len(), 100);
}

#[test]
fn colour_is_for_terminals_or_for_those_who_force_it() {
    let sample = Sample::with_body("public void a() { Lists.of(); }");
    let has_colour = |variables: &[&str]| {
        run(sample.check().envs(variables.iter().map(|name| (name, "1")))).expect_status(1).stdout.contains('\x1b')
    };
    assert!(!has_colour(&[]) && has_colour(&["CLICOLOR_FORCE"]) && !has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_keeps_the_status_and_prints_no_error() {
    let sample = hundred_uses();
    for format in ["text", "json", "sarif", "github"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ended = sample.check().args(["--format", format]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((ended.status.code(), &*String::from_utf8_lossy(&ended.stderr)), (Some(1), ""), "{format}");
    }
}

#[test]
fn strings_from_class_files_stay_text() {
    let sample = Sample::with_body(&format!("{THROWING}\npublic void a() {{ Lists.of(); }} // \x1b[31m \u{9b}"));
    patch(&sample.path().join("out/app/Main.class"), b"lib/Lists\x01", b"li\x1b/\n::ts\x01").unwrap();
    for format in ["text", "github", "sarif"] {
        let text = run(sample.check().args(["--format", format])).expect_status(1).stdout;
        assert!(!text.contains(['\x1b', '\u{9b}', '\u{202e}']) && text.contains(r"\u{"), "{text}");
        let commands = text.lines().filter(|line| line.trim_start().starts_with("::"));
        assert!(commands.into_iter().all(|line| format == "github" && line.starts_with("::error file=")), "{text}");
    }
}

#[test]
fn annotations_are_escaped_and_relative_to_the_repository() {
    let sample = Sample::with_body(THROWING);
    fs::create_dir(sample.path().join(".git")).unwrap();
    let text = run(sample.check().args(["--format", "github"]).current_dir(sample.path().join("out"))).stdout;
    let [annotation, closing] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
    assert!(
        annotation.starts_with("::error file=src/app/Main.java,line=4,col=31,endColumn=52,title=init-throws::"),
        "{text}"
    );
    assert!(annotation.contains(" 100%25 ") && annotation.contains("%0Athrows: "), "{text}");
    assert!(closing.starts_with("1 error."));
}

fn sarif(sample: &Sample) -> Value {
    run(sample.check().args(["--format", "sarif"])).expect_status(1).json()
}

/// OASIS's schema, as the crate `serde-sarif` ships it.
fn sarif_schema() -> PathBuf {
    let manifest = "[package]\nname = 'fetch'\nedition = '2024'\n[workspace]\n[dependencies]\nserde-sarif = '=0.8.0'";
    let folder = cached("sarif-schema", manifest, |folder| {
        write(folder.join("Cargo.toml"), manifest);
        write(folder.join("src/lib.rs"), "");
        let about =
            run(Command::new(env!("CARGO")).args(["metadata", "--format-version=1"]).current_dir(folder)).json();
        let package = about["packages"].as_array().unwrap().iter().find(|it| it["name"] == "serde-sarif").unwrap();
        let schema = Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src/schema.json");
        fs::copy(schema, folder.join("schema.json")).unwrap();
    });
    folder.join("schema.json")
}

#[test]
fn sarif_is_valid_and_meets_githubs_rules() {
    let sample = Sample::new(&format!(
        "-- app/Main.java --\npublic class Main {{\n{THROWING}\n}} // dryload: ignore init-cycle
-- app/é/Two.java --\npublic class Two {{ public void a() {{ lib.Lists.of(); }}\npublic void a(int i) {{ lib.Lists.of(); }} }}
-- app/Gone.java --\npublic class Gone {{ public void a() {{ lib.Lists.of(); }} }}
-- app/Left.java --\nclass Left {{ static int a = Right.b + 1; }}\nclass Right {{ static int b = Left.a + 1; }}"
    ));
    fs::remove_file(sample.path().join("src/app/Gone.java")).unwrap();
    write(sample.path().join("dryload.toml"), "");
    let log = sarif(&sample);

    let validate =
        "import json, sys, jsonschema; jsonschema.validate(*(json.load(open(f, 'rb')) for f in sys.argv[1:]))";
    write(sample.path().join("log.sarif"), log.to_string());
    run(Command::new("python3").args(["-c", validate]).arg(sample.path().join("log.sarif")).arg(sarif_schema()))
        .expect_status(0);

    let rules = log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    for rule in rules {
        let length = |key: &str| rule[key]["text"].as_str().unwrap().chars().count();
        assert!(length("help") > 0, "{rule}");
        assert!(["shortDescription", "fullDescription"].iter().all(|key| (1..=1024).contains(&length(key))), "{rule}");
    }
    let results = log["runs"][0]["results"].as_array().unwrap();
    let (mut uris, mut fingerprints) = (std::collections::BTreeSet::new(), std::collections::BTreeSet::new());
    for result in results {
        assert!(rules.iter().any(|rule| rule["id"] == result["ruleId"]), "{result}");
        let place = &result["locations"][0]["physicalLocation"];
        assert!(["startLine", "startColumn", "endLine", "endColumn"].iter().all(|key| place["region"][key].is_u64()));
        uris.insert(place["artifactLocation"]["uri"].as_str().unwrap());
        assert!(fingerprints.insert(result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap()));
    }
    assert_eq!(
        Vec::from_iter(uris),
        ["dryload.toml", "src/app/%C3%A9/Two.java", "src/app/Left.java", "src/app/Main.java"]
    );

    let thrown = results.iter().find(|result| result["ruleId"] == "init-throws").unwrap();
    let steps = thrown["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap();
    let lines: Vec<&Value> =
        steps.iter().map(|step| &step["location"]["physicalLocation"]["region"]["startLine"]).collect();
    assert_eq!(lines, [2, 3]);
    assert!(thrown["message"]["text"].as_str().unwrap().contains(r"\[a\](1) {{0}}"));
}

#[test]
fn a_fingerprint_survives_a_moved_line() {
    let fingerprint =
        |body: &str| sarif(&Sample::with_body(body))["runs"][0]["results"][0]["partialFingerprints"].clone();
    let before = fingerprint("public void a() { Lists.of(); }");
    assert_eq!(before, fingerprint("\n\npublic void a() {\nLists.of(); }"));
    assert_ne!(before, fingerprint("public void b() { Lists.of(); }"));
}
