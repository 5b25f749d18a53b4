//! Reads a session's project, and keeps its files under watch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::round::Context;
use super::watch::{Target, Watcher};
use super::{State, Trust, layout, trust};
use crate::project::{self, Options, Permission, Project, files};

pub(super) struct Reader {
    watcher: Watcher,
    targets: BTreeSet<Target>,
    /// What manifests add to the class paths. Only a pass learns of these.
    unlisted: BTreeSet<Target>,
    /// Asking the build tool failed. That is slow, and no change of a class or a source mends it.
    pub tool_failed: bool,
}

impl Reader {
    pub fn new(watcher: Watcher) -> Reader {
        Reader { watcher, targets: BTreeSet::new(), unlisted: BTreeSet::new(), tool_failed: false }
    }

    /// `None` if the folder is no project.
    pub fn read(&mut self, context: &Context, is_trusted: bool) -> Result<Option<Project>> {
        self.watch(context)?;
        let (mut project, needs_new_watch) = self.read_once(context, is_trusted);
        if needs_new_watch {
            self.watch(context)?;
            // Its files may have changed before they were watched.
            if !self.tool_failed {
                project = self.read_once(context, is_trusted).0;
                self.watch(context)?;
            }
        }
        if project.is_err() && !context.setup.is_headless && files::main_build_file(&root(context)).is_none() {
            return Ok(None);
        }
        let project = project?;
        project.warnings.iter().for_each(|warning| context.warn(warning));
        Ok(Some(project))
    }

    pub fn watch_unlisted(&mut self, context: &Context, paths: &BTreeSet<PathBuf>) -> Result<()> {
        let targets: BTreeSet<Target> = paths.iter().map(|path| layout::entry(path)).collect();
        if targets == self.unlisted {
            return Ok(());
        }
        self.unlisted = targets;
        self.watch(context)
    }

    /// Also tells whether the files to watch have changed.
    fn read_once(&mut self, context: &Context, is_trusted: bool) -> (Result<Project>, bool) {
        let permission = if is_trusted { Permission::Describe } else { Permission::Nothing };
        let (project, ran_tool) = discover(context, permission, State::Reading, &context.interrupts.reading);
        self.tool_failed = ran_tool && project.is_err() && !context.interrupts.reading.load(Ordering::SeqCst);
        let mut targets = match &project {
            Ok(project) => layout::targets(project),
            Err(_) => self.targets.iter().cloned().chain(layout::build_files_in(&root(context))).collect(),
        };
        targets.extend(trust::file().ok().filter(|_| context.setup.trust == Trust::Stored).map(layout::build_file));
        let has_changed = targets != self.targets;
        self.targets = targets;
        (project, has_changed)
    }

    fn watch(&mut self, context: &Context) -> Result<()> {
        self.watcher.watch(&root(context), &self.targets | &self.unlisted, context.setup.poll)?;
        if self.watcher.is_exhausted() {
            context.warn("the system has no file watches left, so dryload looks for changes once a second");
        }
        Ok(())
    }
}

pub(super) fn is_trusted(context: &Context) -> bool {
    match context.setup.trust {
        Trust::Granted => true,
        Trust::Denied => false,
        Trust::Stored => {
            let covering = trust::covering(&root(context)).inspect_err(|error| context.warn(&format!("{error:#}")));
            covering.is_ok_and(|folder| folder.is_some())
        }
    }
}

/// Compiles what is out of date.
pub(super) fn build(context: &Context) -> Result<()> {
    discover(context, Permission::Compile, State::Building, &context.interrupts.stopping).0.map(drop)
}

/// Also tells whether a build tool was started.
fn discover(
    context: &Context,
    permission: Permission,
    state: State,
    cancelled: &AtomicBool,
) -> (Result<Project>, bool) {
    let ran_tool = AtomicBool::new(false);
    let progress = |step: &str| {
        ran_tool.store(true, Ordering::Relaxed);
        context.set_status(state, step);
    };
    let options = Options { permission, progress: &progress, cancelled };
    (project::discover(context.setup.path.as_deref(), &context.setup.flags, &options), ran_tool.into_inner())
}

fn root(context: &Context) -> PathBuf {
    let path = files::real(context.setup.path.as_deref().unwrap_or(Path::new(".")));
    path.parent().filter(|_| path.is_file()).unwrap_or(&path).to_owned()
}
