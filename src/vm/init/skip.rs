//! Lets an initializer go on after a statement that cannot be followed: a loop over unknown data, or
//! one unknown branch too many.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::bytecode::effect;
use super::machine::Machine;
use super::run::Limit;
use super::unknown::Tier;
use super::value::UNKNOWN;
use crate::classfile::{Code, Instruction, Pool};
use crate::vm::Method;
use crate::vm::link::Resolved;

impl<'a> Machine<'a> {
    /// Forgets all that the rest of the statement could do, and returns where the next one starts.
    /// The frame's locals start at `base`, and its operands at `floor`.
    pub fn skip_statement(&mut self, method: Method<'a>, code: &Code<'a>, base: usize, floor: usize) -> Option<u16> {
        let (start, pool) = (self.frames.last()?.site.pc, &method.class.file.pool);
        self.steps += code.bytes.len() as u64;
        let (skipped, next) = rest_of_statement(pool, code, start).filter(|_| self.steps < self.deadline)?;
        self.limit.get_or_insert(Limit::Branches);

        let mut reachable = self.take_arguments(floor).into_vec();
        let mut tier = Tier::Jdk;
        for instruction in skipped {
            match instruction {
                Instruction::Load(_, local) => reachable.extend(self.stack.get(base + usize::from(local))),
                Instruction::Store(_, local) | Instruction::Increment(local, _) => {
                    reachable.push(std::mem::replace(self.stack.get_mut(base + usize::from(local))?, UNKNOWN));
                }
                Instruction::InvokeDynamic(index) if self.makes_lambda(method, index) => {
                    tier = tier.max(Tier::of(method.class));
                }
                _ => match self.vm.link_instruction(method, instruction).map(|linkage| linkage.resolved) {
                    Ok(Resolved::Method(callee)) => tier = tier.max(Tier::of_unknown_receiver(self.vm.method(callee))),
                    Ok(Resolved::Field(field)) if self.vm.field(field).flags().is_static() => {
                        let is_write = matches!(instruction, Instruction::PutStatic(_));
                        reachable.extend(self.release_static(field, is_write));
                        // Another class's initializer can come back to this one.
                        if field.class != method.class.id {
                            tier = tier.max(Tier::of(self.vm.class(field.class)));
                        }
                    }
                    Ok(_) => {}
                    Err(_) => tier = tier.max(Tier::Library),
                },
            }
        }
        self.note_abandonment();
        let given = self.hand_over(&reachable);
        self.guesses.abandoned = self.guesses.abandoned.max(tier).max(given);
        self.end_abandonment();
        self.stack.resize(floor, UNKNOWN);
        Some(next)
    }

    fn makes_lambda(&self, method: Method, index: u16) -> bool {
        self.vm.resolve_call_site(method.class, index).is_ok_and(|site| site.lambda.is_some())
    }
}

/// Follows every way from `start` until they have all met or thrown, and the operand stack is empty.
fn rest_of_statement<'a>(pool: &Pool, code: &Code<'a>, start: u16) -> Option<(Vec<Instruction>, u16)> {
    let depths = stack_depths(pool, code)?;
    let (mut skipped, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), BTreeSet::from([start]));
    while let Some(pc) = pending.pop_first() {
        if pending.is_empty() && seen.last().is_some_and(|&last| last < pc) && depths.get(&pc) == Some(&0) {
            return Some((skipped, pc));
        }
        seen.insert(pc);
        let (instruction, next) = code.decode(pc).ok()?;
        if matches!(instruction, Instruction::Return(_) | Instruction::Jsr(_) | Instruction::Ret(_)) {
            return None;
        }
        skipped.push(instruction);
        let handlers = code.handlers().filter(|handler| handler.covers(pc)).map(|handler| handler.target);
        let ways = instruction.targets(code.bytes).chain(instruction.falls_through().then_some(next)).chain(handlers);
        pending.extend(ways.filter(|way| !seen.contains(way)));
    }
    None
}

/// How many slots the operand stack holds before each instruction.
fn stack_depths(pool: &Pool, code: &Code) -> Option<FxHashMap<u16, usize>> {
    let mut pending: Vec<(u16, usize)> = code.handlers().map(|handler| (handler.target, 1)).chain([(0, 0)]).collect();
    let mut depths = FxHashMap::default();
    while let Some((pc, depth)) = pending.pop() {
        if depths.insert(pc, depth).is_none() {
            let (instruction, next) = code.decode(pc).ok()?;
            let (taken, given) = effect(pool, instruction)?;
            let after = depth.checked_sub(taken)? + given;
            let ways = instruction.targets(code.bytes).chain(instruction.falls_through().then_some(next));
            pending.extend(ways.map(|way| (way, after)));
        }
    }
    Some(depths)
}
