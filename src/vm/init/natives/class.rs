//! `Class` objects, and what they tell of a type.

use super::{Call, Native, no, nothing, some_object, unknown};
use crate::classfile::descriptor::{class_of, dotted, java_type};
use crate::classfile::{Flags, Invoke, Signature};
use crate::vm::init::machine::{Machine, NOT_KNOWN, Step, Stop, UNSUPPORTED};
use crate::vm::init::value::{Body, Object, PRIMITIVES, Ref, Type, UNKNOWN, Value};
use crate::vm::init::world::Singleton;
use crate::vm::load::{LoaderId, Origin};
use crate::vm::{Class, ClassId, Method};

/// `ACC_SUPER`, which `getModifiers` hides.
const SUPER: u16 = 0x20;

pub fn find(class: &str, name: &str, _: Method) -> Option<Native> {
    match (class, name) {
        ("java/lang/Package", "getImplementationVersion") => {
            return Some(|machine, call| package_attribute(machine, call, "Implementation-Version"));
        }
        ("java/lang/Package", "getSpecificationVersion") => {
            return Some(|machine, call| package_attribute(machine, call, "Specification-Version"));
        }
        ("java/lang/Class", _) => {}
        _ => return None,
    }
    Some(match name {
        "getPrimitiveClass" => |machine, call| {
            let name = machine.string(call.at(0))?;
            let descriptor = PRIMITIVES.iter().find(|it| it.name == name).map_or("V", |it| it.descriptor);
            Ok(machine.mirror(Type::Primitive(descriptor.as_bytes()[0])).into())
        },
        "getName" => |machine, call| machine.type_of(call.at(0)).map(|it| machine.intern(&machine.name_of(it))),
        "isArray" => |machine, call| test(machine, call, Class::is_array),
        "isInterface" => |machine, call| test(machine, call, Class::is_interface),
        "isRecord0" => |machine, call| test(machine, call, |class| class.file.attributes().get("Record").is_some()),
        "isPrimitive" => |machine, call| Ok(machine.class_of(call.at(0))?.is_none().into()),
        "isHidden" => no,
        "desiredAssertionStatus" => |machine, call| {
            let options = &machine.vm.program.jvm;
            test(machine, call, |class| !class.is_jdk() && options.asserts_in(&class.name))
        },
        "getModifiers" => |machine, call| machine.type_of(call.at(0)).map(|it| machine.modifiers(it)),
        "getComponentType" => |machine, call| machine.type_of(call.at(0)).map(|it| machine.component_mirror(it)),
        "isInstance" => |machine, call| match (machine.class_of(call.at(0))?, call.at(1)) {
            (Some(class), Value::Ref(object)) => Ok(machine.is_instance(object, class.id).into()),
            (None, _) | (_, Value::Null) => Ok(false.into()),
            _ => Ok(UNKNOWN),
        },
        "isAssignableFrom" => |machine, call| match (machine.type_of(call.at(0))?, machine.type_of(call.at(1))?) {
            (Type::Class(to), Type::Class(from)) => Ok(machine.vm.is_subtype(from, to).into()),
            (to, from) => Ok((to == from).into()),
        },
        "getSuperclass" => |machine, call| {
            let class = machine.class_of(call.at(0))?.filter(|class| !class.is_interface());
            Ok(machine.mirror_or_null(class.and_then(|class| class.superclass)))
        },
        "getInterfaces0" => |machine, call| {
            let interfaces = machine.class_of(call.at(0))?.map_or(&[][..], |class| &class.interfaces);
            let mirrors = interfaces.iter().map(|&id| machine.mirror_or_null(Some(id))).collect();
            machine.new_array_of("java/lang/Class", mirrors)
        },
        "getDeclaringClass0" => |machine, call| {
            let Some(class) = machine.class_of(call.at(0))? else { return Ok(Value::Null) };
            class.file.nesting().and_then(|it| it.outer).map_or(Ok(Value::Null), |it| machine.load_mirror(class, it))
        },
        "getDeclaredClasses0" => |machine, call| {
            let class = machine.class_of(call.at(0))?.ok_or(NOT_KNOWN)?;
            let members = class.file.inner_classes().into_iter().filter(|inner| inner.outer == Some(&class.name));
            let mirrors = members.map(|inner| machine.load_mirror(class, inner.name)).collect::<Step<_>>()?;
            machine.new_array_of("java/lang/Class", mirrors)
        },
        "getSimpleBinaryName0" => |machine, call| {
            let name = machine.class_of(call.at(0))?.and_then(|class| class.file.nesting()?.simple_name);
            Ok(name.map_or(Value::Null, |name| machine.intern(name)))
        },
        "getEnclosingMethod0" => enclosing_method,
        "getGenericSignature0" => |machine, call| {
            let class = machine.class_of(call.at(0))?.filter(|class| !class.is_array());
            Ok(class.map_or(Value::Null, |class| machine.generic_signature(class, class.file.attributes())))
        },
        "getNestHost0" => |machine, call| {
            let host = machine.class_of(call.at(0))?.map(|class| machine.vm.nest_host(class));
            Ok(machine.mirror_or_null(host))
        },
        "getEnumConstantsShared" => enum_constants,
        "getPackage" => |machine, call| {
            let class = machine.class_of(call.at(0))?.filter(|it| !it.is_array() && !it.package().is_empty());
            let name = machine.intern(&dotted(class.ok_or(NOT_KNOWN)?.package()));
            let package = machine.new_opaque("java/lang/Package", &[call.at(0)])?;
            ["name", "pkgName"].into_iter().for_each(|field| machine.set(package, field, name));
            Ok(package.into())
        },
        "getProtectionDomain" => some_object,
        "annotationData" => unknown,
        "checkInitted" => nothing,
        _ => return None,
    })
}

