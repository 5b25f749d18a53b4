//! What reflective calls load, where a constant says which class is meant.
//!
//! The constant may be a few calls up, as in `load("a.B")`. The effect then belongs to that call.

use rustc_hash::FxHashSet;

use super::graph::{Graph, Node, Strength};
use super::members::{MemberKind, Members, is_hidden, list_members};
use super::{Cause, services};
use crate::analysis::flow::{Conditions, Fate, Flow, Lookup, Step, Value, callee};
use crate::classfile::Instruction;
use crate::classfile::descriptor::{self, internal};
use crate::vm::init::Known;
use crate::vm::{Class, ClassId, Failure, Method, MethodId, Site, Thrown, Vm};

const MAX_CALLS_UP: usize = 3;
/// A helper with more callers than this is followed through the first ones only.
const MAX_CALLERS: usize = 256;

pub struct Effect {
    /// The reflective call, and the instruction that gives it its constant.
    pub key: (Site, Site),
    pub site: Site,
    /// The calls from `site` down to the reflective one, the innermost first.
    pub inner: Vec<Site>,
    /// The class that a lookup found.
    pub class: Option<ClassId>,
    pub edges: Vec<(Node, Strength)>,
    pub hazards: Vec<(Cause, Strength)>,
}

#[derive(Clone, Copy)]
enum Operation<'f> {
    Lookup(Lookup),
    List(Members),
    /// The JDK lists them, and makes or calls none.
    Inspect(Members),
    /// `setAccessible` on what this call gave.
    Open(&'f Step),
    Services,
}

/// Whether a method of the JDK is one that this module knows.
pub fn is_api(callee: Method) -> bool {
    match &*callee.class.name {
        "java/lang/Class" => callee.name() == "forName" || Members::listed_by(callee.name()).is_some(),
        "java/lang/ClassLoader" => callee.name() == "loadClass",
        "java/util/ServiceLoader" => callee.name() == "load",
        "java/lang/reflect/Proxy" => callee.name() == "newProxyInstance",
        "java/beans/Introspector" => callee.name() == "getBeanInfo",
        "java/sql/DriverManager" => matches!(callee.name(), "getConnection" | "getDriver" | "getDrivers" | "drivers"),
        _ => false,
    }
}

/// The effects of a method's reflective calls that are not `settled` yet.
pub fn effects(
    vm: &Vm,
    conditions: &Conditions,
    graph: &Graph,
    method: MethodId,
    settled: &FxHashSet<(Site, Site)>,
) -> Vec<Effect> {
    let Some(flow) = conditions.whole_flow(method) else { return Vec::new() };
    let tracer = Tracer { vm, conditions, graph, settled };
    let mut effects = Vec::new();
    for step in flow.steps().filter(|step| callee(vm, &flow, step).is_some()) {
        let Some(callee) = flow.member(step) else { continue };
        let site = Site { method, pc: step.pc };
        let (operation, subject) = match (Lookup::at(&flow, step), callee.class, callee.name) {
            (Some(lookup), ..) => (Operation::Lookup(lookup), lookup.name),
            (_, "java/util/ServiceLoader", "load") if callee.descriptor.starts_with("(Ljava/lang/Class;") => {
                (Operation::Services, step.operands[0])
            }
            (_, "java/lang/Class", name) => match Members::listed_by(name) {
                Some(members) => (Operation::List(members), step.operands[0]),
                None => continue,
            },
            (_, "java/beans/Introspector", "getBeanInfo") => {
                (Operation::Inspect(Members::PUBLIC_METHODS), step.operands[0])
            }
            (_, "java/lang/reflect/Proxy", "newProxyInstance") => {
                let store =
                    flow.uses_of(step.operands[1]).find(|it| matches!(it.instruction, Instruction::ArrayStore(_)));
                let Some(store) = store else { continue };
                (Operation::Inspect(Members::PUBLIC_METHODS), store.operands[2])
            }
            (_, _, "setAccessible") => match getter_for(&flow, step) {
                Some(getter) => (Operation::Open(getter), getter.operands[0]),
                None => continue,
            },
            _ if settled.contains(&(site, site)) => continue,
            (_, "java/sql/DriverManager", _) => {
                let mut effect = Effect::at(vec![site]);
                services::load_drivers(vm, flow.method.class.loader, &mut effect);
                effects.push(effect);
                continue;
            }
            _ => continue,
        };
        tracer.trace(&flow, subject, &mut vec![site], &mut |chain, known| {
            effects.extend(tracer.apply(&flow, step, operation, chain, known));
        });
    }
    effects
}

impl Effect {
    /// `chain` runs from the reflective call outward.
    fn at(mut chain: Vec<Site>) -> Effect {
        let first = chain[0];
        let site = chain.pop().unwrap_or(first);
        Effect { key: (first, site), site, inner: chain, class: None, edges: Vec::new(), hazards: Vec::new() }
    }

