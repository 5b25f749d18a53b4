//! `missing-method`: a class lacks a method or constructor that the code calls.

use super::missing_member::Wanted;
use super::{Finding, Phase, Rule};
use crate::classfile::NameAndType;
use crate::vm::{Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "missing-method",
    phase: Phase::Link,
    summary: "a class lacks a method or constructor that the code calls",
    text: "\
The JVM throws `NoSuchMethodError`. The caller was compiled against one version of the class and runs with
another. The parameter types and the return type are part of a method's identity, so this also happens where
the source would still compile.",
    example: r#"
# The deployed version returns the request, and the return type is part of the reference.
build http-1:
build http-2:
build app: http-1
run: app http-2
expect: error missing-method
jvm: throws java.lang.NoSuchMethodError: 'void Request.header(java.lang.String)'

-- http-1/Request.java --
public class Request {
    public void header(String name) {}
}
-- http-2/Request.java --
public class Request {
    public Request header(String name) { return this; }
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        new Request().header("Accept"); // here
    }
}
"#,
    fix: "\
Run with the version that the caller was compiled against, or compile the caller again. For a method of the
JDK, compile with `--release`, not with `-source` and `-target`.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let (class, signature) = match thrown.root() {
        Thrown::NoMethod { class, name, descriptor } => (*class, NameAndType { name, descriptor }),
        Thrown::InheritedConstructor { class, descriptor } => (*class, NameAndType { name: "<init>", descriptor }),
        _ => return,
    };
    Wanted { vm, class: vm.class(class), signature }.explain(finding);
}
