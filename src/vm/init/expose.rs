//! Forgets what code that we do not follow could change: an abandoned call, or the rest of the program.
//!
//! An exposed object keeps its class, its length and its fixed fields. A guarded collection keeps its
//! structure, because all who hold it only read; its elements are exposed.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::heap::Overlay;
use super::layout::Nature;
use super::machine::Machine;
use super::unknown::Tier;
use super::usage::When;
use super::value::{Body, Ref, UNKNOWN, Value};
use crate::vm::{Field, FieldId, Method};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Hold {
    Exposed,
    Guarded,
}

type Pending = SmallVec<[(Value, Hold); 16]>;

impl<'a> Machine<'a> {
    pub fn expose(&mut self, value: Value) {
        if let Value::Ref(_) = value {
            self.hand_over(&[value]);
        }
    }

    /// Exposes values to unknown code, and returns the highest tier of the code that it can call on them.
    pub fn hand_over(&mut self, values: &[Value]) -> Tier {
        let tier = self.walk(values, Hold::Exposed);
        self.guesses.escaped = self.guesses.escaped.max(tier);
        tier
    }

    /// Forgets the components of an array, even a shared one.
    pub fn hide(&mut self, array: Value) {
        if let Value::Ref(array) = array {
            self.object_mut(array);
        }
        self.expose(array);
    }

    /// Whether an instance field keeps its value once the object is constructed.
    pub fn is_fixed(&self, field: FieldId) -> bool {
        let field = self.vm.field(field);
        match field.class.is_jdk() {
            _ if field.flags().is_final() => true,
            true => self.layout(field.class.id).nature == Nature::Immutable,
            false => field.flags().is_private() && self.facts.usage(self.vm, field).written == When::Initializer,
        }
    }

    /// A shared object that this run has not written to is already as unknown as it has to be.
    fn changeable(&self, value: Value) -> Option<Ref> {
        let Value::Ref(object) = value else { return None };
        let is_copied = || matches!(self.heap.overlay.get(&object), Some(Overlay::Copied(_)));
        let is_mutable = || self.layout(self.object(object).class).nature != Nature::Immutable;
        ((object.is_local() || is_copied()) && is_mutable()).then_some(object)
    }

    fn is_collection(&self, value: Value) -> bool {
        self.changeable(value).is_some_and(|it| self.layout(self.object(it).class).nature == Nature::Collection)
    }

    fn walk(&mut self, values: &[Value], hold: Hold) -> Tier {
        let mut pending: Pending = values.iter().map(|&value| (value, hold)).collect();
        let (mut tier, mut guarded) = (Tier::Jdk, FxHashSet::default());
        while let Some((value, hold)) = pending.pop() {
            let Value::Ref(object) = value else { continue };
            let class = self.object(object).class;
            let code = self.lambda_shape(object).map_or(class, |shape| shape.implementation.class);
            if !self.vm.class(class).is_array() {
                tier = tier.max(Tier::of(self.vm.class(code)));
            }
            if self.changeable(value).is_none() || self.object(object).exposed {
                continue;
            }
            self.steps += 1 + self.object(object).body.values().len() as u64 / 8;
            match (self.layout(class).nature, hold) {
                (Nature::Unmodifiable, _) | (Nature::Collection, Hold::Guarded) => {
                    if guarded.insert(object) {
                        self.guard_object(object, &mut pending);
                    }
                }
                _ => self.expose_object(object, &mut pending),
            }
        }
        tier
    }

    /// A collection holds its elements in fields and arrays of type `Object`, and its parts in others.
    fn guard_object(&self, object: Ref, pending: &mut Pending) {
        let object = self.object(object);
        let (class, fields) = (self.vm.class(object.class), &self.layout(object.class).fields);
        for (slot, &value) in object.body.values().iter().enumerate() {
            let is_part = match fields.get(slot) {
                Some(&field) => self.vm.field(field).descriptor() != "Ljava/lang/Object;",
                None => class.name.starts_with("[Ljava/util/") && class.name.contains('$'),
            };
            pending.push((value, if is_part { Hold::Guarded } else { Hold::Exposed }));
        }
    }

