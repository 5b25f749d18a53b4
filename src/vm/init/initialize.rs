//! The initialization procedure (JVMS 25 §5.5), and static fields.
//!
//! Only the class asked about and its cycle run here. Any other may have finished long ago, so it
//! runs apart, once for all runs, and this one takes over what it left.

use super::explore::Detour;
use super::heap::Overlay;
use super::machine::{Machine, Step, Stop};
use super::natives;
use super::run::{EventKind, Limit};
use super::unknown::Tier;
use super::usage::When;
use super::value::{Ref, UNKNOWN, Value};
use super::world::Finished;
use crate::vm::load::Origin;
use crate::vm::{Class, ClassId, Field, FieldId};

/// Marks a write of this run's own in `Machine::jdk_statics`.
pub const NO_PATCH: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub enum State<'a> {
    /// Its statics by field index; none if it has no `<clinit>`.
    Shared(&'a [Value]),
    /// Its place in `Machine::locals`.
    Local(usize),
    /// With what its initializer threw.
    Erroneous(Ref),
}

/// A class whose `<clinit>` runs here.
pub struct Local {
    pub class: ClassId,
    /// By field index.
    pub statics: Box<[Value]>,
    /// The statics that may have something left to forget. One that is assigned comes back.
    pub unsettled: Vec<u16>,
    /// The thread that is initializing it.
    pub thread: Option<u32>,
    /// The fields that another class's initializer read before they were assigned.
    read_early: Vec<u16>,
}

impl<'a> Machine<'a> {
    #[inline]
    pub fn initialize(&mut self, class: ClassId) -> Step<()> {
        match self.classes.get(&class) {
            Some(State::Shared(_)) => Ok(()),
            Some(&State::Local(local)) => match self.locals[local].thread {
                None => Ok(()),
                Some(thread) if thread != self.tasks.thread => Err(self.block_on(class)),
                Some(_) => {
                    self.note_reentry(class);
                    Ok(())
                }
            },
            Some(&State::Erroneous(cause)) => Err(self.could_not_initialize(class, cause)),
            None => self.initialize_first(self.vm.class(class)),
        }
    }

    #[inline(never)]
    fn initialize_first(&mut self, class: &'a Class) -> Step<()> {
        if let Err(failure) = self.vm.link(class.id) {
            return Err(self.fail(&failure));
        }
        if self.layout(class.id).initializer.is_none() {
            return self.in_order(class, |machine| {
                machine.classes.insert(class.id, State::Shared(&[]));
                Ok(())
            });
        }
        if class.id == self.root && self.nesting.is_initializing
            || self.cycle.contains(&class.id)
            || self.trial.pristine && class.own
        {
            return self.run_here(class);
        }
        let segment = match self.context().finish(class.id, self.nesting, self.frames.len()) {
            Ok(segment) => segment,
            Err(Detour::Cycle { back_to, through }) if back_to == self.root && self.nesting.is_initializing => {
                self.cycle.extend(through);
                return self.run_here(class);
            }
            Err(detour) => {
                self.detour = Some(detour);
                return Err(Stop::Detour);
            }
        };
        let finished = &self.world.segments[segment as usize];
        if finished.classes.iter().any(|(member, _)| self.cycle.contains(member)) {
            self.cycle.extend(finished.classes.iter().map(|member| member.0));
            return self.run_here(class);
        }
        let needs_absent = self.trial.absent.iter().any(|absent| finished.inputs.contains(absent));
        if finished.dead || needs_absent {
            self.run_here(class)?;
            if let Some(&State::Local(local)) = self.classes.get(&class.id) {
                self.forget_class(local, When::AnyTime, true);
            }
            return Ok(());
        }
        self.take_over(class, segment, finished)
    }

    fn take_over(&mut self, class: &Class, segment: u32, finished: &'a Finished) -> Step<()> {
        for (member, statics) in &finished.classes {
            self.classes.entry(*member).or_insert(State::Shared(statics));
        }
        self.used_stand_ins |= finished.used_stand_ins;
        if class.is_jdk() {
            finished.patches_seen.iter().chain([&segment]).for_each(|&segment| self.apply_patch(segment));
            return Ok(());
        }
        self.record(|_| EventKind::Used(class.id));
        finished.inputs.iter().for_each(|input| self.consult(input));
        self.doubtful |= finished.doubtful;
        if finished.doubtful { self.may_throw(Some("java/lang/LinkageError")) } else { Ok(()) }
    }

