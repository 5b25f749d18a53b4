//! Reads and builds a `.case` file, and asks the JVM about it. `tests/cases/README.md` has the format.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{PATIENCE, compile, copy_tree, dryload, jar, jdk, jdk_tool, read_tree, run_within, try_cached, write};

/// A program that is still running after this long is taken to hang.
const HANG: Duration = Duration::from_secs(8);
const BUILD_KEYS: [&str; 7] = ["child-first", "build", "jdk", "javac", "nest", "drop", "patch"];
const OTHER_KEYS: [&str; 7] = ["run", "main", "java", "dryload", "expect", "also", "jvm"];

pub struct Case {
    pub name: String,
    header: Vec<(String, String)>,
    /// By path, whose first part is the unit.
    pub files: Vec<(String, String)>,
}

impl Case {
    pub fn read(path: &Path) -> Case {
        Case::parse(&path.display().to_string(), &fs::read_to_string(path).unwrap())
    }

    pub fn parse(name: &str, text: &str) -> Case {
        let mut case = Case { name: name.into(), header: Vec::new(), files: Vec::new() };
        for line in text.lines() {
            let title = line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --"));
            match (title.filter(|title| !title.contains(' ')), case.files.last_mut()) {
                (Some(path), _) => case.files.push((path.into(), String::new())),
                (None, Some((_, content))) => content.extend([line, "\n"]),
                (None, None) if line.is_empty() || line.starts_with('#') => {}
                (None, None) => {
                    let (key, value) = line.split_once(':').unwrap_or((line, ""));
                    let verb = key.split(' ').next().unwrap();
                    assert!(BUILD_KEYS.contains(&verb) || OTHER_KEYS.contains(&key), "{name}: unknown line `{line}`");
                    case.header.push((key.trim().into(), value.trim().into()));
                }
            }
        }
        case
    }

    /// The values of all the header's lines with this key.
    pub fn all(&self, key: &str) -> Vec<&str> {
        self.header.iter().filter(|(name, _)| name == key).map(|(_, value)| value.as_str()).collect()
    }

    pub fn one(&self, key: &str) -> Option<&str> {
        self.all(key).first().copied()
    }

    pub fn words(&self, key: &str) -> Vec<String> {
        shlex::split(&self.all(key).join(" ")).unwrap_or_else(|| panic!("{}: `{key}` has an open quote", self.name))
    }

    /// The JDK that runs it.
    pub fn release(&self) -> u16 {
        self.one("jdk").map_or(17, |release| release.parse().unwrap())
    }

    /// A shared, read-only folder with `src/UNIT`, `out/UNIT` and `UNIT.jar`.
    pub fn build(&self) -> Result<PathBuf> {
        let steps: Vec<_> = self.header.iter().filter(|(key, _)| !OTHER_KEYS.contains(&key.as_str())).collect();
        try_cached("cases", (steps, &self.files), |folder| self.build_in(folder))
    }

    /// Builds a copy that the caller may change.
    pub fn build_in(&self, folder: &Path) -> Result<()> {
        self.files.iter().for_each(|(name, content)| write(folder.join("src").join(name), content));
        let named: Vec<&str> = self.header.iter().filter_map(|(key, _)| key.strip_prefix("build ")).collect();
        let units = if named.is_empty() { vec!["app"] } else { named };
        units.iter().try_for_each(|unit| self.build_unit(folder, unit))?;
        if self.one("child-first").is_some() {
            let jars: Vec<String> =
                self.words("child-first").iter().filter(|it| *it != "app").map(|it| format!("{it}.jar")).collect();
            let table = format!("name = 'plugin'\nchild-first = true\nclasses = ['out/app']\nclass-path = {jars:?}");
            write(folder.join("dryload.toml"), format!("[[loader]]\n{table}\n"));
            write(folder.join("launcher/ChildFirst.java"), include_str!("ChildFirst.java"));
            compile(self.release(), &folder.join("launcher"), &folder.join("launcher"), &[], &[])?;
        }
        Ok(())
    }

