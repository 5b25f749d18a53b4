//! The Load section: the loaders asked, the jar that wins, the copies that lose, and the supertypes.

use super::Section;
use crate::classfile::descriptor::{dotted, package_of};
use crate::report::shown;
use crate::rules::names::{count, jdk_name, origin_name};
use crate::vm::load::{Loader, LoaderId, Origin};
use crate::vm::{Class, Vm};

pub(super) fn section(vm: &Vm, loader: LoaderId, name: &str) -> Section {
    let is_alone = vm.program.loaders.len() < 2;
    let mut section =
        Section::new(if is_alone { "Load".into() } else { format!("Load, by '{}'", vm.loader(loader).name) });
    let found = vm.locate(loader, name);
    if let Some(module) = vm.modules.owner_of(package_of(name)).map(|id| vm.modules.get(id)) {
        let holder = &vm.loader(module.loader).name;
        section.add("asked", format!("'{holder}', in the module {} alone, which holds the package", module.info.name));
    } else {
        for asked in vm.search_order_for(loader, name) {
            let has_it = matches!(found, Some((_, Origin::Path(holder, _))) if holder == asked.id);
            let verdict = if has_it { "found" } else { "not there" };
            section.add("asked", format!("'{}' ({}): {verdict}", asked.name, holdings(vm, asked)));
            if has_it {
                break;
            }
        }
    }
    if let Some((_, winner)) = found {
        section.add("from", source(vm, winner));
        let dependency = vm.declaration_of(winner).and_then(|entry| entry.dependency.as_ref());
        let via = dependency.filter(|it| !it.via.is_empty()).map(|it| it.via.join(" > "));
        section.lines.extend(via.map(|via| ("pulled in by", via)));
        let copies = vm.copies(loader, name).map(|(holder, found)| Origin::Path(holder, found));
        for copy in copies.filter(|&copy| copy != winner) {
            let bytes = |origin| vm.class_file(name, origin).ok().map(|file| file.bytes().to_vec());
            let kind = if bytes(copy) == bytes(winner) { "an identical" } else { "a different" };
            section.add("shadows", format!("{kind} copy in {}", source(vm, copy)));
        }
    }
    match vm.load(loader, name) {
        Ok(class) => describe(vm, vm.class(class), &mut section),
        Err(failure) => section.add_failure(vm, &failure),
    }
    section
}

/// "1 folder, 14 jars".
fn holdings(vm: &Vm, loader: &Loader) -> String {
    if loader.id.place().is_none() {
        return jdk_name(vm);
    }
    let folders = loader.path.slots().iter().filter(|slot| slot.entry.is_folder()).count();
    format!("{}, {}", count(folders, "folder"), count(loader.path.slots().len() - folders, "jar"))
}

fn source(vm: &Vm, origin: Origin) -> String {
    let Some(location) = vm.entry_of(origin).map(|entry| &entry.location) else { return jdk_name(vm) };
    let mut text = shown(&location.path);
    text.extend(location.inner.iter().map(|inner| format!("!/{inner}")));
    let dependency = vm.declaration_of(origin).and_then(|entry| entry.dependency.as_ref());
    match dependency {
        _ if matches!(origin, Origin::Supplied(_)) => text + " (standing in for what the host supplies)",
        _ if vm.is_own(origin) => text + " (own code)",
        Some(dependency) => format!("{text} ({}, scope {})", dependency.coordinates(), dependency.scope),
        None => text,
    }
}

fn describe(vm: &Vm, class: &Class, section: &mut Section) {
    let version = class.file.version;
    if version.major >= 49 {
        section.add("version", format!("{}.{} (Java {})", version.major, version.minor, version.major - 44));
    }
    let with_home = |class: &Class| format!("{} from {}", dotted(&class.name), origin_name(vm, class.origin));
    let superclasses = vm.superclasses(class.id).skip(1).filter(|it| it.superclass.is_some());
    section.lines.extend(superclasses.map(|it| ("extends", with_home(it))));
    let verb = if class.is_interface() { "extends" } else { "implements" };
    section.lines.extend(class.all_interfaces.iter().map(|&id| (verb, with_home(vm.class(id)))));
}
