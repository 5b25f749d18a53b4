//! Reflection on fields, methods, constructors and arrays. Most accesses that would fail are not followed.

use super::lang::shallow_copy;
use super::{Call, Native, VOID, no, nothing, opaque, unknown};
use crate::classfile::descriptor::{self, class_of, dotted};
use crate::classfile::{Annotation, Flags, Invoke, Signature};
use crate::vm::init::convert::{widen, widens};
use crate::vm::init::machine::{Machine, NOT_KNOWN, Step, Stop};
use crate::vm::init::unknown::Tier;
use crate::vm::init::value::{Ref, Type, UNKNOWN, Value, primitive};
use crate::vm::{Class, Field, MemberId, Method};

/// The classes whose fields the JDK hides from reflection: from 12 on all of them, and some before.
const ALL_HIDDEN: &[&str] = &[
    "java/lang/ClassLoader",
    "java/lang/Module",
    "java/lang/reflect/AccessibleObject",
    "java/lang/reflect/Constructor",
    "java/lang/reflect/Field",
    "java/lang/reflect/Method",
];
const SOME_HIDDEN: &[&str] =
    &["java/lang/Class", "java/lang/System", "java/lang/Throwable", "java/lang/invoke/MethodHandles$Lookup"];

pub fn find(class: &str, name: &str, method: Method) -> Option<Native> {
    let class = class.strip_prefix("jdk/internal/reflect/").or(class.strip_prefix("sun/reflect/")).unwrap_or(class);
    Some(match (class.strip_prefix("java/lang/reflect/").unwrap_or(class), name) {
        ("java/lang/Class", "getDeclaredFields0") => declared_fields,
        ("java/lang/Class", "getDeclaredMethods0" | "getDeclaredConstructors0") => declared_methods,
        ("java/lang/Class", "newInstance") => new_instance,

        ("Reflection", "getCallerClass") if method.descriptor().starts_with("()") => |machine, _| {
            let caller = machine.sites().nth(1).map_or(machine.outside_caller, |site| site.method.class);
            Ok(machine.mirror_or_null(Some(caller)))
        },
        ("Reflection", "getClassAccessFlags") => {
            |machine, call| Ok(Value::Int(machine.class_of(call.at(0))?.ok_or(NOT_KNOWN)?.flags.0.into()))
        }
        ("Reflection", "ensureMemberAccess" | "verifyMemberAccess") => |machine, call| {
            let (from, owner) = machine.class_of(call.at(0))?.zip(machine.class_of(call.at(1))?).ok_or(NOT_KNOWN)?;
            machine.check_member_access(from, owner, Flags(call.int(3)? as u16)).map(|()| true.into())
        },
        ("Reflection", "filterFields") => filter_fields,
        ("Reflection", "filterMethods") => |_, call| Ok(call.at(1)),
        ("Reflection", "isCallerSensitive") => no,
        ("Reflection", _) if name.starts_with("register") => nothing,
        ("ReflectionFactory", "copyField" | "copyMethod" | "copyConstructor" | "leafCopyMethod") => {
            |machine, call| machine.reference(call.at(1)).and_then(|member| shallow_copy(machine, member))
        }
        ("ReflectionFactory", "getExecutableSharedParameterTypes") => {
            |machine, call| machine.reference(call.at(1)).map(|member| machine.get(member, "parameterTypes"))
        }
        ("ReflectionFactory", "<init>" | "getReflectionFactory") => return None,
        ("ReflectionFactory", _) => opaque,

        ("AccessibleObject" | "Field" | "Method" | "Constructor", "setAccessible" | "trySetAccessible")
            if !method.flags().is_static() =>
        {
            set_accessible
        }
        ("Field" | "Executable", "declaredAnnotations") => unknown,
        ("java/lang/Class" | "Field" | "Executable", "getAnnotation") => annotation,
        ("Field", _) if name.starts_with("get") && is_accessor(&name[3..]) => read_field,
        ("Field", _) if name.starts_with("set") && is_accessor(&name[3..]) => write_field,
        ("Method", "invoke") | ("Constructor", "newInstance") if method.flags().is_public() => invoke,

        ("Array", "newArray") => |machine, call| {
            let component = machine.type_of(call.at(0))?;
            machine.new_arrays(machine.array_class(component)?, &[call.at(1)])
        },
        ("Array", "getLength") => |machine, call| {
            let array = machine.reference(call.at(0))?;
            Ok(Value::Int(machine.object(array).body.length().ok_or(NOT_KNOWN)? as i32))
        },
        ("Array", "get") => |machine, call| {
            let array = array_class_of(machine, call.at(0))?;
            let value = machine.array_load(call.at(0), call.at(1))?;
            machine.convert(value, &array.name[1..], "L")
        },
        ("Array", "set") => |machine, call| {
            let array = array_class_of(machine, call.at(0))?;
            let value = machine.argument(array, call.at(2), &array.name[1..])?;
            machine.array_store(call.at(0), call.at(1), value).map(|()| VOID)
        },
        _ => return None,
    })
}

