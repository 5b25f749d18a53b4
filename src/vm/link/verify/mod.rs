//! Verification (JVMS 25 §4.10).
//!
//! Invariant: it loads the classes that HotSpot's verifier loads, in the same order within a
//! method, and no others. Each of them can make a class fail to link over code that never runs.

mod assign;
mod check;
mod constraints;
mod frame;
mod infer;
mod join;
mod members;
mod order;
mod stack_map;
mod subroutine;
mod types;
mod typing;

use std::borrow::Cow;

use frame::{Frame, push_slots};
use infer::Step;
use stack_map::MapFrame;
use types::{Type, Types};

use crate::classfile::descriptor::{dotted, java_method};
use crate::classfile::{ClassFile, Code, Handler, Member, Role, Version};
use crate::vm::{Class, ClassId, Failure, Method, MethodId, Misfit, Site, Thrown, Vm};

const FIRST_WITH_STACK_MAPS: u16 = 50;
/// The slots that may be compared or copied for one class. Real classes need a few million at most.
const MAX_WORK: usize = 1 << 30;
/// The slots that the frames of one method may hold.
const MAX_SLOTS: usize = 1 << 25;

/// A class that the verifier needs and cannot load.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Absent {
    pub name: String,
    /// The first instruction that needs it. For a catch type, that is the handler.
    pub site: Site,
    pub cause: Failure,
}

/// Why verification of a method ends early.
#[derive(PartialEq, Eq)]
enum Stop {
    /// A `VerifyError`.
    Refused(Cow<'static, str>),
    /// A `ClassFormatError` that only verification finds.
    Malformed(String),
    /// A `ClassFormatError` too, but one after which HotSpot does not fall back on inference.
    UnreadableStackMap(&'static str),
    Unloadable(Failure),
    TooLarge,
}

type Checked<T = ()> = Result<T, Box<Stop>>;

#[cold]
fn refuse<T>(message: impl Into<Cow<'static, str>>) -> Checked<T> {
    Err(Stop::Refused(message.into()).into())
}

struct Verifier<'a> {
    vm: &'a Vm<'a>,
    class: &'a Class,
    file: &'a ClassFile,
    types: Types<'a>,
    this: Type,
    /// The nearest first.
    superclasses: Vec<(Type, ClassId)>,
    /// If this is `Some`, classes that fail to load are listed here and stop nothing.
    absent: Option<Vec<Absent>>,
    /// The classes that were loaded while `absent` was being listed.
    loaded: Vec<(ClassId, Site)>,
    /// The checks against other classes that have failed.
    misfits: Vec<(Site, Misfit)>,
    work: usize,
    /// Whether types are inferred, and not checked against a stack map.
    inferring: bool,

    // The rest is about the method at hand. Its buffers serve the next one too.
    site: Site,
    code: &'a [u8],
    max_stack: usize,
    max_locals: usize,
    result: Option<Type>,
    is_constructor: bool,
    /// By offset, whether an instruction starts there.
    starts: Vec<bool>,
    /// Each with the type that it catches.
    handlers: Vec<(Handler, Type)>,
    frame: Frame,
    /// Set by whatever writes to the frame's locals.
    locals_changed: bool,
    /// The types of all frames but the current one.
    slots: Vec<Type>,

    // For type checking.
    stack_map: Vec<MapFrame>,
    /// Where the next handler's range starts.
    next_try: u16,

    // For type inference.
    steps: Vec<Step>,
    /// Values with the types that they must have. libverify pops all operands, then checks the deepest first.
    deferred: Vec<(Type, Type)>,
}

impl Vm<'_> {
    /// Verifies `file` as the code of `class`, whose supertypes it must have. [`Vm::link`] remembers the outcome.
    pub fn verify(&self, class: &Class, file: &ClassFile) -> Result<(), Failure> {
        if !file.methods.iter().any(Member::has_code) {
            return Ok(());
        }
        file.warm();
        let mut verifier = Verifier::new(self, class, file);
        if self.program.jvm.skips_verification {
            // No absent class fails it then. What code with wrong types would do is not known.
            verifier.absent = Some(Vec::new());
            return verifier.verify_class().map_err(|_| Thrown::Unknown.into());
        }
        verifier.verify_class().map_err(|stop| verifier.failure(*stop))
    }

