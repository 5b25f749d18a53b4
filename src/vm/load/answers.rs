//! What a loader has answered as an initiating loader (JVMS 25 §5.3.4).

use std::sync::atomic::{AtomicU32, Ordering};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use crate::classfile::Fingerprint;
use crate::vm::{ClassId, Failure, Vm};

const NONE: u32 = u32::MAX;
/// Room for the JDK's classes and for array classes.
const MORE_CLASSES: usize = 4096;

pub(super) struct Answers {
    all: DashMap<Fingerprint, Result<ClassId, Failure>, FxBuildHasher>,
    /// For each place, the class that was last given. Every thread asks for the same few, and a lock would be shared.
    latest: Box<[AtomicU32]>,
}

impl Answers {
    /// For a loader with about this many files on its path.
    pub fn new(files: usize) -> Answers {
        let places = (2 * (files + MORE_CLASSES)).next_power_of_two();
        Answers { all: DashMap::default(), latest: (0..places).map(|_| AtomicU32::new(NONE)).collect() }
    }

    #[inline]
    pub fn get(&self, vm: &Vm, name: Fingerprint) -> Option<Result<ClassId, Failure>> {
        let id = self.place(name).load(Ordering::Acquire);
        if id != NONE && vm.class(ClassId(id)).fingerprint == name {
            return Some(Ok(ClassId(id)));
        }
        self.all.get(&name).map(|answer| self.give(name, &answer))
    }

    /// The first answer for a name stands.
    pub fn settle(
        &self,
        name: Fingerprint,
        answer: impl FnOnce() -> Result<ClassId, Failure>,
    ) -> Result<ClassId, Failure> {
        self.give(name, &self.all.entry(name).or_insert_with(answer))
    }

    fn give(&self, name: Fingerprint, answer: &Result<ClassId, Failure>) -> Result<ClassId, Failure> {
        answer.clone().inspect(|class| self.place(name).store(class.0, Ordering::Release))
    }

    fn place(&self, name: Fingerprint) -> &AtomicU32 {
        &self.latest[name.0 as usize & (self.latest.len() - 1)]
    }
}
