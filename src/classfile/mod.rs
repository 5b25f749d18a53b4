//! Bytes to a checked class (JVMS 25 §4).
//!
//! A [`ClassFile`] keeps its bytes and a table of offsets into them; strings, attributes and
//! method bodies are decoded when asked for. No accessor panics, whatever the bytes were.

mod annotations;
mod arithmetic;
mod attributes;
mod code;
pub mod descriptor;
mod flags;
mod format;
mod instruction;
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
pub use flags::Flags;
pub use instruction::{Condition, Element, Instruction, Invoke, Kind, Malformed, Shuffle, Switch};
pub use module::{ModuleInfo, PackageGrant, Requires};
pub use parse::{FormatError, Header, Trust};
pub use pool::{Constant, HandleKind, MemberRef, Pool, RefKind};
pub use reader::Reader;

use std::hash::BuildHasher;
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;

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
    attributes: u32,
    /// Where each bootstrap method starts in its attribute. Scala writes thousands into one class.
    bootstraps: OnceLock<Box<[u32]>>,
}

/// A field or a method (§4.5, §4.6).
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub flags: Flags,
    name: u16,
    descriptor: u16,
    /// That of its [`Signature`].
    hash: u32,
    attributes: u32,
    /// Where the body of the `Code` attribute starts, or 0.
    code: u32,
}

/// A class's fields or methods in file order, with an index by name and descriptor.
#[derive(Default)]
pub struct Members {
    list: Box<[Member]>,
    by_hash: Box<[(u32, u16)]>,
    /// A Bloom filter. Most searches pass through many supertypes that lack the member.
    filter: u128,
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

    #[inline]
    pub fn signature_of(&self, member: &Member) -> Signature<'_> {
        Signature { hash: member.hash, name: self.name_of(member), descriptor: self.descriptor_of(member) }
    }

    /// The index in `methods` of the method that this class itself declares.
    #[inline]
    pub fn find_method(&self, signature: Signature) -> Option<u16> {
        self.methods.find(&self.pool, signature)
    }

    /// The index in `fields` of the field that this class itself declares.
    #[inline]
    pub fn find_field(&self, signature: Signature) -> Option<u16> {
        self.fields.find(&self.pool, signature)
    }

    pub fn code(&self, method: &Member) -> Option<Code<'_>> {
        (method.code != 0).then(|| Code::read(&self.pool, method.code as usize, self.has_narrow_code)).flatten()
    }

    pub fn attributes(&self) -> Attributes<'_> {
        Attributes::at(&self.pool, self.attributes as usize)
    }

    pub fn attributes_of(&self, member: &Member) -> Attributes<'_> {
        Attributes::at(&self.pool, member.attributes as usize)
    }

    pub fn bytes(&self) -> &[u8] {
        self.pool.bytes()
    }
}

impl Member {
    pub fn name_index(&self) -> u16 {
        self.name
    }

    pub fn descriptor_index(&self) -> u16 {
        self.descriptor
    }

    pub fn has_code(&self) -> bool {
        self.code != 0
    }
}

/// A member's name and descriptor, hashed once for a search through many classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    hash: u32,
    pub name: &'a str,
    pub descriptor: &'a str,
}

impl<'a> Signature<'a> {
    pub fn new(name: &'a str, descriptor: &'a str) -> Self {
        Signature { hash: FxBuildHasher.hash_one((name, descriptor)) as u32, name, descriptor }
    }
}

impl Members {
    fn new(list: Vec<Member>) -> Members {
        let mut by_hash: Box<[(u32, u16)]> = list.iter().map(|member| member.hash).zip(0..=u16::MAX).collect();
        by_hash.sort_unstable_by_key(|&(hash, index)| u64::from(hash) << 16 | u64::from(index));
        let filter = list.iter().fold(0, |filter, member| filter | Members::bits(member.hash));
        Members { list: list.into(), by_hash, filter }
    }

    #[inline]
    fn bits(hash: u32) -> u128 {
        1 << (hash % 128) | 1 << (hash / 128 % 128)
    }

    #[inline]
    fn find(&self, pool: &Pool, signature: Signature) -> Option<u16> {
        if Members::bits(signature.hash) & !self.filter == 0 { self.search(pool, signature) } else { None }
    }

    fn search(&self, pool: &Pool, signature: Signature) -> Option<u16> {
        let first = self.by_hash.partition_point(|&(hash, _)| hash < signature.hash);
        let candidates = self.by_hash[first..].iter().take_while(|&&(hash, _)| hash == signature.hash);
        candidates.map(|&(_, index)| index).find(|&index| {
            let member = &self.list[usize::from(index)];
            pool.text(member.name) == signature.name && pool.text(member.descriptor) == signature.descriptor
        })
    }

    /// A member with the name and descriptor of an earlier one.
    fn duplicate(&self, pool: &Pool) -> Option<&Member> {
        let signature = |index: u16| {
            let member = &self.list[usize::from(index)];
            (pool.text(member.name), pool.text(member.descriptor))
        };
        let collisions = self.by_hash.chunk_by(|one, next| one.0 == next.0).filter(|run| run.len() > 1);
        let later_ones = collisions.flat_map(|run| {
            let mut seen = std::collections::HashSet::new();
            run.iter().map(|entry| entry.1).find(|&index| !seen.insert(signature(index)))
        });
        later_ones.min().map(|index| &self.list[usize::from(index)])
    }
}

impl std::ops::Deref for Members {
    type Target = [Member];

    fn deref(&self) -> &[Member] {
        &self.list
    }
}
