//! What a run is doing: a spinner in a terminal, and the table of `--timings`.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::output;
use crate::report::printable;

/// A run that is over sooner than this shows no spinner.
const PATIENCE: Duration = Duration::from_millis(500);

pub struct Progress {
    spinner: ProgressBar,
    starts: Mutex<Vec<(&'static str, Instant)>>,
}

impl Progress {
    pub fn start() -> Progress {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
        let spinner = ProgressBar::hidden().with_style(style.expect("the template is well formed"));
        if std::io::stderr().is_terminal() {
            let spinner = spinner.clone();
            std::thread::spawn(move || {
                std::thread::sleep(PATIENCE);
                if !spinner.is_finished() {
                    spinner.set_draw_target(ProgressDrawTarget::stderr());
                    spinner.enable_steady_tick(Duration::from_millis(100));
                }
            });
        }
        Progress { spinner, starts: Mutex::default() }
    }

    /// Ends the phase before, and starts this one.
    pub fn phase(&self, program: &str, phase: &'static str) {
        self.starts.lock().unwrap_or_else(PoisonError::into_inner).push((phase, Instant::now()));
        self.spinner.set_message(if program.is_empty() {
            phase.into()
        } else {
            format!("{}: {phase}", printable(program))
        });
    }

    /// Prints something above the spinner.
    pub fn aside(&self, print: impl FnOnce()) {
        self.spinner.suspend(print);
    }

    pub fn stop(&self) {
        self.spinner.finish_and_clear();
    }

    pub fn print_timings(&self) {
        let starts = self.starts.lock().unwrap_or_else(PoisonError::into_inner);
        let ends = starts.iter().skip(1).map(|(_, start)| *start).chain([Instant::now()]);
        let mut phases: Vec<(&str, Duration)> = Vec::new();
        for (&(phase, start), end) in starts.iter().zip(ends) {
            match phases.iter_mut().find(|(known, _)| *known == phase) {
                Some((_, time)) => *time += end - start,
                None => phases.push((phase, end - start)),
            }
        }
        phases.push(("total", phases.iter().map(|(_, time)| time).sum()));
        for (phase, time) in phases {
            output::say(&format!("{:>9.1} ms  {phase}", time.as_secs_f64() * 1000.0));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.stop();
    }
}
