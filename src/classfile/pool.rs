//! The constant pool (JVMS 25 §4.4): where each entry lies, and its value on demand.

use super::{FormatError, Reader, Signature};

const UTF8: u8 = 1;
const INTEGER: u8 = 3;
const FLOAT: u8 = 4;
const LONG: u8 = 5;
const DOUBLE: u8 = 6;
const CLASS: u8 = 7;
const STRING: u8 = 8;
const FIELD: u8 = 9;
const METHOD: u8 = 10;
const INTERFACE_METHOD: u8 = 11;
const NAME_AND_TYPE: u8 = 12;
const METHOD_HANDLE: u8 = 15;
const METHOD_TYPE: u8 = 16;
const DYNAMIC: u8 = 17;
const INVOKE_DYNAMIC: u8 = 18;
const MODULE: u8 = 19;
const PACKAGE: u8 = 20;

/// Marks the offset of a Utf8 entry that is not plain ASCII.
const DECODED: u32 = 1 << 31;

/// A class file's bytes, and the offset of each constant in them.
#[derive(Default)]
pub struct Pool {
    bytes: Box<[u8]>,
    /// 0 for an index that holds no constant.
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
    pub(super) fn read(bytes: Box<[u8]>, start: usize) -> Result<(Pool, usize), FormatError> {
        let mut reader = Reader::at(&bytes, start);
        let count = reader.u16().ok_or_else(FormatError::truncated)?;
        let mut offsets = vec![0; usize::from(count)].into_boxed_slice();
        let mut decoded = Vec::new();
        let mut index = 1;
        while index < offsets.len() {
            offsets[index] = reader.position() as u32;
            let tag = reader.u8().ok_or_else(FormatError::truncated)?;
            let size = match tag {
                UTF8 => reader.u16().ok_or_else(FormatError::truncated)?,
                CLASS | STRING | METHOD_TYPE | MODULE | PACKAGE => 2,
                METHOD_HANDLE => 3,
                INTEGER | FLOAT | FIELD | METHOD | INTERFACE_METHOD | NAME_AND_TYPE | DYNAMIC | INVOKE_DYNAMIC => 4,
                LONG | DOUBLE => 8,
                _ => return Err(FormatError::new(format!("Unknown constant tag {tag}"))),
            };
            let body = reader.take(size.into()).ok_or_else(FormatError::truncated)?;
            if tag == UTF8 && !body.is_ascii() {
                offsets[index] |= DECODED;
                decoded.push((index as u16, decode(body)));
            }
            index += if size == 8 && tag != UTF8 { 2 } else { 1 };
        }
        let end = reader.position();
        Ok((Pool { bytes, offsets, decoded: decoded.into() }, end))
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// One more than the highest index.
    pub fn count(&self) -> u16 {
        self.offsets.len() as u16
    }

    /// The entry's tag, and a reader on its body.
    #[inline]
    fn entry(&self, index: u16) -> Option<(u8, Reader<'_>)> {
        let offset = *self.offsets.get(usize::from(index)).filter(|&&offset| offset != 0)?;
        let mut reader = Reader::at(&self.bytes, (offset & !DECODED) as usize);
        Some((reader.u8()?, reader))
    }

    #[inline]
    fn body(&self, index: u16, tag: u8) -> Option<Reader<'_>> {
        self.entry(index).filter(|entry| entry.0 == tag).map(|entry| entry.1)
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

/// Modified UTF-8 (§4.4.7) to UTF-16.
fn code_units(raw: &[u8]) -> impl Iterator<Item = u16> {
    let mut bytes = raw.iter().map(|&byte| u16::from(byte));
    std::iter::from_fn(move || {
        let first = bytes.next()?;
        let mut next = || bytes.next().unwrap_or(0) & 0x3f;
        Some(match first {
            0xc0..=0xdf => (first & 0x1f) << 6 | next(),
            0xe0..=0xef => first << 12 | next() << 6 | next(),
            _ => first,
        })
    })
}

/// A `str` cannot hold a lone surrogate. Each one gets a private-use character of its own, so that
/// names which differ in the class file still differ.
fn decode(raw: &[u8]) -> Box<str> {
    let stand_in = |unit: u16| char::from_u32(0x10_0000 + u32::from(unit)).unwrap_or(char::REPLACEMENT_CHARACTER);
    char::decode_utf16(code_units(raw))
        .map(|unit| unit.unwrap_or_else(|lone| stand_in(lone.unpaired_surrogate())))
        .collect()
}
