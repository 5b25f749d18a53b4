//! What the program loads and calls, for the rules that depend on two things meeting.

use super::Reach;
use super::distances::FAR;
use super::graph::{Node, Spot, Strength};
use super::search::{Hop, Mode, Quest};
use crate::vm::{ClassId, MethodId, Site};

impl Reach<'_> {
    /// The classes that sure paths initialize, guards aside, roughly in the order of their first use.
    pub fn surely_initialized(&self) -> impl Iterator<Item = ClassId> {
        let reached = self.searcher.graph().nodes().filter(|(id, _)| self.searcher.distances.sure[id.index()] != FAR);
        reached.filter_map(|(_, node)| if let Node::Init(class) = node { Some(class) } else { None })
    }

    /// Whether any code that can run makes a virtual call that resolves to this method.
    pub fn is_called(&self, method: MethodId) -> bool {
        self.searcher
            .graph()
            .find(Node::Selector(method))
            .is_some_and(|id| self.searcher.distances.any[id.index()] != FAR)
    }

    /// A sure path that initializes `class` and does not handle `thrown`: the calls up to the first in own code.
    pub fn path_to_initialization(&self, class: ClassId, thrown: Option<ClassId>) -> Option<Vec<Site>> {
        let spot = Spot::new(self.searcher.graph().find(Node::Init(class))?, 0);
        let mode = Mode { inner: Strength::Sure, outer: self.sure_enough() };
        let quest = Quest {
            spots: &[&spot],
            thrown,
            failure: None,
            mode,
            is_anchored: false,
            goal: &self.searcher.distances.any,
        };

        let mut sites: Vec<Site> =
            self.searcher.find(&quest, &mut Vec::new())?.hops.iter().filter_map(Hop::site).collect();
        let own = sites.iter().position(|site| self.vm.class(site.method.class).own);
        sites.truncate(own.map_or(0, |own| own + 1));
        Some(sites)
    }
}
