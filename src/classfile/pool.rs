//! The constant pool (JVMS 25 §4.4): where each entry lies, and its value on demand.

use super::text::{code_units, decode, is_modified_utf8, is_plain};
use super::{FormatError, Reader, Signature};

pub(super) const UTF8: u8 = 1;
pub(super) const INTEGER: u8 = 3;
pub(super) const FLOAT: u8 = 4;
pub(super) const LONG: u8 = 5;
pub(super) const DOUBLE: u8 = 6;
pub(super) const CLASS: u8 = 7;
pub(super) const STRING: u8 = 8;
pub(super) const FIELD: u8 = 9;
pub(super) const METHOD: u8 = 10;
pub(super) const INTERFACE_METHOD: u8 = 11;
pub(super) const NAME_AND_TYPE: u8 = 12;
pub(super) const METHOD_HANDLE: u8 = 15;
pub(super) const METHOD_TYPE: u8 = 16;
pub(super) const DYNAMIC: u8 = 17;
pub(super) const INVOKE_DYNAMIC: u8 = 18;
pub(super) const MODULE: u8 = 19;
pub(super) const PACKAGE: u8 = 20;

/// Marks the offset of a Utf8 entry that is not plain ASCII.
const DECODED: u32 = 1 << 31;

/// A class file's bytes, and the offset of each constant in them.
#[derive(Default)]
pub struct Pool {
    bytes: Box<[u8]>,
    /// 0 for an index that holds no constant.
    tags: Box<[u8]>,
    /// Where each entry's body starts.
    offsets: Box<[u32]>,
    /// The Utf8 entries that are not ASCII, by index.
    decoded: Box<[(u16, Box<str>)]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    Utf8(&'a str),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(&'a str),
    /// The index of its Utf8 entry: see [`Pool::text`] and [`Pool::utf16`].
    String(u16),
    Member(MemberRef<'a>),
    NameAndType(&'a str, &'a str),
    /// The kind, and the index of the member reference.
    MethodHandle(HandleKind, u16),
    MethodType(&'a str),
    Dynamic {
        bootstrap: u16,
        name: &'a str,
        descriptor: &'a str,
    },
    InvokeDynamic {
        bootstrap: u16,
        name: &'a str,
        descriptor: &'a str,
    },
    Module(&'a str),
    Package(&'a str),
}

/// A symbolic reference to a field or a method (§4.4.2).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    pub kind: RefKind,
    pub class_index: u16,
    pub class: &'a str,
    pub name: &'a str,
    pub descriptor: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefKind {
    Field,
    Method,
    InterfaceMethod,
}

/// The bytecode behaviour of a method handle (§5.4.3.5).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandleKind {
    GetField = 1,
    GetStatic,
    PutField,
    PutStatic,
    InvokeVirtual,
    InvokeStatic,
    InvokeSpecial,
    NewInvokeSpecial,
    InvokeInterface,
}

impl<'a> MemberRef<'a> {
    pub fn signature(&self) -> Signature<'a> {
        Signature::new(self.name, self.descriptor)
    }
}

impl HandleKind {
    fn from_byte(byte: u8) -> Option<HandleKind> {
        use HandleKind::*;
        let kinds = [
            GetField,
            GetStatic,
            PutField,
            PutStatic,
            InvokeVirtual,
            InvokeStatic,
            InvokeSpecial,
            NewInvokeSpecial,
            InvokeInterface,
        ];
        kinds.get(usize::from(byte).checked_sub(1)?).copied()
    }
}

impl Pool {
    /// Indexes the pool that starts at `start`, and returns it with the offset of what follows.
    /// `checked` is the major version by which to judge tags and text, if they are to be judged.
    pub(super) fn read(bytes: Box<[u8]>, start: usize, checked: Option<u16>) -> Result<(Pool, usize), FormatError> {
        let refuse = |why: String| Err(FormatError::new(why + " in class file <class>"));
        let major = checked.unwrap_or(u16::MAX);
        let mut reader = Reader::at(&bytes, start);
        let count = usize::from(reader.u16().ok_or_else(FormatError::truncated)?);
        if count == 0 {
            return refuse("Illegal constant pool size 0".into());
        }
        let (mut tags, mut offsets) = (vec![0; count].into_boxed_slice(), vec![0; count].into_boxed_slice());
        let mut decoded = Vec::new();
        let mut index = 1;
        while index < count {
            let tag = reader.u8().ok_or_else(FormatError::truncated)?;
            (tags[index], offsets[index]) = (tag, reader.position() as u32);
            let size = match tag {
                UTF8 => reader.u16().ok_or_else(FormatError::truncated)?,
                CLASS | STRING => 2,
                INTEGER | FLOAT | FIELD | METHOD | INTERFACE_METHOD | NAME_AND_TYPE => 4,
                LONG | DOUBLE if index + 1 == count => return refuse(format!("Invalid constant pool entry {index}")),
                LONG | DOUBLE => 8,
                METHOD_HANDLE..=INVOKE_DYNAMIC if major < if tag == DYNAMIC { 55 } else { 51 } => {
                    return refuse(format!("Class file version does not support constant tag {tag}"));
                }
                METHOD_TYPE => 2,
                METHOD_HANDLE => 3,
                DYNAMIC | INVOKE_DYNAMIC => 4,
                MODULE | PACKAGE if major >= 53 => 2,
                _ => return refuse(format!("Unknown constant tag {tag}")),
            };
            let body = reader.take(size.into()).ok_or_else(FormatError::truncated)?;
            if tag == UTF8 && !is_plain(body) {
                if checked.is_some() && !is_modified_utf8(body, major <= 47) {
                    return refuse("Illegal UTF8 string in constant pool".into());
                }
                offsets[index] |= DECODED;
                decoded.push((index as u16, decode(body)));
            }
            index += 1 + usize::from(matches!(tag, LONG | DOUBLE));
        }
        let end = reader.position();
        Ok((Pool { bytes, tags, offsets, decoded: decoded.into() }, end))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// One more than the highest index.
    pub fn count(&self) -> u16 {
        self.offsets.len() as u16
    }

    /// 0 where there is no entry.
    #[inline]
    pub(super) fn tag(&self, index: u16) -> u8 {
        self.tags.get(usize::from(index)).copied().unwrap_or(0)
    }

    /// The bytes from the body of an entry that exists.
    #[inline]
    pub(super) fn raw(&self, index: u16) -> &[u8] {
        &self.bytes[(self.offsets[usize::from(index)] & !DECODED) as usize..]
    }

    /// The entry's tag, and a reader on its body.
    #[inline]
    fn entry(&self, index: u16) -> Option<(u8, Reader<'_>)> {
        let tag = self.tag(index);
        (tag != 0).then(|| (tag, Reader::new(self.raw(index))))
    }

    #[inline]
    fn body(&self, index: u16, tag: u8) -> Option<Reader<'_>> {
        (self.tag(index) == tag).then(|| Reader::new(self.raw(index)))
    }

    #[inline]
    fn raw_utf8(&self, index: u16) -> Option<&[u8]> {
        let mut body = self.body(index, UTF8)?;
        let length = body.u16()?;
        body.take(length.into())
    }

    #[inline]
    pub fn utf8(&self, index: u16) -> Option<&str> {
        let raw = self.raw_utf8(index)?;
        if self.offsets[usize::from(index)] & DECODED == 0 {
            // SAFETY: `read` marks every Utf8 entry that is not ASCII, and the bytes never change.
            return Some(unsafe { std::str::from_utf8_unchecked(raw) });
        }
        let place = self.decoded.binary_search_by_key(&index, |entry| entry.0).ok()?;
        Some(&self.decoded[place].1)
    }

    /// Appends a Utf8 entry as a class file holds it.
    pub(super) fn copy_utf8(&self, index: u16, bytes: &mut Vec<u8>) {
        let text = self.raw_utf8(index).unwrap_or_default();
        bytes.push(UTF8);
        bytes.extend((text.len() as u16).to_be_bytes());
        bytes.extend(text);
    }

    /// A Utf8 entry whose index has been checked.
    #[inline]
    pub fn text(&self, index: u16) -> &str {
        self.utf8(index).unwrap_or_default()
    }

    /// A Utf8 entry exactly as a Java string holds it, lone surrogates included.
    pub fn utf16(&self, index: u16) -> impl Iterator<Item = u16> {
        code_units(self.raw_utf8(index).unwrap_or_default())
    }

    /// The name in a Class entry: internal form, or a descriptor for an array.
    #[inline]
    pub fn class(&self, index: u16) -> Option<&str> {
        self.utf8(self.class_name_index(index)?)
    }

    #[inline]
    pub fn class_name_index(&self, index: u16) -> Option<u16> {
        self.body(index, CLASS)?.u16()
    }

    #[inline]
    pub fn name_and_type_indexes(&self, index: u16) -> Option<(u16, u16)> {
        let mut body = self.body(index, NAME_AND_TYPE)?;
        Some((body.u16()?, body.u16()?))
    }

    /// A member reference's kind, class and NameAndType. A call site has no kind, and a bootstrap
    /// method in the place of the class.
    #[inline]
    pub fn reference_indexes(&self, index: u16) -> Option<(Option<RefKind>, u16, u16)> {
        let (tag, mut body) = self.entry(index)?;
        let kind = match tag {
            FIELD => Some(RefKind::Field),
            METHOD => Some(RefKind::Method),
            INTERFACE_METHOD => Some(RefKind::InterfaceMethod),
            INVOKE_DYNAMIC => None,
            _ => return None,
        };
        Some((kind, body.u16()?, body.u16()?))
    }

    #[inline]
    pub fn name_and_type(&self, index: u16) -> Option<(&str, &str)> {
        let (name, descriptor) = self.name_and_type_indexes(index)?;
        Some((self.utf8(name)?, self.utf8(descriptor)?))
    }

    #[inline]
    pub fn member(&self, index: u16) -> Option<MemberRef<'_>> {
        let (kind, class_index, name_and_type) = self.reference_indexes(index)?;
        let (name, descriptor) = self.name_and_type(name_and_type)?;
        Some(MemberRef { kind: kind?, class_index, class: self.class(class_index)?, name, descriptor })
    }

    /// `None` if there is no entry at `index`, or it points at entries of the wrong kind.
    pub fn get(&self, index: u16) -> Option<Constant<'_>> {
        let (tag, mut body) = self.entry(index)?;
        Some(match tag {
            UTF8 => Constant::Utf8(self.utf8(index)?),
            INTEGER => Constant::Integer(body.u32()? as i32),
            FLOAT => Constant::Float(f32::from_bits(body.u32()?)),
            LONG => Constant::Long(body.u64()? as i64),
            DOUBLE => Constant::Double(f64::from_bits(body.u64()?)),
            CLASS => Constant::Class(self.class(index)?),
            STRING => Constant::String(body.u16().filter(|&text| self.raw_utf8(text).is_some())?),
            FIELD | METHOD | INTERFACE_METHOD => Constant::Member(self.member(index)?),
            NAME_AND_TYPE => self.name_and_type(index).map(|(name, kind)| Constant::NameAndType(name, kind))?,
            METHOD_HANDLE => Constant::MethodHandle(HandleKind::from_byte(body.u8()?)?, body.u16()?),
            METHOD_TYPE => Constant::MethodType(self.utf8(body.u16()?)?),
            DYNAMIC | INVOKE_DYNAMIC => {
                let bootstrap = body.u16()?;
                let (name, descriptor) = self.name_and_type(body.u16()?)?;
                if tag == DYNAMIC {
                    Constant::Dynamic { bootstrap, name, descriptor }
                } else {
                    Constant::InvokeDynamic { bootstrap, name, descriptor }
                }
            }
            MODULE => Constant::Module(self.utf8(body.u16()?)?),
            PACKAGE => Constant::Package(self.utf8(body.u16()?)?),
            _ => return None,
        })
    }

    /// The names of all Class entries, whether or not an instruction uses them.
    pub fn classes(&self) -> impl Iterator<Item = &str> {
        (1..self.count()).filter_map(|index| self.class(index))
    }
}
