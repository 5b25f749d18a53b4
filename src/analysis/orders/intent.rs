//! Tells code that counts on a field's default from code that is surprised by it.

use crate::analysis::NULL_TESTS;
use crate::analysis::flow::{Flow, NoFacts, Step, Value};
use crate::classfile::{Instruction, Shuffle};
use crate::vm::init::{Known, Shown};
use crate::vm::link::Resolved;
use crate::vm::{FieldId, Method, MethodId, Site, Vm};

/// How many getters a value is followed through.
const GETTERS: usize = 3;

/// Parts of the names of flags that say how far initialization has come. Such a flag is meant to be
/// read while it is false, and nothing in a class file tells it from a setting.
const PHASES: &[&str] = &[
    "init", "ready", "loaded", "done", "finish", "complete", "started", "booted", "sealed", "frozen", "locked",
    "closed", "setup", "created", "built",
];

/// What becomes of the value that an instruction pushes.
struct Uses<'a> {
    flow: Flow<'a>,
    pc: u16,
}

impl<'a> Uses<'a> {
    /// In the first method on the stack that does more than return it.
    fn of(vm: &'a Vm, stack: &[Site]) -> Option<Uses<'a>> {
        let uses = |site: &Site| Some(Uses { flow: Flow::of(vm.method(site.method), &NoFacts)?, pc: site.pc });
        stack
            .iter()
            .take(GETTERS + 1)
            .map_while(uses)
            .find(|uses| !uses.are_all(|it| matches!(it, Instruction::Return(_))))
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.flow.uses_of(Value::Result(self.pc)).filter(|step| !matches!(step.instruction, Instruction::CheckCast(_)))
    }

    fn are_all(&self, test: impl Fn(Instruction) -> bool) -> bool {
        self.steps().next().is_some() && self.steps().all(|step| test(step.instruction))
    }

    fn is_null_guard(&self) -> bool {
        let is_test = |step: &Step| match step.instruction {
            Instruction::IfNull(..) | Instruction::InstanceOf(_) => true,
            _ => self.flow.member(step).is_some_and(|callee| NULL_TESTS.contains(&callee.name)),
        };
        self.steps().any(is_test) || self.are_all(|it| matches!(it, Instruction::IfSame(..)))
    }

    fn is_flag_test(&self) -> bool {
        self.are_all(|it| matches!(it, Instruction::If(..)))
    }

    /// It is read only to make its class initialize.
    fn is_dropped(&self) -> bool {
        let is_loaded =
            |local| self.flow.steps().any(|it| matches!(it.instruction, Instruction::Load(_, it) if it == local));
        match self.flow.steps().find(|step| step.pc > self.pc).map(|step| step.instruction) {
            Some(Instruction::Shuffle(Shuffle::Pop | Shuffle::Pop2)) => true,
            Some(Instruction::Store(_, local)) => !is_loaded(local),
            _ => false,
        }
    }

    /// Whether one side of a branch on it can only throw.
    fn guards_a_throw(&self) -> bool {
        let only_throws = |pc| only_throws(&self.flow, pc);
        self.steps().any(|branch| {
            let next = self.flow.steps().find(|step| step.pc > branch.pc).map(|step| step.pc);
            branch
                .instruction
                .targets(self.flow.code.bytes)
                .any(|target| only_throws(target) || next.is_some_and(only_throws))
        })
    }

    /// Whether it goes into an instance field that the initializer of `class` sets again by hand.
    fn is_patched_by(&self, initializer: Option<Method>) -> bool {
        let Some(initializer) = initializer else { return false };
        let patches = || initializer.code().into_iter().flat_map(|code| code.instructions());
        let is_patched = |name| patches().any(|(_, it)| stored_field(initializer, it) == Some(name));
        self.are_all(|it| stored_field(self.flow.method, it).is_some_and(is_patched))
    }
}

fn stored_field<'a>(method: Method<'a>, instruction: Instruction) -> Option<&'a str> {
    let Instruction::PutField(index) = instruction else { return None };
    Some(method.class.file.pool.member(index)?.name)
}

