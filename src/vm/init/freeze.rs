//! Turns what the paths of an initialization left into one heap that later runs share.

use rustc_hash::FxHashMap;

use super::explore::End;
use super::heap::Overlay;
use super::initialize::NO_PATCH;
use super::machine::{Machine, Step, Stop};
use super::usage::When;
use super::value::{Body, Object, Ref, UNKNOWN, Value};
use super::world::{Finished, Patch};
use crate::vm::ClassId;

/// An initializer of up to this many steps runs again for each class that uses it, without its inputs.
const MAX_STEPS_TO_REPEAT: u64 = 30_000;

impl Machine<'_> {
    /// What this path left. Its references to its own objects are still local.
    pub fn draft(&mut self, result: Step<()>) -> End {
        match result {
            Ok(()) => {}
            Err(Stop::Throw(_)) => return End::Threw,
            Err(_) => return End::Never,
        }
        let root = self.vm.class(self.root);
        let members: Vec<usize> =
            (0..self.locals.len()).filter(|&local| self.cycle.contains(&self.locals[local].class)).collect();
        let mut finished = Finished { doubtful: self.doubtful || self.limit.is_some(), ..Finished::default() };
        if root.is_jdk() {
            finished.patch = self.patch();
            finished.patches_seen = std::mem::take(&mut self.patches_seen).into();
        } else {
            self.abandon_tasks();
            members.iter().for_each(|&local| self.forget_class(local, When::AnyTime, true));
        }
        if root.own && self.steps < MAX_STEPS_TO_REPEAT {
            finished.inputs = std::mem::take(&mut self.environment.asked).into();
        }
        for local in members.into_iter().filter(|_| root.is_jdk() || !self.order_matters) {
            let local = &mut self.locals[local];
            if local.thread.is_none() {
                finished.classes.push((local.class, std::mem::take(&mut local.statics)));
            }
        }
        finished.objects = collect(&mut self.heap.objects, finished.roots());
        End::Left(Box::new(finished))
    }

    fn patch(&self) -> Patch {
        // What a `Class` object caches is cheap to work out again.
        let copies = self.heap.overlay.iter().filter(|(object, _)| object.segment != Ref::PERMANENT);
        let objects = copies.filter_map(|(&object, overlay)| match overlay {
            Overlay::Copied(index) => Some((object, self.heap.objects[*index].clone())),
            Overlay::Patched(..) => None,
        });
        let statics = self.jdk_statics.iter().filter(|(_, write)| write.1 == NO_PATCH);
        Patch { objects: objects.collect(), statics: statics.map(|(&field, write)| (field, write.0)).collect() }
    }
}

/// Moves out the objects that the roots reach, and renumbers the references to them.
fn collect<'v>(heap: &mut [Object], roots: impl Iterator<Item = &'v mut Value>) -> Box<[Object]> {
    let mut places = vec![u32::MAX; heap.len()];
    let mut forward = |value: &mut Value, kept: &mut Vec<Object>| match value {
        Value::Unknown(_) => *value = UNKNOWN,
        Value::Ref(object) if object.is_local() => {
            let index = object.index as usize;
            if places[index] == u32::MAX {
                places[index] = kept.len() as u32;
                let body = std::mem::replace(&mut heap[index].body, Body::Hidden(0));
                kept.push(Object { body, ..heap[index] });
            }
            object.index = places[index];
        }
        _ => {}
    };
    let mut kept = Vec::new();
    roots.for_each(|root| forward(root, &mut kept));
    let mut next = 0;
    while let Some(object) = kept.get_mut(next) {
        let mut body = std::mem::replace(&mut object.body, Body::Hidden(0));
        body.values_mut().iter_mut().for_each(|value| forward(value, &mut kept));
        kept[next].body = body;
        next += 1;
    }
    kept.into()
}

impl Finished {
    fn roots(&mut self) -> impl Iterator<Item = &mut Value> {
        let statics = self.classes.iter_mut().flat_map(|(_, statics)| statics.iter_mut());
        let patched = self.patch.objects.iter_mut().flat_map(|(_, object)| object.body.values_mut());
        statics.chain(patched).chain(self.patch.statics.iter_mut().map(|(_, value)| value))
    }

    pub fn placed_at(mut self, segment: u32) -> Finished {
        let place = |value: &mut Value| match value {
            Value::Ref(object) if object.is_local() => object.segment = segment,
            _ => {}
        };
        self.roots().for_each(place);
        self.objects.iter_mut().flat_map(|object| object.body.values_mut()).for_each(place);
        self
    }
}

/// Pairs the objects of two heaps, as far as the two have the same shape.
struct Pairing<'a> {
    theirs: &'a [Object],
    shapes: Vec<(ClassId, usize)>,
    partners: FxHashMap<u32, u32>,
    claimed: FxHashMap<u32, u32>,
    pending: Vec<(u32, u32)>,
}

fn shape(object: &Object) -> (ClassId, usize) {
    (object.class, object.body.length().unwrap_or(object.body.values().len()))
}

impl Pairing<'_> {
    fn merge(&mut self, ours: &mut [Value], theirs: &[Value]) {
        for (ours, &theirs) in ours.iter_mut().zip(theirs) {
            let agree = match (*ours, theirs) {
                (Value::Ref(a), Value::Ref(b)) if a.is_local() && b.is_local() => self.pair(a.index, b.index),
                (a, b) => a.is_same(b),
            };
            if !agree {
                *ours = UNKNOWN;
            }
        }
    }

    fn pair(&mut self, ours: u32, theirs: u32) -> bool {
        if self.partners.contains_key(&ours) || self.claimed.contains_key(&theirs) {
            return self.partners.get(&ours) == Some(&theirs);
        }
        if self.shapes[ours as usize] != shape(&self.theirs[theirs as usize]) {
            return false;
        }
        self.partners.insert(ours, theirs);
        self.claimed.insert(theirs, ours);
        self.pending.push((ours, theirs));
        true
    }
}

impl Finished {
    /// Keeps what two paths agree on.
    pub fn merge(self, theirs: Finished) -> Finished {
        let mut ours = self;
        let mut pairing = Pairing {
            theirs: &theirs.objects,
            shapes: ours.objects.iter().map(shape).collect(),
            partners: FxHashMap::default(),
            claimed: FxHashMap::default(),
            pending: Vec::new(),
        };
        ours.classes.retain_mut(|(class, statics)| {
            let other = theirs.classes.iter().find(|other| other.0 == *class);
            other.inspect(|other| pairing.merge(statics, &other.1)).is_some()
        });
        while let Some((a, b)) = pairing.pending.pop() {
            let (object, other) = (&mut ours.objects[a as usize], &theirs.objects[b as usize]);
            object.exposed |= other.exposed;
            match (&mut object.body, &other.body) {
                (Body::Fields(a), Body::Fields(b)) | (Body::References(a), Body::References(b)) => pairing.merge(a, b),
                (Body::Primitives(_, a), Body::Primitives(_, b)) if a == b => {}
                (body, _) => *body = Body::Hidden(body.length().unwrap_or(0) as u32),
            }
        }
        ours.doubtful |= theirs.doubtful;
        let mut inputs = [ours.inputs, theirs.inputs].concat();
        inputs.sort();
        inputs.dedup();
        ours.inputs = inputs.into();
        ours
    }
}
