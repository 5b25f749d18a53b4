//! Verification by type inference (JVMS 25 §4.10.2), for class files without stack maps.
//!
//! Like libverify, it keeps a frame for every instruction and sweeps the code until none changes.
//! Frames at block starts alone would give the same types, but load fewer classes.

use std::ops::Range;

use super::join::Purpose;
use super::subroutine::Subroutines;
use super::types::Type;
use super::{Checked, Verifier, refuse};
use crate::classfile::{Code, Instruction, Invoke};

/// A frame whose types lie in `Verifier::slots`, where they never change and so can be shared.
#[derive(Clone)]
pub(super) struct State {
    pub locals: Range<usize>,
    pub stack: Range<usize>,
    pub this_uninitialized: bool,
    pub subroutines: Subroutines,
}

pub(super) struct Step {
    pub pc: u16,
    pub instruction: Instruction,
    /// `None` until it is reached.
    pub state: Option<State>,
    pub changed: bool,
    /// For a `jsr`, the step whose `ret` comes back to it.
    pub returned_from: Option<usize>,
}

impl<'a> Verifier<'a> {
    pub(super) fn infer_types(&mut self, code: Code<'a>) -> Checked {
        self.check_static_constraints(code)?;
        // libverify looks at the size of the stack only when an instruction is done.
        let max_stack = std::mem::replace(&mut self.max_stack, usize::MAX);
        self.slots.clear();
        self.slots.extend(&self.frame.locals);
        let (locals, this_uninitialized) = (0..self.slots.len(), self.frame.this_uninitialized);
        self.merge(0, State { locals, stack: 0..0, this_uninitialized, subroutines: Subroutines::default() })?;
        while let Some(first) = self.steps.iter().position(|step| step.changed) {
            self.charge(self.steps.len())?;
            for at in first..self.steps.len() {
                if std::mem::take(&mut self.steps[at].changed)
                    && let Some(before) = self.steps[at].state.clone()
                {
                    let after = self.run(at, &before)?;
                    if after.stack.len() > max_stack {
                        return refuse("Stack size too large");
                    }
                    self.flow_on(at, before, after)?;
                }
            }
        }
        Ok(())
    }

    /// The state after one instruction.
    fn run(&mut self, at: usize, before: &State) -> Checked<State> {
        let instruction = self.steps[at].instruction;
        self.site.pc = self.steps[at].pc;
        self.charge(before.locals.len() + before.stack.len() + self.handlers.len())?;
        self.check_size(self.slots.len())?;
        self.slots[before.locals.clone()].clone_into(&mut self.frame.locals);
        self.slots[before.stack.clone()].clone_into(&mut self.frame.stack);
        (self.frame.this_uninitialized, self.locals_changed) = (before.this_uninitialized, false);
        self.deferred.clear();
        match instruction {
            Instruction::Jsr(entry) => self.push(Type::return_address(entry))?,
            Instruction::Ret(local) => drop(self.return_address(local)?),
            Instruction::New(_) => self.forget_earlier_object().and_then(|()| self.apply(instruction))?,
            _ => self.apply(instruction)?,
        }
        while let Some((value, expected)) = self.deferred.pop() {
            if !self.is_assignable(value, expected)? {
                return refuse(self.incompatible(instruction, before, value));
            }
        }
        let subroutines = self.subroutines_after(instruction, before)?;
        let mut keep = |types: &[Type]| {
            self.slots.extend(types);
            self.slots.len() - types.len()..self.slots.len()
        };
        let locals = if self.locals_changed { keep(&self.frame.locals) } else { before.locals.clone() };
        let stack = keep(&self.frame.stack);
        Ok(State { locals, stack, this_uninitialized: self.frame.this_uninitialized, subroutines })
    }

    /// What a `new` made the last time round must not pass for what it makes now.
    fn forget_earlier_object(&mut self) -> Checked {
        let object = Type::uninitialized(self.site.pc);
        if self.frame.stack.contains(&object) {
            return refuse("Uninitialized object on stack at creating point");
        }
        self.initialize(object, Type::TOP);
        Ok(())
    }

