//! The recipes of `docs/ci.md`, taken from the page and run.

use std::path::Path;
use std::process::Command;

use crate::report::Sample;
use crate::support::{Ran, jdk, maven_jar, repository, run, scratch, write};

const MAIN: &str =
    "public class Main { public static void main(String[] a) { org.slf4j.LoggerFactory.getLogger(\"\"); } }";

/// The first block of code below a heading.
fn block(heading: &str) -> String {
    let page = std::fs::read_to_string(repository("docs/ci.md")).unwrap();
    let section = page.split_once(&format!("# {heading}\n")).unwrap().1;
    section.split("```").nth(1).unwrap().split_once('\n').unwrap().1.to_owned()
}

/// Runs a shell script with the binary under test on `PATH`.
fn shell(folder: &Path, script: &str) -> Ran {
    let binaries = Path::new(env!("CARGO_BIN_EXE_dryload")).parent().unwrap().to_owned();
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([binaries].into_iter().chain(std::env::split_paths(&path))).unwrap();
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(folder).env("PATH", path).env("LC_ALL", "C.UTF-8");
    run(command.env("JAVA_HOME", jdk(17)).env("OLD_JDK", jdk(8)).env("NEW_JDK", jdk(17)))
}

fn described(sample: Sample) -> Sample {
    write(sample.path().join("dryload.toml"), "classes = 'out/app'\nsource-path = 'src/app'");
    sample
}

#[test]
fn maven_verify() {
    let folder = scratch();
    write(folder.path().join("src/main/java/Main.java"), MAIN);
    for (scope, status) in [("provided", 1), ("compile", 0)] {
        let pom = format!(
            "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
            <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
            <dependencies><dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId>
            <version>2.0.16</version><scope>{scope}</scope></dependency></dependencies>
            <build><plugins>{}</plugins></build></project>",
            block("Maven's verify phase")
        );
        write(folder.path().join("pom.xml"), pom);
        let ran = shell(folder.path(), "mvn -B -q verify").expect_status(status);
        assert!(ran.stdout.contains(["No findings.", "--> src/main/java/Main.java:1:69"][status as usize]), "{ran:?}");
    }
}

#[test]
fn gradle_task() {
    let folder = scratch();
    write(folder.path().join("src/main/java/Main.java"), MAIN);
    write(folder.path().join("settings.gradle"), "rootProject.name = 'a'");
    std::fs::copy(maven_jar("org.slf4j:slf4j-api:2.0.16"), folder.path().join("log.jar")).unwrap();
    let build = "plugins { id 'java' }\ndependencies { compileOnly files('log.jar') }\n";
    write(folder.path().join("build.gradle"), build.to_owned() + &block("A Gradle task"));
    let ran = shell(folder.path(), "gradle -q --offline --no-daemon --configuration-cache check").expect_status(1);
    assert!(ran.stdout.contains("LoggerFactory is on the compile class path only (log.jar)"), "{ran:?}");
}

#[test]
fn github_and_gitlab() {
    let sample = described(Sample::with_body("public void a() { Lists.of(); }"));
    write(sample.path().join("workflow.yml"), block("GitHub Actions"));
    shell(sample.path(), "actionlint workflow.yml").expect_status(0);
    let recipes = block("GitHub Actions") + &block("GitLab");
    let commands = recipes.lines().filter_map(|line| Some(&line[line.find("dryload --check")?..]));
    let statuses: Vec<i32> = commands.map(|command| shell(sample.path(), command).status.unwrap()).collect();
    assert_eq!(statuses, [1, 0, 0, 1]);
    shell(sample.path(), "grep -q lib.Lists dryload.sarif; grep -q lib.Lists dryload.json").expect_status(0);
}

#[test]
fn adopting_with_a_baseline() {
    let sample = described(Sample::with_body("public void a() { Lists.of(); }"));
    assert!(shell(sample.path(), &block("Baselines")).expect_status(0).stdout.contains("(1 in the baseline)"));
}

#[test]
fn what_an_upgrade_breaks() {
    let sample = described(Sample::new(
        "jdk: 8\n-- app/Main.java --\npublic class Main { public void a() { lib.Lists.of(); }
        public int b() { return javax.xml.bind.DatatypeConverter.parseInt(\"1\"); } }",
    ));
    let text = shell(sample.path(), &block("What does this upgrade break?")).expect_status(1).stdout;
    assert!(text.contains("DatatypeConverter") && text.contains("1 error (1 in the baseline)"), "{text}");
}
