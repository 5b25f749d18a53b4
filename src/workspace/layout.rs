//! Where projects lie below a folder, and which of a project's files are to be watched.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::watch::{Change, Extent, Target};
use crate::project::{Project, SETTINGS_FILE, is_build_file};

/// Any of these makes a folder a project.
const MARKERS: [&str; 6] =
    [SETTINGS_FILE, "pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
/// Folders that tools fill.
const GENERATED: [&str; 3] = ["target", "build", "node_modules"];
const SEARCH_DEPTH: usize = 4;

pub fn main_build_file(folder: &Path) -> Option<PathBuf> {
    MARKERS.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// The outermost projects at or below a folder, by name.
pub fn roots_in(folder: &Path) -> Vec<PathBuf> {
    let mut roots: Vec<PathBuf> = Vec::new();
    let mut walk = search(folder);
    while let Some(item) = walk.next() {
        if let Some(item) = item.ok().filter(|item| item.file_type().is_dir() && main_build_file(item.path()).is_some())
        {
            roots.push(item.into_path());
            walk.skip_current_dir();
        }
    }
    roots
}

fn search(folder: &Path) -> walkdir::FilterEntry<impl FnMut(&walkdir::DirEntry) -> bool> {
    WalkDir::new(folder).max_depth(SEARCH_DEPTH).sort_by_file_name().into_iter().filter_entry(|item| {
        let name = item.file_name().to_string_lossy();
        item.depth() == 0 || !(name.starts_with('.') || GENERATED.contains(&&*name))
    })
}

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
    let present = main_build_file(root).into_iter().flat_map(|_| search(root)).flatten().map(|item| item.into_path());
    present.filter(|path| is_build_file(path)).chain(MARKERS.map(|name| root.join(name))).map(build_file)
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
