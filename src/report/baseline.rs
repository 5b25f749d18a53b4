//! Findings that a team has accepted for now.
//!
//! The file is JSON with one sorted entry a line, so that it diffs and merges well. Users keep it:
//! every later release must read version 1.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Report, UNUSED_IGNORE};
use crate::project::files;
use crate::rules::{Finding, Severity};

const VERSION: u32 = 1;

/// The gravest severity that was accepted for each key.
pub struct Baseline(BTreeMap<Key, Severity>);

/// What a finding is known by, wherever its line moves.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Key {
    pub class: String,
    pub method: Option<String>,
    pub rule: String,
    pub subject: String,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    key: Key,
    severity: Severity,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
}

#[derive(Deserialize)]
struct Body {
    findings: Vec<Entry>,
}

impl Key {
    pub fn of(finding: &Finding) -> Key {
        // Compilers number lambdas and anonymous classes in order, so a new one renames the others.
        let unnumbered = |name: &str| {
            let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
            name.split('$').map(|part| if is_number(part) { "" } else { part }).collect::<Vec<_>>().join("$")
        };
        Key {
            class: unnumbered(&finding.place.class),
            method: finding.place.method.as_deref().map(unnumbered),
            rule: finding.rule.to_owned(),
            subject: unnumbered(&finding.subject),
        }
    }
}

impl Baseline {
    pub fn of(report: &Report) -> Baseline {
        let findings = report.findings.iter().map(|located| &located.finding).filter(|it| it.rule != UNUSED_IGNORE);
        findings.map(|finding| Entry { key: Key::of(finding), severity: finding.severity }).collect()
    }

    pub fn read(file: &Path) -> Result<Baseline> {
        let name = file.display();
        let text = std::fs::read_to_string(file).with_context(|| format!("cannot read the baseline {name}"))?;
        let text = text.trim_start_matches('\u{feff}');
        let damaged = || format!("the baseline {name} is damaged (restore it, or replace it with --write-baseline)");
        let Header { version } = serde_json::from_str(text).with_context(damaged)?;
        ensure!(
            version <= VERSION,
            "the baseline {name} has version {version}, and this dryload reads up to {VERSION}"
        );
        Ok(serde_json::from_str::<Body>(text).with_context(damaged)?.findings.into_iter().collect())
    }

    pub fn write(&self, file: &Path) -> Result<()> {
        self.replace(file).with_context(|| format!("cannot write the baseline {}", file.display()))
    }

    fn replace(&self, file: &Path) -> Result<()> {
        let entry = |(key, &severity): (&Key, _)| serde_json::to_string(&Entry { key: key.clone(), severity });
        let lines = self.0.iter().map(|pair| Ok(format!("\n    {}", entry(pair)?))).collect::<Result<Vec<_>>>()?;
        let text = format!("{{\n  \"version\": {VERSION},\n  \"findings\": [{}\n  ]\n}}\n", lines.join(","));
        // As in `--check --write-baseline app.jar`, where FILE was left out.
        let is_input = files::is_code(file) || files::is_build_file(file);
        ensure!(!is_input, "that is the name of an input; give the baseline its own");
        Ok(files::replace(file, text.as_bytes())?)
    }

    /// A finding that has become graver than it was accepted at stays in the report.
    pub fn subtract_from(&self, report: &mut Report) {
        let before = report.findings.len();
        report.findings.retain(|located| self.0.get(&Key::of(&located.finding)) < Some(&located.finding.severity));
        report.baselined += before - report.findings.len();
    }
}

impl FromIterator<Entry> for Baseline {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Baseline {
        let mut accepted = BTreeMap::new();
        for Entry { key, severity } in entries {
            accepted.entry(key).and_modify(|known: &mut Severity| *known = severity.max(*known)).or_insert(severity);
        }
        Baseline(accepted)
    }
}
