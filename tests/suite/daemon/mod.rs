//! The daemon, driven over LSP as an editor would, and the commands that go with it.

mod builds;
mod client;
mod editing;
mod hover;
mod lifetime;
mod maven;
mod property;
mod protocol;
mod shop;
mod trust;
mod watch;
