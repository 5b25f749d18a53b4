//! Runs the programs under `tests/cases`. Its README has the format.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use crate::support::case::Case;
use crate::support::{is_recording, repository};

#[test]
fn the_jvm_does_what_each_case_says() {
    for_each_case(|path| if is_recording() { record(path) } else { Case::read(path).confirm() });
}

#[test]
fn dryload_finds_what_each_case_expects() {
    for_each_case(|path| Case::read(path).score());
}

#[test]
fn a_wrong_case_does_not_hold() {
    let program = "-- app/Main.java --\npublic class Main { public static void main(String[] a) {} }";
    let wrong = Case::parse("wrong", &format!("expect: error missing-class\njvm: prints 1\n{program}"));
    assert_eq!(wrong.confirm().unwrap_err().to_string(), r#"the JVM says ["prints"]"#);
    assert_eq!(wrong.score().unwrap_err().to_string(), "missed missing-class");
}

/// `DRYLOAD_CASES` picks those whose path has one of its comma-separated words.
fn for_each_case(judge: impl Fn(&Path) -> Result<()> + Sync) {
    let (root, filter) = (repository("tests/cases"), std::env::var("DRYLOAD_CASES").unwrap_or_default());
    let name = |path: &Path| path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
    let paths = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(|item| item.unwrap().into_path());
    let is_wanted = |name: String| name.ends_with(".case") && filter.split(',').any(|word| name.contains(word));
    let paths: Vec<PathBuf> = paths.filter(|path| is_wanted(name(path))).collect();
    assert!(!paths.is_empty(), "no case matches DRYLOAD_CASES={filter}");
    let failure = |path: &PathBuf| judge(path).err().map(|why| format!("{}: {why:#}\n", name(path)));
    let failures: Vec<String> = paths.par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "\n{}{} of {} cases fail", failures.concat(), failures.len(), paths.len());
}

fn record(path: &Path) -> Result<()> {
    let text = std::fs::read_to_string(path)?;
    let (header, files) = text.split_at(text.find("\n-- ").unwrap_or(text.len()));
    let kept: String =
        header.trim_end().lines().filter(|line| !line.starts_with("jvm:")).flat_map(|it| [it, "\n"]).collect();
    let seen = Case::parse(&path.display().to_string(), &format!("{kept}{files}")).ask_jvm()?;
    let recorded: String = seen.iter().flat_map(|line| ["jvm: ", line, "\n"]).collect();
    Ok(std::fs::write(path, format!("{kept}{recorded}{files}"))?)
}
