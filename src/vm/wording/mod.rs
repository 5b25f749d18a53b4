//! HotSpot's throwable and message for each failure, by JDK release.
//!
//! Identity hashes and addresses cannot be predicted, and are left out.

mod access;
mod linking;
mod loading;

use std::fmt;

use serde::Serialize;

use super::load::{LoaderId, ModuleId};
use super::{Class, ClassId, LambdaFault, SupertypeFault, Thrown, Vm};
use crate::classfile::descriptor::{dotted, java_method};

/// A throwable as a stack trace shows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Throwable {
    /// A binary name, with dots.
    pub class: String,
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Box<Throwable>>,
}

impl Throwable {
    pub fn new(class: &str, message: impl Into<String>) -> Throwable {
        Throwable { class: dotted(class), message: Some(message.into()), cause: None }
    }

    pub fn caused_by(self, cause: Throwable) -> Throwable {
        Throwable { cause: Some(Box::new(cause)), ..self }
    }

    /// As `new Wrapper(cause)` makes it.
    fn wrapping(class: &str, cause: Throwable) -> Throwable {
        Throwable::new(class, cause.to_string()).caused_by(cause)
    }
}

impl fmt::Display for Throwable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.class)?;
        self.message.iter().try_for_each(|message| write!(out, ": {message}"))
    }
}

impl Thrown {
    /// The class of the throwable, in internal form. `None` if we do not know.
    pub fn class_name(&self, release: u16) -> Option<&'static str> {
        use SupertypeFault::{Final, Inaccessible, OverridesFinal};
        use Thrown as T;
        Some(match self {
            T::Unknown => return None,
            T::InSupertype { cause, .. } | T::InArray { cause, .. } | T::InVerifier { cause, .. } => {
                return cause.class_name(release);
            }
            T::BadLambda { fault: LambdaFault::Sealed, .. } => "java/lang/InternalError",
            T::InCallSite { .. } | T::BadLambda { .. } => "java/lang/BootstrapMethodError",
            T::NoClass { .. } | T::WrongName { .. } | T::Format { is_module: true, .. } => {
                "java/lang/NoClassDefFoundError"
            }
            T::Format { .. } => "java/lang/ClassFormatError",
            T::Version { .. } => "java/lang/UnsupportedClassVersionError",
            T::Circularity { .. } => "java/lang/ClassCircularityError",
            T::ProhibitedPackage { .. } | T::Security { .. } => "java/lang/SecurityException",
            T::Verify { .. } => "java/lang/VerifyError",
            T::BadSupertype { fault: Final | OverridesFinal(_), .. } if release < 16 => "java/lang/VerifyError",
            T::NoField { .. } => "java/lang/NoSuchFieldError",
            T::NoMethod { .. } | T::InheritedConstructor { .. } => "java/lang/NoSuchMethodError",
            T::BadSupertype { fault: Inaccessible, .. }
            | T::InaccessibleClass { .. }
            | T::InaccessibleField { .. }
            | T::InaccessibleMethod { .. }
            | T::FinalFieldWrite { .. }
            | T::HiddenImplementation { .. } => "java/lang/IllegalAccessError",
            T::NotOpen { .. } => "java/lang/reflect/InaccessibleObjectException",
            T::Instantiation { .. } => "java/lang/InstantiationError",
            T::AbstractMethod { .. } | T::AbstractInLambda { .. } | T::AbstractSuperCall { .. } => {
                "java/lang/AbstractMethodError"
            }
            T::ConflictingDefaults { through_interface: true, .. } if linking::skips_overpasses(release) => {
                "java/lang/AbstractMethodError"
            }
            T::LoaderConstraint { .. } => "java/lang/LinkageError",
            T::TwinCast { .. } => "java/lang/ClassCastException",
            T::BadSupertype { .. }
            | T::WrongKindOfClass { .. }
            | T::WrongKindOfReference { .. }
            | T::WrongKindOfField { .. }
            | T::WrongKindOfMethod { .. }
            | T::NotImplemented { .. }
            | T::ConflictingDefaults { .. } => "java/lang/IncompatibleClassChangeError",
        })
    }
}

