//! Which instructions complete on this class path, and which handlers they can throw to.

use super::conditions::{Call, MAX_CALL_DEPTH, MAX_CALLEE_BYTES, MAX_VALUE_DEPTH, callee, is_bound};
use super::{Facts, Flow, Lookup, Step, Value};
use crate::classfile::descriptor::{self, internal};
use crate::classfile::{Handler, Instruction};
use crate::vm::init::Known;
use crate::vm::{ClassId, Method, Vm};

/// Knows only which callees never return, so every handler stays.
pub(super) struct Throwers<'a>(pub &'a Vm<'a>);

impl Facts for Throwers<'_> {
    fn completes(&self, flow: &Flow, step: &Step) -> bool {
        let Some(callee) = callee(self.0, flow, step) else { return true };
        if callee.class.is_jdk() {
            return !matches!(
                (&*callee.class.name, callee.name()),
                ("java/lang/System" | "java/lang/Runtime", "exit" | "halt")
            );
        }
        let code = callee.code().filter(|code| is_bound(step, callee) && code.bytes.len() <= MAX_CALLEE_BYTES);
        code.is_none_or(|code| {
            code.instructions().any(|(_, instruction)| matches!(instruction, Instruction::Return(_)))
        })
    }
}

impl Facts for Call<'_, '_> {
    fn known(&self, flow: &Flow, value: Value) -> Option<Known> {
        self.value(flow, value, MAX_VALUE_DEPTH)
    }

    /// A failure that a handler expects is a probe, and what follows it is dead. After any other
    /// failure the walk goes on, so that each line with the same fault is found.
    fn completes(&self, flow: &Flow, step: &Step) -> bool {
        let is_expected = || {
            let thrown = self.certain_failure(flow, step);
            let caught = |thrown| {
                let mut handlers = flow.code.handlers().filter(|handler| handler.covers(step.pc));
                handlers
                    .any(|handler| self.caught_class(flow, handler).is_some_and(|it| self.vm.is_subclass(thrown, it)))
            };
            thrown.is_some_and(|thrown| self.depth > 0 || caught(thrown))
        };
        let is_watched = self.depth > 0 || flow.code.handlers().any(|handler| handler.covers(step.pc));
        Throwers(self.vm).completes(flow, step) && !(is_watched && is_expected()) && !self.is_refused(flow, step)
    }

    /// A handler for a failure to load or link runs only where that failure can happen.
    fn may_throw_to(&self, flow: &Flow, step: &Step, handler: Handler) -> bool {
        let Some(caught) = self.caught_class(flow, handler) else { return true };
        if let Some(thrown) = self.certain_failure(flow, step) {
            return self.vm.is_subclass(thrown, caught);
        }
        let is_a = |name: &str| self.vm.superclasses(caught).any(|class| &*class.name == name);
        if let Some(lookup) = Lookup::at(flow, step) {
            return self.known(flow, lookup.name).is_none();
        }
        let callee = callee(self.vm, flow, step);
        if is_a("java/lang/ClassNotFoundException") {
            return callee
                .is_some_and(|callee| callee.class.file.attributes_of(callee.member).get("Exceptions").is_some());
        }
        if is_a("java/lang/LinkageError") && !is_a("java/lang/UnsatisfiedLinkError") {
            let dies = |class| self.conditions.initializers.death(class).is_some();
            let initializes =
                self.vm.link_instruction(flow.method, step.instruction).map(|linkage| linkage.initializes);
            return initializes.is_ok_and(|class| class.is_some_and(dies))
                || callee.is_some_and(|callee| self.conditions.may_fail(callee, MAX_CALL_DEPTH));
        }
        !matches!(step.instruction, Instruction::Ldc(_) | Instruction::Ldc2(_) | Instruction::PutStatic(_))
    }
}

impl Call<'_, '_> {
    fn caught_class(&self, flow: &Flow, handler: Handler) -> Option<ClassId> {
        (handler.catch_type != 0).then(|| self.vm.resolve_class(flow.method.class, handler.catch_type).ok())?
    }

