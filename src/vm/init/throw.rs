//! Throwing and catching (JVMS 25 §2.10), and the exceptions that the JVM makes itself.

use rustc_hash::FxHashMap;

use super::Death;
use super::machine::{Machine, NOT_KNOWN, Step, Stop, UNSUPPORTED};
use super::run::Limit;
use super::value::{Ref, Value};
use crate::classfile::descriptor::{dotted, internal};
use crate::classfile::{Code, Instruction, Invoke, Signature};
use crate::vm::load::LoaderId;
use crate::vm::{Class, ClassId, Failure, Method, Site, Throwable};

const MAX_CAUSES: usize = 8;
const OVERFLOW: &str = "java/lang/StackOverflowError";
pub const NULL_POINTER: &str = "java/lang/NullPointerException";

/// When the JDK's code throws one of these, our start-up has left out something that it counts on.
const NEVER_FROM_THE_JDK: &[&str] = &[
    "java/lang/AssertionError",
    "java/lang/Error",
    "java/lang/ExceptionInInitializerError",
    "java/lang/InternalError",
    "java/util/ServiceConfigurationError",
];

/// What is known of the throwables that this path made.
#[derive(Default)]
pub struct Throwables(pub FxHashMap<Ref, Story>);

#[derive(Clone, Default)]
pub struct Story {
    pub trace: Vec<Site>,
    /// An instruction raised it for a null operand.
    pub is_null_operand: bool,
    linkage: Option<Failure>,
    /// The first class whose initializer it left.
    killed: Option<ClassId>,
}

impl<'a> Machine<'a> {
    /// The handler at which the innermost frame goes on, with its operands set up for that.
    #[cold]
    pub fn handle(&mut self, stop: Stop, method: Method<'a>, code: &Code, floor: usize) -> Step<u16> {
        let pc = self.frames.last().map_or(0, |frame| frame.site.pc);
        let (target, caught) = match stop {
            Stop::Jump(depth, target) if depth as usize + 1 == self.frames.len() => {
                self.end_abandonment();
                (target, self.unknown_object())
            }
            Stop::Throw(thrown) => {
                let class = self.object(thrown).class;
                let mut handlers = code.handlers().filter(|handler| handler.covers(pc));
                let handler = loop {
                    let handler = handlers.next().ok_or(stop)?;
                    let caught =
                        (handler.catch_type != 0).then(|| self.vm.resolve_class(method.class, handler.catch_type));
                    if caught.transpose().map_err(|_| UNSUPPORTED)?.is_none_or(|it| self.vm.is_subclass(class, it)) {
                        break handler;
                    }
                };
                (handler.target, thrown.into())
            }
            _ => return Err(stop),
        };
        self.stack.resize(floor, Value::Top);
        self.stack.push(caught);
        Ok(target)
    }

    /// `athrow`.
    pub fn throw(&mut self, thrown: Value) -> Stop {
        match thrown {
            Value::Null => self.null_pointer(),
            Value::Ref(thrown) => {
                let class = self.vm.class(self.object(thrown).class);
                let made_at = self.throwables.0.get(&thrown).and_then(|story| story.trace.first());
                if made_at.is_some_and(|site| self.vm.class(site.method.class).is_jdk())
                    && NEVER_FROM_THE_JDK.contains(&&*class.name)
                {
                    return UNSUPPORTED;
                }
                Stop::Throw(thrown)
            }
            _ => NOT_KNOWN,
        }
    }

    /// `Throwable.fillInStackTrace`, which leaves out the throwable's own construction.
    pub fn fill_in_trace(&mut self, throwable: Ref) {
        let class = self.object(throwable).class;
        let trace = self.sites().skip_while(|site| {
            matches!(self.vm.method(site.method).name(), "<init>" | "fillInStackTrace")
                && self.vm.is_subclass(class, site.method.class)
        });
        let trace: Vec<Site> = trace.collect();
        self.steps += trace.len() as u64;
        self.throwables.0.insert(throwable, Story { trace, ..Story::default() });
    }

    pub fn new_throwable(&mut self, class: &str, message: Option<&str>, cause: Option<Ref>) -> Step<Ref> {
        let message = message.map_or(Ok(Value::Null), |text| self.new_string(text))?;
        let thrown = self.construct_named(class, "(Ljava/lang/String;)V", &[message])?;
        if let Some(cause) = cause {
            self.set_cause(thrown, cause);
        }
        Ok(thrown)
    }

