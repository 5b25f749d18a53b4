//! What reflective calls load, where a constant says which class is meant.
//!
//! The constant may be a few calls up, as in `load("a.B")`. The effect then belongs to that call.

use rustc_hash::FxHashSet;

use super::graph::{Graph, Node, Strength};
use super::{Cause, services};
use crate::analysis::flow::{Conditions, Fate, Flow, Lookup, Step, Value};
use crate::classfile::Instruction;
use crate::classfile::descriptor::{self, internal};
use crate::vm::init::Known;
use crate::vm::{Class, ClassId, Failure, MemberId, Method, MethodId, Site, Thrown, Vm};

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

/// A listing of members. Asking for one member resolves the types of all of its kind.
#[derive(Clone, Copy)]
pub struct Members {
    kind: MemberKind,
    /// Private ones too, and no inherited ones.
    declared: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum MemberKind {
    Field,
    Method,
    Constructor,
}

#[derive(Clone, Copy)]
enum Operation {
    Lookup(Lookup),
    List(Members),
    Services,
}

impl Members {
    pub const PUBLIC_METHODS: Members = Members { kind: MemberKind::Method, declared: false };
    pub const PUBLIC_CONSTRUCTORS: Members = Members { kind: MemberKind::Constructor, declared: false };
    pub const ALL_DECLARED: [Members; 3] = [
        Members { kind: MemberKind::Constructor, declared: true },
        Members { kind: MemberKind::Field, declared: true },
        Members { kind: MemberKind::Method, declared: true },
    ];

    fn listed_by(method: &str) -> Option<Members> {
        let wanted = if method == "newInstance" { "DeclaredConstructor" } else { method.strip_prefix("get")? };
        let kind = match wanted.trim_start_matches("Declared").trim_end_matches('s') {
            "Field" => MemberKind::Field,
            "Method" => MemberKind::Method,
            "Constructor" => MemberKind::Constructor,
            _ => return None,
        };
        Some(Members { kind, declared: wanted.starts_with("Declared") })
    }
}

/// Whether a method of the JDK is one that this module knows.
pub fn is_api(callee: Method) -> bool {
    match &*callee.class.name {
        "java/lang/Class" => callee.name() == "forName" || Members::listed_by(callee.name()).is_some(),
        "java/lang/ClassLoader" => callee.name() == "loadClass",
        "java/util/ServiceLoader" => callee.name() == "load",
        "java/sql/DriverManager" => matches!(callee.name(), "getConnection" | "getDriver" | "getDrivers" | "drivers"),
        _ => false,
    }
}

/// Links the class and loads every type in the signatures of those members, `throws` included.
pub fn list_members(vm: &Vm, class: ClassId, members: Members) -> Result<(), Failure> {
    vm.link(class)?;
    let inherits = !members.declared && members.kind != MemberKind::Constructor;
    for class in vm.supertypes(class).take(if inherits { usize::MAX } else { 1 }).filter(|class| !class.is_jdk()) {
        let load = |name: &str| vm.load(class.loader, name).map(drop);
        if members.kind == MemberKind::Field {
            let fields = class.fields().filter(|field| members.declared || field.flags().is_public());
            fields.filter_map(|field| descriptor::class_of(field.descriptor())).try_for_each(load)?;
            continue;
        }
        let is_listed = |method: &Method| {
            (members.declared || method.flags().is_public())
                && (method.name() == "<init>") == (members.kind == MemberKind::Constructor)
        };
        for method in class.methods().filter(is_listed) {
            let thrown = class.file.attributes_of(method.member).class_list("Exceptions").unwrap_or_default();
            descriptor::types(method.descriptor()).filter_map(descriptor::class_of).chain(thrown).try_for_each(load)?;
        }
    }
    Ok(())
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
    for step in flow.steps().filter(|step| matches!(step.instruction, Instruction::Invoke(..))) {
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
            _ if settled.contains(&(site, site)) => continue,
            (_, "java/sql/DriverManager", _) => {
                let mut effect = Effect::at(vec![site]);
                services::load_drivers(vm, flow.method.class.loader, &mut effect);
                effects.push(effect);
                continue;
            }
            (_, _, "setAccessible") => {
                effects.extend(tracer.opening(&flow, step));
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
        match flow.member(step).filter(|callee| callee.name == "getClass").and_then(|_| known(*step.operands.first()?))
        {
            Some(Known::Object(class)) => Some(Known::Class(class)),
            _ => known(value),
        }
    }

    fn apply(&self, flow: &Flow, step: &Step, operation: Operation, chain: &[Site], known: Known) -> Option<Effect> {
        let (vm, mut effect) = (self.vm, Effect::at(chain.to_vec()));
        let loader = vm.class(effect.site.method.class).loader;
        match (operation, known) {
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
            (Operation::Services, Known::Class(service)) => {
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

    /// `setAccessible(true)` on a member that was just asked for by name.
    fn opening(&self, flow: &Flow, step: &Step) -> Option<Effect> {
        let &[member, Value::Int(1)] = &step.operands[..] else { return None };
        let getter = flow.source_of(member)?;
        let members = Members::listed_by(flow.member(getter)?.name)?;
        let Known::Class(class) = self.constant(flow, *getter.operands.first()?)? else { return None };
        let class = self.vm.class(class);
        let name = match members.kind {
            MemberKind::Constructor => "<init>".into(),
            _ => match self.conditions.known(flow, &Vec::new(), *getter.operands.get(1)?)? {
                Known::String(name) => name,
                _ => return None,
            },
        };
        let candidates: Vec<MemberId> = match members.kind {
            MemberKind::Field => {
                class.fields().filter(|it| it.name() == &*name).map(|it| MemberId::Field(it.id)).collect()
            }
            _ => class.methods().filter(|it| it.name() == &*name).map(|it| MemberId::Method(it.id)).collect(),
        };
        // Which overload is meant is not worked out, so all of them must be closed.
        let refusals =
            candidates.into_iter().map(|member| self.vm.check_set_accessible(flow.method.class.id, member).err());
        let refusal = refusals.collect::<Option<Vec<_>>>()?.into_iter().next()?;
        let mut effect = Effect::at(vec![Site { method: flow.method.id, pc: step.pc }]);
        effect.fails(Cause::Linkage, refusal, Strength::Certain);
        Some(effect)
    }
}
