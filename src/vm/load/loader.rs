//! The tree of class loaders, and which of them would define a name (JVMS 25 §5.3.1, §5.3.2).
//!
//! Invariant: only the run-time class path can satisfy a lookup, unless the class is `supplied`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::ModuleId;
use super::answers::Answers;
use crate::classfile::descriptor::{dotted, package_of};
use crate::classfile::{ClassFile, Trust};
use crate::classpath::{ClassError, ClassPath, Entry, Found, Jdk, Location, Runtime, Store};
use crate::project::{PathEntry, Program};
use crate::vm::Vm;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoaderId(u16);

pub struct Loader {
    pub id: LoaderId,
    /// As HotSpot's messages have it: `bootstrap`, `platform`, `app`.
    pub name: String,
    pub parent: Option<LoaderId>,
    pub child_first: bool,
    /// See `LoaderSpec::delegated`.
    delegated: Vec<(String, bool)>,
    pub path: ClassPath,
    pub(super) answers: Answers,
}

/// Where the bytes of a class or a resource are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Image(ModuleId),
    Path(LoaderId, Found),
    /// On the compile class path, standing in for what the host supplies.
    Supplied(Found),
}

impl LoaderId {
    pub const BOOTSTRAP: LoaderId = LoaderId(0);
    /// The extension loader on JDK 8.
    pub const PLATFORM: LoaderId = LoaderId(1);
    pub const APPLICATION: LoaderId = LoaderId(2);

    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Its place in `Program::loaders`; `None` for the JDK's two.
    pub fn place(self) -> Option<usize> {
        self.index().checked_sub(LoaderId::APPLICATION.index())
    }
}

impl Origin {
    pub fn is_jdk(self) -> bool {
        matches!(self, Origin::Image(_) | Origin::Path(LoaderId::BOOTSTRAP | LoaderId::PLATFORM, _))
    }
}

pub(in crate::vm) fn open_loaders(program: &Program, jdk: &Jdk, store: &Store) -> Result<Vec<Loader>> {
    let mut loaders = Vec::new();
    let mut add = |name: &str, parent, child_first, delegated, locations: &[Location]| -> Result<()> {
        let (id, path) = (LoaderId(loaders.len() as u16), ClassPath::open(store, locations, jdk.release)?);
        let answers = Answers::new(path.slots().iter().map(|slot| slot.entry.file_count()).sum());
        loaders.push(Loader { id, name: name.into(), parent, child_first, delegated, path, answers });
        Ok(())
    };
    let (boot, extensions): (&[Location], &[Location]) = match &jdk.runtime {
        Runtime::Jars { boot, extensions } => (boot, extensions),
        Runtime::Modular { .. } => (&[], &[]),
    };
    // The patches come first, so that their places are those in `jdk_patches`.
    let patches = jdk_patches(program, jdk).map(|(_, path)| path.into());
    let appended = program.jvm.boot_class_path.iter().map(Location::from);
    add(
        "bootstrap",
        None,
        false,
        Vec::new(),
        &patches.chain(boot.iter().cloned()).chain(appended).collect::<Vec<_>>(),
    )?;
    add("platform", Some(LoaderId::BOOTSTRAP), false, Vec::new(), extensions)?;
    for spec in &program.loaders {
        let parent = spec.parent.map_or(LoaderId::PLATFORM, |place| LoaderId(LoaderId::APPLICATION.0 + place as u16));
        let locations: Vec<Location> = spec.entries.iter().map(|entry| entry.location.clone()).collect();
        add(&spec.name, Some(parent), spec.child_first, spec.delegated.clone(), &locations)?;
    }
    Ok(loaders)
}

/// The entries of `--patch-module` for the JDK's own modules.
fn jdk_patches<'p>(program: &'p Program, jdk: &'p Jdk) -> impl Iterator<Item = &'p (String, PathBuf)> {
    program.jvm.patches.iter().filter(|(name, _)| match &jdk.runtime {
        Runtime::Modular { modules, .. } => modules.iter().any(|module| module.name == *name),
        Runtime::Jars { .. } => false,
    })
}

