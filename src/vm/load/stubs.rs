//! Recognizes the classes that the Eclipse compiler writes for source with errors.
//!
//! Such a class may have lost its initializer or its supertypes, so nothing about it can be trusted.

use crate::classfile::{ClassFile, Instruction, Member, Shuffle};

const MARK: &str = "Unresolved compilation problem";

/// The first error, if some method does nothing but `throw new Error("Unresolved compilation problem: ...")`.
pub(super) fn compilation_problem(file: &ClassFile) -> Option<&str> {
    memchr::memmem::find(file.bytes(), MARK.as_bytes())?;
    let problem = |method: &Member| {
        let mut instructions = file.code(method)?.instructions().map(|(_, instruction)| instruction);
        let mut next = || instructions.next();
        let (Instruction::New(class), Instruction::Shuffle(Shuffle::Dup), Instruction::Ldc(text)) =
            (next()?, next()?, next()?)
        else {
            return None;
        };
        file.pool.string(text).filter(|it| it.starts_with(MARK) && file.pool.class(class) == Some("java/lang/Error"))
    };
    let mut problems = file.methods.iter().filter_map(problem).peekable();
    problems.peek()?;
    Some(problems.find_map(|text| text.lines().nth(1).map(str::trim)).unwrap_or(MARK))
}
