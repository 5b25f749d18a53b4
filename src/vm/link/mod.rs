//! Linking (JVMS 25 §5.4): verification, resolution, access control and method selection.

mod access;
mod call_site;
mod constraints;
mod instruction;
mod lambda;
mod resolve;
mod select;
mod verify;

pub use call_site::{CallSite, Handle};
pub use instruction::{Linkage, Resolved};
pub use lambda::Lambda;
pub use verify::Absent;

use std::sync::PoisonError;

use super::{ClassId, Failure, Vm};

impl Vm<'_> {
    /// Verifies a class, after its superclass and its interfaces. A failure is final.
    pub fn link(&self, id: ClassId) -> Result<(), Failure> {
        let class = self.class(id);
        if class.is_jdk() {
            return Ok(());
        }
        let link = || {
            let set_aside = class.set_aside.lock().unwrap_or_else(PoisonError::into_inner).take();
            class.superclass.iter().chain(&class.interfaces).try_for_each(|&supertype| self.link(supertype))?;
            self.verify(class, set_aside.as_ref().unwrap_or(&class.file))?;
            self.constrain_overrides(class)
        };
        class.linked.get_or_init(link).clone()
    }
}
