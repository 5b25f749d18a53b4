//! `dryload completions`.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;

use super::{Cli, Status, output};

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Result<Status> {
    // Straight to the terminal, clap would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "dryload", &mut script);
    output::print(|out| out.write_all(&script))?;
    Ok(Status::Passed)
}
