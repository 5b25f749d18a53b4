//! The constant pool (JVMS 25 §4.4): where each entry lies, and its value on demand.

use std::ops::Range;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::text::{code_units, decode, is_modified_utf8, plain_end};
use super::{FormatError, NameAndType, Reader, Signature};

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

/// A bit for each tag of a symbolic reference whose resolution is remembered.
const REFERENCES: u32 =
    1 << CLASS | 1 << FIELD | 1 << METHOD | 1 << INTERFACE_METHOD | 1 << METHOD_HANDLE | 1 << METHOD_TYPE;

/// By tag, the size of an entry's fixed part, and the version that brought it.
const LAYOUTS: [Option<(u8, u16)>; 256] = {
    let (mut layouts, mut tag) = ([None; 256], 0);
    while tag <= PACKAGE {
        layouts[tag as usize] = match tag {
            UTF8 | CLASS | STRING => Some((2, 0)),
            INTEGER | FLOAT | FIELD | METHOD | INTERFACE_METHOD | NAME_AND_TYPE => Some((4, 0)),
            LONG | DOUBLE => Some((8, 0)),
            METHOD_HANDLE => Some((3, 51)),
            METHOD_TYPE => Some((2, 51)),
            DYNAMIC => Some((4, 55)),
            INVOKE_DYNAMIC => Some((4, 51)),
            MODULE | PACKAGE => Some((2, 53)),
            _ => None,
        };
        tag += 1;
    }
    layouts
};

/// A class file's bytes, and an index of the constants in them.
#[derive(Default)]
pub struct Pool {
    bytes: Box<[u8]>,
    slots: Box<[Slot]>,
    references: u16,
    /// A bit for each tag that occurs.
    tags: u32,
    /// The Utf8 entries that are not plain, by index. Most are a compiler's metadata, and never asked for.
    decoded: Box<[(u16, OnceLock<Box<str>>)]>,
}

/// Enough of an entry to follow it to others without a look at the bytes.
#[derive(Clone, Copy, Default)]
struct Slot {
    /// 0 for an index that holds no constant.
    tag: u8,
    /// Whether it is a Utf8 entry, and all ASCII.
    is_plain: bool,
    /// The first two bytes after the tag.
    first: u16,
    /// The next two bytes, and above them a reference's number. For Utf8, Long and Double, their offset.
    rest: u32,
}

