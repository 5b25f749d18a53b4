//! The daemon, driven over LSP as an editor would, and the commands that go with it.

mod builds;
mod client;
mod editing;
mod lifetime;
mod property;
mod shop;
mod trust;
mod watch;
