//! Explains a missing method or field: who supplied the class, who has the member, and what is nearest.

use super::names::{class_label, jdk_name, list, member_signature, origin_name, release_range};
use super::{Finding, dependencies};
use crate::classfile::descriptor::{java_method, java_type};
use crate::classfile::{ClassFile, Members, NameAndType};
use crate::project::Omission;
use crate::vm::load::Origin;
use crate::vm::{Class, Vm};

const NEAREST_SHOWN: usize = 3;
/// The Jaro-Winkler similarity from which another name may be a renaming.
const SIMILAR_NAME: f64 = 0.9;

/// A member that lookup did not find in `class`.
pub(super) struct Wanted<'a> {
    pub vm: &'a Vm<'a>,
    pub class: &'a Class,
    pub signature: NameAndType<'a>,
}

impl Wanted<'_> {
    pub fn explain(&self, finding: &mut Finding) {
        let (vm, class) = (self.vm, self.class);
        let (name, jar) = (class_label(&class.name), origin_name(vm, class.origin));
        let kind = match self.signature.name {
            "<init>" => "constructor",
            _ if self.is_method() => "method",
            _ => "field",
        };
        finding.summary = format!("{name} in {jar} has no {kind} `{}`", member_signature(&class.name, self.signature));
        let explained = if class.is_jdk() { Some(self.in_other_jdk()) } else { self.in_other_copy(finding) };
        let explained = explained.or_else(|| dependencies::conflict(vm, class.origin, finding));
        let (why, help) = explained.unwrap_or_else(|| {
            (format!("the code was compiled against another version of {name}"), dependencies::rebuild(finding, &jar))
        });
        finding.note("why", why);
        finding.help = Some(help);
        finding.story = jar;
        let nearest = self.nearest();
        if !nearest.is_empty() {
            finding.note("nearest", list(&nearest));
        }
        dependencies::introduce(vm, class.origin, finding);
    }

    fn is_method(&self) -> bool {
        self.signature.descriptor.starts_with('(')
    }

    fn members<'f>(&self, file: &'f ClassFile) -> &'f Members {
        if self.is_method() { &file.methods } else { &file.fields }
    }

    fn is_in(&self, file: &ClassFile) -> bool {
        let wanted = self.signature.into();
        let found = if self.is_method() { file.find_method(wanted) } else { file.find_field(wanted) };
        found.is_some()
    }

    /// The classes that could have declared it: constructors are not inherited.
    fn declarers(&self) -> impl Iterator<Item = &Class> {
        self.vm.supertypes(self.class.id).take(if self.signature.name == "<init>" { 1 } else { usize::MAX })
    }

    /// The reason and the help.
    fn in_other_jdk(&self) -> (String, String) {
        let (vm, jdk) = (self.vm, jdk_name(self.vm));
        match self.declarers().find_map(|class| vm.earlier_releases(&class.name, |file| self.is_in(file))) {
            Some(releases) => (
                format!("it was in {}, and has been removed", release_range(&releases)),
                format!("use code that was built for {jdk}, or run on JDK {}", releases.end()),
            ),
            None => (
                format!(
                    "the code was compiled against another JDK than {jdk}; -source and -target do not hide newer APIs"
                ),
                format!("compile with --release {}, or run on the JDK that the code was built for", vm.jdk.release),
            ),
        }
    }

    /// The reason and the help, if a copy that the JVM does not use has the member.
    fn in_other_copy(&self, finding: &mut Finding) -> Option<(String, String)> {
        let vm = self.vm;
        self.declarers().filter(|class| !class.is_jdk()).find_map(|class| {
            let (name, jar) = (class_label(&class.name), origin_name(vm, class.origin));
            let has_it = |origin: &Origin| vm.class_file(&class.name, *origin).is_ok_and(|file| self.is_in(&file));
            let mut shadowed = vm.copies(class.loader, &class.name).map(|(loader, found)| Origin::Path(loader, found));
            if let Some(copy) = shadowed.find(has_it) {
                let other = origin_name(vm, copy);
                dependencies::introduce(vm, copy, finding);
                return Some((
                    format!("the {name} in {other} has it, but {jar} comes first on the class path"),
                    format!("remove {jar} from the class path, or put {other} ahead of it"),
                ));
            }
            let mut omitted = vm.omitted_copies(&class.name);
            if let Some((omitted, ..)) = omitted.find(|(_, file)| file().is_some_and(|file| self.is_in(&file))) {
                let (artifact, version) = (&omitted.dependency.artifact, &omitted.dependency.version);
                dependencies::describe(&omitted.dependency, finding);
                dependencies::offer_version(vm, Some(&omitted.dependency), finding);
                return Some(match &omitted.reason {
                    Omission::LostConflict(winner) => (
                        format!("{artifact} {version} has it, but lost a version conflict to {winner}"),
                        format!("pin {artifact} to a version that suits all of its users, such as {version}"),
                    ),
                    Omission::Excluded(_) => (
                        format!("the {name} in {artifact} {version} has it, but the build excludes that"),
                        format!("use {artifact} in place of {jar}"),
                    ),
                });
            }
            let compiled = vm.compile_class_path().find_class(&class.name).map(Origin::Supplied).find(has_it)?;
            let other = origin_name(vm, compiled);
            dependencies::offer_version(vm, dependencies::dependency_of(vm, compiled), finding);
            Some((
                format!("the code was compiled against {other}, which has it, but runs with {jar}"),
                format!("run with {other}, or compile against {jar}"),
            ))
        })
    }

    /// Members of the same name, the most alike first; with none, those of a similar name.
    fn nearest(&self) -> Vec<String> {
        let NameAndType { name, descriptor } = self.signature;
        let members = || {
            self.declarers().flat_map(|class| {
                let written = self.members(&class.file).iter().filter(|member| !member.flags.is_synthetic());
                written.map(|member| (class.file.name_of(member), class.file.descriptor_of(member)))
            })
        };
        let mut nearest: Vec<_> = members().filter(|member| member.0 == name).collect();
        if nearest.is_empty() {
            nearest
                .extend(members().filter(|it| it.1 == descriptor && strsim::jaro_winkler(it.0, name) >= SIMILAR_NAME));
        }
        nearest.sort_by_cached_key(|member| (strsim::levenshtein(member.1, descriptor), *member));
        nearest.dedup();
        let wanted = member_signature(&self.class.name, self.signature);
        let show = |(name, descriptor)| match member_signature(&self.class.name, NameAndType { name, descriptor }) {
            // Only the packages differ, as after shading or the move from javax to jakarta.
            short if short == wanted && self.is_method() => {
                format!("`{}`", java_method(name, descriptor))
            }
            short if short == wanted => format!("`{} {name}`", java_type(descriptor)),
            short => format!("`{short}`"),
        };
        nearest.into_iter().take(NEAREST_SHOWN).map(show).collect()
    }
}