fn is_accessor(suffix: &str) -> bool {
    matches!(suffix, "" | "Boolean" | "Byte" | "Char" | "Short" | "Int" | "Long" | "Float" | "Double")
}

fn array_class_of<'a>(machine: &mut Machine<'a>, array: Value) -> Step<&'a Class> {
    let array = machine.reference(array)?;
    Some(machine.vm.class(machine.object(array).class)).filter(|class| class.is_array()).ok_or(NOT_KNOWN)
}

/// The class whose members are asked for, linked. `None` if it has none.
fn linked<'a>(machine: &mut Machine<'a>, mirror: Value) -> Step<Option<&'a Class>> {
    let class = machine.class_of(mirror)?;
    class.map_or(Ok(()), |class| machine.vm.link(class.id)).map_err(|failure| machine.fail(&failure))?;
    Ok(class)
}

fn new_member(machine: &mut Machine, kind: &str, owner: &Class, slot: u16, fields: &[(&str, Value)]) -> Step<Value> {
    let member = machine.new_object(machine.class_named(kind)?)?;
    let common = [("clazz", machine.mirror_or_null(Some(owner.id))), ("slot", Value::Int(slot.into()))];
    let unread = ["annotations", "parameterAnnotations", "annotationDefault"].map(|name| (name, UNKNOWN));
    common.iter().chain(&unread).chain(fields).for_each(|&(name, value)| machine.set(member, name, value));
    machine.steps += 100;
    Ok(member.into())
}

fn declared_fields(machine: &mut Machine, call: &Call) -> Step<Value> {
    const FIELD: &str = "java/lang/reflect/Field";
    let (class, only_public) = (linked(machine, call.at(0))?, call.int(1)? != 0);
    let mut members = Vec::new();
    for field in class.into_iter().flat_map(Class::fields).filter(|field| !only_public || field.flags().is_public()) {
        let fields = [
            ("name", machine.intern(field.name())),
            ("type", machine.mirror_for(field.class, field.descriptor())?),
            ("modifiers", Value::Int(field.flags().0.into())),
            ("signature", machine.generic_signature(field.class, field.class.file.attributes_of(field.member))),
        ];
        members.push(new_member(machine, FIELD, field.class, field.id.index, &fields)?);
    }
    machine.new_array_of(FIELD, members)
}

fn filter_fields(machine: &mut Machine, call: &Call) -> Step<Value> {
    let name = machine.class_of(call.at(0))?.map_or("", |class| &*class.name);
    if SOME_HIDDEN.contains(&name) || name.ends_with("reflect/Reflection") {
        Err(NOT_KNOWN)
    } else if ALL_HIDDEN.contains(&name) && machine.release() >= 12 {
        machine.new_array_of("java/lang/reflect/Field", Vec::new())
    } else {
        Ok(call.at(1))
    }
}

fn declared_methods(machine: &mut Machine, call: &Call) -> Step<Value> {
    let wants_constructors = call.method.name() == "getDeclaredConstructors0";
    let kind = if wants_constructors { "java/lang/reflect/Constructor" } else { "java/lang/reflect/Method" };
    let (class, only_public) = (linked(machine, call.at(0))?, call.int(1)? != 0);
    let methods = class.into_iter().flat_map(Class::methods).filter(|it| !only_public || it.flags().is_public());
    let mut members = Vec::new();
    for method in methods.filter(|it| it.name() != "<clinit>" && it.is_constructor() == wants_constructors) {
        let (class, attributes) = (method.class, method.class.file.attributes_of(method.member));
        let thrown = attributes.class_list("Exceptions").unwrap_or_default();
        let parameters = descriptor::parameters(method.descriptor()).map(|it| machine.mirror_for(class, it));
        let parameters = parameters.collect::<Step<_>>()?;
        let thrown = thrown.iter().map(|name| machine.mirror_for(class, &format!("L{name};"))).collect::<Step<_>>()?;
        let fields = [
            ("name", machine.intern(method.name())),
            ("returnType", machine.mirror_for(class, descriptor::result(method.descriptor()))?),
            ("parameterTypes", machine.new_array_of("java/lang/Class", parameters)?),
            ("exceptionTypes", machine.new_array_of("java/lang/Class", thrown)?),
            ("modifiers", Value::Int(method.flags().0.into())),
            ("signature", machine.generic_signature(class, attributes)),
        ];
        members.push(new_member(machine, kind, class, method.id.index, &fields)?);
    }
    // HotSpot's order depends on where names lie in memory.
    if members.len() > 1 && machine.stand_in(false, true) {
        members.reverse();
    }
    machine.new_array_of(kind, members)
}

