//! What one node leads to. This is one straight read of a method, with no thought for its guards.

use super::graph::{Node, Strength};
use super::{Cause, frameworks, hints, reflection, services};
use crate::analysis::flow::class_name_in;
use crate::classfile::{HandleKind, Handler, Instruction, Invoke};
use crate::vm::link::Resolved;
use crate::vm::{Class, ClassId, Failure, Method, MethodId, Thrown, Vm};

#[derive(Default)]
pub struct Scan {
    pub edges: Vec<(u16, Node, Strength)>,
    pub hazards: Vec<(u16, Cause)>,
    /// Where a call of each method leads, should anyone make one.
    pub overrides: Vec<(MethodId, Node)>,
    /// Whether the method calls the reflection API.
    pub reflects: bool,
    /// Classes that a constant names, which some framework may make an object of.
    pub named: Vec<(u16, ClassId)>,
    /// Absent classes that a library names in a string, or uses under a handler for their absence.
    pub probes: Vec<String>,
}

pub fn scan(vm: &Vm, node: Node) -> Scan {
    let mut scan = Scan::default();
    match node {
        Node::Root | Node::Selector(_) => {}
        Node::Method(method) => scan.method(vm, vm.method(method)),
        Node::Unselectable { receiver, resolved } => {
            let kind = if vm.class(resolved.class).is_interface() { Invoke::Interface } else { Invoke::Virtual };
            vm.select(receiver, resolved, kind).err().into_iter().for_each(|failure| scan.fails(0, failure));
        }
        Node::Init(class) => scan.initialization(vm, vm.class(class)),
        Node::Made(class) => scan.object(vm, vm.class(class)),
        Node::Instance(class) => {
            scan.instance(vm, vm.class(class));
            if vm.class(class).own && !vm.program.mains.is_empty() {
                hints::annotated(vm, vm.class(class), &mut scan);
            }
        }
        Node::Reflected(class) | Node::Provider(class) => scan.construction(vm, vm.class(class)),
        Node::Component(class) => frameworks::scan_component(vm, vm.class(class), &mut scan),
    }
    scan
}

impl Scan {
    pub fn leads(&mut self, to: Node, strength: Strength) {
        self.edges.push((0, to, strength));
    }

    pub fn fails(&mut self, pc: u16, failure: Failure) {
        if *failure.root() != Thrown::Unknown {
            self.hazards.push((pc, Cause::Linkage(failure)));
        }
    }

    fn method(&mut self, vm: &Vm, method: Method) {
        let Some(code) = method.code().filter(|_| vm.link(method.class.id).is_ok()) else { return };
        for (pc, instruction) in code.references() {
            if let Err(failure) = self.instruction(vm, method, pc, instruction) {
                if let Thrown::NoClass { name, .. } = failure.root()
                    && !method.class.own
                    && code.handlers().any(|it| it.covers(pc) && expects_absence(method.class, it))
                {
                    self.probes.push(name.to_string());
                }
                self.fails(pc, failure);
            }
        }
    }

    fn instruction(&mut self, vm: &Vm, from: Method, pc: u16, instruction: Instruction) -> Result<(), Failure> {
        if let Instruction::InvokeDynamic(index) = instruction {
            return self.call_site(vm, from, pc, index);
        }
        let linkage = vm.link_instruction(from, instruction)?;
        if let Some(class) = linkage.initializes {
            self.initializes(vm, from, pc, class, Strength::Certain)?;
        }
        match (instruction, linkage.resolved) {
            (Instruction::Invoke(kind, _), Resolved::Method(method)) => {
                let is_bound = matches!(kind, Invoke::Static | Invoke::Special);
                self.calls(pc, vm.method(method), is_bound, Strength::Certain);
            }
            (Instruction::New(_), Resolved::Class(class)) => self.makes(vm, from, pc, vm.class(class)),
            (Instruction::Ldc(_), Resolved::Class(class)) => {
                self.named.extend(vm.class(class).own.then_some((pc, class)));
                // The literal of a service gets to `ServiceLoader` in more ways than can be followed.
                let providers = services::usable_providers(vm, from.class.loader, vm.class(class));
                self.edges.extend(providers.map(|provider| (pc, Node::Provider(provider), Strength::Shielded)));
            }
            (Instruction::Ldc(index), _) => self.string(vm, from.class, pc, index),
            _ => {}
        }
        Ok(())
    }

