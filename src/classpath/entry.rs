//! One entry of a class path: a folder, a jar, or a folder or jar inside a jar.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::archive::{Record, Source};
use super::folder::{self, Stamp};
use super::listing::Listing;
use super::signing::Signatures;
use super::{MAX_FILE_BYTES, Manifest};
use crate::classfile::{ClassFile, FormatError, Trust};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub path: PathBuf,
    /// A place inside the archive at `path`: a folder if it ends with a slash, else a jar.
    pub inner: Option<String>,
}

/// Files are known by number. In a multi-release jar, a name leads to the version for the release
/// that the entry was opened for.
pub struct Entry {
    pub location: Location,
    pub manifest: Manifest,
    /// That of the JDK which reads it.
    release: u16,
    listing: Listing,
    storage: Storage,
    parsed: Box<[OnceLock<Arc<ClassFile>>]>,
    /// The `.SF` files directly in a jar's `META-INF`.
    signature_files: Vec<u32>,
    signatures: OnceLock<Signatures>,
}

enum Storage {
    Folder(Vec<Stamp>),
    Archive { source: Arc<Source>, records: Vec<Record>, stamp: Stamp },
}

/// Why a file that is there did not become a class.
#[derive(Debug)]
pub enum ClassError {
    /// The JVM would refuse it too.
    Format(FormatError),
    /// We could not read it, so we do not know.
    Unreadable(anyhow::Error),
}

impl<P: Into<PathBuf>> From<P> for Location {
    fn from(path: P) -> Location {
        Location { path: path.into(), inner: None }
    }
}

impl Location {
    /// What to call it in a sentence: a jar's file name, or the last two parts of a folder.
    pub fn short_name(&self) -> String {
        let path = self.inner.as_ref().map_or(self.path.as_path(), Path::new);
        let is_archive =
            path.extension().is_some_and(|suffix| ["jar", "war", "zip"].iter().any(|known| suffix == *known));
        let parts: Vec<_> = path.iter().filter(|part| *part != "/").map(|part| part.to_string_lossy()).collect();
        // Every module has a `target/classes` or a `build/classes/java/main`, so its own name goes before that.
        let output = parts.iter().rev().take(4).position(|part| part == "target" || part == "build");
        parts[parts.len().saturating_sub(if is_archive { 1 } else { output.map_or(2, |at| at + 2) })..].join("/")
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.path.display())?;
        self.inner.iter().try_for_each(|inner| write!(out, "!/{inner}"))
    }
}

impl Entry {
    /// Lists the folder again, and gives back `previous` if no file has changed since.
    pub(super) fn open_folder(location: Location, release: u16, previous: Option<Arc<Entry>>) -> Result<Arc<Entry>> {
        let (mut listing, stamps) = folder::list(&location.path)?;
        listing.index();
        let entry = Entry::new(location, release, listing, Storage::Folder(stamps));
        let Some(previous) = previous else { return Ok(Arc::new(entry)) };
        let unchanged = entry.take_over(&previous) && entry.listing.count() == previous.listing.count();
        Ok(if unchanged { previous } else { Arc::new(entry) })
    }

    pub(super) fn open_jar(location: Location, stamp: Stamp, release: u16) -> Result<Entry> {
        let source = Arc::new(Source::disk(&location.path));
        Entry::open_archive(location, source, stamp.length, "", stamp, release)
    }

    /// Opens `location.inner` in this jar.
    pub(super) fn open_inner(&self, location: Location, release: u16) -> Result<Entry> {
        let Storage::Archive { source, records, stamp } = &self.storage else {
            anyhow::bail!("it is not in an archive")
        };
        let inner = location.inner.clone().unwrap_or_default();
        if inner.ends_with('/') {
            return Entry::open_archive(location, source.clone(), stamp.length, &inner, *stamp, release);
        }
        let record = &records[self.find(&inner).context("the archive has no such file")? as usize];
        Entry::open_archive(location, Arc::new(source.nested(record)?), record.size, "", *stamp, release)
    }

