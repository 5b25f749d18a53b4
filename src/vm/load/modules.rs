//! The boot layer (JVMS 25 §5.3.6): which modules a program resolves, and what they let others use.

use rustc_hash::{FxHashMap, FxHashSet};

use super::LoaderId;
use crate::classfile::{Constant, Instruction, ModuleInfo, PackageGrant, Signature};
use crate::classpath::{Image, Jdk, Runtime};
use crate::project::{Grant, JvmOptions};

const ALL_UNNAMED: &str = "ALL-UNNAMED";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModuleId(u16);

pub struct Module {
    pub info: ModuleInfo,
    pub loader: LoaderId,
}

/// Empty on JDK 8.
#[derive(Default)]
pub struct Modules {
    modules: Vec<Module>,
    owners: FxHashMap<Box<str>, ModuleId>,
    added_exports: Vec<Grant>,
    added_opens: Vec<Grant>,
}

impl Module {
    pub fn is_jdk(&self) -> bool {
        true
    }
}

impl Modules {
    pub(in crate::vm) fn resolve(jdk: &Jdk, options: &JvmOptions) -> Modules {
        let Runtime::Modular { image, modules: observable } = &jdk.runtime else { return Modules::default() };
        let resolved = resolved_names(observable, &options.add_modules);
        let loaders = builtin_loaders(image);
        let module = |info: &ModuleInfo| Module {
            loader: loaders.get(&info.name).copied().unwrap_or(LoaderId::APPLICATION),
            info: info.clone(),
        };
        let modules: Vec<Module> =
            observable.iter().filter(|info| resolved.contains(&*info.name)).map(module).collect();
        let ids: FxHashMap<&str, ModuleId> =
            modules.iter().zip(0..).map(|(it, id)| (&*it.info.name, ModuleId(id))).collect();
        let owners =
            image.packages().filter_map(|(package, module)| Some((package.into(), *ids.get(module)?))).collect();
        Modules { modules, owners, added_exports: options.add_exports.clone(), added_opens: options.add_opens.clone() }
    }

    pub fn get(&self, id: ModuleId) -> &Module {
        &self.modules[usize::from(id.0)]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter()
    }

    /// The resolved module that holds a package.
    pub fn owner_of(&self, package: &str) -> Option<ModuleId> {
        self.owners.get(package).copied()
    }

    /// Whether one module reads another (`None`: an unnamed module).
    pub fn reads(&self, _from: Option<ModuleId>, _to: Option<ModuleId>) -> bool {
        true
    }

    /// Whether code in `to` (`None`: an unnamed module) may use the package's public types.
    pub fn exports(&self, module: ModuleId, package: &str, to: Option<ModuleId>) -> bool {
        self.grants(module, &self.get(module).info.exports, &self.added_exports, package, to)
            || self.opens(module, package, to)
    }

    /// Whether code in `to` may reflect on all of the package's members.
    pub fn opens(&self, module: ModuleId, package: &str, to: Option<ModuleId>) -> bool {
        let info = &self.get(module).info;
        to == Some(module) || info.open || self.grants(module, &info.opens, &self.added_opens, package, to)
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

/// The roots are the modules with an API; `requires` and service binding add the rest (JEP 261).
fn resolved_names<'a>(observable: &'a [ModuleInfo], added: &[String]) -> FxHashSet<&'a str> {
    let is_root = |info: &&ModuleInfo| {
        info.resolved_by_default && info.exports.iter().any(|export| export.to.is_empty())
            || added.iter().any(|name| *name == info.name || name == "ALL-SYSTEM")
    };
    let mut pending: Vec<&ModuleInfo> = observable.iter().filter(is_root).collect();
    let mut resolved = FxHashSet::default();
    while let Some(info) = pending.pop() {
        if resolved.insert(&*info.name) {
            pending.extend(observable.iter().filter(|other| {
                info.requires.iter().any(|requires| !requires.optional && requires.module == other.name)
                    || other.provides.iter().any(|(service, _)| info.uses.contains(service))
            }));
        }
    }
    resolved
}

/// The JDK lists the modules of its two loaders as constants in one initializer, each list followed
/// by a store to its field. Before 17, that class is `ModuleLoaderMap` and the lists are arrays.
fn builtin_loaders(image: &Image) -> FxHashMap<String, LoaderId> {
    let mut loaders = FxHashMap::from_iter([("java.base".to_owned(), LoaderId::BOOTSTRAP)]);
    let holders =
        [("jdk/internal/module/ModuleLoaderMap$Modules", "<clinit>"), ("jdk/internal/module/ModuleLoaderMap", "")];
    let Some((file, initializer)) =
        holders.iter().find_map(|(class, method)| Some((image.class("java.base", class)?.ok()?, *method)))
    else {
        return loaders;
    };
    let strings = |method: Option<u16>| {
        let code = method.and_then(|index| file.code(&file.methods[usize::from(index)]));
        let mut lists = vec![Vec::new()];
        for (_, instruction) in code.into_iter().flat_map(|code| code.instructions()) {
            match (instruction, lists.last_mut()) {
                (Instruction::Ldc(index), Some(list)) => {
                    if let Some(Constant::String(text)) = file.pool.get(index) {
                        list.push(file.pool.text(text).to_owned());
                    }
                }
                (Instruction::PutStatic(_), _) => lists.push(Vec::new()),
                _ => {}
            }
        }
        lists
    };
    let lists = match initializer {
        "" => ["bootModules", "platformModules"]
            .map(|name| strings(file.find_method(Signature::new(name, "()Ljava/util/Set;"))).concat())
            .into(),
        name => strings(file.find_method(Signature::new(name, "()V"))),
    };
    for (list, loader) in lists.into_iter().zip([LoaderId::BOOTSTRAP, LoaderId::PLATFORM]) {
        loaders.extend(list.into_iter().map(|name| (name, loader)));
    }
    loaders
}
