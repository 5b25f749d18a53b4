//! Recognizes the calls that look up a class by its name.

use super::{Flow, Step, Value};
use crate::classfile::descriptor::internal;
use crate::classfile::{Instruction, MemberRef};
use crate::vm::Class;

#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    pub name: Value,
    pub initializes: bool,
    /// False where the loader could be one that the program made, with a path of its own.
    pub on_class_path: bool,
}

impl Lookup {
    /// Whether a call may be a lookup, going by its reference alone.
    pub fn may_be(callee: MemberRef) -> bool {
        callee.descriptor.starts_with("(Ljava/lang/String;")
            && callee.descriptor.ends_with(")Ljava/lang/Class;")
            && (callee.name == "loadClass" && callee.class.ends_with("ClassLoader")
                || callee.name == "forName" && callee.class == "java/lang/Class")
    }

    pub fn at(flow: &Flow, step: &Step) -> Option<Lookup> {
        let callee = flow.member(step).filter(|&callee| Lookup::may_be(callee))?;
        let (name, initializes, loader) = match (callee.name, &step.operands[..]) {
            ("forName", &[name]) => (name, true, None),
            ("forName", &[name, initialize, loader]) => (name, initialize == Value::Int(1), Some(loader)),
            ("loadClass", &[loader, name]) => (name, false, Some(loader)),
            _ => return None,
        };
        Some(Lookup { name, initializes, on_class_path: loader.is_none_or(|loader| flow.is_usual_loader(loader)) })
    }
}

impl Flow<'_> {
    /// Whether a value is the loader of a class at hand, of the thread, or of the system.
    pub fn is_usual_loader(&self, value: Value) -> bool {
        let Some((step, callee)) = self.source_of(value).and_then(|step| Some((step, self.member(step)?))) else {
            return false;
        };
        let of_class_at_hand = || {
            let class = step.operands.first().and_then(|&class| self.source_of(class));
            class.is_some_and(|class| {
                matches!(class.instruction, Instruction::Ldc(_)) || class.operands[..] == [Value::Parameter(0)]
            })
        };
        match (callee.class, callee.name) {
            ("java/lang/Class", "getClassLoader") => of_class_at_hand(),
            ("java/lang/Thread", "getContextClassLoader") | ("java/lang/ClassLoader", "getSystemClassLoader") => true,
            _ => false,
        }
    }
}

/// The internal form of a string constant that looks like a binary name.
pub fn class_name_in(from: &Class, index: u16) -> Option<String> {
    from.file.pool.string(index).and_then(as_class_name)
}

/// The same for any text.
pub fn as_class_name(text: &str) -> Option<String> {
    let (_, simple_name) = text.rsplit_once('.')?;
    (simple_name.starts_with(char::is_uppercase) && !text.contains([' ', '/'])).then(|| internal(text))
}
