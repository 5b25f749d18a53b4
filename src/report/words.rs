//! Wording that the formats share.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indicatif::HumanCount;

use super::{Located, Report, counted};
use crate::classfile::descriptor::simple_name;
use crate::rules::{Finding, Place, Severity};
use crate::vm::Throwable;

/// A throwable's message may be any string that the program can build.
const LONGEST_MESSAGE: usize = 1000;
const MOST_CAUSES: usize = 8;
/// How many frames are kept at each end of a long trace, and around the first one of own code.
const KEPT_FRAMES: usize = 3;

/// A path as the user would type it: relative to the working folder if it lies below that.
pub fn shown(path: &Path) -> String {
    static WORKING_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());
    let below = path.strip_prefix(&*WORKING_FOLDER).ok().filter(|below| !below.as_os_str().is_empty());
    below.unwrap_or(path).to_string_lossy().into_owned()
}

/// Spells out what would steer a terminal, start a new line or reverse the text's direction.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |letter: char| {
        letter.is_control() && letter != '\t' || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    // A fold has no branch, and so goes through many bytes at once.
    let is_plain = text.bytes().fold(true, |all, byte| all & (b' '..=b'~').contains(&byte));
    if is_plain || !text.contains(steers) {
        return text.into();
    }
    text.chars()
        .map(|letter| if steers(letter) { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}

/// A place as a stack trace shows it: `com.acme.Cart.total(Cart.java:12)`.
pub fn frame(place: &Place) -> String {
    let file = place.source.as_deref().and_then(|source| source.rsplit('/').next());
    let file = file.unwrap_or(if place.line.is_some() { simple_name(&place.class) } else { "Unknown Source" });
    match (&place.method, place.line) {
        (None, _) => place.class.clone(),
        (Some(method), Some(line)) => format!("{}.{method}({file}:{line})", place.class),
        (Some(method), None) => format!("{}.{method}({file})", place.class),
    }
}

/// What is said below the headline: each heading, with printable lines.
pub(super) fn details(finding: &Finding) -> Vec<(&'static str, Vec<String>)> {
    let throws = finding.throws.iter().map(|throwable| ("throws", throwable_lines(throwable)));
    let notes = finding.notes.iter().map(|(heading, text)| (*heading, lines(text).collect()));
    let adds_to_place = finding.trace.iter().any(|at| frame(at) != frame(&finding.place));
    throws.chain(notes).chain(adds_to_place.then(|| ("trace", trace_lines(&finding.trace)))).collect()
}

/// The whole finding as lines of plain text, for formats that show no source.
pub(super) fn plain_message(Located { finding, range, .. }: &Located) -> String {
    let mut all = vec![printable(&finding.summary).into_owned()];
    let help = finding.help.iter().map(|help| ("help", lines(help).collect()));
    for (heading, lines) in details(finding).into_iter().chain(help) {
        all.push(format!("{heading}: {}", lines.join("\n    ")));
    }
    all.extend(range.is_none().then(|| format!("in: {}", printable(&frame(&finding.place)))));
    all.join("\n")
}

/// No line starts with text from a class file, which a CI runner could take for a command.
fn lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().enumerate().map(|(nth, line)| format!("{}{}", if nth == 0 { "" } else { "| " }, printable(line)))
}

pub fn throwable_lines(throwable: &Throwable) -> Vec<String> {
    let mut all = Vec::new();
    for (depth, throwable) in std::iter::successors(Some(throwable), |it| it.cause.as_deref()).enumerate() {
        if depth == MOST_CAUSES {
            all.push("...".to_owned());
            break;
        }
        let mut text = format!("{}{throwable}", if depth == 0 { "" } else { "caused by " });
        if let Some((cut, _)) = text.char_indices().nth(LONGEST_MESSAGE) {
            text.replace_range(cut.., "...");
        }
        all.extend(lines(&text));
    }
    all
}

pub(super) fn trace_lines(trace: &[Place]) -> Vec<String> {
    let first_own = trace.iter().position(|frame| frame.own).unwrap_or(0);
    let is_kept =
        |at: usize| at < KEPT_FRAMES || at.abs_diff(first_own) < KEPT_FRAMES || trace.len() - at < KEPT_FRAMES;
    let places: Vec<usize> = (0..trace.len()).collect();
    let runs = places.chunk_by(|&left, &right| is_kept(left) == is_kept(right)).flat_map(|run| match run {
        [first, _, _, ..] if !is_kept(*first) => vec![format!("... {}", counted(run.len(), "more frame"))],
        _ => run.iter().map(|&at| format!("at {}", printable(&frame(&trace[at])))).collect(),
    });
    runs.collect()
}

/// What was found, and what was covered.
pub(super) fn closing_line(report: &Report) -> String {
    let kinds = [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Info, "info finding")];
    let counts = kinds.into_iter().map(|(severity, noun)| (report.count(severity), noun));
    let found: Vec<String> = counts.filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)).collect();
    let found = if found.is_empty() { "No findings".to_owned() } else { found.join(", ") };

    let hidden = [(report.ignored, "ignored"), (report.baselined, "in the baseline")].into_iter();
    let hidden =
        hidden.filter(|(count, _)| *count > 0).map(|(count, why)| format!("{} {why}", HumanCount(count as u64)));
    let hidden = hidden.collect::<Vec<_>>().join(", ");
    let hidden = if hidden.is_empty() { hidden } else { format!(" ({hidden})") };

    let covered = report.coverage;
    let unfollowed = match covered.initializers_not_followed {
        0 => String::new(),
        count => format!(", of which {} could not be followed to the end", HumanCount(count as u64)),
    };
    // An initializer is run, and counted, in each program that has it.
    let programs =
        if covered.programs > 1 { format!(", in {}", counted(covered.programs, "program")) } else { String::new() };
    let (classes, jars) = (counted(covered.own_classes, "own class"), counted(covered.jars, "jar"));
    format!(
        "{found}{hidden}. Checked {classes}, {jars} and {}{unfollowed}{programs}.",
        counted(covered.initializers, "initializer")
    )
}
