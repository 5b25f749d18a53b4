//! Reads the events of a run for what happens too early.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Inversion, Trip, intent};
use crate::vm::init::{Death, Event, EventKind, Outcome, Path, Run, Shown, Stack};
use crate::vm::{ClassId, FieldId, Site, Vm};

/// The most early accesses, and the most inversions, that are kept of one run.
const MOST_KEPT: usize = 64;

/// A use of a static field before its class's initializer assigns it.
#[derive(Clone, Debug)]
pub struct Early {
    pub field: FieldId,
    pub access: Access,
    pub stack: Stack,
    /// Where the initializer assigns the field, or would have.
    pub assignment: Site,
    /// `None` if the initializer never gets that far.
    pub assigned: Option<Shown>,
    /// The classes in progress, from the field's own to the one whose initializer makes the access.
    pub ring: Vec<Link>,
    /// The throw that it leads to.
    pub death: Option<Arc<Death>>,
}

#[derive(Clone, Debug)]
pub enum Access {
    Read,
    /// A write of this value, which the assignment wipes out.
    Write(Shown),
}

/// A class in progress.
#[derive(Clone, Debug)]
pub struct Link {
    pub class: ClassId,
    /// Where the class before it asks for it. `None` for a supertype of that class.
    pub request: Option<Stack>,
}

impl Early {
    pub fn classes(&self) -> impl Iterator<Item = ClassId> {
        self.ring.iter().map(|link| link.class)
    }
}

struct Timeline<'t> {
    vm: &'t Vm<'t>,
    events: &'t [Event],
    death: Option<&'t Arc<Death>>,
    beginnings: FxHashMap<ClassId, &'t Event>,
}

pub(super) fn trip(vm: &Vm, class: ClassId, run: Arc<Run>, fragile_at: Option<Site>) -> Trip {
    let (mut earlies, mut inversions, mut fields) = (Vec::new(), Vec::new(), FxHashSet::default());
    for path in &run.paths {
        let timeline = Timeline::new(vm, path);
        earlies.extend(timeline.earlies().into_iter().filter(|it| fields.insert((it.field, it.death.is_some()))));
        timeline.add_inversions(&mut inversions);
    }
    Trip { class, run, fragile_at, earlies, inversions }
}

impl<'t> Timeline<'t> {
    fn new(vm: &'t Vm, path: &'t Path) -> Self {
        let begun =
            |event: &'t Event| if let EventKind::Began(class) = event.kind { Some((class, event)) } else { None };
        let death = if let Outcome::Threw(death) = &path.outcome { Some(death) } else { None };
        Timeline { vm, events: &path.events, death, beginnings: path.events.iter().filter_map(begun).collect() }
    }

    /// The classes in progress at an event, the innermost first, each with the event that began it.
    fn in_progress(&self, event: &'t Event) -> impl Iterator<Item = (ClassId, &'t Event)> {
        let outer = |event: &Event| Some((event.during?, *self.beginnings.get(&event.during?)?));
        std::iter::successors(outer(event), move |(_, event)| outer(event)).take(self.beginnings.len())
    }

    /// Those from `outermost` inward.
    fn ring(&self, event: &'t Event, outermost: ClassId) -> Option<Vec<Link>> {
        let mut ring = Vec::new();
        for (class, beginning) in self.in_progress(event) {
            ring.push(self.link(class, beginning));
            if class == outermost {
                ring.reverse();
                return Some(ring);
            }
        }
        None
    }

    fn link(&self, class: ClassId, beginning: &Event) -> Link {
        let is_supertype = beginning.during.is_some_and(|asker| self.statement(beginning, asker).is_none());
        Link { class, request: (!is_supertype).then(|| beginning.stack.clone()) }
    }

    /// The instruction of a class's `<clinit>` under which an event happens.
    fn statement(&self, event: &'t Event, class: ClassId) -> Option<u16> {
        let initializer = self.vm.class(class).initializer()?.id;
        let inner = self.in_progress(event).take_while(|(other, _)| *other != class).map(|(_, beginning)| beginning);
        let outermost = inner.last().unwrap_or(event);
        outermost.stack.iter().find(|site| site.method == initializer).map(|site| site.pc)
    }

