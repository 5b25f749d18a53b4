//! `dryload explain`: one class's life, in each program where it differs.

use std::io::Write;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, bail};

use super::progress::Progress;
use super::target::Target;
use super::{Status, output};
use crate::classpath::Store;
use crate::project::Program;
use crate::report::explain::{Explanation, class_named};
use crate::report::initialization::Graph;
use crate::report::printable;
use crate::vm::Vm;
use crate::vm::init::Initializers;
use crate::workspace::pool;

#[derive(clap::Args)]
pub struct Args {
    /// A class's name, such as com.acme.Service; a simple name will do if only one class has it
    class: String,
    /// Print only the graph of the classes that it initializes, as Mermaid
    #[arg(long)]
    mermaid: bool,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> Result<Status> {
    let progress = Progress::start();
    let project = args.target.runnable(&progress)?;
    let (store, cancelled) = (Store::default(), AtomicBool::new(false));
    if args.mermaid {
        let graph = pool().install(|| mermaid(&project.programs, &store, &args.class))?;
        progress.stop();
        return output::print(|out| out.write_all(graph.as_bytes())).map(|()| Status::Passed);
    }
    let mut told: Vec<(Explanation, Vec<&str>)> = Vec::new();
    for program in &project.programs {
        progress.phase(&program.name, "load, link and initialize");
        let explanation = pool().install(|| -> Result<_> {
            let vm = Vm::new(program, &store, &cancelled)?;
            let explanation = Explanation::full(&vm, &class_named(&vm, &args.class)?);
            vm.completeness().map(|()| explanation)
        })?;
        match told.iter_mut().find(|(known, _)| *known == explanation) {
            Some((_, programs)) => programs.push(&program.name),
            None => told.push((explanation, vec![&program.name])),
        }
    }
    progress.stop();
    output::print(|out| {
        for (nth, (explanation, programs)) in told.iter().enumerate() {
            if project.programs.len() > 1 {
                write!(out, "{}In {}: ", if nth > 0 { "\n" } else { "" }, printable(&programs.join(", ")))?;
            }
            write!(out, "{explanation}")?;
        }
        Ok(())
    })?;
    Ok(Status::Passed)
}

/// The graph in the first program that can load the class.
fn mermaid(programs: &[Program], store: &Store, typed: &str) -> Result<String> {
    let cancelled = AtomicBool::new(false);
    for program in programs {
        let vm = Vm::new(program, store, &cancelled)?;
        let name = class_named(&vm, typed)?;
        let loaded = vm.program_loaders().find_map(|loader| vm.load(loader.id, &name).ok());
        let graph = loaded.map(|class| Graph::of(&Initializers::new(&vm), class).mermaid());
        vm.completeness()?;
        if let Some(graph) = graph {
            return Ok(graph);
        }
    }
    bail!("{typed} cannot be loaded: leave out --mermaid to see why")
}
