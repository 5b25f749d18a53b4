//! Where a program starts: its main classes, or else all of its own code.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::build::Builder;
use super::distances::FAR;
use super::graph::{Edge, Graph, Node, NodeId, Strength};
use super::members::{Members, list_members};
use super::scan::Scan;
use super::{Cause, Focus, frameworks, hints};
use crate::classfile::descriptor::{dotted, internal};
use crate::classfile::{Fingerprint, Signature};
use crate::vm::load::{LoaderId, Origin};
use crate::vm::{Class, ClassId, Failure, Method, Thrown, Vm, name_patterns};

/// An own class that its loader does take from own code.
pub struct OwnClass<'a> {
    pub name: &'a str,
    pub loader: LoaderId,
    pub origin: Origin,
    /// Whether it loads and links.
    pub verdict: Result<ClassId, Failure>,
    /// Whether code outside may use it: it is public and enabled, and the program has no main class.
    is_exposed: bool,
}

impl OwnClass<'_> {
    pub fn linked(&self) -> Option<ClassId> {
        self.verdict.as_ref().ok().copied()
    }
}

/// Loads and links the own classes in focus. `look` is given each one that links while its file is
/// still in the processor's cache, and what it gives is kept in class path order.
pub fn own_classes<'a, T: Send>(
    vm: &'a Vm,
    focus: Focus,
    look: impl Fn(&Class) -> Option<T> + Sync,
) -> (Vec<OwnClass<'a>>, Vec<T>) {
    let own = |(name, loader, origin): (&'a str, LoaderId, Origin)| {
        let is_wanted = focus.includes(name) && vm.locate(loader, name) == Some((loader, origin)) && !vm.is_cancelled();
        let verdict = is_wanted.then(|| load_and_link(vm, loader, name))?;
        let class = verdict.as_ref().ok().map(|&class| vm.class(class));
        let is_exposed = vm.program.mains.is_empty()
            && class.is_some_and(|class| class.flags.is_public() && frameworks::is_enabled(vm, class));
        Some((OwnClass { name, loader, origin, verdict, is_exposed }, class.and_then(&look).map(Box::new)))
    };
    let (own, seen): (_, Vec<_>) = vm.own_classes().into_par_iter().with_max_len(256).filter_map(own).unzip();
    (own, seen.into_iter().flatten().map(|seen| *seen).collect())
}

fn load_and_link(vm: &Vm, loader: LoaderId, name: &str) -> Result<ClassId, Failure> {
    vm.load(loader, name).and_then(|class| vm.link(class).map(|()| class))
}

pub fn is_main(method: Method) -> bool {
    static FORMS: LazyLock<[Signature; 2]> =
        LazyLock::new(|| ["([Ljava/lang/String;)V", "()V"].map(|it| Signature::new("main", it)));
    FORMS.contains(&method.signature()) && !method.flags().is_private()
}

/// What the launcher does with each main class, and all that an `--entry` class exposes.
pub fn add_mains(vm: &Vm, builder: &mut Builder) -> Result<()> {
    let mut scan = Scan::default();
    for main in &vm.program.mains {
        let name = internal(main);
        let loaders = vm.program_loaders().map(|loader| loader.id);
        let Some(loader) = loaders.into_iter().find(|&loader| vm.locate(loader, &name).is_some()) else {
            bail!("the main class {main} is not on the class path");
        };
        let launched =
            vm.load(loader, &name).and_then(|class| list_members(vm, class, Members::PUBLIC_METHODS).map(|()| class));
        let class = match launched {
            Ok(class) => class,
            Err(failure) => {
                scan.hazards.push((0, Cause::Launch { main: name, loader, failure }));
                continue;
            }
        };
        let Some(method) = vm
            .superclasses(class)
            .flat_map(Class::methods)
            .filter(|&it| is_main(it))
            .max_by_key(|it| (it.class.id == class, it.descriptor().len()))
        else {
            bail!("the main class {main} has no main method");
        };
        scan.leads(
            if method.flags().is_static() { Node::Init(class) } else { Node::Reflected(class) },
            Strength::Certain,
        );
        scan.leads(Node::Method(method.id), Strength::Certain);
    }

    if !vm.program.mains.is_empty() {
        hints::configured(vm, &mut scan);
    }

    let patterns = name_patterns(&vm.program.entries)?;
    for loader in vm.program_loaders().filter(|_| !patterns.is_empty()) {
        let names = loader.path.slots().iter().flat_map(|slot| slot.entry.classes()).map(|(_, name)| name);
        for name in names.filter(|name| patterns.is_match(dotted(name))) {
            match load_and_link(vm, loader.id, name) {
                Ok(class) => expose(vm, vm.class(class), &mut scan),
                Err(failure) => scan.fails(0, failure),
            }
        }
    }
    builder.merge(NodeId::ROOT, scan);
    Ok(())
}

/// Every own method is scanned. Those that other packages can call are roots.
pub fn add_own_code(vm: &Vm, own: &[OwnClass], builder: &mut Builder) {
    builder.graph.reserve(own.len());
    for own in own {
        let Some(class) = own.linked().map(|class| vm.class(class)) else { continue };
        let mut scan = Scan::default();
        if own.is_exposed {
            expose(vm, class, &mut scan);
            // It would come later anyway, when the class has left the cache.
            builder.graph.add(Node::Instance(class.id));
        }
        for main in class.methods().filter(|&method| is_main(method) && method.flags().is_static()) {
            scan.leads(Node::Init(class.id), Strength::Certain);
            scan.leads(Node::Method(main.id), Strength::Certain);
        }
        builder.merge(NodeId::ROOT, scan);
        builder.graph.add(Node::Init(class.id));
        for method in class.methods().filter(|method| !method.flags().is_abstract()) {
            builder.graph.add(Node::Method(method.id));
        }
    }
}

