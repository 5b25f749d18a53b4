//! Grows the graph from its roots by rapid type analysis.
//!
//! Nodes are scanned on all threads and merged in order, so the graph is the same on every run.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Hazard, Node, NodeId, Spot, Strength};
use super::scan::{Scan, scan};
use super::{frameworks, reflection};
use crate::analysis::flow::Conditions;
use crate::vm::{ClassId, MethodId, Site, Vm};

/// How many nodes are scanned before their results are merged.
pub const BATCH: u32 = 4096;
/// Fewer nodes than this are not worth waking another thread for.
const FEW: usize = 8;
/// A class is read whole if one in so many of its methods is to be scanned.
const WORTH_WARMING: usize = 4;
/// How many times classes found by reflection may lead to more reflection.
const MAX_ROUNDS: usize = 6;

pub struct Builder<'b, 'a> {
    vm: &'a Vm<'a>,
    conditions: &'b Conditions<'a>,
    pub graph: Graph<'a>,
    scanned: u32,
    /// The targets of selectors that no one has called yet.
    waiting: FxHashMap<MethodId, Vec<Node>>,
    reflective: Vec<MethodId>,
    named: Vec<(Site, ClassId)>,
    /// Each reflective call with the instruction that gives it its constant.
    settled: FxHashSet<(Site, Site)>,
    /// The classes that a method is known to look up, which need no guess.
    looked_up: FxHashSet<(MethodId, ClassId)>,
    started: FxHashSet<&'static str>,
}

impl<'b, 'a> Builder<'b, 'a> {
    pub fn new(vm: &'a Vm<'a>, conditions: &'b Conditions<'a>) -> Self {
        let (waiting, reflective, named, settled, looked_up, started) = Default::default();
        Builder {
            vm,
            conditions,
            graph: Graph::new(vm),
            scanned: 0,
            waiting,
            reflective,
            named,
            settled,
            looked_up,
            started,
        }
    }

    /// Follows everything that the nodes added so far lead to.
    pub fn close(&mut self) {
        for _ in 0..MAX_ROUNDS {
            self.follow();
            self.reflect();
            self.start_frameworks();
            if self.scanned == self.graph.size() {
                break;
            }
        }
        self.follow();
    }

    /// Scans the nodes added so far, and what they lead to within this many steps.
    pub fn follow_near(&mut self, steps: usize, follows: impl Fn(Node) -> bool + Sync) {
        for _ in 0..=steps {
            let mut batch = self.next_batch(u32::MAX);
            batch.retain(|&(_, node)| follows(node));
            self.merge_all(scan_all(self.vm, batch));
        }
        self.reflect();
    }

    /// One batch is merged while the next is scanned.
    fn follow(&mut self) {
        let (vm, mut scans) = (self.vm, Vec::new());
        while (self.scanned < self.graph.size() || !scans.is_empty()) && !vm.is_cancelled() {
            let batch = self.next_batch(BATCH);
            if batch.len() + scans.len() < FEW {
                self.merge_all(scans);
                scans = batch.into_iter().map(|(id, node)| vec![(id, scan(vm, node))]).collect();
            } else {
                (_, scans) = rayon::join(|| self.merge_all(scans), || scan_all(vm, batch));
            }
        }
    }

    fn next_batch(&mut self, most: u32) -> Vec<(NodeId, Node)> {
        let end = self.graph.size().min(self.scanned.saturating_add(most));
        (std::mem::replace(&mut self.scanned, end)..end).map(NodeId).map(|id| (id, self.graph.node(id))).collect()
    }

    fn merge_all(&mut self, scans: Vec<Vec<(NodeId, Scan)>>) {
        for (id, scan) in scans.into_iter().flatten() {
            if let Node::Selector(resolved) = self.graph.node(id) {
                self.open_selector(id, resolved);
            }
            self.merge(id, scan);
        }
    }

