//! Finds own code that starts two ends of a cycle on two threads.
//!
//! It reads the methods that lead to the cycle from the top down, in the order of their instructions,
//! until the cycle is first used: after that it is initialized, and safe.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::flow::{Flow, NoFacts, Step, Value};
use crate::analysis::reach::{Approach, Reach};
use crate::classfile::{Instruction, MemberRef};
use crate::vm::init::{EventKind, Run, Stack};
use crate::vm::{ClassId, MethodId, Site, Vm};

/// How many calls a task is followed through on its way to a thread, as in `invokeAll(List.of(task))`.
const WRAPPERS: usize = 2;

pub struct Race {
    /// The first is a task.
    pub racers: [Racer; 2],
    /// Where the initializers of the cycle need each other.
    pub requests: Vec<(ClassId, Stack)>,
}

/// A thread, and the class of the cycle that it comes to first.
#[derive(Clone, Copy)]
pub struct Racer {
    pub class: ClassId,
    /// Where the task is made, or where the thread that made one goes on to use the class.
    pub site: Site,
    pub is_task: bool,
}

/// What a call of a method does to the cycle, if nothing has used that yet.
#[derive(Clone, Default)]
struct Effect {
    /// The tasks that it leaves running.
    tasks: Vec<Racer>,
    /// Its own first use.
    direct: Option<Racer>,
    race: Option<[Racer; 2]>,
}

struct Reader<'r> {
    vm: &'r Vm<'r>,
    approaches: FxHashMap<MethodId, &'r [(u16, Approach)]>,
    effects: FxHashMap<MethodId, Effect>,
}

/// `run` starts at one of the `ends`.
pub(super) fn find(vm: &Vm, reach: &Reach, ends: &[ClassId], run: &Run) -> Option<Race> {
    let approaches = reach.approaches(ends);
    let names_threads = |class: ClassId| vm.class(class).file.pool.classes().any(is_thread_api);
    let classes: FxHashSet<ClassId> = approaches.iter().map(|(method, _)| method.class).collect();
    if !classes.into_iter().any(names_threads) {
        return None;
    }
    let callee = |method: MethodId, approach| match approach {
        Approach::Runs(callee) if callee != method => Some(callee),
        _ => None,
    };
    let called: FxHashSet<MethodId> =
        approaches.iter().flat_map(|(method, steps)| steps.iter().filter_map(|it| callee(*method, it.1))).collect();
    let by_method = approaches.iter().map(|(method, steps)| (*method, &steps[..])).collect();
    let mut reader = Reader { vm, approaches: by_method, effects: FxHashMap::default() };
    let mut tops = approaches.iter().map(|it| it.0).filter(|method| !called.contains(method));
    let racers = tops.find_map(|method| reader.effect(method).race)?;

    let requests = run.paths[0].events.iter().filter_map(|event| match event.kind {
        EventKind::Began(class) | EventKind::Reentered(class) if ends.contains(&class) && !event.stack.is_empty() => {
            Some((class, event.stack.clone()))
        }
        _ => None,
    });
    Some(Race { racers, requests: requests.take(ends.len()).collect() })
}