/// Whether it is there is known; its elements are not.
fn annotation(machine: &mut Machine, call: &Call) -> Step<Value> {
    let (holder, wanted) = (machine.reference(call.at(0))?, machine.class_of(call.at(1))?.ok_or(NOT_KNOWN)?);
    let (vm, has) =
        (machine.vm, |annotations: Vec<Annotation>, name: &str| annotations.iter().any(|it| it.class == name));
    let is_there = match machine.mirrored(holder.into()) {
        Some(Type::Class(class)) => {
            let is_inherited = has(wanted.file.annotations(), "java/lang/annotation/Inherited");
            let mut bearers = vm.superclasses(class).take(if is_inherited { usize::MAX } else { 1 });
            bearers.any(|class| has(class.file.annotations(), &wanted.name))
        }
        Some(Type::Primitive(_)) => false,
        None => {
            let member = machine.member(holder)?;
            let declared = match member {
                MemberId::Field(field) => vm.field(field).member,
                MemberId::Method(method) => vm.method(method).member,
            };
            has(vm.class(member.class()).file.annotations_of(declared), &wanted.name)
        }
    };
    Ok(if is_there { machine.unknown_object() } else { Value::Null })
}

fn set_accessible(machine: &mut Machine, call: &Call) -> Step<Value> {
    let (object, is_try) = (machine.reference(call.at(0))?, call.method.name() == "trySetAccessible");
    let wanted = is_try || call.int(1)? != 0;
    match machine.vm.check_set_accessible(machine.caller().id, machine.member(object)?) {
        Err(_) if is_try => return Ok(false.into()),
        Err(failure) if wanted => return Err(machine.fail(&failure)),
        _ => machine.set(object, "override", wanted.into()),
    }
    Ok(true.into())
}

fn accessible_field<'a>(machine: &mut Machine<'a>, call: &Call) -> Step<(Field<'a>, Option<Ref>)> {
    let object = machine.reference(call.at(0))?;
    let MemberId::Field(field) = machine.member(object)? else { return Err(NOT_KNOWN) };
    let field = machine.vm.field(field);
    machine.check_use(object, field.class, field.flags())?;
    if field.flags().is_static() {
        return machine.initialize(field.class.id).map(|()| (field, None));
    }
    let holder = machine.reference(call.at(1))?;
    if machine.is_instance(holder, field.class.id) { Ok((field, Some(holder))) } else { Err(NOT_KNOWN) }
}

fn read_field(machine: &mut Machine, call: &Call) -> Step<Value> {
    let (field, holder) = accessible_field(machine, call)?;
    let wanted = descriptor::result(call.method.descriptor());
    // Where the JDK's private state is concerned, ours is not the real one.
    if field.class.is_jdk() && !field.flags().is_public() && field.name() != "theUnsafe" {
        return Err(NOT_KNOWN);
    }
    if primitive(wanted).is_some() && !widens(field.descriptor(), wanted) {
        return Err(NOT_KNOWN);
    }
    let value = match holder {
        Some(holder) => machine.field_of(holder, field.id),
        None => machine.read_static(field),
    };
    machine.convert(value, field.descriptor(), wanted)
}

fn write_field(machine: &mut Machine, call: &Call) -> Step<Value> {
    let (field, holder) = accessible_field(machine, call)?;
    let value = match descriptor::parameters(call.method.descriptor()).last().filter(|it| primitive(it).is_some()) {
        _ if field.flags().is_final() || field.class.is_jdk() => return Err(NOT_KNOWN),
        Some(given) if widens(given, field.descriptor()) => widen(call.at(2), field.descriptor()),
        Some(_) => return Err(NOT_KNOWN),
        None => machine.argument(field.class, call.at(2), field.descriptor())?,
    };
    match holder {
        Some(holder) => machine.set_slot(holder, machine.slot_of(field.id), value),
        None => machine.write_static(field, value),
    }
    Ok(VOID)
}

