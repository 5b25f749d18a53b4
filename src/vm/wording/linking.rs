//! The messages of failures to resolve and select (HotSpot's `linkResolver.cpp`, `defaultMethods.cpp`).

use super::{Placed, Throwable, Wording};
use crate::classfile::Invoke;
use crate::classfile::descriptor::{dotted, java_method, java_type};
use crate::vm::{Class, ClassId, LambdaFault, MemberId, Method, MethodId, Thrown};

/// Where defaults leave a class with no method to run, HotSpot gives it an "overpass" that throws.
/// In these releases `invokeinterface` does not see that method.
pub(super) fn skips_overpasses(release: u16) -> bool {
    (11..25).contains(&release)
}

impl Wording<'_> {
    pub(super) fn linking(&self, thrown: &Thrown) -> Option<String> {
        let vm = self.vm;
        let named = |class, id: MethodId| self.method(class, vm.method(id).name(), vm.method(id).descriptor());
        Some(match *thrown {
            Thrown::NoField { ref name, .. } if self.release < 21 => name.clone(),
            Thrown::NoField { class, ref name, ref descriptor } => {
                format!("Class {} does not have member field '{} {name}'", self.name(class), java_type(descriptor))
            }
            Thrown::NoMethod { class, ref name, ref descriptor } => self.method(class, name, descriptor),
            Thrown::InheritedConstructor { class, ref descriptor } => {
                format!("{}: method {} not found", self.name(class), self.signature("<init>", descriptor))
            }
            Thrown::WrongKindOfClass { class } => match vm.class(class).is_interface() {
                true => format!("Found interface {}, but class was expected", self.name(class)),
                false => format!("Found class {}, but interface was expected", self.name(class)),
            },
            Thrown::WrongKindOfReference { class, ref name, ref descriptor, handle } => {
                let (is, should) = if vm.class(class).is_interface() { ("", "Interface") } else { ("Interface", "") };
                match handle {
                    None => {
                        format!("Method {} must be {should}Methodref constant", self.method(class, name, descriptor))
                    }
                    Some(index) => format!(
                        "Inconsistent constant pool data in classfile for class {}. Method {} at index {index} is \
                         CONSTANT_{is}MethodRef and should be CONSTANT_{should}MethodRef",
                        vm.class(class).name,
                        self.signature(name, descriptor)
                    ),
                }
            }
            Thrown::WrongKindOfField { class, field } => {
                let kind = if vm.field(field).flags().is_static() { "non-static" } else { "static" };
                format!("Expected {kind} field {}.{}", self.name(class), vm.field(field).name())
            }
            Thrown::WrongKindOfMethod { class, method, kind } => {
                let expected = match kind {
                    Invoke::Static => "Expected static",
                    Invoke::Interface => "Expected instance not static",
                    Invoke::Virtual | Invoke::Special => "Expecting non-static",
                };
                format!("{expected} method {}", named(if self.is_terse() { class } else { method.class }, method))
            }
            Thrown::Instantiation { class } => self.name(class),
            Thrown::NotImplemented { receiver, interface } => {
                let (receiver, interface) = (self.name(receiver), self.name(interface));
                format!("Class {receiver} does not implement the requested interface {interface}")
            }
            Thrown::AbstractSuperCall { class, method, .. } => named(class, method),
            Thrown::AbstractMethod { receiver, named, resolved, selected } => {
                self.abstract_method(&vm.class(receiver).name, receiver, named, vm.method(resolved), selected)
            }
            Thrown::AbstractInLambda { from, interface, resolved } => {
                self.abstract_method(&self.lambda_class(from), interface, interface, vm.method(resolved), None)
            }
            Thrown::ConflictingDefaults { receiver, resolved, through_interface: true, .. }
                if skips_overpasses(self.release) =>
            {
                self.no_implementation(&vm.class(receiver).name, vm.method(resolved), None)
            }
            Thrown::ConflictingDefaults { ref candidates, .. } => {
                let name = |id: &MethodId| format!(" {}.{}", vm.class(id.class).name, vm.method(*id).name());
                format!("Conflicting default methods:{}", candidates.iter().map(name).collect::<String>())
            }
            Thrown::LoaderConstraint { from, member, ref name, overrides } => {
                self.loader_constraint(vm.class(from), member, name, overrides)
            }
            Thrown::TwinCast { class, target } if self.is_terse() => {
                format!("{} cannot be cast to {}", self.name(class), self.name(target))
            }
            Thrown::TwinCast { class, target } => {
                let places = self.places(vm.class(class).into(), vm.class(target).into());
                format!("class {} cannot be cast to class {}{places}", self.name(class), self.name(target))
            }
            _ => return None,
        })
    }

    /// The receiver has the supertypes of `like`, and the call names `named`.
    fn abstract_method(
        &self,
        receiver: &str,
        like: ClassId,
        named: ClassId,
        resolved: Method,
        selected: Option<MethodId>,
    ) -> String {
        let (named, name, descriptor) = (self.vm.class(named), resolved.name(), resolved.descriptor());
        let has_defaults = |class: &Class| class.is_interface() && class.declares_default_method();
        let has_overpass = selected.is_none() && self.vm.supertypes(like).any(has_defaults);
        if has_overpass && !(named.is_interface() && skips_overpasses(self.release)) {
            format!("Method {receiver}.{name}{descriptor} is abstract")
        } else if self.is_terse() {
            format!("{}.{name}{descriptor}", dotted(if named.is_interface() { receiver } else { &named.name }))
        } else {
            self.no_implementation(receiver, resolved, selected)
        }
    }

    /// The JVM's name goes on with an address.
    fn lambda_class(&self, maker: ClassId) -> String {
        format!("{}$$Lambda", self.vm.class(maker).name)
    }

    fn no_implementation(&self, receiver: &str, resolved: Method, selected: Option<MethodId>) -> String {
        let describe = |method: Method, name: &str| {
            let modifier = if method.flags().is_abstract() { "abstract " } else { "" };
            format!("'{modifier}{}'", java_method(name, method.descriptor()))
        };
        let selected = selected.filter(|&id| id != resolved.id).map(|id| {
            let name = format!("{}.{}", self.name(id.class), resolved.name());
            format!(" Selected method is {}.", describe(self.vm.method(id), &name))
        });
        format!(
            "Receiver class {} does not define or inherit an implementation of the resolved method {} of {} {}.{}",
            dotted(receiver),
            describe(resolved, resolved.name()),
            kind_of(resolved.class),
            self.name(resolved.class.id),
            selected.unwrap_or_default()
        )
    }

    /// The form for when both loaders have loaded the name already.
    fn loader_constraint(&self, from: &Class, member: MemberId, name: &str, overrides: bool) -> String {
        let (owner, (signature, _)) = (self.vm.class(member.class()), self.vm.member(member));
        let (user, loader, its_loader) = (&from.name, self.loader(from.into()), self.loader(owner.into()));
        let (name, method) = (dotted(name), self.method(owner.id, signature.name, signature.descriptor));
        let interface = if owner.is_interface() { "interface " } else { "" };
        let (when, whose) = match member {
            MemberId::Field(_) => (format!("resolving field \"{}\" of type {name},", signature.name), "field's"),
            MemberId::Method(_) if overrides => (format!("selecting overriding method {method}"), "method's"),
            MemberId::Method(_) => (format!("resolving {interface}method {method}"), "method's"),
        };
        format!(
            "loader constraint violation: when {when} the class loader {loader} of the current class, {user}, and the \
             class loader {its_loader} for the {whose} defining class, {}, have different Class objects for the type \
             {} used in the signature",
            owner.name,
            name.replace('.', "/")
        )
    }

    pub(super) fn bad_lambda(&self, thrown: &str, from: ClassId, class: ClassId, fault: LambdaFault) -> Throwable {
        let name = self.name(class);
        let as_object = |class: ClassId| {
            format!("{} {}", if self.vm.class(class).is_interface() { "interface" } else { "class" }, self.name(class))
        };
        let message = match fault {
            LambdaFault::Sealed => {
                let name = self.lambda_class(from);
                let lambda = Placed { name: &name, ..self.vm.class(from).into() };
                let message = self.sealed(lambda, false, false, self.vm.class(class));
                return Throwable::wrapping(thrown, Throwable::new("java/lang/IncompatibleClassChangeError", message));
            }
            LambdaFault::NotInterface { .. } if self.release >= 17 => format!("{name} is not an interface"),
            LambdaFault::NotInterface { marker } => {
                format!("{} interface {name} is not an interface", if marker { "Marker" } else { "Functional" })
            }
            LambdaFault::NotSubtype { wanted, argument: None } => format!(
                "Invalid receiver type {}; not a subtype of implementation type {}",
                as_object(class),
                as_object(wanted)
            ),
            LambdaFault::NotSubtype { wanted, argument: Some(place) } => format!(
                "Type mismatch for lambda argument {place}: {} is not convertible to {}",
                as_object(class),
                as_object(wanted)
            ),
        };
        let stage = if self.is_terse() { "call site" } else { "bootstrap method" };
        Throwable::new(thrown, format!("{stage} initialization exception"))
            .caused_by(Throwable::new("java/lang/invoke/LambdaConversionException", message))
    }
}

fn kind_of(class: &Class) -> &'static str {
    match class.flags {
        flags if flags.is_interface() => "interface",
        flags if flags.is_abstract() => "abstract class",
        _ => "class",
    }
}
