//! Reads zip archives, on disk or nested in another.
//!
//! Reads are positioned and never mapped: builds rewrite jars in place, which would kill a process
//! that had one mapped. A jar that changed under us fails its CRC instead.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use libdeflater::Decompressor;
use rawzip::{CompressionMethod, ReaderAt, ZipLocator};

use super::handle::Handle;
use super::listing::Listing;

/// The largest compressed jar inside another that is inflated into memory.
const MAX_NESTED_BYTES: u64 = 512 << 20;
/// An archive's classes and jars may inflate to this much, and [`MAX_RATIO`] times its length more.
const FREE_BYTES: u64 = 256 << 20;
/// Real code deflates to a third or a quarter.
const MAX_RATIO: u64 = 20;
const LOCAL_HEADER_BYTES: usize = 30;
/// Enough for the name and extra fields of nearly every local header, so that one read will do.
const HEADER_ALLOWANCE: usize = 320;
/// The inflater is fastest while it has this much room ahead of its output.
const SLACK: usize = 320;
/// A thread's scratch memory is given back when one file has made it larger than this.
const MAX_SCRATCH_BYTES: usize = 4 << 20;

thread_local! {
    static SCRATCH: RefCell<(Decompressor, Vec<u8>)> = RefCell::new((Decompressor::new(), Vec::new()));
}

/// Where an archive's bytes are.
pub(super) enum Source {
    Disk {
        path: PathBuf,
        handle: Mutex<Option<Arc<Handle>>>,
    },
    /// A jar stored without compression in another.
    Part {
        whole: Arc<Source>,
        start: u64,
        length: u64,
    },
    Memory(Vec<u8>),
}

/// What the zip directory says of one file.
#[derive(Clone, Copy)]
pub(super) struct Record {
    header_offset: u64,
    compressed: u64,
    pub size: u64,
    pub crc: u32,
    method: CompressionMethod,
}

impl ReaderAt for Source {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self {
            Source::Disk { path, handle } => open(path, handle)?.read_at(buffer, offset),
            Source::Part { whole, start, length } => {
                let wanted = length.saturating_sub(offset).min(buffer.len() as u64) as usize;
                whole.read_at(&mut buffer[..wanted], start.saturating_add(offset))
            }
            Source::Memory(bytes) => bytes.read_at(buffer, offset),
        }
    }
}

fn open(path: &Path, kept: &Mutex<Option<Arc<Handle>>>) -> io::Result<Arc<Handle>> {
    let mut kept = kept.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    if let Some(handle) = &*kept {
        return Ok(handle.clone());
    }
    let handle = Arc::new(Handle::open(path)?);
    if handle.may_stay_open() {
        *kept = Some(handle.clone());
    }
    Ok(handle)
}

impl Source {
    pub fn disk(path: &Path) -> Source {
        Source::Disk { path: path.to_owned(), handle: Mutex::default() }
    }

    /// Lets go of the file, which Windows needs before a build can delete it.
    pub fn close(&self) {
        match self {
            Source::Disk { handle, .. } => *handle.lock().unwrap_or_else(|poisoned| poisoned.into_inner()) = None,
            Source::Part { whole, .. } => whole.close(),
            Source::Memory(_) => {}
        }
    }

    /// Reads the zip directory, keeping the files below `prefix` under their names below it.
    pub fn list(&self, length: u64, prefix: &str) -> Result<(Listing, Vec<Record>)> {
        let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
        let archive = ZipLocator::new().locate_in_reader(self, &mut buffer, length).map_err(|(_, error)| error);
        let archive = archive.context("it is not a whole zip archive")?;
        let (mut listing, mut records) = (Listing::default(), Vec::new());
        let mut entries = archive.entries(&mut buffer);
        let mut code_bytes = 0u64;
        while let Some(entry) = entries.next_entry().context("its zip directory is damaged")? {
            let name = entry.file_path();
            let Some(name) = name.as_bytes().strip_prefix(prefix.as_bytes()).filter(|_| !entry.is_dir()) else {
                continue;
            };
            if name.ends_with(b".class") || name.ends_with(b".jar") {
                code_bytes = code_bytes.saturating_add(entry.uncompressed_size_hint());
            }
            match std::str::from_utf8(name) {
                Ok(name) => listing.push(name),
                Err(_) => continue,
            }
            records.push(Record {
                header_offset: entry.local_header_offset(),
                compressed: entry.compressed_size_hint(),
                size: entry.uncompressed_size_hint(),
                crc: entry.crc32(),
                method: entry.compression_method(),
            });
        }
        let limit = length.saturating_mul(MAX_RATIO).saturating_add(FREE_BYTES);
        ensure!(code_bytes <= limit, "its code inflates to {} MiB, over {MAX_RATIO} times its size", code_bytes >> 20);
        Ok((listing, records))
    }

    pub fn read(&self, record: &Record, limit: u64) -> Result<Vec<u8>> {
        ensure!(record.size.max(record.compressed) <= limit, "it is larger than the limit of {} MiB", limit >> 20);
        let bytes = SCRATCH.with_borrow_mut(|(inflater, scratch)| {
            let bytes = self.unpack(record, inflater, scratch).map(<[u8]>::to_vec);
            if scratch.len() > MAX_SCRATCH_BYTES {
                *scratch = Vec::new();
            }
            bytes
        })?;
        ensure!(libdeflater::crc32(&bytes) == record.crc, "it does not match its checksum");
        Ok(bytes)
    }

    fn unpack<'s>(&self, record: &Record, inflater: &mut Decompressor, scratch: &'s mut Vec<u8>) -> Result<&'s [u8]> {
        let (length, size) = (record.compressed as usize, record.size as usize);
        scratch.resize(scratch.len().max(HEADER_ALLOWANCE + length + size + SLACK), 0);
        let (input, output) = scratch.split_at_mut(HEADER_ALLOWANCE + length);
        let read = self.read_at(input, record.header_offset)?;
        let mut start = header_length(&input[..read])?;
        if start + length > read {
            self.read_exact_at(&mut input[..length], record.header_offset + start as u64)?;
            start = 0;
        }
        match record.method {
            CompressionMethod::STORE => Ok(&input[start..start + length]),
            CompressionMethod::DEFLATE => {
                let inflated = inflater.deflate_decompress(&input[start..], &mut output[..size + SLACK]);
                Ok(&output[..inflated.context("its compressed data is damaged")?])
            }
            other => bail!("it is compressed with method {other}, which the JVM cannot read"),
        }
    }

    /// The source of a jar inside this one.
    pub fn nested(self: &Arc<Self>, record: &Record) -> Result<Source> {
        if record.method != CompressionMethod::STORE {
            return Ok(Source::Memory(self.read(record, MAX_NESTED_BYTES)?));
        }
        let mut header = [0; LOCAL_HEADER_BYTES];
        self.read_exact_at(&mut header, record.header_offset)?;
        let start = record.header_offset + header_length(&header)? as u64;
        Ok(Source::Part { whole: self.clone(), start, length: record.size })
    }
}

fn header_length(header: &[u8]) -> Result<usize> {
    ensure!(header.len() >= LOCAL_HEADER_BYTES && header.starts_with(b"PK\x03\x04"), "its zip header is damaged");
    let word = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
    Ok(LOCAL_HEADER_BYTES + word(26) + word(28))
}