    fn earlies(&self) -> Vec<Early> {
        let (mut fields, mut histories) = (Vec::new(), FxHashMap::<FieldId, Vec<usize>>::default());
        for (index, event) in self.events.iter().enumerate() {
            if let EventKind::Read { field, .. } | EventKind::Wrote { field, .. } = event.kind {
                let history = histories.entry(field).or_default();
                fields.extend(history.is_empty().then_some(field));
                history.push(index);
            }
        }
        let early = |field| self.early_read(field, &histories[&field]).or_else(|| self.wipe(field, &histories[&field]));
        let mut earlies: Vec<Early> = fields.into_iter().filter_map(early).take(MOST_KEPT).collect();
        // One throw has one cause, and the last read is the likeliest.
        let last = earlies.iter().rposition(|early| early.death.is_some());
        earlies[..last.unwrap_or(0)].iter_mut().for_each(|early| early.death = None);
        earlies.retain(|early| early.death.is_some() || !self.vm.field(early.field).flags().is_synthetic());
        earlies
    }

    fn early_read(&self, field: FieldId, history: &[usize]) -> Option<Early> {
        let mut events = history.iter().map(|&index| &self.events[index]);
        let is_early = |event: &&Event| matches!(event.kind, EventKind::Read { unassigned: true, .. });
        let mut reads = events.clone().take_while(is_early).peekable();
        reads.peek()?;
        let write = events.find_map(|event| Some((event, written(event)?)));
        let (assignment, assigned) = match write {
            Some((_, value)) if value.is_default => return None,
            Some((write, value)) => (*write.stack.first()?, Some(value)),
            None => (self.death.and_then(|_| intent::assignment_of(self.vm, field))?, None),
        };
        reads.find_map(|read| {
            let death = self.death.filter(|death| self.explains(read, death));
            let is_wrong = match write {
                Some((write, value)) => {
                    self.is_assignment(field, read, write)
                        && !intent::expects_default(self.vm, &read.stack, field, value)
                }
                None => death.is_some() && !intent::is_bound_to_throw(self.vm, &read.stack),
            };
            let ring = is_wrong.then(|| self.ring(read, field.class))??;
            let (stack, assigned, death) = (read.stack.clone(), assigned.cloned(), death.cloned());
            Some(Early { field, access: Access::Read, stack, assignment, assigned, ring, death })
        })
    }

    /// Whether a throw is the kind that a zero or a null causes, or comes from the statement that read it.
    fn explains(&self, read: &Event, death: &Death) -> bool {
        let cause = death.throwable.cause.as_deref().unwrap_or(&death.throwable);
        let is_typical = matches!(&*cause.class, "java.lang.NullPointerException" | "java.lang.ArithmeticException");
        let line = |site: &Site| self.vm.method(site.method).code().and_then(|code| code.line_at(site.pc));
        let thrower = death.trace.iter().find(|site| !self.vm.class(site.method.class).is_jdk());
        let is_together = |site: &Site| {
            let is_initializer = self.vm.method(site.method).name() == "<clinit>";
            death.trace.iter().any(|it| it.method == site.method && (!is_initializer || line(it) == line(site)))
        };
        let is_in_thrower = read.stack.iter().take(2).any(|site| thrower.is_some_and(|it| it.method == site.method));
        let Some(&reader) = read.stack.first() else { return false };
        let is_unused = intent::is_only_tested(self.vm, &read.stack);
        death.linkage.is_none()
            && if is_unused {
                is_in_thrower && intent::guards_a_throw(self.vm, reader)
            } else {
                is_typical || read.stack.iter().take(2).any(is_together)
            }
    }

