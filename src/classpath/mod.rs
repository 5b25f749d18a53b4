//! Name to bytes: folders, jars, nested jars and the JDK's image.
//!
//! Invariant: opening reads only listings. A class is inflated when it is asked for, and its parsed
//! form is kept with its entry, so programs and passes that share a jar share the work.

mod archive;
mod declared;
mod entry;
mod folder;
mod handle;
mod image;
mod jdk;
mod listing;
mod manifest;
mod names;
mod signing;
mod store;
mod symbols;

pub use declared::{Declared, Need};
pub use entry::{ClassError, Entry, Location};
pub use image::Image;
pub use jdk::{Jdk, Runtime};
pub use manifest::Manifest;
pub use names::lines;
pub use store::Store;

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::classfile::descriptor::package_of;

/// The largest class or resource that is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
/// A package in more entries than this is searched through an index, and not entry by entry.
const CROWD: usize = 32;

/// Entries in search order, as one class loader sees them.
#[derive(Default)]
pub struct ClassPath {
    slots: Vec<Slot>,
    /// The slots that have a file in each folder.
    by_folder: FxHashMap<Box<str>, SmallVec<[u32; 2]>>,
    /// The slots that have each class of a crowded package, by the hash of its name.
    by_class: OnceLock<FxHashMap<u64, SmallVec<[u32; 2]>>>,
}

pub struct Slot {
    pub entry: Arc<Entry>,
    /// Its place among the locations that were asked for; `None` if only a manifest names it.
    pub listed: Option<usize>,
}

/// A file of one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Found {
    pub slot: u32,
    pub file: u32,
}

impl ClassPath {
    /// As `java` does, this skips what does not exist, and searches what a manifest's `Class-Path`
    /// names directly after its jar. `release` selects among the versions in multi-release jars.
    pub fn open(store: &Store, locations: &[Location], release: u16) -> Result<ClassPath> {
        ClassPath::join(store, locations.par_iter().map(|location| store.open(location, release)).collect(), release)
    }

    /// The same as [`ClassPath::open`], on this thread alone.
    pub fn open_serially(store: &Store, locations: &[Location], release: u16) -> Result<ClassPath> {
        ClassPath::join(store, locations.iter().map(|location| store.open(location, release)).collect(), release)
    }

    fn join(store: &Store, opened: Vec<Result<Option<Arc<Entry>>>>, release: u16) -> Result<ClassPath> {
        let opened = opened.into_iter().collect::<Result<Vec<_>>>()?;
        let listed: FxHashMap<Location, usize> = (opened.iter().enumerate().rev())
            .filter_map(|(place, entry)| Some((entry.as_ref()?.location.clone(), place)))
            .collect();

        let mut path = ClassPath::default();
        let mut seen = FxHashSet::default();
        let mut pending: Vec<Arc<Entry>> = opened.into_iter().flatten().rev().collect();
        while let Some(entry) = pending.pop() {
            if !seen.insert(entry.location.clone()) {
                continue;
            }
            for named in entry.manifest_class_path().iter().rev().filter(|named| !seen.contains(named)) {
                pending.extend(store.open(named, release)?);
            }
            path.push(Slot { listed: listed.get(&entry.location).copied(), entry });
        }
        Ok(path)
    }

    fn push(&mut self, slot: Slot) {
        for folder in slot.entry.folders() {
            self.by_folder.entry(folder.into()).or_default().push(self.slots.len() as u32);
        }
        self.slots.push(slot);
    }

    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    pub fn entry(&self, found: Found) -> &Arc<Entry> {
        &self.slots[found.slot as usize].entry
    }

    /// The slots that have a file directly in this folder, or package.
    pub fn slots_with(&self, folder: &str) -> &[u32] {
        self.by_folder.get(folder).map_or(&[], |slots| slots)
    }

    /// Every copy of a resource, the winner first.
    pub fn find(&self, resource: &str) -> impl Iterator<Item = Found> {
        self.search(self.slots_with(package_of(resource)), resource, Entry::find)
    }

    /// Every copy of a class, the winner first.
    pub fn find_class(&self, name: &str) -> impl Iterator<Item = Found> {
        let mut slots = self.slots_with(package_of(name));
        if slots.len() > CROWD {
            let index = self.by_class.get_or_init(|| self.index_crowded_packages());
            slots = index.get(&FxBuildHasher.hash_one(name)).map_or(&[], |slots| slots);
        }
        self.search(slots, name, Entry::find_class)
    }

    fn index_crowded_packages(&self) -> FxHashMap<u64, SmallVec<[u32; 2]>> {
        let mut index = FxHashMap::<u64, SmallVec<[u32; 2]>>::default();
        for (slot, opened) in (0..).zip(&self.slots) {
            let names = opened.entry.files().filter_map(|(_, name)| name.strip_suffix(".class"));
            for name in names.filter(|name| self.slots_with(package_of(name)).len() > CROWD) {
                index.entry(FxBuildHasher.hash_one(name)).or_default().push(slot);
            }
        }
        index
    }

    fn search(&self, slots: &[u32], name: &str, find: fn(&Entry, &str) -> Option<u32>) -> impl Iterator<Item = Found> {
        let in_slot = move |&slot: &u32| Some(Found { slot, file: find(&self.slots[slot as usize].entry, name)? });
        slots.iter().filter_map(in_slot)
    }
}
