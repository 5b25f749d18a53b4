//! Attributes of classes, members and code (JVMS 25 §4.7), decoded on demand.

use super::{ClassFile, Constant, Flags, Member, Pool, Reader};

/// A table of attributes: each one's name and body.
#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    pub(super) pool: &'a Pool,
    reader: Reader<'a>,
    left: u16,
}

/// One entry of `BootstrapMethods` (§4.7.23), as constant pool indexes.
#[derive(Clone, Debug)]
pub struct BootstrapMethod {
    pub handle: u16,
    pub arguments: Vec<u16>,
}

/// One entry of `InnerClasses` (§4.7.6).
#[derive(Clone, Copy, Debug)]
pub struct InnerClass<'a> {
    pub name: &'a str,
    /// `None` for a local or anonymous class.
    pub outer: Option<&'a str>,
    /// `None` for an anonymous class.
    pub simple_name: Option<&'a str>,
    pub flags: Flags,
}

impl<'a> Attributes<'a> {
    #[inline]
    pub(super) fn at(pool: &'a Pool, offset: usize) -> Self {
        let mut reader = Reader::at(pool.bytes(), offset);
        let left = reader.u16().unwrap_or(0);
        Attributes { pool, reader, left }
    }

    /// A reader on the body of the first attribute of this name.
    pub fn get(mut self, name: &str) -> Option<Reader<'a>> {
        self.find(|attribute| attribute.0 == name).map(|attribute| Reader::new(attribute.1))
    }

    /// The classes listed by `NestMembers`, `PermittedSubclasses` or `Exceptions`.
    pub fn class_list(self, name: &str) -> Option<Vec<&'a str>> {
        self.get(name)?.list(|reader| self.pool.class(reader.u16()?))
    }
}

impl<'a> Iterator for Attributes<'a> {
    type Item = (&'a str, &'a [u8]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let name = self.pool.text(self.reader.u16()?);
        let length = self.reader.u32()?;
        Some((name, self.reader.take(length as usize)?))
    }
}

impl ClassFile {
    pub fn source_file(&self) -> Option<&str> {
        self.pool.utf8(self.attributes().get("SourceFile")?.u16()?)
    }

    /// The host that this class claims (§4.7.28); nests came with version 55.
    pub fn nest_host(&self) -> Option<&str> {
        self.pool.class(self.attributes().get("NestHost").filter(|_| self.version.major >= 55)?.u16()?)
    }

    pub fn nest_members(&self) -> Vec<&str> {
        self.attributes().class_list("NestMembers").filter(|_| self.version.major >= 55).unwrap_or_default()
    }

    /// `Some` for a sealed class (§4.7.31); those came with version 61.
    pub fn permitted_subclasses(&self) -> Option<Vec<&str>> {
        (self.version.major >= 61).then(|| self.attributes().class_list("PermittedSubclasses")).flatten()
    }

    pub fn bootstrap_method(&self, index: u16) -> Option<BootstrapMethod> {
        let mut reader = self.attributes().get("BootstrapMethods")?;
        let skip = |reader: &mut Reader| {
            let (start, _handle, arguments) = (reader.position(), reader.u16()?, reader.u16()?);
            reader.take(2 * usize::from(arguments)).map(|_| start as u32)
        };
        let starts = self.bootstraps.get_or_init(|| { reader }.list(skip).unwrap_or_default().into());
        reader.take(*starts.get(usize::from(index))? as usize)?;
        Some(BootstrapMethod { handle: reader.u16()?, arguments: reader.list(Reader::u16)? })
    }

    pub fn inner_classes(&self) -> Vec<InnerClass<'_>> {
        let entry = |reader: &mut Reader| {
            Some(InnerClass {
                name: self.pool.class(reader.u16()?)?,
                outer: self.pool.class(reader.u16()?),
                simple_name: self.pool.utf8(reader.u16()?),
                flags: Flags(reader.u16()?),
            })
        };
        self.attributes().get("InnerClasses").and_then(|mut reader| reader.list(entry)).unwrap_or_default()
    }

    /// What `InnerClasses` says of this class itself, if it is nested.
    pub fn nesting(&self) -> Option<InnerClass<'_>> {
        self.inner_classes().into_iter().find(|inner| inner.name == self.name())
    }

    /// The value that a static field has before the initializer runs (§4.7.2).
    pub fn constant_value(&self, field: &Member) -> Option<Constant<'_>> {
        self.pool.get(self.attributes_of(field).get("ConstantValue")?.u16()?)
    }
}
