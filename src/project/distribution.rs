//! An unpacked distribution: a `lib` folder of jars, often with start scripts in `bin`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::archive::same_domain;
use super::text::Text;
use super::{PathEntry, Program, Project, described, hosts, paths};
use crate::classfile::descriptor::internal;
use crate::classfile::{Signature, Trust};
use crate::classpath::{Entry, Store};

/// The jars of the distribution in a folder, which may be its `lib` itself.
pub(super) fn jars(project: &mut Project) -> Result<Vec<PathBuf>> {
    let jars = paths::jars_in(&project.root.join("lib"), &mut project.watch)?;
    if jars.is_empty() { paths::jars_in(&project.root, &mut project.watch) } else { Ok(jars) }
}

pub(super) fn read(project: &mut Project, mut jars: Vec<PathBuf>) -> Result<()> {
    let home = project.root.parent().filter(|_| project.root.ends_with("lib")).unwrap_or(&project.root).to_owned();
    let script = scripts(&home);
    // A start script that lists jars gives their order.
    jars.sort_by_cached_key(|jar| script.find(&format!("/{}", described::name_of(jar))).unwrap_or(usize::MAX));
    let store = Store::default();
    let opened = jars.par_iter().map(|jar| store.open(&jar.into(), 8)).collect::<Result<Vec<_>>>()?;

    let is_class = |name: &&str| opened.iter().flatten().any(|jar| jar.find_class(&internal(name)).is_some());
    let words = script.split(|character: char| !character.is_alphanumeric() && !"._$".contains(character));
    let mut mains: Vec<&str> = project.settings.main.iter().map(String::as_str).collect();
    if mains.is_empty() {
        mains = words.filter(|word| word.contains('.')).filter(is_class).collect();
        mains.retain(|main| has_main_method(&opened, main));
        mains.sort_unstable();
        mains.dedup();
    }
    // `shop-1.2` has `shop-core-1.2.jar`.
    let name = described::name_of(&home);
    let stem = name
        .split('-')
        .take_while(|part| !part.starts_with(|it: char| it.is_ascii_digit()))
        .collect::<Vec<_>>()
        .join("-");
    let is_own = |(jar, opened): (&PathBuf, &Option<Arc<Entry>>)| {
        let is_kin = |class: &str| mains.iter().any(|main| same_domain(class, &internal(main)));
        let is_named = described::name_of(jar).strip_prefix(&stem).is_some_and(|rest| rest.starts_with(['-', '.']));
        is_named || opened.as_ref().is_some_and(|opened| opened.classes().any(|(_, class)| is_kin(class)))
    };
    let own = jars.iter().zip(&opened).map(is_own);
    let entries: Vec<PathEntry> = jars.iter().zip(own).map(|(jar, own)| PathEntry::new(jar, own)).collect();
    ensure!(
        entries.iter().any(|entry| entry.own),
        "cannot tell which jars in {} are your own code: name them with --classes, or give --main",
        project.root.display()
    );

    let by_main =
        if mains.is_empty() { String::new() } else { format!(", or in the packages of {}", mains.join(" or ")) };
    let mut program = Program { name, mains: mains.into_iter().map(str::to_owned).collect(), ..Program::default() };
    project.notes.push(format!("own code is the jars named after {stem}{by_main}"));
    hosts::install(&mut program, entries, None, project)?;
    project.programs.push(program);
    Ok(())
}

fn has_main_method(jars: &[Option<Arc<Entry>>], class: &str) -> bool {
    let name = internal(class);
    let file = jars.iter().flatten().find_map(|jar| jar.class(jar.find_class(&name)?, Trust::Checked).ok());
    file.is_some_and(|file| file.find_method(Signature::new("main", "([Ljava/lang/String;)V")).is_some())
}

/// The text of the start scripts, without their comments.
fn scripts(home: &Path) -> String {
    let mut files: Vec<PathBuf> =
        home.join("bin").read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
    files.sort();
    let texts: Vec<Text> =
        files.iter().filter_map(|file| Text::read(file).ok()).filter(|it| it.content.starts_with("#!")).collect();
    let lines = texts.iter().flat_map(|text| text.content.lines()).filter(|line| !line.trim_start().starts_with('#'));
    lines.collect::<Vec<_>>().join("\n")
}
