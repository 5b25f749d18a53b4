//! Failures that only an object's exact class tells, and that the verifier leaves to run time: a call
//! through an interface that the class does not implement, and a cast to another loader's copy.

use rayon::prelude::*;

use super::flow::{Arguments, Conditions, Fate, Flow, Step, Value};
use crate::classfile::descriptor::{self, class_of};
use crate::classfile::{Instruction, Invoke};
use crate::vm::init::{Initializers, Known};
use crate::vm::link::Resolved;
use crate::vm::{Class, ClassId, Failure, Method, Site, Thrown, Vm};

/// How many calls deep an object is followed.
const MAX_CALL_DEPTH: usize = 4;

pub struct Mismatch {
    pub failure: Failure,
    /// From the throw outward, up to the own line.
    pub trace: Vec<Site>,
    /// Whether it happens whenever the own line runs.
    pub is_certain: bool,
}

struct Search<'a> {
    vm: &'a Vm<'a>,
    conditions: Conditions<'a>,
}

pub fn mismatches<'a>(initializers: &'a Initializers<'a>, own: &[ClassId]) -> Vec<Mismatch> {
    let search = Search { vm: initializers.vm, conditions: Conditions::new(initializers) };
    let methods = own.par_iter().flat_map_iter(|&class| search.vm.class(class).methods());
    methods.flat_map_iter(|method| search.in_method(method).unwrap_or_default()).collect()
}

impl Search<'_> {
    fn in_method(&self, method: Method) -> Option<Vec<Mismatch>> {
        let (vm, class) = (self.vm, method.class);
        let is_suspect = |instruction| self.foreign(class, instruction).or(self.twin(class, instruction)).is_some();
        method.code()?.instructions().find(|&(_, instruction)| is_suspect(instruction))?;
        let flow = self.conditions.flow(method.id, &Arguments::new())?;
        let at_step = |step: &Step| {
            if let Some(made) = self.foreign(class, step.instruction) {
                return self.follow(&flow, &Arguments::new(), Value::Result(step.pc), made, 0);
            }
            let target = self.twin(class, step.instruction)?;
            let Known::Object(exact) = self.conditions.known(&flow, &Arguments::new(), step.operands[0])? else {
                return None;
            };
            let failure = vm.check_twin_cast(exact, target).err()?;
            self.leave(&flow, step, Mismatch { failure, trace: Vec::new(), is_certain: true })
        };
        Some(flow.steps().filter_map(at_step).collect())
    }

    /// The class that an instruction makes, if a library has a say in its supertypes.
    fn foreign(&self, from: &Class, instruction: Instruction) -> Option<ClassId> {
        let Instruction::New(index) = instruction else { return None };
        let class = self.vm.resolve_class(from, index).ok()?;
        self.vm.supertypes(class).any(|supertype| !supertype.own && !supertype.is_jdk()).then_some(class)
    }

    /// The class that an instruction casts to, if two loaders have one of its name.
    fn twin(&self, from: &Class, instruction: Instruction) -> Option<ClassId> {
        let (Instruction::CheckCast(index), 2..) = (instruction, self.vm.program.loaders.len()) else { return None };
        let target = self.vm.class(self.vm.resolve_class(from, index).ok()?);
        let mut holders = self.vm.program_loaders().filter(|it| it.path.find_class(&target.name).next().is_some());
        holders.nth(1).map(|_| target.id)
    }

    /// The first call on `value`, an instance of exactly `class`, through an interface that it lacks.
    fn follow(
        &self,
        flow: &Flow,
        arguments: &Arguments,
        value: Value,
        class: ClassId,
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
                None if kind == Invoke::Interface && !vm.is_subtype(class, named) => {
                    let failure = Thrown::NotImplemented { receiver: class, interface: named }.into();
                    Mismatch { failure, trace: Vec::new(), is_certain: true }
                }
                None => return None,
                Some(parameter) => {
                    let wanted = class_of(descriptor::parameters(reference.descriptor).nth(parameter)?)?;
                    let wanted = vm.load(flow.method.class.loader, wanted).ok()?;
                    if vm.is_subtype(class, wanted) || depth == MAX_CALL_DEPTH {
                        return None;
                    }
                    let passed = self.conditions.passed(flow, arguments, step);
                    let (inner, value) = (self.conditions.flow(callee, &passed)?, Value::Parameter(position as u16));
                    match self.follow(&inner, &passed, value, class, depth + 1) {
                        Some(mismatch) => mismatch,
                        // What is kept in a field of that type is there to be called.
                        None if inner.uses_of(value).any(|it| {
                            matches!(it.instruction, Instruction::PutField(_) | Instruction::PutStatic(_))
                        }) =>
                        {
                            let failure = Thrown::NotImplemented { receiver: class, interface: wanted }.into();
                            Mismatch { failure, trace: Vec::new(), is_certain: false }
                        }
                        None => return None,
                    }
                }
            };
            mismatch.is_certain &= depth == 0 || flow.is_on_every_path(step.pc);
            self.leave(flow, step, mismatch)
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
