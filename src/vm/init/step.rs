//! The instructions (JVMS 25 §6.5).
//!
//! Bytecode that was never verified may find a value of the wrong type; it counts as unknown.

use super::bytecode::boolean_join;
use super::machine::{Machine, Step, Stop, UNSUPPORTED};
use super::members::Members;
use super::run::Limit;
use super::throw::NULL_POINTER;
use super::unknown::Tier;
use super::value::{Type, UNKNOWN, Value};
use crate::classfile::{Arithmetic, Code, Condition, Constant, Instruction, Number, Shuffle, Switch};
use crate::vm::link::Resolved;
use crate::vm::{Class, ClassId, Method, Thrown};

/// No instruction starts at this offset.
const RETURNED: u16 = u16::MAX;

/// What the instructions of one frame need.
pub struct Running<'a> {
    pub method: Method<'a>,
    pub code: Code<'a>,
    pub members: &'a Members,
    /// Where its locals start on the stack.
    pub base: usize,
    /// The slots of what it has returned.
    pub result: usize,
}

impl<'a> Machine<'a> {
    /// Runs the innermost frame from `pc` on, until it returns or stops.
    #[inline(always)]
    pub fn run_from(&mut self, running: &mut Running<'a>, mut pc: u16) -> Step<Value> {
        let (depth, code, mut stop) = (self.frames.len() - 1, running.code, UNSUPPORTED);
        let is_traced = self.trial.traced == Some(running.method.id);
        loop {
            let next = code.dispatch(
                pc,
                #[inline(always)]
                |instruction, next| {
                    self.steps += 1;
                    if is_watched(instruction) {
                        self.frames[depth].site.pc = pc;
                        if is_traced {
                            self.visit(pc);
                        }
                        if self.steps > self.deadline {
                            stop = Stop::Abandon(Limit::Steps);
                            return None;
                        }
                    }
                    // A `Step` would be passed through memory, and an offset is not.
                    self.step(running, instruction, next).map_err(|why| stop = why).ok()
                },
            );
            match next.flatten() {
                Some(RETURNED) => {
                    return Ok(if running.result == 0 { Value::Top } else { self.pop_slots(running.result) });
                }
                Some(next) => pc = next,
                None => {
                    self.frames[depth].site.pc = pc;
                    return Err(stop);
                }
            }
        }
    }

    /// Runs one instruction, and gives the offset at which to go on.
    #[inline(always)]
    fn step(&mut self, running: &mut Running<'a>, instruction: Instruction, next: u16) -> Step<u16> {
        use Instruction as I;
        let (method, code, members, base, mut pc) =
            (running.method, &running.code, running.members, running.base, next);
        match instruction {
            I::Nop => {}
            I::Null => self.stack.push(Value::Null),
            I::Int(value) => self.stack.push(Value::Int(value)),
            I::Float(value) => self.stack.push(Value::Float(value)),
            I::Long(value) => self.push_slots(Value::Long(value.into()), 2),
            I::Double(value) => self.push_slots(Value::Double(value.into()), 2),
            // A value is copied by its parts, as it was written: reading it whole would stall the processor.
            I::Load(kind, local) => match *self.local(base, local)? {
                Value::Int(value) => self.stack.push(Value::Int(value)),
                Value::Ref(object) => self.stack.push(Value::Ref(object)),
                value => self.push_slots(value, kind.slots()),
            },
            I::Store(kind, local) => match self.pop_int() {
                Some(value) => *self.local(base, local)? = Value::Int(value),
                None => {
                    let value = self.pop_slots(kind.slots());
                    *self.local(base, local)? = self.numbered(value);
                }
            },
            I::Increment(local, by) => match self.local(base, local)? {
                Value::Int(value) => *value = value.wrapping_add(by.into()),
                other => *other = UNKNOWN,
            },
            I::ArrayLoad(element) => {
                let (index, array) = (self.pop(), self.pop());
                let value = self.array_load(array, index)?;
                self.push_slots(value, element.kind().slots());
            }
            I::ArrayStore(element) => {
                let (value, index, array) = (self.pop_slots(element.kind().slots()), self.pop(), self.pop());
                self.array_store(array, index, value)?;
            }
            I::Shuffle(Shuffle::Dup) => self.stack.push(*self.stack.last().ok_or(UNSUPPORTED)?),
            I::Shuffle(shuffle) => shuffle.apply(&mut self.stack).ok_or(UNSUPPORTED)?,
            I::Arithmetic(operation) => {
                if let [.., Value::Int(left), Value::Int(right)] = &mut self.stack[..]
                    && let Some(result) = operation.on_ints(*left, *right)
                {
                    *left = result;
                    self.discard(1);
                } else {
                    self.compute(operation)?;
                }
            }
            I::If(condition, target) => match self.pop_int() {
                Some(value) => pc = if condition.holds(value, 0) { target } else { next },
                None => {
                    let other = self.pop();
                    let if_zero = matches!(condition, Condition::Equal | Condition::NotEqual)
                        .then_some(condition == Condition::Equal);
                    pc = self.unknown_branch(code, next, target, if_zero.map(|jumps| (other, jumps)))?;
                }
            },
            I::IfCompare(condition, target) => {
                let jumps = if let [.., Value::Int(left), Value::Int(right)] = self.stack[..] {
                    Some(condition.holds(left, right))
                } else {
                    None
                };
                self.discard(2);
                pc = match jumps {
                    Some(true) => target,
                    Some(false) => next,
                    None => self.unknown_branch(code, next, target, None)?,
                };
            }
            I::IfSame(wanted, target) => match (self.pop(), self.pop()) {
                (right @ (Value::Null | Value::Ref(_)), left @ (Value::Null | Value::Ref(_))) => {
                    pc = if (left == right) == wanted { target } else { next };
                }
                _ => pc = self.unknown_branch(code, next, target, None)?,
            },
            I::IfNull(wanted, target) => match self.pop() {
                value @ (Value::Null | Value::Ref(_)) => {
                    pc = if (value == Value::Null) == wanted { target } else { next };
                }
                other => pc = self.unknown_branch(code, next, target, Some((other, wanted)))?,
            },
            I::Goto(target) => pc = target,
            I::Jsr(target) => {
                self.stack.push(Value::Int(next.into()));
                pc = target;
            }
            I::Ret(local) => match *self.local(base, local)? {
                Value::Int(target) => pc = target as u16,
                _ => return Err(UNSUPPORTED),
            },
            I::Switch(at) => pc = self.switch(Switch::at(code.bytes, at))?,
            I::Return(kind) => {
                running.result = kind.map_or(0, |kind| kind.slots());
                pc = RETURNED;
            }
            I::Invoke(kind, index) => self.run_invoke(method, members, kind, index)?,
            I::GetField(_) | I::PutField(_) | I::GetStatic(_) | I::PutStatic(_) => {
                self.access_field(method, members, instruction)?
            }
            I::ArrayLength => {
                let array = self.pop();
                let length = self.dereference(array)?.and_then(|array| self.object(array).body.length());
                self.stack.push(length.map_or(UNKNOWN, |length| Value::Int(length as i32)));
            }
            _ => self.run_rare(method, instruction)?,
        }
        Ok(pc)
    }

