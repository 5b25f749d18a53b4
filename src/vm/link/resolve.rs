//! Resolves symbolic references to classes, fields and methods (JVMS 25 §5.4.3.1 to §5.4.3.4).
//!
//! `Err` is what the JVM would throw. The first failing step decides which error that is.

use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::access::is_relaxed;
use crate::classfile::{Flags, MemberRef, NameAndType, RefKind, Signature};
use crate::vm::{Class, ClassId, Failure, Field, FieldId, MemberId, Method, MethodId, Thrown, Vm};

/// Marks a filled slot of `Class::resolved`. Below it are a member's index and a class's id.
const FILLED: u64 = 1 << 63;

impl Vm<'_> {
    /// §5.4.3.1, for the Class entry at `index` in the pool of `from`.
    #[inline]
    pub fn resolve_class(&self, from: &Class, index: u16) -> Result<ClassId, Failure> {
        let resolve = || Ok((self.resolve_name(from, from.file.pool.class(index).ok_or(Thrown::Unknown)?)?, 0));
        remember(from, index, resolve).map(|(class, _)| class)
    }

    /// Loads a class that `from` names, and checks that it may use it.
    pub fn resolve_name(&self, from: &Class, name: &str) -> Result<ClassId, Failure> {
        let class = self.class(self.load(from.loader, name)?);
        if !self.can_access_class(from, class) && !is_relaxed(from, class) {
            return Err(Thrown::InaccessibleClass { from: from.id, class: class.id }.into());
        }
        Ok(class.id)
    }

    /// §5.4.3.2.
    #[inline]
    pub fn resolve_field(&self, from: &Class, index: u16) -> Result<FieldId, Failure> {
        let resolve = || {
            let (reference, class) = self.resolve_owner(from, index)?;
            let Some(field) = self.look_up_field(class, reference.signature()) else {
                let (name, descriptor) = (reference.name.into(), reference.descriptor.into());
                return Err(Thrown::NoField { class, name, descriptor }.into());
            };
            if !self.can_access_member(from, class, field.class, field.flags()) {
                return Err(Thrown::InaccessibleField { from: from.id, field: field.id }.into());
            }
            self.constrain(from, MemberId::Field(field.id), reference.descriptor)?;
            Ok((field.id.class, field.id.index))
        };
        remember(from, index, resolve).map(|(class, index)| FieldId { class, index })
    }

    /// §5.4.3.3 and §5.4.3.4.
    #[inline]
    pub fn resolve_method(&self, from: &Class, index: u16) -> Result<MethodId, Failure> {
        let resolve = || {
            let (reference, class) = self.resolve_owner(from, index)?;
            let (name, descriptor) = (|| reference.name.to_owned(), || reference.descriptor.to_owned());
            if self.class(class).is_interface() != (reference.kind == RefKind::InterfaceMethod) && self.jdk.release > 8
            {
                return Err(Thrown::WrongKindOfReference {
                    class,
                    name: name(),
                    descriptor: descriptor(),
                    handle: None,
                }
                .into());
            }
            let Some(method) = self.look_up_method(class, reference.name_and_type()) else {
                return Err(Thrown::NoMethod { class, name: name(), descriptor: descriptor() }.into());
            };
            let is_array_clone = self.class(class).is_array() && reference.name == "clone";
            if !is_array_clone && !self.can_access_member(from, class, method.class, method.flags()) {
                return Err(Thrown::InaccessibleMethod { from: from.id, method: method.id }.into());
            }
            self.constrain(from, MemberId::Method(method.id), reference.descriptor)?;
            if reference.name == "<init>" && method.class.id != class {
                return Err(Thrown::InheritedConstructor { class, descriptor: descriptor() }.into());
            }
            Ok((method.id.class, method.id.index))
        };
        remember(from, index, resolve).map(|(class, index)| MethodId { class, index })
    }

    /// A member reference, and the class that it names. A failure of that class is the member's too.
    pub fn resolve_owner<'c>(&self, from: &'c Class, index: u16) -> Result<(MemberRef<'c>, ClassId), Failure> {
        let reference = from.file.pool.member(index).ok_or(Thrown::Unknown)?;
        Ok((reference, self.resolve_class(from, reference.class_index)?))
    }

    /// Field lookup: at each level, the superinterfaces are searched before the superclass.
    pub fn look_up_field(&self, class: ClassId, signature: Signature) -> Option<Field<'_>> {
        self.superclasses(class).find_map(|class| {
            let direct = class.interfaces.iter().map(|&id| self.class(id));
            let mut interfaces = direct.flat_map(|it| [&it.id].into_iter().chain(&it.all_interfaces));
            class.find_field(signature).or_else(|| interfaces.find_map(|&id| self.class(id).find_field(signature)))
        })
    }

    /// Method lookup, in a class or in an interface.
    pub fn look_up_method(&self, class: ClassId, wanted: NameAndType) -> Option<Method<'_>> {
        let (named, signature) = (self.class(class), wanted.into());
        // An interface has `Object`'s public instance methods, and no others.
        let is_inherited = |method: &Method| {
            !named.is_interface()
                || method.class.id == class
                || method.flags().is_public() && !method.flags().is_static()
        };
        let declared = self.superclasses(class).find_map(|class| class.find_method(signature)).filter(is_inherited);
        declared.or_else(|| signature_polymorphic(named, wanted.name)).or_else(|| {
            let candidates = self.maximally_specific(class, signature);
            candidates.iter().find(|method| !method.flags().is_abstract()).or(candidates.first()).copied()
        })
    }

    /// The maximally-specific superinterface methods (§5.4.3.3).
    pub fn maximally_specific(&self, class: ClassId, signature: Signature) -> SmallVec<[Method<'_>; 4]> {
        let declared = self.class(class).all_interfaces.iter().filter_map(|&id| self.class(id).find_method(signature));
        let all: SmallVec<[Method; 4]> =
            declared.filter(|method| !method.flags().is_private() && !method.flags().is_static()).collect();
        let is_hidden = |method: &Method| all.iter().any(|other| other.class.all_interfaces.contains(&method.class.id));
        all.iter().filter(|method| !is_hidden(method)).copied().collect()
    }
}

