//! What goes wrong under own initializers, in each order in which their classes can be touched first.
//!
//! The interpreter says what happens once a class is touched (`vm::init`), and the graph says whether
//! it can be touched first (`reach`). This puts the two together.

mod cycles;
mod deadlocks;
mod fragile;
mod intent;
mod races;
mod schedule;
mod timeline;

pub use cycles::{Cycle, Order};
pub use deadlocks::{Deadlock, Inversion};
pub use fragile::Fragility;
pub use races::{Race, Racer};
pub use schedule::trips;
pub use timeline::{Access, Early, Link};

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::reach::{Focus, Reach, Start};
use crate::vm::init::{Death, Initializers, Run, Trial};
use crate::vm::{ClassId, Site, Vm};

#[derive(Default)]
pub struct Survey {
    pub casualties: Vec<Casualty>,
    pub fragilities: Vec<Fragility>,
    /// Each is what one statement of one initializer does too early.
    pub misorders: Vec<Vec<Early>>,
    pub cycles: Vec<Cycle>,
    pub deadlocks: Vec<Deadlock>,
}

/// An own class whose initializer throws.
pub struct Casualty {
    pub class: ClassId,
    pub death: Arc<Death>,
    /// The read of an unassigned field that leads to the throw.
    pub cause: Option<Early>,
    /// `Some` if it is known to throw only where this class is touched before the rest of its cycle.
    pub only_from: Option<ClassId>,
    /// The other own classes whose initializers need it.
    pub dependents: Vec<ClassId>,
}

/// A run that starts at one class, and what was seen in it.
pub struct Trip {
    class: ClassId,
    run: Arc<Run>,
    /// The own statement that throws where all of the run's inputs are absent.
    fragile_at: Option<Site>,
    earlies: Vec<Early>,
    inversions: Vec<Inversion>,
}

struct Surveyor<'s, 'a> {
    vm: &'a Vm<'a>,
    initializers: &'s Initializers<'a>,
    reach: &'s Reach<'a>,
    focus: Focus<'s>,
    /// Sorted by name.
    trips: &'s [Trip],
    by_class: FxHashMap<ClassId, &'s Trip>,
}

pub fn survey<'a>(initializers: &Initializers<'a>, trips: &[Trip], reach: &Reach<'a>, focus: Focus) -> Survey {
    let vm = initializers.vm;
    let by_class = trips.iter().map(|trip| (trip.class, trip)).collect();
    let surveyor = Surveyor { vm, initializers, reach, focus, trips, by_class };

    let casualties = surveyor.casualties();
    let dead =
        casualties.iter().filter(|it| it.only_from.is_none()).flat_map(|it| it.dependents.iter().chain([&it.class]));
    let dead: FxHashSet<ClassId> = dead.copied().collect();
    let alive: Vec<&Trip> = trips.iter().filter(|trip| !dead.contains(&trip.class)).collect();
    let cycles = surveyor.cycles(&alive);
    Survey {
        fragilities: surveyor.fragilities(&alive),
        misorders: surveyor.misorders(&alive),
        deadlocks: surveyor.deadlocks(&alive, &cycles),
        casualties,
        cycles,
    }
}

/// The innermost frame of an own `<clinit>`: the statement that is to blame.
pub fn own_statement(vm: &Vm, stack: &[Site]) -> Option<Site> {
    let is_own_initializer = |site: &Site| {
        let method = vm.method(site.method);
        method.class.own && !method.class.flags.is_synthetic() && method.name() == "<clinit>"
    };
    stack.iter().copied().find(is_own_initializer)
}

/// A throw that owes nothing to our stand-ins for the locale and for identity hashes.
fn sure_throw(initializers: &Initializers, class: ClassId, trial: &Trial, run: &Run) -> Option<Arc<Death>> {
    let death = run.always_throws().filter(|death| death.linkage.is_none())?;
    let again = || initializers.run(class, &Trial { other_stand_ins: true, ..trial.clone() });
    (!run.used_stand_ins || again().always_throws().is_some()).then(|| death.clone())
}

