//! A class's life, as plain data: for `dryload explain`, and for hover and commands in editors.
//!
//! Invariant: every line comes from the lookups that the verdict comes from, so the two cannot disagree.

mod link;
mod load;

use std::cell::OnceCell;
use std::fmt;

use anyhow::{Result, bail};

use super::initialization::Initialization;
use super::printable;
use crate::analysis::reach::{Focus, Reach, own_classes};
use crate::classfile::descriptor::{dotted, internal, simple_name};
use crate::rules::names::list_some;
use crate::rules::{Place, Severity, linkage};
use crate::vm::init::Initializers;
use crate::vm::load::LoaderId;
use crate::vm::{ClassId, Failure, Vm};

/// How many classes an ambiguous name lists.
const CANDIDATES_SHOWN: usize = 8;

/// Its texts are raw: whoever shows them must keep them from being read as markup.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// A binary name, with dots.
    pub class: String,

    pub sections: Vec<Section>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub title: String,
    /// A word or two such as "shadows", and a line of text. A label may repeat.
    pub lines: Vec<(&'static str, String)>,
}

impl Explanation {
    /// The Load section alone, which neither verifies nor runs anything. `name` is an internal name.
    pub fn brief(vm: &Vm, name: &str) -> Explanation {
        Explanation::with(vm, name, |_| Vec::new())
    }

    /// Every section. `name` is an internal name.
    pub fn full(vm: &Vm, name: &str) -> Explanation {
        let initializers = Initializers::new(vm);
        let reach = OnceCell::new();
        Explanation::with(vm, name, |class| {
            let initialize = vm.link(class).is_ok().then(|| {
                let reach = reach.get_or_init(|| {
                    let (own, _) = own_classes(vm, Focus::Everything, |_| None::<()>);
                    Reach::new(&initializers, own, Focus::Everything, false).ok()
                });
                let uses = reach.as_ref().map(|reach| reach.first_uses(class)).unwrap_or_default();
                let parts = Initialization::of(&initializers, class, &uses).sections();
                let lines = parts.into_iter().flat_map(|(label, lines)| lines.into_iter().map(move |it| (label, it)));
                Section { title: "Initialize".into(), lines: lines.collect() }
            });
            [link::section(vm, class)].into_iter().chain(initialize).collect()
        })
    }

    /// Where loaders find different classes by this name, each one gets its sections.
    fn with(vm: &Vm, name: &str, later: impl Fn(ClassId) -> Vec<Section>) -> Explanation {
        let mut askers: Vec<LoaderId> = vm.program_loaders().map(|loader| loader.id).collect();
        let innermost = askers.last().copied().unwrap_or(LoaderId::PLATFORM);
        let mut seen = Vec::new();
        askers.retain(|&loader| {
            let found = vm.locate(loader, name).filter(|found| !seen.contains(found));
            found.inspect(|&found| seen.push(found)).is_some()
        });
        let is_found = !askers.is_empty();
        let of_loader = |loader| {
            let later = vm.load(loader, name).map(&later).unwrap_or_default();
            [load::section(vm, loader, name)].into_iter().chain(later)
        };
        let sections = askers.into_iter().chain((!is_found).then_some(innermost)).flat_map(of_loader).collect();
        Explanation { class: dotted(name), sections }
    }
}

/// The internal name of what a user typed: a binary name, a path, `a.Outer.Inner`, or a simple name.
/// A name that no class has is given back as it is.
pub fn class_named(vm: &Vm, typed: &str) -> Result<String> {
    let name = internal(typed.trim().strip_suffix(".class").unwrap_or(typed.trim()));
    let nested = |name: &String| name.rsplit_once('/').map(|(outer, inner)| format!("{outer}${inner}"));
    let spellings: Vec<String> = std::iter::successors(Some(name.clone()), nested).collect();
    let is_there = |name: &&String| vm.program_loaders().any(|loader| vm.locate(loader.id, name).is_some());
    if let Some(found) = spellings.iter().find(is_there) {
        return Ok(found.clone());
    }
    let simple = spellings.last().unwrap_or(&name);
    let paths = vm.program_loaders().map(|loader| &loader.path).chain([vm.compile_class_path()]);
    let classes = paths.flat_map(|path| path.slots()).flat_map(|slot| slot.entry.classes());
    let mut matches: Vec<String> =
        classes.filter(|(_, it)| simple_name(it) == simple).map(|(_, it)| dotted(it)).collect();
    matches.sort();
    matches.dedup();
    match &matches[..] {
        [] => Ok(name),
        [only] => Ok(internal(only)),
        _ => bail!("{typed} could be {}: give the whole name", list_some(&matches, CANDIDATES_SHOWN)),
    }
}

impl Section {
    pub fn new(title: impl Into<String>) -> Section {
        Section { title: title.into(), lines: Vec::new() }
    }

    pub fn add(&mut self, label: &'static str, text: impl Into<String>) {
        self.lines.push((label, text.into()));
    }

    /// Tells a failure in the words of its finding.
    fn add_failure(&mut self, vm: &Vm, failure: &Failure) {
        let Some(finding) = linkage::finding(vm, failure, Severity::Error, Place::default(), Vec::new()) else {
            return self.add("unknown", "it needs a class that only the host has");
        };
        self.add("fails", finding.summary);
        self.lines.extend(finding.throws.map(|throwable| ("throws", throwable.to_string())));
        self.lines.extend(finding.notes.into_iter().filter(|(kind, _)| *kind != "searched"));
        self.lines.extend(finding.help.map(|help| ("help", help)));
    }
}

/// For a terminal: control characters are escaped.
impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", printable(&self.class))?;
        let width = self.sections.iter().flat_map(|it| &it.lines).map(|(label, _)| label.len()).max().unwrap_or(0);
        for section in &self.sections {
            writeln!(out, "\n{}", printable(&section.title))?;
            let mut last = "";
            for (label, text) in &section.lines {
                let is_repeated = std::mem::replace(&mut last, label) == *label;
                writeln!(out, "  {:width$}  {}", if is_repeated { "" } else { label }, printable(text))?;
            }
        }
        Ok(())
    }
}
