//! A Spring Boot application of five modules, as a project and as the jar that ships.

use super::fixture::{Fixture, Tool, alarms, assert_says, only_alarm};

#[test]
fn maven() {
    let guava = "<artifactId>guava</artifactId><version>33.5.0-jre</version><scope>";
    let edit = ["app/pom.xml", &format!("{guava}provided"), &format!("{guava}test")];
    healthy_and_broken(Tool::Maven, &["mvn", "-B", "-q", "-DskipTests", "package"], "app/target/app-1.jar", edit);
}

#[test]
fn gradle() {
    let edit = ["app/build.gradle", "runtimeOnly 'com.google", "developmentOnly 'com.google"];
    healthy_and_broken(Tool::Gradle, &["gradle", "-q", "bootJar"], "app/build/libs/app-1.jar", edit);
}

fn healthy_and_broken(tool: Tool, build: &[&str], jar: &str, [file, old, new]: [&str; 3]) {
    let project = Fixture::of("boot", tool);
    let assert_silent = |arguments| {
        let ran = project.check(arguments).expect_status(0);
        assert!(alarms(&ran).is_empty(), "{}", ran.stdout);
    };
    assert_silent(&[][..]);
    project.run(build[0], &build[1..]).expect_status(0);
    assert_says(&project.java(&["-jar", jar]).expect_status(0).stdout, r#"{"id":1,"item":"tea"}"#);
    assert_silent(&[jar]);

    project.edit(file, old, new);
    let predicted = only_alarm(&project.check(&[]).expect_status(1));
    project.run(build[0], &build[1..]).expect_status(0);
    project.assert_predicted(&predicted, &project.java(&["-jar", jar]).expect_status(1));
    assert_eq!(only_alarm(&project.check(&[jar]).expect_status(1))["throws"], predicted["throws"]);
}
