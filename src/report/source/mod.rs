//! From a place in a class file to a range in its source file.

mod cursor;
mod search;
mod tokens;

pub use tokens::Source;

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use rustc_hash::FxHashMap;
use walkdir::WalkDir;

use crate::classfile::descriptor::{internal, package_of};
use crate::project::files::{LANGUAGES, is_source};
use crate::project::{FileRange, Program, Text};
use crate::rules::Place;

/// Source files by path. The daemon fills this with the texts that were compiled.
pub type Compiled = DashMap<PathBuf, Arc<Source>>;

/// One program's source files, each read once and only when a finding lies in it.
pub struct Sources<'a> {
    program: &'a Program,
    texts: &'a Compiled,
    /// By `Place::source`, or by top-level class where there is none.
    found: DashMap<String, Option<Arc<Source>>>,
    /// By file name, for sources in a folder that does not match their package.
    strays: OnceLock<FxHashMap<Box<OsStr>, Namesakes>>,
}

#[derive(Default)]
struct Namesakes {
    paths: Vec<PathBuf>,
    by_package: OnceLock<FxHashMap<String, PathBuf>>,
}

impl<'a> Sources<'a> {
    pub fn new(program: &'a Program, texts: &'a Compiled) -> Sources<'a> {
        Sources { program, texts, found: DashMap::new(), strays: OnceLock::new() }
    }

    /// The token that a place of own code stands for.
    pub fn locate(&self, place: &Place) -> Option<FileRange> {
        let source = self.source(place)?;
        // A line past the end of the file is from an older text, whose declarations may still stand.
        let bytes = source.search(place).or_else(|| source.search(&Place { line: None, ..place.clone() }))?;
        Some(source.text.range(bytes))
    }

    /// Whether an own class has a source that is yet to be compiled. `class` is a binary name.
    pub fn awaits_compiling(&self, class: &str) -> bool {
        let place = Place { class: class.to_owned(), own: true, ..Place::default() };
        let file = internal(class) + ".class";
        let mut own = self.program.running().filter(|entry| entry.own);
        self.source(&place).is_some()
            && (self.is_newer_than_class(&place) || !own.any(|entry| entry.location.path.join(&file).exists()))
    }

    pub(super) fn is_newer_than_class(&self, place: &Place) -> bool {
        let Some(source) = self.source(place) else { return false };
        let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
        let file = internal(&place.class) + ".class";
        let mut own = self.program.running().filter(|entry| entry.own);
        let compiled = own.find_map(|entry| modified(&entry.location.path.join(&file)));
        compiled.is_some_and(|compiled| modified(&source.text.path) > Some(compiled))
    }

    fn source(&self, place: &Place) -> Option<Arc<Source>> {
        if !place.own || self.program.source_roots.is_empty() {
            return None;
        }
        let class = internal(&place.class);
        let top_level = class.split('$').next().unwrap_or(&class);
        let key = place.source.as_deref().unwrap_or(top_level);
        if let Some(known) = self.found.get(key) {
            return known.clone();
        }
        let source = match &place.source {
            Some(relative) => self.at_home(relative).or_else(|| self.astray(relative)),
            None => self.guess(top_level),
        };
        self.found.entry(key.to_owned()).or_insert(source).clone()
    }

    /// For a class that was compiled with no debug information.
    fn guess(&self, class: &str) -> Option<Arc<Source>> {
        let mut names: Vec<String> = LANGUAGES.iter().map(|language| format!("{class}.{language}")).collect();
        names.extend(class.strip_suffix("Kt").map(|file| format!("{file}.kt")));
        names.iter().find_map(|name| self.at_home(name)).or_else(|| names.iter().find_map(|name| self.astray(name)))
    }

    fn at_home(&self, relative: &str) -> Option<Arc<Source>> {
        // The name comes from a class file, and must not lead out of the source roots.
        Path::new(relative).components().all(|part| matches!(part, Component::Normal(_))).then_some(())?;
        self.program.source_roots.iter().find_map(|root| self.read(&root.join(relative)))
    }

    fn astray(&self, relative: &str) -> Option<Arc<Source>> {
        let strays = self.strays.get_or_init(|| {
            let mut by_name = FxHashMap::<Box<OsStr>, Namesakes>::default();
            for path in self.program.source_roots.iter().flat_map(|root| files_below(root)) {
                by_name.entry(path.file_name().unwrap_or_default().into()).or_default().paths.push(path);
            }
            by_name
        });
        let namesakes = strays.get(Path::new(relative).file_name()?)?;
        let by_package = namesakes.by_package.get_or_init(|| {
            let sources = namesakes.paths.iter().rev().filter_map(|path| Text::read(path).ok()).map(Source::new);
            sources.map(|source| (source.package(), source.text.path)).collect()
        });
        self.read(by_package.get(package_of(relative))?)
    }

    fn read(&self, path: &Path) -> Option<Arc<Source>> {
        if let Some(known) = self.texts.get(path) {
            return Some(known.clone());
        }
        let source = Arc::new(Source::new(Text::read(path).ok()?));
        Some(self.texts.entry(path.to_owned()).or_insert(source).clone())
    }
}

/// The source files under a root, by name. What cannot be listed is left out.
pub(super) fn files_below(root: &Path) -> impl Iterator<Item = PathBuf> {
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let visible = walk.filter_entry(|item| item.depth() == 0 || !item.file_name().as_encoded_bytes().starts_with(b"."));
    let paths = visible.flatten().map(|item| item.into_path());
    paths.filter(|path| is_source(path))
}
