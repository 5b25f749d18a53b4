//! Every test that drives the built binary or the library from outside.

pub mod support;

mod cases;
mod daemon;
mod wording;
