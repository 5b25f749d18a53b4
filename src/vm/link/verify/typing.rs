//! What each instruction needs of the frame, and what it leaves there (JVMS 25 §4.10.1.9).

use super::types::Type;
use super::{Checked, Verifier, refuse};
use crate::classfile::{Constant, Element, Instruction, Kind, Switch};

impl Verifier<'_> {
    /// Applies an instruction to the frame. Where control goes next is for the caller to check.
    #[inline(always)]
    pub(super) fn apply(&mut self, instruction: Instruction) -> Checked {
        use Instruction as I;
        let result = match instruction {
            I::Nop | I::Goto(_) => return Ok(()),
            I::Null => Type::NULL,
            I::Int(_) => Type::INT,
            I::Long(_) => Type::LONG,
            I::Float(_) => Type::FLOAT,
            I::Double(_) => Type::DOUBLE,
            I::Ldc(index) => self.constant(index, false)?,
            I::Ldc2(index) => self.constant(index, true)?,
            I::Load(kind, local) => self.read_local(kind, local)?,
            I::Store(kind, local) => return self.store(kind, local),
            I::Increment(local, _) => return self.read_local(Kind::Int, local).map(drop),
            I::ArrayLoad(element) => self.pop_element(element, "load")?,
            I::ArrayStore(element) => {
                self.pop(Type::of_kind(element.kind()))?;
                return self.pop_element(element, "store").map(drop);
            }
            I::Shuffle(shuffle) => return self.shuffle(shuffle),
            I::Arithmetic(operation) => {
                let (left, right, result) = operation.signature();
                if let Some(right) = right {
                    self.pop_kind(right)?;
                }
                self.pop_kind(left)?;
                Type::of_kind(result)
            }
            I::If(..) => return self.discard(Kind::Int, 1),
            I::IfCompare(..) => return self.discard(Kind::Int, 2),
            // Only the type checker lets these take an object that is not initialized.
            I::IfSame(..) if self.inferring => {
                return self.pop(Type::OBJECT).and_then(|_| self.pop(Type::OBJECT)).map(drop);
            }
            I::MonitorEnter | I::MonitorExit if self.inferring => return self.pop(Type::OBJECT).map(drop),
            I::IfSame(..) => return self.discard(Kind::Reference, 2),
            I::IfNull(..) | I::MonitorEnter | I::MonitorExit => return self.discard(Kind::Reference, 1),
            I::Jsr(_) | I::Ret(_) => {
                return refuse(format!("Bad instruction: {:x}", self.code[usize::from(self.site.pc)]));
            }
            I::Switch(pc) => return self.check_switch(pc).and_then(|()| self.discard(Kind::Int, 1)),
            I::Return(kind) => return self.leave(kind),
            I::GetStatic(_) | I::PutStatic(_) | I::GetField(_) | I::PutField(_) => return self.access(instruction),
            I::Invoke(invoke, index) => return self.invoke(Some(invoke), index),
            I::InvokeDynamic(index) => return self.invoke(None, index),
            I::New(index) => self.new_object(index)?,
            I::NewArray(element) => self.pop(Type::INT).map(|_| Type::array_of(element))?,
            I::NewReferenceArray(index) => {
                let array = self.array_of_class(index)?;
                self.pop(Type::INT).map(|_| array)?
            }
            I::MultiNewArray(index, dimensions) => {
                let array = self.multi_array(index, dimensions)?;
                self.discard(Kind::Int, dimensions).map(|()| array)?
            }
            I::ArrayLength => match self.pop_kind(Kind::Reference)? {
                array if array.is_array() || array == Type::NULL => Type::INT,
                _ => return refuse("Bad type on operand stack in arraylength"),
            },
            I::Throw => return self.pop(Type::THROWABLE).map(drop),
            I::CheckCast(index) | I::InstanceOf(index) => {
                let class = self.class_at(index)?;
                self.pop(Type::OBJECT)?;
                if matches!(instruction, I::CheckCast(_)) { class } else { Type::INT }
            }
        };
        self.push(result)
    }

    #[inline]
    fn discard(&mut self, kind: Kind, count: u8) -> Checked {
        (0..count).try_for_each(|_| self.pop_kind(kind).map(drop))
    }

    /// Pops an index and an array, and gives the type of what is there.
    fn pop_element(&mut self, element: Element, verb: &str) -> Checked<Type> {
        self.pop(Type::INT)?;
        let array = self.pop_kind(Kind::Reference)?;
        let is_plain = || {
            array == Type::NULL
                || array == Type::array_of(element)
                || element == Element::Byte && array == Type::array_of(Element::Boolean)
        };
        match element {
            Element::Reference if array == Type::NULL => Ok(array),
            Element::Reference if array.is_array() && array.component().is_reference() => Ok(array.component()),
            _ if is_plain() => Ok(Type::of_kind(element.kind())),
            _ => refuse(format!("Bad type on operand stack in {}a{verb}", char::from(b"ilfdabcs"[element as usize]))),
        }
    }

    fn leave(&mut self, kind: Option<Kind>) -> Checked {
        match (kind.map(|kind| self.pop_kind(kind)).transpose()?, self.result) {
            (None, Some(_)) => refuse("Method expects a return value"),
            (Some(_), None) => refuse("Method does not expect a return value"),
            (Some(value), Some(result)) if !self.is_assignable(value, result)? => refuse("Bad return type"),
            (None, None) if self.is_constructor && self.frame.this_uninitialized => {
                refuse("Constructor must call super() or this() before return")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_switch(&self, pc: u16) -> Checked {
        let (switch, pc) = (Switch::at(self.code, pc), usize::from(pc));
        if self.file.version.major < 51 && self.code[pc + 1..(pc + 4) & !3].iter().any(|&byte| byte != 0) {
            return refuse("Nonzero padding byte in lookupswitch or tableswitch");
        }
        let is_sorted = switch.is_table() || switch.cases().is_sorted_by(|one, next| one.0 < next.0);
        if is_sorted { Ok(()) } else { refuse("Bad lookupswitch instruction") }
    }

    pub(super) fn constant(&mut self, index: u16, is_wide: bool) -> Checked<Type> {
        let constant = match self.file.pool.get(index) {
            Some(Constant::Integer(_)) => Some(Type::INT),
            Some(Constant::Float(_)) => Some(Type::FLOAT),
            Some(Constant::Long(_)) => Some(Type::LONG),
            Some(Constant::Double(_)) => Some(Type::DOUBLE),
            Some(Constant::String(_)) => Some(Type::STRING),
            Some(Constant::Class(_)) if self.file.version.major >= 49 => Some(Type::CLASS),
            Some(Constant::MethodHandle(..)) => Some(Type::METHOD_HANDLE),
            Some(Constant::MethodType(_)) => Some(Type::METHOD_TYPE),
            Some(Constant::Dynamic { descriptor, .. }) => self.types.of_descriptor(descriptor),
            _ => None,
        };
        constant.filter(|constant| constant.is_wide() == is_wide).map_or_else(|| self.bad_constant(index), Ok)
    }

    pub(super) fn new_object(&mut self, index: u16) -> Checked<Type> {
        match self.class_at(index)?.is_class() {
            true => Ok(Type::uninitialized(self.site.pc)),
            false => refuse("Illegal new instruction"),
        }
    }

    pub(super) fn array_of_class(&mut self, index: u16) -> Checked<Type> {
        let component = self.class_at(index)?;
        match component.dimensions().checked_add(1) {
            Some(dimensions) => Ok(component.with_dimensions(dimensions)),
            None => refuse("Illegal anewarray instruction, array has more than 255 dimensions"),
        }
    }

    pub(super) fn multi_array(&mut self, index: u16, dimensions: u8) -> Checked<Type> {
        match self.class_at(index)? {
            array if !array.is_array() => refuse("Illegal constant pool index in multianewarray instruction"),
            array if (1..=array.dimensions()).contains(&dimensions) => Ok(array),
            _ => refuse(format!("Illegal dimension in multianewarray instruction: {dimensions}")),
        }
    }

    #[inline]
    pub(super) fn class_at(&mut self, index: u16) -> Checked<Type> {
        self.types.class(index).map_or_else(|| self.bad_constant(index), Ok)
    }

    #[cold]
    pub(super) fn bad_constant<T>(&self, index: u16) -> Checked<T> {
        let class = crate::classfile::descriptor::dotted(&self.class.name);
        match (1..self.file.pool.count()).contains(&index) {
            true => refuse(format!("Illegal type at constant pool entry {index} in class {class}")),
            false => refuse(format!("Illegal constant pool index {index} in class {class}")),
        }
    }
}
