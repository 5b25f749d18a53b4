//! Class loaders and modules: classes by name, class path resources and service providers.
//!
//! Only the program's own loaders are followed. One that the program makes is unknown.

use super::{Call, Native, opaque, some_object, yes};
use crate::classfile::Signature;
use crate::classfile::descriptor::{internal, package_of};
use crate::project::Packaging;
use crate::vm::init::machine::{Machine, NOT_KNOWN, Step, Stop};
use crate::vm::init::unknown::Tier;
use crate::vm::init::value::{UNKNOWN, Value};
use crate::vm::init::world::Singleton;
use crate::vm::load::LoaderId;
use crate::vm::{Class, ClassId, Method};

pub fn find(class: &str, name: &str, method: Method) -> Option<Native> {
    const CLASS: &str = "java/lang/Class";
    const LOADER: &str = "java/lang/ClassLoader";
    let takes_name = method.descriptor().starts_with("(Ljava/lang/String;");
    Some(match (class, name) {
        (CLASS, "forName") if takes_name && method.flags().is_public() => for_name,
        (CLASS, "forName") => opaque,
        (LOADER, "loadClass") if method.flags().is_public() => |machine, call| {
            let loader = machine.loader_of(call.at(0))?;
            let class = machine.look_up(loader, call.at(1), false)?;
            Ok(machine.mirror_or_null(Some(class)))
        },
        (LOADER, "getSystemClassLoader") => |machine, _| Ok(machine.loader_object(LoaderId::APPLICATION)),
        (LOADER, "getPlatformClassLoader") => |machine, _| Ok(machine.loader_object(LoaderId::PLATFORM)),
        (LOADER, "getParent") => |machine, call| {
            let parent = machine.vm.loader(machine.loader_of(call.at(0))?).parent;
            Ok(parent.map_or(Value::Null, |parent| machine.loader_object(parent)))
        },
        (LOADER, "getClassLoader") => |machine, call| match call.at(0) {
            Value::Ref(mirror) => Ok(machine.get(mirror, "classLoader")),
            other => Ok(other),
        },
        (LOADER, "registerAsParallelCapable") => yes,
        ("java/lang/Thread", "getContextClassLoader") => |machine, _| Ok(machine.context_loader()),

        (CLASS | LOADER | "java/net/URLClassLoader", "getResource" | "getResourceAsStream" | "getResources")
        | (LOADER, "getSystemResource" | "getSystemResourceAsStream" | "getSystemResources") => resource,
        ("java/net/URL", "openStream") => open_stream,
        ("java/net/URL", "getURLStreamHandler") => |machine, call| match &*machine.string(call.at(0))? {
            // The program can add handlers for other protocols.
            protocol @ ("file" | "ftp" | "http" | "https" | "jar" | "mailto") => {
                let class = format!("sun/net/www/protocol/{protocol}/Handler");
                machine.construct_named(&class, "()V", &[]).map(Value::from)
            }
            _ => Err(NOT_KNOWN),
        },

        ("java/util/ServiceLoader", "load" | "loadInstalled") if method.flags().is_public() => load_service,
        ("java/util/ServiceLoader", "iterator") => providers,
        ("java/lang/Module", "getLayer" | "getDescriptor") => some_object,
        _ => return None,
    })
}

fn for_name(machine: &mut Machine, call: &Call) -> Step<Value> {
    let (loader, initializes) = match call.arguments.len() {
        1 => (machine.caller().loader, true),
        _ => (machine.loader_of(call.at(2))?, call.int(1)? != 0),
    };
    let class = machine.look_up(loader, call.at(0), true)?;
    if initializes {
        machine.initialize(class)?;
    }
    Ok(machine.mirror_or_null(Some(class)))
}

fn resource(machine: &mut Machine, call: &Call) -> Step<Value> {
    let mut name = machine.string(call.last())?;
    let loader = match call.at(0) {
        _ if call.method.flags().is_static() => LoaderId::APPLICATION,
        mirror if *call.method.class.name == *"java/lang/Class" => {
            let class = machine.class_of(mirror)?.filter(|it| !it.is_array()).ok_or(NOT_KNOWN)?;
            name = match (name.strip_prefix('/'), class.package()) {
                (Some(absolute), _) => absolute.into(),
                (None, "") => name,
                (None, package) => format!("{package}/{name}"),
            };
            if class.is_jdk() {
                return jdk_resource(machine, call, class, &name);
            }
            class.loader
        }
        loader => machine.loader_of(loader)?,
    };
    let copies = machine.copies_of(loader, &name)?;
    let url = |machine: &mut Machine, copy: usize| {
        // A path made from it names a file that is there.
        machine.environment.has_files = true;
        let extra = [machine.loader_object(loader), machine.intern(&name), Value::Int(copy as i32)];
        machine.new_opaque("java/net/URL", &extra).map(Value::from)
    };
    if call.method.name().ends_with("Resources") {
        let urls = (0..copies).map(|copy| url(machine, copy)).collect::<Step<_>>()?;
        let list = machine.new_list(urls)?;
        machine.call_named("java/util/Collections.enumeration(Ljava/util/Collection;)Ljava/util/Enumeration;", &[list])
    } else if copies == 0 {
        Ok(Value::Null)
    } else if call.method.name().ends_with("AsStream") {
        machine.open_resource(loader, &name, 0)
    } else {
        url(machine, 0)
    }
}

