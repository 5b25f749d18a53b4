//! What a build tool says of a build. `Describe.java` and `describe.gradle` write this as JSON.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::project::{Dependency, FileRange};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Model {
    pub modules: Vec<Module>,
    /// Files that the tool read, or would read if they existed.
    pub inputs: BTreeSet<PathBuf>,
    /// The folders of Gradle's projects, Java or not.
    pub projects: BTreeSet<PathBuf>,
    /// The folders of Gradle's included builds.
    pub included: BTreeSet<PathBuf>,
    /// Whether a version is a range or a snapshot, so that the answer can change by itself.
    pub floating: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Module {
    pub name: String,
    pub folder: PathBuf,
    pub build_file: PathBuf,
    pub kind: Kind,
    /// Whether it belongs to an included build.
    pub included: bool,
    pub jdk: Option<PathBuf>,
    pub main_module: Option<String>,
    pub source_sets: Vec<SourceSet>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    #[default]
    Library,
    Application,
    Boot,
    War,
    MavenPlugin,
    GradlePlugin,
    /// Runs in a host whose API we do not know.
    Hosted,
    Android,
    Multiplatform,
    Tycho,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct SourceSet {
    pub name: String,
    pub sources: Vec<PathBuf>,
    pub resources: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
    /// `target` or `build`. Sources below it are generated.
    pub build_folder: PathBuf,
    /// The jar that stands for `outputs` on other modules' class paths.
    pub archive: Option<PathBuf>,
    /// What builds it and all that it runs with: a Gradle task, or projects for Maven's `-pl`.
    pub task: String,
    /// In the order of the run-time class path, without `outputs`.
    pub items: Vec<Item>,
    pub omitted: Vec<LeftOut>,
    /// The tool's words on what it could not resolve.
    pub unresolved: Vec<String>,
    pub jvm_args: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Item {
    pub file: PathBuf,
    pub dependency: Option<Dependency>,
    pub compile: bool,
    /// Whether it is there when the module runs as it is packaged.
    pub runtime: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct LeftOut {
    pub dependency: Dependency,
    pub file: Option<PathBuf>,
    /// The version that it lost to; `None` if it was excluded.
    pub winner: Option<String>,
    pub exclusion: Option<FileRange>,
    /// The group or module that Gradle's `exclude` names.
    pub rule: Option<String>,
}

impl Model {
    pub fn merge(&mut self, other: Model) {
        self.modules.extend(other.modules);
        self.inputs.extend(other.inputs);
        self.projects.extend(other.projects);
        self.included.extend(other.included);
        self.floating |= other.floating;
    }

    pub fn source_sets(&self) -> impl Iterator<Item = &SourceSet> {
        self.modules.iter().flat_map(|module| &module.source_sets)
    }

    /// Whether a build makes this file, so that it may be absent before one.
    pub fn builds(&self, file: &std::path::Path) -> bool {
        self.source_sets().any(|set| file.starts_with(&set.build_folder) || set.outputs.iter().any(|it| it == file))
    }
}

impl SourceSet {
    pub fn is_main(&self) -> bool {
        self.name == "main"
    }
}
