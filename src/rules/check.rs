//! Runs every rule on one program.

use anyhow::Result;

use super::{
    Finding, Focus, boot_layer, construction, duplicate_class, faults, initializers, package_conflict, receivers,
};

use crate::analysis::orders;
use crate::analysis::reach::Reach;
use crate::vm::Vm;
use crate::vm::init::Initializers;

/// What a pass covered, for the closing line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub programs: usize,
    pub own_classes: usize,
    pub jars: usize,
    pub initializers: usize,
    pub initializers_not_followed: usize,
}

/// `all` adds the `info` findings that lie in libraries. `Err` means "could not check".
pub fn check(vm: &Vm, focus: Focus, all: bool) -> Result<(Vec<Finding>, Coverage)> {
    let initializers = Initializers::new(vm);

    let reach = Reach::new(&initializers, focus, all)?;
    let mut findings = faults::findings(vm, &reach, all);
    findings.extend(package_conflict::findings(vm, &reach));
    findings.extend(boot_layer::findings(vm));
    findings.extend(duplicate_class::findings(vm, focus, all));
    findings.extend(receivers::findings(&initializers, &reach));
    findings.extend(construction::findings(vm, &reach));
    let survey = orders::survey(&initializers, &reach, focus);
    initializers::add_findings(vm, &reach, &survey, &mut findings);
    vm.completeness()?;
    let (initializers, initializers_not_followed) = (survey.initializers, survey.not_followed);
    Ok((findings, Coverage { initializers, initializers_not_followed, ..Coverage::default() }))
}
