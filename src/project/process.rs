//! Runs a build tool: with no input, with its output kept from ours, and never for ever.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::{Options, Settings};

const DEFAULT_TIMEOUT_SECONDS: u64 = 1800;
const POLL: Duration = Duration::from_millis(10);
/// How much of a failed tool's output is shown.
const SHOWN_LINES: usize = 60;
const SHOWN_LINE_BYTES: usize = 2000;

pub(super) struct Runner<'a> {
    pub options: &'a Options<'a>,
    timeout: Duration,
}

impl<'a> Runner<'a> {
    pub fn new(options: &'a Options<'a>, settings: &Settings) -> Runner<'a> {
        Runner { options, timeout: Duration::from_secs(settings.build_timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS)) }
    }

    /// Fails with the tool's own words unless it succeeds. `name` is how to speak of it.
    pub fn run(&self, name: &str, command: &mut Command) -> Result<()> {
        self.run_into_log(name, command).map(drop)
    }

    /// Runs it, and gives the end of what it printed.
    pub fn output(&self, name: &str, command: &mut Command) -> Result<String> {
        Ok(excerpt(BufReader::new(self.run_into_log(name, command)?.reopen()?)))
    }

    pub fn run_build_command(&self, words: &[String], folder: &Path) -> Result<()> {
        let Some((name, arguments)) = words.split_first() else { return Ok(()) };
        let shown = format!("`{}`", words.join(" "));
        (self.options.progress)(&format!("Running {shown}"));
        let program = if name.contains(std::path::is_separator) { folder.join(name) } else { name.into() };
        self.run(&shown, Command::new(program).args(arguments).current_dir(folder))
    }

    fn run_into_log(&self, name: &str, command: &mut Command) -> Result<tempfile::NamedTempFile> {
        // A file, as a daemon that the tool leaves behind would hold a pipe open.
        let log = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
        command.stdin(Stdio::null()).stdout(log.as_file().try_clone()?).stderr(log.as_file().try_clone()?);
        let mut child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        let started = Instant::now();
        let failure = loop {
            match child.try_wait()? {
                Some(status) if status.success() => return Ok(log),
                Some(status) => break format!("{name} failed ({status})"),
                None if self.options.cancelled.load(Ordering::Relaxed) => {
                    stop(&mut child);
                    bail!("{name} was cancelled");
                }
                None if started.elapsed() > self.timeout => {
                    stop(&mut child);
                    let seconds = self.timeout.as_secs();
                    break format!("{name} did not end within {seconds} s and was stopped (see `build-timeout`)");
                }
                None => std::thread::sleep(POLL),
            }
        };
        match excerpt(BufReader::new(log.reopen()?)).as_str() {
            "" => bail!("{failure}"),
            said => bail!("{failure}:\n{said}"),
        }
    }
}

/// The end of the output, without colours.
fn excerpt(log: impl BufRead) -> String {
    let mut lines = std::collections::VecDeque::new();
    for line in log.split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line[..line.len().min(SHOWN_LINE_BYTES)]);
        let line = anstream::adapter::strip_str(&line).to_string();
        // What follows is the same advice for every failure.
        if line.starts_with("[ERROR] To see the full stack trace") || line.starts_with("* Try:") {
            break;
        }
        if lines.len() == SHOWN_LINES {
            lines.pop_front();
        }
        lines.extend(Some(line.trim_end().to_owned()).filter(|line| !line.is_empty() && line != "[ERROR]"));
    }
    Vec::from(lines).join("\n")
}

/// Ends a child and all that it started. It shares our process group, so that Ctrl-C reaches it too.
fn stop(child: &mut Child) {
    let mut family = vec![child.id().to_string()];
    if cfg!(windows) {
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID"]).args(&family).output();
    } else if let Ok(listing) = Command::new("ps").args(["-A", "-o", "pid=", "-o", "ppid="]).output() {
        let listing = String::from_utf8_lossy(&listing.stdout);
        let pairs: Vec<_> = listing.lines().filter_map(|line| line.trim().split_once(' ')).collect();
        let mut next = 0;
        while let Some(parent) = family.get(next).cloned() {
            family.extend(pairs.iter().filter(|pair| pair.1.trim() == parent).map(|pair| pair.0.to_owned()));
            next += 1;
        }
        let _ = Command::new("kill").arg("-KILL").args(&family).output();
    }
    let _ = child.kill();
    let _ = child.wait();
}
