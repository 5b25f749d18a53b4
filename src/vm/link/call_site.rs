//! Resolves method types, method handles, dynamic constants and call sites (JVMS 25 §5.4.3.5, §5.4.3.6).

use crate::classfile::descriptor::{self, class_of};
use crate::classfile::{Constant, HandleKind, Invoke};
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
    /// The bootstrap method is resolved first, then the call site's type, then the arguments.
    pub fn resolve_call_site<'c>(&self, from: &'c Class, index: u16) -> Result<CallSite<'c>, Failure> {
        let Some(Constant::InvokeDynamic { bootstrap, name, descriptor }) = from.file.pool.get(index) else {
            return Err(Thrown::Unknown.into());
        };
        let (bootstrap, arguments) = self.resolve_bootstrap(from, bootstrap, descriptor::types(descriptor), 0)?;
        let is_lambda = &*self.class(bootstrap.class).name == "java/lang/invoke/LambdaMetafactory";
        let lambda = is_lambda.then(|| self.resolve_lambda(from, descriptor, &arguments)).transpose()?;
        Ok(CallSite { name, descriptor, bootstrap, arguments, lambda })
    }

    fn resolve_lambda<'c>(&self, from: &'c Class, site: &str, arguments: &[u16]) -> Result<Lambda<'c>, Failure> {
        let interface = self.load(from.loader, class_of(descriptor::result(site)).ok_or(Thrown::Unknown)?)?;
        if !self.class(interface).is_interface() {
            return Err(Thrown::NotFunctional { class: interface }.into());
        }
        let &[method_type, handle, ..] = arguments else { return Err(Thrown::Unknown.into()) };
        match (from.file.pool.get(method_type), self.resolve_handle(from, handle)?) {
            (Some(Constant::MethodType(descriptor)), Handle::Method(kind, implementation)) => {
                // The factory defines and initializes a class that implements the interface.
                self.link(interface)?;
                Ok(Lambda { interface, descriptor, kind, implementation })
            }
            _ => Err(Thrown::Unknown.into()),
        }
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
            Some(Constant::MethodType(method)) => self.resolve_types(from, descriptor::types(method))?,
            Some(Constant::MethodHandle(..)) => drop(self.resolve_handle(from, index)?),
            Some(Constant::Dynamic { bootstrap, descriptor, .. }) => {
                self.resolve_bootstrap(from, bootstrap, [descriptor].into_iter(), depth)?;
            }
            _ => {}
        }
        Ok(None)
    }

    /// §5.4.3.5. HotSpot resolves the owner and the member's type, links the owner, and then seeks the member.
    pub fn resolve_handle(&self, from: &Class, index: u16) -> Result<Handle, Failure> {
        use HandleKind as K;
        let Some(Constant::MethodHandle(kind, member)) = from.file.pool.get(index) else {
            return Err(Thrown::Unknown.into());
        };
        let (reference, owner) = self.resolve_owner(from, member)?;
        let invoke = match kind {
            K::GetField | K::PutField | K::GetStatic | K::PutStatic => {
                self.resolve_types(from, [reference.descriptor].into_iter())?;
                self.link(owner)?;
                let field = self.link_field(from, member, matches!(kind, K::GetStatic | K::PutStatic))?;
                return Ok(Handle::Field(kind, field));
            }
            K::InvokeVirtual => Invoke::Virtual,
            K::InvokeStatic => Invoke::Static,
            K::InvokeSpecial | K::NewInvokeSpecial => Invoke::Special,
            K::InvokeInterface => Invoke::Interface,
        };
        // The JDK's own methods name only classes that it has.
        if !self.class(owner).is_jdk() {
            self.resolve_types(from, descriptor::types(reference.descriptor))?;
        }
        self.link(owner)?;
        Ok(Handle::Method(kind, self.link_call(from, member, invoke)?))
    }

    fn resolve_types<'d>(&self, from: &Class, types: impl Iterator<Item = &'d str>) -> Result<(), Failure> {
        types.filter_map(class_of).try_for_each(|name| self.resolve_name(from, name).map(drop))
    }
}
