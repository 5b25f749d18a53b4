//! What values are on this class path, and so which branches and handlers can run.
//!
//! There is no list of `isPresent` helpers: a computation from constants goes to the interpreter,
//! and any other small callee is walked with the constants that it is given.

use std::sync::Arc;

use dashmap::DashMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::failures::Throwers;
use super::values::OPTIONAL;
use super::{Facts, Flow, Step, Value, class_name_in, fields};
use crate::classfile::{Instruction, Invoke};
use crate::vm::init::{Expression, Initializers, Known};
use crate::vm::link::Resolved;
use crate::vm::{FieldId, Method, MethodId, Site, Vm};

/// How many calls deep a callee is walked to learn what it returns.
pub(super) const MAX_CALL_DEPTH: u8 = 3;
/// How many instructions back a value is traced.
pub(super) const MAX_VALUE_DEPTH: u8 = 8;
/// Probes and getters are short. Longer callees are not walked for their result.
pub(super) const MAX_CALLEE_BYTES: usize = 300;

/// What is known of each argument, the receiver first. Empty if nothing is.
pub type Arguments = Vec<Option<Known>>;

type Cache<K, V> = DashMap<K, V, FxBuildHasher>;

pub struct Conditions<'a> {
    vm: &'a Vm<'a>,
    pub(super) initializers: &'a Initializers<'a>,
    /// The call depth is in the key, as it bounds what a flow knows.
    flows: Cache<(MethodId, Arguments, u8), Option<Arc<Flow<'a>>>>,
    whole_flows: Cache<MethodId, Option<Arc<Flow<'a>>>>,
    avoided: Cache<MethodId, Option<Arc<FxHashSet<u16>>>>,
    probes: Cache<MethodId, bool>,
    failing: Cache<(MethodId, u8), bool>,
    writers: Cache<FieldId, Option<Arc<[MethodId]>>>,
}

/// The facts for one call of a method.
pub(super) struct Call<'c, 'a> {
    pub conditions: &'c Conditions<'a>,
    pub vm: &'a Vm<'a>,
    pub arguments: &'c [Option<Known>],
    pub depth: u8,
}

impl<'a> Conditions<'a> {
    pub fn new(initializers: &'a Initializers<'a>) -> Self {
        let (flows, whole_flows, avoided, probes, failing, writers) = Default::default();
        Conditions { vm: initializers.vm, initializers, flows, whole_flows, avoided, probes, failing, writers }
    }

