//! Reads the structure of a class file (JVMS 25 §4.1).

use super::{ClassFile, Flags, Member, Members, Pool, Reader, Role, Signature, Version, format};

const MAGIC: u32 = 0xCAFE_BABE;
pub(super) const TRUNCATED: &str = "Truncated class file";

/// Why HotSpot would raise `ClassFormatError`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatError {
    /// HotSpot's message, with `<class>` for the name that was asked for.
    pub message: String,
    /// Known once it has been read: an unsupported version outranks any later fault.
    pub version: Option<Version>,
    pub header: Option<Box<Header>>,
    /// It has the flag of a module, which is a `NoClassDefFoundError`.
    pub is_module: bool,
}

/// What HotSpot had read before the fault. It checks the name and loads the interfaces as it goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub name: String,
    pub interfaces: Vec<String>,
}

/// HotSpot checks the format of the JDK's own classes only as far as it must to read them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Trusted,
    Checked,
}

impl FormatError {
    pub(super) fn new(message: impl Into<String>) -> FormatError {
        FormatError { message: message.into(), version: None, header: None, is_module: false }
    }

    /// HotSpot's message when this file is read for `class`.
    pub fn message_for(&self, class: &str) -> String {
        self.message.replace("<class>", class)
    }

    pub(super) fn truncated() -> FormatError {
        FormatError::new(TRUNCATED)
    }
}

impl ClassFile {
    /// Reads it as the JVM of this JDK release does.
    pub fn parse(bytes: Box<[u8]>, trust: Trust, release: u16) -> Result<ClassFile, FormatError> {
        let mut reader = Reader::new(&bytes);
        let header = reader.u64().ok_or_else(FormatError::truncated)?;
        let magic = (header >> 32) as u32;
        if magic != MAGIC {
            return Err(FormatError::new(format!("Incompatible magic value {magic} in class file <class>")));
        }
        let version = Version { minor: (header >> 16) as u16, major: header as u16 };
        let start = reader.position();
        read_body(bytes, start, version, trust, release)
            .map_err(|error| FormatError { version: Some(version), ..error })
    }
}

fn read_body(
    bytes: Box<[u8]>,
    start: usize,
    version: Version,
    trust: Trust,
    release: u16,
) -> Result<ClassFile, FormatError> {
    let is_checked = trust == Trust::Checked;
    let (pool, end) = Pool::read(bytes, start, is_checked.then_some(version.major))?;
    if is_checked {
        format::check(&pool, end, version, release)?;
    }
    let mut file =
        read_members(&pool, &mut Reader::at(pool.bytes(), end), version).ok_or_else(FormatError::truncated)?;
    (file.pool, file.has_narrow_code) = (pool, version.has_narrow_code(release));
    if is_checked {
        format::check_duplicates(&file)?;
    }
    Ok(file)
}

fn read_members(pool: &Pool, reader: &mut Reader, version: Version) -> Option<ClassFile> {
    let mut file = ClassFile {
        version,
        flags: Flags(reader.u16()?).of_class(version.major),
        this_class: reader.u16()?,
        super_class: reader.u16()?,
        interfaces: reader.list(Reader::u16)?.into(),
        fields: Members::new(reader.list(|reader| read_member(pool, reader))?),
        methods: Members::new(reader.list(|reader| read_member(pool, reader))?),
        attributes: reader.position() as u32,
        ..ClassFile::default()
    };
    (_, file.is_annotated) = skip_attributes(pool, reader)?;
    Some(file)
}

#[inline(always)]
fn read_member(pool: &Pool, reader: &mut Reader) -> Option<Member> {
    let (flags, name, descriptor) = (reader.u16()?, reader.u16()?, reader.u16()?);
    let (role, signature) = (Role::of(pool.text(name)), Signature::new(pool.text(name), pool.text(descriptor)));
    // An initializer's other flags mean nothing (§4.6).
    let flags = Flags(if role == Role::Initializer { Flags::STATIC } else { flags });
    let attributes = reader.position() as u32;
    let (code, is_annotated) = skip_attributes(pool, reader)?;
    Some(Member { flags, role, is_annotated, signature, name, descriptor, attributes, code })
}

/// Returns where the body of the `Code` attribute starts, or 0, and whether there are annotations.
#[inline(always)]
fn skip_attributes(pool: &Pool, reader: &mut Reader) -> Option<(u32, bool)> {
    let (mut code, mut is_annotated) = (0, false);
    for _ in 0..reader.u16()? {
        let (name, length) = (reader.u16()?, reader.u32()?);
        match pool.text(name) {
            "Code" => code = reader.position() as u32,
            "RuntimeVisibleAnnotations" => is_annotated = true,
            _ => {}
        }
        reader.take(length as usize)?;
    }
    Some((code, is_annotated))
}
