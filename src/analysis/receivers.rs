//! Failures that only an object's exact class tells, and that linking leaves to run time: a call through
//! an interface that the class does not implement, a call of a method that a lambda leaves open, and a
//! cast to another loader's copy.

use rayon::prelude::*;

use super::flow::{Arguments, Conditions, Fate, Flow, Step, Value};
use super::reach::Reach;
use crate::classfile::descriptor::{self, class_of};
use crate::classfile::{Constant, Instruction, Invoke};
use crate::vm::init::{Initializers, Known};
use crate::vm::link::Resolved;
use crate::vm::{Class, ClassId, Failure, Method, MethodId, Site, Thrown, Vm};

/// How many calls deep an object is followed.
const MAX_CALL_DEPTH: usize = 4;

pub struct Mismatch {
    pub failure: Failure,
    /// From the throw outward, up to the own line.
    pub trace: Vec<Site>,
    /// Whether it happens whenever the own line runs.
    pub is_certain: bool,
}

/// What is followed.
enum Object {
    Of(ClassId),
    Lambda { from: ClassId, interface: ClassId, left_open: Vec<MethodId> },
}

struct Search<'s, 'a> {
    vm: &'a Vm<'a>,
    reach: &'s Reach<'a>,
    conditions: Conditions<'a>,
}

/// Whether an own class is worth a search. Few are.
pub fn is_suspect(vm: &Vm, class: &Class) -> bool {
    vm.unproven_methods(class.id).next().is_some() || !suspects(vm, class).is_empty()
}

/// The constants that make a lambda with an open method, or name a class that two loaders have.
fn suspects(vm: &Vm, class: &Class) -> Vec<u16> {
    let pool = &class.file.pool;
    let mut suspects: Vec<u16> = pool.call_sites().filter(|&index| lambda(vm, class, index).is_some()).collect();
    if vm.program.loaders.len() > 1 {
        suspects.extend((1..pool.count()).filter(|&index| twin(vm, class, index).is_some()));
    }
    suspects
}

pub fn mismatches<'a>(initializers: &'a Initializers<'a>, reach: &Reach<'a>, suspects: &[ClassId]) -> Vec<Mismatch> {
    let search = Search { vm: initializers.vm, reach, conditions: Conditions::new(initializers) };
    suspects.par_iter().flat_map_iter(|&class| search.in_class(search.vm.class(class))).collect()
}

impl Mismatch {
    fn new(thrown: Thrown, is_certain: bool) -> Mismatch {
        Mismatch { failure: thrown.into(), trace: Vec::new(), is_certain }
    }
}

impl Search<'_, '_> {
    fn in_class(&self, class: &Class) -> Vec<Mismatch> {
        let mut found = Vec::new();
        for flow in self.vm.unproven_methods(class.id).filter_map(|it| self.conditions.flow(it.id, &Arguments::new())) {
            found.extend(flow.steps().filter_map(|step| self.unimplemented(&flow, step)));
        }
        let suspects = suspects(self.vm, class);
        let is_suspect = |(_, instruction): (u16, Instruction)| matches!(instruction, Instruction::InvokeDynamic(at) | Instruction::CheckCast(at) if suspects.contains(&at));
        let has_suspect =
            |it: &Method| !suspects.is_empty() && it.code().is_some_and(|it| it.instructions().any(is_suspect));
        for flow in class.methods().filter(has_suspect).filter_map(|it| self.conditions.flow(it.id, &Arguments::new()))
        {
            found.extend(flow.steps().filter_map(|step| match step.instruction {
                Instruction::InvokeDynamic(index) => self.left_open(&flow, step, &lambda(self.vm, class, index)?),
                Instruction::CheckCast(index) => self.twin_cast(&flow, step, twin(self.vm, class, index)?),
                _ => None,
            }));
        }
        found
    }

    /// What comes of the object that `step` makes or gets, if a library has a say in its supertypes.
    fn unimplemented(&self, flow: &Flow, step: &Step) -> Option<Mismatch> {
        let (vm, value, none) = (self.vm, Value::Result(step.pc), Arguments::new());
        let declared = || {
            let kind = flow.member(step)?.descriptor;
            let name = class_of(if kind.starts_with('(') { descriptor::result(kind) } else { kind })?;
            vm.load(flow.method.class.loader, name).ok().filter(|&class| !vm.class(class).is_interface())
        };
        flow.uses_of(value).next()?;
        let (class, is_exact) = match self.conditions.known(flow, &none, value) {
            Some(Known::Object(class)) => (class, true),
            Some(Known::Null) => return None,
            _ => declared().map(|class| (class, vm.class(class).flags.is_final()))?,
        };
        vm.supertypes(class).find(|supertype| !supertype.own && !supertype.is_jdk())?;
        let mismatch = self.follow(flow, &none, value, &Object::Of(class), 0)?;
        Some(Mismatch { is_certain: mismatch.is_certain && is_exact, ..mismatch })
    }

    /// A call of a method that the lambda of `step` leaves open: one that it surely meets, or else any.
    fn left_open(&self, flow: &Flow, step: &Step, lambda: &Object) -> Option<Mismatch> {
        let &Object::Lambda { from, interface, ref left_open } = lambda else { return None };
        self.follow(flow, &Arguments::new(), Value::Result(step.pc), lambda, 0).or_else(|| {
            let resolved = *left_open.iter().find(|&&method| self.reach.is_called(method))?;
            self.leave(flow, step, Mismatch::new(Thrown::AbstractInLambda { from, interface, resolved }, false))
        })
    }

