//! The message of a `NullPointerException` that an instruction raises (JEP 358), as HotSpot words it.

use rustc_hash::FxHashMap;

use super::bytecode::effect;
use crate::classfile::descriptor::{self, dotted, java_type};
use crate::classfile::{Code, Element, Instruction, Invoke, MemberRef, Pool};
use crate::vm::Method;

/// How many steps back an expression is spelled out.
const MAX_DETAIL: u8 = 5;

/// Before one instruction.
#[derive(Clone, Default, PartialEq)]
struct Sources {
    /// For each stack slot, the one instruction that can have pushed it.
    stack: Vec<Option<u16>>,
    /// The first 64 locals that may have been stored to.
    written: u64,
}

struct Analysis<'a> {
    method: Method<'a>,
    pool: &'a Pool,
    code: Code<'a>,
    before: FxHashMap<u16, Sources>,
}

pub fn null_message(method: Method, pc: u16) -> Option<String> {
    use Instruction as I;
    let (pool, code) = (&method.class.file.pool, method.code()?);
    let instruction = code.decode(pc).ok()?.0;
    let action = match instruction {
        I::ArrayLoad(element) => format!("load from {} array", array_word(element)),
        I::ArrayStore(element) => format!("store to {} array", array_word(element)),
        I::ArrayLength => "read the array length".into(),
        I::Throw => "throw exception".into(),
        I::MonitorEnter => "enter synchronized block".into(),
        I::MonitorExit => "exit synchronized block".into(),
        I::GetField(index) => format!("read field \"{}\"", pool.member(index)?.name),
        I::PutField(index) => format!("assign field \"{}\"", pool.member(index)?.name),
        I::Invoke(kind, index) if kind != Invoke::Static => format!("invoke \"{}\"", method_name(pool.member(index)?)),
        _ => return None,
    };
    let analysis = Analysis { method, pool, code, before: trace_sources(pool, &code) };
    let depth = effect(pool, instruction)?.0 - 1;
    let source = analysis.source(pc, depth).and_then(|source| code.decode(source).ok());
    Some(match analysis.expression(pc, depth, MAX_DETAIL) {
        Some(call) if matches!(source, Some((I::Invoke(..), _))) => {
            format!("Cannot {action} because the return value of \"{call}\" is null")
        }
        Some(expression) => format!("Cannot {action} because \"{expression}\" is null"),
        None => format!("Cannot {action}"),
    })
}

fn trace_sources(pool: &Pool, code: &Code) -> FxHashMap<u16, Sources> {
    let mut before: FxHashMap<u16, Sources> = FxHashMap::default();
    let caught = code.handlers().map(|handler| (handler.target, Sources { stack: vec![None], written: 0 }));
    let mut pending: Vec<(u16, Sources)> = caught.chain([(0, Sources::default())]).collect();
    while let Some((pc, mut sources)) = pending.pop() {
        if let Some(known) = before.get(&pc) {
            let merged = known.stack.iter().zip(&sources.stack).map(|(a, b)| a.filter(|_| a == b));
            sources = Sources { stack: merged.collect(), written: known.written | sources.written };
            if sources == *known {
                continue;
            }
        }
        before.insert(pc, sources.clone());
        let Ok((instruction, next)) = code.decode(pc) else { continue };
        match (instruction, effect(pool, instruction)) {
            (Instruction::Shuffle(shuffle), _) => drop(shuffle.apply(&mut sources.stack)),
            (Instruction::CheckCast(_), _) | (_, None) => {}
            (_, Some((taken, given))) => {
                sources.stack.truncate(sources.stack.len().saturating_sub(taken));
                sources.stack.extend(std::iter::repeat_n(Some(pc), given));
            }
        }
        if let Instruction::Store(_, local @ ..64) = instruction {
            sources.written |= 1 << local;
        }
        let successors = instruction.targets(code.bytes).chain(instruction.falls_through().then_some(next));
        pending.extend(successors.filter(|_| sources.stack.len() < 256).map(|to| (to, sources.clone())));
    }
    before
}

impl Analysis<'_> {
    fn source(&self, pc: u16, depth: usize) -> Option<u16> {
        *self.before.get(&pc)?.stack.iter().nth_back(depth)?
    }

    /// The source form of the slot that lies `depth` below the top before the instruction at `pc`.
    fn expression(&self, pc: u16, depth: usize, detail: u8) -> Option<String> {
        use Instruction as I;
        let (source, detail) = (self.source(pc, depth)?, detail.checked_sub(1)?);
        let operand = |depth| self.expression(source, depth, detail);
        Some(match self.code.decode(source).ok()?.0 {
            I::Null => "null".into(),
            I::Int(value) => value.to_string(),
            I::Load(_, local) => self.local_name(source, local, self.before.get(&pc)?.written),
            I::ArrayLoad(Element::Int | Element::Reference) => {
                let [array, index] = [1, 0].map(|depth| operand(depth).unwrap_or("...".into()));
                format!("{array}[{index}]")
            }
            I::GetStatic(index) => self.pool.member(index).map(|it| format!("{}.{}", class_name(it.class), it.name))?,
            I::GetField(index) => {
                operand(0).map_or(String::new(), |object| object + ".") + self.pool.member(index)?.name
            }
            I::Invoke(_, index) => method_name(self.pool.member(index)?),
            _ => return None,
        })
    }

    fn local_name(&self, pc: u16, local: u16, written: u64) -> String {
        let table = self.code.attributes.get("LocalVariableTable");
        let rows = table
            .and_then(|mut table| table.list(|row| Some([row.u16()?, row.u16()?, row.u16()?, row.u16()?, row.u16()?])));
        let is_it = |&[start, length, .., slot]: &[u16; 5]| slot == local && pc >= start && pc - start <= length;
        if let Some([_, _, name, ..]) = rows.into_iter().flatten().find(is_it) {
            return self.pool.text(name).to_owned();
        }
        let is_parameter = local < 64 && written & 1 << local == 0;
        let mut slot = usize::from(!self.method.flags().is_static());
        if is_parameter && usize::from(local) < slot {
            return "this".into();
        }
        for (number, parameter) in (1..).zip(descriptor::parameters(self.method.descriptor())) {
            slot += descriptor::slots(parameter);
            if is_parameter && usize::from(local) < slot {
                return format!("<parameter{number}>");
            }
        }
        format!("<local{local}>")
    }
}

fn array_word(element: Element) -> &'static str {
    match element {
        Element::Reference => "object",
        Element::Byte | Element::Boolean => "byte/boolean",
        _ => super::value::PRIMITIVES.iter().find(|it| it.element == element).map_or("", |it| it.name),
    }
}

fn class_name(name: &str) -> String {
    match name {
        "java/lang/Object" | "java/lang/String" => descriptor::simple_name(name).into(),
        _ => dotted(name),
    }
}

fn method_name(method: MemberRef) -> String {
    // HotSpot shortens by prefix here, so `StringBuilder` loses its package too.
    let shorten = |name: String| match name.strip_prefix("java.lang.") {
        Some(rest) if rest.starts_with("Object") || rest.starts_with("String") => rest.to_owned(),
        _ => name,
    };
    let parameters: Vec<String> = descriptor::parameters(method.descriptor).map(java_type).map(shorten).collect();
    format!("{}.{}({})", class_name(method.class), method.name, parameters.join(", "))
}
