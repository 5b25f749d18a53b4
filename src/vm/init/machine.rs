//! The state of one path of one run, and how a method is called.
//!
//! A Java call is a Rust call, so a native can call back into bytecode, and a [`Stop`] unwinds both.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::events::Recorder;
use super::explore::{Detour, Nesting};
use super::heap::Heap;
use super::initialize::{Local, State};
use super::layout::Layout;
use super::natives::{Call, Environment, Tasks};
use super::run::{Limit, Trial};
use super::step::Running;
use super::throw::Throwables;
use super::unknown::{Guesses, Tier};
use super::value::{Ref, Value};
use super::world::{Facts, World};
use crate::classfile::{Invoke, NameAndType, Signature, descriptor};
use crate::vm::{Class, ClassId, FieldId, Method, MethodId, Site, Vm};

/// The frames that one run may have. HotSpot's default stack holds some ten thousand.
const MAX_FRAMES: usize = 4000;

/// What a call costs beside its instructions, so that steps measure time.
const CALL_STEPS: u64 = 8;

pub type Step<T> = Result<T, Stop>;

/// Why a method does not return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Throw(Ref),
    /// We guess that an unknown throwable reaches the handler at this offset, in the frame at this depth.
    Jump(u32, u16),
    /// The call is not followed. The nearest frame that may guess goes on with an unknown result.
    Abandon(Limit),
    /// The innermost initializer is not followed.
    Quit(Limit),
    /// This thread waits for a class that another is initializing.
    Blocked,
    Hang,
    /// This run is called off, for the reason in `Machine::detour`.
    Detour,
}

/// What a native answers when it needs a value that is unknown.
pub const NOT_KNOWN: Stop = Stop::Abandon(Limit::Branches);
pub const UNSUPPORTED: Stop = Stop::Abandon(Limit::Unsupported);

#[derive(Clone, Copy)]
pub struct Frame {
    pub site: Site,
    /// Whether it goes on after an abandoned call: own code, an initializer, or the class asked about.
    pub near: bool,
    pub is_initializer: bool,
    pub has_handlers: bool,
    /// The step at which it was entered, which tells it from other calls of its method.
    pub entered: u64,
}

/// What a run is given, and all of its paths share.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub vm: &'a Vm<'a>,
    pub facts: &'a Facts,
    pub world: &'a World,
}

pub struct Machine<'a> {
    pub vm: &'a Vm<'a>,
    pub facts: &'a Facts,
    pub world: &'a World,
    pub trial: &'a Trial,
    /// The class that the run is about.
    pub root: ClassId,
    /// The class that makes the outermost call.
    pub outside_caller: ClassId,
    pub nesting: &'a Nesting<'a>,
    pub detour: Option<Detour>,

    /// The locals and operands of every frame.
    pub stack: Vec<Value>,
    pub frames: Vec<Frame>,
    pub heap: Heap<'a>,
    pub steps: u64,
    pub budget: u64,
    /// The step at which the present call is abandoned.
    pub deadline: u64,

    pub classes: FxHashMap<ClassId, State<'a>>,
    pub locals: Vec<Local>,
    /// The classes that need the root while it needs them, itself included.
    pub cycle: FxHashSet<ClassId>,
    /// Writes to the statics of the JDK's finished classes, each with the segment whose patch made it.
    pub jdk_statics: FxHashMap<FieldId, (Value, u32)>,
    pub patches_seen: Vec<u32>,

    pub guesses: Guesses,
    pub throwables: Throwables,
    pub tasks: Tasks,
    pub environment: Environment,
    pub recorder: Recorder,
    pub visited: FxHashSet<u16>,
    pub selected: FxHashMap<(ClassId, MethodId), MethodId>,
    pub constant_lambdas: FxHashMap<u32, Ref>,

    /// Why an initializer that ran here was not followed to its end.
    pub limit: Option<Limit>,
    pub used_stand_ins: bool,
    pub doubtful: bool,
    /// A class of the cycle saw a default value that another order would not show it.
    pub order_matters: bool,
}

impl<'a> Machine<'a> {
    pub fn new(context: Context<'a>, trial: &'a Trial, root: ClassId, nesting: &'a Nesting<'a>, budget: u64) -> Self {
        let Context { vm, facts, world } = context;
        Machine {
            vm,
            facts,
            world,
            trial,
            root,
            outside_caller: root,
            nesting,
            detour: None,
            stack: Vec::with_capacity(128),
            frames: Vec::with_capacity(16),
            heap: Heap::new(world.hash(&vm.class(root).name)),
            steps: 0,
            budget,
            deadline: budget,
            classes: FxHashMap::default(),
            locals: Vec::new(),
            cycle: FxHashSet::default(),
            jdk_statics: FxHashMap::default(),
            patches_seen: Vec::new(),
            guesses: Guesses::default(),
            throwables: Throwables::default(),
            tasks: Tasks::default(),
            environment: Environment::default(),
            recorder: Recorder::default(),
            visited: FxHashSet::default(),
            selected: FxHashMap::with_capacity_and_hasher(100, Default::default()),
            constant_lambdas: FxHashMap::default(),
            limit: None,
            used_stand_ins: false,
            doubtful: false,
            order_matters: false,
        }
    }

