//! Checks the attributes that HotSpot reads (JVMS 25 §4.7). Elsewhere, or in an older class file, the
//! same name means nothing.

use super::{Checked, Checker, fault, require};
use crate::classfile::pool::*;
use crate::classfile::{Flags, Reader};

/// What a table of attributes belongs to.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Class,
    Field { is_static: bool, descriptor: u16 },
    Method { needs_code: bool, slots: u16 },
    Code { length: u16, max_locals: u16 },
    Component,
}

const IN_CLASS: u8 = 1;
const IN_FIELD: u8 = 2;
const IN_STATIC_FIELD: u8 = 4;
const IN_METHOD: u8 = 8;
const IN_CODE: u8 = 16;
const IN_COMPONENT: u8 = 32;
const ON_MEMBERS: u8 = IN_CLASS | IN_FIELD | IN_METHOD;
const ON_DECLARATIONS: u8 = ON_MEMBERS | IN_COMPONENT;

macro_rules! known_attributes {
    ($($name:ident, $places:expr, $since:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        enum Attribute {
            $($name),*
        }

        /// Each attribute with its name, its places, and the version that brought it.
        const KNOWN: &[(Attribute, &str, u8, u16)] = &[$((Attribute::$name, stringify!($name), $places, $since)),*];
    };
}

known_attributes! {
    Code, IN_METHOD, 45;
    LineNumberTable, IN_CODE, 45;
    LocalVariableTable, IN_CODE, 45;
    LocalVariableTypeTable, IN_CODE, 49;
    StackMapTable, IN_CODE, 50;
    ConstantValue, IN_STATIC_FIELD, 45;
    Exceptions, IN_METHOD, 45;
    MethodParameters, IN_METHOD, 45;
    Synthetic, ON_MEMBERS, 45;
    Deprecated, ON_MEMBERS, 45;
    Signature, ON_DECLARATIONS, 49;
    RuntimeVisibleAnnotations, ON_DECLARATIONS, 49;
    RuntimeInvisibleAnnotations, ON_DECLARATIONS, 49;
    RuntimeVisibleTypeAnnotations, ON_DECLARATIONS, 49;
    RuntimeInvisibleTypeAnnotations, ON_DECLARATIONS, 49;
    RuntimeVisibleParameterAnnotations, IN_METHOD, 49;
    RuntimeInvisibleParameterAnnotations, IN_METHOD, 49;
    AnnotationDefault, IN_METHOD, 49;
    SourceFile, IN_CLASS, 45;
    SourceDebugExtension, IN_CLASS, 45;
    InnerClasses, IN_CLASS, 45;
    EnclosingMethod, IN_CLASS, 49;
    BootstrapMethods, IN_CLASS, 51;
    NestHost, IN_CLASS, 55;
    NestMembers, IN_CLASS, 55;
    Record, IN_CLASS, 60;
    PermittedSubclasses, IN_CLASS, 61;
}

impl Place {
    fn bits(self) -> u8 {
        match self {
            Place::Class => IN_CLASS,
            Place::Field { is_static: true, .. } => IN_FIELD | IN_STATIC_FIELD,
            Place::Field { .. } => IN_FIELD,
            Place::Method { .. } => IN_METHOD,
            Place::Code { .. } => IN_CODE,
            Place::Component => IN_COMPONENT,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Place::Class => "classfile",
            Place::Field { .. } => "field",
            Place::Method { .. } => "method",
            Place::Code { .. } => "code",
            Place::Component => "Record component",
        }
    }
}

impl Checker<'_> {
    pub(super) fn attributes(&mut self, place: Place) -> Checked {
        use Attribute as A;
        let mut seen = 0u32;
        let bit = |attribute: Attribute| 1 << attribute as u32;
        for _ in 0..self.u16()? {
            let (name, size) = (self.u16()?, self.u32()? as usize);
            let start = self.reader.position();
            if let Some(attribute) = self.recognize(name, place)? {
                if seen & bit(attribute) != 0 && !self.may_repeat(attribute) {
                    return repeated(attribute, place);
                }
                seen |= bit(attribute);
                let nest = bit(A::NestHost) | bit(A::NestMembers);
                let both =
                    if attribute == A::NestHost { "NestMembers and NestHost" } else { "NestHost and NestMembers" };
                require!(seen & nest != nest, "Conflicting {both} attributes in class file <class>");
                self.attribute(attribute, place, size)?;
                self.reader = Reader::at(self.pool.bytes(), start);
            }
            self.take(size)?;
        }
        match place {
            Place::Method { needs_code: true, .. } => require!(
                seen & bit(A::Code) != 0,
                "Absent Code attribute in method that is not native or abstract in class file <class>"
            ),
            Place::Class => require!(
                self.bootstraps == 0 || seen & bit(A::BootstrapMethods) != 0,
                "Missing BootstrapMethods attribute in class file <class>"
            ),
            _ => {}
        }
        Ok(())
    }

    fn may_repeat(&self, attribute: Attribute) -> bool {
        use Attribute as A;
        match attribute {
            A::LineNumberTable | A::LocalVariableTable | A::LocalVariableTypeTable | A::Synthetic | A::Deprecated => {
                true
            }
            A::Signature
            | A::SourceDebugExtension
            | A::AnnotationDefault
            | A::RuntimeVisibleAnnotations
            | A::RuntimeInvisibleAnnotations
            | A::RuntimeVisibleParameterAnnotations
            | A::RuntimeInvisibleParameterAnnotations => self.is_lax,
            _ => false,
        }
    }

    #[inline]
    fn recognize(&mut self, name: u16, place: Place) -> Checked<Option<Attribute>> {
        if !self.is_utf8(name) {
            let what = match place {
                Place::Class => "Attribute name has bad constant pool index",
                Place::Field { .. } => "Invalid field attribute index",
                Place::Method { .. } => "Invalid method attribute name index",
                Place::Code { .. } => "Invalid code attribute name index",
                Place::Component => "Invalid Record attribute name index",
            };
            return fault(format_args!("{what} {name} in class file <class>"));
        }
        let note = &mut self.notes[usize::from(name)].attribute;
        if *note == 0 {
            let name = self.pool.text(name);
            *note = 1 + KNOWN.iter().take_while(|known| known.1 != name).count() as u8;
        }
        let known = KNOWN.get(usize::from(*note) - 1);
        Ok(known.filter(|known| known.2 & place.bits() != 0 && self.major >= known.3).map(|known| known.0))
    }

    /// The reader is at the attribute's body, and may be left anywhere.
    #[inline]
    fn attribute(&mut self, attribute: Attribute, place: Place, size: usize) -> Checked {
        use Attribute as A;
        let end = self.reader.position() + size;
        match (attribute, place) {
            (A::Code, Place::Method { needs_code, slots }) => {
                require!(needs_code, "Code attribute in native or abstract methods in class file <class>");
                self.code(slots)?;
                require!(self.reader.position() == end, "Code segment has wrong length in class file <class>");
            }
            (A::LineNumberTable, Place::Code { length, .. }) => self.line_numbers(size, length)?,
            (A::LocalVariableTable | A::LocalVariableTypeTable, Place::Code { length, max_locals }) => {
                self.variable_table(attribute == A::LocalVariableTypeTable, size, length, max_locals)?;
            }
            (A::ConstantValue, Place::Field { descriptor, .. }) => {
                require!(size == 2, "Invalid ConstantValue field attribute length {size} in class file <class>");
                self.constant_value(descriptor)?;
            }
            (A::Exceptions, _) => {
                self.class_list(|index| format!("Exception name has bad type at constant pool {index}"))?;
                require!(self.reader.position() == end, "Exceptions attribute has wrong length in class file <class>");
            }
            (A::MethodParameters, _) => require!(
                size == 1 + 4 * usize::from(self.take(1)?[0]),
                "Invalid MethodParameters method attribute length {size} in class file"
            ),
            (A::Synthetic | A::Deprecated, _) => {
                require!(
                    size == 0,
                    "Invalid {attribute:?} {} attribute length {size} in class file <class>",
                    place.noun()
                );
            }
            (A::Signature, _) => self.signature(place, size)?,
            (_, Place::Class) => self.class_attribute(attribute, size)?,
            _ => {}
        }
        Ok(())
    }

    fn signature(&mut self, place: Place, size: usize) -> Checked {
        match place {
            _ if size == 2 => {}
            Place::Class => require!(false, "Wrong Signature attribute length {size} in class file <class>"),
            Place::Field { .. } => {
                require!(false, "Wrong size {size} for field's Signature attribute in class file <class>");
            }
            _ => require!(false, "Invalid Signature attribute length {size} in class file <class>"),
        }
        let index = self.u16()?;
        match place {
            _ if self.is_utf8(index) => Ok(()),
            Place::Class => {
                fault(format_args!("Invalid constant pool index {index} in Signature attribute in class file <class>"))
            }
            _ => {
                fault(format_args!("Invalid Signature attribute at constant pool index {index} in class file <class>"))
            }
        }
    }

    fn class_attribute(&mut self, attribute: Attribute, size: usize) -> Checked {
        use Attribute as A;
        let end = self.reader.position() + size;
        let bad_type = |what: &str, index: u16| format!("{what} class_info_index {index} has bad constant type");
        match attribute {
            A::SourceFile | A::NestHost if size != 2 => {}
            A::SourceFile => {
                let index = self.u16()?;
                require!(
                    self.is_utf8(index),
                    "Invalid SourceFile attribute at constant pool index {index} in class file <class>"
                );
            }
            A::NestHost => {
                let index = self.u16()?;
                require!(self.is_class(index), "{} in class file <class>", bad_type("Nest-host", index));
            }
            A::NestMembers => self.class_list(|index| bad_type("Nest member", index))?,
            A::PermittedSubclasses => {
                require!(!self.flags.is_final(), "PermittedSubclasses attribute in final class file <class>");
                self.class_list(|index| bad_type("Permitted subclass", index))?;
            }
            A::InnerClasses if self.major < 49 => return self.inner_classes(),
            A::InnerClasses => self.inner_classes()?,
            A::EnclosingMethod => return self.enclosing_method(size),
            A::BootstrapMethods => return self.bootstrap_methods(size),
            A::Record => return self.record(end),
            _ => return Ok(()),
        }
        let is_whole = self.reader.position() == end && size >= 2;
        require!(is_whole, "Wrong {attribute:?} attribute length in class file <class>");
        Ok(())
    }

    fn class_list(&mut self, complaint: impl Fn(u16) -> String) -> Checked {
        let count = self.u16()?;
        for [index] in self.rows(count)? {
            require!(self.is_class(index), "{} in class file <class>", complaint(index));
        }
        Ok(())
    }

    fn inner_classes(&mut self) -> Checked {
        const BAD: &str = "has bad constant type in class file <class>";
        const OF_MEMBERS: u16 = Flags::PRIVATE | Flags::PROTECTED | Flags::STATIC;
        let count = self.u16()?;
        let rows = self.rows(count)?;
        for [inner, outer, name, flags] in rows.clone() {
            require!(self.is_class(inner), "inner_class_info_index {inner} {BAD}");
            require!(outer == 0 || self.is_class(outer), "outer_class_info_index {outer} {BAD}");
            require!(!self.is_array(outer), "Outer class is an array class in class file <class>");
            require!(name == 0 || self.is_utf8(name), "inner_name_index {name} {BAD}");
            require!(inner != outer, "Class is both outer and inner class in class file <class>");
            self.class_flags(flags, OF_MEMBERS)?;
            let seen = &mut self.notes[usize::from(inner)].inner_rows;
            *seen = 2.min(*seen + 1);
        }
        // HotSpot looks no further than the first class that has two rows.
        let mut rows = rows.map(|[inner, outer, name, flags]| [inner, outer, name, flags & (0x7631 | OF_MEMBERS)]);
        let first = rows.find(|row| self.notes[usize::from(row[0])].inner_rows > 1);
        let is_repeated = first.is_some_and(|first| rows.find(|row| row[0] == first[0]) == Some(first));
        require!(self.major < 49 || !is_repeated, "Duplicate entry in InnerClasses attribute in class file <class>");
        Ok(())
    }

    fn enclosing_method(&mut self, size: usize) -> Checked {
        const WHERE: &str = "index in EnclosingMethod attribute in class file <class>";
        require!(size == 4, "Wrong EnclosingMethod attribute length {size} in class file <class>");
        let [class, method] = self.words()?;
        require!(class != 0, "Invalid class {WHERE}");
        require!(self.is_class(class), "Invalid or out-of-bounds class {WHERE}");
        require!(method == 0 || self.pool.tag(method) == NAME_AND_TYPE, "Invalid or out-of-bounds method {WHERE}");
        Ok(())
    }

    fn bootstrap_methods(&mut self, size: usize) -> Checked {
        const BAD: &str = "has bad constant type in class file <class>";
        require!(size >= 2, "Invalid BootstrapMethods attribute length {size} in class file <class>");
        let (end, count) = (self.reader.position() + size, self.u16()?);
        require!(self.bootstraps <= count.into(), "Short length on BootstrapMethods in class file <class>");
        for _ in 0..count {
            let [handle, arguments] = self.words()?;
            require!(self.pool.tag(handle) == METHOD_HANDLE, "bootstrap_method_index {handle} {BAD}");
            require!(
                self.reader.position() + 2 * usize::from(arguments) <= end,
                "Invalid BootstrapMethods num_bootstrap_methods or num_bootstrap_arguments value in class file <class>"
            );
            for [argument] in self.rows(arguments)? {
                let is_loadable = matches!(self.pool.tag(argument), INTEGER..=STRING | METHOD_HANDLE..=DYNAMIC);
                require!(is_loadable, "argument_index {argument} {BAD}");
            }
        }
        require!(self.reader.position() == end, "Bad length on BootstrapMethods in class file <class>");
        Ok(())
    }

    fn record(&mut self, end: usize) -> Checked {
        const WHERE: &str = "in Record attribute in class file <class>";
        for _ in 0..self.u16()? {
            let [name, descriptor] = self.words()?;
            require!(self.is_utf8(name), "Invalid constant pool index {name} for name {WHERE}");
            self.field_name(name)?;
            require!(self.is_utf8(descriptor), "Invalid constant pool index {descriptor} for descriptor {WHERE}");
            self.field_descriptor(name, descriptor)?;
            self.attributes(Place::Component)?;
        }
        require!(self.reader.position() == end, "Record attribute has wrong length in class file <class>");
        Ok(())
    }
}

fn repeated(attribute: Attribute, place: Place) -> Checked {
    use Attribute as A;
    match (attribute, place) {
        (A::ConstantValue, _) => fault(format_args!("Duplicate ConstantValue attribute in class file <class>")),
        (A::Code | A::Exceptions | A::MethodParameters | A::StackMapTable, _) | (_, Place::Class) => {
            fault(format_args!("Multiple {attribute:?} attributes in class file <class>"))
        }
        _ => fault(format_args!("Multiple {attribute:?} attributes for {} in class file <class>", place.noun())),
    }
}
