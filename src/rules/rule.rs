//! The rule table: what `dryload rules`, `docs/rules.md` and SARIF say about each rule.

use std::fmt;

/// The step of a class's life at which a rule's failure happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Load,
    Link,
    Initialize,
    Any,
    Construct,
}

#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    pub phase: Phase,
    /// One line.
    pub summary: &'static str,
    /// Markdown paragraphs: what happens at run time, and when the rule is silent.
    pub text: &'static str,
    /// A program that breaks the rule, in the format of `tests/cases`. A test runs it.
    pub example: &'static str,
    /// Markdown: the cure.
    pub fix: &'static str,
}

pub const RULES: &[&Rule] = &[
    &super::missing_class::RULE,
    &super::class_not_found::RULE,
    &super::bad_service::RULE,
    &super::class_version::RULE,
    &super::class_format::RULE,
    &super::class_circularity::RULE,
    &super::package_conflict::RULE,
    &super::duplicate_class::RULE,
    &super::verify_error::RULE,
    &super::missing_method::RULE,
    &super::missing_field::RULE,
    &super::incompatible_change::RULE,
    &super::abstract_method::RULE,
    &super::illegal_access::RULE,
    &super::loader_conflict::RULE,
    &super::init_throws::RULE,
    &super::init_fragile::RULE,
    &super::init_cycle::RULE,
    &super::init_order::RULE,
    &super::init_deadlock::RULE,
    &super::swallowed_error::RULE,
    &super::unconstructed_read::RULE,
    &super::finalizer_escape::RULE,
];

impl Rule {
    pub fn named(name: &str) -> Option<&'static Rule> {
        RULES.iter().copied().find(|rule| rule.name == name)
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Phase::Load => "load",
            Phase::Link => "link",
            Phase::Initialize => "initialize",
            Phase::Any => "any",
            Phase::Construct => "construct",
        })
    }
}
