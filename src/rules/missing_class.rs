//! `missing-class`: a class that the code needs is not on the run-time class path.

use super::absence::{Absence, absence};
use super::names::{class_label, count, jdk_name, list, origin_name, release_range};
use super::{Finding, Phase, Related, Rule, Severity, dependencies};
use crate::classfile::descriptor::{dotted, internal, package_of};
use crate::project::{Omission, Omitted, fixes};
use crate::vm::load::{LoaderId, Origin};
use crate::vm::{Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "missing-class",
    phase: Phase::Load,
    summary: "a class that the code needs is not on the run-time class path",
    text: "\
The JVM throws `NoClassDefFoundError`. The class may be a compile-only dependency, excluded, dropped from the
JDK, or stored under the wrong name. It may be needed by an instruction, as a supertype, by reflection, or by
the verifier, which loads classes for methods that never run.

A class that stands only in descriptors, annotations or inlined constants is never loaded, and is not
reported. Nor is a use whose error is caught and handled, or that lies behind a probe for the class.",
    example: r#"
# A library is there when the code is compiled and absent when it runs.
build util:
build app: util
run: app
expect: error missing-class
jvm: throws java.lang.NoClassDefFoundError: util/Lists
jvm: cause java.lang.ClassNotFoundException: util.Lists

-- util/util/Lists.java --
package util;

public class Lists {
    public static Object of(String item) { return item; }
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        util.Lists.of("a"); // here
    }
}
"#,
    fix: "\
Put the jar on the run-time class path: change its scope, or drop its exclusion. If the host supplies it, list
it under `supplied`. If it is optional, move the code that uses it to a class of its own, and use that class
only after a probe.",
};

/// What JDK 11 dropped (JEP 320), and the artifact that has the same packages.
const REPLACEMENTS: [(&str, &str); 7] = [
    ("javax/xml/bind/", "jakarta.xml.bind:jakarta.xml.bind-api 2.3"),
    ("javax/xml/ws/", "jakarta.xml.ws:jakarta.xml.ws-api 2.3"),
    ("javax/xml/soap/", "jakarta.xml.soap:jakarta.xml.soap-api 1.4"),
    ("javax/jws/", "jakarta.jws:jakarta.jws-api 2.1"),
    ("javax/activation/", "com.sun.activation:jakarta.activation 1.2"),
    ("javax/annotation/", "jakarta.annotation:jakarta.annotation-api 1.3"),
    ("javax/transaction/", "jakarta.transaction:jakarta.transaction-api 1.3"),
];

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    match thrown.root() {
        Thrown::NoClass { name, loader } => explain_absence(vm, *loader, name, finding),
        Thrown::WrongName { name, found, origin } => {
            let jar = origin_name(vm, *origin);
            finding.summary = format!("{name}.class in {jar} holds the class {}", dotted(found));
            finding.note("why", "a class must lie at the path that its own name spells");
            finding.help = Some(match name.eq_ignore_ascii_case(found) {
                true => "the two names differ only in case: delete the output folder and build again".into(),
                false => "relocate classes with a tool that rewrites them too, or move the file back".into(),
            });
            finding.story = jar;
        }
        _ => {}
    }
}

