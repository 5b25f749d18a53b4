//! Findings as LSP diagnostics.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, DiagnosticTag, Location, NumberOrString,
};

use super::files::{View, on_disk};
use crate::project::files::real;
use crate::project::{FileRange, Position};
use crate::report::{Located, UNUSED_IGNORE, counted, frame, ignore_comments, printable, throwable_lines};
use crate::rules::{Related, Severity};
use crate::workspace::Snapshot;

const MOST_RELATED: usize = 20;
const MOST_OTHERS: usize = 3;

/// A project's findings, by the files that show them.
#[derive(Default)]
pub struct Marks {
    pub snapshot: Snapshot,
    /// By real path.
    pub by_file: BTreeMap<PathBuf, Vec<Mark>>,
}

/// One diagnostic.
pub struct Mark {
    pub range: FileRange,
    /// Places in the report. Never empty.
    pub findings: Vec<usize>,
    /// On a dependency's line in a build file, what the first finding says of that line.
    pub remark: Option<String>,
}

impl Marks {
    /// A finding with no source is shown at the top of `build_file`.
    pub fn new(snapshot: Snapshot, build_file: &Path) -> Marks {
        let (mut marks, top) = (Vec::new(), first_line(build_file));
        let mut causes = BTreeMap::<(&FileRange, &str), Mark>::new();
        let mut stories = BTreeMap::new();
        for (place, located) in snapshot.report.findings.iter().enumerate() {
            // One call into a library may meet a dozen classes of one absent jar.
            let it = &located.finding;
            let story = located.range.as_ref().map(|range| (range, it.rule, it.severity, &it.story));
            let mark = story.map_or(marks.len(), |story| *stories.entry(story).or_insert(marks.len()));
            if mark == marks.len() {
                let range = located.range.clone().unwrap_or_else(|| top.clone());
                marks.push(Mark { range, findings: Vec::new(), remark: None });
            }
            marks[mark].findings.push(place);
            for related in &located.finding.related {
                if let Related::Build(range, remark) = related {
                    let cause = || Mark { range: range.clone(), findings: Vec::new(), remark: Some(remark.clone()) };
                    causes.entry((range, located.finding.rule)).or_insert_with(cause).findings.push(place);
                }
            }
        }
        let mut as_named = BTreeMap::<PathBuf, Vec<Mark>>::new();
        marks
            .into_iter()
            .chain(causes.into_values())
            .for_each(|mark| as_named.entry(mark.range.file.clone()).or_default().push(mark));
        let mut by_file = BTreeMap::<PathBuf, Vec<Mark>>::new();
        as_named.into_iter().for_each(|(file, marks)| by_file.entry(real(&file)).or_default().extend(marks));
        Marks { snapshot, by_file }
    }

    pub fn finding(&self, place: usize) -> &Located {
        &self.snapshot.report.findings[place]
    }

    pub fn count(&self, severity: Severity) -> usize {
        let marks = self.by_file.values().flatten().filter(|mark| mark.remark.is_none());
        marks.filter(|mark| self.finding(mark.findings[0]).finding.severity == severity).count()
    }

    /// The marks of a file with their diagnostics. An ignore comment counts before it is saved.
    pub fn in_file(&self, file: &Path, view: &View) -> Vec<(&Mark, Diagnostic)> {
        let comments = view.files.open.get(file).map(|document| ignore_comments(&document.source)).unwrap_or_default();
        let shown = self.by_file.get(file).into_iter().flatten().filter_map(|mark| {
            let (diagnostic, rule) = (self.diagnostic(mark, view)?, self.finding(mark.findings[0]).finding.rule);
            let line = Some(diagnostic.range.start.line + 1);
            (!comments.iter().any(|comment| comment.rule == rule && comment.line == line)).then_some((mark, diagnostic))
        });
        shown.collect()
    }

