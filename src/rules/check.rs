//! Runs every rule on one program.

use anyhow::Result;
use rayon::prelude::*;

use super::{
    Finding, Focus, boot_layer, construction, duplicate_class, faults, initializers, package_conflict, receivers,
};
use crate::analysis::construct::{self, Screen};
use crate::analysis::orders;
use crate::analysis::reach::{OwnClass, Reach, own_classes};
use crate::analysis::receivers::is_suspect;
use crate::vm::init::Initializers;
use crate::vm::{ClassId, Vm};

/// What a pass covered, for the closing line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub programs: usize,
    pub own_classes: usize,
    pub jars: usize,
    pub initializers: usize,
    pub initializers_not_followed: usize,
}

/// `all` adds the `info` findings that lie in libraries. `is_last` says that the process is about to
/// end, so that freeing the tables would be time lost. `Err` means "could not check".
pub fn check(vm: &Vm, focus: Focus, all: bool, is_last: bool) -> Result<(Vec<Finding>, Coverage)> {
    let screen = Screen::new(vm);
    let (own, seen) = own_classes(vm, focus, |class| {
        let (hazards, suspect) = (construct::hazards(&screen, class), is_suspect(vm, class).then_some(class.id));
        (!hazards.is_empty() || suspect.is_some()).then_some((hazards, suspect))
    });
    drop(screen);
    let suspects: Vec<ClassId> = seen.iter().filter_map(|(_, suspect)| *suspect).collect();
    let hazards = construct::distinct(seen.into_iter().flat_map(|(hazards, _)| hazards).collect());

    let initializers = Initializers::new(vm);
    let linked = own.iter().filter_map(OwnClass::linked);
    let initialized: Vec<ClassId> = linked.filter(|&class| vm.class(class).initializer().is_some()).collect();
    // Parts of the graph are built on one thread, so the others run own initializers meanwhile.
    let (reach, (trips, initializers_not_followed)) =
        rayon::join(|| Reach::new(&initializers, own, focus, all), || orders::trips(&initializers, &initialized));
    let reach = reach?;
    // Each has parts that run on one thread, and the others fill those gaps.
    let rules: [&(dyn Fn() -> Vec<Finding> + Sync); _] = [
        &|| faults::findings(vm, &reach, all),
        &|| package_conflict::findings(vm, &reach),
        &|| boot_layer::findings(vm),
        &|| duplicate_class::findings(vm, focus, all),
        &|| receivers::findings(&initializers, &reach, &suspects),
        &|| construction::findings(vm, &reach, &hazards),
    ];
    let (survey, mut findings): (_, Vec<Finding>) = rayon::join(
        || orders::survey(&initializers, &trips, &reach, focus),
        || rules.par_iter().flat_map_iter(|rule| rule()).collect(),
    );
    initializers::add_findings(vm, &reach, &survey, &mut findings);
    vm.completeness()?;
    let coverage = Coverage { initializers: initialized.len(), initializers_not_followed, ..Coverage::default() };
    if is_last {
        std::mem::forget((survey, trips, reach));
        std::mem::forget(initializers);
    }
    Ok((findings, coverage))
}
