//! What a loader has answered as an initiating loader (JVMS 25 §5.3.4).
//!
//! Every thread asks for the same few classes all the time, so a class is found without a lock.

use std::sync::atomic::{AtomicU32, Ordering};

use dashmap::{DashMap, Entry};
use rustc_hash::FxBuildHasher;

use crate::classfile::Fingerprint;
use crate::vm::{ClassId, Failure, Vm};

/// Room for the JDK's classes and for array classes.
const MORE_CLASSES: usize = 4096;
/// How many places a class may have.
const PROBES: usize = 8;
/// A place holds one more than a class's id in these bits, and some of its fingerprint in the rest.
const ID: u32 = (1 << 24) - 1;

type Answer = Result<ClassId, Failure>;

pub(super) struct Answers {
    /// A hash table, in which 0 marks a free place.
    classes: Box<[AtomicU32]>,
    /// The failures, and the classes that found no place. Its locks also decide whose answer is the first.
    others: DashMap<Fingerprint, Answer, FxBuildHasher>,
}

impl Answers {
    /// For a loader with about this many files on its path.
    pub fn new(files: usize) -> Answers {
        let places = (2 * (files + MORE_CLASSES)).next_power_of_two();
        Answers { classes: (0..places).map(|_| AtomicU32::new(0)).collect(), others: DashMap::default() }
    }

    #[inline]
    pub fn get(&self, vm: &Vm, name: Fingerprint) -> Option<Answer> {
        self.class(vm, name).map(Ok).or_else(|| self.others.get(&name).map(|answer| answer.clone()))
    }

    /// The first answer for a name stands.
    pub fn settle(&self, vm: &Vm, name: Fingerprint, answer: impl FnOnce() -> Answer) -> Answer {
        let vacant = match self.others.entry(name) {
            Entry::Occupied(first) => return first.get().clone(),
            Entry::Vacant(vacant) => vacant,
        };
        if let Some(first) = self.class(vm, name) {
            return Ok(first);
        }
        match answer() {
            Ok(class) if self.place(name, class) => Ok(class),
            other => vacant.insert(other).clone(),
        }
    }

    #[inline]
    pub fn class(&self, vm: &Vm, name: Fingerprint) -> Option<ClassId> {
        let taken = self.places(name).map(|place| place.load(Ordering::Acquire)).take_while(|&held| held != 0);
        let mut candidates = taken.filter(|held| held & !ID == tag(name)).map(|held| ClassId((held & ID) - 1));
        candidates.find(|&class| vm.class(class).fingerprint == name)
    }

    fn place(&self, name: Fingerprint, class: ClassId) -> bool {
        let take = |place: &AtomicU32| {
            place.compare_exchange(0, tag(name) | (class.0 + 1), Ordering::Release, Ordering::Relaxed)
        };
        class.0 < ID && self.places(name).any(|place| take(place).is_ok())
    }

    #[inline]
    fn places(&self, name: Fingerprint) -> impl Iterator<Item = &AtomicU32> {
        (0..PROBES).map(move |probe| &self.classes[(name.0 as usize).wrapping_add(probe) & (self.classes.len() - 1)])
    }
}

fn tag(name: Fingerprint) -> u32 {
    (name.0 >> 32) as u32 & !ID
}
