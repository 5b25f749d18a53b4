//! What a session does after a burst of events: read the project, build it if asked, check it, and
//! say in which state that leaves it.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use dashmap::DashSet;

use super::checker::{Checker, GAP_PATIENCE};
use super::found::Found;
use super::inbox::{Due, Interrupts};
use super::reader::{self, Reader};
use super::watch::Watcher;
use super::{Setup, State, Update};
use crate::project::{Project, Readiness};
use crate::report::counted;
use crate::rules::Coverage;

pub(super) enum Next {
    Rest,
    /// What is due stays due, and is tried again after this long, or after the next burst.
    Retry(Duration),
}

/// What every step of a round needs.
pub(super) struct Context {
    pub setup: Setup,
    pub interrupts: Arc<Interrupts>,
    front: Box<dyn Fn(Update) + Send + Sync>,
    warned: DashSet<String>,
}

pub(super) struct Owner {
    context: Context,
    reader: Reader,
    checker: Checker,
    /// It stands in for the status until the outputs are up to date.
    build_failure: Option<String>,
    /// A source has been saved since the outputs last changed.
    is_edited: bool,
}

impl Context {
    pub fn new(setup: Setup, interrupts: Arc<Interrupts>, front: impl Fn(Update) + Send + Sync + 'static) -> Context {
        Context { setup, interrupts, front: Box::new(front), warned: DashSet::new() }
    }

    pub fn tell(&self, update: Update) {
        (self.front)(update);
    }

    pub fn set_status(&self, state: State, message: &str) {
        self.tell(Update::Status(state, message.to_owned()));
    }

    /// Once in a session.
    pub fn warn(&self, warning: &str) {
        if self.warned.insert(warning.to_owned()) {
            self.tell(Update::Warning(warning.to_owned()));
        }
    }
}

impl Owner {
    pub fn new(context: Context, watcher: Watcher) -> Owner {
        Owner {
            context,
            reader: Reader::new(watcher),
            checker: Checker::default(),
            build_failure: None,
            is_edited: false,
        }
    }

    pub fn round(&mut self, due: &mut Due) -> Next {
        if let Some(setup) = due.setup.take() {
            self.context.setup = *setup;
        }
        if self.reader.tool_failed && !due.project && !due.build {
            return Next::Rest;
        }
        let outcome = self.read_and_check(due);
        self.checker.store.close_files();
        let may_mend = outcome.is_err() && !self.reader.tool_failed;
        let is_cancelled = may_mend && self.context.interrupts.pass.load(Ordering::SeqCst);
        self.checker.cancelled_since = is_cancelled.then(|| self.checker.cancelled_since.unwrap_or_else(Instant::now));
        match outcome {
            Ok(next) => next,
            Err(_) if is_cancelled => Next::Retry(Duration::ZERO),
            // A jar that is being written does not open.
            Err(_) if may_mend && due.outputs && !due.settled => self.wait_for_build(GAP_PATIENCE),
            Err(error) => self.rest(State::Failed, &format!("{error:#}")),
        }
    }

    /// After a panic, nothing that was cached can be relied on.
    pub fn recover(&mut self, message: &str) -> Next {
        self.checker = Checker::default();
        self.rest(State::Failed, &format!("dryload has a bug, and will try again at the next change: {message}"))
    }

    fn read_and_check(&mut self, due: &mut Due) -> Result<Next> {
        let context = &self.context;
        let is_rebuilt = due.outputs || due.project || due.build;
        self.is_edited = !is_rebuilt && (self.is_edited || due.sources);
        self.checker.last.iter_mut().for_each(|last| last.is_current &= !is_rebuilt);
        if due.project {
            context.set_status(State::Reading, "Reading the project");
            self.checker.whole = Found::default();
        }
        let is_trusted = reader::is_trusted(context);
        let Some(project) = self.reader.read(context, is_trusted)?.map(Arc::new) else {
            self.checker.clear(context);
            return Ok(self.rest(State::NoProject, "there is no pom.xml, Gradle build or dryload.toml"));
        };

        if is_trusted && (due.build || context.setup.is_headless && (due.sources || due.project)) {
            self.build_failure = reader::build(context).err().map(|error| format!("{error:#}"));
            // The build's own events are waiting, and would cut the pass short.
            *due = Due { outputs: true, ..Due::default() };
            return Ok(Next::Retry(Duration::ZERO));
        }
        match &project.readiness {
            Readiness::NotTrusted(why) => return Ok(self.rest(State::NotTrusted, why)),
            _ if due.build => {
                return Ok(
                    self.rest(State::NotTrusted, "a build runs the project's code, and this folder is not trusted")
                );
            }
            Readiness::NotCompiled(why) => return Ok(self.rest_unbuilt(State::NotCompiled, why)),
            Readiness::Ready | Readiness::Stale(_) => {}
        }
        match self.checker.check(context, &project, due.outputs && !due.settled)? {
            Some(patience) => Ok(self.wait_for_build(patience)),
            None => self.conclude(&project),
        }
    }

    fn conclude(&mut self, project: &Project) -> Result<Next> {
        let has_stale_findings = self.checker.publish(&self.context, project, true)?;
        let Some(last) = &self.checker.last else { return Ok(Next::Rest) };
        self.reader.watch_unlisted(&self.context, &last.found.unlisted())?;
        let Coverage { own_classes: classes, jars, .. } = last.found.coverage(&project.programs);
        Ok(match &project.readiness {
            Readiness::Stale(why) => self.rest_unbuilt(State::Stale, why),
            _ if self.is_edited || has_stale_findings => {
                self.rest_unbuilt(State::Stale, "sources have changed since they were compiled")
            }
            _ => {
                self.build_failure = None;
                self.rest(
                    State::Ready,
                    &format!("Checked {} against {}", counted(classes, "class"), counted(jars, "jar")),
                )
            }
        })
    }

    fn wait_for_build(&self, patience: Duration) -> Next {
        self.context.set_status(State::Checking, "Waiting for the build to finish");
        Next::Retry(patience)
    }

    fn rest(&self, state: State, message: &str) -> Next {
        self.context.set_status(state, message);
        Next::Rest
    }

    fn rest_unbuilt(&self, state: State, message: &str) -> Next {
        match &self.build_failure {
            Some(why) => self.rest(State::Failed, why),
            None => self.rest(state, message),
        }
    }
}
