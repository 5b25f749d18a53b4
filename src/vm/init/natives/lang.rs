//! Objects, arrays, numbers and throwables.

use super::{Call, Native, VOID, no, nothing, some_object, unknown, yes};
use crate::classfile::descriptor::{dotted, java_type};
use crate::vm::Method;
use crate::vm::init::machine::{Machine, NOT_KNOWN, Step, Stop};
use crate::vm::init::null_message::null_message;
use crate::vm::init::value::{Body, Ref, Type, UNKNOWN, Value, size_of};

pub fn find(class: &str, name: &str, method: Method) -> Option<Native> {
    Some(match (class, name) {
        ("java/lang/Object", "getClass") => |machine, call| {
            let object = machine.reference(call.at(0))?;
            let class = machine.vm.class(machine.object(object).class);
            Ok(if class.is_interface() {
                machine.unknown_object()
            } else {
                machine.mirror(Type::Class(class.id)).into()
            })
        },
        ("java/lang/Object" | "java/lang/Enum", "hashCode") | ("java/lang/System", "identityHashCode") => identity_hash,
        ("java/lang/Object", "clone") => clone,
        ("java/lang/Object", "<init>" | "notify" | "notifyAll") => nothing,
        ("java/lang/System", "arraycopy") => copy_array,

        ("java/lang/Float", "floatToRawIntBits") => |_, call| Ok(call.int(0).map_or(UNKNOWN, Value::Int)),
        ("java/lang/Double", "doubleToRawLongBits") => |_, call| Ok(call.long(0).map_or(UNKNOWN, Value::Long)),
        ("java/lang/Float", "intBitsToFloat") => {
            |_, call| Ok(call.int(0).map_or(UNKNOWN, |bits| Value::Float(f32::from_bits(bits as u32))))
        }
        ("java/lang/Double", "longBitsToDouble") => {
            |_, call| Ok(call.long(0).map_or(UNKNOWN, |bits| Value::Double(f64::from_bits(bits as u64))))
        }
        ("java/lang/Math" | "java/lang/StrictMath", "random") => unknown,
        ("java/lang/Math" | "java/lang/StrictMath", _) if function(name).is_some() => real_function,
        ("java/math/BigInteger", "pow" | "multiply") => big_product,

        ("java/lang/Throwable", "fillInStackTrace") if method.flags().is_native() => |machine, call| {
            let throwable = machine.reference(call.at(0))?;
            machine.fill_in_trace(throwable);
            Ok(call.at(0))
        },
        // Kotlin's null checks trim their own frames off before they throw.
        ("java/lang/Throwable", "getStackTrace" | "getOurStackTrace") => |machine, _| match &*machine.caller().name {
            "kotlin/jvm/internal/Intrinsics" => machine.new_array_of("java/lang/StackTraceElement", Vec::new()),
            _ => Ok(machine.unknown_object()),
        },
        ("java/lang/Throwable", "printStackTrace") if method.descriptor() == "()V" => nothing,
        ("java/lang/NullPointerException", "getExtendedNPEMessage") => extended_message,

        ("java/lang/ref/Reference", "get0" | "getFromInactiveFinalReference") => referent,
        ("java/lang/ref/Reference" | "java/lang/ref/PhantomReference", "refersTo0") => |machine, call| {
            let held = referent(machine, call)?;
            Ok(if held.is_unknown() || call.at(1).is_unknown() { UNKNOWN } else { (held == call.at(1)).into() })
        },
        ("java/lang/ref/Reference" | "java/lang/ref/PhantomReference", "clear0") => |machine, call| {
            let reference = machine.reference(call.at(0))?;
            machine.set(reference, "referent", Value::Null);
            Ok(VOID)
        },
        ("java/lang/ref/Reference", "reachabilityFence") => nothing,

        ("java/security/AccessController", "doPrivileged" | "doPrivilegedWithCombiner") => do_privileged,
        ("java/security/AccessController", "getContext") => some_object,
        ("java/util/concurrent/atomic/AtomicLong", "VMSupportsCS8") => yes,
        ("jdk/internal/misc/CDS", "getRandomSeedForDumping") => |_, _| Ok(Value::Long(0)),
        ("jdk/internal/misc/CDS", _) if method.flags().is_native() => no,
        ("jdk/internal/misc/VM", "initializeFromArchive") => nothing,
        // These only decide how much of a bad name or address a message shows, by the security properties.
        ("jdk/internal/util/Exceptions", "setup") => nothing,
        _ => return None,
    })
}

