//! Finds a folder's build, and starts Maven or Gradle on it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::model::{Model, SourceSet};
use super::{declarations, maven};
use crate::project::process::Runner;
use crate::project::{Settings, cache};

const GRADLE_SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
pub(super) const GRADLE_SCRIPTS: [&str; 2] = ["build.gradle", "build.gradle.kts"];
pub(super) const INIT_SCRIPT: &str = include_str!("describe.gradle");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tool {
    Maven,
    Gradle,
}

/// A whole build, with all its modules.
#[derive(Debug, Hash)]
pub(in crate::project) struct Build {
    pub(super) tool: Tool,
    pub root: PathBuf,
}

impl Build {
    /// The build that a folder or build file belongs to, which may start in a folder above.
    pub fn around(target: &Path) -> Option<Build> {
        let folder = if target.is_dir() { target } else { target.parent()? };
        let has = |folder: &Path, names: &[&str]| names.iter().any(|name| folder.join(name).is_file());
        let is_gradle = has(folder, &GRADLE_SETTINGS) || has(folder, &GRADLE_SCRIPTS);
        // Where there are both, the wrapper shows which one its developers use.
        let prefers_gradle = match target.is_dir() {
            true => has(folder, &["gradlew"]) && !has(folder, &["mvnw"]),
            false => target.to_string_lossy().trim_end_matches(".kts").ends_with(".gradle"),
        };
        if has(folder, &["pom.xml"]) && !(is_gradle && prefers_gradle) {
            return Some(Build { tool: Tool::Maven, root: maven::reactor_root(folder) });
        }
        let root = folder.ancestors().find(|above| has(above, &GRADLE_SETTINGS)).unwrap_or(folder);
        is_gradle.then(|| Build { tool: Tool::Gradle, root: root.to_owned() })
    }

    pub(super) fn name(&self) -> &'static str {
        match self.tool {
            Tool::Maven => "Maven",
            Tool::Gradle => "Gradle",
        }
    }

    /// The project's wrapper, or else the tool on `PATH`.
    pub(super) fn launcher(&self) -> Result<PathBuf> {
        let (name, windows_suffix) = if self.tool == Tool::Maven { ("mvn", "cmd") } else { ("gradle", "bat") };
        let wrapper =
            self.root.join(format!("{name}w")).with_extension(if cfg!(windows) { windows_suffix } else { "" });
        // A `*.jar` in .gitignore often keeps Gradle's wrapper out of a repository.
        let has = |suffix| self.root.join("gradle/wrapper/gradle-wrapper").with_extension(suffix).is_file();
        let is_broken = self.tool == Tool::Gradle && has("properties") && !has("jar");
        if wrapper.is_file() && !is_broken {
            return Ok(wrapper);
        }
        let (root, tool) = (self.root.display(), self.name());
        let found = which::which(name).ok();
        found.with_context(|| {
            format!("{root} is a {tool} project, but it has no working {name}w and `{name}` is not on PATH")
        })
    }

    pub(super) fn command(&self) -> Result<Command> {
        let launcher = self.launcher()?;
        // A wrapper that came out of a zip, or from Windows, is not executable.
        let is_executable = which::which(&launcher).is_ok();
        let mut command = Command::new(if is_executable { &launcher } else { Path::new("sh") });
        command.args((!is_executable).then_some(&launcher)).current_dir(&self.root);
        Ok(command)
    }

    fn quiet_command(&self, settings: &Settings) -> Result<Command> {
        let mut command = self.command()?;
        if self.tool == Tool::Maven {
            command.args(["-B", "-q"]);
        } else {
            let script = cache::folder()?.join(format!("describe-{:016x}.gradle", cache::digest(INIT_SCRIPT)));
            if !script.is_file() {
                cache::write(&script, INIT_SCRIPT.as_bytes())?;
            }
            command.args(["-q", "--console=plain", "-I"]).arg(script);
        }
        command.args(&settings.build_arg);
        Ok(command)
    }

    /// Asks the tool for its model. Nothing of the project's is compiled, but for Gradle's own build logic.
    pub(super) fn describe(&self, settings: &Settings, runner: &Runner) -> Result<Model> {
        (runner.options.progress)(&format!("Asking {} for the class paths of {}", self.name(), self.root.display()));
        let answers = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut command = self.quiet_command(settings)?;
        command.env("DRYLOAD_MODEL", answers.path()).env("DRYLOAD_TESTS", settings.tests.to_string());
        match self.tool {
            Tool::Maven => command.arg(maven::extension_argument(self, settings, runner)?).arg("validate"),
            Tool::Gradle => command.arg(if settings.tests { ":dryloadModelWithTests" } else { ":dryloadModel" }),
        };
        let ran = runner.run(self.name(), &mut command);
        let files: Vec<PathBuf> = answers.path().read_dir()?.flatten().map(|item| item.path()).collect();
        // The extension ends Maven by failing it, once it has written its answer.
        if self.tool == Tool::Gradle || files.is_empty() {
            ran?;
        }
        anyhow::ensure!(!files.is_empty(), "{} ended without describing the build", self.name());

        let mut model = Model::default();
        for file in files {
            let answer = serde_json::from_slice(&std::fs::read(file)?);
            model.merge(answer.with_context(|| format!("cannot read {}'s answer", self.name()))?);
        }
        model.modules.sort_by(|a, b| (a.included, &a.name, &a.folder).cmp(&(b.included, &b.name, &b.folder)));
        declarations::locate(self, &mut model);
        Ok(model)
    }

    /// Compiles these source sets, and what they need. `package` also builds jars that others use.
    pub(super) fn compile(
        &self,
        sets: &[&SourceSet],
        package: bool,
        settings: &Settings,
        runner: &Runner,
    ) -> Result<()> {
        if !settings.build_command.is_empty() {
            return runner.run_build_command(&settings.build_command, &self.root);
        }
        (runner.options.progress)(&format!("Compiling with {}", self.name()));
        let tasks: Vec<&str> = sets.iter().map(|set| set.task.as_str()).collect();
        let run = |arguments: &[&str]| runner.run(self.name(), self.quiet_command(settings)?.args(arguments));
        // A jar that is wanted may come from any module.
        let run_package = || run(&["-DskipTests", "package"]);
        let phase = if sets.iter().all(|set| set.is_main()) { "process-classes" } else { "process-test-classes" };
        match self.tool {
            Tool::Gradle => run(&tasks),
            Tool::Maven if package => run_package(),
            Tool::Maven => run(&["-am", "-pl", &tasks.join(","), phase]).or_else(|error| {
                // The dependency plugin copies or unpacks a sibling only as a jar.
                if error.to_string().contains("has not been packaged yet") { run_package() } else { Err(error) }
            }),
        }
    }
}
