//! The instructions that name a field or a method. What each needs is worked out once, for all runs.

use std::sync::atomic::{AtomicU64, Ordering};

use super::machine::{Machine, Step, UNSUPPORTED};
use super::value::{UNKNOWN, Value};
use crate::classfile::{Instruction, Invoke, descriptor};
use crate::vm::link::Resolved;
use crate::vm::{ClassId, FieldId, Method, MethodId};

/// For each constant pool entry of a class, its [`Member`] packed, or 0.
pub type Members = [AtomicU64];

#[derive(Clone, Copy)]
struct Member {
    class: ClassId,
    index: u16,
    /// An instance field's slot in its object, or the stack slots of a method's arguments.
    place: usize,
    /// The stack slots of a field's value or of a method's result.
    slots: usize,
    /// Whether a write links depends on the method that makes it, so that is never remembered.
    is_final_field: bool,
}

impl Member {
    const MOST_PLACES: usize = 1 << 20;

    /// `mode` tells apart the instructions that link one entry in different ways.
    fn pack(self, mode: u64) -> u64 {
        let low = (self.place << 3 | self.slots << 1 | usize::from(self.is_final_field)) as u64;
        (self.class.index() as u64) << 42 | u64::from(self.index) << 26 | low << 3 | mode
    }

    fn unpack(bits: u64) -> Member {
        Member {
            class: ClassId((bits >> 42) as u32),
            index: (bits >> 26) as u16,
            place: (bits >> 6) as usize % Member::MOST_PLACES,
            slots: (bits >> 4 & 3) as usize,
            is_final_field: bits >> 3 & 1 != 0,
        }
    }
}

impl<'a> Machine<'a> {
    /// `None` if we do not know what the instruction names.
    #[inline(always)]
    fn member_at(&mut self, from: Method<'a>, members: &Members, instruction: Instruction) -> Step<Option<Member>> {
        let (index, mode) = match instruction {
            Instruction::GetField(index) | Instruction::PutField(index) => (index, 1),
            Instruction::GetStatic(index) | Instruction::PutStatic(index) => (index, 2),
            Instruction::Invoke(kind, index) => (index, 3 + kind as u64),
            _ => return Ok(None),
        };
        let cell = members.get(usize::from(index)).ok_or(UNSUPPORTED)?;
        let bits = cell.load(Ordering::Acquire);
        let member = Member::unpack(bits);
        let is_write = matches!(instruction, Instruction::PutField(_) | Instruction::PutStatic(_));
        if bits & 7 != mode || is_write && member.is_final_field {
            let member = self.link_member(from, instruction)?;
            member
                .filter(|it| it.place < Member::MOST_PLACES)
                .inspect(|it| cell.store(it.pack(mode), Ordering::Release));
            return Ok(member);
        }
        if matches!(
            instruction,
            Instruction::GetStatic(_) | Instruction::PutStatic(_) | Instruction::Invoke(Invoke::Static, _)
        ) {
            self.initialize(member.class)?;
        }
        Ok(Some(member))
    }

    #[inline(never)]
    fn link_member(&mut self, from: Method<'a>, instruction: Instruction) -> Step<Option<Member>> {
        Ok(match (self.link(from, instruction)?, instruction) {
            (Some(Resolved::Field(id)), _) => {
                let field = self.vm.field(id);
                let place = if field.flags().is_static() { 0 } else { self.slot_of(id) };
                let (slots, is_final_field) = (descriptor::slots(field.descriptor()), field.flags().is_final());
                Some(Member { class: id.class, index: id.index, place, slots, is_final_field })
            }
            (Some(Resolved::Method(id)), _) => {
                // A signature polymorphic method takes what the instruction gives it.
                let (place, slots) = super::bytecode::effect(&from.class.file.pool, instruction).ok_or(UNSUPPORTED)?;
                Some(Member { class: id.class, index: id.index, place, slots, is_final_field: false })
            }
            _ => None,
        })
    }

    #[inline(always)]
    pub fn run_invoke(&mut self, from: Method<'a>, members: &Members, kind: Invoke, index: u16) -> Step<()> {
        let instruction = Instruction::Invoke(kind, index);
        let Some(Member { class, index, place, slots, .. }) = self.member_at(from, members, instruction)? else {
            return self.skip_unresolved(from.class, instruction);
        };
        let arguments = self.stack.len().checked_sub(place).ok_or(UNSUPPORTED)?;
        let value = match self.dispatch(kind, self.vm.method(MethodId { class, index }), arguments) {
            Ok(value) => value,
            Err(stop) => self.go_on_after(stop)?,
        };
        self.stack.truncate(arguments);
        self.push_slots(value, slots);
        Ok(())
    }

    #[inline(always)]
    pub fn access_field(&mut self, from: Method<'a>, members: &Members, instruction: Instruction) -> Step<()> {
        let Some(Member { class, index, place, slots, .. }) = self.member_at(from, members, instruction)? else {
            return self.skip_unresolved(from.class, instruction);
        };
        match instruction {
            Instruction::GetStatic(_) => {
                let value = self.read_static(self.vm.field(FieldId { class, index }));
                self.push_slots(value, slots);
            }
            Instruction::PutStatic(_) => {
                let value = self.pop_slots(slots);
                self.write_static(self.vm.field(FieldId { class, index }), value);
            }
            Instruction::GetField(_) => {
                let value = match self.pop() {
                    Value::Ref(object) => self.slot(object, place),
                    other => self.dereference(other).map(|_| UNKNOWN)?,
                };
                self.push_slots(value, slots);
            }
            _ => match (self.pop_slots(slots), self.pop()) {
                (value, Value::Ref(object)) => self.set_slot(object, place, value),
                (value, object) => {
                    self.expose(value);
                    self.dereference(object)?;
                }
            },
        }
        Ok(())
    }
}