fn identity_hash(machine: &mut Machine, call: &Call) -> Step<Value> {
    machine.used_stand_ins = true;
    Ok(match call.at(0) {
        Value::Ref(object) => Value::Int(machine.object(object).hash),
        Value::Null => Value::Int(0),
        _ => UNKNOWN,
    })
}

pub fn shallow_copy(machine: &mut Machine, object: Ref) -> Step<Value> {
    let original = machine.object(object);
    machine.allocate(original.class, original.body.clone()).map(Value::from)
}

fn clone(machine: &mut Machine, call: &Call) -> Step<Value> {
    let object = machine.reference(call.at(0))?;
    let class = machine.vm.class(machine.object(object).class);
    if !machine.is_a(class.id, "java/lang/Cloneable") {
        return Err(machine.raise("java/lang/CloneNotSupportedException", &dotted(&class.name)));
    }
    shallow_copy(machine, object)
}

fn copy_array(machine: &mut Machine, call: &Call) -> Step<Value> {
    if call.at(0) == Value::Null || call.at(2) == Value::Null {
        return Err(machine.null_argument());
    }
    let [Value::Ref(source), Value::Int(from), Value::Ref(target), Value::Int(to), Value::Int(length)] =
        call.arguments[..]
    else {
        return copy_unknown(machine, call).and_then(|_| machine.may_throw(None)).map(|()| VOID);
    };
    let [source_class, target_class] = [source, target].map(|array| machine.vm.class(machine.object(array).class));
    let both_references = source_class.component.is_some() && target_class.component.is_some();
    if !source_class.is_array() || !both_references && source_class.id != target_class.id {
        return Err(NOT_KNOWN);
    }
    if let Some(message) = out_of_bounds(machine, [("source", source, from), ("destination", target, to)], length) {
        let message = (machine.release() > 8).then(|| format!("arraycopy: {message}"));
        return Err(machine.raise_with("java/lang/ArrayIndexOutOfBoundsException", message.as_deref(), None));
    }
    let (from, to, length) = (from as usize, to as usize, length as usize);
    machine.steps += length as u64 / 32;
    match (&machine.object(source).body, &machine.object(target).body) {
        _ if length == 0 => {}
        (Body::Primitives(element, bytes), Body::Primitives(..)) => {
            let size = size_of(*element);
            let part: smallvec::SmallVec<[u8; 128]> =
                smallvec::SmallVec::from_slice(&bytes[from * size..][..length * size]);
            if let Body::Primitives(_, bytes) = &mut machine.object_mut(target).body {
                bytes[to * size..][..part.len()].copy_from_slice(&part);
            }
        }
        (Body::References(values), Body::References(_)) => {
            let part = values[from..][..length].to_vec();
            let fits = |value: &Value| match (value, target_class.component) {
                (Value::Ref(object), Some(component)) => machine.is_instance(*object, component),
                _ => true,
            };
            if !machine.vm.is_subtype(source_class.id, target_class.id) && !part.iter().all(fits) {
                return Err(machine.raise_with("java/lang/ArrayStoreException", None, None));
            }
            machine.object_mut(target).body.values_mut()[to..][..length].copy_from_slice(&part);
        }
        _ => return copy_unknown(machine, call),
    }
    Ok(VOID)
}

fn copy_unknown(machine: &mut Machine, call: &Call) -> Step<Value> {
    machine.elements(call.at(0)).unwrap_or_default().into_iter().for_each(|element| machine.expose(element));
    machine.hide(call.at(2));
    Ok(VOID)
}

