//! Gives a severity to each failure that an object's exact class leads to.

use super::{Finding, Place, Severity, linkage};
use crate::analysis::reach::{Certainty, Reach};
use crate::analysis::receivers::{Mismatch, mismatches};
use crate::vm::ClassId;
use crate::vm::init::Initializers;

pub(super) fn findings<'a>(
    initializers: &'a Initializers<'a>,
    reach: &Reach<'a>,
    suspects: &[ClassId],
) -> Vec<Finding> {
    let vm = initializers.vm;
    let finding = |Mismatch { failure, trace, is_certain }: Mismatch| {
        let site = *trace.iter().find(|site| vm.class(site.method.class).own)?;
        let thrown = vm.core_class(failure.class_name(vm.jdk.release)?).ok();
        let severity = match reach.certainty_of(*trace.last()?, thrown)? {
            Certainty::Remote => Severity::Info,
            Certainty::Certain if is_certain => Severity::Error,
            _ => Severity::Warning,
        };
        linkage::finding(
            vm,
            &failure,
            severity,
            Place::at(vm, site),
            trace.iter().map(|&it| Place::at(vm, it)).collect(),
        )
    };
    mismatches(initializers, reach, suspects).into_iter().filter_map(finding).collect()
}
