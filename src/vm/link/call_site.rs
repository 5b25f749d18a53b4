//! Resolves method types, method handles, dynamic constants and call sites (JVMS 25 §5.4.3.5, §5.4.3.6).

use super::Lambda;
use super::resolve::remember;
use crate::classfile::descriptor::{self, class_of};
use crate::classfile::{Constant, HandleKind, Invoke, RefKind};
use crate::vm::{Class, ClassId, Failure, FieldId, MethodId, Thrown, Vm};

/// Dynamic constants may take one another as arguments, even in a circle.
const MAX_NESTED_CONSTANTS: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handle {
    Field(HandleKind, FieldId),
    Method(HandleKind, MethodId),
}

/// A linked `invokedynamic`.
#[derive(Clone, Debug)]
pub struct CallSite<'a> {
    pub name: &'a str,
    pub descriptor: &'a str,
    pub bootstrap: MethodId,
    /// The static arguments, as constant pool indexes.
    pub arguments: Vec<u16>,
    /// `Some` where the bootstrap is `LambdaMetafactory`'s.
    pub lambda: Option<Lambda<'a>>,
}

impl Vm<'_> {
    pub fn resolve_call_site<'c>(&self, from: &'c Class, index: u16) -> Result<CallSite<'c>, Failure> {
        self.link_call_site(from, index).map_err(|cause| match cause.class_name(self.jdk.release) {
            None | Some("java/lang/BootstrapMethodError" | "java/lang/SecurityException") => cause,
            Some(_) if self.jdk.release == 8 => Thrown::InCallSite { cause }.into(),
            Some(_) => cause,
        })
    }

    /// The bootstrap method is resolved first, then the call site's type, then the arguments.
    fn link_call_site<'c>(&self, from: &'c Class, index: u16) -> Result<CallSite<'c>, Failure> {
        let Some(Constant::InvokeDynamic { bootstrap, name, descriptor }) = from.file.pool.get(index) else {
            return Err(Thrown::Unknown.into());
        };
        let (bootstrap, arguments) = self.resolve_bootstrap(from, bootstrap, descriptor::types(descriptor), 0)?;
        let is_lambda = &*self.class(bootstrap.class).name == "java/lang/invoke/LambdaMetafactory";
        let lambda = is_lambda.then(|| self.resolve_lambda(from, descriptor, &arguments)).transpose()?;
        Ok(CallSite { name, descriptor, bootstrap, arguments, lambda })
    }

    fn resolve_bootstrap<'d>(
        &self,
        from: &Class,
        index: u16,
        types: impl Iterator<Item = &'d str>,
        depth: u8,
    ) -> Result<(MethodId, Vec<u16>), Failure> {
        let specifier =
            from.file.bootstrap_method(index).filter(|_| depth < MAX_NESTED_CONSTANTS).ok_or(Thrown::Unknown)?;
        let Handle::Method(_, bootstrap) = self.resolve_handle(from, specifier.handle)? else {
            return Err(Thrown::Unknown.into());
        };
        self.resolve_types(from, types)?;
        for &argument in &specifier.arguments {
            self.resolve_nested_constant(from, argument, depth + 1)?;
        }
        Ok((bootstrap, specifier.arguments))
    }

    /// Resolves what `ldc` loads, and returns the class if it is a class literal.
    pub(super) fn resolve_constant(&self, from: &Class, index: u16) -> Result<Option<ClassId>, Failure> {
        self.resolve_nested_constant(from, index, 0)
    }

    fn resolve_nested_constant(&self, from: &Class, index: u16, depth: u8) -> Result<Option<ClassId>, Failure> {
        match from.file.pool.get(index) {
            Some(Constant::Class(_)) => return self.resolve_class(from, index).map(Some),
            Some(Constant::MethodType(method)) => {
                remember(from, index, || self.resolve_types(from, descriptor::types(method)).map(|()| (from.id, 0)))?;
            }
            Some(Constant::MethodHandle(..)) => drop(self.resolve_handle(from, index)?),
            Some(Constant::Dynamic { bootstrap, descriptor, .. }) => {
                self.resolve_bootstrap(from, bootstrap, [descriptor].into_iter(), depth)?;
            }
            _ => {}
        }
        Ok(None)
    }

    /// §5.4.3.5.
    pub fn resolve_handle(&self, from: &Class, index: u16) -> Result<Handle, Failure> {
        use HandleKind as K;
        let Some(Constant::MethodHandle(kind, member)) = from.file.pool.get(index) else {
            return Err(Thrown::Unknown.into());
        };
        let (class, index) = remember(from, index, || self.link_handle(from, index, kind, member))?;
        Ok(match kind {
            K::GetField | K::PutField | K::GetStatic | K::PutStatic => Handle::Field(kind, FieldId { class, index }),
            _ => Handle::Method(kind, MethodId { class, index }),
        })
    }

    /// HotSpot links the owner and seeks the member, and resolves the member's type afterwards.
    fn link_handle(&self, from: &Class, index: u16, kind: HandleKind, member: u16) -> Result<(ClassId, u16), Failure> {
        use HandleKind as K;
        let (reference, class) = self.resolve_owner(from, member)?;
        let (owner, is_old) = (self.class(class), self.jdk.release == 8);
        let resolve_type = || match reference.kind {
            RefKind::Field => self.resolve_types(from, [reference.descriptor].into_iter()),
            // The JDK's own methods name only classes that it has.
            _ if owner.is_jdk() => Ok(()),
            _ => self.resolve_types(from, descriptor::types(reference.descriptor)),
        };
        if is_old {
            resolve_type()?;
        } else if reference.kind != RefKind::Field
            && owner.is_interface() != (reference.kind == RefKind::InterfaceMethod)
        {
            let (name, descriptor) = (reference.name.into(), reference.descriptor.into());
            return Err(Thrown::WrongKindOfReference { class, name, descriptor, handle: Some(index) }.into());
        }
        self.link(class)?;
        let access = |is_static| self.link_field(from, member, is_static).map(|field| (field.class, field.index));
        let call = |invoke| self.link_call(from, member, invoke).map(|method| (method.class, method.index));
        let target = match kind {
            K::GetField | K::PutField => access(false)?,
            K::GetStatic | K::PutStatic => access(true)?,
            K::InvokeVirtual => call(Invoke::Virtual)?,
            K::InvokeStatic => call(Invoke::Static)?,
            K::InvokeSpecial | K::NewInvokeSpecial => call(Invoke::Special)?,
            K::InvokeInterface => call(Invoke::Interface)?,
        };
        resolve_type()?;
        Ok(target)
    }

    fn resolve_types<'d>(&self, from: &Class, types: impl Iterator<Item = &'d str>) -> Result<(), Failure> {
        types.filter_map(class_of).try_for_each(|name| self.resolve_name(from, name).map(drop))
    }
}
