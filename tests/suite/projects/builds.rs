//! One build of many scenarios under each tool. A JVM build is slow, so each test takes all the steps in turn.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use super::fixture::{Fixture, Tool, alarms, assert_says, only_alarm, text};
use crate::support::{Ran, compile, copy_tree, dryload, maven_jar, run, write};

const TOMCAT: [&str; 2] =
    ["org.apache.tomcat.embed:tomcat-embed-core:11.0.22", "org.apache.tomcat:tomcat-annotations-api:11.0.22"];
const DEPLOY: &str = r#"public class Deploy {
    public static void main(String[] args) throws Exception {
        var tomcat = new org.apache.catalina.startup.Tomcat();
        tomcat.setBaseDir(args[0]);
        tomcat.setAddDefaultWebXmlToWebapp(false);
        new java.io.File(args[0], "webapps").mkdirs();
        var context = tomcat.addWebapp("/" + new java.io.File(args[1]).getName(), args[1]);
        tomcat.start();
        System.exit(context.getState().isAvailable() ? 0 : 1);
    }
}"#;

#[test]
fn maven() {
    scenarios(Tool::Maven);
}

#[test]
fn gradle() {
    let project = scenarios(Tool::Gradle);

    let shipped = only_alarm(&project.check(&["provided/build/install/provided"]).expect_status(1));
    assert_eq!(shipped["subject"], "com.google.common.collect.ImmutableList");
    assert_eq!(alarms(&project.check(&["healthy/build/install/healthy"]).expect_status(0)), [] as [Value; 0]);

    // An editor's compiler writes to bin/main, and only the freshest copy counts.
    write(project.path("library/src/main/java/demo/library/Words.java"), "package demo.library; public class Words {}");
    let check = || project.check(&["--module", "library", "--no-build"]).expect_status(0);
    assert_says(&check().stderr, "Words.java is newer");
    compile(17, &project.path("library/src/main/java"), &project.path("library/bin/main"), &[], &[]).unwrap();
    let fresh = check();
    assert!(alarms(&fresh).is_empty() && !fresh.stderr.contains("newer"), "{fresh:?}");
}

fn scenarios(tool: Tool) -> Fixture {
    let project = Fixture::of("scenarios", tool);
    project.refuses(&["--no-build"], "knows the class paths");

    let first = project.check(&[]).expect_status(1);
    assert_says(&first.stderr, "Compiling with");
    let second = project.check(&[]).expect_status(1);
    assert_eq!((&second.stdout, second.stderr.as_str()), (&first.stdout, ""), "a second run starts no tool");

    let mut found = by_module(&first);
    if tool == Tool::Maven {
        // Nothing in a pom says that a module runs on the module path.
        found.extend(by_module(&project.check(&["--main", "demo.modular/demo.modular.Main"])));
        assert!(alarms(&project.check(&["--main", "demo.modularok/demo.modularok.Main"]).expect_status(0)).is_empty());
        project.run("mvn", &["-B", "-q", "-DskipTests", "package"]).expect_status(0);
    } else {
        project.run("gradle", &["-q", "installDist", "war"]).expect_status(0);
    }
    let severities: Vec<_> =
        found.iter().map(|(module, it)| (module.as_str(), it["severity"].as_str().unwrap())).collect();
    let errors = ["excluded", "kotlin", "lombok", "modular", "names", "provided"].map(|module| (module, "error"));
    let mut expected = [&errors[..], &[("library", "warning"), ("web", "warning")]].concat();
    expected.sort();
    assert_eq!(severities, expected, "{}", first.stdout);

    for (module, _) in errors {
        let application = if module == "names" { "diamond" } else { module };
        project.assert_predicted(&found[module], &launch(&project, tool, application).expect_status(1));
    }
    for module in ["healthy", "kotlinok", "modularok"] {
        launch(&project, tool, module).expect_status(0);
    }
    wars(&project, tool, &found["web"]);
    origins(&project, tool);
    choices(&project);
    changes(&project, tool);
    project
}

fn by_module(ran: &Ran) -> BTreeMap<String, Value> {
    let module = |alarm: &Value| alarm["location"]["file"].as_str().unwrap().split('/').next().unwrap().to_owned();
    let found: BTreeMap<_, _> = alarms(ran).into_iter().map(|alarm| (module(&alarm), alarm)).collect();
    assert_eq!(found.len(), alarms(ran).len(), "{}", ran.stdout);
    found
}

/// Runs a module as its build tool laid it out.
fn launch(project: &Fixture, tool: Tool, module: &str) -> Ran {
    if tool == Tool::Gradle {
        return project.run(project.path(&format!("{module}/build/install/{module}/bin/{module}")), &[]);
    }
    let libraries = fs::read_to_string(project.path(&format!("{module}/target/class-path.txt"))).unwrap_or_default();
    let (path, main) = (format!("{module}/target/{module}-1.jar:{libraries}"), format!("demo.{module}.Main"));
    match module.starts_with("modular") {
        true => project.java(&["-p", &path, "-m", &format!("demo.{module}/{main}")]),
        false => project.java(&["-cp", &path, &main]),
    }
}

