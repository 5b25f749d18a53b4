//! Verification types (JVMS 25 §4.10.1.2), and those that a class's constants stand for.
//!
//! A name is hashed once for each constant that holds it. After that, types compare as integers.

use std::ops::Range;
use std::sync::LazyLock;

use hashbrown::hash_map::{Entry, HashMap};
use rustc_hash::FxBuildHasher;

use crate::classfile::{Element, Fingerprint, Kind, Pool, RefKind, descriptor};
use crate::vm::{Class, ClassId};

/// The top byte counts array dimensions, and the rest is the element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type(u32);

const DIMENSION: u32 = 1 << 24;
const UNINITIALIZED: u32 = 1 << 16;
const RETURN_ADDRESS: u32 = 2 << 16;
const NULL: u32 = 3 << 16;
const FIRST_NAME: u32 = NULL + 1;

const WELL_KNOWN: [&str; 8] = [
    "java/lang/Object",
    "java/lang/Throwable",
    "java/lang/String",
    "java/lang/Class",
    "java/lang/Cloneable",
    "java/io/Serializable",
    "java/lang/invoke/MethodHandle",
    "java/lang/invoke/MethodType",
];

impl Type {
    pub const TOP: Type = Type(0);
    pub const INT: Type = Type(1);
    pub const LONG: Type = Type(2);
    pub const FLOAT: Type = Type(3);
    pub const DOUBLE: Type = Type(4);
    /// The second slot of a long or a double.
    pub const HIGH: Type = Type(5);
    // These four are only ever the elements of an array.
    const BYTE: Type = Type(6);
    const CHAR: Type = Type(7);
    const SHORT: Type = Type(8);
    const BOOLEAN: Type = Type(9);
    /// No instruction starts at this offset.
    pub const UNINITIALIZED_THIS: Type = Type::uninitialized(u16::MAX);
    pub const NULL: Type = Type(NULL);
    pub const OBJECT: Type = Type(FIRST_NAME);
    pub const THROWABLE: Type = Type(FIRST_NAME + 1);
    pub const STRING: Type = Type(FIRST_NAME + 2);
    pub const CLASS: Type = Type(FIRST_NAME + 3);
    pub const CLONEABLE: Type = Type(FIRST_NAME + 4);
    pub const SERIALIZABLE: Type = Type(FIRST_NAME + 5);
    pub const METHOD_HANDLE: Type = Type(FIRST_NAME + 6);
    pub const METHOD_TYPE: Type = Type(FIRST_NAME + 7);

    /// What the `new` at `pc` made.
    pub const fn uninitialized(pc: u16) -> Type {
        Type(UNINITIALIZED + pc as u32)
    }

    /// What a `jsr` to `entry` pushes.
    pub fn return_address(entry: u16) -> Type {
        Type(RETURN_ADDRESS + u32::from(entry))
    }

    pub fn of_kind(kind: Kind) -> Type {
        [Type::INT, Type::LONG, Type::FLOAT, Type::DOUBLE, Type::OBJECT][kind as usize]
    }

    pub fn array_of(element: Element) -> Type {
        use Type as T;
        let elements = [T::INT, T::LONG, T::FLOAT, T::DOUBLE, T::OBJECT, T::BYTE, T::CHAR, T::SHORT, T::BOOLEAN];
        elements[element as usize].with_dimensions(1)
    }

    pub fn is_wide(self) -> bool {
        self == Type::LONG || self == Type::DOUBLE
    }

    /// Null, a class or an array, and initialized.
    pub fn is_reference(self) -> bool {
        self.0 >= NULL
    }

    pub fn is_class(self) -> bool {
        (FIRST_NAME..DIMENSION).contains(&self.0)
    }

    pub fn is_array(self) -> bool {
        self.0 >= DIMENSION
    }

    pub fn is_uninitialized(self) -> bool {
        (UNINITIALIZED..RETURN_ADDRESS).contains(&self.0)
    }

    pub fn is_return_address(self) -> bool {
        (RETURN_ADDRESS..NULL).contains(&self.0)
    }

    /// The offset in an uninitialized type or a return address.
    pub fn offset(self) -> u16 {
        self.0 as u16
    }

    pub fn dimensions(self) -> u8 {
        (self.0 / DIMENSION) as u8
    }

    pub fn with_dimensions(self, dimensions: u8) -> Type {
        Type(self.0 % DIMENSION + u32::from(dimensions) * DIMENSION)
    }

    /// The component type of an array.
    pub fn component(self) -> Type {
        Type(self.0 - DIMENSION)
    }

    /// Whether every array implements it.
    pub fn is_array_interface(self) -> bool {
        self == Type::CLONEABLE || self == Type::SERIALIZABLE
    }
}

/// A field or method reference, or a dynamic call site.
#[derive(Clone, Copy)]
pub(super) struct Reference<'a> {
    /// `None` for a call site.
    pub kind: Option<RefKind>,
    pub owner: Type,
    pub name: &'a str,
    pub descriptor: u16,
    pub shape: Shape,
    /// The superclass in another package of which it is a protected member, once that has been asked.
    pub protected_in: Option<Option<ClassId>>,
}

/// A parsed descriptor. That of a field has no parameters.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    parameters: (u32, u32),
    pub slots: u32,
    pub result: Option<Type>,
}

impl Shape {
    /// Indexes for [`Types::parameter`].
    pub fn parameters(self) -> Range<u32> {
        self.parameters.0..self.parameters.1
    }
}