    /// The part of a method that can run here, when it is given these arguments.
    pub fn flow(&self, method: MethodId, arguments: &Arguments) -> Option<Arc<Flow<'a>>> {
        self.flow_at_depth(method, arguments, 0)
    }

    /// A method with all of its branches and handlers.
    pub fn whole_flow(&self, method: MethodId) -> Option<Arc<Flow<'a>>> {
        remember(&self.whole_flows, method, || Flow::of(self.vm.method(method), &Throwers(self.vm)).map(Arc::new))
    }

    /// Frees them. They are made again if they are asked for.
    pub fn forget_whole_flows(&self) {
        self.whole_flows.clear();
    }

    pub fn known(&self, flow: &Flow, arguments: &Arguments, value: Value) -> Option<Known> {
        self.as_object(self.call(arguments, 0).known(flow, value)?)
    }

    /// Whether running the method shows what its flow cannot: that a loop or a stream keeps it from `site`.
    pub fn is_avoided(&self, site: Site) -> bool {
        let avoided = || {
            let flow = self.flow(site.method, &Arguments::new())?;
            flow.steps().find(|step| step.next.len() + step.caught_by.len() > 1)?;
            let visited = self.initializers.visited(flow.method)?;
            let outside_handlers = flow.after(0, |_| false).into_iter().map(|step| step.pc);
            Some(Arc::new(outside_handlers.filter(|pc| !visited.contains(pc)).collect()))
        };
        remember(&self.avoided, site.method, avoided).is_some_and(|avoided| avoided.contains(&site.pc))
    }

    /// Whether `step` makes a lambda for an `Optional` that is empty, and so never calls it.
    pub fn is_idle_lambda(&self, flow: &Flow, arguments: &Arguments, step: &Step) -> bool {
        let is_idle = |call: &Step| {
            flow.member(call)
                .is_some_and(|it| it.class == OPTIONAL && matches!(it.name, "ifPresent" | "map" | "flatMap" | "filter"))
                && self.call(arguments, 0).is_empty_optional(flow, call.operands[0], MAX_VALUE_DEPTH) == Some(true)
        };
        matches!(step.instruction, Instruction::InvokeDynamic(_))
            && flow.uses_of(Value::Result(step.pc)).next().is_some_and(is_idle)
    }

    /// Whether a method names or uses something that is absent.
    pub(super) fn is_probe(&self, method: Method) -> bool {
        let (vm, class) = (self.vm, method.class);
        let misses = |(_, instruction)| match instruction {
            Instruction::Ldc(index)
                if class_name_in(class, index).is_some_and(|name| vm.locate(class.loader, &name).is_none()) =>
            {
                true
            }
            _ => vm.link_instruction(method, instruction).is_err(),
        };
        remember(&self.probes, method.id, || method.code().is_some_and(|code| code.references().any(misses)))
    }

    /// Whether an instruction fails to link in this method, or within so many calls of it.
    pub(super) fn may_fail(&self, method: Method, calls: u8) -> bool {
        let fails = |(_, instruction)| match self.vm.link_instruction(method, instruction).map(|it| it.resolved) {
            Ok(Resolved::Method(callee)) => calls > 0 && self.may_fail(self.vm.method(callee), calls - 1),
            Ok(_) => false,
            Err(_) => true,
        };
        let scan = || method.code().is_some_and(|code| code.references().any(fails));
        !method.class.is_jdk() && remember(&self.failing, (method.id, calls), scan)
    }

    pub(super) fn writers(&self, field: FieldId) -> Option<Arc<[MethodId]>> {
        remember(&self.writers, field, || fields::writers(self.vm, self, self.vm.field(field)).map(Arc::from))
    }

    /// Turns an enum constant into an object of its exact class.
    pub fn as_object(&self, known: Known) -> Option<Known> {
        if let Known::Enum(field) = known {
            self.initializers.evaluate(&Expression::Static(field))
        } else {
            Some(known)
        }
    }

    /// What is known of the arguments that `step` passes.
    pub fn passed(&self, flow: &Flow, arguments: &Arguments, step: &Step) -> Arguments {
        self.call(arguments, 0).passed(flow, step)
    }

    pub(super) fn call<'c>(&'c self, arguments: &'c [Option<Known>], depth: u8) -> Call<'c, 'a> {
        Call { conditions: self, vm: self.vm, arguments, depth }
    }

    pub(super) fn flow_at_depth(&self, method: MethodId, arguments: &Arguments, depth: u8) -> Option<Arc<Flow<'a>>> {
        let walk = || Flow::of(self.vm.method(method), &self.call(arguments, depth)).map(Arc::new);
        remember(&self.flows, (method, arguments.clone(), depth), walk)
    }
}

/// No guard is held while `compute` runs, as it may come back to this cache.
fn remember<K: Eq + std::hash::Hash, V: Clone>(cache: &Cache<K, V>, key: K, compute: impl FnOnce() -> V) -> V {
    if let Some(known) = cache.get(&key) {
        return known.clone();
    }
    let value = compute();
    cache.insert(key, value.clone());
    value
}

/// The method that a call resolves to.
pub fn callee<'a>(vm: &'a Vm, flow: &Flow, step: &Step) -> Option<Method<'a>> {
    match step.instruction {
        Instruction::Invoke(..) => match vm.link_instruction(flow.method, step.instruction).ok()?.resolved {
            Resolved::Method(method) => Some(vm.method(method)),
            _ => None,
        },
        _ => None,
    }
}

/// Whether nothing can override what `step` calls.
pub fn is_bound(step: &Step, callee: Method) -> bool {
    let cannot_be_overridden =
        callee.flags().is_private() || callee.flags().is_final() || callee.class.flags.is_final();
    cannot_be_overridden || matches!(step.instruction, Instruction::Invoke(Invoke::Static | Invoke::Special, _))
}