/// What a library's manifest says of its package. Own code has yet to be packed, and so to get one.
fn package_attribute(machine: &mut Machine, call: &Call, attribute: &str) -> Step<Value> {
    let Value::Ref(package) = call.at(0) else { return Ok(UNKNOWN) };
    let class = machine.extra(package).first().copied().and_then(|mirror| machine.class_of(mirror).ok()?);
    let Some(class) = class.filter(|class| !class.own && !class.is_jdk() && class.module.is_none()) else {
        return Ok(UNKNOWN);
    };
    let Origin::Path(loader, found) = class.origin else { return Ok(UNKNOWN) };
    let path = &machine.vm.loader(loader).path;
    // The jar whose class is loaded first defines a package that several have.
    if path.slots_with(class.package()).len() > 1 {
        return Ok(UNKNOWN);
    }
    let manifest = &path.entry(found).manifest;
    let text = manifest.get_for(&format!("{}/", class.package()), attribute).or_else(|| manifest.get(attribute));
    text.map_or(Ok(Value::Null), |text| machine.new_string(text))
}

fn test(machine: &mut Machine, call: &Call, holds: impl Fn(&Class) -> bool) -> Step<Value> {
    Ok(machine.class_of(call.at(0))?.is_some_and(holds).into())
}

fn enclosing_method(machine: &mut Machine, call: &Call) -> Step<Value> {
    let Some(class) = machine.class_of(call.at(0))? else { return Ok(Value::Null) };
    let (pool, attribute) = (&class.file.pool, class.file.attributes().get("EnclosingMethod"));
    let Some(mut attribute) = attribute else { return Ok(Value::Null) };
    let outer = machine.load_mirror(class, attribute.u16().and_then(|index| pool.class(index)).ok_or(UNSUPPORTED)?)?;
    let method = attribute.u16().and_then(|index| pool.name_and_type(index));
    let (name, descriptor) =
        method.map_or((Value::Null, Value::Null), |it| (machine.intern(it.0), machine.intern(it.1)));
    machine.new_array_of("java/lang/Object", vec![outer, name, descriptor])
}

/// The real one calls `values()` by reflection.
fn enum_constants(machine: &mut Machine, call: &Call) -> Step<Value> {
    let mirror = machine.reference(call.at(0))?;
    if let known @ Value::Ref(_) = machine.get(mirror, "enumConstants") {
        return Ok(known);
    }
    let is_enum = |class: &&Class| class.flags.is_enum() && class.file.super_name() == Some("java/lang/Enum");
    let Some(class) = machine.class_of(call.at(0))?.filter(is_enum) else { return Ok(Value::Null) };
    let values = class.find_method(Signature::new("values", &format!("()[L{};", class.name))).ok_or(NOT_KNOWN)?;
    match machine.call(Invoke::Static, values, &[]) {
        Ok(constants) => {
            machine.set(mirror, "enumConstants", constants);
            Ok(constants)
        }
        // It is still making its constants.
        Err(Stop::Throw(thrown)) if !machine.is_a(machine.object(thrown).class, "java/lang/Error") => Ok(Value::Null),
        stopped => stopped,
    }
}

