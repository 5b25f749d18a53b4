//! The graph of what leads to what, before any guard is looked at.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Cause;
use crate::classfile::Role;
use crate::vm::{ClassId, MethodId, Site, Vm};

const NO_EDGE: u32 = u32::MAX;
const NO_OFFSET: u32 = u32::MAX;
const BLOCK: usize = 1 << 14;
/// How many kinds of node stand for a class as a whole.
const CLASS_NODES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The launcher, or whoever calls own code.
    Root,
    Method(MethodId),
    /// All virtual calls that resolve to this method. It leads to each method that they may select.
    Selector(MethodId),
    /// A call of `resolved` selects nothing on this receiver.
    Unselectable {
        receiver: ClassId,
        resolved: MethodId,
    },
    Init(ClassId),
    /// An object of exactly this class exists.
    Made(ClassId),
    /// An object of this class or of a subtype exists.
    Instance(ClassId),
    /// Reflection makes an object of this class.
    Reflected(ClassId),
    /// `ServiceLoader` does.
    Provider(ClassId),
    /// A framework inspects this class, makes an object of it, and calls its annotated methods.
    Component(ClassId),
}

/// How sure it is that an edge is taken once its instruction runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// It makes objects, but a failure beyond it is caught, or may well be.
    Shielded,
    /// It exists only because some subtype is instantiated somewhere, or a string names a class.
    Loose,
    Sure,
    /// The one known target.
    Certain,
}

/// Nodes are numbered in an order that depends on the program alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: NodeId,
    pub to: NodeId,
    /// The instruction, where `from` is a method.
    pub pc: u16,
    pub strength: Strength,
    /// The edges into a node, and those out of it, are linked lists.
    next_in: u32,
    next_out: u32,
}

/// A failure at a node, which no one has yet asked whether anyone gets to.
#[derive(Clone)]
pub struct Hazard {
    pub at: Spot,
    pub cause: Cause,
    /// Frames that the interpreter saw below that spot, the innermost first.
    pub below: Vec<Site>,
}

/// Where a search starts.
#[derive(Clone)]
pub struct Spot {
    pub node: NodeId,
    pub pc: u16,
    /// The calls that carry a constant from that instruction to the failure, the innermost first.
    pub inner: Vec<Site>,
    /// The most that a path to it can be.
    pub strength: Strength,
}

struct Vertex {
    node: Node,
    first_in: u32,
    first_out: u32,
}

pub struct Graph<'a> {
    vm: &'a Vm<'a>,
    vertices: Vec<Vertex>,
    /// By node: see [`Node::is_own`].
    own: Vec<bool>,
    /// The ids of each class's nodes lie side by side in `ids`, from this offset: hashing millions of nodes is too slow.
    offsets: Vec<u32>,
    /// The root's id marks a node that has not been added.
    ids: Vec<NodeId>,
    unselectable: FxHashMap<Node, NodeId>,
    /// In blocks of [`BLOCK`], as one list of millions would be copied each time that it grows.
    edges: Vec<Vec<Edge>>,
    pub hazards: Vec<Hazard>,
    /// Library classes, each with an absent class that it expects to be absent.
    pub probes: Vec<(ClassId, String)>,
}

impl Spot {
    pub fn new(node: NodeId, pc: u16) -> Spot {
        Spot { node, pc, inner: Vec::new(), strength: Strength::Certain }
    }
}

