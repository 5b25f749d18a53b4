//! One control-flow graph and one abstract walk of a method.
//!
//! The walk says where each operand came from, and leaves out the branches and handlers that its
//! [`Facts`] rule out. What a value *is* gets worked out only when someone asks: see [`Conditions`].

mod conditions;
mod failures;
mod fields;
mod handlers;
mod lookup;
mod paths;
mod strings;
mod values;
mod walk;

pub use conditions::{Arguments, Conditions, callee, is_bound};
pub use handlers::Fate;
pub use lookup::{Lookup, as_class_name, class_name_in};

use std::sync::OnceLock;

use smallvec::SmallVec;

use crate::classfile::{Code, Handler, Instruction, MemberRef};
use crate::vm::Method;
use crate::vm::init::Known;

/// Where a value came from. `checkcast` passes its operand on unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// From different places on different paths.
    Unknown,
    Null,
    Int(i32),
    /// By position, not by slot. In an instance method 0 is `this`.
    Parameter(u16),
    /// What the instruction at this offset pushed.
    Result(u16),
    /// The exception that a handler was given.
    Caught,
}

pub struct Flow<'a> {
    pub method: Method<'a>,
    pub code: Code<'a>,
    steps: Vec<Step>,
    /// For each step, whether it is on every normal path.
    unavoidable: OnceLock<Vec<bool>>,
}

/// One instruction.
pub struct Step {
    pub pc: u16,
    pub instruction: Instruction,
    /// One for each value that it pops, the deepest first.
    pub operands: SmallVec<[Value; 2]>,
    live: bool,
    /// The steps that can follow it without an exception.
    next: SmallVec<[u16; 4]>,
    /// The handlers' first steps that it can throw to.
    caught_by: SmallVec<[u16; 4]>,
}

/// What is known beyond the method's own code. The defaults know nothing.
pub trait Facts {
    /// Asked only of the operands of branches.
    fn known(&self, _flow: &Flow, _value: Value) -> Option<Known> {
        None
    }

    /// False if the next instruction never runs after this one.
    fn completes(&self, _flow: &Flow, _step: &Step) -> bool {
        true
    }

    fn may_throw_to(&self, _flow: &Flow, _step: &Step, _handler: Handler) -> bool {
        true
    }
}

/// Knows nothing, so only literal constants decide a branch.
pub struct NoFacts;

impl Facts for NoFacts {}

impl<'a> Flow<'a> {
    /// `None` for a method with no code, or with code that does not verify.
    pub fn of(method: Method<'a>, facts: &dyn Facts) -> Option<Flow<'a>> {
        walk::walk(method, facts)
    }

    /// The instructions that can run, in the order of their offsets.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.live)
    }

    /// The instruction at `pc`, if it can run.
    pub fn step(&self, pc: u16) -> Option<&Step> {
        Some(&self.steps[self.index_of(pc)?]).filter(|step| step.live)
    }

    /// The instruction that pushed a value.
    pub fn source_of(&self, value: Value) -> Option<&Step> {
        if let Value::Result(pc) = value { self.step(pc) } else { None }
    }

    /// The length of an array that is made here, as for a call with variable arguments.
    pub fn length_of(&self, array: Value) -> Option<usize> {
        let step = self.source_of(array)?;
        let (Instruction::NewReferenceArray(_), &[Value::Int(length)]) = (step.instruction, &step.operands[..]) else {
            return None;
        };
        usize::try_from(length).ok()
    }

    /// The name of the method or field that a value came from, with that instruction.
    pub fn result_of(&self, value: Value) -> Option<(&'a str, &Step)> {
        let step = self.source_of(value)?;
        Some((self.member(step)?.name, step))
    }

    /// The instructions that take a value as an operand.
    pub fn uses_of(&self, value: Value) -> impl Iterator<Item = &Step> {
        self.steps().filter(move |step| step.operands.contains(&value))
    }

    /// The field or method that an instruction names.
    pub fn member(&self, step: &Step) -> Option<MemberRef<'a>> {
        use Instruction as I;
        match step.instruction {
            I::GetStatic(index)
            | I::PutStatic(index)
            | I::GetField(index)
            | I::PutField(index)
            | I::Invoke(_, index) => self.method.class.file.pool.member(index),
            _ => None,
        }
    }

    fn index_of(&self, pc: u16) -> Option<usize> {
        self.steps.binary_search_by_key(&pc, |step| step.pc).ok()
    }
}
