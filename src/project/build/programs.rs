//! Which modules run as programs, and with what class paths.
//!
//! A library that another module uses is no program: it is own code in each program that runs it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::{Item, Kind, Model, Module, SourceSet};
use super::tool::{Build, Tool};
use crate::classpath::Store;
use crate::project::hosts::{self, Host};
use crate::project::settings::nearest;
use crate::project::{JvmOptions, Omission, Omitted, Packaging, PathEntry, Program, Project, Settings, unsupported};

/// A source set with its module.
#[derive(Clone, Copy)]
pub(super) struct Unit<'a> {
    pub module: &'a Module,
    pub set: &'a SourceSet,
}

pub(super) struct Plan<'a> {
    pub root: Unit<'a>,
    /// The root, and then the other source sets on its run-time class path.
    pub units: Vec<Unit<'a>>,
    /// Whether a main class that the user named makes it an application.
    launched: bool,
}

pub(super) struct Planner<'a> {
    pub model: &'a Model,
    tool: Tool,
    tests: bool,
    /// The source set that each output folder and jar stands for.
    makers: FxHashMap<&'a Path, Unit<'a>>,
    /// The folders of the modules that are to be checked; `None` for all.
    chosen: Option<FxHashSet<&'a Path>>,
    /// The folders to read in place of a source set's `outputs`, by the first of those.
    pub rivals: FxHashMap<&'a Path, Vec<PathBuf>>,
}

impl PartialEq for Unit<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.set, other.set)
    }
}

impl Plan<'_> {
    pub fn ensure_resolved(&self) -> Result<()> {
        let Unit { module, set } = self.root;
        ensure!(
            set.unresolved.is_empty(),
            "the dependencies of {} did not resolve:\n{}",
            module.name,
            set.unresolved.join("\n")
        );
        Ok(())
    }
}

impl<'a> Planner<'a> {
    pub fn new(model: &'a Model, build: &Build, folder: &Path, settings: &Settings) -> Result<Planner<'a>> {
        let mut chosen: Vec<&Module> = model.modules.iter().collect();
        if !settings.module.is_empty() {
            let named = settings.module.iter().map(|name| named(model, &build.root, name));
            chosen = named.collect::<Result<Vec<_>>>()?.concat();
        } else if folder != build.root {
            chosen.retain(|module| module.folder.starts_with(folder));
            let (folder, root) = (folder.display(), build.root.display());
            ensure!(!chosen.is_empty(), "the {} build in {root} has no module with JVM code in {folder}", build.name());
        }
        for module in &chosen {
            let what = match module.kind {
                Kind::Android => unsupported::ANDROID,
                Kind::Multiplatform => "a Kotlin Multiplatform module, whose class paths dryload cannot read",
                Kind::Tycho => "an OSGi bundle built by Tycho, whose class loaders dryload cannot model",
                _ => continue,
            };
            bail!("{} is {what}. Name the other modules with --module, or {}", module.name, unsupported::WHAT_TO_WRITE);
        }
        let is_all = settings.module.is_empty() && folder == build.root;
        let chosen = (!is_all).then(|| chosen.iter().map(|module| module.folder.as_path()).collect());
        let files =
            |unit: Unit<'a>| unit.set.outputs.iter().chain(&unit.set.archive).map(move |it| (it.as_path(), unit));
        let makers = units(model).flat_map(files).collect();
        Ok(Planner { model, tool: build.tool, tests: settings.tests, makers, chosen, rivals: FxHashMap::default() })
    }

    pub fn maker(&self, item: &Item) -> Option<Unit<'a>> {
        self.makers.get(item.file.as_path()).copied()
    }

    fn is_chosen(&self, unit: Unit) -> bool {
        self.chosen.as_ref().is_none_or(|chosen| chosen.contains(unit.module.folder.as_path()))
    }

