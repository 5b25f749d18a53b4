//! Turns hazards into faults: one for each root cause, with the best path that leads to it.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::distances::FAR;
use super::evidence::{Evidence, Witnesses};
use super::graph::{Hazard, Node, Spot, Strength};
use super::roots::{OwnClass, UsedByBroken, broken_own_class, is_main};
use super::scan::scan;
use super::search::{Hop, MAX_HOPS, Mode, Path, Quest};
use super::{Anchor, Cause, Certainty, Fault, Reach, Swallowed, frameworks, services};
use crate::analysis::flow::Fate;
use crate::classfile::Instruction;
use crate::project::Packaging;
use crate::vm::load::LoaderId;
use crate::vm::{ClassId, Failure, Site, Thrown, Vm};

/// With no evidence, a failure behind branches in more library methods than this is remote.
const MAX_BRANCHES: usize = 4;
/// With no evidence, a loose path is remote too, unless constants decide each of its calls. Such a path is short.
const LONG_SHOT_HOPS: usize = 6_000;

/// The hazards that share one report.
struct Group<'h> {
    hazards: Vec<&'h Hazard>,
    /// `Some` where the failure has a place of its own in own code, whoever triggers it.
    anchor: Option<Anchor>,
    evidence: Evidence,
    is_direct: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Anchored(Anchor),
    /// The hazard's number: each own line has its own report.
    Direct(usize),
    /// The subject and the throwable.
    InLibrary(String, Evidence),
}

struct Judge<'j, 'a> {
    reach: &'j Reach<'a>,
    vm: &'a Vm<'a>,
    witnesses: Witnesses<'j>,
    /// The distance from any own `main` method, where the packaging makes that matter.
    from_main: Option<Vec<u32>>,
    all: bool,
}

impl Reach<'_> {
    /// `all` keeps the remote faults that lie in libraries.
    pub fn faults(&self, all: bool) -> (Vec<Fault>, Vec<Swallowed>) {
        let (vm, graph) = (self.vm, self.searcher.graph());
        let mains = graph
            .nodes()
            .filter(|&(id, node)| matches!(node, Node::Method(it) if graph.is_own(id) && is_main(vm.method(it))));
        let from_main =
            (vm.program.packaging != Packaging::Application).then(|| graph.distances(mains.map(|(id, _)| id)));
        let judge = Judge { reach: self, vm, witnesses: Witnesses::new(vm, &graph.probes), from_main, all };

        let groups = judge.groups();
        let (faults, swallowed): (Vec<_>, Vec<_>) = groups.par_iter().map(|group| judge.judge(group)).unzip();
        let mut faults: Vec<Fault> = faults.into_iter().flatten().collect();
        faults.extend(judge.broken_classes(&groups, &faults));
        if !vm.program.mains.is_empty() {
            faults.extend(judge.unreached());
        }
        (faults, swallowed.into_iter().flatten().collect())
    }
}

impl Cause {
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Cause::Linkage(failure) | Cause::Lookup(failure) | Cause::Launch { failure, .. } => Some(failure),
            Cause::Provider(bad) => bad.failure(),
            Cause::Death(_) => None,
        }
    }

    /// The class that handlers see; `None` where the failure is dropped before it gets to one.
    fn thrown(&self, vm: &Vm) -> Option<ClassId> {
        let name = match self {
            Cause::Death(death) => return Some(death.throwable_class),
            Cause::Provider(bad) if bad.dropped_silently => return None,
            Cause::Provider(_) => "java/util/ServiceConfigurationError",
            Cause::Lookup(failure) if failure.is_absence() => "java/lang/ClassNotFoundException",
            _ => self.failure()?.class_name(vm.jdk.release)?,
        };
        vm.core_class(name).ok()
    }

    /// Tells root causes apart.
    fn identity(&self, vm: &Vm) -> String {
        match self {
            Cause::Death(death) => vm.class(death.class).name.to_string(),
            Cause::Provider(bad) => format!("{} {}", bad.service, bad.provider),
            Cause::Lookup(failure) => format!("{:?}", vm.lookup_throwable(failure).map(|it| it.to_string())),
            _ => format!("{:?}", self.failure().and_then(|failure| vm.throwable(failure)).map(|it| it.to_string())),
        }
    }
}

