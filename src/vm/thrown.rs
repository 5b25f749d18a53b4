//! What loading or linking would throw, as facts. `wording` turns them into HotSpot's messages.

use std::sync::Arc;

use super::load::{LoaderId, ModuleId, Origin};
use super::{ClassId, FieldId, MemberId, MethodId, Site, Vm};
use crate::classfile::descriptor::dotted;
use crate::classfile::{Flags, Invoke, Version};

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
    /// JDK 8 wraps a linkage error of an `invokedynamic` in a `BootstrapMethodError`.
    InCallSite {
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
        misfit: Option<Misfit>,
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
        class: ClassId,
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
        /// The constant pool index of the method handle, if one makes the reference.
        handle: Option<u16>,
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
    /// The lambda factory refuses `class`.
    BadLambda {
        from: ClassId,
        class: ClassId,
        fault: LambdaFault,
    },
    /// The loaders of `from` and of the member each define `name`, which is in the member's descriptor.
    LoaderConstraint {
        from: ClassId,
        member: MemberId,
        name: String,
        /// Whether `from` overrides the member, or only refers to it.
        overrides: bool,
    },
    /// A cast to a class of the right name and the wrong loader.
    TwinCast {
        class: ClassId,
        target: ClassId,
    },

    /// `invokeinterface` on an object that does not implement the interface.
    NotImplemented {
        receiver: ClassId,
        interface: ClassId,
    },
    AbstractMethod {
        receiver: ClassId,
        named: ClassId,
        resolved: MethodId,
        selected: Option<MethodId>,
    },
    /// The receiver is a lambda of `interface` that `from` makes.
    AbstractInLambda {
        from: ClassId,
        interface: ClassId,
        resolved: MethodId,
    },
    /// `invokespecial` in `from` selects a method with no body.
    AbstractSuperCall {
        from: ClassId,
        class: ClassId,
        method: MethodId,
    },
    ConflictingDefaults {
        receiver: ClassId,
        resolved: MethodId,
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
    /// With the flags of the class that is not permitted.
    Sealed(Flags),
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

/// What the verifier refuses, where the fault lies in other classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Misfit {
    /// An object of `class` is used as a `wanted`.
    NotSubclass { class: ClassId, wanted: ClassId },
    /// A member that is protected in `owner` is used on an object that may be of another subclass.
    Protected { owner: ClassId },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LambdaFault {
    /// It is to be implemented, as the functional interface or as a marker.
    NotInterface {
        marker: bool,
    },
    Sealed,
    /// It is passed to the implementation method, as this argument or else as the receiver.
    NotSubtype {
        wanted: ClassId,
        argument: Option<usize>,
    },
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
            Thrown::InSupertype { cause, .. }
            | Thrown::InArray { cause, .. }
            | Thrown::InVerifier { cause, .. }
            | Thrown::InCallSite { cause } => Some(cause),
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
            | T::AbstractSuperCall { method, .. }
            | T::AbstractInLambda { resolved: method, .. }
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
            | T::BadLambda { class, .. }
            | T::TwinCast { target: class, .. }
            | T::NotImplemented { receiver: class, .. } => of_class(class),
            T::LoaderConstraint { ref name, .. } => dotted(name),
            T::Verify { site, .. } => of_class(site.method.class),
            T::NoField { class, ref name, .. } | T::NoMethod { class, ref name, .. } => of_member(class, name),
            T::InheritedConstructor { class, .. } => of_member(class, "<init>"),
            T::AbstractMethod { receiver, resolved, .. } | T::ConflictingDefaults { receiver, resolved, .. } => {
                of_member(receiver, vm.method(resolved).name())
            }

            _ => dotted(self.unloadable()?),
        })
    }
}
