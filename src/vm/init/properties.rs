//! The system properties that own code sets, and that are so neither absent nor sure to keep a given value.

use rustc_hash::FxHashSet;

use super::bytecode::consumer;
use crate::classfile::Instruction;
use crate::vm::{Class, Method, Vm};

const SYSTEM: &str = "java/lang/System";

/// The constant names in calls of `System.setProperty`, and of `put` beside `System.getProperties`.
pub fn set_by_own_code(vm: &Vm) -> FxHashSet<String> {
    let classes = vm.own_classes().into_iter().filter_map(|(name, loader, _)| vm.load(loader, name).ok());
    classes
        .map(|id| vm.class(id))
        .filter(|class| class.sets_properties)
        .flat_map(Class::methods)
        .flat_map(set_by)
        .collect()
}

fn set_by(method: Method<'_>) -> impl Iterator<Item = String> {
    let (pool, code) = (&method.class.file.pool, method.code());
    code.into_iter().flat_map(|code| code.references()).filter_map(move |(pc, instruction)| {
        let Instruction::Ldc(constant) = instruction else { return None };
        let (name, user) = (pool.string(constant)?, consumer(pool, &code?, pc)?);
        let Instruction::Invoke(_, callee) = user.instruction else { return None };
        let callee = pool.member(callee)?;
        let is_key = matches!(
            (callee.class, callee.name, user.operand),
            (SYSTEM, "setProperty", 0) | ("java/util/Properties", "setProperty" | "put" | "putIfAbsent", 1)
        );
        is_key.then(|| name.to_owned())
    })
}
