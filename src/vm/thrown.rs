//! What loading or linking would throw, as facts. `wording` turns them into HotSpot's messages.

use std::sync::Arc;

use super::load::{LoaderId, ModuleId, Origin};
use super::{ClassId, FieldId, MemberId, MethodId, Site, Vm};
use crate::classfile::descriptor::dotted;
use crate::classfile::{Invoke, Version};

/// A shared [`Thrown`]: failures are remembered, and handed to everyone who asks again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Failure(Arc<Thrown>);

/// Class names are in internal form.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Thrown {
    /// We do not know what happens: the host supplies the class, or it could not be read.
    Unknown,

    /// `class` cannot be loaded because one of its direct supertypes cannot.
    InSupertype {
        class: String,
        cause: Failure,
    },
    /// The array class `name` cannot be created because its element class cannot be loaded.
    InArray {
        name: String,
        cause: Failure,
    },
    /// The verifier had to load a class to check this instruction, and could not.
    InVerifier {
        site: Site,
        cause: Failure,
    },

    /// No loader that `loader` asks has the class.
    NoClass {
        name: String,
        loader: LoaderId,
    },
    WrongName {
        name: String,
        found: String,
        origin: Origin,
    },
    /// `message` is HotSpot's whole message.
    Format {
        name: String,
        message: String,
        origin: Origin,
        /// It has the flag of a module, so it is no class at all.
        is_module: bool,
    },
    Version {
        name: String,
        version: Version,
        origin: Origin,
    },
    Circularity {
        name: String,
    },
    ProhibitedPackage {
        name: String,
        origin: Origin,
    },
    Security {
        name: String,
        origin: Origin,
        fault: SecurityFault,
    },
    BadSupertype {
        name: String,
        loader: LoaderId,
        module: Option<ModuleId>,
        supertype: ClassId,
        fault: SupertypeFault,
    },

    /// `message` is the first line of HotSpot's.
    Verify {
        site: Site,
        message: String,
    },

    /// `class` is the one that the reference names.
    NoField {
        class: ClassId,
        name: String,
        descriptor: String,
    },
    NoMethod {
        class: ClassId,
        name: String,
        descriptor: String,
    },
    /// Only a superclass has a constructor of this descriptor.
    InheritedConstructor {
        class: ClassId,
        descriptor: String,
    },
    InaccessibleClass {
        from: ClassId,
        class: ClassId,
    },
    InaccessibleField {
        from: ClassId,
        field: FieldId,
    },
    InaccessibleMethod {
        from: ClassId,
        method: MethodId,
    },
    FinalFieldWrite {
        from: MethodId,
        field: FieldId,
    },
    /// `setAccessible` on a member whose package is not open to the caller.
    NotOpen {
        from: ClassId,
        member: MemberId,
    },
    /// `invokevirtual` names an interface, or `invokeinterface` a class.
    WrongKindOfClass {
        class: ClassId,
    },
    /// A `Methodref` names an interface, or an `InterfaceMethodref` a class.
    WrongKindOfReference {
        class: ClassId,
        name: String,
        descriptor: String,
    },
    /// A static field is used as an instance field, or the reverse.
    WrongKindOfField {
        class: ClassId,
        field: FieldId,
    },
    /// A static method is called on an instance, or the reverse.
    WrongKindOfMethod {
        class: ClassId,
        method: MethodId,
        kind: Invoke,
    },
    Instantiation {
        class: ClassId,
    },
    /// The lambda factory was asked to implement a class.
    NotFunctional {
        class: ClassId,
    },

    /// `invokeinterface` on an object that does not implement the interface.
    NotImplemented {
        receiver: ClassId,
        interface: ClassId,
    },
    AbstractMethod {
        receiver: ClassId,
        resolved: MethodId,
        selected: Option<MethodId>,
    },
    ConflictingDefaults {
        receiver: ClassId,
        candidates: Vec<MethodId>,
        through_interface: bool,
    },
    /// `invokeinterface` selected a method that is not public.
    HiddenImplementation {
        receiver: ClassId,
        method: MethodId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SupertypeFault {
    ExtendsInterface,
    ImplementsClass,
    Final,
    Sealed,
    Inaccessible,
    OverridesFinal(MethodId),
}

/// The origins are those of the package's first class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SecurityFault {
    /// The first class's jar seals the package.
    Sealed(Origin),
    /// This class's jar seals it.
    SealedTooLate(Origin),
    Signers(Origin),
    StaleSignature,
}

impl From<Thrown> for Failure {
    fn from(thrown: Thrown) -> Failure {
        Failure(Arc::new(thrown))
    }
}

impl std::ops::Deref for Failure {
    type Target = Thrown;

    fn deref(&self) -> &Thrown {
        &self.0
    }
}