/// Says why `loader` finds no class `name`: the summary, story, notes, help and fixes.
pub fn explain_absence(vm: &Vm, loader: LoaderId, name: &str, finding: &mut Finding) {
    let (class, package, jdk) = (class_label(name), dotted(package_of(name)), jdk_name(vm));
    let user = finding.trace.first().map(|frame| internal(&frame.class));
    finding.story = if package.is_empty() { dotted(name) } else { package.clone() };
    match absence(vm, loader, name, user.as_deref()) {
        Absence::ModulePackage { module, copy } => {
            let jar = origin_name(vm, copy);
            finding.summary = format!("{class} is in {jar}, but its package belongs to the module {module}");
            finding.note("why", "the JVM never searches the class path for a package that a module holds");
            finding.help = Some(format!("move the class out of {package}, or run with --patch-module {module}={jar}"));
        }
        Absence::UnresolvedModule(module) => {
            finding.summary = format!("{class} is in the module {module}, which is not resolved");
            finding.note("why", "the JVM loads only from root modules and from those that they require");
            finding.help = Some(format!("run with --add-modules {module}, or require it in module-info.java"));
            finding.story = module.into();
        }
        Absence::OtherLoader(holder, copy) => {
            let (jar, holder, asker) = (origin_name(vm, copy), &vm.loader(holder).name, &vm.loader(loader).name);
            finding.summary = format!("{class} is in {jar} of the loader '{holder}', which '{asker}' cannot see");
            finding.note("why", "a loader sees its own entries and its parents', never a child's or a sibling's");
            finding.help = Some(format!("move {jar} to '{asker}', or the code that needs it to '{holder}'"));
            finding.story = jar;
        }
        Absence::NotMultiRelease { jar, file } => {
            finding.summary = format!("{class} is absent, as {jar} has lost its Multi-Release attribute");
            finding.note("why", format!("without that attribute the JVM ignores {file}"));
            finding.help = Some(format!("add `Multi-Release: true` to the manifest of {jar}"));
            finding.story = jar;
        }
        Absence::NewerVersion { jar, release } => {
            finding.summary = format!("{class} is in {jar} only for JDK {release} and later, and this is {jdk}");
            finding.help = Some(format!("run on JDK {release} or later"));
            finding.story = jar;
        }
        Absence::CompileOnly(copy) => compile_only(vm, name, copy, finding),
        Absence::Omitted(omitted) => left_out(vm, &class, omitted, finding),
        Absence::DroppedFromJdk(releases) => {
            finding.summary = format!("{} is no longer in the JDK", dotted(name));
            finding.note("why", format!("it was in {}, and the program runs on {jdk}", release_range(&releases)));
            finding.help = Some(match REPLACEMENTS.iter().find(|(prefix, _)| name.starts_with(prefix)) {
                Some((_, artifact)) => format!("add the dependency {artifact}"),
                None => format!("use code that was built for {jdk}, or run on JDK {}", releases.end()),
            });
        }
        Absence::NotInJdk => {
            finding.summary = format!("{} is not in {jdk}", dotted(name));
            finding.note("why", "its package is the JDK's, so the code was built against another JDK");
            finding.help = Some(format!(
                "run on the JDK that the code was built for, or compile with --release {}",
                vm.jdk.release
            ));
        }
        Absence::NotInPackage(neighbour) if vm.is_own(neighbour) => {
            finding.summary = format!("{class} is not in {}, which has its package", origin_name(vm, neighbour));
            finding.help = Some("correct the name; if the class was renamed or deleted, build again from clean".into());
        }
        Absence::NotInPackage(neighbour) => {
            let jar = origin_name(vm, neighbour);
            finding.summary = format!("{class} is not in {jar}, which has its package");
            let (why, help) = dependencies::conflict(vm, neighbour, finding).unwrap_or_else(|| {
                let why = format!("the code may have been built against another version of {jar}");
                (why, format!("use a version of {jar} that has {class}, or add the jar that does"))
            });
            finding.note("why", why);
            dependencies::introduce(vm, neighbour, finding);
            finding.help = Some(help);
        }
        Absence::Nowhere => {
            finding.summary = format!("{} is not on the class path", dotted(name));
            finding.help = Some(format!("add the jar that has {} to the run-time class path", dotted(name)));
        }
    }
    finding.note("searched", format!("{} (`dryload explain {}`)", searched(vm, loader, name), dotted(name)));
}

