//! What `LambdaMetafactory` checks before it makes the class of a lambda or a method reference.

use super::{CallSite, Handle};
use crate::classfile::descriptor::{self, class_of};
use crate::classfile::{Constant, HandleKind};
use crate::vm::{Class, ClassId, Failure, LambdaFault, Method, MethodId, Thrown, Vm};

/// The object that a lambda or a method reference makes. The call site's name is its method's.
#[derive(Clone, Copy, Debug)]
pub struct Lambda<'a> {
    pub interface: ClassId,
    /// The erased descriptor of the method that it implements.
    pub descriptor: &'a str,
    pub kind: HandleKind,
    pub implementation: MethodId,
}

impl Vm<'_> {
    /// `site` is the call site's descriptor, and its static `arguments` have been resolved.
    pub(super) fn resolve_lambda<'c>(
        &self,
        from: &'c Class,
        site: &str,
        arguments: &[u16],
    ) -> Result<Lambda<'c>, Failure> {
        let pool = &from.file.pool;
        let &[erased, handle, instantiated, ref rest @ ..] = arguments else { return Err(Thrown::Unknown.into()) };
        let (Some(Constant::MethodType(descriptor)), Some(Constant::MethodType(instantiated))) =
            (pool.get(erased), pool.get(instantiated))
        else {
            return Err(Thrown::Unknown.into());
        };
        let Handle::Method(kind, implementation) = self.resolve_handle(from, handle)? else {
            return Err(Thrown::Unknown.into());
        };
        let refuse = |class, fault| Err(Thrown::BadLambda { from: from.id, class, fault }.into());

        let interface = self.load(from.loader, class_of(descriptor::result(site)).ok_or(Thrown::Unknown)?)?;
        let markers = rest.iter().filter(|&&index| pool.class(index).is_some());
        let markers = markers.filter_map(|&index| self.resolve_class(from, index).ok());
        let interfaces = || [interface].into_iter().chain(markers.clone()).map(|id| self.class(id));
        if let Some(class) = interfaces().find(|class| !class.is_interface()) {
            return refuse(class.id, LambdaFault::NotInterface { marker: class.id != interface });
        }

        let has_receiver = !matches!(kind, HandleKind::InvokeStatic | HandleKind::NewInvokeSpecial);
        let Some(Constant::MethodHandle(_, member)) = pool.get(handle) else { return Err(Thrown::Unknown.into()) };
        let (reference, owner) = self.resolve_owner(from, member)?;
        let receiver = has_receiver.then_some(Some(&*self.class(owner).name));
        let wanted = receiver.into_iter().chain(descriptor::parameters(reference.descriptor).map(class_of));
        let given = descriptor::parameters(site).chain(descriptor::parameters(instantiated)).map(class_of);
        for (place, pair) in given.zip(wanted).enumerate() {
            let (Some(given), Some(wanted)) = pair else { continue };
            if given == wanted {
                continue;
            }
            let (class, wanted) = (self.load(from.loader, given)?, self.load(from.loader, wanted)?);
            if !self.is_subtype(class, wanted) {
                let argument = (place > 0 || !has_receiver).then_some(place);
                return refuse(class, LambdaFault::NotSubtype { wanted, argument });
            }
        }

        // The factory defines and initializes a class that implements the interfaces.
        if let Some(sealed) = interfaces().find(|class| class.file.permitted_subclasses().is_some()) {
            return refuse(sealed.id, LambdaFault::Sealed);
        }
        interfaces().try_for_each(|class| self.link(class.id))?;
        Ok(Lambda { interface, descriptor, kind, implementation })
    }

    /// The abstract methods that a lambda's class leaves open. The factory does not mind them.
    pub fn left_open_by(&self, from: &Class, site: &CallSite) -> Vec<MethodId> {
        let (Some(lambda), Ok(object)) = (site.lambda, self.core_class("java/lang/Object")) else { return Vec::new() };
        // Bridges and marker interfaces follow the three arguments that every lambda has.
        let extras = || site.arguments.iter().skip(3).copied();
        let is_implemented = |method: &Method| {
            let is_bridge = |index| from.file.pool.get(index) == Some(Constant::MethodType(method.descriptor()));
            method.name() == site.name && (method.descriptor() == lambda.descriptor || extras().any(is_bridge))
        };
        let markers = extras().filter(|&index| from.file.pool.class(index).is_some());
        let markers = markers.filter_map(|index| self.resolve_class(from, index).ok());
        let supertypes: Vec<ClassId> = markers.chain([lambda.interface, object]).collect();
        let is_inherited = |method: &Method| {
            let mut found = supertypes.iter().filter_map(|&it| self.look_up_method(it, method.name_and_type()));
            found.any(|it| it.flags().is_public() && !it.flags().is_abstract())
        };
        let declared = self.supertypes(lambda.interface).flat_map(Class::methods);
        declared
            .filter(|it| it.flags().is_abstract() && !is_implemented(it) && !is_inherited(it))
            .map(|it| it.id)
            .collect()
    }
}
