//! Runs every rule on one program.

use anyhow::Result;
use rayon::prelude::*;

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
    // Each has parts that run on one thread, which the others fill.
    let rules: [&(dyn Fn() -> Vec<Finding> + Sync); _] = [
        &|| faults::findings(vm, &reach, all),
        &|| package_conflict::findings(vm, &reach),
        &|| boot_layer::findings(vm),
        &|| duplicate_class::findings(vm, focus, all),
        &|| receivers::findings(&initializers, &reach),
        &|| construction::findings(vm, &reach),
    ];
    let (survey, mut findings): (_, Vec<Finding>) = rayon::join(
        || orders::survey(&initializers, &reach, focus),
        || rules.par_iter().flat_map_iter(|rule| rule()).collect(),
    );
    initializers::add_findings(vm, &reach, &survey, &mut findings);
    vm.completeness()?;
    let (initializers, initializers_not_followed) = (survey.initializers, survey.not_followed);
    Ok((findings, Coverage { initializers, initializers_not_followed, ..Coverage::default() }))
}
