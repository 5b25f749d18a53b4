//! Recognizes a probe for a member that cannot be answered, such as one on the class of an unknown object.

use super::guards::Guards;
use super::members::{MemberKind, Members};
use crate::analysis::flow::Arguments;
use crate::classfile::Instruction;
use crate::vm::link::Resolved;
use crate::vm::{Failure, Method, Site, Thrown, Vm};

/// How many calls below the guarded method the members may be listed.
const MAX_CALL_DEPTH: u8 = 2;

pub enum Probe {
    Fails,
    /// It passes if it goes by the name alone, as another member has that.
    MayPass,
}

impl Guards<'_> {
    /// The probe that `site` depends on, if its method seeks the absent member by name and then branches.
    pub fn probe_at(&self, site: Site, failure: &Failure) -> Option<Probe> {
        let (vm, method) = (self.vm, self.vm.method(site.method));
        let (kind, class, name) = match failure.root() {
            Thrown::NoField { class, name, .. } => (MemberKind::Field, *class, name),
            Thrown::NoMethod { class, name, .. } => (MemberKind::Method, *class, name),
            _ => return None,
        };
        // The name may stand in a lambda, which is another method of the class.
        let pool = &method.class.file.pool;
        (1..pool.count()).find(|&index| pool.string(index) == Some(name))?;
        if !lists(vm, method, kind, MAX_CALL_DEPTH)
            || !self.conditions.flow(site.method, &Arguments::new())?.can_avoid(site.pc)
        {
            return None;
        }
        let has_namesake = vm.supertypes(class).any(|class| match kind {
            MemberKind::Field => class.fields().any(|it| it.name() == name),
            _ => class.methods().any(|it| it.name() == name),
        });
        Some(if has_namesake { Probe::MayPass } else { Probe::Fails })
    }
}

fn lists(vm: &Vm, method: Method, kind: MemberKind, calls: u8) -> bool {
    let calls_made = method.code().into_iter().flat_map(|code| code.references());
    calls_made.filter(|(_, instruction)| matches!(instruction, Instruction::Invoke(..))).any(|(_, call)| {
        let Ok(Resolved::Method(callee)) = vm.link_instruction(method, call).map(|it| it.resolved) else {
            return false;
        };
        let callee = vm.method(callee);
        match &*callee.class.name {
            "java/lang/Class" => Members::listed_by(callee.name()).is_some_and(|members| members.kind == kind),
            "java/lang/invoke/MethodHandles$Lookup" => callee.name().starts_with("find"),
            _ => calls > 0 && !callee.class.is_jdk() && lists(vm, callee, kind, calls - 1),
        }
    })
}
