//! What becomes of a 0 or a null once it is read, and which instructions can make a constructor fail.

use std::rc::Rc;

use super::facts::Scene;
use crate::analysis::NULL_TESTS;
use crate::analysis::flow::callee;
use crate::analysis::flow::{Facts, Fate, Flow, Step, Value};
use crate::classfile::{Instruction, Invoke, descriptor};
use crate::vm::init::Known;
use crate::vm::{ClassId, Site};

/// No heap is taken to have room for an array of this many elements.
const HUGE_ARRAY: i32 = 1 << 30;

/// From the most harmless to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Unused,
    /// It throws, and a handler recovers.
    Recovered,
    /// It only decides a branch.
    Tested,
    Used,
    Throws {
        site: Site,
        class: ClassId,
    },
}

pub(super) struct Frame<'a> {
    pub flow: Rc<Flow<'a>>,
    pub pc: u16,
    pub this: Option<u16>,
    pub arguments: Vec<Option<Known>>,
}

impl Frame<'_> {
    pub fn site(&self) -> Site {
        Site { method: self.flow.method.id, pc: self.pc }
    }
}

impl Usage {
    fn rank(&self) -> u8 {
        match self {
            Usage::Unused => 0,
            Usage::Recovered => 1,
            Usage::Tested => 2,
            Usage::Used => 3,
            Usage::Throws { .. } => 4,
        }
    }
}

/// The worst that happens to a default `value` of the last frame, there or in the callers it is returned to.
pub(super) fn usage(scene: &Scene, stack: &[Frame], value: Value) -> Usage {
    let Some((frame, callers)) = stack.split_last() else { return Usage::Used };
    let returned = || {
        let Some(caller) = callers.last() else { return Usage::Used };
        let scene = Scene { this: caller.this, arguments: caller.arguments.clone(), ..*scene };
        usage(&scene, callers, Value::Result(caller.pc))
    };
    match within(scene, &frame.flow, value, true, &returned) {
        Usage::Throws { class, .. } if callers.iter().any(|it| recovers(scene, &it.flow, it.pc, class)) => {
            Usage::Recovered
        }
        other => other,
    }
}

fn recovers(scene: &Scene, flow: &Flow, pc: u16, thrown: ClassId) -> bool {
    matches!(flow.fate_of(scene.vm, pc, thrown), Fate::Recovered(_))
}

/// `is_exact` is false for a value that was computed from the default.
fn within(scene: &Scene, flow: &Flow, value: Value, is_exact: bool, returned: &dyn Fn() -> Usage) -> Usage {
    use Instruction as I;
    let mut worst = Usage::Unused;
    for step in flow.uses_of(value) {
        let site = Site { method: flow.method.id, pc: step.pc };
        let throws = |name| scene.vm.core_class(name).map_or(Usage::Used, |class| Usage::Throws { site, class });
        let is_first = step.operands[0] == value;
        let usage = match step.instruction {
            I::CheckCast(_) => Usage::Unused,
            I::If(..) | I::IfCompare(..) | I::IfSame(..) | I::IfNull(..) | I::InstanceOf(_) | I::Switch(_) => {
                Usage::Tested
            }
            I::Return(_) => returned(),
            I::Arithmetic(operation) if is_exact && !is_first && operation.divides_integers() => {
                throws("java/lang/ArithmeticException")
            }
            I::Arithmetic(_) if value != Value::Result(step.pc) => {
                within(scene, flow, Value::Result(step.pc), false, returned)
            }
            I::GetField(_)
            | I::PutField(_)
            | I::Invoke(Invoke::Virtual | Invoke::Interface | Invoke::Special, _)
            | I::ArrayLoad(_)
            | I::ArrayStore(_)
            | I::ArrayLength
            | I::MonitorEnter
            | I::Throw
                if is_first =>
            {
                throws("java/lang/NullPointerException")
            }
            I::PutField(_) if is_exact => stored(scene, flow, step, returned),
            I::Invoke(..) if is_exact => passed(scene, flow, step, value).unwrap_or(Usage::Used),
            _ => Usage::Used,
        };
        match usage {
            // What follows a throw does not run.
            Usage::Throws { class, .. } if recovers(scene, flow, step.pc, class) => return Usage::Recovered,
            Usage::Throws { .. } => return usage,
            _ => worst = std::cmp::max_by_key(worst, usage, Usage::rank),
        }
    }
    worst
}

