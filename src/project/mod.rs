//! Flags, `dryload.toml`, build tools and archives, lowered to plain [`Program`] values.
//!
//! Invariant: nothing below this module knows a build tool.

mod cache;
mod described;
mod discover;
pub mod fixes;
mod freshness;
mod jvm_options;
mod paths;
mod process;
mod program;
mod settings;
mod text;

pub use discover::{Options, Permission, Project, Readiness, Watch, discover, is_build_file};
pub use jvm_options::{Grant, JvmOptions};
pub use program::*;
pub use settings::{SETTINGS_FILE, Settings, nearest};
