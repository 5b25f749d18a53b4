//! Sealed and signed packages: the checks that a class loader makes before it defines a class.
//!
//! Which of two classes fails depends on which was loaded first, so `Vm::load` leaves this out.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{LoaderId, Origin};
use crate::classfile::descriptor::{dotted, package_of};
use crate::classpath::Entry;
use crate::vm::{Failure, SecurityFault, Thrown, Vm};

/// A class's name, and where its bytes are.
pub type Located<'a> = (&'a str, Origin);

impl Vm<'_> {
    /// What loading `second` throws if `first` is the first class of its package that was loaded.
    pub fn package_conflict(&self, first: Located, second: Located) -> Option<Failure> {
        let (Origin::Path(loader, one), Origin::Path(other_loader, other)) = (first.1, second.1) else { return None };
        let package = package_of(second.0);
        if loader != other_loader || package != package_of(first.0) {
            return None;
        }
        let path = &self.loader(loader).path;
        let (earlier, later) = (path.entry(one), path.entry(other));
        let fault = match one.slot != other.slot && !package.is_empty() {
            true if seals(earlier, package) => SecurityFault::Sealed(first.1),
            true if seals(later, package) => SecurityFault::SealedTooLate(first.1),
            _ if earlier.signers_of(one.file) != later.signers_of(other.file) => SecurityFault::Signers(first.1),
            _ => return None,
        };
        Some(Thrown::Security { name: second.0.into(), origin: second.1, fault }.into())
    }

    /// Each class that fails if these are loaded in this order, and of those only the first from
    /// each jar in each package: its index, that of the class that it conflicts with, and the failure.
    pub fn package_conflicts<'c>(&self, classes: impl Iterator<Item = Located<'c>>) -> Vec<(usize, usize, Failure)> {
        let guarded = self.guarded_packages();
        let (mut firsts, mut seen, mut conflicts) = (FxHashMap::default(), FxHashSet::default(), Vec::new());
        for (index, class) in classes.enumerate().take_while(|_| !guarded.is_empty()) {
            let (package, Origin::Path(loader, found)) = (package_of(class.0), class.1) else { continue };
            if guarded.contains(&(loader, package)) {
                let (earlier, first) = *firsts.entry((loader, package)).or_insert((index, class));
                let conflict =
                    self.package_conflict(first, class).filter(|_| seen.insert((loader, package, found.slot)));
                conflicts.extend(conflict.map(|failure| (index, earlier, failure)));
            }
        }
        conflicts
    }

    /// The packages in which a conflict is possible at all.
    pub(in crate::vm) fn guarded_packages(&self) -> FxHashSet<(LoaderId, &str)> {
        let mut guarded = FxHashSet::default();
        for loader in self.program_loaders() {
            for entry in loader.path.slots().iter().map(|slot| &slot.entry) {
                let is_signed = entry.signature_files().next().is_some();
                let is_split = |package: &str| loader.path.slots_with(package).len() > 1;
                let packages =
                    entry.folders().filter(|package| is_signed || is_split(package) && seals(entry, package));
                guarded.extend(packages.map(|package| (loader.id, package)));
            }
        }
        guarded
    }
}

fn seals(entry: &Entry, package: &str) -> bool {
    let stated = entry.manifest.get_for(&format!("{package}/"), "Sealed").or_else(|| entry.manifest.get("Sealed"));
    stated.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

impl SecurityFault {
    /// The message of the `SecurityException` with which `class` is refused.
    pub fn message(self, class: &str, release: u16) -> String {
        let package = dotted(package_of(class));
        match self {
            SecurityFault::Sealed(_) => format!("sealing violation: package {package} is sealed"),
            SecurityFault::SealedTooLate(_) => {
                let state = if release > 8 { "defined" } else { "loaded" };
                format!("sealing violation: can't seal package {package}: already {state}")
            }
            SecurityFault::Signers(_) => format!(
                "class \"{}\"'s signer information does not match signer information of other classes in the same package",
                dotted(class)
            ),
            SecurityFault::StaleSignature => "Invalid signature file digest for Manifest main attributes".into(),
        }
    }
}
