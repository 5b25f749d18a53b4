//! The abstract walk: passes over a method's blocks until no value and no edge changes.

use std::sync::OnceLock;

use smallvec::{SmallVec, smallvec};

use super::{Facts, Flow, Step, Value};
use crate::classfile::{Constant, Instruction, Invoke, Kind, Switch, descriptor};
use crate::vm::Method;
use crate::vm::init::Known;

/// The most values that the frames of one method may hold together.
const MAX_FRAME_VALUES: usize = 1 << 24;

/// A long or a double takes two slots, the second being `Unknown`.
#[derive(Clone, Default)]
struct Frame {
    locals: Vec<Value>,
    stack: Vec<Value>,
}

struct Walk<'a, 'f> {
    flow: Flow<'a>,
    facts: &'f dyn Facts,
    starts_block: Vec<bool>,
    /// The frame on entry to each block that has been reached.
    frames: Vec<Option<Box<Frame>>>,
    changed: bool,
}

pub(super) fn walk<'a>(method: Method<'a>, facts: &dyn Facts) -> Option<Flow<'a>> {
    let code = method.code()?;
    let step = |(pc, instruction)| {
        let (operands, next, caught_by) = Default::default();
        Step { pc, instruction, operands, live: false, next, caught_by }
    };
    let flow = Flow { method, code, steps: code.instructions().map(step).collect(), unavoidable: OnceLock::new() };

    let mut starts_block = vec![false; flow.steps.len() + 1];
    for (index, step) in flow.steps.iter().enumerate() {
        for target in step.instruction.targets(code.bytes) {
            starts_block[flow.index_of(target)?] = true;
            starts_block[index + 1] = true;
        }
    }
    for handler in code.handlers() {
        starts_block[flow.index_of(handler.target)?] = true;
    }
    if starts_block.iter().filter(|&&starts| starts).count() * usize::from(code.max_locals) > MAX_FRAME_VALUES {
        return None;
    }

    let mut walk = Walk { frames: vec![None; flow.steps.len()], flow, facts, starts_block, changed: true };
    *walk.frames.first_mut()? = Some(Box::new(first_frame(method, code.max_locals)));
    let mut frame = Frame::default();
    while std::mem::take(&mut walk.changed) {
        for start in 0..walk.frames.len() {
            if let Some(entry) = &walk.frames[start] {
                frame.locals.clone_from(&entry.locals);
                frame.stack.clone_from(&entry.stack);
                walk.block(start, &mut frame)?;
            }
        }
    }
    Some(walk.flow)
}

fn first_frame(method: Method, max_locals: u16) -> Frame {
    let mut locals = Vec::new();
    let receiver = (!method.flags().is_static()).then_some(1);
    let sizes = receiver.into_iter().chain(descriptor::parameters(method.descriptor()).map(descriptor::slots));
    for (size, position) in sizes.zip(0..) {
        push(&mut locals, Value::Parameter(position), size);
    }
    locals.resize(max_locals.into(), Value::Unknown);
    Frame { locals, stack: Vec::new() }
}

fn push(slots: &mut Vec<Value>, value: Value, size: usize) {
    slots.extend([value, Value::Unknown].into_iter().take(size));
}

/// Makes `known` cover `other` too, and says whether that changed it.
fn merge(known: &mut [Value], other: &[Value]) -> bool {
    let mut changed = false;
    for (known, other) in known.iter_mut().zip(other) {
        if known != other && *known != Value::Unknown {
            (*known, changed) = (Value::Unknown, true);
        }
    }
    changed
}

