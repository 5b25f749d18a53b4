//! Strings. Most of these are short cuts, which leave to the JDK's own code whatever is unknown or would throw.

use smallvec::SmallVec;

use super::{Call, Native, VOID, no};
use crate::classfile::Element;
use crate::vm::Method;
use crate::vm::init::machine::{Machine, NOT_KNOWN, Step};
use crate::vm::init::value::{Body, UNKNOWN, Value};

/// What a short cut costs, so that steps measure time.
const STEPS: u64 = 4;

pub fn find(class: &str, name: &str, method: Method) -> Option<Native> {
    let copies = method.descriptor().starts_with("([") && method.descriptor().get(3..5) == Some("I[");
    Some(match (class, name) {
        ("java/lang/String", "intern") => |machine, call| {
            let units = machine.units(call.at(0)).ok_or(NOT_KNOWN)?;
            Ok(machine.world.intern(&machine.facts.string, &units).into())
        },
        ("java/lang/String", "hashCode") => string_hash,
        ("java/lang/String", "format") => |machine, call| match plain_format(machine, call) {
            Some(text) => machine.new_string_of(&text),
            None => machine.proceed(call),
        },
        ("java/lang/String", "equals") => string_equals,
        ("java/lang/String$CaseInsensitiveComparator" | "sun/misc/ASCIICaseInsensitiveComparator", "compare") => {
            compare_ignoring_case
        }
        ("java/lang/StringUTF16", "isBigEndian") => no,
        ("java/lang/String", "length") => |machine, call| short_cut(machine, call, length),
        ("java/lang/String", "charAt") => |machine, call| short_cut(machine, call, char_at),
        ("java/lang/StringUTF16", "getChar") => |machine, call| short_cut(machine, call, get_char),
        ("java/lang/StringUTF16", "putChar") => |machine, call| short_cut(machine, call, put_char),
        ("java/lang/StringUTF16", "compress") if copies => |machine, call| short_cut(machine, call, compress),
        ("java/lang/StringLatin1", "inflate") if copies => |machine, call| short_cut(machine, call, inflate),
        ("java/lang/StringUTF16", "toBytes") if method.descriptor() == "([CII)[B" => {
            |machine, call| short_cut(machine, call, to_bytes)
        }
        ("java/lang/StringCoding", "hasNegatives") => |machine, call| short_cut(machine, call, has_negatives),
        ("java/lang/AbstractStringBuilder", "append") => match method.descriptor().split_once(')')?.0 {
            "(C" | "(Ljava/lang/String;" => |machine, call| short_cut(machine, call, append),
            _ => return None,
        },
        _ => return None,
    })
}

#[inline(always)]
fn short_cut(machine: &mut Machine, call: &Call, work: fn(&mut Machine, &Call) -> Option<Value>) -> Step<Value> {
    machine.steps += STEPS;
    work(machine, call).map_or_else(|| machine.proceed(call), Ok)
}

fn length(machine: &mut Machine, call: &Call) -> Option<Value> {
    let (bytes, is_wide) = machine.string_bytes(call.at(0))?;
    Some(Value::Int(bytes.len() as i32 >> u8::from(is_wide)))
}

fn char_at(machine: &mut Machine, call: &Call) -> Option<Value> {
    match machine.string_bytes(call.at(0))? {
        (bytes, true) => Value::read(Element::Char, bytes, 2 * index(call, 1)?),
        (bytes, false) => Some(Value::Int((*bytes.get(index(call, 1)?)?).into())),
    }
}

fn get_char(machine: &mut Machine, call: &Call) -> Option<Value> {
    Value::read(Element::Char, bytes(machine, call.at(0))?, 2 * index(call, 1)?)
}

fn put_char(machine: &mut Machine, call: &Call) -> Option<Value> {
    call.at(2).write(Element::Char, bytes_mut(machine, call.at(0))?, 2 * index(call, 1)?).map(|()| VOID)
}

/// From characters, in either kind of array, to Latin-1. Releases differ in what they return where one does not fit.
fn compress(machine: &mut Machine, call: &Call) -> Option<Value> {
    let (from, to, count) = (index(call, 1)?, index(call, 3)?, index(call, 4)?);
    let (units, _) = bytes(machine, call.at(0))?.get(2 * from..2 * (from + count))?.as_chunks();
    let narrow = units.iter().map(|&[low, high]| (high == 0).then_some(low)).collect::<Option<Vec<u8>>>()?;
    bytes_mut(machine, call.at(2))?.get_mut(to..to + count)?.copy_from_slice(&narrow);
    machine.steps += count as u64 / 4;
    Some(call.at(4))
}

fn inflate(machine: &mut Machine, call: &Call) -> Option<Value> {
    let (from, to, count) = (index(call, 1)?, index(call, 3)?, index(call, 4)?);
    let wide: Vec<[u8; 2]> = bytes(machine, call.at(0))?.get(from..from + count)?.iter().map(|&low| [low, 0]).collect();
    bytes_mut(machine, call.at(2))?.get_mut(2 * to..2 * (to + count))?.copy_from_slice(wide.as_flattened());
    machine.steps += count as u64 / 4;
    Some(VOID)
}

fn to_bytes(machine: &mut Machine, call: &Call) -> Option<Value> {
    let (from, count) = (index(call, 1)?, index(call, 2)?);
    let copy = bytes(machine, call.at(0))?.get(2 * from..2 * (from + count))?.to_vec();
    machine.new_bytes(copy).ok()
}

