//! What the tests share: JDKs, javac, jars, files, and running programs.

pub mod case;
mod files;
mod java;
mod process;
pub mod score;

pub use files::*;
pub use java::*;
pub use process::*;
