//! One pass: programs in, one report out.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::found::{Found, Inputs, Outcome};
use crate::classpath::Store;
use crate::project::Program;
use crate::report::{Compiled, Ignores, Report};
use crate::rules::{self, Focus};
use crate::vm::{STACK_BYTES, Vm};

/// A small program leaves cores idle, but each one that is being checked holds its tables.
const MOST_AT_ONCE: usize = 4;

pub struct Pass<'a> {
    pub programs: &'a [Program],
    pub store: &'a Store,
    pub cancelled: &'a AtomicBool,
    pub focus: Focus<'a>,
    /// Whether to list the `info` findings that lie in libraries.
    pub all: bool,
    /// Called as each phase starts, with the program's name and the phase's.
    pub progress: &'a (dyn Fn(&str, &'static str) + Sync),
    /// Whether the process ends after this pass, so that freeing its tables would be time lost.
    pub is_last: bool,
}

/// Threads with stacks deep enough for a [`Vm`].
pub fn pool() -> &'static ThreadPool {
    static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
        ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().expect("the system should let us start threads")
    });
    &POOL
}

impl<'a> Pass<'a> {
    pub fn new(programs: &'a [Program], store: &'a Store, cancelled: &'a AtomicBool) -> Pass<'a> {
        let focus = Focus::Everything;
        Pass { programs, store, cancelled, focus, all: false, progress: &|_, _| (), is_last: false }
    }

    /// `Err` means that the check could not be made, or was cancelled.
    pub fn run(&self) -> Result<Report> {
        let found = self.find(&Found::default())?;
        (self.progress)("", "find sources");
        let texts = Compiled::default();
        pool().install(|| {
            let report = found.locate(self.programs, &texts);
            Ok(Ignores::new(self.programs, &texts)?.apply(report, matches!(self.focus, Focus::Everything)))
        })
    }

    /// The part of a pass that reads no source file. A program whose files are as `earlier` saw them is not checked again.
    pub(super) fn find(&self, earlier: &Found) -> Result<Found> {
        let check = |(place, program): &(usize, &Program)| {
            let is_last = self.is_last && place + 1 == self.programs.len();
            let outcome = self.check(program, earlier.by_program.get(*place), is_last);
            match self.programs {
                [_] => outcome,
                _ => outcome.with_context(|| format!("cannot check {}", program.name)),
            }
        };
        let (programs, mut found) = (Vec::from_iter(self.programs.iter().enumerate()), Found::default());
        for batch in programs.chunks(MOST_AT_ONCE.min(pool().current_num_threads())) {
            for outcome in pool().install(|| batch.par_iter().map(check).collect::<Vec<_>>()) {
                found.by_program.push(outcome?);
            }
        }
        if !found.entries().any(|(entry, own)| *own && entry.classes().next().is_some()) {
            let entries = self.programs.iter().flat_map(Program::running);
            let own: Vec<String> = entries.filter(|it| it.own).map(|it| it.location.to_string()).collect();
            bail!("there are no classes in {}: compile first, or give --classes", own.join(", "));
        }
        Ok(found)
    }

    fn check(&self, program: &Program, earlier: Option<&Outcome>, is_last: bool) -> Result<Outcome> {
        (self.progress)(&program.name, "open the class path");
        let vm = Vm::new(program, self.store, self.cancelled)?;
        // Only where other programs may change without this one is it worth opening what only explains.
        let inputs = Arc::new(Inputs::of(&vm, self.programs.len() > 1 && !self.is_last));
        if let Some(earlier) = earlier.filter(|earlier| earlier.inputs.is(&inputs)) {
            return Ok(earlier.clone());
        }
        (self.progress)(&program.name, "load, link and initialize");
        let (findings, coverage) = rules::check(&vm, self.focus, self.all, is_last)?;
        if is_last {
            std::mem::forget(vm);
        }
        Ok(Outcome { findings, coverage, inputs })
    }
}
