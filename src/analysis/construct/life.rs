//! Follows one object through a constructor or a finalizer, and lists what happens to it.
//!
//! A method's instructions are taken in the order of their offsets, which is close to that of a run.

use std::rc::Rc;

use super::facts::{Fields, Scene};
use super::usage::{Frame, Usage, can_fail, usage};
use crate::analysis::flow::{self, Facts, Fate, Flow, NoFacts, Step, Value, is_bound};
use crate::classfile::{HandleKind, Instruction, Invoke};
use crate::vm::init::Known;
use crate::vm::{ClassId, FieldId, Method, MethodId, Site, Vm};

/// How many calls are followed from one constructor or finalizer, and how deep.
pub(super) const MAX_METHODS: usize = 400;
const MAX_CALL_DEPTH: usize = 24;

/// The names by which the JDK's containers take an element in.
const KEEPERS: [&str; 6] = ["add", "offer", "push", "put", "set", "compareAndSet"];

/// Those by which they run a function at once.
const RUNNERS: [&str; 6] = ["forEach", "forEachOrdered", "ifPresent", "replaceAll", "setAll", "computeIfAbsent"];

pub(super) enum Event {
    Read(Read),
    /// A read of an own field that has been assigned.
    Assigned(Site),
    Write(Write),
    /// The constructor can fail here, with these fields assigned.
    Throw(Site, Fields),
    /// The object is stored where it outlives this call.
    Escape(Vec<Site>),
    New(ClassId, Vec<Site>),
}

/// A read of an own field that still holds its default.
pub(super) struct Read {
    pub field: FieldId,
    pub trace: Vec<Site>,
    pub usage: Usage,
    /// The innermost constructor on the stack.
    pub during: Option<MethodId>,
}

pub(super) struct Write {
    pub field: FieldId,
    pub site: Site,
    pub source: Source,
    pub during: Option<MethodId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// 0 or null.
    Default,
    Argument,
    Other,
}

/// A call that is given the object, as its parameter `this`.
#[derive(Clone, Copy)]
pub(super) struct Call {
    resolved: MethodId,
    is_dispatched: bool,
    pub this: u16,
}

pub(super) struct Life<'a> {
    vm: &'a Vm<'a>,
    class: ClassId,
    /// `None` for an object that is built.
    fields: Option<Fields>,
    notes_throws: bool,
    /// Whether `Object`'s constructor has run: only then is the object finalized (JLS 12.6.1).
    is_registered: bool,
    stack: Vec<Frame<'a>>,
    calls: usize,
    events: Vec<Event>,
}

impl Call {
    pub fn at(vm: &Vm, flow: &Flow, step: &Step, this: u16) -> Option<Call> {
        let this = step.operands.iter().position(|&value| value == Value::Parameter(this))? as u16;
        let kind = match step.instruction {
            Instruction::Invoke(kind, _) => kind,
            Instruction::InvokeDynamic(index) => return Call::through_lambda(vm, flow, step.pc, index, this),
            _ => return None,
        };
        if this == 0 && matches!(kind, Invoke::Virtual | Invoke::Interface) {
            return Some(Call { resolved: flow::callee(vm, flow, step)?.id, is_dispatched: true, this });
        }
        // Another object's constructor is taken only to keep the reference, as an inner class's does.
        let callee = bound_callee(vm, flow, step).filter(|callee| this == 0 || !callee.is_constructor())?;
        Some(Call { resolved: callee.id, is_dispatched: false, this })
    }

    /// A lambda that captures the object, and goes straight to a JDK method that runs it.
    fn through_lambda(vm: &Vm, flow: &Flow, pc: u16, index: u16, this: u16) -> Option<Call> {
        let mut takers = flow.uses_of(Value::Result(pc)).filter_map(|step| flow.member(step));
        takers.find(|taker| taker.class.starts_with("java/") && RUNNERS.contains(&taker.name))?;
        let lambda = vm.resolve_call_site(flow.method.class, index).ok()?.lambda?;
        let is_dispatched = matches!(lambda.kind, HandleKind::InvokeVirtual | HandleKind::InvokeInterface);
        (lambda.kind != HandleKind::NewInvokeSpecial && (this == 0 || !is_dispatched)).then_some(Call {
            resolved: lambda.implementation,
            is_dispatched,
            this,
        })
    }