    /// libverify's words for an operand of the wrong class.
    fn incompatible(&mut self, instruction: Instruction, before: &State, value: Type) -> &'static str {
        match instruction {
            Instruction::Throw => "Can only throw Throwable objects",
            Instruction::GetField(_) => "Incompatible type for getting or setting field",
            Instruction::Invoke(invoke, index) => {
                let slots = self.types.reference(index).map_or(0, |method| method.shape.slots);
                let below = before.stack.end - slots as usize;
                match invoke != Invoke::Static && self.slots[below - 1] == value {
                    true if invoke == Invoke::Special => "Incompatible object argument for invokespecial",
                    true => "Incompatible object argument for function call",
                    false => "Incompatible argument to function",
                }
            }
            _ => "Bad type in putfield/putstatic",
        }
    }

    /// Merges into the handlers, and then into each instruction that can come next.
    fn flow_on(&mut self, at: usize, mut before: State, mut after: State) -> Checked {
        let instruction = self.steps[at].instruction;
        if matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_)) {
            (before, after) = (self.without_new_objects(before), self.without_new_objects(after));
        }
        for index in 0..self.handlers.len() {
            let (handler, caught) = self.handlers[index];
            if handler.covers(self.site.pc) {
                self.slots.push(caught);
                let (to, stack) = (self.step_at(handler.target), self.slots.len() - 1..self.slots.len());
                self.merge(to, State { stack: stack.clone(), ..before.clone() })?;
                // A constructor may throw before or after it has initialized its object.
                if matches!(instruction, Instruction::Invoke(Invoke::Special, _)) {
                    self.merge(to, State { stack, ..after.clone() })?;
                }
            }
        }
        if instruction.falls_through() {
            self.merge(at + 1, after.clone())?;
        }
        match instruction {
            Instruction::Ret(local) => self.return_from_subroutine(at, local, after),
            Instruction::Switch(_) => {
                let targets: Vec<u16> = instruction.targets(self.code).collect();
                targets.into_iter().rev().try_for_each(|to| self.merge(self.step_at(to), after.clone()))
            }
            _ => {
                if let Some(ret) = self.steps[at].returned_from {
                    self.steps[ret].changed = true;
                }
                instruction.target().map_or(Ok(()), |to| self.merge(self.step_at(to), after))
            }
        }
    }

    fn step_at(&self, pc: u16) -> usize {
        self.steps.partition_point(|step| step.pc < pc)
    }

    pub(super) fn merge(&mut self, to: usize, new: State) -> Checked {
        let Some(step) = self.steps.get_mut(to) else { return refuse("Falling off the end of the code") };
        let Some(old) = step.state.clone() else {
            (step.state, step.changed) = (Some(new), true);
            return Ok(());
        };
        self.charge(old.locals.len() + old.stack.len() + old.subroutines.size() + 1)?;
        self.check_size(self.slots.len())?;
        let merged = State {
            stack: self.merge_stacks(old.stack.clone(), new.stack)?,
            locals: self.merge_locals(old.locals.clone(), new.locals)?,
            this_uninitialized: old.this_uninitialized || new.this_uninitialized,
            subroutines: old.subroutines.merge(&new.subroutines),
        };
        let same = |ours: &Range<usize>, theirs: &Range<usize>| {
            ours == theirs || self.slots[ours.clone()] == self.slots[theirs.clone()]
        };
        if !same(&old.stack, &merged.stack)
            || !same(&old.locals, &merged.locals)
            || (old.this_uninitialized, &old.subroutines) != (merged.this_uninitialized, &merged.subroutines)
        {
            (self.steps[to].state, self.steps[to].changed) = (Some(merged), true);
        }
        Ok(())
    }

    fn merge_stacks(&mut self, old: Range<usize>, new: Range<usize>) -> Checked<Range<usize>> {
        if old.len() != new.len() {
            return refuse(format!("Inconsistent stack height {} != {}", new.len(), old.len()));
        }
        let pairs = old.clone().zip(new).rev();
        if self.first_misfit(pairs.clone())?.is_none() {
            return Ok(old);
        }
        let start = self.slots.len();
        for (old, new) in pairs {
            match self.join(self.slots[old], self.slots[new], Purpose::Merge)? {
                Type::TOP => return refuse("Mismatched stack types"),
                merged => self.slots.push(merged),
            }
        }
        self.slots[start..].reverse();
        Ok(start..self.slots.len())
    }

    /// From the first local that does not fit, libverify merges all, even those that do.
    fn merge_locals(&mut self, old: Range<usize>, new: Range<usize>) -> Checked<Range<usize>> {
        let pairs = old.clone().zip(new);
        let Some(misfit) = self.first_misfit(pairs.clone())? else { return Ok(old.start..old.start + pairs.len()) };
        let start = self.slots.len();
        self.slots.extend_from_within(old.start..old.start + misfit);
        for (old, new) in pairs.skip(misfit) {
            let merged = self.join(self.slots[new], self.slots[old], Purpose::Merge)?;
            self.slots.push(merged);
        }
        Ok(start..start + self.slots[start..].iter().rposition(|&local| local != Type::TOP).map_or(0, |last| last + 1))
    }

    /// The first pair whose new type is not assignable to its old one.
    fn first_misfit(&mut self, pairs: impl Iterator<Item = (usize, usize)>) -> Checked<Option<usize>> {
        for (nth, (old, new)) in pairs.enumerate() {
            let known = self.misfits.len();
            if !self.is_assignable(self.slots[new], self.slots[old])? {
                // That is no fault here: the two are merged.
                self.misfits.truncate(known);
                return Ok(Some(nth));
            }
        }
        Ok(None)
    }
}
