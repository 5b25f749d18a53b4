//! What `this` meets before its constructor ends, and after its constructor has failed.
//!
//! A cheap screen picks the few classes where that can matter. For those, `life` follows `this`
//! through the constructors and the finalizer, with its fields at their defaults until assigned.

mod facts;
mod life;
mod screen;
mod usage;

pub use screen::Screen;
pub use usage::Usage;

use rustc_hash::FxHashSet;

use crate::classfile::Signature;
use crate::vm::{Class, ClassId, FieldId, Method, MethodId, Site, Vm};
use life::{Event, Life, Read, Source, Write};

/// How many of a constructor's ways to fail are tried on the finalizer.
const MAX_THROWS: usize = 8;

pub enum Hazard {
    /// A supertype's `constructor` leads to a read of a field that is assigned only afterwards.
    EarlyRead { read: DefaultRead, constructor: MethodId },
    /// The finalizer reads a field that a constructor leaves unassigned when it fails at `throw`.
    HalfBuilt { read: DefaultRead, throw: Site },
    /// The finalizer stores `this` where it outlives the call.
    Revives { trace: Vec<Site> },
    /// The finalizer makes another object that has the same finalizer.
    Breeds { class: ClassId, trace: Vec<Site> },
}

/// A read that sees 0 or null.
pub struct DefaultRead {
    pub field: FieldId,
    /// From the read outward.
    pub trace: Vec<Site>,
    pub usage: Usage,
    pub assigned_at: Site,
}

/// What the instances of one class meet.
pub fn hazards(screen: &Screen, class: &Class) -> Vec<(ClassId, Hazard)> {
    let vm = screen.vm;
    let mut hazards = Vec::new();
    if !class.is_interface() && !vm.is_cancelled() {
        if screen.is_called_early(class) {
            hazards.extend(constructors(class).flat_map(|constructor| early_reads(vm, constructor)));
        }
        hazards.extend(finalizer(vm, class).map(|it| finalizer_hazards(vm, class, it)).unwrap_or_default());
    }
    hazards.into_iter().map(|hazard| (class.id, hazard)).collect()
}

/// Each hazard once, with the first class whose instances meet it.
pub fn distinct(mut all: Vec<(ClassId, Hazard)>) -> Vec<(ClassId, Hazard)> {
    // Where a read throws for one class and not for another, the throw is the one to tell.
    all.sort_by_key(|(_, hazard)| !hazard.read().is_some_and(|read| matches!(read.usage, Usage::Throws { .. })));
    let mut seen = FxHashSet::default();
    all.retain(|(_, hazard)| {
        seen.insert(match hazard {
            Hazard::EarlyRead { read, .. } => (read.trace[0].method, Some(read.field), false),
            // One test at the top of a finalizer cures all of its reads.
            Hazard::HalfBuilt { read, .. } => (read.trace[read.trace.len() - 1].method, None, true),
            Hazard::Revives { trace } | Hazard::Breeds { trace, .. } => (trace[0].method, None, false),
        })
    });
    all
}

impl Hazard {
    fn read(&self) -> Option<&DefaultRead> {
        match self {
            Hazard::EarlyRead { read, .. } | Hazard::HalfBuilt { read, .. } => Some(read),
            _ => None,
        }
    }
}

fn constructors(class: &Class) -> impl Iterator<Item = Method<'_>> {
    class.methods().filter(|method| method.is_constructor() && !method.flags().is_synthetic())
}

/// The class's finalizer, if it is own code.
fn finalizer<'a>(vm: &'a Vm, class: &Class) -> Option<Method<'a>> {
    let signature = Signature::new("finalize", "()V");
    let mut declared = vm.superclasses(class.id).take_while(|it| it.own).filter_map(|it| it.find_method(signature));
    declared.next().filter(|method| !method.flags().is_static() && !method.flags().is_private())
}

/// The first assignment among `events` that gives `field` a value other than its default.
fn assignment(events: &[Event], field: FieldId) -> Option<&Write> {
    events.iter().find_map(|event| match event {
        Event::Write(write) if write.field == field && write.source != Source::Default => Some(write),
        _ => None,
    })
}

fn early_reads(vm: &Vm, constructor: Method) -> Vec<Hazard> {
    let events = Life::new(vm, constructor.class.id).run(constructor);
    let hazard = |(place, event): (usize, &Event)| {
        let Event::Read(Read { field, trace, usage, during: Some(constructor) }) = event else { return None };
        let later = &events[place..];
        let write = assignment(later, *field)?;
        let is_above = |method: MethodId, class| method.class != class && vm.is_subtype(class, method.class);
        let is_early = match is_above(*constructor, field.class) {
            // A field that is assigned while the supertype is still at work is made on demand.
            true => write.during.is_some_and(|during| !is_above(during, field.class)),
            // An override reads what the constructor that called it has yet to assign.
            false => is_above(*constructor, trace[0].method.class) && write.site.method == *constructor,
        };
        if !is_early {
            return None;
        }
        let is_repeated = || later.iter().any(|it| matches!(it, Event::Assigned(site) if *site == trace[0]));
        let is_harmful = match usage {
            Usage::Unused | Usage::Recovered => false,
            // A flag that the constructor sets to a constant is a guard; an argument is a setting.
            Usage::Tested => {
                write.source == Source::Argument
                    && !vm.field(*field).descriptor().starts_with(['L', '['])
                    && !is_repeated()
            }
            Usage::Used => !is_repeated(),
            Usage::Throws { .. } => true,
        };
        let read = DefaultRead { field: *field, trace: trace.clone(), usage: *usage, assigned_at: write.site };
        is_harmful.then_some(Hazard::EarlyRead { read, constructor: *constructor })
    };
    events.iter().enumerate().filter_map(hazard).collect()
}

fn finalizer_hazards(vm: &Vm, class: &Class, finalize: Method) -> Vec<Hazard> {
    let mut hazards = Vec::new();
    for event in Life::new(vm, class.id).built().run(finalize) {
        match event {
            Event::Escape(trace) => hazards.push(Hazard::Revives { trace }),
            Event::New(class, trace) if finalizer(vm, vm.class(class)).is_some_and(|it| it.id == finalize.id) => {
                hazards.push(Hazard::Breeds { class, trace });
            }
            _ => {}
        }
    }
    for constructor in constructors(class) {
        let events = Life::new(vm, class.id).noting_throws().run(constructor);
        let throws = events.iter().enumerate().filter_map(|(place, event)| match event {
            Event::Throw(site, fields) => Some((&events[place..], *site, fields)),
            _ => None,
        });
        for (later, throw, fields) in throws.take(MAX_THROWS) {
            let hazard = |event| {
                let Event::Read(Read { field, trace, usage, .. }) = event else { return None };
                let read = DefaultRead { field, trace, usage, assigned_at: assignment(later, field)?.site };
                matches!(usage, Usage::Used | Usage::Throws { .. }).then_some(Hazard::HalfBuilt { read, throw })
            };
            let events = Life::new(vm, class.id).with_fields(fields.clone()).run(finalize);
            hazards.extend(events.into_iter().filter_map(hazard));
        }
    }
    hazards
}