/// A value that goes into another field of the object, which the same method may read again.
fn stored(scene: &Scene, flow: &Flow, write: &Step, returned: &dyn Fn() -> Usage) -> Usage {
    let (Some(field), Some(depth)) = (scene.field_at(flow, write), scene.depth.checked_sub(1)) else {
        return Usage::Used;
    };
    let scene = Scene { depth, ..scene.clone() };
    let later = flow.steps().filter(|step| step.pc > write.pc && scene.field_at(flow, step) == Some(field));
    let mut reads = later.take_while(|step| matches!(step.instruction, Instruction::GetField(_)));
    match reads.next().map(|read| within(&scene, flow, Value::Result(read.pc), true, returned)) {
        Some(usage @ Usage::Throws { .. }) => usage,
        _ => Usage::Used,
    }
}

/// What the callee of `step` does with `value`. `None` if we cannot tell.
fn passed(scene: &Scene, flow: &Flow, step: &Step, value: Value) -> Option<Usage> {
    let (callee, mut inner_scene) = scene.enter(flow, step)?;
    if callee.class.is_jdk() && NULL_TESTS.contains(&callee.name()) {
        return Some(Usage::Tested);
    }
    let position = step.operands.iter().position(|&operand| operand == value)? as u16;
    let declared = usize::from(position).checked_sub((!callee.flags().is_static()).into())?;
    if descriptor::parameters(callee.descriptor()).nth(declared)?.starts_with(['L', '[']) {
        inner_scene.arguments[usize::from(position)] = Some(Known::Null);
    }
    let inner = Flow::of(callee, &inner_scene)?;
    let usage = within(&inner_scene, &inner, Value::Parameter(position), true, &|| Usage::Used);
    let site = Site { method: flow.method.id, pc: step.pc };
    match (usage, thrown_by(scene, &inner).filter(|_| !inner.can_return())) {
        (Usage::Throws { class, .. }, _) | (_, Some(class)) => Some(Usage::Throws { site, class }),
        // The JDK tests for null to make "null" of it, which is still a wrong value.
        _ if callee.class.is_jdk() => None,
        _ => Some(usage),
    }
}

/// The class of the first exception that a method makes and throws.
fn thrown_by(scene: &Scene, flow: &Flow) -> Option<ClassId> {
    flow.steps().filter(|step| step.instruction == Instruction::Throw).find_map(|step| {
        let Instruction::New(index) = flow.source_of(step.operands[0])?.instruction else { return None };
        scene.vm.resolve_class(flow.method.class, index).ok()
    })
}

/// Whether the author can tell that `step` may throw: it is a `throw`, a check, or a call that declares it.
pub(super) fn can_fail(scene: &Scene, flow: &Flow, step: &Step) -> bool {
    let is_known = |&value: &Value| scene.known(flow, value).is_some();
    match step.instruction {
        Instruction::Throw => step.operands[0] != Value::Caught && !is_assertion(flow, step),
        Instruction::NewArray(_) | Instruction::NewReferenceArray(_) => {
            matches!(scene.known(flow, step.operands[0]), Some(Known::Int(length)) if !(0..HUGE_ARRAY).contains(&length))
        }
        Instruction::Invoke(..) => {
            let Some(callee) = callee(scene.vm, flow, step) else { return false };
            let entered = scene.enter(flow, step);
            // Its own instructions are looked at when it is followed.
            if entered
                .as_ref()
                .is_some_and(|(callee, it)| it.this.is_some() && !callee.class.is_jdk() && callee.code().is_some())
            {
                return false;
            }
            let is_declared = callee.class.file.attributes_of(callee.member).get("Exceptions").is_some();
            let is_check = !callee.class.is_jdk() || &*callee.class.name == "java/util/Objects";
            let throws = || {
                let (callee, scene) = entered.filter(|_| is_check)?;
                let inner = Flow::of(callee, &scene)?;
                let mut throws = inner.steps().filter(|step| step.instruction == Instruction::Throw);
                throws.any(|step| can_fail(&scene, &inner, step)).then_some(())
            };
            let is_on_constants =
                callee.flags().is_static() && !step.operands.is_empty() && step.operands.iter().all(is_known);
            is_declared && !(callee.class.is_jdk() && is_on_constants) || throws().is_some()
        }
        _ => false,
    }
}

fn is_assertion(flow: &Flow, throw: &Step) -> bool {
    let made = flow.source_of(throw.operands[0]).map(|step| step.instruction);
    matches!(made, Some(Instruction::New(index)) if flow.method.class.file.pool.class(index) == Some("java/lang/AssertionError"))
}
