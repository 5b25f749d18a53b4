//! Format checking (JVMS 25 §4.8) as HotSpot's `ClassFileParser` does it, in its order and its words.
//!
//! It checks no more than HotSpot does: annotations, generic signatures and most debugging
//! attributes may hold anything. In a message, `<class>` stands for the name that was asked for.

mod attributes;
mod code;
mod constants;
mod members;
mod names;

use super::parse::TRUNCATED;
use super::pool::{CLASS, UTF8};
use super::{ClassFile, Flags, FormatError, Header, Members, Pool, Reader, Version};
use attributes::Place;

type Checked<T = ()> = Result<T, Box<str>>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return $crate::classfile::format::fault(format_args!($($message)+));
        }
    };
}
use require;

#[cold]
fn fault<T>(message: std::fmt::Arguments) -> Checked<T> {
    Err(message.to_string().into())
}

struct Checker<'a> {
    pool: &'a Pool,
    reader: Reader<'a>,
    major: u16,
    /// JDK 8 lets a few faults pass.
    is_lax: bool,
    has_narrow_code: bool,
    /// By pool index, what is known of a Utf8 entry, so that each is scanned once.
    notes: Vec<names::Note>,
    flags: Flags,
    /// How many bootstrap methods the constants need.
    bootstraps: usize,
    /// The pool indexes of the class's name and of its interfaces, as far as they have been read.
    named: Vec<u16>,
    is_module: bool,
    /// The rows of one method's `LocalVariableTable` and `LocalVariableTypeTable`, less their types.
    variables: [Vec<u64>; 2],
}

/// Checks everything after the pool, which ends at `start`, and the constants in it.
pub(super) fn check(pool: &Pool, start: usize, version: Version, release: u16) -> Result<(), FormatError> {
    let mut checker = Checker {
        pool,
        reader: Reader::at(pool.bytes(), start),
        major: version.major,
        is_lax: release <= 8,
        has_narrow_code: version.has_narrow_code(release),
        notes: vec![names::Note::default(); pool.count().into()],
        flags: Flags::default(),
        bootstraps: 0,
        named: Vec::new(),
        is_module: false,
        variables: Default::default(),
    };
    checker.class().map_err(|message| {
        let mut names = checker.named.iter().filter_map(|&index| pool.class(index)).map(str::to_owned);
        let header = names.next().map(|name| Box::new(Header { name, interfaces: names.collect() }));
        FormatError { header, is_module: checker.is_module, ..FormatError::new(message) }
    })
}

/// No two fields, and no two methods, may share a name and a descriptor.
pub(super) fn check_duplicates(file: &ClassFile) -> Result<(), FormatError> {
    let check = |kind: &str, members: &Members| {
        let Some(member) = members.duplicate() else { return Ok(()) };
        let (name, descriptor) = (file.name_of(member), super::descriptor::dotted(file.descriptor_of(member)));
        let message = format!("Duplicate {kind} name \"{name}\" with signature \"{descriptor}\" in class file <class>");
        let header = Header { name: file.name().into(), interfaces: file.interface_names().map(Into::into).collect() };
        Err(FormatError { header: Some(header.into()), ..FormatError::new(message) })
    };
    check("field", &file.fields).and_then(|()| check("method", &file.methods))
}