impl<'j> Judge<'j, '_> {
    fn groups(&self) -> Vec<Group<'j>> {
        let searcher = &self.reach.searcher;
        let classify = |(number, hazard): (usize, &'j Hazard)| {
            let is_own_node = searcher.graph().is_own(hazard.at.node);
            let (anchor, evidence) = (self.own_place(hazard), self.evidence(hazard));
            let key = match &anchor {
                Some(anchor) => Key::Anchored(anchor.clone()),
                None if is_own_node && (hazard.below.is_empty() || matches!(hazard.cause, Cause::Death(_))) => {
                    Key::Direct(number)
                }
                None => Key::InLibrary(hazard.cause.identity(self.vm), evidence.clone()),
            };
            let is_direct = !matches!(key, Key::InLibrary(..));
            (key, Group { hazards: vec![hazard], anchor, evidence, is_direct })
        };
        let hazards = searcher.graph().hazards.par_iter().enumerate();
        let classified: Vec<(Key, Group)> = hazards.map(classify).collect();
        let (mut places, mut groups) = (FxHashMap::default(), Vec::<Group>::new());
        for (key, group) in classified {
            match *places.entry(key).or_insert(groups.len()) {
                place if place < groups.len() => groups[place].hazards.extend(group.hazards),
                _ => groups.push(group),
            }
        }
        groups
    }

    /// The class whose instruction meets the failure.
    fn user(&self, hazard: &Hazard) -> Option<ClassId> {
        let node = self.reach.searcher.graph().node(hazard.at.node);
        hazard.below.iter().map(|site| site.method.class).find(|&class| !self.vm.class(class).is_jdk()).or(node.class())
    }

    fn evidence(&self, hazard: &Hazard) -> Evidence {
        let user = self.user(hazard).map(|class| self.vm.class(class));
        match (&hazard.cause, hazard.cause.failure()) {
            (Cause::Provider(bad), None) => Evidence::Wrong(format!("{} lists it", bad.listed_in.short_name())),
            (cause, Some(failure)) => self.witnesses.evidence(failure, user, matches!(cause, Cause::Lookup(_))),
            (_, None) => Evidence::None,
        }
    }

    /// The own class that cannot be loaded or linked, or the own line that the interpreter saw fail.
    fn own_place(&self, hazard: &Hazard) -> Option<Anchor> {
        let loader = self.user(hazard).map_or(LoaderId::APPLICATION, |class| self.vm.class(class).loader);
        let seen = || {
            hazard.below.iter().find(|site| Node::Method(site.method).is_own(self.vm)).map(|&site| Anchor::Site(site))
        };
        match &hazard.cause {
            Cause::Launch { main, loader, failure } => {
                self.culprit(*loader, failure).or_else(|| self.declaration(*loader, main))
            }
            Cause::Linkage(failure) | Cause::Lookup(failure) => self.culprit(loader, failure).or_else(seen),
            Cause::Provider(_) | Cause::Death(_) => None,
        }
    }

    fn culprit(&self, loader: LoaderId, failure: &Failure) -> Option<Anchor> {
        let name = broken_own_class(self.vm, loader, failure)?;
        let site = failure.chain().find_map(|thrown| match thrown {
            Thrown::InVerifier { site, .. } | Thrown::Verify { site, .. }
                if *self.vm.class(site.method.class).name == *name =>
            {
                Some(*site)
            }
            _ => None,
        });
        site.map(Anchor::Site).or_else(|| self.declaration(loader, name))
    }

    fn declaration(&self, loader: LoaderId, name: &str) -> Option<Anchor> {
        Some(Anchor::Class { name: name.to_owned(), origin: self.vm.locate(loader, name)?.1 })
    }

    /// Tries the surest kind of path first.
    fn judge(&self, group: &Group) -> (Option<Fault>, Vec<Swallowed>) {
        let (searcher, enough) = (&self.reach.searcher, self.reach.sure_enough());
        let spots: Vec<&Spot> = group.hazards.iter().map(|hazard| &hazard.at).collect();
        let cause = &group.hazards[0].cause;
        let quest = |inner, outer| {
            let (thrown, failure, mode) = (cause.thrown(self.vm), cause.failure(), Mode { inner, outer });
            Quest {
                spots: &spots,
                thrown,
                failure,
                mode,
                is_anchored: group.anchor.is_some(),
                goal: &searcher.distances.any,
            }
        };
        let wants_remote = self.all || group.is_direct;
        let mut modes = vec![(Strength::Certain, enough), (Strength::Sure, enough), (Strength::Loose, Strength::Loose)];
        if group.evidence == Evidence::Optional && !wants_remote {
            modes.truncate(1);
        }

        let (mut best, mut swallowed): (Option<Fault>, _) = (None, Vec::new());
        for (inner, outer) in modes {
            let is_long_shot = inner == Strength::Loose && group.evidence == Evidence::None && !wants_remote;
            let most_hops = if is_long_shot { LONG_SHOT_HOPS } else { MAX_HOPS };
            let path = searcher.find_within(most_hops, &quest(inner, outer), &mut swallowed);
            let fault = path.and_then(|path| self.fault(group, &path));
            best = [fault, best].into_iter().flatten().max_by_key(|fault| fault.certainty);
            if best.as_ref().is_some_and(|fault| fault.certainty > Certainty::Remote) {
                break;
            }
        }
        if let (Some(fault), Some(goal)) = (&mut best, &self.from_main) {
            let quest = Quest { goal, ..quest(Strength::Loose, Strength::Loose) };
            fault.is_reached_from_main = searcher.find(&quest, &mut Vec::new()).is_some();
        }
        let failure = cause.failure().filter(|failure| !matches!(cause, Cause::Lookup(_) if failure.is_absence()));
        let swallowed = swallowed
            .into_iter()
            .filter_map(|(site, handler)| Some(Swallowed { failure: failure?.clone(), site, handler }));
        (best.filter(|fault| wants_remote || fault.certainty > Certainty::Remote), swallowed.collect())
    }

    fn fault(&self, group: &Group, path: &Path) -> Option<Fault> {
        let (vm, hazard) = (self.vm, group.hazards[path.spot]);

        let own_class = |hop: &Hop| hop.node.class().map(|class| vm.class(class)).filter(|class| class.own);
        let place = path.anchor.or_else(|| path.hops.iter().position(|hop| own_class(hop).is_some()));
        let anchor = group.anchor.clone().or_else(|| {
            // A main class or an entry need not be own code. Its outermost frame must do then.
            let hop = place
                .map(|place| &path.hops[place])
                .or_else(|| path.hops.iter().rfind(|hop| hop.node.class().is_some()))?;
            let class = vm.class(hop.node.class()?);
            Some(
                hop.site()
                    .map_or_else(|| Anchor::Class { name: class.name.to_string(), origin: class.origin }, Anchor::Site),
            )
        });
        let anchor =
            anchor.or_else(|| self.declaration(LoaderId::APPLICATION, hazard.cause.failure()?.subtypes().next()?))?;
        let split = if group.anchor.is_some() { 0 } else { place.map_or(path.hops.len(), |place| place + 1) };
        Some(Fault {
            certainty: self.certainty(group, path, split)?,
            cause: self
                .cause_on(path)
                .or_else(|| self.in_provider(group, path))
                .unwrap_or_else(|| hazard.cause.clone()),
            anchor,
            trace: hazard.below.iter().copied().chain(path.hops.iter().filter_map(Hop::site)).collect(),
            evidence: group.evidence.clone(),
            is_direct: group.is_direct,
            is_reached: true,
            is_reached_from_main: false,
        })
    }

    /// What a failed selection throws depends on the instruction that makes the call.
    fn cause_on(&self, path: &Path) -> Option<Cause> {
        let [
            Hop { node: Node::Unselectable { receiver, resolved }, .. },
            _,
            Hop { node: Node::Method(caller), pc, .. },
            ..,
        ] = path.hops[..]
        else {
            return None;
        };
        let (Instruction::Invoke(_, index), _) = self.vm.method(caller).code()?.decode(pc).ok()? else { return None };
        let (_, named) = self.vm.resolve_owner(self.vm.class(caller.class), index).ok()?;
        let named = if self.vm.is_subtype(receiver, named) { named } else { resolved.class };
        self.vm.select_named(receiver, named, resolved).err().map(Cause::Linkage)
    }

    /// `ServiceLoader` wraps what a library's provider throws while it is made.
    fn in_provider(&self, group: &Group, path: &Path) -> Option<Cause> {
        let Cause::Linkage(failure) = &group.hazards[path.spot].cause else { return None };
        let hops = &path.hops[..path.anchor.filter(|_| !group.is_direct)?];
        let provider = hops.windows(2).find_map(|pair| match (pair[0].node, pair[1].node) {
            (Node::Init(_) | Node::Method(_), Node::Provider(class)) => Some(class),
            _ => None,
        })?;
        services::failed_provider(self.vm, self.vm.class(provider), failure).map(|bad| Cause::Provider(Arc::new(bad)))
    }

    /// The table in `docs/how-it-decides.md`. `split` is the number of hops up to and with the own line.
    fn certainty(&self, group: &Group, path: &Path, split: usize) -> Option<Certainty> {
        let guards = &self.reach.searcher.guards;
        let downward: Vec<Hop> = path.hops.iter().rev().copied().collect();
        let (outer, inner) = downward.split_at(downward.len() - split);
        let (inner, outer) = (guards.grade(inner)?, guards.grade(outer)?);
        let is_compile_only = matches!(group.evidence, Evidence::CompileOnly { .. });
        let is_run = outer.strength >= self.reach.sure_enough();
        let is_dropped = matches!(&group.hazards[path.spot].cause, Cause::Provider(bad) if bad.dropped_silently);
        let is_certain = inner.strength == Strength::Certain && inner.branches == 0 && !is_dropped;
        // With a main class, own code that declares a dependency optional is a library like any other.
        let is_excused =
            group.evidence == Evidence::Optional && !self.vm.program.mains.is_empty() && outer.branches > 0;
        Some(match group.evidence {
            _ if is_certain && (is_run || is_compile_only) && !is_excused && !path.is_doubtful => Certainty::Certain,
            Evidence::Optional | Evidence::CompileOnly { is_spared: true, .. } => Certainty::Remote,
            Evidence::Wrong(_) | Evidence::CompileOnly { .. } => Certainty::Possible,
            Evidence::None if inner.strength >= Strength::Sure && inner.branches <= MAX_BRANCHES && is_run => {
                Certainty::Possible
            }
            Evidence::None => Certainty::Remote,
        })
    }

    fn unreached_fault(&self, cause: Cause, anchor: Anchor, evidence: Evidence) -> Fault {
        let trace = if let Anchor::Site(site) = anchor { vec![site] } else { Vec::new() };
        Fault {
            cause,
            certainty: Certainty::Remote,
            anchor,
            trace,
            evidence,
            is_direct: true,
            is_reached: false,
            is_reached_from_main: false,
        }
    }

    /// Own classes that cannot be loaded or linked, and that no path led to. With no main class, a
    /// public one fails for whoever uses it, and so does one that has no user to be judged through.
    fn broken_classes(&self, groups: &[Group], found: &[Fault]) -> Vec<Fault> {
        let vm = self.vm;
        let mut has_users: FxHashMap<&Anchor, bool> =
            groups.iter().filter_map(|group| Some((group.anchor.as_ref()?, false))).collect();
        has_users.extend(found.iter().filter(|fault| fault.is_direct).map(|fault| (&fault.anchor, true)));
        let used = UsedByBroken::new(vm, &self.reach.own);
        let fault = |own: &OwnClass| {
            let failure = own.verdict.as_ref().err().filter(|failure| *failure.root() != Thrown::Unknown)?;
            let anchor = self.culprit(own.loader, failure).or_else(|| self.declaration(own.loader, own.name))?;
            let file = vm.class_file(own.name, own.origin).ok();
            let is_public = file.as_ref().is_none_or(|file| file.flags.is_public());
            let is_enabled = file.is_none_or(|file| frameworks::is_file_enabled(vm, own.loader, own.name, &file));
            let certainty = match has_users.get(&anchor) {
                Some(true) => return None,
                _ if !is_enabled => return None,
                _ if !vm.program.mains.is_empty() => Certainty::Remote,
                Some(false) if !is_public => return None,
                None if !is_public && used.has(own.name, "") => return None,
                _ => Certainty::Certain,
            };
            let fault = self.unreached_fault(
                Cause::Linkage(failure.clone()),
                anchor,
                self.witnesses.evidence(failure, None, false),
            );
            Some(Fault { certainty, is_reached: certainty == Certainty::Certain, ..fault })
        };
        self.reach.own.par_iter().filter_map(fault).collect()
    }

    /// What own methods that no main class leads to would meet themselves.
    fn unreached(&self) -> Vec<Fault> {
        let (vm, searcher) = (self.vm, &self.reach.searcher);
        let faults_in = |class: ClassId| {
            let class = vm.class(class);
            let is_unreached =
                |node: Node| searcher.graph().find(node).is_none_or(|id| searcher.distances.any[id.index()] == FAR);
            let methods = class
                .methods()
                .filter(|method| is_unreached(Node::Method(method.id)) && Node::Method(method.id).is_own(vm));
            let hazards = methods.flat_map(|method| {
                scan(vm, Node::Method(method.id))
                    .hazards
                    .into_iter()
                    .map(move |(pc, cause)| (Site { method: method.id, pc }, cause))
            });
            let fault = |(site, cause): (Site, Cause)| {
                let failure =
                    cause.failure().filter(|failure| broken_own_class(vm, class.loader, failure).is_none())?;
                let is_open = searcher.guards.can_run(site)
                    && !matches!(searcher.guards.fate(site, cause.thrown(vm)?), Fate::Recovered(_));
                let is_enabled =
                    || frameworks::is_enabled(vm, class) && frameworks::is_method_enabled(vm, vm.method(site.method));
                let evidence =
                    (is_open && is_enabled()).then(|| self.witnesses.evidence(failure, Some(class), false))?;
                Some(self.unreached_fault(cause, Anchor::Site(site), evidence))
            };
            hazards.filter_map(fault).collect::<Vec<_>>()
        };
        self.reach.own.par_iter().filter_map(OwnClass::linked).flat_map_iter(faults_in).collect()
    }
}
