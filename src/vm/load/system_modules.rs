//! What a JDK's own files say about its modules: their loaders, and what JDKs 9 to 15 leave open.

use rustc_hash::{FxHashMap, FxHashSet};

use super::LoaderId;
use crate::classfile::descriptor::internal;
use crate::classfile::{ClassFile, Code, Instruction, Signature};
use crate::classpath::Image;
use crate::project::JvmOptions;

/// Up to 15, the packages that JDK 8 had are open to the class path, with only a warning (JEP 396).
/// Until 17, `--illegal-access` decides.
pub(super) fn permitted_packages(image: &Image, release: u16, options: &JvmOptions) -> FxHashSet<String> {
    let permits = release < 17 && options.permits_illegal_access.unwrap_or(release < 16);
    let list = permits.then(|| image.resource("java.base", "jdk/internal/module/jdk8_packages.dat")?.ok());
    String::from_utf8_lossy(&list.flatten().unwrap_or_default()).lines().map(internal).collect()
}

/// The JDK lists the modules of its two loaders as constants in its code.
pub(super) fn builtin_loaders(image: &Image) -> FxHashMap<String, LoaderId> {
    let class = |name| image.class("java.base", name)?.ok();
    let in_initializer = class("jdk/internal/module/ModuleLoaderMap$Modules");
    let before_17 = || {
        let file = class("jdk/internal/module/ModuleLoaderMap")?;
        let list = |name| string_lists(&file, Signature::new(name, "()Ljava/util/Set;")).concat();
        Some(vec![list("bootModules"), list("platformModules")])
    };
    let lists = in_initializer.map(|file| string_lists(&file, Signature::new("<clinit>", "()V"))).or_else(before_17);
    let lists = lists.into_iter().flatten().zip([LoaderId::BOOTSTRAP, LoaderId::PLATFORM]);
    let listed = lists.flat_map(|(names, loader)| names.into_iter().map(move |name| (name, loader)));
    listed.chain([("java.base".to_owned(), LoaderId::BOOTSTRAP)]).collect()
}

/// The strings that a method loads, in runs that each end with a store to a static field.
fn string_lists(file: &ClassFile, method: Signature) -> Vec<Vec<String>> {
    let code = file.find_method(method).and_then(|index| file.code(&file.methods[usize::from(index)]));
    let instructions: Vec<Instruction> = code.into_iter().flat_map(Code::instructions).map(|it| it.1).collect();
    let string = |instruction: &Instruction| {
        let Instruction::Ldc(index) = *instruction else { return None };
        file.pool.string(index).map(str::to_owned)
    };
    let runs = instructions.split(|instruction| matches!(instruction, Instruction::PutStatic(_)));
    runs.map(|run| run.iter().filter_map(string).collect()).collect()
}
