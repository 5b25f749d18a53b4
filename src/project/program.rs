//! A program as the JVM will be given it, and where each of its parts came from.

use std::path::PathBuf;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::JvmOptions;
use super::archive::same_domain;
use crate::classpath::Location;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    /// A module's name, or that of the folder or archive.
    pub name: String,
    pub jdk: PathBuf,
    pub jvm: JvmOptions,
    /// The application loader first, and every other loader after its parent.
    pub loaders: Vec<LoaderSpec>,
    /// Explains findings. It satisfies no reference, except to a class that is `supplied`.
    pub compile_class_path: Vec<PathEntry>,
    pub source_roots: Vec<PathBuf>,
    /// Binary names. With none, all own code is a root.
    pub mains: Vec<String>,
    /// Patterns over binary names: more roots beside `mains`.
    pub entries: Vec<String>,
    /// For a shaded jar, the internal name of its main class: only the classes near that are own code.
    pub shaded_around: Option<String>,
    pub packaging: Packaging,
    /// Patterns over binary names: classes that the run-time host supplies.
    pub supplied: Vec<String>,
    pub ignores: Vec<Ignore>,
    /// Dependencies that the build knows and left off the run-time class path.
    pub omitted: Vec<Omitted>,
    /// How many of the application loader's entries, from the first, are on the module path. Each is
    /// one module: a jar, or a folder with `module-info.class`.
    pub module_entries: usize,
    /// The root module, as in `java -m`. With none, every own module is a root.
    pub main_module: Option<String>,
    /// The `pom.xml` or Gradle script of its module.
    pub build_file: Option<PathBuf>,
    /// Where `dryload.toml` is, or would be.
    pub settings_file: PathBuf,
}

impl Program {
    /// The entries of all its loaders.
    pub fn running(&self) -> impl Iterator<Item = &PathEntry> {
        self.loaders.iter().flat_map(|loader| &loader.entries)
    }

    /// Whether the class of this internal name, in an entry that is `own`, is own code.
    pub fn owns(&self, class: &str) -> bool {
        let is_relocated = || class.split('/').any(|part| ["shaded", "shadow", "repackaged"].contains(&part));
        self.shaded_around.as_ref().is_none_or(|main| class == main || same_domain(class, main) && !is_relocated())
    }

    /// What only the compiler sees.
    pub fn compile_only(&self) -> impl Iterator<Item = &PathEntry> {
        let running: FxHashSet<&Location> = self.running().map(|entry| &entry.location).collect();
        self.compile_class_path.iter().filter(move |entry| !running.contains(&entry.location))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoaderSpec {
    pub name: String,
    /// An index into `Program::loaders`; `None` for the platform loader.
    pub parent: Option<usize>,
    pub child_first: bool,
    /// Exceptions to `child_first`: a prefix of internal names, and whether the parent is asked
    /// first for them. The first match decides.
    pub delegated: Vec<(String, bool)>,
    pub entries: Vec<PathEntry>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PathEntry {
    pub location: Location,
    /// Whether it holds the user's own code.
    pub own: bool,
    pub dependency: Option<Dependency>,
}

impl PathEntry {
    pub fn new(location: impl Into<Location>, own: bool) -> PathEntry {
        PathEntry { location: location.into(), own, dependency: None }
    }
}

/// Decides what the use of a compile-only dependency means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Packaging {
    /// The class path is all that there will be.
    #[default]
    Application,
    /// A war or a plugin, whose host's jars were not given.
    Hosted,
    /// Its consumer may supply more.
    Library,
}

/// A dependency as the build tool resolved it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dependency {
    pub group: String,
    pub artifact: String,
    pub version: String,
    /// The build tool's own word: `provided`, `compileOnly`.
    pub scope: String,
    pub optional: bool,
    /// The coordinates of those that pulled it in, the direct dependency first.
    pub via: Vec<String>,
    /// Where it, or else the first of `via`, is declared.
    pub declared: Option<FileRange>,
    /// Where its version is set, if that is elsewhere: a catalog, or `dependencyManagement`.
    pub versioned: Option<FileRange>,
}

impl Dependency {
    /// `group:artifact`.
    pub fn key(&self) -> String {
        format!("{}:{}", self.group, self.artifact)
    }

    /// `group:artifact:version`.
    pub fn coordinates(&self) -> String {
        format!("{}:{}:{}", self.group, self.artifact, self.version)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Omitted {
    pub dependency: Dependency,
    pub reason: Omission,
    /// Its jar, where that is on this machine.
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Omission {
    /// By the exclusion at this place.
    Excluded(Option<FileRange>),
    /// To this version of the same artifact.
    LostConflict(String),
}

/// An `[[ignore]]` table of `dryload.toml`.
#[derive(Clone, Debug, PartialEq)]
pub struct Ignore {
    pub rule: Option<String>,
    /// A pattern over subjects.
    pub subject: Option<String>,
    pub declared: FileRange,
}

/// A place in a text file. Lines count from 1, and columns from 1 in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileRange {
    pub file: PathBuf,
    pub start: Position,
    /// The first place after it.
    pub end: Position,
}

/// A change to one file that cures a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// An imperative phrase: "change guava's scope from provided to compile".
    pub title: String,
    pub range: FileRange,
    pub replacement: String,
}
