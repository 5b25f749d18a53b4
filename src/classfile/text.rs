//! Modified UTF-8 (JVMS 25 §4.4.7).

/// Whether it is all ASCII, with no zero byte: such text is its own UTF-8.
#[inline]
pub(super) fn is_plain(raw: &[u8]) -> bool {
    // No early exit, so that it compiles to vector instructions.
    raw.iter().fold(true, |plain, &byte| plain & (byte as i8 > 0))
}

/// Old compilers wrote characters in more bytes than they need, so old class files may.
pub(super) fn is_modified_utf8(mut raw: &[u8], allows_overlong: bool) -> bool {
    loop {
        raw = match raw {
            [] => return true,
            [1..=0x7f, rest @ ..] | [0xc0, 0x80, rest @ ..] | [0xc2..=0xdf, 0x80..=0xbf, rest @ ..] => rest,
            [0xe0, 0xa0..=0xbf, 0x80..=0xbf, rest @ ..] | [0xe1..=0xef, 0x80..=0xbf, 0x80..=0xbf, rest @ ..] => rest,
            [0xc0 | 0xc1, 0x80..=0xbf, rest @ ..] | [0xe0, 0x80..=0xbf, 0x80..=0xbf, rest @ ..] if allows_overlong => {
                rest
            }
            _ => return false,
        }
    }
}

/// The UTF-16 code units.
pub(super) fn code_units(raw: &[u8]) -> impl Iterator<Item = u16> {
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
pub(super) fn decode(raw: &[u8]) -> Box<str> {
    let stand_in = |unit: u16| char::from_u32(0x10_0000 + u32::from(unit)).unwrap_or(char::REPLACEMENT_CHARACTER);
    char::decode_utf16(code_units(raw))
        .map(|unit| unit.unwrap_or_else(|lone| stand_in(lone.unpaired_surrogate())))
        .collect()
}