    pub fn target<'a>(&self, vm: &'a Vm, class: ClassId) -> Option<Method<'a>> {
        let selected =
            if self.is_dispatched { vm.select(class, self.resolved, Invoke::Virtual) } else { Ok(self.resolved) };
        selected.ok().map(|method| vm.method(method))
    }
}

/// The method that `step` calls, if nothing can override it.
pub(super) fn bound_callee<'a>(vm: &'a Vm, flow: &Flow, step: &Step) -> Option<Method<'a>> {
    flow::callee(vm, flow, step).filter(|&it| is_bound(step, it))
}

/// The body of a Scala trait, which is to its class what a superclass's constructor is.
pub(super) fn is_trait_initializer(method: Method) -> bool {
    method.name() == "$init$" && method.class.is_interface()
}

impl<'a> Life<'a> {
    /// A new instance of exactly `class`.
    pub fn new(vm: &'a Vm<'a>, class: ClassId) -> Self {
        let (fields, stack, events) = (Some(Fields::default()), Vec::new(), Vec::new());
        Life { vm, class, fields, notes_throws: false, is_registered: false, stack, calls: 0, events }
    }

    pub fn built(self) -> Self {
        Life { fields: None, ..self }
    }

    pub fn with_fields(self, fields: Fields) -> Self {
        Life { fields: Some(fields), ..self }
    }

    pub fn noting_throws(self) -> Self {
        Life { notes_throws: true, ..self }
    }

    /// Nothing if a limit is reached: a call that was not followed may have assigned any field.
    pub fn run(mut self, method: Method<'a>) -> Vec<Event> {
        self.call(method, Some(0), Vec::new());
        if self.calls > MAX_METHODS { Vec::new() } else { self.events }
    }

    fn scene(&self, this: Option<u16>, arguments: Vec<Option<Known>>) -> Scene<'_> {
        Scene { this, arguments, ..Scene::new(self.vm, self.class, self.fields.as_ref()) }
    }

    fn call(&mut self, method: Method<'a>, this: Option<u16>, arguments: Vec<Option<Known>>) {
        self.calls += 1;
        self.is_registered |= method.class.superclass.is_none() && method.is_constructor();
        let is_recursive = self.stack.iter().any(|frame| frame.flow.method.id == method.id);
        if is_recursive || self.calls > MAX_METHODS || self.stack.len() >= MAX_CALL_DEPTH {
            return;
        }
        let Some(flow) = Flow::of(method, &self.scene(this, arguments.clone())).map(Rc::new) else { return };
        let level = self.stack.len();
        self.stack.push(Frame { flow: flow.clone(), pc: 0, this, arguments });
        for step in flow.steps() {
            self.stack[level].pc = step.pc;
            self.step(&flow, step, level);
        }
        self.stack.pop();
    }

    fn step(&mut self, flow: &Flow<'a>, step: &Step, level: usize) {
        use Instruction as I;
        let (vm, site) = (self.vm, Site { method: flow.method.id, pc: step.pc });
        let scene = self.scene(self.stack[level].this, self.stack[level].arguments.clone());
        let this = scene.this.map(Value::Parameter);
        let escapes = this.is_some_and(|this| self.fields.is_none() && keeps(vm, flow, step, this));
        let can_throw = self.notes_throws && !flow.method.class.is_jdk() && can_fail(&scene, flow, step);
        match (step.instruction, scene.field_at(flow, step)) {
            _ if escapes => self.events.push(Event::Escape(self.trace())),
            (I::GetField(_), Some(field)) if vm.class(field.class).own => {
                let event = match self.fields.as_ref().is_none_or(|fields| fields.contains_key(&field)) {
                    true => Event::Assigned(site),
                    false => {
                        let usage = usage(&scene, &self.stack, Value::Result(step.pc));
                        Event::Read(Read { field, trace: self.trace(), usage, during: self.during() })
                    }
                };
                self.events.push(event);
            }
            (I::PutField(_), Some(field)) => {
                let known = scene.known(flow, step.operands[1]);
                let source = match (&known, step.operands[1]) {
                    (Some(Known::Null | Known::Int(0) | Known::Long(0)), _) => Source::Default,
                    (_, value) if flow.source_of(value).is_some_and(is_zero) => Source::Default,
                    (_, Value::Parameter(_)) => Source::Argument,
                    _ => Source::Other,
                };
                let is_sure = self.stack.iter().all(|frame| frame.flow.is_on_every_path(frame.pc));
                self.events.push(Event::Write(Write { field, site, source, during: self.during() }));
                if let Some(fields) =
                    self.fields.as_mut().filter(|it| source != Source::Default || it.contains_key(&field))
                {
                    fields.insert(field, known.filter(|_| is_sure));
                }
            }
            (I::New(index), _) if self.fields.is_none() => {
                let class = vm.resolve_class(flow.method.class, index);
                self.events.extend(class.ok().map(|class| Event::New(class, self.trace())));
            }
            (I::Invoke(..) | I::InvokeDynamic(_), _) => {
                // A finalizer's helpers matter even if they are not given the object.
                let is_helper = |callee: Method| self.fields.is_none() && callee.class.own && !callee.is_constructor();
                let entered = scene.enter(flow, step).filter(|(callee, it)| it.this.is_some() || is_helper(*callee));
                if let Some((callee, Scene { this, arguments, .. })) = entered {
                    let callee = vm.method(callee.id);
                    self.call(callee, this, arguments);
                }
            }
            _ => {}
        }
        if can_throw && self.is_registered && !self.is_handled() {
            self.events.push(Event::Throw(site, self.fields.clone().unwrap_or_default()));
        }
    }

    /// Whether some frame recovers from an exception here.
    fn is_handled(&self) -> bool {
        self.stack.iter().any(|Frame { flow, pc, .. }| {
            let handlers = flow.code.handlers().filter(|handler| handler.covers(*pc));
            let mut caught = handlers.filter_map(|it| self.vm.resolve_class(flow.method.class, it.catch_type).ok());
            caught.any(|class| matches!(flow.fate_of(self.vm, *pc, class), Fate::Recovered(_)))
        })
    }

    fn during(&self) -> Option<MethodId> {
        let mut methods = self.stack.iter().rev().map(|frame| frame.flow.method);
        methods.find(|&method| method.is_constructor() || is_trait_initializer(method)).map(|method| method.id)
    }

    fn trace(&self) -> Vec<Site> {
        self.stack.iter().rev().map(Frame::site).collect()
    }
}

