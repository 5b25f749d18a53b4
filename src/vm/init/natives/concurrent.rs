//! Threads and executors. A task runs inline under another thread's number, until it ends or blocks.
//!
//! Under the usual stand-ins it runs as soon as it is started, and under the others when it is awaited.

use rustc_hash::FxHashMap;

use super::{Call, Native, VOID, bytecode, nothing, opaque, some_object, unknown};
use crate::vm::init::machine::{Machine, NOT_KNOWN, Step, Stop};
use crate::vm::init::run::{EventKind, Hang, Limit, Stack};
use crate::vm::init::unknown::Tier;
use crate::vm::init::value::{Ref, UNKNOWN, Value};
use crate::vm::{ClassId, Method};

const THREAD: &str = "java/lang/Thread";
const RUNNABLE: &str = "Ljava/lang/Runnable;";
const RUN: &str = "java/lang/Runnable.run()V";
const COMMON_POOL: &str = "java/util/concurrent/ForkJoinPool";

/// Code that sleeps or spins more often than this is polling for what a task does.
const MAX_PAUSES: u32 = 10_000;

#[derive(Default)]
pub struct Tasks {
    /// The running thread: 0 for the one that began the run.
    pub thread: u32,
    /// The frames below this belong to other threads.
    pub floor: usize,
    pub hang: Option<Hang>,
    started: u32,
    pauses: u32,
    /// Started, but not run yet.
    late: Vec<(u32, Value)>,
    blocked: Vec<Blocked>,
    /// Some task was not followed, so it could end any wait.
    lost: bool,
    thread_objects: FxHashMap<u32, Value>,
    thread_locals: FxHashMap<(Ref, u32), Value>,
}

struct Blocked {
    task: Value,
    class: ClassId,
    stack: Stack,
}

pub fn find(class: &str, name: &str, method: Method) -> Option<Native> {
    let is_untimed = method.descriptor().starts_with("()");
    Some(match (class.strip_prefix("java/util/concurrent/").unwrap_or(class), name) {
        (THREAD, "<init>") => |machine, call| {
            let thread = machine.reference(call.at(0))?;
            machine.forget_construction(call.method, &call.arguments[..1]);
            machine.set_extra(thread, &[call.of_type(RUNNABLE).unwrap_or(Value::Null)]);
            Ok(VOID)
        },
        (THREAD, "run") => |machine, call| {
            let thread = machine.reference(call.at(0))?;
            match *machine.extra(thread).first().ok_or(NOT_KNOWN)? {
                Value::Null => Ok(VOID),
                task => machine.call_named(RUN, &[task]),
            }
        },
        (THREAD, "start") => |machine, call| machine.start(call.at(0)),
        (THREAD, "join") if is_untimed => |machine, call| machine.await_tasks(Some(call.at(0))).map(|_| VOID),
        (THREAD, "currentThread" | "currentCarrierThread") => current_thread,
        (THREAD, "startVirtualThread") => build_thread,
        (THREAD, "ofVirtual" | "ofPlatform") => bytecode,
        (THREAD, "sleep" | "yield" | "onSpinWait") => pause,
        (THREAD, "setDaemon" | "setName" | "setPriority" | "join") => nothing,
        // A condition in a method can be tested on any thread, and at any time.
        (THREAD, "interrupted" | "isInterrupted" | "isVirtual") => {
            |machine, _| Ok(if machine.nesting.is_initializing { Value::Int(0) } else { UNKNOWN })
        }
        (THREAD, "getName" | "getThreadGroup" | "getStackTrace") => some_object,
        (THREAD, "setContextClassLoader") => |_, _| Err(NOT_KNOWN),
        (THREAD, _) => opaque,
        (_, "start" | "unstarted") if class.starts_with("java/lang/ThreadBuilders$") => build_thread,
        ("java/lang/ThreadLocal", "get" | "set" | "remove") if method.flags().is_public() => thread_local,

        ("ThreadPoolExecutor" | "ScheduledThreadPoolExecutor" | "ForkJoinPool", "execute")
            if method.descriptor().contains(RUNNABLE) =>
        {
            |machine, call| {
                machine.expose(call.at(0));
                machine.reference(call.at(1))?;
                machine.start(call.at(1))
            }
        }
        ("ScheduledThreadPoolExecutor" | "ThreadPerTaskExecutor", "submit") => submit,
        ("ScheduledThreadPoolExecutor", _) if name.starts_with("schedule") => opaque,
        ("ThreadPoolExecutor", "isTerminated") => unknown,
        ("ThreadPoolExecutor", "awaitTermination") => |machine, call| {
            let hours = machine.call_named("java/util/concurrent/TimeUnit.toHours(J)J", &[call.at(2), call.at(1)])?;
            if let Value::Long(1..) = hours {
                machine.await_tasks(None)?;
            }
            Ok(UNKNOWN)
        },
        ("ExecutorService" | "ThreadPerTaskExecutor", "close") => |machine, _| machine.await_tasks(None).map(|_| VOID),
        ("Executors", "newVirtualThreadPerTaskExecutor") => {
            |machine, _| machine.new_opaque("java/util/concurrent/ThreadPerTaskExecutor", &[]).map(Value::from)
        }
        ("ForkJoinPool", "commonPool" | "asyncCommonPool") => |machine, _| machine.only_instance(COMMON_POOL),
        ("ForkJoinPool", "managedBlock") => |machine, call| {
            machine.call_named("java/util/concurrent/ForkJoinPool$ManagedBlocker.block()Z", &[call.at(0)])
        },
        ("ForkJoinPool", "getCommonPoolParallelism") => {
            |machine, _| Ok(if machine.caller().is_jdk() { Value::Int(3) } else { UNKNOWN })
        }
        ("CompletableFuture", "waitingGet") => |machine, call| {
            let future = machine.reference(call.at(0))?;
            machine.park()?;
            Some(machine.get(future, "result")).filter(|&result| result != Value::Null).ok_or(NOT_KNOWN)
        },
        ("locks/LockSupport", "park") => |machine, _| machine.park(),
        ("locks/LockSupport", "unpark" | "setCurrentBlocker") => nothing,
        ("java/lang/Object", "wait") if is_untimed => |machine, _| machine.park(),
        ("locks/LockSupport", "parkNanos" | "parkUntil") | ("java/lang/Object", "wait") => |_, _| Err(NOT_KNOWN),
        ("java/util/stream/AbstractPipeline", "evaluate" | "evaluateToArrayNode") => pipeline,
        _ => return None,
    })
}

