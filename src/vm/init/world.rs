//! What all runs share: facts about classes, permanent objects, and the heaps of finished initializers.
//!
//! Invariant: nothing here changes once it is published. A run that writes to it gets a copy.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use dashmap::DashMap;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::bytecode::can_return;
use super::dynamic::LambdaShape;
use super::layout::{Layout, PerClass};
use super::run::{Input, Run};
use super::usage::{self, Packages, Usage};
use super::value::{Body, Object, Ref, Type, Value};
use super::{properties, remember};
use crate::classfile::{Element, Invoke};
use crate::vm::load::{LoaderId, ModuleId};
use crate::vm::{ClassId, Failure, Field, FieldId, MethodId, Site, Vm};

const STRING_SHARDS: usize = 16;

/// What does not depend on the stand-ins.
pub struct Facts {
    pub string: StringLayout,
    pub class: ClassId,
    /// The slots of a string builder's array, count and coder. JDK 8 has no coder.
    pub builder: Option<[usize; 3]>,
    layouts: PerClass<Box<Layout>>,
    packages: OnceLock<Packages>,
    set_properties: OnceLock<FxHashSet<String>>,
    selected: DashMap<(ClassId, MethodId), MethodId, FxBuildHasher>,
    can_return: DashMap<Site, bool, FxBuildHasher>,
    pub lambdas: boxcar::Vec<LambdaShape>,
    /// For each call site that makes a lambda, its place in `lambdas`.
    pub lambda_sites: DashMap<(ClassId, u16), u32, FxBuildHasher>,
}

pub struct StringLayout {
    pub class: ClassId,
    /// `char[]` on JDK 8, and `byte[]` later.
    pub array: ClassId,
    pub value: usize,
    pub coder: Option<usize>,
    template: Box<[Value]>,
}

/// The shared state under one set of stand-ins.
#[derive(Default)]
pub struct World {
    pub other_stand_ins: bool,
    pub segments: boxcar::Vec<Finished>,
    /// For each class with a `<clinit>`, its place in `segments`.
    pub finished: PerClass<u32>,
    /// Those of own classes, under the default trial.
    pub runs: PerClass<Arc<Run>>,
    permanent: boxcar::Vec<Object>,
    singletons: DashMap<Singleton, Ref, FxBuildHasher>,
    strings: [Mutex<HashTable<(u32, u32)>>; STRING_SHARDS],
}

/// An object that the JVM makes by itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Singleton {
    Mirror(Type),
    Loader(LoaderId),
    Module(Option<ModuleId>, LoaderId),
    /// The only instance of a JDK class that start-up would have made.
    Of(ClassId),
}

/// What the initialization of one class, or of one cycle of classes, left.
#[derive(Default)]
pub struct Finished {
    /// The classes, sorted by name, each with its statics by field index.
    pub classes: Vec<(ClassId, Box<[Value]>)>,
    pub objects: Box<[Object]>,
    /// It throws in every order. Whoever needs it runs it again, to get the throwable.
    pub dead: bool,
    /// It may throw, for all we know.
    pub doubtful: bool,
    pub used_stand_ins: bool,
    /// What it asked for itself, if it is own code and is quick to run again.
    pub inputs: Box<[Input]>,
    /// Only the JDK's initializers keep their writes to other classes' state.
    pub patch: Patch,
    /// The segments whose patches it saw, in order.
    pub patches_seen: Box<[u32]>,
}

#[derive(Default)]
pub struct Patch {
    pub objects: Vec<(Ref, Object)>,
    pub statics: Vec<(FieldId, Value)>,
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.statics.is_empty()
    }
}

impl Facts {
    /// `None` if the JDK lacks what every JDK has.
    pub fn new(vm: &Vm) -> Option<Facts> {
        let class = vm.core_class("java/lang/String").ok()?;
        let layout = Layout::new(vm.class(class), None);
        let coder = layout.slot_named(vm, "coder");
        let array = vm.core_class(if coder.is_some() { "[B" } else { "[C" }).ok()?;
        let value = layout.slot_named(vm, "value")?;
        let builder = Layout::new(vm.class(vm.core_class("java/lang/AbstractStringBuilder").ok()?), None);
        let slot = |name| builder.slot_named(vm, name);
        Some(Facts {
            builder: slot("coder").and_then(|coder| Some([slot("value")?, slot("count")?, coder])),
            string: StringLayout { class, array, value, coder, template: layout.template },
            class: vm.core_class("java/lang/Class").ok()?,
            layouts: PerClass::default(),
            packages: OnceLock::new(),
            set_properties: OnceLock::new(),
            selected: DashMap::default(),
            can_return: DashMap::default(),
            lambdas: boxcar::Vec::new(),
            lambda_sites: DashMap::default(),
        })
    }

