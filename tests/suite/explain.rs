//! `dryload explain`, and the whole text of findings that explain themselves.

use crate::support::case::Case;
use crate::support::{Ran, assert_snapshot, dryload, repository, run};

fn explain(case: &str, class: &str) -> Ran {
    let case = Case::read(&repository(&format!("tests/cases/{case}.case")));
    let folder = case.build().unwrap();
    run(dryload().args(["explain", class]).args(case.flags(&folder)).current_dir(&folder))
}

/// The sections that come before Initialize.
fn load_and_link(case: &str, class: &str) -> String {
    explain(case, class).expect_status(0).stdout.split("\nInitialize").next().unwrap().to_owned()
}

#[test]
fn tells_how_classes_load_and_link() {
    let texts = [
        load_and_link("link/older-jar-comes-first", "text.Words"),
        load_and_link("link/older-jar-comes-first", "Main"),
        load_and_link("load/verifier-loads-guarded-subclass", "Sources"),
        load_and_link("load/superclass-of-superclass-missing", "http/RestClient.class"),
        load_and_link("link/implementation-older-than-its-interface", "TcpChannel"),
        load_and_link("core/compile-only-dependency", "Lists"),
        load_and_link("link/nestmates-use-private-members", "Order.Builder"),
        load_and_link("load/jar-class-in-a-jdk-package", "javax.xml.parsers.ParserPool"),
    ];
    assert_snapshot("explain.txt", &texts.join("\n"));
}

#[test]
fn a_class_that_is_nowhere_is_explained_too() {
    assert!(load_and_link("core/compile-only-dependency", "no.Such").contains("no.Such is not on the class path"));
}

#[test]
fn findings_give_their_reasons() {
    let cases = [
        "link/older-jar-comes-first",
        "link/return-type-changed",
        "link/diamond-picks-the-older-version",
        "link/method-removed-from-the-jdk",
        "link/newer-jdk-method-with-source-and-target",
        "link/jdk-internal-class-not-exported",
        "link/own-subclass-lacks-new-abstract-method",
        "link/overridden-method-became-final",
        "load/class-removed-from-the-jdk",
        "load/multi-release-attribute-lost",
        "load/superclass-of-superclass-missing",
        "load/verifier-loads-guarded-subclass",
        "load/own-class-shadowed-by-stale-jar",
        "construct/override-returns-zero-too-early",
        "construct/finalizer-closes-what-was-never-opened",
    ];
    let text = |name| {
        let case = Case::read(&repository(&format!("tests/cases/{name}.case")));
        let report = run(&mut case.check(&case.build().unwrap())).stdout;
        // The closing line is not ours to pin.
        format!("{}\n\n", report.trim_end().rsplit_once("\n\n").unwrap().0)
    };
    assert_snapshot("reasons.txt", &cases.map(text).concat());
}
