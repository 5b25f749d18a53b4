//! What is known inside a method while some of an object's fields still hold their defaults.

use rustc_hash::FxHashMap;

use super::life::{Call, bound_callee};
use crate::analysis::flow::{Facts, Flow, Step, Value};
use crate::classfile::{Constant, Instruction, Kind, Number, descriptor};
use crate::vm::init::Known;
use crate::vm::{ClassId, FieldId, Method, Vm};

/// How many instructions and calls back a value is traced.
const MAX_DEPTH: u8 = 5;
/// Longer callees are no getters or tests, and are not walked for their result.
const MAX_GETTER_BYTES: usize = 64;

/// The fields that may have been assigned, with their values where those are known.
pub(super) type Fields = FxHashMap<FieldId, Option<Known>>;

/// One call of a method.
#[derive(Clone)]
pub(super) struct Scene<'s> {
    pub vm: &'s Vm<'s>,
    /// The object's exact class.
    pub class: ClassId,
    /// `None` once the object is built, when nothing is known of its fields.
    pub fields: Option<&'s Fields>,
    /// Which parameter is the object, if any is.
    pub this: Option<u16>,
    pub arguments: Vec<Option<Known>>,
    pub depth: u8,
}

impl Facts for Scene<'_> {
    fn known(&self, flow: &Flow, value: Value) -> Option<Known> {
        self.value(flow, value, self.depth)
    }

    /// A loop over no varargs has no first element.
    fn completes(&self, flow: &Flow, step: &Step) -> bool {
        let is_empty = |array| matches!(array, Known::Object(class) if self.vm.class(class).is_array());
        !matches!(step.instruction, Instruction::ArrayLoad(_))
            || !self.known(flow, step.operands[0]).is_some_and(is_empty)
    }
}

impl<'s> Scene<'s> {
    pub fn new(vm: &'s Vm<'s>, class: ClassId, fields: Option<&'s Fields>) -> Self {
        Scene { vm, class, fields, this: Some(0), arguments: Vec::new(), depth: MAX_DEPTH }
    }

    /// The field of the object that `step` reads or writes.
    pub fn field_at(&self, flow: &Flow, step: &Step) -> Option<FieldId> {
        let (Instruction::GetField(index) | Instruction::PutField(index)) = step.instruction else { return None };
        let is_on_this = step.operands.first() == Some(&Value::Parameter(self.this?));
        is_on_this.then(|| self.vm.resolve_field(flow.method.class, index).ok())?
    }

    /// The one method that `step` can run, and what is known inside it.
    pub fn enter(&self, flow: &Flow, step: &Step) -> Option<(Method<'s>, Scene<'s>)> {
        let call = self.this.and_then(|this| Call::at(self.vm, flow, step, this));
        let callee = call.map_or_else(|| bound_callee(self.vm, flow, step), |call| call.target(self.vm, self.class))?;
        let depth = self.depth.checked_sub(1)?;
        let arguments = step.operands.iter().map(|&value| self.value(flow, value, depth.min(2))).collect();
        Some((callee, Scene { this: call.map(|call| call.this), arguments, depth, ..*self }))
    }

    fn value(&self, flow: &Flow, value: Value, depth: u8) -> Option<Known> {
        let step = match value {
            Value::Null => return Some(Known::Null),
            Value::Int(value) => return Some(Known::Int(value)),
            Value::Parameter(position) if Some(position) == self.this => return Some(Known::Object(self.class)),
            Value::Parameter(position) => return self.arguments.get(usize::from(position))?.clone(),
            _ => flow.source_of(value)?,
        };
        let (class, depth) = (flow.method.class, depth.checked_sub(1)?);
        let operand = |place: usize| self.value(flow, *step.operands.get(place)?, depth);
        match step.instruction {
            Instruction::Long(value) => Some(Known::Long(value.into())),
            Instruction::Ldc(index) | Instruction::Ldc2(index) => match class.file.pool.get(index)? {
                Constant::Integer(value) => Some(Known::Int(value)),
                Constant::Long(value) => Some(Known::Long(value)),
                Constant::String(text) => Some(Known::String(class.file.pool.text(text).into())),
                _ => None,
            },
            Instruction::New(index) => self.vm.resolve_class(class, index).ok().map(Known::Object),
            // The only arrays that are known here are empty.
            Instruction::NewReferenceArray(_) if operand(0) == Some(Known::Int(0)) => {
                self.vm.core_class("[Ljava/lang/Object;").ok().map(Known::Object)
            }
            Instruction::InstanceOf(_) => (operand(0)? == Known::Null).then_some(Known::Int(0)),
            Instruction::Arithmetic(operation) => {
                let number = |place| match operand(place)? {
                    Known::Int(value) => Some(Number::Int(value)),
                    Known::Long(value) => Some(Number::Long(value)),
                    _ => None,
                };
                let right = if step.operands.len() > 1 { Some(number(1)?) } else { None };
                match operation.apply(number(0)?, right)? {
                    Number::Int(value) => Some(Known::Int(value)),
                    Number::Long(value) => Some(Known::Long(value)),
                    _ => None,
                }
            }
            Instruction::GetField(_) => self.field_value(flow, step),
            Instruction::Invoke(..) => Scene { depth, ..self.clone() }.result(flow, step),
            _ => None,
        }
    }

    fn field_value(&self, flow: &Flow, read: &Step) -> Option<Known> {
        let (field, fields) = (self.field_at(flow, read)?, self.fields?);
        let writes_it =
            |it: &Step| matches!(it.instruction, Instruction::PutField(_)) && self.field_at(flow, it) == Some(field);
        if flow.steps().take_while(|step| step.pc < read.pc).any(writes_it) {
            return None;
        }
        fields.get(&field).cloned().unwrap_or_else(|| match descriptor::kind(self.vm.field(field).descriptor())? {
            Kind::Reference => Some(Known::Null),
            Kind::Int => Some(Known::Int(0)),
            Kind::Long => Some(Known::Long(0)),
            Kind::Float | Kind::Double => None,
        })
    }

    /// What a short callee returns, if it has just one way to.
    fn result(&self, flow: &Flow, step: &Step) -> Option<Known> {
        let (callee, scene) = self.enter(flow, step)?;
        callee.code().filter(|code| code.bytes.len() <= MAX_GETTER_BYTES)?;
        let inner = Flow::of(callee, &scene)?;
        let mut returns = inner.steps().filter(|step| matches!(step.instruction, Instruction::Return(_)));
        let only = returns.next().filter(|_| returns.next().is_none())?;
        scene.known(&inner, *only.operands.first()?)
    }
}
