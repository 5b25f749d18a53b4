//! What can run, under which guards, and by which shortest path.
//!
//! First a graph is grown from the roots with no thought for guards (`build`), and each failure in
//! it noted. Then a path is sought from each failure back to a root (`search`), and graded (`judge`).

mod build;
mod distances;
mod evidence;
mod first;
mod frameworks;
mod graph;
mod guards;
mod hints;
mod judge;
mod loads;
mod members;
mod probes;
mod reflection;
mod roots;
mod scan;
mod search;
mod services;

pub use evidence::Evidence;
pub use first::{Approach, Start};
pub use roots::{OwnClass, own_classes};
pub use services::{BadProvider, ProviderFault};

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::flow::Conditions;
use crate::classfile::Handler;
use crate::vm::init::{Death, Initializers};
use crate::vm::load::{LoaderId, Origin};
use crate::vm::{ClassId, Failure, Site, Vm};
use build::Builder;
use distances::{Distances, FAR};
use graph::{Graph, Hazard, Node, NodeId, Spot, Strength};
use search::{Mode, Quest, Searcher};

/// How many steps from a changed class a quick pass looks.
const QUICK_STEPS: usize = 2;

/// Which own classes a pass starts from.
#[derive(Clone, Copy)]
pub enum Focus<'a> {
    Everything,
    /// A quick pass after a build: only these, by internal name. Its findings that lie in these
    /// classes stand until a pass over everything replaces them.
    Classes(&'a FxHashSet<String>),
}

pub struct Reach<'a> {
    vm: &'a Vm<'a>,
    own: Vec<OwnClass<'a>>,
    searcher: Searcher<'a>,
}

#[derive(Clone, Debug)]
pub enum Cause {
    Linkage(Failure),
    /// Of `Class.forName` or `loadClass`.
    Lookup(Failure),
    /// The launcher cannot load, link or inspect a main class.
    Launch {
        main: String,
        loader: LoaderId,
        failure: Failure,
    },
    Provider(Arc<BadProvider>),
    /// An initializer throws, and not for lack of a class or a member.
    Death(Arc<Death>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// No run is known to get there.
    Remote,
    /// Some run may.
    Possible,
    /// It happens whenever the own line runs.
    Certain,
}

/// A failure that own code can get to.
#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: Cause,
    pub certainty: Certainty,
    pub anchor: Anchor,
    /// From the throw outward.
    pub trace: Vec<Site>,
    pub evidence: Evidence,
    /// Whether own code meets it itself, and not through a library's code.
    pub is_direct: bool,
    /// Whether a path leads to it from a root.
    pub is_reached: bool,
    /// Whether one leads to it from a `main` method. Asked only where the packaging makes it matter.
    pub is_reached_from_main: bool,
}

/// Where in own code a fault is reported.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Anchor {
    Site(Site),
    /// The declaration of a class, which need not load.
    Class {
        name: String,
        origin: Origin,
    },
}

/// A failure that an own handler drops.
pub struct Swallowed {
    pub failure: Failure,
    pub site: Site,
    pub handler: Handler,
}

impl Focus<'_> {
    pub fn includes(self, class: &str) -> bool {
        match self {
            Focus::Everything => true,
            Focus::Classes(classes) => classes.contains(class),
        }
    }
}

impl<'a> Reach<'a> {
    /// `all` also runs the initializers that only loose paths lead to.
    pub fn new(initializers: &'a Initializers<'a>, own: Vec<OwnClass<'a>>, focus: Focus, all: bool) -> Result<Self> {
        let vm = initializers.vm;
        let conditions = Conditions::new(initializers);
        let (mut graph, distances) = grow(vm, &conditions, &own, focus)?;
        let deaths = deaths(initializers, &graph, if all { &distances.any } else { &distances.sure });
        graph.hazards.extend(deaths);
        Ok(Reach { vm, own, searcher: Searcher::new(vm, conditions, graph, distances) })
    }

    /// How surely the program initializes an own class, and lets what that throws go unhandled.
    /// `None` if guards stand in every way; `Remote` if no path leads there at all.
    pub fn initialization_of(&self, class: ClassId, thrown: Option<ClassId>) -> Option<Certainty> {
        self.certainty_at(Node::Init(class), 0, thrown)
    }

    /// The same for running an own instruction.
    pub fn certainty_of(&self, site: Site, thrown: Option<ClassId>) -> Option<Certainty> {
        self.certainty_at(Node::Method(site.method), site.pc, thrown)
    }

