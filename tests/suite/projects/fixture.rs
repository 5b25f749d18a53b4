//! A project in a scratch folder, with a cache of its own.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use crate::support::case::Case;
use crate::support::{Ran, cache_root, dryload, jdk, repository, run, scratch, write};

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Maven,
    Gradle,
}

pub struct Fixture {
    pub root: PathBuf,
    _scratch: tempfile::TempDir,
    /// Held while a Gradle daemon is ours to stop.
    gradle: Option<MutexGuard<'static, ()>>,
}

impl Fixture {
    /// From a text with a `-- PATH --` line before each file.
    pub fn new(files: &str) -> Fixture {
        let scratch = scratch();
        let root = scratch.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Case::parse("a project", files).files.iter().for_each(|(name, content)| write(root.join(name), content));
        Fixture { root, _scratch: scratch, gradle: None }
    }

    /// The sources `tests/projects/NAME.txt`, with one tool's build files.
    pub fn of(name: &str, tool: Tool) -> Fixture {
        static GRADLE: Mutex<()> = Mutex::new(());
        let read = |suffix: &str| {
            let text = fs::read_to_string(repository(&format!("tests/projects/{name}{suffix}.txt"))).unwrap();
            text[text.find("\n-- ").unwrap() + 1..].to_owned()
        };
        let mut fixture = Fixture::new(&(read("") + &read(if tool == Tool::Maven { "-maven" } else { "-gradle" })));
        fixture.gradle = (tool == Tool::Gradle).then(|| GRADLE.lock().unwrap_or_else(PoisonError::into_inner));
        fixture
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "{name} has no {old}");
        write(self.path(name), text.replacen(old, new, 1));
    }

    pub fn prepare(&self, mut command: Command) -> Command {
        command.current_dir(&self.root).env("JAVA_HOME", jdk(17)).env("LC_ALL", "C.UTF-8");
        command.env("DRYLOAD_CACHE_DIR", self.root.with_file_name("cache"));
        command.env("GRADLE_USER_HOME", cache_root().join("gradle-home"));
        command.env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
        command
    }

    #[track_caller]
    pub fn dryload(&self, arguments: &[&str]) -> Ran {
        run(self.prepare(dryload()).args(arguments))
    }

    #[track_caller]
    pub fn check(&self, arguments: &[&str]) -> Ran {
        self.dryload(&[&["--check", "--format", "json"], arguments].concat())
    }

    /// Asserts that the check cannot be made, for this reason.
    #[track_caller]
    pub fn refuses(&self, arguments: &[&str], reason: &str) {
        assert_says(&self.check(arguments).expect_status(2).stderr, reason);
    }

    #[track_caller]
    pub fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Ran {
        run(self.prepare(Command::new(program)).args(arguments))
    }

    #[track_caller]
    pub fn java(&self, arguments: &[&str]) -> Ran {
        run(self.prepare(crate::support::java(17)).args(arguments))
    }

    /// Asserts that a finding lies on a `// here` line, and that a run printed what it predicts.
    #[track_caller]
    pub fn assert_predicted(&self, finding: &Value, ran: &Ran) {
        let source = fs::read_to_string(self.path(finding["location"]["file"].as_str().unwrap())).unwrap();
        let line = source.lines().nth(finding["location"]["line"].as_u64().unwrap() as usize - 1).unwrap();
        assert!(line.ends_with("// here"), "{finding}");
        let [class, message] = ["class", "message"].map(|part| finding["throws"][part].as_str().unwrap());
        assert_says(&format!("{}{}", ran.stdout, ran.stderr), &format!("{class}: {message}"));
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        if self.gradle.is_some() {
            let _ = self.prepare(Command::new("gradle")).arg("--stop").output();
        }
    }
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

/// The errors and warnings.
#[track_caller]
pub fn alarms(ran: &Ran) -> Vec<Value> {
    ran.findings().into_iter().filter(|finding| finding["severity"] != "info").collect()
}

/// The one error or warning.
#[track_caller]
pub fn only_alarm(ran: &Ran) -> Value {
    let [alarm] = &alarms(ran)[..] else { panic!("not one alarm:\n{}", ran.stdout) };
    alarm.clone()
}

pub fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}
