//! Selects the method that a call runs (JVMS 25 §5.4.5, §5.4.6, §6.5 `invokespecial`).

use crate::classfile::Invoke;
use crate::vm::{Class, ClassId, Failure, Method, MethodId, Thrown, Vm};

impl Vm<'_> {
    /// The method that `invokevirtual` or `invokeinterface` runs on an instance of `receiver`, where
    /// the class that the call names is not at hand.
    pub fn select(&self, receiver: ClassId, resolved: MethodId, kind: Invoke) -> Result<MethodId, Failure> {
        let is_inherited_from_interface = kind == Invoke::Virtual && self.class(resolved.class).is_interface();
        self.select_named(receiver, if is_inherited_from_interface { receiver } else { resolved.class }, resolved)
    }

    /// The same for a call that names the class `named`, which is an interface for `invokeinterface`.
    pub fn select_named(&self, receiver: ClassId, named: ClassId, resolved: MethodId) -> Result<MethodId, Failure> {
        let (wanted, through_interface) = (self.method(resolved), self.class(named).is_interface());
        if through_interface && !self.is_subtype(receiver, named) {
            return Err(Thrown::NotImplemented { receiver, interface: named }.into());
        }
        if wanted.flags().is_private() || wanted.flags().is_final() {
            return Ok(resolved);
        }
        let signature = wanted.signature();
        let mut declared = self.superclasses(receiver).filter_map(|class| class.find_method(signature));
        // Before nestmates, a private method was selected too.
        let is_in_the_way = |method: Method| through_interface && self.jdk.release < 11 && method.flags().is_private();
        let is_abstract = |selected| Thrown::AbstractMethod { receiver, named, resolved, selected }.into();
        match declared.find(|&method| method.id == resolved || self.overrides(method, wanted) || is_in_the_way(method))
        {
            Some(method) if through_interface && !method.flags().is_public() => {
                Err(Thrown::HiddenImplementation { receiver, method: method.id }.into())
            }
            Some(method) if method.flags().is_abstract() => Err(is_abstract(Some(method.id))),
            Some(method) => Ok(method.id),
            None => self.select_default(receiver, wanted, through_interface)?.ok_or_else(|| is_abstract(None)),
        }
    }

    /// The method that `invokespecial` runs, for code in `from` whose reference names `named`.
    pub(super) fn select_special(&self, from: &Class, named: ClassId, resolved: MethodId) -> Result<MethodId, Failure> {
        let wanted = self.method(resolved);
        if wanted.flags().is_private() || wanted.is_constructor() {
            return Ok(resolved);
        }
        let start = from.superclass.filter(|&parent| self.is_subclass(parent, named)).unwrap_or(named);
        let signature = wanted.signature();
        let mut declared = self.superclasses(start).filter_map(|class| class.find_method(signature));
        let is_abstract = |method| Thrown::AbstractSuperCall { from: from.id, class: named, method }.into();
        match declared.find(|method| !method.flags().is_static()) {
            Some(method) if method.flags().is_abstract() => Err(is_abstract(method.id)),
            Some(method) => Ok(method.id),
            None => self.select_default(start, wanted, false)?.ok_or_else(|| is_abstract(resolved)),
        }
    }

    /// `None` if the class inherits no default.
    fn select_default(
        &self,
        receiver: ClassId,
        wanted: Method,
        through_interface: bool,
    ) -> Result<Option<MethodId>, Failure> {
        let specific = self.maximally_specific(receiver, wanted.signature()).into_iter();
        let candidates: Vec<MethodId> = specific.filter(|it| !it.flags().is_abstract()).map(|it| it.id).collect();
        if candidates.len() > 1 {
            return Err(
                Thrown::ConflictingDefaults { receiver, resolved: wanted.id, candidates, through_interface }.into()
            );
        }
        Ok(candidates.first().copied())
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