    /// Kept out of the loop, which recurses, so that its frame stays small.
    #[inline(never)]
    fn run_rare(&mut self, method: Method<'a>, instruction: Instruction) -> Step<()> {
        use Instruction as I;
        let value = match instruction {
            I::Ldc(index) | I::Ldc2(index) => {
                let value = self.load_constant(method, instruction, index)?;
                self.push_slots(value, if matches!(instruction, I::Ldc2(_)) { 2 } else { 1 });
                return Ok(());
            }
            I::InvokeDynamic(index) => return self.invoke_dynamic(method.class, index),
            I::NewArray(element) => {
                let (class, length) = (self.class_named(element.array_class())?, self.pop());
                self.new_arrays(class, &[length])?
            }
            I::Throw => {
                let thrown = self.pop();
                return Err(self.throw(thrown));
            }
            I::MonitorEnter | I::MonitorExit => {
                return if self.pop() == Value::Null { Err(self.null_pointer()) } else { Ok(()) };
            }
            I::CheckCast(_) if self.stack.last() == Some(&Value::Null) => return Ok(()),
            I::InstanceOf(_) if self.stack.last() == Some(&Value::Null) => {
                self.pop();
                Value::Int(0)
            }
            // Whether these resolve their class depends on whether the value is null.
            I::CheckCast(_) if self.stack.last().is_some_and(|top| top.is_unknown()) => {
                return self.may_throw(Some("java/lang/ClassCastException"));
            }
            I::InstanceOf(_) if self.stack.last().is_some_and(|top| top.is_unknown()) => {
                self.pop();
                UNKNOWN
            }
            _ => match self.link(method, instruction)? {
                Some(Resolved::Class(class)) => self.run_with_class(instruction, class)?,
                _ => return self.skip_unresolved(method.class, instruction),
            },
        };
        self.stack.push(value);
        Ok(())
    }

    fn run_with_class(&mut self, instruction: Instruction, class: ClassId) -> Step<Value> {
        match instruction {
            Instruction::New(_) => self.new_object(class).map(Value::from),
            Instruction::NewReferenceArray(_) => {
                let (array, length) = (self.array_class(Type::Class(class))?, self.pop());
                self.new_arrays(array, &[length])
            }
            Instruction::MultiNewArray(_, dimensions) => {
                let lengths = self.take_arguments(self.stack.len().saturating_sub(dimensions.into()));
                self.new_arrays(class, &lengths)
            }
            Instruction::CheckCast(_) => {
                let value = self.pop();
                self.cast(value, class)
            }
            _ => match self.pop() {
                Value::Ref(object) => Ok(self.is_instance(object, class).into()),
                _ => Ok(UNKNOWN),
            },
        }
    }

    #[inline]
    fn local(&mut self, base: usize, local: u16) -> Step<&mut Value> {
        self.stack.get_mut(base + usize::from(local)).ok_or(UNSUPPORTED)
    }

