//! Bytes to a checked class (JVMS 25 §4).
//!
//! A [`ClassFile`] keeps its bytes and a table of offsets into them; strings, attributes and
//! method bodies are decoded when asked for. No accessor panics, whatever the bytes were.

mod annotations;
mod arithmetic;
mod attributes;
mod code;
pub mod descriptor;
mod fingerprint;
mod flags;
mod format;
mod instruction;
mod members;
mod module;
mod outline;
mod parse;
mod pool;
mod reader;
mod text;

pub use annotations::{Annotation, ElementValue};
pub use arithmetic::{Arithmetic, Number};
pub use attributes::{Attributes, BootstrapMethod, InnerClass};
pub use code::{Code, Handler};
pub use fingerprint::Fingerprint;
pub use flags::Flags;
pub use instruction::{Condition, Element, Instruction, Invoke, Kind, Malformed, Shuffle, Switch};
pub use members::{Member, Members, NameAndType, Role, Signature};
pub use module::{ModuleInfo, PackageGrant, Requires};
pub use parse::{FormatError, Header, Trust};
pub use pool::{Constant, HandleKind, MemberRef, Pool, RefKind};
pub use reader::Reader;

use std::sync::OnceLock;

/// The version of a class file (§4.1).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u16,
    pub minor: u16,
}

impl Version {
    /// Whether we know all that a class file of this version may hold. A newer one is read by the
    /// latest rules. Where it breaks them, it is not called broken: what it does is unknown.
    pub fn is_known(self) -> bool {
        self.major <= 69
    }

    /// Whether `Code` starts with fields of half the size, as before Java 1.0.2. JDK 14 dropped that form.
    fn has_narrow_code(self, release: u16) -> bool {
        release < 14 && self.major == 45 && self.minor < 3
    }
}

/// One class file. The default value has no name and no members, and stands for an array class.
#[derive(Default)]
pub struct ClassFile {
    pub version: Version,
    pub flags: Flags,
    pub pool: Pool,
    pub fields: Members,
    pub methods: Members,
    this_class: u16,
    super_class: u16,
    interfaces: Box<[u16]>,
    has_narrow_code: bool,
    is_annotated: bool,
    attributes: u32,
    /// Where each bootstrap method starts in its attribute. Scala writes thousands into one class.
    bootstraps: OnceLock<Box<[u32]>>,
}

impl ClassFile {
    /// The class's name in internal form: `java/util/Map$Entry`.
    pub fn name(&self) -> &str {
        self.pool.class(self.this_class).unwrap_or_default()
    }

    pub fn super_name(&self) -> Option<&str> {
        self.pool.class(self.super_class)
    }

    pub fn interface_names(&self) -> impl Iterator<Item = &str> {
        self.interfaces.iter().filter_map(|&index| self.pool.class(index))
    }

    #[inline]
    pub fn name_of(&self, member: &Member) -> &str {
        self.pool.text(member.name)
    }

    #[inline]
    pub fn descriptor_of(&self, member: &Member) -> &str {
        self.pool.text(member.descriptor)
    }

    /// The index in `methods` of the method that this class itself declares.
    #[inline]
    pub fn find_method(&self, signature: Signature) -> Option<u16> {
        self.methods.find(signature)
    }

    /// The index in `fields` of the field that this class itself declares.
    #[inline]
    pub fn find_field(&self, signature: Signature) -> Option<u16> {
        self.fields.find(signature)
    }

    #[inline(always)]
    pub fn code(&self, method: &Member) -> Option<Code<'_>> {
        if method.has_code() { Code::read(&self.pool, method.code as usize, self.has_narrow_code) } else { None }
    }

    pub fn attributes(&self) -> Attributes<'_> {
        Attributes::at(&self.pool, self.attributes as usize)
    }

    pub fn attributes_of(&self, member: &Member) -> Attributes<'_> {
        Attributes::at(&self.pool, member.attributes as usize)
    }

    /// The member's run-time visible annotations.
    pub fn annotations_of(&self, member: &Member) -> Vec<Annotation<'_>> {
        if member.is_annotated { self.attributes_of(member).annotations() } else { Vec::new() }
    }

    /// Those of the class.
    pub fn annotations(&self) -> Vec<Annotation<'_>> {
        if self.is_annotated { self.attributes().annotations() } else { Vec::new() }
    }

    /// Brings the file into the processor's cache at once. One miss at a time takes ten times as long.
    pub fn warm(&self) {
        self.pool.warm();
        warm(&self.methods);
    }

    pub fn bytes(&self) -> &[u8] {
        self.pool.bytes()
    }
}

fn warm<T: Copy>(items: &[T]) {
    const CACHE_LINE: usize = 64;
    items.iter().step_by(CACHE_LINE / size_of::<T>()).for_each(|&item| _ = std::hint::black_box(item));
}
