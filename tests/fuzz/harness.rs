//! What each fuzz target does with its input. None may panic, hang or run out of memory.
//!
//! The suite includes this file too, and replays `inputs/` through it.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{LazyLock, OnceLock};

use dryload::classfile::{ClassFile, Trust};
use dryload::classpath::{Image, Manifest, Store};
use dryload::project::{LoaderSpec, PathEntry, Program};
use dryload::vm::init::{Initializers, Trial};
use dryload::vm::load::LoaderId;
use dryload::vm::{STACK_BYTES, Vm};

/// `JAVA_HOME`, unless it is set before the first input.
pub static JDK: OnceLock<PathBuf> = OnceLock::new();
static STORE: LazyLock<Store> = LazyLock::new(Store::default);
static NEVER: AtomicBool = AtomicBool::new(false);

fn program(classes: Option<&Path>) -> Program {
    let jdk = JDK.get_or_init(|| std::env::var_os("JAVA_HOME").expect("JAVA_HOME should be set").into()).clone();
    let entries = classes.map(|folder| PathEntry { location: folder.into(), own: true, dependency: None });
    let loader = LoaderSpec { name: "app".into(), entries: entries.into_iter().collect(), ..LoaderSpec::default() };
    Program { jdk, loaders: vec![loader], ..Program::default() }
}

/// Parses with and without the format checks, and asks for all that is decoded on demand.
pub fn class_file(bytes: &[u8]) {
    let readings = [(Trust::Checked, 8), (Trust::Checked, 25), (Trust::Trusted, 25)];
    for file in readings.into_iter().flat_map(|(trust, release)| ClassFile::parse(bytes.into(), trust, release)) {
        black_box((file.name(), file.super_name(), file.interface_names().count(), file.source_file()));
        black_box((file.nest_host(), file.nest_members(), file.permitted_subclasses(), file.nesting()));
        black_box((file.module(), file.bootstrap_method(1), file.annotations()));
        for index in 0..file.pool.count() {
            black_box((file.pool.get(index), file.pool.utf16(index).count()));
        }
        for member in file.fields.iter().chain(file.methods.iter()) {
            black_box((file.constant_value(member), file.annotations_of(member)));
            if let Some(code) = file.code(member) {
                let targets = code.instructions().flat_map(|(_, instruction)| instruction.targets(code.bytes));
                black_box((targets.count(), code.handlers().count(), code.line_at(1)));
            }
        }
    }
}

/// Verifies the file in the place of the JDK's class of its name, or else of `ArrayList`.
pub fn verifier(bytes: &[u8]) {
    static PROGRAM: LazyLock<Program> = LazyLock::new(|| program(None));
    static VM: LazyLock<Vm> = LazyLock::new(|| Vm::new(&PROGRAM, &STORE, &NEVER).expect("the JDK should open"));
    let Ok(file) = ClassFile::parse(bytes.into(), Trust::Checked, 17) else { return };
    let class = VM.core_class(file.name()).or_else(|_| VM.core_class("java/util/ArrayList"));
    black_box(class.and_then(|class| VM.verify(VM.class(class), &file)).err().map(|failure| VM.throwable(&failure)));
}

pub fn image(bytes: &[u8]) {
    let Ok(image) = Image::new(bytes.to_vec()) else { return };
    for (package, module) in image.packages().take(4).chain([("p", "m")]) {
        black_box(image.class(module, &format!("{package}/A")).is_some());
    }
}

pub fn manifest(bytes: &[u8]) {
    let manifest = Manifest::parse(bytes);
    black_box((manifest.get("Class-Path"), manifest.get_for("p/", "Sealed"), manifest.names().count()));
}

/// Loads, links and initializes the file as own code, if it is in the unnamed package.
pub fn interpreter(bytes: &[u8]) {
    let Ok(file) = ClassFile::parse(bytes.into(), Trust::Checked, 17) else { return };
    let name = file.name();
    if name.len() > 99 || !name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return;
    }
    let folder = tempfile::tempdir().expect("there should be a folder for temporary files");
    std::fs::write(folder.path().join(format!("{name}.class")), bytes).expect("the class should be written");
    let initialize = || {
        let program = program(Some(folder.path()));
        let vm = Vm::new(&program, &STORE, &NEVER).expect("the JDK should open");
        if let Ok(class) = vm.load(LoaderId::APPLICATION, name) {
            black_box(Initializers::new(&vm).run(class, &Trial::default()));
        }
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, initialize);
        thread.expect("a thread should start");
    });
    STORE.sweep();
}