    pub fn context(&self) -> Context<'a> {
        Context { vm: self.vm, facts: self.facts, world: self.world }
    }

    #[inline]
    pub fn layout(&self, class: ClassId) -> &'a Layout {
        self.facts.layout(self.vm, class)
    }

    pub fn release(&self) -> u16 {
        self.vm.jdk.release
    }

    /// The class of the innermost frame: to a native, its caller.
    pub fn caller(&self) -> &'a Class {
        self.vm.class(self.frames.last().map_or(self.outside_caller, |frame| frame.site.method.class))
    }

    /// From the innermost frame outward.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        self.frames.iter().rev().map(|frame| frame.site)
    }

    /// One of the JDK's classes.
    pub fn class_named(&self, name: &str) -> Step<ClassId> {
        self.vm.load(crate::vm::load::LoaderId::PLATFORM, name).map_err(|_| UNSUPPORTED)
    }

    pub fn is_a(&self, class: ClassId, name: &str) -> bool {
        self.vm.supertypes(class).any(|class| *class.name == *name)
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Value {
        let Some(&value) = self.stack.last() else { return Value::Top };
        self.discard(1);
        value
    }

    /// Pops nothing unless a known int is on top.
    #[inline(always)]
    pub fn pop_int(&mut self) -> Option<i32> {
        let &Value::Int(value) = self.stack.last()? else { return None };
        self.discard(1);
        Some(value)
    }

    #[inline(always)]
    pub fn discard(&mut self, slots: usize) {
        self.stack.truncate(self.stack.len().wrapping_sub(slots));
    }

    #[inline(always)]
    pub fn pop_slots(&mut self, slots: usize) -> Value {
        if slots == 2 {
            self.discard(1);
        }
        self.pop()
    }

    #[inline(always)]
    pub fn push_slots(&mut self, value: Value, slots: usize) {
        if slots > 0 {
            self.stack.push(value);
        }
        if slots == 2 {
            self.stack.push(Value::Top);
        }
    }

    /// Takes everything from `base` up off the stack, one value an argument.
    #[inline]
    pub fn take_arguments(&mut self, base: usize) -> SmallVec<[Value; 6]> {
        let mut arguments = SmallVec::new();
        for &value in self.stack.iter().skip(base).filter(|value| !matches!(value, Value::Top)) {
            arguments.push(value);
        }
        self.stack.truncate(base);
        arguments
    }

    /// An `invoke` instruction, whose arguments are on the stack from `base` up.
    #[inline]
    pub fn dispatch(&mut self, kind: Invoke, resolved: Method<'a>, base: usize) -> Step<Value> {
        if kind == Invoke::Static {
            return self.invoke(resolved, base);
        }
        let receiver = match self.stack.get(base) {
            Some(Value::Ref(receiver)) => *receiver,
            Some(Value::Null) => return Err(self.null_pointer()),
            _ => {
                let arguments = self.take_arguments(base);
                return self.unknown_call(Tier::of_unknown_receiver(resolved), &arguments);
            }
        };
        if kind == Invoke::Special || resolved.flags().is_final() || resolved.flags().is_private() {
            return self.invoke(resolved, base);
        }
        let class = self.object(receiver).class;
        if self.vm.class(class).is_interface() {
            return self.call_on_lambda(receiver, resolved, base);
        }
        let selected = match self.selected.get(&(class, resolved.id)) {
            Some(&selected) => selected,
            None => match self.facts.select(self.vm, class, resolved.id, kind) {
                Ok(selected) => *self.selected.entry((class, resolved.id)).or_insert(selected),
                // Only a native makes an instance of an abstract class, to stand for one of a subclass.
                Err(_) if self.vm.class(class).flags.is_abstract() => resolved.id,
                Err(failure) => return Err(self.fail(&failure)),
            },
        };
        self.invoke(self.vm.method(selected), base)
    }

    /// Runs exactly this method, or what stands in for it.
    #[inline(always)]
    pub fn invoke(&mut self, method: Method<'a>, base: usize) -> Step<Value> {
        let layout = self.layout(method.class.id);
        match layout.native(method) {
            Some(native) => self.invoke_native(native, method, base),
            None => self.enter(method, layout, base),
        }
    }

    #[inline(never)]
    fn invoke_native(&mut self, native: super::natives::Native, method: Method<'a>, base: usize) -> Step<Value> {
        let call = Call { method, arguments: self.take_arguments(base) };
        let result = native(self, &call);
        if let Err(Stop::Abandon(_) | Stop::Quit(_) | Stop::Jump(..)) = result {
            self.give_up_frame(method, &call.arguments);
        }
        result
    }

    /// Runs a method's own bytecode.
    pub fn execute(&mut self, method: Method<'a>, base: usize) -> Step<Value> {
        self.enter(method, self.layout(method.class.id), base)
    }

    fn enter(&mut self, method: Method<'a>, layout: &'a Layout, base: usize) -> Step<Value> {
        let is_supplied = matches!(method.class.origin, crate::vm::load::Origin::Supplied(_));
        let Some(code) = method.code().filter(|_| !is_supplied) else {
            let arguments = self.take_arguments(base);
            self.forget_construction(method, &arguments);
            return self.unknown_call(Tier::of(method.class), &arguments);
        };
        let (is_initializer, members) = (layout.initializer == Some(method.id), layout.members(method.class));
        let near = method.class.own || is_initializer || method.class.id == self.root && !method.class.is_jdk();
        let floor = base + usize::from(code.max_locals);
        self.stack.resize(floor.max(self.stack.len()), Value::Top);
        let (site, has_handlers) = (Site { method: method.id, pc: 0 }, code.handlers().len() > 0);
        self.steps += CALL_STEPS;
        self.frames.push(Frame { site, near, is_initializer, has_handlers, entered: self.steps });
        let (mut running, mut pc) = (Running { method, code, members, base, result: 0 }, 0);
        let result = loop {
            let outcome =
                if self.frames.len() > MAX_FRAMES { Err(self.too_deep()) } else { self.run_from(&mut running, pc) };
            let Err(stop) = outcome else { break outcome };
            match self.handle(stop, method, &running.code, floor) {
                Ok(handler) => pc = handler,
                Err(stop) => {
                    let can_skip = is_initializer && stop == NOT_KNOWN && !method.class.is_jdk();
                    match can_skip.then(|| self.skip_statement(method, &running.code, base, floor)).flatten() {
                        Some(next) => pc = next,
                        None => break Err(self.leave_early(stop, method, base)),
                    }
                }
            }
        };
        self.frames.pop();
        self.stack.truncate(base);
        result
    }

    #[cold]
    fn leave_early(&mut self, stop: Stop, method: Method<'a>, base: usize) -> Stop {
        if let Stop::Abandon(_) | Stop::Quit(_) | Stop::Jump(..) = stop {
            let slots = self.take_arguments(base);
            self.give_up_frame(method, &slots);
        }
        match stop {
            // Own code that runs on and on may never get to what follows the call.
            Stop::Abandon(limit @ (Limit::Steps | Limit::Depth | Limit::Heap)) if method.class.own => Stop::Quit(limit),
            _ => stop,
        }
    }

    /// Pushes arguments, the receiver first, and returns where they start.
    fn push_arguments(&mut self, method: Method, arguments: &[Value]) -> usize {
        let base = self.stack.len();
        let receiver = (!method.flags().is_static()).then_some(1);
        let sizes = receiver.into_iter().chain(descriptor::parameters(method.descriptor()).map(descriptor::slots));
        for (&argument, slots) in arguments.iter().zip(sizes) {
            self.push_slots(argument, slots);
        }
        base
    }

    /// Calls a method as an instruction of this kind would.
    pub fn call(&mut self, kind: Invoke, method: Method<'a>, arguments: &[Value]) -> Step<Value> {
        if kind == Invoke::Static {
            self.initialize(method.class.id)?;
        }
        let base = self.push_arguments(method, arguments);
        let result = self.dispatch(kind, method, base);
        self.stack.truncate(base);
        result
    }

    /// Lets a native fall back on the bytecode that it stands in for.
    pub fn proceed(&mut self, call: &Call) -> Step<Value> {
        let base = self.push_arguments(call.method, &call.arguments);
        self.execute(self.vm.method(call.method.id), base)
    }

    /// Calls a method of the JDK, written as `java/lang/String.length()I`.
    pub fn call_named(&mut self, method: &str, arguments: &[Value]) -> Step<Value> {
        let (class, member) = method.split_once('.').ok_or(UNSUPPORTED)?;
        let (name, descriptor) = member.split_at(member.find('(').ok_or(UNSUPPORTED)?);
        let method = self.vm.look_up_method(self.class_named(class)?, NameAndType { name, descriptor });
        let method = method.ok_or(UNSUPPORTED)?;
        self.call(if method.flags().is_static() { Invoke::Static } else { Invoke::Virtual }, method, arguments)
    }

    /// `new`, and then the constructor.
    pub fn construct(&mut self, constructor: Method<'a>, arguments: &[Value]) -> Step<Ref> {
        self.initialize(constructor.class.id)?;
        let object = self.new_object(constructor.class.id)?;
        let arguments: SmallVec<[Value; 6]> = [object.into()].into_iter().chain(arguments.iter().copied()).collect();
        self.call(Invoke::Special, constructor, &arguments).map(|_| object)
    }

    pub fn construct_named(&mut self, class: &str, descriptor: &str, arguments: &[Value]) -> Step<Ref> {
        let constructor = self.vm.class(self.class_named(class)?).find_method(Signature::new("<init>", descriptor));
        self.construct(constructor.ok_or(UNSUPPORTED)?, arguments)
    }
}
