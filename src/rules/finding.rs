//! A finding as a rule words it: plain data that outlives the simulated JVM.
//!
//! Names here are binary names, with dots. `report` adds files and columns.

use serde::{Deserialize, Serialize};

use super::Place;
use crate::project::{FileRange, Fix};
use crate::vm::Throwable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    /// The headline, which names the cause.
    pub summary: String,
    /// The class at fault, with `#member` where a member is.
    pub subject: String,
    /// Findings of one rule with the same story have one root cause, such as one absent jar.
    pub story: String,
    pub throws: Option<Throwable>,
    pub place: Place,
    /// What to say under the token: "throws when Service's constructor reaches this line".
    pub label: String,
    /// From the throw outward.
    pub trace: Vec<Place>,
    /// Lines such as ("why", ...) and ("searched", ...).
    pub notes: Vec<(&'static str, String)>,
    pub related: Vec<Related>,
    pub help: Option<String>,
    /// The best one first.
    pub fixes: Vec<Fix>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Related {
    /// The other end of a cycle, a first use.
    Code(Place, String),
    /// The dependency's line in a build file.
    Build(FileRange, String),
}

impl Finding {
    pub fn new(rule: &'static str, severity: Severity, subject: String, summary: String, place: Place) -> Finding {
        Finding {
            rule,
            severity,
            summary,
            story: subject.clone(),
            subject,
            throws: None,
            place,
            label: String::new(),
            trace: Vec::new(),
            notes: Vec::new(),
            related: Vec::new(),
            help: None,
            fixes: Vec::new(),
        }
    }

    /// Adds a line such as ("why", ...), unless it is there already.
    pub fn note(&mut self, kind: &'static str, text: impl Into<String>) {
        let note = (kind, text.into());
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
