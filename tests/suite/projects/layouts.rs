//! Builds that are laid out in less usual ways.

use serde_json::Value;

use super::fixture::{Fixture, Tool, alarms, assert_says, only_alarm, text};
use crate::support::{jdk, write};

#[test]
fn maven() {
    let project = Fixture::of("layouts", Tool::Maven);
    let toolchain = format!(
        "<toolchains><toolchain><type>jdk</type><provides><version>11</version></provides>
        <configuration><jdkHome>{}</jdkHome></configuration></toolchain></toolchains>",
        text(&jdk(11))
    );
    write(project.path("toolchains.xml"), toolchain);
    write(project.path("dryload.toml"), "build-arg = ['-t', 'toolchains.xml']");

    let alarm = only_alarm(&project.check(&[]).expect_status(1));
    let ran = project.java(&["-cp", "app/target/classes:tools/target/classes", "demo.app.Main"]);
    project.assert_predicted(&alarm, &ran.expect_status(1));
    assert_eq!(alarm["fixes"][0]["location"]["file"], "app/pom.xml", "an optional dependency is its user's to add");
    assert_says(&project.dryload(&["show", "app"]).stdout, "shaded/target/shaded-7-SNAPSHOT.jar");
    toolchain_and_cure(&project);
}

#[test]
fn a_module_of_a_flat_maven_build_brings_its_siblings() {
    let pom = |name: &str, rest: &str| {
        format!(
            "-- {name}/pom.xml --\n<project><modelVersion>4.0.0</modelVersion><artifactId>{name}</artifactId>{rest}</project>\n"
        )
    };
    let all = "<groupId>flat</groupId><version>1</version><packaging>pom</packaging>
        <modules><module>../processor</module><module>../words</module><module>../app</module></modules>
        <properties><maven.compiler.release>17</maven.compiler.release></properties>
        <build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin></plugins></build>";
    let sibling = |name: &str| format!("<groupId>flat</groupId><artifactId>{name}</artifactId><version>1</version>");
    let parent = format!("<parent>{}<relativePath>../all</relativePath></parent>", sibling("all"));
    let app = format!(
        "{parent}<dependencies><dependency>{}<scope>provided</scope></dependency></dependencies>
        <build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId><configuration>
        <annotationProcessorPaths><path>{}</path></annotationProcessorPaths></configuration></plugin></plugins></build>",
        sibling("words"),
        sibling("processor")
    );
    let sources = "-- processor/src/main/java/Processor.java --\nclass Processor {}
-- words/src/main/java/Words.java --\nclass Words {}
-- app/src/main/java/Main.java --\nclass Main { public static void main(String[] a) { new Words(); } }";
    let poms = [pom("all", all), pom("processor", &parent), pom("words", &parent), pom("app", &app)];
    let alarm = only_alarm(&Fixture::new(&(poms.concat() + sources)).check(&["app"]).expect_status(1));
    assert_eq!(alarm["fixes"][0]["title"], "change words's scope from provided to compile");
}

#[test]
fn gradle() {
    let project = Fixture::of("layouts", Tool::Gradle);
    let toolchain = format!("-Dorg.gradle.java.installations.paths={}", text(&jdk(11)));
    write(project.path("dryload.toml"), format!("build-arg = '{toolchain}'"));

    let found = alarms(&project.check(&[]).expect_status(1));
    project.run("gradle", &["-q", &toolchain, "installDist"]).expect_status(0);
    assert_eq!(found.len(), 3, "{found:#?}");
    for (alarm, module) in found.iter().zip(["languages/groovy", "languages/scala", "app"]) {
        let name = module.rsplit('/').next().unwrap();
        let script = project.path(&format!("{module}/build/install/{name}/bin/{name}"));
        project.assert_predicted(alarm, &project.run(script, &[]));
        assert_eq!(alarm["related"][0]["location"]["file"], "buildSrc/src/main/groovy/demo.guava.gradle");
    }
    toolchain_and_cure(&project);
}

/// A file that the build looks for brings Guava, and no cached answer may hide that.
fn toolchain_and_cure(project: &Fixture) {
    assert_says(&project.dryload(&["show", "app"]).stdout, "JDK 11 at");
    write(project.path("app/whole.txt"), "");
    let cured = project.check(&["app", "--tests"]).expect_status(0);
    assert_eq!(alarms(&cured), [] as [Value; 0]);
    assert_says(&project.dryload(&["show", "app", "--tests"]).stdout, "program app (test)");
}