    /// On JDK 8 and 11, some classes keep their cause in a field of their own.
    fn set_cause(&mut self, thrown: Ref, cause: Ref) {
        ["cause", "ex", "exception"].into_iter().for_each(|field| self.set(thrown, field, cause.into()));
    }

    #[cold]
    pub fn raise_with(&mut self, class: &str, message: Option<&str>, cause: Option<Ref>) -> Stop {
        self.new_throwable(class, message, cause).map_or_else(|stop| stop, Stop::Throw)
    }

    pub fn raise(&mut self, class: &str, message: &str) -> Stop {
        self.raise_with(class, Some(message), None)
    }

    /// A recursion that no branch can end overflows any stack. Another may just be deep.
    #[cold]
    pub fn too_deep(&mut self) -> Stop {
        let entered = self.frames.len() - 1;
        let method = self.frames[entered].site.method;
        let round = self.frames[..entered].iter().rposition(|frame| frame.site.method == method);
        let is_endless =
            round.is_some_and(|first| self.frames[first..entered].iter().all(|it| self.is_bound_for(it.site)));
        if !is_endless || !self.recovering_handlers(Some(OVERFLOW)).is_empty() {
            return Stop::Abandon(Limit::Depth);
        }
        // Its constructor needs frames of its own.
        let round = self.frames.split_off(round.unwrap_or(entered));
        let inner = self.frames.split_off(self.frames.len() - 64);
        let stop = self.raise_with(OVERFLOW, None, None);
        self.frames.extend(inner.into_iter().chain(round));
        let trace = self.sites().skip(1).collect();
        self.annotate(stop, |story| story.trace = trace)
    }

    /// Whether a method always gets to the call at `site`, and that call always runs the same method.
    fn is_bound_for(&self, site: Site) -> bool {
        let method = self.vm.method(site.method);
        let mut before = method.code().into_iter().flat_map(Code::instructions).take_while(|it| it.0 <= site.pc);
        before.all(|(pc, instruction)| match instruction {
            Instruction::Invoke(kind, _) if pc == site.pc => matches!(kind, Invoke::Static | Invoke::Special),
            _ => pc < site.pc && !instruction.is_branch(),
        })
    }

    /// For a null argument of a native, which has no message.
    pub fn null_argument(&mut self) -> Stop {
        self.raise_with(NULL_POINTER, None, None)
    }

    #[cold]
    pub fn null_pointer(&mut self) -> Stop {
        let class = self.caller();
        // The public classes check their arguments, so a null down here comes from our start-up.
        if class.is_jdk() && !class.name.starts_with("java/") {
            return UNSUPPORTED;
        }
        let stop = self.null_argument();
        self.annotate(stop, |story| story.is_null_operand = true)
    }

    fn annotate(&mut self, stop: Stop, change: impl FnOnce(&mut Story)) -> Stop {
        if let Stop::Throw(thrown) = stop {
            change(self.throwables.0.entry(thrown).or_default());
        }
        stop
    }

    /// Throws a failure to load or link into the program.
    #[cold]
    pub fn fail(&mut self, failure: &Failure) -> Stop {
        self.fail_as(failure, self.vm.throwable(failure))
    }

    pub fn fail_as(&mut self, failure: &Failure, throwable: Option<Throwable>) -> Stop {
        let Some(throwable) = throwable else { return NOT_KNOWN };
        let stop = self.materialize(&throwable).map_or_else(|stop| stop, Stop::Throw);
        self.annotate(stop, |story| story.linkage = Some(failure.clone()))
    }

    fn materialize(&mut self, throwable: &Throwable) -> Step<Ref> {
        let cause = throwable.cause.as_deref().map(|cause| self.materialize(cause)).transpose()?;
        self.new_throwable(&internal(&throwable.class), throwable.message.as_deref(), cause)
    }

