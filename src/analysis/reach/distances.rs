//! How far each node is from the roots, which steers a search.

use super::graph::{Edge, Graph, Node, NodeId, Strength};

/// The distance of a node that nothing leads to.
pub const FAR: u32 = u32::MAX;
/// With one node in so many to leave from, reading all edges in order is faster than following lists.
const CROWD: usize = 16;

pub struct Distances {
    pub any: Vec<u32>,
    pub sure: Vec<u32>,
    /// From the nearest own node that a root leads to.
    pub own: Vec<u32>,
}

impl Distances {
    pub fn measure(graph: &Graph, any: Vec<u32>, has_mains: bool) -> Distances {
        let own = || graph.ids().filter(|&id| any[id.index()] != FAR && graph.is_own(id)).chain([NodeId::ROOT]);
        let sure = || if has_mains { graph.sure_distances([NodeId::ROOT]) } else { graph.sure_distances(own()) };
        let (sure, own) = rayon::join(sure, || graph.distances(own()));
        Distances { any, sure, own }
    }
}

impl Graph<'_> {
    /// How many edges lie between the sources and each node.
    pub fn distances(&self, sources: impl IntoIterator<Item = NodeId>) -> Vec<u32> {
        let mut distances = vec![FAR; self.size() as usize];
        self.spread(&mut distances, sources.into_iter().map(|id| (id, 0)), |_, _| true);
        distances
    }

    /// The same along sure edges. A selector surely leads to the method of an object that is surely made.
    pub fn sure_distances(&self, sources: impl IntoIterator<Item = NodeId>) -> Vec<u32> {
        let mut distances = vec![FAR; self.size() as usize];
        let mut sources = Some(sources.into_iter().map(|id| (id, 0)));
        let (mut starts, mut waiting) = (Vec::new(), Vec::<Edge>::new());
        while sources.is_some() || !starts.is_empty() {
            self.spread(
                &mut distances,
                sources.take().into_iter().flatten().chain(starts.drain(..)),
                |edge, distances| {
                    if distances[edge.to.index()] != FAR {
                        return false;
                    }
                    let is_sure = self.is_sure(edge, distances);
                    if !is_sure && matches!(self.node(edge.from), Node::Selector(_)) {
                        waiting.push(*edge);
                    }
                    is_sure
                },
            );
            waiting.retain(|edge| distances[edge.to.index()] == FAR);
            let ready = waiting.iter().filter(|edge| self.is_sure(edge, &distances));
            starts.extend(ready.map(|edge| (edge.to, distances[edge.from.index()] + 1)));
        }
        distances
    }

    pub fn is_sure(&self, edge: &Edge, sure_distances: &[u32]) -> bool {
        edge.strength >= Strength::Sure
            || self.receiver_for(edge.from, edge.to).is_some_and(|made| sure_distances[made.index()] != FAR)
    }

    /// Breadth first, from the starts that have no distance yet, along the edges that shorten one.
    pub fn spread(
        &self,
        distances: &mut [u32],
        starts: impl Iterator<Item = (NodeId, u32)>,
        mut follows: impl FnMut(&Edge, &[u32]) -> bool,
    ) {
        let mut level = Vec::new();
        for (id, distance) in starts {
            if distances[id.index()] == FAR {
                distances[id.index()] = distance;
                level.push(id);
            }
        }
        while !level.is_empty() {
            let mut next = Vec::new();
            let mut take = |edge: &Edge| {
                let distance = distances[edge.from.index()] + 1;
                if distance < distances[edge.to.index()] && follows(edge, distances) {
                    distances[edge.to.index()] = distance;
                    next.push(edge.to);
                }
            };
            if level.len() * CROWD > self.size() as usize {
                let mut is_in_level = vec![false; self.size() as usize];
                level.iter().for_each(|id| is_in_level[id.index()] = true);
                self.edges().filter(|edge| is_in_level[edge.from.index()]).for_each(take);
            } else {
                level.iter().flat_map(|&id| self.edges_from(id)).for_each(&mut take);
            }
            level = next;
        }
    }
}
