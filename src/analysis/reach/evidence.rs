//! What speaks for or against the class path being wrong, apart from any path to the failure.

use std::sync::Arc;

use dashmap::DashMap;

use crate::classfile::descriptor::package_of;
use crate::classpath::{Declared, Entry, Location, Need};
use crate::vm::load::{LoaderId, Origin};
use crate::vm::{Class, Thrown, Vm};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Evidence {
    None,
    /// The jar that needs the class declares it optional.
    Optional,
    /// The class path is wrong, for this reason.
    Wrong(String),
    /// The class is on the compile class path, where its dependency may be marked optional.
    CompileOnly {
        optional: bool,
    },
}

pub struct Witnesses<'a> {
    vm: &'a Vm<'a>,
    declared: DashMap<Location, Arc<Declared>>,
}

impl<'a> Witnesses<'a> {
    pub fn new(vm: &'a Vm<'a>) -> Self {
        Witnesses { vm, declared: DashMap::new() }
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
        if let Some(found) = vm.compile_class_path().find_class(name).next() {
            let dependency = vm.declaration_of(Origin::Supplied(found)).and_then(|entry| entry.dependency.as_ref());
            return Evidence::CompileOnly { optional: dependency.is_some_and(|dependency| dependency.optional) };
        }
        let jar = needer.and_then(|origin| vm.entry_of(origin));
        let need = jar.and_then(|jar| self.declared(jar).need(package));
        if need == Some(Need::Optional) {
            return Evidence::Optional;
        }
        if let (Some(Need::Required(says)), Some(jar)) = (need, jar) {
            return Evidence::Wrong(format!("{} needs it: {says}", jar.location.short_name()));
        }
        let omitted = vm
            .program
            .omitted
            .iter()
            .filter_map(|omitted| vm.store().open(omitted.location.as_ref()?, vm.jdk.release).ok()?);
        if let Some(omitted) = omitted.into_iter().find(|entry| entry.find_class(name).is_some()) {
            return Evidence::Wrong(format!("the build left out {}, which has it", omitted.location.short_name()));
        }
        // Code that spans versions looks up by name what only some of them have.
        if by_name {
            return Evidence::None;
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

    fn declared(&self, jar: &Entry) -> Arc<Declared> {
        self.declared.entry(jar.location.clone()).or_insert_with(|| Arc::new(Declared::read(jar))).clone()
    }
}

fn has_class_in(entry: &Entry, package: &str) -> bool {
    entry.classes().any(|(_, name)| package_of(name) == package)
}