    fn diagnostic(&self, mark: &Mark, view: &View) -> Option<Diagnostic> {
        let located = self.finding(mark.findings[0]);
        let it = &located.finding;
        let (severity, message, related) = match &mark.remark {
            None => {
                let others: Vec<&str> =
                    mark.findings[1..].iter().map(|&at| &*self.finding(at).finding.summary).collect();
                (it.severity, message(located, &others), related(located, view))
            }
            // The finding is counted where it is thrown.
            Some(remark) => {
                let places = mark.findings.iter().map(|&place| self.finding(place));
                let uses =
                    places.filter_map(|it| Some(inform(view.location(it.range.as_ref()?)?, &it.finding.summary)));
                let message =
                    format!("{}\nThis causes {}.", printable(remark), counted(mark.findings.len(), "finding"));
                (Severity::Info, message, uses.take(MOST_RELATED).collect())
            }
        };
        Some(Diagnostic {
            range: view.location(&mark.range)?.range,
            severity: Some(match severity {
                Severity::Error => DiagnosticSeverity::ERROR,
                Severity::Warning => DiagnosticSeverity::WARNING,
                Severity::Info => DiagnosticSeverity::INFORMATION,
            }),
            code: Some(NumberOrString::String(it.rule.to_owned())),
            source: Some("dryload".to_owned()),
            message,
            related_information: Some(related).filter(|related| !related.is_empty()),
            tags: (it.rule == UNUSED_IGNORE).then(|| vec![DiagnosticTag::UNNECESSARY]),
            data: Some(json!({
                "kind": if mark.remark.is_some() { "cause" } else { "finding" },
                "subject": it.subject,
                "class": it.place.class,
                "method": it.place.method,
                "throws": it.throws,
                "stale": located.stale,
            })),
            code_description: None,
        })
    }
}

/// Why the project cannot be checked, on the line that the error names or else at the top of its build file.
pub fn failure(why: &str, build_file: &Path, view: &View) -> Option<Diagnostic> {
    let named = || {
        let mut parts = why.strip_prefix(build_file.to_str()?)?.strip_prefix(':')?.splitn(3, ':');
        let start = Position { line: parts.next()?.parse().ok()?, column: parts.next()?.parse().ok()? };
        let end = Position { column: u32::MAX, ..start };
        Some((FileRange { file: build_file.to_owned(), start, end }, parts.next()?.trim()))
    };
    let (range, why) = named().unwrap_or_else(|| (first_line(build_file), why));
    Some(Diagnostic {
        severity: Some(DiagnosticSeverity::ERROR),
        code: Some(NumberOrString::String("could-not-check".to_owned())),
        source: Some("dryload".to_owned()),
        data: Some(json!({ "kind": "failure" })),
        ..Diagnostic::new_simple(view.location(&range)?.range, printable_lines(why))
    })
}

pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

fn first_line(file: &Path) -> FileRange {
    let text = &on_disk(file).text;
    text.range(text.line(1).unwrap_or_default())
}

/// `others` are the summaries of the findings that share its token and its cause.
fn message(located: &Located, others: &[&str]) -> String {
    let it = &located.finding;
    let mut lines = vec![it.summary.clone()];
    lines.extend(located.range.is_none().then(|| format!("in {}", frame(&it.place))));
    let thrown = it.throws.iter().flat_map(throwable_lines).enumerate();
    lines.extend(thrown.map(|(nth, line)| if nth == 0 { format!("throws: {line}") } else { line }));
    lines.extend(it.notes.iter().filter(|(kind, _)| *kind != "searched").map(|(kind, text)| format!("{kind}: {text}")));
    lines.extend(others.iter().take(MOST_OTHERS).map(|summary| format!("also: {summary}")));
    lines.extend((others.len() > MOST_OTHERS).then(|| format!("also: {} more", others.len() - MOST_OTHERS)));
    lines.extend(it.help.iter().map(|help| format!("help: {help}")));
    lines.extend(located.stale.then(|| "stale: this file has changed since it was compiled".to_owned()));
    lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n")
}

/// The related places, and then the stack trace. A frame with no source points at the finding itself.
fn related(located: &Located, view: &View) -> Vec<DiagnosticRelatedInformation> {
    let places = located.related().filter_map(|(message, range)| Some(inform(view.location(range?)?, message)));
    let frames = located.finding.trace.iter().zip(&located.trace).filter_map(|(place, range)| {
        Some(inform(view.location(range.as_ref().or(located.range.as_ref())?)?, &format!("at {}", frame(place))))
    });
    // A trace of one frame says only what the squiggle does.
    places.chain(frames.filter(|_| located.trace.len() > 1)).take(MOST_RELATED).collect()
}

fn inform(location: Location, message: &str) -> DiagnosticRelatedInformation {
    DiagnosticRelatedInformation { location, message: printable(message).into_owned() }
}
