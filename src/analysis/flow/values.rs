//! Works out what a value is, from the instructions that make it.

use std::sync::Arc;

use super::conditions::{Arguments, Call, MAX_CALL_DEPTH, MAX_CALLEE_BYTES, callee, is_bound};
use super::strings::Part;
use super::{Facts, Flow, Step, Value};
use crate::classfile::descriptor::{self, internal};
use crate::classfile::{Constant, Instruction, Invoke, Number, Signature};
use crate::vm::init::{Expression, Known};
use crate::vm::link::Resolved;
use crate::vm::{ClassId, Field, Thrown};

pub(super) const OPTIONAL: &str = "java/util/Optional";

impl<'a> Call<'_, 'a> {
    pub(super) fn walk_callee(&self, flow: &Flow, step: &Step) -> Option<(Arc<Flow<'a>>, Arguments)> {
        let callee =
            callee(self.vm, flow, step).filter(|callee| !callee.class.is_jdk() && self.depth < MAX_CALL_DEPTH)?;

        callee.code().filter(|code| code.bytes.len() <= MAX_CALLEE_BYTES)?;
        // An override is not expected to deny what a probe finds.
        if !(is_bound(step, callee) || self.conditions.is_probe(callee)) {
            return None;
        }
        let arguments = self.passed(flow, step);
        Some((self.conditions.flow_at_depth(callee.id, &arguments, self.depth + 1)?, arguments))
    }

    /// Results of calls are left out, as they are dear to work out, but for the answer of a test.
    pub(super) fn passed(&self, flow: &Flow, step: &Step) -> Arguments {
        let is_call = |value| {
            flow.source_of(value).is_some_and(|it| {
                matches!(it.instruction, Instruction::Invoke(..))
                    && (self.depth > 0 || value_type(flow, it) != Some("Z"))
            })
        };
        let known = step.operands.iter().map(|&value| if is_call(value) { None } else { self.value(flow, value, 2) });
        Some(known.collect::<Arguments>()).filter(|known| known.iter().any(Option::is_some)).unwrap_or_default()
    }

    pub(super) fn value(&self, flow: &Flow, value: Value, depth: u8) -> Option<Known> {
        use Instruction as I;
        let step = match value {
            Value::Null => return Some(Known::Null),
            Value::Int(value) => return Some(Known::Int(value)),
            Value::Parameter(position) => return self.parameter(flow, position.into()),
            Value::Unknown | Value::Caught => return None,
            Value::Result(pc) => flow.step(pc)?,
        };
        let (vm, class, depth) = (self.vm, flow.method.class, depth.checked_sub(1)?);
        let operand = |place: usize| self.value(flow, *step.operands.get(place)?, depth);
        match step.instruction {
            I::Long(value) => Some(Known::Long(value.into())),
            I::Float(value) => Some(Number::Float(value).into()),
            I::Double(value) => Some(Number::Double(value.into()).into()),
            I::Ldc(index) | I::Ldc2(index) => match class.file.pool.get(index)? {
                Constant::Integer(value) => Some(Known::Int(value)),
                Constant::Long(value) => Some(Known::Long(value)),
                Constant::Float(value) => Some(Number::Float(value).into()),
                Constant::Double(value) => Some(Number::Double(value).into()),
                Constant::String(text) => Some(Known::String(class.file.pool.text(text).into())),
                Constant::Class(_) => vm.resolve_class(class, index).ok().map(Known::Class),
                _ => None,
            },
            I::New(index) => vm.resolve_class(class, index).ok().map(Known::Object),
            I::Arithmetic(operation) => {
                let number = |place| match operand(place)? {
                    Known::Int(value) => Some(Number::Int(value)),
                    Known::Long(value) => Some(Number::Long(value)),
                    Known::Float(bits) => Some(Number::Float(f32::from_bits(bits))),
                    Known::Double(bits) => Some(Number::Double(f64::from_bits(bits))),
                    _ => None,
                };
                let right = if step.operands.len() > 1 { Some(number(1)?) } else { None };
                operation.apply(number(0)?, right).map(Known::from)
            }
            I::InstanceOf(index) => match (vm.resolve_class(class, index), operand(0)) {
                (Err(_), _) | (_, Some(Known::Null)) => Some(Known::Int(0)),
                (Ok(tested), Some(Known::Object(exact))) => Some(Known::Int(vm.is_subtype(exact, tested).into())),
                _ => None,
            },
            I::ArrayLoad(_) => self.switch_key(flow, step, depth),
            I::GetStatic(_) if self.static_field(flow, step).is_some_and(|field| field.flags().is_enum()) => {
                Some(Known::Enum(self.static_field(flow, step)?.id))
            }
            I::GetStatic(_) | I::GetField(_) | I::Invoke(..) | I::InvokeDynamic(_) => {
                let joined = || self.join(flow, &flow.concatenated(step)?, depth);
                let evaluated =
                    joined().or_else(|| self.conditions.initializers.evaluate(&*self.expression(flow, step, depth)?));
                // The interpreter does not say which constant of an enum it has.
                let is_exact =
                    |known: &Known| !matches!(known, Known::Object(class) if vm.class(*class).flags.is_enum());
                (evaluated.clone().filter(is_exact))
                    .or_else(|| self.is_named_like_absent(flow, step, depth))
                    .or_else(|| self.has_module(flow, step, depth))
                    .or_else(|| self.returned(flow, step))
                    .or_else(|| self.assigned(flow, step))
                    .or_else(|| self.kept_answer(flow, step, depth))
                    .or(evaluated)
                    .or_else(|| self.null_if_absent(flow, value_type(flow, step)?))
            }
            _ => None,
        }
    }

    fn parameter(&self, flow: &Flow, position: usize) -> Option<Known> {
        self.arguments.get(position).cloned().flatten().or_else(|| {
            let position = position.checked_sub((!flow.method.flags().is_static()).into())?;
            self.null_if_absent(flow, descriptor::parameters(flow.method.descriptor()).nth(position)?)
        })
    }

    /// A class that is not there has no instances.
    fn null_if_absent(&self, flow: &Flow, kind: &str) -> Option<Known> {
        let failure = self.vm.load(flow.method.class.loader, descriptor::class_of(kind)?).err()?;
        matches!(failure.root(), Thrown::NoClass { .. }).then_some(Known::Null)
    }

    /// `type.getName().equals("a.B")` is false for every type if there is no such class.
    fn is_named_like_absent(&self, flow: &Flow, step: &Step, depth: u8) -> Option<Known> {
        flow.member(step).filter(|callee| callee.name == "equals" && step.operands.len() == 2)?;
        let is_name = |value| {
            flow.source_of(value)
                .and_then(|it| flow.member(it))
                .is_some_and(|it| (it.class, it.name) == ("java/lang/Class", "getName"))
        };
        let other = 1 - step.operands.iter().position(|&operand| is_name(operand))?;
        let Known::String(name) = self.value(flow, step.operands[other], depth)? else { return None };
        (name.contains('.') && self.vm.load(flow.method.class.loader, &internal(&name)).is_err())
            .then_some(Known::Int(0))
    }

    /// `ModuleLayer.boot().findModule("a").isPresent()`, or `isEmpty()`.
    fn has_module(&self, flow: &Flow, step: &Step, depth: u8) -> Option<Known> {
        let test = flow.member(step).filter(|it| it.class == OPTIONAL && matches!(it.name, "isPresent" | "isEmpty"))?;
        let ("findModule", call) = flow.result_of(*step.operands.first()?)? else { return None };
        let (("boot", _), Known::String(name)) =
            (flow.result_of(*call.operands.first()?)?, self.value(flow, *call.operands.get(1)?, depth)?)
        else {
            return None;
        };
        let is_there = self.vm.modules.iter().any(|module| *module.info.name == *name);
        Some(Known::Int((is_there == (test.name == "isPresent")).into()))
    }

    fn join(&self, flow: &Flow, parts: &[Part], depth: u8) -> Option<Known> {
        let text = |part: &Part| match *part {
            Part::Text(text) => Some(text.to_owned()),
            Part::Value(value, kind) => match (self.value(flow, value, depth)?, kind) {
                (Known::String(text), _) => Some(text.to_string()),
                (Known::Int(number), "I") => Some(number.to_string()),
                (Known::Int(unit), "C") => char::from_u32(unit as u32).map(String::from),
                _ => None,
            },
        };
        Some(Known::String(parts.iter().map(text).collect::<Option<String>>()?.into()))
    }

    fn static_field(&self, flow: &Flow, step: &Step) -> Option<Field<'a>> {
        let Instruction::GetStatic(index) = step.instruction else { return None };
        Some(self.vm.field(self.vm.resolve_field(flow.method.class, index).ok()?))
    }

    /// A `switch` on an enum looks its ordinal up in a table that the compiler's own class fills.
    fn switch_key(&self, flow: &Flow, step: &Step, depth: u8) -> Option<Known> {
        let constant = |flow: &Flow, index| {
            let ("ordinal", call) = flow.result_of(index)? else { return None };
            self.value(flow, *call.operands.first()?, depth).filter(|known| matches!(known, Known::Enum(_)))
        };
        let table =
            self.static_field(flow, flow.source_of(step.operands[0])?).filter(|it| it.class.flags.is_synthetic())?;
        let wanted = constant(flow, step.operands[1])?;
        let filler = self.conditions.whole_flow(table.class.initializer()?.id)?;
        // Kotlin stores the table once it is filled, so the enum must tell its tables apart.
        let is_table =
            |array| filler.result_of(array).map_or(table.class.file.fields.len() == 1, |it| it.0 == table.name());
        let mut stores = filler
            .steps()
            .filter(|it| matches!(it.instruction, Instruction::ArrayStore(_)) && is_table(it.operands[0]))
            .peekable();
        stores.peek()?;
        let store = stores.find(|store| constant(&filler, store.operands[1]).as_ref() == Some(&wanted));
        self.value(&filler, store.map_or(Value::Int(0), |store| store.operands[2]), depth)
    }

    /// The computation that `step` ends, if it starts from constants alone.
    fn expression(&self, flow: &Flow, step: &Step, depth: u8) -> Option<Arc<Expression>> {
        let caller = flow.method.class.id;
        let operand = |value: Value| {
            if let Some(length) = flow.length_of(value).filter(|_| depth > 0) {
                return self.array(flow, value, length, depth - 1);
            }
            let nested = flow.source_of(value).filter(|source| flow.member(source).is_some() && depth > 0);
            match nested.filter(|source| flow.concatenated(source).is_none() && self.is_untouched(flow, source, step)) {
                Some(source) => self.expression(flow, source, depth - 1),
                None => match self.value(flow, value, depth)? {
                    Known::Object(_) => None,
                    known => Some(Arc::new(Expression::Known(known))),
                },
            }
        };
        let expression =
            match (step.instruction, self.vm.link_instruction(flow.method, step.instruction).ok()?.resolved) {
                (Instruction::GetStatic(_), Resolved::Field(field)) => Expression::Static(field),
                (Instruction::GetField(_), Resolved::Field(field)) => {
                    Expression::Field(operand(step.operands[0])?, field)
                }
                (Instruction::Invoke(kind, _), Resolved::Method(method)) => {
                    let receiver = (kind != Invoke::Static).then_some("");
                    let kinds = receiver.into_iter().chain(descriptor::parameters(flow.member(step)?.descriptor));
                    let argument = |(&value, kind)| {
                        // A probe is given some loader that sees its caller.
                        operand(value)
                            .or_else(|| (kind == "Ljava/lang/ClassLoader;").then(|| self.loader_of(caller))?)
                    };
                    let arguments = step.operands.iter().zip(kinds).map(argument).collect::<Option<_>>()?;
                    Expression::Call { caller, kind, method, arguments }
                }
                _ => return None,
            };
        Some(Arc::new(expression))
    }

    /// Whether what `source` gives is still the same at `user`. An iterator is not, once its loop has gone round.
    fn is_untouched(&self, flow: &Flow, source: &Step, user: &Step) -> bool {
        let is_fixed = |name: &str| {
            let is_value = name.starts_with("java/lang/") && !name.starts_with("java/lang/StringB");
            let is_closed = |class| {
                let flags = self.vm.class(class).flags;
                flags.is_enum() || is_value && flags.is_final()
            };
            [OPTIONAL, "java/lang/ClassLoader"].contains(&name)
                || self.vm.load(flow.method.class.loader, name).is_ok_and(is_closed)
        };
        let is_fresh = || {
            let mut targets =
                flow.code.instructions().flat_map(|(_, instruction)| instruction.targets(flow.code.bytes));
            flow.uses_of(Value::Result(source.pc)).next().is_some_and(|first| first.pc == user.pc)
                && !targets.any(|target| source.pc < target && target <= user.pc)
                && source.pc < user.pc
        };
        !matches!(source.instruction, Instruction::Invoke(..))
            || value_type(flow, source).and_then(descriptor::class_of).is_none_or(is_fixed)
            || is_fresh()
    }

    /// The array of a call with variable arguments: each element is stored once, and then it is passed.
    fn array(&self, flow: &Flow, array: Value, length: usize, depth: u8) -> Option<Arc<Expression>> {
        let Instruction::NewReferenceArray(index) = flow.source_of(array)?.instruction else { return None };
        let element = |(place, store): (i32, &Step)| match (store.instruction, &store.operands[..]) {
            (Instruction::ArrayStore(_), &[_, Value::Int(at), value]) if at == place => {
                self.value(flow, value, depth).filter(|it| !matches!(it, Known::Object(_)))
            }
            _ => None,
        };
        let elements = (0..).zip(flow.uses_of(array).take(length)).map(element).collect::<Option<_>>()?;
        let component = self.vm.resolve_class(flow.method.class, index).ok()?;
        (flow.uses_of(array).count() == length + 1).then(|| Arc::new(Expression::Array(component, elements)))
    }

    fn loader_of(&self, caller: ClassId) -> Option<Arc<Expression>> {
        let class = self.vm.class(self.vm.core_class("java/lang/Class").ok()?);
        let method = class.find_method(Signature::new("getClassLoader", "()Ljava/lang/ClassLoader;"))?.id;
        let arguments = vec![Arc::new(Expression::Known(Known::Class(caller)))];
        Some(Arc::new(Expression::Call { caller, kind: Invoke::Virtual, method, arguments }))
    }

    /// What a callee returns, if that is the same on all of its paths.
    fn returned(&self, flow: &Flow, step: &Step) -> Option<Known> {
        let (inner, arguments) = self.walk_callee(flow, step)?;
        let call = self.conditions.call(&arguments, self.depth + 1);
        let returns = inner.steps().filter(|step| matches!(step.instruction, Instruction::Return(_)));
        agreed(returns.map(|step| call.known(&inner, *step.operands.first()?)))
    }

    /// Whether a value is an `Optional` that holds nothing, or one that was mapped from such.
    pub(super) fn is_empty_optional(&self, flow: &Flow, value: Value, depth: u8) -> Option<bool> {
        let step = flow.source_of(value)?;
        if flow.member(step).is_some_and(|it| it.class == OPTIONAL && matches!(it.name, "map" | "flatMap" | "filter")) {
            return self.is_empty_optional(flow, *step.operands.first()?, depth.checked_sub(1)?);
        }
        let method =
            self.vm.class(self.vm.core_class(OPTIONAL).ok()?).find_method(Signature::new("isPresent", "()Z"))?.id;
        let (caller, arguments) = (flow.method.class.id, vec![self.expression(flow, step, depth)?]);
        let is_present = self.conditions.initializers.evaluate(&Expression::Call {
            caller,
            kind: Invoke::Virtual,
            method,
            arguments,
        })?;
        Some(is_present == Known::Int(0))
    }
}

/// The field descriptor of what a field access or a call pushes.
fn value_type<'a>(flow: &Flow<'a>, step: &Step) -> Option<&'a str> {
    let member = flow.member(step)?.descriptor;
    Some(if member.starts_with('(') { descriptor::result(member) } else { member })
}

pub(super) fn agreed(mut values: impl Iterator<Item = Option<Known>>) -> Option<Known> {
    let first = values.next()??;
    values.all(|other| other.as_ref() == Some(&first)).then_some(first)
}
