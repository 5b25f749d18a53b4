//! The JDK's `lib/modules`: a perfect hash table from `/module/path` to bytes.
//!
//! The layout is that of `jdk.internal.jimage.BasicImageReader`.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use dashmap::DashMap;
use memmap2::Mmap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{ClassError, MAX_FILE_BYTES};
use crate::classfile::{ClassFile, Trust};

const MAGIC: u32 = 0xCAFE_DADA;
const VERSION: u32 = 0x0001_0000;
const HEADER_BYTES: usize = 28;
const COMPRESSED_HEADER_BYTES: usize = 29;
const HASH_MULTIPLIER: u32 = 0x0100_0193;

pub struct Image {
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    table_length: usize,
    locations: usize,
    strings: usize,
    resources: usize,
    /// The module of each package.
    packages: FxHashMap<Box<str>, Arc<str>>,
    modules: Vec<Arc<str>>,
    parsed: DashMap<u64, Arc<ClassFile>, FxBuildHasher>,
}

/// The attributes of one file. The first four are offsets of strings.
#[derive(Default)]
struct Place {
    module: u64,
    parent: u64,
    base: u64,
    extension: u64,
    offset: u64,
    compressed: u64,
    size: u64,
}

impl Image {
    pub(super) fn open(path: &Path) -> Result<Image> {
        // SAFETY: installers replace a JDK's files and do not rewrite them, as running JVMs map this one too.
        Image::new(unsafe { Mmap::map(&File::open(path)?)? })
    }

    pub fn new(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Image> {
        let header = |field: usize| word(bytes.as_ref(), 4 * field).context("it is cut short");
        ensure!(header(0)? == MAGIC, "it is not a JDK image for this machine's byte order");
        ensure!(header(1)? == VERSION, "its format version {:#x} is not known", header(1)?);
        let table_length = header(4)? as usize;
        let locations = HEADER_BYTES + 8 * table_length;
        let strings = locations + header(5)? as usize;
        let resources = strings + header(6)? as usize;
        ensure!(table_length > 0 && resources <= bytes.as_ref().len(), "it is cut short");
        let (packages, modules, parsed) = Default::default();
        let mut image =
            Image { bytes: Box::new(bytes), table_length, locations, strings, resources, packages, modules, parsed };
        image.scan();
        Ok(image)
    }

    fn scan(&mut self) {
        let (mut seen, mut packages, mut modules) = (FxHashSet::default(), FxHashMap::default(), Vec::new());
        for place in (0..self.table_length).filter_map(|row| self.place(row)) {
            if place.size > 0
                && seen.insert((place.module, place.parent, place.extension))
                && self.string(place.extension) == "class"
            {
                // The one class outside any package is `module-info`.
                match (self.string(place.parent), self.string(place.module).into()) {
                    ("", module) => modules.push(module),
                    (package, module) => drop(packages.insert(package.into(), module)),
                }
            }
        }
        modules.sort_unstable();
        (self.packages, self.modules) = (packages, modules);
    }

    /// The names of its modules, sorted.
    pub fn modules(&self) -> &[Arc<str>] {
        &self.modules
    }

    /// Each package that has a class, with its module.
    pub fn packages(&self) -> impl Iterator<Item = (&str, &str)> {
        self.packages.iter().map(|(package, module)| (&**package, &**module))
    }

    /// The module that holds a package, whether or not a program resolves it.
    pub fn module_of(&self, package: &str) -> Option<&str> {
        self.packages.get(package).map(|module| &**module)
    }

    pub fn resource(&self, module: &str, path: &str) -> Option<Result<Vec<u8>>> {
        Some(self.read(&self.find(module, path)?).with_context(|| format!("cannot read {module}/{path} in the JDK")))
    }

    pub fn has_class(&self, module: &str, name: &str) -> bool {
        self.find(module, &format!("{name}.class")).is_some()
    }

    pub fn class(&self, module: &str, name: &str) -> Option<Result<Arc<ClassFile>, ClassError>> {
        let place = self.find(module, &format!("{name}.class"))?;
        if let Some(class) = self.parsed.get(&place.offset) {
            return Some(Ok(class.clone()));
        }
        let parse = || {
            let bytes = self.read(&place).with_context(|| format!("cannot read {module}/{name}.class in the JDK"));
            let class = ClassFile::parse(bytes.map_err(ClassError::Unreadable)?.into(), Trust::Trusted, u16::MAX);
            let class = Arc::new(class.map_err(ClassError::Format)?);
            self.parsed.insert(place.offset, class.clone());
            Ok(class)
        };
        Some(parse())
    }

    fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    fn find(&self, module: &str, path: &str) -> Option<Place> {
        let hash = |seed: u32| {
            let name = ["/", module, "/", path].into_iter().flat_map(str::bytes);
            let hash = name.fold(seed, |hash, byte| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(byte));
            (hash & 0x7fff_ffff) as usize % self.table_length
        };
        let row = match word(self.bytes(), HEADER_BYTES + 4 * hash(HASH_MULTIPLIER))? as i32 {
            0 => return None,
            direct @ ..0 => (-1 - direct) as usize,
            seed => hash(seed as u32),
        };
        let place = self.place(row)?;
        let mut rest = path;
        for part in [self.string(place.parent), self.string(place.base), self.string(place.extension)] {
            rest = rest.trim_start_matches(['/', '.']).strip_prefix(part)?;
        }
        (rest.is_empty() && self.string(place.module) == module).then_some(place)
    }

    fn place(&self, row: usize) -> Option<Place> {
        let offset = word(self.bytes(), HEADER_BYTES + 4 * (self.table_length + row))?;
        let mut rest = self.bytes().get(self.locations + offset as usize..self.strings)?;
        let mut place = Place::default();
        loop {
            let (&head, tail) = rest.split_first()?;
            let attribute = match head >> 3 {
                0 => return Some(place),
                1 => &mut place.module,
                2 => &mut place.parent,
                3 => &mut place.base,
                4 => &mut place.extension,
                5 => &mut place.offset,
                6 => &mut place.compressed,
                7 => &mut place.size,
                _ => return None,
            };
            let (value, tail) = tail.split_at_checked(usize::from(head & 7) + 1)?;
            *attribute = value.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
            rest = tail;
        }
    }

    fn string(&self, offset: u64) -> &str {
        let rest = self.bytes()[self.strings..self.resources].get(offset as usize..).unwrap_or_default();
        std::ffi::CStr::from_bytes_until_nul(rest).ok().and_then(|text| text.to_str().ok()).unwrap_or_default()
    }

    fn read(&self, place: &Place) -> Result<Vec<u8>> {
        ensure!(place.size <= MAX_FILE_BYTES, "it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        let length = if place.compressed == 0 { place.size } else { place.compressed };
        let stored = self.bytes()[self.resources..].get(place.offset as usize..);
        let stored = stored.and_then(|rest| rest.get(..length as usize)).context("the image is cut short")?;
        if place.compressed == 0 {
            return Ok(stored.to_vec());
        }
        let (header, data) = stored.split_at_checked(COMPRESSED_HEADER_BYTES).context("the image is damaged")?;
        match self.string(word(header, 20).unwrap_or(0).into()) {
            "zip" => {
                let mut bytes = vec![0; place.size as usize];
                libdeflater::Decompressor::new().zlib_decompress(data, &mut bytes)?;
                Ok(bytes)
            }
            other => bail!("the image is compressed with `{other}`; link it with zip compression or none"),
        }
    }
}

fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}