fn out_of_bounds(machine: &Machine, ends: [(&str, Ref, i32); 2], length: i32) -> Option<String> {
    let size = |array| machine.object(array).body.length().unwrap_or(0);
    let shown = |array| {
        let class = machine.vm.class(machine.object(array).class);
        let element = if class.component.is_some() { "object array".into() } else { java_type(&class.name[1..]) };
        format!("out of bounds for {element}[{}]", size(array))
    };
    if let Some((end, array, index)) = ends.into_iter().find(|end| end.2 < 0) {
        return Some(format!("{end} index {index} {}", shown(array)));
    }
    if length < 0 {
        return Some(format!("length {length} is negative"));
    }
    let (end, array, index) = ends.into_iter().find(|end| end.2 as usize + length as usize > size(end.1))?;
    Some(format!("last {end} index {} {}", index as usize + length as usize, shown(array)))
}

fn function(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "sqrt" => |x, _| x.sqrt(),
        "sin" => |x, _| x.sin(),
        "cos" => |x, _| x.cos(),
        "tan" => |x, _| x.tan(),
        "asin" => |x, _| x.asin(),
        "acos" => |x, _| x.acos(),
        "atan" => |x, _| x.atan(),
        "tanh" => |x, _| x.tanh(),
        "exp" => |x, _| x.exp(),
        "log" => |x, _| x.ln(),
        "log10" => |x, _| x.log10(),
        "cbrt" => |x, _| x.cbrt(),
        "atan2" => f64::atan2,
        "pow" => |x, y| if y.is_nan() || x.abs() == 1.0 && y.is_infinite() { f64::NAN } else { x.powf(y) },
        _ => return None,
    })
}

/// The last bit of an inexact result differs from one processor to the next, so it is a stand-in.
fn real_function(machine: &mut Machine, call: &Call) -> Step<Value> {
    let (Value::Double(x), Value::Double(y)) = (call.at(0), call.last()) else { return Ok(UNKNOWN) };
    let result = function(call.method.name()).ok_or(NOT_KNOWN)?(x, y);
    let is_exact = call.method.name() == "sqrt" || !result.is_finite() || result.fract() == 0.0;
    Ok(Value::Double(if is_exact { result } else { machine.stand_in(result, result.next_up()) }))
}

/// From 25 on, `BigDecimal` squares its way to 5^65536 as it starts. Only huge numbers need the far end.
fn big_product(machine: &mut Machine, call: &Call) -> Step<Value> {
    if *machine.caller().name == *"java/math/BigDecimal"
        && machine.frames.last().is_some_and(|frame| frame.is_initializer)
        && let Value::Ref(number) = call.at(0)
        && !matches!(machine.get(number, "mag"), Value::Ref(it) if machine.object(it).body.length() <= Some(8))
    {
        return machine.new_unknown_instance(call.method.class.id);
    }
    machine.proceed(call)
}

fn extended_message(machine: &mut Machine, call: &Call) -> Step<Value> {
    let thrown = machine.reference(call.at(0))?;
    let story = machine.throwables.0.get(&thrown).ok_or(NOT_KNOWN)?;
    let site = story.trace.first().filter(|_| story.is_null_operand);
    let message = site.and_then(|site| null_message(machine.vm.method(site.method), site.pc));
    message.map_or(Ok(Value::Null), |message| machine.new_string(&message))
}

fn referent(machine: &mut Machine, call: &Call) -> Step<Value> {
    machine.reference(call.at(0)).map(|reference| machine.get(reference, "referent"))
}

fn do_privileged(machine: &mut Machine, call: &Call) -> Step<Value> {
    if call.of_type("Ljava/security/PrivilegedAction;").is_some() {
        return machine.call_named("java/security/PrivilegedAction.run()Ljava/lang/Object;", &[call.at(0)]);
    }
    match machine.call_named("java/security/PrivilegedExceptionAction.run()Ljava/lang/Object;", &[call.at(0)]) {
        Err(Stop::Throw(thrown))
            if machine.is_a(machine.object(thrown).class, "java/lang/Exception")
                && !machine.is_a(machine.object(thrown).class, "java/lang/RuntimeException") =>
        {
            let wrapper = "java/security/PrivilegedActionException";
            Err(Stop::Throw(machine.construct_named(wrapper, "(Ljava/lang/Exception;)V", &[thrown.into()])?))
        }
        result => result,
    }
}
