//! The daemon on a real Maven build of two modules.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::client::{Client, bytes, edited, path, uri};
use super::editing::titled;
use crate::support::{compile, copy_tree, jdk, repository, run, scratch, write};

const FINDINGS: [&str; 2] = ["Main.java:10 missing-class", "pom.xml:13 missing-class"];

#[test]
fn a_change_reaches_each_program_that_it_bears_on() {
    let folder = scratch();
    let root = folder.path().canonicalize().unwrap();
    copy_tree(&repository("tests/editors/reactor"), &root);
    // `money` is only provided, so it is a program by itself, and on the compile class path of `app`.
    let build = |module: &str, class_path: &[PathBuf]| {
        let [sources, out] = ["src/main/java", "target/classes"].map(|it| root.join(module).join(it));
        compile(17, &sources, &out, class_path, &[]).unwrap();
    };
    let (money, classes) = (root.join("money/src/main/java/money/Money.java"), [root.join("money/target/classes")]);
    build("money", &[]);
    build("app", &classes);
    let mut client = Client::start_with(&root, json!({ "initializationOptions": { "trusted": true } }));
    client.wait_for(&FINDINGS);

    write(money.with_file_name("Rate.java"), "package money; public class Rate { static int of = 1 / \"\".length(); }");
    build("money", &[]);
    client.wait_for(&[FINDINGS[0], FINDINGS[1], "Rate.java:1 init-throws"]);
    fs::remove_file(money).unwrap();
    fs::remove_file(classes[0].join("money/Money.class")).unwrap();
    client.wait_for(&[FINDINGS[0], "Rate.java:1 init-throws"]);
}

#[test]
fn follows_real_builds_and_fixes_the_pom() {
    let folder = scratch();
    let root = folder.path().canonicalize().unwrap();
    copy_tree(&repository("tests/editors/reactor"), &root);
    let (main, pom) = (root.join("app/src/main/java/app/Main.java"), root.join("app/pom.xml"));
    let (source, settings) = (fs::read_to_string(&main).unwrap(), fs::read_to_string(&pom).unwrap());
    let params = json!({ "initializationOptions": { "trusted": true }, "capabilities": { "experimental": { "dryloadSave": true } } });
    let mut client = Client::start_with(&root, params);
    client.wait_for_state("notCompiled");

    for round in 0..std::env::var("DRYLOAD_MAVEN_ROUNDS").map_or(3, |count| count.parse().unwrap()) {
        write(&main, source.replace("guests = 4", if round % 2 == 0 { "guests = 4" } else { "guests = 0" }));
        let mut maven = Command::new(which::which("mvn").expect("no mvn: use tests/run, or install Maven"));
        maven.args(["-B", "-q", "clean", "compile"]).current_dir(&root).env("JAVA_HOME", jdk(17));
        run(maven.env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")).expect_status(0);
        let throws = (round % 2 == 1).then_some("Main.java:7 init-throws");
        client.wait("the build's findings", |it| {
            it.is_idle() && it.shown().iter().any(|it| it.ends_with("init-throws")) == throws.is_some()
        });
        client.wait_for_state("ready");
        assert!(FINDINGS.iter().all(|finding| client.shown().contains(&finding.to_string())), "{:?}", client.shown());
    }
    assert!(client.params_of("dryload/status").iter().all(|status| status["state"] != "failed"));
    let mut on_pom =
        client.params_of("textDocument/publishDiagnostics").into_iter().filter(|it| path(&it["uri"]) == pom);
    assert!(on_pom.all(|it| it["diagnostics"].as_array().unwrap().len() == 1), "a build made the finding flicker");

    let cause = client.diagnostics[&pom][0].clone();
    assert_eq!(&settings[bytes(&settings, &cause["range"])], "money");
    assert_eq!(path(&cause["relatedInformation"][0]["location"]["uri"]), main);
    assert_eq!(
        titled(&client.actions(&pom, &cause["range"]), "to compile")["command"]["arguments"],
        json!([uri(&pom)])
    );

    let finding = client.diagnostics[&main].iter().find(|it| it["code"] == "missing-class").unwrap().clone();
    let unsaved = format!("<!-- Not saved yet. -->\n{settings}");
    client.open(&pom, &unsaved.replace("provided", "test"));
    assert!(client.actions(&main, &finding["range"]).iter().all(|it| it["edit"]["changes"][uri(&pom)].is_null()));
    client.change(&pom, &unsaved);
    let action = titled(&client.actions(&main, &finding["range"]), "to compile");
    assert_eq!(action["command"], Value::Null, "the user's own edit is not ours to save");
    write(&pom, edited(&unsaved, &action["edit"]["changes"][uri(&pom)]));
    assert_eq!(fs::read_to_string(&pom).unwrap(), unsaved.replace("provided", "compile"));
    client.wait("the finding to go", |it| it.is_idle() && it.shown().iter().all(|it| !it.ends_with("missing-class")));
}
