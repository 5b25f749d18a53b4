//! The initialization procedure (JVMS 25 §5.5) and the interpreter that runs it.
//!
//! It runs own code, libraries and the JDK's own bytecode on a real heap, and never acts on the host.
//! Invariant: a value that it calls known, and a throw that it calls certain, hold on every real run.

mod bytecode;
mod convert;
mod dynamic;
mod events;
mod explore;
mod expose;
mod freeze;
mod heap;
mod initialize;
mod layout;
mod machine;
mod members;
mod natives;
mod null_message;
mod properties;
mod run;
mod skip;
mod step;
mod throw;
mod trace;
mod unknown;
mod usage;
mod value;
mod world;

pub use explore::SMALL_CYCLE;
pub use run::{Event, EventKind, Hang, Input, Limit, Outcome, Path, Run, Shown, Stack, Trial};

use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use super::{ClassId, Failure, FieldId, MethodId, Site, Throwable, Vm};
use crate::classfile::{Invoke, Number};
use machine::{Context, Machine, NOT_KNOWN, Step};
use value::{Type, Value};
use world::{Facts, World};

/// Runs initializers and remembers what came of them. Any number of threads may ask at once.
pub struct Initializers<'a> {
    pub vm: &'a Vm<'a>,
    facts: OnceLock<Option<Facts>>,
    /// Under the usual stand-ins, and under the others.
    worlds: [OnceLock<World>; 2],
    deaths: DashMap<ClassId, Option<Arc<Death>>, FxBuildHasher>,
    values: DashMap<Expression, Option<Known>, FxBuildHasher>,
}

/// How a class's initializer certainly ends, whichever class is touched first.
#[derive(Clone, Debug)]
pub struct Death {
    /// The class whose own `<clinit>` is the innermost on the stack.
    pub class: ClassId,
    /// What the first use sees.
    pub throwable: Throwable,
    /// The class of that throwable, for matching handlers.
    pub throwable_class: ClassId,
    /// `Some` where it is a failure to load or link that left the initializer.
    pub linkage: Option<Failure>,
    /// From the throw outward, up to the `<clinit>` of the class that was asked about.
    pub trace: Vec<Site>,
}

/// A value that is the same on every run with this class path, JDK and flags.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Known {
    Null,
    /// Also a boolean, a byte, a char or a short.
    Int(i32),
    Long(i64),
    /// The bits of a float, and of a double.
    Float(u32),
    Double(u64),
    String(Arc<str>),
    Class(ClassId),
    /// Some instance of exactly this class.
    Object(ClassId),
    /// The enum constant that this field holds. Only `flow` tells constants apart.
    Enum(FieldId),
}

/// A computation from constants alone, as a condition in bytecode makes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    Known(Known),
    Static(FieldId),
    Field(Arc<Expression>, FieldId),
    /// The component type and the elements.
    Array(ClassId, Vec<Known>),
    /// The resolved method, and the arguments with the receiver first. `caller` makes the call.
    Call {
        caller: ClassId,
        kind: Invoke,
        method: MethodId,
        arguments: Vec<Arc<Expression>>,
    },
}

impl From<Number> for Known {
    fn from(number: Number) -> Known {
        match number {
            Number::Int(value) => Known::Int(value),
            Number::Long(value) => Known::Long(value),
            Number::Float(value) => Known::Float(value.to_bits()),
            Number::Double(value) => Known::Double(value.to_bits()),
        }
    }
}

impl<'a> Initializers<'a> {
    pub fn new(vm: &'a Vm<'a>) -> Self {
        Initializers {
            vm,
            facts: OnceLock::new(),
            worlds: Default::default(),
            deaths: DashMap::default(),
            values: DashMap::default(),
        }
    }

    /// Initializes `class` before any other class of its cycle, and tells what happens.
    pub fn run(&self, class: ClassId, trial: &Trial) -> Arc<Run> {
        let context = self.context(trial.other_stand_ins);
        context.map_or_else(|| Arc::new(Run::not_followed(Limit::Unsupported)), |context| context.run(class, trial))
    }

    /// The statics of `class` that end up the same on every run that initializes it before any other own class.
    pub fn statics(&self, class: ClassId) -> Vec<(FieldId, Shown)> {
        let run = |other_stand_ins| self.run(class, &Trial { pristine: true, other_stand_ins, ..Trial::default() });
        let usual = run(false);
        let other = usual.used_stand_ins.then(|| run(true));
        let paths = usual.paths.iter().chain(other.iter().flat_map(|run| &run.paths));
        let ends = paths.filter(|path| !matches!(path.outcome, Outcome::Threw(_) | Outcome::Hangs(_)));
        let mut ends = ends.map(|path| path.statics.iter().filter(|(field, _)| field.class == class));
        let mut statics: Vec<_> = ends.next().into_iter().flatten().cloned().collect();
        for mut others in ends {
            statics.retain(|ours| others.find(|other| other.0 == ours.0) == Some(ours));
        }
        statics.retain(|(_, value)| !value.is_unknown());
        statics
    }

