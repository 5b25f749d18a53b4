//! One pass: programs in, one report out.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, bail};
use rayon::{ThreadPool, ThreadPoolBuilder};
use rustc_hash::FxHashSet;

use crate::classpath::{Location, Store};
use crate::project::Program;
use crate::report::{Compiled, Ignores, Located, Report, Sources};
use crate::rules::{self, Coverage, Focus};
use crate::vm::{STACK_BYTES, Vm};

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

/// What the rules said of each program.
#[derive(Clone)]
pub(super) struct Found {
    pub by_program: Vec<Vec<rules::Finding>>,
    pub coverage: Coverage,
    /// The paths that manifests add to the class paths, whether or not they exist.
    pub unlisted: BTreeSet<PathBuf>,
}

impl Found {
    /// `texts` stand in for their files, and each other source that is read joins them.
    pub fn locate(self, programs: &[Program], texts: &Compiled) -> Report {
        let located = (programs.iter().zip(self.by_program))
            .flat_map(|(program, findings)| Located::all(findings, &Sources::new(program, texts)));
        Report::new(located.collect(), self.coverage)
    }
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
        let found = self.find()?;
        (self.progress)("", "find sources");
        let texts = Compiled::default();
        pool().install(|| {
            let report = found.locate(self.programs, &texts);
            Ok(Ignores::new(self.programs, &texts)?.apply(report, matches!(self.focus, Focus::Everything)))
        })
    }

    /// The part of a pass that reads no source file.
    pub(super) fn find(&self) -> Result<Found> {
        let (mut by_program, mut tally) = (Vec::new(), Tally::default());
        for (place, program) in self.programs.iter().enumerate() {
            let leak = self.is_last && place + 1 == self.programs.len();
            let checked = pool().install(|| self.check(program, &mut tally, leak));
            by_program.push(match self.programs {
                [_] => checked?,
                _ => checked.with_context(|| format!("cannot check {}", program.name))?,
            });
        }
        if tally.coverage.own_classes == 0 {
            let entries = self.programs.iter().flat_map(|it| &it.loaders).flat_map(|it| &it.entries);
            let own: Vec<String> = entries.filter(|it| it.own).map(|it| it.location.to_string()).collect();
            bail!("there are no classes in {}: compile first, or give --classes", own.join(", "));
        }
        Ok(Found { by_program, coverage: tally.coverage, unlisted: tally.unlisted })
    }

    fn check(&self, program: &Program, tally: &mut Tally, leak: bool) -> Result<Vec<rules::Finding>> {
        (self.progress)(&program.name, "open the class path");
        let vm = Vm::new(program, self.store, self.cancelled)?;
        (self.progress)(&program.name, "load, link and initialize");
        let (findings, coverage) = rules::check(&vm, self.focus, self.all)?;
        tally.add(&vm, coverage);
        if leak {
            std::mem::forget(vm);
        }
        Ok(findings)
    }
}

/// Counts a folder or jar once, however many programs share it.
#[derive(Default)]
struct Tally {
    coverage: Coverage,
    own: FxHashSet<Location>,
    jars: FxHashSet<Location>,
    unlisted: BTreeSet<PathBuf>,
}

impl Tally {
    fn add(&mut self, vm: &Vm, coverage: Coverage) {
        self.coverage.initializers += coverage.initializers;
        self.coverage.initializers_not_followed += coverage.initializers_not_followed;
        for (loader, spec) in vm.program_loaders().zip(&vm.program.loaders) {
            for slot in loader.path.slots() {
                let (entry, own) = (&slot.entry, slot.listed.is_some_and(|place| spec.entries[place].own));
                if own && self.own.insert(entry.location.clone()) {
                    self.coverage.own_classes += entry.classes().count();
                }
                self.unlisted.extend(entry.manifest_class_path().into_iter().map(|named| named.path));
                let is_folder = entry.is_folder() || entry.location.inner.as_ref().is_some_and(|it| it.ends_with('/'));
                self.coverage.jars += usize::from(!is_folder && self.jars.insert(entry.location.clone()));
            }
        }
    }
}
