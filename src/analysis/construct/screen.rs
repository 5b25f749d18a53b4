//! Picks the classes whose supertypes' constructors can call code that reads one of their fields.
//!
//! It ignores guards and order, so that its facts about a method serve every class.

use std::sync::Arc;

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use super::life::{Call, MAX_METHODS, is_trait_initializer};
use crate::analysis::flow::{Flow, NoFacts, Value};
use crate::classfile::{Instruction, Invoke};
use crate::vm::{Class, ClassId, Method, MethodId, Vm};

pub struct Screen<'a> {
    pub(super) vm: &'a Vm<'a>,
    /// By method, and by which of its parameters is the object.
    summaries: DashMap<(MethodId, u16), Arc<Summary>, FxBuildHasher>,
}

/// What a method does with the object.
#[derive(Default)]
struct Summary {
    calls: Vec<Call>,
    /// The own classes whose fields it reads.
    reads: Vec<ClassId>,
}

impl<'a> Screen<'a> {
    pub fn new(vm: &'a Vm<'a>) -> Self {
        Screen { vm, summaries: DashMap::default() }
    }

    pub(super) fn is_called_early(&self, class: &Class) -> bool {
        let vm = self.vm;
        let has_state =
            |class: &Class| class.file.fields.iter().any(|it| !it.flags.is_static() && !it.flags.is_synthetic());
        if !vm.superclasses(class.id).take_while(|it| it.own).any(has_state) {
            return false;
        }
        // Each method to look at, with the class whose constructor it runs in.
        let mut found: Vec<(MethodId, u16, ClassId)> =
            self.inherited_constructors(class).map(|method| (method, 0, method.class)).collect();
        for next in 0..MAX_METHODS {
            let Some(&(method, this, during)) = found.get(next) else { return false };
            let summary = self.summary(method, this);
            let is_below = |class: ClassId| class != during && vm.is_subtype(class, during);
            if summary.reads.iter().any(|&owner| is_below(owner) || owner == during && is_below(method.class)) {
                return true;
            }
            for call in &summary.calls {
                let Some(target) = call.target(vm, class.id) else { continue };
                let is_constructor = target.is_constructor() || is_trait_initializer(target);
                let visit = (target.id, call.this, if is_constructor { target.class.id } else { during });
                if !found.contains(&visit) {
                    found.push(visit);
                }
            }
        }
        true
    }

    /// The constructors of its supertypes that a class's own constructors call.
    fn inherited_constructors(&self, class: &'a Class) -> impl Iterator<Item = MethodId> {
        let vm = self.vm;
        let code = class.methods().filter(|it| it.is_constructor()).filter_map(|it| it.code());
        code.flat_map(|code| code.references()).filter_map(move |(_, instruction)| {
            let Instruction::Invoke(Invoke::Special | Invoke::Static, index) = instruction else { return None };
            let callee = class.file.pool.member(index)?;
            let is_inherited = callee.name == "<init>" && Some(callee.class) == class.file.super_name();
            let is_wanted = is_inherited && callee.class != "java/lang/Object" || callee.name == "$init$";
            is_wanted.then(|| vm.resolve_method(class, index).ok())?
        })
    }

    fn summary(&self, method: MethodId, this: u16) -> Arc<Summary> {
        if let Some(known) = self.summaries.get(&(method, this)) {
            return known.clone();
        }
        let summary = Arc::new(summarize(self.vm, self.vm.method(method), this).unwrap_or_default());
        self.summaries.insert((method, this), summary.clone());
        summary
    }
}

fn summarize(vm: &Vm, method: Method, this: u16) -> Option<Summary> {
    let (flow, mut summary) = (Flow::of(method, &NoFacts)?, Summary::default());
    for step in flow.uses_of(Value::Parameter(this)) {
        match step.instruction {
            Instruction::GetField(index) => {
                let owner = vm.resolve_field(method.class, index).map(|field| field.class);
                summary.reads.extend(owner.ok().filter(|&owner| vm.class(owner).own));
            }
            _ => summary.calls.extend(Call::at(vm, &flow, step, this)),
        }
    }
    Some(summary)
}
