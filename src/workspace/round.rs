//! What a session does after a burst of events: read the project, check it, and tell what came of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::inbox::{Due, Interrupts, LONGEST_BURST};
use super::inventory::Inventory;
use super::pass::{Found, pool};
use super::snapshot::CompiledTexts;
use super::watch::{Target, Watcher};
use super::{Inspector, Pass, Setup, State, Trust, Update, layout, trust};
use crate::classfile::descriptor::internal;
use crate::classpath::Store;
use crate::project::{self, Options, Permission, Project, Readiness};
use crate::report::{Baseline, Compiled, Located, Sources, UNUSED_IGNORE, counted};
use crate::rules::{Finding, Focus};

/// How long outputs with gaps must be still before they are believed. A compiler pauses between classes.
const GAP_PATIENCE: Duration = Duration::from_millis(750);
/// The same where most classes have gone. A build may start another compiler for the rest.
const EMPTIED_PATIENCE: Duration = Duration::from_secs(5);
/// Where a whole pass takes less, a quick one would only delay it.
const WORTH_A_QUICK_PASS: Duration = Duration::from_millis(80);

pub(super) enum Next {
    Rest,
    /// What is due stays due, and is tried again after this long, or after the next burst.
    Retry(Duration),
}

pub(super) struct Owner {
    setup: Setup,
    tell: Box<dyn Fn(Update) + Send + Sync>,
    interrupts: Arc<Interrupts>,
    watcher: Watcher,
    targets: BTreeSet<Target>,
    store: Arc<Store>,
    texts: CompiledTexts,
    last: Option<Checked>,
    warned: FxHashSet<String>,
    /// Asking the build tool failed. That is slow, and no change of a class or a source mends it.
    tool_failed: bool,
    build_failure: Option<String>,
    /// A source has been saved since the outputs last changed.
    edited: bool,
    /// Since when every pass has been cut short.
    cancelled_since: Option<Instant>,
}

/// The findings on show, and what they were found in.
struct Checked {
    project: Arc<Project>,
    inventory: Arc<Inventory>,
    found: Found,
    /// Only a whole pass can tell that an ignore is unused.
    unused_ignores: Vec<Located>,
    whole_pass: Duration,
    /// False from a change of outputs until a whole pass has seen it.
    is_current: bool,
}

impl Owner {
    pub fn new(
        setup: Setup,
        watcher: Watcher,
        interrupts: Arc<Interrupts>,
        tell: Box<dyn Fn(Update) + Send + Sync>,
    ) -> Owner {
        let (targets, store, texts, last, warned, tool_failed, build_failure, edited, cancelled_since) =
            Default::default();
        Owner {
            setup,
            tell,
            interrupts,
            watcher,
            targets,
            store,
            texts,
            last,
            warned,
            tool_failed,
            build_failure,
            edited,
            cancelled_since,
        }
    }

    pub fn round(&mut self, due: &mut Due) -> Next {
        if let Some(setup) = due.setup.take() {
            self.setup = *setup;
        }
        if self.tool_failed && !due.project && !due.build {
            return Next::Rest;
        }
        let outcome = self.read_and_check(due);
        self.store.close_files();
        let is_cancelled = outcome.is_err() && self.interrupts.pass.load(Ordering::SeqCst) && !self.tool_failed;
        self.cancelled_since = is_cancelled.then(|| self.cancelled_since.unwrap_or_else(Instant::now));
        match outcome {
            Ok(next) => next,
            Err(_) if is_cancelled => Next::Retry(Duration::ZERO),
            // A jar that is being written does not open.
            Err(_) if due.outputs && !due.settled && !self.tool_failed => self.wait_for_build(GAP_PATIENCE),
            Err(error) => self.rest(State::Failed, format!("{error:#}")),
        }
    }

    /// After a panic, nothing that was cached can be relied on.
    pub fn recover(&mut self, message: &str) {
        (self.store, self.texts, self.last) = Default::default();
        self.rest(State::Failed, format!("dryload has a bug, and will try again at the next change: {message}"));
    }

