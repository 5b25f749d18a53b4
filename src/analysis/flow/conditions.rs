//! What values are on this class path, and so which branches and handlers can run.
//!
//! There is no list of `isPresent` helpers: a computation from constants goes to the interpreter,
//! and any other small callee is walked with the constants that it is given.

use std::sync::Arc;

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use super::strings::Part;
use super::{Facts, Flow, Lookup, Step, Value};
use crate::classfile::descriptor::{self, internal};
use crate::classfile::{Constant, Handler, Instruction, Invoke, Number, Signature};
use crate::vm::init::{Expression, Initializers, Known};
use crate::vm::link::Resolved;
use crate::vm::{ClassId, FieldId, Method, MethodId, Thrown, Vm};

/// How many calls deep a callee is walked to learn what it returns.
const MAX_CALL_DEPTH: u8 = 3;
/// How many instructions back a value is traced.
const MAX_VALUE_DEPTH: u8 = 8;
/// Probes and getters are short. Longer callees are not walked for their result.
const MAX_CALLEE_BYTES: usize = 300;

/// What is known of each argument, the receiver first. Empty if nothing is.
pub type Arguments = Vec<Option<Known>>;

type Cache<K, V> = DashMap<K, V, FxBuildHasher>;

pub struct Conditions<'a> {
    vm: &'a Vm<'a>,
    initializers: &'a Initializers<'a>,
    /// The call depth is in the key, as it bounds what a flow knows.
    flows: Cache<(MethodId, Arguments, u8), Option<Arc<Flow<'a>>>>,
    whole_flows: Cache<MethodId, Option<Arc<Flow<'a>>>>,
    values: Cache<Arc<Expression>, Option<Known>>,
}

/// The facts for one call of a method.
struct Call<'c, 'a> {
    conditions: &'c Conditions<'a>,
    vm: &'a Vm<'a>,
    arguments: &'c [Option<Known>],
    depth: u8,
}

/// Knows only which callees never return, so every handler stays.
struct Throwers<'a>(&'a Vm<'a>);

impl<'a> Conditions<'a> {
    pub fn new(initializers: &'a Initializers<'a>) -> Self {
        let (flows, whole_flows, values) = Default::default();
        Conditions { vm: initializers.vm, initializers, flows, whole_flows, values }
    }

    /// The part of a method that can run here, when it is given these arguments.
    pub fn flow(&self, method: MethodId, arguments: &Arguments) -> Option<Arc<Flow<'a>>> {
        self.flow_at_depth(method, arguments, 0)
    }

    /// A method with all of its branches and handlers.
    pub fn whole_flow(&self, method: MethodId) -> Option<Arc<Flow<'a>>> {
        remember(&self.whole_flows, method, || Flow::of(self.vm.method(method), &Throwers(self.vm)).map(Arc::new))
    }

    pub fn known(&self, flow: &Flow, arguments: &Arguments, value: Value) -> Option<Known> {
        self.call(arguments, 0).known(flow, value)
    }

    /// What is known of the arguments that `step` passes.
    pub fn passed(&self, flow: &Flow, arguments: &Arguments, step: &Step) -> Arguments {
        self.call(arguments, 0).passed(flow, step)
    }

    fn call<'c>(&'c self, arguments: &'c [Option<Known>], depth: u8) -> Call<'c, 'a> {
        Call { conditions: self, vm: self.vm, arguments, depth }
    }

    fn flow_at_depth(&self, method: MethodId, arguments: &Arguments, depth: u8) -> Option<Arc<Flow<'a>>> {
        let walk = || Flow::of(self.vm.method(method), &self.call(arguments, depth)).map(Arc::new);
        remember(&self.flows, (method, arguments.clone(), depth), walk)
    }
}

/// No guard is held while `compute` runs, as it may come back to this cache.
fn remember<K: Eq + std::hash::Hash, V: Clone>(cache: &Cache<K, V>, key: K, compute: impl FnOnce() -> V) -> V {
    if let Some(known) = cache.get(&key) {
        return known.clone();
    }
    let value = compute();
    cache.insert(key, value.clone());
    value
}

fn callee<'a>(vm: &'a Vm, flow: &Flow, step: &Step) -> Option<Method<'a>> {
    match step.instruction {
        Instruction::Invoke(..) => match vm.link_instruction(flow.method, step.instruction).ok()?.resolved {
            Resolved::Method(method) => Some(vm.method(method)),
            _ => None,
        },
        _ => None,
    }
}

