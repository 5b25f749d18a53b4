//! Every test that drives the built binary or the library from outside.

pub mod support;

mod bad_input;
mod cases;
mod classes;
mod cli;
mod daemon;
mod determinism;
mod differential;
mod example;
mod explain;
mod fuzz;
mod initializers;
mod layers;
mod modules;
mod projects;
mod recipes;
mod report;
mod rules;
mod wording;