    /// Every class that the verifier would fail to load while it links `class` and its supertypes.
    /// HotSpot stops at one of them: [`Vm::link`] names the likeliest.
    pub fn absent_for_linking(&self, class: ClassId) -> Vec<Absent> {
        let mut classes: Vec<&Class> = self.supertypes(class).filter(|class| self.link(class.id).is_err()).collect();
        classes.reverse();
        let mut absent = Vec::new();
        for class in classes {
            let mut verifier = Verifier { absent: Some(absent), ..Verifier::new(self, class, &class.file) };
            // A class that is refused has told what it needs up to there.
            let _ = verifier.verify_class();
            absent = verifier.absent.unwrap_or_default();
        }
        absent
    }

    /// The methods of an own class that use an object as an interface which its class does not implement.
    pub fn unproven_methods(&self, class: ClassId) -> impl Iterator<Item = Method<'_>> {
        let indexes = self.link(class).ok().and_then(|()| self.unproven.get(&class).map(|it| it.clone()));
        indexes.into_iter().flatten().map(move |index| self.class(class).method(index))
    }

    /// The classes that verifying this one class loads, each with the first instruction that needs it.
    pub fn loaded_by_verifier(&self, class: ClassId) -> Vec<(ClassId, Site)> {
        let class = self.class(class);
        let mut verifier = Verifier { absent: Some(Vec::new()), ..Verifier::new(self, class, &class.file) };
        let _ = verifier.verify_class();
        verifier.loaded
    }
}

