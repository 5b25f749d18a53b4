//! `java.lang.invoke`: whether a lookup succeeds, and the access modes of a `VarHandle`.

use super::memory::{self, Variable};
use super::{Call, Native, VOID, first_argument, nothing, some_object};
use crate::classfile::descriptor::{self, dotted, java_type, simple_name};
use crate::classfile::{Element, NameAndType, Signature};
use crate::vm::init::convert::widen;
use crate::vm::init::machine::{Machine, NOT_KNOWN, Step};
use crate::vm::init::value::{Body, Type, Value, element_of, size_of};
use crate::vm::{Class, Method};

const VAR_HANDLE: &str = "java/lang/invoke/VarHandle";

pub fn find(class: &str, name: &str, method: Method) -> Option<Native> {
    Some(match (class.strip_prefix("java/lang/invoke/")?, name) {
        ("MethodHandles", "lookup") => |machine, _| new_lookup(machine, machine.caller()),
        ("MethodHandles", "privateLookupIn") => |machine, call| match machine.class_of(call.at(0))? {
            Some(class) if class.module == machine.caller().module && !class.is_array() => new_lookup(machine, class),
            _ => super::opaque(machine, call),
        },
        ("MethodHandles", "publicLookup") => some_object,
        ("MethodHandles", "arrayElementVarHandle") => |machine, _| machine.new_opaque(VAR_HANDLE, &[]).map(Value::from),
        ("MethodHandles", "byteArrayViewVarHandle") => |machine, call| {
            let order = machine.call_on_object("toString", "()Ljava/lang/String;", &[call.at(1)])?;
            let extra = [call.at(0), (machine.string(order)? == "BIG_ENDIAN").into(), Value::Null];
            machine.new_opaque(VAR_HANDLE, &extra).map(Value::from)
        },
        ("MethodHandles$Lookup", "lookupClass") => |machine, call| lookup_class(machine, call).map(|it| it.1),
        ("MethodHandles$Lookup", "ensureInitialized") => memory::initialize,
        ("MethodHandles$Lookup", "findVarHandle" | "findStaticVarHandle" | "findGetter" | "findStaticGetter")
        | ("MethodHandles$Lookup", "findSetter" | "findStaticSetter") => find_field,
        ("MethodHandles$Lookup", "findVirtual" | "findStatic" | "findConstructor") => find_method,
        ("MethodType", "methodType") if method.flags().is_public() => method_type,
        ("VarHandle", "withInvokeExactBehavior" | "withInvokeBehavior") => first_argument,
        ("VarHandle", _) if name.ends_with("Fence") => nothing,
        ("VarHandle", _) if method.flags().is_native() => access,
        _ => return None,
    })
}

fn new_lookup(machine: &mut Machine, class: &Class) -> Step<Value> {
    let lookup = machine.new_opaque("java/lang/invoke/MethodHandles$Lookup", &[])?;
    machine.set(lookup, "lookupClass", machine.mirror_or_null(Some(class.id)));
    Ok(lookup.into())
}

fn lookup_class<'a>(machine: &mut Machine<'a>, call: &Call) -> Step<(&'a Class, Value)> {
    let lookup = machine.reference(call.at(0))?;
    let mirror = machine.get(lookup, "lookupClass");
    Ok((machine.class_of(mirror)?.ok_or(NOT_KNOWN)?, mirror))
}

fn find_field(machine: &mut Machine, call: &Call) -> Step<Value> {
    let (from, owner) = (lookup_class(machine, call)?.0, machine.class_of(call.at(1))?.ok_or(NOT_KNOWN)?);
    let (name, kind) = (machine.string(call.at(2))?, machine.type_of(call.at(3))?);
    let is_static = call.method.name().contains("Static");
    let Some(field) = machine.vm.look_up_field(owner.id, Signature::new(&name, &machine.descriptor_of(kind))) else {
        let verb = if call.method.name().ends_with("Setter") { "put" } else { "get" };
        let access = format!("{verb}{}", if is_static { "Static" } else { "Field" });
        let message = format!("no such field: {}.{name}/{}/{access}", dotted(&owner.name), machine.name_of(kind));
        let (class, descriptor) = (owner.id, machine.descriptor_of(kind));
        let cause = machine.vm.throwable(&crate::vm::Thrown::NoField { class, name, descriptor });
        let cause =
            machine.new_throwable("java/lang/NoSuchFieldError", cause.and_then(|it| it.message).as_deref(), None)?;
        return Err(machine.raise_with("java/lang/NoSuchFieldException", Some(&message), Some(cause)));
    };
    if field.flags().is_static() != is_static || field.flags().is_final() && call.method.name().ends_with("Setter") {
        return Err(NOT_KNOWN);
    }
    machine.check_member_access(from, field.class, field.flags())?;
    if !call.method.name().ends_with("VarHandle") {
        return Ok(machine.unknown_object());
    }
    let extra = [machine.mirror_or_null(Some(field.class.id)), Value::Int(field.id.index.into())];
    machine.new_opaque(VAR_HANDLE, &extra).map(Value::from)
}

/// Its extra slot holds its descriptor.
fn method_type(machine: &mut Machine, call: &Call) -> Step<Value> {
    let mut descriptor = String::from("(");
    for &argument in call.arguments.iter().skip(1) {
        let mirrors = if machine.mirrored(argument).is_some() { vec![argument] } else { machine.elements(argument)? };
        for mirror in mirrors {
            descriptor += &machine.descriptor_of(machine.mirrored(mirror).ok_or(NOT_KNOWN)?);
        }
    }
    let result = machine.type_of(call.at(0))?;
    let descriptor = machine.intern(&format!("{descriptor}){}", machine.descriptor_of(result)));
    machine.new_opaque("java/lang/invoke/MethodType", &[descriptor]).map(Value::from)
}