impl NodeId {
    pub const ROOT: NodeId = NodeId(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Node {
    /// Its place among the nodes of one class.
    fn slot(self) -> Option<(ClassId, usize)> {
        Some(match self {
            Node::Root | Node::Unselectable { .. } => return None,
            Node::Init(class) => (class, 0),
            Node::Made(class) => (class, 1),
            Node::Instance(class) => (class, 2),
            Node::Reflected(class) => (class, 3),
            Node::Provider(class) => (class, 4),
            Node::Component(class) => (class, 5),
            Node::Method(method) => (method.class, CLASS_NODES + 2 * usize::from(method.index)),
            Node::Selector(method) => (method.class, CLASS_NODES + 2 * usize::from(method.index) + 1),
        })
    }

    /// Whether the user wrote what it stands for: not a bridge, and not an accessor.
    pub fn is_own(self, vm: &Vm) -> bool {
        let is_generated = |method| {
            let method = vm.method(method).member;
            method.flags.is_bridge() || method.flags.is_synthetic() && method.role == Role::Accessor
        };
        self.class().is_some_and(|class| vm.class(class).own)
            && !matches!(self, Node::Method(method) if is_generated(method))
    }

    /// The class whose code or object it stands for.
    pub fn class(self) -> Option<ClassId> {
        match self {
            Node::Root | Node::Selector(_) | Node::Unselectable { .. } => None,
            Node::Method(method) => Some(method.class),
            Node::Init(class) | Node::Made(class) | Node::Instance(class) => Some(class),
            Node::Reflected(class) | Node::Provider(class) | Node::Component(class) => Some(class),
        }
    }
}

impl<'a> Graph<'a> {
    pub fn new(vm: &'a Vm<'a>) -> Self {
        let (offsets, ids, unselectable, edges, hazards, probes) = Default::default();
        let vertices = vec![Vertex { node: Node::Root, first_in: NO_EDGE, first_out: NO_EDGE }];
        Graph { vm, vertices, own: vec![false], offsets, ids, unselectable, edges, hazards, probes }
    }

    /// Room for the nodes of so many classes. What is not used costs nothing, and growing would copy.
    pub fn reserve(&mut self, classes: usize) {
        const NODES_IN_A_CLASS: usize = 24;
        self.vertices.reserve(classes * NODES_IN_A_CLASS);
        self.ids.reserve(2 * classes * NODES_IN_A_CLASS);
    }

    pub fn add(&mut self, node: Node) -> NodeId {
        if let Some(id) = self.find(node) {
            return id;
        }
        let id = NodeId(self.size());
        self.vertices.push(Vertex { node, first_in: NO_EDGE, first_out: NO_EDGE });
        self.own.push(node.is_own(self.vm));
        let Some((class, slot)) = node.slot() else {
            self.unselectable.insert(node, id);
            return id;
        };
        self.offsets.resize(self.offsets.len().max(class.index() + 1), NO_OFFSET);
        if self.offsets[class.index()] == NO_OFFSET {
            self.offsets[class.index()] = self.ids.len() as u32;
            self.ids.resize(self.ids.len() + CLASS_NODES + 2 * self.vm.class(class).file.methods.len(), NodeId::ROOT);
        }
        self.ids[self.offsets[class.index()] as usize + slot] = id;
        id
    }

    pub fn connect(&mut self, from: NodeId, pc: u16, to: Node, strength: Strength) {
        if self.edges.last().is_none_or(|block| block.len() == BLOCK) {
            self.edges.push(Vec::with_capacity(BLOCK));
        }
        let (to, block) = (self.add(to), self.edges.len() - 1);
        let edge = (block * BLOCK + self.edges[block].len()) as u32;
        let next_in = std::mem::replace(&mut self.vertices[to.index()].first_in, edge);
        let next_out = std::mem::replace(&mut self.vertices[from.index()].first_out, edge);
        self.edges[block].push(Edge { from, to, pc, strength, next_in, next_out });
    }

    fn edge(&self, index: u32) -> Option<&Edge> {
        self.edges.get(index as usize / BLOCK)?.get(index as usize % BLOCK)
    }

    pub fn size(&self) -> u32 {
        self.vertices.len() as u32
    }

    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.size()).map(NodeId)
    }

    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.edges.iter().flatten()
    }

    /// See [`Node::is_own`].
    pub fn is_own(&self, id: NodeId) -> bool {
        self.own[id.index()]
    }

    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, Node)> {
        self.ids().zip(self.vertices.iter().map(|vertex| vertex.node))
    }

    pub fn node(&self, id: NodeId) -> Node {
        self.vertices[id.index()].node
    }

    pub fn find(&self, node: Node) -> Option<NodeId> {
        let Some((class, slot)) = node.slot() else { return self.unselectable.get(&node).copied() };
        let offset = *self.offsets.get(class.index()).filter(|&&offset| offset != NO_OFFSET)?;
        Some(self.ids[offset as usize + slot]).filter(|&id| id != NodeId::ROOT)
    }

    /// The newest first.
    pub fn edges_into(&self, id: NodeId) -> impl Iterator<Item = &Edge> {
        std::iter::successors(self.edge(self.vertices[id.index()].first_in), |last| self.edge(last.next_in))
    }

    pub fn edges_from(&self, id: NodeId) -> impl Iterator<Item = &Edge> {
        std::iter::successors(self.edge(self.vertices[id.index()].first_out), |last| self.edge(last.next_out))
    }

    /// The edges from the instructions that may call a method, directly or through a selector.
    pub fn calls_of(&self, method: MethodId) -> impl Iterator<Item = &Edge> {
        let edges = self.find(Node::Method(method)).into_iter().flat_map(|id| self.edges_into(id));
        edges.flat_map(|edge| {
            let selector = matches!(self.node(edge.from), Node::Selector(_)).then_some(edge.from);
            selector.into_iter().flat_map(|id| self.edges_into(id)).chain(selector.is_none().then_some(edge))
        })
    }

    /// The object that must exist for a selector to lead along this edge. `None` where the graph has no such object.
    pub fn receiver_for(&self, from: NodeId, to: NodeId) -> Option<NodeId> {
        match (self.node(from), self.node(to)) {
            (Node::Selector(_), Node::Method(target)) => self.find(Node::Instance(target.class)),
            (Node::Selector(_), Node::Unselectable { receiver, .. }) => self.find(Node::Made(receiver)),
            _ => None,
        }
    }

    /// The exact classes of the objects that are instances of `class`.
    pub fn objects_of(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        let mut pending: Vec<NodeId> = self.find(Node::Instance(class)).into_iter().collect();
        let mut seen = FxHashSet::default();
        std::iter::from_fn(move || {
            loop {
                let id = pending.pop()?;
                match self.node(id) {
                    Node::Made(class) => return Some(class),
                    _ => pending.extend(self.edges_into(id).map(|edge| edge.from).filter(|&from| seen.insert(from))),
                }
            }
        })
    }

    /// Sets the strength of each selector's edges, now that all of its targets are known.
    pub fn grade_selectors(&mut self) {
        for &Vertex { node, first_out, .. } in &self.vertices {
            if let Node::Selector(resolved) = node
                && let Some(&Edge { to, next_out: NO_EDGE, .. }) = self.edge(first_out)
            {
                // The one implementation of an interface could still have a proxy beside it.
                let is_itself = self.node(to) == Node::Method(resolved);
                self.edges[first_out as usize / BLOCK][first_out as usize % BLOCK].strength =
                    if is_itself { Strength::Certain } else { Strength::Sure };
            }
        }
    }
}
