//! Records what a path does, and shows its values.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Known;
use super::machine::{Machine, Step, Stop};
use super::run::{Event, EventKind, Input, Limit, Outcome, Path, Shown, Stack};
use super::value::{Ref, Type, Value};
use crate::classfile::descriptor::{dotted, java_type, simple_name};
use crate::vm::{Class, ClassId, Field, FieldId, Site};

const MAX_EVENTS: usize = 20_000;
const WRITES_AT_A_SITE: u8 = 3;
const MAX_SHOWN_CHARACTERS: usize = 80;

#[derive(Default)]
pub struct Recorder {
    pub is_on: bool,
    /// Frames are being given up, and the first of them has made its event.
    pub abandoning: bool,
    events: Vec<Event>,
    /// Until a field is read too early or a variable is written, the writes of final fields tell nothing.
    is_eventful: bool,
    /// The classes whose initialization is under way, the innermost last.
    under_way: Vec<ClassId>,
    /// For each field, where it has been read since it was last written.
    reads: FxHashMap<FieldId, FxHashSet<(Site, Option<ClassId>)>>,
    writes: FxHashMap<(FieldId, Site), u8>,
    reentries: FxHashSet<(ClassId, Option<ClassId>)>,
}

impl Recorder {
    pub fn during(&self) -> Option<ClassId> {
        self.under_way.last().copied()
    }
}