    #[inline]
    pub fn layout(&self, vm: &Vm, class: ClassId) -> &Layout {
        self.layouts.cell(class).get_or_init(|| {
            let class = vm.class(class);
            Box::new(Layout::new(class, class.superclass.map(|parent| self.layout(vm, parent))))
        })
    }

    pub fn select(&self, vm: &Vm, receiver: ClassId, resolved: MethodId, kind: Invoke) -> Result<MethodId, Failure> {
        let known = self.selected.get(&(receiver, resolved)).map(|selected| Ok(*selected));
        known.unwrap_or_else(|| {
            vm.select(receiver, resolved, kind).inspect(|&it| _ = self.selected.insert((receiver, resolved), it))
        })
    }

    /// Whether the code from `site` on can lead to a normal return, and does not just clean up and throw.
    pub fn can_return(&self, vm: &Vm, site: Site) -> bool {
        remember(&self.can_return, &site, || {
            vm.method(site.method).code().is_some_and(|code| can_return(&code, site.pc))
        })
    }

    pub fn is_set_by_own_code(&self, vm: &Vm, property: &str) -> bool {
        self.set_properties.get_or_init(|| properties::set_by_own_code(vm)).contains(property)
    }

    pub fn usage(&self, vm: &Vm, field: Field) -> Usage {
        let scan = || usage::scan(vm, field.class, || self.packages.get_or_init(|| usage::packages(vm)));
        self.layout(vm, field.class.id).usage.get_or_init(scan)[usize::from(field.id.index)]
    }
}

impl StringLayout {
    /// The contents of a string's array, and whether it takes two bytes a character.
    pub fn encode(&self, text: &[u16]) -> (Box<[u8]>, bool) {
        if self.coder.is_some() && text.iter().all(|&unit| unit < 256) {
            (text.iter().map(|&unit| unit as u8).collect(), false)
        } else {
            (text.iter().flat_map(|unit| unit.to_le_bytes()).collect(), true)
        }
    }

    pub fn array_body(&self, bytes: Box<[u8]>) -> Body {
        Body::Primitives(if self.coder.is_some() { Element::Byte } else { Element::Char }, bytes)
    }

    pub fn body(&self, array: Ref, is_wide: bool) -> Body {
        let mut fields = self.template.clone();
        fields[self.value] = array.into();
        if let Some(coder) = self.coder {
            fields[coder] = is_wide.into();
        }
        Body::Fields(fields)
    }
}

impl World {
    pub fn new(other_stand_ins: bool) -> World {
        World { other_stand_ins, ..World::default() }
    }

    #[inline]
    pub fn object(&self, object: Ref) -> &Object {
        match object.segment {
            Ref::PERMANENT => &self.permanent[object.index as usize],
            segment => &self.segments[segment as usize].objects[object.index as usize],
        }
    }

    /// A stand-in for an identity hash, which must not depend on who asked first.
    pub fn hash(&self, seed: impl std::hash::Hash) -> i32 {
        (FxBuildHasher.hash_one((self.other_stand_ins, seed)) >> 33) as i32 | 1 << 30
    }

    fn keep(&self, object: Object) -> Ref {
        Ref { segment: Ref::PERMANENT, index: self.permanent.push(object) as u32 }
    }

    pub fn singleton(&self, key: Singleton) -> Option<Ref> {
        self.singletons.get(&key).map(|found| *found)
    }

    /// Of two threads that make one singleton, the first wins.
    pub fn add_singleton(&self, key: Singleton, object: Object) -> Ref {
        *self.singletons.entry(key).or_insert_with(|| self.keep(object))
    }

    pub fn intern(&self, layout: &StringLayout, text: &[u16]) -> Ref {
        let (bytes, is_wide) = layout.encode(text);
        self.intern_encoded(layout, &bytes, is_wide)
    }

    pub fn intern_encoded(&self, layout: &StringLayout, bytes: &[u8], is_wide: bool) -> Ref {
        let hash = self.hash(bytes) as u32;
        let spread = |hash: u32| u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let is_equal = |index: u32| {
            let fields = self.permanent[index as usize].body.values();
            let Value::Ref(array) = fields[layout.value] else { return false };
            layout.coder.is_none_or(|coder| fields[coder] == is_wide.into())
                && matches!(&self.object(array).body, Body::Primitives(_, held) if **held == *bytes)
        };
        let mut shard = self.strings[hash as usize % STRING_SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, index)) = shard.find(spread(hash), |&(other, index)| other == hash && is_equal(index)) {
            return Ref { segment: Ref::PERMANENT, index };
        }
        let object = |class, body| self.keep(Object { class, hash: hash as i32, exposed: false, body });
        let string = object(layout.class, layout.body(object(layout.array, layout.array_body(bytes.into())), is_wide));
        shard.insert_unique(spread(hash), (hash, string.index), |entry| spread(entry.0));
        string
    }
}
