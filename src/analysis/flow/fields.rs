//! Values that are kept in fields, where the interpreter cannot vouch for them.

use super::conditions::{Call, Conditions, MAX_CALL_DEPTH, MAX_CALLEE_BYTES, callee};
use super::values::agreed;
use super::{Facts, Flow, Lookup, Step, Value, class_name_in};
use crate::classfile::{Instruction, Kind, descriptor};
use crate::vm::init::Known;
use crate::vm::{Class, Field, Method, MethodId, Vm};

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

    /// A test that unboxes its answer from a cache or a lazy value is taken to be false, if its class
    /// looks classes up and the name that it is given, or else each name that it has, is absent.
    pub(super) fn kept_answer(&self, flow: &Flow, step: &Step, depth: u8) -> Option<Known> {
        let test = callee(self.vm, flow, step)
            .filter(|it| !it.class.is_jdk() && matches!(it.descriptor(), "()Z" | "(Ljava/lang/String;)Z"))?;
        let (class, pool) = (test.class, &test.class.file.pool);
        test.code().filter(|code| code.bytes.len() <= MAX_CALLEE_BYTES)?;
        let inner = self.conditions.whole_flow(test.id)?;
        let unboxing = inner.steps().find(|it| inner.member(it).is_some_and(|it| it.name == "booleanValue"))?;
        let (getter, call) = inner.result_of(*unboxing.operands.first()?)?;
        let is_keyed = call.operands.get(1).is_some_and(|key| matches!(key, Value::Parameter(_)));
        (is_keyed || matches!(getter, "get" | "getValue") && call.operands.len() == 1).then_some(())?;
        (1..pool.count()).filter_map(|index| pool.member(index)).find(|&it| Lookup::may_be(it))?;
        let names: Vec<String> = match test.descriptor() {
            "()Z" => (1..pool.count()).filter_map(|index| class_name_in(class, index)).collect(),
            _ => match self.value(flow, *step.operands.last()?, depth)? {
                Known::String(name) => vec![descriptor::internal(&name)],
                _ => return None,
            },
        };
        (!names.is_empty() && names.iter().all(|name| self.vm.locate(class.loader, name).is_none()))
            .then_some(Known::Int(0))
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
pub(super) fn writers(vm: &Vm, conditions: &Conditions, field: Field) -> Option<Vec<MethodId>> {
    let does_write =
        |method: &Method| method.code().is_some_and(|code| code.references().any(|it| writes(*method, it.1, field)));
    if field.flags().is_final() {
        return Some(
            field.class.methods().filter(|it| it.name().starts_with('<')).filter(does_write).map(|it| it.id).collect(),
        );
    }
    // A constant that is assigned on every path owes nothing to a probe beside it.
    let keeps_answer = |method: Method| {
        let Some(flow) = conditions.is_probe(method).then(|| conditions.whole_flow(method.id)).flatten() else {
            return false;
        };
        let is_answer = |step: &Step| {
            !flow.is_on_every_path(step.pc) || !matches!(step.operands.last(), Some(Value::Int(_) | Value::Null))
        };
        flow.steps().any(|step| writes(method, step.instruction, field) && is_answer(step))
    };
    let is_hidden = field.flags().is_static() || field.flags().is_private();
    (is_hidden && field.class.methods().filter(does_write).any(keeps_answer)).then_some(())?;
    // Classes outside its nest could write it too, but have no reason to overrule a probe.
    let load = |name| vm.load(field.class.loader, name).ok().map(|class| vm.class(class));
    let host = field.class.file.nest_host().and_then(load).unwrap_or(field.class);
    let nest = host.file.nest_members().into_iter().filter_map(load).chain([host]);
    Some(nest.flat_map(Class::methods).filter(does_write).map(|it| it.id).collect())
}

fn writes(method: Method, instruction: Instruction, field: Field) -> bool {
    let (Instruction::PutField(index) | Instruction::PutStatic(index)) = instruction else { return false };
    method.class.file.pool.member(index).is_some_and(|it| it.name == field.name() && *it.class == *field.class.name)
}
