//! Checks names (JVMS 25 §4.2) and descriptors (§4.3). Before version 49, names are Java identifiers.

use std::ops::Range;

use super::{Checked, Checker, fault, require};
use crate::classfile::text::scan;

/// What a Utf8 entry has been found fit for.
#[derive(Clone, Copy, Default)]
pub(super) struct Note {
    is_field_name: bool,
    is_method_name: bool,
    is_field_descriptor: bool,
    /// For a method descriptor, one more than the slots of its parameters.
    slots: u16,
    /// For an attribute's name, one more than its place in the table of known ones.
    pub attribute: u8,
    /// For a Class entry, how many rows of `InnerClasses` describe it, up to 2.
    pub inner_rows: u8,
}

impl Checker<'_> {
    pub(super) fn class_name(&self, index: u16) -> Checked {
        let span = self.pool.span(index);
        let end = match self.pool.bytes()[span.clone()] {
            [b'[', ..] => self.type_end(span.clone())?,
            _ => self.class_name_end(span.clone()),
        };
        require!(end == Some(span.end), "Illegal class name \"{}\" in class file <class>", self.pool.text(index));
        Ok(())
    }

    #[inline]
    pub(super) fn field_name(&mut self, index: u16) -> Checked {
        if !self.notes[usize::from(index)].is_field_name {
            let is_legal = self.is_member_name(index, b".;[/");
            require!(is_legal, "Illegal field name \"{}\" in class <class>", self.pool.text(index));
            self.notes[usize::from(index)].is_field_name = true;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn method_name(&mut self, index: u16) -> Checked {
        if !self.notes[usize::from(index)].is_method_name {
            let name = self.pool.text(index);
            let is_legal = self.is_member_name(index, b".;[/<>") || matches!(name, "<init>" | "<clinit>");
            require!(is_legal, "Illegal method name \"{name}\" in class <class>");
            self.notes[usize::from(index)].is_method_name = true;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn field_descriptor(&mut self, name: u16, index: u16) -> Checked {
        if !self.notes[usize::from(index)].is_field_descriptor {
            let span = self.pool.span(index);
            if self.type_end(span.clone())? != Some(span.end) {
                return self.illegal_descriptor("Field", self.pool.text(name), index);
            }
            self.notes[usize::from(index)].is_field_descriptor = true;
        }
        Ok(())
    }

    /// Gives the slots that the parameters take.
    #[inline]
    pub(super) fn method_descriptor(&mut self, name: &str, index: u16) -> Checked<u16> {
        let descriptor = self.pool.text(index);
        if self.notes[usize::from(index)].slots == 0 {
            self.notes[usize::from(index)].slots = self.parameter_slots(self.pool.span(index))?.map_or(0, |n| n + 1);
        }
        let suits_name = !name.starts_with('<')
            || descriptor.ends_with(")V") && (name != "<clinit>" || self.major < 51 || descriptor == "()V");
        match self.notes[usize::from(index)].slots.checked_sub(1) {
            Some(slots) if suits_name => Ok(slots),
            _ => self.illegal_descriptor("Method", name, index),
        }
    }

    pub(super) fn illegal_descriptor<T>(&self, kind: &str, name: &str, index: u16) -> Checked<T> {
        fault(format_args!("{kind} \"{name}\" in class <class> has illegal signature \"{}\"", self.pool.text(index)))
    }

    /// `None` if it is no method descriptor.
    fn parameter_slots(&self, Range { start, end }: Range<usize>) -> Checked<Option<u16>> {
        let bytes = &self.pool.bytes()[..end];
        if bytes.get(start) != Some(&b'(') {
            return Ok(None);
        }
        let (mut next, mut slots) = (start + 1, 0);
        while bytes.get(next) != Some(&b')') {
            let Some(after) = self.type_end(next..end)? else { return Ok(None) };
            // Any number over 255 is too many.
            slots = (slots + 1 + u16::from(matches!(bytes[next], b'J' | b'D'))).min(256);
            next = after;
        }
        Ok((bytes[next + 1..] == *b"V" || self.type_end(next + 1..end)? == Some(end)).then_some(slots))
    }

    /// Where the field descriptor at the start of `span` ends, if there is one.
    #[inline(always)]
    fn type_end(&self, span: Range<usize>) -> Checked<Option<usize>> {
        let bytes = &self.pool.bytes()[..span.end];
        let dimensions = bytes[span.start..].iter().take_while(|&&byte| byte == b'[').count();
        require!(dimensions <= 255, "Array type descriptor has more than 255 dimensions in class file <class>");
        let after = span.start + dimensions + 1;
        Ok(match bytes.get(after - 1) {
            Some(b'L') => match self.class_name_end(after..span.end) {
                Some(end) if bytes.get(end) == Some(&b';') => Some(end + 1),
                _ if self.major >= 49 && bytes[after..].contains(&b';') => {
                    let why = "Class name is empty or contains illegal character in descriptor";
                    return fault(format_args!("{why} in class file <class>"));
                }
                _ => None,
            },
            Some(b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z') => Some(after),
            _ => None,
        })
    }

    /// Where the class name at the start of `span` ends, if there is one.
    #[inline(always)]
    fn class_name_end(&self, span: Range<usize>) -> Option<usize> {
        let bytes = self.pool.bytes();
        if self.is_lax && self.major >= 49 {
            return Some(scan(bytes, span.clone(), |it| it.any_of(b".;["))).filter(|&end| end > span.start);
        }
        let end = scan(bytes, span.clone(), |it| it.any_of(b".;[") | it.any_of(b"/") & it.any_of(b"/") >> 1);
        let name = &bytes[span.start..end];
        let is_legal = match self.major {
            49.. => name.first()? != &b'/' && name.last()? != &b'/',
            _ => is_identifier(name),
        };
        is_legal.then_some(end)
    }

    #[inline(always)]
    fn is_member_name<const N: usize>(&self, index: u16, forbidden: &[u8; N]) -> bool {
        let (bytes, span) = (self.pool.bytes(), self.pool.span(index));
        !span.is_empty()
            && scan(bytes, span.clone(), |chunk| chunk.any_of(forbidden)) == span.end
            && (self.major >= 49 || is_identifier(&bytes[span]))
    }
}

/// Slashes pass, and whatever is not ASCII is given the benefit of the doubt.
fn is_identifier(name: &[u8]) -> bool {
    let is_part = |byte: &u8| matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'/' | 0x80..);
    name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().all(is_part)
}