    fn read_and_check(&mut self, due: &mut Due) -> Result<Next> {
        let is_rebuilt = due.outputs || due.project || due.build;
        self.edited = !is_rebuilt && (self.edited || due.sources);
        self.last.iter_mut().for_each(|last| last.is_current &= !is_rebuilt);
        if due.project {
            (self.tell)(Update::Status(State::Reading, "Reading the project".into()));
        }
        let permission = self.permission();
        let Some(project) = self.read(permission)? else {
            self.clear();
            return Ok(self.rest(State::NoProject, "there is no pom.xml, Gradle build or dryload.toml".into()));
        };

        if due.build || self.setup.is_headless && (due.sources || due.project) {
            match permission {
                Permission::Nothing if due.build => {
                    due.build = false;
                    return Ok(self.rest(
                        State::NotTrusted,
                        "a build runs the project's code, and this folder is not trusted".into(),
                    ));
                }
                Permission::Nothing => {}
                _ => {
                    self.build();
                    // The build's own events are waiting, and would cut the pass short.
                    *due = Due { outputs: true, ..Due::default() };
                    return Ok(Next::Retry(Duration::ZERO));
                }
            }
        }
        let project = Arc::new(project);
        match &project.readiness {
            Readiness::NotTrusted(why) => return Ok(self.rest(State::NotTrusted, why.clone())),
            Readiness::NotCompiled(why) => return Ok(self.rest_unless_build_failed(State::NotCompiled, why.clone())),
            Readiness::Ready | Readiness::Stale(_) => {}
        }
        if !self.last.as_ref().is_some_and(|last| last.is_current && last.project.programs == project.programs) {
            if let Some(patience) = self.check(&project, due.outputs && !due.settled)? {
                return Ok(self.wait_for_build(patience));
            }
            (self.tell)(Update::Programs(Inspector::new(project.clone(), self.store.clone())));
        }
        let has_stale_findings = self.publish(&project, true)?;
        let coverage = self.last.as_ref().map(|last| last.found.coverage).unwrap_or_default();
        Ok(match &project.readiness {
            Readiness::Stale(why) => self.rest_unless_build_failed(State::Stale, why.clone()),
            _ if self.edited || has_stale_findings => {
                self.rest_unless_build_failed(State::Stale, "sources have changed since they were compiled".into())
            }
            _ => {
                self.build_failure = None;
                let (classes, jars) = (counted(coverage.own_classes, "class"), counted(coverage.jars, "jar"));
                self.rest(State::Ready, format!("Checked {classes} against {jars}"))
            }
        })
    }

    fn root(&self) -> PathBuf {
        let path = self.setup.path.as_deref().unwrap_or(Path::new("."));
        let path = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        path.parent().filter(|_| path.is_file()).unwrap_or(&path).to_owned()
    }

    fn permission(&mut self) -> Permission {
        let is_trusted = match self.setup.trust {
            Trust::Stored => trust::covering(&self.root())
                .inspect_err(|error| self.warn(format!("{error:#}")))
                .is_ok_and(|it| it.is_some()),
            trust => trust == Trust::Granted,
        };
        if is_trusted { Permission::Describe } else { Permission::Nothing }
    }

    /// Reads the project with its files under watch, so that no change falls between. `None` if there is none.
    fn read(&mut self, permission: Permission) -> Result<Option<Project>> {
        let root = self.root();
        // A project whose files are not known yet is read twice: to learn what to watch, and under that watch.
        let mut is_second = false;
        loop {
            self.watcher.watch(&root, self.targets.clone(), self.setup.poll)?;
            if self.watcher.is_exhausted() {
                self.warn("the system has no file watches left, so dryload looks for changes once a second".into());
            }
            let (project, ran_tool) = self.discover(permission, State::Reading, &self.interrupts.reading);
            self.tool_failed = ran_tool && project.is_err() && !self.interrupts.reading.load(Ordering::SeqCst);
            let mut targets = match &project {
                Ok(project) => layout::targets(project),
                Err(_) => self.targets.iter().cloned().chain(layout::build_files_in(&root)).collect(),
            };
            targets.extend(trust::file().ok().filter(|_| self.setup.trust == Trust::Stored).map(layout::build_file));
            if targets != self.targets {
                self.targets = targets;
                if !std::mem::replace(&mut is_second, true) && !self.tool_failed {
                    continue;
                }
                self.watcher.watch(&root, self.targets.clone(), self.setup.poll)?;
            }
            if project.is_err() && !self.setup.is_headless && layout::main_build_file(&root).is_none() {
                return Ok(None);
            }
            let project = project?;
            project.warnings.iter().for_each(|warning| self.warn(warning.clone()));
            return Ok(Some(project));
        }
    }

    /// Also tells whether a build tool was started.
    fn discover(&self, permission: Permission, state: State, cancelled: &AtomicBool) -> (Result<Project>, bool) {
        let (tell, ran_tool) = (&self.tell, AtomicBool::new(false));
        let progress = |step: &str| {
            ran_tool.store(true, Ordering::Relaxed);
            tell(Update::Status(state, step.to_owned()));
        };
        let options = Options { permission, progress: &progress, cancelled };
        (project::discover(self.setup.path.as_deref(), &self.setup.flags, &options), ran_tool.into_inner())
    }

    fn build(&mut self) {
        let (project, _) = self.discover(Permission::Compile, State::Building, &self.interrupts.stopping);
        self.build_failure = project.err().map(|error| format!("{error:#}"));
    }

