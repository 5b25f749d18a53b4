//! What can run, and what it meets on the way.

pub mod construct;
pub mod duplicates;
pub mod flow;
pub mod orders;
pub mod reach;
pub mod receivers;

/// The JDK's methods that are there to cope with null.
const NULL_TESTS: [&str; 5] = ["isNull", "nonNull", "ofNullable", "requireNonNullElse", "requireNonNullElseGet"];
