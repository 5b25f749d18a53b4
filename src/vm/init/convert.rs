//! Boxing, widening and string conversion (JLS 25 §5.1), for lambdas, concatenation and reflection.

use super::machine::{Machine, NOT_KNOWN, Step};
use super::value::{PRIMITIVES, Primitive, UNKNOWN, Value, primitive};
use crate::classfile::Invoke;
use crate::classfile::Signature;

pub fn widen(value: Value, to: &str) -> Value {
    match (value, to) {
        (Value::Int(value), "J") => Value::Long(value.into()),
        (Value::Int(value), "F") => Value::Float(value as f32),
        (Value::Int(value), "D") => Value::Double(value.into()),
        (Value::Long(value), "F") => Value::Float(value as f32),
        (Value::Long(value), "D") => Value::Double(value as f64),
        (Value::Float(value), "D") => Value::Double(value.into()),
        _ => value,
    }
}

/// Whether a primitive of one type widens to the other, or is of it.
pub fn widens(from: &str, to: &str) -> bool {
    let rank = |descriptor| "BSIJFD".find(descriptor);
    from == to || rank(if from == "C" { "S" } else { from }).zip(rank(to)).is_some_and(|(from, to)| from < to)
}

impl Machine<'_> {
    /// From one descriptor to another. Casts are the caller's business.
    pub fn convert(&mut self, value: Value, from: &str, to: &str) -> Step<Value> {
        match (primitive(from), primitive(to)) {
            _ if to == "V" || from == "V" => Ok(Value::Null),
            (Some(_), Some(_)) => Ok(widen(value, to)),
            (Some(from), None) => self.boxed(value, from),
            (None, Some(_)) if value == Value::Null => Err(self.null_argument()),
            (None, Some(_)) if value.is_unknown() => self.may_throw(None).map(|()| UNKNOWN),
            (None, Some(_)) => self.unboxed(value).map(|(value, _)| widen(value, to)).ok_or(NOT_KNOWN),
            (None, None) => Ok(value),
        }
    }

    pub fn boxed(&mut self, value: Value, primitive: &Primitive) -> Step<Value> {
        if value.is_unknown() {
            return Ok(self.unknown_object());
        }
        let Primitive { wrapper, descriptor, .. } = primitive;
        self.call_named(&format!("{wrapper}.valueOf({descriptor})L{wrapper};"), &[value])
    }

    pub fn unboxed(&self, value: Value) -> Option<(Value, &'static Primitive)> {
        let Value::Ref(object) = value else { return None };
        let class = self.vm.class(self.object(object).class);
        let primitive = PRIMITIVES.iter().find(|primitive| *primitive.wrapper == *class.name)?;
        Some((self.get(object, "value"), primitive))
    }

    /// What `String.valueOf` gives for a value of this type. `None` if that is unknown.
    pub fn stringify(&mut self, value: Value, descriptor: &str) -> Step<Option<Vec<u16>>> {
        let text = match (value, descriptor) {
            (Value::Null, _) => "null".into(),
            (Value::Int(value), "Z") => (value != 0).to_string(),
            (Value::Int(value), "C") => return Ok(Some(vec![value as u16])),
            (Value::Int(value), _) => value.to_string(),
            (Value::Long(value), _) => value.to_string(),
            (Value::Float(_) | Value::Double(_), _) => {
                let method = format!("java/lang/String.valueOf({descriptor})Ljava/lang/String;");
                return self.call_named(&method, &[value]).map(|string| self.units(string));
            }
            (Value::Ref(object), _) if self.object(object).class == self.facts.string.class => {
                return Ok(self.units(value));
            }
            (Value::Ref(_), _) => match self.call_on_object("toString", "()Ljava/lang/String;", &[value])? {
                Value::Null => "null".into(),
                string => return Ok(self.units(string)),
            },
            (Value::Unknown(_) | Value::Top, _) => return Ok(None),
        };
        Ok(Some(text.encode_utf16().collect()))
    }

    /// A virtual call of one of `Object`'s methods.
    pub fn call_on_object(&mut self, name: &str, descriptor: &str, arguments: &[Value]) -> Step<Value> {
        let object = self.vm.class(self.class_named("java/lang/Object")?);
        self.call(Invoke::Virtual, object.find_method(Signature::new(name, descriptor)).ok_or(NOT_KNOWN)?, arguments)
    }
}
