//! Findings to source ranges; ignores and baselines; text, JSON, SARIF and GitHub annotations.
//!
//! Invariant: a report's order depends on its findings alone, never on threads or on ids.

mod baseline;
pub mod explain;
pub mod github;
mod ignore;
pub mod initialization;
pub mod json;
pub mod manual;
mod repository;
pub mod sarif;
mod source;
pub mod text;
mod words;

pub use crate::rules::names::count as counted;
pub use baseline::Baseline;
pub use ignore::{IgnoreComment, Ignores, UNUSED_IGNORE, ignore_comments};
pub use repository::Repository;
pub use source::{Compiled, Source, Sources};
pub use words::{frame, printable, shown, throwable_lines};

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::project::FileRange;
use crate::rules::{Coverage, Finding, Related, Severity};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// The gravest first, and then by file and line.
    pub findings: Vec<Located>,
    pub coverage: Coverage,
    /// How many findings an `[[ignore]]` table or an ignore comment silenced.
    pub ignored: usize,
    /// How many findings the baseline held.
    pub baselined: usize,
}

/// A finding with its places in the user's files.
#[derive(Clone, Debug, PartialEq)]
pub struct Located {
    pub finding: Finding,
    /// The token to underline. `None` where there is no source.
    pub range: Option<FileRange>,
    /// One for each frame of `finding.trace`.
    pub trace: Vec<Option<FileRange>>,
    /// One for each of `finding.related`.
    pub related: Vec<Option<FileRange>>,
    /// Whether the source has changed since the class was compiled, so that `range` may be off.
    pub stale: bool,
}

impl Report {
    /// Sorts the findings and merges those that say the same of one line, keeping the gravest.
    pub fn new(findings: Vec<Located>, coverage: Coverage) -> Report {
        let mut report = Report { findings, coverage, ..Report::default() };
        report.sort();
        let is_first: Vec<bool> = {
            let mut seen = FxHashSet::default();
            report.findings.iter().map(|located| seen.insert(located.identity())).collect()
        };
        let mut is_first = is_first.into_iter();
        report.findings.retain(|_| is_first.next() == Some(true));
        report
    }

    fn sort(&mut self) {
        self.findings.par_sort_by(|left, right| left.order().cmp(&right.order()));
    }

    /// The findings by root cause, in order.
    fn stories(&self) -> Vec<Vec<&Located>> {
        let (mut stories, mut places) = (Vec::new(), FxHashMap::default());
        for located in &self.findings {
            let it = &located.finding;
            let place = *places.entry((it.severity, it.rule, &it.story)).or_insert_with(|| {
                stories.push(Vec::new());
                stories.len() - 1
            });
            stories[place].push(located);
        }
        stories
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|located| located.finding.severity == severity).count()
    }
}

impl Located {
    pub fn all(findings: Vec<Finding>, sources: &Sources) -> Vec<Located> {
        findings.into_par_iter().map(|finding| Located::new(finding, sources)).collect()
    }

    fn new(finding: Finding, sources: &Sources) -> Located {
        let related = finding.related.iter().map(|related| match related {
            Related::Code(place, _) => sources.locate(place),
            Related::Build(range, _) => Some(range.clone()),
        });
        Located {
            range: sources.locate(&finding.place),
            trace: finding.trace.iter().map(|frame| sources.locate(frame)).collect(),
            related: related.collect(),
            stale: sources.is_newer_than_class(&finding.place),
            finding,
        }
    }

    /// Each related place's message, with its range where it has one.
    pub fn related(&self) -> impl Iterator<Item = (&str, Option<&FileRange>)> {
        let messages = self.finding.related.iter().map(|(Related::Code(_, text) | Related::Build(_, text))| &**text);
        messages.zip(self.related.iter().map(Option::as_ref))
    }

    /// The line in the source, or else the one that the class file gives.
    pub fn line(&self) -> Option<u32> {
        self.range.as_ref().map(|range| range.start.line).or(self.finding.place.line)
    }

    fn order(&self) -> impl Ord {
        let it = &self.finding;
        let place = (self.range.is_none(), &self.range, &it.place);
        (Reverse(it.severity), place, it.rule, &it.subject, &it.summary, it.trace.len(), &it.trace, &it.notes, &it.help)
    }

    fn identity(&self) -> impl Eq + std::hash::Hash {
        let (it, file) = (&self.finding, self.range.as_ref().map(|range| &range.file));
        // A field's initializer is compiled into each constructor, and a line may hold several lambdas.
        let method = if self.line().is_some() { &None } else { &it.place.method };
        (it.rule, &it.subject, &it.place.class, method, file, self.line())
    }
}