    fn certainty_at(&self, node: Node, pc: u16, thrown: Option<ClassId>) -> Option<Certainty> {
        let searcher = &self.searcher;
        let Some(node) = searcher.graph().find(node).filter(|id| searcher.distances.any[id.index()] != FAR) else {
            return (!self.vm.program.mains.is_empty()).then_some(Certainty::Remote);
        };
        let find = |outer| {
            let mode = Mode { inner: outer, outer };
            let quest = Quest {
                spots: &[&Spot::new(node, pc)],
                thrown,
                failure: None,
                mode,
                is_anchored: true,
                goal: &searcher.distances.any,
            };
            searcher.find(&quest, &mut Vec::new())
        };
        let sure = find(self.sure_enough())
            .map(|path| if path.is_doubtful { Certainty::Possible } else { Certainty::Certain });
        sure.or_else(|| find(Strength::Loose).map(|_| Certainty::Possible))
    }

    /// The own instructions that would trigger a class's initialization.
    pub fn first_uses(&self, class: ClassId) -> Vec<Site> {
        let graph = self.searcher.graph();
        let edges = graph.find(Node::Init(class)).into_iter().flat_map(|node| graph.edges_into(node));
        let site = |edge: &graph::Edge| match graph.node(edge.from) {
            Node::Method(method) if self.vm.class(method.class).own => Some(Site { method, pc: edge.pc }),
            _ => None,
        };
        let mut sites: Vec<Site> = edges.filter_map(site).collect();
        sites.reverse();
        sites
    }

    /// The weakest edge above an own line that still lets that line count as run. With no main
    /// class, all own code counts.
    fn sure_enough(&self) -> Strength {
        if self.vm.program.mains.is_empty() { Strength::Loose } else { Strength::Sure }
    }
}

fn grow<'a>(vm: &'a Vm, conditions: &Conditions<'a>, own: &[OwnClass], focus: Focus) -> Result<(Graph<'a>, Distances)> {
    let mut builder = Builder::new(vm, conditions);
    roots::add_mains(vm, &mut builder)?;
    let has_mains = !vm.program.mains.is_empty();
    if !has_mains {
        roots::add_own_code(vm, own, &mut builder);
    }
    match focus {
        // With main classes, what a changed class means depends on all the rest.
        Focus::Classes(_) if !has_mains => builder.follow_near(QUICK_STEPS, |node| {
            node.class().map(|id| vm.class(id)).is_none_or(|class| !class.own || focus.includes(&class.name))
        }),
        _ => builder.close(),
    }
    let mut graph = builder.graph;
    let from_root =
        || if has_mains { graph.distances([NodeId::ROOT]) } else { roots::adopt_uncalled(vm, own, &mut graph) };
    let (any, ()) = rayon::join(from_root, || conditions.forget_whole_flows());
    graph.grade_selectors();
    let distances = Distances::measure(&graph, any, has_mains);
    Ok((graph, distances))
}

/// A hazard at each use of a class whose initializer is certain to throw.
fn deaths(initializers: &Initializers, graph: &Graph, distances: &[u32]) -> Vec<Hazard> {
    let vm = initializers.vm;
    let initialized = |(id, node): (NodeId, Node)| match node {
        Node::Init(class) if distances[id.index()] != FAR && vm.class(class).initializer().is_some() => {
            Some((id, class))
        }
        _ => None,
    };
    let hazards = |(id, class): (NodeId, ClassId)| {
        let death = (!vm.is_cancelled()).then(|| initializers.death(class))??;
        let is_in_own_code = death.trace.iter().any(|site| vm.class(site.method.class).own);
        let cause = match &death.linkage {
            Some(failure) => Cause::Linkage(failure.clone()),
            // What own initializers throw is for the rules on initializers to tell.
            None if is_in_own_code => return None,
            None => Cause::Death(death.clone()),
        };
        let at_use = |edge: &graph::Edge| Hazard {
            at: Spot { node: edge.from, pc: edge.pc, inner: Vec::new(), strength: edge.strength },
            cause: cause.clone(),
            below: death.trace.clone(),
        };
        Some(graph.edges_into(id).map(at_use).collect::<Vec<_>>())
    };
    let classes: Vec<_> = graph.nodes().filter_map(initialized).collect();
    classes.into_par_iter().filter_map(hazards).flatten_iter().collect()
}