/// Whether the read at the top of `stack` is prepared to come before `field` is assigned `value`.
pub(super) fn expects_default(vm: &Vm, stack: &[Site], field: FieldId, value: &Shown) -> bool {
    let Some(uses) = Uses::of(vm, stack) else { return false };
    let field = vm.field(field);
    if uses.is_flag_test() {
        let name = field.name().to_lowercase().replace('_', "");
        let is_phase = field.descriptor() == "Z" && PHASES.iter().any(|phase| name.contains(phase));
        // A flag that we cannot work out, such as one for debugging, is most likely false anyway.
        return is_phase || value.known.is_none() || uses.guards_a_throw();
    }
    uses.is_null_guard() || uses.is_dropped() || uses.is_patched_by(field.class.initializer())
}

pub(super) fn is_only_tested(vm: &Vm, stack: &[Site]) -> bool {
    Uses::of(vm, stack).is_some_and(|uses| uses.is_null_guard() || uses.is_flag_test() || uses.is_dropped())
}

pub(super) fn guards_a_throw(vm: &Vm, read: Site) -> bool {
    Uses::of(vm, &[read]).is_some_and(|uses| uses.guards_a_throw())
}

/// Whether some frame is past the point from which it could return: it is making an exception.
pub(super) fn is_bound_to_throw(vm: &Vm, stack: &[Site]) -> bool {
    stack.iter().any(|site| Flow::of(vm.method(site.method), &NoFacts).is_some_and(|flow| only_throws(&flow, site.pc)))
}

fn only_throws(flow: &Flow, pc: u16) -> bool {
    !flow.after(pc, |_| false).iter().any(|step| matches!(step.instruction, Instruction::Return(_)))
}

/// Whether two values that look alike are alike.
pub(super) fn is_literal(value: &Shown) -> bool {
    value.known.as_ref().is_some_and(|known| !matches!(known, Known::Object(_)))
}

fn accesses(vm: &Vm, method: Method, instruction: Instruction, field: FieldId) -> bool {
    vm.link_instruction(method, instruction).is_ok_and(|it| matches!(it.resolved, Resolved::Field(it) if it == field))
}

pub(super) fn reads(vm: &Vm, method: MethodId, field: FieldId) -> bool {
    let method = vm.method(method);
    let mut instructions = method.code().into_iter().flat_map(|code| code.instructions());
    instructions.any(|(_, it)| matches!(it, Instruction::GetStatic(_)) && accesses(vm, method, it, field))
}

/// Where a field's class first assigns it.
pub(super) fn assignment_of(vm: &Vm, field: FieldId) -> Option<Site> {
    let method = vm.class(field.class).initializer()?;
    let assigns = |it: Instruction| matches!(it, Instruction::PutStatic(_)) && accesses(vm, method, it, field);
    method.code()?.instructions().find(|it| assigns(it.1)).map(|(pc, _)| Site { method: method.id, pc })
}

/// A `putstatic` in a `<clinit>`, with the expression that gives it its value.
pub(super) struct Assignment {
    /// Where the expression starts; 0 if that is not known.
    pub start: u16,
    pub reads_field: bool,
    pub is_unconditional: bool,
    is_in_block: bool,
}

impl Assignment {
    pub fn at(vm: &Vm, field: FieldId, site: Site) -> Option<Assignment> {
        let flow = Flow::of(vm.method(site.method), &NoFacts)?;
        let step = flow.step(site.pc)?;
        let (mut start, mut pending) = (site.pc, step.operands.to_vec());
        while let Some(value) = pending.pop() {
            match flow.source_of(value) {
                Some(source) if source.pc < start => {
                    start = source.pc;
                    pending.extend(source.operands.iter().rev());
                }
                None if value == Value::Unknown => start = 0,
                _ => {}
            }
        }
        let mut expression = flow.steps().filter(|it| (start..site.pc).contains(&it.pc)).map(|it| it.instruction);
        // javac gives the `return` the line of the brace that closes the last block.
        let next = flow.steps().find(|it| it.pc > site.pc)?;
        let ends_block =
            next.instruction == Instruction::Return(None) && flow.code.line_at(next.pc) > flow.code.line_at(site.pc);
        Some(Assignment {
            start,
            reads_field: expression
                .any(|it| matches!(it, Instruction::GetStatic(_)) && accesses(vm, flow.method, it, field)),
            is_unconditional: flow.is_on_every_path(site.pc),
            is_in_block: ends_block || flow.code.handlers().any(|handler| handler.covers(site.pc)),
        })
    }

    /// Whether it could be the `= value` of the field's declaration. A class file does not say.
    pub fn may_be_declaration(&self) -> bool {
        self.is_unconditional && !self.reads_field && !self.is_in_block
    }
}
