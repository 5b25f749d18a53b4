//! Checks names (JVMS 25 §4.2) and descriptors (§4.3). Before version 49, names are Java identifiers.

use super::{Checked, Checker, fault, require};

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
        let name = self.pool.text(index);
        let is_legal = match name.as_bytes() {
            array @ [b'[', ..] => self.skip_type(array)? == Some(&[]),
            name => self.is_class_name(name),
        };
        require!(is_legal, "Illegal class name \"{name}\" in class file <class>");
        Ok(())
    }

    #[inline]
    pub(super) fn field_name(&mut self, index: u16) -> Checked {
        if !self.notes[usize::from(index)].is_field_name {
            let name = self.pool.text(index);
            require!(self.is_member_name(name, NO_FIELD), "Illegal field name \"{name}\" in class <class>");
            self.notes[usize::from(index)].is_field_name = true;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn method_name(&mut self, index: u16) -> Checked {
        if !self.notes[usize::from(index)].is_method_name {
            let name = self.pool.text(index);
            let is_legal = matches!(name, "<init>" | "<clinit>") || self.is_member_name(name, NO_METHOD);
            require!(is_legal, "Illegal method name \"{name}\" in class <class>");
            self.notes[usize::from(index)].is_method_name = true;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn field_descriptor(&mut self, name: u16, index: u16) -> Checked {
        if !self.notes[usize::from(index)].is_field_descriptor {
            if self.skip_type(self.pool.text(index).as_bytes())? != Some(&[]) {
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
            self.notes[usize::from(index)].slots = self.parameter_slots(descriptor.as_bytes())?.map_or(0, |n| n + 1);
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
    fn parameter_slots(&self, descriptor: &[u8]) -> Checked<Option<u16>> {
        let [b'(', rest @ ..] = descriptor else { return Ok(None) };
        let (mut rest, mut slots) = (rest, 0);
        while let Some(after) = self.skip_type(rest)? {
            // Any number over 255 is too many.
            slots = (slots + 1 + u16::from(matches!(rest[0], b'J' | b'D'))).min(256);
            rest = after;
        }
        let [b')', result @ ..] = rest else { return Ok(None) };
        Ok((result == b"V" || self.skip_type(result)? == Some(&[])).then_some(slots))
    }

    /// What follows the field descriptor at the start of `text`, if there is one.
    #[inline]
    fn skip_type<'t>(&self, text: &'t [u8]) -> Checked<Option<&'t [u8]>> {
        let dimensions = text.iter().take_while(|&&byte| byte == b'[').count();
        require!(dimensions <= 255, "Array type descriptor has more than 255 dimensions in class file <class>");
        Ok(match &text[dimensions..] {
            [b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z', rest @ ..] => Some(rest),
            [b'L', rest @ ..] => match memchr::memchr(b';', rest) {
                Some(end) if self.is_class_name(&rest[..end]) => Some(&rest[end + 1..]),
                Some(_) if self.major >= 49 => {
                    let why = "Class name is empty or contains illegal character in descriptor";
                    return fault(format_args!("{why} in class file <class>"));
                }
                _ => None,
            },
            _ => None,
        })
    }

    #[inline]
    fn is_class_name(&self, name: &[u8]) -> bool {
        let (Some(&first), Some(&last)) = (name.first(), name.last()) else { return false };
        let (mut kinds, mut doubled, mut previous) = (0, 0, 0);
        for &byte in name {
            let kind = KINDS[usize::from(byte)];
            (kinds, doubled, previous) = (kinds | kind, doubled | kind & previous, kind);
        }
        doubled & SLASH == 0
            && match self.major {
                49.. => kinds & SEPARATOR == 0 && first != b'/' && last != b'/',
                _ => kinds & !SLASH == 0 && !first.is_ascii_digit(),
            }
    }

    fn is_member_name(&self, name: &str, forbidden: u8) -> bool {
        let kinds = name.bytes().fold(0, |kinds, byte| kinds | KINDS[usize::from(byte)]);
        name.bytes().next().is_some_and(|first| match self.major {
            49.. => kinds & forbidden == 0,
            _ => kinds == 0 && !first.is_ascii_digit(),
        })
    }
}

const SEPARATOR: u8 = 1;
const SLASH: u8 = 2;
const ANGLE: u8 = 4;
const OTHER_SIGN: u8 = 8;
const NO_FIELD: u8 = SEPARATOR | SLASH;
const NO_METHOD: u8 = NO_FIELD | ANGLE;

/// The kind of each byte: 0 in an identifier. Whatever is not ASCII is given the benefit of the doubt.
const KINDS: [u8; 256] = {
    let (mut kinds, mut byte) = ([0; 256], 0u8);
    while byte < 128 {
        kinds[byte as usize] = match byte {
            b'.' | b';' | b'[' => SEPARATOR,
            b'/' => SLASH,
            b'<' | b'>' => ANGLE,
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0 => 0,
            _ => OTHER_SIGN,
        };
        byte += 1;
    }
    kinds
};
