//! Flags, `dryload.toml`, build tools and archives, lowered to plain [`Program`] values.
//!
//! Invariant: nothing below this module knows a build tool.

mod jvm_options;
mod program;

pub use jvm_options::{Grant, JvmOptions};
pub use program::*;
