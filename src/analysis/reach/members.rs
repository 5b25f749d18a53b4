//! What a reflective listing of members loads.

use crate::classfile::descriptor;
use crate::vm::{Class, ClassId, Failure, MemberId, Method, Vm};

/// A listing of members. Asking for one member resolves the types of all of its kind.
#[derive(Clone, Copy)]
pub struct Members {
    pub kind: MemberKind,
    /// Private ones too, and no inherited ones.
    declared: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MemberKind {
    Field,
    Method,
    Constructor,
}

impl Members {
    pub const PUBLIC_METHODS: Members = Members { kind: MemberKind::Method, declared: false };
    pub const PUBLIC_CONSTRUCTORS: Members = Members { kind: MemberKind::Constructor, declared: false };
    pub const ALL_DECLARED: [Members; 3] = [
        Members { kind: MemberKind::Constructor, declared: true },
        Members { kind: MemberKind::Field, declared: true },
        Members { kind: MemberKind::Method, declared: true },
    ];

    pub fn listed_by(method: &str) -> Option<Members> {
        let wanted = match method {
            "newInstance" => "DeclaredConstructor",
            "getRecordComponents" => "DeclaredFields",
            _ => method.strip_prefix("get")?,
        };
        let kind = match wanted.trim_start_matches("Declared").trim_end_matches('s') {
            "Field" => MemberKind::Field,
            "Method" => MemberKind::Method,
            "Constructor" => MemberKind::Constructor,
            _ => return None,
        };
        Some(Members { kind, declared: wanted.starts_with("Declared") })
    }

    /// Those that the class itself declares.
    pub fn of(self, class: &Class) -> Vec<MemberId> {
        if self.kind == MemberKind::Field {
            return class
                .fields()
                .filter(|it| self.declared || it.flags().is_public())
                .map(|it| MemberId::Field(it.id))
                .collect();
        }
        let is_listed = |method: &Method| {
            (self.declared || method.flags().is_public())
                && method.name() != "<clinit>"
                && method.is_constructor() == (self.kind == MemberKind::Constructor)
        };
        class.methods().filter(is_listed).map(|method| MemberId::Method(method.id)).collect()
    }
}

/// Links the class and loads every type in the signatures of those members, `throws` included.
pub fn list_members(vm: &Vm, class: ClassId, members: Members) -> Result<(), Failure> {
    vm.link(class)?;
    let inherits = !members.declared && members.kind != MemberKind::Constructor;
    for class in vm.supertypes(class).take(if inherits { usize::MAX } else { 1 }).filter(|class| !class.is_jdk()) {
        let load = |name: &str| vm.load(class.loader, name).map(drop);
        for member in members.of(class) {
            match member {
                MemberId::Field(field) => descriptor::class_of(vm.field(field).descriptor()).map_or(Ok(()), load)?,
                MemberId::Method(method) => {
                    let method = vm.method(method);
                    let thrown = class.file.attributes_of(method.member).class_list("Exceptions").unwrap_or_default();
                    descriptor::types(method.descriptor())
                        .filter_map(descriptor::class_of)
                        .chain(thrown)
                        .try_for_each(load)?;
                }
            }
        }
    }
    Ok(())
}

/// Whether the JDK keeps a field from reflection, as `jdk.internal.reflect.Reflection` does from 12 on.
pub fn is_hidden(vm: &Vm, member: MemberId) -> bool {
    let MemberId::Field(field) = member else { return false };
    let field = vm.field(field);
    match field.class.name.strip_prefix("java/lang/") {
        Some(
            "ClassLoader"
            | "Module"
            | "reflect/AccessibleObject"
            | "reflect/Constructor"
            | "reflect/Field"
            | "reflect/Method",
        ) => true,
        Some("Class") => matches!(field.name(), "classLoader" | "classData"),
        Some("System") => field.name() == "security",
        Some("invoke/MethodHandles$Lookup") => matches!(field.name(), "lookupClass" | "allowedModes"),
        _ => false,
    }
}