    fn fails(&mut self, cause: fn(Failure) -> Cause, failure: Failure, strength: Strength) {
        if *failure.root() != Thrown::Unknown {
            self.hazards.push((cause(failure), strength));
        }
    }
}

struct Tracer<'t, 'a> {
    vm: &'t Vm<'t>,
    conditions: &'t Conditions<'a>,
    graph: &'t Graph<'t>,
    settled: &'t FxHashSet<(Site, Site)>,
}

impl Tracer<'_, '_> {
    /// Gives each constant that `value` may be, with the calls that lead up to it.
    fn trace(&self, flow: &Flow, value: Value, chain: &mut Vec<Site>, found: &mut dyn FnMut(&[Site], Known)) {
        // The callers of a method seldom make its receiver themselves.
        let is_argument =
            |value| matches!(value, Value::Parameter(position) if position > 0 || flow.method.flags().is_static());
        if let Some(("getClass", call)) = flow.result_of(value)
            && let &[object] = &call.operands[..]
            && is_argument(object)
        {
            return self.trace(flow, object, chain, &mut |chain, known| {
                if let Known::Object(class) = known {
                    found(chain, Known::Class(class))
                }
            });
        }
        let Value::Parameter(position) = value else {
            let is_new = !self.settled.contains(&(chain[0], chain[chain.len() - 1]));
            return is_new
                .then(|| self.constant(flow, value))
                .flatten()
                .into_iter()
                .for_each(|known| found(chain, known));
        };
        if chain.len() > MAX_CALLS_UP {
            return;
        }
        for edge in self.graph.calls_of(flow.method.id).take(MAX_CALLERS) {
            let Node::Method(method) = self.graph.node(edge.from) else { continue };
            let Some(caller) = self.conditions.whole_flow(method) else { continue };
            let call = caller.step(edge.pc).filter(|step| matches!(step.instruction, Instruction::Invoke(..)));
            if let Some(&passed) = call.and_then(|call| call.operands.get(usize::from(position))) {
                chain.push(Site { method, pc: edge.pc });
                self.trace(&caller, passed, chain, found);
                chain.pop();
            }
        }
    }

    fn constant(&self, flow: &Flow, value: Value) -> Option<Known> {
        let known = |value| self.conditions.known(flow, &Vec::new(), value);
        let step = flow.source_of(value)?;
        if let Some(lookup) = Lookup::at(flow, step) {
            let Known::String(name) = known(lookup.name)? else { return None };
            return self.vm.load(flow.method.class.loader, &internal(&name)).ok().map(Known::Class);
        }
        let (Some(("getClass", _)), &[object]) = (flow.result_of(value), &step.operands[..]) else {
            return known(value);
        };
        let class = flow.method.class;
        let is_only_class =
            || class.own && !class.flags.is_abstract() && self.graph.objects_of(class.id).all(|made| made == class.id);
        match known(object) {
            Some(Known::Object(class)) => Some(Known::Class(class)),
            _ if object == Value::Parameter(0) && is_only_class() => Some(Known::Class(class.id)),
            _ => known(value),
        }
    }

    fn apply(&self, flow: &Flow, step: &Step, operation: Operation, chain: &[Site], known: Known) -> Option<Effect> {
        let (vm, mut effect) = (self.vm, Effect::at(chain.to_vec()));
        let loader = vm.class(effect.site.method.class).loader;
        match (operation, known) {
            // A helper that takes a class name often takes a short alias too, which it looks up in a table first.
            (Operation::Lookup(_), Known::String(name))
                if chain.len() > 1 && !name.contains(['.', '[']) && !name.starts_with(char::is_uppercase) =>
            {
                return None;
            }
            (Operation::Lookup(lookup), Known::String(name)) => {
                let loaded = vm.load(loader, &internal(&name));
                match loaded
                    .and_then(|class| if lookup.initializes { vm.link(class).map(|()| class) } else { Ok(class) })
                {
                    Ok(class) => self.found(flow, vm.class(class), lookup, &mut effect),
                    Err(failure) if lookup.on_class_path => effect.fails(Cause::Lookup, failure, Strength::Certain),
                    Err(_) => {}
                }
            }
            (Operation::List(members), Known::Class(class)) => {
                if let Err(failure) = list_members(vm, class, members) {
                    effect.fails(Cause::Linkage, failure, Strength::Certain);
                } else if members.kind == MemberKind::Constructor && !vm.class(class).is_jdk() {
                    effect.edges.push((Node::Reflected(class), Strength::Sure));
                } else if members.kind == MemberKind::Method {
                    effect
                        .edges
                        .extend(self.named_methods(flow, step, class).map(|it| (Node::Method(it), Strength::Shielded)));
                }
            }
            (Operation::Inspect(members), Known::Class(class)) => {
                effect.fails(Cause::Linkage, list_members(vm, class, members).err()?, Strength::Certain)
            }
            (Operation::Open(getter), Known::Class(class)) => {
                let (failure, strength) = self.refusal(flow, getter, vm.class(class), chain)?;
                effect.fails(Cause::Linkage, failure, strength);
            }
            (Operation::Services, Known::Class(service)) => {
                if let Some(cause) = services::undeclared(vm, flow.method.class, vm.class(service)) {
                    effect.hazards.push((cause, Strength::Certain));
                    return Some(effect);
                }
                let used_at = services::first_use(flow, step);
                *effect.inner.first_mut().unwrap_or(&mut effect.site) =
                    Site { method: flow.method.id, pc: used_at.pc() };
                services::load_providers(vm, loader, vm.class(service), used_at, &mut effect);
            }
            _ => return None,
        }
        if effect.inner.iter().any(|&site| self.catches_linkage_errors(site)) {
            effect.edges.iter_mut().for_each(|edge| edge.1 = Strength::Shielded);
        }
        Some(effect)
    }

