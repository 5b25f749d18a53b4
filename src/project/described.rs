//! A program that flags or `dryload.toml` describe, and what they add to any other program.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::files::{is_code, real};
use super::freshness::{self, Survey};
use super::paths;
use super::process::Runner;
use super::{
    JvmOptions, LoaderSpec, PathEntry, Permission, Program, Project, Readiness, Settings, Watch, archive, hosts,
};

pub(super) const APPLICATION_LOADER: &str = "app";

pub(super) fn read(project: &mut Project, runner: &Runner) -> Result<()> {
    project.readiness = build(project, runner)?;
    if let [only] = &project.settings.classes.clone()[..]
        && archive::is_nested(only)
    {
        return archive::read(project, only);
    }
    let Project { settings, watch, .. } = project;
    if project.readiness == Readiness::Ready {
        let listed = settings.class_path.iter().chain(&settings.module_path);
        let absent = listed.filter(|path| !path.parent().filter(|_| path.ends_with("*")).unwrap_or(path).exists());
        project.warnings.extend(absent.map(|path| format!("{} does not exist, so it is skipped", path.display())));
    }
    let mut program = Program { name: name_of(&project.root), ..Program::default() };

    let modules = paths::modules(&settings.module_path, watch)?;
    let mut entries = entries(&settings.classes, &[&modules[..], &settings.class_path].concat(), watch)?;
    // Own modules that the module path does not list join it.
    let is_module = |entry: &PathEntry| {
        let path = &entry.location.path;
        modules.contains(path)
            || entry.own && !settings.module_path.is_empty() && path.join("module-info.class").exists()
    };
    entries.sort_by_key(|entry| !is_module(entry));
    program.module_entries = entries.iter().filter(|entry| is_module(entry)).count();
    program.loaders.push(LoaderSpec { name: APPLICATION_LOADER.into(), entries, ..LoaderSpec::default() });
    project.programs.push(program);
    Ok(())
}

pub(super) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// Own code runs ahead of the class path, unless it is listed there too.
pub(super) fn entries(classes: &[PathBuf], class_path: &[PathBuf], watch: &mut Watch) -> Result<Vec<PathEntry>> {
    let (own, listed) = (paths::expand(classes, watch)?, paths::expand(class_path, watch)?);
    let real_own: Vec<PathBuf> = own.iter().map(|path| real(path)).collect();
    let real_listed: Vec<PathBuf> = listed.iter().map(|path| real(path)).collect();
    let ahead = own.iter().zip(&real_own).filter(|(_, real)| !real_listed.contains(real));
    let all = ahead.chain(listed.iter().zip(&real_listed));
    Ok(all.map(|(path, real)| PathEntry::new(path, real_own.contains(real))).collect())
}

/// Runs `build-command` if it is needed and allowed.
fn build(project: &mut Project, runner: &Runner) -> Result<Readiness> {
    let Project { root, settings, watch, notes, .. } = project;
    let own: Vec<PathBuf> =
        settings.classes.iter().chain(settings.loader.iter().flat_map(|table| &table.classes)).cloned().collect();
    if settings.build_command.is_empty() {
        return compiled(&own, watch);
    }

    let scripts: Vec<PathBuf> = settings.build_command.iter().map(|word| root.join(word)).collect();
    let is_output = |path: &Path| is_code(path) || own.iter().any(|output| path.starts_with(output));
    let inputs = Survey::of(&settings.source_path).only(|path| !is_output(path));
    let scripts = Survey::of(scripts.iter().filter(|script| script.is_file()));
    let outputs = Survey::of(&paths::expand(&own, watch)?).only(is_code);
    let readiness = match compiled(&own, watch)? {
        Readiness::Ready => {
            freshness::staleness(&own, &inputs, &scripts, &outputs).map_or(Readiness::Ready, Readiness::Stale)
        }
        not_compiled => not_compiled,
    };
    if runner.options.permission != Permission::Compile || readiness == Readiness::Ready && !inputs.is_empty() {
        return Ok(readiness);
    }

    runner.run_build_command(&settings.build_command, root)?;
    notes.push("compiled by `build-command`".to_owned());
    let outputs = Survey::of(&paths::expand(&own, watch)?).only(is_code);
    if let Err(error) = freshness::remember_built(&own, &inputs, &scripts, &outputs) {
        project.warnings.push(format!("{error:#}"));
    }
    compiled(&own, watch)
}

