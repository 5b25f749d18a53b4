//! A place in a class file, with what `report` needs to find its token in the source.

use crate::classfile::descriptor::{dotted, element_class, package_of};
use crate::classfile::{ClassFile, Code, Constant, Instruction, MemberRef};
use crate::vm::{ClassId, Site, Vm};

/// More instructions than a person writes on one line.
const LONGEST_LINE: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub class: String,
    /// `None` for the class's declaration.
    pub method: Option<String>,
    /// The source's path below a source root, going by the package and `SourceFile`.
    pub source: Option<String>,
    pub line: Option<u32>,
    /// Identifiers to underline, the best first; in a declaration, the name of a supertype or member.
    /// The content of a string literal will do too.
    pub tokens: Vec<String>,
    pub repeat: Repeat,
    pub own: bool,
}

/// Which of a line's look-alike instructions is meant, as in `parse(a) + parse(b)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Repeat {
    pub nth: u16,
    pub of: u16,
}

impl Place {
    /// A class's declaration.
    pub fn declaration(vm: &Vm, class: ClassId) -> Place {
        let class = vm.class(class);
        Place { class: dotted(&class.name), ..Place::declared_in(&class.file, class.own) }
    }

    /// The declaration of a class that need not have loaded.
    pub fn declared_in(file: &ClassFile, own: bool) -> Place {
        let mut place = Place::in_file(file, own);
        // An anonymous class has no name to look for, but its constructor has the line of its `new`.
        if own && file.nesting().is_some_and(|nesting| nesting.simple_name.is_none()) {
            let constructor = file.methods.iter().find(|method| file.name_of(method) == "<init>");
            place.line = constructor.and_then(|method| file.code(method)?.line_at(0)).map(u32::from);
            place.tokens = file.interface_names().chain(file.super_name()).map(written_name).collect();
        }
        place
    }

    /// An instruction.
    pub fn at(vm: &Vm, site: Site) -> Place {
        let method = vm.method(site.method);
        let (file, code) = (&method.class.file, method.code());
        let mut place = Place {
            method: Some(method.name().to_owned()),
            line: code.and_then(|code| code.line_at(site.pc)).map(u32::from),
            ..Place::in_file(file, method.class.own)
        };
        if let Some(code) = code.filter(|_| place.own) {
            place.line = place.line.map(|line| inlined_at(file, line).unwrap_or(line));
            place.tokens = code.decode(site.pc).map(|(instruction, _)| tokens(file, instruction)).unwrap_or_default();
            place.repeat = repeat(code, site.pc).unwrap_or_default();
        }
        place
    }

    fn in_file(file: &ClassFile, own: bool) -> Place {
        // Some compilers record a path, although §4.7.10 asks for a bare name.
        let name = file.source_file().and_then(|path| path.rsplit(['/', '\\']).next());
        let source = name.map(|name| match package_of(file.name()) {
            "" => name.to_owned(),
            package => format!("{package}/{name}"),
        });
        Place { class: dotted(file.name()), source, own, ..Place::default() }
    }
}

/// How an instruction is spelled in the source, the likeliest first.
fn tokens(file: &ClassFile, instruction: Instruction) -> Vec<String> {
    use Instruction as I;
    let words = |words: &[&str]| words.iter().map(|word| word.to_string()).collect::<Vec<_>>();
    let class = |index| file.pool.class(index).and_then(element_class).map(written_name).into_iter();
    match instruction {
        I::GetStatic(index) | I::PutStatic(index) | I::GetField(index) | I::PutField(index) | I::Invoke(_, index) => {
            file.pool.member(index).map(member_tokens).unwrap_or_default()
        }
        I::New(index) | I::NewReferenceArray(index) | I::MultiNewArray(index, _) => {
            class(index).chain(words(&["new"])).collect()
        }
        I::Ldc(index) | I::CheckCast(index) | I::InstanceOf(index) => class(index).collect(),
        I::InvokeDynamic(index) => call_site_tokens(file, index).unwrap_or_else(|| words(&["+", "switch"])),
        I::Arithmetic(operation) if operation.divides_integers() => words(&["/", "%"]),
        I::ArrayLoad(_) | I::ArrayStore(_) => words(&["["]),
        I::NewArray(_) => words(&["new"]),
        I::ArrayLength => words(&["length"]),
        I::Throw => words(&["throw", "assert"]),
        I::Return(_) => words(&["return"]),
        I::Switch(_) => words(&["switch", "when", "match"]),
        I::MonitorEnter => words(&["synchronized"]),
        _ => Vec::new(),
    }
}

