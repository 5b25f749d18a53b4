//! `--format json`. `docs/ci.md` describes the fields.

use std::io::{self, Write};

use serde::Serialize;

use super::{Located, Report, shown};
use crate::project::FileRange;
use crate::rules::{Place, Related, Severity};
use crate::vm::Throwable;

#[derive(Serialize)]
struct Document<'a> {
    findings: Vec<Finding<'a>>,
    coverage: Coverage,
    ignored: usize,
    baselined: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Coverage {
    programs: usize,
    own_classes: usize,
    jars: usize,
    initializers: usize,
    initializers_not_followed: usize,
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: &'a str,
    severity: Severity,
    summary: &'a str,
    subject: &'a str,
    story: &'a str,
    throws: &'a Option<Throwable>,
    location: Location<'a>,
    stale: bool,
    trace: Vec<Location<'a>>,
    notes: Vec<Note<'a>>,
    related: Vec<Remark<'a>>,
    help: &'a Option<String>,
    fixes: Vec<Fix<'a>>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Location<'a> {
    class: Option<&'a str>,
    method: Option<&'a str>,
    file: Option<String>,
    line: Option<u32>,
    column: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end_line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end_column: Option<u32>,
}

#[derive(Serialize)]
struct Note<'a> {
    kind: &'a str,
    text: &'a str,
}

#[derive(Serialize)]
struct Remark<'a> {
    message: &'a str,
    location: Location<'a>,
}

#[derive(Serialize)]
struct Fix<'a> {
    title: &'a str,
    location: Location<'a>,
    replacement: &'a str,
}

pub fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let covered = report.coverage;
    let document = Document {
        findings: report.findings.iter().map(finding).collect(),
        coverage: Coverage {
            programs: covered.programs,
            own_classes: covered.own_classes,
            jars: covered.jars,
            initializers: covered.initializers,
            initializers_not_followed: covered.initializers_not_followed,
        },
        ignored: report.ignored,
        baselined: report.baselined,
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

fn finding(located: &Located) -> Finding<'_> {
    let it = &located.finding;
    // A frame's line is the one that a stack trace shows, even where its token stands on another.
    let frame = |(place, range): (_, &Option<FileRange>)| {
        let range = range.as_ref();
        let file = range.map(|range| shown(&range.file));
        Location { file, ..location(Some(place), range.filter(|range| place.line == Some(range.start.line))) }
    };
    let related = it.related.iter().zip(&located.related).map(|(related, range)| match related {
        Related::Code(place, message) => Remark { message, location: location(Some(place), range.as_ref()) },
        Related::Build(range, message) => Remark { message, location: location(None, Some(range)) },
    });
    let fixes = it.fixes.iter().map(|fix| Fix {
        title: &fix.title,
        location: location(None, Some(&fix.range)),
        replacement: &fix.replacement,
    });
    Finding {
        rule: it.rule,
        severity: it.severity,
        summary: &it.summary,
        subject: &it.subject,
        story: &it.story,
        throws: &it.throws,
        location: location(Some(&it.place), located.range.as_ref()),
        stale: located.stale,
        trace: it.trace.iter().zip(&located.trace).map(frame).collect(),
        notes: it.notes.iter().map(|(kind, text)| Note { kind, text }).collect(),
        related: related.collect(),
        help: &it.help,
        fixes: fixes.collect(),
    }
}

fn location<'a>(place: Option<&'a Place>, range: Option<&FileRange>) -> Location<'a> {
    Location {
        class: place.map(|place| &*place.class).filter(|class| !class.is_empty()),
        method: place.and_then(|place| place.method.as_deref()),
        file: range.map(|range| shown(&range.file)),
        line: range.map(|range| range.start.line).or(place.and_then(|place| place.line)),
        column: range.map(|range| range.start.column),
        end_line: range.map(|range| range.end.line),
        end_column: range.map(|range| range.end.column),
    }
}
