//! Seeks a path from a failure back to a root that no guard cuts.
//!
//! The graph knows no guards. They are looked at here, and only on the edges that a search comes to,
//! so the dear questions are asked of a few methods. Distances from the roots steer the search.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use dashmap::DashMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::distances::{Distances, FAR};
use super::graph::{Edge, Graph, Node, NodeId, Spot, Strength};
use super::guards::Guards;
use super::probes::Probe;
use crate::analysis::flow::{Conditions, Fate};
use crate::classfile::{Handler, Instruction, Invoke};
use crate::vm::{ClassId, Failure, Site, Vm};

/// A search gives up, as having found no path, after it has looked at this many edges.
pub const MAX_HOPS: usize = 60_000;
/// With a main class, a handler for everything that lies more calls than this above the own line is
/// where the program reports its death, and no guard.
const NEAR_CALLS: u8 = 3;
/// How many calls above the own line a method is run, to see whether it gets there.
const CALLERS_THAT_ARE_RUN: u8 = 1;
/// How many calls deep constant arguments are followed.
const CONSTANT_CALLS: usize = 4;
/// How many ways through one library method are tried, as a caller's constants may close some.
const CALLS_IN_A_METHOD: usize = 3;

/// One node of a path, and how the path leaves it toward the failure.
#[derive(Clone, Copy)]
pub struct Hop {
    pub id: NodeId,
    pub node: Node,
    pub pc: u16,
    pub strength: Strength,
}

impl Hop {
    pub fn site(&self) -> Option<Site> {
        if let Node::Method(method) = self.node { Some(Site { method, pc: self.pc }) } else { None }
    }
}

pub struct Path {
    /// Which of the quest's spots it leads to.
    pub spot: usize,
    /// From the failure outward.
    pub hops: Vec<Hop>,
    /// The place in `hops` of the own node at which the failure is reported.
    pub anchor: Option<usize>,
    /// Whether it rests on an annotation, or passes a handler that may be a guard after all.
    pub is_doubtful: bool,
}

/// The weakest edges that a path may have below the own line, and above it.
#[derive(Clone, Copy, PartialEq)]
pub struct Mode {
    pub inner: Strength,
    pub outer: Strength,
}

pub struct Searcher<'a> {
    pub vm: &'a Vm<'a>,
    pub guards: Guards<'a>,
    pub distances: Distances,
    is_made: DashMap<NodeId, bool, FxBuildHasher>,
}

/// What a search is for.
pub struct Quest<'h> {
    pub spots: &'h [&'h Spot],
    /// `None` to ask only whether the nodes can run.
    pub thrown: Option<ClassId>,
    /// What fails to link at the spots, for which a method on the path may probe.
    pub failure: Option<&'h Failure>,
    pub mode: Mode,
    /// Whether the failure has its own place in own code, so that the whole path lies above it.
    pub is_anchored: bool,
    /// The distance of each node from where the path must start.
    pub goal: &'h [u32],
}

#[derive(Clone, Copy)]
struct State {
    hop: Hop,
    below: Option<usize>,
    spot: usize,
    thrown: Option<ClassId>,
    length: u32,
    /// How many calls lie between the own line and this hop; `None` below that line.
    above: Option<u8>,
    is_anchor: bool,
    is_doubtful: bool,
}

/// The least comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    /// The nearest own line is tried to the end before the next one.
    is_below_own_line: bool,
    estimate: u32,
    length: Reverse<u32>,
    state: usize,
}

struct Search<'s, 'a> {
    searcher: &'s Searcher<'a>,
    quest: &'s Quest<'s>,
    states: Vec<State>,
    queue: BinaryHeap<Reverse<Turn>>,
    swallowed: &'s mut Vec<(Site, Handler)>,
}

impl<'a> Searcher<'a> {
    pub fn new(vm: &'a Vm<'a>, conditions: Conditions<'a>, graph: Graph<'a>, distances: Distances) -> Self {
        Searcher { vm, guards: Guards { vm, graph, conditions }, distances, is_made: DashMap::default() }
    }

    pub fn graph(&self) -> &Graph<'a> {
        &self.guards.graph
    }

    /// `swallowed` gets each own handler that stopped a path and does nothing.
    pub fn find(&self, quest: &Quest, swallowed: &mut Vec<(Site, Handler)>) -> Option<Path> {
        self.find_within(MAX_HOPS, quest, swallowed)
    }

    pub fn find_within(&self, most_hops: usize, quest: &Quest, swallowed: &mut Vec<(Site, Handler)>) -> Option<Path> {
        let mut search = Search { searcher: self, quest, states: Vec::new(), queue: BinaryHeap::new(), swallowed };
        quest.spots.iter().enumerate().for_each(|(index, spot)| search.start(index, spot));
        let last = search.run(most_hops)?;
        let states: Vec<&State> = search.downward(last).collect::<Vec<_>>().into_iter().rev().collect();
        Some(Path {
            spot: search.states[last].spot,
            hops: states.iter().map(|state| state.hop).collect(),
            anchor: states.iter().position(|state| state.is_anchor),
            is_doubtful: search.states[last].is_doubtful,
        })
    }

    /// Whether some `new` that can run makes a `receiver` on which a call selects `target`.
    fn is_made(&self, receiver: NodeId, target: Hop) -> bool {
        if let Some(known) = self.is_made.get(&target.id) {
            return *known;
        }
        let mut spot = Spot::new(receiver, 0);
        if let Node::Method(method) = target.node {
            spot.inner.push(Site { method, pc: 0 });
        }
        let mode = Mode { inner: Strength::Shielded, outer: Strength::Shielded };
        let quest =
            Quest { spots: &[&spot], thrown: None, failure: None, mode, is_anchored: true, goal: &self.distances.any };
        let is_made = self.find(&quest, &mut Vec::new()).is_some();
        self.is_made.insert(target.id, is_made);
        is_made
    }
}

