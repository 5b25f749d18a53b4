//! Lists a folder of classes, and tells whether a file has changed.

use std::fs::Metadata;
use std::path::{MAIN_SEPARATOR, Path};
use std::time::SystemTime;

use anyhow::Result;
use walkdir::WalkDir;

use super::listing::Listing;

/// Equal stamps mean that a file has not been written between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    pub length: u64,
    modified: Option<SystemTime>,
    /// Build caches restore a file with its old modification time.
    #[cfg(unix)]
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Stamp {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Stamp {
            length: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

pub(super) fn list(root: &Path) -> Result<(Listing, Vec<Stamp>)> {
    let (mut listing, mut stamps) = (Listing::default(), Vec::new());
    for item in WalkDir::new(root).follow_links(true).sort_by_file_name() {
        let item = match item {
            Ok(item) => item,
            // Nothing can be loaded through a dangling link, and a loop of links holds nothing new.
            Err(error) if error.path().is_some_and(|path| path.is_symlink() || !path.exists()) => continue,
            Err(error) => return Err(error.into()),
        };
        // A build may delete a file between the listing and this look.
        let metadata = std::fs::metadata(item.path()).ok().filter(Metadata::is_file);
        if let (Some(metadata), Some(name)) = (metadata, item.path().strip_prefix(root)?.to_str()) {
            listing.push(&name.replace(MAIN_SEPARATOR, "/"));
            stamps.push(Stamp::of(&metadata));
        }
    }
    Ok((listing, stamps))
}