    fn plan_of(&self, root: Unit<'a>, launched: bool) -> Plan<'a> {
        let mut units = vec![root];
        for unit in root.set.items.iter().filter(|item| item.runtime).filter_map(|item| self.maker(item)) {
            if !units.contains(&unit) {
                units.push(unit);
            }
        }
        Plan { root, units, launched }
    }

    /// The main source sets in a program of tests are judged in their own programs.
    fn is_own(&self, plan: &Plan, unit: Unit) -> bool {
        let is_wanted = self.is_chosen(unit) || self.is_chosen(plan.root);
        unit == plan.root && self.is_chosen(unit) || plan.root.set.is_main() && is_wanted
    }

    pub fn plan(&self) -> Result<Vec<Plan<'a>>> {
        // An included build is checked where it is used, unless the including build has no code.
        let only_includes = self.model.modules.iter().all(|module| module.included);
        let counts = |unit: &Unit| match unit.module.included {
            true => {
                (only_includes && unit.module.kind != Kind::GradlePlugin)
                    || self.chosen.is_some() && self.is_chosen(*unit)
            }
            false => true,
        };
        let candidates = units(self.model).filter(counts).filter(|unit| self.tests || unit.set.is_main());
        let plans: Vec<Plan> = candidates.map(|unit| self.plan_of(unit, false)).collect();
        let uses = plans.iter().filter(|plan| plan.root.set.is_main()).flat_map(|plan| &plan.units[1..]);
        let used: FxHashSet<*const SourceSet> = uses.map(|unit| std::ptr::from_ref(unit.set)).collect();

        let is_program = |plan: &Plan| {
            // Builds often apply Boot's plugin to every module.
            let is_library = matches!(plan.root.module.kind, Kind::Library | Kind::Boot);
            let runs_elsewhere = is_library && used.contains(&std::ptr::from_ref(plan.root.set));
            !runs_elsewhere && plan.units.iter().any(|&unit| self.is_own(plan, unit) && has_sources(unit.set))
        };
        let plans: Vec<Plan> = plans.into_iter().filter(is_program).collect();
        ensure!(!plans.is_empty(), "there are no Java, Kotlin, Scala or Groovy sources to check");
        Ok(plans)
    }

    /// The modules that hold these main classes, if any does.
    pub fn plan_for_mains(&self, mains: &[String]) -> Option<Vec<Plan<'a>>> {
        let holds_one = |unit: &Unit| mains.iter().any(|main| self.holds(*unit, main));
        let holders = units(self.model).filter(|&unit| self.is_chosen(unit) && (self.tests || unit.set.is_main()));
        Some(holders.filter(holds_one).map(|unit| self.plan_of(unit, true)).collect())
            .filter(|plans: &Vec<_>| !plans.is_empty())
    }

    fn holds(&self, unit: Unit, main: &str) -> bool {
        let file = main.rsplit('/').next().unwrap_or(main).replace('.', "/") + ".class";
        self.outputs(unit).iter().any(|output| output.join(&file).is_file())
    }

    fn outputs(&self, unit: Unit<'a>) -> &[PathBuf] {
        unit.set.outputs.first().and_then(|first| self.rivals.get(first.as_path())).unwrap_or(&unit.set.outputs)
    }

    fn entries(&self, item: &Item, own: impl Fn(Unit) -> bool) -> Vec<PathEntry> {
        let entry = |path: &PathBuf, own| PathEntry { location: path.into(), own, dependency: item.dependency.clone() };
        match self.maker(item) {
            Some(unit) => self.outputs(unit).iter().map(|output| entry(output, own(unit))).collect(),
            None => vec![entry(&item.file, false)],
        }
    }

    pub fn program(&self, plan: &Plan<'a>, project: &mut Project) -> Result<Program> {
        let Unit { module, set } = plan.root;
        let own = self.outputs(plan.root).iter().map(|output| PathEntry::new(output, self.is_own(plan, plan.root)));
        // Each group is one folder or jar, or the folders of one source set.
        let mut groups: Vec<Vec<PathEntry>> = vec![own.collect()];
        let items = set.items.iter().filter(|item| item.runtime);
        groups.extend(items.map(|item| self.entries(item, |unit| self.is_own(plan, unit))));
        let mut running = FxHashSet::default();
        groups.iter_mut().for_each(|group| group.retain(|entry| running.insert(entry.location.clone())));

        let own_units: Vec<Unit> =
            plan.units.iter().copied().filter(|&it| it == plan.root || self.is_own(plan, it)).collect();
        let compiled_against = own_units.iter().flat_map(|unit| &unit.set.items).filter(|item| item.compile);
        let mut seen = FxHashSet::default();
        let compiled_against = compiled_against.flat_map(|item| self.entries(item, |_| false));
        let mut compile_class_path: Vec<_> =
            compiled_against.filter(|entry| seen.insert(entry.location.clone())).collect();
        // A version that will not be there explains more than the one that will.
        compile_class_path.sort_by_key(|entry| running.contains(&entry.location));

        let mut program = Program {
            name: if set.is_main() { module.name.clone() } else { format!("{} ({})", module.name, set.name) },
            jdk: module.jdk.clone().unwrap_or_default(),
            jvm: JvmOptions::parse(&set.jvm_args),
            source_roots: own_units.iter().flat_map(|unit| source_roots(unit.set)).collect(),
            omitted: omitted(&own_units, &groups),
            build_file: Some(module.build_file.clone()),
            mains: project.settings.main.iter().filter(|main| self.holds(plan.root, main)).cloned().collect(),
            compile_class_path,
            ..Program::default()
        };
        let named_module = program.mains.iter().find_map(|main| Some(main.split_once('/')?.0.to_owned()));
        program.main_module = named_module.or(module.main_module.clone()).filter(|_| set.is_main());
        if program.main_module.is_some() {
            program.module_entries = self.put_modules_first(&mut groups);
        }

        let kind = if set.is_main() && !plan.launched { module.kind } else { Kind::Application };
        let (host, packaging) = match kind {
            Kind::War => (Some(Host::Servlets), Packaging::Hosted),
            Kind::MavenPlugin => (Some(Host::Maven), Packaging::Hosted),
            Kind::GradlePlugin => (Some(Host::Gradle), Packaging::Hosted),
            Kind::Hosted => (None, Packaging::Hosted),
            Kind::Library => (None, Packaging::Library),
            _ => (None, Packaging::Application),
        };
        program.packaging = packaging;
        hosts::install(&mut program, groups.concat(), host, project)?;
        if let Some(jdk) = module.jdk.as_ref().filter(|_| project.settings.jdk.is_none()) {
            project.notes.push(format!("the JDK at {} is the toolchain of {}", jdk.display(), program.name));
        }
        Ok(program)
    }

    /// Gives the number of entries on the module path. Gradle leaves a jar with no module name on the class path.
    fn put_modules_first(&self, groups: &mut [Vec<PathEntry>]) -> usize {
        let store = Store::default();
        let is_module = |entry: &PathEntry| match store.open(&entry.location, u16::MAX) {
            Ok(Some(opened)) => {
                let is_named = opened.manifest.get("Automatic-Module-Name").is_some();
                opened.find("module-info.class").is_some()
                    || is_named
                    || self.tool == Tool::Maven && !opened.is_folder()
            }
            _ => false,
        };
        groups.iter_mut().for_each(|group| group.sort_by_cached_key(|entry| !is_module(entry)));
        groups.sort_by_cached_key(|group| !group.first().is_some_and(is_module));
        groups.iter().filter(|group| group.first().is_some_and(is_module)).map(Vec::len).sum()
    }
}

