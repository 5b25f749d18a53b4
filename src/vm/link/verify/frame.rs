//! The types of the local variables and the operand stack at one instruction (JVMS 25 §4.10.1.3).

use super::types::Type;
use super::{Checked, Verifier, refuse};
use crate::classfile::{Kind, Shuffle};

/// A long or a double takes two slots, the second being [`Type::HIGH`].
#[derive(Clone, Default)]
pub(super) struct Frame {
    /// Those past the end are [`Type::TOP`].
    pub locals: Vec<Type>,
    pub stack: Vec<Type>,
    /// A constructor has not yet called another.
    pub this_uninitialized: bool,
}

#[inline(always)]
pub(super) fn push_slots(slots: &mut Vec<Type>, value: Type) {
    slots.push(value);
    if value.is_wide() {
        slots.push(Type::HIGH);
    }
}

impl Frame {
    #[inline]
    pub fn local(&self, index: usize) -> Type {
        self.locals.get(index).copied().unwrap_or(Type::TOP)
    }
}

impl Verifier<'_> {
    #[inline(always)]
    pub(super) fn push(&mut self, value: Type) -> Checked {
        push_slots(&mut self.frame.stack, value);
        self.check_stack_size()
    }

    #[inline]
    fn check_stack_size(&self) -> Checked {
        if self.frame.stack.len() > self.max_stack { refuse("Operand stack overflow") } else { Ok(()) }
    }

    #[inline(always)]
    pub(super) fn pop_slot(&mut self) -> Checked<Type> {
        self.frame.stack.pop().map_or_else(|| refuse("Operand stack underflow"), Ok)
    }

    /// Pops a value that is assignable to `expected`.
    #[inline(always)]
    pub(super) fn pop(&mut self, expected: Type) -> Checked<Type> {
        // A long or a double has its second slot on top, so it never matches here.
        match self.frame.stack.pop_if(|top| *top == expected) {
            Some(value) => Ok(value),
            None => self.pop_other(expected),
        }
    }

    #[inline(never)]
    fn pop_other(&mut self, expected: Type) -> Checked<Type> {
        if expected.is_wide() && self.pop_slot()? != Type::HIGH {
            return self.bad_operand(expected);
        }
        match self.pop_slot()? {
            value if value == expected => Ok(value),
            value if self.inferring && value.is_reference() && expected.is_reference() => {
                self.deferred.push((value, expected));
                Ok(value)
            }
            value if self.is_assignable(value, expected)? => Ok(value),
            _ => self.bad_operand(expected),
        }
    }

    /// Pops a value of this kind. A reference need not be initialized.
    #[inline(always)]
    pub(super) fn pop_kind(&mut self, kind: Kind) -> Checked<Type> {
        if kind != Kind::Reference {
            return self.pop(Type::of_kind(kind));
        }
        let value = self.pop_slot()?;
        if value.is_reference() || value.is_uninitialized() { Ok(value) } else { self.bad_operand(Type::OBJECT) }
    }

    #[cold]
    fn bad_operand<T>(&self, expected: Type) -> Checked<T> {
        let what = match expected {
            _ if !self.inferring => return refuse("Bad type on operand stack"),
            Type::INT => "integer",
            Type::LONG => "long",
            Type::FLOAT => "float",
            Type::DOUBLE => "double",
            _ => "object/array",
        };
        refuse(format!("Expecting to find {what} on stack"))
    }

    #[inline]
    pub(super) fn shuffle(&mut self, shuffle: Shuffle) -> Checked {
        let (taken, order) = shuffle.effect();
        let stack = &mut self.frame.stack;
        let Some(base) = stack.len().checked_sub(taken) else { return refuse("Operand stack underflow") };
        // Neither the slots that are taken nor those that move may begin in the middle of a value.
        let moved = base + order.first().unwrap_or(&0);
        if stack[base] == Type::HIGH || stack[moved] == Type::HIGH || stack[base..].contains(&Type::TOP) {
            return refuse("Bad type on operand stack");
        }
        shuffle.apply(stack);
        self.check_stack_size()
    }

    #[inline(always)]
    pub(super) fn read_local(&mut self, kind: Kind, index: u16) -> Checked<Type> {
        let index = usize::from(index);
        let value = self.frame.local(index);
        let fits = match kind {
            Kind::Reference => value.is_reference() || value.is_uninitialized(),
            Kind::Int | Kind::Float => value == Type::of_kind(kind),
            Kind::Long | Kind::Double => value == Type::of_kind(kind) && self.frame.local(index + 1) == Type::HIGH,
        };
        if fits { Ok(value) } else { self.bad_local(index, kind.slots()) }
    }

    #[cold]
    pub(super) fn bad_local<T>(&self, index: usize, slots: usize) -> Checked<T> {
        let is_set = index + slots <= self.frame.locals.len();
        let pair = if slots == 2 { format!("pair {index}/{}", index + 1) } else { index.to_string() };
        match self.inferring {
            true if !is_set => refuse(format!("Accessing value from uninitialized register {pair}")),
            true if slots == 1 && self.frame.local(index).is_return_address() => {
                refuse(format!("Cannot load return address from register {index}"))
            }
            true => refuse(format!("Register {pair} contains wrong type")),
            false if slots == 2 && !is_set => refuse("get long/double overflows locals"),
            false if index >= self.max_locals => refuse("Local variable table overflow"),
            false => refuse("Bad local variable type"),
        }
    }

    #[inline]
    pub(super) fn store(&mut self, kind: Kind, index: u16) -> Checked {
        let is_address = kind == Kind::Reference && self.frame.stack.last().is_some_and(|top| top.is_return_address());
        let value = if is_address { self.pop_slot()? } else { self.pop_kind(kind)? };
        self.write_local(index, value)
    }

    #[inline]
    fn write_local(&mut self, index: u16, value: Type) -> Checked {
        let (first, locals) = (usize::from(index), &mut self.frame.locals);
        let last = first + usize::from(value.is_wide());
        if last >= self.max_locals {
            return refuse("Local variable table overflow");
        }
        if last >= locals.len() {
            locals.resize(last + 1, Type::TOP);
        }
        // Half of a long or a double is of no use.
        if first > 0 && locals[first - 1].is_wide() {
            locals[first - 1] = Type::TOP;
        }
        if locals.get(last + 1) == Some(&Type::HIGH) {
            locals[last + 1] = Type::TOP;
        }
        locals[last] = Type::HIGH;
        locals[first] = value;
        self.locals_changed = true;
        Ok(())
    }

    /// A constructor has run on `object`, wherever its copies are.
    pub(super) fn initialize(&mut self, object: Type, class: Type) {
        for slot in self.frame.stack.iter_mut().filter(|slot| **slot == object) {
            *slot = class;
        }
        for slot in self.frame.locals.iter_mut().filter(|slot| **slot == object) {
            *slot = class;
            self.locals_changed = true;
        }
        self.frame.this_uninitialized &= object != Type::UNINITIALIZED_THIS;
    }
}