/// §2.9.3: such a method takes any descriptor.
fn signature_polymorphic<'a>(class: &'a Class, name: &str) -> Option<Method<'a>> {
    const MARK: u16 = Flags::NATIVE | Flags::VARARGS;
    if !matches!(&*class.name, "java/lang/invoke/MethodHandle" | "java/lang/invoke/VarHandle") {
        return None;
    }
    class.methods().find(|method| method.name() == name && method.flags().0 & MARK == MARK)
}

/// What the constant at `index` resolves to: a class, and the index of one of its members.
#[inline(always)]
pub(super) fn remember(
    from: &Class,
    index: u16,
    resolve: impl FnOnce() -> Result<(ClassId, u16), Failure>,
) -> Result<(ClassId, u16), Failure> {
    let number = from.file.pool.reference_number(index).ok_or(Thrown::Unknown)?;
    match from.resolved.get().map_or(0, |slots| slots[number].load(Ordering::Acquire)) {
        0 => resolve_first(from, number, resolve),
        packed => Ok((ClassId(packed as u32), (packed >> 32) as u16)),
    }
}

#[inline(never)]
fn resolve_first(
    from: &Class,
    number: usize,
    resolve: impl FnOnce() -> Result<(ClassId, u16), Failure>,
) -> Result<(ClassId, u16), Failure> {
    let (class, member) = resolve()?;
    let slots =
        from.resolved.get_or_init(|| (0..from.file.pool.reference_count()).map(|_| AtomicU64::new(0)).collect());
    slots[number].store(FILLED | u64::from(member) << 32 | u64::from(class.0), Ordering::Release);
    Ok((class, member))
}
