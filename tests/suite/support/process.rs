//! Runs a program to its end.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

/// Only there to turn a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// The binary under test, with JDK 17 as its default JDK and no colour settings.
pub fn dryload() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dryload"));
    command.env("JAVA_HOME", super::jdk(17)).env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").env_remove("CLICOLOR");
    command
}

#[track_caller]
pub fn run(command: &mut Command) -> Ran {
    run_within(command, PATIENCE).unwrap_or_else(|| panic!("{command:?} hangs"))
}

/// `None` if it had to be stopped.
#[track_caller]
pub fn run_within(command: &mut Command, limit: Duration) -> Option<Ran> {
    // Unlike a pipe, a file neither fills up nor waits for a grandchild to close it.
    let (stdout, stderr) = (tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap());
    command.stdin(Stdio::null()).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let started = Instant::now();
    while child.try_wait().unwrap().is_none() {
        if started.elapsed() > limit {
            child.kill().unwrap();
            child.wait().unwrap();
            return None;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let text = |mut file: std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    };
    Some(Ran { status: child.wait().unwrap().code(), stdout: text(stdout), stderr: text(stderr) })
}

impl Ran {
    #[track_caller]
    pub fn expect_status(self, status: i32) -> Ran {
        assert!(self.status == Some(status), "status {:?}, not {status}\n{}{}", self.status, self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON:\n{}{}", self.stdout, self.stderr))
    }

    /// The findings of `--format json`.
    #[track_caller]
    pub fn findings(&self) -> Vec<Value> {
        self.json()["findings"].as_array().unwrap().clone()
    }
}
