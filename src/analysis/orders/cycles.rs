//! Gathers the early accesses that cross classes into cycles, and compares the values under each order.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Early, Surveyor, Trip};
use crate::analysis::reach::Start;
use crate::vm::init::{Outcome, Shown};
use crate::vm::{ClassId, FieldId};

/// How many orders of a cycle are compared.
const MOST_ORDERS: usize = 3;

/// Classes that need each other, where some order makes one see another's field unassigned.
pub struct Cycle {
    /// The gravest first, each with how a program can start at the field's class.
    pub earlies: Vec<(Early, Option<Start>)>,
    /// That of the first access comes first.
    pub orders: Vec<Order>,
}

/// What comes of touching one class before the others.
pub struct Order {
    pub first: ClassId,
    pub throws: bool,
    /// The fields that end up with another value in another order.
    pub values: Vec<(FieldId, Shown)>,
}

impl Surveyor<'_, '_> {
    pub(super) fn cycles(&self, trips: &[&Trip]) -> Vec<Cycle> {
        // The run that starts at the field's class tells of it in the plainest way.
        let earlies = || trips.iter().flat_map(|trip| trip.earlies.iter().map(|it| (trip.class == it.field.class, it)));
        let earlies = earlies().filter(|it| it.0).chain(earlies().filter(|it| !it.0)).map(|it| it.1);
        let mut seen = FxHashSet::default();
        let earlies: Vec<&Early> = earlies
            .filter(|it| it.ring.len() > 1 && it.classes().any(|class| self.vm.class(class).own))
            .filter(|it| seen.insert((it.field, it.classes().last())))
            .collect();
        let with_start = |&early: &&Early| {
            let start = self.start_at(early.field.class, &early.classes().collect::<Vec<_>>());
            (start.is_some() || !self.vm.class(early.field.class).is_confined()).then(|| (early.clone(), start))
        };
        let mut earlies: Vec<(Early, Option<Start>)> = earlies.par_iter().filter_map(with_start).collect();
        // Of two uses in one method, the earlier is the one that starts the cycle.
        let rank = |start: Start| (!start.is_sure, start.site.map_or(u16::MAX, |site| site.pc));
        earlies.sort_by_key(|(early, start)| (start.is_none(), early.death.is_none(), start.map(rank)));

        let (mut groups, mut places) = (Vec::<Vec<_>>::new(), FxHashMap::default());
        for (early, start) in earlies {
            let place = early.classes().find_map(|class| places.get(&class).copied()).unwrap_or(groups.len());
            early.classes().for_each(|class| _ = places.entry(class).or_insert(place));
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push((early, start));
        }
        groups.into_par_iter().map(|earlies| Cycle { orders: self.orders(&earlies[0].0), earlies }).collect()
    }

    fn orders(&self, early: &Early) -> Vec<Order> {
        let ring: Vec<ClassId> = early.classes().collect();
        let members: FxHashSet<ClassId> = ring.iter().copied().collect();
        let order = |first: &ClassId| {
            let run = &self.by_class.get(first)?.run;
            let completed = run.paths.iter().find(|path| matches!(path.outcome, Outcome::Completed));
            let values = completed.iter().flat_map(|path| &path.statics).filter(|it| members.contains(&it.0.class));
            let (values, throws) = (values.cloned().collect(), run.always_throws().is_some());
            (throws || completed.is_some()).then_some(Order { first: *first, throws, values })
        };
        // The class that makes the access is the likeliest to fare well by going first.
        let firsts = ring[..1].iter().chain(ring[1..].iter().rev());
        let mut orders: Vec<Order> = firsts.filter_map(order).take(MOST_ORDERS).collect();

        let mut texts = FxHashMap::<FieldId, FxHashSet<String>>::default();
        for (field, value) in orders.iter().flat_map(|order| &order.values) {
            texts.entry(*field).or_default().insert(value.text.clone());
        }
        let rank: FxHashMap<ClassId, usize> = ring.iter().copied().zip(0..).collect();
        for order in &mut orders {
            order.values.retain(|(field, _)| texts[field].len() > 1 && !self.vm.field(*field).flags().is_synthetic());
            order.values.sort_by_key(|(field, _)| (rank[&field.class], field.index));
        }
        orders
    }
}
