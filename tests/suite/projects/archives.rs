//! Plain and shaded jars, and archives that cannot be checked.

use std::fs;

use super::fixture::{Fixture, alarms, assert_says, only_alarm};
use crate::support::{compile, jar, write, zip};

const SOURCES: &str = r#"-- src/com/acme/Main.java --
package com.acme;
public class Main {
    public static void main(String[] args) {
        org.lib.Used.run(); // here
    }
}
-- src/org/lib/Used.java --
package org.lib;
public class Used { public static void run() { try { Adapter.run(); } catch (LinkageError e) {} } static int a = B.b + 1; }
class B { static int b = Used.a + 1; }
-- src/org/lib/Adapter.java --
package org.lib;
public class Adapter { public static void run() { new org.optional.Absent(); } }
-- src/org/optional/Absent.java --
package org.optional;
public class Absent {}
-- out/META-INF/MANIFEST.MF --
Main-Class: com.acme.Main"#;

#[test]
fn a_shaded_jar_is_judged_from_its_main_class_and_a_thin_one_with_its_manifest() {
    let project = Fixture::new(SOURCES);
    compile(17, &project.path("src"), &project.path("out"), &[], &[]).unwrap();
    fs::remove_dir_all(project.path("out/org/optional")).unwrap();
    jar(&project.path("out"), &project.path("shaded.jar"));
    project.java(&["-jar", "shaded.jar"]).expect_status(0);
    assert!(alarms(&project.check(&["shaded.jar"]).expect_status(0)).is_empty());
    let as_own = alarms(&project.check(&["--classes", "shaded.jar"]));
    assert!(
        as_own.iter().any(|alarm| alarm["rule"] == "init-cycle"),
        "a library's cycle is only hidden as a library's"
    );
    assert_says(&project.dryload(&["show", "shaded.jar"]).stdout, "what com.acme.Main reaches in its own packages");

    fs::remove_dir_all(project.path("out/org")).unwrap();
    write(project.path("out/META-INF/MANIFEST.MF"), "Main-Class: com.acme.Main\nClass-Path: lib/used.jar\n");
    jar(&project.path("out"), &project.path("thin.jar"));
    let alarm = only_alarm(&project.check(&["thin.jar", "--source-path", "src"]).expect_status(1));
    project.assert_predicted(&alarm, &project.java(&["-jar", "thin.jar"]));
    write(project.path("lib/used.jar"), fs::read(project.path("shaded.jar")).unwrap());
    project.java(&["-jar", "thin.jar"]).expect_status(0);
    assert!(alarms(&project.check(&["thin.jar"]).expect_status(0)).is_empty());
}

#[test]
fn an_archive_with_nothing_to_check_is_refused() {
    let project = Fixture::new("-- notes.jar --\nno zip");
    project.refuses(&["notes.jar"], "notes.jar: it is not a whole zip archive");
    write(project.path("sources.jar"), zip([("A.java", "class A {}")]));
    project.refuses(&["sources.jar"], "holds no classes of its own");
    write(project.path("app.apk"), zip([("classes.dex", "")]));
    project.refuses(&["app.apk"], "Android");
    project.refuses(&["absent.jar"], "cannot open absent.jar");
}
