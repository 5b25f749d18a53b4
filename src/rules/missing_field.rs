//! `missing-field`: a class lacks a field that the code uses.

use super::missing_member::Wanted;
use super::{Finding, Phase, Rule};
use crate::classfile::NameAndType;
use crate::vm::{Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "missing-field",
    phase: Phase::Link,
    summary: "a class lacks a field or enum constant that the code uses",
    text: "\
The JVM throws `NoSuchFieldError`. A field's type is part of its identity. A `switch` over an enum that has
lost a constant is safe, and is not reported.",
    example: r#"
# The deployed enum lacks a constant.
build json-1:
build json-2:
build app: json-2
run: app json-1
expect: error missing-field
jvm: throws java.lang.NoSuchFieldError: SORT_KEYS

-- json-1/Feature.java --
public enum Feature { INDENT }
-- json-2/Feature.java --
public enum Feature { INDENT, SORT_KEYS }
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        System.out.println(Feature.SORT_KEYS); // here
    }
}
"#,
    fix: "\
Run with the version that the code was compiled against, or compile the code again.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let Thrown::NoField { class, name, descriptor } = thrown.root() else { return };
    Wanted { vm, class: vm.class(*class), signature: NameAndType { name, descriptor } }.explain(finding);
}
