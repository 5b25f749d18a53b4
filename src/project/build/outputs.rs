//! Whether a build's classes are ready to be checked, and which copy of them to read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::SourceSet;
use super::programs::{self, Plan, Planner, Unit};
use super::tool::{Build, Tool};
use crate::project::files::{has_suffix, is_code, is_source};
use crate::project::freshness::{self, Survey};
use crate::project::process::Runner;
use crate::project::{Permission, Project, Readiness, SETTINGS_FILE};

/// Something that a build makes, with what it makes it from.
struct Product<'a> {
    unit: Unit<'a>,
    inputs: Survey,
    outputs: Vec<PathBuf>,
}

/// Compiles if that is needed and allowed. Otherwise it takes the freshest of rival outputs.
pub(super) fn prepare<'a>(
    project: &mut Project,
    build: &Build,
    planner: &mut Planner<'a>,
    plans: &[Plan<'a>],
    runner: &Runner,
) -> Result<Readiness> {
    let mut seen = FxHashSet::default();
    let units = plans.iter().flat_map(|plan| &plan.units).filter(|unit| seen.insert(std::ptr::from_ref(unit.set)));
    let units: Vec<Unit> = units.copied().collect();
    let may_compile = runner.options.permission == Permission::Compile;
    let product = |&unit: &Unit<'a>| Product { unit, inputs: inputs(unit), outputs: unit.set.outputs.clone() };
    // Another version of a library can give other classes. Lines do not move, so only a check that compiles cares.
    let scripts = project.watch.build_files.iter().filter(|file| may_compile && !file.ends_with(SETTINGS_FILE));
    let scripts = Survey::of(scripts);
    let mut products: Vec<Product> = units.par_iter().map(product).collect();
    if build.tool == Tool::Gradle && !may_compile {
        products.iter_mut().for_each(|product| product.choose_rival(planner, project));
    }
    let jars = special_jars(planner, plans);
    let needs_package = !jars.is_empty();
    products.extend(jars.into_iter().map(|(jar, unit)| Product { outputs: vec![jar.clone()], ..product(&unit) }));

    let worst = || {
        let states: Vec<Readiness> = products.par_iter().map(|it| it.state(&scripts)).collect();
        states.into_iter().min_by_key(|state| (!matches!(state, Readiness::NotCompiled(_)), *state == Readiness::Ready))
    };
    let readiness = worst().unwrap_or_default();
    if !may_compile || readiness == Readiness::Ready {
        return Ok(readiness);
    }
    let targets: Vec<_> = units.iter().map(|unit| unit.set).collect();
    build.compile(&targets, needs_package, &project.settings, runner)?;
    project.notes.push(format!("compiled by {}", build.name()));
    let remember =
        |it: &Product| freshness::remember_built(&it.outputs, &it.inputs, &scripts, &Survey::of(&it.outputs));
    project.warnings.extend(products.iter().try_for_each(remember).err().map(|error| format!("{error:#}")));
    Ok(worst().unwrap_or_default())
}

/// The jars that a module makes and no output folder stands for, such as a shaded one.
fn special_jars<'a>(planner: &Planner<'a>, plans: &[Plan<'a>]) -> Vec<(&'a PathBuf, Unit<'a>)> {
    let mains = programs::units(planner.model).filter(|unit| unit.set.is_main());
    let by_folder: FxHashMap<&Path, Unit> = mains.map(|unit| (unit.set.build_folder.as_path(), unit)).collect();
    let items = plans.iter().flat_map(|plan| &plan.root.set.items).filter(|item| item.runtime);
    let mut seen = FxHashSet::default();
    let jars =
        items.filter(|item| seen.insert(item.file.as_os_str()) && is_code(&item.file) && planner.maker(item).is_none());
    jars.filter_map(|item| Some((&item.file, *item.file.ancestors().find_map(|folder| by_folder.get(folder))?)))
        .collect()
}

/// Generated sources are left out: a build may write them anew each time.
fn inputs(Unit { module, set }: Unit) -> Survey {
    let conventional = module.folder.join("src").join(&set.name);
    let others = set.sources.iter().chain(&set.resources).filter(|root| {
        // A resource folder such as `.` is there for one file in it.
        !root.starts_with(&conventional) && !root.starts_with(&set.build_folder) && !module.folder.starts_with(root)
    });
    let roots = [&conventional].into_iter().chain(others);
    let whole_module = set.sources.iter().filter(|root| module.folder.starts_with(root));
    let loose = Survey::of(whole_module).only(|path| is_source(path) && !path.starts_with(&set.build_folder));
    Survey::of(roots).only(|path| !path.starts_with(conventional.join("webapp"))).and(loose)
}

/// Whether it has a source that must yield a class.
pub(super) fn has_sources(set: &SourceSet) -> bool {
    set.sources.iter().any(|root| freshness::has_file(root, makes_class))
}

fn makes_class(path: &Path) -> bool {
    is_source(path) && path.file_stem().is_some_and(|stem| stem != "package-info" && stem != "module-info")
}

impl<'a> Product<'a> {
    fn state(&self, scripts: &Survey) -> Readiness {
        let Unit { module, set } = self.unit;
        let built = Survey::of(&self.outputs);
        let place = self.outputs.first().unwrap_or(&set.build_folder);
        if !built.files().any(is_code) && (is_code(place) || has_sources(set)) {
            return Readiness::NotCompiled(format!(
                "{} is not compiled: there are no classes in {}",
                module.name,
                place.display()
            ));
        }
        if self.inputs.is_empty() {
            return Readiness::Ready;
        }
        freshness::staleness(&self.outputs, &self.inputs, scripts, &built).map_or(Readiness::Ready, Readiness::Stale)
    }

    /// Eclipse's compiler, which most editors use, and IntelliJ's each keep a copy of their own.
    fn choose_rival(&mut self, planner: &mut Planner<'a>, project: &mut Project) {
        let Unit { module, set } = self.unit;
        let intellij = module.folder.join("out").join(if set.is_main() { "production" } else { &set.name });
        let mut rivals = vec![vec![intellij.join("classes"), intellij.join("resources")]];
        if self.inputs.files().all(|file| !is_source(file) || has_suffix(file, &["java"])) {
            rivals.push(vec![module.folder.join("bin").join(&set.name)]);
        }
        project.watch.outputs.extend(rivals.iter().flatten().chain(&set.outputs).cloned());
        let newest = |outputs: &[PathBuf]| Survey::of(outputs).only(is_code).newest();
        let best = rivals.into_iter().filter_map(|rival| Some((newest(&rival)?, rival))).max();
        if let (Some((_, rival)), Some(first)) =
            (best.filter(|best| Some(best.0) > newest(&set.outputs)), set.outputs.first())
        {
            project.notes.push(format!(
                "{} is read from {}, which is newer than Gradle's",
                module.name,
                rival[0].display()
            ));
            planner.rivals.insert(first, rival.clone());
            self.outputs = rival;
        }
    }
}
