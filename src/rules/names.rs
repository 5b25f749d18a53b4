//! How findings name classes, members and places in a sentence.

use std::ops::RangeInclusive;

use indicatif::HumanCount;

use crate::classfile::NameAndType;
use crate::classfile::descriptor::{self, java_type, simple_name};
use crate::vm::load::Origin;
use crate::vm::{Field, MethodId, Site, Vm};

/// `Map.Entry`, for an internal or a binary name. An anonymous class keeps its `$1`.
pub fn class_label(class: &str) -> String {
    let mut rest = simple_name(class);
    let mut label = String::with_capacity(rest.len());
    while let Some((outer, inner)) = rest.split_once('$') {
        let is_member = !outer.is_empty() && inner.starts_with(char::is_uppercase);
        label.extend([outer, if is_member { "." } else { "$" }]);
        rest = inner;
    }
    label + rest
}

/// The identifier that stands for a class in source: `Entry`.
pub fn class_token(class: &str) -> &str {
    simple_name(class).rsplit('$').find(|part| !part.is_empty()).unwrap_or(class)
}

/// `Service.start`, or "Service's constructor".
pub fn code_label(class: &str, method: &str) -> String {
    let class = class_label(class);
    match method {
        "<init>" => format!("{class}'s constructor"),
        "<clinit>" => format!("{class}'s static initializer"),
        _ if method.starts_with("lambda$") => format!("a lambda in {class}"),
        _ => format!("{class}.{method}"),
    }
}

pub fn method_label(vm: &Vm, method: MethodId) -> String {
    code_label(&vm.class(method.class).name, vm.method(method).name())
}

/// `Service.start (line 12)`.
pub fn site_label(vm: &Vm, site: Site) -> String {
    let method = method_label(vm, site.method);
    match vm.method(site.method).code().and_then(|code| code.line_at(site.pc)) {
        Some(line) => format!("{method} (line {line})"),
        None => method,
    }
}

/// A member of `class` as source declares it, without packages: `String title(String, int[])`.
pub fn member_signature(class: &str, signature: NameAndType) -> String {
    let NameAndType { name, descriptor } = signature;
    let label = |descriptor: &str| class_label(&java_type(descriptor));
    if !descriptor.starts_with('(') {
        return format!("{} {name}", label(descriptor));
    }
    let parameters = descriptor::parameters(descriptor).map(label).collect::<Vec<_>>().join(", ");
    match name {
        "<init>" => format!("{}({parameters})", class_label(class)),
        _ => format!("{} {name}({parameters})", label(descriptor::result(descriptor))),
    }
}

pub fn jdk_name(vm: &Vm) -> String {
    format!("JDK {}", vm.jdk.release)
}

/// "JDK 8 to 10".
pub fn release_range(releases: &RangeInclusive<u16>) -> String {
    match (releases.start(), releases.end()) {
        (first, last) if first == last => format!("JDK {last}"),
        (first, last) => format!("JDK {first} to {last}"),
    }
}

/// The jar or folder, or the JDK.
pub fn origin_name(vm: &Vm, origin: Origin) -> String {
    vm.entry_of(origin).filter(|_| !origin.is_jdk()).map_or_else(|| jdk_name(vm), |entry| entry.location.short_name())
}

/// Where the program finds a class that is known only by name.
pub fn origin_of(vm: &Vm, class: &str) -> Option<Origin> {
    vm.program_loaders().find_map(|loader| vm.locate(loader.id, class)).map(|(_, origin)| origin)
}

pub fn home_of(vm: &Vm, class: &str) -> Option<String> {
    origin_of(vm, class).map(|origin| origin_name(vm, origin))
}

/// "a, b and c".
pub fn list(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} and {last}", most.join(", ")),
    }
}

/// "a, b and 7 more".
pub fn list_some(items: &[String], shown: usize) -> String {
    match items.len().saturating_sub(shown) {
        0 | 1 => list(items),
        more => format!("{} and {more} more", items[..shown].join(", ")),
    }
}

/// "1 jar", "14 jars".
pub fn count(number: usize, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{} {noun}{}", HumanCount(number as u64), if number == 1 { "" } else { plural })
}

/// What a field holds before it is assigned: "null", "false" or "0".
pub fn default_of(field: Field) -> &'static str {
    match field.descriptor().as_bytes().first() {
        Some(b'L' | b'[') => "null",
        Some(b'Z') => "false",
        Some(b'F' | b'D') => "0.0",
        _ => "0",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_a_class_as_source_would() {
        assert_eq!(class_label("java/util/Map$Entry"), "Map.Entry");
        assert_eq!(class_label("a.Outer$1"), "Outer$1");
        assert_eq!(class_label("scala/Predef$"), "Predef$");
        assert_eq!(class_label("a/$Gson$Types"), "$Gson.Types");
    }

    #[test]
    fn prints_members_without_packages() {
        let signature = |name, descriptor| member_signature("a/Pool", NameAndType { name, descriptor });
        assert_eq!(signature("take", "([Ljava/lang/String;I)La/Pool;"), "Pool take(String[], int)");
        assert_eq!(signature("<init>", "(J)V"), "Pool(long)");
        assert_eq!(signature("limit", "I"), "int limit");
    }
}
