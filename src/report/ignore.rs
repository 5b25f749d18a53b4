//! `[[ignore]]` tables and `// dryload: ignore RULE` comments.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use globset::{Glob, GlobMatcher};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::source::files_below;
use super::{Compiled, Located, Report, Source};
use crate::project::{FileRange, Ignore, Program, Text};
use crate::rules::{Finding, Place, Severity};

/// What an ignore that silences nothing is reported as.
pub const UNUSED_IGNORE: &str = "unused-ignore";
const MARK: &str = "dryload:";

pub struct Ignores<'a> {
    tables: Vec<(&'a Ignore, Option<GlobMatcher>)>,
    roots: BTreeSet<&'a Path>,
    texts: &'a Compiled,
}

/// One rule that a comment names.
pub struct IgnoreComment {
    pub rule: String,
    /// The line that it silences.
    pub line: Option<u32>,
    pub range: FileRange,
}

/// `// dryload: ignore RULE, RULE`, and then any reason.
pub fn ignore_comments(source: &Source) -> Vec<IgnoreComment> {
    let mut found = Vec::new();
    for comment in &source.comments {
        let text = source.text.content[comment.start + 2..comment.end].trim_start();
        let rules = text.strip_prefix(MARK).and_then(|rest| rest.trim_start().strip_prefix("ignore"));
        let (line, mut rest) = (|| source.line_meant_by(comment), rules);
        while let Some(list) = rest.map(str::trim_start) {
            let length = list.find(|letter: char| !letter.is_alphanumeric() && letter != '-').unwrap_or(list.len());
            let range = source.text.range(comment.clone());
            found.push(IgnoreComment { rule: list[..length].to_owned(), line: line(), range });
            rest = list[length..].trim_start().strip_prefix(',');
        }
    }
    found
}

impl<'a> Ignores<'a> {
    pub fn new(programs: &'a [Program], texts: &'a Compiled) -> Result<Ignores<'a>> {
        let ignores = programs.iter().flat_map(|program| &program.ignores);
        let distinct: BTreeMap<&FileRange, &Ignore> = ignores.map(|ignore| (&ignore.declared, ignore)).collect();
        let compile = |ignore: &'a Ignore| {
            let FileRange { file, start, .. } = &ignore.declared;
            let subject = ignore.subject.as_deref().map(Glob::new).transpose();
            let subject = subject.with_context(|| format!("{}:{}", file.display(), start.line))?;
            Ok((ignore, subject.map(|glob| glob.compile_matcher())))
        };
        let roots = programs.iter().flat_map(|program| &program.source_roots).map(PathBuf::as_path).collect();
        Ok(Ignores { tables: distinct.into_values().map(compile).collect::<Result<_>>()?, roots, texts })
    }

    /// Takes out what is ignored. After a `whole` pass, it adds each ignore that silenced nothing.
    pub fn apply(&self, mut report: Report, whole: bool) -> Report {
        let comments = self.comments(&report, whole);
        let silencing: FxHashSet<_> = comments.iter().map(|it| (&it.range.file, it.line, &*it.rule)).collect();
        let (mut used_comments, mut used_tables) = (FxHashSet::default(), FxHashSet::default());
        let before = report.findings.len();
        report.findings.retain(|located| {
            let it = &located.finding;
            let mut silenced = false;
            for (place, _) in self.tables.iter().enumerate().filter(|(_, table)| matches(table, it)) {
                used_tables.insert(place);
                silenced = true;
            }
            // The token's line, or the one that the statement starts on.
            for (range, line) in located.range.iter().flat_map(|at| [(at, located.line()), (at, it.place.line)]) {
                if line.is_some() && silencing.contains(&(&range.file, line, it.rule)) {
                    used_comments.insert((range.file.clone(), line, it.rule));
                    silenced = true;
                }
            }
            !silenced
        });
        report.ignored = before - report.findings.len();
        if !whole {
            return report;
        }
        let tables = self.tables.iter().enumerate().filter(|(place, _)| !used_tables.contains(place));
        let tables = tables.map(|(_, (table, _))| {
            let named = table.subject.as_deref().or(table.rule.as_deref()).unwrap_or_default();
            unused(named, format!("the [[ignore]] for {named} matches no finding"), &table.declared)
        });
        let comments =
            comments.iter().filter(|it| !used_comments.contains(&(it.range.file.clone(), it.line, &*it.rule)));
        let comments = comments.map(|it| match &*it.rule {
            "" => unused("", "this ignore comment names no rule".to_owned(), &it.range),
            rule => unused(rule, format!("there is no {rule} finding for this comment to ignore"), &it.range),
        });
        report.findings.extend(tables.chain(comments));
        report.sort();
        report
    }

    fn comments(&self, report: &Report, whole: bool) -> Vec<IgnoreComment> {
        let with_findings = report.findings.iter().filter_map(|located| Some(located.range.as_ref()?.file.clone()));
        let mut files: Vec<PathBuf> = with_findings.collect();
        if whole {
            files.par_extend(self.roots.par_iter().flat_map_iter(|root| files_below(root)));
        }
        files.par_sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        files.dedup();
        let in_file = |file: &PathBuf| match self.texts.get(file).map(|known| known.clone()) {
            Some(source) => Some(ignore_comments(&source)),
            None => {
                let content = Text::unindexed(file).ok().filter(|content| content.contains(MARK))?;
                Some(ignore_comments(&Source::new(Text::new(file, &content))))
            }
        };
        files.par_iter().filter_map(in_file).flatten_iter().collect()
    }
}

/// A pattern for a class covers its members too.
fn matches((ignore, subject): &(&Ignore, Option<GlobMatcher>), finding: &Finding) -> bool {
    let class = finding.subject.split('#').next().unwrap_or_default();
    ignore.rule.as_ref().is_none_or(|rule| rule == finding.rule)
        && subject.as_ref().is_none_or(|pattern| pattern.is_match(&finding.subject) || pattern.is_match(class))
}

fn unused(subject: &str, summary: String, range: &FileRange) -> Located {
    let place = Place { own: true, ..Place::default() };
    let mut finding = Finding::new(UNUSED_IGNORE, Severity::Info, subject.to_owned(), summary, place);
    finding.help = Some("remove it, or correct what it names".to_owned());
    Located { finding, range: Some(range.clone()), trace: Vec::new(), related: Vec::new(), stale: false }
}
