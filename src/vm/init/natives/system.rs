//! Properties, environment variables, time, and what start-up would have put in place.

use std::env::consts::{ARCH, OS};

use rustc_hash::FxHashMap;

use super::{Call, Native, VOID, memory, no, nothing, null, some_object, unknown, yes};
use crate::classfile::Instruction;
use crate::vm::Method;
use crate::vm::init::machine::{Machine, NOT_KNOWN, Step, Stop, UNSUPPORTED};
use crate::vm::init::run::{Input, Limit};
use crate::vm::init::value::{Ref, UNKNOWN, Value};

const VARIABLES: &str = "java/lang/ProcessEnvironment$StringEnvironment";
const PROPERTIES: &str = "java/util/Properties";

/// The JVM always sets these, to values that differ from one machine to the next.
const ALWAYS_SET: &[&str] = &[
    "file.encoding",
    "java.class.path",
    "java.home",
    "java.io.tmpdir",
    "java.library.path",
    "java.runtime.version",
    "java.vendor",
    "java.vendor.url",
    "java.version",
    "java.vm.info",
    "java.vm.specification.name",
    "java.vm.vendor",
    "java.vm.version",
    "os.name",
    "os.version",
    "sun.boot.library.path",
    "sun.cpu.endian",
    "sun.java.command",
    "sun.jnu.encoding",
    "user.dir",
    "user.home",
    "user.language",
    "user.name",
];

/// These are set on some releases or machines, so they are never taken to be absent.
const OFTEN_SET: &[&str] = &["java.", "jdk.debug", "native.encoding", "std", "sun.", "user."];

/// Those variables that a process has unless somebody takes them away.
const USUAL_VARIABLES: &[&str] = &["PATH"];

#[derive(Default)]
pub struct Environment {
    /// By the code that ran here.
    pub asked: Vec<Input>,
    /// Those, and the ones that the classes which it used asked for.
    pub consulted: Vec<Input>,
    /// The run has made a file or found one, so that a file which it then reads may well be there.
    pub has_files: bool,
    pub(super) locale: Option<Ref>,
    /// What the run has set or been told, so that asking twice gives one answer.
    answers: FxHashMap<Input, Value>,
}

