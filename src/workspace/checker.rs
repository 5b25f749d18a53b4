//! Brings a session's findings up to date: first those in the classes that changed, then all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::found::{Found, Outcome};
use super::inbox::LONGEST_BURST;
use super::inventory::Inventory;
use super::pass::pool;
use super::round::Context;
use super::snapshot::CompiledTexts;
use super::{Inspector, Pass, State, Update};
use crate::classfile::descriptor::internal;
use crate::classpath::Store;
use crate::project::{Program, Project};
use crate::report::{Baseline, Compiled, Located, Sources, UNUSED_IGNORE};
use crate::rules::{Finding, Focus};

/// How long outputs with gaps must be still before they are believed. A compiler pauses between classes.
pub(super) const GAP_PATIENCE: Duration = Duration::from_millis(750);
/// The same where most classes have gone. A build may start another compiler for the rest.
const EMPTIED_PATIENCE: Duration = Duration::from_secs(5);
/// Where a whole pass takes less, a quick one would only delay it.
const WORTH_A_QUICK_PASS: Duration = Duration::from_millis(80);

#[derive(Default)]
pub(super) struct Checker {
    pub store: Arc<Store>,
    pub last: Option<Checked>,
    /// What the last whole pass found. It serves for each program whose files have not changed.
    pub whole: Found,
    /// Since when every pass has been cut short.
    pub cancelled_since: Option<Instant>,
    texts: CompiledTexts,
}

/// The findings on show, and what they were found in.
pub(super) struct Checked {
    pub found: Found,
    /// False from a change of outputs until a whole pass has seen it.
    pub is_current: bool,
    project: Arc<Project>,
    inventory: Arc<Inventory>,
    /// Only a whole pass can tell that an ignore is unused.
    unused_ignores: Vec<Located>,
    whole_pass: Duration,
}

impl Checker {
    /// If `is_wary` and a build seems to be under way, it only tells how long to wait.
    pub fn check(&mut self, context: &Context, project: &Arc<Project>, is_wary: bool) -> Result<Option<Duration>> {
        let programs = &project.programs;
        let has_same_programs = self.last.as_ref().is_some_and(|last| last.project.programs == *programs);
        if has_same_programs && self.last.as_ref().is_some_and(|last| last.is_current) {
            return Ok(None);
        }
        if !has_same_programs {
            self.whole = Found::default();
        }
        context.set_status(State::Checking, "Checking");
        let inventory = Arc::new(Inventory::take(programs, &self.store)?);
        if let Some(last) = &self.last {
            let changes = pool().install(|| inventory.changes_since(&last.inventory));
            if is_wary && (changes.has_gaps || changes.is_emptied) {
                return Ok(Some(if changes.is_emptied { EMPTIED_PATIENCE } else { GAP_PATIENCE }));
            }
            self.texts.forget(&changes.compiled);
            if has_same_programs && last.whole_pass > WORTH_A_QUICK_PASS && !context.setup.is_headless {
                for classes in pool().install(|| inventory.foci(&changes.classes)) {
                    if !self.check_quickly(context, project, &inventory, &classes, is_wary)? {
                        return Ok(Some(GAP_PATIENCE));
                    }
                }
            }
        } else {
            self.offer_programs(context, project.clone());
        }

        let started = Instant::now();
        let found = self.find(context, project, programs, Focus::Everything)?;
        let whole_pass = started.elapsed();
        if is_wary && blames_uncompiled_source(project, &found) {
            return Ok(Some(GAP_PATIENCE));
        }
        self.whole = found.clone();
        self.store.sweep();
        self.offer_programs(context, project.clone());
        let (project, unused_ignores) = (project.clone(), Vec::new());
        self.last = Some(Checked { found, is_current: true, project, inventory, unused_ignores, whole_pass });
        Ok(None)
    }

    /// Replaces the findings that lie in these classes. False if they are not to be believed yet.
    fn check_quickly(
        &mut self,
        context: &Context,
        project: &Project,
        inventory: &Arc<Inventory>,
        classes: &FxHashSet<String>,
        is_wary: bool,
    ) -> Result<bool> {
        let Some(mut found) = self.last.as_ref().map(|last| last.found.clone()) else { return Ok(true) };
        let lies_there = |finding: &Finding| classes.contains(&internal(&finding.place.class));
        for (program, Outcome { findings, .. }) in project.programs.iter().zip(&mut found.by_program) {
            findings.retain(|finding| !lies_there(finding));
            if inventory.owns_any(program, classes) {
                let fresh = self.find(context, project, std::slice::from_ref(program), Focus::Classes(classes))?;
                findings.extend(fresh.by_program.into_iter().flat_map(|it| it.findings).filter(lies_there));
            }
        }
        if is_wary && blames_uncompiled_source(project, &found) {
            return Ok(false);
        }
        if let Some(last) = &mut self.last {
            (last.found, last.inventory) = (found, inventory.clone());
        }
        self.cancelled_since = None;
        self.publish(context, project, false).map(|_| true)
    }

    fn find(&self, context: &Context, project: &Project, programs: &[Program], focus: Focus) -> Result<Found> {
        let all = context.setup.all || project.settings.all;
        let is_starved = self.cancelled_since.is_some_and(|since| since.elapsed() > LONGEST_BURST);
        let cancelled = if is_starved { &context.interrupts.reading } else { &context.interrupts.pass };
        let earlier = if matches!(focus, Focus::Everything) { &self.whole } else { &Found::default() };
        Pass { focus, all, ..Pass::new(programs, &self.store, cancelled) }.find(earlier)
    }

    /// Tells whether any finding is from a class that is older than its source.
    pub fn publish(&mut self, context: &Context, project: &Project, whole: bool) -> Result<bool> {
        let Some(last) = &mut self.last else { return Ok(false) };
        let mut snapshot = self.texts.snapshot(last.found.clone(), &project.programs, whole)?;
        let findings = &mut snapshot.report.findings;
        if whole {
            last.unused_ignores = findings.iter().filter(|it| it.finding.rule == UNUSED_IGNORE).cloned().collect();
        } else {
            findings.extend_from_slice(&last.unused_ignores);
        }
        if let Some(file) = project.settings.baseline.as_ref().filter(|_| !context.setup.is_headless) {
            Baseline::read(file)?.subtract_from(&mut snapshot.report);
        }
        let has_stale_findings = snapshot.report.findings.iter().any(|located| located.stale);
        context.tell(Update::Findings(Box::new(snapshot)));
        Ok(has_stale_findings)
    }

    pub fn clear(&mut self, context: &Context) {
        if std::mem::take(self).last.is_some() {
            context.tell(Update::Findings(Box::default()));
            self.offer_programs(context, Arc::default());
        }
    }

    fn offer_programs(&self, context: &Context, project: Arc<Project>) {
        context.tell(Update::Programs(Inspector::new(project, self.store.clone())));
    }
}

/// Whether a class or member is missing only because the compiler has not come to its source yet.
fn blames_uncompiled_source(project: &Project, found: &Found) -> bool {
    let texts = Compiled::default();
    project.programs.iter().zip(&found.by_program).any(|(program, Outcome { findings, .. })| {
        let sources = Sources::new(program, &texts);
        let missing = findings.iter().filter(|finding| finding.rule.starts_with("missing-"));
        missing.filter_map(|finding| finding.subject.split('#').next()).any(|class| sources.awaits_compiling(class))
    })
}
