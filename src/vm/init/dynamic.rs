//! `invokedynamic`, for the bootstraps that compilers use: lambdas, concatenation, records and switches.

use smallvec::SmallVec;

use super::bytecode::effect;
use super::machine::{Machine, NOT_KNOWN, Step, Stop, UNSUPPORTED};
use super::unknown::Tier;
use super::value::{Body, Ref, Value, primitive};
use crate::classfile::descriptor::{self, class_of, simple_name};
use crate::classfile::{Constant, HandleKind, Instruction, Invoke};
use crate::vm::link::{CallSite, Handle, Lambda};
use crate::vm::{Class, ClassId, Field, Method, MethodId, Thrown};

/// The flags of `LambdaMetafactory.altMetafactory`.
const SERIALIZABLE: i32 = 1;

/// The class that the lambda factory would spin for one call site.
pub struct LambdaShape {
    host: ClassId,
    interface: ClassId,
    pub markers: Vec<ClassId>,
    name: Box<str>,
    /// Those of the methods that it implements, bridges included.
    descriptors: Vec<Box<str>>,
    /// The method's descriptor before erasure.
    instantiated: Box<str>,
    kind: HandleKind,
    pub implementation: MethodId,
}

impl<'a> Machine<'a> {
    pub fn invoke_dynamic(&mut self, class: &'a Class, index: u16) -> Step<()> {
        let (taken, given) = effect(&class.file.pool, Instruction::InvokeDynamic(index)).ok_or(UNSUPPORTED)?;
        let base = self.stack.len().checked_sub(taken).ok_or(UNSUPPORTED)?;
        let known = self.facts.lambda_sites.get(&(class.id, index)).map(|shape| *shape);
        let value = match known.map_or_else(|| Err(self.vm.resolve_call_site(class, index)), Ok) {
            Ok(shape) => self.new_lambda(shape, base)?,
            Err(Ok(site @ CallSite { lambda: Some(lambda), .. })) => {
                let shape = self.shape(class, &site, lambda).ok_or(UNSUPPORTED)?;
                let add = || self.facts.lambdas.push(shape) as u32;
                let shape = *self.facts.lambda_sites.entry((class.id, index)).or_insert_with(add);
                self.new_lambda(shape, base)?
            }
            Err(Ok(site)) => {
                let arguments = self.take_arguments(base);
                match self.run_bootstrap(class, &site, &arguments) {
                    Ok(value) => value,
                    Err(stop @ Stop::Throw(_)) => return Err(stop),
                    Err(stop) => {
                        let given = self.hand_over(&arguments);
                        self.guesses.abandoned = self.guesses.abandoned.max(given);
                        self.go_on_after(stop)?
                    }
                }
            }
            Err(Err(failure)) if *failure.root() == Thrown::Unknown => {
                return self.skip_unresolved(class, Instruction::InvokeDynamic(index));
            }
            Err(Err(failure)) => return Err(self.fail(&failure)),
        };
        self.push_slots(value, given);
        Ok(())
    }

    fn shape(&self, class: &Class, site: &CallSite, lambda: Lambda) -> Option<LambdaShape> {
        let mut constants = site.arguments.iter().skip(2).map(|&index| class.file.pool.get(index));
        let Constant::MethodType(instantiated) = constants.next()?? else { return None };
        let (mut markers, mut descriptors) = (Vec::new(), vec![lambda.descriptor.into()]);
        if matches!(constants.next(), Some(Some(Constant::Integer(flags))) if flags & SERIALIZABLE != 0) {
            markers.push(self.class_named("java/io/Serializable").ok()?);
        }
        for constant in constants {
            match constant? {
                Constant::Class(name) => markers.push(self.vm.load(class.loader, name).ok()?),
                Constant::MethodType(bridge) => descriptors.push(bridge.into()),
                _ => {}
            }
        }
        let Lambda { interface, kind, implementation, .. } = lambda;
        let (name, instantiated) = (site.name.into(), instantiated.into());
        Some(LambdaShape { host: class.id, interface, markers, name, descriptors, instantiated, kind, implementation })
    }

    /// Its slots are the place of its shape, and then what it captured.
    fn new_lambda(&mut self, shape: u32, base: usize) -> Step<Value> {
        if let Some(&constant) = self.constant_lambdas.get(&shape) {
            return Ok(constant.into());
        }
        let interface = self.vm.class(self.facts.lambdas[shape as usize].interface);
        if self.layout(interface.id).initializer.is_some() && interface.declares_default_method() {
            self.initialize(interface.id)?;
        }
        let slots: Box<[Value]> = [Value::Int(shape as i32)].into_iter().chain(self.take_arguments(base)).collect();
        let captures = slots.len() > 1;
        let lambda = self.allocate(interface.id, Body::Fields(slots))?;
        if !captures {
            self.constant_lambdas.insert(shape, lambda);
        }
        Ok(lambda.into())
    }

