//! Which class's initializer needs which, in the order in which they run. The JDK's classes are left out.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{first_run, usual_path};
use crate::classfile::Instruction;
use crate::classfile::descriptor::dotted;
use crate::report::printable;
use crate::rules::Place;
use crate::rules::names::class_label;
use crate::vm::init::{Event, EventKind, Initializers, Outcome, Path, Trial};
use crate::vm::{ClassId, Site, Throwable, Vm};

/// Once a graph has this many classes, those of libraries are no longer followed. Mermaid draws 500 edges.
const MOST_NODES: usize = 200;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    /// In the order in which their initialization begins. The class that was asked about is the first.
    pub nodes: Vec<Node>,
    /// In the order in which they happen.
    pub edges: Vec<Edge>,
    /// Whether what some library classes need is left out, for size.
    pub is_cut: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub class: String,
    pub own: bool,
    pub declaration: Place,
    /// How many classes are in progress when it begins.
    pub depth: usize,
    /// What its own initializer throws.
    pub throws: Option<Throwable>,
    pub in_cycle: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    /// Places in `nodes`.
    pub from: usize,
    pub to: usize,
    /// "superclass", "reads LIMIT", "calls take", "creates an instance".
    pub why: String,
    /// The instruction that asks. `None` for a supertype.
    pub place: Option<Place>,
    /// Whether `to` is still in progress, so that this edge closes a cycle.
    pub closes_cycle: bool,
    pub in_cycle: bool,
}

struct Builder<'b, 'a> {
    initializers: &'b Initializers<'a>,
    graph: Graph,
    places: FxHashMap<ClassId, usize>,
    /// For each node but the first, the edge that began it.
    began_by: FxHashMap<usize, usize>,
    closed: FxHashSet<(usize, usize)>,
}

impl Graph {
    pub fn of(initializers: &Initializers, class: ClassId) -> Graph {
        let (places, began_by, closed) = Default::default();
        let mut builder = Builder { initializers, graph: Graph::default(), places, began_by, closed };
        builder.add_node(class, 0);
        builder.follow(usual_path(&first_run(initializers, class)));
        builder.graph
    }

    /// A flowchart. Cycles are red, and the edge that closes one is dotted.
    pub fn mermaid(&self) -> String {
        let mut text = "flowchart TD\n".to_owned();
        for (place, node) in self.nodes.iter().enumerate() {
            let throws = if node.throws.is_some() { " (throws)" } else { "" };
            let (open, close) = if node.own { ("[", "]") } else { ("([", "])") };
            let _ = writeln!(text, "    n{place}{open}\"{}{throws}\"{close}", label(&class_label(&node.class)));
        }
        for Edge { from, to, why, closes_cycle, .. } in &self.edges {
            let (arrow, state) = if *closes_cycle { ("-.->", ", still in progress") } else { ("-->", "") };
            let _ = writeln!(text, "    n{from} {arrow}|\"{}{state}\"| n{to}", label(why));
        }
        let nodes = self.nodes.iter().enumerate().filter(|it| it.1.in_cycle).map(|it| format!("n{}", it.0));
        let edges = self.edges.iter().enumerate().filter(|it| it.1.in_cycle).map(|it| it.0.to_string());
        let (nodes, edges) = (nodes.collect::<Vec<_>>().join(","), edges.collect::<Vec<_>>().join(","));
        if !nodes.is_empty() {
            let style = "stroke:#d73a49,stroke-width:2px";
            let _ =
                writeln!(text, "    classDef cycle {style}\n    class {nodes} cycle\n    linkStyle {edges} {style}");
        }
        text
    }
}

/// A class file may name things with any character, so all but the plainest become entity codes.
fn label(text: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || matches!(letter, ' ' | '.' | '_');
    printable(text)
        .chars()
        .map(|it| if is_plain(it) { it.to_string() } else { format!("#{};", u32::from(it)) })
        .collect()
}

