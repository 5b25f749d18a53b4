//! Chooses the classes to start a run at: every own one, except in a very large cycle.
//!
//! Each order of a cycle runs all of its classes, so trying them all would take quadratic time.

use std::hash::BuildHasher;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Trip, fragile, timeline};
use crate::vm::ClassId;
use crate::vm::init::{Initializers, SMALL_CYCLE, Trial};

/// How many orders of a large cycle are tried, beside those that led to it.
const ORDERS_OF_LARGE_CYCLE: usize = 8;

/// The runs, sorted by the name of their first class, and how many of `own` were not followed to their end.
pub fn trips(initializers: &Initializers, own: &[ClassId]) -> (Vec<Trip>, usize) {
    let vm = initializers.vm;
    let start = |&class: &ClassId| {
        let run = initializers.run(class, &Trial::default());
        let fragile_at = fragile::fragile_at(initializers, class, &run);
        timeline::trip(vm, class, run, fragile_at)
    };
    // Most of the work is shared by all orders, and is done fastest in the order of the class path.
    own.par_iter().with_max_len(64).filter(|_| !vm.is_cancelled()).for_each(|&class| drop(initializers.death(class)));

    // Waves double in size and are shuffled, so the first to meet a large cycle has few of its classes.
    let mut waiting = own.to_vec();
    waiting.sort_by_cached_key(|&class| FxBuildHasher.hash_one(&vm.class(class).name));
    let (mut trips, mut is_cut_short) = (Vec::<Trip>::new(), FxHashMap::default());
    let mut rest = &waiting[..];
    while !rest.is_empty() && !vm.is_cancelled() {
        let wave;
        (wave, rest) = rest.split_at((waiting.len() - rest.len()).max(4).min(rest.len()));
        let first = trips.len();
        trips.par_extend(wave.par_iter().filter(|class| !is_cut_short.contains_key(*class)).map(start));
        for trip in &trips[first..] {
            let covered = trip.run.cycle.iter().filter(|_| trip.run.cycle.len() >= SMALL_CYCLE);
            is_cut_short.extend(covered.chain([&trip.class]).map(|&class| (class, trip.run.limit().is_some())));
        }
    }

    // The rest of each cycle: library classes, and those out of focus.
    let (mut tried, mut more) = (trips.iter().map(|trip| trip.class).collect::<FxHashSet<_>>(), Vec::new());
    for cycle in trips.iter().map(|trip| &trip.run.cycle) {
        let orders = if cycle.len() < SMALL_CYCLE { cycle.len() } else { ORDERS_OF_LARGE_CYCLE };
        more.extend(cycle[..orders].iter().filter(|&&class| !vm.class(class).is_jdk() && tried.insert(class)));
    }
    trips.par_extend(more.par_iter().map(start));
    trips.sort_by_key(|trip| (&vm.class(trip.class).name, vm.class(trip.class).loader));
    (trips, own.iter().filter(|class| is_cut_short.get(class) == Some(&true)).count())
}
