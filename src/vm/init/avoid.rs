//! Runs a method on unknown arguments, to show that none of its paths gets to an instruction.

use super::machine::{Machine, Stop};
use super::natives::Call;
use super::value::UNKNOWN;
use super::{Initializers, Outcome, Trial, remember};
use crate::classfile::{Instruction, Invoke, Role, descriptor};
use crate::vm::{MethodId, Site};

impl Initializers<'_> {
    /// True only if each path was run to its end. A handler that cannot return is entered only by a
    /// throw that is known, so this tells nothing of the code in one.
    pub fn is_avoided(&self, site: Site) -> bool {
        let method = self.vm.method(site.method);
        // `Some` if it is avoided, with whether a stand-in played a part.
        let in_world = |other_stand_ins| {
            let (class, trial) = (method.class.id, Trial { goal: Some(site), other_stand_ins, ..Trial::default() });
            if method.member.role == Role::Initializer {
                let run = self.run(class, &trial);
                let completes = run.paths.iter().all(|path| matches!(path.outcome, Outcome::Completed));
                return (completes && run.cycle.is_empty()).then_some(run.used_stand_ins);
            }
            let context = self.context(other_stand_ins)?;
            let ends = |machine: &mut Machine| machine.runs_to_its_end(site.method);
            let paths = context.with_detours(class, |top| context.explore(class, &trial, top, ends, |ends| !ends))?;
            (!paths.ends.contains(&false)).then_some(paths.used_stand_ins)
        };
        remember(&self.avoided, &site, || in_world(false).is_some_and(|again| !again || in_world(true).is_some()))
    }
}

impl Machine<'_> {
    /// Only own code's `throw` is an end. Any other throw is a fault, behind which the path goes on once it is mended.
    fn runs_to_its_end(&mut self, method: MethodId) -> bool {
        let method = self.vm.method(method);
        let count = descriptor::parameters(method.descriptor()).count() + usize::from(!method.flags().is_static());
        let call = Call { method, arguments: smallvec::smallvec![UNKNOWN; count] };
        match self.initialize(method.class.id).and_then(|()| self.proceed(&call)) {
            Ok(_) => true,
            Err(Stop::Throw(thrown)) => {
                let is_new = |&Site { method, pc }: &Site| {
                    let made_by = self.vm.method(method).code().and_then(|code| code.decode(pc).ok());
                    self.vm.class(method.class).own
                        && matches!(made_by, Some((Instruction::Invoke(Invoke::Special, _), _)))
                };
                let made_at = self.throwables.0.get(&thrown).and_then(|story| story.trace.first());
                made_at.is_some_and(is_new) && !self.is_a(self.object(thrown).class, "java/lang/Error")
            }
            Err(_) => false,
        }
    }
}
