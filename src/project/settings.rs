//! What flags and `dryload.toml` can say. They share their names, and a flag overrides its key.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::paths::anchor_list;
use super::text::Text;
use super::{Ignore, Watch};

pub const SETTINGS_FILE: &str = "dryload.toml";
/// The newest form of the file that this release reads.
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(about = None, long_about = None)]
pub struct Settings {
    /// Your own code: a folder of classes or a jar (repeatable)
    #[arg(long, value_name = "PATH")]
    #[serde(deserialize_with = "list")]
    pub classes: Vec<PathBuf>,
    /// The run-time class path, as `java` reads it (also -cp and -classpath)
    #[arg(long, value_name = "CP", alias = "cp", alias = "classpath", value_parser = any_path)]
    #[serde(deserialize_with = "list")]
    pub class_path: Vec<PathBuf>,
    /// The run-time module path: modules, and folders of modules
    #[arg(long, value_name = "PATHS", value_parser = any_path)]
    #[serde(deserialize_with = "list")]
    pub module_path: Vec<PathBuf>,
    /// What own code was compiled against; it explains findings and satisfies no reference
    #[arg(long, value_name = "CP", value_parser = any_path)]
    #[serde(deserialize_with = "list")]
    pub compile_class_path: Vec<PathBuf>,
    /// The class path of the servlet container that will run a war
    #[arg(long, value_name = "CP", value_parser = any_path)]
    #[serde(deserialize_with = "list")]
    pub container: Vec<PathBuf>,
    /// Source roots of own code
    #[arg(long, value_name = "DIRS", value_parser = any_path)]
    #[serde(deserialize_with = "list")]
    pub source_path: Vec<PathBuf>,
    /// Start only from this class, or MODULE/CLASS, and from what it looks up (repeatable)
    #[arg(long, value_name = "CLASS")]
    #[serde(deserialize_with = "list")]
    pub main: Vec<String>,
    /// More roots beside --main, such as 'com.acme.plugins.*' (repeatable)
    #[arg(long, value_name = "PATTERN")]
    #[serde(deserialize_with = "list")]
    pub entry: Vec<String>,
    /// What the run-time host supplies: 'group:artifact' or class patterns (repeatable)
    #[arg(long, value_name = "PATTERN")]
    #[serde(deserialize_with = "list")]
    pub supplied: Vec<String>,
    /// The JDK that will run the program [default: the build's toolchain, JAVA_HOME, then java on PATH]
    #[arg(long, value_name = "HOME")]
    pub jdk: Option<PathBuf>,
    /// An argument that `java` will get, such as -Dkey=value or --add-opens (repeatable)
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    #[serde(deserialize_with = "list")]
    pub jvm_arg: Vec<String>,
    /// Also check test source sets, each as a program of its own
    #[arg(long)]
    pub tests: bool,
    /// Check only this module of a Maven or Gradle build (repeatable)
    #[arg(long, value_name = "NAME")]
    #[serde(deserialize_with = "list")]
    pub module: Vec<String>,
    /// An extra argument for Maven or Gradle, such as -Pprod (repeatable)
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    #[serde(deserialize_with = "list")]
    pub build_arg: Vec<String>,
    /// Stop a build tool that runs for longer than this [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    pub build_timeout: Option<u64>,

    #[arg(skip)]
    pub build_command: Vec<String>,
    #[arg(skip)]
    pub loader: Vec<LoaderTable>,
    #[arg(skip)]
    pub ignore: Vec<Spanned<IgnoreTable>>,
    #[arg(skip)]
    pub version: Option<u32>,

    // Keys whose flags are declared in `cli`.
    #[arg(skip)]
    pub format: Option<String>,
    #[arg(skip)]
    pub fail_on: Option<String>,
    #[arg(skip)]
    pub baseline: Option<PathBuf>,
    #[arg(skip)]
    pub all: bool,
    #[arg(skip)]
    pub no_build: bool,
}

/// A `[[loader]]` table.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LoaderTable {
    pub name: String,
    pub parent: Option<String>,
    #[serde(default)]
    pub child_first: bool,
    #[serde(default, deserialize_with = "list")]
    pub classes: Vec<PathBuf>,
    #[serde(default, deserialize_with = "list")]
    pub class_path: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IgnoreTable {
    rule: Option<String>,
    subject: Option<String>,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<u32>,
}

/// Unlike clap's own parser for paths, this takes an empty one, as `java -cp ''` does.
fn any_path(text: &str) -> Result<PathBuf, std::convert::Infallible> {
    Ok(text.into())
}

/// A list of one may be written without its brackets.
fn list<'de, D: Deserializer<'de>, T: From<String>>(input: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Strings {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Strings::deserialize(input)? {
        Strings::One(one) => vec![one.into()],
        Strings::Many(many) => many.into_iter().map(T::from).collect(),
    })
}

