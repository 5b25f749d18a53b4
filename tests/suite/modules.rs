//! The module path, with the JVM as witness, and the Eclipse compiler's error stubs.

use std::path::Path;

use crate::support::{compile, dryload, jar, java, jdk, run, scratch, write};

const USES_API: &str = "api.Api.name();";

/// The module `app`, whose `main` runs `body`, and a library that is built twice.
struct Layout {
    app: &'static str,
    body: &'static str,
    /// The library's `module-info` at run time; `None` makes it an automatic module.
    library: Option<&'static str>,
    /// One more file of the library at run time.
    extra: Option<(&'static str, &'static str)>,
    /// Where the library is at run time: `--module-path`, `--class-path`, or nowhere.
    place: &'static str,
    flags: &'static [&'static str],
}

const SOUND: Layout = Layout {
    app: "requires lib;",
    body: USES_API,
    library: Some("exports api;"),
    extra: None,
    place: "--module-path",
    flags: &[],
};

impl Layout {
    fn build(&self, folder: &Path) {
        let api =
            "package api; public class Api { public static String name() { return \"a\"; } private static int n; }";
        write(folder.join("src/old/module-info.java"), "module lib { exports api; }");
        write(folder.join("src/old/api/Api.java"), api);
        write(folder.join("src/new/api/Api.java"), api);
        self.library.inspect(|it| write(folder.join("src/new/module-info.java"), format!("module lib {{ {it} }}")));
        self.extra.inspect(|(name, text)| write(folder.join("src/new").join(name), text));
        write(folder.join("src/app/module-info.java"), format!("module app {{ {} }}", self.app));
        let main = format!(
            "package p; public class Main {{ public static void main(String[] a) throws Exception {{ {} }} }}",
            self.body
        );
        write(folder.join("src/app/p/Main.java"), main);
        for unit in ["old", "new"] {
            compile(17, &folder.join("src").join(unit), &folder.join(unit), &[], &[]).unwrap();
        }
        let old = folder.join("old");
        let flags = ["-p", old.to_str().unwrap(), "--add-modules=lib,java.sql", "--add-reads=app=lib,java.sql"];
        compile(17, &folder.join("src/app"), &folder.join("app"), &[], &flags).unwrap();
        jar(&folder.join("new"), &folder.join("lib-1.0.jar"));
    }

    /// Expects the JVM to throw `thrown`, or nothing if that is empty, and dryload to predict it.
    #[track_caller]
    fn expect(&self, thrown: &str) {
        let scratch = scratch();
        let folder = scratch.path();
        self.build(folder);
        let modules = ["app", "lib-1.0.jar"].into_iter().take(1 + usize::from(self.place == "--module-path"));
        let mut paths = vec!["--module-path".into(), std::env::join_paths(modules).unwrap()];
        if self.place == "--class-path" {
            paths.extend(["--class-path".into(), "lib-1.0.jar".into()]);
        }
        let ran = run(java(17).args(&paths).args(self.flags).args(["-m", "app/p.Main"]).current_dir(folder));
        let log = ran.stdout + &ran.stderr;
        assert!(log.contains(thrown) && thrown.is_empty() == (ran.status == Some(0)), "the JVM says: {log}");

        let mut check = dryload();
        check.args(["--check", "--format=json", "--classes=app", "--main=app/p.Main", "--jdk"]).arg(jdk(17));
        check.args(&paths).args(self.flags.iter().map(|flag| format!("--jvm-arg={flag}")));
        let findings = run(check.current_dir(folder)).findings();
        let errors = findings.iter().filter(|finding| finding["severity"] != "info").map(|it| &it["throws"]);
        let predicted: Vec<String> = errors
            .map(|it| format!("{}: {}", it["class"].as_str().unwrap(), it["message"].as_str().unwrap()))
            .collect();
        assert!(predicted.is_empty() == thrown.is_empty() && predicted.concat().contains(thrown), "{predicted:?}");
    }
}

