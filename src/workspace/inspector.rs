//! Answers questions about one class, on the programs as a pass last saw them.
//!
//! Invariant: it shares no lock and no thread with a pass. Call it on a thread with [`crate::vm::STACK_BYTES`] of stack.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use dashmap::DashMap;
use self_cell::self_cell;

use super::scope::{Scope, Symbol, exists, load};
use crate::classpath::Store;
use crate::project::{FileRange, Program, Project};
use crate::report::explain::{Explanation, class_named};
use crate::report::initialization::{Graph, Initialization};
use crate::report::{Compiled, Source, Sources};
use crate::rules::Place;
use crate::rules::names::origin_name;
use crate::vm::init::Initializers;
use crate::vm::{ClassId, Vm};

/// How many classes of one source file are initialized ahead of a hover.
const MOST_WARMED: usize = 32;

#[derive(Clone)]
pub struct Inspector(Arc<Shared>);

struct Shared {
    project: Arc<Project>,
    store: Arc<Store>,
    /// One for each program, made when first asked about.
    machines: Vec<OnceLock<Result<Machine, String>>>,
    /// By program and internal name.
    initializations: DashMap<(usize, String), Arc<Initialization>>,
}

self_cell!(
    struct OwnedVm {
        owner: (Arc<Project>, Arc<Store>),
        #[covariant]
        dependent: Vm,
    }
);

self_cell!(
    struct Machine {
        owner: OwnedVm,
        #[not_covariant]
        dependent: Initializers,
    }
);

/// A byte offset in a source file, whose path is its real one.
#[derive(Clone)]
pub struct Cursor {
    pub source: Arc<Source>,
    pub offset: usize,
}

pub enum Query {
    /// As a user would type it.
    Named(String),
    /// The class or field that is named there, or else the class around it.
    At(Cursor),
}

/// What is known of the name under a cursor.
pub struct Glance {
    pub bytes: Range<usize>,
    pub field: Option<String>,
    pub load: Explanation,
    /// The jar and loader of a library's class.
    pub home: Option<String>,
    /// `None` if it does not load, or if there was no time.
    pub initialization: Option<Arc<Initialization>>,
}

/// A graph with its places in the sources.
pub struct LocatedGraph {
    pub graph: Graph,
    pub nodes: Vec<Option<FileRange>>,
    pub edges: Vec<Option<FileRange>>,
    pub texts: Compiled,
}

impl Inspector {
    pub(super) fn new(project: Arc<Project>, store: Arc<Store>) -> Inspector {
        let machines = project.programs.iter().map(|_| OnceLock::new()).collect();
        Inspector(Arc::new(Shared { project, store, machines, initializations: DashMap::new() }))
    }

    pub fn is(&self, other: &Inspector) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn project(&self) -> &Project {
        &self.0.project
    }

    /// `None` for the JDK's classes. Unless it `may_run`, no initializer is run for the answer.
    pub fn glance(&self, cursor: &Cursor, may_run: bool) -> Option<Glance> {
        let program = self.program_of(&cursor.source)?;
        let look = |initializers: &Initializers| {
            let vm = initializers.vm;
            let (Symbol { class: name, field }, bytes) =
                Scope { vm, source: &cursor.source }.symbol_at(cursor.offset)?;
            let class = load(vm, &name).map(|class| vm.class(class));
            if class.is_some_and(|class| class.is_jdk()) {
                return None;
            }
            let home = class.filter(|class| !class.own).map(|class| {
                let dependency = vm.declaration_of(class.origin).and_then(|entry| entry.dependency.as_ref());
                let declared =
                    dependency.map(|it| format!(" ({}, scope {})", it.coordinates(), it.scope)).unwrap_or_default();
                format!("{}{declared}, by the loader '{}'", origin_name(vm, class.origin), vm.loader(class.loader).name)
            });
            let initialization = self.initialization(initializers, program, &name, may_run);
            Some(Glance { bytes, field, load: Explanation::brief(vm, &name), home, initialization })
        };
        self.with(program, look).ok()?
    }

