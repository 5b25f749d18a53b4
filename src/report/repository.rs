//! Paths as a code host wants them: relative to the root of the repository, whatever was checked.

use std::path::{Path, PathBuf};

use crate::project::{FileRange, Position, Program, Project, files};

pub struct Repository {
    root: PathBuf,
    /// Where a finding with no source is shown: the build file, or else the own code.
    pub(super) fallback: FileRange,
}

impl Repository {
    pub fn of(project: &Project) -> Repository {
        let checkout = project.root.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
        let here = std::env::current_dir().ok().filter(|here| project.root.starts_with(here));
        let build_file = files::main_build_file(&project.root);
        let mut entries = project.programs.iter().flat_map(Program::running);
        let own_code = entries.find(|entry| entry.own).map(|entry| entry.location.path.clone());
        let (file, start) = (build_file.or(own_code).unwrap_or_default(), Position { line: 1, column: 1 });
        Repository {
            root: checkout.or(here).unwrap_or_else(|| project.root.clone()),
            fallback: FileRange { file, start, end: start },
        }
    }

    /// With slashes, and with links resolved. It is absolute if the file lies outside.
    pub(super) fn path(&self, file: &Path) -> String {
        let real = files::real(file);
        let inside = real.strip_prefix(&self.root).ok().filter(|inside| !inside.as_os_str().is_empty());
        inside.unwrap_or(&real).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }
}