impl<'a> Machine<'a> {
    pub fn mirror(&self, of: Type) -> Ref {
        let key = Singleton::Mirror(of);
        if let Some(mirror) = self.world.singleton(key) {
            return mirror;
        }
        let (class, number) = match of {
            Type::Class(class) => (Some(self.vm.class(class)), class.index() as i32),
            Type::Primitive(descriptor) => (None, -i32::from(descriptor)),
        };
        let layout = self.layout(self.facts.class);
        let fields =
            layout.fields.iter().zip(&layout.template).map(|(&field, &zero)| match self.vm.field(field).name() {
                "classLoader" => self.loader_object(class.map_or(LoaderId::BOOTSTRAP, |class| class.loader)),
                "module" => self.module_object(class.unwrap_or(self.vm.class(self.facts.class))),
                "componentType" => self.component_mirror(of),
                "modifiers" => self.modifiers(of),
                "primitive" => class.is_none().into(),
                "annotationType" | "classData" | "classValueMap" | "protectionDomain" | "signers" => UNKNOWN,
                _ => zero,
            });
        let body = Body::Fields(fields.chain([Value::Int(number)]).collect());
        let hash = self.world.hash(self.descriptor_of(of));
        self.world.add_singleton(key, Object { class: self.facts.class, hash, exposed: false, body })
    }

    /// What a value stands for, if it is a `Class` object that we know.
    pub fn mirrored(&self, value: Value) -> Option<Type> {
        let Value::Ref(object) = value else { return None };
        match *Some(self.extra(object)).filter(|_| self.object(object).class == self.facts.class)? {
            [Value::Int(number @ 0..)] => Some(Type::Class(ClassId(number as u32))),
            [Value::Int(number)] => Some(Type::Primitive(-number as u8)),
            _ => None,
        }
    }

    pub fn descriptor_of(&self, of: Type) -> String {
        match of {
            Type::Class(class) if self.vm.class(class).is_array() => self.vm.class(class).name.to_string(),
            Type::Class(class) => format!("L{};", self.vm.class(class).name),
            Type::Primitive(descriptor) => char::from(descriptor).into(),
        }
    }

    /// `Class.getName`.
    pub(super) fn name_of(&self, of: Type) -> String {
        if let Type::Class(class) = of {
            dotted(&self.vm.class(class).name)
        } else {
            java_type(&self.descriptor_of(of))
        }
    }

    pub(super) fn type_of(&mut self, mirror: Value) -> Step<Type> {
        self.reference(mirror)?;
        self.mirrored(mirror).ok_or(NOT_KNOWN)
    }

    /// `None` for a primitive type.
    pub(super) fn class_of(&mut self, mirror: Value) -> Step<Option<&'a Class>> {
        Ok(if let Type::Class(class) = self.type_of(mirror)? { Some(self.vm.class(class)) } else { None })
    }

    pub(super) fn mirror_or_null(&self, class: Option<ClassId>) -> Value {
        class.map_or(Value::Null, |class| self.mirror(Type::Class(class)).into())
    }

    fn load_mirror(&mut self, from: &Class, name: &str) -> Step<Value> {
        let class = self.vm.load(from.loader, name).map_err(|failure| self.fail(&failure))?;
        Ok(self.mirror_or_null(Some(class)))
    }

    /// Loads the type of a field or return descriptor.
    pub(super) fn mirror_for(&mut self, from: &Class, descriptor: &str) -> Step<Value> {
        match class_of(descriptor) {
            Some(name) => self.load_mirror(from, name),
            None => Ok(self.mirror(Type::Primitive(*descriptor.as_bytes().first().ok_or(UNSUPPORTED)?)).into()),
        }
    }

    pub(super) fn generic_signature(&self, class: &Class, attributes: crate::classfile::Attributes) -> Value {
        let text = attributes.get("Signature").and_then(|mut it| class.file.pool.utf8(it.u16()?));
        text.map_or(Value::Null, |text| self.intern(text))
    }

    fn component_mirror(&self, of: Type) -> Value {
        let Type::Class(class) = of else { return Value::Null };
        match self.vm.class(class).name.as_bytes() {
            &[b'[', descriptor] => self.mirror(Type::Primitive(descriptor)).into(),
            _ => self.mirror_or_null(self.vm.class(class).component),
        }
    }

    fn modifiers(&self, of: Type) -> Value {
        const SEALED_OFF: u16 = Flags::ABSTRACT | Flags::FINAL;
        let Type::Class(class) = of else { return Value::Int((Flags::PUBLIC | SEALED_OFF).into()) };
        let element = self.vm.element_of(class);
        let flags = element.file.nesting().map_or(element.flags, |inner| inner.flags).0 & !SUPER;
        let visibility = flags & (Flags::PUBLIC | Flags::PRIVATE | Flags::PROTECTED);
        Value::Int(if self.vm.class(class).is_array() { visibility | SEALED_OFF } else { flags }.into())
    }
}