impl Search<'_, '_> {
    /// The calls that carry a constant to the failure are fixed, so they are passed at once.
    fn start(&mut self, index: usize, spot: &Spot) {
        let graph = self.searcher.graph();
        let inner = spot.inner.iter().filter_map(|site| Some((graph.find(Node::Method(site.method))?, site.pc)));
        let mut last: Option<usize> = None;
        for (place, (id, pc)) in inner.chain([(spot.node, spot.pc)]).enumerate() {
            if last.is_some_and(|below| !self.admits(below)) {
                return;
            }
            let strength = if place == 0 { spot.strength } else { Strength::Certain };
            let hop = Hop { id, node: graph.node(id), pc, strength };
            let thrown = last.map_or(self.quest.thrown, |below| self.states[below].thrown);
            let above = self.quest.is_anchored.then_some(0);
            let is_anchor = place == spot.inner.len() && above.is_none() && graph.is_own(id);
            let state =
                State { hop, below: last, spot: index, thrown, length: 0, above, is_anchor, is_doubtful: false };
            self.states.push(state);
            last = Some(self.states.len() - 1);
        }
        if spot.strength >= self.quest.mode.inner {
            self.enqueue(self.states.len() - 1);
        }
    }

    fn enqueue(&mut self, index: usize) {
        let (state, distances) = (&self.states[index], &self.searcher.distances);
        let place = state.hop.id.index();
        let needs_sure_path =
            self.quest.mode.outer >= Strength::Sure || state.above.is_none() && self.quest.mode.inner >= Strength::Sure;
        if self.quest.goal[place] == FAR || needs_sure_path && distances.sure[place] == FAR {
            return;
        }
        let estimate = match state.above {
            Some(_) if needs_sure_path => distances.sure[place],
            Some(_) => self.quest.goal[place],
            None => distances.own[place].saturating_add(state.length),
        };
        self.queue.push(Reverse(Turn {
            is_below_own_line: state.above.is_none(),
            estimate,
            length: Reverse(state.length),
            state: index,
        }));
    }

    fn run(&mut self, most_hops: usize) -> Option<usize> {
        let graph = self.searcher.graph();
        let mut visited = FxHashMap::<_, SmallVec<[u16; CALLS_IN_A_METHOD]>>::default();
        while let Some(Reverse(Turn { state: index, .. })) = self.queue.pop() {
            let state = self.states[index];
            let target = self.target_of(index).map(|hop| hop.id);
            let key = |state: &State| (state.hop.id, target, state.above.is_some() || state.is_anchor, state.thrown);
            let most = if state.above.is_none() && !state.is_anchor { CALLS_IN_A_METHOD } else { 1 };
            let is_new = |seen: &SmallVec<_>| seen.len() < most && !seen.contains(&state.hop.pc);
            if !visited.get(&key(&state)).is_none_or(is_new) || !self.admits(index) {
                continue;
            }
            let seen = visited.entry(key(&self.states[index])).or_default();
            if !is_new(seen) {
                continue;
            }
            seen.push(state.hop.pc);
            if self.quest.goal[state.hop.id.index()] == 0 {
                return Some(index);
            }
            if self.states.len() > most_hops || self.searcher.vm.is_cancelled() {
                break;
            }
            // A root needs no other caller.
            let is_root = self.quest.goal[state.hop.id.index()] == 1 && self.quest.goal[NodeId::ROOT.index()] == 0;
            let mut edges: Vec<&Edge> = graph.edges_into(state.hop.id).collect();
            if is_root
                && (state.above.is_some() || state.is_anchor)
                && edges.iter().any(|it| it.from == NodeId::ROOT && it.strength >= Strength::Sure)
            {
                edges.retain(|edge| edge.from == NodeId::ROOT);
            }
            edges.into_iter().rev().for_each(|edge| self.extend(index, edge));
        }
        None
    }