    fn found(&self, flow: &Flow, class: &Class, lookup: Lookup, effect: &mut Effect) {
        if class.is_jdk() {
            return;
        }
        effect.class = Some(class.id);
        if lookup.initializes {
            effect.edges.push((Node::Init(class.id), Strength::Certain));
        }
        let result = Value::Result(effect.key.0.pc);
        let instantiates =
            flow.steps().any(|step| flow.member(step).is_some_and(|callee| callee.name == "newInstance"));
        if instantiates || flow.uses_of(result).any(|user| !matches!(user.instruction, Instruction::IfNull(..))) {
            effect
                .edges
                .push((Node::Reflected(class.id), if instantiates { Strength::Sure } else { Strength::Shielded }));
        }
    }

    /// The methods that `getMethod("name", ...)` may give.
    fn named_methods(&self, flow: &Flow, step: &Step, class: ClassId) -> impl Iterator<Item = MethodId> {
        let name = step.operands.get(1).and_then(|&name| self.conditions.known(flow, &Vec::new(), name));
        let methods = self.vm.superclasses(class).filter(|class| !class.is_jdk()).flat_map(Class::methods);
        methods
            .filter(move |method| matches!(&name, Some(Known::String(name)) if **name == *method.name()))
            .map(|it| it.id)
    }

    fn catches_linkage_errors(&self, site: Site) -> bool {
        let (Some(flow), Ok(error)) =
            (self.conditions.whole_flow(site.method), self.vm.core_class("java/lang/NoClassDefFoundError"))
        else {
            return true;
        };
        matches!(flow.fate_of(self.vm, site.pc, error), Fate::Recovered(_))
    }

    /// The constant that `value` is when its method is called along `chain`.
    fn constant_along(&self, value: Value, chain: &[Site]) -> Option<Known> {
        let flow = self.conditions.whole_flow(chain[0].method)?;
        let (Value::Parameter(position), Some(call)) = (value, chain.get(1)) else {
            return self.constant(&flow, value);
        };
        let passed = *self.conditions.whole_flow(call.method)?.step(call.pc)?.operands.get(usize::from(position))?;
        self.constant_along(passed, &chain[1..])
    }

    /// What `setAccessible(true)` throws for the member of `class` that `getter` gives.
    fn refusal(&self, flow: &Flow, getter: &Step, class: &Class, chain: &[Site]) -> Option<(Failure, Strength)> {
        let asked = flow.member(getter)?.name;
        let mut candidates = Members::listed_by(asked)?.of(class);
        candidates.retain(|&member| !is_hidden(self.vm, member));
        let check = |member| self.vm.check_set_accessible(flow.method.class.id, member).err();
        if asked.ends_with('s') {
            // A loop may skip some.
            return candidates.into_iter().find_map(check).map(|failure| (failure, Strength::Sure));
        }
        if !asked.ends_with("Constructor") {
            let Known::String(name) = self.constant_along(*getter.operands.get(1)?, chain)? else { return None };
            candidates.retain(|&member| *self.vm.member(member).0.name == *name);
        }
        if let Some(count) = flow.length_of(*getter.operands.last()?) {
            candidates.retain(|&member| descriptor::parameters(self.vm.member(member).0.descriptor).count() == count);
        }
        // Overloads of one length are not told apart, so all of them must be closed.
        let refusals = candidates.into_iter().map(check).collect::<Option<Vec<_>>>()?;
        refusals.into_iter().next().map(|failure| (failure, Strength::Certain))
    }
}

/// The call that gave the member which `setAccessible(true)` opens, by name or in an array.
fn getter_for<'f>(flow: &'f Flow, opening: &Step) -> Option<&'f Step> {
    let &[member, Value::Int(1)] = &opening.operands[..] else { return None };
    let source = flow.source_of(member)?;
    let getter =
        if let Instruction::ArrayLoad(_) = source.instruction { flow.source_of(source.operands[0])? } else { source };
    flow.member(getter)
        .filter(|callee| callee.class == "java/lang/Class" && Members::listed_by(callee.name).is_some())
        .map(|_| getter)
}
