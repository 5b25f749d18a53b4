//! One simulated JVM: JVMS 25 chapter 5, as HotSpot implements it.
//!
//! It is as lazy as the real one, and any number of threads may ask it at once. Each answer is a
//! function of the class path alone, never of who asked first. Ids do depend on that, so nothing
//! that reaches a report may be ordered by id.

mod class;
pub mod init;
pub mod link;
pub mod load;
mod sweep;
mod thrown;
mod wording;

pub use class::{Class, ClassId, Field, FieldId, MemberId, Method, MethodId, Site};
pub use sweep::{Outcome, Verdict};
pub use thrown::{Failure, LambdaFault, Misfit, SecurityFault, SupertypeFault, Thrown};
pub use wording::Throwable;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Result, bail};
use dashmap::DashMap;
use globset::{Glob, GlobSet};
use rustc_hash::FxBuildHasher;

use crate::classfile::{Flags, NameAndType};
use crate::classpath::{ClassPath, Jdk, Store};
use crate::project::Program;
use load::{Elsewhere, Loader, LoaderId, Modules};

/// The stack that a thread needs to work on a `Vm`: hierarchies are walked by recursion, to a limit.
pub const STACK_BYTES: usize = 256 << 20;

pub struct Vm<'a> {
    pub program: &'a Program,
    pub jdk: Arc<Jdk>,
    pub modules: Modules,
    store: &'a Store,
    loaders: Vec<Loader>,
    classes: boxcar::Vec<Class>,
    supplied: GlobSet,
    compile_class_path: OnceLock<ClassPath>,
    elsewhere: Elsewhere,
    sweep: Option<sweep::Sweep>,
    /// See [`Vm::unproven_methods`].
    unproven: DashMap<ClassId, BTreeSet<u16>, FxBuildHasher>,
    /// What could not be read. While it is not empty, no answer can be trusted.
    troubles: Mutex<BTreeSet<String>>,
    cancelled: &'a AtomicBool,
}

impl<'a> Vm<'a> {
    /// Long work stops early, with an error, once `cancelled` is set.
    pub fn new(program: &'a Program, store: &'a Store, cancelled: &'a AtomicBool) -> Result<Vm<'a>> {
        let (jdk, supplied) = (store.jdk(&program.jdk)?, name_patterns(&program.supplied)?);
        let loaders = load::open_loaders(program, &jdk, store)?;
        Ok(Vm {
            modules: Modules::resolve(program, &jdk, &loaders)?,
            loaders,
            program,
            jdk,
            store,
            classes: boxcar::Vec::new(),
            supplied,
            compile_class_path: OnceLock::new(),
            elsewhere: Elsewhere::default(),
            sweep: None,
            unproven: DashMap::default(),
            troubles: Mutex::default(),
            cancelled,
        })
    }

    #[inline]
    pub fn class(&self, id: ClassId) -> &Class {
        &self.classes[id.index()]
    }

    #[inline]
    pub fn method(&self, id: MethodId) -> Method<'_> {
        self.class(id.class).method(id.index)
    }

    #[inline]
    pub fn field(&self, id: FieldId) -> Field<'_> {
        self.class(id.class).field(id.index)
    }

    pub fn member(&self, id: MemberId) -> (NameAndType<'_>, Flags) {
        match id {
            MemberId::Field(field) => (self.field(field).name_and_type(), self.field(field).flags()),
            MemberId::Method(method) => (self.method(method).name_and_type(), self.method(method).flags()),
        }
    }

    pub fn loader(&self, id: LoaderId) -> &Loader {
        &self.loaders[id.index()]
    }

    /// The application loader and those below it.
    pub fn program_loaders(&self) -> impl Iterator<Item = &Loader> {
        self.loaders[LoaderId::APPLICATION.index()..].iter()
    }

    /// Opened when first needed. The places in `Slot::listed` are those of `Program::compile_class_path`.
    pub fn compile_class_path(&self) -> &ClassPath {
        self.compile_class_path.get_or_init(|| {
            let locations: Vec<_> = self.program.compile_class_path.iter().map(|it| it.location.clone()).collect();
            // A pool's thread that waits here would take on other work, which could come back to this lock.
            ClassPath::open_serially(self.store, &locations, self.jdk.release).unwrap_or_else(|error| {
                self.cannot_check(format!("{error:#}"));
                ClassPath::default()
            })
        })
    }

    pub fn store(&self) -> &'a Store {
        self.store
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Records that the check cannot be made, and gives the failure to go on with meanwhile.
    pub fn cannot_check(&self, why: String) -> Failure {
        self.troubles.lock().unwrap_or_else(PoisonError::into_inner).insert(why);
        Thrown::Unknown.into()
    }

    /// `Err` if the answers given so far cannot be trusted.
    pub fn completeness(&self) -> Result<()> {
        match self.troubles.lock().unwrap_or_else(PoisonError::into_inner).first() {
            Some(why) => bail!("{why}"),
            None if self.is_cancelled() => bail!("the check was cancelled"),
            None => Ok(()),
        }
    }
}

/// Compiles patterns over binary names, such as `com.acme.plugins.*`.
pub fn name_patterns(patterns: &[String]) -> Result<GlobSet> {
    let globs = patterns.iter().map(|pattern| Glob::new(pattern)).collect::<Result<Vec<_>, _>>()?;
    Ok(GlobSet::new(globs)?)
}
