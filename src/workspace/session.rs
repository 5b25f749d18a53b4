//! Keeps one project checked. One thread owns all of its state, and the fronts only send it events.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::inbox::{self, Due, Event, Inbox};
use super::round::{Context, Next, Owner};
use super::watch::{Change, Watcher};
use super::{Inspector, Snapshot};
use crate::project::Settings;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    /// As [`crate::project::discover`] takes them.
    pub path: Option<PathBuf>,
    pub flags: Settings,
    pub trust: Trust,
    pub all: bool,
    pub poll: bool,
    /// Whether it serves `--check --watch`, which compiles as `--check` does, prints only whole
    /// passes, and applies the baseline itself.
    pub is_headless: bool,
}

/// Whether the project's build tool may run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Trust {
    Granted,
    Denied,
    /// As [`super::trust`] has it.
    #[default]
    Stored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Reading,
    Building,
    Checking,
    /// The only state in which no findings means a pass.
    Ready,
    /// Checked, but the sources have changed since they were compiled.
    Stale,
    NotCompiled,
    NotTrusted,
    Failed,
    NoProject,
    /// Only a front says this, of a session that it has dropped.
    Closed,
}

pub enum Update {
    /// With a sentence for the user.
    Status(State, String),
    /// These replace all earlier findings. Until the next, they stand, whatever the status.
    Findings(Box<Snapshot>),
    /// For questions about the programs as they are now.
    Programs(Inspector),
    /// Worth hearing, though the check goes on.
    Warning(String),
}

/// Dropping it stops the session, and any build tool that it has started.
pub struct Session {
    events: inbox::Sender,
    thread: Option<JoinHandle<()>>,
}

impl Session {
    /// `tell` is called on the session's own thread.
    pub fn start(setup: Setup, tell: impl Fn(Update) + Send + Sync + 'static) -> Session {
        let (events, inbox) = inbox::channel();
        let hints = events.clone();
        let watcher = Watcher::new(move |change| hints.send(Event::Changed(change)));
        let owner = Owner::new(Context::new(setup, inbox.interrupts.clone(), tell), watcher);
        Session { events, thread: Some(thread::spawn(move || serve(owner, &inbox))) }
    }

    pub fn configure(&self, setup: Setup) {
        self.events.send(Event::Configure(Box::new(setup)));
    }

    /// Reads the project again, and checks it.
    pub fn check(&self) {
        self.events.send(Event::Changed(Change::Project));
    }

    /// Compiles what is out of date, and checks it.
    pub fn build(&self) {
        self.events.send(Event::Build);
    }

    /// Asks it to stop. The thread ends once its build tool has.
    pub fn stop(mut self) -> Option<JoinHandle<()>> {
        self.thread.take()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.events.send(Event::Stop);
    }
}

fn serve(mut owner: Owner, inbox: &Inbox) {
    let mut due = Due { project: true, ..Due::default() };
    loop {
        let next = catch_unwind(AssertUnwindSafe(|| owner.round(&mut due))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            owner.recover(message.unwrap_or("no message"))
        });
        let patience = match next {
            Next::Retry(patience) => patience,
            Next::Rest => {
                due = Due::default();
                Duration::MAX
            }
        };
        if !inbox.gather(&mut due, patience) {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn a_panic_is_reported_and_the_session_goes_on() {
        let folder = tempfile::tempdir().unwrap();
        let ((sender, statuses), has_panicked) = (std::sync::mpsc::channel(), AtomicBool::new(false));
        let session = Session::start(Setup { path: Some(folder.path().into()), ..Setup::default() }, move |update| {
            assert!(has_panicked.swap(true, Ordering::Relaxed), "on purpose");
            if let Update::Status(state, message) = update {
                let _ = sender.send((state, message));
            }
        });
        let (state, message) = statuses.recv().unwrap();
        assert!(state == State::Failed && message.contains("on purpose"), "{message}");
        session.check();
        assert!(statuses.iter().any(|(state, _)| state == State::NoProject));
    }
}
