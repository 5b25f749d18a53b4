//! Which of a project's files are to be watched.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::watch::{Change, Extent, Target};
use crate::project::Project;
use crate::project::files::{PROJECT_FILES, is_build_file, main_build_file};
use crate::project::search::{GENERATED, near};

pub(super) fn build_file(path: PathBuf) -> Target {
    Target { path, extent: Extent::File, change: Change::Project }
}

pub(super) fn entry(path: &Path) -> Target {
    Target {
        path: path.to_owned(),
        extent: if path.is_dir() { Extent::Tree } else { Extent::File },
        change: Change::Outputs,
    }
}

/// What could mend a project that cannot be read, or make a folder one.
pub(super) fn build_files_in(root: &Path) -> impl Iterator<Item = Target> {
    let present = main_build_file(root).into_iter().flat_map(|_| near(root)).flatten().map(|item| item.into_path());
    present.filter(|path| is_build_file(path)).chain(PROJECT_FILES.map(|name| root.join(name))).map(build_file)
}

pub(super) fn targets(project: &Project) -> BTreeSet<Target> {
    let watch = &project.watch;
    // A build writes generated sources, so they must not start another.
    let is_generated = |root: &Path| {
        let mut parts = root.strip_prefix(&project.root).into_iter().flatten();
        parts.any(|part| GENERATED.iter().any(|name| part == *name))
    };
    let sources = project.programs.iter().flat_map(|program| &program.source_roots).filter(|root| !is_generated(root));
    let of_kind = |extent, change| move |path: &PathBuf| Target { path: path.clone(), extent, change };
    (watch.build_files.iter().chain(&project.settings.baseline).cloned().map(build_file))
        .chain(watch.wildcards.iter().map(of_kind(Extent::Jars, Change::Outputs)))
        .chain(watch.jars.iter().map(of_kind(Extent::File, Change::Outputs)))
        .chain(watch.outputs.iter().map(of_kind(Extent::Tree, Change::Outputs)))
        .chain(sources.map(of_kind(Extent::Sources, Change::Sources)))
        .collect()
}
