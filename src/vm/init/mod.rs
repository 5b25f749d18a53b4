//! The initialization procedure (JVMS 25 §5.5) and the interpreter that runs it.

mod run;

pub use run::{Event, EventKind, Hang, Input, Limit, Outcome, Path, Purpose, Run, Shown, Stack, Trial};

use std::sync::Arc;

use super::{ClassId, Failure, FieldId, MethodId, Site, Throwable, Vm};
use crate::classfile::Invoke;

/// Runs initializers and remembers what came of them. Any number of threads may ask at once.
pub struct Initializers<'a> {
    pub vm: &'a Vm<'a>,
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
    String(Arc<str>),
    Class(ClassId),
    /// Some instance of exactly this class.
    Object(ClassId),
}

/// A computation from constants alone, as a condition in bytecode makes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    Known(Known),
    Static(FieldId),
    Field(Arc<Expression>, FieldId),
    /// The resolved method, and the arguments with the receiver first. `caller` makes the call.
    Call {
        caller: ClassId,
        kind: Invoke,
        method: MethodId,
        arguments: Vec<Arc<Expression>>,
    },
}

impl<'a> Initializers<'a> {
    pub fn new(vm: &'a Vm<'a>) -> Self {
        Initializers { vm }
    }

    /// Initializes `class` before any other class of its cycle, and tells what happens.
    pub fn run(&self, _class: ClassId, _trial: &Trial) -> Arc<Run> {
        let outcome = Outcome::NotFollowed(Limit::Unsupported);
        let path = Path { outcome, events: Vec::new(), statics: Vec::new(), guesses: Vec::new() };
        Arc::new(Run { paths: vec![path], cycle: Vec::new(), used_stand_ins: false })
    }

    /// `Some` if initializing this class throws on every run.
    pub fn death(&self, _class: ClassId) -> Option<Arc<Death>> {
        None
    }

    /// The value at any time after the classes that it names are initialized. `None` if it throws,
    /// or depends on the environment or on state that the program could have changed.
    pub fn evaluate(&self, _expression: &Expression) -> Option<Known> {
        None
    }
}