fn is_bound(step: &Step, callee: Method) -> bool {
    let cannot_be_overridden =
        callee.flags().is_private() || callee.flags().is_final() || callee.class.flags.is_final();
    cannot_be_overridden || matches!(step.instruction, Instruction::Invoke(Invoke::Static | Invoke::Special, _))
}

impl Facts for Throwers<'_> {
    fn completes(&self, flow: &Flow, step: &Step) -> bool {
        let Some(callee) = callee(self.0, flow, step) else { return true };
        if callee.class.is_jdk() {
            return !matches!(
                (&*callee.class.name, callee.name()),
                ("java/lang/System" | "java/lang/Runtime", "exit" | "halt")
            );
        }
        let code = callee.code().filter(|code| is_bound(step, callee) && code.bytes.len() <= MAX_CALLEE_BYTES);
        code.is_none_or(|code| {
            code.instructions().any(|(_, instruction)| matches!(instruction, Instruction::Return(_)))
        })
    }
}

impl Facts for Call<'_, '_> {
    fn known(&self, flow: &Flow, value: Value) -> Option<Known> {
        self.value(flow, value, MAX_VALUE_DEPTH)
    }

    /// A failure that a handler expects is a probe, and what follows it is dead. After any other
    /// failure the walk goes on, so that each line with the same fault is found.
    fn completes(&self, flow: &Flow, step: &Step) -> bool {
        let is_expected = || {
            let thrown = self.certain_failure(flow, step);
            let caught = |thrown| {
                let mut handlers = flow.code.handlers().filter(|handler| handler.covers(step.pc));
                handlers
                    .any(|handler| self.caught_class(flow, handler).is_some_and(|it| self.vm.is_subclass(thrown, it)))
            };
            thrown.is_some_and(|thrown| self.depth > 0 || caught(thrown))
        };
        let is_watched = self.depth > 0 || flow.code.handlers().any(|handler| handler.covers(step.pc));
        Throwers(self.vm).completes(flow, step) && !(is_watched && is_expected())
    }

    /// A handler for a failure to load or link runs only where that failure can happen.
    fn may_throw_to(&self, flow: &Flow, step: &Step, handler: Handler) -> bool {
        let Some(caught) = self.caught_class(flow, handler) else { return true };
        if let Some(thrown) = self.certain_failure(flow, step) {
            return self.vm.is_subclass(thrown, caught);
        }
        let is_a = |name: &str| self.vm.superclasses(caught).any(|class| &*class.name == name);
        if let Some(lookup) = Lookup::at(flow, step) {
            return self.known(flow, lookup.name).is_none();
        }
        let callee = callee(self.vm, flow, step);
        if is_a("java/lang/ClassNotFoundException") {
            return callee
                .is_some_and(|callee| callee.class.file.attributes_of(callee.member).get("Exceptions").is_some());
        }
        if is_a("java/lang/LinkageError") && !is_a("java/lang/UnsatisfiedLinkError") {
            let fails = |callee: Method| {
                let mut instructions = callee.code().into_iter().flat_map(|code| code.instructions());
                instructions.any(|(_, instruction)| self.vm.link_instruction(callee, instruction).is_err())
            };
            let dies = |class| self.conditions.initializers.death(class).is_some();
            let initializes =
                self.vm.link_instruction(flow.method, step.instruction).map(|linkage| linkage.initializes);
            return initializes.is_ok_and(|class| class.is_some_and(dies))
                || callee.is_some_and(|callee| !callee.class.is_jdk() && fails(callee));
        }
        !matches!(step.instruction, Instruction::Ldc(_) | Instruction::Ldc2(_) | Instruction::PutStatic(_))
    }
}

