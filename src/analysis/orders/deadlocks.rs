//! The ways in which threads can wait for each other's initialization (JVMS 25 §5.5, step 2).

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Cycle, Link, Race, Surveyor, Trip, own_statement, races};
use crate::analysis::reach::Start;
use crate::vm::ClassId;
use crate::vm::init::{Hang, Outcome};

/// How many classes of a cycle are looked at as its ends.
const MOST_ENDS: usize = 8;

pub enum Deadlock {
    /// An initializer waits for a task that needs a class in progress.
    Hang { hang: Hang, is_certain: bool },
    /// One supertype initializes these subtypes, and another thread can start at each.
    Supertype(Vec<(Inversion, Start)>),
    /// Own code starts two ends of a cycle on two threads.
    Race(Race),
}

/// A supertype whose initializer needs a subtype.
#[derive(Clone, Debug)]
pub struct Inversion {
    /// From the supertype to the subtype.
    pub ring: Vec<Link>,
}

impl Inversion {
    pub fn supertype(&self) -> ClassId {
        self.ring[0].class
    }

    pub fn subtype(&self) -> ClassId {
        self.ring[self.ring.len() - 1].class
    }
}

impl Surveyor<'_, '_> {
    /// Leaves out what has the same cure as one of the `cycles`.
    pub(super) fn deadlocks(&self, trips: &[&Trip], cycles: &[Cycle]) -> Vec<Deadlock> {
        let earlies = cycles.iter().flat_map(|cycle| &cycle.earlies).filter(|(_, start)| start.is_some());
        let mut told: FxHashSet<ClassId> = earlies.flat_map(|(early, _)| early.classes()).collect();
        let supertypes = self.supertypes(trips, &told);
        told.extend(supertypes.iter().map(|inversions| inversions[0].0.supertype()));

        let in_cycles = trips.iter().filter(|trip| !trip.run.cycle.is_empty() && self.vm.class(trip.class).own);
        let mut rings = Vec::new();
        for trip in in_cycles {
            let ring = || [trip.class].into_iter().chain(trip.run.cycle.iter().copied());
            if !ring().any(|class| told.contains(&class)) {
                told.extend(ring());
                rings.push((trip, ring().take(MOST_ENDS).collect::<Vec<_>>()));
            }
        }
        let race = |(trip, ends): &(&&Trip, Vec<ClassId>)| races::find(self.vm, self.reach, ends, &trip.run);
        let races: Vec<Race> = rings.par_iter().filter_map(race).collect();
        let supertypes = supertypes.into_iter().map(Deadlock::Supertype);
        self.hangs(trips).into_iter().chain(supertypes).chain(races.into_iter().map(Deadlock::Race)).collect()
    }

    fn hangs(&self, trips: &[&Trip]) -> Vec<Deadlock> {
        let (mut hangs, mut told) = (Vec::new(), FxHashSet::default());
        for trip in trips {
            let hang_in =
                |outcome: &Outcome| if let Outcome::Hangs(hang) = outcome { Some(hang.clone()) } else { None };
            let found: Vec<Hang> = trip.run.paths.iter().filter_map(|path| hang_in(&path.outcome)).collect();
            let is_certain = found.len() == trip.run.paths.len() && found.iter().all(|hang| hang.certain);
            if let Some(hang) = found.into_iter().next()
                && own_statement(self.vm, &hang.waiter).is_some_and(|statement| told.insert(statement))
            {
                // In another order, the class that the task needs may be done by then.
                let is_certain = is_certain && (hang.class == trip.class || trip.run.cycle.is_empty());
                hangs.push(Deadlock::Hang { hang, is_certain });
            }
        }
        hangs
    }

    fn supertypes(&self, trips: &[&Trip], told: &FxHashSet<ClassId>) -> Vec<Vec<(Inversion, Start)>> {
        let mut seen = FxHashSet::default();
        let inversions: Vec<&Inversion> = (trips.iter().flat_map(|trip| &trip.inversions))
            .filter(|it| !told.contains(&it.supertype()) && seen.insert((it.supertype(), it.subtype())))
            .collect();
        let with_start = |&inversion: &&Inversion| {
            let (supertype, subtype) = (inversion.supertype(), inversion.subtype());
            let start = self.start_at(subtype, &[supertype])?;
            let other = self.start_at(supertype, &[subtype])?;
            Some((inversion.clone(), Start { is_sure: start.is_sure && other.is_sure, ..start }))
        };
        let mut inversions: Vec<(Inversion, Start)> = inversions.par_iter().filter_map(with_start).collect();
        inversions.sort_by_key(|(_, start)| !start.is_sure);

        let (mut groups, mut places) = (Vec::<Vec<_>>::new(), FxHashMap::default());
        for (inversion, start) in inversions {
            let place = *places.entry(inversion.supertype()).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push((inversion, start));
        }
        groups
    }
}
