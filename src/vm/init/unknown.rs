//! What follows from not knowing a value: guesses at branches, and calls that are not followed.

use std::cell::LazyCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::machine::{Machine, NOT_KNOWN, Step, Stop};
use super::run::{EventKind, Limit};
use super::value::{UNKNOWN, Value};
use crate::vm::link::Resolved;
use crate::vm::{Class, ClassId, Method, Site};

/// How often one frame may guess at one instruction. More than that is a loop over unknown data.
const GUESSES_AT_A_SITE: usize = 2;

/// Whose code a call that is not followed could run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    #[default]
    Jdk,
    Library,
    Own,
}

/// Which frames may guess.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Guessers {
    /// Initializers, and the near frames whose code is in the same folder or jar as the class asked about.
    Near,
    Initializers,
    #[default]
    None,
}

/// A path is chosen by its list of choices. Another path is explored by running again with another list.
#[derive(Default)]
pub struct Guesses {
    pub guessers: Guessers,
    /// Those made so far, and those that this path has yet to replay.
    pub choices: Vec<u16>,
    /// Where each choice so far was made, and when that frame was entered.
    pub made: Vec<(Site, u64)>,
    /// How many more paths may be opened.
    pub allowance: usize,
    /// The choices of the paths that this one opened.
    pub opened: Vec<Vec<u16>>,
    /// Whether the allowance ran out.
    pub refused: bool,
    /// For a numbered unknown, whether it is taken to be zero or null.
    settled: FxHashMap<u32, bool>,
    numbers: u32,
    /// The highest tier in the frames that are being abandoned.
    pub abandoned: Tier,
    /// The highest tier of the objects that unknown code was given, and may call later.
    pub escaped: Tier,
}

impl Tier {
    pub fn of(class: &Class) -> Tier {
        match class {
            _ if class.own => Tier::Own,
            _ if class.is_jdk() => Tier::Jdk,
            _ => Tier::Library,
        }
    }

    pub fn of_unknown_receiver(method: Method) -> Tier {
        let anyone_implements = method.class.flags.is_abstract() && !method.flags().is_final();
        Tier::of(method.class).max(if anyone_implements { Tier::Library } else { Tier::Jdk })
    }
}

impl Guesses {
    pub fn new(guessers: Guessers, choices: Vec<u16>, allowance: usize) -> Guesses {
        Guesses { guessers, choices, allowance, ..Guesses::default() }
    }

    pub fn is_zero(&self, value: Value) -> Option<bool> {
        let Value::Unknown(number) = value else { return None };
        self.settled.get(&number).copied()
    }

    pub fn settle(&mut self, value: Value, is_zero: bool) {
        if let Value::Unknown(number @ 1..) = value {
            self.settled.insert(number, is_zero);
        }
    }
}

impl<'a> Machine<'a> {
    pub fn fresh_unknown(&mut self) -> Value {
        self.guesses.numbers += 1;
        Value::Unknown(self.guesses.numbers)
    }

    pub fn unknown_object(&mut self) -> Value {
        let value = self.fresh_unknown();
        self.guesses.settle(value, false);
        value
    }

    /// Gives an unknown value a number before it is stored, so that two tests of the variable agree.
    #[inline]
    pub fn numbered(&mut self, value: Value) -> Value {
        if matches!(value, UNKNOWN) { self.fresh_unknown() } else { value }
    }

    /// Picks one of several ways, and opens a path for each of the others.
    pub fn guess(&mut self, ways: usize) -> Step<usize> {
        let (frame, guesses) = (self.frames.last().ok_or(NOT_KNOWN)?, &mut self.guesses);
        let may_guess = match guesses.guessers {
            Guessers::None => false,
            // Each new path runs again all that came before its branch.
            _ if frame.is_initializer => self.steps < self.budget / 4,
            Guessers::Near => {
                let entry = |class| self.vm.entry_of(self.vm.class(class).origin).map(Arc::as_ptr);
                frame.near && self.steps < self.budget / 64 && entry(frame.site.method.class) == entry(self.root)
            }
            Guessers::Initializers => false,
        };
        let place = (frame.site, frame.entered);
        if !may_guess || guesses.made.iter().filter(|&&made| made == place).count() >= GUESSES_AT_A_SITE {
            return Err(NOT_KNOWN);
        }
        if guesses.made.len() == guesses.choices.len() {
            // Once one is refused all are, or a replay would meet its choices at other branches.
            guesses.refused |= ways - 1 > guesses.allowance;
            if guesses.refused {
                return Err(NOT_KNOWN);
            }
            guesses.allowance -= ways - 1;
            guesses.opened.extend((1..ways).map(|way| [&guesses.choices[..], &[way as u16]].concat()));
            guesses.choices.push(0);
        }
        guesses.made.push(place);
        Ok(usize::from(guesses.choices[guesses.made.len() - 1]).min(ways - 1))
    }