impl<'a> Call<'_, 'a> {
    fn caught_class(&self, flow: &Flow, handler: Handler) -> Option<ClassId> {
        (handler.catch_type != 0).then(|| self.vm.resolve_class(flow.method.class, handler.catch_type).ok())?
    }

    /// The class of what `step` throws each time, for lack of a class or a member.
    fn certain_failure(&self, flow: &Flow, step: &Step) -> Option<ClassId> {
        let vm = self.vm;
        let linked = vm.link_instruction(flow.method, step.instruction);
        let mut failure = linked.and_then(|linkage| linkage.initializes.map_or(Ok(()), |class| vm.link(class))).err();
        if let Some(lookup) = Lookup::at(flow, step) {
            let Known::String(name) = self.known(flow, lookup.name)? else { return None };
            let loaded = vm.load(flow.method.class.loader, &internal(&name));
            failure = loaded.and_then(|class| if lookup.initializes { vm.link(class) } else { Ok(()) }).err();
            if failure.as_ref().is_some_and(|failure| failure.is_absence()) {
                return vm.core_class("java/lang/ClassNotFoundException").ok();
            }
        }
        let name = match failure {
            // These two resolve nothing for null.
            Some(_) if matches!(step.instruction, Instruction::CheckCast(_) | Instruction::InstanceOf(_)) => None,
            Some(failure) => failure.class_name(vm.jdk.release),
            None => self.absent_member(flow, step),
        };
        name.map_or_else(|| self.callee_failure(flow, step), |name| vm.core_class(name).ok())
    }

    /// The exception of `Class.getMethod` and its like, if no member can match.
    fn absent_member(&self, flow: &Flow, step: &Step) -> Option<&'static str> {
        let callee = flow.member(step).filter(|callee| callee.class == "java/lang/Class")?;
        let wants_method = match callee.name {
            "getMethod" | "getDeclaredMethod" => true,
            "getField" | "getDeclaredField" => false,
            _ => return None,
        };
        let operand = |place: usize| self.known(flow, *step.operands.get(place)?);
        let (Known::Class(class), Known::String(name)) = (operand(0)?, operand(1)?) else { return None };
        let mut supertypes = self.vm.supertypes(class);
        if !wants_method {
            let has_it = supertypes.any(|class| class.fields().any(|field| field.name() == &*name));
            return (!has_it).then_some("java/lang/NoSuchFieldException");
        }
        let count =
            flow.source_of(*step.operands.get(2)?).and_then(|array| match (array.instruction, &array.operands[..]) {
                (Instruction::NewReferenceArray(_), &[Value::Int(count)]) => usize::try_from(count).ok(),
                _ => None,
            });
        let fits = |method: Method| {
            method.name() == &*name
                && count.is_none_or(|count| descriptor::parameters(method.descriptor()).count() == count)
        };
        (!supertypes.any(|class| class.methods().any(fits))).then_some("java/lang/NoSuchMethodException")
    }

    /// A helper such as `load("a.B")` fails each time if it cannot get past a failure of its own.
    fn callee_failure(&self, flow: &Flow, step: &Step) -> Option<ClassId> {
        let (inner, arguments) = self.walk_callee(flow, step).filter(|(inner, _)| !inner.can_return())?;
        let call = self.conditions.call(&arguments, self.depth + 1);
        inner.steps().filter(|step| step.next.is_empty()).find_map(|step| call.certain_failure(&inner, step))
    }

    fn walk_callee(&self, flow: &Flow, step: &Step) -> Option<(Arc<Flow<'a>>, Arguments)> {
        let callee =
            callee(self.vm, flow, step).filter(|callee| !callee.class.is_jdk() && self.depth < MAX_CALL_DEPTH)?;
        let is_on_this = step.operands.first() == Some(&Value::Parameter(0)) && !flow.method.flags().is_static();
        let is_helper = is_bound(step, callee) || is_on_this && !callee.flags().is_exposed();
        callee.code().filter(|code| is_helper && code.bytes.len() <= MAX_CALLEE_BYTES)?;
        let arguments = self.passed(flow, step);
        Some((self.conditions.flow_at_depth(callee.id, &arguments, self.depth + 1)?, arguments))
    }

    /// Results of calls are left out: they are dear to work out, and seldom decide anything.
    fn passed(&self, flow: &Flow, step: &Step) -> Arguments {
        let is_call = |value| flow.source_of(value).is_some_and(|it| matches!(it.instruction, Instruction::Invoke(..)));
        let known = step.operands.iter().map(|&value| if is_call(value) { None } else { self.value(flow, value, 2) });
        Some(known.collect::<Arguments>()).filter(|known| known.iter().any(Option::is_some)).unwrap_or_default()
    }

    fn value(&self, flow: &Flow, value: Value, depth: u8) -> Option<Known> {
        use Instruction as I;
        let step = match value {
            Value::Null => return Some(Known::Null),
            Value::Int(value) => return Some(Known::Int(value)),
            Value::Parameter(position) => return self.parameter(flow, position.into()),
            Value::Unknown | Value::Caught => return None,
            Value::Result(pc) => flow.step(pc)?,
        };
        let (vm, class, depth) = (self.vm, flow.method.class, depth.checked_sub(1)?);
        let operand = |place: usize| self.value(flow, *step.operands.get(place)?, depth);
        match step.instruction {
            I::Long(value) => Some(Known::Long(value)),
            I::Ldc(index) | I::Ldc2(index) => match class.file.pool.get(index)? {
                Constant::Integer(value) => Some(Known::Int(value)),
                Constant::Long(value) => Some(Known::Long(value)),
                Constant::String(text) => Some(Known::String(class.file.pool.text(text).into())),
                Constant::Class(_) => vm.resolve_class(class, index).ok().map(Known::Class),
                _ => None,
            },
            I::New(index) => vm.resolve_class(class, index).ok().map(Known::Object),
            I::Arithmetic(operation) => {
                let number = |place| match operand(place)? {
                    Known::Int(value) => Some(Number::Int(value)),
                    Known::Long(value) => Some(Number::Long(value)),
                    _ => None,
                };
                let right = if step.operands.len() > 1 { Some(number(1)?) } else { None };
                match operation.apply(number(0)?, right)? {
                    Number::Int(value) => Some(Known::Int(value)),
                    Number::Long(value) => Some(Known::Long(value)),
                    _ => None,
                }
            }
            I::InstanceOf(index) => match (vm.resolve_class(class, index), operand(0)) {
                (Err(_), _) | (_, Some(Known::Null)) => Some(Known::Int(0)),
                (Ok(tested), Some(Known::Object(exact))) => Some(Known::Int(vm.is_subtype(exact, tested).into())),
                _ => None,
            },
            I::GetStatic(_) | I::GetField(_) | I::Invoke(..) | I::InvokeDynamic(_) => {
                let joined = || self.join(flow, &flow.concatenated(step)?, depth);
                (joined().or_else(|| self.evaluate(self.expression(flow, step, depth)?)))
                    .or_else(|| self.is_named_like_absent(flow, step, depth))
                    .or_else(|| self.returned(flow, step))
                    .or_else(|| self.constructed(flow, step))
                    .or_else(|| self.null_if_absent(flow, value_type(flow, step)?))
            }
            _ => None,
        }
    }

    fn parameter(&self, flow: &Flow, position: usize) -> Option<Known> {
        self.arguments.get(position).cloned().flatten().or_else(|| {
            let position = position.checked_sub((!flow.method.flags().is_static()).into())?;
            self.null_if_absent(flow, descriptor::parameters(flow.method.descriptor()).nth(position)?)
        })
    }

    /// A class that is not there has no instances.
    fn null_if_absent(&self, flow: &Flow, kind: &str) -> Option<Known> {
        let failure = self.vm.load(flow.method.class.loader, descriptor::class_of(kind)?).err()?;
        matches!(failure.root(), Thrown::NoClass { .. }).then_some(Known::Null)
    }

    /// `type.getName().equals("a.B")` is false for every type if there is no such class.
    fn is_named_like_absent(&self, flow: &Flow, step: &Step, depth: u8) -> Option<Known> {
        flow.member(step).filter(|callee| callee.name == "equals" && step.operands.len() == 2)?;
        let is_name = |value| {
            flow.source_of(value)
                .and_then(|it| flow.member(it))
                .is_some_and(|it| (it.class, it.name) == ("java/lang/Class", "getName"))
        };
        let other = 1 - step.operands.iter().position(|&operand| is_name(operand))?;
        let Known::String(name) = self.value(flow, step.operands[other], depth)? else { return None };
        (name.contains('.') && self.vm.load(flow.method.class.loader, &internal(&name)).is_err())
            .then_some(Known::Int(0))
    }

    fn join(&self, flow: &Flow, parts: &[Part], depth: u8) -> Option<Known> {
        let text = |part: &Part| match *part {
            Part::Text(text) => Some(text.to_owned()),
            Part::Value(value, kind) => match (self.value(flow, value, depth)?, kind) {
                (Known::String(text), _) => Some(text.to_string()),
                (Known::Int(number), "I") => Some(number.to_string()),
                (Known::Int(unit), "C") => char::from_u32(unit as u32).map(String::from),
                _ => None,
            },
        };
        Some(Known::String(parts.iter().map(text).collect::<Option<String>>()?.into()))
    }

    fn evaluate(&self, expression: Arc<Expression>) -> Option<Known> {
        remember(&self.conditions.values, expression.clone(), || self.conditions.initializers.evaluate(&expression))
    }

    /// The computation that `step` ends, if it starts from constants alone.
    fn expression(&self, flow: &Flow, step: &Step, depth: u8) -> Option<Arc<Expression>> {
        let caller = flow.method.class.id;
        let operand = |value: Value| {
            let nested = flow.source_of(value).filter(|source| flow.member(source).is_some() && depth > 0);
            match nested.filter(|source| flow.concatenated(source).is_none()) {
                Some(source) => self.expression(flow, source, depth - 1),
                None => match self.value(flow, value, depth)? {
                    Known::Object(_) => None,
                    known => Some(Arc::new(Expression::Known(known))),
                },
            }
        };
        let expression =
            match (step.instruction, self.vm.link_instruction(flow.method, step.instruction).ok()?.resolved) {
                (Instruction::GetStatic(_), Resolved::Field(field)) => Expression::Static(field),
                (Instruction::GetField(_), Resolved::Field(field)) => {
                    Expression::Field(operand(step.operands[0])?, field)
                }
                (Instruction::Invoke(kind, _), Resolved::Method(method)) => {
                    let receiver = (kind != Invoke::Static).then_some("");
                    let kinds = receiver.into_iter().chain(descriptor::parameters(flow.member(step)?.descriptor));
                    let argument = |(&value, kind)| {
                        // A probe is given some loader that sees its caller.
                        operand(value)
                            .or_else(|| (kind == "Ljava/lang/ClassLoader;").then(|| self.loader_of(caller))?)
                    };
                    let arguments = step.operands.iter().zip(kinds).map(argument).collect::<Option<_>>()?;
                    Expression::Call { caller, kind, method, arguments }
                }
                _ => return None,
            };
        Some(Arc::new(expression))
    }

    fn loader_of(&self, caller: ClassId) -> Option<Arc<Expression>> {
        let class = self.vm.class(self.vm.core_class("java/lang/Class").ok()?);
        let method = class.find_method(Signature::new("getClassLoader", "()Ljava/lang/ClassLoader;"))?.id;
        let arguments = vec![Arc::new(Expression::Known(Known::Class(caller)))];
        Some(Arc::new(Expression::Call { caller, kind: Invoke::Virtual, method, arguments }))
    }

    /// What a callee returns, if that is the same on all of its paths.
    fn returned(&self, flow: &Flow, step: &Step) -> Option<Known> {
        let (inner, arguments) = self.walk_callee(flow, step)?;
        let call = self.conditions.call(&arguments, self.depth + 1);
        let returns = inner.steps().filter(|step| matches!(step.instruction, Instruction::Return(_)));
        agreed(returns.map(|step| call.known(&inner, *step.operands.first()?)))
    }

    /// The value of a final instance field that every constructor sets alike.
    fn constructed(&self, flow: &Flow, step: &Step) -> Option<Known> {
        let Instruction::GetField(index) = step.instruction else { return None };
        let field = self.vm.field(self.vm.resolve_field(flow.method.class, index).ok()?);
        if !field.flags().is_final()
            || field.class.is_jdk()
            || self.depth >= MAX_CALL_DEPTH
            || flow.method.name() == "<init>"
        {
            return None;
        }
        let constructors = field.class.methods().filter(|method| method.name() == "<init>");
        let flows = constructors.map(|it| self.conditions.flow_at_depth(it.id, &Vec::new(), self.depth + 1));
        let flows = flows.collect::<Option<Vec<_>>>()?;
        let call = self.conditions.call(&[], self.depth + 1);
        let writes = flows.iter().flat_map(|flow| flow.steps().map(move |step| (flow, step)));
        let writes = writes.filter(|(flow, step)| self.writes(flow, step, field.id));
        agreed(writes.map(|(flow, step)| call.known(flow, step.operands[1])))
    }

    fn writes(&self, flow: &Flow, step: &Step, field: FieldId) -> bool {
        matches!(step.instruction, Instruction::PutField(index) if self.vm.resolve_field(flow.method.class, index) == Ok(field))
    }
}

/// The field descriptor of what a field access or a call pushes.
fn value_type<'a>(flow: &Flow<'a>, step: &Step) -> Option<&'a str> {
    let member = flow.member(step)?.descriptor;
    Some(if member.starts_with('(') { descriptor::result(member) } else { member })
}

fn agreed(mut values: impl Iterator<Item = Option<Known>>) -> Option<Known> {
    let first = values.next()??;
    values.all(|other| other.as_ref() == Some(&first)).then_some(first)
}
