//! What runs in place of the JDK's native methods, and of those that need a JVM that has started up.
//!
//! Invariant: none of them acts on the host. A native method that is not here gives an unknown value.

mod class;
mod concurrent;
mod files;
mod handles;
mod lang;
mod loader;
mod locale;
mod memory;
mod reflect;
mod security;
mod strings;
mod system;

pub use concurrent::Tasks;
pub use system::Environment;

use smallvec::SmallVec;

use super::machine::{Machine, NOT_KNOWN, Step};
use super::unknown::Tier;
use super::value::{Ref, UNKNOWN, Value};
use super::world::Singleton;
use crate::vm::{Class, Method};

pub type Native = fn(&mut Machine, &Call) -> Step<Value>;

/// What a `void` native returns.
const VOID: Value = Value::Top;

pub struct Call<'a> {
    pub method: Method<'a>,
    /// One value an argument, the receiver first.
    pub arguments: SmallVec<[Value; 6]>,
}

/// The parts of the JDK that only compute. The rest is not followed, but for its enums and throwables.
const FOLLOWED: &[&str] = &[
    "java/awt/Color",
    "java/awt/Dimension",
    "java/awt/Insets",
    "java/awt/Point",
    "java/awt/Rectangle",
    "java/awt/geom/",
    "java/io/",
    "java/lang/",
    "java/math/",
    "java/net/InetSocketAddress",
    "java/net/URI",
    "java/net/URL",
    "java/nio/",
    "java/sql/Date",
    "java/sql/Time",
    "java/text/",
    "java/time/",
    "java/util/",
    "javax/crypto/spec/",
    "javax/naming/ldap/",
    "javax/xml/namespace/",
    "jdk/internal/access/",
    "jdk/internal/event/",
    "jdk/internal/invoke/MhUtil",
    "jdk/internal/lang/",
    "jdk/internal/math/",
    "jdk/internal/misc/",
    "jdk/internal/reflect/Reflection",
    "jdk/internal/util/",
    "sun/invoke/util/Wrapper",
    "sun/misc/",
    "sun/net/util/",
    "sun/net/www/ParseUtil",
    "sun/nio/cs/",
    "sun/nio/fs/UnixFileSystem",
    "sun/nio/fs/UnixPath",
    "sun/nio/fs/Util",
    "sun/reflect/Reflection",
    "sun/reflect/generics/",
    "sun/reflect/misc/",
    "sun/security/action/",
    "sun/text/",
    "sun/util/PreHashedMap",
    "sun/util/PropertyResourceBundleCharset",
    "sun/util/ResourceBundleEnumeration",
    "sun/util/locale/",
];

/// Within those, what holds state of the whole JVM or reaches outside it.
const NOT_FOLLOWED: &[&str] = &[
    "java/io/Console",
    "java/io/FileDescriptor",
    "java/io/FileInputStream",
    "java/io/FileOutputStream",
    "java/io/ObjectInputStream",
    "java/io/ObjectOutputStream",
    "java/io/ObjectStreamClass",
    "java/io/RandomAccessFile",
    "java/lang/ClassLoader",
    "java/lang/ModuleLayer",
    "java/lang/Process",
    "java/lang/ScopedValue",
    "java/lang/SecurityManager",
    "java/lang/StackWalker",
    "java/lang/ThreadGroup",
    "java/lang/foreign/",
    "java/lang/invoke/",
    "java/lang/management/",
    "java/lang/module/",
    "java/lang/ref/Cleaner",
    "java/lang/reflect/Proxy",
    "java/net/URLClassLoader",
    "java/net/URLConnection",
    "java/nio/Direct",
    "java/nio/channels/",
    "java/nio/file/Files",
    "java/text/BreakIterator",
    "java/text/Collator",
    "java/text/DateFormatSymbols",
    "java/util/Calendar",
    "java/util/GregorianCalendar",
    "java/util/TimeZone",
    "java/util/Timer",
    "java/util/concurrent/ForkJoinPool",
    "java/util/jar/JarFile",
    "java/util/logging/",
    "java/util/prefs/",
    "java/util/zip/",
    "jdk/internal/misc/Signal",
    "sun/misc/Launcher",
    "sun/misc/Signal",
    "sun/util/locale/provider/",
];

/// Their initializers start threads, or leave their statics to the JVM's start-up.
const NOT_INITIALIZED: &[&str] = &[
    "java/lang/Module",
    "java/lang/System",
    "java/lang/Thread",
    "java/lang/ref/Reference",
    "java/util/ResourceBundle",
    "java/util/ServiceLoader",
    "sun/nio/fs/UnixFileSystem",
];

fn is_followed(class: &Class) -> bool {
    let is_in = |list: &[&str]| list.iter().any(|prefix| class.name.starts_with(prefix));
    let is_url_handler = class.name.starts_with("sun/net/www/protocol/") && class.name.ends_with("/Handler");
    is_in(FOLLOWED) && !is_in(NOT_FOLLOWED)
        || class.flags.is_enum()
        || is_url_handler
        || ["Exception", "Error"].iter().any(|suffix| class.name.ends_with(suffix))
}

