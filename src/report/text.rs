//! `--format text`: where, what is thrown, why, and the fix. One root cause is told once.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use annotate_snippets::renderer::DEFAULT_EMPHASIS_STYLE;
use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Patch, Renderer, Snippet};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::words::{closing_line, details, frame};
use super::{Located, Report, counted, printable, shown};
use crate::project::{FileRange, Fix, Text};
use crate::rules::{Related, Severity};

/// How many more places of a story are listed, unless all are asked for.
const MORE_PLACES: usize = 10;
const MOST_RELATED: usize = 8;
/// A related place within this many lines of the finding shares its excerpt.
const NEARBY: u32 = 60;

#[derive(Clone, Copy)]
pub struct Options {
    pub color: bool,
    pub every_place: bool,
}

type Texts<'a> = FxHashMap<&'a Path, Option<Text>>;

pub fn write(report: &Report, options: Options, out: &mut impl Write) -> io::Result<()> {
    let stories = report.stories();
    let mut texts = Texts::default();
    for story in &stories {
        let fixes = story[0].finding.fixes.iter().map(|fix| &fix.range);
        let ranges = story[0].range.iter().chain(story[0].related.iter().flatten()).chain(fixes);
        texts.extend(ranges.map(|range| (&*range.file, None)));
    }
    texts.par_iter_mut().for_each(|(path, text)| *text = Text::read(path).ok());

    let renderer = if options.color { Renderer::styled() } else { Renderer::plain() };
    for batch in stories.chunks(256) {
        let told: Vec<String> = batch.par_iter().map(|story| renderer.render(&tell(story, &texts, options))).collect();
        told.iter().try_for_each(|story| writeln!(out, "{story}\n"))?;
    }
    let bold = if options.color { DEFAULT_EMPHASIS_STYLE } else { Default::default() };
    writeln!(out, "{bold}{}{bold:#}", closing_line(report))
}

/// The first finding in full, and the places of the others.
fn tell<'a>(story: &[&'a Located], texts: &Texts, options: Options) -> Vec<Group<'a>> {
    let (first, finding) = (story[0], &story[0].finding);
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let note = |heading: &'static str, lines: Vec<String>| Level::NOTE.with_name(heading).message(lines.join("\n"));
    let mut notes = Vec::new();
    let mut group = Group::with_title(level.primary_title(printable(&finding.summary)).id(finding.rule));
    group = group.elements(excerpts(first, texts, &mut notes));

    notes.extend(details(finding));
    if first.stale {
        notes.push(("stale", vec!["the source is newer than its class, so this line may be off".into()]));
    }
    if story.len() > 1 {
        notes.push(("also", other_places(story, if options.every_place { usize::MAX } else { MORE_PLACES })));
    }
    let fix = finding.fixes.first().and_then(|fix| Some((fix, patch(fix, texts)?)));
    let is_new = |help: &&String| {
        fix.as_ref().is_none_or(|(fix, _)| !help.to_lowercase().starts_with(&fix.title.to_lowercase()))
    };
    let help = finding.help.as_ref().filter(is_new).map(|help| Level::HELP.message(printable(help)));
    group = group.elements(notes.into_iter().map(|(heading, lines)| note(heading, lines))).elements(help);
    let fix = fix.map(|(fix, patch)| Level::HELP.primary_title(printable(&fix.title)).element(patch));
    [group].into_iter().chain(fix).collect()
}

