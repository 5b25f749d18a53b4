//! A loaded class, its members, and questions about the hierarchy.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};

use super::load::{LoaderId, ModuleId, Origin};
use super::{Failure, Vm};
use crate::classfile::descriptor::package_of;
use crate::classfile::{Annotation, ClassFile, Code, Fingerprint, Flags, Member, NameAndType, Role, Signature};

/// A name and a defining loader (JVMS 25 §5.3).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassId(pub(super) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodId {
    pub class: ClassId,
    pub index: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldId {
    pub class: ClassId,
    pub index: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemberId {
    Field(FieldId),
    /// A constructor too.
    Method(MethodId),
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub method: MethodId,
    pub pc: u16,
}

/// A class, an interface or an array class.
///
/// The fields keep this order, so that what most questions need lies together at the end, beside
/// the mark that `Vm::classes` keeps for each entry.
#[repr(C)]
pub struct Class {
    /// In internal form; a descriptor for an array class.
    pub name: Box<str>,
    pub interfaces: Box<[ClassId]>,
    /// The methods that no subclass may override.
    pub(super) final_methods: Box<[u16]>,
    /// In a sweep, the whole file until it is verified.
    pub(super) set_aside: Mutex<Option<Arc<ClassFile>>>,
    pub(super) nest_host: OnceLock<ClassId>,
    /// What each reference in the constant pool has resolved to.
    pub(super) resolved: OnceLock<Box<[AtomicU64]>>,
    pub(super) linked: OnceLock<Result<(), Failure>>,
    /// Direct or not, those of superclasses included.
    pub all_interfaces: Box<[ClassId]>,
    /// The component type of an array of references.
    pub component: Option<ClassId>,
    pub superclass: Option<ClassId>,
    /// Those of its name and of its package's.
    pub(super) fingerprint: Fingerprint,
    pub(super) package: Fingerprint,
    /// Empty for an array class.
    pub file: Arc<ClassFile>,
    pub origin: Origin,
    pub id: ClassId,
    /// `None` for the loader's unnamed module.
    pub module: Option<ModuleId>,
    pub(super) initializer: Option<u16>,
    pub flags: Flags,
    pub loader: LoaderId,
    /// The length of the longest chain of supertypes above it.
    pub(super) depth: u16,
    pub(super) is_array: bool,
    /// Whether it is the user's own code.
    pub own: bool,
    /// Whether it is own code that may set a system property. Found out while its file is at hand.
    pub(super) sets_properties: bool,
}

#[derive(Clone, Copy)]
pub struct Method<'a> {
    pub id: MethodId,
    pub class: &'a Class,
    pub member: &'a Member,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub id: FieldId,
    pub class: &'a Class,
    pub member: &'a Member,
}

impl ClassId {
    /// Ids are dense, so they can index a table.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl MemberId {
    pub fn class(self) -> ClassId {
        match self {
            MemberId::Field(field) => field.class,
            MemberId::Method(method) => method.class,
        }
    }
}

impl Class {
    pub fn is_interface(&self) -> bool {
        self.flags.is_interface()
    }

    pub fn is_array(&self) -> bool {
        self.is_array
    }

    pub fn is_jdk(&self) -> bool {
        self.origin.is_jdk()
    }

    pub fn package(&self) -> &str {
        package_of(&self.name)
    }

    /// Whether the two are in one run-time package (§5.3).
    pub fn shares_package_with(&self, other: &Class) -> bool {
        self.loader == other.loader && self.package == other.package
    }

