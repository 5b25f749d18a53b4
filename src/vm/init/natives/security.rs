//! Digests and MACs by name. Whether an algorithm exists is known where no provider can be added.

use super::{Call, Native, opaque};
use crate::vm::Method;
use crate::vm::init::machine::{Machine, Step};
use crate::vm::init::value::Value;

/// Where the JDK's providers spell out the names of their digests and MACs.
const CATALOGUES: &[&str] = &[
    "sun/security/provider/SunEntries",
    "sun/security/util/KnownOIDs",
    "com/sun/crypto/provider/SunJCE",
    "com/sun/crypto/provider/SunJCE$1",
];

pub fn find(class: &str, name: &str, method: Method) -> Option<Native> {
    let takes_name = method.descriptor().starts_with("(Ljava/lang/String;)");
    let is_service = matches!(class, "java/security/MessageDigest" | "javax/crypto/Mac");
    (is_service && name == "getInstance" && takes_name).then_some(get_instance)
}

fn get_instance(machine: &mut Machine, call: &Call) -> Step<Value> {
    let Some(name) = machine.text(call.at(0)).filter(|name| is_absent(machine, name)) else {
        return opaque(machine, call);
    };
    let message = match &*call.method.class.name {
        "javax/crypto/Mac" => format!("Algorithm {name} not available"),
        _ => format!("{name} MessageDigest not available"),
    };
    Err(machine.raise("java/security/NoSuchAlgorithmException", &message))
}

fn is_absent(machine: &Machine, algorithm: &str) -> bool {
    let catalogues = CATALOGUES.iter().filter_map(|name| machine.class_named(name).ok());
    let mut pools = catalogues.map(|class| &machine.vm.class(class).file.pool).peekable();
    let is_object_identifier = algorithm.contains('.');
    // JDK 8 writes `Alg.Alias.MessageDigest.SHA1`.
    let is_its_name = |text: &str| text.rsplit('.').next().is_some_and(|name| name.eq_ignore_ascii_case(algorithm));
    let may_exist = pools.peek().is_none()
        || pools.flat_map(|pool| (1..pool.count()).filter_map(|index| pool.string(index))).any(is_its_name);
    !is_object_identifier && !may_exist && machine.sees_every_resource() && !has_provider(machine)
}

/// Whether the program has a provider of its own, such as Bouncy Castle.
fn has_provider(machine: &Machine) -> bool {
    machine.vm.program_loaders().any(|loader| {
        let names = loader.path.slots().iter().flat_map(|slot| slot.entry.classes()).map(|(_, name)| name);
        let mut classes =
            names.filter(|name| name.contains("Provider")).flat_map(|name| machine.vm.load(loader.id, name));
        classes.any(|class| machine.is_a(class, "java/security/Provider"))
    })
}