    /// The method itself is a target even with no `new` in sight: the caller got its receiver somehow.
    fn open_selector(&mut self, id: NodeId, resolved: MethodId) {
        let method = self.vm.method(resolved);
        let itself = (!method.flags().is_abstract() && !method.class.is_jdk()).then_some(Node::Method(resolved));
        for target in itself.into_iter().chain(self.waiting.remove(&resolved).unwrap_or_default()) {
            self.graph.connect(id, 0, target, Strength::Loose);
        }
    }

    pub fn merge(&mut self, id: NodeId, scan: Scan) {
        for (pc, to, strength) in scan.edges {
            self.graph.connect(id, pc, to, strength);
        }
        let hazard = |(pc, cause)| Hazard { at: Spot::new(id, pc), cause, below: Vec::new() };
        self.graph.hazards.extend(scan.hazards.into_iter().map(hazard));
        for (resolved, target) in scan.overrides {
            match self.graph.find(Node::Selector(resolved)) {
                Some(selector)
                    if self.graph.edges_from(selector).next().is_some_and(|it| self.graph.node(it.to) == target) => {}
                Some(selector) => self.graph.connect(selector, 0, target, Strength::Loose),
                None => self.waiting.entry(resolved).or_default().push(target),
            }
        }
        if let Node::Method(method) = self.graph.node(id) {
            self.graph.probes.extend(scan.probes.into_iter().map(|name| (method.class, name)));
            self.reflective.extend(scan.reflects.then_some(method));
            self.named.extend(scan.named.into_iter().map(|(pc, class)| (Site { method, pc }, class)));
        }
    }

    fn reflect(&mut self) {
        let resolve =
            |&method: &MethodId| reflection::effects(self.vm, self.conditions, &self.graph, method, &self.settled);
        for effect in self.reflective.par_iter().flat_map_iter(resolve).collect::<Vec<_>>() {
            self.settled.insert(effect.key);
            let node = self.graph.add(Node::Method(effect.site.method));
            for (to, strength) in effect.edges {
                self.looked_up.extend(to.class().map(|class| (effect.site.method, class)));
                self.graph.connect(node, effect.site.pc, to, strength);
            }
            self.looked_up.extend(effect.class.map(|class| (effect.site.method, class)));
            let hazard = |(cause, strength)| Hazard {
                at: Spot { node, pc: effect.site.pc, inner: effect.inner.clone(), strength },
                cause,
                below: Vec::new(),
            };
            self.graph.hazards.extend(effect.hazards.into_iter().map(hazard));
        }
        for (site, class) in std::mem::take(&mut self.named) {
            if self.looked_up.insert((site.method, class)) && frameworks::is_enabled(self.vm, self.vm.class(class)) {
                // Code that names a library's class is as likely to probe for it as to use it.
                let strength = if self.vm.class(class).own { Strength::Loose } else { Strength::Shielded };
                let from = self.graph.add(Node::Method(site.method));
                self.graph.connect(from, site.pc, Node::Reflected(class), strength);
            }
        }
    }

    fn start_frameworks(&mut self) {
        for framework in &frameworks::FRAMEWORKS {
            if let Some((trigger, loader)) = framework.trigger_in(self.vm, &self.graph)
                && self.started.insert(framework.name)
            {
                self.merge(trigger, framework.scan(self.vm, loader));
            }
        }
    }
}

/// The scans of each run of nodes that are of one class.
fn scan_all(vm: &Vm, batch: Vec<(NodeId, Node)>) -> Vec<Vec<(NodeId, Scan)>> {
    let runs = batch.par_chunk_by(|one, next| one.1.class() == next.1.class());
    runs.map(|run| {
        let file = run[0].1.class().map(|class| &vm.class(class).file);
        file.filter(|file| run.len() * WORTH_WARMING > file.methods.len()).inspect(|file| file.warm());
        run.iter().map(|&(id, node)| (id, scan(vm, node))).collect()
    })
    .collect()
}