fn is_zero(step: &Step) -> bool {
    matches!(step.instruction, Instruction::Float(0.0) | Instruction::Double(0.0))
}

/// Whether `step` stores `this` in a static field, or in an object that was there before this call.
fn keeps(vm: &Vm, flow: &Flow, step: &Step, this: Value) -> bool {
    use Instruction as I;
    let is_lasting = |holder: Value| {
        flow.source_of(holder).is_some_and(|source| matches!(source.instruction, I::GetStatic(_) | I::GetField(_)))
    };
    match (step.instruction, &step.operands[..]) {
        (I::PutStatic(_), &[value]) => value == this,
        (I::PutField(_) | I::ArrayStore(_), &[holder, .., value]) => value == this && is_lasting(holder),
        (I::Invoke(Invoke::Virtual | Invoke::Interface, _), [holder, arguments @ ..])
            if arguments.contains(&this) && is_lasting(*holder) =>
        {
            let Some(callee) = flow::callee(vm, flow, step) else { return false };
            if callee.class.is_jdk() {
                // A field updater is given the object only to find its field.
                return callee.class.name.starts_with("java/util/")
                    && !callee.class.name.ends_with("FieldUpdater")
                    && KEEPERS.iter().any(|it| callee.name().starts_with(it));
            }
            // One call deep, as in `pool.giveBack(this)`.
            let position = arguments.iter().position(|&value| value == this).unwrap_or_default() as u16 + 1;
            Flow::of(callee, &NoFacts).is_some_and(|inner| {
                let value = Value::Parameter(position);
                inner.uses_of(value).any(|step| match (step.instruction, &step.operands[..]) {
                    (I::PutField(_), &[Value::Parameter(0), _]) => true,
                    (I::Invoke(..), _) if flow::callee(vm, &inner, step).is_none_or(|it| !it.class.is_jdk()) => false,
                    _ => keeps(vm, &inner, step, value),
                })
            })
        }
        _ => false,
    }
}
