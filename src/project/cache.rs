//! What build tools have told us, kept outside the project. Losing it costs only time.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) fn folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("DRYLOAD_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("dryload")));
    Ok(std::path::absolute(folder.context("there is no folder for the cache: set DRYLOAD_CACHE_DIR")?)?)
}

pub(super) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn file(kind: &str, key: impl Hash) -> Result<PathBuf> {
    Ok(folder()?.join(format!("{kind}-{:016x}.json", digest((env!("CARGO_PKG_VERSION"), key)))))
}

pub(super) fn load<T: DeserializeOwned>(kind: &str, key: impl Hash) -> Option<T> {
    serde_json::from_slice(&std::fs::read(file(kind, key).ok()?).ok()?).ok()
}

pub(super) fn save(kind: &str, key: impl Hash, value: &impl Serialize) -> Result<()> {
    write(&file(kind, key)?, &serde_json::to_vec(value)?)
}

/// A temporary folder from which a rename into the cache works.
pub(super) fn scratch() -> Result<tempfile::TempDir> {
    let folder = folder()?;
    let made = std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempdir_in(&folder));
    made.with_context(|| format!("cannot write in {} (DRYLOAD_CACHE_DIR moves the cache)", folder.display()))
}

/// All at once, as another dryload may be reading.
pub(super) fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    let made = file.parent().map_or(Ok(()), std::fs::create_dir_all);
    made.and_then(|()| super::files::replace(file, bytes))
        .with_context(|| format!("cannot write {} (DRYLOAD_CACHE_DIR moves the cache)", file.display()))
}