    fn twin_cast(&self, flow: &Flow, step: &Step, target: ClassId) -> Option<Mismatch> {
        let Known::Object(exact) = self.conditions.known(flow, &Arguments::new(), step.operands[0])? else {
            return None;
        };
        let failure = self.vm.check_twin_cast(exact, target).err()?;
        self.leave(flow, step, Mismatch { failure, trace: Vec::new(), is_certain: true })
    }

    /// The first call on `value`, which is `object`, that fails.
    fn follow(
        &self,
        flow: &Flow,
        arguments: &Arguments,
        value: Value,
        object: &Object,
        depth: usize,
    ) -> Option<Mismatch> {
        let vm = self.vm;
        // Behind a cast or a test, the code knows what it has.
        let is_test = |step: &&Step| matches!(step.instruction, Instruction::CheckCast(_) | Instruction::InstanceOf(_));
        flow.uses_of(value).take_while(|step| !is_test(step)).find_map(|step| {
            let Instruction::Invoke(kind, index) = step.instruction else { return None };
            let (reference, named) = vm.resolve_owner(flow.method.class, index).ok()?;
            let Resolved::Method(callee) = vm.link_instruction(flow.method, step.instruction).ok()?.resolved else {
                return None;
            };
            let position = step.operands.iter().position(|&operand| operand == value)?;
            let mut mismatch = match position.checked_sub((kind != Invoke::Static).into()) {
                None if kind == Invoke::Interface => Mismatch::new(self.call_on(object, named, callee)?, true),
                Some(parameter) if depth < MAX_CALL_DEPTH => {
                    let wanted = class_of(descriptor::parameters(reference.descriptor).nth(parameter)?)?;
                    let wanted = vm.load(flow.method.class.loader, wanted).ok()?;
                    let passed = || self.conditions.passed(flow, arguments, step);
                    self.pass(callee, passed, (position as u16, wanted), object, depth + 1)?
                }
                _ => return None,
            };
            mismatch.is_certain &= depth == 0 || flow.is_on_every_path(step.pc);
            self.leave(flow, step, mismatch)
        })
    }

    /// What `invokeinterface` throws for this receiver.
    fn call_on(&self, object: &Object, named: ClassId, resolved: MethodId) -> Option<Thrown> {
        match *object {
            Object::Of(receiver) => {
                (!self.vm.is_subtype(receiver, named)).then_some(Thrown::NotImplemented { receiver, interface: named })
            }
            Object::Lambda { from, interface, ref left_open } => {
                left_open.contains(&resolved).then_some(Thrown::AbstractInLambda { from, interface, resolved })
            }
        }
    }

    /// Follows `object` into `callee`, which takes it at this position and as this type.
    fn pass(
        &self,
        callee: MethodId,
        arguments: impl FnOnce() -> Arguments,
        (position, wanted): (u16, ClassId),
        object: &Object,
        depth: usize,
    ) -> Option<Mismatch> {
        if matches!(*object, Object::Of(class) if self.vm.is_subtype(class, wanted)) {
            return None;
        }
        let (arguments, value) = (arguments(), Value::Parameter(position));
        let flow = self.conditions.flow(callee, &arguments)?;
        self.follow(&flow, &arguments, value, object, depth).or_else(|| {
            // What is kept in a field of that type is there to be called.
            let &Object::Of(receiver) = object else { return None };
            flow.uses_of(value)
                .find(|it| matches!(it.instruction, Instruction::PutField(_) | Instruction::PutStatic(_)))?;
            Some(Mismatch::new(Thrown::NotImplemented { receiver, interface: wanted }, false))
        })
    }

    /// Adds the frame of `step`, unless a handler there recovers.
    fn leave(&self, flow: &Flow, step: &Step, mut mismatch: Mismatch) -> Option<Mismatch> {
        let thrown = self.vm.core_class(mismatch.failure.class_name(self.vm.jdk.release)?).ok()?;
        let fate = self.conditions.whole_flow(flow.method.id)?.fate_of(self.vm, step.pc, thrown);
        mismatch.trace.push(Site { method: flow.method.id, pc: step.pc });
        (!matches!(fate, Fate::Recovered(_))).then_some(mismatch)
    }
}

/// The lambda that the constant at `index` makes, if it leaves a method open.
fn lambda(vm: &Vm, from: &Class, index: u16) -> Option<Object> {
    let Constant::InvokeDynamic { descriptor, .. } = from.file.pool.get(index)? else { return None };
    let interface = vm.load(from.loader, class_of(descriptor::result(descriptor))?).ok()?;
    vm.supertypes(interface).find(|supertype| !supertype.own && !supertype.is_jdk())?;
    let left_open = vm.left_open_by(from, &vm.resolve_call_site(from, index).ok()?);
    (!left_open.is_empty()).then_some(Object::Lambda { from: from.id, interface, left_open })
}

/// The class at `index`, if two loaders have one of its name.
fn twin(vm: &Vm, from: &Class, index: u16) -> Option<ClassId> {
    let name = from.file.pool.class(index)?;
    vm.program_loaders().filter(|it| it.path.find_class(name).next().is_some()).nth(1)?;
    vm.resolve_class(from, index).ok()
}