impl Settings {
    pub(super) fn parse(text: &Text) -> Result<(Settings, Vec<Ignore>)> {
        let explain = |error: toml::de::Error| {
            anyhow!("{}: {}", text.place(error.span().unwrap_or_default().start), with_nearest_key(error.message()))
        };
        let version = toml::from_str::<Versioned>(&text.content).map_err(explain)?.version.unwrap_or(VERSION);
        let file = text.path.display();
        ensure!(version <= VERSION, "{file} has version {version}, and this dryload reads up to {VERSION}: upgrade it");
        let settings: Settings = toml::from_str(&text.content).map_err(explain)?;

        let ignore = |table: &Spanned<IgnoreTable>| {
            let IgnoreTable { rule, subject, .. } = table.get_ref().clone();
            let place = text.place(table.span().start);
            ensure!(rule.is_some() || subject.is_some(), "{place}: an [[ignore]] needs a `rule`, a `subject` or both");
            Ok(Ignore { rule, subject, declared: text.range(table.span()) })
        };
        let ignores = settings.ignore.iter().map(ignore).collect::<Result<_>>()?;
        Ok((settings, ignores))
    }

    /// Makes every path absolute, and every list of paths one path an element.
    pub(super) fn anchor(mut self, base: &Path, watch: &mut Watch) -> Result<Settings> {
        let lists = [
            &mut self.classes,
            &mut self.class_path,
            &mut self.module_path,
            &mut self.compile_class_path,
            &mut self.container,
            &mut self.source_path,
        ];
        let of_loaders = self.loader.iter_mut().flat_map(|table| [&mut table.classes, &mut table.class_path]);
        for list in lists.into_iter().chain(of_loaders) {
            *list = anchor_list(list, base, watch)?;
        }
        for path in [&mut self.jdk, &mut self.baseline].into_iter().flatten() {
            *path = base.join(&*path);
        }
        for argument in &mut self.jvm_arg {
            if let Some(agent) = argument.strip_prefix("-javaagent:") {
                *argument = format!("-javaagent:{}", base.join(agent).display());
            } else if let Some(start) = super::JvmOptions::start_of_path_list(argument) {
                let list = std::env::join_paths(std::env::split_paths(&argument[start..]).map(|it| base.join(it)))?;
                argument.replace_range(start.., &list.to_string_lossy());
            }
        }
        Ok(self)
    }

    /// These settings, with each that `flags` gives in its place.
    pub(super) fn overridden_by(self, flags: Settings) -> Settings {
        fn pick<T>(flag: Vec<T>, key: Vec<T>) -> Vec<T> {
            if flag.is_empty() { key } else { flag }
        }
        Settings {
            classes: pick(flags.classes, self.classes),
            class_path: pick(flags.class_path, self.class_path),
            module_path: pick(flags.module_path, self.module_path),
            compile_class_path: pick(flags.compile_class_path, self.compile_class_path),
            container: pick(flags.container, self.container),
            source_path: pick(flags.source_path, self.source_path),
            main: pick(flags.main, self.main),
            entry: pick(flags.entry, self.entry),
            supplied: pick(flags.supplied, self.supplied),
            jdk: flags.jdk.or(self.jdk),
            jvm_arg: pick(flags.jvm_arg, self.jvm_arg),
            tests: flags.tests || self.tests,
            module: pick(flags.module, self.module),
            build_arg: pick(flags.build_arg, self.build_arg),
            build_timeout: flags.build_timeout.or(self.build_timeout),
            ..self
        }
    }

    pub(super) fn names_libraries(&self) -> bool {
        !self.class_path.is_empty() || !self.module_path.is_empty()
    }

    /// Whether own code is named here, so that no build tool need be asked.
    pub(super) fn names_own_code(&self) -> bool {
        !self.classes.is_empty() || self.loader.iter().any(|table| !table.classes.is_empty())
    }
}

/// Rewords serde's "unknown field `a`, expected one of `b`, `c`".
fn with_nearest_key(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(key) = quoted.next().filter(|_| message.starts_with("unknown field")) else { return message.to_owned() };
    let known: Vec<&str> = quoted.collect();
    match nearest(key, known.iter().copied()) {
        Some(right) => format!("unknown key `{key}`; did you mean `{right}`?"),
        None => format!("unknown key `{key}`; the keys here are {}", known.join(", ")),
    }
}

/// The name that `wrong` may be a slip for.
pub fn nearest<'a>(wrong: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = names.map(|name| (strsim::normalized_damerau_levenshtein(&wrong.to_lowercase(), name), name));
    scored.filter(|(score, _)| *score >= 0.55).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