    /// Brings `last` up to date. If `is_wary` and a build seems to be under way, it tells how long to wait instead.
    fn check(&mut self, project: &Arc<Project>, is_wary: bool) -> Result<Option<Duration>> {
        (self.tell)(Update::Status(State::Checking, "Checking".into()));
        let programs = &project.programs;
        let inventory = Arc::new(Inventory::take(programs, &self.store)?);
        match &self.last {
            None => (self.tell)(Update::Programs(Inspector::new(project.clone(), self.store.clone()))),
            Some(last) => {
                let changes = pool().install(|| inventory.changes_since(&last.inventory));
                if is_wary && (changes.has_gaps || changes.is_emptied) {
                    return Ok(Some(if changes.is_emptied { EMPTIED_PATIENCE } else { GAP_PATIENCE }));
                }
                self.texts.forget(&changes.compiled);
                if !self.setup.is_headless && last.whole_pass > WORTH_A_QUICK_PASS && last.project.programs == *programs
                {
                    for classes in pool().install(|| inventory.foci(&changes.classes)) {
                        if !self.check_quickly(project, &inventory, &classes, is_wary)? {
                            return Ok(Some(GAP_PATIENCE));
                        }
                    }
                }
            }
        }

        let started = Instant::now();
        let found = self.pass(project, programs, Focus::Everything)?;
        let whole_pass = started.elapsed();
        if is_wary && blames_uncompiled_source(project, &found) {
            return Ok(Some(GAP_PATIENCE));
        }
        let project = project.clone();
        self.last =
            Some(Checked { project, inventory, found, unused_ignores: Vec::new(), whole_pass, is_current: true });
        self.store.sweep();
        Ok(None)
    }

    /// Replaces the findings that lie in these classes. False if they are not to be believed yet.
    fn check_quickly(
        &mut self,
        project: &Project,
        inventory: &Arc<Inventory>,
        classes: &FxHashSet<String>,
        is_wary: bool,
    ) -> Result<bool> {
        let Some(mut found) = self.last.as_ref().map(|last| last.found.clone()) else { return Ok(true) };
        let lies_there = |finding: &Finding| classes.contains(&internal(&finding.place.class));
        for (program, findings) in project.programs.iter().zip(&mut found.by_program) {
            findings.retain(|finding| !lies_there(finding));
            if inventory.owns_any(program, classes) {
                let fresh = self.pass(project, std::slice::from_ref(program), Focus::Classes(classes))?;
                findings.extend(fresh.by_program.into_iter().flatten().filter(lies_there));
            }
        }
        if is_wary && blames_uncompiled_source(project, &found) {
            return Ok(false);
        }
        if let Some(last) = &mut self.last {
            (last.found, last.inventory) = (found, inventory.clone());
        }
        self.cancelled_since = None;
        self.publish(project, false).map(|_| true)
    }

    fn pass(&self, project: &Project, programs: &[project::Program], focus: Focus) -> Result<Found> {
        let all = self.setup.all || project.settings.all;
        let is_starved = self.cancelled_since.is_some_and(|since| since.elapsed() > LONGEST_BURST);
        let cancelled = if is_starved { &self.interrupts.reading } else { &self.interrupts.pass };
        Pass { focus, all, ..Pass::new(programs, &self.store, cancelled) }.find()
    }

    /// Tells whether any finding is from a class that is older than its source.
    fn publish(&mut self, project: &Project, whole: bool) -> Result<bool> {
        let Some(last) = &mut self.last else { return Ok(false) };
        let mut snapshot = self.texts.snapshot(last.found.clone(), &project.programs, whole)?;
        let findings = &mut snapshot.report.findings;
        match whole {
            true => {
                last.unused_ignores = findings.iter().filter(|it| it.finding.rule == UNUSED_IGNORE).cloned().collect()
            }
            false => findings.extend_from_slice(&last.unused_ignores),
        }
        if let Some(file) = project.settings.baseline.as_ref().filter(|_| !self.setup.is_headless) {
            Baseline::read(file)?.subtract_from(&mut snapshot.report);
        }
        let has_stale_findings = snapshot.report.findings.iter().any(|located| located.stale);
        (self.tell)(Update::Findings(Box::new(snapshot)));
        Ok(has_stale_findings)
    }

    fn clear(&mut self) {
        if self.last.take().is_some() {
            (self.tell)(Update::Findings(Box::default()));
            (self.tell)(Update::Programs(Inspector::new(Arc::default(), self.store.clone())));
        }
    }

    fn wait_for_build(&self, patience: Duration) -> Next {
        (self.tell)(Update::Status(State::Checking, "Waiting for the build to finish".into()));
        Next::Retry(patience)
    }

    fn rest(&self, state: State, message: String) -> Next {
        (self.tell)(Update::Status(state, message));
        Next::Rest
    }

    fn rest_unless_build_failed(&self, state: State, message: String) -> Next {
        let (state, message) = self.build_failure.clone().map_or((state, message), |why| (State::Failed, why));
        self.rest(state, message)
    }

    fn warn(&mut self, warning: String) {
        if self.warned.insert(warning.clone()) {
            (self.tell)(Update::Warning(warning));
        }
    }
}

/// Whether a class or member is missing only because the compiler has not come to its source yet.
fn blames_uncompiled_source(project: &Project, found: &Found) -> bool {
    let texts = Compiled::default();
    project.programs.iter().zip(&found.by_program).any(|(program, findings)| {
        let sources = Sources::new(program, &texts);
        let missing = findings.iter().filter(|finding| finding.rule.starts_with("missing-"));
        missing.filter_map(|finding| finding.subject.split('#').next()).any(|class| sources.awaits_compiling(class))
    })
}
