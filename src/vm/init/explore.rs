//! Runs every path of an initialization, and decides what all later runs see of a class.
//!
//! Invariant: what a class leaves is a function of the class alone. Each one runs in a machine of
//! its own, and a cycle in that of its first class by name. No thread waits for another: two that
//! need one class at once both run it, and get the same.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::machine::{Context, Machine, Step, Stop};
use super::run::{Limit, Outcome, Path, Run, Trial};
use super::unknown::{Guessers, Guesses, Tier};
use super::value::UNKNOWN;
use super::world::Finished;
use crate::vm::ClassId;

/// The Java frames that may wait, over all the machines on one thread. A machine counts as 20.
const MAX_WAITING_FRAMES: usize = 40_000;

/// Every order of a cycle of up to this many classes is tried. A larger one runs once for all of them.
pub const SMALL_CYCLE: usize = 64;

/// The runs on this thread that wait for another class to finish, the innermost first.
pub struct Nesting<'a> {
    class: ClassId,
    /// False for a run that only evaluates an expression.
    pub is_initializing: bool,
    frames: usize,
    /// The classes that were put off for lying too deep, and that wait for this chain of runs.
    deferred: &'a [ClassId],
    outer: Option<&'a Nesting<'a>>,
}

/// Why a class cannot be finished now.
pub enum Detour {
    /// It needs a class that waits for it, so it has to run in that one's machine.
    Cycle { back_to: ClassId, through: Vec<ClassId> },
    /// The thread's stack is deep: this class has to be finished first, from the top.
    TooDeep(ClassId),
}

/// The steps of one path, and the number of paths.
fn limits(tier: Tier) -> (u64, usize) {
    match tier {
        Tier::Own => (3_000_000, 64),
        Tier::Library => (500_000, 8),
        Tier::Jdk => (5_000_000, 4),
    }
}

impl<'a> Nesting<'a> {
    fn top(class: ClassId, deferred: &'a [ClassId]) -> Self {
        Nesting { class, is_initializing: false, frames: 0, deferred, outer: None }
    }

    fn has(&self, class: ClassId) -> bool {
        std::iter::successors(Some(self), |it| it.outer).any(|it| it.is_initializing && it.class == class)
    }
}

/// What came of each path, and the cycle that they found, sorted by name.
pub struct Paths<T> {
    pub ends: Vec<T>,
    pub cycle: Vec<ClassId>,
    pub used_stand_ins: bool,
}