pub(super) struct Types<'a> {
    pool: &'a Pool,
    by_name: HashMap<Fingerprint, Type, FxBuildHasher>,
    names: Vec<(&'a str, Option<ClassId>)>,
    /// By pool index: a Class entry's type, or one more than a place in `shapes` or `references`.
    known: Vec<u32>,
    shapes: Vec<Shape>,
    parameters: Vec<Type>,
    references: Vec<Reference<'a>>,
}

impl<'a> Types<'a> {
    pub fn new(pool: &'a Pool) -> Types<'a> {
        let count = usize::from(pool.count());
        let expected = count / 4 + WELL_KNOWN.len();
        let mut types = Types {
            pool,
            by_name: HashMap::with_capacity_and_hasher(expected, FxBuildHasher),
            names: Vec::with_capacity(expected),
            known: vec![0; count],
            shapes: Vec::with_capacity(expected),
            parameters: Vec::with_capacity(expected),
            references: Vec::with_capacity(expected),
        };
        static FINGERPRINTS: LazyLock<[Fingerprint; 8]> = LazyLock::new(|| WELL_KNOWN.map(Fingerprint::of));
        for (name, fingerprint) in WELL_KNOWN.into_iter().zip(*FINGERPRINTS) {
            types.add(name, fingerprint);
        }
        types
    }

    pub fn named(&mut self, name: &'a str) -> Type {
        self.add(name, Fingerprint::of(name))
    }

    #[inline]
    fn add(&mut self, name: &'a str, fingerprint: Fingerprint) -> Type {
        match self.by_name.entry(fingerprint) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(vacant) => {
                self.names.push((name, None));
                *vacant.insert(Type(FIRST_NAME + self.names.len() as u32 - 1))
            }
        }
    }

    /// The type of a class that is at hand.
    pub fn loaded(&mut self, class: &'a Class) -> Type {
        let named = self.add(&class.name, class.fingerprint);
        self.entry(named).1.get_or_insert(class.id);
        named
    }

    /// A class type's name, and the class if it has been loaded.
    pub fn entry(&mut self, class: Type) -> &mut (&'a str, Option<ClassId>) {
        &mut self.names[(class.0 - FIRST_NAME) as usize]
    }

    /// The type that a Class entry names.
    #[inline]
    pub fn class(&mut self, index: u16) -> Option<Type> {
        let name = self.pool.class_name_index(index)?;
        if self.known[usize::from(index)] == 0 {
            let name = self.pool.text(name);
            let class = if name.starts_with('[') { self.of_descriptor(name)? } else { self.named(name) };
            self.known[usize::from(index)] = class.0;
        }
        Some(Type(self.known[usize::from(index)]))
    }

    #[inline(always)]
    pub fn reference(&mut self, index: u16) -> Option<&mut Reference<'a>> {
        let (kind, owner, name_and_type) = self.pool.reference_indexes(index)?;
        if self.known[usize::from(index)] == 0 {
            self.known[usize::from(index)] = self.add_reference(kind, owner, name_and_type)?;
        }
        self.references.get_mut(self.known[usize::from(index)] as usize - 1)
    }

    fn add_reference(&mut self, kind: Option<RefKind>, owner: u16, name_and_type: u16) -> Option<u32> {
        let owner = if kind.is_some() { self.class(owner)? } else { Type::TOP };
        let (name, descriptor) = self.pool.name_and_type_indexes(name_and_type)?;
        let (name, shape) = (self.pool.text(name), self.shape(descriptor));
        self.references.push(Reference { kind, owner, name, descriptor, shape, protected_in: None });
        Some(self.references.len() as u32)
    }

    /// The descriptor in a Utf8 entry, which the format checks have passed.
    #[inline]
    pub fn shape(&mut self, index: u16) -> Shape {
        if self.known[usize::from(index)] == 0 {
            let shape = self.parse(self.pool.text(index));
            self.shapes.push(shape);
            self.known[usize::from(index)] = self.shapes.len() as u32;
        }
        self.shapes[self.known[usize::from(index)] as usize - 1]
    }

    pub fn parameter(&self, index: u32) -> Type {
        self.parameters[index as usize]
    }

    fn parse(&mut self, text: &'a str) -> Shape {
        let (first, mut slots) = (self.parameters.len() as u32, 0);
        let mut end = if text.starts_with('(') { 2 } else { 0 };
        for parameter in descriptor::parameters(text) {
            let parsed = self.of_descriptor(parameter).unwrap_or(Type::TOP);
            self.parameters.push(parsed);
            slots += 1 + u32::from(parsed.is_wide());
            end += parameter.len();
        }
        let result = text.get(end..).and_then(|result| self.of_descriptor(result));
        Shape { parameters: (first, self.parameters.len() as u32), slots, result }
    }

    /// `None` for `V`.
    pub fn of_descriptor(&mut self, text: &'a str) -> Option<Type> {
        let dimensions = text.bytes().position(|byte| byte != b'[')?;
        let element = match text.as_bytes()[dimensions] {
            b'L' => self.named(text.get(dimensions + 1..text.len() - 1)?),
            b'J' => Type::LONG,
            b'F' => Type::FLOAT,
            b'D' => Type::DOUBLE,
            b'V' => return None,
            _ if dimensions == 0 => Type::INT,
            b'B' => Type::BYTE,
            b'C' => Type::CHAR,
            b'S' => Type::SHORT,
            b'Z' => Type::BOOLEAN,
            _ => Type::INT,
        };
        Some(element.with_dimensions(dimensions as u8))
    }
}