impl Thrown {
    /// This failure, then the one that it comes from, and so on.
    pub fn chain(&self) -> impl Iterator<Item = &Thrown> {
        std::iter::successors(Some(self), |thrown| match thrown {
            Thrown::InSupertype { cause, .. } | Thrown::InArray { cause, .. } | Thrown::InVerifier { cause, .. } => {
                Some(cause)
            }
            _ => None,
        })
    }

    /// Whether the very class that was asked for is absent, so that a lookup by name throws
    /// `ClassNotFoundException` and no error.
    pub fn is_absence(&self) -> bool {
        self.chain().all(|thrown| matches!(thrown, Thrown::NoClass { .. } | Thrown::InArray { .. }))
    }

    /// The failure that the others only pass on.
    pub fn root(&self) -> &Thrown {
        self.chain().last().unwrap_or(self)
    }

    /// The classes that cannot be loaded for want of a supertype, from the one that was asked for upward.
    pub fn subtypes(&self) -> impl Iterator<Item = &str> {
        self.chain().filter_map(|thrown| match thrown {
            Thrown::InSupertype { class, .. } => Some(class.as_str()),
            _ => None,
        })
    }

    /// The instruction that made the verifier load a class, if that is what failed.
    pub fn verifier_site(&self) -> Option<Site> {
        self.chain().find_map(|thrown| match thrown {
            Thrown::InVerifier { site, .. } => Some(*site),
            _ => None,
        })
    }

    /// The class that cannot be loaded for a fault of its own, if that is the root of this failure.
    pub fn unloadable(&self) -> Option<&str> {
        use Thrown as T;
        match self.root() {
            T::NoClass { name, .. }
            | T::WrongName { name, .. }
            | T::Format { name, .. }
            | T::Version { name, .. }
            | T::Circularity { name }
            | T::ProhibitedPackage { name, .. }
            | T::Security { name, .. }
            | T::BadSupertype { name, .. } => Some(name),
            _ => None,
        }
    }

    /// The binary name of the class at fault, with `#member` where a member is. `None` if we do not know.
    pub fn subject(&self, vm: &Vm) -> Option<String> {
        use Thrown as T;
        let of_class = |class: ClassId| dotted(&vm.element_of(class).name);
        let of_member = |class: ClassId, name: &str| format!("{}#{name}", of_class(class));
        let of_field = |field: FieldId| of_member(field.class, vm.field(field).name());
        let of_method = |method: MethodId| of_member(method.class, vm.method(method).name());
        Some(match *self.root() {
            T::BadSupertype { fault: SupertypeFault::OverridesFinal(method), .. }
            | T::InaccessibleMethod { method, .. }
            | T::WrongKindOfMethod { method, .. }
            | T::HiddenImplementation { method, .. }
            | T::NotOpen { member: MemberId::Method(method), .. } => of_method(method),
            T::InaccessibleField { field, .. }
            | T::FinalFieldWrite { field, .. }
            | T::WrongKindOfField { field, .. }
            | T::NotOpen { member: MemberId::Field(field), .. } => of_field(field),
            T::BadSupertype { supertype: class, .. }
            | T::InaccessibleClass { class, .. }
            | T::WrongKindOfClass { class }
            | T::WrongKindOfReference { class, .. }
            | T::Instantiation { class }
            | T::NotFunctional { class }
            | T::NotImplemented { receiver: class, .. } => of_class(class),
            T::Verify { site, .. } => of_class(site.method.class),
            T::NoField { class, ref name, .. } | T::NoMethod { class, ref name, .. } => of_member(class, name),
            T::InheritedConstructor { class, .. } => of_member(class, "<init>"),
            T::AbstractMethod { receiver, resolved, .. } => of_member(receiver, vm.method(resolved).name()),
            T::ConflictingDefaults { receiver, ref candidates, .. } => {
                of_member(receiver, vm.method(*candidates.first()?).name())
            }
            _ => dotted(self.unloadable()?),
        })
    }

    /// The class of the throwable, in internal form. `None` if we do not know.
    pub fn class_name(&self, release: u16) -> Option<&'static str> {
        use SupertypeFault::{Final, Inaccessible, OverridesFinal};
        use Thrown as T;
        Some(match self.root() {
            T::Unknown | T::InSupertype { .. } | T::InArray { .. } | T::InVerifier { .. } => return None,
            T::NoClass { .. } | T::WrongName { .. } => "java/lang/NoClassDefFoundError",
            T::Format { is_module: true, .. } => "java/lang/NoClassDefFoundError",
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
            T::NotFunctional { .. } => "java/lang/BootstrapMethodError",
            T::AbstractMethod { .. } => "java/lang/AbstractMethodError",
            T::ConflictingDefaults { through_interface: true, .. } if release < 25 => "java/lang/AbstractMethodError",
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
