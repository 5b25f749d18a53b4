//! What a JDK's own files say about its modules: their loaders, and what JDKs 9 to 15 leave open.

use rustc_hash::{FxHashMap, FxHashSet};

use super::LoaderId;
use crate::classfile::descriptor::internal;
use crate::classfile::{Constant, Instruction, Signature};
use crate::classpath::Image;
use crate::project::JvmOptions;

/// Up to 15, the packages that JDK 8 had are open to the class path, with only a warning (JEP 396).
/// Until 17, `--illegal-access` decides.
pub(super) fn permitted_packages(image: &Image, release: u16, options: &JvmOptions) -> FxHashSet<String> {
    let permits = release < 17 && options.permits_illegal_access.unwrap_or(release < 16);
    let list = permits.then(|| image.resource("java.base", "jdk/internal/module/jdk8_packages.dat")?.ok());
    String::from_utf8_lossy(&list.flatten().unwrap_or_default()).lines().map(internal).collect()
}

/// The JDK lists the modules of its two loaders as constants in one initializer, each list followed
/// by a store to its field. Before 17, that class is `ModuleLoaderMap` and the lists are arrays.
pub(super) fn builtin_loaders(image: &Image) -> FxHashMap<String, LoaderId> {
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
