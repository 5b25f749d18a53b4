//! Derives a class from its class file (JVMS 25 §5.3.5). The order of the checks is HotSpot's, as it
//! decides which error is thrown.

use std::sync::{Arc, Mutex, OnceLock};

use super::{LoaderId, MAX_HIERARCHY_DEPTH, Origin, Waiting, stubs};
use crate::classfile::descriptor::{dotted, package_of};
use crate::classfile::{ClassFile, Fingerprint, Signature, Version};
use crate::classpath::ClassError;
use crate::vm::{Class, ClassId, Failure, SecurityFault, SupertypeFault, Thrown, Vm};

const PREVIEW_MINOR: u16 = 0xffff;
/// From this major version on, the minor version only marks preview features (§4.1).
const FIRST_MAJOR_WITH_PREVIEW: u16 = 56;

impl Vm<'_> {
    pub(super) fn derive(
        &self,
        loader: LoaderId,
        name: &str,
        origin: Origin,
        outer: Option<&Waiting>,
    ) -> Result<Box<Class>, Failure> {
        let mut waiting_ones = std::iter::successors(outer, |waiting| waiting.outer);
        if waiting_ones.any(|waiting| waiting.name == name && waiting.loader == loader) {
            return Err(Thrown::Circularity { name: name.into() }.into());
        }
        let waiting = Waiting { loader, name, depth: outer.map_or(0, |outer| outer.depth + 1), outer };
        self.check_depth(origin, waiting.depth)?;

        let load_supertype = |supertype: &str| {
            let loaded = self.load_for(loader, supertype, Some(&waiting));
            loaded.map_err(|cause| Failure::from(Thrown::InSupertype { class: name.into(), cause }))
        };
        let (module, own) = (self.module_of(name, origin), self.is_own(origin));
        let refuse =
            |supertype, fault| Thrown::BadSupertype { name: name.into(), loader, module, supertype, fault }.into();
        let load_interface = |interface: &str| match load_supertype(interface)? {
            id if self.class(id).is_interface() => Ok(id),
            id => Err(refuse(id, SupertypeFault::ImplementsClass)),
        };
        // HotSpot resolves the interfaces while it parses, and the superclass afterwards.
        let file = self.read_checked(name, origin, load_interface)?;
        if let Some(problem) = own.then(|| stubs::compilation_problem(&file)).flatten() {
            return Err(self.cannot_check(format!("{} did not compile: {problem}", dotted(name))));
        }
        let interfaces = file.interface_names().map(load_interface).collect::<Result<Box<[ClassId]>, Failure>>()?;
        let superclass = file.super_name().map(load_supertype).transpose()?;

        let supertypes = || superclass.iter().chain(&interfaces).map(|&id| self.class(id));
        let depth = supertypes().map(|supertype| supertype.depth + 1).max().unwrap_or(0);
        self.check_depth(origin, depth)?;
        let mut class = Class {
            id: ClassId(u32::MAX),
            name: name.into(),
            fingerprint: Fingerprint::of(name),
            package: Fingerprint::of(package_of(name)),
            is_array: false,
            initializer: file.find_method(Signature::new("<clinit>", "()V")),
            flags: file.flags,
            loader,
            module,
            origin,
            own,
            sets_properties: own && sets_properties(&file),
            superclass,
            all_interfaces: all_interfaces(supertypes()),
            interfaces,
            component: None,
            depth,
            final_methods: final_methods(&file),
            file,
            linked: OnceLock::new(),
            set_aside: Mutex::default(),
            nest_host: OnceLock::new(),
            resolved: OnceLock::new(),
        };
        if let Some((supertype, fault)) = (!origin.is_jdk()).then(|| self.supertype_fault(&class)).flatten() {
            return Err(refuse(supertype, fault));
        }
        if self.sweep.is_some() && !origin.is_jdk() {
            let outline = self.outline(&class);
            class.set_aside = Mutex::new(Some(std::mem::replace(&mut class.file, outline)));
            (class.final_methods, class.initializer) = (final_methods(&class.file), None);
        }
        Ok(Box::new(class))
    }

    fn check_depth(&self, origin: Origin, depth: u16) -> Result<(), Failure> {
        if depth > MAX_HIERARCHY_DEPTH {
            let place = self.entry_of(origin).map_or("the JDK".into(), |entry| entry.location.to_string());
            return Err(self.cannot_check(format!("a hierarchy in {place} is over {MAX_HIERARCHY_DEPTH} classes deep")));
        }
        Ok(())
    }

    /// Steps 1 and 2: the format, the version and the name.
    fn read_checked(
        &self,
        name: &str,
        origin: Origin,
        load_interface: impl Fn(&str) -> Result<ClassId, Failure>,
    ) -> Result<Arc<ClassFile>, Failure> {
        if let Origin::Path(loader, found) = origin
            && !origin.is_jdk()
        {
            if self.loader(loader).path.entry(found).has_stale_signature() {
                return Err(Thrown::Security { name: name.into(), origin, fault: SecurityFault::StaleSignature }.into());
            }
            self.sweep.iter().try_for_each(|sweep| sweep.admit(self, loader, name, origin))?;
        }
        if !origin.is_jdk() && name.starts_with("java/") {
            return Err(Thrown::ProhibitedPackage { name: name.into(), origin }.into());
        }
        let check_version = |version| match origin.is_jdk() || self.accepts(version) {
            true => Ok(()),
            false => Err(Failure::from(Thrown::Version { name: name.into(), version, origin })),
        };
        let check_name = |found: &str| match found == name {
            true => Ok(()),
            false => Err(Failure::from(Thrown::WrongName { name: name.into(), found: found.into(), origin })),
        };
        let file = match self.class_file(name, origin) {
            Ok(file) => file,
            Err(ClassError::Unreadable(error)) => return Err(self.cannot_check(format!("{error:#}"))),
            Err(ClassError::Format(error)) => {
                error.version.map_or(Ok(()), check_version)?;
                if error.version.is_some_and(|version| !version.is_known()) {
                    return Err(Thrown::Unknown.into());
                }
                if let Some(header) = &error.header {
                    check_name(&header.name)?;
                    header.interfaces.iter().try_for_each(|interface| load_interface(interface).map(drop))?;
                }
                let (message, is_module) = (error.message_for(name), error.is_module);
                return Err(Thrown::Format { name: name.into(), message, origin, is_module }.into());
            }
        };
        check_version(file.version)?;
        check_name(file.name())?;
        Ok(file)
    }

    fn accepts(&self, Version { major, minor }: Version) -> bool {
        let newest = self.jdk.class_version();
        let is_preview = minor == PREVIEW_MINOR && major == newest && self.program.jvm.enable_preview;
        let has_free_minor = match self.jdk.release {
            ..11 => major < newest,
            11 => major == 45,
            _ => major < FIRST_MAJOR_WITH_PREVIEW,
        };
        (45..=newest).contains(&major) && (minor == 0 || has_free_minor || is_preview)
    }

    /// Steps 3 and 4: what makes a supertype unfit for this class.
    fn supertype_fault(&self, class: &Class) -> Option<(ClassId, SupertypeFault)> {
        let superclass = self.class(class.superclass?);
        if superclass.is_interface() {
            return Some((superclass.id, SupertypeFault::ExtendsInterface));
        }
        if superclass.flags.is_final() {
            return Some((superclass.id, SupertypeFault::Final));
        }
        for supertype in [superclass].into_iter().chain(class.interfaces.iter().rev().map(|&id| self.class(id))) {
            if !permits(supertype, class) {
                return Some((supertype.id, SupertypeFault::Sealed(class.flags)));
            }
            if !self.can_access_class(class, supertype) {
                return Some((supertype.id, SupertypeFault::Inaccessible));
            }
        }
        self.superclasses(superclass.id).find_map(|ancestor| {
            let mut finals = ancestor.final_methods.iter().map(|&index| ancestor.method(index));
            let overridden = finals.find(|inherited| {
                let own = class.find_method(inherited.signature()).map(|method| method.flags());
                own.is_some_and(|flags| !flags.is_private() && !flags.is_static())
                    && (inherited.flags().is_exposed() || class.shares_package_with(ancestor))
            })?;
            Some((ancestor.id, SupertypeFault::OverridesFinal(overridden.id)))
        })
    }
}