impl Slot {
    fn text(self) -> Range<usize> {
        self.rest as usize..self.rest as usize + usize::from(self.first)
    }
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
    pub fn name_and_type(&self) -> NameAndType<'a> {
        NameAndType { name: self.name, descriptor: self.descriptor }
    }

    pub fn signature(&self) -> Signature {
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
        let (mut slots, mut decoded) = (vec![Slot::default(); count].into_boxed_slice(), Vec::new());
        let (mut index, mut offset, mut references, mut tags) = (1, reader.position(), 0, 0);
        while index < count {
            // The flags and the name follow the pool, so this much is there in any whole file.
            let Some(&[tag, a, b, c, d]) = bytes.get(offset..).and_then(<[u8]>::first_chunk) else {
                return Err(FormatError::truncated());
            };
            let size = match LAYOUTS[usize::from(tag)] {
                Some((size, since)) if major >= since => usize::from(size),
                Some(_) if tag < MODULE => {
                    return refuse(format!("Class file version does not support constant tag {tag}"));
                }
                _ => return refuse(format!("Unknown constant tag {tag}")),
            };
            let mut slot = Slot { tag, is_plain: false, first: u16::from_be_bytes([a, b]), rest: offset as u32 + 3 };
            offset += 1 + size;
            if tag == UTF8 {
                offset = slot.text().end;
                slot.is_plain = plain_end(&bytes, slot.text()) == offset;
                if !slot.is_plain {
                    let text = bytes.get(slot.text()).ok_or_else(FormatError::truncated)?;
                    if checked.is_some() && !is_modified_utf8(text, major <= 47) {
                        return refuse("Illegal UTF8 string in constant pool".into());
                    }
                    decoded.push((index as u16, OnceLock::new()));
                }
            } else if size < 8 {
                slot.rest = u32::from_be_bytes([0, 0, c, d]) | u32::from(references) << 16;
                references += (REFERENCES >> tag & 1) as u16;
            } else if index + 1 == count {
                return refuse(format!("Invalid constant pool entry {index}"));
            }
            slots[index] = slot;
            tags |= 1 << tag;
            index += 1 + size / 8;
        }
        match offset <= bytes.len() {
            true => Ok((Pool { bytes, slots, references, tags, decoded: decoded.into() }, offset)),
            false => Err(FormatError::truncated()),
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// One more than the highest index.
    pub fn count(&self) -> u16 {
        self.slots.len() as u16
    }

    /// How many entries name a class, a member, a method handle or a method type: about a quarter.
    pub fn reference_count(&self) -> u16 {
        self.references
    }

    /// An entry's place among those.
    #[inline(always)]
    pub fn reference_number(&self, index: u16) -> Option<usize> {
        let slot = self.slot(index);
        (REFERENCES >> slot.tag & 1 == 1).then_some(slot.rest as usize >> 16)
    }

    #[inline(always)]
    fn slot(&self, index: u16) -> Slot {
        self.slots.get(usize::from(index)).copied().unwrap_or_default()
    }

    /// 0 where there is no entry.
    #[inline(always)]
    pub(super) fn tag(&self, index: u16) -> u8 {
        self.slot(index).tag
    }

    /// The one or two indexes that an entry holds.
    #[inline(always)]
    pub(super) fn words(&self, index: u16) -> [u16; 2] {
        let slot = self.slot(index);
        [slot.first, slot.rest as u16]
    }

    /// A MethodHandle entry's kind, and the index of its member.
    pub(super) fn handle(&self, index: u16) -> (u8, u16) {
        let [first, second] = self.words(index);
        ((first >> 8) as u8, first << 8 | second >> 8)
    }

    /// Where the text of a Utf8 entry lies among the bytes.
    #[inline(always)]
    pub(super) fn span(&self, index: u16) -> Range<usize> {
        let slot = self.slot(index);
        if slot.tag == UTF8 { slot.text() } else { 0..0 }
    }

    #[inline(always)]
    pub fn utf8(&self, index: u16) -> Option<&str> {
        match self.ascii(index) {
            None => self.decoded(index),
            text => text,
        }
    }

    /// A Utf8 entry that has nothing to decode.
    #[inline(always)]
    pub fn ascii(&self, index: u16) -> Option<&str> {
        let slot = Some(self.slot(index)).filter(|slot| slot.is_plain)?;
        // SAFETY: `read` has found these bytes to be ASCII, and they never change.
        Some(unsafe { std::str::from_utf8_unchecked(self.bytes.get(slot.text())?) })
    }

    #[cold]
    fn decoded(&self, index: u16) -> Option<&str> {
        let place = self.decoded.binary_search_by_key(&index, |entry| entry.0).ok()?;
        Some(self.decoded[place].1.get_or_init(|| decode(&self.bytes[self.span(index)])))
    }

    /// Appends a Utf8 entry as a class file holds it.
    pub(super) fn copy_utf8(&self, index: u16, bytes: &mut Vec<u8>) {
        let text = &self.bytes[self.span(index)];
        bytes.push(UTF8);
        bytes.extend((text.len() as u16).to_be_bytes());
        bytes.extend(text);
    }

    /// A Utf8 entry whose index has been checked.
    #[inline(always)]
    pub fn text(&self, index: u16) -> &str {
        self.utf8(index).unwrap_or_default()
    }

    /// The text of a String entry.
    pub fn string(&self, index: u16) -> Option<&str> {
        let Constant::String(text) = self.get(index)? else { return None };
        Some(self.text(text))
    }

    pub(super) fn short_utf8(&self, index: u16, most_bytes: u16) -> Option<&str> {
        (self.slot(index).first <= most_bytes).then(|| self.utf8(index))?
    }

    /// A Utf8 entry exactly as a Java string holds it, lone surrogates included.
    pub fn utf16(&self, index: u16) -> impl Iterator<Item = u16> {
        code_units(&self.bytes[self.span(index)])
    }

    /// The name in a Class entry: internal form, or a descriptor for an array.
    #[inline]
    pub fn class(&self, index: u16) -> Option<&str> {
        self.utf8(self.class_name_index(index)?)
    }

    #[inline]
    pub fn class_name_index(&self, index: u16) -> Option<u16> {
        (self.tag(index) == CLASS).then(|| self.words(index)[0])
    }

    #[inline]
    pub fn name_and_type_indexes(&self, index: u16) -> Option<(u16, u16)> {
        (self.tag(index) == NAME_AND_TYPE).then(|| self.words(index).into())
    }

    /// A member reference's kind, class and NameAndType. A call site has no kind, and a bootstrap
    /// method in the place of the class.
    #[inline(always)]
    pub fn reference_indexes(&self, index: u16) -> Option<(Option<RefKind>, u16, u16)> {
        let kind = match self.tag(index) {
            FIELD => Some(RefKind::Field),
            METHOD => Some(RefKind::Method),
            INTERFACE_METHOD => Some(RefKind::InterfaceMethod),
            INVOKE_DYNAMIC => None,
            _ => return None,
        };
        let [class, name_and_type] = self.words(index);
        Some((kind, class, name_and_type))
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
        let Slot { tag, first, rest, .. } = self.slot(index);
        let narrow = || u32::from(first) << 16 | rest & 0xffff;
        let wide = || Reader::at(&self.bytes, rest as usize - 2).u64();
        Some(match tag {
            UTF8 => Constant::Utf8(self.utf8(index)?),
            INTEGER => Constant::Integer(narrow() as i32),
            FLOAT => Constant::Float(f32::from_bits(narrow())),
            LONG => Constant::Long(wide()? as i64),
            DOUBLE => Constant::Double(f64::from_bits(wide()?)),
            CLASS => Constant::Class(self.utf8(first)?),
            STRING if self.tag(first) == UTF8 => Constant::String(first),
            FIELD | METHOD | INTERFACE_METHOD => Constant::Member(self.member(index)?),
            NAME_AND_TYPE => self.name_and_type(index).map(|(name, kind)| Constant::NameAndType(name, kind))?,
            METHOD_HANDLE => {
                let (kind, member) = self.handle(index);
                Constant::MethodHandle(HandleKind::from_byte(kind)?, member)
            }
            METHOD_TYPE => Constant::MethodType(self.utf8(first)?),
            DYNAMIC | INVOKE_DYNAMIC => {
                let (bootstrap, (name, descriptor)) = (first, self.name_and_type(rest as u16)?);
                if tag == DYNAMIC {
                    Constant::Dynamic { bootstrap, name, descriptor }
                } else {
                    Constant::InvokeDynamic { bootstrap, name, descriptor }
                }
            }
            MODULE => Constant::Module(self.utf8(first)?),
            PACKAGE => Constant::Package(self.utf8(first)?),
            _ => return None,
        })
    }

    /// The tag of the first Module or Package entry.
    pub(super) fn module_tag(&self) -> Option<u8> {
        self.tagged(1 << MODULE | 1 << PACKAGE).next().map(|index| self.tag(index))
    }

    /// The indexes of the entries that have one of these tags, given as bits.
    fn tagged(&self, tags: u32) -> impl Iterator<Item = u16> {
        let slots = if self.tags & tags == 0 { &[][..] } else { &self.slots };
        slots.iter().zip(0..=u16::MAX).filter(move |(slot, _)| tags >> slot.tag & 1 == 1).map(|(_, index)| index)
    }

    /// The names of all Class entries, whether or not an instruction uses them.
    pub fn classes(&self) -> impl Iterator<Item = &str> {
        self.tagged(1 << CLASS).filter_map(|index| self.class(index))
    }

    /// The indexes of the InvokeDynamic entries.
    pub fn call_sites(&self) -> impl Iterator<Item = u16> {
        self.tagged(1 << INVOKE_DYNAMIC)
    }

    /// The index of the member reference in each MethodHandle entry.
    pub fn handled_members(&self) -> impl Iterator<Item = u16> {
        self.tagged(1 << METHOD_HANDLE).map(|index| self.handle(index).1)
    }

    /// The references to the members of one class, with their indexes.
    pub fn members_of(&self, class: &str) -> impl Iterator<Item = (u16, MemberRef<'_>)> {
        let entries: SmallVec<[u16; 2]> =
            self.tagged(1 << CLASS).filter(|&index| self.class(index) == Some(class)).collect();
        let members =
            self.tagged(if entries.is_empty() { 0 } else { 1 << FIELD | 1 << METHOD | 1 << INTERFACE_METHOD });
        members
            .filter(move |&index| entries.contains(&self.words(index)[0]))
            .filter_map(|index| Some((index, self.member(index)?)))
    }

    pub(super) fn warm(&self) {
        super::warm(&self.slots);
        super::warm(&self.bytes);
    }
}
