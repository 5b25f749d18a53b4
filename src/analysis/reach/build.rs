//! Grows the graph from its roots by rapid type analysis.
//!
//! Nodes are scanned on all threads and merged in order, so the graph is the same on every run.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};

use rayon::Yield;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Hazard, Node, NodeId, Spot, Strength};
use super::scan::{Scan, scan};
use super::{frameworks, reflection};
use crate::analysis::flow::Conditions;
use crate::vm::{ClassId, MethodId, Site, Vm};

/// The most nodes that one thread scans at a time.
const BATCH: u32 = 128;
/// How many batches a thread may be ahead of the merge. What they found should still be in the cache by then.
const BATCHES_AHEAD: usize = 24;
/// Fewer nodes than this are not worth waking another thread for.
const FEW: u32 = 4;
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
            let scans: Vec<_> = batch.par_iter().map(|&(id, node)| (id, scan(self.vm, node))).collect();
            self.merge_all(scans);
        }
        self.reflect();
    }

    /// This thread merges each batch as soon as those before it are in, and scans while it waits.
    fn follow(&mut self) {
        let (vm, threads, mut under_way) = (self.vm, rayon::current_num_threads(), VecDeque::new());
        rayon::in_place_scope_fifo(|scope| {
            while !vm.is_cancelled() {
                while under_way.len() < BATCHES_AHEAD * threads && self.graph.size() - self.scanned >= FEW {
                    // Where little waits, each thread should still get some of it.
                    let share = ((self.graph.size() - self.scanned) / (2 * threads as u32)).clamp(FEW, BATCH);
                    let (batch, (sender, receiver)) = (self.next_batch(share), mpsc::sync_channel(1));
                    scope.spawn_fifo(move |_| _ = sender.send(scan_all(vm, &batch)));
                    under_way.push_back(receiver);
                }
                let scans = match under_way.pop_front() {
                    Some(receiver) => wait_for(&receiver),
                    None if self.scanned == self.graph.size() => break,
                    None => scan_all(vm, &self.next_batch(FEW)),
                };
                self.merge_all(scans);
            }
        });
    }

    fn next_batch(&mut self, most: u32) -> Vec<(NodeId, Node)> {
        let end = self.graph.size().min(self.scanned.saturating_add(most));
        (std::mem::replace(&mut self.scanned, end)..end).map(NodeId).map(|id| (id, self.graph.node(id))).collect()
    }

    fn merge_all(&mut self, scans: Vec<(NodeId, Scan)>) {
        for (id, scan) in scans {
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

fn scan_all(vm: &Vm, batch: &[(NodeId, Node)]) -> Vec<(NodeId, Scan)> {
    let mut scans = Vec::with_capacity(batch.len());
    for run in batch.chunk_by(|one, next| one.1.class() == next.1.class()) {
        let file = run[0].1.class().map(|class| &vm.class(class).file);
        file.filter(|file| run.len() * WORTH_WARMING > file.methods.len()).inspect(|file| file.warm());
        scans.extend(run.iter().map(|&(id, node)| (id, scan(vm, node))));
    }
    scans
}

/// Nothing comes of a batch whose thread has panicked, and the scope then passes the panic on.
fn wait_for(batch: &Receiver<Vec<(NodeId, Scan)>>) -> Vec<(NodeId, Scan)> {
    loop {
        match batch.try_recv() {
            Ok(scans) => return scans,
            Err(_) if rayon::yield_local() == Some(Yield::Executed) => {}
            Err(_) => return batch.recv().unwrap_or_default(),
        }
    }
}
