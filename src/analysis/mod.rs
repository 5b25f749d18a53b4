//! What can run, and what it meets on the way.

pub mod construct;
pub mod duplicates;
pub mod flow;
pub mod orders;
pub mod reach;
pub mod receivers;
