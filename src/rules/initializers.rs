//! Hands what goes wrong under own initializers to the rules that word it, and holds the words they share.

use rayon::prelude::*;

use super::names::{class_label, default_of, method_label};
use super::{Finding, Place, Related, Severity, init_cycle, init_deadlock, init_fragile, init_order, init_throws};
use crate::analysis::orders::{Access, Early, Link, Survey};
use crate::analysis::reach::{Certainty, Reach};
use crate::classfile::descriptor::dotted;
use crate::classfile::{Instruction, Invoke};
use crate::vm::init::{Death, Known};
use crate::vm::{ClassId, FieldId, Method, Site, Throwable, Vm};

/// A trace is cut after this many frames.
const MOST_FRAMES: usize = 256;
/// How many steps of a cycle, other fields or other places a finding names.
pub(super) const MOST_TOLD: usize = 6;

pub(super) struct Teller<'t, 'a> {
    pub vm: &'a Vm<'a>,
    pub reach: &'t Reach<'a>,
}

/// Adds to `findings`, and takes from them what has the same root cause as one of its own.
pub fn add_findings<'a>(vm: &'a Vm<'a>, reach: &Reach<'a>, survey: &Survey, findings: &mut Vec<Finding>) {
    let teller = &Teller { vm, reach };
    let mut throws: Vec<Finding> = survey.casualties.par_iter().map(|it| init_throws::finding(teller, it)).collect();
    throws.iter_mut().for_each(|finding| init_throws::absorb(finding, findings));
    findings.append(&mut throws);
    findings.par_extend(survey.fragilities.par_iter().map(|it| init_fragile::finding(teller, it)));
    findings.par_extend(survey.misorders.par_iter().map(|it| init_order::finding(teller, it)));
    findings.par_extend(survey.cycles.par_iter().map(|it| init_cycle::finding(teller, it)));
    findings.par_extend(survey.deadlocks.par_iter().map(|it| init_deadlock::finding(teller, it)));
}

impl Teller<'_, '_> {
    pub fn class(&self, class: ClassId) -> String {
        class_label(&self.vm.class(class).name)
    }

    /// `Pool.limit`.
    pub fn field(&self, field: FieldId) -> String {
        format!("{}.{}", self.class(field.class), self.vm.field(field).name())
    }

    pub fn subject(&self, class: ClassId) -> String {
        dotted(&self.vm.class(class).name)
    }

    pub fn field_subject(&self, field: FieldId) -> String {
        format!("{}#{}", self.subject(field.class), self.vm.field(field).name())
    }

    /// The innermost frame that the user wrote.
    pub fn written(&self, stack: &[Site]) -> Option<Site> {
        let is_written = |site: &Site| {
            let method = self.vm.method(site.method);
            let is_generated = method.class.flags.is_synthetic()
                || method.flags().is_synthetic() && !method.name().contains("lambda")
                || is_property_getter(method)
                || method.class.flags.is_enum()
                    && method.flags().is_static()
                    && matches!(method.name(), "values" | "valueOf");
            method.class.own && !is_generated
        };
        stack
            .iter()
            .copied()
            .find(is_written)
            .or_else(|| stack.iter().copied().find(|it| self.vm.class(it.method.class).own))
    }

    /// That frame's place, or else the declaration of `class`.
    pub fn place(&self, stack: &[Site], class: ClassId) -> Place {
        self.written(stack).map_or_else(|| Place::declaration(self.vm, class), |site| Place::at(self.vm, site))
    }

    pub fn trace(&self, stack: &[Site]) -> Vec<Place> {
        stack.iter().take(MOST_FRAMES).map(|&site| Place::at(self.vm, site)).collect()
    }

    /// Adds a related place in own code, unless the finding marks that spot already.
    pub fn relate(&self, finding: &mut Finding, site: Option<Site>, message: String) {
        let Some(place) = site.map(|site| Place::at(self.vm, site)).filter(|place| place.own) else { return };
        let is_marked = |related: &Related| matches!(related, Related::Code(other, _) if *other == place);
        if place != finding.place && !finding.related.iter().any(is_marked) {
            finding.related.push(Related::Code(place, message));
        }
    }

    /// Lowers a finding to what is known of the class's use. `death` is what its users would have to handle.
    pub fn grade(&self, finding: &mut Finding, class: ClassId, death: Option<&Death>) {
        let (limit, why) = match self.reach.initialization_of(class, death.map(|death| death.throwable_class)) {
            Some(Certainty::Certain) => return,
            Some(Certainty::Possible) => (Severity::Warning, "no path that is sure to be taken leads to a use of"),
            Some(Certainty::Remote) => (Severity::Info, "no path from a main class is known to lead to"),
            None if death.is_some() => (Severity::Info, "a handler or a condition guards each use of"),
            None => (Severity::Info, "a condition that is false here guards each use of"),
        };
        if finding.severity > limit {
            finding.severity = limit;
            finding.note("reach", format!("{why} {}", self.class(class)));
        }
    }

    /// The second half of the story: a class whose initializer threw is never tried again (JVMS 25 §5.5, step 5).
    pub fn tell_death(&self, finding: &mut Finding, class: ClassId, death: &Death) {
        finding.throws = Some(death.throwable.clone());
        finding.trace = self.trace(&death.trace);
        finding.note("then", later_uses(self.vm, class));
    }

