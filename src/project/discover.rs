//! Finds out what a path holds, and reads it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};

use super::build::{self, Build};
use super::files::{has_suffix, is_build_file, is_code, real};
use super::process::Runner;
use super::text::Text;
use super::{Program, SETTINGS_FILE, Settings, archive, described, distribution, unsupported};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    /// Absolute, with links resolved. For an archive, the folder that holds it.
    pub root: PathBuf,
    pub programs: Vec<Program>,
    pub readiness: Readiness,
    /// `dryload.toml` with the flags over it. Its paths are absolute.
    pub settings: Settings,
    /// Where each thing came from, for `dryload show`.
    pub notes: Vec<String>,
    /// What the user should hear even though the check goes on.
    pub warnings: Vec<String>,
    pub watch: Watch,
}

/// Each but the first holds a sentence for the user.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Readiness {
    #[default]
    Ready,
    /// The classes are older than their sources. They can be checked, but lines may have moved.
    Stale(String),
    /// Own code has no classes, so a check would prove nothing.
    NotCompiled(String),
    /// Only a build tool knows the class path, and [`Permission::Nothing`] forbade asking. There are no programs.
    NotTrusted(String),
}

/// Paths whose change alters the answer. Any of them may be absent for now.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Watch {
    /// Settings, argument and build files: discover again.
    pub build_files: BTreeSet<PathBuf>,
    /// Folders whose listing made a class path: discover again when a file comes or goes.
    pub wildcards: BTreeSet<PathBuf>,
    /// Folders of classes, to any depth, with rival outputs that are not in use: discover and check again.
    pub outputs: BTreeSet<PathBuf>,
    pub jars: BTreeSet<PathBuf>,
}

/// What may be run. A build tool runs the project's own code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// No build tool: an untrusted folder, or `--no-build`. A cached answer is used if it still holds.
    Nothing,
    /// Maven or Gradle may be asked for class paths, but nothing is compiled.
    Describe,
    /// Also compile, where outputs are missing or stale.
    Compile,
}

pub struct Options<'a> {
    pub permission: Permission,
    /// Called with a sentence before each slow step.
    pub progress: &'a (dyn Fn(&str) + Sync),
    /// Once set, a running build tool is stopped.
    pub cancelled: &'a AtomicBool,
}

impl Options<'static> {
    /// With no progress and no way to cancel.
    pub fn quiet(permission: Permission) -> Options<'static> {
        static NEVER: AtomicBool = AtomicBool::new(false);
        Options { permission, progress: &|_| (), cancelled: &NEVER }
    }
}

/// Reads the project at `path`: a folder, a `dryload.toml` or other build file, or an archive. With
/// `None` it is the current folder, whose build tool is left alone if `flags` give a class path.
///
/// It is cheap to call again: a build tool is asked only when something that it read has changed.
pub fn discover(path: Option<&Path>, flags: &Settings, options: &Options) -> Result<Project> {
    let given = path.unwrap_or(Path::new("."));
    let target = dunce::canonicalize(given).with_context(|| format!("cannot open {}", given.display()))?;
    let root = target.parent().filter(|_| !target.is_dir()).unwrap_or(&target).to_owned();
    let mut project = Project { root, ..Project::default() };

    let here = std::env::current_dir().unwrap_or_else(|_| project.root.clone());
    let flags = flags.clone().anchor(&here, &mut project.watch)?;
    let is_settings = target.is_file() && has_suffix(&target, &["toml"]);
    let is_archive =
        if target.is_dir() { archive::is_nested(&target) } else { !is_settings && !is_build_file(&target) };
    let by_flags = flags.names_own_code() || path.is_none() && flags.names_libraries();
    let build = if by_flags || target.is_file() && is_archive { None } else { Build::around(&target) };

    let mut file = if is_settings { target.clone() } else { project.root.join(SETTINGS_FILE) };
    let folder = project.root.clone();
    project.watch.build_files.insert(file.clone());
    if let Some(build) = build.as_ref().filter(|_| !file.exists()) {
        (project.root, file) = (build.root.clone(), build.root.join(SETTINGS_FILE));
        project.watch.build_files.insert(file.clone());
    }
    let (mut settings, mut ignores): (Settings, _) = Default::default();
    if file.exists() {
        (settings, ignores) = Settings::parse(&Text::read(&file)?)?;
        project.notes.push(format!("settings from {}", file.display()));
    }
    if is_archive && settings.names_own_code() {
        // It describes another program than the archive beside it.
        settings = Settings::default();
    }
    project.settings = settings.anchor(&project.root, &mut project.watch)?.overridden_by(flags);

    let permission = if project.settings.no_build { Permission::Nothing } else { options.permission };
    let options = Options { permission, ..*options };
    let runner = Runner::new(&options, &project.settings);
    match &build {
        Some(build) if !project.settings.names_own_code() => {
            if project.settings.module.is_empty() {
                unsupported::refuse_android(&folder)?;
            }
            build::read(&mut project, build, &folder, &runner)?;
        }
        _ => {
            let Settings { module, tests, .. } = &project.settings;
            ensure!(module.is_empty(), "--module names a module of a Maven or Gradle build, and none is in use here");
            if *tests {
                project.warnings.push("--tests has no effect without a Maven or Gradle build".to_owned());
            }
            project.read_unbuilt(&target, is_archive, path.is_some(), &runner)?;
        }
    }

    project.choose_jdk()?;
    for program in &mut project.programs {
        described::adjust(program, &project.settings, &mut project.watch)?;
        program.ignores.clone_from(&ignores);
        program.settings_file.clone_from(&file);
    }
    project.watch_entries();
    Ok(project)
}

impl Project {
    /// Reads a program that no build tool describes.
    fn read_unbuilt(&mut self, target: &Path, is_archive: bool, is_named: bool, runner: &Runner) -> Result<()> {
        if is_archive {
            return archive::read(self, target);
        }
        let (has_own, has_libraries) = (self.settings.names_own_code(), self.settings.names_libraries());
        // `--check DIST --classes DIST/lib/app.jar` says only which of its jars are own code.
        let lib = self.root.join("lib");
        if is_named && !has_libraries && self.settings.classes.iter().any(|own| real(own).starts_with(&lib)) {
            self.settings.class_path.push(lib.join("*"));
        }
        if has_own || has_libraries {
            return described::read(self, runner);
        }
        let jars = distribution::jars(self)?;
        if jars.is_empty() || unsupported::is_other_build(&self.root) {
            return Err(unsupported::explain(&self.root));
        }
        distribution::read(self, jars)
    }

    fn choose_jdk(&mut self) -> Result<()> {
        let unnamed = |program: &Program| program.jdk.as_os_str().is_empty();
        let (home, origin) = match &self.settings.jdk {
            Some(home) => (home.clone(), "the `jdk` setting"),
            None if self.programs.iter().any(unnamed) => described::default_jdk()?,
            None => return Ok(()),
        };
        self.notes.push(format!("the JDK at {} is from {origin}", home.display()));
        for program in self.programs.iter_mut().filter(|program| self.settings.jdk.is_some() || unnamed(program)) {
            program.jdk.clone_from(&home);
        }
        Ok(())
    }

    fn watch_entries(&mut self) {
        let entries = self.programs.iter().flat_map(|program| program.running().chain(&program.compile_class_path));
        let paths: BTreeSet<&PathBuf> = entries.map(|entry| &entry.location.path).collect();
        for path in paths {
            let is_archive = path.metadata().map_or_else(|_| is_code(path), |it| it.is_file());
            if is_archive { &mut self.watch.jars } else { &mut self.watch.outputs }.insert(path.clone());
        }
    }
}
