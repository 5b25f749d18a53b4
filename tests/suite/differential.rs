//! The interpreter against HotSpot: what each initializer leaves in its statics, or throws.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use dryload::classfile::descriptor::dotted;
use dryload::classpath::Store;
use dryload::project::{LoaderSpec, PathEntry, Program};
use dryload::vm::init::{EventKind, Expression, Initializers, Known, Run, Trial};
use dryload::vm::load::LoaderId;
use dryload::vm::{ClassId, Vm};
use dryload::workspace::pool;
use rayon::prelude::*;

use crate::support::{cached, compile, java, jdk, maven_jar, repository, run, write};

/// What a class throws, by its name, and what a static holds, by `class#field`.
type Facts = BTreeMap<String, String>;

#[test]
fn guava() {
    library(&["com.google.guava:guava:33.5.0-jre", "com.google.guava:failureaccess:1.0.3"]);
}

#[test]
fn commons_lang() {
    library(&["org.apache.commons:commons-lang3:3.20.0"]);
}

#[test]
fn jackson() {
    library(&[
        "com.fasterxml.jackson.core:jackson-databind:2.21.4",
        "com.fasterxml.jackson.core:jackson-core:2.21.4",
        "com.fasterxml.jackson.core:jackson-annotations:2.21",
    ]);
}

#[test]
fn kotlin() {
    library(&["org.jetbrains.kotlin:kotlin-stdlib:2.0.21"]);
}

#[test]
fn scala() {
    library(&["org.scala-lang:scala-library:2.13.16"]);
}

#[test]
fn the_jdks_own_code() {
    let faults: Vec<String> = [8, 11, 17, 21, 25].into_iter().flat_map(probes).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// Runs a library as own code and as a dependency: the two have different limits.
fn library(coordinates: &[&str]) {
    let jars: Vec<PathBuf> = coordinates.iter().map(|it| maven_jar(it)).collect();
    let names = simulate(17, &jars, true, |initializers| {
        let vm = initializers.vm;
        let classes = vm.own_classes().into_iter().filter_map(|(name, loader, _)| vm.load(loader, name).ok());
        let classes = classes.map(|id| vm.class(id)).filter(|class| class.initializer().is_some());
        classes.map(|class| class.name.to_string()).collect::<Vec<_>>()
    });
    let real = ask_jvm(17, &jars, &names);
    for own in [true, false] {
        let (claims, runs): (Vec<_>, Vec<_>) = simulate(17, &jars, own, |initializers| {
            let class = |name: &String| initializers.vm.load(LoaderId::APPLICATION, name).unwrap();
            let run = |class| initializers.run(class, &Trial::default());
            names.par_iter().map(class).map(|class| (claims(initializers, class), run(class))).unzip()
        });
        let claims = claims.concat();
        let is_wrong = |(key, value): &&(String, String)| real.get(key).map_or(!key.contains('#'), |it| it != value);
        let wrong: Vec<_> = claims.iter().filter(is_wrong).map(|it| (it, real.get(&it.0))).collect();

        let skips = |run: &Run| {
            run.paths.iter().flat_map(|path| &path.events).any(|event| matches!(event.kind, EventKind::Abandoned))
        };
        let followed = runs.iter().filter(|run| run.limit().is_none()).count();
        let whole = runs.iter().filter(|run| run.limit().is_none() && !skips(run)).count();
        let is_literal = |(key, value): &(&String, &String)| key.contains('#') && *value != "object";
        let claimed: Facts = claims.iter().cloned().collect();
        println!(
            "{} as {}: {followed} of {} initializers followed, {whole} with no call skipped; {} of {} values known",
            coordinates[0],
            if own { "own code" } else { "a dependency" },
            names.len(),
            real.iter().filter(is_literal).filter(|it| claimed.contains_key(it.0)).count(),
            real.iter().filter(is_literal).count(),
        );
        assert!(wrong.is_empty(), "claimed, and what the JVM has: {wrong:#?}");
        assert!(followed * 10 >= names.len() * 9, "only {followed} of {} are followed", names.len());
    }
}

/// Makes a class of each line of `initializers.probes`, and lists those on which we and the JVM differ.
fn probes(release: u16) -> Vec<String> {
    let text = std::fs::read_to_string(repository("tests/fixtures/initializers.probes")).unwrap();
    let (mut source, mut since, mut probes) = (String::new(), 8, Vec::new());
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(first) = line.strip_prefix("since ") {
            since = first.parse().unwrap();
        } else if since > release {
        } else if let Some(declaration) = line.strip_prefix("+ ") {
            source += &format!("{declaration}\n");
        } else {
            let code = line.trim_start_matches("? ");
            let body = if code.contains("return ") { code.to_owned() } else { format!("return {code};") };
            source += &format!(
                "class P{} {{ static final String V; static Object make() throws Exception {{ {body} }}
                static {{ try {{ V = String.valueOf(make()); }} catch (Exception e) {{ throw Sneak.<Error>up(e); }} }} }}\n",
                probes.len()
            );
            probes.push((format!("P{}", probes.len()), line));
        }
    }
    let folder = cached("probes", (release, &source), |folder| {
        write(folder.join("src/Probes.java"), &source);
        compile(release, &folder.join("src"), &folder.join("out"), &[], &[]).unwrap();
    });
    let path = [folder.join("out")];
    let real = ask_jvm(release, &path, &probes.iter().map(|it| it.0.clone()).collect::<Vec<_>>());
    simulate(release, &path, true, |initializers| {
        let fault = |(name, line): &(String, &str)| {
            let real = real.get(name).or(real.get(&format!("{name}#V"))).unwrap();
            let claims = claims(initializers, initializers.vm.load(LoaderId::APPLICATION, name).unwrap());
            let ours = match claims.iter().find(|claim| claim.1 != *real) {
                Some(wrong) => &wrong.1,
                None if claims.is_empty() && !line.starts_with('?') => "unknown",
                None => return None,
            };
            Some(format!("JDK {release}, {name}: {line}\n    ours: {ours}\n    real: {real}"))
        };
        probes.par_iter().filter_map(fault).collect()
    })
}