impl Walk<'_, '_> {
    fn block(&mut self, start: usize, frame: &mut Frame) -> Option<()> {
        for index in start.. {
            let Step { pc, instruction, .. } = *self.flow.steps.get(index)?;
            let operands = self.execute(pc, instruction, frame)?;
            let step = &mut self.flow.steps[index];
            if std::mem::replace(&mut step.live, true) {
                self.changed |= merge(&mut step.operands, &operands);
            } else {
                step.operands = operands;
            }
            if can_throw(instruction) {
                self.throw(index, frame)?;
            }

            let successors = self.successors(index)?;
            for &next in &successors {
                let known = &mut self.flow.steps[index].next;
                if !known.contains(&next) {
                    known.push(next);
                }
            }
            if successors[..] == [index as u16 + 1] && !self.starts_block[index + 1] {
                continue;
            }
            for next in successors.into_iter().map(usize::from) {
                if matches!(instruction, Instruction::Jsr(_)) && next == index + 1 {
                    // What follows the subroutine has no return address, and any local may have changed.
                    let locals = vec![Value::Unknown; frame.locals.len()];
                    self.enter(index, next, &locals, frame.stack.split_last()?.1)?;
                } else {
                    self.enter(index, next, &frame.locals, &frame.stack)?;
                }
            }
            break;
        }
        Some(())
    }

    fn throw(&mut self, index: usize, frame: &Frame) -> Option<()> {
        let pc = self.flow.steps[index].pc;
        for handler in self.flow.code.handlers().filter(|handler| handler.covers(pc)) {
            let target = self.flow.index_of(handler.target)?;
            if !self.flow.steps[index].caught_by.contains(&(target as u16)) {
                if !self.facts.may_throw_to(&self.flow, &self.flow.steps[index], handler) {
                    continue;
                }
                self.flow.steps[index].caught_by.push(target as u16);
            }
            self.enter(index, target, &frame.locals, &[Value::Caught])?;
        }
        Some(())
    }

    fn enter(&mut self, from: usize, block: usize, locals: &[Value], stack: &[Value]) -> Option<()> {
        let changed = match self.frames.get_mut(block)? {
            Some(known) => merge(&mut known.locals, locals) | merge(&mut known.stack, stack),
            unreached => {
                *unreached = Some(Box::new(Frame { locals: locals.to_vec(), stack: stack.to_vec() }));
                true
            }
        };
        // This pass has yet to come to a later block.
        self.changed |= changed && block <= from;
        Some(())
    }

    fn successors(&self, index: usize) -> Option<SmallVec<[u16; 4]>> {
        let step = &self.flow.steps[index];
        let at = |pc| self.flow.index_of(pc).map(|index| index as u16);
        let next = index as u16 + 1;
        let known = |operand: usize| match step.operands[operand] {
            Value::Null => Some(Known::Null),
            Value::Int(value) => Some(Known::Int(value)),
            Value::Unknown | Value::Caught => None,
            value => self.facts.known(&self.flow, value),
        };
        let int = |operand| if let Some(Known::Int(value)) = known(operand) { Some(value) } else { None };
        let (taken, target) = match step.instruction {
            Instruction::If(condition, to) => (int(0).map(|value| condition.holds(value, 0)), to),
            Instruction::IfCompare(condition, to) => {
                (int(1).and_then(|right| Some(condition.holds(int(0)?, right))), to)
            }
            Instruction::IfNull(wanted, to) => (known(0).map(|value| (value == Known::Null) == wanted), to),
            Instruction::IfSame(wanted, to) => (known(1).and_then(|right| Some(same(known(0)?, right)? == wanted)), to),
            Instruction::Goto(to) => (Some(true), to),
            Instruction::Jsr(to) => (None, to),
            Instruction::Switch(pc) => {
                let code = self.flow.code.bytes;
                let Some(key) = int(0) else { return step.instruction.targets(code).map(at).collect() };
                (Some(true), Switch::at(code, pc).target(key))
            }
            other if other.falls_through() && (!can_throw(other) || self.facts.completes(&self.flow, step)) => {
                return Some(smallvec![next]);
            }
            _ => return Some(SmallVec::new()),
        };
        Some(match taken {
            Some(true) => smallvec![at(target)?],
            Some(false) => smallvec![next],
            None => smallvec![at(target)?, next],
        })
    }

