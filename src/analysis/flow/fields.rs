//! The value of a field that the interpreter cannot vouch for, from all that its class assigns to it.

use super::conditions::{Call, MAX_CALL_DEPTH};
use super::values::agreed;
use super::{Facts, Flow, Step, Value, class_name_in};
use crate::classfile::{Instruction, Kind, descriptor};
use crate::vm::init::Known;
use crate::vm::{Field, Method, MethodId, Vm};

impl Call<'_, '_> {
    /// What a field holds if it is final, or keeps a probe's answer, and each assignment gives it the same.
    pub(super) fn assigned(&self, flow: &Flow, step: &Step) -> Option<Known> {
        let is_boxed = flow.member(step)?.name == "booleanValue";
        let read = if is_boxed { flow.source_of(*step.operands.first()?)? } else { step };
        let (Instruction::GetField(index) | Instruction::GetStatic(index)) = read.instruction else { return None };
        let field = self.vm.field(self.vm.resolve_field(flow.method.class, index).ok()?);
        if field.class.is_jdk() || self.depth >= MAX_CALL_DEPTH {
            return None;
        }
        // What a final static holds is for the interpreter to say, but for which constant of an enum it is.
        let is_enum = || {
            descriptor::class_of(field.descriptor())
                .and_then(|name| self.vm.load(field.class.loader, name).ok())
                .is_some_and(|it| self.vm.class(it).flags.is_enum())
        };
        if field.flags().is_final() && field.flags().is_static() && !is_enum() {
            return None;
        }
        let writers = self.conditions.writers(field.id)?;
        if field.flags().is_final() && writers.contains(&flow.method.id) {
            return None;
        }

        let flows = writers.iter().map(|&writer| self.conditions.flow_at_depth(writer, &Vec::new(), self.depth + 1));
        let flows = flows.collect::<Option<Vec<_>>>()?;
        let call = self.conditions.call(&[], self.depth + 1);
        let steps = flows.iter().flat_map(|flow| flow.steps().map(move |step| (flow, step)));
        let written = steps.filter(|(flow, step)| writes(flow.method, step.instruction, field)).map(|(flow, step)| {
            let value = *step.operands.last()?;
            if is_boxed { call.unboxed(flow, value) } else { call.known(flow, value) }
        });
        let default = match descriptor::kind(field.descriptor())? {
            Kind::Int => Some(Known::Int(0)),
            Kind::Reference => Some(Known::Null),
            _ => None,
        };
        agreed((!field.flags().is_final() && !is_boxed).then_some(default).into_iter().chain(written))
    }

    fn unboxed(&self, flow: &Flow, boxed: Value) -> Option<Known> {
        match flow.result_of(boxed)? {
            ("valueOf", call) => self.known(flow, *call.operands.first()?).filter(|it| matches!(it, Known::Int(_))),
            (name @ ("TRUE" | "FALSE"), _) => Some(Known::Int((name == "TRUE").into())),
            _ => None,
        }
    }
}

/// `None` if the field is not one that [`Call::assigned`] can tell.
pub(super) fn writers(vm: &Vm, field: Field) -> Option<Vec<MethodId>> {
    let has = |method: &Method, test: &dyn Fn(Instruction) -> bool| {
        method.code().is_some_and(|code| code.instructions().any(|it| test(it.1)))
    };
    let may_write = |method: &Method| !field.flags().is_final() || method.name().starts_with('<');
    let writers: Vec<Method> = field
        .class
        .methods()
        .filter(may_write)
        .filter(|method| has(method, &|it| writes(*method, it, field)))
        .collect();
    // Other classes could write it too, but have no reason to overrule a probe.
    let is_probe = |method: &Method| {
        has(method, &|instruction| match instruction {
            Instruction::Ldc(index)
                if class_name_in(field.class, index)
                    .is_some_and(|name| vm.load(field.class.loader, &name).is_err()) =>
            {
                true
            }
            _ => vm.link_instruction(*method, instruction).is_err(),
        })
    };
    (field.flags().is_final()
        || writers.iter().any(is_probe) && (field.flags().is_static() || field.flags().is_private()))
    .then(|| writers.iter().map(|it| it.id).collect())
}

fn writes(method: Method, instruction: Instruction, field: Field) -> bool {
    let (Instruction::PutField(index) | Instruction::PutStatic(index)) = instruction else { return false };
    method.class.file.pool.member(index).is_some_and(|it| it.name == field.name() && *it.class == *field.class.name)
}