pub(super) fn units(model: &Model) -> impl Iterator<Item = Unit<'_>> {
    model.modules.iter().flat_map(|module| module.source_sets.iter().map(move |set| Unit { module, set }))
}

/// By its name, the last part of that, or its folder.
fn named<'a>(model: &'a Model, root: &Path, name: &str) -> Result<Vec<&'a Module>> {
    let name = name.trim_start_matches(':');
    let exact = |module: &&Module| module.name == name || module.folder == root.join(name);
    let mut found: Vec<&Module> = model.modules.iter().filter(exact).collect();
    if found.is_empty() {
        found.extend(model.modules.iter().filter(|module| module.name.rsplit(':').next() == Some(name)));
    }
    let names: Vec<&str> = model.modules.iter().map(|module| module.name.as_str()).collect();
    match nearest(name, names.iter().copied()) {
        _ if !found.is_empty() => Ok(found),
        Some(right) => bail!("there is no module `{name}`; did you mean `{right}`?"),
        None => bail!("there is no module `{name}`; the modules are {}", names.join(", ")),
    }
}

/// A module whose code is all generated shows only the generator's input, or the classes of an earlier build.
fn has_sources(set: &SourceSet) -> bool {
    super::outputs::has_sources(set) || set.outputs.iter().any(|output| crate::project::freshness::has_code(output))
}

fn source_roots(set: &SourceSet) -> Vec<PathBuf> {
    let generated = match set.is_main() {
        true => ["generated-sources", "generated/sources/annotationProcessor/java/main"].map(String::from),
        false => ["generated-test-sources".into(), format!("generated/sources/annotationProcessor/java/{}", set.name)],
    };
    let by_maven = set.build_folder.join(&generated[0]).read_dir().into_iter().flatten().flatten();
    let mut found: Vec<PathBuf> =
        by_maven.map(|item| item.path()).chain([set.build_folder.join(&generated[1])]).collect();
    found.sort();
    set.sources.iter().cloned().chain(found.into_iter().filter(|it| it.is_dir() && !set.sources.contains(it))).collect()
}

/// What these source sets left out. One module may bring in what another excluded.
fn omitted(units: &[Unit], running: &[Vec<PathEntry>]) -> Vec<Omitted> {
    let dependencies = running.iter().flatten().filter_map(|entry| entry.dependency.as_ref());
    let versions: FxHashMap<String, &String> = dependencies.map(|it| (it.key(), &it.version)).collect();
    let mut seen = FxHashSet::default();
    let left_out =
        units.iter().flat_map(|unit| &unit.set.omitted).filter(|left| seen.insert(left.dependency.coordinates()));
    let omitted = left_out.filter_map(|left| {
        let reason = match (&left.winner, versions.get(&left.dependency.key())) {
            (Some(_), Some(&version)) if *version != left.dependency.version => Omission::LostConflict(version.clone()),
            (None, None) => Omission::Excluded(left.exclusion.clone()),
            _ => return None,
        };
        let location = left.file.as_ref().filter(|file| file.is_file()).map(Into::into);
        Some(Omitted { dependency: left.dependency.clone(), reason, location })
    });
    omitted.collect()
}
