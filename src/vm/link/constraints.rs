//! Loading constraints (JVMS 25 §5.3.4): two loaders whose code meets must mean one class by a name.
//!
//! HotSpot notices a violation once both loaders have loaded the name, so where it throws depends on
//! the order. We report it where the constraint is imposed, which depends on the class path alone.

use crate::classfile::descriptor::{self, class_of, element_class};
use crate::vm::load::LoaderId;
use crate::vm::{Class, ClassId, Failure, MemberId, Thrown, Vm};

impl Vm<'_> {
    /// The constraints of a reference from `from` to a member with this descriptor (§5.4.3.2 to §5.4.3.4).
    #[inline]
    pub(super) fn constrain(&self, from: &Class, member: MemberId, descriptor: &str) -> Result<(), Failure> {
        match self.disputed_name(from, self.class(member.class()), descriptor) {
            Some(name) => Err(Thrown::LoaderConstraint { from: from.id, member, name, overrides: false }.into()),
            None => Ok(()),
        }
    }

    /// The constraints of the methods that a class overrides or implements (§5.4.2).
    pub(super) fn constrain_overrides(&self, class: &Class) -> Result<(), Failure> {
        if self.program.loaders.len() < 2 || class.is_interface() {
            return Ok(());
        }
        for inherited in self.supertypes(class.id).filter(|it| !it.is_jdk()).flat_map(Class::methods) {
            let declared = || self.superclasses(class.id).find_map(|it| it.find_method(inherited.signature()));
            let Some(method) = declared().filter(|it| !it.is_constructor() && self.overrides(*it, inherited)) else {
                continue;
            };
            if let Some(name) = self.disputed_name(method.class, inherited.class, inherited.descriptor()) {
                let member = MemberId::Method(inherited.id);
                return Err(Thrown::LoaderConstraint { from: method.class.id, member, name, overrides: true }.into());
            }
        }
        Ok(())
    }

    /// Whether a cast of an instance of `class` fails only because two loaders define the target's name.
    pub fn check_twin_cast(&self, class: ClassId, target: ClassId) -> Result<(), Failure> {
        let name = &self.class(target).name;
        match !self.is_subtype(class, target) && self.supertypes(class).any(|supertype| supertype.name == *name) {
            true => Err(Thrown::TwinCast { class, target }.into()),
            false => Ok(()),
        }
    }

    /// Every loader asks the JDK first, so only two of the program's loaders can disagree.
    #[inline]
    fn disputed_name(&self, one: &Class, other: &Class, descriptor: &str) -> Option<String> {
        if one.loader == other.loader || one.is_jdk() || other.is_jdk() {
            return None;
        }
        let of_field = (!descriptor.starts_with('(')).then_some(descriptor);
        let of_method = descriptor::types(descriptor).filter(|_| of_field.is_none());
        let mut names = of_method.chain(of_field).filter_map(class_of).filter_map(element_class);
        let definer = |loader: LoaderId, name| self.locate(loader, name).map(|(definer, _)| definer);
        let is_disputed =
            |name| definer(one.loader, name).zip(definer(other.loader, name)).is_some_and(|(a, b)| a != b);
        names.find(|name| is_disputed(name)).map(str::to_owned)
    }
}
