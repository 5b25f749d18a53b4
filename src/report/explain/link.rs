//! The Link section: what the verifier loads, what does not resolve, and which methods are selected.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Section;
use crate::classfile::Invoke;
use crate::classfile::descriptor::dotted;
use crate::rules::names::{class_label, count, list_some, member_signature, origin_name, site_label};
use crate::vm::{Class, ClassId, Method, Site, Vm};

const SITES_SHOWN: usize = 3;

pub(super) fn section(vm: &Vm, id: ClassId) -> Section {
    let (class, mut section) = (vm.class(id), Section::new("Link"));
    if class.is_jdk() {
        section.add("verify", "not done: the JVM trusts the JDK's own classes");
    } else {
        verification(vm, class, &mut section);
        resolution(vm, class, &mut section);
    }
    if !class.is_interface() {
        selection(vm, class, &mut section);
    }
    section
}

fn verification(vm: &Vm, class: &Class, section: &mut Section) {
    match vm.link(class.id) {
        Ok(()) => section.add("verify", "passes"),
        Err(failure) => section.add_failure(vm, &failure),
    }
    let loads = vm.loaded_by_verifier(class.id).into_iter().map(|(id, site)| (vm.class(id), site));
    // Supertypes are loaded already, and the JDK's classes are always there.
    for (loaded, site) in loads.filter(|(it, _)| !it.is_jdk() && !vm.is_subtype(class.id, it.id)) {
        let (name, jar) = (dotted(&loaded.name), origin_name(vm, loaded.origin));
        section.add("verifier loads", format!("{name} from {jar}, for {}", site_label(vm, site)));
    }
    for absent in vm.absent_for_linking(class.id) {
        section.add("verifier lacks", format!("{}, for {}", dotted(&absent.name), site_label(vm, absent.site)));
    }
}

fn resolution(vm: &Vm, class: &Class, section: &mut Section) {
    let mut failures = BTreeMap::<String, Vec<String>>::new();
    for method in class.methods() {
        for (pc, instruction) in method.code().into_iter().flat_map(|code| code.instructions()) {
            let linked = vm.link_instruction(method, instruction);
            let outcome =
                linked.and_then(|it| it.initializes.filter(|&id| id != class.id).map_or(Ok(()), |id| vm.link(id)));
            if let Some(throwable) = outcome.err().and_then(|failure| vm.throwable(&failure)) {
                failures.entry(throwable.to_string()).or_default().push(site_label(vm, Site { method: method.id, pc }));
            }
        }
    }
    if failures.is_empty() {
        section.add("resolve", "every reference resolves");
    }
    for (throwable, mut sites) in failures {
        sites.dedup();
        section.add("unresolved", throwable);
        section.add("unresolved", format!("  in {}", list_some(&sites, SITES_SHOWN)));
    }
}

/// What a call of each inherited or interface method runs on an instance of exactly this class.
fn selection(vm: &Vm, class: &Class, section: &mut Section) {
    let mut seen = FxHashSet::default();
    let inherited = vm.supertypes(class.id).skip(1).flat_map(Class::methods).filter(Method::is_virtual);
    let (mut lines, mut untouched) = (Vec::new(), 0);
    for method in inherited.filter(|it| !it.flags().is_synthetic() && seen.insert((it.name(), it.descriptor()))) {
        let kind = if method.class.is_interface() { Invoke::Interface } else { Invoke::Virtual };
        let outcome = match vm.select(class.id, method.id, kind) {
            Ok(selected) if vm.class(selected.class).is_jdk() && selected.class != class.id => {
                untouched += 1;
                continue;
            }
            Ok(selected) if selected == method.id => "inherited".into(),
            Ok(selected) => format!("runs {}'s", class_label(&vm.class(selected.class).name)),
            Err(_) if class.flags.is_abstract() => "left to subclasses".into(),
            Err(failure) => format!("throws {}", class_label(failure.class_name(vm.jdk.release).unwrap_or_default())),
        };
        let (owner, signature) =
            (class_label(&method.class.name), member_signature(&class.name, method.name_and_type()));
        lines.push((method.name(), format!("{signature} of {owner}: {outcome}")));
    }
    lines.sort();
    section.lines.extend(lines.into_iter().map(|(_, line)| ("select", line)));
    if untouched > 0 {
        section.add("select", format!("{} of the JDK: inherited", count(untouched, "method")));
    }
}
