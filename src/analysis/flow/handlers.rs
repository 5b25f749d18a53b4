//! What becomes of a throwable in the method where it is raised (JVMS 25 §2.10).

use super::{Flow, Step, Value};
use crate::classfile::{Handler, Instruction, Shuffle, descriptor};
use crate::vm::{ClassId, Vm};

/// How many times one throwable is followed from a handler's `athrow` to the next handler.
const MAX_RETHROWS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Some path through this handler lets the program go on.
    Recovered(Handler),
    /// The method throws this class: the same one, or the wrapper that a handler made.
    Escapes(ClassId),
    /// A handler ends the process.
    Exits,
}

impl Flow<'_> {
    /// The flow must have been made with facts that keep every handler.
    pub fn fate_of(&self, vm: &Vm, mut pc: u16, mut thrown: ClassId) -> Fate {
        for _ in 0..MAX_RETHROWS {
            let catches = |handler: &Handler| {
                let caught = || vm.resolve_class(self.method.class, handler.catch_type);
                handler.covers(pc)
                    && (handler.catch_type == 0 || caught().is_ok_and(|caught| vm.is_subclass(thrown, caught)))
            };
            let Some(handler) = self.code.handlers().find(catches) else { break };
            let body = self.handling(vm, handler, thrown);
            let goes_on = |step: &&Step| matches!(step.instruction, Instruction::Return(_)) || step.pc == pc;
            if body.iter().any(goes_on) {
                return Fate::Recovered(handler);
            }
            let Some(last) = body.into_iter().find(|step| step.next.is_empty() || self.unwraps(handler, step)) else {
                return Fate::Recovered(handler);
            };
            if self.member(last).is_some_and(|callee| matches!(callee.name, "exit" | "halt")) {
                return Fate::Exits;
            }
            (pc, thrown) = (last.pc, self.class_thrown_by(vm, last).unwrap_or(thrown));
        }
        Fate::Escapes(thrown)
    }

    /// The instructions that can run once a handler has caught exactly `thrown`.
    fn handling(&self, vm: &Vm, handler: Handler, thrown: ClassId) -> Vec<&Step> {
        self.along(handler.target, |step| match (&step.next[..], self.jumps(vm, handler, thrown, step)) {
            ([taken, _], Some(true)) | ([_, taken], Some(false)) => std::slice::from_ref(taken),
            _ if self.unwraps(handler, step) => &[],
            (next, _) => next,
        })
    }

    /// Whether a branch jumps, if it tests the throwable: by `instanceof`, Scala's `NonFatal` or Kotlin's `Result`.
    fn jumps(&self, vm: &Vm, handler: Handler, thrown: ClassId, branch: &Step) -> Option<bool> {
        let test = self.source_of(*branch.operands.first()?)?;
        let is_fatal = |test: &Step| {
            self.member(test).is_some_and(|callee| callee.class.starts_with("scala/util/control/NonFatal"))
                && test.operands.last() == Some(&Value::Caught)
                && vm.core_class("java/lang/LinkageError").is_ok_and(|fatal| vm.is_subclass(thrown, fatal))
        };
        let holds = match (test.instruction, self.member(test).map(|callee| callee.name)) {
            (Instruction::InstanceOf(index), _) if test.operands[0] == Value::Caught => {
                vm.is_subtype(thrown, vm.resolve_class(self.method.class, index).ok()?)
            }
            (_, Some("apply")) if is_fatal(test) => false,
            (_, Some("isEmpty")) if is_fatal(self.source_of(*test.operands.first()?)?) => true,
            (_, Some("exceptionOrNull-impl")) if self.makes_result(handler) => true,
            _ => return None,
        };
        match branch.instruction {
            Instruction::If(condition, _) => Some(condition.holds(holds.into(), 0)),
            Instruction::IfNull(wanted, _) => Some(holds != wanted),
            _ => None,
        }
    }

    /// Whether the handler is that of Kotlin's `runCatching`, which only keeps the throwable for later.
    fn makes_result(&self, handler: Handler) -> bool {
        let mut uses = self.uses_of(Value::Caught).filter(|step| step.pc > handler.target);
        uses.next().and_then(|step| self.member(step)).is_some_and(|callee| callee.name == "createFailure")
    }

    fn unwraps(&self, handler: Handler, step: &Step) -> bool {
        self.member(step).is_some_and(|callee| callee.name == "throwOnFailure") && self.makes_result(handler)
    }

    fn class_thrown_by(&self, vm: &Vm, step: &Step) -> Option<ClassId> {
        let made = self.source_of(*step.operands.first().filter(|_| step.instruction == Instruction::Throw)?)?;
        let class = match made.instruction {
            Instruction::New(index) => self.method.class.file.pool.class(index)?,
            _ => descriptor::class_of(descriptor::result(self.member(made)?.descriptor))?,
        };
        vm.load(self.method.class.loader, class).ok()
    }

    /// Whether a handler drops its exception and joins the code that would have run anyway.
    pub fn does_nothing(&self, handler: Handler) -> bool {
        let Some(first) = self.index_of(handler.target) else { return false };
        let [drop, next, ..] = &self.steps[first..] else { return false };
        let is_joined = || self.steps.iter().any(|step| step.pc != drop.pc && step.next.contains(&(first as u16 + 1)));
        matches!(drop.instruction, Instruction::Store(..) | Instruction::Shuffle(Shuffle::Pop))
            && !next.operands.contains(&Value::Caught)
            && (matches!(next.instruction, Instruction::Goto(_) | Instruction::Return(None)) || is_joined())
    }
}
