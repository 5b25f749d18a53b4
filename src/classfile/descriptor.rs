//! Descriptors (JVMS 25 §4.3) and the forms of a class's name (§4.2).
//!
//! Names are in internal form (`java/lang/String`) everywhere but in text for the user.

use super::Kind;

/// The field descriptor of each parameter.
pub fn parameters(method: &str) -> impl Iterator<Item = &str> + Clone {
    let mut rest = method.strip_prefix('(').unwrap_or_default();
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let element = bytes.iter().position(|&byte| byte != b'[')?;
        let last = match bytes[element] {
            b')' => return None,
            b'L' => element + memchr::memchr(b';', &bytes[element..])?,
            _ => element,
        };
        let (parameter, after) = rest.split_at_checked(last + 1)?;
        rest = after;
        Some(parameter)
    })
}

/// The return descriptor: `V` for none.
pub fn result(method: &str) -> &str {
    // A class's name may hold a parenthesis, so the parameters have to be walked.
    let length: usize = parameters(method).map(str::len).sum();
    method.get(length + 2..).unwrap_or_default()
}

/// The parameters and then the result.
pub fn types(method: &str) -> impl Iterator<Item = &str> {
    parameters(method).chain([result(method)])
}

/// How many local variables the parameters take, not counting `this`.
pub fn parameter_slots(method: &str) -> usize {
    parameters(method).map(slots).sum()
}

/// How many local variables or stack slots a value takes: 0 for `V`.
pub fn slots(descriptor: &str) -> usize {
    kind(descriptor).map_or(0, Kind::slots)
}

/// The computational type (§2.11.1): `None` for `V`.
pub fn kind(descriptor: &str) -> Option<Kind> {
    match descriptor.as_bytes().first()? {
        b'V' => None,
        b'L' | b'[' => Some(Kind::Reference),
        b'J' => Some(Kind::Long),
        b'F' => Some(Kind::Float),
        b'D' => Some(Kind::Double),
        _ => Some(Kind::Int),
    }
}

/// The class or array type that a field descriptor names, as a Class entry would hold it.
pub fn class_of(descriptor: &str) -> Option<&str> {
    if descriptor.starts_with('[') { Some(descriptor) } else { descriptor.strip_prefix('L')?.strip_suffix(';') }
}

/// The name of the array class whose components are of `class`.
pub fn array_of(class: &str) -> String {
    if class.starts_with('[') { format!("[{class}") } else { format!("[L{class};") }
}

/// `class` itself, or the class of its elements if it is an array: `None` if those are primitive.
pub fn element_class(class: &str) -> Option<&str> {
    if class.starts_with('[') { class_of(class.trim_start_matches('[')) } else { Some(class) }
}

/// `java/util` for `java/util/List`; empty for the unnamed package.
pub fn package_of(class: &str) -> &str {
    &class[..memchr::memrchr(b'/', class.as_bytes()).unwrap_or(0)]
}

/// The binary name: `java.util.Map$Entry`.
pub fn dotted(class: &str) -> String {
    class.replace('/', ".")
}

/// The internal form of a binary name.
pub fn internal(binary_name: &str) -> String {
    binary_name.replace('.', "/")
}

/// The name without its package: `Map$Entry`.
pub fn simple_name(class: &str) -> &str {
    class.rsplit(['/', '.']).next().unwrap_or(class)
}

/// A field or return descriptor as source has it: `java.lang.String[]`.
pub fn java_type(descriptor: &str) -> String {
    let element = descriptor.trim_start_matches('[');
    let name = match element {
        "B" => "byte",
        "C" => "char",
        "D" => "double",
        "F" => "float",
        "I" => "int",
        "J" => "long",
        "S" => "short",
        "Z" => "boolean",
        "V" => "void",
        _ => class_of(element).unwrap_or(element),
    };
    dotted(name) + &"[]".repeat(descriptor.len() - element.len())
}

/// A method as HotSpot prints it: `int a.B.m(java.lang.String, int[])`. `name` may include its class.
pub fn java_method(name: &str, descriptor: &str) -> String {
    let parameters: Vec<String> = parameters(descriptor).map(java_type).collect();
    format!("{} {name}({})", java_type(result(descriptor)), parameters.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_a_method_descriptor() {
        let method = "(I[[JLa/B)C;D)[La/B;";
        assert_eq!(parameters(method).collect::<Vec<_>>(), ["I", "[[J", "La/B)C;", "D"]);
        assert_eq!(result(method), "[La/B;");
        assert_eq!(parameter_slots(method), 5);
    }

    #[test]
    fn prints_a_method_as_hotspot_does() {
        assert_eq!(java_method("a.B.m", "(Ljava/lang/String;[I)V"), "void a.B.m(java.lang.String, int[])");
    }
}