impl<'a> Checker<'a> {
    fn class(&mut self) -> Checked {
        // A module's constants count as unknown, but only once the flags show that this is no module.
        let module_tag = self.pool.module_tag();
        if module_tag.is_none() {
            self.constants()?;
        }
        let [flags, this, superclass, interfaces] = self.words()?;
        self.flags = self.class_flags(flags, 0)?;
        require!(module_tag.is_none(), "Unknown constant tag {} in class file <class>", module_tag.unwrap_or(0));
        require!(self.is_class(this), "Invalid this class index {this} in constant pool in class file <class>");
        require!(!self.is_array(this), "Bad class name in class file <class>");
        self.named.push(this);
        let is_object = superclass == 0 && self.pool.class(this) == Some("java/lang/Object");
        require!(self.is_class(superclass) || is_object, "Invalid superclass index {superclass} in class file <class>");
        require!(!self.is_array(superclass), "Bad superclass name in class file <class>");
        self.interfaces(interfaces)?;
        for _ in 0..self.u16()? {
            self.field()?;
        }
        for _ in 0..self.u16()? {
            self.method()?;
        }
        self.attributes(Place::Class)?;
        require!(self.reader.remaining() == 0, "Extra bytes at the end of class file <class>");
        require!(
            !self.flags.is_interface() || self.pool.class(superclass) == Some("java/lang/Object"),
            "Interfaces must have java.lang.Object as superclass in class file <class>"
        );
        Ok(())
    }

    fn interfaces(&mut self, count: u16) -> Checked {
        for _ in 0..count {
            let index = self.u16()?;
            require!(self.is_class(index), "Interface name has bad constant pool index {index} in class file <class>");
            require!(!self.is_array(index), "Bad interface name in class file <class>");
            self.named.push(index);
        }
        if count > 1 {
            let mut names: Vec<&str> = self.named[1..].iter().filter_map(|&index| self.pool.class(index)).collect();
            names.sort_unstable_by_key(|name| (name.len(), *name));
            for pair in names.windows(2) {
                require!(pair[0] != pair[1], "Duplicate interface name \"{}\" in class file <class>", pair[0]);
            }
        }
        Ok(())
    }

    /// The flags of the class or of an inner class, which may have the `extra` ones too (§4.1).
    fn class_flags(&mut self, written: u16, extra: u16) -> Checked<Flags> {
        const SUPER: u16 = 0x0020;
        self.is_module = self.major >= 53 && Flags(written).is_module();
        require!(!self.is_module, "<class> is not a class because access_flag ACC_MODULE is set");
        let flags = Flags(written & (0x7631 | extra)).of_class(self.major);
        let misplaced = if flags.is_interface() { SUPER | Flags::ENUM } else { Flags::ANNOTATION };
        let is_illegal = flags.is_abstract() && flags.is_final()
            || flags.is_interface() && !flags.is_abstract()
            || self.major >= 49 && flags.0 & misplaced != 0;
        require!(!is_illegal, "Illegal class modifiers in class <class>: 0x{:X}", flags.0);
        Ok(flags)
    }

    #[inline]
    fn take(&mut self, count: usize) -> Checked<&'a [u8]> {
        self.reader.take(count).map_or_else(|| fault(format_args!("{TRUNCATED}")), Ok)
    }

    #[inline]
    fn words<const N: usize>(&mut self) -> Checked<[u16; N]> {
        self.take(2 * N).map(words)
    }

    #[inline]
    fn u16(&mut self) -> Checked<u16> {
        self.words().map(|[word]| word)
    }

    #[inline]
    fn u32(&mut self) -> Checked<u32> {
        self.words().map(|[high, low]| u32::from(high) << 16 | u32::from(low))
    }

    /// A table of `count` rows, each of `N` words.
    #[inline]
    fn rows<const N: usize>(&mut self, count: u16) -> Checked<impl Iterator<Item = [u16; N]> + Clone + use<'a, N>> {
        Ok(self.take(2 * N * usize::from(count))?.chunks_exact(2 * N).map(words))
    }

    #[inline]
    fn is_utf8(&self, index: u16) -> bool {
        self.pool.tag(index) == UTF8
    }

    #[inline]
    fn is_class(&self, index: u16) -> bool {
        self.pool.tag(index) == CLASS
    }

    fn is_array(&self, index: u16) -> bool {
        self.pool.class(index).is_some_and(|name| name.starts_with('['))
    }
}

#[inline]
fn words<const N: usize>(bytes: &[u8]) -> [u16; N] {
    std::array::from_fn(|nth| u16::from_be_bytes([bytes[2 * nth], bytes[2 * nth + 1]]))
}
