//! `dryload classes`: the load-and-link verdict of every class on the class path.

use std::io::Write;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::progress::Progress;
use super::target::Target;
use super::{Status, output};
use crate::classpath::Store;
use crate::report::printable;
use crate::vm::{Outcome, Verdict, Vm};
use crate::workspace::pool;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> Result<Status> {
    let progress = Progress::start();
    let project = args.target.runnable(&progress)?;
    let (store, cancelled) = (Store::default(), AtomicBool::new(false));
    let mut verdicts = Vec::new();
    for program in &project.programs {
        progress.phase(&program.name, "load and link");
        verdicts.extend(pool().install(|| Vm::new(program, &store, &cancelled)?.sweep())?);
    }
    progress.stop();
    ensure!(!verdicts.is_empty(), "there are no classes on the class path");
    // A class that several programs or loaders have gets a line for each verdict that differs.
    pool().install(|| verdicts.par_sort_by(|one, other| one.class.cmp(&other.class)));
    output::print(|out| {
        for same_name in verdicts.chunk_by(|one, other| one.class == other.class) {
            for (nth, verdict) in same_name.iter().enumerate() {
                if !same_name[..nth].iter().any(|earlier| earlier.outcome == verdict.outcome) {
                    write_line(verdict, out)?;
                }
            }
        }
        Ok(())
    })?;
    std::mem::forget((store, verdicts));
    Ok(Status::Passed)
}

fn write_line(verdict: &Verdict, out: &mut impl Write) -> std::io::Result<()> {
    let class = printable(&verdict.class);
    match &verdict.outcome {
        Outcome::Links => writeln!(out, "{class}\tok"),
        Outcome::Unknown => writeln!(out, "{class}\tunknown"),
        Outcome::Throws(thrown) => writeln!(out, "{class}\t{}", printable(&thrown.to_string())),
    }
}