impl Builder<'_, '_> {
    fn add_node(&mut self, id: ClassId, depth: usize) -> usize {
        let (vm, place) = (self.initializers.vm, self.graph.nodes.len());
        let (class, own, declaration) = (dotted(&vm.class(id).name), vm.class(id).own, Place::declaration(vm, id));
        self.graph.nodes.push(Node { class, own, declaration, depth, throws: None, in_cycle: false });
        self.places.insert(id, place);
        place
    }

    fn follow(&mut self, path: &Path) {
        for event in &path.events {
            let Some((asker, &from)) = event.during.and_then(|it| Some((it, self.places.get(&it)?))) else { continue };
            match event.kind {
                EventKind::Began(class) | EventKind::Used(class) if !self.places.contains_key(&class) => {
                    let to = self.add_node(class, self.graph.nodes[from].depth + 1);
                    self.began_by.insert(to, self.graph.edges.len());
                    self.add_edge((from, to), asker, class, event);
                    if matches!(event.kind, EventKind::Used(_)) && self.graph.nodes.len() < MOST_NODES {
                        self.follow(usual_path(&self.initializers.run(class, &Trial::default())));
                    } else if matches!(event.kind, EventKind::Used(_)) {
                        self.graph.is_cut = true;
                    }
                }
                EventKind::Reentered(class) | EventKind::Blocked(class) => {
                    if let Some(&to) = self.places.get(&class).filter(|&&to| self.closed.insert((from, to))) {
                        self.add_edge((from, to), asker, class, event);
                        self.mark_cycle(from, to);
                    }
                }
                _ => {}
            }
        }
        if let Outcome::Threw(death) = &path.outcome
            && let Some(&place) = self.places.get(&death.class)
        {
            self.graph.nodes[place].throws = Some(death.throwable.clone());
        }
    }

    fn add_edge(&mut self, (from, to): (usize, usize), asker: ClassId, asked: ClassId, event: &Event) {
        let vm = self.initializers.vm;
        let initializer = event.stack.iter().find(|site| vm.method(site.method).name() == "<clinit>");
        let site = event.stack.iter().copied().find(|site| !vm.class(site.method.class).is_jdk());
        let site = site.filter(|_| initializer.is_some_and(|it| it.method.class == asker));
        let why = match site {
            Some(site) => request(vm, site),
            None if vm.class(asked).is_interface() => "interface with a default method".to_owned(),
            None => "superclass".to_owned(),
        };
        let place = site.map(|site| Place::at(vm, site));
        self.graph.edges.push(Edge { from, to, why, place, closes_cycle: false, in_cycle: false });
    }

    /// The last edge leads back to `to`. The rest of its cycle is the way from there to `from`.
    fn mark_cycle(&mut self, from: usize, to: usize) {
        let Graph { nodes, edges, .. } = &mut self.graph;
        let last = edges.len() - 1;
        (edges[last].closes_cycle, edges[last].in_cycle, nodes[to].in_cycle) = (true, true, true);
        let mut node = from;
        while let Some(&edge) = self.began_by.get(&node).filter(|_| nodes[node].depth > nodes[to].depth) {
            (nodes[node].in_cycle, edges[edge].in_cycle) = (true, true);
            node = edges[edge].from;
        }
    }
}

/// What an instruction does that needs a class.
fn request(vm: &Vm, site: Site) -> String {
    let method = vm.method(site.method);
    let name = |index| method.class.file.pool.member(index).map_or("", |member| member.name);
    match method.code().and_then(|code| code.decode(site.pc).ok()).map(|(instruction, _)| instruction) {
        Some(Instruction::GetStatic(index)) => format!("reads {}", name(index)),
        Some(Instruction::PutStatic(index)) => format!("writes {}", name(index)),
        Some(Instruction::Invoke(_, index)) => format!("calls {}", name(index)),
        Some(Instruction::New(_)) => "creates an instance".to_owned(),
        _ => "uses it".to_owned(),
    }
}
