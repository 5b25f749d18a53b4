//! Own code that some framework is likely to use, going by annotations and resources that name it.
//!
//! These matter only with a main class. Without one, all own code is a root.

use super::frameworks;
use super::graph::{Node, Strength};
use super::scan::Scan;
use crate::analysis::flow::as_class_name;
use crate::classfile::descriptor::class_of;
use crate::classfile::{Annotation, ElementValue};
use crate::vm::load::LoaderId;
use crate::vm::{Class, Vm};

const CONFIGURATION: [&str; 6] = [".xml", ".properties", ".json", ".yaml", ".yml", ".conf"];

/// What the annotations of an instantiated class lead to, such as the subcommands of a command.
pub fn annotated(vm: &Vm, class: &Class, scan: &mut Scan) {
    let mut lead = |name: &str, strength| make(vm, class.loader, name, strength, scan);
    class.file.annotations().iter().flat_map(literals).for_each(|name| lead(name, Strength::Sure));
    for field in class.fields() {
        let annotations = field.annotations();
        let injected = class_of(field.descriptor()).filter(|_| !annotations.is_empty());
        annotations.iter().flat_map(literals).chain(injected).for_each(|name| lead(name, Strength::Loose));
    }
    for method in class.methods().filter(|method| method.code().is_some()) {
        let annotations = method.annotations();
        if annotations.iter().any(|it| !it.class.starts_with("java/lang/")) && frameworks::is_method_enabled(vm, method)
        {
            scan.leads(Node::Method(method.id), Strength::Loose);
        }
    }
}

/// The own classes whose names stand in own configuration files.
pub fn configured(vm: &Vm, scan: &mut Scan) {
    for (loader, spec) in vm.program_loaders().zip(&vm.program.loaders) {
        for slot in loader.path.slots().iter().filter(|slot| slot.listed.is_some_and(|place| spec.entries[place].own)) {
            let files = slot.entry.files().filter(|(_, name)| {
                CONFIGURATION.iter().any(|end| name.ends_with(end)) && !name.starts_with("META-INF/maven/")
            });
            for bytes in files.filter_map(|(file, _)| slot.entry.read(file).ok()) {
                let text = String::from_utf8_lossy(&bytes);
                let words = text.split(|letter: char| !letter.is_alphanumeric() && !"._$".contains(letter));
                for name in words.filter_map(as_class_name) {
                    make(vm, loader.id, &name, Strength::Loose, scan);
                }
            }
        }
    }
}

fn make(vm: &Vm, loader: LoaderId, name: &str, strength: Strength, scan: &mut Scan) {
    let is_own = vm.locate(loader, name).is_some_and(|(_, origin)| vm.is_own(origin));
    if is_own
        && let Ok(class) = vm.load(loader, name)
        && frameworks::is_enabled(vm, vm.class(class))
    {
        scan.leads(Node::Reflected(class), strength);
    }
}

fn literals<'a>(annotation: &Annotation<'a>) -> Vec<&'a str> {
    let mut pending: Vec<&ElementValue> = annotation.elements.iter().map(|element| &element.1).collect();
    let mut names = Vec::new();
    while let Some(value) = pending.pop() {
        match value {
            ElementValue::Class(literal) => names.extend(class_of(literal)),
            ElementValue::Array(values) => pending.extend(values),
            ElementValue::Annotation(nested) => names.extend(literals(nested)),
            _ => {}
        }
    }
    names
}
