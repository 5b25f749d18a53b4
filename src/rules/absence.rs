//! Why a loader does not find a class: where else it is, if anywhere.

use std::ops::RangeInclusive;

use crate::classfile::descriptor::package_of;
use crate::classpath::Found;
use crate::project::Omitted;
use crate::vm::Vm;
use crate::vm::load::{LoaderId, Origin};

/// How far past the running release `META-INF/versions` is searched.
const RELEASES_AHEAD: u16 = 20;

pub enum Absence<'a> {
    /// The class path has it, but a module holds its package.
    ModulePackage {
        module: &'a str,
        copy: Origin,
    },
    UnresolvedModule(&'a str),
    /// A child or a sibling of the loader has it.
    OtherLoader(LoaderId, Origin),
    /// `file` is a versioned copy of the class, or of its user, in a jar that is not multi-release.
    NotMultiRelease {
        jar: String,
        file: String,
    },
    /// A multi-release jar has it only from this release on.
    NewerVersion {
        jar: String,
        release: u16,
    },
    CompileOnly(Origin),
    Omitted(&'a Omitted),
    DroppedFromJdk(RangeInclusive<u16>),
    /// Its package is the JDK's, and no earlier release is known to have had it.
    NotInJdk,
    /// This entry has other classes of its package.
    NotInPackage(Origin),
    Nowhere,
}

/// `user` is the class that refers to `name`.
pub fn absence<'a>(vm: &'a Vm, loader: LoaderId, name: &str, user: Option<&str>) -> Absence<'a> {
    let package = package_of(name);
    let owner = vm.modules.owner_of(package).map(|module| vm.modules.get(module));
    let on_path = |from| vm.copies(from, name).next().map(|(holder, found)| (holder, Origin::Path(holder, found)));
    if let (Some(module), Some((_, copy))) = (owner, on_path(loader)) {
        return Absence::ModulePackage { module: &module.info.name, copy };
    }
    if let Some(module) = vm.unresolved_module_with(name) {
        return Absence::UnresolvedModule(module);
    }
    if let Some((holder, copy)) = vm.program_loaders().find_map(|other| on_path(other.id)) {
        return Absence::OtherLoader(holder, copy);
    }
    if let Some(versioned) = versioned(vm, loader, name, user) {
        return versioned;
    }
    if let Some((omitted, ..)) = vm.omitted_copies(name).next() {
        return Absence::Omitted(omitted);
    }
    if let Some(found) = vm.compile_class_path().find_class(name).next() {
        return Absence::CompileOnly(Origin::Supplied(found));
    }
    if let Some(releases) = vm.earlier_releases(name, |_| true) {
        return Absence::DroppedFromJdk(releases);
    }
    let neighbour = neighbour(vm, loader, package);
    if owner.is_some_and(|module| module.is_jdk()) || name.starts_with("java/") || neighbour.is_some_and(Origin::is_jdk)
    {
        return Absence::NotInJdk;
    }
    neighbour.map_or(Absence::Nowhere, Absence::NotInPackage)
}

/// Some class of this package on the class path.
pub fn neighbour(vm: &Vm, loader: LoaderId, package: &str) -> Option<Origin> {
    let first = |asked: &crate::vm::load::Loader| {
        let slot = *asked.path.slots_with(package).first()?;
        Some(Origin::Path(asked.id, Found { slot, file: 0 }))
    };
    vm.search_order(loader).filter(|_| !package.is_empty()).find_map(first)
}

fn versioned<'a>(vm: &Vm, loader: LoaderId, name: &str, user: Option<&str>) -> Option<Absence<'a>> {
    let running = vm.jdk.release;
    let find = |class: &str, release: u16| {
        let file = format!("META-INF/versions/{release}/{class}.class");
        let entry = vm.resources(loader, &file).next()?.0.clone();
        Some((entry, file))
    };
    for class in [Some(name), user].into_iter().flatten() {
        if let Some((entry, file)) = (9..=running).rev().find_map(|release| find(class, release))
            && !entry.is_folder()
            && !entry.manifest.get("Multi-Release").is_some_and(|value| value.eq_ignore_ascii_case("true"))
        {
            return Some(Absence::NotMultiRelease { jar: entry.location.short_name(), file });
        }
    }
    (running + 1..=running + RELEASES_AHEAD)
        .find_map(|release| Some(Absence::NewerVersion { jar: find(name, release)?.0.location.short_name(), release }))
}