impl Surveyor<'_, '_> {
    /// See [`Reach::start_at`]. A quick pass has not seen all users of a class, so it assumes one.
    fn start_at(&self, class: ClassId, rivals: &[ClassId]) -> Option<Start> {
        let is_partial = matches!(self.focus, Focus::Classes(_)) && self.vm.program.mains.is_empty();
        let declared = self.vm.class(class);
        let is_unseen = is_partial && declared.own && !declared.is_confined() && !self.focus.includes(&declared.name);
        self.reach.start_at(class, rivals).or(is_unseen.then_some(Start { site: None, is_sure: true }))
    }

    /// Whether the language itself keeps every program from starting at this class.
    fn cannot_be_first(&self, class: ClassId, rivals: &[ClassId]) -> bool {
        self.vm.class(class).is_confined() && self.start_at(class, rivals).is_none()
    }

    /// One for each statement that throws, however many classes it takes with it.
    fn casualties(&self) -> Vec<Casualty> {
        let found: Vec<(ClassId, Site, Casualty)> = self.trips.par_iter().filter_map(|it| self.casualty(it)).collect();
        let (itself, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|(first, _, it)| *first == it.class);
        let (mut casualties, mut by_statement, mut by_ring) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
        for (first, statement, casualty) in itself.into_iter().chain(others) {
            // In a cycle, each order throws somewhere else for one reason.
            let ring: Vec<ClassId> = casualty.cause.iter().flat_map(Early::classes).collect();
            let known = by_statement.get(&statement).or_else(|| ring.iter().find_map(|class| by_ring.get(class)));
            let place: usize = known.copied().unwrap_or(casualties.len());
            by_statement.insert(statement, place);
            by_ring.extend(ring.into_iter().map(|class| (class, place)));
            let is_certain = casualty.only_from.is_none();
            if place == casualties.len() {
                casualties.push(casualty);
            }
            let told: &mut Casualty = &mut casualties[place];
            told.dependents.extend((first != told.class && is_certain && self.vm.class(first).own).then_some(first));
        }
        casualties
    }

    fn casualty(&self, trip: &Trip) -> Option<(ClassId, Site, Casualty)> {
        let death = sure_throw(self.initializers, trip.class, &Trial::default(), &trip.run)?;
        let statement = own_statement(self.vm, &death.trace)?;
        let cycle: Vec<ClassId> = trip.run.cycle.iter().copied().chain([trip.class]).collect();
        let is_fatal = |&first: &ClassId| {
            self.by_class.get(&first).is_some_and(|trip| trip.run.always_throws().is_some())
                || self.cannot_be_first(first, &cycle)
        };
        let is_certain = self.initializers.death(trip.class).is_some()
            || !trip.run.cycle.is_empty() && trip.run.cycle.iter().all(is_fatal);
        let cause = trip.earlies.iter().find(|it| it.death.as_ref().is_some_and(|it| Arc::ptr_eq(it, &death)));
        // What throws only in some order is told as a cycle, if a read explains it.
        let is_told = is_certain || cause.is_none() && !trip.run.cycle.is_empty();
        if !is_told || !is_certain && self.start_at(trip.class, &cycle).is_none() {
            return None;
        }
        let (class, only_from) = (statement.method.class, (!is_certain).then_some(trip.class));
        let casualty = Casualty { class, death, cause: cause.cloned(), only_from, dependents: Vec::new() };
        Some((trip.class, statement, casualty))
    }

    fn misorders(&self, trips: &[&Trip]) -> Vec<Vec<Early>> {
        let (mut misorders, mut places, mut told) = (Vec::new(), FxHashMap::default(), FxHashSet::default());
        let earlies = trips.iter().flat_map(|trip| &trip.earlies);
        for early in earlies.filter(|it| it.ring.len() == 1 && self.vm.class(it.field.class).own) {
            if told.insert(early.field) {
                let place = *places.entry(own_statement(self.vm, &early.stack)).or_insert(misorders.len());
                misorders.resize_with(misorders.len().max(place + 1), Vec::new);
                misorders[place].push(early.clone());
            }
        }
        misorders
    }
}
