//! What an instruction resolves and initializes before it runs (JVMS 25 §5.4.3, §5.5, §6.5).
//!
//! Everything that walks bytecode asks here, so that they cannot disagree.

use crate::classfile::{Instruction, Invoke};
use crate::vm::{Class, ClassId, Failure, FieldId, Method, MethodId, Thrown, Vm};

#[derive(Clone, Copy, Debug)]
pub struct Linkage {
    pub resolved: Resolved,
    /// The class that must be linked and initialized first.
    pub initializes: Option<ClassId>,
}

#[derive(Clone, Copy, Debug)]
pub enum Resolved {
    /// Also for `invokedynamic`, whose call site [`Vm::resolve_call_site`] describes.
    Nothing,
    Class(ClassId),
    Field(FieldId),
    /// For `invokestatic` and `invokespecial`, the method that runs; else the one to [`Vm::select`] by.
    Method(MethodId),
}

impl Vm<'_> {
    /// `checkcast` and `instanceof` resolve nothing for null: that is for the caller to know.
    pub fn link_instruction(&self, from: Method, instruction: Instruction) -> Result<Linkage, Failure> {
        use Instruction as I;
        let mut initializes = None;
        let resolved = match instruction {
            I::New(index) => {
                let class = self.class(self.resolve_class(from.class, index)?);
                if class.flags.is_abstract() || class.is_interface() {
                    return Err(Thrown::Instantiation { class: class.id }.into());
                }
                initializes = Some(class.id);
                Resolved::Class(class.id)
            }
            I::CheckCast(index) | I::InstanceOf(index) | I::NewReferenceArray(index) | I::MultiNewArray(index, _) => {
                Resolved::Class(self.resolve_class(from.class, index)?)
            }
            I::Ldc(index) | I::Ldc2(index) => {
                self.resolve_constant(from.class, index)?.map_or(Resolved::Nothing, Resolved::Class)
            }
            I::GetStatic(index) | I::PutStatic(index) | I::GetField(index) | I::PutField(index) => {
                let is_static = matches!(instruction, I::GetStatic(_) | I::PutStatic(_));
                let field = self.link_field(from.class, index, is_static)?;
                if matches!(instruction, I::PutStatic(_) | I::PutField(_)) {
                    self.check_write(from, index, field)?;
                }
                initializes = is_static.then_some(field.class);
                Resolved::Field(field)
            }
            I::Invoke(kind, index) => {
                let method = self.link_call(from.class, index, kind)?;
                initializes = (kind == Invoke::Static).then_some(method.class);
                Resolved::Method(method)
            }
            I::InvokeDynamic(index) => self.resolve_call_site(from.class, index).map(|_| Resolved::Nothing)?,
            _ => Resolved::Nothing,
        };
        Ok(Linkage { resolved, initializes })
    }

    pub(super) fn link_field(&self, from: &Class, index: u16, is_static: bool) -> Result<FieldId, Failure> {
        let field = self.resolve_field(from, index)?;
        if self.field(field).flags().is_static() != is_static {
            return Err(Thrown::WrongKindOfField { class: self.resolve_owner(from, index)?.1, field }.into());
        }
        Ok(field)
    }

    /// A final field is written only by its own class, and from version 53 on only by an initializer.
    fn check_write(&self, from: Method, index: u16, id: FieldId) -> Result<(), Failure> {
        let flags = self.field(id).flags();
        let initializer = if flags.is_static() { "<clinit>" } else { "<init>" };
        if flags.is_final()
            && (from.class.id != id.class || from.class.file.version.major >= 53 && from.name() != initializer)
        {
            let (_, class) = self.resolve_owner(from.class, index)?;
            return Err(Thrown::FinalFieldWrite { from: from.id, class, field: id }.into());
        }
        Ok(())
    }

    pub(super) fn link_call(&self, from: &Class, index: u16, kind: Invoke) -> Result<MethodId, Failure> {
        let named = || self.resolve_owner(from, index).map(|(_, class)| class);
        let is_dispatched = matches!(kind, Invoke::Virtual | Invoke::Interface);
        // JDK 8 ignores the kind of the reference, and goes by the instruction alone.
        if self.jdk.release == 8 && is_dispatched && self.class(named()?).is_interface() != (kind == Invoke::Interface)
        {
            return Err(Thrown::WrongKindOfClass { class: named()? }.into());
        }
        let method = self.resolve_method(from, index).map_err(|failure| match *failure {
            Thrown::WrongKindOfReference { class, .. } if is_dispatched => Thrown::WrongKindOfClass { class }.into(),
            _ => failure,
        })?;
        let resolved = self.method(method);
        if resolved.flags().is_static() != (kind == Invoke::Static) {
            return Err(Thrown::WrongKindOfMethod { class: named()?, method, kind }.into());
        }
        match kind {
            Invoke::Special if !resolved.is_constructor() => self.select_special(from, named()?, method),
            _ => Ok(method),
        }
    }
}
