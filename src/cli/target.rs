//! The flags that say which program is meant. Every command that reads a program flattens them in.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::output;
use super::progress::Progress;
use crate::project::{self, Options, Permission, Program, Project, Readiness, Settings};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Target {
    /// A Maven or Gradle project, a folder with dryload.toml, or a jar or war [default: .]
    pub path: Option<PathBuf>,
    /// Never start a build tool
    #[arg(long)]
    pub no_build: bool,
    #[command(flatten, next_help_heading = "Describing the program")]
    pub settings: Settings,
}

impl Target {
    /// Reads the project, whether or not it can be checked. `--no-build` overrides `permission`.
    pub fn discover(&self, permission: Permission, progress: &Progress) -> Result<Project> {
        progress.phase("", "read the project");
        let permission = if self.no_build { Permission::Nothing } else { permission };
        let say = |step: &str| progress.aside(|| output::say(step));
        let options = Options { progress: &say, ..Options::quiet(permission) };
        let project = project::discover(self.path.as_deref(), &self.settings, &options)?;
        project.warnings.iter().for_each(|warning| progress.aside(|| output::warning(warning)));
        Ok(project)
    }

    /// Reads the project and compiles it if need be. It is an error if there is nothing to check.
    pub fn compiled(&self, progress: &Progress) -> Result<Project> {
        let project = self.discover(Permission::Compile, progress)?;
        ensure_compiled(&project, progress)?;
        Ok(project)
    }

    /// The same, but a class path alone will do, with no own code.
    pub fn runnable(&self, progress: &Progress) -> Result<Project> {
        let project = self.discover(Permission::Compile, progress)?;
        if project.programs.is_empty() || project.programs.iter().flat_map(Program::running).any(|entry| entry.own) {
            ensure_compiled(&project, progress)?;
        }
        Ok(project)
    }
}

fn ensure_compiled(project: &Project, progress: &Progress) -> Result<()> {
    match &project.readiness {
        Readiness::Ready => {}
        Readiness::Stale(why) => progress.aside(|| output::warning(why)),
        Readiness::NotCompiled(why) | Readiness::NotTrusted(why) => bail!("{why}"),
    }
    Ok(())
}