impl Machine<'_> {
    pub fn record(&mut self, kind: impl FnOnce(&Self) -> EventKind) {
        if !self.recorder.is_on {
            return;
        }
        let kind = kind(self);
        if self.recorder.events.len() < MAX_EVENTS || matches!(kind, EventKind::Began(_) | EventKind::Ended(_)) {
            let outermost = self.frames.iter().rposition(|frame| frame.is_initializer).unwrap_or(0);
            let stack: Stack = self.sites().take(self.frames.len() - outermost).collect();
            self.recorder.events.push(Event { kind, stack, during: self.recorder.during() });
        }
    }

    pub fn note_beginning(&mut self, class: &Class) {
        if !class.is_jdk() {
            self.record(|_| EventKind::Began(class.id));
            self.recorder.under_way.push(class.id);
        }
    }

    pub fn note_end(&mut self, class: &Class, result: Step<()>) {
        if !class.is_jdk() {
            self.recorder.under_way.pop();
            if !matches!(result, Err(Stop::Blocked | Stop::Hang)) {
                self.record(|_| EventKind::Ended(class.id));
            }
        }
    }

    #[inline]
    pub fn note_reentry(&mut self, class: ClassId) {
        let during = self.recorder.during();
        if self.recorder.is_on
            && during.is_some_and(|it| it != class)
            && self.recorder.reentries.insert((class, during))
        {
            self.record(|_| EventKind::Reentered(class));
        }
    }

    fn site_to_note(&self, field: Field) -> Option<Site> {
        self.frames.last().map(|frame| frame.site).filter(|_| self.recorder.is_on && !field.class.is_jdk())
    }

    pub fn note_read(&mut self, field: Field, is_prepared: bool) {
        let (Some(site), during) = (self.site_to_note(field), self.recorder.during()) else { return };
        if (is_prepared || !field.flags().is_final())
            && self.recorder.reads.entry(field.id).or_default().insert((site, during))
        {
            let unassigned = is_prepared && field.class.file.constant_value(field.member).is_none();
            self.recorder.is_eventful = true;
            self.record(|_| EventKind::Read { field: field.id, unassigned });
        }
    }

    pub fn note_write(&mut self, field: Field, value: Value) {
        self.recorder.is_eventful |= !field.flags().is_final() || self.trial.pristine;
        let Some(site) = self.site_to_note(field).filter(|_| self.recorder.is_eventful) else { return };
        let count = self.recorder.writes.entry((field.id, site)).or_default();
        if *count < WRITES_AT_A_SITE {
            *count += 1;
            self.recorder.reads.remove(&field.id);
            self.record(|machine| EventKind::Wrote { field: field.id, value: machine.show(value, field.descriptor()) });
        }
    }

    pub fn note_abandonment(&mut self) {
        if !std::mem::replace(&mut self.recorder.abandoning, true) {
            self.record(|_| EventKind::Abandoned);
        }
    }

    pub fn consult(&mut self, input: &Input) {
        if !self.environment.consulted.contains(input) {
            self.environment.consulted.push(input.clone());
            self.record(|_| EventKind::Consulted(input.clone()));
        }
    }

    pub fn path(&mut self, result: Step<()>) -> Path {
        let outcome = match result {
            Ok(()) => self.limit.map_or(Outcome::Completed, Outcome::NotFollowed),
            Err(Stop::Throw(thrown)) => Outcome::Threw(Arc::new(self.death(thrown))),
            Err(Stop::Abandon(limit) | Stop::Quit(limit)) => Outcome::NotFollowed(limit),
            Err(_) => self.tasks.hang.take().map_or(Outcome::NotFollowed(Limit::Unsupported), Outcome::Hangs),
        };
        let mut statics = Vec::new();
        for local in self.locals.iter().filter(|_| self.trial.pristine || self.cycle.len() > 1) {
            let class = self.vm.class(local.class);
            for field in class.fields().filter(|field| field.flags().is_static() && !class.is_jdk()) {
                let value = local.statics[usize::from(field.id.index)];
                let value = if value == Value::Top { self.prepared(field) } else { value };
                statics.push((field.id, self.show(value, field.descriptor())));
            }
        }
        self.recorder.events.shrink_to_fit();
        Path { outcome, events: std::mem::take(&mut self.recorder.events), statics }
    }

    pub fn known(&self, value: Value) -> Option<Known> {
        match value {
            Value::Null => Some(Known::Null),
            Value::Ref(object) => {
                let class = self.object(object).class;
                let text = self.units(value).and_then(|units| String::from_utf16(&units).ok());
                match (text, self.mirrored(value)) {
                    (Some(text), _) => Some(Known::String(text.into())),
                    (_, Some(Type::Class(class))) => Some(Known::Class(class)),
                    _ => (!self.vm.class(class).is_interface()).then_some(Known::Object(class)),
                }
            }
            _ => value.number().map(Known::from),
        }
    }

    fn show(&self, value: Value, descriptor: &str) -> Shown {
        Shown { text: self.spell(value, descriptor), known: self.known(value), is_default: value.is_zero() }
    }

    fn spell(&self, value: Value, descriptor: &str) -> String {
        match (value, descriptor) {
            (Value::Int(value), "Z") => (value != 0).to_string(),
            (Value::Int(value), "C") => char::from_u32(value as u32).map_or(value.to_string(), |it| format!("{it:?}")),
            (Value::Int(value), _) => value.to_string(),
            (Value::Long(value), _) => value.to_string(),
            (Value::Float(value), _) => format!("{value:?}").replace("inf", "Infinity"),
            (Value::Double(value), _) => format!("{value:?}").replace("inf", "Infinity"),
            (Value::Null, _) => "null".into(),
            (Value::Ref(object), _) => self.spell_object(object),
            (Value::Unknown(_) | Value::Top, _) => Shown::UNKNOWN.into(),
        }
    }

    fn spell_object(&self, object: Ref) -> String {
        let held = self.object(object);
        let class = self.vm.class(held.class);
        let short = |name: &str| simple_name(&dotted(name)).to_owned();
        if let Some(text) = self.text(object.into()) {
            let more = if text.chars().count() > MAX_SHOWN_CHARACTERS { "..." } else { "" };
            format!("{:?}{more}", text.chars().take(MAX_SHOWN_CHARACTERS).collect::<String>())
        } else if let Some(length) = held.body.length() {
            short(&java_type(&class.name)).replacen("[]", &format!("[{length}]"), 1)
        } else if let Some(mirrored) = self.mirrored(object.into()) {
            format!("{}.class", short(&java_type(&self.descriptor_of(mirrored))))
        } else if let Some((value, primitive)) = self.unboxed(object.into()) {
            self.spell(value, primitive.descriptor)
        } else if class.is_interface() {
            format!("a lambda of {}", short(&class.name))
        } else if let Some(declaring) = self.vm.superclasses(class.id).filter(|it| it.flags.is_enum()).last()
            && let Some(name) = self.layout(class.id).fields.first().and_then(|_| self.text(self.slot(object, 0)))
        {
            format!("{}.{name}", short(&declaring.name))
        } else {
            format!("an instance of {}", short(&class.name))
        }
    }
}
