//! All that a build tool's answer depends on, so that a cached answer is used only while it holds.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::model::Model;
use super::tool::{Build, GRADLE_SCRIPTS, Tool};
use crate::project::files::{has_suffix, is_build_file, is_code, is_source, real};
use crate::project::{SETTINGS_FILE, cache};

const MAVEN_FILES: [&str; 5] =
    ["pom.xml", ".mvn/maven.config", ".mvn/jvm.config", ".mvn/extensions.xml", ".mvn/wrapper/maven-wrapper.properties"];
const GRADLE_FILES: [&str; 8] = [
    "settings.gradle",
    "settings.gradle.kts",
    "build.gradle",
    "build.gradle.kts",
    "gradle.properties",
    "gradle.lockfile",
    "gradle/libs.versions.toml",
    "gradle/wrapper/gradle-wrapper.properties",
];
const VARIABLES: [&str; 6] =
    ["JAVA_HOME", "MAVEN_OPTS", "MAVEN_ARGS", "GRADLE_OPTS", "GRADLE_USER_HOME", "ORG_GRADLE_PROJECT_"];
/// What comes before a variable's name where a build file reads one.
const VARIABLE_READS: [&str; 4] = ["env.", "env[", "getenv(", "environmentVariable("];
/// A larger file is data, and its size and time stand for it.
const MAX_READ_BYTES: u64 = 1 << 20;

/// Files, and folders whose listing matters. Many of them do not exist.
pub(super) fn gather(build: &Build, model: &Model) -> BTreeSet<PathBuf> {
    let mut inputs = model.inputs.clone();
    if build.tool == Tool::Maven {
        inputs.extend(MAVEN_FILES.map(|name| build.root.join(name)));
        return inputs;
    }
    for folder in model.projects.iter().chain(&model.included).chain([&build.root]) {
        inputs.extend(GRADLE_FILES.map(|name| folder.join(name)));
        // Settings may include whatever folders they find.
        inputs.extend(folder.ancestors().take(2).filter(|it| it.starts_with(&build.root)).map(Path::to_owned));
    }
    // An included build that holds a module of ours is no build logic, but for its plugins.
    let used: BTreeSet<&PathBuf> = model.source_sets().flat_map(|set| &set.items).map(|item| &item.file).collect();
    let is_used = |path: &Path| {
        let mut sets = model.source_sets().filter(|set| set.archive.as_ref().is_some_and(|jar| used.contains(jar)));
        sets.any(|set| set.sources.iter().chain(&set.resources).any(|root| path.starts_with(root)))
    };
    let logic =
        [build.root.join("buildSrc"), build.root.join("gradle")].into_iter().chain(model.included.iter().cloned());
    let init_scripts = model.inputs.iter().filter(|input| input.ends_with("init.d")).cloned();
    for folder in logic.chain(init_scripts).filter(|folder| !build.root.starts_with(folder)) {
        let is_skipped =
            |path: &Path| ["build", "bin", "out", ".gradle", ".git", ".kotlin"].iter().any(|it| path.ends_with(it));
        let walk = WalkDir::new(&folder).into_iter().filter_entry(|it| !is_skipped(it.path()) && !is_used(it.path()));
        inputs.extend(walk.flatten().map(|item| item.path().to_owned()).chain([folder.clone()]));
    }

    // A script may apply or read any file, so take each that one names.
    let mut pending: Vec<PathBuf> = inputs.iter().filter(|input| is_build_file(input)).cloned().collect();
    while let Some(script) = pending.pop() {
        let text = std::fs::read_to_string(&script).unwrap_or_default();
        let quoted = text.split(['"', '\'']).filter(|it| !it.is_empty() && !it.contains(['\n', ':', '(']));
        let names = quoted.map(|it| it.strip_prefix('$').and_then(|it| it.split_once('/')).map_or(it, |it| it.1));
        let bases = [script.parent().unwrap_or(&build.root), &build.root];
        for path in
            names.filter(|name| Path::new(name).is_relative()).flat_map(|name| bases.map(|base| base.join(name)))
        {
            let is_input = path.exists() && !model.builds(&path) && !is_code(&path);
            if is_input && inputs.insert(real(&path)) && is_build_file(&path) {
                pending.push(path);
            }
        }
    }
    inputs
}

/// Changes when an input does, or a variable that the tool or a build file reads.
pub(super) fn fingerprint(inputs: &BTreeSet<PathBuf>) -> u64 {
    let mut read = BTreeSet::new();
    let mut state = |path: &PathBuf| match path.metadata() {
        Ok(metadata) if metadata.is_dir() => cache::digest(listing(path)),
        Ok(metadata) if metadata.is_file() && metadata.len() <= MAX_READ_BYTES => {
            let bytes = std::fs::read(path).unwrap_or_default();
            read.extend(variables_in(&String::from_utf8_lossy(&bytes)));
            cache::digest(bytes)
        }
        other => cache::digest(other.ok().map(|metadata| (metadata.len(), metadata.modified().ok()))),
    };
    let states: Vec<_> = inputs.iter().map(|path| (path, state(path))).collect();
    let matters = |name: &str| read.contains(name) || VARIABLES.iter().any(|start| name.starts_with(start));
    let variables: BTreeSet<_> = std::env::vars_os().filter(|(name, _)| matters(&name.to_string_lossy())).collect();
    cache::digest((states, variables))
}

/// The names in a folder that a build could pick up by itself: jars, scripts and projects.
fn listing(folder: &Path) -> BTreeSet<OsString> {
    let is_picked = |path: &PathBuf| {
        is_source(path)
            || has_suffix(path, &["jar"])
            || is_build_file(path) && !path.ends_with(SETTINGS_FILE)
            || GRADLE_SCRIPTS.iter().any(|script| path.join(script).is_file())
    };
    let items = folder.read_dir().into_iter().flatten().flatten();
    items.filter(|item| is_picked(&item.path())).map(|item| item.file_name()).collect()
}

fn variables_in(text: &str) -> Vec<String> {
    let reads = VARIABLE_READS.iter().flat_map(|read| text.split(read).skip(1));
    let is_name = |character: &char| character.is_ascii_alphanumeric() || *character == '_';
    reads.map(|after| after.trim_start_matches(['"', '\'']).chars().take_while(is_name).collect()).collect()
}