fn find_method(machine: &mut Machine, call: &Call) -> Step<Value> {
    let (from, owner) = (lookup_class(machine, call)?.0, machine.class_of(call.at(1))?.ok_or(NOT_KNOWN)?);
    let (name, access) = match call.method.name() {
        "findConstructor" => ("<init>".into(), "newInvokeSpecial"),
        "findStatic" => (machine.string(call.at(2))?, "invokeStatic"),
        _ => (machine.string(call.at(2))?, if owner.is_interface() { "invokeInterface" } else { "invokeVirtual" }),
    };
    let method_type = machine.reference(call.last())?;
    let descriptor = machine.extra(method_type).first().and_then(|&text| machine.text(text)).ok_or(NOT_KNOWN)?;
    machine.vm.link(owner.id).map_err(|_| NOT_KNOWN)?;
    let found = machine.vm.look_up_method(owner.id, NameAndType { name: &name, descriptor: &descriptor });
    let Some(method) = found.filter(|method| name != "<init>" || method.class.id == owner.id) else {
        let short = |descriptor| simple_name(&java_type(descriptor)).to_owned();
        let parameters: Vec<String> = descriptor::parameters(&descriptor).map(short).collect();
        let (kind, result) =
            (if name == "<init>" { "constructor" } else { "method" }, short(descriptor::result(&descriptor)));
        let message =
            format!("no such {kind}: {}.{name}({}){result}/{access}", dotted(&owner.name), parameters.join(","));
        return Err(machine.raise("java/lang/NoSuchMethodException", &message));
    };
    if method.flags().is_static() != (access == "invokeStatic") {
        return Err(NOT_KNOWN);
    }
    machine.check_member_access(from, owner, method.flags()).map(|()| machine.unknown_object())
}

/// What a handle and its coordinates name.
struct Target<'a> {
    variable: Variable<'a>,
    descriptor: String,
    /// The place of the first argument after the coordinates.
    operands: usize,
    is_big_endian: bool,
}

fn target<'a>(machine: &mut Machine<'a>, call: &Call) -> Step<Target<'a>> {
    let handle = machine.reference(call.at(0))?;
    if let [owner, Value::Int(index)] = *machine.extra(handle) {
        let field = machine.class_of(owner)?.and_then(|class| class.fields().nth(index as usize)).ok_or(NOT_KNOWN)?;
        let (variable, operands) = match call.at(1) {
            _ if field.flags().is_static() => (Variable::Static(field), 1),
            Value::Ref(it) if machine.is_instance(it, field.class.id) => {
                (Variable::Slot(it, machine.slot_of(field.id)), 2)
            }
            _ => return Err(NOT_KNOWN),
        };
        return Ok(Target { variable, descriptor: field.descriptor().into(), operands, is_big_endian: false });
    }
    let (Value::Ref(array), Value::Int(index @ 0..)) = (call.at(1), call.at(2)) else { return Err(NOT_KNOWN) };
    let (index, held) = (index as usize, machine.object(array));
    let (class, scale, is_big_endian) = match *machine.extra(handle) {
        [view, order, _] => (machine.mirrored(view), 1, order == true.into()),
        _ => (Some(Type::Class(held.class)), size_of(element_of(&machine.vm.class(held.class).name)), false),
    };
    let class = machine.descriptor_of(class.ok_or(NOT_KNOWN)?);
    let variable = match &held.body {
        Body::References(values) if index < values.len() => Variable::Slot(array, index),
        Body::Primitives(..) => Variable::Bytes(array, index * scale, element_of(&class)),
        _ => return Err(NOT_KNOWN),
    };
    Ok(Target { variable, descriptor: class.get(1..).ok_or(NOT_KNOWN)?.into(), operands: 3, is_big_endian })
}

fn access(machine: &mut Machine, call: &Call) -> Step<Value> {
    let Target { variable, descriptor, operands, is_big_endian } = target(machine, call)?;
    let in_order = |value: Value| match variable {
        Variable::Bytes(.., element) if is_big_endian => swap_bytes(value, element).ok_or(NOT_KNOWN),
        _ => Ok(value),
    };
    let operand = |place| in_order(widen(call.at(operands + place), &descriptor));
    let mode = call.method.name().trim_end_matches("Acquire").trim_end_matches("Release");
    match mode {
        "get" | "getVolatile" | "getOpaque" => in_order(machine.read(variable)?),
        "set" | "setVolatile" | "setOpaque" => machine.write(variable, operand(0)?).map(|()| VOID),
        _ if is_big_endian => Err(NOT_KNOWN),
        "compareAndExchange" => Ok(machine.exchange(variable, operand(0)?, operand(1)?)?.0),
        _ if mode.contains("ompareAndSet") => Ok(machine.exchange(variable, operand(0)?, operand(1)?)?.1.into()),
        _ => {
            let old = machine.read(variable)?;
            let new = match (mode, old, operand(0)?, &*descriptor) {
                ("getAndSet", _, new, _) => new,
                ("getAndAdd", Value::Int(a), Value::Int(b), "I") => Value::Int(a.wrapping_add(b)),
                ("getAndAdd", Value::Long(a), Value::Long(b), _) => Value::Long(a.wrapping_add(b)),
                _ => return Err(NOT_KNOWN),
            };
            machine.write(variable, new).map(|()| old)
        }
    }
}

fn swap_bytes(value: Value, element: Element) -> Option<Value> {
    let mut bytes = [0; 8];
    value.write(element, &mut bytes, 0)?;
    bytes[..size_of(element)].reverse();
    Value::read(element, &bytes, 0)
}