    /// Resolves and initializes what an instruction needs. `None` if we do not know what it names.
    #[inline]
    pub fn link(&mut self, method: Method<'a>, instruction: Instruction) -> Step<Option<Resolved>> {
        match self.vm.link_instruction(method, instruction) {
            Ok(linkage) => {
                if let Some(class) = linkage.initializes {
                    self.initialize(class)?;
                }
                Ok(Some(linkage.resolved))
            }
            Err(failure) if *failure.root() == Thrown::Unknown => Ok(None),
            Err(failure) => Err(self.fail(&failure)),
        }
    }

    /// An instruction that names a class of the host's is a call that we cannot follow.
    #[cold]
    pub fn skip_unresolved(&mut self, class: &Class, instruction: Instruction) -> Step<()> {
        let (taken, given) = super::bytecode::effect(&class.file.pool, instruction).ok_or(UNSUPPORTED)?;
        let operands = self.take_arguments(self.stack.len().saturating_sub(taken));
        let value = self.unknown_call(Tier::Library, &operands)?;
        self.push_slots(value, given);
        Ok(())
    }

    /// Throws for null, and gives `None` for an unknown reference.
    #[inline]
    pub fn dereference(&mut self, value: Value) -> Step<Option<super::value::Ref>> {
        match value {
            Value::Ref(object) => Ok(Some(object)),
            Value::Null => Err(self.null_pointer()),
            _ => self.may_throw(Some(NULL_POINTER)).map(|()| None),
        }
    }

    #[inline(never)]
    fn compute(&mut self, operation: Arithmetic) -> Step<()> {
        let (left, right, result) = operation.signature();
        let right = right.map(|kind| self.pop_slots(kind.slots()).number());
        let left = self.pop_slots(left.slots()).number();
        let value = match (left, right) {
            (_, Some(Some(Number::Int(0) | Number::Long(0)))) if operation.divides_integers() => {
                return Err(self.raise("java/lang/ArithmeticException", "/ by zero"));
            }
            (Some(left), None | Some(Some(_))) => operation.apply(left, right.flatten()).map_or(UNKNOWN, Value::from),
            (_, Some(None)) if operation.divides_integers() => {
                self.may_throw(Some("java/lang/ArithmeticException"))?;
                UNKNOWN
            }
            _ => UNKNOWN,
        };
        self.push_slots(value, result.slots());
        Ok(())
    }

    /// Where to go on. `test` is the value that is compared with zero or null, and whether equality jumps.
    #[cold]
    fn unknown_branch(&mut self, code: &Code, next: u16, target: u16, test: Option<(Value, bool)>) -> Step<u16> {
        let known = test.and_then(|(value, jumps)| Some(self.guesses.is_zero(value)? == jumps));
        if known.is_none()
            && let Some(join) = boolean_join(code, next, target)
        {
            self.stack.push(UNKNOWN);
            return Ok(join);
        }
        let jumps = known.map_or_else(|| self.guess(2).map(|choice| choice == 1), Ok)?;
        if let Some((value, if_zero)) = test {
            self.guesses.settle(value, jumps == if_zero);
        }
        Ok(if jumps { target } else { next })
    }

    #[inline(never)]
    fn switch(&mut self, switch: Switch) -> Step<u16> {
        if let Value::Int(key) = self.pop() {
            return Ok(switch.target(key));
        }
        let mut targets: Vec<u16> = switch.cases().map(|case| case.1).chain([switch.default]).collect();
        targets.sort_unstable();
        targets.dedup();
        Ok(targets[self.guess(targets.len())?])
    }

    fn load_constant(&mut self, method: Method<'a>, instruction: Instruction, index: u16) -> Step<Value> {
        let constant = method.class.file.pool.get(index).ok_or(UNSUPPORTED)?;
        if let Some(value) = self.literal(method.class, constant) {
            return Ok(value);
        }
        match self.link(method, instruction)? {
            Some(Resolved::Class(class)) => Ok(self.mirror(Type::Class(class)).into()),
            _ if matches!(constant, Constant::Dynamic { .. }) => self.unknown_call(Tier::Library, &[]),
            _ => Ok(UNKNOWN),
        }
    }

    /// The value of a number or a string in the constant pool.
    pub fn literal(&self, class: &Class, constant: Constant) -> Option<Value> {
        Some(match constant {
            Constant::Integer(value) => Value::Int(value),
            Constant::Float(value) => Value::Float(value),
            Constant::Long(value) => Value::Long(value),
            Constant::Double(value) => Value::Double(value),
            Constant::String(text) => match class.file.pool.ascii(text) {
                Some(text) => self.intern(text),
                None => self.world.intern(&self.facts.string, &Vec::from_iter(class.file.pool.utf16(text))).into(),
            },
            _ => return None,
        })
    }
}

/// False for the commonest instructions that can neither loop nor ask where they are.
#[inline(always)]
pub fn is_watched(instruction: Instruction) -> bool {
    use Instruction as I;
    !matches!(
        instruction,
        I::Null | I::Int(_) | I::Load(..) | I::Store(..) | I::Increment(..) | I::Shuffle(_) | I::Return(_)
    )
}
