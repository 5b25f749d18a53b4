//! The names in a JDK's default archive of shared classes (CDS), in the order of their addresses.

use std::path::Path;

use rustc_hash::FxHashMap;

/// Longer names are no method's.
const MAX_LENGTH: usize = 48;

/// The offset of each name that a method could have. Empty if the JDK has no archive.
///
/// The archive's format is private to each build, so this only looks for what a permanent `Symbol`
/// has been since JDK 12: eight-aligned, a count of 0xffff, a hash, a length, and the bytes.
pub(super) fn read(lib: &Path) -> FxHashMap<Box<str>, usize> {
    let places = ["server/classes.jsa", "../bin/server/classes.jsa"];
    let bytes = places.iter().find_map(|place| std::fs::read(lib.join(place)).ok()).unwrap_or_default();
    let symbol = |offset: usize| {
        let [0xff, 0xff, _, _, length, 0, rest @ ..] = &bytes[offset..] else { return None };
        let name = rest.get(..usize::from(*length)).filter(|name| name.len() <= MAX_LENGTH)?;
        let is_name = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_$<>".contains(byte));
        Some((str::from_utf8(name).ok().filter(|_| is_name)?.into(), offset))
    };
    (0..bytes.len()).step_by(8).rev().filter_map(symbol).collect()
}
