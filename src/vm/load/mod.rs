//! Creation and loading (JVMS 25 §5.3): from a loader and a name to a class.

mod answers;
mod derive;
mod elsewhere;
mod layer;
mod loader;
mod module_path;
mod modules;
mod packages;
mod stubs;
mod system_modules;

pub(super) use elsewhere::Elsewhere;
pub use layer::LayerFault;
pub(super) use loader::open_loaders;
pub use loader::{Loader, LoaderId, Origin};
pub use modules::{Module, ModuleId, Modules};

use std::sync::{Arc, Mutex, OnceLock};

use super::{Class, ClassId, Failure, Thrown, Vm};
use crate::classfile::descriptor::{class_of, package_of};
use crate::classfile::{ClassFile, Fingerprint, Flags};

/// Real hierarchies are some tens deep, and HotSpot runs out of stack in the hundreds.
pub const MAX_HIERARCHY_DEPTH: u16 = 2048;

/// The classes that wait for a supertype on this thread, the innermost first.
struct Waiting<'a> {
    loader: LoaderId,
    name: &'a str,
    depth: u16,
    outer: Option<&'a Waiting<'a>>,
}

impl Vm<'_> {
    /// Loads a class or an array class with `loader` as the initiating loader.
    #[inline]
    pub fn load(&self, loader: LoaderId, name: &str) -> Result<ClassId, Failure> {
        self.load_for(loader, name, None)
    }

    /// Loads one of the JDK's core classes.
    pub fn core_class(&self, name: &str) -> Result<ClassId, Failure> {
        self.load(LoaderId::BOOTSTRAP, name)
    }

    /// The class, if it has been loaded by way of this loader.
    pub fn loaded(&self, loader: LoaderId, name: &str) -> Option<&Class> {
        self.loader(loader).answers.class(self, Fingerprint::of(name)).map(|id| self.class(id))
    }

    #[inline]
    fn load_for(&self, loader: LoaderId, name: &str, waiting: Option<&Waiting>) -> Result<ClassId, Failure> {
        self.loader(loader)
            .answers
            .get(self, Fingerprint::of(name))
            .unwrap_or_else(|| self.load_first(loader, name, waiting))
    }

    #[inline(never)]
    fn load_first(&self, loader: LoaderId, name: &str, waiting: Option<&Waiting>) -> Result<ClassId, Failure> {
        let outcome = match name.strip_prefix('[') {
            Some(component) => self.create_array(loader, name, component),
            None => match self.locate(loader, name) {
                Some((defining, _)) if defining != loader => return self.delegate(loader, defining, name, waiting),
                Some((_, origin)) => self.derive(loader, name, origin, waiting).map(Created::New),
                None if self.is_supplied(name) => Err(Thrown::Unknown.into()),
                None => Err(Thrown::NoClass { name: name.into(), loader }.into()),
            },
        };
        self.record(loader, name, outcome)
    }

    fn delegate(
        &self,
        loader: LoaderId,
        defining: LoaderId,
        name: &str,
        waiting: Option<&Waiting>,
    ) -> Result<ClassId, Failure> {
        self.record(loader, name, self.load_for(defining, name, waiting).map(Created::Elsewhere))
    }

    /// Two threads may derive one class at once. The first to get here wins.
    fn record(&self, loader: LoaderId, name: &str, outcome: Result<Created, Failure>) -> Result<ClassId, Failure> {
        // The class that a circularity names depends on where the loading began.
        if let Err(failure) = &outcome
            && matches!(failure.root(), Thrown::Circularity { .. })
        {
            return Err(failure.clone());
        }
        let register = |created| match created {
            Created::Elsewhere(id) => id,
            Created::New(class) => {
                ClassId(self.classes.push_with(|id| Class { id: ClassId(id as u32), ..*class }) as u32)
            }
        };
        self.loader(loader).answers.settle(self, Fingerprint::of(name), || outcome.map(register))
    }

    /// §5.3.3: an array class belongs to the loader of its element class.
    fn create_array(&self, loader: LoaderId, name: &str, component: &str) -> Result<Created, Failure> {
        let in_array = |failure: Failure| {
            let cause = if let Thrown::InArray { cause, .. } = &*failure { cause.clone() } else { failure };
            Failure::from(Thrown::InArray { name: name.into(), cause })
        };
        let is_primitive = component.len() == 1 && "BCDFIJSZ".contains(component);
        if name.bytes().take_while(|&byte| byte == b'[').count() > 255 || !is_primitive && class_of(component).is_none()
        {
            return Err(Thrown::NoClass { name: name.into(), loader }.into());
        }
        let component = class_of(component).map(|class| self.load(loader, class)).transpose().map_err(in_array)?;
        let element = component.map(|id| self.class(id));
        let defining = element.map_or(LoaderId::BOOTSTRAP, |class| class.loader);
        if defining != loader {
            return self.load(defining, name).map(Created::Elsewhere);
        }
        let object = self.class(self.core_class("java/lang/Object")?);
        let interfaces = [self.core_class("java/lang/Cloneable")?, self.core_class("java/io/Serializable")?];
        let element = element.unwrap_or(object);
        Ok(Created::New(Box::new(Class {
            id: object.id,
            name: name.into(),
            fingerprint: Fingerprint::of(name),
            package: Fingerprint::of(package_of(name)),
            is_array: true,
            initializer: None,
            flags: Flags(element.flags.0 & Flags::PUBLIC | Flags::FINAL | Flags::ABSTRACT),
            loader,
            module: element.module,
            origin: element.origin,
            own: false,
            sets_properties: false,
            file: Arc::new(ClassFile::default()),
            superclass: Some(object.id),
            interfaces: interfaces.into(),
            all_interfaces: interfaces.into(),
            component,
            depth: 2,
            final_methods: Box::default(),
            linked: OnceLock::from(Ok(())),
            set_aside: Mutex::default(),
            nest_host: OnceLock::new(),
            resolved: OnceLock::new(),
        })))
    }
}

enum Created {
    /// It gets its id when it is recorded.
    New(Box<Class>),
    /// Another loader defined it.
    Elsewhere(ClassId),
}