    /// Whether a write gives the field the value that the read was meant to see, and is not the next
    /// step of a computation that starts at the default.
    fn is_assignment(&self, field: FieldId, read: &'t Event, write: &'t Event) -> bool {
        let (Some(&reader), Some(&writer)) = (read.stack.first(), write.stack.first()) else { return false };
        if self.vm.field(field).flags().is_final() {
            return true;
        }
        if self.is_initializer_of(field, writer) {
            let Some(assignment) = intent::Assignment::at(self.vm, field, writer) else { return false };
            return !assignment.reads_field && (reader.method != writer.method || assignment.is_unconditional);
        }
        write.during == Some(field.class)
            && self.statement(read, field.class) != self.statement(write, field.class)
            && !intent::reads(self.vm, writer.method, field)
    }

    /// A write that the field's own initializer then undoes.
    fn wipe(&self, field: FieldId, history: &[usize]) -> Option<Early> {
        let writes = || history.iter().filter_map(|&index| Some((index, written(&self.events[index])?)));
        let is_direct =
            |index: usize| self.events[index].stack.first().is_some_and(|&it| self.is_initializer_of(field, it));
        let (second, value) = writes().skip(1).find(|write| is_direct(write.0))?;
        let (first, lost) = writes().take_while(|write| write.0 < second).last()?;
        let (earlier, site) = (&self.events[first], self.events[second].stack[0]);
        let is_same = lost.text == value.text && (lost.is_default || intent::is_literal(lost));
        if is_same || writes().any(|write| write.0 < first && is_direct(write.0)) {
            return None;
        }
        let assignment = intent::Assignment::at(self.vm, field, site)?;
        let last_use = history.iter().copied().take_while(|&index| index < second).last()?;
        let is_fresh = self.statement(&self.events[last_use], field.class).is_none_or(|pc| pc < assignment.start);
        // Of two writes in `<clinit>` itself, either could be the field's initializer.
        let is_plain_override = || {
            let puts_it_to_use = |(index, event): (usize, &Event)| match event.kind {
                EventKind::Read { field: other, .. } => other == field,
                EventKind::Wrote { field: other, .. } => {
                    other.class == field.class && other.index > field.index && is_direct(index)
                }
                EventKind::Abandoned => true,
                _ => false,
            };
            lost.is_default || (first..).zip(&self.events[first..second]).any(puts_it_to_use)
        };
        if !is_fresh || !assignment.may_be_declaration() || is_direct(first) && is_plain_override() {
            return None;
        }
        let (access, stack, ring) =
            (Access::Write(lost.clone()), earlier.stack.clone(), self.ring(earlier, field.class)?);
        Some(Early { field, access, stack, assignment: site, assigned: Some(value.clone()), ring, death: None })
    }

    fn is_initializer_of(&self, field: FieldId, site: Site) -> bool {
        site.method.class == field.class && self.vm.method(site.method).name() == "<clinit>"
    }

    /// Each class that begins while an own supertype of it is in progress.
    fn add_inversions(&self, inversions: &mut Vec<Inversion>) {
        let mut open = FxHashSet::default();
        for event in self.events {
            match event.kind {
                EventKind::Ended(class) => drop(open.remove(&class)),
                EventKind::Began(subtype) => {
                    let is_open = |it: &ClassId| open.contains(it) && self.vm.class(*it).initializer().is_some();
                    if let Some(supertype) = self.vm.initialized_before(subtype).find(is_open)
                        && self.vm.class(supertype).own
                        && self.vm.class(subtype).file.nesting().is_none_or(|it| it.simple_name.is_some())
                        && inversions.len() < MOST_KEPT
                        && !inversions.iter().any(|it| it.subtype() == subtype)
                        && let Some(mut ring) = self.ring(event, supertype)
                    {
                        ring.push(self.link(subtype, event));
                        inversions.push(Inversion { ring });
                    }
                    open.insert(subtype);
                }
                _ => {}
            }
        }
    }
}

fn written(event: &Event) -> Option<&Shown> {
    if let EventKind::Wrote { value, .. } = &event.kind { Some(value) } else { None }
}
