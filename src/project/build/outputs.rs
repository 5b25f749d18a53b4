//! Whether a build's classes are ready to be checked, and which copy of them to read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::model::SourceSet;
use super::programs::{Plan, Planner, Unit};
use super::tool::{Build, Tool};
use crate::project::freshness::{self, Survey, is_code, is_source};
use crate::project::process::Runner;
use crate::project::{Permission, Project, Readiness};

/// Compiles if that is needed and allowed. Otherwise it takes the freshest of rival outputs.
pub(super) fn prepare<'a>(
    project: &mut Project,
    build: &Build,
    planner: &mut Planner<'a>,
    plans: &[Plan<'a>],
    runner: &Runner,
) -> Result<Readiness> {
    let mut units: Vec<Unit> = Vec::new();
    for unit in plans.iter().flat_map(|plan| &plan.units) {
        if !units.contains(unit) {
            units.push(*unit);
        }
    }
    let may_compile = runner.options.permission == Permission::Compile;
    let inputs: Vec<Survey> = units.par_iter().map(|&unit| inputs(unit)).collect();
    let states = |planner: &Planner| -> Vec<Readiness> {
        let outputs = |unit: &Unit<'a>| planner.outputs(*unit).to_vec();
        units.par_iter().zip(&inputs).map(|(unit, inputs)| state(*unit, inputs, &outputs(unit))).collect()
    };
    // Such as a sibling's shaded jar.
    let items = plans.iter().flat_map(|plan| &plan.root.set.items).filter(|item| item.runtime);
    let jars =
        items.filter(|item| planner.maker(item).is_none() && is_code(&item.file) && planner.model.builds(&item.file));
    let jars: Vec<&PathBuf> = jars.map(|item| &item.file).collect();

    if build.tool == Tool::Gradle && !may_compile {
        for (&unit, inputs) in units.iter().zip(&inputs) {
            choose_rival(unit, inputs, planner, project);
        }
    }
    let mut found = states(planner);
    let is_stale = |jar: &&PathBuf| {
        let modules = planner
            .model
            .modules
            .iter()
            .filter(|module| module.source_sets.iter().any(|set| jar.starts_with(&set.build_folder)));
        let mut sets = modules.flat_map(|module| module.source_sets.iter().map(move |set| Unit { module, set }));
        let built = Survey::of([*jar]);
        built.is_empty()
            || sets.any(|unit| {
                unit.set.is_main() && freshness::staleness(&[jar.to_path_buf()], &self::inputs(unit), &built).is_some()
            })
    };
    let package = jars.iter().any(is_stale);
    if may_compile && (package || found.iter().any(|state| *state != Readiness::Ready)) {
        let targets: Vec<_> = units.iter().map(|it| (it.module.folder.as_path(), it.set)).collect();
        build.compile(&targets, package, &project.settings, runner)?;
        project.notes.push(format!("compiled by {}", build.name()));
        for (unit, inputs) in units.iter().zip(&inputs) {
            let remembered = freshness::remember_built(&unit.set.outputs, inputs, &Survey::of(&unit.set.outputs));
            project.warnings.extend(remembered.err().map(|error| format!("{error:#}")));
        }
        project.warnings.dedup();
        found = states(planner);
    }

    if let Some(jar) = jars.iter().find(|jar| !jar.exists()) {
        return Ok(Readiness::NotCompiled(format!("{} has not been built", jar.display())));
    }
    found.sort_by_key(|state| (!matches!(state, Readiness::NotCompiled(_)), *state == Readiness::Ready));
    Ok(found.into_iter().next().unwrap_or_default())
}

/// Generated sources are left out: a build may write them anew each time.
fn inputs(Unit { module, set }: Unit) -> Survey {
    let conventional = module.folder.join("src").join(&set.name);
    let others = set.sources.iter().chain(&set.resources).filter(|root| {
        // A resource folder such as `.` is there for one file in it.
        !root.starts_with(&conventional) && !root.starts_with(&set.build_folder) && !module.folder.starts_with(root)
    });
    let roots = [&conventional, &module.build_file].into_iter().chain(others);
    let whole_module = set.sources.iter().filter(|root| module.folder.starts_with(root));
    let loose = Survey::of(whole_module).only(|path| is_source(path) && !path.starts_with(&set.build_folder));
    Survey::of(roots).only(|path| !path.starts_with(conventional.join("webapp"))).and(loose)
}

/// Whether it has a source that must yield a class, or the input of a generator.
pub(super) fn has_sources(set: &SourceSet) -> bool {
    set.sources.iter().any(|root| freshness::has_file(root, makes_class))
}

fn makes_class(path: &Path) -> bool {
    is_source(path) && path.file_stem().is_some_and(|stem| stem != "package-info" && stem != "module-info")
}

fn state(unit: Unit, inputs: &Survey, outputs: &[PathBuf]) -> Readiness {
    let built = Survey::of(outputs);
    if !built.files().any(is_code) && has_sources(unit.set) {
        let place = outputs.first().unwrap_or(&unit.set.build_folder).display();
        return Readiness::NotCompiled(format!(
            "{} is not compiled: there are no classes in {place}",
            unit.module.name
        ));
    }
    if inputs.files().all(|file| file == unit.module.build_file) {
        return Readiness::Ready;
    }
    freshness::staleness(outputs, inputs, &built).map_or(Readiness::Ready, Readiness::Stale)
}

/// Eclipse's compiler, which most editors use, and IntelliJ's each keep a copy of their own.
fn choose_rival<'a>(Unit { module, set }: Unit<'a>, inputs: &Survey, planner: &mut Planner<'a>, project: &mut Project) {
    let intellij = module.folder.join("out").join(if set.is_main() { "production" } else { &set.name });
    let mut rivals = vec![vec![intellij.join("classes"), intellij.join("resources")]];
    if inputs.files().all(|file| !is_source(file) || file.extension().is_some_and(|suffix| suffix == "java")) {
        rivals.push(vec![module.folder.join("bin").join(&set.name)]);
    }
    project.watch.outputs.extend(rivals.iter().flatten().chain(&set.outputs).cloned());
    let newest = |outputs: &[PathBuf]| Survey::of(outputs).only(is_code).newest().map(|newest| newest.1);
    let best = rivals.into_iter().filter_map(|rival| Some((newest(&rival)?, rival))).max();
    if let (Some((_, rival)), Some(first)) =
        (best.filter(|best| Some(best.0) > newest(&set.outputs)), set.outputs.first())
    {
        project.notes.push(format!(
            "{} is read from {}, which is newer than Gradle's output",
            module.name,
            rival[0].display()
        ));
        planner.rivals.insert(first, rival);
    }
}