/// Whether a supertype that may be sealed lets `class` extend it.
fn permits(supertype: &Class, class: &Class) -> bool {
    supertype.file.permitted_subclasses().is_none_or(|permitted| {
        (supertype.module, supertype.loader) == (class.module, class.loader)
            && (class.flags.is_public() || class.shares_package_with(supertype))
            && permitted.contains(&&*class.name)
    })
}

fn all_interfaces<'a>(supertypes: impl Iterator<Item = &'a Class>) -> Box<[ClassId]> {
    let mut all = Vec::new();
    for supertype in supertypes {
        let known = all.len();
        for interface in supertype.is_interface().then_some(&supertype.id).into_iter().chain(&supertype.all_interfaces)
        {
            if !all[..known].contains(interface) {
                all.push(*interface);
            }
        }
    }
    all.into()
}

fn sets_properties(file: &ClassFile) -> bool {
    file.pool.members_of("java/lang/System").any(|(_, it)| matches!(it.name, "setProperty" | "getProperties"))
}

fn final_methods(file: &ClassFile) -> Box<[u16]> {
    let methods = file.methods.iter().zip(0..=u16::MAX).filter(|_| !file.flags.is_final());
    methods
        .filter(|(method, _)| method.flags.is_final() && !method.flags.is_private() && !method.flags.is_static())
        .map(|(_, index)| index)
        .collect()
}
