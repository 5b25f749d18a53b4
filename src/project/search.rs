//! Where projects lie below a folder.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, FilterEntry, WalkDir};

use super::files::main_build_file;

/// Folders that tools fill.
pub const GENERATED: [&str; 3] = ["target", "build", "node_modules"];
const DEPTH: usize = 4;

/// The outermost projects at or below a folder, by name.
pub fn roots_in(folder: &Path) -> Vec<PathBuf> {
    let (mut roots, mut walk) = (Vec::new(), near(folder));
    while let Some(item) = walk.next() {
        if let Some(item) = item.ok().filter(|it| it.file_type().is_dir() && main_build_file(it.path()).is_some()) {
            roots.push(item.into_path());
            walk.skip_current_dir();
        }
    }
    roots
}

/// What lies a few levels below a folder, and is neither hidden nor generated.
pub fn near(folder: &Path) -> FilterEntry<impl FnMut(&DirEntry) -> bool> {
    WalkDir::new(folder).max_depth(DEPTH).sort_by_file_name().into_iter().filter_entry(|item| {
        let name = item.file_name().to_string_lossy();
        item.depth() == 0 || !(name.starts_with('.') || GENERATED.contains(&&*name))
    })
}
