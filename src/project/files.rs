//! What a file is, going by its name, where it really lies, and how one is replaced.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::SETTINGS_FILE;

/// The suffixes of source files.
pub const LANGUAGES: [&str; 4] = ["java", "kt", "scala", "groovy"];
/// Any of these makes a folder a project.
pub const PROJECT_FILES: [&str; 6] =
    [SETTINGS_FILE, "pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

pub fn has_suffix(path: &Path, suffixes: &[&str]) -> bool {
    path.extension().is_some_and(|suffix| suffixes.iter().any(|known| suffix == *known))
}

pub fn is_source(path: &Path) -> bool {
    has_suffix(path, &LANGUAGES)
}

/// Whether a file holds classes.
pub fn is_code(path: &Path) -> bool {
    has_suffix(path, &["class", "jar", "war", "zip"])
}

/// Whether a change to this file could mend a project that cannot be read.
pub fn is_build_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [SETTINGS_FILE, "pom.xml", "gradle.properties", "maven.config", "extensions.xml"].contains(&&*name)
        || [".gradle", ".gradle.kts", ".versions.toml", "-wrapper.properties"].iter().any(|end| name.ends_with(end))
}

pub fn main_build_file(folder: &Path) -> Option<PathBuf> {
    PROJECT_FILES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// With links resolved. For a file that does not exist, those of its folder are.
pub fn real(path: &Path) -> PathBuf {
    let in_real_folder = || Some(real(path.parent()?).join(path.file_name()?));
    dunce::canonicalize(path).ok().or_else(in_real_folder).unwrap_or_else(|| path.to_owned())
}

/// A reader sees the old file or the new one, never a part. Through a link, the file at its end is replaced.
pub fn replace(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = real(&std::path::absolute(file)?);
    let old = file.metadata().ok();
    let folder = file.parent().filter(|_| old.as_ref().is_none_or(|old| old.is_file()));
    let folder = folder.ok_or_else(|| io::Error::other("it is not a plain file"))?;
    let mut new = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    new.write_all(bytes)?;
    old.map(|old| new.as_file().set_permissions(old.permissions())).transpose()?;
    new.as_file().sync_all()?;
    new.persist(&file)?;
    Ok(())
}
