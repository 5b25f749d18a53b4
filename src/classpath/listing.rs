//! The names of an entry's files, numbered and hashed.

use std::hash::BuildHasher;

use hashbrown::hash_table::{Entry, HashTable};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::classfile::descriptor::package_of;

#[derive(Default)]
pub(super) struct Listing {
    text: String,
    /// Where each name ends in `text`.
    ends: Vec<u32>,
    table: HashTable<u32>,
    /// One file of each folder.
    samples: Vec<u32>,
    /// The files that a later one of the same name hides.
    shadowed: FxHashSet<u32>,
}

/// Classes are asked for without their suffix, so it is left out of the hash.
fn hash(name: &str) -> u64 {
    FxBuildHasher.hash_one(name.strip_suffix(".class").unwrap_or(name))
}

impl Listing {
    pub fn push(&mut self, name: &str) {
        self.text.push_str(name);
        self.ends.push(self.text.len() as u32);
    }

    /// Makes the files findable. Of two with one name the later wins, as in `java.util.zip`.
    pub fn index(&mut self) {
        let mut table = HashTable::with_capacity(self.ends.len());
        let (mut folders, mut samples, mut last) = (FxHashSet::default(), Vec::new(), None);
        let mut shadowed = FxHashSet::default();
        for file in 0..self.count() {
            let name = self.name(file);
            let entry = table.entry(hash(name), |&other| self.name(other) == name, |&other| hash(self.name(other)));
            if let Entry::Occupied(earlier) = &entry {
                shadowed.insert(*earlier.get());
            }
            entry.insert(file);
            let folder = package_of(name);
            if last.replace(folder) != Some(folder) && folders.insert(folder) {
                samples.push(file);
            }
        }
        (self.table, self.samples, self.shadowed) = (table, samples, shadowed);
    }

    pub fn count(&self) -> u32 {
        self.ends.len() as u32
    }

    pub fn name(&self, file: u32) -> &str {
        let start = file.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.text[start as usize..self.ends[file as usize] as usize]
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        self.table.find(hash(name), |&file| self.name(file) == name).copied()
    }

    pub fn find_class(&self, class: &str) -> Option<u32> {
        let is_it = |&file: &u32| self.name(file).strip_suffix(".class") == Some(class);
        self.table.find(FxBuildHasher.hash_one(class), is_it).copied()
    }

    /// The findable files, in the order in which they were pushed.
    pub fn files(&self) -> impl Iterator<Item = u32> {
        (0..self.count()).filter(|file| !self.shadowed.contains(file))
    }

    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.samples.iter().map(|&file| package_of(self.name(file)))
    }
}
