//! Selects the method that a call runs (JVMS 25 §5.4.5, §5.4.6, §6.5 `invokespecial`).

use crate::classfile::Invoke;
use crate::vm::{Class, ClassId, Failure, Method, MethodId, Thrown, Vm};

impl Vm<'_> {
    /// The method that `invokevirtual` or `invokeinterface` runs on an instance of `receiver`.
    pub fn select(&self, receiver: ClassId, resolved: MethodId, kind: Invoke) -> Result<MethodId, Failure> {
        let wanted = self.method(resolved);
        if wanted.flags().is_private() || wanted.flags().is_final() {
            return Ok(resolved);
        }
        let through_interface = kind == Invoke::Interface;
        if through_interface && !self.is_subtype(receiver, resolved.class) {
            return Err(Thrown::NotImplemented { receiver, interface: resolved.class }.into());
        }
        let signature = wanted.signature();
        let mut declared = self.superclasses(receiver).filter_map(|class| class.find_method(signature));
        match declared.find(|&method| method.id == resolved || self.overrides(method, wanted)) {
            Some(method) if through_interface && !method.flags().is_public() => {
                Err(Thrown::HiddenImplementation { receiver, method: method.id }.into())
            }
            Some(method) => concrete(receiver, resolved, method),
            None => self.select_default(receiver, wanted, through_interface),
        }
    }

    /// The method that `invokespecial` runs, for code in `from` whose reference names `named`.
    pub(super) fn select_special(&self, from: &Class, named: ClassId, resolved: MethodId) -> Result<MethodId, Failure> {
        let wanted = self.method(resolved);
        if wanted.flags().is_private() || wanted.name() == "<init>" {
            return Ok(resolved);
        }
        let start = from.superclass.filter(|&parent| self.is_subclass(parent, named)).unwrap_or(named);
        let signature = wanted.signature();
        let mut declared = self.superclasses(start).filter_map(|class| class.find_method(signature));
        match declared.find(|method| !method.flags().is_static()) {
            Some(method) => concrete(from.id, resolved, method),
            None => self.select_default(start, wanted, false),
        }
    }

    fn select_default(&self, receiver: ClassId, wanted: Method, through_interface: bool) -> Result<MethodId, Failure> {
        let specific = self.maximally_specific(receiver, wanted.signature()).into_iter();
        let candidates: Vec<MethodId> = specific.filter(|it| !it.flags().is_abstract()).map(|it| it.id).collect();
        match candidates[..] {
            [only] => Ok(only),
            [] => Err(Thrown::AbstractMethod { receiver, resolved: wanted.id, selected: None }.into()),
            _ => Err(Thrown::ConflictingDefaults { receiver, candidates, through_interface }.into()),
        }
    }

    /// §5.4.5, for two methods of one name and descriptor.
    pub fn overrides(&self, method: Method, inherited: Method) -> bool {
        let is_virtual = |method: Method| !method.flags().is_private() && !method.flags().is_static();
        let is_direct = |by: Method| inherited.flags().is_exposed() || by.class.shares_package_with(inherited.class);
        // A package-private method is overridden from outside through one that widens it.
        let widened = || {
            let between = self.superclasses(method.class.id).take_while(|class| class.id != inherited.class.id);
            let mut declared = between.filter_map(|class| class.find_method(method.signature()));
            declared.any(|by| is_virtual(by) && is_direct(by) && by.flags().is_exposed())
        };
        is_virtual(method) && is_virtual(inherited) && (is_direct(method) || widened())
    }
}

fn concrete(receiver: ClassId, resolved: MethodId, selected: Method) -> Result<MethodId, Failure> {
    if selected.flags().is_abstract() {
        return Err(Thrown::AbstractMethod { receiver, resolved, selected: Some(selected.id) }.into());
    }
    Ok(selected.id)
}