pub fn find(class: &str, name: &str, method: Method) -> Option<Native> {
    const SYSTEM: &str = "java/lang/System";
    let is_secrets = class.ends_with("/SharedSecrets");
    Some(match (class, name) {
        (SYSTEM, "getProperty") => |machine, call| machine.property(call.at(0), call.arguments.get(1)),
        (SYSTEM, "setProperty") => |machine, call| machine.set_property(call.at(0), call.at(1)),
        (SYSTEM, "clearProperty") => |machine, call| machine.set_property(call.at(0), Value::Null),
        (SYSTEM, "getProperties") => |machine, _| machine.only_instance(PROPERTIES),
        (PROPERTIES, "getProperty" | "setProperty" | "put") => |machine, call| match call.method.name() {
            _ if call.at(0) != machine.only_instance(PROPERTIES)? => machine.proceed(call),
            "getProperty" => machine.property(call.at(1), call.arguments.get(2)),
            _ => machine.set_property(call.at(1), call.at(2)),
        },
        (SYSTEM, "getenv") if method.descriptor().starts_with("()") => {
            |machine, _| machine.only_instance(VARIABLES).or_else(|_| Ok(machine.unknown_object()))
        }
        (SYSTEM, "getenv") | (VARIABLES, "get") => |machine, call| match machine.string(call.last())? {
            name if USUAL_VARIABLES.contains(&&*name) || machine.asker_is_jdk() => Ok(machine.fresh_unknown()),
            name => Ok(machine.input(Input::Variable(name))),
        },
        (SYSTEM, "lineSeparator") => |machine, _| Ok(machine.intern(line_separator())),
        (SYSTEM, "getSecurityManager") => null,
        (SYSTEM, "allowSecurityManager") => no,
        (SYSTEM, "setSecurityManager") => super::opaque,
        ("jdk/internal/misc/PreviewFeatures", "isPreviewEnabled") => {
            |machine, _| Ok(machine.vm.program.jvm.enable_preview.into())
        }
        ("java/util/concurrent/ThreadLocalRandom", "current") => {
            |machine, call| machine.only_instance(&call.method.class.name)
        }
        // It only shapes skip lists.
        ("java/util/concurrent/ThreadLocalRandom", "nextSecondarySeed") => {
            |machine, _| Ok(Value::Int((machine.steps as i32).wrapping_mul(0x2545_f491) >> 8))
        }
        (SYSTEM, "getLogger") | ("java/util/logging/Logger", "getLogger" | "getGlobal" | "getAnonymousLogger") => {
            some_object
        }
        ("java/sql/DriverManager", "getLogWriter") => null,
        (SYSTEM | "java/lang/Runtime", "gc") => nothing,
        (SYSTEM | "java/lang/Runtime", "exit" | "halt") => |_, _| Err(Stop::Quit(Limit::Unsupported)),
        (SYSTEM | "java/lang/Runtime", "load" | "loadLibrary") => load_library,
        (SYSTEM, "nanoTime") => |machine, _| match &*machine.caller().name {
            // It salts the order of `Set.of` and `Map.of`.
            "java/util/ImmutableCollections" => Ok(Value::Long(machine.stand_in(0x1234_5678_9abc, 0x7654_3210_fedd))),
            _ => Ok(UNKNOWN),
        },
        (SYSTEM, "currentTimeMillis" | "mapLibraryName") => unknown,
        ("java/lang/Runtime", "availableProcessors") => {
            |machine, _| Ok(if machine.caller().is_jdk() { Value::Int(4) } else { machine.fresh_unknown() })
        }
        ("java/lang/Runtime", "addShutdownHook" | "removeShutdownHook" | "exec") => super::opaque,

        ("jdk/internal/misc/VM" | "sun/misc/VM", _) => match name {
            "initialize" => nothing,
            "initLevel" => |_, _| Ok(Value::Int(4)),
            "isBooted" | "isModuleSystemInited" | "isJavaLangInvokeInited" => yes,
            "getSavedProperty" => |machine, call| machine.property(call.at(0), None),
            _ => return None,
        },
        (_, "getJavaLangAccess") if is_secrets => lang_access,
        (_, "ensureClassInitialized") if is_secrets => memory::initialize,
        // Start-up leaves none of them null.
        _ if is_secrets && name.starts_with("get") => {
            |machine, call| machine.proceed(call).map(|access| if access == Value::Null { UNKNOWN } else { access })
        }
        _ => return None,
    })
}

fn line_separator() -> &'static str {
    if cfg!(windows) { "\r\n" } else { "\n" }
}

/// An instance of the class that `System.setJavaLangAccess` makes.
fn lang_access(machine: &mut Machine, _: &Call) -> Step<Value> {
    let system = machine.vm.class(machine.class_named("java/lang/System")?);
    let setter = system.find_method(crate::classfile::Signature::new("setJavaLangAccess", "()V"));
    let class = setter.and_then(|it| it.code()).and_then(|code| match code.decode(0).ok()?.0 {
        Instruction::New(index) => system.file.pool.class(index),
        _ => None,
    });
    machine.only_instance(class.ok_or(UNSUPPORTED)?)
}

fn load_library(machine: &mut Machine, call: &Call) -> Step<Value> {
    const ERROR: &str = "java/lang/UnsatisfiedLinkError";
    if machine.caller().is_jdk() {
        return Ok(VOID);
    }
    machine.doubtful = true;
    let is_by_name = call.method.name() == "loadLibrary";
    if let Some(name) = machine.text(call.last()).filter(|_| is_by_name || !machine.environment.has_files)
        && machine.is_absent(&Input::NativeLibrary(name.clone()))
    {
        let path = machine.vm.program.jvm.properties.get("java.library.path").filter(|_| machine.release() > 11);
        let message = match path {
            _ if !is_by_name => format!("Can't load library: {name}"),
            Some(path) => format!("no {name} in java.library.path: {path}"),
            None => format!("no {name} in java.library.path"),
        };
        return Err(machine.raise(ERROR, &message));
    }
    machine.may_throw(Some(ERROR)).map(|()| VOID)
}

