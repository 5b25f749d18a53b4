//! Runs each initializer again without the inputs that it asked for.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Surveyor, Trip, own_statement};
use crate::analysis::flow::{Flow, NoFacts};
use crate::classfile::{Constant, Instruction};
use crate::vm::init::{Death, EventKind, Input, Stack, Trial};
use crate::vm::{Class, ClassId, Site, Vm};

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
        let is_property = |input: &Input| matches!(input, Input::Property(_));
        let asks_for_properties = found.iter().any(|trip| trip.run.inputs().iter().any(is_property));
        let set = if asks_for_properties { properties_set_by_own_code(self.vm) } else { FxHashSet::default() };
        found.par_iter().filter_map(|trip| self.fragility(trip, &set, &forced)).collect()
    }

    fn throw_without(&self, class: ClassId, absent: Vec<Input>) -> Option<Arc<Death>> {
        let trial = Some(without(&absent)).filter(|_| !absent.is_empty())?;
        self.sure_throw(class, &trial, &self.initializers.run(class, &trial))
    }

    fn fragility(&self, trip: &Trip, set: &FxHashSet<String>, forced: &FxHashSet<ClassId>) -> Option<Fragility> {
        let mut inputs = trip.run.inputs();
        inputs.retain(|input| !matches!(input, Input::Property(name) if set.contains(name)));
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

/// The constant names in calls of `System.setProperty`, and of `put` beside `System.getProperties`.
fn properties_set_by_own_code(vm: &Vm) -> FxHashSet<String> {
    let names = |(name, loader, _)| {
        let class = vm.class(vm.load(loader, name).ok()?);
        let pool = &class.file.pool;
        let is_setter = |index| {
            pool.member(index)
                .is_some_and(|it| it.class == SYSTEM && matches!(it.name, "setProperty" | "getProperties"))
        };
        (pool.classes().any(|it| it == SYSTEM) && (1..pool.count()).any(is_setter)).then(|| properties_set_by(class))
    };
    vm.own_classes().into_par_iter().filter_map(names).flatten_iter().collect()
}

const SYSTEM: &str = "java/lang/System";

fn properties_set_by(class: &Class) -> Vec<String> {
    let (pool, mut names) = (&class.file.pool, Vec::new());
    for method in class.methods() {
        let flow = OnceLock::new();
        for (pc, instruction) in method.code().into_iter().flat_map(|code| code.instructions()) {
            let Instruction::Invoke(_, index) = instruction else { continue };
            let key = match pool.member(index).map(|callee| (callee.class, callee.name)) {
                Some((SYSTEM, "setProperty")) => 0,
                Some(("java/util/Properties", "setProperty" | "put" | "putIfAbsent")) => 1,
                _ => continue,
            };
            let flow = flow.get_or_init(|| Flow::of(method, &NoFacts)).as_ref();
            let source = flow.and_then(|flow| flow.source_of(*flow.step(pc)?.operands.get(key)?));
            if let Some(Instruction::Ldc(index)) = source.map(|step| step.instruction)
                && let Some(Constant::String(text)) = pool.get(index)
            {
                names.push(pool.text(text).to_owned());
            }
        }
    }
    names
}
