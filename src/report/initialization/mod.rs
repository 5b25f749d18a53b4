//! What happens when a class is initialized before any other own class: plain data for `dryload explain`
//! and for editors. Names are binary names, with dots.

mod graph;
mod statics;
mod text;

pub use graph::{Edge, Graph, Node};
pub use statics::{Static, Write, statics};

use std::sync::Arc;

use crate::classfile::descriptor::dotted;
use crate::rules::Place;
use crate::vm::init::{EventKind, Initializers, Outcome, Path, Run, Trial};
use crate::vm::{Class, ClassId, Site, Throwable};

#[derive(Clone, Debug, PartialEq)]
pub struct Initialization {
    pub class: String,
    pub has_initializer: bool,
    /// The uses of it that initialize it (JVMS 25 §5.5): "new Pool", "Pool.take()", "Pool.limit".
    pub triggers: Vec<String>,
    /// The own instructions that make such a use.
    pub uses: Vec<Place>,
    pub ending: Ending,
    /// From the throw outward, where it throws.
    pub trace: Vec<Place>,
    /// Each call or statement that was not followed: where it is, and where following it ended.
    pub given_up: Vec<(Place, Place)>,
    pub graph: Graph,
    pub statics: Vec<Static>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Completes,
    Throws(Throwable),
    /// Some branch on an unknown value leads to this.
    MayThrow(Throwable),
    /// It waits for a thread that needs this class.
    Hangs(String),
    /// With the reason.
    NotFollowed(String),
}

impl Initialization {
    /// `uses` is from `Reach::first_uses`, or empty where there is no time to ask.
    pub fn of(initializers: &Initializers, class: ClassId, uses: &[Site]) -> Initialization {
        let (vm, run) = (initializers.vm, first_run(initializers, class));
        let mut uses: Vec<Place> = uses.iter().map(|&site| Place::at(vm, site)).collect();
        uses.sort();
        uses.dedup_by(|next, last| (&next.class, next.line) == (&last.class, last.line));
        let trace = run.always_throws().iter().flat_map(|it| &it.trace).map(|&site| Place::at(vm, site)).collect();
        let abandoned = usual_path(&run).events.iter().filter(|event| matches!(event.kind, EventKind::Abandoned));
        let ends = abandoned.filter_map(|event| {
            let call = event.stack.iter().find(|site| site.method.class == class)?;
            Some((Place::at(vm, *call), Place::at(vm, event.stack[0])))
        });
        let mut given_up: Vec<_> = ends.collect();
        given_up.dedup_by_key(|(call, _)| call.line);
        Initialization {
            given_up,
            class: dotted(&vm.class(class).name),
            has_initializer: vm.class(class).initializer().is_some(),
            triggers: triggers(vm.class(class)),
            uses,
            ending: ending(initializers, &run),
            trace,
            graph: Graph::of(initializers, class),
            statics: statics(initializers, class),
        }
    }
}

fn first_run(initializers: &Initializers, class: ClassId) -> Arc<Run> {
    initializers.run(class, &Trial { pristine: true, ..Trial::default() })
}

/// The path that tells the most: one that completes, if any does.
fn usual_path(run: &Run) -> &Path {
    run.paths.iter().find(|path| matches!(path.outcome, Outcome::Completed)).unwrap_or(&run.paths[0])
}

fn ending(initializers: &Initializers, run: &Run) -> Ending {
    if let Some(death) = run.always_throws() {
        return Ending::Throws(death.throwable.clone());
    }
    let unusual = run.paths.iter().find_map(|path| match &path.outcome {
        Outcome::Completed => None,
        Outcome::Threw(death) => Some(Ending::MayThrow(death.throwable.clone())),
        Outcome::Hangs(hang) => Some(Ending::Hangs(dotted(&initializers.vm.class(hang.class).name))),
        Outcome::NotFollowed(limit) => Some(Ending::NotFollowed(limit.to_string())),
    });
    unusual.unwrap_or(Ending::Completes)
}

fn triggers(class: &Class) -> Vec<String> {
    let name = crate::rules::names::class_label(&class.name);
    let is_offered = |flags: crate::classfile::Flags| flags.is_static() && !flags.is_private() && !flags.is_synthetic();
    let fields = class.fields().filter(|it| is_offered(it.flags()) && class.file.constant_value(it.member).is_none());
    let methods = class.methods().filter(|it| is_offered(it.flags()) && it.name() != "<clinit>");
    let is_made =
        !class.flags.is_abstract() && class.methods().any(|it| it.is_constructor() && !it.flags().is_private());
    let mut triggers: Vec<String> = is_made.then(|| format!("new {name}")).into_iter().collect();
    triggers.extend(fields.map(|field| format!("{name}.{}", field.name())));
    triggers.extend(methods.map(|method| format!("{name}.{}()", method.name())));
    triggers.dedup();
    if !class.flags.is_final() && (!class.is_interface() || class.declares_default_method()) {
        triggers.push(if class.is_interface() { "a class that implements it" } else { "a subclass" }.to_owned());
    }
    triggers
}