impl Machine<'_> {
    /// Notes that the run consults an input, and tells whether this trial is without it.
    pub(super) fn is_absent(&mut self, input: &Input) -> bool {
        if !self.environment.asked.contains(input) {
            self.environment.asked.push(input.clone());
        }
        self.consult(input);
        self.trial.absent.contains(input)
    }

    fn input(&mut self, input: Input) -> Value {
        if self.is_absent(&input) {
            return Value::Null;
        }
        let fresh = self.fresh_unknown();
        *self.environment.answers.entry(input).or_insert(fresh)
    }

    /// Whether the JDK asks on its own account. Its settings are taken to be the defaults.
    fn asker_is_jdk(&self) -> bool {
        let is_go_between = |name: &str| matches!(name, "java/lang/Integer" | "java/lang/Long" | "java/lang/Boolean");
        let mut classes = self.sites().map(|site| self.vm.class(site.method.class));
        classes.find(|class| !is_go_between(&class.name)).unwrap_or(self.vm.class(self.outside_caller)).is_jdk()
    }

    fn set_property(&mut self, key: Value, value: Value) -> Step<Value> {
        let key = self.string(key)?;
        self.environment.answers.insert(Input::Property(key), value);
        Ok(UNKNOWN)
    }

    fn property(&mut self, key: Value, default: Option<&Value>) -> Step<Value> {
        let key = Some(self.string(key)?).filter(|key| !key.is_empty()).ok_or(NOT_KNOWN)?;
        let (given, input) = (self.vm.program.jvm.properties.get(&key), Input::Property(key.clone()));
        let value = if let Some(&answer) = self.environment.answers.get(&input) {
            answer
        } else if given.is_some() && self.facts.is_set_by_own_code(self.vm, &key) {
            self.unknown_object()
        } else if let Some(text) = given.cloned().or_else(|| self.standard_property(&key)) {
            self.intern(&text)
        } else if ALWAYS_SET.contains(&&*key) {
            self.unknown_object()
        } else if self.asker_is_jdk() {
            Value::Null
        } else if OFTEN_SET.iter().any(|prefix| key.starts_with(prefix)) {
            self.fresh_unknown()
        } else {
            self.input(input)
        };
        Ok(match default {
            Some(&default) if value == Value::Null => default,
            Some(Value::Ref(_)) if value.is_unknown() => self.unknown_object(),
            Some(_) if value.is_unknown() => self.fresh_unknown(),
            _ => value,
        })
    }

    /// The constant that start-up sets the property to.
    fn java_version(&self) -> Option<String> {
        let holder = if self.release() == 8 { "sun/misc/Version" } else { "java/lang/VersionProps" };
        let mut fields = self.vm.class(self.class_named(holder).ok()?).fields();
        self.text(self.prepared(fields.find(|field| field.name().eq_ignore_ascii_case("java_version"))?))
    }

    /// Those that follow from the JDK, which is built for one operating system.
    fn standard_property(&mut self, key: &str) -> Option<String> {
        let (release, is_jdk) = (self.release(), self.asker_is_jdk());
        let text = match (key, OS) {
            ("java.version", _) => return self.java_version(),
            ("java.home", _) if is_jdk => return self.vm.jdk.home.to_str().map(String::from),
            ("java.class.version", _) => return Some(format!("{}.0", self.vm.jdk.class_version())),
            ("java.specification.version" | "java.vm.specification.version", _) => {
                return Some(if release == 8 { "1.8".into() } else { release.to_string() });
            }
            ("java.vm.name", _) => self.stand_in("OpenJDK 64-Bit Server VM", "Java HotSpot(TM) 64-Bit Server VM"),
            ("java.runtime.name", _) => self.stand_in("OpenJDK Runtime Environment", "Java(TM) SE Runtime Environment"),
            ("java.specification.name", _) => "Java Platform API Specification",
            ("java.specification.vendor" | "java.vm.specification.vendor", _) => "Oracle Corporation",
            ("line.separator", _) => line_separator(),
            ("file.separator", _) => std::path::MAIN_SEPARATOR_STR,
            ("path.separator", "windows") => ";",
            ("path.separator", _) => ":",
            ("os.name", "linux") => "Linux",
            ("os.name", "macos") => "Mac OS X",
            ("os.name", "windows") => self.stand_in("Windows 11", "Windows Server 2022"),
            ("os.arch", "linux" | "windows") if ARCH == "x86_64" => "amd64",
            ("os.arch", _) => ARCH,
            ("file.encoding", _) if release >= 18 || is_jdk => "UTF-8",
            _ if is_jdk && key.ends_with(".encoding") && OFTEN_SET.iter().any(|it| key.starts_with(it)) => "UTF-8",
            _ => return None,
        };
        Some(text.into())
    }
}