    /// The handlers that could recover from a throwable related to `class`, or from any that the present call throws.
    pub fn recovering_handlers(&self, class: Option<&str>) -> Vec<Stop> {
        let (mut found, thrown) = (Vec::new(), LazyCell::new(|| self.throwable_classes(class)));
        let outermost = self.frames.iter().rposition(|frame| frame.is_initializer).unwrap_or(0).max(self.tasks.floor);
        for (depth, frame) in self.frames.iter().enumerate().skip(outermost).rev().filter(|it| it.1.has_handlers) {
            let method = self.vm.method(frame.site.method);
            let Some(code) = method.code() else { continue };
            let is_related = |catch_type| {
                let (Some(thrown), Ok(caught)) = (&*thrown, self.vm.resolve_class(method.class, catch_type)) else {
                    return true;
                };
                thrown.iter().any(|&it| self.vm.is_subclass(it, caught) || self.vm.is_subclass(caught, it))
            };
            for handler in code.handlers().filter(|handler| handler.covers(frame.site.pc)) {
                let jump = Stop::Jump(depth as u32, handler.target);
                let recovers = || self.facts.can_return(self.vm, Site { pc: handler.target, ..frame.site });
                if !found.contains(&jump) && recovers() && is_related(handler.catch_type) {
                    found.push(jump);
                }
            }
        }
        found
    }

    /// The class of that name, or else what the present call may throw. `None` if that could be anything.
    fn throwable_classes(&self, name: Option<&str>) -> Option<Vec<ClassId>> {
        if let Some(name) = name {
            return Some(vec![self.class_named(name).ok()?]);
        }
        let site = self.frames.last()?.site;
        let from = self.vm.method(site.method);
        let linkage = self.vm.link_instruction(from, from.code()?.decode(site.pc).ok()?.0).ok()?;
        let Resolved::Method(callee) = linkage.resolved else { return None };
        // Only Java has checked exceptions.
        let is_java = |method: Method| method.class.file.source_file().is_some_and(|name| name.ends_with(".java"));
        let callee = Some(self.vm.method(callee)).filter(|&callee| is_java(from) && is_java(callee))?;
        let declared = callee.class.file.attributes_of(callee.member).class_list("Exceptions").unwrap_or_default();
        let names = declared.into_iter().chain(["java/lang/RuntimeException", "java/lang/Error"]);
        names.map(|name| self.vm.load(callee.class.loader, name).ok()).collect()
    }

    /// An operation on unknown values might throw. That is a branch, if some handler would recover.
    pub fn may_throw(&mut self, class: Option<&str>) -> Step<()> {
        let handlers = self.recovering_handlers(class);
        if handlers.is_empty() {
            return Ok(());
        }
        self.guess(handlers.len() + 1)?.checked_sub(1).map_or(Ok(()), |choice| Err(handlers[choice]))
    }

    /// A call that is not even entered. It can do anything that its arguments and its tier allow.
    pub fn unknown_call(&mut self, tier: Tier, arguments: &[Value]) -> Step<Value> {
        let given = self.hand_over(arguments);
        self.forget_statics(tier.max(given));
        if tier > Tier::Jdk && self.frames.last().is_some_and(|frame| frame.near) {
            self.record(|_| EventKind::Abandoned);
        }
        self.may_throw(None)?;
        Ok(self.fresh_unknown())
    }

    /// The rest of a frame is not followed. It can only reach what its slots do, and statics.
    pub fn give_up_frame(&mut self, method: Method, slots: &[Value]) {
        self.note_abandonment();
        self.forget_construction(method, slots);
        let given = self.hand_over(slots);
        self.guesses.abandoned = self.guesses.abandoned.max(Tier::of(method.class)).max(given);
    }

    /// The unwinding of abandoned frames has ended.
    pub fn end_abandonment(&mut self) {
        self.recorder.abandoning = false;
        let tier = std::mem::take(&mut self.guesses.abandoned);
        self.forget_statics(tier);
    }

    /// The result of a call that stopped, if the innermost frame can go on without it.
    #[cold]
    pub fn go_on_after(&mut self, stop: Stop) -> Step<Value> {
        let Stop::Abandon(limit) = stop else { return Err(stop) };
        // One that is making an exception goes on too, or its caller would take it to have returned.
        let is_throwing = |site| !self.facts.can_return(self.vm, site);
        if !self.frames.last().is_some_and(|frame| frame.near || limit == Limit::Branches && is_throwing(frame.site)) {
            return Err(stop);
        }
        if limit == Limit::Steps {
            // What follows an expensive call gets steps of its own, up to twice the budget in all.
            if self.deadline >= 2 * self.budget {
                return Err(stop);
            }
            self.deadline = self.steps + self.budget / 4;
        }
        self.end_abandonment();
        self.may_throw(None)?;
        Ok(self.fresh_unknown())
    }
}