pub fn find(method: Method) -> Option<Native> {
    let (class, name) = (&*method.class.name, method.name());
    if method.flags().is_native() && matches!(name, "registerNatives" | "initIDs" | "initNative") {
        return Some(nothing);
    }
    let topics = [
        lang::find,
        strings::find,
        class::find,
        reflect::find,
        memory::find,
        handles::find,
        loader::find,
        system::find,
        files::find,
        locale::find,
        security::find,
        concurrent::find,
    ];
    let found = topics.iter().find_map(|find| find(class, name, method));
    found.or_else(|| (!is_followed(method.class)).then_some(opaque as Native))
}

/// Whether a class's statics are simply unknown.
pub fn skips_initializer(class: &Class) -> bool {
    class.is_jdk() && (!is_followed(class) || NOT_INITIALIZED.contains(&&*class.name))
}

/// Gives a JDK class's statics the values that the JVM would.
pub fn set_up_statics(machine: &mut Machine, class: &Class, local: usize) {
    for field in class.fields() {
        machine.locals[local].statics[usize::from(field.id.index)] = match (&*class.name, field.name()) {
            (_, "$assertionsDisabled") => true.into(),
            ("jdk/internal/util/Exceptions", "enhancedNonSocketExceptionText") => true.into(),
            ("java/lang/System", "in" | "out" | "err") => UNKNOWN,
            ("jdk/internal/misc/UnsafeConstants", "ADDRESS_SIZE0") => Value::Int(8),
            ("jdk/internal/misc/UnsafeConstants", "UNALIGNED_ACCESS") => true.into(),
            ("jdk/internal/misc/UnsafeConstants", "PAGE_SIZE") => UNKNOWN,
            ("sun/misc/Unsafe", name) if name.starts_with("ARRAY_") && machine.release() > 8 => UNKNOWN,
            _ => continue,
        };
    }
}

impl Call<'_> {
    fn at(&self, index: usize) -> Value {
        self.arguments.get(index).copied().unwrap_or(UNKNOWN)
    }

    fn last(&self) -> Value {
        self.arguments.last().copied().unwrap_or(UNKNOWN)
    }

    fn int(&self, index: usize) -> Step<i32> {
        self.long(index).map(|value| value as i32)
    }

    fn long(&self, index: usize) -> Step<i64> {
        self.at(index).bits().map(|bits| bits as i64).ok_or(NOT_KNOWN)
    }

    /// The first argument of this type, not counting the receiver.
    fn of_type(&self, wanted: &str) -> Option<Value> {
        let place = crate::classfile::descriptor::parameters(self.method.descriptor()).position(|it| it == wanted)?;
        Some(self.at(place + usize::from(!self.method.flags().is_static())))
    }
}

impl Machine<'_> {
    /// An argument that must not be null.
    fn reference(&mut self, value: Value) -> Step<Ref> {
        match value {
            Value::Ref(object) => Ok(object),
            Value::Null => Err(self.null_argument()),
            _ => Err(NOT_KNOWN),
        }
    }

    fn string(&mut self, value: Value) -> Step<String> {
        self.reference(value)?;
        self.text(value).ok_or(NOT_KNOWN)
    }

    /// One value under the usual stand-ins, and another under the others.
    fn stand_in<T>(&mut self, usual: T, other: T) -> T {
        self.used_stand_ins = true;
        if self.world.other_stand_ins { other } else { usual }
    }

    /// A permanent object whose fields are unknown, but for those named.
    fn singleton(&self, key: Singleton, class: crate::vm::ClassId, known: &[(&str, Value)], extra: &[Value]) -> Ref {
        let mut body = self.opaque_body(class, extra);
        for &(name, value) in known {
            if let Some(slot) = self.layout(class).slot_named(self.vm, name) {
                body.values_mut()[slot] = value;
            }
        }
        let hash = self.world.hash((&self.vm.class(class).name, known.first().and_then(|it| self.text(it.1))));
        self.world.add_singleton(key, super::value::Object { class, hash, exposed: true, body })
    }

    /// The one instance of a class that start-up would have made.
    fn only_instance(&self, class: &str) -> Step<Value> {
        let class = self.class_named(class)?;
        let key = Singleton::Of(class);
        Ok(self.world.singleton(key).unwrap_or_else(|| self.singleton(key, class, &[], &[])).into())
    }
}

fn nothing(_: &mut Machine, _: &Call) -> Step<Value> {
    Ok(VOID)
}

fn yes(_: &mut Machine, _: &Call) -> Step<Value> {
    Ok(true.into())
}

fn no(_: &mut Machine, _: &Call) -> Step<Value> {
    Ok(false.into())
}

fn null(_: &mut Machine, _: &Call) -> Step<Value> {
    Ok(Value::Null)
}

fn first_argument(_: &mut Machine, call: &Call) -> Step<Value> {
    Ok(call.at(0))
}

/// It changes nothing and does not throw.
fn unknown(machine: &mut Machine, _: &Call) -> Step<Value> {
    Ok(machine.fresh_unknown())
}

/// Like [`unknown`], but never null.
fn some_object(machine: &mut Machine, _: &Call) -> Step<Value> {
    Ok(machine.unknown_object())
}

/// It may throw, and may keep or change its arguments.
fn opaque(machine: &mut Machine, call: &Call) -> Step<Value> {
    machine.forget_construction(call.method, &call.arguments);
    machine.unknown_call(Tier::Jdk, &call.arguments)
}

fn bytecode(machine: &mut Machine, call: &Call) -> Step<Value> {
    machine.proceed(call)
}
