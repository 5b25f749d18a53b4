//! `jsr` and `ret` (JVMS 25 §4.10.2.5). A subroutine gives back unchanged the locals that it does not touch.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use super::infer::State;
use super::types::Type;
use super::{Checked, Verifier, refuse};
use crate::classfile::Instruction;

/// The subroutines that an instruction is in, the outermost first.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Subroutines(Option<Rc<[Subroutine]>>);

#[derive(Clone, PartialEq, Eq)]
struct Subroutine {
    entry: u16,
    /// The locals that were read or written since it was called.
    touched: BTreeSet<usize>,
}

impl FromIterator<Subroutine> for Subroutines {
    fn from_iter<I: IntoIterator<Item = Subroutine>>(subroutines: I) -> Subroutines {
        Subroutines(Some(subroutines.into_iter().collect::<Rc<[_]>>()).filter(|list| !list.is_empty()))
    }
}

impl Subroutines {
    fn list(&self) -> &[Subroutine] {
        self.0.as_deref().unwrap_or_default()
    }

    /// What it costs to copy, in slots.
    pub fn size(&self) -> usize {
        self.list().iter().map(|subroutine| 64 + 4 * subroutine.touched.len()).sum()
    }

    /// Those that both paths are in, with what either has touched.
    pub fn merge(&self, other: &Subroutines) -> Subroutines {
        if self.0.is_none() || self == other {
            return self.clone();
        }
        let mut rest = other.list();
        let in_both = |ours: &Subroutine| {
            let theirs;
            (theirs, rest) = rest[rest.iter().position(|theirs| theirs.entry == ours.entry)?..].split_first()?;
            Some(Subroutine { entry: ours.entry, touched: &ours.touched | &theirs.touched })
        };
        self.list().iter().filter_map(in_both).collect()
    }
}

impl Verifier<'_> {
    /// Call it when the frame is that after the instruction.
    pub(super) fn subroutines_after(&mut self, instruction: Instruction, before: &State) -> Checked<Subroutines> {
        let list = before.subroutines.list();
        let touched: BTreeSet<usize> = match instruction {
            Instruction::Jsr(entry) if list.iter().any(|subroutine| subroutine.entry == entry) => {
                return refuse("Recursive call to jsr entry");
            }
            Instruction::Jsr(entry) => {
                self.charge_memory(before.subroutines.size())?;
                return Ok(list.iter().cloned().chain([Subroutine { entry, touched: BTreeSet::new() }]).collect());
            }
            _ if list.is_empty() => return Ok(Subroutines::default()),
            Instruction::Load(kind, local) | Instruction::Store(kind, local) => {
                (usize::from(local)..usize::from(local) + kind.slots()).collect()
            }
            Instruction::Increment(local, _) | Instruction::Ret(local) => [local.into()].into(),
            _ => {
                let pairs = self.slots[before.locals.clone()].iter().zip(&self.frame.locals);
                pairs.enumerate().filter(|(_, (old, new))| old != new).map(|(local, _)| local).collect()
            }
        };
        if list.iter().all(|subroutine| subroutine.touched.is_superset(&touched)) {
            return Ok(before.subroutines.clone());
        }
        self.charge_memory(before.subroutines.size())?;
        Ok(list.iter().map(|it| Subroutine { entry: it.entry, touched: &it.touched | &touched }).collect())
    }

    /// The entry of the subroutine that a `ret` through this local leaves.
    pub(super) fn return_address(&self, local: u16) -> Checked<u16> {
        match self.frame.local(local.into()) {
            address if address.is_return_address() => Ok(address.offset()),
            _ => self.bad_local(local.into(), 1),
        }
    }

    /// An object that is not initialized can neither enter nor leave a subroutine.
    pub(super) fn without_new_objects(&mut self, state: State) -> State {
        let is_new = |slot: Type| slot.is_uninitialized() && slot != Type::UNINITIALIZED_THIS;
        let mut without = |range: Range<usize>| {
            let start = self.slots.len();
            self.slots.extend_from_within(range);
            self.slots[start..].iter_mut().filter(|slot| is_new(**slot)).for_each(|slot| *slot = Type::TOP);
            start..self.slots.len()
        };
        State { locals: without(state.locals), stack: without(state.stack), ..state }
    }

    /// Merges into the instruction after each `jsr` that calls this subroutine.
    pub(super) fn return_from_subroutine(&mut self, ret: usize, local: u16, state: State) -> Checked {
        let (entry, list) = (self.return_address(local)?, state.subroutines.list());
        self.charge(self.steps.len())?;
        for jsr in (0..self.steps.len()).rev() {
            if self.steps[jsr].instruction != Instruction::Jsr(entry) {
                continue;
            }
            if jsr + 1 == self.steps.len() {
                return refuse("Falling off the end of the code");
            }
            if *self.steps[jsr].returned_from.get_or_insert(ret) != ret {
                return refuse("Multiple returns to single jsr");
            }
            // A `jsr` that is reached later brings us back here.
            let Some(outside) = self.steps[jsr].state.as_ref().map(|state| state.locals.clone()) else { continue };
            let Some(depth) = list.iter().rposition(|subroutine| subroutine.entry == entry) else {
                return refuse("Illegal return from subroutine");
            };
            let start = self.slots.len();
            for local in 0..outside.len().max(state.locals.len()) {
                let from = if list[depth].touched.contains(&local) { &state.locals } else { &outside };
                self.slots.push(from.clone().nth(local).map_or(Type::TOP, |slot| self.slots[slot]));
            }
            self.charge_memory(self.slots.len() - start + state.subroutines.size())?;
            let (locals, subroutines) = (start..self.slots.len(), list[..depth].iter().cloned().collect());
            self.merge(jsr + 1, State { locals, subroutines, ..state.clone() })?;
        }
        Ok(())
    }
}