    /// `Some` if initializing this class throws on every run.
    pub fn death(&self, class: ClassId) -> Option<Arc<Death>> {
        let context = self.context(false)?;
        if self.vm.class(class).is_jdk() || !context.is_dead(class) {
            return None;
        }
        remember(&self.deaths, &class, || {
            let run = context.run(class, &Trial::default());
            let death = run.always_throws()?;
            if run.used_stand_ins {
                let other = Trial { other_stand_ins: true, ..Trial::default() };
                self.context(true)?.run(class, &other).always_throws()?;
            }
            Some(death.clone())
        })
    }

    /// The value at any time after the classes that it names are initialized. `None` if it throws,
    /// or depends on the environment or on state that the program could have changed.
    pub fn evaluate(&self, expression: &Expression) -> Option<Known> {
        let subject = match expression {
            Expression::Known(known) => return Some(known.clone()),
            Expression::Array(..) => return None,
            // Each `assert` asks for this one, and it is not worth running its class for.
            Expression::Static(field) if self.vm.field(*field).name() == "$assertionsDisabled" => {
                let class = self.vm.class(self.vm.nest_host(self.vm.class(field.class)));
                return Some(Known::Int((!self.vm.program.jvm.asserts_in(&class.name)).into()));
            }
            Expression::Static(field) | Expression::Field(_, field) => field.class,
            Expression::Call { method, .. } => method.class,
        };
        let in_world = |other_stand_ins| {
            let (context, trial) = (self.context(other_stand_ins)?, Trial { other_stand_ins, ..Trial::default() });
            let paths = context.with_detours(subject, |top| {
                let body = |machine: &mut Machine| machine.evaluate(expression).ok().and_then(|it| machine.known(it));
                context.explore(subject, &trial, top, body, Option::is_none)
            })?;
            let known = paths.ends.first()?.clone()?;
            paths.ends.iter().all(|end| end.as_ref() == Some(&known)).then_some((known, paths.used_stand_ins))
        };
        remember(&self.values, expression, || {
            let (known, used_stand_ins) = in_world(false)?;
            // A locale or a hash can change what an object holds, but hardly its class.
            (!used_stand_ins || matches!(known, Known::Object(_)) || in_world(true)?.0 == known).then_some(known)
        })
    }

    /// Whether an input can be absent: a property that own code sets is taken to be set in time.
    pub fn can_be_absent(&self, input: &Input) -> bool {
        let Input::Property(name) = input else { return true };
        self.context(false).is_some_and(|context| !context.facts.is_set_by_own_code(self.vm, name))
    }

    fn context(&self, other_stand_ins: bool) -> Option<Context<'_>> {
        let facts = self.facts.get_or_init(|| Facts::new(self.vm)).as_ref()?;
        let world = self.worlds[usize::from(other_stand_ins)].get_or_init(|| World::new(other_stand_ins));
        Some(Context { vm: self.vm, facts, world })
    }
}

/// The work is done outside the map's lock.
fn remember<K: std::hash::Hash + Eq + Clone, V: Clone>(
    map: &DashMap<K, V, FxBuildHasher>,
    key: &K,
    work: impl FnOnce() -> V,
) -> V {
    if let Some(known) = map.get(key) {
        return known.clone();
    }
    let value = work();
    map.entry(key.clone()).or_insert(value).clone()
}

impl Machine<'_> {
    fn evaluate(&mut self, expression: &Expression) -> Step<Value> {
        match expression {
            Expression::Known(Known::Null) => Ok(Value::Null),
            Expression::Known(Known::Int(value)) => Ok(Value::Int(*value)),
            Expression::Known(Known::Long(value)) => Ok(Value::Long(*value)),
            Expression::Known(Known::Float(bits)) => Ok(Value::Float(f32::from_bits(*bits))),
            Expression::Known(Known::Double(bits)) => Ok(Value::Double(f64::from_bits(*bits))),
            Expression::Known(Known::String(text)) => Ok(self.intern(text)),
            Expression::Known(Known::Class(class)) => Ok(self.mirror(Type::Class(*class)).into()),
            Expression::Known(Known::Object(class)) => {
                let object = self.new_unknown_instance(*class)?;
                self.expose(object);
                Ok(object)
            }
            Expression::Static(field) | Expression::Known(Known::Enum(field)) => {
                self.initialize(field.class)?;
                Ok(self.read_static(self.vm.field(*field)))
            }
            Expression::Field(object, field) => match self.evaluate(object)? {
                Value::Ref(object) if self.is_instance(object, field.class) => Ok(self.field_of(object, *field)),
                _ => Err(NOT_KNOWN),
            },
            Expression::Array(component, elements) => {
                let elements =
                    elements.iter().map(|it| self.evaluate(&Expression::Known(it.clone()))).collect::<Step<_>>()?;
                self.new_array_of(&self.vm.class(*component).name, elements)
            }
            Expression::Call { caller, kind, method, arguments } => {
                let arguments = arguments.iter().map(|it| self.evaluate(it)).collect::<Step<Vec<_>>>()?;
                self.outside_caller = *caller;
                self.call(*kind, self.vm.method(*method), &arguments)
            }
        }
    }
}
