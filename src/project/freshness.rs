//! Whether compiled classes are those of today's sources.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::cache;
use super::files::{is_code, is_source};

/// The files below some roots, as they are now.
#[derive(Default)]
pub(super) struct Survey {
    files: Vec<(PathBuf, u64, SystemTime)>,
}

/// The digests of the surveys at a build of ours.
#[derive(Serialize, Deserialize)]
struct Built {
    inputs: u64,
    scripts: u64,
    outputs: u64,
}

impl Survey {
    pub fn of<'a>(roots: impl IntoIterator<Item = &'a PathBuf>) -> Survey {
        // Editors keep their swap and backup files beside the sources.
        let is_scratch = |name: &str| name.starts_with(['.', '#']) || name.ends_with('~');
        let walks = roots.into_iter().flat_map(|root| {
            let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
            walk.filter_entry(|item| item.depth() == 0 || !is_scratch(&item.file_name().to_string_lossy()))
        });
        let files = walks.flatten().filter_map(|item| {
            let metadata = std::fs::metadata(item.path()).ok().filter(|metadata| metadata.is_file())?;
            Some((item.path().to_owned(), metadata.len(), metadata.modified().ok()?))
        });
        Survey { files: files.collect() }
    }

    pub fn only(mut self, keep: impl Fn(&Path) -> bool) -> Survey {
        self.files.retain(|file| keep(&file.0));
        self
    }

    pub fn and(mut self, other: Survey) -> Survey {
        self.files.extend(other.files);
        self
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.0.as_path())
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn newest(&self) -> Option<SystemTime> {
        self.files.iter().map(|file| file.2).max()
    }

    fn digest(&self) -> u64 {
        cache::digest(&self.files)
    }
}

/// Why `outputs` need a build, if they do. `key` names them in the cache, and `scripts` are the build's own files.
///
/// Times alone would mislead both ways: an incremental compiler leaves classes older than a source
/// that was only touched, and deleting a source makes nothing newer. So a build of ours is remembered.
pub(super) fn staleness(key: &[PathBuf], inputs: &Survey, scripts: &Survey, outputs: &Survey) -> Option<String> {
    let built = cache::load::<Built>("built", key).filter(|built| built.outputs == outputs.digest());
    let is_same = |it: &Built| it.inputs == inputs.digest() && (scripts.is_empty() || it.scripts == scripts.digest());
    if built.as_ref().is_some_and(is_same) {
        return None;
    }
    // Each source is held to its own class, as a build that failed half way leaves some outputs new.
    let classes = || outputs.files.iter().filter(|file| is_code(&file.0));
    let mut by_stem = FxHashMap::default();
    for (path, _, time) in classes() {
        let newest = by_stem.entry(stem(path)).or_insert(*time);
        *newest = (*newest).max(*time);
    }
    let (newest_class, newest_output) = (classes().map(|file| file.2).max(), outputs.newest());
    let is_newer = |(path, _, time): &&(PathBuf, u64, SystemTime)| match is_source(path) {
        true => Some(*time) > by_stem.get(&stem(path)).copied().or(newest_class),
        false => Some(*time) > newest_output,
    };
    let newer = inputs.files.iter().chain(&scripts.files).find(is_newer);
    let newer = newer.map(|file| format!("{} is newer than the compiled classes", file.0.display()));
    newer.or_else(|| built.map(|_| "the sources have changed since the last build".to_owned()))
}

/// `inputs` are as they were before the build, so that an edit made during it is not taken as built.
pub(super) fn remember_built(key: &[PathBuf], inputs: &Survey, scripts: &Survey, outputs: &Survey) -> Result<()> {
    cache::save("built", key, &Built { inputs: inputs.digest(), scripts: scripts.digest(), outputs: outputs.digest() })
}

/// Whether a path is an archive, or a folder with a class below it. One that cannot be listed may be,
/// and opening it will tell the user why not.
pub(super) fn has_code(path: &Path) -> bool {
    let mut items = WalkDir::new(path).follow_links(true).into_iter();
    let is_closed = |folder: &Path| folder.read_dir().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
    path.is_file()
        || items.any(|item| item.map_or_else(|error| error.path().is_some_and(is_closed), |it| is_code(it.path())))
}

pub(super) fn has_file(folder: &Path, wanted: fn(&Path) -> bool) -> bool {
    WalkDir::new(folder).follow_links(true).into_iter().flatten().any(|item| wanted(item.path()))
}

/// The name that a source and its classes share: `Cart` for `Cart.kt`, `CartKt.class` and `Cart$1.class`.
fn stem(path: &Path) -> Option<&str> {
    let name = path.file_stem()?.to_str()?.split('$').next()?;
    Some(name.strip_suffix("Kt").unwrap_or(name))
}
