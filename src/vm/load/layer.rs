//! Resolves the boot layer's modules as `java.lang.module` does, and works out who reads whom.

use rustc_hash::{FxHashMap, FxHashSet};

use super::modules::ALL_UNNAMED;
use super::{Module, ModuleId};
use crate::classpath::Location;
use crate::project::Program;

/// Why the JVM ends with "Error occurred during initialization of boot layer".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LayerFault {
    /// `by` is `None` for a root module.
    NoModule {
        name: String,
        by: Option<String>,
    },
    SplitPackage {
        package: String,
        modules: [ModuleId; 2],
    },
    /// A plain jar on the module path cannot be made an automatic module. `why` is the JDK's message.
    NotAutomatic {
        jar: Location,
        why: String,
    },
}

/// The resolved modules and the others. `requires` and service binding add to the roots (JEP 261).
pub(super) fn resolve(
    program: &Program,
    observable: Vec<Module>,
    faults: &mut Vec<LayerFault>,
) -> (Vec<Module>, Vec<Module>) {
    let observable = limited(program, observable);
    let by_name: FxHashMap<&str, &Module> = observable.iter().map(|module| (&*module.info.name, module)).collect();
    let mut find = |name: &str, by: Option<&Module>| {
        let found = by_name.get(name).copied();
        if found.is_none() {
            faults.push(LayerFault::NoModule { name: name.into(), by: by.map(|module| module.info.name.clone()) });
        }
        found
    };
    let added = &program.jvm.add_modules;
    let is_added = |name: &str| added.iter().any(|added| added == name);
    let is_own_root = |module: &Module| module.own && program.main_module.is_none();
    let starts_on_class_path = program.main_module.is_none() && !observable.iter().any(is_own_root);
    let is_root = |module: &&Module| match module.is_jdk() {
        true => {
            let has_api = module.info.resolved_by_default && module.info.exports.iter().any(|it| it.to.is_empty());
            has_api && (starts_on_class_path || is_added("ALL-DEFAULT"))
                || is_added("ALL-SYSTEM")
                || module.info.name == "java.base"
        }
        false => is_own_root(module) || is_added("ALL-MODULE-PATH"),
    };
    let mut pending: Vec<&Module> = observable.iter().filter(is_root).collect();
    let named = program.main_module.iter().chain(added).filter(|name| !name.starts_with("ALL-") && !name.is_empty());
    pending.extend(named.filter_map(|name| find(name, None)));

    let mut resolved = FxHashSet::default();
    while let Some(module) = pending.pop() {
        if resolved.insert(module.info.name.clone()) {
            let required = module.info.requires.iter().filter(|requires| !requires.optional);
            pending.extend(required.filter_map(|requires| find(&requires.module, Some(module))));
            pending.extend(observable.iter().filter(|other| {
                module.automatic && other.automatic
                    || other.info.provides.iter().any(|(service, _)| module.info.uses.contains(service))
            }));
        }
    }
    observable.into_iter().partition(|module| resolved.contains(&module.info.name))
}

/// `--limit-modules` leaves the modules that it names with all that they require, and the named roots.
fn limited(program: &Program, mut modules: Vec<Module>) -> Vec<Module> {
    if program.jvm.limit_modules.is_empty() {
        return modules;
    }
    let (mut kept, mut pending) = (FxHashSet::default(), program.jvm.limit_modules.clone());
    while let Some(name) = pending.pop() {
        let module = modules.iter().find(|module| module.info.name == name).filter(|_| kept.insert(name));
        let required = module.into_iter().flat_map(|module| &module.info.requires).filter(|it| !it.optional);
        pending.extend(required.map(|requires| requires.module.clone()));
    }
    kept.extend(program.main_module.iter().chain(&program.jvm.add_modules).cloned());
    modules.retain(|module| module.own || kept.contains(&module.info.name));
    modules
}

/// What each explicit module of the module path reads.
pub(super) fn readability(
    modules: &[Module],
    ids: &FxHashMap<&str, ModuleId>,
    added: &[(String, String)],
) -> FxHashSet<(ModuleId, Option<ModuleId>)> {
    let all = || modules.iter().zip((0..).map(ModuleId));
    let mut reads = FxHashSet::default();
    for (module, id) in all().filter(|(module, _)| !module.is_jdk() && !module.automatic) {
        let required = module.info.requires.iter().map(|requires| &*requires.module).chain(["java.base"]);
        let mut pending: Vec<ModuleId> = required.filter_map(|name| ids.get(name).copied()).collect();
        while let Some(next) = pending.pop() {
            if reads.insert((id, Some(next))) {
                let next = &modules[usize::from(next.0)];
                let implied = next.info.requires.iter().filter(|requires| requires.transitive);
                pending.extend(implied.filter_map(|requires| ids.get(&*requires.module)));
                pending.extend(all().filter(|(other, _)| next.automatic && other.automatic).map(|(_, id)| id));
            }
        }
        for (_, target) in added.iter().filter(|(reader, _)| *reader == module.info.name) {
            let target = if target == ALL_UNNAMED { Some(None) } else { ids.get(&**target).map(|&it| Some(it)) };
            reads.extend(target.map(|target| (id, target)));
        }
    }
    reads
}
