//! Takes apart a string concatenation, in either form that compilers give it.

use super::{Flow, Step, Value};
use crate::classfile::{Constant, Instruction, descriptor};

/// In a recipe of `StringConcatFactory`, where an argument and where a constant goes.
const ARGUMENT: char = '\u{1}';
const CONSTANT: char = '\u{2}';

pub(super) enum Part<'a> {
    Text(&'a str),
    /// A value, and its field descriptor.
    Value(Value, &'a str),
}

impl<'a> Flow<'a> {
    /// The parts of the string that `step` makes, if it is a concatenation.
    pub(super) fn concatenated(&self, step: &Step) -> Option<Vec<Part<'a>>> {
        match step.instruction {
            Instruction::InvokeDynamic(index) => self.recipe(index, step),
            _ => self.builder_chain(step),
        }
    }

    fn recipe(&self, index: u16, step: &Step) -> Option<Vec<Part<'a>>> {
        let file = &*self.method.class.file;
        let Constant::InvokeDynamic { bootstrap, name: "makeConcatWithConstants", descriptor } =
            file.pool.get(index)?
        else {
            return None;
        };
        let recipe = file.pool.string(*file.bootstrap_method(bootstrap)?.arguments.first()?);
        let recipe = recipe.filter(|recipe| !recipe.contains(CONSTANT))?;
        let mut values = step.operands.iter().zip(descriptor::parameters(descriptor));
        let parts = recipe.split(ARGUMENT).flat_map(|text| {
            [Part::Text(text)].into_iter().chain(values.next().map(|(&value, kind)| Part::Value(value, kind)))
        });
        Some(parts.collect())
    }

    /// `new StringBuilder().append(a).append(b).toString()`, where nothing else sees the builder.
    fn builder_chain(&self, last: &Step) -> Option<Vec<Part<'a>>> {
        self.member(last).filter(|callee| callee.class == "java/lang/StringBuilder" && callee.name == "toString")?;
        let mut parts = Vec::new();
        let mut builder = *last.operands.first()?;
        loop {
            let source = self.source_of(builder)?;
            let is_first = matches!(source.instruction, Instruction::New(_));
            let users: Vec<&Step> = self.uses_of(builder).collect();
            let call = match users[..] {
                [constructor, _] if is_first => constructor,
                [_] if self.member(source)?.name == "append" && parts.len() < self.steps.len() => source,
                _ => return None,
            };
            match (call.operands.get(1..)?, descriptor::parameters(self.member(call)?.descriptor).next()) {
                ([], _) | ([_], Some("I")) if is_first => {}
                (&[value], Some(kind)) => parts.push(Part::Value(value, kind)),
                _ => return None,
            }
            if is_first {
                parts.reverse();
                return Some(parts);
            }
            builder = *source.operands.first()?;
        }
    }
}
