//! What the code of a class, its nest and its package can do to each of its fields.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bytecode::consumer;
use crate::classfile::descriptor::package_of;
use crate::classfile::{ClassFile, Code, Instruction, Invoke, Kind, Pool, Role, Signature};
use crate::vm::{Class, Field, Vm};

/// The latest time at which something can happen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum When {
    /// Never, or in the initializer itself: `<clinit>` for a static field, else a constructor.
    #[default]
    Initializer,
    /// In a private method that only `<clinit>` leads to.
    Helper,
    AnyTime,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub written: When,
    /// The object in it is changed, or handed to code that might change it.
    pub leaked: When,
    /// All the code that can name it has been read.
    pub is_closed: bool,
}

/// The own classes of each package, by name.
pub type Packages = FxHashMap<Box<str>, Vec<Box<str>>>;

/// The largest package that is read for the sake of its package-private fields.
const MAX_PACKAGE: usize = 100;

/// A class that uses one of these may get at any field whose name it has as a string.
const REFLECTORS: &[&str] = &["java/lang/reflect/Field", "java/lang/invoke/VarHandle"];

/// Methods of the JDK's collections that change nothing and give out only elements or copies.
const READERS: &[&str] = &[
    "clone",
    "contains",
    "containsAll",
    "containsKey",
    "containsValue",
    "equals",
    "forEach",
    "get",
    "getOrDefault",
    "getProperty",
    "hasNext",
    "hashCode",
    "indexOf",
    "isEmpty",
    "next",
    "size",
    "stream",
    "toArray",
    "toString",
];

/// Those that give out a view, which must in turn be only read.
const VIEWS: &[&str] = &["entrySet", "iterator", "keySet", "values"];

/// Static methods of the JDK that only read their first argument.
const COPIERS: &[&str] = &["arraycopy", "binarySearch", "copyOf", "copyOfRange", "stream", "toString", "unmodifiable"];

pub fn packages(vm: &Vm) -> Packages {
    let mut packages = Packages::default();
    for (name, ..) in vm.own_classes() {
        packages.entry(package_of(name).into()).or_default().push(name.into());
    }
    packages
}

/// The other classes of an own class's package that name it. `None` if those are not all that can use
/// its package-private statics, or are not worth reading.
fn neighbours<'a>(vm: &'a Vm, class: &Class, packages: impl FnOnce() -> &'a Packages) -> Option<Vec<&'a Class>> {
    let is_variable = |field: Field| {
        let holds_data = field.descriptor().starts_with('[') || field.descriptor().starts_with("Ljava/util/");
        is_package_static(field) && !field.flags().is_synthetic() && (!field.flags().is_final() || holds_data)
    };
    if !class.own || !class.fields().any(is_variable) {
        return None;
    }
    let names = packages().get(class.package()).filter(|names| names.len() <= MAX_PACKAGE)?;
    let (finder, mut found) = (memchr::memmem::Finder::new(class.name.as_bytes()), Vec::new());
    for name in names {
        let other = vm.class(vm.load(class.loader, name).ok()?);
        if other.id != class.id && (!class.name.is_ascii() || finder.find(other.file.bytes()).is_some()) {
            // Through a subclass, a field goes by another class's name.
            found.push(Some(other).filter(|_| !vm.is_subtype(other.id, class.id))?);
        }
    }
    Some(found)
}

fn is_package_static(field: Field) -> bool {
    field.flags().is_static() && !field.flags().is_exposed() && !field.flags().is_private()
}

