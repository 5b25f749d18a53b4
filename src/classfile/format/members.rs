//! Checks fields (JVMS 25 §4.5) and methods (§4.6).

use super::attributes::Place;
use super::{Checked, Checker, require};
use crate::classfile::Flags;
use crate::classfile::pool::{DOUBLE, FLOAT, INTEGER, LONG, STRING};

const TRANSIENT: u16 = 0x0080;
const STRICT: u16 = 0x0800;
const ACCESS: u16 = Flags::PUBLIC | Flags::PRIVATE | Flags::PROTECTED;

impl Checker<'_> {
    pub(super) fn field(&mut self) -> Checked {
        let [flags, name, descriptor] = self.words()?;
        let flags = Flags(flags & 0x50df);
        require!(self.are_field_flags(flags), "Illegal field modifiers in class <class>: 0x{:X}", flags.0);
        require!(self.is_utf8(name), "Invalid constant pool index {name} for field name in class file <class>");
        self.field_name(name)?;
        require!(
            self.is_utf8(descriptor),
            "Invalid constant pool index {descriptor} for field signature in class file <class>"
        );
        self.field_descriptor(name, descriptor)?;
        self.attributes(Place::Field { is_static: flags.is_static(), descriptor })
    }

    fn are_field_flags(&self, flags: Flags) -> bool {
        if !self.flags.is_interface() {
            return (flags.0 & ACCESS).count_ones() <= 1 && !(flags.is_final() && flags.is_volatile());
        }
        let needed = Flags::PUBLIC | Flags::STATIC | Flags::FINAL;
        let judged = needed | ACCESS | Flags::VOLATILE | TRANSIENT | self.since(49, Flags::ENUM);
        flags.0 & judged == needed
    }

    pub(super) fn constant_value(&mut self, descriptor: u16) -> Checked {
        let index = self.u16()?;
        require!(
            (1..self.pool.count()).contains(&index),
            "Bad initial value index {index} in ConstantValue attribute in class file <class>"
        );
        let (descriptor, tag) = (self.pool.text(descriptor), self.pool.tag(index));
        let expected = match descriptor.as_bytes()[0] {
            b'J' => LONG,
            b'F' => FLOAT,
            b'D' => DOUBLE,
            b'L' => {
                let is_string = tag == STRING && descriptor == "Ljava/lang/String;";
                require!(is_string, "Bad string initial value in class file <class>");
                STRING
            }
            first => {
                require!(first != b'[', "Unable to set initial value {index} in class file <class>");
                INTEGER
            }
        };
        require!(tag == expected, "Inconsistent constant value type in class file <class>");
        Ok(())
    }

    pub(super) fn method(&mut self) -> Checked {
        let [flags, name, descriptor] = self.words()?;
        require!(self.is_utf8(name), "Illegal constant pool index {name} for method name in class file <class>");
        self.method_name(name)?;
        require!(
            self.is_utf8(descriptor),
            "Illegal constant pool index {descriptor} for method signature in class file <class>"
        );
        let (name, mut flags) = (self.pool.text(name), Flags(flags));
        if name == "<clinit>" {
            require!(self.major < 51 || flags.is_static(), "Method <clinit> is not static in class file <class>");
            flags = Flags(Flags::STATIC);
        } else {
            let are_legal = self.are_method_flags(flags, name == "<init>");
            require!(are_legal, "Method {name} in class <class> has illegal modifiers: 0x{:X}", flags.0);
        }
        require!(
            !self.flags.is_interface() || name != "<init>",
            "Interface cannot have a method named <init> in class file <class>"
        );
        let slots = self.method_descriptor(name, descriptor)? + u16::from(!flags.is_static());
        require!(slots <= 255, "Too many arguments in method signature in class file <class>");
        self.attributes(Place::Method { needs_code: !flags.is_native() && !flags.is_abstract(), slots })
    }

    fn are_method_flags(&self, flags: Flags, is_constructor: bool) -> bool {
        use Flags as F;
        let lacks = |forbidden: u16| flags.0 & forbidden == 0;
        let strict = if self.major < 61 { STRICT } else { 0 };
        let needs_body = F::FINAL | F::NATIVE | F::STATIC | self.since(49, F::SYNCHRONIZED | strict);
        let may_be_abstract = || !flags.is_abstract() || lacks(needs_body | F::PRIVATE);
        match (self.flags.is_interface(), self.major) {
            (true, 52..) => {
                flags.is_public() != flags.is_private()
                    && lacks(F::NATIVE | F::PROTECTED | F::FINAL | F::SYNCHRONIZED)
                    && may_be_abstract()
            }
            (true, _) => {
                flags.is_public()
                    && flags.is_abstract()
                    && lacks(needs_body)
                    && (self.is_lax || lacks(self.since(49, F::PRIVATE | F::PROTECTED)))
            }
            _ if (flags.0 & ACCESS).count_ones() > 1 && !(is_constructor && self.is_lax) => false,
            _ if is_constructor => {
                lacks(F::STATIC | F::FINAL | F::SYNCHRONIZED | F::NATIVE | F::ABSTRACT | self.since(49, F::BRIDGE))
            }
            _ => may_be_abstract(),
        }
    }

    /// These flags, in a class file of this version or later.
    fn since(&self, major: u16, flags: u16) -> u16 {
        if self.major >= major { flags } else { 0 }
    }
}