    /// The class of what `step` throws each time, for lack of a class or a member.
    fn certain_failure(&self, flow: &Flow, step: &Step) -> Option<ClassId> {
        let vm = self.vm;
        let linked = vm.link_instruction(flow.method, step.instruction);
        let mut failure = linked.and_then(|linkage| linkage.initializes.map_or(Ok(()), |class| vm.link(class))).err();
        if let Some(lookup) = Lookup::at(flow, step) {
            let Known::String(name) = self.known(flow, lookup.name)? else { return None };
            let loaded = vm.load(flow.method.class.loader, &internal(&name));
            failure = loaded.and_then(|class| if lookup.initializes { vm.link(class) } else { Ok(()) }).err();
            if failure.as_ref().is_some_and(|failure| failure.is_absence()) {
                return vm.core_class("java/lang/ClassNotFoundException").ok();
            }
        }
        let name = match failure {
            // These two resolve nothing for null.
            Some(_) if matches!(step.instruction, Instruction::CheckCast(_) | Instruction::InstanceOf(_)) => None,
            Some(failure) => failure.class_name(vm.jdk.release),
            None => self.absent_member(flow, step),
        };
        name.map_or_else(|| self.callee_failure(flow, step), |name| vm.core_class(name).ok())
    }

    /// Whether `step` calls a check, such as `ensureAvailable()` or `checkState(HAS_B)`, that throws here.
    fn is_refused(&self, flow: &Flow, step: &Step) -> bool {
        let is_check = |callee: Method| {
            let takes_test = descriptor::parameters(callee.descriptor()).next().is_none_or(|first| first == "Z");
            takes_test
                && callee.descriptor().ends_with('V')
                && !callee.class.is_jdk()
                && callee.code().is_some_and(|code| {
                    code.bytes.len() <= MAX_CALLEE_BYTES && code.instructions().any(|it| it.1 == Instruction::Throw)
                })
        };
        self.depth == 0
            && callee(self.vm, flow, step).is_some_and(is_check)
            && self.walk_callee(flow, step).is_some_and(|(inner, _)| !inner.can_return())
            && self.callee_failure(flow, step).is_none()
    }

    /// The exception of `Class.getMethod` and its like, if no member can match.
    fn absent_member(&self, flow: &Flow, step: &Step) -> Option<&'static str> {
        let callee = flow.member(step)?;
        let (wants_method, operands) = match (callee.class, callee.name) {
            ("java/lang/Class", "getMethod" | "getDeclaredMethod") => (true, &step.operands[..]),
            ("java/lang/Class", "getField" | "getDeclaredField") => (false, &step.operands[..]),
            ("java/lang/invoke/MethodHandles$Lookup", "findVirtual" | "findStatic") => (true, step.operands.get(1..)?),
            _ => return None,
        };
        let operand = |place: usize| self.known(flow, *operands.get(place)?);
        let (Known::Class(class), Known::String(name)) = (operand(0)?, operand(1)?) else { return None };
        let mut supertypes = self.vm.supertypes(class);
        if !wants_method {
            let has_it = supertypes.any(|class| class.fields().any(|field| field.name() == &*name));
            return (!has_it).then_some("java/lang/NoSuchFieldException");
        }
        let count = flow.length_of(*operands.get(2)?);
        let fits = |method: Method| {
            method.name() == &*name
                && count.is_none_or(|count| descriptor::parameters(method.descriptor()).count() == count)
        };
        (!supertypes.any(|class| class.methods().any(fits))).then_some("java/lang/NoSuchMethodException")
    }

    /// A helper such as `load("a.B")` fails each time if it cannot get past a failure of its own.
    fn callee_failure(&self, flow: &Flow, step: &Step) -> Option<ClassId> {
        let (inner, arguments) = self.walk_callee(flow, step).filter(|(inner, _)| !inner.can_return())?;
        let call = self.conditions.call(&arguments, self.depth + 1);
        inner.steps().filter(|step| step.next.is_empty()).find_map(|step| call.certain_failure(&inner, step))
    }
}