    #[inline]
    pub fn method(&self, index: u16) -> Method<'_> {
        Method { id: MethodId { class: self.id, index }, class: self, member: &self.file.methods[usize::from(index)] }
    }

    #[inline]
    pub fn field(&self, index: u16) -> Field<'_> {
        Field { id: FieldId { class: self.id, index }, class: self, member: &self.file.fields[usize::from(index)] }
    }

    pub fn methods(&self) -> impl Iterator<Item = Method<'_>> {
        (0..self.file.methods.len() as u16).map(|index| self.method(index))
    }

    pub fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        (0..self.file.fields.len() as u16).map(|index| self.field(index))
    }

    /// A method that this class itself declares.
    pub fn find_method(&self, signature: Signature) -> Option<Method<'_>> {
        self.file.find_method(signature).map(|index| self.method(index))
    }

    /// A field that this class itself declares.
    pub fn find_field(&self, signature: Signature) -> Option<Field<'_>> {
        self.file.find_field(signature).map(|index| self.field(index))
    }

    /// The class initialization method (§2.9.2).
    pub fn initializer(&self) -> Option<Method<'_>> {
        self.initializer.map(|index| self.method(index))
    }

    /// Whether source code can name it only inside its outer class: it is private, local or anonymous.
    pub fn is_confined(&self) -> bool {
        self.file.nesting().is_some_and(|nesting| nesting.flags.is_private() || nesting.outer.is_none())
    }

    /// Whether an interface is initialized along with the classes that implement it (§5.5, step 7).
    pub fn declares_default_method(&self) -> bool {
        self.file.methods.iter().any(|method| !method.flags.is_abstract() && !method.flags.is_static())
    }
}

macro_rules! member_accessors {
    ($view:ident) => {
        impl<'a> $view<'a> {
            pub fn name(&self) -> &'a str {
                self.class.file.name_of(self.member)
            }

            pub fn descriptor(&self) -> &'a str {
                self.class.file.descriptor_of(self.member)
            }

            pub fn signature(&self) -> Signature {
                self.member.signature
            }

            pub fn name_and_type(&self) -> NameAndType<'a> {
                NameAndType { name: self.name(), descriptor: self.descriptor() }
            }

            pub fn annotations(&self) -> Vec<Annotation<'a>> {
                self.class.file.annotations_of(self.member)
            }

            pub fn flags(&self) -> Flags {
                self.member.flags
            }
        }
    };
}

member_accessors!(Method);
member_accessors!(Field);

impl<'a> Method<'a> {
    pub fn is_constructor(&self) -> bool {
        self.member.role == Role::Constructor
    }

    /// Whether a call of it goes by the class of its receiver.
    pub fn is_virtual(&self) -> bool {
        !self.flags().is_static() && !self.flags().is_private() && !self.is_constructor()
    }

    #[inline(always)]
    pub fn code(&self) -> Option<Code<'a>> {
        self.class.file.code(self.member)
    }
}

impl Vm<'_> {
    /// The class itself, then each superclass up to `Object`.
    pub fn superclasses(&self, class: ClassId) -> impl Iterator<Item = &Class> {
        std::iter::successors(Some(self.class(class)), |class| Some(self.class(class.superclass?)))
    }

    /// The class itself, its superclasses, and then all of its interfaces.
    pub fn supertypes(&self, class: ClassId) -> impl Iterator<Item = &Class> {
        self.superclasses(class).chain(self.class(class).all_interfaces.iter().map(|&interface| self.class(interface)))
    }

    /// The supertypes that are initialized along with a class, the nearest superclass first (§5.5, step 7).
    pub fn initialized_before(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        let supertypes = self.supertypes(class).skip(1).take_while(move |_| !self.class(class).is_interface());
        supertypes.filter(|it| !it.is_interface() || it.declares_default_method()).map(|it| it.id)
    }

    /// The class itself, or the class of its elements if it is an array of references.
    pub fn element_of(&self, class: ClassId) -> &Class {
        self.class(class).component.map_or(self.class(class), |component| self.element_of(component))
    }

    /// True for the class itself too. Interfaces play no part.
    pub fn is_subclass(&self, class: ClassId, of: ClassId) -> bool {
        self.superclasses(class).any(|class| class.id == of)
    }

    /// What `checkcast` and `instanceof` ask (§6.5).
    pub fn is_subtype(&self, class: ClassId, of: ClassId) -> bool {
        let (source, target) = (self.class(class), self.class(of));
        match (source.component, target.component) {
            _ if class == of => true,
            (Some(source), Some(target)) => self.is_subtype(source, target),
            _ if target.is_interface() => source.all_interfaces.contains(&of),
            _ => self.is_subclass(class, of),
        }
    }
}
