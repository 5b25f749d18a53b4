//! What stands between a call and what it leads to: conditions, arguments and handlers.

use super::graph::{Graph, Node, Strength};
use super::search::Hop;
use crate::analysis::flow::{Arguments, Conditions, Fate, Flow, Step, Value, callee};
use crate::classfile::{Handler, Instruction, Invoke};
use crate::vm::init::Known;
use crate::vm::{ClassId, MethodId, Site, Vm};

pub struct Guards<'a> {
    pub vm: &'a Vm<'a>,
    pub graph: Graph<'a>,
    pub conditions: Conditions<'a>,
}

/// How sure a path is, once the constants of its first call have been carried down it.
#[derive(Clone, Copy)]
pub struct Grade {
    /// That of the weakest edge.
    pub strength: Strength,
    /// How many instructions after the first are not on every normal path of their method.
    pub branches: usize,
}

impl Guards<'_> {
    /// `hops` run from a caller down toward the failure. The lower ones have been found passable
    /// with no constants, so the walk ends where the constants do.
    pub fn can_take(&self, hops: &[Hop]) -> bool {
        self.walk(hops, false).is_some()
    }

    /// `None` if the path cannot be taken.
    pub fn grade(&self, hops: &[Hop]) -> Option<Grade> {
        self.walk(hops, true)
    }

    fn walk(&self, hops: &[Hop], to_the_end: bool) -> Option<Grade> {
        let mut grade = Grade { strength: Strength::Certain, branches: 0 };
        let mut arguments = Arguments::new();
        let (mut named, mut is_initializing) = (None, false);
        for (place, hop) in hops.iter().enumerate() {
            let next = hops.get(place + 1).map(|hop| hop.node);
            let mut strength = hop.strength;
            match hop.node {
                Node::Method(_) if place > 0 && arguments.is_empty() && !to_the_end => break,
                Node::Method(method) => {
                    let Some(flow) = self.conditions.flow(method, &arguments) else {
                        (grade.branches, arguments, named) = (grade.branches + 1, Arguments::new(), None);
                        continue;
                    };
                    let step = flow.step(hop.pc).filter(|step| !self.is_cast_of_null(&flow, &arguments, step))?;
                    if next.is_some() && self.conditions.is_idle_lambda(&flow, &arguments, step) {
                        return None;
                    }
                    // The lambdas of a library's initializer are kept for later. The interpreter sees those that it runs.
                    is_initializing |= !flow.method.class.own && flow.method.name() == "<clinit>";
                    if is_initializing && matches!(step.instruction, Instruction::InvokeDynamic(_)) {
                        strength = strength.min(Strength::Loose);
                    }
                    grade.branches += usize::from(place > 0 && to_the_end && !flow.is_on_every_path(hop.pc));
                    let call = match (step.instruction, next) {
                        (Instruction::Invoke(_, index), Some(Node::Method(to) | Node::Selector(to))) => {
                            Some((index, to))
                        }
                        _ => None,
                    };
                    // A reflective call leads to a method too, but not with its own operands.
                    let call = call
                        .filter(|&(_, to)| flow.member(step).is_some_and(|it| it.name == self.vm.method(to).name()));
                    named = call.and_then(|(index, _)| Some(self.vm.resolve_owner(flow.method.class, index).ok()?.1));
                    arguments = call.map(|_| self.conditions.passed(&flow, &arguments, step)).unwrap_or_default();
                }
                Node::Selector(resolved) => {
                    let receiver =
                        arguments.first().cloned().flatten().and_then(|known| self.conditions.as_object(known));
                    if let Some(target) = next
                        && self.selects(resolved, named, receiver, target)?
                    {
                        strength = Strength::Certain;
                    }
                }
                _ => arguments.clear(),
            }
            grade.strength = grade.strength.min(strength);
        }
        Some(grade)
    }

    /// Whether the receiver is known, and selects `target`. `None` if no receiver of this call can.
    fn selects(
        &self,
        resolved: MethodId,
        named: Option<ClassId>,
        receiver: Option<Known>,
        target: Node,
    ) -> Option<bool> {
        let vm = self.vm;
        let class = if let Node::Unselectable { receiver, .. } = target { Some(receiver) } else { target.class() };
        let is_related = |(class, named)| {
            named == resolved.class
                || vm.is_subtype(class, named)
                || vm.is_subtype(named, class)
                || self.graph.objects_of(class).any(|made| vm.is_subtype(made, named))
        };
        match (receiver, target) {
            (Some(Known::Object(exact)), Node::Method(method)) => {
                (vm.select(exact, resolved, Invoke::Virtual) == Ok(method)).then_some(true)
            }
            (Some(Known::Object(exact)), _) => (class == Some(exact)).then_some(true),
            (Some(Known::Null), _) => None,
            _ => class.zip(named).is_none_or(is_related).then_some(false),
        }
    }

    /// These two resolve nothing for null. A cast of a value that must be of an absent class sees only that.
    fn is_cast_of_null(&self, flow: &Flow, arguments: &Arguments, step: &Step) -> bool {
        matches!(step.instruction, Instruction::CheckCast(_) | Instruction::InstanceOf(_))
            && self.conditions.known(flow, arguments, step.operands[0]) == Some(Known::Null)
    }

    pub fn can_run(&self, site: Site) -> bool {
        let flow = self.conditions.flow(site.method, &Arguments::new());
        flow.is_none_or(|flow| {
            flow.step(site.pc).is_some_and(|step| !self.is_cast_of_null(&flow, &Arguments::new(), step))
        })
    }

    pub fn is_unavoidable(&self, site: Site) -> bool {
        self.conditions.flow(site.method, &Arguments::new()).is_some_and(|flow| flow.is_on_every_path(site.pc))
    }

    /// Where the lambda that `site` makes is run, as far as this method tells: `None` if it is only kept.
    pub fn lambda_use(&self, site: Site) -> Option<Site> {
        let has_handlers = self.vm.method(site.method).code().is_some_and(|code| code.handlers().len() > 0);
        let Some(flow) = has_handlers.then(|| self.conditions.whole_flow(site.method)).flatten() else {
            return Some(site);
        };
        let mut uses = flow.uses_of(Value::Result(site.pc));
        match uses
            .find(|step| !matches!(step.instruction, Instruction::CheckCast(_)))
            .map(|step| (step.instruction, step.pc))
        {
            Some((Instruction::Invoke(..), pc)) => Some(Site { pc, ..site }),
            Some((Instruction::PutField(_) | Instruction::PutStatic(_) | Instruction::Return(_), _)) => None,
            _ => Some(site),
        }
    }

    pub fn fate(&self, site: Site, thrown: ClassId) -> Fate {
        let is_covered =
            self.vm.method(site.method).code().is_some_and(|code| code.handlers().any(|it| it.covers(site.pc)));
        let flow = is_covered.then(|| self.conditions.whole_flow(site.method)).flatten();
        flow.map_or(Fate::Escapes(thrown), |flow| flow.fate_of(self.vm, site.pc, thrown))
    }

    pub fn catches_everything(&self, site: Site, handler: Handler) -> bool {
        let caught = self.vm.class(site.method.class).file.pool.class(handler.catch_type);
        caught.is_none_or(|name| {
            matches!(
                name,
                "java/lang/Throwable" | "java/lang/Error" | "java/lang/Exception" | "java/lang/RuntimeException"
            )
        })
    }

    /// Whether the user wrote a handler that does nothing. Compilers write some too, for `switch`.
    pub fn swallows(&self, site: Site, handler: Handler) -> bool {
        let method = self.vm.method(site.method);
        let is_generated = method.class.flags.is_synthetic() || method.name().starts_with("$SWITCH_TABLE$");
        method.class.own
            && !is_generated
            && self.conditions.whole_flow(site.method).is_some_and(|flow| flow.does_nothing(handler))
    }

    /// Whether `site` makes a lambda or a callback for a helper that calls it only under a handler for `thrown`.
    pub fn is_run_under_handler(&self, site: Site, thrown: ClassId) -> bool {
        let is_guarded = || {
            let flow = self.conditions.flow(site.method, &Arguments::new())?;
            flow.step(site.pc)
                .filter(|step| matches!(step.instruction, Instruction::InvokeDynamic(_) | Instruction::New(_)))?;
            let lambda = Value::Result(site.pc);
            let is_helper = |step: &&Step| {
                matches!(step.instruction, Instruction::Invoke(..))
                    && flow.member(step).is_some_and(|it| it.name != "<init>")
            };
            let call = flow.uses_of(lambda).find(is_helper)?;
            let helper = callee(self.vm, &flow, call).filter(|helper| !helper.class.is_jdk())?;
            let inner = self.conditions.whole_flow(helper.id)?;
            let parameter = Value::Parameter(call.operands.iter().position(|&operand| operand == lambda)? as u16);
            let is_call_on_it = |step: &&Step| {
                matches!(step.instruction, Instruction::Invoke(Invoke::Interface, _)) && step.operands[0] == parameter
            };
            let mut calls = inner.steps().filter(is_call_on_it).peekable();
            calls.peek()?;
            Some(calls.all(|call| matches!(inner.fate_of(self.vm, call.pc, thrown), Fate::Recovered(_))))
        };
        is_guarded() == Some(true)
    }
}
