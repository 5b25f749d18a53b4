//! `--format sarif`: SARIF 2.1.0, within what GitHub's code scanning takes.

use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::baseline::Key;
use super::words::{closing_line, frame, plain_message};
use super::{Located, Report, Repository, UNUSED_IGNORE, counted, printable};
use crate::project::{FileRange, Fix};
use crate::rules::{RULES, Severity};

/// GitHub refuses a run with more. The gravest come first.
const MOST_RESULTS: usize = 25_000;
const MOST_STEPS: usize = 100;
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

#[derive(Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    tool: Value,
    column_kind: &'static str,
    invocations: Value,
    /// Kept as text, which is a tenth the size of a tree.
    results: Vec<Box<RawValue>>,
}

pub fn write(report: &Report, repository: &Repository, out: &mut impl Write) -> io::Result<()> {
    let (kept, left_out) = report.findings.split_at(report.findings.len().min(MOST_RESULTS));
    let results = kept
        .par_iter()
        .zip(fingerprints(kept))
        .map(|(located, fingerprint)| to_raw_value(&result(located, fingerprint, repository)));
    let mut notifications = vec![json!({"level": "note", "message": message(&closing_line(report))})];
    if !left_out.is_empty() {
        let text = format!("{} did not fit into one run.", counted(left_out.len(), "finding"));
        notifications.push(json!({"level": "warning", "message": message(&text)}));
    }
    let run = Run {
        tool: json!({"driver": {"name": "dryload", "version": env!("CARGO_PKG_VERSION"), "rules": rules()}}),
        column_kind: "unicodeCodePoints",
        invocations: json!([{"executionSuccessful": true, "toolExecutionNotifications": notifications}]),
        results: results.collect::<Result<_, _>>()?,
    };
    let log = Log { schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] };
    serde_json::to_writer(&mut *out, &log)?;
    writeln!(out)
}

fn rules() -> Vec<Value> {
    let describe = |name: &str, summary: &str, text: &str, fix: &str| {
        let first_paragraph = text.split("\n\n").next().unwrap_or(text).replace('\n', " ");
        let help = format!("{text}\n\n{fix}");
        json!({
            "id": name,
            "shortDescription": {"text": summary},
            "fullDescription": {"text": first_paragraph},
            "help": {"text": help, "markdown": help},
        })
    };
    let (summary, text) = ("an ignore that silences nothing", "No finding matches this ignore comment or table.");
    let unused = describe(UNUSED_IGNORE, summary, text, "Remove it, or correct what it names.");
    RULES.iter().map(|rule| describe(rule.name, rule.summary, rule.text, rule.fix)).chain([unused]).collect()
}

/// They survive moved lines. Those with equal hashes are numbered in order.
fn fingerprints(findings: &[Located]) -> Vec<String> {
    let mut seen = FxHashMap::<u32, u32>::default();
    let fingerprint = |located: &Located| {
        let Key { class, method, rule, subject } = Key::of(&located.finding);
        let hash = libdeflater::crc32([class, method.unwrap_or_default(), rule, subject].join("\0").as_bytes());
        format!("{hash:08x}:{}", seen.entry(hash).and_modify(|count| *count += 1).or_insert(1))
    };
    findings.iter().map(fingerprint).collect()
}

fn result(located: &Located, fingerprint: String, repository: &Repository) -> Value {
    let finding = &located.finding;
    let level = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    };
    let location = |range: &FileRange, text: &str| {
        let physical = json!({"artifactLocation": artifact(&range.file, repository), "region": region(range)});
        json!({"physicalLocation": physical, "message": message(&printable(text))})
    };
    // The first sentence becomes the alert's title.
    let text = plain_message(located).replacen('\n', ".\n", 1);
    let label = if finding.label.is_empty() { &finding.summary } else { &finding.label };
    let mut result = json!({
        "ruleId": finding.rule,
        "level": level,
        "message": message(&text),
        "locations": [location(located.range.as_ref().unwrap_or(&repository.fallback), label)],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    });

    let frames = finding.trace.iter().zip(&located.trace).filter_map(|(place, range)| Some((place, range.as_ref()?)));
    let mut steps: Vec<Value> =
        frames.take(MOST_STEPS).map(|(place, range)| json!({"location": location(range, &frame(place))})).collect();
    steps.reverse();
    if !steps.is_empty() {
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps}]}]);
    }
    let related = located.related().filter_map(|(text, range)| Some(location(range?, text)));
    result["relatedLocations"] = Value::from_iter(related.zip(1..).take(MOST_STEPS).map(|(mut location, id)| {
        location["id"] = json!(id);
        location
    }));
    result["fixes"] = finding.fixes.iter().map(|fix| change(fix, repository)).collect();
    result
}

fn change(fix: &Fix, repository: &Repository) -> Value {
    let replacement = json!({"deletedRegion": region(&fix.range), "insertedContent": {"text": fix.replacement}});
    let change = json!({"artifactLocation": artifact(&fix.range.file, repository), "replacements": [replacement]});
    json!({"description": message(&printable(&fix.title)), "artifactChanges": [change]})
}

fn artifact(file: &Path, repository: &Repository) -> Value {
    let path = repository.path(file);
    let scheme = if Path::new(&path).is_absolute() { "file:///" } else { "" };
    json!({"uri": format!("{scheme}{}", utf8_percent_encode(path.trim_start_matches('/'), IN_PATH))})
}

fn region(FileRange { start, end, .. }: &FileRange) -> Value {
    json!({"startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column})
}

/// Braces would be placeholders (§3.11.5), and brackets would be links (§3.11.6).
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]")})
}