    fn open_archive(
        location: Location,
        source: Arc<Source>,
        length: u64,
        prefix: &str,
        stamp: Stamp,
        release: u16,
    ) -> Result<Entry> {
        let (mut listing, mut records) = source.list(length, prefix)?;
        let mut manifest = Manifest::default();
        if let Some(file) = (0..listing.count()).find(|&file| listing.name(file).eq_ignore_ascii_case(Manifest::PATH)) {
            manifest = Manifest::parse(&source.read(&records[file as usize], MAX_FILE_BYTES).context(Manifest::PATH)?);
        }
        if manifest.get("Multi-Release").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            add_versioned_names(&mut listing, &mut records, release);
        }
        listing.index();
        let is_signature = |&file: &u32| {
            let stem = listing.name(file).strip_suffix(".SF").and_then(|name| name.strip_prefix("META-INF/"));
            stem.is_some_and(|stem| !stem.contains('/'))
        };
        let signature_files = (0..listing.count()).filter(is_signature).collect();
        Ok(Entry {
            manifest,
            signature_files,
            ..Entry::new(location, release, listing, Storage::Archive { source, records, stamp })
        })
    }

    fn new(location: Location, release: u16, listing: Listing, storage: Storage) -> Entry {
        let parsed = (0..listing.count()).map(|_| OnceLock::new()).collect();
        let (manifest, signature_files, signatures) = Default::default();
        Entry { location, manifest, release, listing, storage, parsed, signature_files, signatures }
    }

    /// Keeps the parsed form of each file that `previous` has unchanged. True if it has them all.
    pub(super) fn take_over(&self, previous: &Entry) -> bool {
        let mut all = true;
        for file in 0..self.listing.count() {
            let old = previous.find(self.name(file)).filter(|&old| self.same_file(file, previous, old));
            if let Some(class) = old.and_then(|old| previous.parsed[old as usize].get()) {
                self.parsed[file as usize].get_or_init(|| class.clone());
            }
            all &= old.is_some();
        }
        all
    }

    /// Whether the listings alone show two files to be the same: by checksum, or by stamp.
    pub fn same_file(&self, file: u32, other: &Entry, other_file: u32) -> bool {
        match (&self.storage, &other.storage) {
            (Storage::Folder(ours), Storage::Folder(theirs)) => {
                ours[file as usize] == theirs[other_file as usize] && self.location == other.location
            }
            (Storage::Archive { records: ours, .. }, Storage::Archive { records: theirs, .. }) => {
                let (ours, theirs) = (&ours[file as usize], &theirs[other_file as usize]);
                (ours.crc, ours.size) == (theirs.crc, theirs.size)
            }
            _ => false,
        }
    }

    pub(super) fn has_stamp(&self, now: Stamp) -> bool {
        matches!(&self.storage, Storage::Archive { stamp, .. } if *stamp == now)
    }

    pub(super) fn close(&self) {
        if let Storage::Archive { source, .. } = &self.storage {
            source.close();
        }
    }

    pub fn file_count(&self) -> usize {
        self.parsed.len()
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.storage, Storage::Folder(_))
    }

    pub fn find(&self, resource: &str) -> Option<u32> {
        self.listing.find(resource)
    }

    pub fn find_class(&self, name: &str) -> Option<u32> {
        self.listing.find_class(name)
    }

    pub fn name(&self, file: u32) -> &str {
        self.listing.name(file)
    }

    /// Every file with its name, in the order of the zip directory or by name.
    pub fn files(&self) -> impl Iterator<Item = (u32, &str)> {
        self.listing.files().map(|file| (file, self.name(file)))
    }

    /// Every file that a loader could be asked for as a class, with that class's name.
    pub fn classes(&self) -> impl Iterator<Item = (u32, &str)> {
        let classes = self.files().filter_map(|(file, name)| Some((file, name.strip_suffix(".class")?)));
        classes.filter(|(_, name)| !name.starts_with("META-INF/") && !name.ends_with("module-info"))
    }

    /// The folders that have a file directly in them.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.listing.folders()
    }

    pub fn read(&self, file: u32) -> Result<Vec<u8>> {
        let read = || match &self.storage {
            Storage::Archive { source, records, .. } => source.read(&records[file as usize], MAX_FILE_BYTES),
            Storage::Folder(stamps) => {
                let size = stamps[file as usize].length;
                ensure!(size <= MAX_FILE_BYTES, "it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
                Ok(std::fs::read(self.location.path.join(self.name(file)))?)
            }
        };
        read().with_context(|| format!("cannot read {} in {}", self.name(file), self.location))
    }

    /// Parses a class, once for as long as the file stays the same.
    pub fn class(&self, file: u32, trust: Trust) -> Result<Arc<ClassFile>, ClassError> {
        let parsed = &self.parsed[file as usize];
        if let Some(class) = parsed.get() {
            return Ok(class.clone());
        }
        let class = self.parse(file, trust)?;
        Ok(parsed.get_or_init(|| class).clone())
    }

    /// Parses a class, and does not keep it.
    pub fn parse(&self, file: u32, trust: Trust) -> Result<Arc<ClassFile>, ClassError> {
        let bytes = self.read(file).map_err(ClassError::Unreadable)?;
        ClassFile::parse(bytes.into(), trust, self.release).map(Arc::new).map_err(ClassError::Format)
    }

    pub fn signature_files(&self) -> impl Iterator<Item = &str> {
        self.signature_files.iter().map(|&file| self.name(file))
    }

    fn signatures(&self) -> &Signatures {
        self.signatures.get_or_init(|| Signatures::read(self))
    }

    /// Equal for two files if, and only if, they have the same signers.
    pub fn signers_of(&self, file: u32) -> Vec<&[u8]> {
        self.signatures().signers_of(self.name(file))
    }

    /// Whether the JVM refuses this jar's classes because its manifest has changed since it was signed.
    pub fn has_stale_signature(&self) -> bool {
        self.location.inner.is_none() && self.signatures().is_stale
    }

    /// The class as it was when it was parsed, if it has been. The file may have changed since.
    pub fn parsed_class(&self, file: u32) -> Option<&Arc<ClassFile>> {
        self.parsed[file as usize].get()
    }

    /// What the manifest's `Class-Path` names: URLs, relative to this jar.
    pub fn manifest_class_path(&self) -> Vec<Location> {
        let (Some(urls), Some(folder), None) =
            (self.manifest.get("Class-Path"), self.location.path.parent(), &self.location.inner)
        else {
            return Vec::new();
        };
        let resolve = |url: &str| {
            let path = folder.join(&*percent_decode_str(url.strip_prefix("file:").unwrap_or(url)).decode_utf8_lossy());
            // Only a URL that ends with a slash is searched as a folder.
            (url.ends_with(['/', '.']) == path.is_dir()).then(|| path.into())
        };
        urls.split_ascii_whitespace().filter_map(resolve).collect()
    }
}

/// Lists each file under `META-INF/versions/N/` again under its plain name, the newest last so that it wins.
fn add_versioned_names(listing: &mut Listing, records: &mut Vec<Record>, release: u16) {
    let versioned = |file: u32| {
        let (version, name) = listing.name(file).strip_prefix("META-INF/versions/")?.split_once('/')?;
        let version = version.parse().ok().filter(|version| (8..=release).contains(version) && release > 8)?;
        (!name.starts_with("META-INF/")).then(|| (version, name.to_owned(), file))
    };
    let mut found: Vec<(u16, String, u32)> = (0..listing.count()).filter_map(versioned).collect();
    found.sort();
    for (_, name, file) in found {
        listing.push(&name);
        records.push(records[file as usize]);
    }
}