fn member_tokens(member: MemberRef) -> Vec<String> {
    let class = written_name(member.class);
    if member.name == "<init>" {
        return vec![class, "super".into(), "this".into(), "new".into()];
    }
    // Kotlin and Scala call `name$default` for default arguments, and a getter for a property.
    let name = member.name.split(['$', '-']).find(|part| !part.is_empty()).unwrap_or(member.name);
    let property = name.strip_prefix("get").or(name.strip_prefix("set")).filter(|rest| !rest.is_empty());
    let lowered = property.and_then(|rest| Some(rest.get(..1)?.to_lowercase() + &rest[1..]));
    let shortened = (name != member.name).then(|| name.to_owned());
    let implicit = ["iterator", "hasNext", "next"].contains(&name).then(|| "for".to_owned());
    [member.name.to_owned()].into_iter().chain(shortened).chain(lowered).chain(implicit).chain([class]).collect()
}

/// A method reference's target, or a lambda's arrow.
fn call_site_tokens(file: &ClassFile, index: u16) -> Option<Vec<String>> {
    let Constant::InvokeDynamic { bootstrap, .. } = file.pool.get(index)? else { return None };
    let arguments = file.bootstrap_method(bootstrap)?.arguments;
    match file.pool.get(*arguments.get(1)?)? {
        Constant::MethodHandle(_, target) => match file.pool.member(target)? {
            target if target.name.contains('$') => Some(vec!["->".into(), "=>".into(), "::".into()]),
            target => Some(member_tokens(target)),
        },
        // Groovy makes every call this way, and passes the name.
        _ => match file.pool.get(arguments[0])? {
            Constant::String(name) => Some(vec![file.pool.text(name).to_owned(), "+".into()]),
            _ => None,
        },
    }
}

/// `Entry` for `java/util/Map$Entry`, `Local` for `Main$1Local`, and `Pool` for Scala's `Pool$`.
fn written_name(class: &str) -> String {
    let last = class.trim_end_matches('$').rsplit(['/', '$']).next().unwrap_or(class);
    last.trim_start_matches(|letter: char| letter.is_ascii_digit()).to_owned()
}

fn repeat(code: Code, pc: u16) -> Option<Repeat> {
    let (wanted, line) = (code.decode(pc).ok()?.0, code.line_at(pc)?);
    let mut rows = code.lines().peekable();
    let mut alike = Vec::new();
    while let Some((mut at, number)) = rows.next() {
        let end = rows.peek().map_or(u16::MAX, |row| row.0);
        for _ in 0..if number == line { LONGEST_LINE } else { 0 } {
            let Some((instruction, next)) = code.decode(at).ok().filter(|_| at < end) else { break };
            alike.extend((instruction == wanted).then_some(at));
            at = next;
        }
    }
    Some(Repeat { nth: alike.iter().position(|&at| at == pc)? as u16, of: alike.len() as u16 })
}

/// Kotlin numbers inlined code past the end of the file, and maps those lines to the call in the
/// `KotlinDebug` stratum of `SourceDebugExtension` (§4.7.11; JSR 45 has the format).
fn inlined_at(file: &ClassFile, line: u32) -> Option<u32> {
    let (_, bytes) = file.attributes().find(|attribute| attribute.0 == "SourceDebugExtension")?;
    call_line(&String::from_utf8_lossy(bytes), line)
}

fn call_line(map: &str, line: u32) -> Option<u32> {
    let rows = map.split_once("*S KotlinDebug")?.1.split_once("*L")?.1.lines().skip(1);
    // A row is `input[#file][,count]:output[,step]`.
    rows.take_while(|row| !row.starts_with('*')).find_map(|row| {
        let (input, output) = row.split_once(':')?;
        let first = |part: &str| part.split(['#', ',']).next()?.parse::<u32>().ok();
        let factor = |part: &str| part.split_once(',').map_or(Some(1u32), |(_, factor)| factor.parse().ok());
        let covered = line.checked_sub(first(output)?)? < factor(input)?.checked_mul(factor(output)?)?;
        first(input).filter(|_| covered)
    })
}

#[cfg(test)]
mod tests {
    use super::call_line;

    #[test]
    fn inlined_lines_lead_to_their_call() {
        let map = "SMAP\nMain.kt\nKotlin\n*S Kotlin\n*F\n+ 1 Main.kt\nMainKt\n+ 2 _Collections.kt\nk/C\n*L\n\
            1#1,9:1\n1557#2:10\n1628#2,3:11\n*S KotlinDebug\n*F\n+ 1 Main.kt\nMainKt\n*L\n4#1:10\n6#1:11,3\n*E\n";
        let lines = [4, 10, 11, 13, 14].map(|line| call_line(map, line));
        assert_eq!(lines, [None, Some(4), Some(6), Some(6), None]);
    }
}