    /// Does ahead of time what a glance into this file would take long over.
    pub fn warm(&self, source: &Source) -> Option<()> {
        let program = self.program_of(source)?;
        let warm = |initializers: &Initializers| {
            let (vm, scope) = (initializers.vm, Scope { vm: initializers.vm, source });
            vm.compile_class_path();
            let declared =
                source.declared_types().into_iter().filter_map(|(_, bytes)| scope.enclosing(bytes.start).pop());
            let declared: Vec<ClassId> = declared.take(MOST_WARMED).filter_map(|name| load(vm, &name)).collect();
            let used = declared
                .iter()
                .flat_map(|&class| vm.class(class).file.pool.classes())
                .filter_map(|name| load(vm, name));
            let own = declared.iter().copied().chain(used).map(|class| vm.class(class)).filter(|class| class.own);
            own.take(MOST_WARMED).for_each(|class| drop(self.initialization(initializers, program, &class.name, true)));
        };
        self.with(program, warm).ok()
    }

    pub fn explain(&self, query: &Query) -> Result<Option<Explanation>> {
        self.ask(query, |initializers, name| Some(Explanation::full(initializers.vm, name)))
    }

    pub fn graph(&self, query: &Query) -> Result<Option<LocatedGraph>> {
        self.ask(query, |initializers, name| {
            let (graph, texts) = (Graph::of(initializers, load(initializers.vm, name)?), Compiled::default());
            let sources = Sources::new(initializers.vm.program, &texts);
            let locate = |place: Option<&Place>| sources.locate(place?);
            let nodes = graph.nodes.iter().map(|node| locate(Some(&node.declaration))).collect();
            let edges = graph.edges.iter().map(|edge| locate(edge.place.as_ref())).collect();
            Some(LocatedGraph { graph, nodes, edges, texts })
        })
    }

    /// Asks the first program that knows the class. `answer` gets its internal name.
    fn ask<T>(&self, query: &Query, answer: impl Fn(&Initializers, &str) -> Option<T>) -> Result<Option<T>> {
        let programs: Vec<usize> = match query {
            Query::Named(_) => (0..self.0.machines.len()).collect(),
            Query::At(cursor) => self.program_of(&cursor.source).into_iter().collect(),
        };
        let ask = |initializers: &Initializers| -> Result<Option<T>> {
            let vm = initializers.vm;
            let name = match query {
                Query::Named(typed) => Some(class_named(vm, typed)?).filter(|name| exists(vm, name)),
                Query::At(Cursor { source, offset }) => {
                    let scope = Scope { vm, source };
                    let first = || scope.enclosing(source.declared_types().first()?.1.start).pop();
                    let named = scope.symbol_at(*offset).map(|(symbol, _)| symbol.class);
                    let around = || scope.enclosing(*offset).into_iter().rfind(|name| exists(vm, name));
                    named.or_else(around).or_else(first)
                }
            };
            Ok(name.and_then(|name| answer(initializers, &name)))
        };
        programs.into_iter().find_map(|program| self.with(program, ask).flatten().transpose()).transpose()
    }

    /// The first program that has this source, and else the first of all.
    fn program_of(&self, source: &Source) -> Option<usize> {
        let holds = |program: &Program| {
            let mut roots = program.source_roots.iter().filter_map(|root| dunce::canonicalize(root).ok());
            roots.any(|root| source.text.path.starts_with(root))
        };
        let programs = &self.project().programs;
        programs.iter().position(holds).or((!programs.is_empty()).then_some(0))
    }

    fn with<T>(&self, program: usize, work: impl FnOnce(&Initializers) -> T) -> Result<T> {
        static NEVER: AtomicBool = AtomicBool::new(false);
        let Shared { project, store, machines, .. } = &*self.0;
        let machine = machines[program].get_or_init(|| {
            let vm = OwnedVm::try_new((project.clone(), store.clone()), |(project, store)| {
                Vm::new(&project.programs[program], store, &NEVER)
            });
            Ok(Machine::new(vm.map_err(|error| format!("{error:#}"))?, |vm| Initializers::new(vm.borrow_dependent())))
        });
        let machine = machine.as_ref().map_err(|why| anyhow!("{why}"))?;
        let answer = machine.with_dependent(|_, initializers| (work(initializers), initializers.vm.completeness()));
        store.close_files();
        answer.1.map(|()| answer.0)
    }

    fn initialization(
        &self,
        initializers: &Initializers,
        program: usize,
        name: &str,
        may_run: bool,
    ) -> Option<Arc<Initialization>> {
        let key = (program, name.to_owned());
        if let Some(known) = self.0.initializations.get(&key) {
            return Some(known.clone());
        }
        let class = load(initializers.vm, name).filter(|_| may_run)?;
        let initialization = Arc::new(Initialization::of(initializers, class, &[]));
        self.0.initializations.insert(key, initialization.clone());
        Some(initialization)
    }
}
