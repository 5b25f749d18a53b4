//! How type inference compares and merges two types (JVMS 25 §4.10.2.2), loading what libverify loads.

use super::types::Type;
use super::{Checked, Verifier};

/// Why two types are joined. An interface takes any class by assignment, but merges to `Object`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Assign,
    Merge,
}

impl Verifier<'_> {
    /// The nearest type that holds both: `target` if `value` is assignable to it.
    #[inline]
    pub(super) fn join(&mut self, value: Type, target: Type, purpose: Purpose) -> Checked<Type> {
        Ok(match (value, target) {
            _ if value == target => target,
            _ if !value.is_reference() || !target.is_reference() => Type::TOP,
            (Type::NULL, _) | (_, Type::OBJECT) => target,
            (_, Type::NULL) => value,
            (Type::OBJECT, _) if purpose == Purpose::Merge || target.is_array() => value,
            _ if value.is_array() || target.is_array() => self.join_arrays(value, target, purpose)?,
            _ => self.join_classes(value, target, purpose)?,
        })
    }

    fn join_arrays(&mut self, value: Type, target: Type, purpose: Purpose) -> Checked<Type> {
        if let Some(interface) = [target, value].into_iter().find(|it| it.is_array_interface()) {
            return Ok(interface);
        }
        // An array of primitives counts as an `Object`.
        let split = |it: Type| match it.with_dimensions(0) {
            element if element.is_class() => (it.dimensions(), element),
            _ => (it.dimensions() - 1, Type::OBJECT),
        };
        let (value, target) = (split(value), split(target));
        let (dimensions, element) = if value.0 < target.0 { value } else { target };
        let element = match value.0 == target.0 {
            true => self.join(value.1, target.1, purpose)?,
            false if element.is_array_interface() => element,
            false => Type::OBJECT,
        };
        Ok(element.with_dimensions(dimensions))
    }

    /// A class that we go on without is taken to fit.
    fn join_classes(&mut self, value: Type, target: Type, purpose: Purpose) -> Checked<Type> {
        let vm = self.vm;
        let Some(right) = self.load(target)? else { return Ok(target) };
        if vm.class(right).is_interface() {
            self.note_if_unimplemented(value, right);
            return Ok(if purpose == Purpose::Assign { target } else { Type::OBJECT });
        }
        let Some(left) = self.load(value)? else { return Ok(if purpose == Purpose::Assign { target } else { value }) };
        if purpose == Purpose::Assign {
            return Ok(if self.check_subclass(left, right) { target } else { Type::OBJECT });
        }
        let common = vm.superclasses(left).find(|class| vm.is_subclass(right, class.id));
        Ok(common.map_or(Type::OBJECT, |class| self.types.loaded(class)))
    }
}
