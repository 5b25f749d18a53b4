//! The messages of failures to derive a class (HotSpot's `classFileParser.cpp`).

use super::{Placed, Wording};
use crate::classfile::Version;
use crate::classfile::descriptor::{dotted, package_of};
use crate::vm::{Class, SupertypeFault, Thrown};

impl Wording<'_> {
    pub(super) fn loading(&self, thrown: &Thrown) -> Option<String> {
        Some(match thrown {
            Thrown::WrongName { name, found, .. } if (9..17).contains(&self.release) => {
                format!("{found} (wrong name: {name})")
            }
            Thrown::WrongName { name, found, .. } => format!("{name} (wrong name: {found})"),
            Thrown::Format { message, .. } | Thrown::Verify { message, .. } => message.clone(),
            Thrown::Version { name, version, .. } => self.version(name, *version),
            Thrown::Security { name, fault, .. } => fault.message(name, self.release),
            Thrown::Circularity { name } => name.clone(),
            Thrown::ProhibitedPackage { name, .. } => format!("Prohibited package name: {}", dotted(package_of(name))),
            Thrown::BadSupertype { name, loader, module, supertype, fault } => {
                let (class, supertype) = (Placed { name, loader: *loader, module: *module }, self.vm.class(*supertype));
                match fault {
                    SupertypeFault::Sealed(flags) => {
                        self.sealed(class, flags.is_public(), flags.is_interface(), supertype)
                    }
                    _ => self.bad_supertype(class, supertype, *fault),
                }
            }
            _ => return None,
        })
    }

    fn version(&self, name: &str, Version { major, minor }: Version) -> String {
        let newest = self.vm.jdk.class_version();
        let file = format!("{name} (class file version {major}.{minor})");
        let is_preview = minor == u16::MAX;
        if self.is_terse() || major > newest && !(is_preview && self.release == 11) {
            format!(
                "{name} has been compiled by a more recent version of the Java Runtime (class file version \
                 {major}.{minor}), this version of the Java Runtime only recognizes class file versions up to {newest}.0"
            )
        } else if major < 45 {
            format!("{file} was compiled with an invalid major version")
        } else if !is_preview {
            format!("{file} was compiled with an invalid non-zero minor version")
        } else if major == newest {
            format!("Preview features are not enabled for {file}. Try running with '--enable-preview'")
        } else {
            format!(
                "{file} was compiled with preview features that are unsupported. This version of the Java Runtime \
                 only recognizes preview features for class file version {newest}.{minor}"
            )
        }
    }

    fn bad_supertype(&self, class: Placed, supertype: &Class, fault: SupertypeFault) -> String {
        let (name, parent) = (dotted(class.name), dotted(&supertype.name));
        match fault {
            SupertypeFault::ExtendsInterface => format!("class {name} has interface {parent} as super class"),
            SupertypeFault::ImplementsClass if self.is_terse() => "Implementing class".into(),
            SupertypeFault::ImplementsClass => format!(
                "class {name} can not implement {parent}, because it is not an interface ({})",
                self.place(supertype.into())
            ),
            SupertypeFault::Final if self.release < 16 => "Cannot inherit from final class".into(),
            SupertypeFault::Final => format!("class {name} cannot inherit from final class {parent}"),
            SupertypeFault::OverridesFinal(method) => {
                let (method, descriptor) = (self.vm.method(method).name(), self.vm.method(method).descriptor());
                match self.is_terse() {
                    true => format!("class {name} overrides final method {method}.{descriptor}"),
                    false => format!("class {name} overrides final method {parent}.{method}{descriptor}"),
                }
            }
            _ if supertype.flags.is_public() => {
                let check = if supertype.is_interface() { "superinterface" } else { "superclass access" };
                format!("{check} check failed: {}", self.across_modules(class, supertype))
            }
            _ => {
                let kind = match supertype.flags {
                    flags if flags.is_interface() => "superinterface",
                    flags if flags.is_abstract() && !self.is_terse() => "abstract superclass",
                    _ => "superclass",
                };
                format!("class {name} cannot access its {kind} {parent}{}", self.places(class, supertype.into()))
            }
        }
    }

    pub(super) fn sealed(&self, class: Placed, is_public: bool, is_interface: bool, sealed: &Class) -> String {
        let (name, parent, other) = (dotted(class.name), dotted(&sealed.name), Placed::from(sealed));
        let (loader, its_loader) = (self.loader(class), self.loader(other));
        if self.release < 24 {
            let verb = match (sealed.is_interface(), is_interface) {
                (false, _) => "inherit from sealed class",
                (true, false) => "implement sealed interface",
                (true, true) => "extend sealed interface",
            };
            format!("class {name} cannot {verb} {parent}")
        } else if (class.loader, class.module) != (other.loader, other.module) {
            let module = |class: Placed| class.module.map_or("unnamed module", |id| &self.vm.modules.get(id).info.name);
            format!(
                "Failed same module check: subclass {name} is in module '{}' with loader {loader}, and sealed class \
                 {parent} is in module '{}' with loader {its_loader}",
                module(class),
                module(other)
            )
        } else if !is_public && package_of(class.name) != sealed.package() {
            let package = |class: Placed<'_>| {
                Some(package_of(class.name)).filter(|it| !it.is_empty()).unwrap_or("unnamed").to_owned()
            };
            format!(
                "Failed same package check: non-public subclass {name} is in package '{}' with classloader {loader}, \
                 and sealed class {parent} is in package '{}' with classloader {its_loader}",
                package(class),
                package(other)
            )
        } else {
            format!("Failed listed permitted subclass check: class {name} is not a permitted subclass of {parent}")
        }
    }
}