impl<'a> Vm<'a> {
    /// The loader that would define `name` for `loader`, and from which bytes.
    pub fn locate(&self, loader: LoaderId, name: &str) -> Option<(LoaderId, Origin)> {
        // A package of a module is sought in that module and nowhere else.
        let in_module = self.modules.owner_of(package_of(name)).map(|id| (id, self.modules.get(id)));
        if let (Some((id, module)), Some(image)) = (in_module.filter(|it| it.1.is_jdk()), self.jdk.image()) {
            let mut on_boot_path = self.loader(LoaderId::BOOTSTRAP).path.find_class(name);
            if let Some(found) = on_boot_path.find(|&found| self.patched_by(found) == Some(&module.info.name)) {
                return Some((module.loader, Origin::Path(LoaderId::BOOTSTRAP, found)));
            }
            let visible = loader != LoaderId::BOOTSTRAP || module.loader == loader;
            return (visible && image.has_class(&module.info.name, name)).then_some((module.loader, Origin::Image(id)));
        }
        let is_searched = |&(asked, found): &(LoaderId, Found)| match in_module {
            Some((_, module)) if asked == module.loader => module.slots.contains(&found.slot),
            _ => !self.modules.is_on_module_path(asked, found.slot),
        };
        let on_path = self.copies(loader, name).find(is_searched);
        let on_path = on_path.map(|(defining, found)| (defining, Origin::Path(defining, found)));
        on_path.or_else(|| {
            let supplied = loader.place().is_some() && self.is_supplied(name);
            let found = supplied.then(|| self.compile_class_path().find_class(name).next())??;
            Some((LoaderId::APPLICATION, Origin::Supplied(found)))
        })
    }

    /// The named module of a class that `locate` has found.
    pub fn module_of(&self, name: &str, origin: Origin) -> Option<ModuleId> {
        match origin {
            Origin::Image(module) => Some(module),
            Origin::Path(LoaderId::BOOTSTRAP, _) => self.modules.owner_of(package_of(name)),
            Origin::Path(loader, found) if self.modules.is_on_module_path(loader, found.slot) => {
                self.modules.owner_of(package_of(name))
            }
            _ => None,
        }
    }

    /// The module that a file of the bootstrap loader's path patches.
    fn patched_by(&self, found: Found) -> Option<&String> {
        let place = self.loader(LoaderId::BOOTSTRAP).path.slots()[found.slot as usize].listed?;
        jdk_patches(self.program, &self.jdk).nth(place).map(|(module, _)| module)
    }

    pub(super) fn is_supplied(&self, name: &str) -> bool {
        !self.supplied.is_empty() && self.supplied.is_match(dotted(name))
    }

    /// The loaders whose entries `loader` searches, in order. Even a child-first one asks the JDK first.
    pub fn search_order(&self, loader: LoaderId) -> impl Iterator<Item = &Loader> {
        self.search_order_for(loader, "")
    }