fn simulate<T: Send>(release: u16, path: &[PathBuf], own: bool, work: impl FnOnce(&Initializers) -> T + Send) -> T {
    let entries = path.iter().map(|entry| PathEntry::new(entry, own)).collect();
    let loaders = vec![LoaderSpec { name: "app".into(), entries, ..LoaderSpec::default() }];
    let program = Program { jdk: jdk(release), loaders, ..Program::default() };
    let (store, cancelled) = (Store::default(), AtomicBool::new(false));
    pool().install(|| work(&Initializers::new(&Vm::new(&program, &store, &cancelled).unwrap())))
}

fn ask_jvm(release: u16, path: &[PathBuf], names: &[String]) -> Facts {
    const SOURCE: &str = include_str!("support/Statics.java");
    let folder = cached("statics", (release, SOURCE, path, names), |folder| {
        write(folder.join("src/Statics.java"), SOURCE);
        write(folder.join("names"), dotted(&names.join("\n")));
        compile(release, &folder.join("src"), folder, &[], &[]).unwrap();
        run(java(release).args(["-cp", ".", "Statics", "names", "facts"]).args(path).current_dir(folder))
            .expect_status(0);
    });
    let text = std::fs::read_to_string(folder.join("facts")).unwrap();
    text.lines().map(|line| line.split_once('\t').unwrap()).map(|it| (it.0.into(), it.1.into())).collect()
}

/// All that we say of a class: its certain throw, the values that `explain` shows, and those that decide guards.
fn claims(initializers: &Initializers, id: ClassId) -> Vec<(String, String)> {
    let class = initializers.vm.class(id);
    if let Some(death) = initializers.death(id) {
        let is_wrapper = death.throwable.class.ends_with("ExceptionInInitializerError");
        let thrown = death.throwable.cause.as_deref().filter(|_| is_wrapper).unwrap_or(&death.throwable);
        return vec![(dotted(&class.name), escaped(&thrown.to_string()))];
    }
    let shown = initializers.statics(id).into_iter().filter_map(|(field, shown)| Some((field, shown.known?)));
    let statics = class.fields().filter(|field| field.flags().is_static());
    let evaluated = statics.filter_map(|field| Some((field.id, initializers.evaluate(&Expression::Static(field.id))?)));
    let key = |field| format!("{}#{}", dotted(&class.name), initializers.vm.field(field).name());
    shown.chain(evaluated).filter_map(|(field, known)| Some((key(field), spell(&known)?))).collect()
}

/// As `Statics.java` does.
fn spell(known: &Known) -> Option<String> {
    match known {
        Known::Null => Some("null".into()),
        Known::Int(value) => Some(value.to_string()),
        Known::Long(value) => Some(value.to_string()),
        Known::Float(bits) => Some(format!("float {}", bits.cast_signed())),
        Known::Double(bits) => Some(format!("double {}", bits.cast_signed())),
        Known::String(text) => Some(format!("'{}'", escaped(text))),
        _ => None,
    }
}

fn escaped(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(plain @ b' '..=b'~') => char::from(plain).to_string(),
        _ => format!("\\u{unit:x}"),
    };
    text.encode_utf16().map(escape).collect()
}
