//! Fields and methods (JVMS 25 §4.5, §4.6), and the search for one by name and descriptor.

use hashbrown::HashTable;

use super::{Fingerprint, Flags};

/// A field or a method. What most questions need is here, so that they need not read the file.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub flags: Flags,
    pub role: Role,
    /// Whether it has `RuntimeVisibleAnnotations`.
    pub is_annotated: bool,
    pub signature: Signature,
    pub(super) name: u16,
    pub(super) descriptor: u16,
    pub(super) attributes: u32,
    /// Where the body of the `Code` attribute starts, or 0.
    pub(super) code: u32,
}

/// What a method's name says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Constructor,
    Initializer,
    /// `access$000`, which javac writes for a private member of a nested class.
    Accessor,
    Other,
}

/// What tells a member from the others of its class: the fingerprint of its name and descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature(Fingerprint);

/// The same two, to be read.
#[derive(Clone, Copy, Debug)]
pub struct NameAndType<'a> {
    pub name: &'a str,
    pub descriptor: &'a str,
}

/// A class's fields or methods in file order, with an index by signature.
#[derive(Default)]
pub struct Members {
    list: Box<[Member]>,
    index: HashTable<u16>,
    /// A Bloom filter. Most searches pass through many supertypes that lack the member.
    filter: u128,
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

impl Role {
    pub(super) fn of(name: &str) -> Role {
        match name {
            "<init>" => Role::Constructor,
            "<clinit>" => Role::Initializer,
            _ if name.starts_with("access$") => Role::Accessor,
            _ => Role::Other,
        }
    }
}

impl Signature {
    #[inline]
    pub fn new(name: &str, descriptor: &str) -> Signature {
        Signature(Fingerprint::of_parts((name, descriptor)))
    }

    fn hash(self) -> u64 {
        self.0.0
    }

    #[inline]
    fn filter_bits(self) -> u128 {
        1 << (self.hash() >> 32 & 127) | 1 << (self.hash() >> 40 & 127)
    }
}

impl From<NameAndType<'_>> for Signature {
    fn from(member: NameAndType) -> Signature {
        Signature::new(member.name, member.descriptor)
    }
}

impl Members {
    pub(super) fn new(list: Vec<Member>) -> Members {
        let (mut index, mut filter) = (HashTable::with_capacity(list.len()), 0);
        let signature_at = |place: u16| list[usize::from(place)].signature;
        for (Member { signature, .. }, place) in list.iter().zip(0..=u16::MAX) {
            let entry =
                index.entry(signature.hash(), |&it| signature_at(it) == *signature, |&it| signature_at(it).hash());
            entry.or_insert(place);
            filter |= signature.filter_bits();
        }
        Members { list: list.into(), index, filter }
    }

    #[inline]
    pub(super) fn find(&self, signature: Signature) -> Option<u16> {
        if signature.filter_bits() & !self.filter != 0 {
            return None;
        }
        self.index.find(signature.hash(), |&place| self.list[usize::from(place)].signature == signature).copied()
    }

    /// The first member with the name and descriptor of an earlier one.
    pub(super) fn duplicate(&self) -> Option<&Member> {
        let mut members = self.list.iter().zip(0..=u16::MAX).take_while(|_| self.index.len() < self.list.len());
        members.find(|(member, place)| self.find(member.signature) != Some(*place)).map(|(member, _)| member)
    }
}

impl std::ops::Deref for Members {
    type Target = [Member];

    fn deref(&self) -> &[Member] {
        &self.list
    }
}