    fn extend(&mut self, below: usize, edge: &Edge) {
        let (searcher, state) = (self.searcher, self.states[below]);
        let node = searcher.graph().node(edge.from);
        let is_call = matches!(node, Node::Method(_));
        let above = state.above.or(state.is_anchor.then_some(0)).map(|calls| calls.saturating_add(is_call.into()));
        let is_sure = searcher.graph().is_sure(edge, &searcher.distances.sure);
        let strength = if is_sure { edge.strength.max(Strength::Sure) } else { edge.strength };
        if strength >= if above.is_some() { self.quest.mode.outer } else { self.quest.mode.inner } {
            let hop = Hop { id: edge.from, node, pc: edge.pc, strength };
            let is_anchor = above.is_none() && searcher.graph().is_own(edge.from);
            self.states.push(State { hop, below: Some(below), length: state.length + 1, above, is_anchor, ..state });
            self.enqueue(self.states.len() - 1);
        }
    }

    fn downward(&self, index: usize) -> impl Iterator<Item = &State> {
        std::iter::successors(Some(&self.states[index]), |state| Some(&self.states[state.below?]))
    }

    /// The method that a selector or an object stands for on this path.
    fn target_of(&self, index: usize) -> Option<Hop> {
        let is_dispatch = |hop: &Hop| matches!(hop.node, Node::Selector(_) | Node::Instance(_) | Node::Made(_));
        let mut hops = self.downward(index).map(|state| state.hop);
        hops.next().filter(is_dispatch).and_then(|_| hops.find(|hop| !is_dispatch(hop)))
    }

    /// Whether the path so far can be taken, and the failure get out of its last node.
    fn admits(&mut self, index: usize) -> bool {
        let (searcher, state) = (self.searcher, self.states[index]);
        let below = state.below.map(|below| self.states[below].hop);
        let wrapped = |name| state.thrown.and_then(|_| searcher.vm.core_class(name).ok());
        match state.hop.node {
            Node::Method(method) => return self.admits_call(index, Site { method, pc: state.hop.pc }),
            Node::Selector(_) if self.quest.thrown.is_some() => {
                let receiver =
                    below.and_then(|target| Some((searcher.graph().receiver_for(state.hop.id, target.id)?, target)));
                return receiver.is_none_or(|(receiver, target)| searcher.is_made(receiver, target));
            }
            Node::Instance(_) if matches!(below, Some(Hop { node: Node::Reflected(_), .. })) => {
                self.states[index].is_doubtful = true
            }
            Node::Made(class) => {
                let Some(Node::Method(target)) = self.target_of(index).map(|hop| hop.node) else { return true };
                return searcher.vm.select(class, target, Invoke::Virtual) == Ok(target);
            }
            Node::Provider(_) if !matches!(below, Some(Hop { node: Node::Made(_), .. })) => {
                self.states[index].thrown = wrapped("java/util/ServiceConfigurationError")
            }
            Node::Reflected(_) if matches!(below, Some(Hop { node: Node::Method(_), .. })) => {
                self.states[index].thrown = wrapped("java/lang/reflect/InvocationTargetException");
            }
            _ => {}
        }
        true
    }

    fn admits_call(&mut self, index: usize, site: Site) -> bool {
        let (guards, state) = (&self.searcher.guards, self.states[index]);
        let mut calls = 0;
        let is_near = |state: &&State| {
            calls += usize::from(matches!(state.hop.node, Node::Method(_)));
            calls <= CONSTANT_CALLS
        };
        let hops: Vec<Hop> = self.downward(index).take_while(is_near).map(|state| state.hop).collect();
        let must_be_certain = self.quest.mode.inner == Strength::Certain && state.above.is_none() && !state.is_anchor;
        if !guards.can_take(&hops) || must_be_certain && !guards.is_unavoidable(site) {
            return false;
        }
        match self.quest.failure.and_then(|failure| guards.probe_at(site, failure)) {
            Some(Probe::Fails) => return false,
            Some(Probe::MayPass) => self.states[index].is_doubtful = true,
            None => {}
        }
        let Some(thrown) = state.thrown else { return true };
        let is_near_own_line = guards.graph.is_own(state.hop.id) && state.above <= Some(CALLERS_THAT_ARE_RUN);
        if is_near_own_line && guards.conditions.is_avoided(site) {
            return false;
        }
        let is_lambda = state.below.is_some()
            && guards
                .vm
                .method(site.method)
                .code()
                .is_some_and(|code| matches!(code.decode(site.pc), Ok((Instruction::InvokeDynamic(_), _))));
        let Some(used) = (if is_lambda { guards.lambda_use(site) } else { Some(site) }) else {
            // Whoever runs it later may have a handler.
            self.states[index].is_doubtful = true;
            return true;
        };
        let is_distant = state.above > Some(NEAR_CALLS) && !guards.vm.program.mains.is_empty();
        match guards.fate(used, thrown) {
            Fate::Escapes(thrown) => self.states[index].thrown = Some(thrown),
            Fate::Exits => self.states[index].thrown = None,
            Fate::Recovered(handler) if is_distant && guards.catches_everything(site, handler) => {
                self.states[index].is_doubtful = true;
            }
            Fate::Recovered(handler) => {
                if guards.swallows(site, handler) {
                    self.swallowed.push((site, handler));
                }
                return false;
            }
        }
        let is_callback = matches!(hops.get(1), Some(Hop { node: Node::Made(_), .. }));
        !((is_lambda || is_callback) && guards.is_run_under_handler(site, thrown))
    }
}
