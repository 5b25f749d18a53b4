//! Runs each initializer again without the inputs that it asked for.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Surveyor, Trip, own_statement, sure_throw};
use crate::vm::init::{Death, EventKind, Initializers, Input, Run, Stack, Trial};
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
        let found: Vec<(&Trip, Site)> = trips.iter().filter_map(|&trip| Some((trip, trip.fragile_at?))).collect();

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

    fn fragility(&self, trip: &Trip, forced: &FxHashSet<ClassId>) -> Option<Fragility> {
        let mut inputs = trip.run.inputs();
        inputs.retain(|input| self.initializers.can_be_absent(input));
        let first_death = throw_without(self.initializers, trip.class, inputs.clone())?;

        // Drops each input that plays no part in that throw.
        let mut absent = inputs.clone();
        for input in inputs.iter().take(MOST_INPUTS) {
            let fewer: Vec<Input> = absent.iter().filter(|it| *it != input).cloned().collect();
            if throw_without(self.initializers, trip.class, fewer.clone())
                .is_some_and(|death| death.trace == first_death.trace)
            {
                absent = fewer;
            }
        }
        let death = throw_without(self.initializers, trip.class, absent.clone())?;
        let class = own_statement(self.vm, &death.trace)?.method.class;
        let is_needed = |input: &Input| {
            let death = || throw_without(self.initializers, trip.class, vec![input.clone()]);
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

/// See `Trip::fragile_at`.
pub(super) fn fragile_at(initializers: &Initializers, class: ClassId, run: &Run) -> Option<Site> {
    if !initializers.vm.class(class).own || run.always_throws().is_some() {
        return None;
    }
    own_statement(initializers.vm, &throw_without(initializers, class, run.inputs())?.trace)
}

fn throw_without(initializers: &Initializers, class: ClassId, absent: Vec<Input>) -> Option<Arc<Death>> {
    let trial = Some(without(&absent)).filter(|_| !absent.is_empty())?;
    sure_throw(initializers, class, &trial, &initializers.run(class, &trial))
}

fn without(absent: &[Input]) -> Trial {
    Trial { absent: absent.to_vec(), ..Trial::default() }
}