    /// A patch that meets a write which it did not see is left out: nearly all of them only fill caches.
    fn apply_patch(&mut self, segment: u32) {
        let Finished { patch, patches_seen, .. } = &self.world.segments[segment as usize];
        if patch.is_empty() || self.patches_seen.contains(&segment) {
            return;
        }
        self.patches_seen.push(segment);
        let objects_agree = patch.objects.iter().all(|(object, _)| match self.heap.overlay.get(object) {
            Some(Overlay::Patched(by, _)) => patches_seen.contains(by),
            other => other.is_none(),
        });
        let static_agrees = |field| self.jdk_statics.get(field).is_none_or(|(_, by)| patches_seen.contains(by));
        let agrees = objects_agree && patch.statics.iter().all(|(field, _)| static_agrees(field));
        for &(field, value) in &patch.statics {
            if agrees || self.vm.class(field.class).name.ends_with("/SharedSecrets") {
                self.jdk_statics.insert(field, (value, segment));
            }
        }
        if agrees {
            self.heap.overlay.extend(patch.objects.iter().map(|(at, object)| (*at, Overlay::Patched(segment, object))));
        }
    }

    fn run_here(&mut self, class: &'a Class) -> Step<()> {
        let local = self.locals.len();
        let statics = vec![Value::Top; class.file.fields.len()].into();
        let unsettled = class
            .fields()
            .filter(|it| it.flags().is_static() && !it.flags().is_final())
            .map(|it| it.id.index)
            .collect();
        self.locals.push(Local {
            class: class.id,
            statics,
            unsettled,
            thread: Some(self.tasks.thread),
            read_early: Vec::new(),
        });
        self.classes.insert(class.id, State::Local(local));
        let result = self.in_order(class, |machine| machine.run_initializer(class, local));
        match result {
            Err(Stop::Blocked | Stop::Hang | Stop::Detour) => {}
            Ok(()) | Err(Stop::Throw(_)) => self.locals[local].thread = None,
            // What it is built on was not followed, so it never got to run.
            Err(_) => self.leave_unfinished(local, Limit::Unsupported),
        }
        result
    }

    /// Steps 6 to 12: the supertypes, then `body`.
    fn in_order(&mut self, class: &'a Class, body: impl FnOnce(&mut Self) -> Step<()>) -> Step<()> {
        self.note_beginning(class);
        let result = self.initialize_supertypes(class).and_then(|()| body(self));
        if let Err(Stop::Throw(thrown)) = result {
            self.classes.insert(class.id, State::Erroneous(thrown));
        }
        self.note_end(class, result);
        result
    }

    fn initialize_supertypes(&mut self, class: &'a Class) -> Step<()> {
        if class.is_interface() {
            return Ok(());
        }
        class.superclass.map_or(Ok(()), |parent| self.initialize(parent))?;
        let has_initializer = |&id: &ClassId| self.layout(id).initializer.is_some();
        if !class.interfaces.is_empty() && class.all_interfaces.iter().any(has_initializer) {
            self.initialize_interfaces(class, &mut Vec::new())?;
        }
        Ok(())
    }

    /// Step 7: those that declare a default method, each after its own superinterfaces.
    fn initialize_interfaces(&mut self, class: &'a Class, seen: &mut Vec<ClassId>) -> Step<()> {
        for &id in &class.interfaces {
            if !seen.contains(&id) {
                seen.push(id);
                let interface = self.vm.class(id);
                self.initialize_interfaces(interface, seen)?;
                if self.layout(id).initializer.is_some() && interface.declares_default_method() {
                    self.initialize(id)?;
                }
            }
        }
        Ok(())
    }

