//! Run-time visible annotations (JVMS 25 §4.7.16).

use super::{Attributes, Pool, Reader};

/// Deeper values than this come only from damaged files.
const MAX_NESTING: u8 = 32;
/// Scala and Kotlin keep kilobytes of metadata in strings, which are dear to decode.
const MAX_NAME_BYTES: u16 = 400;

#[derive(Clone, Debug)]
pub struct Annotation<'a> {
    /// The annotation interface, in internal form.
    pub class: &'a str,
    pub elements: Vec<(&'a str, ElementValue<'a>)>,
}

#[derive(Clone, Debug)]
pub enum ElementValue<'a> {
    /// A string that is short enough to be a name.
    String(&'a str),
    /// A number, an enum constant or a long string.
    Other,
    /// A return descriptor.
    Class(&'a str),
    Annotation(Annotation<'a>),
    Array(Vec<ElementValue<'a>>),
}

impl<'a> Attributes<'a> {
    /// The JVM does not check this attribute, so a damaged one yields nothing.
    pub(super) fn annotations(self) -> Vec<Annotation<'a>> {
        let read = |mut reader: Reader| reader.list(|reader| read_annotation(self.pool, reader, 0));
        self.get("RuntimeVisibleAnnotations").and_then(read).unwrap_or_default()
    }
}

impl<'a> Annotation<'a> {
    /// The element's value, or each of its values if it is an array.
    pub fn values(&self, name: &str) -> &[ElementValue<'a>] {
        match self.elements.iter().find(|element| element.0 == name) {
            Some((_, ElementValue::Array(values))) => values,
            Some((_, value)) => std::slice::from_ref(value),
            None => &[],
        }
    }
}

fn read_annotation<'a>(pool: &'a Pool, reader: &mut Reader, depth: u8) -> Option<Annotation<'a>> {
    let class = super::descriptor::class_of(pool.utf8(reader.u16()?)?)?;
    let elements = reader.list(|reader| Some((pool.utf8(reader.u16()?)?, read_value(pool, reader, depth)?)))?;
    Some(Annotation { class, elements })
}

fn read_value<'a>(pool: &'a Pool, reader: &mut Reader, depth: u8) -> Option<ElementValue<'a>> {
    if depth > MAX_NESTING {
        return None;
    }
    Some(match reader.u8()? {
        b'e' => reader.u32().map(|_| ElementValue::Other)?,
        b's' => pool.short_utf8(reader.u16()?, MAX_NAME_BYTES).map_or(ElementValue::Other, ElementValue::String),
        b'c' => ElementValue::Class(pool.utf8(reader.u16()?)?),
        b'@' => ElementValue::Annotation(read_annotation(pool, reader, depth + 1)?),
        b'[' => ElementValue::Array(reader.list(|reader| read_value(pool, reader, depth + 1))?),
        _ => reader.u16().map(|_| ElementValue::Other)?,
    })
}
