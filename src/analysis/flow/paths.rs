//! Questions about the paths through a method.

use super::{Flow, Step};
use crate::classfile::Instruction;

impl<'a> Flow<'a> {
    /// The instructions that can run from `pc` on, itself included, if nothing throws. The walk
    /// lists those that `stops` holds for, and does not go past them.
    pub fn after(&self, pc: u16, mut stops: impl FnMut(&Step) -> bool) -> Vec<&Step> {
        self.along(pc, |step| if stops(step) { &[] } else { &step.next })
    }

    /// The same, by way of those successors that `next` picks.
    pub(super) fn along<'s>(&'s self, pc: u16, mut next: impl FnMut(&'s Step) -> &'s [u16]) -> Vec<&'s Step> {
        let mut seen = vec![false; self.steps.len()];
        let mut pending: Vec<usize> = self.index_of(pc).into_iter().collect();
        let mut found = Vec::new();
        while let Some(index) = pending.pop() {
            let step = &self.steps[index];
            if step.live && !std::mem::replace(&mut seen[index], true) {
                found.push(step);
                pending.extend(next(step).iter().map(|&next| usize::from(next)));
            }
        }
        found
    }

    pub fn can_return(&self) -> bool {
        self.steps().any(|step| matches!(step.instruction, Instruction::Return(_)))
    }

    /// Whether the method cannot return without running the instruction at `pc`. In a method that
    /// never returns: whether it cannot end without running it.
    pub fn is_on_every_path(&self, pc: u16) -> bool {
        self.index_of(pc).is_some_and(|index| self.unavoidable.get_or_init(|| self.find_unavoidable())[index])
    }

    /// Whether the method can return without running the instruction at `pc`, or has a `throw` before it.
    pub fn can_avoid(&self, pc: u16) -> bool {
        !self.is_on_every_path(pc) || self.steps().any(|step| step.pc < pc && step.instruction == Instruction::Throw)
    }

    /// Takes any one path to an exit. A step on it is unavoidable if no earlier one leads past it.
    fn find_unavoidable(&self) -> Vec<bool> {
        let returns = self.can_return();
        let exit = self.steps.len();
        let successors = |index: usize| {
            let step = &self.steps[index];
            let is_exit =
                if returns { matches!(step.instruction, Instruction::Return(_)) } else { step.next.is_empty() };
            step.next.iter().chain(&step.caught_by).map(|&next| usize::from(next)).chain(is_exit.then_some(exit))
        };

        let mut came_from = vec![None; exit + 1];
        let mut pending = vec![0];
        while let Some(index) = pending.pop().filter(|_| came_from[exit].is_none()) {
            for next in successors(index).filter(|&next| next != 0) {
                if came_from[next].is_none() {
                    came_from[next] = Some(index);
                    pending.push(next);
                }
            }
        }
        let mut path: Vec<usize> = std::iter::successors(Some(exit), |&index| came_from[index]).collect();
        path.reverse();
        let mut rank = vec![None; exit + 1];
        path.iter().enumerate().for_each(|(place, &index)| rank[index] = Some(place));

        let (mut unavoidable, mut seen, mut farthest) = (vec![false; exit], vec![false; exit], 0);
        for (place, &start) in path[..path.len() - 1].iter().enumerate() {
            unavoidable[start] = farthest <= place;
            let mut pending = vec![start];
            while let Some(index) = pending.pop() {
                for next in successors(index) {
                    match rank[next] {
                        Some(place) => farthest = farthest.max(place),
                        None if !std::mem::replace(&mut seen[next], true) => pending.push(next),
                        None => {}
                    }
                }
            }
        }
        unavoidable
    }
}