fn wars(project: &Fixture, tool: Tool, predicted: &Value) {
    let tomcat = project.root.with_file_name("tomcat");
    let jars = TOMCAT.map(maven_jar);
    jars.iter().for_each(|jar| copy_tree(jar.parent().unwrap(), &tomcat.join("lib")));
    write(tomcat.join("src/Deploy.java"), DEPLOY);
    compile(17, &tomcat.join("src"), &tomcat.join("out"), &jars, &[]).unwrap();
    let (container, class_path) = (format!("{}/lib/*", text(&tomcat)), format!("{0}/out:{0}/lib/*", text(&tomcat)));
    let war = |name: &str| match tool {
        Tool::Maven => project.path(&format!("{name}/target/{name}-1.war")),
        Tool::Gradle => project.path(&format!("{name}/build/libs/{name}.war")),
    };
    let deploy = |name| project.java(&["-cp", &class_path, "Deploy", text(&tomcat), text(&war(name))]);
    project.assert_predicted(predicted, &deploy("web").expect_status(1));
    assert_says(&deploy("webok").expect_status(0).stdout, "started started");

    for (broken, healthy) in [("web".into(), "webok".into()), (war("web"), war("webok"))] {
        let alarm = only_alarm(&project.check(&[text(&broken), "--container", &container]).expect_status(1));
        assert_eq!(alarm["throws"], predicted["throws"]);
        assert!(alarms(&project.check(&[text(&healthy), "--container", &container]).expect_status(0)).is_empty());
        assert!(alarms(&project.check(&[text(&healthy)]).expect_status(0)).is_empty());
    }
}

fn origins(project: &Fixture, tool: Tool) {
    let shown = project.dryload(&["show"]).expect_status(0).stdout;
    let (declared, excluded) = match tool {
        Tool::Maven => ("provided, provided/pom.xml:7, version from pom.xml:26", "excluded/pom.xml:9"),
        Tool::Gradle => (
            "compileOnly, provided/build.gradle.kts:3, version from gradle/libs.versions.toml:2",
            "excluded/build.gradle:4",
        ),
    };
    assert_says(&shown, &format!("com.google.guava:guava:33.5.0-jre, {declared}"));
    assert_says(
        &shown,
        &format!("commons-lang3:3.14.0: excluded at {excluded}, wanted by org.apache.commons:commons-text"),
    );
    assert_says(&shown, "com.google.guava:guava:33.5.0-jre: lost to 20.0, wanted by ");
    assert!(!shown.contains("program names"), "a library that others use is checked in them");
    if tool == Tool::Gradle {
        assert_says(&shown, "greeting/build/classes/java/main  (own");
    }
}

fn choices(project: &Fixture) {
    let diamond = only_alarm(&project.check(&["--module", "names"]));
    assert_eq!(diamond["fixes"][0]["title"], "change guava from 20.0 to 33.5.0-jre", "{diamond:#}");
    assert!(alarms(&project.check(&["healthy"]).expect_status(0)).is_empty());
    project.refuses(&["--module", "helthy"], "did you mean `healthy`?");
    assert!(alarms(&project.check(&["provided", "--supplied", "com.google.guava:*"]).expect_status(0)).is_empty());
    let with_tests = alarms(&project.check(&["--module", "excluded", "--tests"]));
    let classes: Vec<&Value> = with_tests.iter().map(|alarm| &alarm["location"]["class"]).collect();
    assert_eq!(classes, ["demo.excluded.Main", "demo.excluded.Trial"]);
}

fn changes(project: &Fixture, tool: Tool) {
    let (file, old, new) = match tool {
        Tool::Maven => ("provided/pom.xml", "<scope>provided", "<scope>compile"),
        Tool::Gradle => ("provided/build.gradle.kts", "compileOnly", "implementation"),
    };
    assert_says(&project.dryload(&["--check", "provided"]).expect_status(1).stdout, new);
    project.edit(file, old, new);
    project.refuses(&["provided", "--no-build"], "knows the class paths");
    assert!(alarms(&project.check(&["provided"]).expect_status(0)).is_empty());

    project.edit("provided/src/main/java/demo/provided/Main.java", "System.out", "Sistem.out");
    project.refuses(&["provided"], "package Sistem does not exist");
}

#[test]
fn a_dependency_that_does_not_resolve_is_no_pass() {
    let project = Fixture::new(
        "-- pom.xml --
<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>a</artifactId><version>1</version>
<dependencies><dependency><groupId>g</groupId><artifactId>absent</artifactId><version>1</version></dependency></dependencies>
</project>
-- src/main/java/A.java --
class A {}",
    );
    project.refuses(&["--build-arg=--offline"], "g:absent:jar:1");
}

#[test]
fn a_wrapper_is_preferred_and_is_stopped_when_it_hangs() {
    let project = Fixture::new("-- build.gradle --\n-- gradlew --\necho waiting for a lock\nsleep 600");
    project.refuses(&["--build-timeout", "2"], "did not end within 2 s");
    write(project.path("gradlew"), "echo nothing to do");
    project.refuses(&[], "Gradle ended without describing the build");

    write(project.path("gradle/wrapper/gradle-wrapper.properties"), "");
    let without_gradle = run(project.prepare(dryload()).arg("--check").env("PATH", &project.root));
    assert_says(&without_gradle.expect_status(2).stderr, "no working gradlew and `gradle` is not on PATH");
}
