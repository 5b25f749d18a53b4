//! Small questions about the code around one instruction.

use rustc_hash::FxHashSet;

use crate::classfile::{Code, Constant, Instruction, Invoke, Pool, descriptor};

/// How many stack slots an instruction takes, and how many it gives.
pub fn effect(pool: &Pool, instruction: Instruction) -> Option<(usize, usize)> {
    use Instruction as I;
    let field = |index| Some(descriptor::slots(pool.member(index)?.descriptor));
    let call = |method, is_static: bool| {
        (descriptor::parameter_slots(method) + usize::from(!is_static), descriptor::slots(descriptor::result(method)))
    };
    Some(match instruction {
        I::Nop | I::Increment(..) | I::Goto(_) | I::Ret(_) | I::Return(None) => (0, 0),
        I::Null | I::Int(_) | I::Float(_) | I::Ldc(_) | I::New(_) | I::Jsr(_) => (0, 1),
        I::Long(_) | I::Double(_) | I::Ldc2(_) => (0, 2),
        I::Load(kind, _) => (0, kind.slots()),
        I::Store(kind, _) | I::Return(Some(kind)) => (kind.slots(), 0),
        I::ArrayLoad(element) => (2, element.kind().slots()),
        I::ArrayStore(element) => (2 + element.kind().slots(), 0),
        I::Shuffle(shuffle) => (shuffle.effect().0, shuffle.effect().1.len()),
        I::Arithmetic(operation) => {
            let (left, right, result) = operation.signature();
            (left.slots() + right.map_or(0, |kind| kind.slots()), result.slots())
        }
        I::If(..) | I::IfNull(..) | I::Switch(_) | I::Throw | I::MonitorEnter | I::MonitorExit => (1, 0),
        I::IfCompare(..) | I::IfSame(..) => (2, 0),
        I::GetStatic(index) => (0, field(index)?),
        I::PutStatic(index) => (field(index)?, 0),
        I::GetField(index) => (1, field(index)?),
        I::PutField(index) => (1 + field(index)?, 0),
        I::Invoke(kind, index) => call(pool.member(index)?.descriptor, kind == Invoke::Static),
        I::InvokeDynamic(index) => match pool.get(index)? {
            Constant::InvokeDynamic { descriptor, .. } => call(descriptor, true),
            _ => return None,
        },
        I::NewArray(_) | I::NewReferenceArray(_) | I::ArrayLength | I::CheckCast(_) | I::InstanceOf(_) => (1, 1),
        I::MultiNewArray(_, dimensions) => (dimensions.into(), 1),
    })
}

/// The instruction that takes a value off the stack.
pub struct Consumer {
    pub instruction: Instruction,
    pub pc: u16,
    /// Which of its operand slots holds the value, 0 being the deepest.
    pub operand: usize,
}

/// Follows the slot that the instruction at `pc` leaves on top, along the path that falls through.
pub fn consumer<'a>(pool: &Pool, code: &Code<'a>, pc: u16) -> Option<Consumer> {
    let (mut pc, mut above) = (code.decode(pc).ok()?.1, 0);
    loop {
        let (instruction, next) = code.decode(pc).ok()?;
        let (taken, given) = effect(pool, instruction)?;
        if taken > above && !matches!(instruction, Instruction::CheckCast(_)) {
            return Some(Consumer { instruction, pc, operand: taken - above - 1 });
        }
        above = above + given - taken;
        pc = match instruction {
            Instruction::Goto(target) if target > pc => target,
            _ if instruction.falls_through() => next,
            _ => return None,
        };
    }
}

pub fn can_return(code: &Code, start: u16) -> bool {
    let (mut pending, mut seen) = (vec![start], FxHashSet::default());
    while let Some(pc) = pending.pop() {
        let Some((instruction, next)) = code.decode(pc).ok().filter(|_| seen.insert(pc)) else { continue };
        if matches!(instruction, Instruction::Return(_)) {
            return true;
        }
        pending.extend(instruction.targets(code.bytes));
        if instruction.falls_through() || matches!(instruction, Instruction::Jsr(_)) {
            pending.push(next);
        }
    }
    false
}

/// Where the two ways of a branch meet, if each only pushes an int: that is how a test becomes a boolean.
pub fn boolean_join(code: &Code, next: u16, target: u16) -> Option<u16> {
    let (Instruction::Int(_), jump) = code.decode(next).ok()? else { return None };
    let (Instruction::Goto(join), other) = code.decode(jump).ok()? else { return None };
    let (Instruction::Int(_), end) = code.decode(target).ok()? else { return None };
    (other == target && end == join).then_some(join)
}