fn pause(machine: &mut Machine, _: &Call) -> Step<Value> {
    machine.tasks.pauses += 1;
    let polls = machine.tasks.pauses > MAX_PAUSES && !machine.tasks.lost;
    polls.then(|| machine.hang(None, false)).flatten().map_or(Ok(VOID), Err)
}

fn current_thread(machine: &mut Machine, _: &Call) -> Step<Value> {
    if let Some(&thread) = machine.tasks.thread_objects.get(&machine.tasks.thread) {
        return Ok(thread);
    }
    let thread = machine.new_opaque(THREAD, &[])?.into();
    machine.expose(thread);
    machine.tasks.thread_objects.insert(machine.tasks.thread, thread);
    Ok(thread)
}

fn build_thread(machine: &mut Machine, call: &Call) -> Step<Value> {
    let thread = machine.new_opaque(THREAD, &[call.last()])?.into();
    if call.method.name() != "unstarted" {
        machine.start(thread)?;
    }
    Ok(thread)
}

fn submit(machine: &mut Machine, call: &Call) -> Step<Value> {
    const FUTURE: &str = "java/util/concurrent/FutureTask";
    let future = if call.of_type(RUNNABLE).is_some() {
        let result = call.arguments.get(2).copied().unwrap_or(Value::Null);
        machine.construct_named(FUTURE, "(Ljava/lang/Runnable;Ljava/lang/Object;)V", &[call.at(1), result])?
    } else {
        machine.construct_named(FUTURE, "(Ljava/util/concurrent/Callable;)V", &[call.at(1)])?
    };
    machine.start(future.into()).map(|_| future.into())
}

/// One that other code has had may hold anything by now. The JDK's hold only buffers.
fn thread_local(machine: &mut Machine, call: &Call) -> Step<Value> {
    let variable = machine.reference(call.at(0))?;
    if machine.object(variable).exposed {
        return machine.unknown_call(Tier::Jdk, &call.arguments);
    }
    let key = (variable, machine.tasks.thread);
    let value = match (call.method.name(), machine.tasks.thread_locals.get(&key)) {
        ("get", Some(&value)) => return Ok(value),
        ("get", None) => machine.call_named("java/lang/ThreadLocal.initialValue()Ljava/lang/Object;", &[call.at(0)])?,
        ("set", _) => call.at(1),
        _ => return Ok(machine.tasks.thread_locals.remove(&key).map_or(VOID, |_| VOID)),
    };
    machine.tasks.thread_locals.insert(key, value);
    // Whoever gets the variable gets its value.
    machine.set_extra(variable, &[value]);
    Ok(value)
}

