//! Keeps opened entries and JDKs between programs and passes, for as long as their files stay the same.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use dashmap::DashMap;

use super::folder::Stamp;
use super::{Entry, Jdk, Location};

#[derive(Default)]
pub struct Store {
    /// By real location and JDK release, with whether it was opened since the last `sweep`.
    entries: DashMap<(Location, u16), (Arc<Entry>, bool)>,
    jdks: DashMap<PathBuf, Arc<Jdk>>,
}

impl Store {
    /// The entry as it is on disk now: the same `Arc` as before if nothing has changed, and `None`
    /// if it does not exist.
    pub fn open(&self, location: &Location, release: u16) -> Result<Option<Arc<Entry>>> {
        let path = match location.path.canonicalize() {
            Ok(path) => path,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            Err(error) => return Err(error).with_context(|| format!("cannot open {location}")),
        };
        let real = Location { path, inner: location.inner.clone() };
        self.open_real(real, release).map(Some).with_context(|| format!("cannot open {location}"))
    }

    fn open_real(&self, location: Location, release: u16) -> Result<Arc<Entry>> {
        let key = (location.clone(), release);
        let previous = self.entries.get(&key).map(|known| known.0.clone());
        let metadata = location.path.metadata()?;
        let stamp = Stamp::of(&metadata);
        let entry = match previous {
            previous if metadata.is_dir() => Entry::open_folder(location, release, previous)?,
            Some(previous) if previous.has_stamp(stamp) => previous,
            previous => {
                // Reading a pipe or a device could block for ever.
                ensure!(metadata.is_file(), "it is neither a file nor a folder");
                let entry = match location.inner {
                    Some(_) => self.open_real(location.path.clone().into(), release)?.open_inner(location, release)?,
                    None => Entry::open_jar(location, stamp, release)?,
                };
                if let Some(previous) = previous {
                    entry.take_over(&previous);
                }
                Arc::new(entry)
            }
        };
        self.entries.insert(key, (entry.clone(), true));
        Ok(entry)
    }

    pub fn jdk(&self, home: &Path) -> Result<Arc<Jdk>> {
        if let Some(jdk) = self.jdks.get(home).filter(|jdk| jdk.is_current()) {
            return Ok(jdk.clone());
        }
        let jdk = Arc::new(Jdk::open(home, self).with_context(|| format!("cannot use the JDK at {}", home.display()))?);
        self.jdks.insert(home.to_owned(), jdk.clone());
        Ok(jdk)
    }

    /// Closes every file, so that a build can replace it. A later read opens it again.
    pub fn close_files(&self) {
        self.entries.iter().for_each(|known| known.0.close());
    }

    /// Forgets the entries that were not opened since the last sweep.
    pub fn sweep(&self) {
        self.entries.retain(|_, (_, opened)| std::mem::take(opened));
    }
}
