//! Copies of a class that no loader sees: in jars that the build left out, and in earlier JDKs.
//!
//! Invariant: these explain a failure. They never satisfy a lookup.

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;

use crate::classfile::descriptor::package_of;
use crate::classfile::{ClassFile, Trust};
use crate::classpath::Entry;
use crate::project::{Fix, Omitted};
use crate::vm::Vm;

/// Opened when first needed. What cannot be opened explains nothing, and is left out.
#[derive(Default)]
pub(in crate::vm) struct Elsewhere {
    /// Each with its place in `Program::omitted`.
    omitted: OnceLock<Vec<(usize, Arc<Entry>)>>,
    /// `lib/ct.sym`, where `javac --release` finds the APIs of earlier releases.
    history: OnceLock<Option<Arc<Entry>>>,
    fixes: DashMap<String, Vec<Fix>>,
}

impl<'a> Vm<'a> {
    /// The omitted dependencies that have this class, each with a way to read its copy.
    pub fn omitted_copies(
        &self,
        name: &str,
    ) -> impl Iterator<Item = (&'a Omitted, impl Fn() -> Option<Arc<ClassFile>>)> {
        let omitted = &self.program.omitted;
        let open = |(place, it): (usize, &Omitted)| {
            Some((place, self.store.open(it.location.as_ref()?, self.jdk.release).ok()??))
        };
        let entries = self.elsewhere.omitted.get_or_init(|| omitted.iter().enumerate().filter_map(open).collect());
        entries.iter().filter_map(move |(place, entry)| {
            let file = entry.find_class(name)?;
            Some((&omitted[*place], move || entry.class(file, Trust::Checked).ok()))
        })
    }

    /// The edits that bring a jar onto the class path. They take reading build files, so each `key` is worked out once.
    pub fn fixes_for(&self, key: String, find: impl FnOnce() -> Vec<Fix>) -> Vec<Fix> {
        self.elsewhere.fixes.entry(key).or_insert_with(find).clone()
    }

    /// The first and last of the earlier releases whose API has this class in a form that passes `test`.
    pub fn earlier_releases(&self, name: &str, test: impl Fn(&ClassFile) -> bool) -> Option<RangeInclusive<u16>> {
        const API_ROOTS: [&str; 6] = ["java/", "javax/", "jdk/", "com/sun/", "sun/", "org/omg/"];
        API_ROOTS.iter().find(|root| name.starts_with(**root))?;
        let open = || self.store.open(&self.jdk.home.join("lib/ct.sym").into(), self.jdk.release).ok()?;
        let history = self.elsewhere.history.get_or_init(open).as_ref()?;
        let package = package_of(name);
        // A path is `RELEASES/MODULE/CLASS.sig`, with one digit of base 36 for each release.
        let passes = |folder: &&str| {
            let file = folder.strip_suffix(package).and_then(|top| history.find(&format!("{top}{name}.sig")));
            file.and_then(|file| history.class(file, Trust::Trusted).ok())
                .is_some_and(|it| it.name() == name && test(&it))
        };
        let digits = history.folders().filter(passes).flat_map(|folder| folder.chars().map_while(|it| it.to_digit(36)));
        let releases: Vec<u16> = digits.map(|digit| digit as u16).filter(|&it| it < self.jdk.release).collect();
        Some(*releases.iter().min()?..=*releases.iter().max()?)
    }

    /// The module that has this class, if it is there to be had and was not resolved.
    pub fn unresolved_module_with(&self, name: &str) -> Option<&str> {
        let (package, image) = (package_of(name), self.jdk.image()?);
        let in_jdk = image.module_of(package).filter(|module| image.has_class(module, name));
        let on_path = || self.modules.unresolved().iter().find(|module| module.packages.iter().any(|it| it == package));
        in_jdk.or_else(|| Some(&on_path()?.info.name)).filter(|_| self.modules.owner_of(package).is_none())
    }
}
