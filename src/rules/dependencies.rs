//! What a finding says about the jars that it involves: their coordinates, and who pulled them in.

use super::absence::neighbour;
use super::names::{class_label, jdk_name, origin_name, origin_of};
use super::{Finding, Related};
use crate::classfile::descriptor::{internal, package_of};
use crate::project::{Dependency, Omission, fixes};
use crate::vm::load::Origin;
use crate::vm::{Class, Vm};

pub fn dependency_of<'a>(vm: &Vm<'a>, origin: Origin) -> Option<&'a Dependency> {
    vm.declaration_of(origin)?.dependency.as_ref()
}

/// Tells how the build came by this jar, if it is known to.
pub fn introduce(vm: &Vm, origin: Origin, finding: &mut Finding) {
    if let Some(dependency) = dependency_of(vm, origin) {
        describe(dependency, finding);
    }
}

pub fn describe(dependency: &Dependency, finding: &mut Finding) {
    let name = dependency.coordinates();
    if !dependency.via.is_empty() {
        let through: Vec<&str> = dependency.via.iter().rev().map(String::as_str).collect();
        finding.note("origin", format!("{name} is pulled in by {}", through.join(", by ")));
    }
    if let Some(range) = &dependency.declared {
        let verb = if dependency.via.is_empty() { "declared" } else { "pulled in" };
        let related = Related::Build(range.clone(), format!("{name} is {verb} here"));
        if !finding.related.contains(&related) {
            finding.related.push(related);
        }
    }
}

/// Adds the edit that would make the program run with this version.
pub fn offer_version(vm: &Vm, wanted: Option<&Dependency>, finding: &mut Finding) {
    if let Some(wanted) = wanted {
        finding.fixes = vm.fixes_for(wanted.coordinates(), || Vec::from_iter(fixes::use_version(vm.program, wanted)));
    }
}

/// The other version that stands on the run-time class path in place of a compile-time jar.
pub fn deployed_version(vm: &Vm, compiled: Origin, class: &str) -> Option<Origin> {
    let deployed = vm.program_loaders().find_map(|loader| neighbour(vm, loader.id, package_of(class)))?;
    let is_same_artifact = match (dependency_of(vm, compiled), dependency_of(vm, deployed)) {
        (Some(ours), Some(theirs)) => (&ours.group, &ours.artifact) == (&theirs.group, &theirs.artifact),
        _ => without_version(&origin_name(vm, compiled)) == without_version(&origin_name(vm, deployed)),
    };
    is_same_artifact.then_some(deployed)
}

/// `guava` for `guava-33.0-jre.jar`.
fn without_version(jar: &str) -> &str {
    let mut dashes = jar.match_indices('-').map(|(at, _)| at);
    dashes.find(|at| jar[at + 1..].starts_with(|next: char| next.is_ascii_digit())).map_or(jar, |at| &jar[..at])
}

/// The story, notes and help for a class that is not as it was when its user was compiled.
pub fn blame_version(vm: &Vm, class: &Class, finding: &mut Finding) {
    let (name, jar) = (class_label(&class.name), origin_name(vm, class.origin));
    let location = |origin| vm.entry_of(origin).map(|entry| &entry.location);
    let compiled = vm.compile_class_path().find_class(&class.name).next().map(Origin::Supplied);
    let shadowed = vm.copies(class.loader, &class.name).nth(1).map(|(loader, found)| Origin::Path(loader, found));
    let (why, help) = if class.is_jdk() {
        let jdk = jdk_name(vm);
        (format!("the code was built against another JDK than {jdk}"), format!("use code that was built for {jdk}"))
    } else if let Some(other) = shadowed.map(|origin| origin_name(vm, origin)) {
        (
            format!("{name} comes from {jar}, which shadows the copy in {other}"),
            format!("keep only one of {jar} and {other}"),
        )
    } else if let Some(other) = compiled.filter(|&it| location(it) != location(class.origin)) {
        offer_version(vm, dependency_of(vm, other), finding);
        let other = origin_name(vm, other);
        (
            format!("the code was compiled against {other}, but runs with {jar}"),
            format!("run with {other}, or compile against {jar}"),
        )
    } else if let Some(conflict) = conflict(vm, class.origin, finding) {
        conflict
    } else {
        (format!("{name} comes from {jar}, and its user was compiled against another version"), rebuild(finding, &jar))
    };
    finding.note("why", why);
    finding.help = Some(help);
    finding.story = jar;
    introduce(vm, class.origin, finding);
}

/// The reason and the help, if this jar won a version conflict. Losers that the code at fault asked for come first.
pub fn conflict(vm: &Vm, winner: Origin, finding: &mut Finding) -> Option<(String, String)> {
    let won = dependency_of(vm, winner)?;
    let user = finding.trace.first().and_then(|frame| dependency_of(vm, origin_of(vm, &internal(&frame.class))?));
    let lost = vm.program.omitted.iter().filter(|it| matches!(it.reason, Omission::LostConflict(_)));
    let losers = lost.map(|it| &it.dependency).filter(|it| (&it.group, &it.artifact) == (&won.group, &won.artifact));
    let loser = losers.min_by_key(|loser| loser.via.last().cloned() != user.map(Dependency::coordinates))?;
    describe(loser, finding);
    offer_version(vm, Some(loser), finding);
    Some((
        format!("{} {} won a version conflict over {}", won.artifact, won.version, loser.version),
        format!("pin {} to a version that suits all of its users, such as {}", won.artifact, loser.version),
    ))
}

/// The help where nothing tells which version the user of `jar` wants.
pub fn rebuild(finding: &Finding, jar: &str) -> String {
    match finding.trace.first().filter(|frame| !frame.own) {
        Some(frame) => format!("use the version of {jar} that {} was built against", class_label(&frame.class)),
        None => format!("compile the code again, against {jar}"),
    }
}
