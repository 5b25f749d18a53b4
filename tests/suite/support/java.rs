//! JDKs, javac and jars from Maven Central.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use anyhow::{Result, ensure};

use super::{cached, run, write};

/// The class path of Kotlin's compiler, with the standard library first.
pub const KOTLIN: [&str; 7] = [
    "org.jetbrains.kotlin:kotlin-stdlib:2.0.21",
    "org.jetbrains.kotlin:kotlin-compiler-embeddable:2.0.21",
    "org.jetbrains.kotlin:kotlin-script-runtime:2.0.21",
    "org.jetbrains.kotlin:kotlin-reflect:1.6.10",
    "org.jetbrains.kotlinx:kotlinx-coroutines-core-jvm:1.6.4",
    "org.jetbrains.intellij.deps:trove4j:1.0.20200330",
    "org.jetbrains:annotations:13.0",
];

/// `JDK_<release>_HOME`, or else the system's JDK of that release.
pub fn jdk(release: u16) -> PathBuf {
    if let Some(home) = std::env::var_os(format!("JDK_{release}_HOME")) {
        return home.into();
    }
    let is_wanted = |home: &PathBuf| {
        let about = std::fs::read_to_string(home.join("release")).unwrap_or_default();
        let version = about.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\"")).unwrap_or_default();
        version.trim_start_matches("1.").split(['.', '"', '-']).next() == Some(&release.to_string())
            && home.join("bin/javac").exists()
    };
    let homes = std::fs::read_dir("/usr/lib/jvm").into_iter().flatten().flatten().map(|item| item.path());
    let home = homes.filter(is_wanted).min().and_then(|home| home.canonicalize().ok());
    home.unwrap_or_else(|| panic!("no JDK {release}: use tests/run, or install one and set JDK_{release}_HOME"))
}

/// One of a JDK's programs, without the variables that change how a JVM starts.
pub fn jdk_tool(release: u16, tool: &str) -> Command {
    let mut command = Command::new(jdk(release).join("bin").join(tool));
    for name in ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "CLASSPATH"] {
        command.env_remove(name);
    }
    command.env("LC_ALL", "C.UTF-8");
    command
}

/// `java`, set for a short run.
pub fn java(release: u16) -> Command {
    let mut command = jdk_tool(release, "java");
    command.args(["-XX:TieredStopAtLevel=1", "-Xshare:auto", "-XX:+UseSerialGC"]);
    command
}

/// Runs javac in one JVM for each JDK, as starting one each time would take minutes. Paths must be
/// absolute. The JVM ends when this process closes its input.
pub fn javac(release: u16, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
    static COMPILERS: Mutex<BTreeMap<u16, Child>> = Mutex::new(BTreeMap::new());
    let mut compilers = COMPILERS.lock().unwrap();
    let compiler = compilers.entry(release).or_insert_with(|| start_compiler(release));
    let arguments: Vec<String> = arguments.into_iter().map(|it| it.as_ref().to_str().unwrap().to_owned()).collect();
    writeln!(compiler.stdin.as_mut().unwrap(), "{}", arguments.join("\t"))?;
    let mut answer = String::new();
    BufReader::new(compiler.stdout.as_mut().unwrap()).read_line(&mut answer)?;
    ensure!(answer.starts_with("0 "), "javac {release} ended with {}", answer.replace('\t', "\n"));
    Ok(())
}

fn start_compiler(release: u16) -> Child {
    const SOURCE: &str = include_str!("Compiler.java");
    let folder = cached("compiler", (release, SOURCE), |folder| {
        write(folder.join("Compiler.java"), SOURCE);
        run(jdk_tool(release, "javac").arg(folder.join("Compiler.java"))).expect_status(0);
    });
    let mut command = java(release);
    command.arg("-cp").arg(folder).arg("Compiler").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

/// Compiles every `.java` file below `sources` into `out`, with debug information unless `flags` say otherwise.
pub fn compile(release: u16, sources: &Path, out: &Path, class_path: &[PathBuf], flags: &[&str]) -> Result<()> {
    std::fs::create_dir_all(out)?;
    let files = walkdir::WalkDir::new(sources).sort_by_file_name().into_iter().map(|item| item.unwrap().into_path());
    let files: Vec<PathBuf> = files.filter(|path| path.extension().is_some_and(|suffix| suffix == "java")).collect();
    if files.is_empty() {
        return Ok(());
    }
    let against = if class_path.is_empty() { out.into() } else { std::env::join_paths(class_path)? };
    let debug = (!flags.iter().any(|flag| flag.starts_with("-g"))).then_some("-g");
    let fixed = ["-nowarn", "-proc:none", "-encoding", "UTF-8"].into_iter().chain(debug);
    let flags = fixed.chain(flags.iter().copied()).map(OsStr::new);
    let places = ["-cp".as_ref(), against.as_os_str(), "-d".as_ref(), out.as_os_str()];
    javac(release, flags.chain(places).chain(files.iter().map(|file| file.as_os_str())))
}

/// The jar of `group:artifact:version`, fetched once by Maven, so that its mirror settings hold.
pub fn maven_jar(coordinates: &str) -> PathBuf {
    let folder = cached("maven", coordinates, |folder| {
        let mut maven = Command::new(which::which("mvn").expect("no mvn: use tests/run, or install Maven"));
        maven.args(["-B", "-q", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"]);
        maven.arg(format!("-Dartifact={coordinates}")).arg(format!("-DoutputDirectory={}", folder.display()));
        run(maven.current_dir(folder).env("JAVA_HOME", jdk(17))).expect_status(0);
    });
    std::fs::read_dir(folder).unwrap().flatten().map(|item| item.path()).find(|path| path.is_file()).unwrap()
}
