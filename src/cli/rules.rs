//! `dryload rules`: the rules, or one of them with an example and its fix.

use std::io::Write;

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use super::{Status, output};
use crate::report::manual;
use crate::rules::{RULES, Rule};

#[derive(clap::Args)]
pub struct Args {
    /// A rule's name, such as missing-class
    #[arg(value_parser = PossibleValuesParser::new(RULES.iter().map(|rule| rule.name)), hide_possible_values = true)]
    rule: Option<String>,
}

pub fn run(args: &Args) -> Result<Status> {
    let text = args.rule.as_deref().and_then(Rule::named).map_or_else(manual::list, manual::section);
    output::print(|out| out.write_all(text.as_bytes()))?;
    Ok(Status::Passed)
}