fn compile_only(vm: &Vm, name: &str, copy: Origin, finding: &mut Finding) {
    let (class, jar) = (class_label(name), origin_name(vm, copy));
    let dependency = vm.declaration_of(copy).and_then(|entry| entry.dependency.as_ref());
    let scope = dependency.map(|it| it.scope.as_str()).filter(|scope| !scope.is_empty());
    let is_optional = dependency.is_some_and(|it| it.optional && it.scope != "provided");
    let place = match scope {
        _ if is_optional => format!("{jar}, optional"),
        Some(scope) => format!("{jar}, scope {scope}"),
        None => jar.clone(),
    };
    finding.summary = format!("{class} is on the compile class path only ({place})");
    finding.story = jar.clone();
    if let Some(deployed) = dependencies::deployed_version(vm, copy, name) {
        let other = origin_name(vm, deployed);
        finding.note("why", format!("the code was compiled against {jar}, but runs with {other}, which lacks it"));
        dependencies::introduce(vm, deployed, finding);
        dependencies::offer_version(vm, dependency, finding);
        finding.help = Some(format!("run with {jar}, or compile against {other}"));
        return;
    }
    finding.note(
        "why",
        match scope {
            _ if is_optional => "an optional dependency is not passed on to what uses or packs its module".into(),
            Some(scope) => {
                format!("the build compiles against `{scope}` jars but leaves them off the run-time class path")
            }
            None => format!("the code was compiled against {jar}, which is not on the run-time class path"),
        },
    );
    dependencies::introduce(vm, copy, finding);
    finding.help =
        Some(format!("add {jar} to the run-time class path, or list it under `supplied` if the host has it"));
    if let Some(entry) = vm.declaration_of(copy) {
        let is_certain = finding.severity == Severity::Error;
        let key = format!("{} {} {is_certain}", entry.location, package_of(name));
        finding.fixes = vm.fixes_for(key, || fixes::for_compile_only(vm.program, entry, &dotted(name), is_certain));
    }
    if let Some(best) = finding.fixes.first().filter(|_| dependency.is_some()) {
        finding.help = Some(best.title.clone());
    }
}

fn left_out(vm: &Vm, class: &str, omitted: &Omitted, finding: &mut Finding) {
    let dependency = &omitted.dependency;
    let (artifact, version) = (&dependency.artifact, &dependency.version);
    match &omitted.reason {
        Omission::Excluded(exclusion) => {
            finding.summary = format!("{class} is in {artifact} {version}, which the build excludes");
            let related = exclusion.iter().map(|range| Related::Build(range.clone(), "excluded here".into()));
            finding.related.extend(related);
            finding.help = Some(format!("remove the exclusion of {artifact}, or depend on it directly"));
        }
        Omission::LostConflict(winner) => {
            finding.summary = format!("{class} is in {artifact} {version}, which lost a version conflict to {winner}");
            finding.help = Some(format!("pin {artifact} to a version that suits all of its users, such as {version}"));
        }
    }
    dependencies::describe(dependency, finding);
    finding.story = dependency.coordinates();
    finding.fixes = vm.fixes_for(dependency.coordinates(), || fixes::for_omitted(vm.program, omitted));
}

/// Where the real lookup went: "JDK 17, target/classes and 14 jars".
pub(super) fn searched(vm: &Vm, loader: LoaderId, name: &str) -> String {
    if let Some(module) = vm.modules.owner_of(package_of(name)) {
        return format!("only the module {}, which holds the package", vm.modules.get(module).info.name);
    }
    let loaders = vm.search_order(loader).filter(|asked| asked.id.place().is_some());
    let entries = loaders.flat_map(|asked| asked.path.slots()).map(|slot| &slot.entry);
    let (folders, jars): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.is_folder());
    let mut places = vec![jdk_name(vm)];
    for (entries, noun) in [(folders, "folder"), (jars, "jar")] {
        match entries.len() {
            0..=2 => places.extend(entries.iter().map(|entry| entry.location.short_name())),
            many => places.push(count(many, noun)),
        }
    }
    list(&places)
}