/// A parallel stream runs as a sequential one on another thread, and its result is not trusted.
fn pipeline(machine: &mut Machine, call: &Call) -> Step<Value> {
    let stage = machine.reference(call.at(0))?;
    let source = machine.reference(machine.get(stage, "sourceStage"))?;
    if machine.get(source, "parallel") != true.into() {
        return machine.proceed(call);
    }
    machine.set(source, "parallel", false.into());
    let thread = machine.new_thread();
    match machine.on_thread(thread, call.at(0), |machine| machine.proceed(call)) {
        Err(Stop::Blocked) => Err(machine.hang(Some(call.at(0)), false).unwrap_or(NOT_KNOWN)),
        Ok(_) => Err(NOT_KNOWN),
        stopped => stopped,
    }
}

impl Machine<'_> {
    fn new_thread(&mut self) -> u32 {
        self.tasks.started += 1;
        self.tasks.started
    }

    fn start(&mut self, task: Value) -> Step<Value> {
        let thread = self.new_thread();
        if self.stand_in(true, false) {
            self.run_task(thread, task)?;
        } else {
            self.tasks.late.push((thread, task));
        }
        Ok(VOID)
    }

    fn on_thread(&mut self, thread: u32, task: Value, work: impl FnOnce(&mut Self) -> Step<Value>) -> Step<Value> {
        let outer = (self.tasks.thread, self.tasks.floor);
        (self.tasks.thread, self.tasks.floor) = (thread, self.frames.len());
        let result = work(self);
        (self.tasks.thread, self.tasks.floor) = outer;
        if let (Err(Stop::Blocked), Some(blocked)) = (result, self.tasks.blocked.last_mut()) {
            blocked.task = task;
        }
        result
    }

    fn run_task(&mut self, thread: u32, task: Value) -> Step<()> {
        // A task may well loop for ever, and must not use up the initializer's steps.
        let deadline = self.deadline;
        self.deadline = deadline.min(self.steps + self.budget / 16);
        let result = self.on_thread(thread, task, |machine| machine.call_named(RUN, &[task]));
        self.deadline = deadline;
        match result {
            Ok(_) | Err(Stop::Throw(_) | Stop::Blocked) => {}
            Err(Stop::Detour) => return Err(Stop::Detour),
            Err(_) => {
                self.tasks.lost = true;
                self.expose(task);
                self.end_abandonment();
            }
        }
        Ok(())
    }

    /// §5.5, step 2.
    pub fn block_on(&mut self, class: ClassId) -> Stop {
        if self.tasks.thread == 0 {
            return Stop::Quit(Limit::Unsupported);
        }
        self.record(|_| EventKind::Blocked(class));
        self.tasks.blocked.push(Blocked { task: UNKNOWN, class, stack: self.sites().collect() });
        Stop::Blocked
    }

    /// Waiting for this task, or for any, never ends if it needs a class that this thread is initializing.
    fn hang(&mut self, task: Option<Value>, certain: bool) -> Option<Stop> {
        let is_held = |class| self.locals.iter().any(|it| it.class == class && it.thread == Some(self.tasks.thread));
        let mut blocked = self.tasks.blocked.iter().filter(|it| task.is_none_or(|task| it.task == task));
        let Blocked { class, stack, .. } = blocked.find(|it| is_held(it.class))?;
        self.tasks.hang = Some(Hang { class: *class, waiter: self.sites().collect(), task: stack.clone(), certain });
        Some(Stop::Hang)
    }

    /// Runs the tasks that have not run, and tells whether there were any.
    fn catch_up(&mut self) -> Step<bool> {
        let late = std::mem::take(&mut self.tasks.late);
        late.iter().try_for_each(|&(thread, task)| self.run_task(thread, task))?;
        Ok(!late.is_empty())
    }

    /// Waits for the end of one task, or of all.
    fn await_tasks(&mut self, task: Option<Value>) -> Step<()> {
        self.catch_up()?;
        if let Some(hang) = self.hang(task, true) {
            return Err(hang);
        }
        // One that was blocked on a class which has finished since would go on now.
        if self.tasks.blocked.is_empty() { Ok(()) } else { self.lose_tasks() }
    }

    /// Waits for a signal. The caller looks again at what it waits for when this returns.
    fn park(&mut self) -> Step<Value> {
        if self.catch_up()? {
            return Ok(VOID);
        }
        Err(if self.tasks.lost { None } else { self.hang(None, true) }.unwrap_or(NOT_KNOWN))
    }

    fn lose_tasks(&mut self) -> Step<()> {
        self.abandon_tasks();
        self.forget_statics(Tier::Own);
        Ok(())
    }

    /// Those that have not ended go on after the run, and can change what they hold.
    pub fn abandon_tasks(&mut self) {
        let late = self.tasks.late.iter().map(|late| late.1);
        let tasks: Vec<Value> = late.chain(self.tasks.blocked.iter().map(|blocked| blocked.task)).collect();
        self.hand_over(&tasks);
    }
}
