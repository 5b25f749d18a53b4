//! Scans and decodes modified UTF-8 (JVMS 25 §4.4.7).

use std::ops::Range;

use wide::u8x32;

/// 32 bytes, tested at once. Each test gives a bit for each byte, the first being the lowest.
#[derive(Clone, Copy)]
pub(super) struct Chunk(u8x32);

impl Chunk {
    /// Zeros stand past the end of `bytes`.
    #[inline(always)]
    fn at(bytes: &[u8], offset: usize) -> Chunk {
        // A choice between two chunks, and not between two addresses, would go through memory.
        let chunk = match bytes.get(offset..offset + 32).and_then(<[u8]>::first_chunk) {
            Some(chunk) => chunk,
            None => &Chunk::padded(bytes, offset),
        };
        Chunk(u8x32::from_array(*chunk))
    }

    #[cold]
    #[inline(never)]
    fn padded(bytes: &[u8], offset: usize) -> [u8; 32] {
        std::array::from_fn(|nth| bytes.get(offset + nth).copied().unwrap_or(0))
    }

    #[inline(always)]
    pub fn any_of<const N: usize>(self, signs: &[u8; N]) -> u32 {
        signs.iter().fold(u8x32::splat(0), |found, &sign| found | self.0.simd_eq(u8x32::splat(sign))).to_bitmask()
    }
}

/// The offset of the first byte in `span` that `stops` marks, or else the span's end.
///
/// Names are short, so a loop that ends exactly with them would spend its time on mispredicted
/// branches. This one looks past their end. Chunks overlap by a byte, so that `stops` sees each pair.
#[inline(always)]
pub(super) fn scan(bytes: &[u8], span: Range<usize>, stops: impl Fn(Chunk) -> u32) -> usize {
    let mut offset = span.start;
    loop {
        let found = stops(Chunk::at(bytes, offset));
        if found != 0 || offset + 32 >= span.end {
            return span.end.min(offset + found.trailing_zeros() as usize);
        }
        offset += 31;
    }
}

/// Where the plain text at the start of `span` ends. It is ASCII with no zero byte, and so its own UTF-8.
#[inline(always)]
pub(super) fn plain_end(bytes: &[u8], span: Range<usize>) -> usize {
    scan(bytes, span, |chunk| chunk.0.to_bitmask() | chunk.any_of(&[0]))
}

/// Old compilers wrote characters in more bytes than they need, so old class files may.
pub(super) fn is_modified_utf8(mut raw: &[u8], allows_overlong: bool) -> bool {
    loop {
        raw = match &raw[plain_end(raw, 0..raw.len())..] {
            [] => return true,
            [0xc0, 0x80, rest @ ..] | [0xc2..=0xdf, 0x80..=0xbf, rest @ ..] => rest,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_finds_a_pair_wherever_it_stands() {
        let doubled = |chunk: Chunk| chunk.any_of(b"/") & chunk.any_of(b"/") >> 1;
        for place in 0..99 {
            let mut bytes = [b'a'; 100];
            bytes[place..place + 2].fill(b'/');
            for end in place + 2..=100 {
                assert_eq!(scan(&bytes, 0..end, doubled), place);
            }
            assert_eq!(scan(&bytes, 0..place / 2, doubled), place / 2);
        }
    }
}
