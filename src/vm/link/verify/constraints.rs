//! The static constraints (JVMS 25 §4.9.1) that libverify checks on all code before it infers types.
//! The type checker meets them on its one pass, as it visits dead code too.

use super::infer::Step;
use super::{Checked, Stop, Verifier, refuse};
use crate::classfile::{Code, Handler, Instruction, Invoke};

impl<'a> Verifier<'a> {
    /// Fills `steps` and `handlers`.
    pub(super) fn check_static_constraints(&mut self, code: Code<'a>) -> Checked {
        self.steps.clear();
        self.site.pc = 0;
        let flags = self.file.methods[usize::from(self.site.method.index)].flags;
        if flags.is_public() && (flags.is_private() || flags.is_protected()) {
            return refuse("Inconsistent access bits.");
        }
        while usize::from(self.site.pc) < code.bytes.len() {
            let pc = self.site.pc;
            let Ok((instruction, next)) = code.decode(pc) else { return refuse("Bad type passed to newarray") };
            self.check_operands(instruction)?;
            self.steps.push(Step { pc, instruction, state: None, changed: false, returned_from: None });
            self.site.pc = next;
        }
        self.site.pc = 0;
        if self.max_stack == 0 && code.handlers().len() > 0 {
            return refuse("Stack size too large");
        }
        for handler in code.handlers().rev() {
            let Handler { start, end, target, .. } = handler;
            if !self.starts_instruction(start.into()) || !self.is_boundary(end.into(), true) {
                return Err(Stop::Malformed("Illegal exception table range".into()).into());
            }
            if target == 0 || !self.starts_instruction(target.into()) {
                return Err(Stop::Malformed("Illegal exception table handler".into()).into());
            }
            self.add_handler(handler)?;
        }
        Ok(())
    }

    fn check_operands(&mut self, instruction: Instruction) -> Checked {
        use Instruction as I;
        let local = |index: u16, slots: usize| match usize::from(index) + slots > self.max_locals {
            true => refuse("Illegal local variable number"),
            false => Ok(()),
        };
        match instruction {
            I::Load(kind, index) | I::Store(kind, index) => local(index, kind.slots()),
            I::Increment(index, _) | I::Ret(index) => local(index, 1),
            I::Ldc(index) => self.constant(index, false).map(drop),
            I::Ldc2(index) => self.constant(index, true).map(drop),
            I::GetStatic(index) | I::PutStatic(index) | I::GetField(index) | I::PutField(index) => {
                self.field_at(index).map(drop)
            }
            I::Invoke(invoke, index) => {
                let method = self.method_at(Some(invoke), index)?;
                let is_inherited = || self.superclasses.iter().any(|superclass| superclass.0 == method.owner);
                match invoke == Invoke::Special && method.name != "<init>" && method.owner != self.this {
                    true if !is_inherited() => refuse("Illegal use of nonvirtual function call"),
                    _ => Ok(()),
                }
            }
            I::InvokeDynamic(_) => refuse("invokedynamic bytecode is not supported in this class file version"),
            I::New(index) => self.new_object(index).map(drop),
            I::NewReferenceArray(index) => self.array_of_class(index).map(drop),
            I::MultiNewArray(index, dimensions) => self.multi_array(index, dimensions).map(drop),
            I::CheckCast(index) | I::InstanceOf(index) => self.class_at(index).map(drop),
            I::Switch(pc) => {
                self.check_switch(pc)?;
                match instruction.targets(self.code).position(|to| !self.starts_instruction(to.into())) {
                    Some(0) => refuse("Illegal default target in switch"),
                    Some(_) => refuse("Illegal branch in tableswitch"),
                    None => Ok(()),
                }
            }
            _ => match instruction.target() {
                Some(to) if !self.starts_instruction(to.into()) => refuse("Illegal target of jump or branch"),
                _ => Ok(()),
            },
        }
    }
}

/// The start of a message of the type checker, and libverify's message for the same fault.
const OLD_WORDING: [(&str, &str); 31] = [
    ("Operand stack underflow", "Unable to pop operand off an empty stack"),
    ("Bad type on operand stack in arraylength", "Expecting to find array on stack"),
    ("Bad type on operand stack in putfield", "Incompatible type for getting or setting field"),
    ("Bad type on operand stack in ia", "Expecting to find array of ints on stack"),
    ("Bad type on operand stack in la", "Expecting to find array of longs on stack"),
    ("Bad type on operand stack in fa", "Expecting to find array of floats on stack"),
    ("Bad type on operand stack in da", "Expecting to find array of doubles on stack"),
    ("Bad type on operand stack in aa", "Expecting to find array of objects or arrays on stack"),
    ("Bad type on operand stack in ba", "Expecting to find array of bytes or Booleans on stack"),
    ("Bad type on operand stack in ca", "Expecting to find array of chars on stack"),
    ("Bad type on operand stack in sa", "Expecting to find array of shorts on stack"),
    ("Bad type on operand stack", "Attempt to split long or double on the stack"),
    ("Bad return type", "Wrong return type in function"),
    ("Method expects a return value", "Wrong return type in function"),
    ("Method does not expect a return value", "Wrong return type in function"),
    ("Constructor must call", "Constructor must call super() or this()"),
    ("Bad access to protected", "Bad access to protected data"),
    ("Bad <init> method call", "Call to wrong initialization method"),
    ("Call to wrong <init> method", "Call to wrong initialization method"),
    ("Bad operand type when invoking <init>", "Expecting to find unitialized object on stack"),
    ("Catch type is not", "catch_type not a subclass of Throwable"),
    ("Illegal type at constant pool entry", "Illegal type in constant pool"),
    ("Illegal constant pool index in multianewarray", "Illegal dimension argument"),
    ("Illegal dimension in multianewarray", "Illegal dimension argument"),
    ("Illegal constant pool index", "Illegal constant pool index"),
    ("Illegal new instruction", "Illegal creation of multi-dimensional array"),
    ("Illegal anewarray instruction", "Array with too many dimensions"),
    ("Inconsistent args count", "Inconsistent args_size for invokeinterface"),
    ("Nonzero padding byte", "Non zero padding bytes in switch"),
    ("Bad lookupswitch instruction", "Unsorted lookup switch"),
    ("Expecting reference to class", "Incompatible type for getting or setting field"),
];

pub(super) fn old_wording(message: &str) -> &str {
    OLD_WORDING.iter().find(|pair| message.starts_with(pair.0)).map_or(message, |pair| pair.1)
}
