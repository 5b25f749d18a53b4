//! Loads and links every class on the class path, without keeping them all.
//!
//! A class's file is dropped once it is verified. What stays is an outline, with just the members
//! that bear on loading and verifying its subclasses. So a `Vm` is good for nothing else afterwards.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use dashmap::DashMap;
use rayon::prelude::*;

use super::load::{LoaderId, Origin};
use super::{Class, Failure, Throwable, Vm};
use crate::classfile::descriptor::{dotted, internal, package_of};
use crate::classfile::{ClassFile, Member};

/// So many of the classes that were loaded last are left to the threads that loaded them, which would else wait.
const NEWEST: usize = 256;

pub struct Verdict {
    /// A binary name, with dots.
    pub class: String,
    pub outcome: Outcome,
}

#[derive(PartialEq, Eq)]
pub enum Outcome {
    Links,
    Throws(Box<Throwable>),
    /// It needs a class that only the host has.
    Unknown,
}

#[derive(Default)]
pub(super) struct Sweep {
    /// The classes below this id have been taken up for linking.
    taken: AtomicUsize,
    /// The first class of each package, if the order of loading matters.
    firsts: Option<DashMap<(LoaderId, String), (String, Origin)>>,
}

impl Vm<'_> {
    /// A verdict for each class file. Where sealed or signed packages conflict, they are those of a
    /// program that asks for the classes in the order of their names.
    pub fn sweep(mut self) -> Result<Vec<Verdict>> {
        let is_ordered = self.has_package_conflict();
        self.sweep = Some(Sweep { firsts: is_ordered.then(DashMap::default), ..Sweep::default() });
        let mut classes = self.listed_classes();
        if is_ordered {
            classes.par_sort();
        }
        let judge =
            |&(name, loader): &(&str, LoaderId)| Verdict { class: dotted(name), outcome: self.judge(loader, name) };
        let verdicts = match is_ordered {
            true => classes.iter().map(judge).collect(),
            false => classes.par_iter().with_max_len(256).map(judge).collect(),
        };
        let complete = self.completeness();
        // Freeing a hundred thousand classes takes a while, and the process is about to end.
        std::mem::forget(self);
        complete.map(|()| verdicts)
    }

    fn listed_classes(&self) -> Vec<(&str, LoaderId)> {
        let mut classes = Vec::new();
        for loader in self.program_loaders() {
            let listed = loader.path.slots().iter().flat_map(|slot| slot.entry.classes());
            classes.extend(listed.map(|(_, name)| (name, loader.id)));
        }
        classes
    }

    fn has_package_conflict(&self) -> bool {
        let mut classes = Vec::new();
        let guarded = self.guarded_packages();
        for loader in self.program_loaders() {
            let entries = loader.path.slots().iter().map(|slot| &slot.entry);
            let is_guarded = |package| guarded.contains(&(loader.id, package));
            let names = entries.filter(|entry| entry.folders().any(is_guarded)).flat_map(|entry| entry.classes());
            classes.extend(names.filter_map(|(_, name)| Some((name, self.locate(loader.id, name)?.1))));
        }
        !self.package_conflicts(classes.into_iter()).is_empty()
    }

    fn judge(&self, loader: LoaderId, name: &str) -> Outcome {
        // A file with a dot in its path holds no class that could be asked for.
        let loaded = if name.contains('.') { self.load(loader, &internal(name)) } else { self.load(loader, name) };
        let thrown = match loaded.map(|class| self.link(class)) {
            Ok(Ok(())) => None,
            Ok(Err(failure)) => Some(self.throwable(&failure)),
            Err(failure) => Some(self.lookup_throwable(&failure)),
        };
        self.link_the_loaded();
        thrown.map_or(Outcome::Links, |thrown| thrown.map_or(Outcome::Unknown, |it| Outcome::Throws(it.into())))
    }

    /// What is to stay of a derived class's file.
    pub(super) fn outline(&self, class: &Class) -> Arc<ClassFile> {
        let file = &class.file;
        let (mut fields, mut methods) = (Vec::new(), class.final_methods.to_vec());
        if let Some(parent) = class.superclass.filter(|_| !file.flags.is_final() && !class.is_interface()) {
            fields.extend(protected(&file.fields));
            methods.extend(protected(&file.methods));
            // A member that hides a protected one spares its users the protected check.
            for ancestor in self.superclasses(parent) {
                let hiding = |index| file.find_field(ancestor.field(index).signature());
                fields.extend(protected(&ancestor.file.fields).filter_map(hiding));
                let hiding = |index| file.find_method(ancestor.method(index).signature());
                methods.extend(protected(&ancestor.file.methods).filter_map(hiding));
            }
        }
        for indexes in [&mut fields, &mut methods] {
            indexes.sort_unstable();
            indexes.dedup();
        }
        let outline = file.permitted_subclasses().is_none().then(|| file.outline(&fields, &methods));
        outline.flatten().map_or_else(|| file.clone(), Arc::new)
    }

    /// Links what the verifier has loaded, so that those files need not wait for their turn.
    fn link_the_loaded(&self) {
        let Some(sweep) = self.sweep.as_ref().filter(|sweep| sweep.firsts.is_none()) else { return };
        let next = |id: usize| self.classes.get(id + NEWEST).map(|_| id + 1);
        while let Ok(id) = sweep.taken.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next) {
            // The class remembers its failure until it is asked.
            let _ = self.link(self.classes[id].id);
        }
    }
}

impl Sweep {
    /// What a loader checks of a class's package before it reads the class.
    pub(super) fn admit(&self, vm: &Vm, loader: LoaderId, name: &str, origin: Origin) -> Result<(), Failure> {
        let Some(firsts) = &self.firsts else { return Ok(()) };
        let first = firsts.entry((loader, package_of(name).into())).or_insert_with(|| (name.into(), origin)).clone();
        vm.package_conflict((&first.0, first.1), (name, origin)).map_or(Ok(()), Err)
    }
}

fn protected(members: &[Member]) -> impl Iterator<Item = u16> {
    members.iter().zip(0..=u16::MAX).filter(|(member, _)| member.flags.is_protected()).map(|(_, index)| index)
}
