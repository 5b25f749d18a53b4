//! Sources in Kotlin, Scala and Groovy, through their real compilers.

use std::path::PathBuf;

use super::{LIBRARY, underlined};
use crate::support::case::Case;
use crate::support::{KOTLIN, cached, dryload, java, maven_jar, run, write};

/// `compiler` is its main class and flags, and `jars` its class path, with the language's library first.
fn check(name: &str, source: &str, jars: &[&str], compiler: &[&str]) -> Vec<String> {
    let jars: Vec<PathBuf> = jars.iter().map(|coordinates| maven_jar(coordinates)).collect();
    let folder = cached("languages", (LIBRARY, source, &jars, compiler), |folder| {
        Case::parse("library", LIBRARY).build_in(folder).unwrap();
        write(folder.join("src/app").join(name), source);
        let against = std::env::join_paths([&jars[0], &folder.join("lib.jar")]).unwrap();
        let mut command = java(17);
        command.arg("-cp").arg(std::env::join_paths(jars.iter().chain([&folder.join("lib.jar")])).unwrap());
        command.args(compiler).arg("-classpath").arg(against).args(["-d", "out/app", &format!("src/app/{name}")]);
        run(command.current_dir(folder)).expect_status(0);
    });
    let mut command = dryload();
    command.args(["--check", "--format", "json", "--classes", "out/app", "--source-path", "src/app", "-cp"]);
    let mut findings = run(command.arg(&jars[0]).current_dir(&folder)).findings();
    findings.retain(|finding| finding["subject"].as_str().unwrap().starts_with("lib."));
    underlined(&findings, &folder)
}

#[test]
fn kotlin() {
    let source = r#"package shop.deep

/* /* class Cart : Sink */ */
inline fun empty(): Any = lib.Lists.EMPTY

fun inlined(): Any {
    val raw = """C:\"""
    return raw to empty()
}

class Cart(val size: Int) : lib.Sink
"#;
    let found = check("shop.kt", source, &KOTLIN, &["org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib"]);
    assert_eq!(found, ["shop.kt:11:33 Sink", "shop.kt:4:31 Lists", "shop.kt:8:5 return raw to empty()"]);
}

#[test]
fn scala() {
    let source = "package shop
package deep

class Cart { def empty: Any = lib.Lists.EMPTY }
class Pool
object Pool extends lib.Sink
";
    let jars = ["library", "compiler", "reflect"].map(|part| format!("org.scala-lang:scala-{part}:2.13.16"));
    let found = check("Shop.scala", source, &jars.each_ref().map(String::as_str), &["scala.tools.nsc.Main"]);
    assert!(
        found.contains(&"Shop.scala:4:35 Lists".into()) && found.contains(&"Shop.scala:6:25 Sink".into()),
        "{found:?}"
    );
}

#[test]
fn groovy() {
    let source = "package shop

@groovy.transform.CompileStatic
class Cart {
    Object empty() { 'Lists' + lib.Lists.EMPTY }
}
";
    let jars = ["org.apache.groovy:groovy:4.0.24"];
    let found = check("Cart.groovy", source, &jars, &["org.codehaus.groovy.tools.FileSystemCompiler"]);
    assert_eq!(found, ["Cart.groovy:5:36 Lists"]);
}