impl Context<'_> {
    /// Runs `work` from the top of a thread, after finishing each class that lies too deep for it.
    pub fn with_detours<T>(self, class: ClassId, work: impl Fn(&Nesting) -> Result<T, Detour>) -> Option<T> {
        let mut deferred: Vec<ClassId> = Vec::new();
        loop {
            let detour = match deferred.split_last() {
                Some((&next, waiting)) => {
                    self.finish(next, &Nesting::top(class, waiting), 0).map(|_| deferred.pop()).err()
                }
                None => match work(&Nesting::top(class, &[])) {
                    Ok(result) => return Some(result),
                    Err(detour) => Some(detour),
                },
            };
            match detour {
                // A cycle of thousands of classes: it is cut here, and this class is not followed.
                Some(Detour::TooDeep(class)) if deferred.contains(&class) => {
                    // This comes first, as another thread may yet finish the class by way of a cut of its own.
                    self.world.runs.cell(class).get_or_init(|| Arc::new(Run::not_followed(Limit::Depth)));
                    self.publish(class, self.unknown(&[class]));
                }
                Some(Detour::TooDeep(class)) => deferred.push(class),
                Some(Detour::Cycle { .. }) => return None,
                None => {}
            }
        }
    }

    /// Runs `body` along every path, each time in a new machine, or until an end `settles` the question.
    pub fn explore<T>(
        self,
        class: ClassId,
        trial: &Trial,
        nesting: &Nesting,
        body: impl Fn(&mut Machine) -> T,
        settles: impl Fn(&T) -> bool,
    ) -> Result<Paths<T>, Detour> {
        let tier = Tier::of(self.vm.class(class));
        let (budget, most_paths) = limits(if nesting.is_initializing { tier } else { Tier::Library });
        let mut cycle = FxHashSet::from_iter(nesting.is_initializing.then_some(class));
        let (mut ends, mut used_stand_ins) = (Vec::new(), false);
        // With too many paths, the helpers' guesses are given up first, and then the initializer's.
        for (guessers, share) in [(Guessers::Near, 32), (Guessers::Initializers, 4), (Guessers::None, 1)] {
            ends.clear();
            let (mut pending, mut allowance) = (vec![Vec::new()], most_paths - 1);
            let (mut steps, mut is_complete) = (0, true);
            while is_complete && let Some(choices) = pending.pop() {
                let mut machine = Machine::new(self, trial, class, nesting, budget);
                (machine.guesses, machine.cycle) = (Guesses::new(guessers, choices, allowance), cycle);
                ends.push(body(&mut machine));
                if let Some(mut detour) = machine.detour {
                    if let Detour::Cycle { through, .. } = &mut detour {
                        through.extend(machine.cycle);
                    }
                    return Err(detour);
                }
                (allowance, cycle) = (machine.guesses.allowance, machine.cycle);
                pending.append(&mut machine.guesses.opened);
                steps += machine.steps;
                used_stand_ins |= machine.used_stand_ins;
                is_complete = !machine.guesses.refused && (pending.is_empty() || steps < budget / share);
                if machine.limit.is_none() && ends.last().is_some_and(&settles) {
                    (pending, is_complete) = (Vec::new(), true);
                }
            }
            if is_complete {
                break;
            }
        }
        let mut cycle: Vec<ClassId> = cycle.into_iter().collect();
        cycle.sort_by_key(|&id| (&self.vm.class(id).name, self.vm.class(id).loader));
        Ok(Paths { ends, cycle, used_stand_ins })
    }

    /// Initializes `class` first, and gives each path's result to `end`.
    pub fn start_at<T>(
        self,
        class: ClassId,
        trial: &Trial,
        (outer, frames): (&Nesting, usize),
        records: bool,
        end: impl Fn(&mut Machine, Step<()>) -> T,
        settles: impl Fn(&T) -> bool,
    ) -> Result<Paths<T>, Detour> {
        let nesting =
            Nesting { class, is_initializing: true, frames: outer.frames + frames + 20, outer: Some(outer), ..*outer };
        let body = |machine: &mut Machine| {
            machine.recorder.is_on = records;
            let result =
                if self.vm.is_cancelled() { Err(Stop::Quit(Limit::Cancelled)) } else { machine.initialize(class) };
            end(machine, result)
        };
        self.explore(class, trial, &nesting, body, settles)
    }

    /// The run in which `class` is initialized first.
    pub fn run(self, class: ClassId, trial: &Trial) -> Arc<Run> {
        if *trial == Trial::default() && self.keeps_run(class) {
            self.with_detours(class, |top| self.finish(class, top, 0));
            if let Some(run) = self.world.runs.cell(class).get() {
                return run.clone();
            }
        }
        let paths = self.with_detours(class, |top| {
            let settles = |path: &Path| !trial.absent.is_empty() && matches!(path.outcome, Outcome::Completed);
            self.start_at(class, trial, (top, 0), true, |machine, result| machine.path(result), settles)
        });
        Arc::new(paths.map_or_else(|| Run::not_followed(Limit::Unsupported), |paths| Run::of(class, paths)))
    }

    /// The rules ask for the run of each own initializer, so it is recorded when its class is finished.
    fn keeps_run(self, class: ClassId) -> bool {
        let has_initializer = self.facts.layout(self.vm, class).initializer.is_some();
        self.vm.class(class).own && has_initializer && !self.world.other_stand_ins
    }

    /// Whether the class, or a supertype that is initialized with it, throws in every order.
    pub fn is_dead(self, class: ClassId) -> bool {
        let has_initializer = |id| self.vm.class(id).initializer().is_some_and(|it| it.member.has_code());
        let is_dead = |id| {
            let segment = self.with_detours(id, |top| self.finish(id, top, 0));
            segment.is_some_and(|segment| self.world.segments[segment as usize].dead)
        };
        if has_initializer(class) {
            return is_dead(class);
        }
        self.vm.initialized_before(class).any(|it| !self.vm.class(it).is_jdk() && has_initializer(it) && is_dead(it))
    }

    /// The place in `World::segments` of what a class with a `<clinit>` leaves.
    pub fn finish(self, class: ClassId, outer: &Nesting, frames: usize) -> Result<u32, Detour> {
        if let Some(&segment) = self.world.finished.cell(class).get() {
            return Ok(segment);
        }
        if outer.has(class) {
            return Err(Detour::Cycle { back_to: class, through: Vec::new() });
        }
        if outer.frames + frames > MAX_WAITING_FRAMES || outer.deferred.contains(&class) {
            return Err(Detour::TooDeep(class));
        }
        let (trial, records) = (Trial::default(), self.keeps_run(class));
        let end = |machine: &mut Machine, result| (records.then(|| machine.path(result)), machine.draft(result));
        let Paths { ends, cycle, used_stand_ins } =
            self.start_at(class, &trial, (outer, frames), records, end, |_| false)?;
        let (paths, ends): (Vec<_>, Vec<_>) = ends.into_iter().unzip();
        let is_large = cycle.len() > SMALL_CYCLE;
        if let Some(ends) = paths.into_iter().collect() {
            let run = Run::of(class, Paths { ends, cycle: cycle.clone(), used_stand_ins });
            self.world.runs.cell(class).get_or_init(|| Arc::new(run));
        }
        let doubtful = ends.iter().any(|end| !matches!(end, End::Left(_)));
        if !is_large && ends.iter().all(|end| matches!(end, End::Threw)) {
            let mut dead = true;
            for &first in cycle.iter().filter(|&&member| member != class) {
                let throws = |_: &mut Machine, result| matches!(result, Err(Stop::Throw(_)));
                let order = || self.start_at(first, &trial, (outer, frames), false, throws, |threw| !threw);
                dead = dead && !order()?.ends.contains(&false);
            }
            return Ok(self.publish(class, Finished { dead, used_stand_ins, ..self.unknown(&cycle) }));
        }
        if cycle[0] != class {
            let segment = self.finish(cycle[0], outer, frames)?;
            let leader = &self.world.segments[segment as usize];
            if !leader.dead && leader.classes.iter().any(|member| member.0 == class) {
                return Ok(*self.world.finished.cell(class).get_or_init(|| segment));
            }
        }
        let drafts = ends.into_iter().filter_map(|end| if let End::Left(draft) = end { Some(*draft) } else { None });
        let mut finished = drafts.reduce(Finished::merge).unwrap_or_default();
        finished.doubtful |= doubtful;
        finished.used_stand_ins = used_stand_ins;
        // A class of the cycle that some path never got to is unknown.
        let mut left = std::mem::take(&mut finished.classes);
        for (member, unknown) in self.unknown(&cycle).classes {
            let place = left.iter().position(|found| found.0 == member);
            finished.classes.push(place.map_or((member, unknown), |place| left.swap_remove(place)));
        }
        let segment = self.publish(class, finished);
        for &member in cycle.iter().filter(|_| is_large) {
            self.world.finished.cell(member).get_or_init(|| segment);
        }
        Ok(segment)
    }

    fn unknown(self, cycle: &[ClassId]) -> Finished {
        let statics = |&class: &ClassId| (class, vec![UNKNOWN; self.vm.class(class).file.fields.len()].into());
        Finished { classes: cycle.iter().map(statics).collect(), doubtful: true, ..Finished::default() }
    }

    fn publish(self, class: ClassId, finished: Finished) -> u32 {
        let add = || self.world.segments.push_with(|segment| finished.placed_at(segment as u32)) as u32;
        *self.world.finished.cell(class).get_or_init(add)
    }
}

/// How one path ended, for those who come later.
pub enum End {
    Left(Box<Finished>),
    Threw,
    /// It hangs, or the run was called off.
    Never,
}

impl Run {
    fn of(class: ClassId, Paths { ends, mut cycle, used_stand_ins }: Paths<Path>) -> Run {
        cycle.retain(|&member| member != class);
        Run { paths: ends, cycle, used_stand_ins }
    }

    pub(super) fn not_followed(limit: Limit) -> Run {
        let outcome = Outcome::NotFollowed(limit);
        let path = Path { outcome, events: Vec::new(), statics: Vec::new() };
        Run { paths: vec![path], cycle: Vec::new(), used_stand_ins: false }
    }
}