    /// The same for one name, for which a loader may make an exception to its order.
    pub fn search_order_for<'s>(&'s self, loader: LoaderId, name: &str) -> smallvec::IntoIter<[&'s Loader; 4]> {
        let mut order = smallvec::SmallVec::<[&Loader; 4]>::new();
        let mut next = Some(loader);
        let mut cursor = 0;
        while let Some(loader) = next.map(|id| self.loader(id)) {
            order.insert(if loader.id.place().is_none() { 0 } else { cursor }, loader);
            let exception = loader.delegated.iter().find(|(prefix, _)| name.starts_with(prefix));
            cursor += usize::from(exception.map_or(loader.child_first, |(_, parent_first)| !parent_first));
            next = loader.parent;
        }
        order.into_iter()
    }

    /// Every copy of a class on the class paths that `loader` searches, the winner first.
    pub fn copies(&self, loader: LoaderId, name: &str) -> impl Iterator<Item = (LoaderId, Found)> {
        self.search_order_for(loader, name)
            .flat_map(move |asked| asked.path.find_class(name).map(|found| (asked.id, found)))
    }

    /// Every copy of a class path resource that `loader` sees, the winner first.
    pub fn resources(&self, loader: LoaderId, name: &str) -> impl Iterator<Item = (&Arc<Entry>, u32)> {
        let paths = self.search_order_for(loader, name).map(|asked| &asked.path);
        paths.flat_map(move |path| path.find(name).map(|found| (path.entry(found), found.file)))
    }

    /// The folder or jar that holds it; `None` in the JDK's image.
    pub fn entry_of(&self, origin: Origin) -> Option<&Arc<Entry>> {
        match origin {
            Origin::Image(_) => None,
            Origin::Path(loader, found) => Some(self.loader(loader).path.entry(found)),
            Origin::Supplied(found) => Some(self.compile_class_path().entry(found)),
        }
    }

    /// What the program says of that folder or jar; `None` for the JDK's, and if only a manifest names it.
    pub fn declaration_of(&self, origin: Origin) -> Option<&'a PathEntry> {
        let listed = |path: &ClassPath, found: Found| path.slots()[found.slot as usize].listed;
        match origin {
            Origin::Image(_) => None,
            Origin::Path(loader, found) => {
                self.program.loaders[loader.place()?].entries.get(listed(&self.loader(loader).path, found)?)
            }
            Origin::Supplied(found) => self.program.compile_class_path.get(listed(self.compile_class_path(), found)?),
        }
    }

    /// Whether that file is the user's own code.
    pub fn is_own(&self, origin: Origin) -> bool {
        let Origin::Path(loader, found) = origin else { return false };
        let name = || self.loader(loader).path.entry(found).name(found.file).trim_end_matches(".class");
        // An origin may stand for a whole entry, even an empty one. A shaded jar never is empty.
        let is_owned = || self.program.shaded_around.is_none() || self.program.owns(name());
        self.declaration_of(origin).is_some_and(|entry| entry.own && is_owned())
    }

    /// Every class in an own folder or jar, shadowed or not, in class path order.
    pub fn own_classes(&self) -> Vec<(&str, LoaderId, Origin)> {
        let mut classes = Vec::new();
        for (loader, spec) in self.program_loaders().zip(&self.program.loaders) {
            for (slot, opened) in (0..).zip(loader.path.slots()) {
                if opened.listed.is_some_and(|place| spec.entries[place].own) {
                    let origin = |file| Origin::Path(loader.id, Found { slot, file });
                    let own = opened.entry.classes().filter(|(_, name)| self.program.owns(name));
                    classes.extend(own.map(|(file, name)| (name, loader.id, origin(file))));
                }
            }
        }
        classes
    }

    /// The parsed file of a class that has been located, whether or not it can be derived.
    pub fn class_file(&self, name: &str, origin: Origin) -> Result<Arc<ClassFile>, ClassError> {
        let trust = if origin.is_jdk() { Trust::Trusted } else { Trust::Checked };
        match origin {
            Origin::Path(loader, found) if self.sweep.is_some() => {
                self.loader(loader).path.entry(found).parse(found.file, trust)
            }
            Origin::Path(loader, found) => self.loader(loader).path.entry(found).class(found.file, trust),
            Origin::Supplied(found) => self.compile_class_path().entry(found).class(found.file, trust),
            Origin::Image(module) => (self.jdk.image())
                .and_then(|image| image.class(&self.modules.get(module).info.name, name))
                .unwrap_or_else(|| Err(ClassError::Unreadable(anyhow::anyhow!("the JDK has no class {name}")))),
        }
    }
}
