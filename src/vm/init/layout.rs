//! What the interpreter works out once about each class.

use std::sync::OnceLock;

use super::members::Members;
use super::natives::{self, Native};
use super::usage::Usage;
use super::value::{PRIMITIVES, Value};
use crate::vm::{Class, ClassId, FieldId, Method, MethodId, Vm};

const CHUNK: usize = 1024;
const CHUNKS: usize = 4096;

/// A value for each class, set once and read without a lock.
pub struct PerClass<T>(Box<[OnceLock<Chunk<T>>]>);

type Chunk<T> = Box<[OnceLock<T>]>;

impl<T> Default for PerClass<T> {
    fn default() -> Self {
        PerClass((0..CHUNKS).map(|_| OnceLock::new()).collect())
    }
}

impl<T> PerClass<T> {
    #[inline]
    pub fn cell(&self, class: ClassId) -> &OnceLock<T> {
        let chunk = self.0[class.index() / CHUNK].get_or_init(|| (0..CHUNK).map(|_| OnceLock::new()).collect());
        &chunk[class.index() % CHUNK]
    }
}

pub struct Layout {
    /// For each instance field that the class declares, by index, its slot in an object.
    pub slots: Box<[u32]>,
    /// The field in each slot, inherited ones first.
    pub fields: Box<[FieldId]>,
    /// A new instance.
    pub template: Box<[Value]>,
    pub nature: Nature,
    pub initializer: Option<MethodId>,
    pub usage: OnceLock<Box<[Usage]>>,
    members: OnceLock<Box<Members>>,
    /// For each method of a JDK class, what runs in place of it.
    natives: Box<[OnceLock<Option<Native>>]>,
}

/// What code that holds an instance can do to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Nothing that matters, to it or to anything that it holds.
    Immutable,
    /// Nothing to the collection, but it can reach the elements.
    Unmodifiable,
    /// An array, a JDK collection or a part of one: safe behind a field that is only read from.
    Collection,
    Plain,
}

const IMMUTABLE: &[&str] = &[
    "java/io/File",
    "java/io/ObjectStreamField",
    "java/lang/Class",
    "java/lang/Runtime$Version",
    "java/lang/String",
    "java/lang/Throwable",
    "java/lang/reflect/AccessibleObject",
    "java/math/BigDecimal",
    "java/math/BigInteger",
    "java/net/URI",
    "java/nio/charset/Charset",
    "java/time/ZoneId",
    "java/time/format/DateTimeFormatter",
    "java/time/zone/ZoneRules",
    "java/util/Base64$Decoder",
    "java/util/Base64$Encoder",
    "java/util/HexFormat",
    "java/util/Locale",
    "java/util/PropertyResourceBundle",
    "java/util/regex/Pattern",
    "sun/nio/fs/UnixPath",
];

const UNMODIFIABLE: &[&str] =
    &["java/util/ImmutableCollections$", "java/util/Collections$Unmodifiable", "kotlin/enums/EnumEntriesList"];

impl Layout {
    pub fn new(class: &Class, parent: Option<&Layout>) -> Layout {
        let mut fields = parent.map_or(Vec::new(), |parent| parent.fields.to_vec());
        let mut template = parent.map_or(Vec::new(), |parent| parent.template.to_vec());
        let slots = class.fields().map(|field| {
            if field.flags().is_static() {
                return u32::MAX;
            }
            fields.push(field.id);
            template.push(Value::zero(field.descriptor()));
            fields.len() as u32 - 1
        });
        let methods = class.file.methods.len();
        Layout {
            slots: slots.collect(),
            fields: fields.into(),
            template: template.into(),
            nature: nature(class, parent),
            initializer: class.initializer().filter(|method| method.code().is_some()).map(|method| method.id),
            usage: OnceLock::new(),
            members: OnceLock::new(),
            natives: (0..if class.is_jdk() { methods } else { 0 }).map(|_| OnceLock::new()).collect(),
        }
    }

    #[inline]
    pub fn members(&self, class: &Class) -> &Members {
        self.members.get_or_init(|| (0..class.file.pool.count()).map(|_| 0.into()).collect())
    }

    #[inline]
    pub fn native(&self, method: Method) -> Option<Native> {
        *self.natives.get(usize::from(method.id.index))?.get_or_init(|| natives::find(method))
    }

    /// The slot of an instance field, declared or inherited, by name alone.
    pub fn slot_named(&self, vm: &Vm, name: &str) -> Option<usize> {
        self.fields.iter().rposition(|&field| vm.field(field).name() == name)
    }
}

fn nature(class: &Class, parent: Option<&Layout>) -> Nature {
    let name = &*class.name;
    let inherits = class.is_jdk() && parent.is_some_and(|parent| parent.nature == Nature::Immutable);
    if inherits || IMMUTABLE.contains(&name) || PRIMITIVES.iter().any(|primitive| primitive.wrapper == name) {
        Nature::Immutable
    } else if UNMODIFIABLE.iter().any(|prefix| name.starts_with(prefix)) {
        Nature::Unmodifiable
    } else if class.is_array() || matches!(class.package(), "java/util" | "java/util/concurrent") {
        Nature::Collection
    } else {
        Nature::Plain
    }
}
