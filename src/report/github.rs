//! `--format github`: workflow commands that GitHub Actions turns into annotations.

use std::io::{self, Write};

use super::words::{closing_line, plain_message};
use super::{Located, Report, Repository, printable};
use crate::rules::Severity;

pub fn write(report: &Report, repository: &Repository, out: &mut impl Write) -> io::Result<()> {
    // GitHub shows only the first ten of each level, so each root cause comes before any repeat.
    let stories = report.stories();
    let repeats = stories.iter().flat_map(|story| &story[1..]);
    for located in stories.iter().map(|story| &story[0]).chain(repeats) {
        writeln!(out, "{}", annotation(located, repository))?;
    }
    writeln!(out, "{}", closing_line(report))
}

fn annotation(located: &Located, repository: &Repository) -> String {
    let finding = &located.finding;
    let level = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    let range = located.range.as_ref().unwrap_or(&repository.fallback);
    let (start, end) = (range.start, range.end);
    let file = escape(&printable(&repository.path(&range.file))).replace(':', "%3A").replace(',', "%2C");
    let extent = match start.line == end.line {
        true => format!("col={},endColumn={}", start.column, end.column),
        false => format!("endLine={}", end.line),
    };
    let message = plain_message(located);
    format!("::{level} file={file},line={},{extent},title={}::{}", start.line, finding.rule, escape(&message))
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