    /// `checkcast`.
    pub fn cast(&mut self, value: Value, to: ClassId) -> Step<Value> {
        let Value::Ref(object) = value else { return Ok(value) };
        if self.is_instance(object, to) {
            return Ok(value);
        }
        self.vm.check_twin_cast(self.object(object).class, to).map_err(|failure| self.fail(&failure))?;
        let (from, to) = (self.vm.class(self.object(object).class), self.vm.class(to));
        let (source, target) = (dotted(&from.name), dotted(&to.name));
        let (here, there) = (self.whereabouts(from), self.whereabouts(to));
        let message = match self.release() {
            ..11 => format!("{source} cannot be cast to {target}"),
            _ if here == there => {
                format!("class {source} cannot be cast to class {target} ({source} and {target} are in {here})")
            }
            _ => format!(
                "class {source} cannot be cast to class {target} ({source} is in {here}; {target} is in {there})"
            ),
        };
        Err(self.raise("java/lang/ClassCastException", &message))
    }

    fn whereabouts(&self, class: &Class) -> String {
        let module = class.module.map(|id| format!("module {}", self.vm.modules.get(id).info.name));
        let loader = &self.vm.loader(class.loader).name;
        format!("{} of loader '{loader}'", module.as_deref().unwrap_or("unnamed module"))
    }

    pub fn bad_array_store(&mut self, stored: Ref) -> Stop {
        self.raise("java/lang/ArrayStoreException", &dotted(&self.vm.class(self.object(stored).class).name))
    }

    /// §5.5, step 11: an `Error` goes on as it is.
    pub fn initializer_threw(&mut self, class: ClassId, thrown: Ref) -> Stop {
        let story = self.throwables.0.entry(thrown).or_default();
        story.killed.get_or_insert(class);
        let story = Story { linkage: None, is_null_operand: false, ..story.clone() };
        if self.is_a(self.object(thrown).class, "java/lang/Error") {
            return Stop::Throw(thrown);
        }
        let stop = self.raise_with("java/lang/ExceptionInInitializerError", None, Some(thrown));
        self.annotate(stop, |wrapper| *wrapper = story)
    }

    /// §5.5, step 5. From 17 on, HotSpot adds a cause that tells of the first failure.
    pub fn could_not_initialize(&mut self, class: ClassId, first: Ref) -> Stop {
        const WRAPPER: &str = "java/lang/ExceptionInInitializerError";
        let first = self.describe(first, 0);
        let original = first.cause.as_deref().filter(|_| first.message.is_none() && first.class == dotted(WRAPPER));
        let note = format!("Exception {} [in thread \"main\"]", original.unwrap_or(&first));
        let cause = (self.release() >= 17).then(|| self.new_throwable(WRAPPER, Some(&note), None).ok()).flatten();
        let message = format!("Could not initialize class {}", dotted(&self.vm.class(class).name));
        self.raise_with("java/lang/NoClassDefFoundError", Some(&message), cause)
    }

    /// As a stack trace would show it. A message that is not known is left out.
    fn describe(&mut self, thrown: Ref, depth: usize) -> Throwable {
        let class = dotted(&self.vm.class(self.object(thrown).class).name);
        let message = self.ask(thrown, Signature::new("getMessage", "()Ljava/lang/String;"));
        let cause = match self.ask(thrown, Signature::new("getCause", "()Ljava/lang/Throwable;")) {
            Some(Value::Ref(cause)) if depth < MAX_CAUSES => Some(Box::new(self.describe(cause, depth + 1))),
            _ => None,
        };
        Throwable { class, message: message.and_then(|message| self.text(message)), cause }
    }

    /// A call on our own account: it makes no guesses and no events.
    fn ask(&mut self, thrown: Ref, signature: Signature) -> Option<Value> {
        let class = self.vm.load(LoaderId::BOOTSTRAP, "java/lang/Throwable").ok()?;
        let method = self.vm.class(class).find_method(signature)?;
        let guessers = std::mem::take(&mut self.guesses.guessers);
        let (is_on, deadline) = (std::mem::take(&mut self.recorder.is_on), self.deadline);
        self.deadline = self.steps + 100_000;
        let answer = self.call(Invoke::Virtual, method, &[thrown.into()]);
        (self.guesses.guessers, self.recorder.is_on, self.deadline) = (guessers, is_on, deadline);
        answer.ok()
    }

    /// What left the outermost initializer.
    pub fn death(&mut self, thrown: Ref) -> Death {
        let story = self.throwables.0.get(&thrown).cloned().unwrap_or_default();
        let (class, throwable_class) = (story.killed.unwrap_or(self.root), self.object(thrown).class);
        let throwable = self.describe(thrown, 0);
        Death { class, throwable, throwable_class, linkage: story.linkage, trace: story.trace }
    }
}
