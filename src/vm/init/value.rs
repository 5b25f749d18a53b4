//! Values and objects of the simulated heap.

use crate::classfile::{Element, Number};
use crate::vm::ClassId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Null,
    Ref(Ref),
    /// Any value of its type. Copies share a nonzero number, so that one guess settles them all.
    ///
    /// Invariant: an unknown reference can only be to an exposed or an immutable object.
    Unknown(u32),
    /// The second slot of a long or a double, an unset local, or a static that is only prepared.
    Top,
}

pub const UNKNOWN: Value = Value::Unknown(0);

/// An object of the running machine, a permanent one, or one that a finished initializer left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ref {
    pub segment: u32,
    pub index: u32,
}

/// An instance of an interface is a lambda.
#[derive(Clone, Debug)]
pub struct Object {
    pub class: ClassId,
    pub hash: i32,
    /// Code that we do not follow may hold it, so its mutable fields are unknown for good.
    pub exposed: bool,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub enum Body {
    /// Natives keep what they know of an object in extra slots after its fields.
    Fields(Box<[Value]>),
    References(Box<[Value]>),
    /// Little-endian, as `Unsafe` reads across elements.
    Primitives(Element, Box<[u8]>),
    /// An exposed array: only its length is known.
    Hidden(u32),
}

/// What a `Class` object stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Class(ClassId),
    /// Its descriptor, `V` included.
    Primitive(u8),
}

impl Ref {
    pub const LOCAL: u32 = u32::MAX;
    pub const PERMANENT: u32 = u32::MAX - 1;

    pub fn local(index: usize) -> Ref {
        Ref { segment: Ref::LOCAL, index: index as u32 }
    }

    pub fn is_local(self) -> bool {
        self.segment == Ref::LOCAL
    }
}

impl Value {
    /// The default value of a type (JVMS 25 §2.3, §2.4).
    pub fn zero(descriptor: &str) -> Value {
        match descriptor.as_bytes().first() {
            Some(b'L' | b'[') => Value::Null,
            Some(b'J') => Value::Long(0),
            Some(b'F') => Value::Float(0.0),
            Some(b'D') => Value::Double(0.0),
            _ => Value::Int(0),
        }
    }

    pub fn is_zero(self) -> bool {
        self == Value::Null || self.bits() == Some(0)
    }

    pub fn is_unknown(self) -> bool {
        matches!(self, Value::Unknown(_))
    }

    /// Like `==`, but a NaN is the same as itself and the two zeros differ.
    pub fn is_same(self, other: Value) -> bool {
        if self.bits().is_some() { self.bits() == other.bits() } else { self == other }
    }

    #[inline]
    pub fn number(self) -> Option<Number> {
        match self {
            Value::Int(value) => Some(Number::Int(value)),
            Value::Long(value) => Some(Number::Long(value)),
            Value::Float(value) => Some(Number::Float(value)),
            Value::Double(value) => Some(Number::Double(value)),
            _ => None,
        }
    }

    #[inline]
    pub fn bits(self) -> Option<u64> {
        match self {
            Value::Int(value) => Some(value as u64),
            Value::Long(value) => Some(value as u64),
            Value::Float(value) => Some(value.to_bits().into()),
            Value::Double(value) => Some(value.to_bits()),
            _ => None,
        }
    }

    #[inline]
    pub fn read(element: Element, bytes: &[u8], offset: usize) -> Option<Value> {
        let bytes = bytes.get(offset..)?;
        Some(match element {
            Element::Byte | Element::Boolean => Value::Int((*bytes.first()? as i8).into()),
            Element::Char => Value::Int(u16::from_le_bytes(*bytes.first_chunk()?).into()),
            Element::Short => Value::Int(i16::from_le_bytes(*bytes.first_chunk()?).into()),
            Element::Int => Value::Int(i32::from_le_bytes(*bytes.first_chunk()?)),
            Element::Long => Value::Long(i64::from_le_bytes(*bytes.first_chunk()?)),
            Element::Float => Value::Float(f32::from_le_bytes(*bytes.first_chunk()?)),
            Element::Double => Value::Double(f64::from_le_bytes(*bytes.first_chunk()?)),
            Element::Reference => return None,
        })
    }

