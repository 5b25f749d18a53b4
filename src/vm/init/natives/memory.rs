//! `Unsafe`, for the JDK's own use. Offsets are ours, so other code never gets to see one.

use super::{Call, Native, VOID, no, nothing, opaque, unknown, yes};
use crate::classfile::Element;
use crate::classfile::descriptor::{parameters, result};
use crate::vm::init::machine::{Machine, NOT_KNOWN, Step};
use crate::vm::init::value::{Body, Ref, UNKNOWN, Value, element_of, primitive, size_of};
use crate::vm::{Field, MemberId, Method};

/// Where the first field or component lies. Each field takes 8 bytes.
const HEADER: i64 = 16;

/// A variable that `Unsafe` or a `VarHandle` can name.
#[derive(Clone, Copy)]
pub enum Variable<'a> {
    Static(Field<'a>),
    Slot(Ref, usize),
    /// In an array of primitives, at this many bytes from its start.
    Bytes(Ref, usize, Element),
}

pub fn find(class: &str, name: &str, method: Method) -> Option<Native> {
    match class {
        "jdk/internal/misc/Unsafe" => native(name, method),
        "sun/misc/Unsafe" if name != "<init>" => Some(legacy),
        "java/nio/Bits" if name == "byteOrder" => Some(|machine, _| {
            let order = machine.vm.class(machine.class_named("java/nio/ByteOrder")?);
            machine.read(Variable::Static(order.fields().find(|it| it.name() == "LITTLE_ENDIAN").ok_or(NOT_KNOWN)?))
        }),
        _ => None,
    }
}

/// On JDK 8, the class that libraries take by reflection is also the one that the JDK uses.
fn legacy(machine: &mut Machine, call: &Call) -> Step<Value> {
    match native(call.method.name(), call.method) {
        _ if !machine.caller().is_jdk() || machine.release() > 8 => opaque(machine, call),
        Some(native) => native(machine, call),
        None => machine.proceed(call),
    }
}

fn native(name: &str, method: Method) -> Option<Native> {
    let is_access = method.flags().is_native() && method.descriptor().starts_with("(Ljava/lang/Object;J");
    Some(match name {
        "arrayBaseOffset" if method.descriptor().ends_with('J') => |_, _| Ok(Value::Long(HEADER)),
        "arrayBaseOffset" => |_, _| Ok(Value::Int(HEADER as i32)),
        "arrayIndexScale" => |machine, call| {
            let array = machine.class_of(call.at(1))?.ok_or(NOT_KNOWN)?;
            Ok(Value::Int(size_of(element_of(&array.name)) as i32))
        },
        "objectFieldOffset" => field_offset,
        "addressSize" | "addressSize0" => |_, _| Ok(Value::Int(8)),
        "isBigEndian0" => no,
        "unalignedAccess0" => yes,
        "pageSize" => unknown,
        "loadFence" | "storeFence" | "fullFence" | "unpark" => nothing,
        "ensureClassInitialized" => initialize,
        "allocateInstance" => |machine, call| {
            let class = machine.class_of(call.at(1))?.filter(|class| !class.flags.is_abstract()).ok_or(NOT_KNOWN)?;
            machine.initialize(class.id)?;
            machine.new_object(class.id).map(Value::from)
        },
        "copyMemory" | "copyMemory0" if is_access => copy,
        _ if is_access && name.starts_with("get") => |machine, call| {
            let variable = variable(machine, call, result(call.method.descriptor()))?;
            machine.read(variable)
        },
        _ if is_access && name.starts_with("put") => |machine, call| {
            let variable = variable(machine, call, last_parameter(call))?;
            machine.write(variable, call.at(3)).map(|()| VOID)
        },
        _ if is_access && name.starts_with("compareAnd") => |machine, call| {
            let variable = variable(machine, call, last_parameter(call))?;
            let (witness, swapped) = machine.exchange(variable, call.at(3), call.at(4))?;
            Ok(if call.method.name().starts_with("compareAndExchange") { witness } else { swapped.into() })
        },
        _ => return None,
    })
}

/// Initializes the class that is the last argument.
pub fn initialize(machine: &mut Machine, call: &Call) -> Step<Value> {
    let class = machine.class_of(call.last())?.ok_or(NOT_KNOWN)?;
    machine.initialize(class.id).map(|()| call.last())
}

