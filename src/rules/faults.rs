//! Gives each fault that own code can reach its severity, and hands it to the rule that words it.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Finding, Place, Severity, bad_service, class_not_found, init_throws, linkage, swallowed_error};
use crate::analysis::reach::{Anchor, Cause, Certainty, Evidence, Fault, Reach};
use crate::classfile::descriptor::dotted;
use crate::project::Packaging;
use crate::vm::{Thrown, Vm};

/// A longer path is cut above the own line.
const FRAMES_ABOVE: usize = 12;

pub fn findings(vm: &Vm, reach: &Reach, all: bool) -> Vec<Finding> {
    let (faults, swallowed) = reach.faults(all);
    let worded: Vec<(&Fault, Finding)> =
        faults.par_iter().filter_map(|fault| Some((fault, finding(vm, fault)?))).collect();

    // What own lines meet themselves needs no second report through a library, and a cause in a
    // library needs only its gravest.
    let mut gravest = FxHashMap::default();
    for (fault, finding) in &worded {
        let rank = gravest.entry((finding.rule, finding.subject.clone())).or_insert((Severity::Info, false));
        *rank = (finding.severity, fault.is_direct).max(*rank);
    }
    let mut told = FxHashSet::default();
    let mut is_news = |fault: &Fault, finding: &Finding| {
        if is_for_consumer(vm, fault) {
            return told.insert((finding.rule, finding.story.clone(), finding.place.source.clone()));
        }
        let throws = finding.throws.as_ref().map(ToString::to_string);
        fault.is_direct
            || gravest[&(finding.rule, finding.subject.clone())] == (finding.severity, false)
                && told.insert((finding.rule, finding.subject.clone(), throws))
    };
    let news = worded.into_iter().filter(|(fault, finding)| is_news(fault, finding)).map(|(_, finding)| finding);
    news.chain(swallowed.iter().filter_map(|swallowed| swallowed_error::finding(vm, swallowed))).collect()
}

fn finding(vm: &Vm, fault: &Fault) -> Option<Finding> {
    let (severity, place) = (severity(vm, fault), place(vm, &fault.anchor));
    let below = fault.trace.iter().position(|site| vm.class(site.method.class).own).unwrap_or(fault.trace.len());
    let trace = fault.trace.iter().take(below + FRAMES_ABOVE).map(|&site| Place::at(vm, site)).collect();
    let mut finding = match &fault.cause {
        Cause::Lookup(failure) if failure.is_absence() => {
            class_not_found::finding(vm, failure, severity, place, trace)?
        }
        Cause::Linkage(failure) | Cause::Lookup(failure) | Cause::Launch { failure, .. } => {
            linkage::finding(vm, failure, severity, place, trace)?
        }
        Cause::Provider(bad) => bad_service::finding(vm, bad, severity, place, trace),
        Cause::Death(death) => init_throws::at_use(vm, death, severity, place, trace),
    };
    match &fault.evidence {
        _ if !fault.is_reached => finding.note("reach", "no path from a main class is known to lead here"),
        Evidence::Wrong(why) if severity == Severity::Warning && is_absent_class(fault) => {
            finding.note("evidence", why)
        }
        Evidence::Optional if severity == Severity::Info => {
            finding.note("reach", "its jar treats this dependency as optional")
        }
        _ => {}
    }
    Some(finding)
}

fn severity(vm: &Vm, fault: &Fault) -> Severity {
    let severity = match fault.certainty {
        Certainty::Certain => Severity::Error,
        Certainty::Possible => Severity::Warning,
        Certainty::Remote => Severity::Info,
    };
    let limit = match fault.evidence {
        Evidence::CompileOnly { optional: true, .. } if is_for_consumer(vm, fault) => Severity::Info,
        _ if is_for_consumer(vm, fault) => Severity::Warning,
        // Nobody told us what the host has.
        _ if vm.program.packaging == Packaging::Hosted && is_absent_class(fault) && !fault.is_reached_from_main => {
            Severity::Warning
        }
        _ => Severity::Error,
    };
    severity.min(limit)
}

/// Whether a library uses a compile-only class that its consumer may well supply.
fn is_for_consumer(vm: &Vm, fault: &Fault) -> bool {
    vm.program.packaging == Packaging::Library
        && matches!(fault.evidence, Evidence::CompileOnly { .. })
        && !fault.is_reached_from_main
}

fn is_absent_class(fault: &Fault) -> bool {
    fault.cause.failure().is_some_and(|failure| matches!(failure.root(), Thrown::NoClass { .. }))
}

fn place(vm: &Vm, anchor: &Anchor) -> Place {
    match anchor {
        Anchor::Site(site) => Place::at(vm, *site),
        Anchor::Class { name, origin } => {
            let own = vm.is_own(*origin);
            let place =
                vm.class_file(name, *origin).map_or_else(|_| Place::default(), |file| Place::declared_in(&file, own));
            Place { class: dotted(name), own, ..place }
        }
    }
}
