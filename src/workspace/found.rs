//! What the rules said of each program, and from which files.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::classpath::{Entry, Jdk};
use crate::project::Program;
use crate::report::{Compiled, Located, Report, Sources};
use crate::rules::{Coverage, Finding};
use crate::vm::Vm;

#[derive(Clone, Default)]
pub(super) struct Found {
    pub by_program: Vec<Outcome>,
}

#[derive(Clone)]
pub(super) struct Outcome {
    pub findings: Vec<Finding>,
    pub coverage: Coverage,
    pub inputs: Arc<Inputs>,
}

/// The store gives the same `Arc` for as long as a file stays the same.
pub(super) struct Inputs {
    jdk: Arc<Jdk>,
    /// Each with whether it is own code.
    running: Vec<(Arc<Entry>, bool)>,
    /// `None` if they were not opened.
    compile_only: Option<Vec<Arc<Entry>>>,
}

impl Inputs {
    pub fn of(vm: &Vm, with_compile_only: bool) -> Inputs {
        let loaders = vm.program_loaders().zip(&vm.program.loaders);
        let running = loaders.flat_map(|(loader, spec)| {
            let slots = loader.path.slots().iter();
            slots.map(|slot| (slot.entry.clone(), slot.listed.is_some_and(|place| spec.entries[place].own)))
        });
        let open = || {
            let entries = vm.program.compile_only();
            entries.filter_map(|entry| vm.store().open(&entry.location, vm.jdk.release).ok()?).collect()
        };
        Inputs { jdk: vm.jdk.clone(), running: running.collect(), compile_only: with_compile_only.then(open) }
    }

    /// Whether both are known to be the very same files.
    pub fn is(&self, other: &Inputs) -> bool {
        let files = |it: &Inputs| -> Option<Vec<_>> {
            Some(it.running.iter().map(|it| &it.0).chain(it.compile_only.as_ref()?).map(Arc::as_ptr).collect())
        };
        Arc::ptr_eq(&self.jdk, &other.jdk) && files(self).is_some_and(|ours| Some(ours) == files(other))
    }
}

impl Found {
    /// `texts` stand in for their files, and each other source that is read joins them.
    pub fn locate(self, programs: &[Program], texts: &Compiled) -> Report {
        let coverage = self.coverage(programs);
        let located = (programs.iter().zip(self.by_program))
            .flat_map(|(program, outcome)| Located::all(outcome.findings, &Sources::new(program, texts)));
        Report::new(located.collect(), coverage)
    }

    pub fn entries(&self) -> impl Iterator<Item = &(Arc<Entry>, bool)> {
        self.by_program.iter().flat_map(|outcome| &outcome.inputs.running)
    }

    /// Counts a folder or jar once, however many programs share it.
    pub fn coverage(&self, programs: &[Program]) -> Coverage {
        let (mut owned, mut jars) = (FxHashSet::default(), FxHashSet::default());
        let own = self.entries().filter(|(entry, own)| *own && owned.insert(&entry.location));
        let is_folder = |it: &Entry| it.is_folder() || it.location.inner.as_ref().is_some_and(|it| it.ends_with('/'));
        // A shaded jar is always the only program.
        Coverage {
            programs: self.by_program.len(),
            own_classes: own
                .flat_map(|(entry, _)| entry.classes())
                .filter(|(_, class)| programs[0].owns(class))
                .count(),
            jars: self.entries().filter(|(entry, _)| !is_folder(entry) && jars.insert(&entry.location)).count(),
            initializers: self.by_program.iter().map(|it| it.coverage.initializers).sum(),
            initializers_not_followed: self.by_program.iter().map(|it| it.coverage.initializers_not_followed).sum(),
        }
    }

    /// The paths that manifests add to the class paths, whether or not they exist.
    pub fn unlisted(&self) -> BTreeSet<PathBuf> {
        self.entries().flat_map(|(entry, _)| entry.manifest_class_path()).map(|named| named.path).collect()
    }
}