    /// A string may be the name of a class that someone looks up. Libraries name far more than they use.
    fn string(&mut self, vm: &Vm, from: &Class, pc: u16, index: u16) {
        let Some(name) = class_name_in(from, index) else { return };
        match vm.locate(from.loader, &name) {
            None if !from.own => self.probes.push(name),
            Some((_, origin)) if !origin.is_jdk() && from.own => {
                self.named.extend(
                    vm.load(from.loader, &name).ok().filter(|&class| class != from.id).map(|class| (pc, class)),
                );
            }
            _ => {}
        }
    }

    /// A lambda counts as called from where it is made.
    fn call_site(&mut self, vm: &Vm, from: Method, pc: u16, index: u16) -> Result<(), Failure> {
        let site = vm.resolve_call_site(from.class, index)?;
        let Some(lambda) = site.lambda else {
            self.calls(pc, vm.method(site.bootstrap), true, Strength::Certain);
            return Ok(());
        };
        let target = vm.method(lambda.implementation);
        if matches!(lambda.kind, HandleKind::InvokeStatic | HandleKind::NewInvokeSpecial) {
            self.initializes(vm, from, pc, target.class.id, Strength::Sure)?;
        }
        if lambda.kind == HandleKind::NewInvokeSpecial {
            self.makes(vm, from, pc, target.class);
        }
        let is_bound = !matches!(lambda.kind, HandleKind::InvokeVirtual | HandleKind::InvokeInterface);
        self.calls(pc, target, is_bound, Strength::Sure);
        Ok(())
    }

    fn initializes(
        &mut self,
        vm: &Vm,
        from: Method,
        pc: u16,
        class: ClassId,
        strength: Strength,
    ) -> Result<(), Failure> {
        if !vm.class(class).is_jdk() && !vm.is_subclass(from.class.id, class) {
            vm.link(class)?;
            self.edges.push((pc, Node::Init(class), strength));
        }
        Ok(())
    }

    fn calls(&mut self, pc: u16, callee: Method, is_bound: bool, strength: Strength) {
        let flags = callee.flags();
        let is_bound = is_bound || flags.is_private() || flags.is_final() || callee.class.flags.is_final();
        if callee.class.is_jdk() {
            self.reflects |= reflection::is_api(callee);
            // JDK code is not followed, but its abstract methods can lack an implementation.
            if flags.is_abstract() {
                self.edges.push((pc, Node::Selector(callee.id), strength));
            }
        } else {
            self.edges.push((pc, if is_bound { Node::Method(callee.id) } else { Node::Selector(callee.id) }, strength));
        }
    }

    /// An object is sure to be used if own code makes it, or if it stands in for a lambda.
    fn makes(&mut self, vm: &Vm, from: Method, pc: u16, class: &Class) {
        if class.is_jdk() {
            return;
        }
        let is_callback = || {
            class.file.attributes().get("EnclosingMethod").is_some()
                && vm.supertypes(class.id).skip(1).all(Class::is_jdk)
        };
        let strength = if from.class.own || is_callback() { Strength::Sure } else { Strength::Loose };
        self.edges.push((pc, Node::Made(class.id), strength));
    }

    /// §5.5, step 7: the superclass, and the interfaces that have a default method.
    fn initialization(&mut self, vm: &Vm, class: &Class) {
        if !class.is_interface() {
            let interfaces = class.all_interfaces.iter().map(|&id| vm.class(id));
            let with_defaults =
                interfaces.filter(|it| !it.is_jdk() && it.initializer().is_some() && it.declares_default_method());
            for supertype in class.superclass.map(|id| vm.class(id)).into_iter().chain(with_defaults) {
                if !supertype.is_jdk() {
                    self.leads(Node::Init(supertype.id), Strength::Certain);
                }
            }
        }
        if let Some(initializer) = class.initializer() {
            self.leads(Node::Method(initializer.id), Strength::Certain);
        }
    }

