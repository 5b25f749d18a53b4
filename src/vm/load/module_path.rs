//! Finds the modules on the module path, as `ModuleFinder.of` does.

use anyhow::{Context, Result, anyhow};

use super::layer::LayerFault;
use super::{LoaderId, Module};
use crate::classfile::descriptor::{dotted, internal, package_of};
use crate::classfile::{ModuleInfo, Trust};
use crate::classpath::{ClassError, ClassPath, Entry};
use crate::project::Program;

const SERVICES: &str = "META-INF/services/";

pub(super) fn find_modules(program: &Program, path: &ClassPath, faults: &mut Vec<LayerFault>) -> Result<Vec<Module>> {
    let mut modules: Vec<Module> = Vec::new();
    for (slot, opened) in (0..).zip(path.slots()) {
        let Some(place) = opened.listed.filter(|&place| place < program.module_entries) else { continue };
        let entry = &opened.entry;
        match (entry.find_class("module-info"), entry.is_folder()) {
            (Some(file), _) => modules.push(Module::new(explicit(entry, file)?, LoaderId::APPLICATION)),
            // A further output folder of the module before it, such as that of its resources.
            (None, true) => {}
            (None, false) => {
                let info = automatic(entry)?;
                let why = automatic_fault(entry, &info);
                faults.extend(why.map(|why| LayerFault::NotAutomatic { jar: entry.location.clone(), why }));
                modules.push(Module { automatic: true, ..Module::new(info, LoaderId::APPLICATION) });
            }
        }
        if let Some(module) = modules.last_mut() {
            module.own |= program.loaders[0].entries[place].own;
            module.slots.push(slot);
            module.packages.extend(packages(entry));
            module.packages.sort();
            module.packages.dedup();
        }
    }
    Ok(modules)
}

fn packages(entry: &Entry) -> Vec<String> {
    let mut packages: Vec<&str> = entry.classes().map(|(_, name)| package_of(name)).collect();
    packages.dedup();
    packages.into_iter().filter(|package| !package.is_empty()).map(str::to_owned).collect()
}

fn explicit(entry: &Entry, file: u32) -> Result<ModuleInfo> {
    let info = match entry.class(file, Trust::Trusted) {
        Ok(class) => class.module().context("it describes no module"),
        Err(ClassError::Unreadable(error)) => Err(error),
        Err(ClassError::Format(error)) => Err(anyhow!(error.message)),
    };
    info.with_context(|| format!("cannot read module-info.class in {}", entry.location))
}

fn automatic(entry: &Entry) -> Result<ModuleInfo> {
    let declared = entry.manifest.get("Automatic-Module-Name").map(str::to_owned);
    let mut info = ModuleInfo { open: true, ..ModuleInfo::default() };
    info.name = declared.unwrap_or_else(|| name_from_file(&entry.location.short_name()));
    for (file, name) in entry.files() {
        if let Some(service) = name.strip_prefix(SERVICES).filter(|name| !name.is_empty() && !name.contains(['/', '-']))
        {
            let text = String::from_utf8_lossy(&entry.read(file)?).into_owned();

            info.provides
                .push((internal(service), crate::classpath::lines(&text).iter().map(|name| internal(name)).collect()));
        }
    }
    Ok(info)
}

fn automatic_fault(entry: &Entry, info: &ModuleInfo) -> Option<String> {
    if let Some((_, class)) = entry.classes().find(|(_, name)| package_of(name).is_empty()) {
        return Some(format!("{class}.class found in top-level directory (unnamed package not allowed in module)"));
    }
    let mut providers = info.provides.iter().flat_map(|(_, providers)| providers);
    let stranger =
        providers.find(|provider| entry.classes().all(|(_, name)| package_of(name) != package_of(provider)))?;
    Some(format!("Provider class {} not in module", dotted(stranger)))
}

/// `commons.io` for `commons-io-2.16.jar`.
fn name_from_file(file: &str) -> String {
    let name = file.strip_suffix(".jar").unwrap_or(file);
    let starts_version = |at: &usize| {
        let number = name[at + 1..].split('.').next().unwrap_or_default();
        !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit())
    };
    let name = name.match_indices('-').map(|(at, _)| at).find(starts_version).map_or(name, |at| &name[..at]);
    name.split(|it: char| !it.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_an_automatic_module_after_its_jar() {
        assert_eq!(name_from_file("commons-io-2.16.1.jar"), "commons.io");
        assert_eq!(name_from_file("foo--bar_baz-1.0-SNAPSHOT.jar"), "foo.bar.baz");
        assert_eq!(name_from_file("log4j-v2.jar"), "log4j.v2");
    }
}