impl Vm<'_> {
    /// What an instruction throws for this failure. `None` if we do not know.
    pub fn throwable(&self, thrown: &Thrown) -> Option<Throwable> {
        let (class, wording) = (thrown.class_name(self.jdk.release)?, Wording::of(self));
        let not_found = |name: &str| Throwable::new("java/lang/ClassNotFoundException", dotted(name));
        Some(match thrown {
            Thrown::NoClass { name, .. } => Throwable::new(class, name).caused_by(not_found(name)),
            Thrown::InArray { name, cause } => match &**cause {
                Thrown::NoClass { name: element, .. } => Throwable::new(class, name).caused_by(not_found(element)),
                _ => self.throwable(cause)?,
            },
            Thrown::InSupertype { cause, .. } | Thrown::InVerifier { cause, .. } => self.throwable(cause)?,
            Thrown::InCallSite { cause } => Throwable::wrapping(class, self.throwable(cause)?),
            Thrown::BadLambda { from, class: culprit, fault } => wording.bad_lambda(class, *from, *culprit, *fault),
            _ => {
                let message =
                    (wording.loading(thrown).or_else(|| wording.linking(thrown))).or_else(|| wording.access(thrown));
                Throwable { class: dotted(class), message, cause: None }
            }
        })
    }

    /// What `Class.forName` or `loadClass` throws for this failure.
    pub fn lookup_throwable(&self, thrown: &Thrown) -> Option<Throwable> {
        match thrown {
            Thrown::NoClass { name, .. } => Some(Throwable::new("java/lang/ClassNotFoundException", dotted(name))),
            Thrown::InArray { cause, .. } => self.lookup_throwable(cause),
            _ => self.throwable(thrown),
        }
    }
}

/// The pieces that HotSpot's messages are made of.
struct Wording<'a> {
    vm: &'a Vm<'a>,
    release: u16,
}

/// A class as messages place it, which may be one that was never defined.
#[derive(Clone, Copy)]
struct Placed<'a> {
    name: &'a str,
    loader: LoaderId,
    module: Option<ModuleId>,
}

impl<'a> From<&'a Class> for Placed<'a> {
    fn from(class: &'a Class) -> Self {
        Placed { name: &class.name, loader: class.loader, module: class.module }
    }
}

impl<'a> Wording<'a> {
    fn of(vm: &'a Vm<'a>) -> Self {
        Wording { vm, release: vm.jdk.release }
    }

    /// Whether messages are still the terse ones from before JDK 11.
    fn is_terse(&self) -> bool {
        self.release < 11
    }

    fn name(&self, class: ClassId) -> String {
        dotted(&self.vm.class(class).name)
    }

    /// `'int a.B.m(long)'`, or the terse `a.B.m(J)I`.
    fn method(&self, class: ClassId, name: &str, descriptor: &str) -> String {
        self.signature(&format!("{}.{name}", self.name(class)), descriptor)
    }

    fn signature(&self, name: &str, descriptor: &str) -> String {
        if self.is_terse() { format!("{name}{descriptor}") } else { format!("'{}'", java_method(name, descriptor)) }
    }

    /// `unnamed module`, `module java.base`.
    fn module(&self, class: Placed) -> String {
        class.module.map_or("unnamed module".into(), |id| format!("module {}", self.vm.modules.get(id).info.name))
    }

    fn loader(&self, class: Placed) -> String {
        format!("'{}'", self.vm.loader(class.loader).name)
    }

    /// `a.B is in unnamed module of loader 'app'`.
    fn place(&self, class: Placed) -> String {
        format!("{} is in {} of loader {}", dotted(class.name), self.module(class), self.loader(class))
    }

    /// Where two classes are, in parentheses after a space. JDK 8 does not say.
    fn places(&self, one: Placed, other: Placed) -> String {
        if self.is_terse() {
            String::new()
        } else if (one.loader, one.module) == (other.loader, other.module) {
            let names = format!("{} and {}", dotted(one.name), dotted(other.name));
            format!(" ({names} are in {} of loader {})", self.module(one), self.loader(one))
        } else {
            format!(" ({}; {})", self.place(one), self.place(other))
        }
    }
}