    pub fn lambda_shape(&self, object: Ref) -> Option<&'a LambdaShape> {
        let object = Some(self.object(object)).filter(|object| self.vm.class(object.class).is_interface())?;
        self.facts.lambdas.get(object.body.values().first()?.bits()? as usize)
    }

    pub fn call_on_lambda(&mut self, lambda: Ref, resolved: Method<'a>, base: usize) -> Step<Value> {
        let shape = self.lambda_shape(lambda).ok_or(NOT_KNOWN)?;
        if *shape.name == *resolved.name() && shape.descriptors.iter().any(|it| **it == *resolved.descriptor()) {
            let arguments = self.take_arguments(base);
            let result = self.run_lambda(shape, lambda, resolved, &arguments);
            if let Err(Stop::Abandon(_)) = result {
                self.give_up_frame(resolved, &arguments);
            }
            return result;
        }
        let mut interfaces = [&shape.interface].into_iter().chain(&shape.markers);
        let selected = interfaces.find_map(|&it| self.vm.select(it, resolved.id, Invoke::Interface).ok());
        self.invoke(self.vm.method(selected.ok_or(UNSUPPORTED)?), base)
    }

    fn run_lambda(&mut self, shape: &LambdaShape, lambda: Ref, called: Method, given: &[Value]) -> Step<Value> {
        let target = self.vm.method(shape.implementation);
        let has_receiver = !matches!(shape.kind, HandleKind::InvokeStatic | HandleKind::NewInvokeSpecial);
        let wanted = has_receiver.then_some("L").into_iter().chain(descriptor::parameters(target.descriptor()));
        let mut arguments: SmallVec<[Value; 6]> = self.object(lambda).body.values()[1..].into();
        let types = descriptor::parameters(&shape.instantiated).zip(wanted.skip(arguments.len()));
        for (&value, (from, to)) in given.iter().skip(1).zip(types) {
            self.cast_to(value, shape.host, from)?;
            arguments.push(self.convert(value, from, to)?);
        }
        let kind = match shape.kind {
            HandleKind::NewInvokeSpecial => return self.construct(target, &arguments).map(Value::from),
            HandleKind::InvokeStatic => Invoke::Static,
            HandleKind::InvokeSpecial => Invoke::Special,
            HandleKind::InvokeInterface => Invoke::Interface,
            _ => Invoke::Virtual,
        };
        if has_receiver && arguments.first() == Some(&Value::Null) {
            return Err(self.null_argument());
        }
        let result = self.call(kind, target, &arguments)?;
        self.convert(result, descriptor::result(target.descriptor()), descriptor::result(called.descriptor()))
    }

    fn cast_to(&mut self, value: Value, from: ClassId, descriptor: &str) -> Step<Value> {
        match class_of(descriptor).filter(|&name| name != "java/lang/Object" && matches!(value, Value::Ref(_))) {
            Some(name) => self.cast(value, self.vm.load(self.vm.class(from).loader, name).map_err(|_| NOT_KNOWN)?),
            None => Ok(value),
        }
    }

    fn run_bootstrap(&mut self, class: &'a Class, site: &CallSite, arguments: &[Value]) -> Step<Value> {
        let bootstrap = self.vm.method(site.bootstrap);
        match (&*bootstrap.class.name, bootstrap.name()) {
            ("java/lang/invoke/StringConcatFactory", _) => self.concatenate(class, site, arguments),
            ("java/lang/runtime/ObjectMethods", _) => self.record_method(class, site, arguments),
            ("java/lang/runtime/SwitchBootstraps", _) => self.pattern_switch(class, site, arguments),
            _ => self.unknown_call(Tier::of(class), arguments),
        }
    }

    fn concatenate(&mut self, class: &Class, site: &CallSite, arguments: &[Value]) -> Step<Value> {
        let pool = &class.file.pool;
        let mut constants = site.arguments.iter().map(|&index| match pool.get(index) {
            Some(Constant::String(text)) => Some(pool.utf16(text).collect::<Vec<u16>>()),
            _ => None,
        });
        let recipe = constants.next().unwrap_or(Some(vec![1; arguments.len()])).ok_or(UNSUPPORTED)?;
        let mut arguments = arguments.iter().zip(descriptor::parameters(site.descriptor));
        let (mut text, mut is_known) = (Vec::new(), true);
        for unit in recipe {
            let part = match unit {
                1 => arguments.next().map_or(Err(UNSUPPORTED), |(&value, kind)| self.stringify(value, kind))?,
                2 => constants.next().flatten(),
                _ => {
                    text.push(unit);
                    continue;
                }
            };
            is_known &= part.is_some();
            self.charge(part.as_ref().map_or(0, Vec::len))?;
            text.extend(part.into_iter().flatten());
        }
        if is_known { self.new_string_of(&text) } else { Ok(self.unknown_object()) }
    }

    fn record_method(&mut self, class: &'a Class, site: &CallSite, arguments: &[Value]) -> Step<Value> {
        let component = |&index| match self.vm.resolve_handle(class, index) {
            Ok(Handle::Field(_, field)) => Ok(self.vm.field(field)),
            _ => Err(UNSUPPORTED),
        };
        let components: Vec<Field> = site.arguments.iter().skip(2).map(component).collect::<Step<_>>()?;
        let Some(&Value::Ref(record)) = arguments.first() else { return Err(NOT_KNOWN) };
        match (site.name, arguments.get(1)) {
            ("toString", _) => self.record_text(class, record, &components),
            ("hashCode", _) => {
                let mut hash = 0i32;
                for field in &components {
                    let value = [self.component(record, field)?];
                    let part = self.call_named("java/util/Objects.hashCode(Ljava/lang/Object;)I", &value)?;
                    hash = hash.wrapping_mul(31).wrapping_add(part.bits().ok_or(NOT_KNOWN)? as i32);
                }
                Ok(Value::Int(hash))
            }
            ("equals", Some(&Value::Ref(other))) if self.is_instance(other, class.id) => {
                for field in &components {
                    let pair = [self.component(record, field)?, self.component(other, field)?];
                    match self.call_named("java/util/Objects.equals(Ljava/lang/Object;Ljava/lang/Object;)Z", &pair)? {
                        Value::Int(1) => {}
                        answer => return Ok(answer),
                    }
                }
                Ok(true.into())
            }
            ("equals", Some(Value::Ref(_) | Value::Null)) => Ok(false.into()),
            _ => Err(NOT_KNOWN),
        }
    }

    fn component(&mut self, record: Ref, field: &Field) -> Step<Value> {
        let value = self.field_of(record, field.id);
        primitive(field.descriptor()).map_or(Ok(value), |primitive| self.boxed(value, primitive))
    }

    fn record_text(&mut self, class: &Class, record: Ref, components: &[Field]) -> Step<Value> {
        let name = class.file.nesting().and_then(|inner| inner.simple_name).unwrap_or(simple_name(&class.name));
        let mut parts = Vec::new();
        for field in components {
            let text = self.stringify(self.field_of(record, field.id), field.descriptor())?.ok_or(NOT_KNOWN)?;
            parts.push(format!("{}={}", field.name(), String::from_utf16_lossy(&text)));
        }
        self.new_string(&format!("{name}[{}]", parts.join(", ")))
    }

    /// `typeSwitch` and `enumSwitch`: the first label from `restart` on that matches.
    fn pattern_switch(&mut self, class: &Class, site: &CallSite, arguments: &[Value]) -> Step<Value> {
        let (target, restart) = match *arguments {
            [Value::Null, _] => return Ok(Value::Int(-1)),
            [Value::Ref(target), Value::Int(restart)] => (target, restart as usize),
            _ => return Err(NOT_KNOWN),
        };
        let text = if site.name == "enumSwitch" { self.get(target, "name") } else { target.into() };
        for (place, &index) in site.arguments.iter().enumerate().skip(restart) {
            let matches = match class.file.pool.get(index) {
                Some(Constant::Class(_)) => {
                    self.vm.resolve_class(class, index).ok().map(|it| self.is_instance(target, it))
                }
                Some(Constant::String(label)) => self.units(text).map(|it| class.file.pool.utf16(label).eq(it)),
                Some(Constant::Integer(label)) => match self.unboxed(target.into()) {
                    Some((Value::Int(value), _)) => Some(value == label),
                    _ => None,
                },
                _ => None,
            };
            if matches.ok_or(NOT_KNOWN)? {
                return Ok(Value::Int(place as i32));
            }
        }
        Ok(Value::Int(site.arguments.len() as i32))
    }
}