fn expose(vm: &Vm, class: &Class, scan: &mut Scan) {
    scan.leads(Node::Init(class.id), Strength::Certain);
    scan.leads(Node::Made(class.id), Strength::Certain);
    let is_callable = |method: &Method| method.flags().is_exposed() && !method.flags().is_bridge();
    for method in class.methods().filter(is_callable).filter(|&method| frameworks::is_method_enabled(vm, method)) {
        scan.leads(Node::Method(method.id), Strength::Certain);
    }
}

/// Own code with no caller is judged through its class, and is a root if that has no user either.
/// Gives each node's distance from the root.
pub fn adopt_uncalled(vm: &Vm, own: &[OwnClass], graph: &mut Graph) -> Vec<u32> {
    let is_own_code =
        |node: Node| matches!(node, Node::Method(_) | Node::Init(_)) && node.class().is_some_and(|it| vm.class(it).own);
    let used = UsedByBroken::new(vm, own);
    let is_switched_off = |node: Node| match node {
        Node::Method(id) => {
            let method = vm.method(id);
            used.has(&method.class.name, method.name())
                || !frameworks::is_method_enabled(vm, method)
                || !frameworks::is_enabled(vm, method.class)
        }
        _ => node
            .class()
            .map(|id| vm.class(id))
            .is_some_and(|class| used.has(&class.name, "") || !frameworks::is_enabled(vm, class)),
    };
    let is_uncalled = |graph: &Graph, id| graph.edges_into(id).next().is_none();
    let uncalled = (0..graph.size())
        .into_par_iter()
        .map(NodeId)
        .filter(|&id| is_uncalled(graph, id) && is_own_code(graph.node(id)));
    let (switched_off, uncalled): (Vec<_>, Vec<_>) = uncalled.partition(|&id| is_switched_off(graph.node(id)));
    for id in uncalled {
        let node @ Node::Method(method) = graph.node(id) else { continue };
        let instance = vm.method(method).is_virtual().then(|| graph.find(Node::Instance(method.class))).flatten();
        if let Some(class) = instance.or_else(|| graph.find(Node::Init(method.class))) {
            graph.connect(class, 0, node, Strength::Sure);
        }
    }
    // First what nothing leads to, and then one node of each circle that is left.
    let mut distances = graph.distances([NodeId::ROOT]);
    let (mut covered, mut adopted) = (distances.clone(), Vec::new());
    let is_new = |edge: &Edge, covered: &[u32]| covered[edge.to.index()] == FAR;
    graph.spread(&mut covered, switched_off.into_iter().map(|id| (id, 0)), is_new);
    for only_uncalled in [true, false] {
        for id in graph.ids() {
            if covered[id.index()] == FAR && is_own_code(graph.node(id)) && (!only_uncalled || is_uncalled(graph, id)) {
                graph.connect(NodeId::ROOT, 0, graph.node(id), Strength::Certain);
                graph.spread(&mut covered, [(id, 1)].into_iter(), is_new);
                adopted.push((id, 1));
            }
        }
    }
    graph.spread(&mut distances, adopted.into_iter(), |_, _| true);
    distances
}

/// What own classes that cannot be linked refer to. It has a caller, though none that can run.
pub struct UsedByBroken(FxHashSet<[Fingerprint; 2]>);

impl UsedByBroken {
    pub fn new(vm: &Vm, own: &[OwnClass]) -> UsedByBroken {
        let mut used = FxHashSet::default();
        for file in
            own.iter().filter(|own| own.verdict.is_err()).filter_map(|own| vm.class_file(own.name, own.origin).ok())
        {
            let members =
                (1..file.pool.count()).filter_map(|index| file.pool.member(index)).filter(|it| it.class != file.name());
            used.extend(members.flat_map(|it| [it.name, ""].map(|name| [it.class, name].map(Fingerprint::of))));
        }
        UsedByBroken(used)
    }

    /// An empty `member` asks for any.
    pub fn has(&self, class: &str, member: &str) -> bool {
        !self.0.is_empty() && self.0.contains(&[class, member].map(Fingerprint::of))
    }
}

/// The innermost own class that a failure to load or link passes through, by name.
pub fn broken_own_class<'t>(vm: &'t Vm, loader: LoaderId, thrown: &'t Thrown) -> Option<&'t str> {
    let name_in = |thrown: &'t Thrown| match thrown {
        Thrown::InSupertype { class: name, .. } | Thrown::BadSupertype { name, .. } | Thrown::Circularity { name } => {
            Some(&**name)
        }
        Thrown::WrongName { name, .. } | Thrown::Format { name, .. } | Thrown::Version { name, .. } => {
            Some(name.as_str())
        }
        Thrown::ProhibitedPackage { name, .. } => Some(name.as_str()),
        Thrown::InVerifier { site, .. } | Thrown::Verify { site, .. } => Some(&*vm.class(site.method.class).name),
        _ => None,
    };
    let is_own = |name: &&str| vm.locate(loader, name).is_some_and(|(_, origin)| vm.is_own(origin));
    thrown.chain().filter_map(name_in).filter(is_own).last()
}
