//! What `ServiceLoader` does with the providers that the class path lists.

use std::sync::Arc;

use super::Cause;
use super::graph::{Node, Strength};
use super::members::{Members, list_members};
use super::reflection::Effect;
use crate::analysis::flow::{Flow, Step, Value};
use crate::classfile::descriptor::{dotted, internal};
use crate::classfile::{Instruction, Signature};
use crate::classpath::{Location, lines};
use crate::vm::load::LoaderId;
use crate::vm::{Class, ClassId, Failure, Thrown, Vm};

/// A class that a service file or an index lists, and that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BadProvider {
    /// The service's binary name, or the framework's name.
    pub service: String,
    /// In internal form.
    pub provider: String,
    pub loader: LoaderId,
    pub listed_in: Location,
    pub resource: String,
    pub fault: ProviderFault,
    /// Whoever loads it goes on without it.
    pub dropped_silently: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ProviderFault {
    Unloadable(Failure),
    Unlinkable(Failure),
    /// Its initializer or its constructor meets this failure.
    Throws(Failure),
    NotASubtype,
    NoConstructor,
    Abstract,
    /// This module asks for the service, and has no `uses` for it. No provider is to blame.
    Undeclared(String),
}

/// Where the providers of a loader are made. `load` and `iterator` alone fail nothing.
#[derive(Clone, Copy)]
pub enum Use {
    Iterated(u16),
    /// The loader goes elsewhere, from the `load` at this offset.
    Escapes(u16),
    Never(u16),
}

impl BadProvider {
    pub fn failure(&self) -> Option<&Failure> {
        match &self.fault {
            ProviderFault::Unloadable(failure) | ProviderFault::Unlinkable(failure) if !failure.is_absence() => {
                Some(failure)
            }
            ProviderFault::Throws(failure) => Some(failure),
            _ => None,
        }
    }
}

impl Use {
    pub fn pc(self) -> u16 {
        let (Use::Iterated(pc) | Use::Escapes(pc) | Use::Never(pc)) = self;
        pc
    }
}

pub fn first_use(flow: &Flow, load: &Step) -> Use {
    let mut holders = vec![Value::Result(load.pc)];
    let mut found = Use::Never(load.pc);
    for step in flow.steps() {
        if !step.operands.iter().any(|operand| holders.contains(operand)) {
            continue;
        }
        match (step.instruction, flow.member(step).map(|member| member.name)) {
            (_, Some("iterator" | "spliterator" | "stream")) => holders.push(Value::Result(step.pc)),
            (Instruction::CheckCast(_) | Instruction::IfNull(..), _) | (_, Some("reload" | "toString")) => {}
            (Instruction::Invoke(..), _) if holders.contains(&step.operands[0]) => return Use::Iterated(step.pc),
            _ => found = Use::Escapes(load.pc),
        }
    }
    found
}

pub fn load_providers(vm: &Vm, loader: LoaderId, service: &Class, used: Use, effect: &mut Effect) {
    let strength = match used {
        Use::Iterated(_) => Strength::Certain,
        Use::Escapes(_) => Strength::Loose,
        Use::Never(_) => return,
    };
    for (place, provider) in providers(vm, loader, service).into_iter().enumerate() {
        // A loop may stop before it comes to a later one.
        let strength = if place == 0 { strength } else { strength.min(Strength::Sure) };
        match provider {
            Ok(class) => effect.edges.push((Node::Provider(class), strength.min(Strength::Sure))),
            Err(bad) => effect.hazards.push(match &bad.fault {
                ProviderFault::Unloadable(failure) if !failure.is_absence() => {
                    (Cause::Linkage(failure.clone()), strength)
                }
                _ => (Cause::Provider(Arc::new(bad)), strength),
            }),
        }
    }
}

/// `DriverManager` swallows the first failure, and with it all the drivers that come later.
pub fn load_drivers(vm: &Vm, loader: LoaderId, effect: &mut Effect) {
    let Ok(service) = vm.load(loader, "java/sql/Driver") else { return };
    for provider in providers(vm, loader, vm.class(service)) {
        match provider {
            Ok(class) => effect.edges.push((Node::Provider(class), Strength::Shielded)),
            Err(bad) => effect
                .hazards
                .push((Cause::Provider(Arc::new(BadProvider { dropped_silently: true, ..bad })), Strength::Sure)),
        }
    }
}