    fn build_unit(&self, folder: &Path, unit: &str) -> Result<()> {
        let (sources, out) = (folder.join("src").join(unit), folder.join("out").join(unit));
        let key = |verb: &str| format!("{verb} {unit}");
        fs::create_dir_all(&sources)?;
        let resources = read_tree(&sources).into_iter().filter(|(name, _)| !name.ends_with(".java"));
        resources.for_each(|(name, content)| write(out.join(name), content));

        let release = self.one(&key("jdk")).map_or(Ok(self.release()), str::parse)?;
        let flags = self.words(&key("javac"));
        let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
        compile(release, &sources, &out, &entries(folder, &self.words(&key("build"))), &flags)?;

        for line in self.all(&key("nest")) {
            let (other, prefix) = line.split_once(' ').context("`nest` takes a unit and a prefix")?;
            copy_tree(&folder.join("out").join(other), &out.join(prefix.trim()));
        }
        for name in self.words(&key("drop")) {
            fs::remove_file(out.join(&name)).with_context(|| format!("cannot drop {name}"))?;
        }
        for line in self.all(&key("patch")) {
            let [name, old, new] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                bail!("`patch` takes a file, old bytes and new bytes")
            };
            patch(&out.join(name), &from_hex(old)?, &from_hex(new)?)?;
        }
        if unit != "app" {
            jar(&out, &folder.join(format!("{unit}.jar")));
        }
        Ok(())
    }

    /// The run-time class path, for a case built in `folder`.
    pub fn class_path(&self, folder: &Path) -> OsString {
        let units = Some(self.words("run")).filter(|units| !units.is_empty()).unwrap_or(vec!["app".into()]);
        std::env::join_paths(entries(folder, &units)).unwrap()
    }

    /// The flags that describe the program to dryload.
    pub fn flags(&self, folder: &Path) -> Vec<OsString> {
        let mut flags: Vec<OsString> = vec!["--jdk".into(), jdk(self.release()).into()];
        match self.one("child-first") {
            Some(_) => flags.push(folder.into()),
            None => flags.extend(["--classes".into(), folder.join("out/app").into()]),
        }
        flags.extend(["--source-path".into(), folder.join("src/app").into()]);
        flags.extend(["--class-path".into(), self.class_path(folder)]);
        if let against @ [_, ..] = &entries(folder, &self.words("build app"))[..] {
            flags.extend(["--compile-class-path".into(), std::env::join_paths(against).unwrap()]);
        }
        flags.extend(self.words("java").iter().map(|flag| format!("--jvm-arg={flag}").into()));
        flags.extend(self.words("dryload").into_iter().map(OsString::from));
        flags
    }

    /// `dryload --check` on this case, run in its folder.
    pub fn check(&self, folder: &Path) -> Command {
        let mut command = dryload();
        command.arg("--check").args(self.flags(folder)).current_dir(folder);
        command
    }

    /// What the JVM does, as `jvm:` lines: `throws` and `cause`, `hangs`, or `prints` and the output.
    pub fn ask_jvm(&self) -> Result<Vec<String>> {
        // A slow machine must not turn a program that is known to end into one that hangs.
        let limit = if self.one("jvm").is_none_or(|line| line == "hangs") { HANG } else { PATIENCE / 10 };
        let folder = self.build()?;
        let mut java = jdk_tool(self.release(), "java");
        let (main, plugin) = (self.one("main").unwrap_or("Main"), entries(&folder, &self.words("child-first")));
        java.args(self.words("java")).arg("-cp");
        if plugin.is_empty() {
            java.arg(self.class_path(&folder)).arg(main);
        } else {
            let host = entries(&folder, &self.words("run")).into_iter().chain([folder.join("launcher")]);
            java.arg(std::env::join_paths(host)?).args(["ChildFirst", main]).args(plugin);
        }
        let Some(ran) = run_within(java.current_dir(&folder), limit) else { return Ok(vec!["hangs".into()]) };
        if ran.status == Some(0) {
            return Ok(vec![
                format!("prints {}", ran.stdout.lines().collect::<Vec<_>>().join(" | ")).trim_end().into(),
            ]);
        }
        let log = ran.stderr.replace(folder.to_str().unwrap(), "");
        let throwables = log.lines().filter_map(|line| {
            let of_launcher = line.strip_prefix('\t').filter(|rest| rest.starts_with("java."));
            line.strip_prefix("Exception in thread \"main\" ").or(line.strip_prefix("Caused by: ")).or(of_launcher)
        });
        let kinds = std::iter::once("throws").chain(std::iter::repeat("cause"));
        let lines: Vec<String> = kinds.zip(throwables).map(|(kind, line)| format!("{kind} {}", line.trim())).collect();
        ensure!(!lines.is_empty(), "the JVM failed with no exception: {log}");
        Ok(lines)
    }

    /// Checks the `jvm:` lines against the JVM, once for each text of the case and each JDK.
    pub fn confirm(&self) -> Result<()> {
        let inputs: Vec<_> = self.header.iter().filter(|(key, _)| !["expect", "also"].contains(&&**key)).collect();
        let version = fs::read(jdk(self.release()).join("release")).unwrap_or_default();
        try_cached("confirmed", (inputs, &self.files, version), |_| {
            let seen = self.ask_jvm()?;
            ensure!(seen == self.all("jvm"), "the JVM says {seen:?}");
            Ok(())
        })?;
        Ok(())
    }
}

fn entries(folder: &Path, units: &[String]) -> Vec<PathBuf> {
    units.iter().map(|unit| folder.join(if unit == "app" { "out/app".into() } else { format!("{unit}.jar") })).collect()
}

fn from_hex(text: &str) -> Result<Vec<u8>> {
    text.as_bytes().chunks(2).map(|pair| Ok(u8::from_str_radix(str::from_utf8(pair)?, 16)?)).collect()
}

/// Replaces bytes that stand exactly once in a file.
pub fn patch(file: &Path, old: &[u8], new: &[u8]) -> Result<()> {
    let bytes = fs::read(file)?;
    let places: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(old)).collect();
    let [at] = places[..] else { bail!("the bytes to patch stand {} times in {}", places.len(), file.display()) };
    Ok(fs::write(file, [&bytes[..at], new, &bytes[at + old.len()..]].concat())?)
}
