//! `dryload classes` against HotSpot. `tests/agreement` holds the oracle and the mutator.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::support::case::Case;
use crate::support::*;

/// Runs the comparison on JDK 17, which fails on a disagreement, and gives what it printed.
fn agree(arguments: &[&str], jars: &[PathBuf]) -> String {
    let sources = repository("tests/agreement");
    let tool = cached("agreement", read_tree(&sources), |out| compile(17, &sources, out, &[], &[]).unwrap());
    let (work, mut command) = (scratch(), java(17));
    command.args(["-Dmessages=true", "-cp"]).arg(tool).arg("Agreement").arg(env!("CARGO_BIN_EXE_dryload"));
    run(command.arg(jdk(17)).arg(work.path()).args(arguments).args(jars)).expect_status(0).stdout
}

#[test]
fn mutants_get_hotspots_verdict() {
    let seeds = ["junit:junit:3.8.1", "com.fasterxml.jackson.core:jackson-core:2.15.4"].map(maven_jar);
    let printed = agree(&["mutants", "3000", "1"], &seeds);
    for verdict in ["ok", "VerifyError", "ClassFormatError", "NoClassDefFoundError", "IncompatibleClassChangeError"] {
        assert!(printed.contains(&format!("{verdict}=")), "no mutant is {verdict}");
    }
}

#[test]
fn old_jars_with_absent_dependencies_get_hotspots_verdict() {
    let printed = agree(&["jars"], &["log4j:log4j:1.2.8", "velocity:velocity:1.5"].map(maven_jar));
    assert!(printed.contains("NoClassDefFoundError="), "{printed}");
}

#[test]
fn a_class_path_with_no_classes_is_no_pass() {
    let empty = scratch();
    let ran = run(dryload().args(["classes", "-cp"]).arg(empty.path())).expect_status(2);
    assert!(ran.stderr.contains("no classes"), "{}", ran.stderr);
}

#[test]
fn a_finding_names_every_class_that_linking_needs() {
    let case = Case::parse(
        "two absent",
        "build lib:\nbuild app: lib\n\
         -- lib/Full.java --\npublic class Full extends RuntimeException {}\n\
         -- lib/Gone.java --\npublic class Gone extends RuntimeException {}\n\
         -- app/Main.java --\npublic class Main {\n\
         static void fresh() { try { run(); } catch (Full full) {} }\n\
         static void run() { try { fresh(); } catch (Gone gone) {} }\n\
         public static void main(String[] args) {} }\n",
    );
    // The JVM knows the name `run` from the start, so that method is verified first.
    assert_eq!(case.ask_jvm().unwrap()[0], "throws java.lang.NoClassDefFoundError: Gone");
    let findings = run(case.check(&case.build().unwrap()).args(["--format", "json"])).findings();
    assert_eq!(findings[0]["subject"], "Gone");
    assert!(findings[0]["summary"].as_str().unwrap().contains("Full"), "{findings:?}");
}

const SPLIT_PACKAGE: &str = "build one:\nbuild two:\nbuild app: one two\nrun: app one two\n\
    -- one/p/A.java --\npackage p; public class A {}\n\
    -- two/p/B.java --\npackage p; public class B {}\n\
    -- app/Main.java --\npublic class Main { public static void main(String[] args) { new p.A(); new p.B(); } }\n";

fn sign(jar: &Path, signer: &str) {
    let password = ["-storepass", "for-tests"].map(OsStr::new);
    let keys = cached("keys", signer, |folder| {
        let mut keytool = jdk_tool(17, "keytool");
        keytool.args(["-genkeypair", "-keyalg", "EC", "-alias", "key", "-validity", "9999"]).args(password);
        run(keytool.args(["-dname", &format!("CN={signer}"), "-keystore"]).arg(folder.join("keys"))).expect_status(0);
    });
    let mut jarsigner = jdk_tool(17, "jarsigner");
    run(jarsigner.args(password).arg("-keystore").arg(keys.join("keys")).arg(jar).arg("key")).expect_status(0);
}

/// Changes the two jars, and expects the JVM, `classes` and `--check` to throw this or nothing.
fn expect_split_package(message: Option<&str>, change: impl FnOnce(&Path, &Path)) {
    let (case, folder) = (Case::parse("split", SPLIT_PACKAGE), scratch());
    copy_tree(&case.build().unwrap(), folder.path());
    let jars = ["one.jar", "two.jar"].map(|name| folder.path().join(name));
    change(&jars[0], &jars[1]);
    let printed = agree(&["jars"], &jars);
    assert!(printed.contains("{SAME=2}"), "{printed}");
    assert_eq!(printed.contains("SecurityException=1"), message.is_some(), "{printed}");
    let findings = run(case.check(folder.path()).args(["--format", "json"])).findings();
    let thrown: Vec<_> = findings.iter().map(|it| (it["rule"].as_str(), it["throws"]["message"].as_str())).collect();
    assert_eq!(thrown, Vec::from_iter(message.map(|message| (Some("package-conflict"), Some(message)))));
}

fn add_to_manifest(jar: &Path, line: &str) {
    let manifest = jar.with_extension("mf");
    write(&manifest, format!("{line}\n"));
    run(jdk_tool(17, "jar").arg("ufm").arg(jar).arg(manifest)).expect_status(0);
}

#[test]
fn a_package_has_one_set_of_signers() {
    let message =
        "class \"p.B\"'s signer information does not match signer information of other classes in the same package";
    expect_split_package(Some(message), |one, _| sign(one, "first"));
    expect_split_package(Some(message), |one, two| (sign(one, "first"), sign(two, "second")).1);
    expect_split_package(None, |one, two| (sign(one, "first"), sign(two, "first")).1);
}

#[test]
fn a_package_cannot_be_sealed_once_it_is_defined() {
    let message = "sealing violation: can't seal package p: already defined";
    expect_split_package(Some(message), |_, two| add_to_manifest(two, "Sealed: true"));
    expect_split_package(None, |_, two| add_to_manifest(two, "Sealed: true\n\nName: p/\nSealed: false"));
}

#[test]
fn a_signature_for_another_manifest_spoils_the_jar() {
    expect_split_package(Some("Invalid signature file digest for Manifest main attributes"), |one, two| {
        sign(one, "first");
        sign(two, "first");
        add_to_manifest(two, "Main-Class: Main");
    });
}

#[test]
fn the_first_of_many_jars_with_one_package_wins() {
    let (case, folder) = (Case::parse("split", SPLIT_PACKAGE), scratch());
    let built = case.build().unwrap();
    let jars: Vec<PathBuf> = (0..40).map(|nth| folder.path().join(format!("{nth}.jar"))).collect();
    for (nth, jar) in jars.iter().enumerate() {
        std::fs::copy(built.join(if nth < 38 { "one.jar" } else { "two.jar" }), jar).unwrap();
    }
    let ran = run(dryload().args(["explain", "p.B", "-cp"]).arg(std::env::join_paths(jars).unwrap())).expect_status(0);
    let line = |label: &str| ran.stdout.lines().find(|line| line.trim_start().starts_with(label)).unwrap();
    assert!(line("from").ends_with("38.jar") && line("shadows").ends_with("39.jar"), "{}", ran.stdout);
}
