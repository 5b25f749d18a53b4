//! What the graph says about the order in which classes are first used.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Reach;
use super::distances::FAR;
use super::graph::{Edge, Node, NodeId, Strength};
use crate::classfile::descriptor;
use crate::vm::{Class, ClassId, Method, MethodId, Site};

/// A search for a start that has met this many nodes takes it that there is one.
const MAX_NODES: usize = 20_000;
/// How many calls above a use of a class, and in how many methods, its approaches are sought.
const APPROACH_CALLS: usize = 5;
const APPROACH_METHODS: usize = 300;

/// How a program can come to a class before it has begun to initialize certain others.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    /// The use that does it. `None` if it is up to code that we do not see.
    pub site: Option<Site>,
    /// False if the path exists only because some subtype is instantiated somewhere.
    pub is_sure: bool,
}

/// What an instruction leads to, on the way to a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approach {
    Initializes(ClassId),
    /// It calls the method, or makes the lambda or the object that has it.
    Runs(MethodId),
}

#[derive(Clone, Copy)]
struct Policy {
    only_sure: bool,
    /// An instance method needs both a caller and an object. One search follows each.
    by_objects: bool,
}

impl Reach<'_> {
    /// `None` if every way to `class` runs through the initialization of one of its `rivals`, or
    /// through code that runs only once one has begun.
    pub fn start_at(&self, class: ClassId, rivals: &[ClassId]) -> Option<Start> {
        let rivals: FxHashSet<ClassId> = rivals.iter().copied().filter(|&rival| rival != class).collect();
        let seek = |only_sure| {
            let site = self.seek_start(class, &rivals, Policy { only_sure, by_objects: false })?;
            self.seek_start(class, &rivals, Policy { only_sure, by_objects: true }).map(|_| site)
        };
        let site = seek(false)?;
        let sure = if self.vm.program.mains.is_empty() { Some(site) } else { seek(true) };
        Some(Start { site: sure.unwrap_or(site), is_sure: sure.is_some() })
    }

    fn seek_start(&self, class: ClassId, rivals: &FxHashSet<ClassId>, policy: Policy) -> Option<Option<Site>> {
        let (graph, distances) = (self.searcher.graph(), &self.searcher.distances);
        let distance = |id: NodeId| if policy.only_sure { &distances.sure } else { &distances.any }[id.index()];
        let is_late = |class: ClassId| class_or_supertypes(self, class).any(|it| rivals.contains(&it));
        let target = graph.find(Node::Init(class))?;
        let mut sites = FxHashMap::from_iter([(target, None)]);
        let mut queue = BinaryHeap::from([Reverse((0, target))]);
        while let Some(Reverse((_, id))) = queue.pop() {
            let site = sites[&id];
            let id = self.object_for(id).filter(|_| policy.by_objects).unwrap_or(id);
            // A class literal or a name in a string initializes nothing.
            let takes_loose = !policy.only_sure && !matches!(graph.node(id), Node::Reflected(_));
            let can_take = |edge: &&Edge| takes_loose || graph.is_sure(edge, &distances.sure);
            for edge in graph.edges_into(id).filter(can_take).filter(|edge| distance(edge.from) != FAR) {
                let site = match graph.node(edge.from) {
                    Node::Root if self.is_open(graph.node(id)) => return Some(site),
                    Node::Root => continue,
                    Node::Init(other) if rivals.contains(&other) => continue,
                    Node::Method(method) if method.class == class || is_late(method.class) => continue,
                    Node::Method(method) if self.is_given_one_of(self.vm.method(method), rivals) => continue,
                    Node::Method(method) => site.or(Some(Site { method, pc: edge.pc })),
                    _ => site,
                };
                if sites.len() > MAX_NODES {
                    return Some(site);
                }
                if let Entry::Vacant(entry) = sites.entry(edge.from) {
                    entry.insert(site);
                    queue.push(Reverse((distance(edge.from), edge.from)));
                }
            }
        }
        None
    }

    /// The object that an instance method runs on, if the program makes one.
    fn object_for(&self, id: NodeId) -> Option<NodeId> {
        let Node::Method(method) = self.searcher.graph().node(id) else { return None };
        let method = Some(self.vm.method(method)).filter(|it| !it.flags().is_static() && !it.is_constructor())?;
        let object = self.searcher.graph().find(Node::Instance(method.class.id))?;
        (self.searcher.distances.any[object.index()] != FAR).then_some(object)
    }

    /// Whoever passes an object has initialized its class.
    fn is_given_one_of(&self, method: Method, classes: &FxHashSet<ClassId>) -> bool {
        let mut parameters = descriptor::parameters(method.descriptor()).filter_map(descriptor::class_of);
        parameters.any(|name| self.vm.load(method.class.loader, name).is_ok_and(|class| classes.contains(&class)))
    }

    /// Whether code that we do not see can use a root.
    fn is_open(&self, node: Node) -> bool {
        match node {
            Node::Init(class) => can_be_initialized(self.vm.class(class)),
            Node::Made(class) => {
                let class = self.vm.class(class);
                class.is_interface() || class.methods().any(|it| it.is_constructor() && is_offered(class, it.member))
            }
            _ => true,
        }
    }

    /// The own instructions that surely lead to the initialization of one of `classes` within a few
    /// calls, by method and in the order of their offsets.
    pub fn approaches(&self, classes: &[ClassId]) -> Vec<(MethodId, Vec<(u16, Approach)>)> {
        let graph = self.searcher.graph();
        let mut found: Vec<(MethodId, Vec<(u16, Approach)>)> = Vec::new();
        let mut places = FxHashMap::default();
        let mut level: Vec<Approach> = classes.iter().map(|&class| Approach::Initializes(class)).collect();
        for _ in 0..APPROACH_CALLS {
            for approach in std::mem::take(&mut level) {
                let node = match approach {
                    Approach::Initializes(class) => Node::Init(class),
                    Approach::Runs(method) => Node::Method(method),
                };
                for site in graph.find(node).map(|id| self.sites_before(id, classes)).unwrap_or_default() {
                    if found.len() < APPROACH_METHODS && !places.contains_key(&site.method) {
                        places.insert(site.method, found.len());
                        found.push((site.method, Vec::new()));
                        level.push(Approach::Runs(site.method));
                    }
                    if let Some(&place) = places.get(&site.method) {
                        found[place].1.push((site.pc, approach));
                    }
                }
            }
        }
        // A static call initializes its class before it runs anything.
        found.iter_mut().for_each(|it| it.1.sort_by_key(|&(pc, to)| (pc, matches!(to, Approach::Runs(_)))));
        found
    }

    /// The nearest own instructions that surely lead to a node, other than by way of `classes`.
    fn sites_before(&self, id: NodeId, classes: &[ClassId]) -> Vec<Site> {
        let graph = self.searcher.graph();
        let (mut sites, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![id]);
        while let Some(id) = pending.pop().filter(|_| seen.len() + sites.len() < APPROACH_METHODS) {
            for edge in graph.edges_into(id).filter(|edge| edge.strength >= Strength::Sure) {
                match graph.node(edge.from) {
                    Node::Method(method) if self.vm.class(method.class).own => {
                        let is_late = class_or_supertypes(self, method.class).any(|it| classes.contains(&it));
                        sites.extend((!is_late).then_some(Site { method, pc: edge.pc }));
                    }
                    Node::Method(_) | Node::Root => {}
                    Node::Init(class) if classes.contains(&class) => {}
                    _ => pending.extend(seen.insert(edge.from).then_some(edge.from)),
                }
            }
        }
        sites
    }
}

/// The classes that have begun to initialize by the time that any code of `class` runs.
fn class_or_supertypes(reach: &Reach, class: ClassId) -> impl Iterator<Item = ClassId> {
    std::iter::once(class).chain(reach.vm.initialized_before(class))
}

/// Whether a class offers a member whose use initializes it (JVMS 25 §5.5).
fn can_be_initialized(class: &Class) -> bool {
    let is_constant = |member| class.file.constant_value(member).is_some();
    let mut fields = class.file.fields.iter().filter(|it| it.flags.is_static() && !is_constant(it));
    let mut methods = class.methods().filter(|it| it.flags().is_static() || it.is_constructor());
    !class.is_confined()
        && (fields.any(|field| is_offered(class, field))
            || methods.any(|method| method.name() != "<clinit>" && is_offered(class, method.member)))
}

/// A class that is not public is a root only if nothing uses it, and then any of its package may.
fn is_offered(class: &Class, member: &crate::classfile::Member) -> bool {
    let is_inherited = member.flags.is_exposed() && !class.flags.is_final();
    let is_visible =
        if class.flags.is_public() { member.flags.is_public() || is_inherited } else { !member.flags.is_private() };
    is_visible && !member.flags.is_synthetic()
}
