//! Maven and Gradle projects: ask the tool, keep its answer, compile what is stale, and make programs.
//!
//! Invariant: dependencies are resolved by the build tool and never by us.

mod declarations;
mod inputs;
mod maven;
mod model;
mod outputs;
mod programs;
mod tool;

use std::ffi::OsStr;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::process::Runner;
use super::{Permission, Project, Readiness, cache, files};
use model::Model;
use programs::Plan;
pub(super) use tool::Build;

/// How long an answer with a version range or a snapshot holds. Both tools look again daily.
const FLOATING_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Serialize, Deserialize)]
struct Answer {
    model: Model,
    fingerprint: u64,
    asked: SystemTime,
}

/// Reads the modules of `build` that lie in `folder`.
pub(super) fn read(project: &mut Project, build: &Build, folder: &Path, runner: &Runner) -> Result<()> {
    let Some(model) = model(project, build, runner)? else {
        let (tool, root) = (build.name(), build.root.display());
        project.readiness =
            Readiness::NotTrusted(format!("only {tool} knows the class paths of {root}, and it may not be run"));
        return Ok(());
    };
    let mut planner = programs::Planner::new(&model, build, folder, &project.settings)?;
    let mut plans = planner.plan()?;
    plans.iter().try_for_each(Plan::ensure_resolved)?;
    project.readiness = outputs::prepare(project, build, &mut planner, &plans, runner)?;
    // Only compiled classes show which module holds a main class.
    if !project.settings.main.is_empty() {
        plans = planner.plan_for_mains(&project.settings.main).unwrap_or(plans);
    }
    for plan in plans {
        plan.ensure_resolved()?;
        let program = planner.program(&plan, project)?;
        project.programs.push(program);
    }
    Ok(())
}

/// The cached answer if it still holds, or else a new one. `None` if the tool may not be asked.
fn model(project: &mut Project, build: &Build, runner: &Runner) -> Result<Option<Model>> {
    let settings = &project.settings;
    let programs = [build.launcher().ok(), which::which("java").ok()].map(|path| Some(files::real(&path?)));
    let question = cache::digest((build, &settings.build_arg, programs, maven::SOURCES, tool::INIT_SCRIPT));
    // An answer with the tests in it serves without them too.
    let mut cached =
        [settings.tests, true].into_iter().filter_map(|tests| cache::load::<Answer>("model", (question, tests)));
    let held = cached.find_map(|answer| {
        let inputs = inputs::gather(build, &answer.model);
        answer.holds(inputs::fingerprint(&inputs)).then_some((answer.model, inputs))
    });

    let (model, inputs) = match held {
        Some(held) => held,
        None if runner.options.permission == Permission::Nothing => {
            project
                .watch
                .build_files
                .extend(inputs::gather(build, &Model::default()).into_iter().filter(|it| !it.is_dir()));
            return Ok(None);
        }
        None => {
            let asked = SystemTime::now();
            let model = build.describe(settings, runner)?;
            let inputs = inputs::gather(build, &model);
            let answer = Answer { model, fingerprint: inputs::fingerprint(&inputs), asked };
            let was_edited =
                inputs.iter().filter(|input| input.starts_with(&build.root) && input.is_file()).any(|input| {
                    input
                        .metadata()
                        .and_then(|it| it.modified())
                        .is_ok_and(|time| (asked..SystemTime::now()).contains(&time))
                });
            // What did not resolve may do so next time.
            let is_whole = answer.model.source_sets().all(|set| set.unresolved.is_empty());
            if is_whole && !was_edited {
                let saved = cache::save("model", (question, settings.tests), &answer);
                project.warnings.extend(saved.err().map(|error| format!("{error:#}")));
            }
            (answer.model, inputs)
        }
    };
    if model.modules.is_empty() {
        bail!("{} reports no module with JVM code in {}", build.name(), build.root.display());
    }
    project.notes.push(format!("modules and class paths from {}, in {}", build.name(), build.root.display()));
    for input in inputs {
        if input.is_dir() { &mut project.watch.wildcards } else { &mut project.watch.build_files }.insert(input);
    }
    Ok(Some(model))
}

impl Answer {
    fn holds(&self, fingerprint: u64) -> bool {
        let is_young = self.asked.elapsed().is_ok_and(|age| age < FLOATING_LIFE);
        // A file with no coordinates is the user's own `files(...)`, which may never exist.
        let items = self.model.source_sets().flat_map(|set| &set.items).filter(|item| item.dependency.is_some());
        let files: FxHashSet<&OsStr> = items.map(|item| item.file.as_os_str()).collect();
        fingerprint == self.fingerprint
            && (is_young || !self.model.floating)
            && self.model.modules.iter().filter_map(|module| module.jdk.as_ref()).all(|jdk| jdk.is_dir())
            && files.into_iter().map(Path::new).all(|file| file.exists() || self.model.builds(file))
    }
}
