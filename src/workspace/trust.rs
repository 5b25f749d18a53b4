//! The folders whose build tools the daemon may run.
//!
//! Invariant: the list lives in the user's own configuration, so nothing in a repository can add to it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::project::files;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    folders: BTreeSet<PathBuf>,
}

pub fn file() -> Result<PathBuf> {
    Ok(dirs::config_dir().context("there is no home folder to keep trust in")?.join("dryload").join("trust.json"))
}

/// Each is trusted along with everything below it.
pub fn folders() -> Result<BTreeSet<PathBuf>> {
    let file = file()?;
    let read = || -> Result<_> {
        let text = match fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeSet::new()),
            text => text?,
        };
        let stored: Stored = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        ensure!(stored.version == VERSION, "its version is {}, and this dryload reads {VERSION}", stored.version);
        Ok(stored.folders)
    };
    read().with_context(|| format!("cannot read {}", file.display()))
}

/// The trusted folder that this one is in. Links are resolved first, so a link from a trusted
/// folder lends no trust to its target.
pub fn covering(folder: &Path) -> Result<Option<PathBuf>> {
    let folder = real(folder)?;
    Ok(folders()?.into_iter().find(|trusted| folder.starts_with(trusted)))
}

/// Gives the folder's real path.
pub fn grant(folder: &Path) -> Result<PathBuf> {
    let folder = real(folder)?;
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    update(|folders| folders.insert(folder.clone()))?;
    Ok(folder)
}

/// False if it was not listed. The folder need not exist any more.
pub fn revoke(folder: &Path) -> Result<bool> {
    let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder))?;
    update(|folders| folders.remove(&folder))
}

fn real(folder: &Path) -> Result<PathBuf> {
    folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))
}

/// Replaces the file in one step, under a lock, as several editors may ask at once.
fn update(change: impl FnOnce(&mut BTreeSet<PathBuf>) -> bool) -> Result<bool> {
    let file = file()?;
    let parent = file.parent().unwrap_or(&file);
    let lock = fs::create_dir_all(parent)
        .and_then(|()| File::create(file.with_extension("lock")))
        .with_context(|| format!("cannot write in {}", parent.display()))?;
    lock.lock()?;

    let mut folders = folders()?;
    let changed = change(&mut folders);
    let text = serde_json::to_string_pretty(&Stored { version: VERSION, folders })? + "\n";
    files::replace(&file, text.as_bytes()).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(changed)
}