impl Reader<'_> {
    fn effect(&mut self, method: MethodId) -> Effect {
        if !self.effects.contains_key(&method) {
            // A recursive call does nothing new.
            self.effects.insert(method, Effect::default());
            let effect = self.read(method).unwrap_or_default();
            self.effects.insert(method, effect);
        }
        self.effects[&method].clone()
    }

    fn read(&mut self, method: MethodId) -> Option<Effect> {
        let (vm, flow) = (self.vm, Flow::of(self.vm.method(method), &NoFacts)?);
        let mut steps = Vec::new();
        for &(pc, approach) in *self.approaches.get(&method)? {
            let (site, Some(step)) = (Site { method, pc }, flow.step(pc)) else { continue };
            let effect = match approach {
                Approach::Initializes(class) => {
                    Effect { direct: Some(Racer { class, site, is_task: false }), ..Effect::default() }
                }
                Approach::Runs(callee) => self.effect(callee),
            };
            let is_deferred = match (step.instruction, approach) {
                (Instruction::New(_), Approach::Runs(callee)) => vm.method(callee).name() != "<clinit>",
                (instruction, _) => matches!(instruction, Instruction::InvokeDynamic(_)),
            };
            if !is_deferred {
                steps.push((pc, effect));
            } else if let Some(start) = started_at(vm, &flow, Value::Result(pc), WRAPPERS)
                && !matches!(approach, Approach::Runs(callee) if is_not_a_task(vm.method(callee).name()))
            {
                let task = effect.direct.map(|racer| Racer { site, is_task: true, ..racer });
                steps.push((start, Effect { tasks: task.into_iter().collect(), direct: None, ..effect }));
            }
        }
        steps.sort_by_key(|step| step.0);

        let runs_on = |start: u16| flow.after(start, |step| step.pc != start && flow.member(step).is_some_and(waits));
        let mut running: Vec<(u16, Racer)> = Vec::new();
        for (pc, effect) in steps {
            for racer in effect.tasks.iter().copied().chain(effect.direct) {
                let is_beside = |start: u16| runs_on(start).iter().any(|step| step.pc == pc);
                match running.iter().find(|(_, task)| task.class != racer.class) {
                    Some(&(start, task)) if is_beside(start) => {
                        return Some(Effect { race: Some([task, racer]), ..Effect::default() });
                    }
                    // The task is over, so the cycle is initialized.
                    Some(&(_, task)) => return Some(Effect { direct: Some(task), ..Effect::default() }),
                    None => running.extend(racer.is_task.then_some((pc, racer))),
                }
            }
            if effect.direct.is_some() || effect.race.is_some() {
                return Some(Effect { tasks: Vec::new(), ..effect });
            }
        }
        let outlives = |start| runs_on(start).iter().any(|step| matches!(step.instruction, Instruction::Return(_)));
        let (tasks, over): (Vec<_>, Vec<_>) = running.into_iter().partition(|(start, _)| outlives(*start));
        let direct = over.first().map(|(_, task)| Racer { is_task: false, ..*task });
        Some(Effect { tasks: tasks.into_iter().map(|it| it.1).collect(), direct, race: None })
    }
}

/// Where a lambda or an object is set running on another thread.
fn started_at(vm: &Vm, flow: &Flow, task: Value, wrappers: usize) -> Option<u16> {
    let start = |step: &Step| {
        let callee = flow.member(step).filter(|_| matches!(step.instruction, Instruction::Invoke(..)))?;
        let is_a = |name: &str| {
            let class = vm.load(flow.method.class.loader, callee.class);
            class.is_ok_and(|class| vm.supertypes(class).any(|it| *it.name == *name))
        };
        let starts = match callee.name {
            "start" => is_a("java/lang/Thread") || callee.class.starts_with("java/lang/Thread$Builder"),
            "execute" | "submit" | "invokeAll" | "invokeAny" | "schedule" => is_a("java/util/concurrent/Executor"),
            "runAsync" | "supplyAsync" | "startVirtualThread" | "thread" | "thread$default" => {
                is_thread_api(callee.class)
            }
            _ => false,
        };
        let wrapper = if callee.name == "<init>" { *step.operands.first()? } else { Value::Result(step.pc) };
        match wrappers.checked_sub(1) {
            _ if starts => Some(step.pc),
            Some(left) if wrapper != task && callee.class.starts_with("java/") => {
                // A thread that goes into an array or a list is lost from sight, but it is made to be started.
                started_at(vm, flow, wrapper, left).or_else(|| (callee.class == "java/lang/Thread").then_some(step.pc))
            }
            _ => None,
        }
    };
    flow.uses_of(task).find_map(start)
}

fn is_thread_api(class: &str) -> bool {
    let is_concurrent = class.starts_with("java/util/concurrent/")
        && ["Executor", "Pool", "Future"].iter().any(|it| class.contains(it));
    is_concurrent
        || class.starts_with("java/lang/Thread") && class != "java/lang/ThreadLocal"
        || class == "kotlin/concurrent/ThreadsKt"
}

/// The JDK may call these on any object.
fn is_not_a_task(method: &str) -> bool {
    matches!(method, "toString" | "equals" | "hashCode")
}

fn waits(callee: MemberRef) -> bool {
    matches!(callee.name, "join" | "awaitTermination" | "invokeAll")
        || callee.name == "get" && callee.class.contains("Future")
}