/// The JDK reads its tables of characters this way.
fn jdk_resource(machine: &mut Machine, call: &Call, class: &Class, name: &str) -> Step<Value> {
    let module = class.module.map(|id| &machine.vm.modules.get(id).info.name);
    let module = module.filter(|_| machine.caller().is_jdk() && call.method.name().ends_with("AsStream"));
    let bytes = machine.vm.jdk.image().zip(module).and_then(|(image, module)| image.resource(module, name)?.ok());
    machine.new_stream(bytes.ok_or(NOT_KNOWN)?)
}

fn open_stream(machine: &mut Machine, call: &Call) -> Step<Value> {
    let url = machine.reference(call.at(0))?;
    let [loader, name, Value::Int(copy)] = *machine.extra(url) else { return opaque(machine, call) };
    let (loader, name) = (machine.loader_of(loader)?, machine.string(name)?);
    machine.open_resource(loader, &name, copy as usize)
}

fn load_service(machine: &mut Machine, call: &Call) -> Step<Value> {
    machine.type_of(call.at(0))?;
    let loader = match (call.method.name(), call.of_type("Ljava/lang/ClassLoader;")) {
        ("loadInstalled", _) => machine.loader_object(LoaderId::PLATFORM),
        (_, Some(Value::Null)) => machine.loader_object(LoaderId::APPLICATION),
        (_, loader) => loader.unwrap_or(machine.context_loader()),
    };
    machine.new_opaque("java/util/ServiceLoader", &[call.at(0), loader]).map(Value::from)
}

/// The providers are all made at once, so a failure of any one of them is not followed.
fn providers(machine: &mut Machine, call: &Call) -> Step<Value> {
    let abandoned = std::mem::replace(&mut machine.guesses.abandoned, Tier::Library);
    let service_loader = machine.reference(call.at(0))?;
    let [service, loader] = *machine.extra(service_loader) else { return Err(NOT_KNOWN) };
    let (service, loader) = (machine.class_of(service)?.ok_or(NOT_KNOWN)?, machine.loader_of(loader)?);
    let mut instances = Vec::new();
    for name in machine.provider_names(service, loader)? {
        let class = machine.vm.load(loader, &name).ok().filter(|&class| machine.vm.is_subtype(class, service.id));
        let class =
            class.map(|class| machine.vm.class(class)).filter(|it| it.flags.is_public() && !it.flags.is_abstract());
        let constructor = class.and_then(|class| class.find_method(Signature::new("<init>", "()V")));
        match machine.construct(constructor.filter(|it| it.flags().is_public()).ok_or(NOT_KNOWN)?, &[]) {
            Err(Stop::Throw(_)) => return Err(NOT_KNOWN),
            instance => instances.push(instance?.into()),
        }
    }
    machine.guesses.abandoned = abandoned;
    let list = machine.new_list(instances)?;
    machine.call_named("java/util/List.iterator()Ljava/util/Iterator;", &[list])
}