fn invoke(machine: &mut Machine, call: &Call) -> Step<Value> {
    // Until it is entered, it could be any method at all.
    let abandoned = std::mem::replace(&mut machine.guesses.abandoned, Tier::Library);
    let object = machine.reference(call.at(0))?;
    let MemberId::Method(method) = machine.member(object)? else { return Err(NOT_KNOWN) };
    let method = machine.vm.method(method);
    machine.check_use(object, method.class, method.flags())?;
    let (given, types) = (machine.elements(call.last())?, descriptor::parameters(method.descriptor()));
    let is_constructor = method.is_constructor();
    if given.len() != types.clone().count() || is_constructor && method.class.flags.is_enum() {
        return Err(NOT_KNOWN);
    }
    if is_constructor && method.class.flags.is_abstract() {
        return Err(machine.raise_with("java/lang/InstantiationException", None, None));
    }
    let arguments = given.into_iter().zip(types).map(|(value, to)| machine.argument(method.class, value, to));
    let mut arguments: Vec<Value> = arguments.collect::<Step<_>>()?;
    let is_virtual = !is_constructor && !method.flags().is_static();
    if is_virtual {
        machine.reference(call.at(1))?;
        arguments.insert(0, machine.argument(method.class, call.at(1), &format!("L{};", method.class.name))?);
    }
    machine.guesses.abandoned = abandoned;
    machine.initialize(method.class.id)?;
    let result = match is_constructor {
        true => machine.construct(method, &arguments).map(Value::from),
        false => machine.call(if is_virtual { Invoke::Virtual } else { Invoke::Static }, method, &arguments),
    };
    match result {
        Ok(value) if !is_constructor => machine.convert(value, descriptor::result(method.descriptor()), "L"),
        Err(Stop::Throw(thrown)) => {
            let wrapper = "java/lang/reflect/InvocationTargetException";
            Err(Stop::Throw(machine.construct_named(wrapper, "(Ljava/lang/Throwable;)V", &[thrown.into()])?))
        }
        other => other,
    }
}

fn new_instance(machine: &mut Machine, call: &Call) -> Step<Value> {
    let class = linked(machine, call.at(0))?.filter(|class| !class.flags.is_abstract()).ok_or(NOT_KNOWN)?;
    let Some(constructor) = class.find_method(Signature::new("<init>", "()V")) else {
        return Err(machine.raise("java/lang/InstantiationException", &dotted(&class.name)));
    };
    machine.check_member_access(machine.caller(), class, constructor.flags())?;
    machine.construct(constructor, &[]).map(Value::from)
}

impl Machine<'_> {
    /// What a `Field`, a `Method` or a `Constructor` stands for.
    pub(super) fn member(&self, object: Ref) -> Step<MemberId> {
        let (Some(Type::Class(class)), Value::Int(slot)) =
            (self.mirrored(self.get(object, "clazz")), self.get(object, "slot"))
        else {
            return Err(NOT_KNOWN);
        };
        let (class, slot) = (self.vm.class(class), slot as usize);
        let member = match &*self.vm.class(self.object(object).class).name {
            "java/lang/reflect/Field" => class.fields().nth(slot).map(|field| MemberId::Field(field.id)),
            _ => class.methods().nth(slot).map(|method| MemberId::Method(method.id)),
        };
        member.ok_or(NOT_KNOWN)
    }

    pub(super) fn check_member_access(&self, from: &Class, owner: &Class, flags: Flags) -> Step<()> {
        let is_allowed =
            self.vm.can_access_class(from, owner) && self.vm.can_access_member(from, owner.id, owner, flags);
        if is_allowed { Ok(()) } else { Err(NOT_KNOWN) }
    }

    fn check_use(&mut self, member: Ref, owner: &Class, flags: Flags) -> Step<()> {
        let (from, is_opened) = (self.caller(), self.get(member, "override"));
        if is_opened == true.into() || self.check_member_access(from, owner, flags).is_ok() {
            return Ok(());
        }
        // A shared member may have been opened since, and modules have messages of their own.
        if !member.is_local() || !flags.is_private() || owner.module.is_some() || from.module.is_some() {
            return Err(NOT_KNOWN);
        }
        let modifiers =
            self.call_named("java/lang/reflect/Modifier.toString(I)Ljava/lang/String;", &[Value::Int(flags.0.into())])?;
        let (modifiers, from, owner) = (self.string(modifiers)?, dotted(&from.name), dotted(&owner.name));
        let lead = if self.release() == 8 { format!("Class {from} can not") } else { format!("class {from} cannot") };
        let message = format!("{lead} access a member of class {owner} with modifiers \"{modifiers}\"");
        Err(self.raise("java/lang/IllegalAccessException", &message))
    }

    /// An object as a value of the type that `from` calls `descriptor`.
    fn argument(&mut self, from: &Class, value: Value, descriptor: &str) -> Step<Value> {
        let converted = match (class_of(descriptor), value) {
            (Some(_), Value::Null) => Some(value),
            (Some(name), Value::Ref(object)) => {
                self.vm.load(from.loader, name).is_ok_and(|class| self.is_instance(object, class)).then_some(value)
            }
            _ => self.unboxed(value).filter(|it| widens(it.1.descriptor, descriptor)).map(|it| widen(it.0, descriptor)),
        };
        converted.ok_or(NOT_KNOWN)
    }
}
