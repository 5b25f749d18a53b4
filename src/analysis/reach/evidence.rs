//! What speaks for or against the class path being wrong, apart from any path to the failure.

use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::classfile::descriptor::{dotted, package_of};
use crate::classpath::{Declared, Entry, Location, Need};
use crate::vm::load::{LoaderId, Origin};
use crate::vm::{Class, ClassId, Thrown, Vm};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Evidence {
    None,
    /// The jar that needs the class declares it optional, or tests for it.
    Optional,
    /// The class path is wrong, for this reason.
    Wrong(String),
    /// The class is on the compile class path, where its dependency may be marked optional.
    CompileOnly {
        optional: bool,
        /// Whether the library that uses it can do without.
        is_spared: bool,
    },
}

pub struct Witnesses<'a> {
    vm: &'a Vm<'a>,
    declared: DashMap<Location, Arc<Declared>>,
    /// The absent classes that each jar tests for.
    probes: FxHashMap<&'a Location, Vec<&'a str>>,
    /// Each package on the class path, and each that lies above one.
    packages: OnceLock<FxHashSet<&'a str>>,
}

impl<'a> Witnesses<'a> {
    pub fn new(vm: &'a Vm<'a>, probed: &'a [(ClassId, String)]) -> Self {
        let mut probes = FxHashMap::<_, Vec<_>>::default();
        for (class, name) in probed {
            if let Some(jar) = vm.entry_of(vm.class(*class).origin) {
                probes.entry(&jar.location).or_default().push(name.as_str());
            }
        }
        Witnesses { vm, declared: DashMap::new(), probes, packages: OnceLock::new() }
    }

    /// `user` is the class whose instruction or index meets the failure.
    pub fn evidence(&self, thrown: &Thrown, user: Option<&Class>, by_name: bool) -> Evidence {
        let vm = self.vm;
        let is_jdk = |class| vm.class(class).is_jdk();
        match thrown.root() {
            Thrown::NoClass { name, loader } => {
                let needer = thrown.chain().filter_map(|thrown| match thrown {
                    Thrown::InSupertype { class, .. } => Some(vm.locate(*loader, class)?.1),
                    Thrown::InVerifier { site, .. } => Some(vm.class(site.method.class).origin),
                    _ => None,
                });
                self.for_absent(name, *loader, needer.last().or(user.map(|class| class.origin)), by_name)
            }
            // Libraries span JDK releases, and guard the differences in more ways than we can follow.
            Thrown::NoMethod { class, .. }
            | Thrown::NoField { class, .. }
            | Thrown::InaccessibleClass { class, .. }
                if is_jdk(*class) =>
            {
                Evidence::None
            }
            Thrown::AbstractMethod { resolved, .. } if is_jdk(resolved.class) => Evidence::None,
            Thrown::BadSupertype { supertype, .. } if is_jdk(*supertype) => Evidence::None,
            Thrown::Version { .. } | Thrown::NotOpen { .. } => Evidence::None,
            _ => Evidence::Wrong("the class is there, but it is not the one that its user was compiled against".into()),
        }
    }

    fn for_absent(&self, name: &str, loader: LoaderId, needer: Option<Origin>, by_name: bool) -> Evidence {
        let (vm, package) = (self.vm, package_of(name));

        let jar = needer.and_then(|origin| vm.entry_of(origin));
        let need = jar.and_then(|jar| self.declared(jar).need(package));
        let is_probed = jar.is_some_and(|jar| self.is_probed(jar, name));
        if let Some(found) = vm.compile_class_path().find_class(name).next() {
            let dependency = vm.declaration_of(Origin::Supplied(found)).and_then(|entry| entry.dependency.as_ref());
            let is_own = needer.is_some_and(|origin| vm.is_own(origin));
            let is_spared = !is_own && (is_probed && !by_name || need == Some(Need::Optional));
            return Evidence::CompileOnly {
                optional: dependency.is_some_and(|dependency| dependency.optional),
                is_spared,
            };
        }
        if need == Some(Need::Optional) {
            return Evidence::Optional;
        }

        let says = match need {
            // Code that spans versions and hosts looks up by name what only some of them have.
            _ if by_name => None,
            Some(Need::Required(says)) => Some(says),
            Some(Need::Imported) if !is_probed => Some(format!("its Import-Package requires {}", dotted(package))),
            _ => None,
        };
        if let (Some(says), Some(jar)) = (says, jar) {
            return Evidence::Wrong(format!("{} needs it: {says}", jar.location.short_name()));
        }
        if let Some(omitted) = vm.omitted_copies(name).find_map(|(omitted, _)| omitted.location.as_ref()) {
            return Evidence::Wrong(format!("the build left out {}, which has it", omitted.short_name()));
        }
        if by_name {
            return Evidence::None;
        }
        if is_probed {
            return Evidence::Optional;
        }
        // A jar that lacks classes of its own packages was trimmed on purpose.
        let slots = vm
            .search_order(loader)
            .flat_map(|it| it.path.slots_with(package).iter().map(|&slot| &it.path.slots()[slot as usize].entry));
        match slots.collect::<Vec<_>>()[..] {
            [other]
                if !package.is_empty()
                    && jar.is_some_and(|jar| !Arc::ptr_eq(jar, other))
                    && has_class_in(other, package) =>
            {
                Evidence::Wrong(format!(
                    "{} has its package but not the class, as another version would",
                    other.location.short_name()
                ))
            }
            _ => Evidence::None,
        }
    }

    /// Whether a jar tests for this class, or for another of the same absent library.
    fn is_probed(&self, jar: &Entry, name: &str) -> bool {
        let Some(probes) = self.probes.get(&jar.location) else { return false };
        let packages = self.packages.get_or_init(|| {
            let slots = self.vm.program_loaders().flat_map(|loader| loader.path.slots());
            slots.flat_map(|slot| slot.entry.folders()).flat_map(|folder| prefixes(folder).chain([folder])).collect()
        });
        // One part, such as `org`, names no library.
        let library = prefixes(name).skip(1).find(|prefix| !packages.contains(prefix)).unwrap_or(name);
        probes
            .iter()
            .any(|probe| probe.strip_prefix(library).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
    }

    fn declared(&self, jar: &Entry) -> Arc<Declared> {
        self.declared.entry(jar.location.clone()).or_insert_with(|| Arc::new(Declared::read(jar))).clone()
    }
}

fn has_class_in(entry: &Entry, package: &str) -> bool {
    entry.classes().any(|(_, name)| package_of(name) == package)
}

/// `a`, then `a/b`, for `a/b/C`.
fn prefixes(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(end, _)| &name[..end])
}