impl Machine<'_> {
    /// Null for the bootstrap loader.
    pub(super) fn loader_object(&self, loader: LoaderId) -> Value {
        let key = Singleton::Loader(loader);
        let class = match (loader, self.release()) {
            (LoaderId::BOOTSTRAP, _) => return Value::Null,
            _ if self.world.singleton(key).is_some() => return self.world.singleton(key).map_or(UNKNOWN, Value::from),
            (LoaderId::PLATFORM, 8) => "sun/misc/Launcher$ExtClassLoader",
            (LoaderId::APPLICATION, 8) => "sun/misc/Launcher$AppClassLoader",
            (LoaderId::PLATFORM, _) => "jdk/internal/loader/ClassLoaders$PlatformClassLoader",
            (LoaderId::APPLICATION, _) => "jdk/internal/loader/ClassLoaders$AppClassLoader",
            _ => "java/net/URLClassLoader",
        };
        let extra = [Value::Int(loader.index() as i32)];
        self.class_named(class).map_or(UNKNOWN, |class| self.singleton(key, class, &[], &extra).into())
    }

    pub(super) fn module_object(&self, class: &Class) -> Value {
        let key = Singleton::Module(class.module, class.loader);
        let make = || {
            let name = class.module.map_or(Value::Null, |id| self.intern(&self.vm.modules.get(id).info.name));
            let fields = [("name", name), ("loader", self.loader_object(class.loader))];
            Some(self.singleton(key, self.class_named("java/lang/Module").ok()?, &fields, &[]))
        };
        self.world.singleton(key).or_else(make).map_or(UNKNOWN, Value::from)
    }

    pub(super) fn loader_of(&self, object: Value) -> Step<LoaderId> {
        let mut loaders =
            [LoaderId::BOOTSTRAP, LoaderId::PLATFORM].into_iter().chain(self.vm.program_loaders().map(|it| it.id));
        loaders.find(|&loader| !object.is_unknown() && self.loader_object(loader) == object).ok_or(NOT_KNOWN)
    }

    /// Launchers and containers set it to the application's loader, which is known if there is only one.
    fn context_loader(&self) -> Value {
        let has_child = |id| self.vm.program_loaders().any(|loader| loader.parent == Some(id));
        let mut leaves = self.vm.program_loaders().map(|loader| loader.id).filter(|&id| !has_child(id));
        leaves.next().filter(|_| leaves.next().is_none()).map_or(UNKNOWN, |loader| self.loader_object(loader))
    }

    /// Loads a class by its binary name.
    fn look_up(&mut self, loader: LoaderId, name: Value, takes_arrays: bool) -> Step<ClassId> {
        if name.is_unknown() {
            self.guesses.abandoned = self.guesses.abandoned.max(Tier::Library);
        }
        let name = self.string(name)?;
        if name.is_empty() || name.contains('/') || name.starts_with('[') && !takes_arrays {
            return Err(self.raise("java/lang/ClassNotFoundException", &name));
        }
        self.steps += 100;
        self.vm
            .load(loader, &internal(&name))
            .map_err(|failure| self.fail_as(&failure, self.vm.lookup_throwable(&failure)))
    }

    /// Whether the class path is all that there will be.
    pub(super) fn sees_every_resource(&self) -> bool {
        self.vm.program.packaging == Packaging::Application && self.vm.program.supplied.is_empty()
    }

    /// How many files of this name a loader sees. A folder, or something in the JDK, is not known.
    pub(super) fn copies_of(&mut self, loader: LoaderId, name: &str) -> Step<usize> {
        self.steps += 100;
        let copies = self.vm.resources(loader, name).count();
        let is_odd =
            name.is_empty() || name.ends_with('/') || name.split('/').any(|part| matches!(part, "." | ".." | ""));
        let is_folder = || {
            let slots = self.vm.search_order(loader).flat_map(|asked| asked.path.slots());
            let mut folders = slots.flat_map(|slot| slot.entry.folders());
            folders.any(|folder| folder.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
        };
        let has_suffix = name.rsplit('/').next().is_some_and(|file| file.contains('.'));
        let in_jdk = self.vm.modules.owner_of(package_of(name)).is_some();
        // A leading slash finds nothing in a jar or a folder.
        let is_unsure =
            || is_odd && !name.starts_with('/') || !self.sees_every_resource() || !has_suffix && is_folder();
        if in_jdk || copies == 0 && is_unsure() { Err(NOT_KNOWN) } else { Ok(copies) }
    }

    fn read_resource(&self, loader: LoaderId, name: &str, copy: usize) -> Step<Vec<u8>> {
        self.vm.resources(loader, name).nth(copy).and_then(|(entry, file)| entry.read(file).ok()).ok_or(NOT_KNOWN)
    }

    pub(super) fn open_resource(&mut self, loader: LoaderId, name: &str, copy: usize) -> Step<Value> {
        self.new_stream(self.read_resource(loader, name, copy)?)
    }

    pub(super) fn new_stream(&mut self, bytes: Vec<u8>) -> Step<Value> {
        let bytes = self.new_bytes(bytes)?;
        self.construct_named("java/io/ByteArrayInputStream", "([B)V", &[bytes]).map(Value::from)
    }

    fn new_list(&mut self, values: Vec<Value>) -> Step<Value> {
        let array = self.new_array_of("java/lang/Object", values)?;
        self.call_named("java/util/Arrays.asList([Ljava/lang/Object;)Ljava/util/List;", &[array])
    }

    /// Those of the modules, and then those of the class path.
    pub(super) fn provider_names(&mut self, service: &Class, loader: LoaderId) -> Step<Vec<String>> {
        let visible =
            self.vm.modules.iter().filter(|module| self.vm.search_order(loader).any(|it| it.id == module.loader));
        let provided = visible.flat_map(|module| &module.info.provides).filter(|it| *it.0 == *service.name);
        let mut names: Vec<String> = provided.flat_map(|it| it.1.clone()).collect();
        let file = format!("META-INF/services/{}", crate::classfile::descriptor::dotted(&service.name));
        let copies =
            if service.is_jdk() { self.vm.resources(loader, &file).count() } else { self.copies_of(loader, &file)? };
        for copy in 0..copies {
            let text = String::from_utf8(self.read_resource(loader, &file, copy)?).map_err(|_| NOT_KNOWN)?;
            for name in crate::classpath::lines(&text).iter().map(|name| internal(name)) {
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        Ok(names)
    }
}