    fn expose_object(&mut self, object: Ref, pending: &mut Pending) {
        let held = self.object_mut(object);
        held.exposed = true;
        if let Some(length) = held.body.length() {
            pending.extend(held.body.values().iter().map(|&value| (value, Hold::Exposed)));
            held.body = Body::Hidden(length as u32);
            return;
        }
        let (class, slots) = (held.class, held.body.values().len());
        for slot in 0..slots {
            let (value, field) = (self.slot(object, slot), self.layout(class).fields.get(slot));
            let is_fixed = field.is_none_or(|&field| self.is_fixed(field));
            if !is_fixed {
                self.object_mut(object).body.values_mut()[slot] = UNKNOWN;
            }
            let is_guarded = is_fixed
                && self.is_collection(value)
                && field.map(|&field| self.vm.field(field)).is_some_and(|field| {
                    !field.class.is_jdk()
                        && field.flags().is_private()
                        && self.facts.usage(self.vm, field).leaked == When::Initializer
                });
            pending.push((value, if is_guarded { Hold::Guarded } else { Hold::Exposed }));
        }
    }

    /// A constructor that is not followed leaves even the fixed fields of its class unknown.
    pub fn forget_construction(&mut self, method: Method, slots: &[Value]) {
        let Some(&Value::Ref(object)) = slots.first().filter(|_| method.is_constructor()) else { return };
        for (slot, &field) in self.layout(method.class.id).fields.iter().enumerate() {
            let value = self.slot(object, slot);
            self.expose(value);
            if (value.is_zero() || !self.vm.field(field).flags().is_final())
                && let Some(place) = self.object_mut(object).body.values_mut().get_mut(slot)
            {
                *place = UNKNOWN;
            }
        }
    }

    /// Forgets what code of this tier could do to the statics of the classes that run here.
    pub fn forget_statics(&mut self, tier: Tier) {
        let tier = if tier > Tier::Jdk { tier.max(self.guesses.escaped) } else { tier };
        for local in 0..self.locals.len() {
            let class = self.vm.class(self.locals[local].class);
            if tier >= Tier::of(class) {
                self.forget_class(local, When::Helper, true);
            } else if tier == Tier::Library {
                // A library gets at own code only by reflection, and then through a class's own methods.
                self.forget_class(local, When::AnyTime, false);
            }
        }
    }

    /// Forgets what the class's methods could do from `when` on, and with `others` what other classes could.
    pub fn forget_class(&mut self, local: usize, when: When, others: bool) {
        let class = self.vm.class(self.locals[local].class);
        self.steps += class.file.fields.len() as u64 / 4;
        let mut unsettled = std::mem::take(&mut self.locals[local].unsettled);
        unsettled.retain(|&index| {
            let (field, value) = (class.field(index), self.locals[local].statics[usize::from(index)]);
            // The compiler's own tables, such as `$VALUES` and `$SwitchMap`, are only ever read.
            let is_table = field.flags().is_synthetic() && field.flags().is_final() && field.name().starts_with('$');
            let is_open = || others && self.is_open(field);
            let usage = || self.facts.usage(self.vm, field);
            let is_written = !value.is_unknown() && self.may_be_written(field, when, others);
            let is_guarded =
                !is_written && self.is_collection(value) && (is_table || !is_open() && usage().leaked < when);
            let is_untouched = !others && self.changeable(value).is_some() && usage().leaked < when;
            if is_written {
                self.locals[local].statics[usize::from(field.id.index)] = UNKNOWN;
            }
            if matches!(value, Value::Ref(_)) && (is_written || !is_untouched) {
                self.walk(&[value], if is_guarded { Hold::Guarded } else { Hold::Exposed });
            }
            !is_written && !value.is_unknown() && (!field.flags().is_final() || !self.is_past_change(value))
        });
        self.locals[local].unsettled = unsettled;
    }

    /// Whether to expose it can never again make a difference.
    fn is_past_change(&self, value: Value) -> bool {
        let Value::Ref(object) = value else { return true };
        let object = self.object(object);
        object.exposed || self.layout(object.class).nature == Nature::Immutable
    }

    pub fn may_be_written(&self, field: Field, when: When, others: bool) -> bool {
        !field.flags().is_final() && (others && self.is_open(field) || self.facts.usage(self.vm, field).written >= when)
    }

    /// Whether code that we have not read can name a static field.
    fn is_open(&self, field: Field) -> bool {
        let may_be_closed = field.flags().is_private() || field.class.own && !field.flags().is_exposed();
        !may_be_closed || !self.facts.usage(self.vm, field).is_closed
    }
}
