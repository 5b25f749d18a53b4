//! Runs each initializer again without the inputs that it asked for.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Surveyor, Trip, own_statement};
use crate::vm::init::{Death, EventKind, Input, Stack, Trial};
use crate::vm::{ClassId, Site};

/// How many inputs of one initializer are tried one by one.
const MOST_INPUTS: usize = 16;

/// An own class whose initializer throws where something outside the program is absent.
pub struct Fragility {
    pub class: ClassId,
    pub death: Arc<Death>,
    /// It throws where all of these are absent. Each comes with where it is asked for.
    pub absent: Vec<(Input, Option<Stack>)>,
    /// Other inputs that it cannot do without.
    pub others: Vec<Input>,
    /// Whether only its outer class can use it, and no initializer does.
    pub is_lazy_holder: bool,
}

impl Surveyor<'_, '_> {
    pub(super) fn fragilities(&self, trips: &[&Trip]) -> Vec<Fragility> {
        let own = trips.par_iter().filter(|it| self.vm.class(it.class).own && it.run.always_throws().is_none());
        let found: Vec<(&Trip, Site)> = own
            .filter_map(|&trip| {
                let death = self.throw_without(trip.class, trip.run.inputs())?;
                Some((trip, own_statement(self.vm, &death.trace)?))
            })
            .collect();

        // A class that dies only of another's death has nothing of its own to tell.
        let (mut roots, mut forced) = (FxHashMap::default(), FxHashSet::default());
        for &(trip, statement) in &found {
            let class = statement.method.class;
            let root = roots.entry(class).or_insert(trip.class);
            if class == trip.class {
                *root = class;
            } else {
                forced.insert(class);
            }
        }
        let is_root = |(trip, statement): &&(&Trip, Site)| roots[&statement.method.class] == trip.class;
        let found: Vec<&Trip> = found.iter().filter(is_root).map(|it| it.0).collect();
        found.par_iter().filter_map(|trip| self.fragility(trip, &forced)).collect()
    }

    fn throw_without(&self, class: ClassId, absent: Vec<Input>) -> Option<Arc<Death>> {
        let trial = Some(without(&absent)).filter(|_| !absent.is_empty())?;
        self.sure_throw(class, &trial, &self.initializers.run(class, &trial))
    }

    fn fragility(&self, trip: &Trip, forced: &FxHashSet<ClassId>) -> Option<Fragility> {
        let mut inputs = trip.run.inputs();
        inputs.retain(|input| self.initializers.can_be_absent(input));
        let first_death = self.throw_without(trip.class, inputs.clone())?;

        // Drops each input that plays no part in that throw.
        let mut absent = inputs.clone();
        for input in inputs.iter().take(MOST_INPUTS) {
            let fewer: Vec<Input> = absent.iter().filter(|it| *it != input).cloned().collect();
            if self.throw_without(trip.class, fewer.clone()).is_some_and(|death| death.trace == first_death.trace) {
                absent = fewer;
            }
        }
        let death = self.throw_without(trip.class, absent.clone())?;
        let class = own_statement(self.vm, &death.trace)?.method.class;
        let is_needed = |input: &Input| {
            let death = || self.throw_without(trip.class, vec![input.clone()]);
            !absent.contains(input) && death().is_some_and(|it| it.class == class)
        };
        let others = inputs.into_iter().take(MOST_INPUTS).filter(is_needed).collect();

        let run = self.initializers.run(trip.class, &without(&absent));
        let asked_at = |input: &Input| {
            let mut events = run.paths.iter().flat_map(|path| &path.events);
            events.find(|it| matches!(&it.kind, EventKind::Consulted(it) if it == input)).map(|it| it.stack.clone())
        };
        let absent = absent.iter().map(|input| (input.clone(), asked_at(input))).collect();
        let is_lazy_holder = self.vm.class(class).is_confined() && !forced.contains(&class);
        Some(Fragility { class, death, absent, others, is_lazy_holder })
    }
}

fn without(absent: &[Input]) -> Trial {
    Trial { absent: absent.to_vec(), ..Trial::default() }
}
