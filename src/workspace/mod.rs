//! The state that outlives a pass, and the pass itself. Both fronts call this.

mod pass;

pub use pass::{Pass, pool};
