//! The events that reach a session, merged into what is due.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::Setup;
use super::watch::Change;

/// A burst of events is over after this long without one.
const QUIET: Duration = Duration::from_millis(25);
/// Files that never stop changing put off a pass for no longer than this.
pub(super) const LONGEST_BURST: Duration = Duration::from_secs(10);

pub(super) enum Event {
    Changed(Change),
    Configure(Box<Setup>),
    Build,
    Stop,
}

/// The work that events have called for, and that is not done yet.
#[derive(Default)]
pub(super) struct Due {
    pub setup: Option<Box<Setup>>,
    pub sources: bool,
    pub outputs: bool,
    pub project: bool,
    pub build: bool,
    /// Outputs looked unfinished, but have been still for long enough to be believed.
    pub settled: bool,
}

/// A sender cuts short the work that its event makes pointless.
#[derive(Default)]
pub(super) struct Interrupts {
    /// Classes or jars have changed, or any of the below is set.
    pub pass: AtomicBool,
    /// The project has changed, or the below is set.
    pub reading: AtomicBool,
    /// The session is ending. Nothing less stops a build halfway.
    pub stopping: AtomicBool,
}

#[derive(Clone)]
pub(super) struct Sender(mpsc::Sender<Event>, Arc<Interrupts>);

pub(super) struct Inbox {
    events: mpsc::Receiver<Event>,
    pub interrupts: Arc<Interrupts>,
}

pub(super) fn channel() -> (Sender, Inbox) {
    let ((sender, events), interrupts) = (mpsc::channel(), Arc::<Interrupts>::default());
    (Sender(sender, interrupts.clone()), Inbox { events, interrupts })
}

impl Sender {
    pub fn send(&self, event: Event) {
        let Interrupts { pass, reading, stopping } = &*self.1;
        let interrupted: &[_] = match event {
            Event::Changed(Change::Sources) => &[],
            Event::Changed(Change::Outputs) | Event::Build => &[pass],
            Event::Changed(Change::Project) | Event::Configure(_) => &[pass, reading],
            Event::Stop => &[pass, reading, stopping],
        };
        interrupted.iter().for_each(|flag| flag.store(true, Ordering::SeqCst));
        // The watcher may outlive the session by a moment.
        let _ = self.0.send(event);
    }
}

impl Inbox {
    /// Waits for a burst of events, or for `patience` to run out. False once the session is to stop.
    pub fn gather(&self, due: &mut Due, patience: Duration) -> bool {
        let mut first = None::<Instant>;
        loop {
            self.interrupts.pass.store(false, Ordering::SeqCst);
            self.interrupts.reading.store(false, Ordering::SeqCst);
            match self.events.recv_timeout(if first.is_some() { QUIET } else { patience }) {
                Ok(Event::Stop) | Err(RecvTimeoutError::Disconnected) => return false,
                Ok(Event::Changed(Change::Sources)) => due.sources = true,
                Ok(Event::Changed(Change::Outputs)) => due.outputs = true,
                Ok(Event::Changed(Change::Project)) => due.project = true,
                Ok(Event::Configure(setup)) => (due.setup, due.project) = (Some(setup), true),
                Ok(Event::Build) => due.build = true,
                Err(RecvTimeoutError::Timeout) => break,
            }
            if first.get_or_insert_with(Instant::now).elapsed() > LONGEST_BURST {
                due.settled = true;
                return true;
            }
        }
        due.settled = first.is_none() && !patience.is_zero();
        true
    }
}
