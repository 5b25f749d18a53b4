//! The state that outlives a pass, and the pass itself. Both fronts call this.
//!
//! Invariant: once outputs are complete and still, a session shows what a fresh pass would.

mod checker;
mod edits;
mod found;
mod inbox;
mod inspector;
mod inventory;
mod layout;
mod pass;
mod reader;
mod round;
mod scope;
mod session;
mod snapshot;
pub mod trust;
mod watch;

pub use edits::Edits;
pub use inspector::{Cursor, Glance, Inspector, LocatedGraph, Query};
pub use pass::{Pass, pool};
pub use session::{Session, Setup, State, Trust, Update};
pub use snapshot::Snapshot;
