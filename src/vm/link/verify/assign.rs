//! Assignability (JVMS 25 §4.10.1.2): the only reason for which the verifier loads a class.

use super::join::Purpose;
use super::types::Type;
use super::{Absent, Checked, Stop, Verifier};
use crate::vm::{ClassId, Misfit, Thrown};

impl Verifier<'_> {
    #[inline]
    pub(super) fn is_assignable(&mut self, from: Type, to: Type) -> Checked<bool> {
        if from == to || to == Type::TOP {
            return Ok(true);
        }
        self.is_reference_assignable(from, to, false)
    }

    /// HotSpot loads the target first, and spares the source if the target is an interface.
    /// In a check of protected access, `Object` does not pass for an interface.
    pub(super) fn is_reference_assignable(&mut self, from: Type, to: Type, protected: bool) -> Checked<bool> {
        if self.inferring {
            return Ok(self.join(from, to, Purpose::Assign)? == to);
        }
        if !from.is_reference() || !to.is_reference() {
            return Ok(from == to);
        }
        if from == to || from == Type::NULL || to == Type::OBJECT {
            return Ok(true);
        }
        if !to.is_class() {
            let both_arrays = from.is_array() && to.is_array();
            return Ok(both_arrays && self.is_reference_assignable(from.component(), to.component(), protected)?);
        }
        let Some(target) = self.load(to)? else { return Ok(true) };
        if self.vm.class(target).is_interface() && !(protected && from == Type::OBJECT) {
            self.note_if_unimplemented(from, target);
            return Ok(!from.is_array() || to.is_array_interface() || self.vm.jdk.release == 8);
        }
        Ok(from.is_class() && self.load(from)?.is_none_or(|source| self.check_subclass(source, target)))
    }

    pub(super) fn check_subclass(&mut self, class: ClassId, wanted: ClassId) -> bool {
        let fits = self.vm.is_subclass(class, wanted);
        if !fits {
            self.misfits.push((self.site, Misfit::NotSubclass { class, wanted }));
        }
        fits
    }

    /// Any class passes for any interface, which leaves the check to `invokeinterface`. Only own code is noted.
    pub(super) fn note_if_unimplemented(&mut self, class: Type, interface: ClassId) {
        if self.class.own && self.vm.sweep.is_none() && class.is_class() && class != Type::OBJECT {
            let (name, loaded) = *self.types.entry(class);
            let class = loaded.or_else(|| self.vm.load(self.class.loader, name).ok());
            if class.is_some_and(|class| !self.vm.is_subtype(class, interface)) {
                self.vm.unproven.entry(self.class.id).or_default().insert(self.site.method.index);
            }
        }
    }

    /// `None` where verification goes on without the class: the host supplies it, or absent classes
    /// are being listed.
    pub(super) fn load(&mut self, class: Type) -> Checked<Option<ClassId>> {
        let (name, loaded) = self.types.entry(class);
        if loaded.is_some() {
            return Ok(*loaded);
        }
        match (self.vm.load(self.class.loader, name), &mut self.absent) {
            (Ok(id), listing) => {
                *loaded = Some(id);
                if listing.is_some() {
                    self.loaded.push((id, self.site));
                }
            }
            (Err(cause), _) if *cause.root() == Thrown::Unknown => {}
            (Err(cause), None) => return Err(Stop::Unloadable(cause).into()),
            (Err(_), Some(absent)) if absent.iter().any(|known| known.name == *name) => {}
            (Err(cause), Some(absent)) => absent.push(Absent { name: (*name).into(), site: self.site, cause }),
        }
        Ok(*loaded)
    }
}