    #[inline]
    pub fn write(self, element: Element, bytes: &mut [u8], offset: usize) -> Option<()> {
        let (bits, size) = (self.bits()?.to_le_bytes(), size_of(element));
        bytes.get_mut(offset..)?.get_mut(..size)?.copy_from_slice(&bits[..size]);
        Some(())
    }
}

impl From<Number> for Value {
    #[inline]
    fn from(number: Number) -> Value {
        match number {
            Number::Int(value) => Value::Int(value),
            Number::Long(value) => Value::Long(value),
            Number::Float(value) => Value::Float(value),
            Number::Double(value) => Value::Double(value),
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::Int(value.into())
    }
}

impl From<Ref> for Value {
    fn from(object: Ref) -> Value {
        Value::Ref(object)
    }
}

impl Body {
    /// `None` unless it is an array.
    #[inline]
    pub fn length(&self) -> Option<usize> {
        match self {
            Body::Fields(_) => None,
            Body::References(values) => Some(values.len()),
            Body::Primitives(element, bytes) => Some(bytes.len() >> size_of(*element).trailing_zeros()),
            Body::Hidden(length) => Some(*length as usize),
        }
    }

    #[inline]
    pub fn values(&self) -> &[Value] {
        match self {
            Body::Fields(values) | Body::References(values) => values,
            Body::Primitives(..) | Body::Hidden(_) => &[],
        }
    }

    #[inline]
    pub fn values_mut(&mut self) -> &mut [Value] {
        match self {
            Body::Fields(values) | Body::References(values) => values,
            Body::Primitives(..) | Body::Hidden(_) => &mut [],
        }
    }

    pub fn bytes(&self) -> usize {
        if let Body::Primitives(_, bytes) = self { bytes.len() } else { size_of_val(self.values()) }
    }
}

/// The size of an array's element as the simulated program sees it.
#[inline]
pub fn size_of(element: Element) -> usize {
    match element {
        Element::Byte | Element::Boolean => 1,
        Element::Char | Element::Short => 2,
        Element::Int | Element::Float | Element::Reference => 4,
        Element::Long | Element::Double => 8,
    }
}

/// A primitive type: its descriptor, its name, its box, and how arrays hold it.
pub struct Primitive {
    pub descriptor: &'static str,
    pub name: &'static str,
    pub wrapper: &'static str,
    pub element: Element,
}

pub const PRIMITIVES: [Primitive; 8] = [
    Primitive { descriptor: "Z", name: "boolean", wrapper: "java/lang/Boolean", element: Element::Boolean },
    Primitive { descriptor: "B", name: "byte", wrapper: "java/lang/Byte", element: Element::Byte },
    Primitive { descriptor: "C", name: "char", wrapper: "java/lang/Character", element: Element::Char },
    Primitive { descriptor: "S", name: "short", wrapper: "java/lang/Short", element: Element::Short },
    Primitive { descriptor: "I", name: "int", wrapper: "java/lang/Integer", element: Element::Int },
    Primitive { descriptor: "J", name: "long", wrapper: "java/lang/Long", element: Element::Long },
    Primitive { descriptor: "F", name: "float", wrapper: "java/lang/Float", element: Element::Float },
    Primitive { descriptor: "D", name: "double", wrapper: "java/lang/Double", element: Element::Double },
];

pub fn primitive(descriptor: &str) -> Option<&'static Primitive> {
    PRIMITIVES.iter().find(|primitive| primitive.descriptor == descriptor)
}

/// How an array of this class holds its components.
pub fn element_of(array_class: &str) -> Element {
    array_class.get(1..).and_then(primitive).map_or(Element::Reference, |primitive| primitive.element)
}
