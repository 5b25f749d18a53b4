//! Runs a method on unknown arguments, to see which of its instructions some path gets to.

use rustc_hash::FxHashSet;

use super::explore::Nesting;
use super::machine::{Machine, Step, Stop};
use super::natives::Call;
use super::step::is_watched;
use super::value::{Ref, UNKNOWN};
use super::{Initializers, Trial};
use crate::classfile::{Instruction, Invoke, Role, descriptor};
use crate::vm::{Method, MethodId, Site};

impl Initializers<'_> {
    /// The offsets that may be got to; `None` unless each path was run to its end. A handler that
    /// cannot return is entered only by a throw that is known, so this tells nothing of the code in one.
    pub fn visited(&self, method: Method) -> Option<FxHashSet<u16>> {
        let unwatched = method.code()?.instructions().filter(|&(_, instruction)| !is_watched(instruction));
        let (class, mut visited) = (method.class.id, FxHashSet::from_iter(unwatched.map(|(pc, _)| pc)));
        for other_stand_ins in [false, true] {
            let context = self.context(other_stand_ins)?;
            let trial = Trial { traced: Some(method.id), other_stand_ins, ..Trial::default() };
            let call = |machine: &mut Machine| {
                let result = machine.call_on_unknowns(method.id);
                machine.visited_until(result)
            };
            let initialize = |machine: &mut Machine, result| machine.visited_until(result);
            let paths = context.with_detours(class, |top: &Nesting| match method.member.role {
                Role::Initializer => context.start_at(class, &trial, (top, 0), false, initialize, Option::is_none),
                _ => context.explore(class, &trial, top, call, Option::is_none),
            });
            // In a cycle, another order may take another path.
            let paths = paths.filter(|paths| paths.cycle.len() <= 1)?;
            paths.ends.into_iter().try_for_each(|end| end.map(|offsets| visited.extend(offsets)))?;
            if !paths.used_stand_ins {
                break;
            }
        }
        Some(visited)
    }
}

impl Machine<'_> {
    #[cold]
    pub(super) fn visit(&mut self, pc: u16) {
        self.visited.insert(pc);
    }

    fn call_on_unknowns(&mut self, method: MethodId) -> Step<()> {
        let method = self.vm.method(method);
        let count = descriptor::parameters(method.descriptor()).count() + usize::from(!method.flags().is_static());
        self.initialize(method.class.id)?;
        self.proceed(&Call { method, arguments: smallvec::smallvec![UNKNOWN; count] }).map(drop)
    }

    /// Only own code's `throw` ends a path. Any other is a fault, behind which the path goes on once it is mended.
    fn visited_until(&mut self, result: Step<()>) -> Option<FxHashSet<u16>> {
        let has_ended = match result {
            Ok(()) => true,
            Err(Stop::Throw(thrown)) => self.is_own_exception(thrown),
            Err(_) => false,
        };
        (has_ended && self.limit.is_none()).then(|| std::mem::take(&mut self.visited))
    }

    fn is_own_exception(&self, thrown: Ref) -> bool {
        let constructs = |&Site { method, pc }: &Site| {
            let made_by = self.vm.method(method).code().and_then(|code| code.decode(pc).ok());
            self.vm.class(method.class).own && matches!(made_by, Some((Instruction::Invoke(Invoke::Special, _), _)))
        };
        let made_at = self.throwables.0.get(&thrown).and_then(|story| story.trace.first());
        made_at.is_some_and(constructs) && !self.is_a(self.object(thrown).class, "java/lang/Error")
    }
}
