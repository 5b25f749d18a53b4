//! The rules' own texts: their examples are true, and the page that is made from them is fresh.

use dryload::report::manual;
use dryload::rules::RULES;
use rayon::prelude::*;

use crate::support::case::Case;
use crate::support::{dryload, is_recording, repository, run, write};

#[test]
fn each_example_breaks_its_rule() {
    let failure = |rule: &&dryload::rules::Rule| {
        let case = Case::parse(rule.name, rule.example);
        assert!(case.one("expect").unwrap().ends_with(rule.name));
        case.confirm().and_then(|()| case.score()).err().map(|why| format!("{}: {why:#}\n", rule.name))
    };
    let failures: Vec<String> = RULES.par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "\n{}", failures.concat());
}

#[test]
fn the_page_is_fresh() {
    let path = repository("docs/rules.md");
    if is_recording() {
        write(&path, manual::page());
    }
    let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(page == manual::page(), "docs/rules.md is stale; DRYLOAD_RECORD=1 rewrites it");
}

#[test]
fn the_command_lists_the_rules_and_tells_one() {
    let list = run(dryload().arg("rules")).expect_status(0).stdout;
    assert_eq!(list.lines().count(), RULES.len());
    let one = run(dryload().args(["rules", "missing-field"])).expect_status(0).stdout;
    assert!(one.contains("throws java.lang.NoSuchFieldError: SORT_KEYS") && one.contains("**Fix.**"), "{one}");
    assert!(run(dryload().args(["rules", "missing-feild"])).expect_status(2).stderr.contains("'missing-field'"));
}
