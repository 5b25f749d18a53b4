//! What "initialize this class first" is asked, and what it answers.
//!
//! A stack is a list of instructions, the innermost first. It holds the JDK's frames too.

use std::sync::Arc;

use super::{Death, Known};
use crate::vm::{ClassId, FieldId, MethodId, Site};

pub type Stack = Arc<[Site]>;

/// The conditions of a run. The default assumes nothing about the environment or about `main`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Trial {
    /// These inputs are null, or are not there. All others stay unknown. Such a trial asks only
    /// whether the class dies, so it ends with the first path that completes.
    pub absent: Vec<Input>,
    /// Another locale, other identity hashes, another order of `Set.of`, and tasks that start late.
    pub other_stand_ins: bool,
    /// Supposes that no own class was initialized before, so each one runs here and its values are
    /// exact. That describes a class well, but proves nothing.
    pub pristine: bool,
    /// The method whose instructions are noted in `Machine::visited`.
    pub traced: Option<MethodId>,
}

/// Something outside the class path that an initializer asked for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Input {
    /// Neither given with `-D` nor standard. Own code elsewhere may still set it.
    Property(String),
    Variable(String),
    /// `None` if the path is itself unknown.
    File(Option<String>),
    NativeLibrary(String),
}

/// Every way that the initialization can go: one path for each choice at the unknown branches.
#[derive(Clone, Debug)]
pub struct Run {
    /// Never empty. Together they cover every real run, but a single one may be infeasible.
    pub paths: Vec<Path>,
    /// The other classes with a `<clinit>` that need this one while it needs them, sorted by name.
    pub cycle: Vec<ClassId>,
    /// Whether a stand-in played a part, so that `Trial::other_stand_ins` could change the result.
    pub used_stand_ins: bool,
}

#[derive(Clone, Debug)]
pub struct Path {
    pub outcome: Outcome,
    pub events: Vec<Event>,
    /// The last value of each static field of the classes that ran here, the JDK's excepted.
    /// Only for a cycle, or in a pristine trial.
    pub statics: Vec<(FieldId, Shown)>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Completed,
    /// On this path. [`super::Initializers::death`] says whether it is certain.
    Threw(Arc<Death>),
    NotFollowed(Limit),
    Hangs(Hang),
}

/// Why an initializer was not followed to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    Steps,
    Depth,
    Heap,
    Branches,
    /// Bytecode that cannot be run, or a class that the host supplies.
    Unsupported,
    Cancelled,
}

/// The initializer waits for a task, and the task waits for a class that is being initialized.
#[derive(Clone, Debug)]
pub struct Hang {
    pub class: ClassId,
    /// Where the initializer waits.
    pub waiter: Stack,
    /// Where the task needs `class`; its outer frames are those that started the task.
    pub task: Stack,
    /// False for a parallel stream, which may do all of its work on the calling thread, and for a loop that polls.
    pub certain: bool,
}

/// A value for people to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shown {
    /// As in source where that can be done: `0`, `null`, `"a"`, `Unit.METRE`, `int[256]`, `unknown`.
    pub text: String,
    /// `None` if it is unknown.
    pub known: Option<Known>,
    /// Whether it is known to be what preparation leaves: zero, false or null.
    pub is_default: bool,
}

impl Shown {
    pub const UNKNOWN: &str = "unknown";

    pub fn is_unknown(&self) -> bool {
        self.text == Shown::UNKNOWN
    }
}

/// One step of a path. The JDK's own classes and fields make no events.
#[derive(Clone, Debug)]
pub struct Event {
    pub kind: EventKind,
    /// Up to the innermost `<clinit>`. Empty for the class that was asked about, and for its supertypes.
    pub stack: Stack,
    /// The innermost class whose initialization is under way, not counting one that begins or ends here.
    pub during: Option<ClassId>,
}

#[derive(Clone, Debug)]
pub enum EventKind {
    /// The class is marked as in progress (JVMS 25 §5.5, step 6). Its supertypes come next.
    Began(ClassId),
    Ended(ClassId),
    /// The first use of a class whose `<clinit>` needs nothing that is in progress here. It ran
    /// apart, perhaps long before, so its events are in its own run.
    Used(ClassId),
    /// A request for a class in progress on this thread, made during another's initialization (step 3).
    Reentered(ClassId),
    /// A read of a static field of a class in progress. Repeats with no write between are left out.
    Read {
        field: FieldId,
        /// Nothing has been assigned yet, so it sees what preparation left.
        unassigned: bool,
    },
    /// A write to a static field of a class in progress. A loop gives only its first few, and only a
    /// pristine trial gives all those of final fields.
    Wrote {
        field: FieldId,
        value: Shown,
    },
    /// Also for an input that an own class in `Used` consulted; the stack is then that of the use.
    Consulted(Input),

    /// This thread needs a class that another one is initializing (step 2), and goes no further.
    Blocked(ClassId),
    /// A call was not followed, so what it reads and initializes is missing from the events.
    Abandoned,
}

impl Run {
    /// The first path's throw, if every path throws.
    pub fn always_throws(&self) -> Option<&Arc<Death>> {
        let mut deaths = self.paths.iter().map(|path| match &path.outcome {
            Outcome::Threw(death) => Some(death),
            _ => None,
        });
        deaths.next()?.filter(|_| deaths.all(|death| death.is_some()))
    }

    /// Why some path was not followed to its end.
    pub fn limit(&self) -> Option<Limit> {
        self.paths.iter().find_map(|path| match path.outcome {
            Outcome::NotFollowed(limit) => Some(limit),
            _ => None,
        })
    }

    /// The inputs that any path consulted, sorted.
    pub fn inputs(&self) -> Vec<Input> {
        let events = self.paths.iter().flat_map(|path| &path.events);
        let inputs = events.filter_map(|event| match &event.kind {
            EventKind::Consulted(input) => Some(input.clone()),
            _ => None,
        });
        inputs.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }
}

impl std::fmt::Display for Limit {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match self {
            Limit::Steps => "it takes too many steps",
            Limit::Depth => "its calls nest too deeply",
            Limit::Heap => "it allocates too much",
            Limit::Branches => "too many of its branches depend on unknown values",
            Limit::Unsupported => "it runs code that cannot be simulated",
            Limit::Cancelled => "the check was cancelled",
        })
    }
}
