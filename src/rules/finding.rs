//! A finding as a rule words it: plain data that outlives the simulated JVM.
//!
//! Names here are binary names, with dots. `report` adds files and columns.

use serde::Serialize;

use crate::classfile::descriptor::{dotted, package_of};
use crate::project::{FileRange, Fix};
use crate::vm::{ClassId, Site, Throwable, Vm};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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

/// A place in a class file.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub class: String,
    /// `None` for the class's declaration.
    pub method: Option<String>,
    /// The source's path below a source root, going by the package and `SourceFile`.
    pub source: Option<String>,
    pub line: Option<u32>,
    /// Identifiers to underline, the best first; in a declaration, the name of a supertype or member.
    pub tokens: Vec<String>,
    pub own: bool,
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
}

impl Place {
    /// A class's declaration.
    pub fn declaration(vm: &Vm, class: ClassId) -> Place {
        let class = vm.class(class);
        let source = class.file.source_file().map(|file| match package_of(&class.name) {
            "" => file.to_owned(),
            package => format!("{package}/{file}"),
        });
        Place { class: dotted(&class.name), source, own: class.own, ..Place::default() }
    }

    /// An instruction.
    pub fn at(vm: &Vm, site: Site) -> Place {
        let method = vm.method(site.method);
        Place {
            method: Some(method.name().to_owned()),
            line: method.code().and_then(|code| code.line_at(site.pc)).map(u32::from),
            ..Place::declaration(vm, site.method.class)
        }
    }
}
