//! The boot layer (JVMS 25 §5.3.6): the modules that a program resolves, and what they let others use.

use rustc_hash::{FxHashMap, FxHashSet};

use super::layer::{LayerFault, readability, resolve};
use super::module_path::find_modules;
use super::system_modules::{builtin_loaders, permitted_packages};
use super::{Loader, LoaderId};
use crate::classfile::{ModuleInfo, PackageGrant};
use crate::classpath::{Jdk, Runtime};
use crate::project::{Grant, Program};

pub(super) const ALL_UNNAMED: &str = "ALL-UNNAMED";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModuleId(pub(super) u16);

pub struct Module {
    pub info: ModuleInfo,
    pub loader: LoaderId,
    /// Its slots on the application loader's path; none for the JDK's modules.
    pub slots: Vec<u32>,
    /// The packages of a module on the module path.
    pub packages: Vec<String>,
    /// A plain jar on the module path: it reads every module, and opens every package.
    pub automatic: bool,
    pub own: bool,
}

/// Empty on JDK 8.
#[derive(Default)]
pub struct Modules {
    modules: Vec<Module>,
    /// On the module path, and required by no module that is resolved.
    unresolved: Vec<Module>,
    /// Each package's module, and whether it is exported to all.
    owners: FxHashMap<Box<str>, (ModuleId, bool)>,
    /// Who reads whom, for the modules of the module path. `None` stands for the unnamed modules.
    reads: FxHashSet<(ModuleId, Option<ModuleId>)>,
    /// The slots of the application loader that are on the module path.
    path_slots: FxHashSet<u32>,
    added_exports: Vec<Grant>,
    added_opens: Vec<Grant>,
    permitted: FxHashSet<String>,
    /// What keeps the JVM from starting.
    pub faults: Vec<LayerFault>,
}

impl Module {
    pub(super) fn new(info: ModuleInfo, loader: LoaderId) -> Module {
        Module { info, loader, slots: Vec::new(), packages: Vec::new(), automatic: false, own: false }
    }

    pub fn is_jdk(&self) -> bool {
        self.slots.is_empty()
    }
}

impl Modules {
    pub(in crate::vm) fn resolve(program: &Program, jdk: &Jdk, loaders: &[Loader]) -> anyhow::Result<Modules> {
        let Runtime::Modular { image, modules: system } = &jdk.runtime else { return Ok(Modules::default()) };
        let builtin = builtin_loaders(image);
        let loader_of = |info: &ModuleInfo| builtin.get(&info.name).copied().unwrap_or(LoaderId::APPLICATION);
        let mut observable: Vec<Module> =
            system.iter().map(|info| Module::new(info.clone(), loader_of(info))).collect();
        let mut faults = Vec::new();
        let application = loaders.get(LoaderId::APPLICATION.index());
        let on_path =
            application.map(|it| find_modules(program, &it.path, &mut faults)).transpose()?.unwrap_or_default();
        let path_slots = on_path.iter().flat_map(|module| module.slots.iter().copied()).collect();
        // Of two modules with one name, the first wins, and the JDK's come first.
        for module in on_path {
            if observable.iter().all(|known| known.info.name != module.info.name) {
                observable.push(module);
            }
        }

        let (modules, mut unresolved) = resolve(program, observable, &mut faults);
        unresolved.retain(|module| !module.is_jdk());
        let ids: FxHashMap<&str, ModuleId> =
            modules.iter().zip(0..).map(|(module, id)| (&*module.info.name, ModuleId(id))).collect();
        let mut owners: FxHashMap<Box<str>, (ModuleId, bool)> = image
            .packages()
            .filter_map(|(package, module)| Some((package.into(), (*ids.get(module)?, false))))
            .collect();
        for (module, id) in modules.iter().zip((0..).map(ModuleId)) {
            for package in &module.packages {
                let (first, _) = *owners.entry(package.as_str().into()).or_insert((id, false));
                if first != id {
                    faults.push(LayerFault::SplitPackage { package: package.clone(), modules: [first, id] });
                }
            }
            for export in module.info.exports.iter().filter(|export| export.to.is_empty()) {
                owners.get_mut(&*export.package).into_iter().for_each(|owner| owner.1 = true);
            }
        }
        Ok(Modules {
            reads: readability(&modules, &ids, &program.jvm.add_reads),
            modules,
            unresolved,
            owners,
            path_slots,
            added_exports: program.jvm.add_exports.clone(),
            added_opens: program.jvm.add_opens.clone(),
            permitted: permitted_packages(image, jdk.release, &program.jvm),
            faults,
        })
    }

    pub fn get(&self, id: ModuleId) -> &Module {
        &self.modules[usize::from(id.0)]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter()
    }

    /// The modules on the module path that the program does not resolve.
    pub fn unresolved(&self) -> &[Module] {
        &self.unresolved
    }

    /// The resolved module that holds a package.
    pub fn owner_of(&self, package: &str) -> Option<ModuleId> {
        self.owners.get(package).map(|owner| owner.0)
    }

    /// Whether this slot is on the module path, and so not on the class path.
    pub fn is_on_module_path(&self, loader: LoaderId, slot: u32) -> bool {
        loader == LoaderId::APPLICATION && self.path_slots.contains(&slot)
    }

    /// Whether one module reads another (`None`: an unnamed module).
    pub fn reads(&self, from: Option<ModuleId>, to: Option<ModuleId>) -> bool {
        from.is_none_or(|id| {
            from == to || self.get(id).is_jdk() || self.get(id).automatic || self.reads.contains(&(id, to))
        })
    }

    /// Whether code in `to` (`None`: an unnamed module) may use the package's public types.
    pub fn exports(&self, module: ModuleId, package: &str, to: Option<ModuleId>) -> bool {
        self.owners.get(package).is_some_and(|owner| owner.1)
            || self.grants(module, &self.get(module).info.exports, &self.added_exports, package, to)
            || self.opens(module, package, to)
    }

    /// Whether code in `to` may reflect on all of the package's members.
    pub fn opens(&self, module: ModuleId, package: &str, to: Option<ModuleId>) -> bool {
        let info = &self.get(module).info;
        to == Some(module)
            || info.open
            || to.is_none() && self.get(module).is_jdk() && self.permitted.contains(package)
            || self.grants(module, &info.opens, &self.added_opens, package, to)
    }

    fn grants(
        &self,
        from: ModuleId,
        own: &[PackageGrant],
        added: &[Grant],
        package: &str,
        to: Option<ModuleId>,
    ) -> bool {
        let (from, to) = (&self.get(from).info.name, to.map_or(ALL_UNNAMED, |to| &self.get(to).info.name));
        own.iter()
            .any(|grant| grant.package == package && (grant.to.is_empty() || grant.to.iter().any(|name| name == to)))
            || added.iter().any(|grant| grant.package == package && grant.module == *from && grant.target == to)
    }
}