fn has_negatives(machine: &mut Machine, call: &Call) -> Option<Value> {
    let (from, count) = (index(call, 1)?, index(call, 2)?);
    let is_ascii = bytes(machine, call.at(0))?.get(from..from + count)?.is_ascii();
    machine.steps += count as u64 / 16;
    Some((!is_ascii).into())
}

/// A character or a string, to a builder that has room for it and need not change its coder.
fn append(machine: &mut Machine, call: &Call) -> Option<Value> {
    let Value::Ref(builder) = call.at(0) else { return None };
    let layout = machine.facts.builder.as_ref().filter(|_| !machine.object(builder).exposed)?;
    let [array, Value::Int(count), Value::Int(coder)] = layout.map(|slot| machine.slot(builder, slot)) else {
        return None;
    };
    let text: SmallVec<[u8; 64]> = match (call.at(1), coder) {
        (Value::Int(letter), 0) => [u8::try_from(letter).ok()?][..].into(),
        (Value::Int(letter), _) => (letter as u16).to_le_bytes()[..].into(),
        (string, _) => machine.string_bytes(string).filter(|&(_, is_wide)| is_wide == (coder != 0))?.0.into(),
    };
    let width = if coder == 0 { 1 } else { 2 };
    let start = usize::try_from(count).ok()? * width;
    bytes_mut(machine, array)?.get_mut(start..start + text.len())?.copy_from_slice(&text);
    machine.set_slot(builder, layout[1], Value::Int(count + (text.len() / width) as i32));
    machine.steps += text.len() as u64 / 16;
    Some(call.at(0))
}

fn index(call: &Call, argument: usize) -> Option<usize> {
    usize::try_from(call.int(argument).ok()?).ok()
}

fn bytes<'m>(machine: &'m Machine, array: Value) -> Option<&'m [u8]> {
    let Value::Ref(array) = array else { return None };
    if let Body::Primitives(_, bytes) = &machine.object(array).body { Some(bytes) } else { None }
}

fn bytes_mut<'m>(machine: &'m mut Machine, array: Value) -> Option<&'m mut [u8]> {
    let Value::Ref(array) = array else { return None };
    if let Body::Primitives(_, bytes) = &mut machine.object_mut(array).body { Some(bytes) } else { None }
}

/// The real one caches its result in the string, which would copy every shared string that is a key.
fn string_hash(machine: &mut Machine, call: &Call) -> Step<Value> {
    let step = |hash: i32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    let (hash, length) = match machine.string_bytes(call.at(0)) {
        Some((bytes, false)) => (bytes.iter().map(|&byte| byte.into()).fold(0, step), bytes.len()),
        Some((bytes, true)) => {
            (bytes.as_chunks().0.iter().map(|&it| u16::from_le_bytes(it)).fold(0, step), bytes.len())
        }
        None => return Ok(UNKNOWN),
    };
    machine.steps += length as u64 / 16;
    Ok(Value::Int(hash))
}

/// The real one would branch on an unknown argument, and so lose the whole call that it is in.
fn string_equals(machine: &mut Machine, call: &Call) -> Step<Value> {
    Ok(match (machine.string_bytes(call.at(0)), machine.string_bytes(call.at(1)), call.at(1)) {
        (Some(ours), Some(theirs), _) => (ours == theirs).into(),
        (.., Value::Null) => false.into(),
        (.., Value::Ref(other)) if machine.object(other).class != machine.facts.string.class => false.into(),
        _ => UNKNOWN,
    })
}

/// A short cut for `%s` and `%d` on strings and integers: generated classes call it by the thousand,
/// and the real one takes thousands of steps.
fn plain_format(machine: &mut Machine, call: &Call) -> Option<Vec<u16>> {
    // A locale that is given may have digits of its own. An unknown one is taken for the default.
    let ([format, values] | [Value::Unknown(_), format, values]) = call.arguments[..] else { return None };
    let (format, mut arguments) = (machine.units(format)?, machine.elements(values).ok()?.into_iter());
    let mut parts = format.split(|&unit| unit == u16::from(b'%'));
    let mut text = parts.next()?.to_vec();
    for part in parts {
        let ((&conversion, rest), argument) = (part.split_first()?, arguments.next()?);
        text.extend(match (u8::try_from(conversion).ok()?, machine.unboxed(argument)) {
            (b's' | b'd', Some((Value::Int(number), it))) if it.descriptor == "I" => {
                number.to_string().encode_utf16().collect()
            }
            (b's', _) => machine.units(argument)?,
            _ => return None,
        });
        machine.charge(text.len()).ok()?;
        text.extend(rest);
    }
    Some(text)
}

/// The real one takes millions of steps to sort the names of the charsets.
fn compare_ignoring_case(machine: &mut Machine, call: &Call) -> Step<Value> {
    let ascii = |value| machine.text(value).filter(|text| text.is_ascii()).map(|text| text.to_ascii_lowercase());
    let Some((left, right)) = ascii(call.at(1)).zip(ascii(call.at(2))) else { return machine.proceed(call) };
    let differences = left.bytes().zip(right.bytes()).map(|(a, b)| i32::from(a) - i32::from(b));
    machine.steps += (left.len() + right.len()) as u64 / 8;
    Ok(Value::Int(differences.chain([left.len() as i32 - right.len() as i32]).find(|&it| it != 0).unwrap_or(0)))
}