    /// Applies an instruction to the frame, and returns its operands.
    fn execute(&self, pc: u16, instruction: Instruction, frame: &mut Frame) -> Option<SmallVec<[Value; 2]>> {
        use Instruction as I;
        let Frame { locals, stack } = frame;
        let mut operands = SmallVec::new();
        match instruction {
            I::Null => stack.push(Value::Null),
            I::Int(value) => stack.push(Value::Int(value)),
            I::Load(kind, local) => push(stack, *locals.get(usize::from(local))?, kind.slots()),
            I::Store(kind, local) => {
                let (local, top) = (usize::from(local), stack.len().checked_sub(kind.slots())?);
                locals.get_mut(local..local + kind.slots())?.copy_from_slice(&stack[top..]);
                stack.truncate(top);
            }
            I::Increment(local, _) => *locals.get_mut(usize::from(local))? = Value::Unknown,
            I::Shuffle(shuffle) => shuffle.apply(stack)?,
            I::CheckCast(_) => operands.push(*stack.last()?),
            _ => {
                let (popped, pushed) = self.stack_effect(instruction)?;
                let base = stack.len().checked_sub(popped.iter().sum())?;
                let mut slot = base;
                for size in popped {
                    operands.push(*stack.get(slot)?);
                    slot += size;
                }
                stack.truncate(base);
                push(stack, Value::Result(pc), pushed);
            }
        }
        Some(operands)
    }

    /// The slots of each value that is popped, and of the one that is pushed.
    fn stack_effect(&self, instruction: Instruction) -> Option<(SmallVec<[usize; 6]>, usize)> {
        use Instruction as I;
        let pool = &self.flow.method.class.file.pool;
        let field = |index| Some(descriptor::slots(pool.member(index)?.descriptor));
        let call = |receiver: bool, method: &str| {
            let popped = receiver.then_some(1).into_iter().chain(descriptor::parameters(method).map(descriptor::slots));
            (popped.collect(), descriptor::slots(descriptor::result(method)))
        };
        Some(match instruction {
            I::Float(_) | I::Ldc(_) | I::New(_) | I::Jsr(_) => (smallvec![], 1),
            I::Long(_) | I::Double(_) | I::Ldc2(_) => (smallvec![], 2),
            I::ArrayLoad(element) => (smallvec![1, 1], element.kind().slots()),
            I::ArrayStore(element) => (smallvec![1, 1, element.kind().slots()], 0),
            I::Arithmetic(operation) => {
                let (left, right, result) = operation.signature();
                ([left].into_iter().chain(right).map(Kind::slots).collect(), result.slots())
            }
            I::If(..) | I::IfNull(..) | I::Switch(_) | I::Throw | I::MonitorEnter | I::MonitorExit => (smallvec![1], 0),
            I::IfCompare(..) | I::IfSame(..) => (smallvec![1, 1], 0),
            I::Return(kind) => (kind.map(Kind::slots).into_iter().collect(), 0),
            I::GetStatic(index) => (smallvec![], field(index)?),
            I::PutStatic(index) => (smallvec![field(index)?], 0),
            I::GetField(index) => (smallvec![1], field(index)?),
            I::PutField(index) => (smallvec![1, field(index)?], 0),
            I::Invoke(kind, index) => call(kind != Invoke::Static, pool.member(index)?.descriptor),
            I::InvokeDynamic(index) => match pool.get(index)? {
                Constant::InvokeDynamic { descriptor, .. } => call(false, descriptor),
                _ => return None,
            },
            I::NewArray(_) | I::NewReferenceArray(_) | I::ArrayLength | I::InstanceOf(_) => (smallvec![1], 1),
            I::MultiNewArray(_, dimensions) => (smallvec![1; dimensions.into()], 1),
            _ => (smallvec![], 0),
        })
    }
}

fn can_throw(instruction: Instruction) -> bool {
    use Instruction as I;
    match instruction {
        I::Arithmetic(operation) => operation.divides_integers(),
        I::Nop | I::Null | I::Int(_) | I::Long(_) | I::Float(_) | I::Double(_) | I::Shuffle(_) => false,
        I::Load(..) | I::Store(..) | I::Increment(..) | I::Return(_) | I::Ret(_) => false,
        _ => !instruction.is_branch(),
    }
}

/// Whether two references are one object, where their values tell.
fn same(left: Known, right: Known) -> Option<bool> {
    match (&left, &right) {
        (Known::Null | Known::Class(_), _) | (_, Known::Null | Known::Class(_)) => Some(left == right),
        (Known::Enum(_), Known::Enum(_)) => Some(left == right),
        (Known::Enum(_), _) | (_, Known::Enum(_)) => None,
        _ => (left != right).then_some(false),
    }
}