    pub fn relate_first_uses(&self, finding: &mut Finding, class: ClassId) {
        let companion = format!("{}$Companion", self.vm.class(class).name);
        let sites =
            self.reach.first_uses(class).into_iter().filter(|it| *self.vm.class(it.method.class).name != *companion);
        let mut uses: Vec<Place> = sites.map(|it| Place::at(self.vm, it)).collect();
        uses.sort();
        uses.dedup_by(|next, last| (&next.class, &next.method) == (&last.class, &last.method));
        let message = || format!("this use of {} can be the first", self.class(class));
        finding.related.extend(uses.into_iter().take(MOST_TOLD / 2).map(|place| Related::Code(place, message())));
    }

    /// "reads Pool.limit while it is still 0".
    pub fn access(&self, early: &Early) -> String {
        let field = self.field(early.field);
        match &early.access {
            Access::Read if self.is_enum_table(early) => {
                format!("asks for the constants of {} while they are being built", self.class(early.field.class))
            }
            Access::Read => format!("reads {field} while it is still {}", default_of(self.vm.field(early.field))),
            Access::Write(lost) => format!("sets {field} to {}, which is then lost", lost.text),
        }
    }

    /// Whether the field is the array behind an enum's `values()`.
    pub fn is_enum_table(&self, early: &Early) -> bool {
        let field = self.vm.field(early.field);
        field.class.flags.is_enum() && field.flags().is_synthetic() && field.name().ends_with("VALUES")
    }

    /// The method that makes an early access.
    pub fn accessor(&self, early: &Early) -> String {
        let site = self.written(&early.stack).or(early.stack.first().copied());
        site.map_or_else(|| self.class(early.field.class), |site| method_label(self.vm, site.method))
    }

    pub fn relate_assignment(&self, finding: &mut Finding, early: &Early) {
        let name = self.vm.field(early.field).name();
        let value = early
            .assigned
            .as_ref()
            .filter(|it| !matches!(it.known, None | Some(Known::Object(_))))
            .map(|value| &value.text);
        let message = match (&early.access, value) {
            _ if self.is_enum_table(early) => return,
            (Access::Read, Some(value)) => format!("{name} becomes {value} only here"),
            (Access::Read, None) => format!("{name} is assigned only here"),
            (Access::Write(_), Some(value)) => format!("this runs later, and sets {name} to {value}"),
            (Access::Write(_), None) => format!("this runs later, and sets {name} again"),
        };
        self.relate(finding, Some(early.assignment), message);
    }

    /// Adds a numbered note for each step around a ring, and marks each request. `last` closes the ring.
    pub fn tell_ring(&self, finding: &mut Finding, ring: &[Link], last: String) {
        let Some(first) = ring.first() else { return };
        finding.notes.push(("step", format!("1. {} is used first, and starts to initialize", self.class(first.class))));
        let pairs = ring.len() - 1;
        for (nth, pair) in ring.windows(2).enumerate() {
            let (asker, asked, number) = (self.class(pair[0].class), self.class(pair[1].class), nth + 2);
            if (MOST_TOLD - 1..pairs - 1).contains(&nth) && pairs > MOST_TOLD + 1 {
                finding.note("step", format!("... {} more classes, each needed by the one before", pairs - MOST_TOLD));
                continue;
            }
            let Some(request) = &pair[1].request else {
                finding.notes.push((
                    "step",
                    format!("{number}. {asked} is a supertype of {asker}, so its initializer runs first"),
                ));
                continue;
            };
            let site = self.written(request);
            let line = site.and_then(|site| Place::at(self.vm, site).line).map(|line| format!(" (line {line})"));
            let code =
                site.map_or_else(|| format!("{asker}'s static initializer"), |it| method_label(self.vm, it.method));
            finding.notes.push(("step", format!("{number}. {code}{} needs {asked}", line.unwrap_or_default())));
            self.relate(finding, site, format!("{asker} stops here to initialize {asked}"));
        }
        finding.notes.push(("step", format!("{}. {last}", ring.len() + 1)));
    }
}

/// Kotlin and Scala read a `val` through a method that their compilers write.
fn is_property_getter(method: Method) -> bool {
    let is_java = method.class.file.source_file().is_none_or(|name| name.ends_with(".java"));
    let mut instructions = method.code().into_iter().flat_map(|code| code.instructions()).map(|it| it.1);
    let is_getter = matches!(
        (instructions.next(), instructions.next()),
        (Some(Instruction::GetStatic(_) | Instruction::Invoke(Invoke::Static, _)), Some(Instruction::Return(Some(_))))
    );
    !is_java && is_getter
}

pub(super) fn later_uses(vm: &Vm, class: ClassId) -> String {
    let name = dotted(&vm.class(class).name);
    format!("each later use throws java.lang.NoClassDefFoundError: Could not initialize class {name}")
}

/// What the initializer's code threw: `NumberFormatException`, not the error that wraps it.
pub(super) fn thrown_name(throwable: &Throwable) -> String {
    let is_wrapper = throwable.class == "java.lang.ExceptionInInitializerError";
    class_label(&throwable.cause.as_deref().filter(|_| is_wrapper).unwrap_or(throwable).class)
}