/// The finding's line and those related to it. What has no source to show goes to `notes`.
fn excerpts<'a>(located: &'a Located, texts: &Texts, notes: &mut Vec<(&'static str, Vec<String>)>) -> Vec<Element<'a>> {
    let finding = &located.finding;
    let mut elements = Vec::new();
    let mut clusters: Vec<Vec<(&FileRange, AnnotationKind, &str)>> = Vec::new();
    let is_shown = |range: &&FileRange| excerpt(texts, &[range]).is_some();
    match located.range.as_ref().filter(is_shown) {
        Some(range) => clusters.push(vec![(range, AnnotationKind::Primary, &finding.label)]),
        None => {
            elements.push(Origin::path(place_of(located)).into());
            notes.extend((!finding.label.is_empty()).then(|| ("here", vec![printable(&finding.label).into_owned()])));
        }
    }
    for (related, (message, range)) in finding.related.iter().zip(located.related()).take(MOST_RELATED) {
        let Some(range) = range.filter(is_shown) else {
            let place = match related {
                Related::Code(place, _) => frame(place),
                Related::Build(range, _) => position(range),
            };
            notes.push(("see", vec![printable(&format!("{place}: {message}")).into_owned()]));
            continue;
        };
        let is_near =
            |other: &FileRange| other.file == range.file && other.start.line.abs_diff(range.start.line) < NEARBY;
        match clusters.iter_mut().find(|cluster| is_near(cluster[0].0)) {
            Some(cluster) => cluster.push((range, AnnotationKind::Context, message)),
            None => clusters.push(vec![(range, AnnotationKind::Context, message)]),
        }
    }
    for cluster in clusters {
        let ranges: Vec<&FileRange> = cluster.iter().map(|(range, ..)| *range).collect();
        let Some(Excerpt { source, line, spans }) = excerpt(texts, &ranges) else { continue };
        let marks = cluster.iter().zip(spans).map(|((_, kind, label), span)| {
            kind.span(span).label(Some(printable(label)).filter(|label| !label.is_empty()))
        });
        elements.push(Snippet::source(source).line_start(line).path(path_of(ranges[0])).annotations(marks).into());
    }
    elements
}

fn patch<'a>(fix: &'a Fix, texts: &Texts) -> Option<Snippet<'a, Patch<'a>>> {
    let Excerpt { source, line, mut spans } = excerpt(texts, &[&fix.range])?;
    let replacement: Vec<_> = fix.replacement.split('\n').map(|line| printable(line.trim_end_matches('\r'))).collect();
    let change = Patch::new(spans.pop()?, replacement.join("\n"));
    Some(Snippet::source(source).line_start(line).path(path_of(&fix.range)).patch(change))
}

/// Whole lines of one file. The renderer's time grows with what it is given, not with what it shows.
struct Excerpt {
    source: String,
    line: usize,
    spans: Vec<Range<usize>>,
}

fn excerpt(texts: &Texts, ranges: &[&FileRange]) -> Option<Excerpt> {
    let text = texts.get(&*ranges.first()?.file)?.as_ref()?;
    let line = ranges.iter().map(|range| range.start.line).min()?;
    let (start, end) = (text.line(line)?.start, text.line(ranges.iter().map(|range| range.end.line).max()?)?.end);
    let span =
        |range: &&FileRange| Some(text.offset(range.start)? - start..text.offset(range.end)?.checked_sub(start)?);
    // The renderer replaces the ASCII control characters, but not these.
    let source = text.content.get(start..end)?.replace(|letter| matches!(letter, '\u{80}'..='\u{9f}'), "¿");
    Some(Excerpt { source, line: line as usize, spans: ranges.iter().map(span).collect::<Option<_>>()? })
}

/// Each with its own headline, where that has not just been said.
fn other_places(story: &[&Located], most: usize) -> Vec<String> {
    let lead = &story[0].finding.summary;
    // Where not all fit, a new headline tells more than one more place of an old one.
    let mut repeats = FxHashMap::from_iter([(lead, 0)]);
    let mut ranked: Vec<(usize, &Located)> = (story[1..].iter())
        .map(|other| (*repeats.entry(&other.finding.summary).and_modify(|count| *count += 1).or_insert(0), *other))
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let left_out = ranked.len().saturating_sub(most);
    let mut others: Vec<&Located> = ranked.into_iter().take(most).map(|(_, other)| other).collect();
    others.sort_by_key(|other| (other.finding.summary != *lead, &other.finding.summary));
    let (mut lines, mut said) = (Vec::new(), lead);
    for other in others {
        let summary = &other.finding.summary;
        let headline = if summary == said { String::new() } else { format!(": {}", printable(summary)) };
        let is_here = other.range.is_some() && other.range == story[0].range;
        lines.push(if is_here { format!("here{headline}") } else { format!("at {}{headline}", place_of(other)) });
        said = summary;
    }
    lines.extend((left_out > 0).then(|| format!("and {} (--all lists them)", counted(left_out, "more place"))));
    lines
}

fn place_of(located: &Located) -> String {
    printable(&located.range.as_ref().map_or_else(|| frame(&located.finding.place), position)).into_owned()
}

fn position(range: &FileRange) -> String {
    format!("{}:{}:{}", shown(&range.file), range.start.line, range.start.column)
}

fn path_of(range: &FileRange) -> String {
    printable(&shown(&range.file)).into_owned()
}