#[test]
fn sound_modules_are_silent() {
    SOUND.expect("");
    Layout { library: None, ..SOUND }.expect("");
    Layout { app: "requires static lib;", body: "", place: "", ..SOUND }.expect("");
}

#[test]
fn a_required_module_is_absent() {
    Layout { place: "", body: "", ..SOUND }
        .expect("java.lang.module.FindException: Module lib not found, required by app");
}

#[test]
fn a_package_must_be_exported() {
    let hidden = Layout { library: Some(""), ..SOUND };
    hidden.expect("class p.Main (in module app) cannot access class api.Api (in module lib) because module lib does not export api to module app");
    Layout { flags: &["--add-exports=lib/api=app"], ..hidden }.expect("");
}

#[test]
fn a_module_must_be_resolved_and_read() {
    Layout { app: "requires static lib;", ..SOUND }.expect("java.lang.NoClassDefFoundError: api/Api");
    Layout { app: "", body: "java.sql.Date.class.getName();", ..SOUND }.expect("NoClassDefFoundError: java/sql/Date");
    Layout { app: "", flags: &["--add-modules=lib"], ..SOUND }.expect("because module app does not read module lib");
    Layout { app: "", flags: &["--add-modules=lib", "--add-reads=app=lib"], ..SOUND }.expect("");
    Layout { app: "", place: "--class-path", ..SOUND }.expect("because module app does not read unnamed module");
}

#[test]
fn only_transitive_requirements_are_passed_on() {
    let body = "java.sql.Date.class.getName();";
    Layout { body, library: Some("requires transitive java.sql;"), ..SOUND }.expect("");
    Layout { body, library: Some("requires java.sql;"), ..SOUND }.expect("module app does not read module java.sql");
}

#[test]
fn reflection_needs_an_open_package() {
    let body = "api.Api.class.getDeclaredField(\"n\").setAccessible(true);";
    Layout { body, ..SOUND }.expect("module lib does not \"opens api\" to module app");
    Layout { body, library: Some("exports api; opens api;"), ..SOUND }.expect("");
    Layout { body, library: None, ..SOUND }.expect("");
}

#[test]
fn a_package_may_not_be_split() {
    let extra = Some(("p/Other.java", "package p; public class Other {}"));
    Layout { extra, ..SOUND }.expect("java.lang.LayerInstantiationException: Package p in both module");
    Layout { extra, library: None, ..SOUND }.expect(
        "java.lang.module.ResolutionException: Module app contains package p, module lib exports package p to app",
    );
}

#[test]
fn not_every_jar_can_be_an_automatic_module() {
    let extra = Some(("Top.java", "public class Top {}"));
    Layout { extra, library: None, ..SOUND }.expect("FindException: Unable to derive module descriptor for");
}

#[test]
fn an_error_stub_is_never_a_pass() {
    let scratch = scratch();
    let (sources, out) = (scratch.path().join("src"), scratch.path().join("out"));
    let check = |method: &str| {
        write(sources.join("Main.java"), format!("class Main {{ {method} }}"));
        compile(17, &sources, &out, &[], &[]).unwrap();
        run(dryload().args(["--check", "--classes"]).arg(&out))
    };
    let stub = check(r#"void m() { throw new Error("Unresolved compilation problem: \n\tx cannot be resolved\n"); }"#);
    assert!(stub.expect_status(2).stderr.contains("Main did not compile: x cannot be resolved"));
    check(r#"String m() { return "Unresolved compilation problem"; }"#).expect_status(0);
}

#[test]
fn a_module_must_declare_the_services_that_it_loads() {
    let body = "java.util.ServiceLoader.load(Runnable.class);";
    Layout { body, ..SOUND }.expect("java.lang.Runnable: module app does not declare `uses`");
    Layout { app: "requires lib; uses java.lang.Runnable;", body, ..SOUND }.expect("");
}
