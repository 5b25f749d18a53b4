//! `dryload --check --watch`.

use std::io::{IsTerminal, Write};
use std::sync::mpsc;

use anyhow::{Result, anyhow};

use super::check::{Args, Reporting};
use super::progress::Progress;
use super::{Status, output};
use crate::project::Permission;
use crate::workspace::{Session, Setup, State, Trust, Update};

/// Runs until it is interrupted. Only what is wrong from the start ends it.
pub fn run(args: &Args) -> Result<Status> {
    let target = &args.target;
    let mut reporting = Reporting::new(args, &target.discover(Permission::Describe, &Progress::start())?)?;
    let setup = Setup {
        path: target.path.clone(),
        flags: target.settings.clone(),
        trust: if target.no_build { Trust::Denied } else { Trust::Granted },
        all: args.all,
        poll: false,
        is_headless: true,
    };
    let (sender, updates) = mpsc::channel();
    let _session = Session::start(setup, move |update| drop(sender.send(update)));

    let (mut report, mut printed, mut settings) = (None, None, Ok(()));
    for update in updates {
        match update {
            Update::Findings(snapshot) => report = Some(snapshot.report),
            Update::Programs(inspector) => {
                settings = Reporting::new(args, inspector.project()).map(|it| reporting = it)
            }
            Update::Warning(warning) => output::warning(&warning),
            Update::Status(State::Building, step) => output::say(&step),
            Update::Status(State::Reading | State::Checking, _) => printed = None,
            Update::Status(state, message) => {
                let report = report.take().filter(|_| matches!(state, State::Ready | State::Stale));
                let outcome = (report.clone(), message.clone());
                if printed.replace(outcome.clone()) == Some(outcome) {
                    continue;
                }
                if std::io::stdout().is_terminal() {
                    output::print(|out| write!(out, "\x1b[H\x1b[2J"))?;
                }
                match (report, &settings) {
                    (_, Err(error)) => output::error(error),
                    (None, _) => output::error(&anyhow!(message.clone())),
                    (Some(mut report), _) => drop(reporting.deliver(&mut report)?),
                }
                if state == State::Stale {
                    output::warning(&message);
                }
                output::say("Waiting for changes. Press Ctrl-C to stop.");
            }
        }
    }
    Ok(Status::CouldNotCheck)
}
