//! Flags and `dryload.toml`.

use std::fs;
use std::path::PathBuf;

use dryload::project::{Options, Permission, Project, Settings, discover};
use serde_json::Value;

use super::fixture::{Fixture, assert_says, text};
use crate::support::{jdk, repository, write};

fn read(fixture: &Fixture, flags: Settings) -> anyhow::Result<Project> {
    discover(Some(&fixture.root), &Settings { jdk: Some(jdk(17)), ..flags }, &Options::quiet(Permission::Nothing))
}

/// Each loader's entries, with a star on own code.
fn entries(fixture: &Fixture, flags: Settings) -> Vec<String> {
    let program = read(fixture, flags).unwrap().programs.remove(0);
    let loaders = program.loaders.iter().map(|loader| {
        let name = |path: &PathBuf| text(path.strip_prefix(&fixture.root).unwrap()).to_owned();
        let names = loader.entries.iter().map(|it| name(&it.location.path) + if it.own { "*" } else { "" });
        names.collect::<Vec<_>>().join(" ")
    });
    loaders.collect()
}

#[test]
fn a_class_path_is_read_as_java_reads_it() {
    let project = Fixture::new("-- lib/b.jar --\n-- lib/a.JAR --\n-- lib/c.txt --\n-- args --\n-ea -cp 'x y.jar:late'");
    let toml = "classes = ['late', 'out']\nclass-path = ['lib/*', '@args']\njvm-arg = '-javaagent:spy.jar=loud'\n";
    for toml in [toml.to_owned(), format!("\u{feff}{}", toml.replace('\n', "\r\n"))] {
        write(project.path("dryload.toml"), toml);
        assert_eq!(entries(&project, Settings::default()), ["out* lib/a.JAR lib/b.jar x y.jar late* spy.jar"]);
    }
    let watch = read(&project, Settings::default()).unwrap().watch;
    assert!(watch.wildcards.contains(&project.path("lib")) && watch.build_files.contains(&project.path("args")));

    let flags = Settings { class_path: vec![project.path("other.jar")], ..Settings::default() };
    assert_eq!(entries(&project, flags), ["late* out* other.jar spy.jar"]);
}

#[test]
fn loaders_form_a_tree() {
    let toml = "classes = 'host'\n[[loader]]\nname = 'a'\nclasses = 'a'\n[[loader]]\nname = 'b'\nparent = 'a'\nchild-first = true";
    let project = Fixture::new(&format!("-- dryload.toml --\n{toml}\nclass-path = 'b.jar'"));
    assert_eq!(entries(&project, Settings::default()), ["host*", "a*", "b.jar"]);
    let loaders = read(&project, Settings::default()).unwrap().programs.remove(0).loaders;
    assert_eq!((loaders[1].parent, loaders[2].parent, loaders[2].child_first), (Some(0), Some(1), true));
    project.edit("dryload.toml", "parent = 'a'", "parent = 'b'");
    project.refuses(&[], "the parent of `b`");
}

#[test]
fn bad_settings_are_named_with_their_place() {
    let project = Fixture::new("");
    for (toml, reason) in [
        ("classes = 'out'\nclasspath = []", "dryload.toml:2:1: unknown key `classpath`; did you mean `class-path`?"),
        ("[[ignore]]\nrules = 'x'", "dryload.toml:2:1: unknown key `rules`; did you mean `rule`?"),
        ("[[ignore]]\nreason = 'x'", "needs a `rule`, a `subject` or both"),
        ("classes = 3", "dryload.toml:1:11: expected a string or a list of strings"),
        ("classes = [", "dryload.toml:1:"),
        ("version = 2\nnew-key = 1", "upgrade it"),
        ("classes = 'out'", "there are no classes in"),
        ("classes = 'out'\nclass-path = '@absent'", "cannot read"),
        ("classes = 'out'\nbuild-command = ['sh', '-c', 'echo no luck; exit 3']", "no luck"),
    ] {
        write(project.path("dryload.toml"), toml);
        project.refuses(&[], reason);
    }
}

#[test]
fn a_project_that_cannot_be_modelled_says_what_to_write() {
    Fixture::new("-- build.sbt --\n-- lib/a.jar --").refuses(&[], "class-path = [\"@classpath.txt\"]");
    Fixture::new("-- MODULE.bazel --").refuses(&[], "is a Bazel project");
    Fixture::new("-- settings.gradle --\n-- app/src/main/AndroidManifest.xml --").refuses(&[], "an Android module");
    Fixture::new("-- services/api/pom.xml --").refuses(&[], "Name one of those in it: services/api");
    Fixture::new("").refuses(&[], "there is nothing to check");
}

#[test]
fn a_build_command_runs_only_when_sources_have_changed() {
    let javac = jdk(17).join("bin/javac");
    let project = Fixture::new(&format!(
        "-- dryload.toml --\nclasses = 'out'\nsource-path = 'src'\nbuild-command = ['sh', 'build.sh']
-- build.sh --\n'{}' -J-XX:TieredStopAtLevel=1 -d out src/*.java
-- src/A.java --\nclass A {{}}\n-- src/B.java --\nclass B {{}}\n-- pom.xml --\nnot read",
        text(&javac)
    ));
    let builds = || project.check(&[]).expect_status(0).stderr.contains("Running `sh build.sh`");
    project.refuses(&["--no-build"], "there are no classes in");
    assert!(builds() && !builds());
    fs::remove_file(project.path("src/B.java")).unwrap();
    assert_says(&project.check(&["--no-build"]).expect_status(0).stderr, "the sources have changed");
    assert!(builds() && !builds());

    fs::remove_file(project.path("dryload.toml")).unwrap();
    assert_eq!(project.check(&["--classes", "out"]).expect_status(0).stderr, "", "flags alone leave the pom alone");
}

#[test]
fn the_schema_has_the_keys_and_types_that_are_read() {
    let schema: Value = serde_json::from_slice(&fs::read(repository("docs/dryload.schema.json")).unwrap()).unwrap();
    let manual = fs::read_to_string(repository("docs/configuration.md")).unwrap();
    let project = Fixture::new("");
    let complaint = |toml: String| {
        write(project.path("dryload.toml"), toml);
        read(&project, Settings::default()).err().map(|error| error.to_string()).unwrap_or_default()
    };
    let items = |name: &str| &schema["properties"][name]["items"];
    for (header, table) in [("", &schema), ("[[loader]]\n", items("loader")), ("[[ignore]]\n", items("ignore"))] {
        let said = complaint(format!("{header}zzz = 1"));
        let mut known: Vec<&str> = said.split_once("the keys here are ").unwrap().1.split(", ").collect();
        let mut described: Vec<&str> = table["properties"].as_object().unwrap().keys().map(String::as_str).collect();
        known.sort_unstable();
        described.sort_unstable();
        assert_eq!(known, described);
        for key in known {
            assert!(manual.contains(&format!("`{key}`")) || manual.contains(&format!("`[[{key}]]`")), "{key}");
            let value = match table["properties"][key]["type"].as_str() {
                Some("boolean") => "true",
                Some("integer") => "1",
                Some("array") => "[]",
                _ => "'x'",
            };
            let said = complaint(format!("{header}{key} = {value}"));
            assert!(!said.contains("expected"), "{key}: {said}");
        }
    }
}