    /// Finds what only the exact class can tell: an abstract method that it leaves open or fills
    /// with an inherited one, and defaults that conflict.
    fn object(&mut self, vm: &Vm, class: &Class) {
        self.leads(Node::Instance(class.id), Strength::Certain);
        if class.flags.is_abstract() {
            return;
        }
        let inherited = class.superclass.map_or(&[][..], |parent| &vm.class(parent).all_interfaces);
        // A method that is not public can stand in the way of a default.
        let declared = vm.superclasses(class.id).take_while(|it| !it.is_jdk() && !class.all_interfaces.is_empty());
        let hides = |it: &Method| !it.flags().is_public() && (it.is_virtual() || vm.jdk.release < 11);
        let hiding: Vec<_> = declared.flat_map(Class::methods).filter(hides).map(|it| it.signature()).collect();
        for supertype in vm.supertypes(class.id).filter(|supertype| supertype.flags.is_abstract()) {
            let may_conflict = supertype.is_interface()
                && !inherited.contains(&supertype.id)
                && class.interfaces.len() + inherited.len() > 1;
            let open = supertype.methods().filter(|it| it.flags().is_abstract() || may_conflict && it.is_virtual());
            let hidden = hiding.iter().take_while(|_| supertype.is_interface() && !may_conflict);
            let hidden = hidden.filter_map(|&it| supertype.find_method(it));
            let open = open.chain(hidden.filter(|it| it.is_virtual() && !it.flags().is_abstract()));
            let is_implemented = |resolved: &Method| {
                let own = class.find_method(resolved.signature());
                own.is_some_and(|own| own.flags().is_public() && vm.overrides(own, *resolved))
            };
            let kind = if supertype.is_interface() { Invoke::Interface } else { Invoke::Virtual };
            for resolved in open.filter(|resolved| !is_implemented(resolved)) {
                match vm.select(class.id, resolved.id, kind) {
                    // A call may name any supertype's declaration of the method.
                    Err(_) => self.overrides.extend(
                        (vm.supertypes(class.id).filter_map(|it| it.find_method(resolved.signature())))
                            .filter(|&it| it.id == resolved.id || it.is_virtual() && !it.flags().is_abstract())
                            .map(|it| (it.id, Node::Unselectable { receiver: class.id, resolved: it.id })),
                    ),
                    Ok(selected)
                        if vm.class(selected.class).is_jdk() || vm.is_subtype(selected.class, supertype.id) => {}
                    Ok(selected) => self.implements(resolved, vm.method(selected)),
                }
            }
        }
    }

    fn instance(&mut self, vm: &Vm, class: &Class) {
        for &supertype in class.superclass.iter().chain(&class.interfaces).filter(|&&id| !vm.class(id).is_jdk()) {
            self.leads(Node::Instance(supertype), Strength::Certain);
        }
        let supertypes: Vec<&Class> = vm.supertypes(class.id).skip(1).collect();
        for method in class.methods().filter(|&method| method.is_virtual() && !method.flags().is_abstract()) {
            let signature = method.signature();
            for inherited in supertypes.iter().filter_map(|supertype| supertype.find_method(signature)) {
                if inherited.class.is_interface() && !method.flags().is_public() && inherited.is_virtual() {
                    self.overrides
                        .push((inherited.id, Node::Unselectable { receiver: class.id, resolved: inherited.id }));
                } else if vm.overrides(method, inherited) {
                    self.implements(inherited, method);
                }
            }
        }
    }

    /// The JDK is assumed to call any override of one of its methods. Every object has those of `Object`, so they say little.
    fn implements(&mut self, resolved: Method, target: Method) {
        let is_idle = resolved.class.superclass.is_none() && !target.class.own;
        let edge = (0, Node::Method(target.id), if is_idle { Strength::Loose } else { Strength::Sure });
        if !resolved.class.is_jdk() {
            self.overrides.push((resolved.id, edge.1));
        } else if self.edges.last() != Some(&edge) {
            self.edges.push(edge);
        }
    }

    /// Reflection takes the constructor with no parameters if there is one, and else any.
    pub fn construction(&mut self, vm: &Vm, class: &Class) {
        if let Err(failure) = vm.link(class.id) {
            return self.fails(0, failure);
        }
        self.leads(Node::Init(class.id), Strength::Certain);
        if !class.flags.is_abstract() {
            self.leads(Node::Made(class.id), Strength::Certain);
            let constructors = class.methods().filter(|method| method.is_constructor());
            let is_only = constructors.count() == 1;
            for constructor in class.methods().filter(|method| method.is_constructor()) {
                let is_usual = is_only || constructor.descriptor() == "()V";
                self.leads(Node::Method(constructor.id), if is_usual { Strength::Certain } else { Strength::Loose });
            }
        }
    }
}

fn expects_absence(class: &Class, handler: Handler) -> bool {
    matches!(
        class.file.pool.class(handler.catch_type),
        Some("java/lang/NoClassDefFoundError" | "java/lang/LinkageError")
    )
}
