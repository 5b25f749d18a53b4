//! Says why a folder cannot be checked, and what to write so that it can.

use std::path::Path;

use anyhow::{Error, anyhow};

use super::search::roots_in;

const MOST_NAMED: usize = 10;
pub(super) const ANDROID: &str = "an Android module, whose classes run on ART and not on a JVM";
pub(super) const WHAT_TO_WRITE: &str = "describe the program in dryload.toml:

    classes = [\"out/classes\"]
    class-path = [\"lib/*\"]
    source-path = [\"src\"]";

/// A build tool's file, its name, and how it prints a class path.
const TOOLS: [(&str, &str, &str); 9] = [
    ("build.sbt", "an sbt", "sbt --error 'export Runtime/fullClasspath' > classpath.txt"),
    ("MODULE.bazel", "a Bazel", ""),
    ("WORKSPACE", "a Bazel", ""),
    ("WORKSPACE.bazel", "a Bazel", ""),
    ("build.mill", "a Mill", ""),
    ("build.sc", "a Mill", ""),
    ("build.xml", "an Ant", ""),
    ("project.clj", "a Leiningen", "lein classpath > classpath.txt"),
    ("deps.edn", "a Clojure", "clojure -Spath > classpath.txt"),
];

pub(super) fn is_other_build(folder: &Path) -> bool {
    TOOLS.iter().any(|tool| folder.join(tool.0).exists())
}

pub(super) fn explain(folder: &Path) -> Error {
    let (shown, roots) = (folder.display(), roots_in(folder));
    let below = roots.iter().filter_map(|root| root.strip_prefix(folder).ok()?.to_str().filter(|it| !it.is_empty()));
    let below: Vec<&str> = below.take(MOST_NAMED).collect();
    match TOOLS.iter().find(|tool| folder.join(tool.0).exists()) {
        Some((_, tool, export)) => {
            let hint = match *export {
                "" => String::new(),
                _ => format!("\n\nAfter `{export}`, write class-path = [\"@classpath.txt\"]."),
            };
            anyhow!(
                "{shown} is {tool} project, and dryload reads only Maven and Gradle builds by itself; {WHAT_TO_WRITE}{hint}"
            )
        }
        None if !below.is_empty() => anyhow!("{shown} is no project. Name one of those in it: {}", below.join(", ")),
        None => anyhow!(
            "there is nothing to check in {shown}: no pom.xml, Gradle build or lib folder of jars. \
             Name your classes with --classes, or {WHAT_TO_WRITE}"
        ),
    }
}

/// Without its SDK, Gradle would fail on an Android project before it could tell us what that is.
pub(super) fn refuse_android(root: &Path) -> Result<(), Error> {
    let below = root.read_dir().into_iter().flatten().flatten().map(|item| item.path());
    match below.chain([root.to_owned()]).filter(|it| it.join("src/main/AndroidManifest.xml").is_file()).min() {
        Some(module) => Err(anyhow!("{} is {ANDROID}. Name any plain JVM modules with --module", module.display())),
        None => Ok(()),
    }
}