pub fn scan<'a>(vm: &'a Vm, class: &Class, packages: impl FnOnce() -> &'a Packages) -> Box<[Usage]> {
    let neighbours = neighbours(vm, class, packages);
    let has_natives = class.file.methods.iter().any(|method| method.flags.is_native());
    let unread = |field: Field| {
        let is_closed = field.flags().is_private() || neighbours.is_some() && is_package_static(field);
        // Native code can get at any field, a handle at a volatile one, and a framework at an annotated one.
        let is_reached = has_natives || field.flags().is_volatile() || field.member.is_annotated;
        let unseen = if is_reached { When::AnyTime } else { When::Initializer };
        Usage { is_closed, written: unseen, leaked: unseen }
    };
    let mut usages: Vec<Usage> = class.fields().map(unread).collect();
    let host = vm.class(vm.nest_host(class));
    let mates = host.file.nest_members().into_iter().filter_map(|name| vm.load(host.loader, name).ok());
    let nest: Vec<&Class> =
        mates.map(|id| vm.class(id)).chain([host]).chain(neighbours.into_iter().flatten()).collect();
    let helpers = LazyCell::new(|| helpers(class, &nest));
    for &mate in &nest {
        let pool = &mate.file.pool;
        if pool.classes().any(|name| REFLECTORS.contains(&name)) {
            let names: FxHashSet<&str> = (1..pool.count()).filter_map(|index| pool.string(index)).collect();
            let named = class.fields().filter(|field| names.contains(field.name()));
            named.for_each(|field| usages[usize::from(field.id.index)].is_closed = false);
        }
        let fields = declared(class, pool, ClassFile::find_field);
        if fields.is_empty() {
            continue;
        }
        mate.file.warm();
        for (method, code) in mate.methods().filter_map(|method| Some((method, method.code()?))) {
            for (pc, instruction) in code.references() {
                let (index, is_static, is_write) = match instruction {
                    Instruction::GetStatic(index) => (index, true, false),
                    Instruction::PutStatic(index) => (index, true, true),
                    Instruction::GetField(index) => (index, false, false),
                    Instruction::PutField(index) => (index, false, true),
                    _ => continue,
                };
                let Some(&field) = fields.get(&index) else { continue };
                let when = match method.member.role {
                    _ if mate.id != class.id => When::AnyTime,
                    Role::Initializer if is_static => continue,
                    Role::Constructor if !is_static => continue,
                    _ if is_static && helpers[usize::from(method.id.index)] => When::Helper,
                    _ => When::AnyTime,
                };
                let usage = &mut usages[usize::from(field)];
                if is_write {
                    usage.written = usage.written.max(when);
                } else if usage.leaked < when && !is_only_read(pool, &code, pc, 4) {
                    usage.leaked = when;
                }
            }
        }
    }
    usages.into()
}

/// For each entry of `pool` that names a field, or a method, which `class` declares: its index there.
fn declared(class: &Class, pool: &Pool, find: fn(&ClassFile, Signature) -> Option<u16>) -> FxHashMap<u16, u16> {
    pool.members_of(&class.name)
        .filter_map(|(index, member)| Some((index, find(&class.file, member.signature())?)))
        .collect()
}

/// For each method, whether it is `<clinit>` or a private static one that nothing else leads to.
fn helpers(class: &Class, nest: &[&Class]) -> Vec<bool> {
    let is_private = |flags: crate::classfile::Flags| flags.is_private() && flags.is_static();
    let mut helpers: Vec<bool> =
        class.methods().map(|it| is_private(it.flags()) || it.member.role == Role::Initializer).collect();
    let own = declared(class, &class.file.pool, ClassFile::find_method);
    let mut pending: Vec<u16> = (0..).zip(&helpers).filter(|it| !*it.1).map(|it| it.0).collect();
    pending.extend(class.file.pool.handled_members().filter_map(|index| own.get(&index)));
    for mate in nest.iter().filter(|mate| mate.id != class.id) {
        pending.extend(declared(class, &mate.file.pool, ClassFile::find_method).into_values());
    }
    let mut seen = vec![false; helpers.len()];
    while let Some(method) = pending.pop() {
        helpers[usize::from(method)] = false;
        if !std::mem::replace(&mut seen[usize::from(method)], true) {
            let code = class.method(method).code().into_iter().flat_map(Code::references);
            pending.extend(code.filter_map(|(_, instruction)| match instruction {
                Instruction::Invoke(Invoke::Static, index) => own.get(&index),
                _ => None,
            }));
        }
    }
    helpers
}

/// Whether the array or collection that the instruction at `pc` pushes is neither changed nor kept.
fn is_only_read(pool: &Pool, code: &Code, pc: u16, hops: u8) -> bool {
    use Instruction as I;
    let Some(user) = consumer(pool, code, pc).filter(|_| hops > 0) else { return false };
    match user.instruction {
        I::ArrayLoad(_) | I::ArrayLength | I::IfNull(..) | I::IfSame(..) | I::InstanceOf(_) => true,
        I::Store(Kind::Reference, local) => {
            let mut loads = code.instructions().filter(|&(_, it)| it == I::Load(Kind::Reference, local));
            code.bytes.len() < 2000 && loads.all(|(pc, _)| is_only_read(pool, code, pc, hops - 1))
        }
        I::Invoke(kind, index) if user.operand == 0 => pool.member(index).is_some_and(|method| match kind {
            _ if !method.class.starts_with("java/") && !method.class.starts_with('[') => false,
            Invoke::Static => COPIERS.iter().any(|prefix| method.name.starts_with(prefix)),
            _ if method.name == "entrySet" && sets_entries(pool) => false,
            _ if VIEWS.contains(&method.name) => is_only_read(pool, code, user.pc, hops - 1),
            _ => READERS.contains(&method.name),
        }),
        _ => false,
    }
}

fn sets_entries(pool: &Pool) -> bool {
    pool.members_of("java/util/Map$Entry").any(|(_, it)| it.name == "setValue")
}