/// What `ServiceLoader.load` itself throws in a named module.
pub fn undeclared(vm: &Vm, caller: &Class, service: &Class) -> Option<Cause> {
    let module = Some(vm.modules.get(caller.module?))
        .filter(|it| !it.automatic && !it.info.uses.iter().any(|used| **used == *service.name))?;
    // A module can add the use while it runs.
    let pool = &caller.file.pool;
    (!(1..pool.count()).filter_map(|index| pool.member(index)).any(|it| it.name == "addUses")).then_some(())?;
    Some(Cause::Provider(Arc::new(BadProvider {
        service: dotted(&service.name),
        provider: service.name.to_string(),
        loader: caller.loader,
        listed_in: vm.entry_of(caller.origin)?.location.clone(),
        resource: "module-info.java".into(),
        fault: ProviderFault::Undeclared(module.info.name.clone()),
        dropped_silently: false,
    })))
}

/// `None` if no service file lists the class.
pub fn failed_provider(vm: &Vm, class: &Class, failure: &Failure) -> Option<BadProvider> {
    vm.supertypes(class.id).find_map(|service| {
        let (resource, service) = (resource_of(service), dotted(&service.name));
        let (provider, listed_in) =
            listed(vm, class.loader, &resource, lines).into_iter().find(|it| *it.0 == *class.name)?;
        let (loader, fault) = (class.loader, ProviderFault::Throws(failure.clone()));
        Some(BadProvider { service, provider, loader, listed_in, resource, fault, dropped_silently: false })
    })
}

fn resource_of(service: &Class) -> String {
    format!("META-INF/services/{}", dotted(&service.name))
}

pub fn usable_providers(vm: &Vm, loader: LoaderId, service: &Class) -> impl Iterator<Item = ClassId> {
    service.flags.is_abstract().then(|| providers(vm, loader, service)).into_iter().flatten().flatten()
}

fn providers(vm: &Vm, loader: LoaderId, service: &Class) -> Vec<Result<ClassId, BadProvider>> {
    let resource = resource_of(service);
    let check = |(provider, listed_in): (String, Location)| match check_provider(vm, loader, service, &provider) {
        Ok(class) => (!vm.class(class).is_jdk()).then_some(Ok(class)),
        Err(ProviderFault::Unloadable(failure) | ProviderFault::Unlinkable(failure))
            if *failure.root() == Thrown::Unknown =>
        {
            None
        }
        Err(fault) => {
            let (service, resource) = (dotted(&service.name), resource.clone());
            Some(Err(BadProvider { service, provider, loader, listed_in, resource, fault, dropped_silently: false }))
        }
    };
    let modules = vm.modules.iter().filter(|module| !module.is_jdk()).flat_map(|module| &module.info.provides);
    let provided = modules.filter(|(provided, _)| **provided == *service.name).flat_map(|(_, providers)| providers);
    let provided = provided.filter_map(|name| vm.load(loader, name).ok()).map(Ok);
    provided.chain(listed(vm, loader, &resource, lines).into_iter().filter_map(check)).collect()
}

fn check_provider(vm: &Vm, loader: LoaderId, service: &Class, name: &str) -> Result<ClassId, ProviderFault> {
    let class = vm.class(vm.load(loader, name).map_err(ProviderFault::Unloadable)?);
    if !vm.is_subtype(class.id, service.id) {
        return Err(ProviderFault::NotASubtype);
    }
    list_members(vm, class.id, Members::PUBLIC_CONSTRUCTORS).map_err(ProviderFault::Unlinkable)?;
    // A provider in a named module is taken from its `provides`, and may have a factory method.
    match class.find_method(Signature::new("<init>", "()V")) {
        _ if class.module.is_some() => Ok(class.id),
        Some(_) if class.flags.is_abstract() => Err(ProviderFault::Abstract),
        Some(constructor) if constructor.flags().is_public() => Ok(class.id),
        _ => Err(ProviderFault::NoConstructor),
    }
}

/// The class names in every copy of a resource, each once, with the jar that lists it first.
pub fn listed(
    vm: &Vm,
    loader: LoaderId,
    resource: &str,
    names: impl Fn(&str) -> Vec<String>,
) -> Vec<(String, Location)> {
    let mut seen = rustc_hash::FxHashSet::default();
    let mut found = Vec::new();
    for (entry, file) in vm.resources(loader, resource) {
        match entry.read(file) {
            Ok(bytes) => {
                let names = names(&String::from_utf8_lossy(&bytes)).into_iter().map(|name| internal(&name));
                found.extend(names.filter(|name| seen.insert(name.clone())).map(|name| (name, entry.location.clone())));
            }
            Err(error) => drop(vm.cannot_check(format!("{error:#}"))),
        }
    }
    found
}
