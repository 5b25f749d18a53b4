//! Hands each hazard of an object's construction to its rule, and words what the two rules share.

use super::names::{class_label, default_of, site_label};
use super::{Finding, Place, Related, Rule, Severity, finalizer_escape, unconstructed_read};
use crate::analysis::construct::{DefaultRead, Hazard, Usage};
use crate::analysis::reach::{Certainty, Reach};
use crate::classfile::descriptor::dotted;
use crate::vm::{ClassId, Site, Throwable, Vm};

pub(super) fn findings(vm: &Vm, reach: &Reach, hazards: &[(ClassId, Hazard)]) -> Vec<Finding> {
    let finding = |(class, hazard): &(ClassId, Hazard)| {
        let mut finding = match hazard {
            Hazard::EarlyRead { read, constructor } => unconstructed_read::finding(vm, *class, read, *constructor),
            Hazard::HalfBuilt { read, throw } => finalizer_escape::half_built(vm, read, *throw),
            Hazard::Revives { trace } => finalizer_escape::revives(vm, *class, trace),
            Hazard::Breeds { class, trace } => finalizer_escape::breeds(vm, *class, trace),
        };
        if !vm.program.mains.is_empty()
            && reach.initialization_of(*class, None).is_none_or(|it| it == Certainty::Remote)
        {
            finding.severity = Severity::Info;
            finding.note("reach", "no path from a main class is known to lead here");
        }
        finding
    };
    hazards.iter().map(finding).collect()
}

/// A warning at the innermost own frame of `trace`.
pub(super) fn warning(vm: &Vm, rule: &Rule, subject: String, summary: String, trace: &[Site]) -> Finding {
    let trace: Vec<Place> = trace.iter().map(|&site| Place::at(vm, site)).collect();
    let place = trace.iter().find(|place| place.own).cloned().unwrap_or_default();
    Finding { trace, ..Finding::new(rule.name, Severity::Warning, subject, summary, place) }
}

/// A warning at a read that sees a default. `summary` is given the field's name and that default.
pub(super) fn at_read(vm: &Vm, rule: &Rule, read: &DefaultRead, summary: impl Fn(&str, &str) -> String) -> Finding {
    let field = vm.field(read.field);
    let default = default_of(field);
    let name = format!("{}.{}", class_label(&field.class.name), field.name());
    let subject = format!("{}#{}", dotted(&field.class.name), field.name());
    let mut finding = warning(vm, rule, subject, summary(&name, default), &read.trace);
    finding.label = format!("reads {default}");
    if let Usage::Throws { site, class } = read.usage {
        finding.throws = Some(Throwable { class: dotted(&vm.class(class).name), message: None, cause: None });
        finding.label += &match site.method == read.trace[0].method {
            true => ", and throws".into(),
            false => format!(", on which {} throws", site_label(vm, site)),
        };
    }
    relate(vm, read.assigned_at, format!("{} is assigned here", field.name()), &mut finding);
    finding
}

pub(super) fn relate(vm: &Vm, site: Site, text: String, finding: &mut Finding) {
    finding.related.extend(Some(Place::at(vm, site)).filter(|place| place.own).map(|place| Related::Code(place, text)));
}