impl<'a> Verifier<'a> {
    fn new(vm: &'a Vm<'a>, class: &'a Class, file: &'a ClassFile) -> Verifier<'a> {
        let mut types = Types::new(&file.pool);
        Verifier {
            this: types.loaded(class),
            superclasses: vm.superclasses(class.id).skip(1).map(|class| (types.loaded(class), class.id)).collect(),
            vm,
            class,
            file,
            types,
            loaded: Vec::new(),
            absent: None,
            misfits: Vec::new(),
            work: 0,
            inferring: file.version.major < FIRST_WITH_STACK_MAPS,
            site: Site { method: MethodId { class: class.id, index: 0 }, pc: 0 },
            code: &[],
            max_stack: 0,
            max_locals: 0,
            result: None,
            is_constructor: false,
            starts: Vec::new(),
            handlers: Vec::new(),
            slots: Vec::new(),
            stack_map: Vec::new(),
            steps: Vec::new(),
            deferred: Vec::new(),
            frame: Frame::default(),
            locals_changed: true,
            next_try: 0,
        }
    }

    fn verify_class(&mut self) -> Checked {
        let outcome = self.verify_methods();
        let Err(first) = &outcome else { return outcome };
        match (&**first, self.file.version) {
            (Stop::Unloadable(_), _) => outcome,
            (_, version) if !version.is_known() => Ok(()),
            (Stop::Refused(message), Version { major: FIRST_WITH_STACK_MAPS, .. }) => {
                let site = self.site;
                self.inferring = true;
                // If both refuse the class, it is the type checker's message that is shown.
                self.verify_methods().or_else(|second| match *second {
                    Stop::Refused(_) => {
                        (self.site, self.inferring) = (site, false);
                        refuse(message.clone())
                    }
                    _ => Err(second),
                })
            }
            (Stop::Malformed(_), Version { major: FIRST_WITH_STACK_MAPS, .. }) => {
                self.inferring = true;
                self.verify_methods()
            }
            _ => outcome,
        }
    }

    /// Leaves `site` at the failure that HotSpot would meet first.
    fn verify_methods(&mut self) -> Checked {
        let mut failures = Vec::new();
        for method in 0..self.file.methods.len() as u16 {
            match self.verify_method(method) {
                Err(stop) if *stop == Stop::TooLarge => return Err(stop),
                Err(stop) => failures.push((self.site, stop)),
                Ok(()) => {}
            }
        }
        if failures.windows(2).any(|pair| pair[0].1 != pair[1].1) {
            failures.sort_by_cached_key(|(site, _)| self.order_of(site.method.index));
            if self.inferring {
                failures.reverse();
            }
        }
        let Some((site, stop)) = failures.into_iter().next() else { return Ok(()) };
        self.site = site;
        Err(stop)
    }

    fn verify_method(&mut self, index: u16) -> Checked {
        let method = &self.file.methods[usize::from(index)];
        let Some(code) = self.file.code(method) else { return Ok(()) };
        self.site = Site { method: MethodId { class: self.class.id, index }, pc: 0 };
        self.enter(method, code);
        if let Err(pc) = code.mark_instructions(&mut self.starts) {
            self.site.pc = pc;
            return match self.inferring {
                true => refuse(format!("Illegal instruction found at offset {pc}")),
                false => refuse("Bad instruction"),
            };
        }
        if self.inferring { self.infer_types(code) } else { self.check_types(code) }
    }

    /// Sets up the frame with which a method starts (§4.10.1.6).
    fn enter(&mut self, method: &Member, code: Code<'a>) {
        let shape = self.types.shape(method.descriptor_index());
        (self.code, self.max_stack, self.max_locals) = (code.bytes, code.max_stack.into(), code.max_locals.into());
        (self.result, self.is_constructor) = (shape.result, method.role == Role::Constructor);
        self.locals_changed = true;
        self.handlers.clear();
        self.frame.stack.clear();
        self.frame.locals.clear();
        self.frame.this_uninitialized = self.is_constructor;
        if !method.flags.is_static() {
            self.frame.locals.push(if self.is_constructor { Type::UNINITIALIZED_THIS } else { self.this });
        }
        for parameter in shape.parameters() {
            push_slots(&mut self.frame.locals, self.types.parameter(parameter));
        }
    }

    fn starts_instruction(&self, pc: usize) -> bool {
        self.starts.get(pc) == Some(&true)
    }

    #[inline]
    fn charge(&mut self, slots: usize) -> Checked {
        self.work += slots;
        if self.work > MAX_WORK { Err(Stop::TooLarge.into()) } else { Ok(()) }
    }

    /// For memory outside `slots`, which counts against the whole class.
    fn charge_memory(&mut self, slots: usize) -> Checked {
        self.charge(slots * (MAX_WORK / MAX_SLOTS))
    }

    fn check_size(&self, slots: usize) -> Checked {
        if slots > MAX_SLOTS { Err(Stop::TooLarge.into()) } else { Ok(()) }
    }

    fn failure(&self, stop: Stop) -> Failure {
        let (site, name) = (self.site, &self.class.name);
        let format = |message| {
            Thrown::Format { name: name.to_string(), message, origin: self.class.origin, is_module: false }.into()
        };
        let method = &self.file.methods[usize::from(site.method.index)];
        let (method, descriptor) = (self.file.name_of(method), self.file.descriptor_of(method));
        let old = |message: &str| {
            let message = constraints::old_wording(message);
            format!("(class: {name}, method: {method} signature: {descriptor}) {message}")
        };
        let misfit = self.misfits.iter().rfind(|it| it.0 == site).map(|it| it.1);
        match stop {
            Stop::Refused(message) if self.inferring => Thrown::Verify { site, message: old(&message), misfit }.into(),
            Stop::Refused(message) => Thrown::Verify { site, message: message.into(), misfit }.into(),
            Stop::Malformed(message) if self.inferring => format(old(&message)),
            Stop::Malformed(message) => {
                let method = java_method(&format!("{}.{method}", dotted(name)), descriptor);
                format(format!("{message} in method '{method}'"))
            }
            Stop::UnreadableStackMap(why) => format(format!("StackMapTable format error: {why}")),
            Stop::Unloadable(cause) => Thrown::InVerifier { site, cause }.into(),
            Stop::TooLarge => self.vm.cannot_check(format!("the frames of {name} are too large to verify")),
        }
    }
}
