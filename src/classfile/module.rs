//! A module's descriptor: the `Module` attribute of `module-info.class` (JVMS 25 §4.7.25).

use super::{ClassFile, Constant, Reader};

const TRANSITIVE: u16 = 0x0020;
const STATIC_PHASE: u16 = 0x0040;
const OPEN: u16 = 0x0020;
const DO_NOT_RESOLVE_BY_DEFAULT: u16 = 0x0001;

/// Module names have dots; packages and classes are in internal form.
#[derive(Clone, Debug, Default)]
pub struct ModuleInfo {
    pub name: String,
    pub open: bool,
    /// False for the JDK's incubator modules.
    pub resolved_by_default: bool,
    pub requires: Vec<Requires>,
    pub exports: Vec<PackageGrant>,
    pub opens: Vec<PackageGrant>,
    pub uses: Vec<String>,
    /// Each service with its providers.
    pub provides: Vec<(String, Vec<String>)>,
}

#[derive(Clone, Debug)]
pub struct Requires {
    pub module: String,
    pub transitive: bool,
    /// `requires static`: needed to compile, optional at run time.
    pub optional: bool,
}

/// An `exports` or `opens` directive.
#[derive(Clone, Debug)]
pub struct PackageGrant {
    pub package: String,
    /// Empty where it is granted to every module.
    pub to: Vec<String>,
}

impl ClassFile {
    pub fn module(&self) -> Option<ModuleInfo> {
        let named = |reader: &mut Reader| match self.pool.get(reader.u16()?)? {
            Constant::Module(name) | Constant::Package(name) | Constant::Class(name) => Some(name.to_owned()),
            _ => None,
        };
        let requires = |reader: &mut Reader| {
            let (module, flags, _version) = (named(reader)?, reader.u16()?, reader.u16()?);
            Some(Requires { module, transitive: flags & TRANSITIVE != 0, optional: flags & STATIC_PHASE != 0 })
        };
        let grant = |reader: &mut Reader| {
            let (package, _flags) = (named(reader)?, reader.u16()?);
            Some(PackageGrant { package, to: reader.list(named)? })
        };
        let resolution = self.attributes().get("ModuleResolution").and_then(|mut reader| reader.u16());
        let mut reader = self.attributes().get("Module")?;
        let (name, flags, _version) = (named(&mut reader)?, reader.u16()?, reader.u16()?);
        Some(ModuleInfo {
            name,
            open: flags & OPEN != 0,
            resolved_by_default: resolution.unwrap_or(0) & DO_NOT_RESOLVE_BY_DEFAULT == 0,
            requires: reader.list(requires)?,
            exports: reader.list(grant)?,
            opens: reader.list(grant)?,
            uses: reader.list(named)?,
            provides: reader.list(|reader| Some((named(reader)?, reader.list(named)?)))?,
        })
    }
}
