//! Flags, `dryload.toml`, build tools and archives, lowered to plain [`Program`] values.
//!
//! Invariant: nothing below this module knows a build tool.

mod archive;
mod build;
mod cache;
mod described;
mod discover;
mod distribution;
pub mod files;
pub mod fixes;
mod freshness;
mod hosts;
mod jvm_options;
mod paths;
mod process;
mod program;
pub mod search;
mod settings;
mod text;
mod unsupported;

pub use discover::{Options, Permission, Project, Readiness, Watch, discover};
pub use jvm_options::{Grant, JvmOptions};
pub use program::*;
pub use settings::{SETTINGS_FILE, Settings, nearest};
pub use text::Text;
