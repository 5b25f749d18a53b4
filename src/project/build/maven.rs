//! Where a Maven build starts, and the extension that describes it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::tool::Build;
use crate::project::process::Runner;
use crate::project::{Settings, Text, Watch, cache, files, paths};

pub(super) const SOURCES: [(&str, &str); 3] = [
    ("Describe.java", include_str!("Describe.java")),
    ("Plugins.java", include_str!("Plugins.java")),
    ("Json.java", include_str!("Json.java")),
];
const COMPONENTS: &str = include_str!("components.xml");
const MOST_NESTED: usize = 32;
const PROPERTY: &str = "-Dmaven.ext.class.path=";

/// The folder of the outermost pom that has this one among its modules, directly or through others.
pub(super) fn reactor_root(folder: &Path) -> PathBuf {
    let aggregator = |module: &PathBuf| {
        // In a flat layout it lies beside its modules, and only their `<parent>` leads to it.
        let mut candidates = module.ancestors().skip(1).map(Path::to_owned).chain(folders_in(module, "relativePath"));
        candidates.find(|above| folders_in(above, "module").contains(module))
    };
    // Poms may list each other.
    std::iter::successors(Some(folder.to_owned()), aggregator).take(MOST_NESTED).last().unwrap_or_default()
}

/// The folders that the elements of this name in a folder's pom lead to.
fn folders_in(folder: &Path, element: &str) -> Vec<PathBuf> {
    let Ok(text) = Text::read(&folder.join("pom.xml")) else { return Vec::new() };
    let Ok(pom) = roxmltree::Document::parse(&text.content) else { return Vec::new() };
    let paths = pom.descendants().filter(|node| node.has_tag_name(element)).filter_map(|node| node.text());
    paths.map(|path| files::real(&folder.join(path.trim().trim_end_matches("pom.xml")))).collect()
}

/// The argument that loads the extension, beside any that the user's own arguments load.
pub(super) fn extension_argument(build: &Build, settings: &Settings, runner: &Runner) -> Result<OsString> {
    let configured = std::fs::read_to_string(build.root.join(".mvn/maven.config")).unwrap_or_default();
    let mut arguments = settings.build_arg.iter().map(String::as_str).chain(configured.split_whitespace());
    let theirs = arguments.find_map(|argument| argument.strip_prefix(PROPERTY));
    let folders = [extension(build, runner)?].into_iter().chain(theirs.into_iter().flat_map(std::env::split_paths));
    Ok([PROPERTY.into(), std::env::join_paths(folders)?].into_iter().collect())
}

/// Compiles it once for each Maven, with the JDK that runs that Maven.
fn extension(build: &Build, runner: &Runner) -> Result<PathBuf> {
    // A wrapper's properties say which Maven it starts.
    let maven = std::fs::read(build.root.join(".mvn/wrapper/maven-wrapper.properties")).ok();
    let key = cache::digest((SOURCES, COMPONENTS, files::real(&build.launcher()?), maven));
    let folder = cache::folder()?.join(format!("maven-{key:016x}"));
    if folder.join("dryload/Describe.class").is_file() {
        return Ok(folder);
    }

    let version = runner.output("Maven", build.command()?.args(["-B", "--version"]))?;
    let said = |label: &str| version.lines().find_map(|line| Some(Path::new(line.split_once(label)?.1.trim())));
    let home = said("Maven home: ").with_context(|| format!("Maven did not say where it is installed:\n{version}"))?;
    let jdks = said("runtime: ").into_iter().flat_map(|runtime| runtime.ancestors().take(2));
    let mut compilers = jdks.map(|jdk| jdk.join("bin/javac")).chain(["javac".into()]);
    let javac = compilers.find_map(|javac| which::which(javac).ok());
    let javac =
        javac.context("reading a Maven project needs javac, and Maven runs on a JRE: set JAVA_HOME to a JDK")?;

    let scratch = cache::scratch()?;
    cache::write(&scratch.path().join("META-INF/plexus/components.xml"), COMPONENTS.as_bytes())?;
    for (name, source) in SOURCES {
        cache::write(&scratch.path().join(name), source.as_bytes())?;
    }
    let libraries = std::env::join_paths(paths::jars_in(&home.join("lib"), &mut Watch::default())?)?;
    let mut command = Command::new(javac);
    command.args(["-J-XX:TieredStopAtLevel=1", "-source", "8", "-target", "8", "-proc:none", "-nowarn", "-d", "."]);
    command.arg("-cp").arg(libraries).args(SOURCES.map(|source| source.0)).current_dir(scratch.path());
    runner.run("javac, on dryload's Maven extension,", &mut command)?;
    match std::fs::rename(scratch.path(), &folder) {
        // Another dryload got there first.
        Err(_) if folder.is_dir() => Ok(folder),
        renamed => renamed.map(|()| folder).context("cannot keep the Maven extension in the cache"),
    }
}