    /// Steps 9 to 11.
    fn run_initializer(&mut self, class: &'a Class, local: usize) -> Step<()> {
        let Some(initializer) = self.layout(class.id).initializer else { return Ok(()) };
        let result = if matches!(class.origin, Origin::Supplied(_)) || natives::skips_initializer(class) {
            Err(Stop::Quit(Limit::Unsupported))
        } else {
            self.execute(self.vm.method(initializer), self.stack.len())
        };
        match result {
            Ok(_) => {}
            Err(Stop::Abandon(limit) | Stop::Quit(limit)) => self.leave_unfinished(local, limit),
            // The JDK's initializers do not throw, so it is our start-up that falls short.
            Err(Stop::Throw(_)) if class.is_jdk() => self.leave_unfinished(local, Limit::Unsupported),
            Err(Stop::Throw(thrown)) => return Err(self.initializer_threw(class.id, thrown)),
            Err(stop) => return Err(stop),
        }
        if class.is_jdk() {
            natives::set_up_statics(self, class, local);
        }
        Ok(())
    }

    /// Only the final fields that have their values are still known.
    pub fn leave_unfinished(&mut self, local: usize, limit: Limit) {
        let class = self.vm.class(self.locals[local].class);
        self.limit.get_or_insert(limit);
        self.locals[local].thread = None;
        self.guesses.abandoned = self.guesses.abandoned.max(Tier::of(class));
        for field in class.fields().filter(|field| field.flags().is_static()) {
            let value = self.locals[local].statics[usize::from(field.id.index)];
            self.expose(value);
            let is_constant = || class.file.constant_value(field.member).is_some();
            if !field.flags().is_final() || value == Value::Top && !is_constant() {
                self.locals[local].statics[usize::from(field.id.index)] = UNKNOWN;
            }
        }
        self.end_abandonment();
    }

    /// The value of a static that no instruction has assigned (§5.4.2, and §5.5 step 6).
    pub fn prepared(&self, field: Field) -> Value {
        let constant = field.class.file.constant_value(field.member);
        constant.and_then(|constant| self.literal(field.class, constant)).unwrap_or(Value::zero(field.descriptor()))
    }

    #[inline]
    pub fn read_static(&mut self, field: Field<'a>) -> Value {
        let index = usize::from(field.id.index);
        let value = match self.classes.get(&field.class.id) {
            Some(&State::Local(local)) => {
                let value = self.locals[local].statics[index];
                if self.locals[local].thread.is_some() {
                    self.note_read(field, value == Value::Top);
                    let is_foreign = || self.recorder.during() != Some(field.class.id);
                    if value == Value::Top && is_foreign() && !self.locals[local].read_early.contains(&field.id.index) {
                        self.locals[local].read_early.push(field.id.index);
                    }
                }
                value
            }
            _ if !field.flags().is_final() && self.jdk_statics.contains_key(&field.id) => self.jdk_statics[&field.id].0,
            Some(State::Shared([])) if field.class.is_jdk() || !self.may_be_written(field, When::Helper, true) => {
                Value::Top
            }
            Some(State::Shared(statics)) => statics.get(index).copied().unwrap_or(UNKNOWN),
            _ => UNKNOWN,
        };
        if matches!(value, Value::Top) { self.prepared(field) } else { value }
    }

    /// What a static of a class that runs here holds, for code that is not followed to read or to overwrite.
    pub fn release_static(&mut self, field: FieldId, is_write: bool) -> Option<Value> {
        let &State::Local(local) = self.classes.get(&field.class)? else { return None };
        let place = &mut self.locals[local].statics[usize::from(field.index)];
        Some(if is_write { std::mem::replace(place, UNKNOWN) } else { *place })
    }

    pub fn write_static(&mut self, field: Field<'a>, value: Value) {
        match self.classes.get(&field.class.id) {
            Some(&State::Local(local)) => {
                let value = self.numbered(value);
                let Local { statics, unsettled, .. } = &mut self.locals[local];
                statics[usize::from(field.id.index)] = value;
                if let Err(place) = unsettled.binary_search(&field.id.index) {
                    unsettled.insert(place, field.id.index);
                }
                if self.locals[local].thread.is_some() {
                    self.order_matters |= self.locals[local].read_early.contains(&field.id.index) && !value.is_zero();
                    self.note_write(field, value);
                }
            }
            _ if field.class.is_jdk() => drop(self.jdk_statics.insert(field.id, (value, NO_PATCH))),
            // Whoever can write it can do so at any time, so it stays unknown.
            _ => self.expose(value),
        }
    }
}
