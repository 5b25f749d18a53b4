//! A dry run of JVM class loading. `docs/architecture.md` has the map.
//!
//! Data flows down this list, and a module imports only from those above it.

pub mod classfile;

pub mod classpath;

pub mod project;

pub mod vm;

pub mod analysis;

pub mod rules;

pub mod report;

pub mod workspace;

pub mod lsp;

pub mod cli;
