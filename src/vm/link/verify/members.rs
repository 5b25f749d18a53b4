//! Typing of the instructions that use a field or a method, with the protected check (JVMS 25 §4.10.1.8).

use super::types::{Reference, Type};
use super::{Checked, Verifier, refuse};
use crate::classfile::{Instruction, Invoke, Kind, RefKind, Signature};
use crate::vm::{ClassId, Misfit};

const NEW: u8 = 187;

impl<'a> Verifier<'a> {
    #[inline(always)]
    pub(super) fn field_at(&mut self, index: u16) -> Checked<Reference<'a>> {
        let field = self.types.reference(index).copied().filter(|field| field.kind == Some(RefKind::Field));
        field.map_or_else(|| self.bad_constant(index), Ok)
    }

    #[inline(always)]
    pub(super) fn access(&mut self, instruction: Instruction) -> Checked {
        use Instruction::{GetField, GetStatic, PutField, PutStatic};
        let (GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index)) = instruction else {
            return Ok(());
        };
        let field = self.field_at(index)?;
        let value = field.shape.result.unwrap_or(Type::TOP);
        let object = match instruction {
            GetStatic(_) => return self.push(value),
            PutStatic(_) => return self.pop(value).map(drop),
            _ if field.owner.is_array() => {
                let class = &self.class.name;
                return refuse(format!("Expecting reference to class in class {class} at constant pool index {index}"));
            }
            GetField(_) => {
                let object = self.pop(field.owner)?;
                self.push(value).map(|()| object)?
            }
            _ => {
                self.pop(value)?;
                match self.pop_slot()? {
                    // A constructor may set its class's own fields before it calls another.
                    Type::UNINITIALIZED_THIS if self.declares(field) => self.this,
                    object if self.is_assignable(object, field.owner)? => object,
                    _ => return refuse("Bad type on operand stack in putfield"),
                }
            }
        };
        match self.may_use_on(index, object)? {
            true => Ok(()),
            false => refuse("Bad access to protected data in getfield"),
        }
    }

    fn declares(&self, field: Reference) -> bool {
        field.owner == self.this && self.file.find_field(self.signature(field)).is_some()
    }

    fn signature(&self, member: Reference) -> Signature {
        Signature::new(member.name, self.file.pool.text(member.descriptor))
    }

    /// What can be checked of a call without the frame. `invoke` is `None` for `invokedynamic`.
    #[inline(always)]
    pub(super) fn method_at(&mut self, invoke: Option<Invoke>, index: u16) -> Checked<Reference<'a>> {
        let fits = |method: &Reference| match (invoke, method.kind) {
            (None, None) | (Some(Invoke::Interface), Some(RefKind::InterfaceMethod)) => true,
            (Some(Invoke::Special | Invoke::Static), Some(RefKind::InterfaceMethod)) => self.file.version.major >= 52,
            (Some(invoke), Some(RefKind::Method)) => invoke != Invoke::Interface,
            _ => false,
        };
        let Some(method) = self.types.reference(index).copied().filter(fits) else { return self.bad_constant(index) };
        let operand = |nth: usize| self.code[usize::from(self.site.pc) + nth];
        match invoke {
            Some(Invoke::Interface) if u32::from(operand(3)) != method.shape.slots + 1 => {
                refuse("Inconsistent args count operand in invokeinterface")
            }
            Some(Invoke::Interface) if operand(4) != 0 => refuse("Fourth operand byte of invokeinterface must be zero"),
            None if operand(3) != 0 || operand(4) != 0 => {
                refuse("Third and fourth operand bytes of invokedynamic must be zero")
            }
            _ if self.inferring && invoke != Some(Invoke::Special) && method.name == "<init>" => {
                refuse("Must call initializers using invokespecial")
            }
            _ if method.name.starts_with('<') && (invoke != Some(Invoke::Special) || method.name != "<init>") => {
                refuse("Illegal call to internal method")
            }
            _ => Ok(method),
        }
    }

    #[inline(always)]
    pub(super) fn invoke(&mut self, invoke: Option<Invoke>, index: u16) -> Checked {
        let method = self.method_at(invoke, index)?;
        let is_constructor = method.name.starts_with('<');
        if invoke == Some(Invoke::Special) && !is_constructor {
            self.check_special_owner(method)?;
        }
        for parameter in method.shape.parameters().rev() {
            self.pop(self.types.parameter(parameter))?;
        }
        match invoke {
            None | Some(Invoke::Static) => {}
            Some(Invoke::Special) if is_constructor => self.construct(method, index)?,
            Some(Invoke::Special) => drop(self.pop(self.this)?),
            Some(Invoke::Interface) => drop(self.pop(method.owner)?),
            Some(Invoke::Virtual) => {
                let object = self.pop(method.owner)?;
                let is_array_clone = object.is_array() && method.owner == Type::OBJECT && method.name == "clone";
                if !is_array_clone && !self.may_use_on(index, object)? {
                    return refuse("Bad access to protected data in invokevirtual");
                }
            }
        }
        method.shape.result.map_or(Ok(()), |result| self.push(result))
    }

    fn check_special_owner(&mut self, method: Reference) -> Checked {
        let mut interfaces = self.file.interface_names();
        if self.is_this_or_parent(method.owner) || interfaces.any(|name| self.types.named(name) == method.owner) {
            Ok(())
        } else if !self.is_assignable(self.this, method.owner)? {
            refuse("Bad invokespecial instruction: current class isn't assignable to reference class.")
        } else if method.kind == Some(RefKind::InterfaceMethod) {
            refuse("Bad invokespecial instruction: interface method reference is in an indirect superinterface.")
        } else {
            Ok(())
        }
    }

    fn is_this_or_parent(&self, class: Type) -> bool {
        class == self.this || self.superclasses.first().is_some_and(|parent| parent.0 == class)
    }

    fn construct(&mut self, constructor: Reference, index: u16) -> Checked {
        let object = self.pop_kind(Kind::Reference)?;
        let class = if object == Type::UNINITIALIZED_THIS {
            if !self.is_this_or_parent(constructor.owner) {
                return refuse("Bad <init> method call");
            }
            self.this
        } else if object.is_uninitialized() {
            let Some(&[NEW, high, low]) = self.code[usize::from(object.offset())..].first_chunk() else {
                return refuse("Expecting new instruction");
            };
            if self.class_at(u16::from_be_bytes([high, low]))? != constructor.owner {
                return refuse("Call to wrong <init> method");
            }
            if !self.may_use_on(index, constructor.owner)? {
                return refuse("Bad access to protected <init> method");
            }
            constructor.owner
        } else {
            return refuse("Bad operand type when invoking <init>");
        };
        if !self.inferring {
            self.check_handlers()?;
        }
        self.initialize(object, class);
        Ok(())
    }

    /// A protected member of a superclass in another package may be used only on this class's own instances.
    #[inline]
    fn may_use_on(&mut self, index: u16, object: Type) -> Checked<bool> {
        let Some(owner) = (object != self.this).then(|| self.protected_in(index)).flatten() else { return Ok(true) };
        let may = self.is_reference_assignable(object, self.this, true)?;
        if !may {
            self.misfits.push((self.site, Misfit::Protected { owner }));
        }
        Ok(may)
    }

    fn protected_in(&mut self, index: u16) -> Option<ClassId> {
        let (vm, class, pool) = (self.vm, self.class, &self.file.pool);
        let member = self.types.reference(index)?;
        *member.protected_in.get_or_insert_with(|| {
            let &(_, owner) = self.superclasses.iter().find(|superclass| superclass.0 == member.owner)?;
            let signature = Signature::new(member.name, pool.text(member.descriptor));
            let found = if member.kind == Some(RefKind::Field) {
                vm.look_up_field(owner, signature).map(|field| (field.class, field.flags()))
            } else {
                let method = vm.superclasses(owner).find_map(|class| class.find_method(signature));
                method.map(|method| (method.class, method.flags()))
            };
            let (declaring, flags) = found?;
            (flags.is_protected() && !class.shares_package_with(declaring)).then_some(declaring.id)
        })
    }
}
