//! What own code consists of at one moment, and how it differs from an earlier one.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::classfile::{ClassFile, Trust};
use crate::classpath::{Entry, Location, Store};
use crate::project::Program;

/// More classes than this do not make a pass quick.
const QUICK_CLASSES: usize = 32;

#[derive(Default)]
pub(super) struct Inventory {
    own: BTreeMap<Location, Arc<Entry>>,
    /// How many entries of all class paths exist.
    entries: usize,
}

#[derive(Default)]
pub(super) struct Changes {
    /// The internal names of classes that came, went or have other bytes.
    pub classes: FxHashSet<String>,
    /// The file names of the sources whose classes were written again, also with the same bytes.
    pub compiled: FxHashSet<String>,
    /// A class or a jar has gone, or a class does not parse.
    pub has_gaps: bool,
    /// A folder or jar has lost most of its classes.
    pub is_emptied: bool,
}

impl Inventory {
    pub fn take(programs: &[Program], store: &Store) -> Result<Inventory> {
        let mut inventory = Inventory::default();
        let mut all = FxHashSet::default();
        for program in programs {
            let release = store.jdk(&program.jdk)?.release;
            for entry in program.running() {
                all.insert(&entry.location.path);
                if entry.own && !inventory.own.contains_key(&entry.location) {
                    inventory.own.extend(store.open(&entry.location, release)?.map(|it| (entry.location.clone(), it)));
                }
            }
        }
        inventory.entries = all.into_iter().filter(|path| path.exists()).count();
        Ok(inventory)
    }

    pub fn changes_since(&self, earlier: &Inventory) -> Changes {
        let mut changes = Changes { has_gaps: self.entries < earlier.entries, ..Changes::default() };
        for (location, old) in &earlier.own {
            let new = self.own.get(location);
            if new.is_some_and(|new| Arc::ptr_eq(new, old)) {
                continue;
            }
            let gone = old.classes().filter(|(_, name)| new.is_none_or(|new| new.find_class(name).is_none()));
            let gone: Vec<&str> = gone.map(|(_, name)| name).collect();
            // Anonymous and nested classes come and go with ordinary edits.
            changes.has_gaps |= gone.iter().any(|name| !name.contains('$'));
            changes.is_emptied |= gone.len() > 1 && gone.len() * 2 > old.classes().count();
            changes.classes.extend(gone.into_iter().map(str::to_owned));
        }
        for (location, new) in &self.own {
            let old = earlier.own.get(location);
            if old.is_none_or(|old| !Arc::ptr_eq(new, old)) {
                changes.add_written(new, old);
            }
        }
        changes
    }

    /// The classes for each quick pass, the smaller set first: those that changed, and their direct dependents.
    pub fn foci(&self, changed: &FxHashSet<String>) -> Vec<FxHashSet<String>> {
        if changed.is_empty() || changed.len() > QUICK_CLASSES {
            return Vec::new();
        }
        let all: Vec<_> =
            self.own.values().flat_map(|entry| entry.classes().map(move |class| (entry, class))).collect();
        let depends = |entry: &Entry, file| {
            entry.class(file, Trust::Checked).is_ok_and(|class| class.pool.classes().any(|name| changed.contains(name)))
        };
        let mut wider = changed.clone();
        wider.par_extend(all.par_iter().filter(|(entry, (file, _))| depends(entry, *file)).map(|it| it.1.1.to_owned()));
        match wider.len() {
            ..=QUICK_CLASSES => vec![wider],
            count if count * 8 < all.len() => vec![changed.clone(), wider],
            _ => vec![changed.clone()],
        }
    }

    pub fn owns_any(&self, program: &Program, classes: &FxHashSet<String>) -> bool {
        let entries = program.running().filter(|entry| entry.own);
        let mut opened = entries.filter_map(|entry| self.own.get(&entry.location));
        opened.any(|entry| classes.iter().any(|class| entry.find_class(class).is_some()))
    }
}

impl Changes {
    fn add_written(&mut self, new: &Entry, old: Option<&Arc<Entry>>) {
        let before = |name| old.and_then(|old| Some((old, old.find_class(name)?)));
        let is_same = |file, name| before(name).is_some_and(|(old, old_file)| new.same_file(file, old, old_file));
        let written: Vec<_> = new.classes().filter(|&(file, name)| !is_same(file, name)).collect();
        let parsed: Vec<Option<Arc<ClassFile>>> =
            written.par_iter().map(|&(file, _)| new.class(file, Trust::Checked).ok()).collect();
        for ((_, name), class) in written.into_iter().zip(parsed) {
            self.has_gaps |= class.is_none();
            let source = class.as_ref().and_then(|class| class.source_file());
            let top_level = name.rsplit('/').next().and_then(|name| name.split('$').next()).unwrap_or(name);
            self.compiled.insert(source.map_or_else(|| format!("{top_level}.java"), str::to_owned));
            // Maven compiles every class again when one source changes.
            let was = before(name).and_then(|(old, file)| old.parsed_class(file));
            if was.zip(class.as_ref()).is_none_or(|(was, class)| was.bytes() != class.bytes()) {
                self.classes.insert(name.to_owned());
            }
        }
    }
}
