//! Access control (JVMS 25 §5.4.4).

use crate::classfile::Flags;
use crate::vm::load::{LoaderId, Origin};
use crate::vm::{Class, ClassId, Failure, MemberId, Thrown, Vm};

impl Vm<'_> {
    pub fn can_access_class(&self, from: &Class, class: &Class) -> bool {
        if let Some(component) = class.component {
            return self.can_access_class(from, self.class(component));
        }
        if from.is_jdk() || class.is_array() || from.shares_package_with(class) {
            return true;
        }
        class.flags.is_public()
            && self.modules.reads(from.module, class.module)
            && class.module.is_none_or(|module| self.modules.exports(module, class.package(), from.module))
    }

    /// `named` is the class that the reference names, and `declaring` the one that has the member.
    pub fn can_access_member(&self, from: &Class, named: ClassId, declaring: &Class, flags: Flags) -> bool {
        if flags.is_public() || from.id == declaring.id {
            return true;
        }
        if flags.is_private() {
            return self.nest_host(from) == self.nest_host(declaring) || is_relaxed(from, declaring);
        }
        let as_subclass = || {
            self.is_subclass(from.id, declaring.id)
                && (flags.is_static() || self.is_subclass(from.id, named) || self.is_subclass(named, from.id))
        };
        from.shares_package_with(declaring) || flags.is_protected() && as_subclass() || is_relaxed(from, declaring)
    }

    /// Whether code in `caller` may call `setAccessible(true)` on a member (`AccessibleObject`).
    pub fn check_set_accessible(&self, caller: ClassId, member: MemberId) -> Result<(), Failure> {
        let (from, class) = (self.class(caller), self.class(member.class()));
        let Some(module) = class.module.filter(|_| !from.is_jdk()) else { return Ok(()) };
        let (_, flags) = self.member(member);
        let is_api = class.flags.is_public()
            && (flags.is_public() || flags.is_protected() && flags.is_static() && self.is_subclass(caller, class.id))
            && self.modules.exports(module, class.package(), from.module);
        if is_api || self.modules.opens(module, class.package(), from.module) {
            return Ok(());
        }
        Err(Thrown::NotOpen { from: caller, member }.into())
    }

    /// A class whose host cannot be loaded, or does not list it, is its own host.
    pub fn nest_host(&self, class: &Class) -> ClassId {
        *class.nest_host.get_or_init(|| {
            let host = class.file.nest_host().and_then(|name| self.load(class.loader, name).ok());
            let accepts =
                |host: &&Class| host.shares_package_with(class) && host.file.nest_members().contains(&&*class.name);
            host.map(|id| self.class(id)).filter(accepts).map_or(class.id, |host| host.id)
        })
    }
}

/// HotSpot skips access checks between two classes from before Java 5 that the application loader
/// took from one entry (`Reflection::can_relax_access_check_for`).
pub(super) fn is_relaxed(from: &Class, to: &Class) -> bool {
    let entry = |class: &Class| match class.origin {
        Origin::Path(LoaderId::APPLICATION, found) if class.file.version.major < 49 => Some(found.slot),
        _ => None,
    };
    entry(from).is_some() && entry(from) == entry(to)
}