/// One misspelt place among several would leave its classes unchecked, so each must exist.
fn compiled(own: &[PathBuf], watch: &mut Watch) -> Result<Readiness> {
    let mut empty = Vec::new();
    for place in own {
        let paths = paths::expand(std::slice::from_ref(place), watch)?;
        let is_absent = paths.iter().all(|path| matches!(path.try_exists(), Ok(false)));
        if is_absent {
            return Ok(Readiness::NotCompiled(format!(
                "there are no classes in {}: it does not exist",
                place.display()
            )));
        }
        empty.extend((!paths.iter().any(|path| freshness::has_code(path))).then(|| place.display().to_string()));
    }
    Ok(match own.len() {
        0 => Readiness::NotCompiled("no own code was named: give --classes, or `classes` in dryload.toml".to_owned()),
        all if all == empty.len() => {
            Readiness::NotCompiled(format!("there are no classes in {}: compile first", empty.join(", ")))
        }
        _ => Readiness::Ready,
    })
}

/// Applies the settings that hold for every kind of project.
pub(super) fn adjust(program: &mut Program, settings: &Settings, watch: &mut Watch) -> Result<()> {
    if !settings.jvm_arg.is_empty() {
        program.jvm = JvmOptions::parse(&settings.jvm_arg);
    }
    let agents = program.jvm.agents.iter().map(|agent| PathEntry::new(agent, false));
    program.loaders[0].entries.extend(agents);
    if !settings.compile_class_path.is_empty() {
        program.compile_class_path = entries(&[], &settings.compile_class_path, watch)?;
    }
    if !settings.source_path.is_empty() {
        program.source_roots = settings.source_path.clone();
    }
    // A build has already given each program the main classes that it holds.
    if !settings.main.is_empty() && (program.build_file.is_none() || program.mains.is_empty()) {
        program.mains.clone_from(&settings.main);
    }
    for main in &mut program.mains {
        if let Some((module, class)) = main.split_once('/').filter(|_| program.module_entries > 0) {
            (program.main_module, *main) = (Some(module.to_owned()), class.to_owned());
        }
        *main = main.replace('/', ".");
    }
    if !settings.class_path.is_empty() && program.build_file.is_some() {
        let last = program.loaders.len() - 1;
        program.loaders[last].entries.retain(|entry| entry.own);
        program.loaders[last].entries.extend(entries(&[], &settings.class_path, watch)?);
        program.module_entries = 0;
    }
    program.supplied.extend(settings.supplied.iter().cloned());
    hosts::add_supplied_dependencies(program)?;
    program.entries.extend(settings.entry.iter().cloned());
    add_loaders(program, settings, watch)
}

fn add_loaders(program: &mut Program, settings: &Settings, watch: &mut Watch) -> Result<()> {
    for table in &settings.loader {
        let place_of = |name: &str| program.loaders.iter().position(|loader| loader.name == name);
        let name = &table.name;
        let is_taken = place_of(name).is_some() || ["platform", "bootstrap"].contains(&name.as_str());
        ensure!(!is_taken, "dryload.toml: there is already a loader named `{name}`");
        let parent = match table.parent.as_deref().unwrap_or(APPLICATION_LOADER) {
            "platform" => None,
            parent => Some(place_of(parent).with_context(|| {
                format!(
                    "dryload.toml: the parent of `{name}`, `{parent}`, must be `app`, `platform` or a loader above it"
                )
            })?),
        };
        let entries = entries(&table.classes, &table.class_path, watch)?;
        let (name, child_first) = (name.clone(), table.child_first);
        program.loaders.push(LoaderSpec { name, parent, child_first, entries, ..LoaderSpec::default() });
    }
    Ok(())
}

/// The JDK of `JAVA_HOME`, or else of `java` on `PATH`, and which of the two it was.
pub(super) fn default_jdk() -> Result<(PathBuf, &'static str)> {
    if let Some(home) = std::env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from) {
        ensure!(home.is_dir(), "JAVA_HOME is {}, which is not a folder; give a JDK with --jdk", home.display());
        return Ok((std::path::absolute(home)?, "JAVA_HOME"));
    }
    let Ok(java) = which::which("java").map(|java| real(&java)) else {
        bail!("no JDK was found: give --jdk, set JAVA_HOME, or put `java` on PATH")
    };
    let is_home =
        |home: &&Path| ["lib/modules", "lib/rt.jar", "jre/lib/rt.jar"].iter().any(|it| home.join(it).exists());
    if let Some(home) = java.ancestors().nth(2).filter(is_home) {
        return Ok((home.to_owned(), "java on PATH"));
    }
    // macOS's launcher and version managers' shims lie outside any JDK.
    let said = Command::new(&java).args(["-XshowSettings:properties", "-version"]).output().map(|it| it.stderr);
    let said = String::from_utf8_lossy(said.as_deref().unwrap_or_default());
    let home = said.lines().find_map(|line| line.trim().strip_prefix("java.home = "));
    let home = home.with_context(|| format!("no JDK was found behind {}: give --jdk", java.display()))?;
    Ok((home.into(), "java on PATH"))
}
