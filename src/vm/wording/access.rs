//! The messages of refused access, by HotSpot and by `AccessibleObject`.

use super::{Placed, Wording};
use crate::classfile::Flags;
use crate::classfile::descriptor::{self, dotted, java_type};
use crate::vm::{Class, ClassId, MemberId, Thrown};

/// In the order of `Modifier.toString`: each flag, whether fields and whether methods have it, and its word.
const MODIFIERS: [(u16, bool, bool, &str); 10] = [
    (Flags::PUBLIC, true, true, "public "),
    (Flags::PROTECTED, true, true, "protected "),
    (Flags::PRIVATE, true, true, "private "),
    (Flags::ABSTRACT, false, true, "abstract "),
    (Flags::STATIC, true, true, "static "),
    (Flags::FINAL, true, true, "final "),
    (0x0080, true, false, "transient "),
    (Flags::VOLATILE, true, false, "volatile "),
    (Flags::SYNCHRONIZED, false, true, "synchronized "),
    (Flags::NATIVE, false, true, "native "),
];

impl Wording<'_> {
    pub(super) fn access(&self, thrown: &Thrown) -> Option<String> {
        let vm = self.vm;
        Some(match *thrown {
            Thrown::InaccessibleClass { from, class } => {
                let (user, class) = (Placed::from(vm.class(from)), vm.element_of(class));
                if class.flags.is_public() {
                    return Some(self.across_modules(user, class));
                }
                let verb = if self.is_terse() { "tried" } else { "failed" };
                let (name, places) = (self.name(class.id), self.places(class.into(), user));
                format!("{verb} to access class {name} from class {}{places}", self.name(from))
            }
            Thrown::InaccessibleField { from, field } => {
                let what = format!("field {}.{}", self.name(field.class), vm.field(field).name());
                self.tried(from, field.class, vm.field(field).flags(), &what)
            }
            Thrown::InaccessibleMethod { from, method } => {
                let method = vm.method(method);
                let what = format!("method {}", self.method(method.class.id, method.name(), method.descriptor()));
                self.tried(from, method.class.id, method.flags(), &what)
            }
            Thrown::FinalFieldWrite { from, class, field } if !self.is_terse() => {
                let (kind, initializer) =
                    if vm.field(field).flags().is_static() { ("static", "<clinit>") } else { ("non-static", "<init>") };
                let culprit = match from.class == field.class {
                    true => format!("method ({}) than the initializer method {initializer} ", vm.method(from).name()),
                    false => format!("class ({}) than the field's declaring class", self.name(from.class)),
                };
                let field = format!("{}.{}", self.name(class), vm.field(field).name());
                format!("Update to {kind} final field {field} attempted from a different {culprit}")
            }
            Thrown::HiddenImplementation { receiver, method } => {
                self.method(receiver, vm.method(method).name(), vm.method(method).descriptor())
            }
            Thrown::NotOpen { from, member } => {
                let class = vm.class(member.class());
                let is_api = class.flags.is_public() && vm.member(member).1.is_public();
                format!(
                    "Unable to make {} accessible: {} does not \"{} {}\" to {}",
                    self.reflected(member),
                    self.module(class.into()),
                    if is_api { "exports" } else { "opens" },
                    dotted(class.package()),
                    self.module(vm.class(from).into())
                )
            }
            _ => return None,
        })
    }

    fn tried(&self, from: ClassId, owner: ClassId, flags: Flags, what: &str) -> String {
        if self.is_terse() {
            return format!("tried to access {what} from class {}", self.name(from));
        }
        let words = [
            (flags.is_abstract(), "abstract "),
            (flags.is_protected(), "protected "),
            (flags.is_private(), "private "),
        ];
        let modifiers: String = words.iter().filter(|word| word.0).map(|word| word.1).collect();
        let places = self.places(self.vm.class(from).into(), self.vm.class(owner).into());
        format!("class {} tried to access {modifiers}{what}{places}", self.name(from))
    }

    /// Why a public class is out of reach.
    pub(super) fn across_modules(&self, user: Placed, class: &Class) -> String {
        let (from, to) = (self.module(user), self.module(class.into()));
        let because = match self.vm.modules.reads(user.module, class.module) {
            true => format!("{to} does not export {} to {from}", dotted(class.package())),
            false => format!("{from} does not read {to}"),
        };
        let (user, class) = (dotted(user.name), dotted(&class.name));
        format!("class {user} (in {from}) cannot access class {class} (in {to}) because {because}")
    }

    /// A member as its reflective object prints itself.
    fn reflected(&self, member: MemberId) -> String {
        let (class, (signature, flags)) = (self.name(member.class()), self.vm.member(member));
        let (name, is_field) = (signature.name, matches!(member, MemberId::Field(_)));
        let words = MODIFIERS.iter().filter(|word| flags.0 & word.0 != 0 && if is_field { word.1 } else { word.2 });
        let modifiers: String = words.map(|word| word.3).collect();
        let MemberId::Method(method) = member else {
            return format!("field {modifiers}{} {class}.{name}", java_type(signature.descriptor));
        };
        let method = self.vm.method(method);
        let parameters = descriptor::parameters(signature.descriptor).map(java_type).collect::<Vec<_>>().join(",");
        let declared = method.class.file.attributes_of(method.member).class_list("Exceptions");
        let throws = declared.map(|names| format!(" throws {}", dotted(&names.join(",")))).unwrap_or_default();
        let head = match name {
            "<init>" => class,
            _ => format!("{} {class}.{name}", java_type(descriptor::result(signature.descriptor))),
        };
        format!("{modifiers}{head}({parameters}){throws}")
    }
}