fn last_parameter<'a>(call: &Call<'a>) -> &'a str {
    parameters(call.method.descriptor()).last().unwrap_or_default()
}

fn field_offset(machine: &mut Machine, call: &Call) -> Step<Value> {
    let slot = if call.arguments.len() == 3 {
        let (class, name) = (machine.class_of(call.at(1))?.ok_or(NOT_KNOWN)?, machine.string(call.at(2))?);
        machine.layout(class.id).slot_named(machine.vm, &name).ok_or(NOT_KNOWN)?
    } else {
        let field = machine.reference(call.at(1))?;
        let MemberId::Field(field) = machine.member(field)? else { return Err(NOT_KNOWN) };
        Some(machine.slot_of(field)).filter(|_| !machine.vm.field(field).flags().is_static()).ok_or(NOT_KNOWN)?
    };
    Ok(Value::Long(HEADER + 8 * slot as i64))
}

fn place(call: &Call, first: usize) -> Step<(Ref, usize)> {
    let Value::Ref(object) = call.at(first) else { return Err(NOT_KNOWN) };
    Ok((object, usize::try_from(call.long(first + 1)?.wrapping_sub(HEADER)).map_err(|_| NOT_KNOWN)?))
}

fn variable<'a>(machine: &Machine<'a>, call: &Call, descriptor: &str) -> Step<Variable<'a>> {
    let (object, offset) = place(call, 1)?;
    match (&machine.object(object).body, primitive(descriptor)) {
        (Body::Fields(_), _) => Ok(Variable::Slot(object, offset / 8)),
        (Body::References(_), None) => Ok(Variable::Slot(object, offset / size_of(Element::Reference))),
        (Body::Primitives(..), Some(primitive)) => Ok(Variable::Bytes(object, offset, primitive.element)),
        _ => Err(NOT_KNOWN),
    }
}

fn copy(machine: &mut Machine, call: &Call) -> Step<Value> {
    let ((source, from), (target, to), length) = (place(call, 1)?, place(call, 3)?, call.long(5)? as usize);
    let Body::Primitives(_, bytes) = &machine.object(source).body else { return Err(NOT_KNOWN) };
    let part = bytes.get(from..).and_then(|rest| rest.get(..length)).ok_or(NOT_KNOWN)?.to_vec();
    machine.steps += length as u64 / 32;
    let Body::Primitives(_, bytes) = &mut machine.object_mut(target).body else { return Err(NOT_KNOWN) };
    bytes.get_mut(to..).and_then(|rest| rest.get_mut(..length)).ok_or(NOT_KNOWN)?.copy_from_slice(&part);
    Ok(VOID)
}

impl<'a> Machine<'a> {
    pub(super) fn read(&mut self, variable: Variable<'a>) -> Step<Value> {
        match variable {
            Variable::Static(field) => self.initialize(field.class.id).map(|()| self.read_static(field)),
            Variable::Slot(object, slot) => Ok(self.slot(object, slot)),
            Variable::Bytes(array, offset, element) => match &self.object(array).body {
                Body::Primitives(_, bytes) => Value::read(element, bytes, offset).ok_or(NOT_KNOWN),
                _ => Ok(UNKNOWN),
            },
        }
    }

    pub(super) fn write(&mut self, variable: Variable<'a>, value: Value) -> Step<()> {
        match variable {
            Variable::Static(field) => self.initialize(field.class.id).map(|()| self.write_static(field, value)),
            Variable::Slot(object, slot) => {
                self.set_slot(object, slot, value);
                Ok(())
            }
            Variable::Bytes(array, offset, element) => match &mut self.object_mut(array).body {
                Body::Primitives(_, bytes) => value.write(element, bytes, offset).ok_or(NOT_KNOWN),
                _ => Err(NOT_KNOWN),
            },
        }
    }

    /// Compare and set: what the variable held, and whether that was what was expected.
    pub(super) fn exchange(&mut self, variable: Variable<'a>, expected: Value, value: Value) -> Step<(Value, bool)> {
        let witness = self.read(variable)?;
        if witness.is_unknown() || expected.is_unknown() {
            return Err(NOT_KNOWN);
        }
        if witness.is_same(expected) {
            self.write(variable, value)?;
        }
        Ok((witness, witness.is_same(expected)))
    }
}
