//! Names as numbers, so that a search need not read the text of what it passes.

use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use foldhash::quality::RandomState;

/// Seeded anew in each process, so that no class file can be made to collide.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// Stands for a text in comparisons. Among a million names, two share one in fewer than one run of ten million.
///
/// It differs from run to run, so nothing may be ordered by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    #[inline]
    pub fn of(text: &str) -> Fingerprint {
        Fingerprint::of_parts(text)
    }

    #[inline]
    pub(super) fn of_parts(parts: impl Hash) -> Fingerprint {
        Fingerprint(HASHER.hash_one(parts))
    }
}
