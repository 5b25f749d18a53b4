//! The JDK that will run the program, read from its own files.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;

use super::folder::Stamp;
use super::{ClassError, Image, Location, Store, symbols};
use crate::classfile::{ClassFile, ModuleInfo, Trust};

/// HotSpot 8's boot class path, in order.
const BOOT_JARS: [&str; 6] = ["resources.jar", "rt.jar", "jsse.jar", "jce.jar", "charsets.jar", "jfr.jar"];

pub struct Jdk {
    pub home: PathBuf,
    /// The feature release: 8, 17, 25.
    pub release: u16,
    pub runtime: Runtime,
    /// The file that holds `Object`, as it was when read.
    core: (PathBuf, Stamp),
    symbols: OnceLock<FxHashMap<Box<str>, usize>>,
}

pub enum Runtime {
    /// Release 9 and later. The modules are sorted by name.
    Modular {
        image: Image,
        modules: Vec<ModuleInfo>,
    },
    Jars {
        boot: Vec<Location>,
        extensions: Vec<Location>,
    },
}

impl Jdk {
    pub(super) fn open(home: &Path, store: &Store) -> Result<Jdk> {
        // A macOS bundle and conda's prefix each hold the real home below them.
        let homes = ["", "jre", "Contents/Home", "Contents/Home/jre", "lib/jvm"].map(|below| home.join(below));
        let mut cores = homes.iter().flat_map(|home| [home.join("lib/modules"), home.join("lib/rt.jar")]);
        let core = cores.find(|core| core.is_file()).context("it has neither lib/modules nor lib/rt.jar")?;
        let read = if core.ends_with("modules") { read_image(&core) } else { read_jars(&core, store) };
        let (runtime, object) = read.with_context(|| format!("cannot read {}", core.display()))?;

        let stamp = Stamp::of(&core.metadata()?);
        Ok(Jdk {
            home: home.to_owned(),
            release: object.version.major.saturating_sub(44),
            runtime,
            core: (core, stamp),
            symbols: OnceLock::new(),
        })
    }

    /// False once the JDK has been upgraded in place.
    pub(super) fn is_current(&self) -> bool {
        self.core.0.metadata().is_ok_and(|metadata| Stamp::of(&metadata) == self.core.1)
    }

    /// A file in the folder that holds the core classes.
    pub fn library_file(&self, name: &str) -> PathBuf {
        self.core.0.with_file_name(name)
    }

    /// The highest major version of class files that it accepts.
    pub fn class_version(&self) -> u16 {
        self.release + 44
    }

    /// Where a method's name lies among those that the JVM knows before it loads any class.
    pub fn symbol_offset(&self, name: &str) -> Option<usize> {
        self.symbols.get_or_init(|| self.core.0.parent().map(symbols::read).unwrap_or_default()).get(name).copied()
    }

    pub fn image(&self) -> Option<&Image> {
        match &self.runtime {
            Runtime::Modular { image, .. } => Some(image),
            Runtime::Jars { .. } => None,
        }
    }
}

fn read_image(path: &Path) -> Result<(Runtime, std::sync::Arc<ClassFile>)> {
    let image = Image::open(path)?;
    let object = expect_class(image.class("java.base", "java/lang/Object"))?;
    let descriptors = image.modules().iter().filter_map(|module| image.class(module, "module-info"));
    let modules = descriptors.map(|class| expect_class(Some(class))?.module().context("a module-info is damaged"));
    let modules = modules.collect::<Result<_>>()?;
    Ok((Runtime::Modular { image, modules }, object))
}

fn read_jars(rt: &Path, store: &Store) -> Result<(Runtime, std::sync::Arc<ClassFile>)> {
    let entry = store.open(&rt.into(), 8)?.context("it is gone")?;
    let object = expect_class(entry.find_class("java/lang/Object").map(|file| entry.class(file, Trust::Trusted)))?;
    let listed = std::fs::read_dir(rt.with_file_name("ext")).into_iter().flatten().flatten();
    let jars = listed.map(|item| item.path()).filter(|path| path.extension().is_some_and(|suffix| suffix == "jar"));
    let mut extensions: Vec<Location> = jars.map(Location::from).collect();
    extensions.sort();
    Ok((Runtime::Jars { boot: BOOT_JARS.map(|jar| rt.with_file_name(jar).into()).into(), extensions }, object))
}

fn expect_class<T>(class: Option<Result<T, ClassError>>) -> Result<T> {
    match class.context("it does not hold java.lang.Object")? {
        Ok(class) => Ok(class),
        Err(ClassError::Unreadable(error)) => Err(error),
        Err(ClassError::Format(error)) => bail!("one of its classes is damaged: {}", error.message),
    }
}
