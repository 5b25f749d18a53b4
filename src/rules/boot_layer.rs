//! Words what keeps the JVM from building its boot layer, under `missing-class` and `package-conflict`.

use super::{Finding, Place, Severity, missing_class, package_conflict};
use crate::classfile::descriptor::dotted;
use crate::vm::load::{LayerFault, Module, ModuleId};
use crate::vm::{Throwable, Vm};

const FIND_EXCEPTION: &str = "java/lang/module/FindException";

pub fn findings(vm: &Vm) -> Vec<Finding> {
    vm.modules.faults.iter().map(|fault| finding(vm, fault)).collect()
}

fn finding(vm: &Vm, fault: &LayerFault) -> Finding {
    let new = |rule, subject: &str, summary, throws, help| Finding {
        throws: Some(throws),
        help: Some(help),
        label: "the JVM does not start".into(),
        ..Finding::new(rule, Severity::Error, subject.into(), summary, place(vm, subject))
    };
    match fault {
        LayerFault::NoModule { name, by } => {
            let required = by.as_ref().map(|by| format!(", required by {by}")).unwrap_or_default();
            let throws = Throwable::new(FIND_EXCEPTION, format!("Module {name} not found{required}"));
            let summary = match by {
                Some(by) => format!("the module {name}, which {by} requires, is not on the module path"),
                None => format!("the root module {name} is not on the module path"),
            };
            let help = format!("put {name} on the module path; if it is optional, use `requires static`");
            new(missing_class::RULE.name, name, summary, throws, help)
        }
        LayerFault::SplitPackage { package, modules } => {
            let (package, [one, other]) = (dotted(package), modules.map(|id| vm.modules.get(id)));
            let is_exported = |module: &Module| {
                module.automatic || module.info.exports.iter().any(|export| dotted(&export.package) == package)
            };
            let (first, second) = (&one.info.name, &other.info.name);
            let imports = |[reader, exporter]: &[ModuleId; 2]| {
                vm.modules.reads(Some(*reader), Some(*exporter)) && is_exported(vm.modules.get(*exporter))
            };
            let import = [*modules, [modules[1], modules[0]]].into_iter().find(imports);
            let throws = match import.map(|pair| pair.map(|id| &vm.modules.get(id).info.name)) {
                Some([reader, exporter]) => Throwable::new(
                    "java/lang/module/ResolutionException",
                    format!(
                        "Module {reader} contains package {package}, module {exporter} exports package {package} to {reader}"
                    ),
                ),
                None if is_exported(one) && is_exported(other) => Throwable::new(
                    "java/lang/module/ResolutionException",
                    format!("Modules {first} and {second} export package {package}"),
                ),
                None => Throwable::new(
                    "java/lang/LayerInstantiationException",
                    format!("Package {package} in both module {first} and module {second}"),
                ),
            };
            let summary = format!("the package {package} is split between the modules {first} and {second}");
            let help = format!("keep {package} in one module, or merge the two with --patch-module");
            new(package_conflict::RULE.name, &package, summary, throws, help)
        }
        LayerFault::NotAutomatic { jar, why } => {
            let throws = Throwable::new(FIND_EXCEPTION, format!("Unable to derive module descriptor for {jar}"))
                .caused_by(Throwable::new("java/lang/module/InvalidModuleDescriptorException", why));
            let jar = jar.short_name();
            let summary = format!("{jar} cannot be an automatic module: {why}");
            new(package_conflict::RULE.name, &jar, summary, throws, format!("move {jar} to the class path"))
        }
    }
}

/// The first own module's declaration, at its mention of `name` if it has one.
fn place(vm: &Vm, name: &str) -> Place {
    let own = vm.modules.iter().find(|module| module.own && !module.automatic);
    Place {
        class: "module-info".into(),
        source: own.map(|_| "module-info.java".into()),
        tokens: vec![name.into(), name.rsplit('.').next().unwrap_or(name).into(), "module".into()],
        own: own.is_some(),
        ..Place::default()
    }
}
