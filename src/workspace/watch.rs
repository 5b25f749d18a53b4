//! Tells when the files of a project may have changed.
//!
//! An event is only a hint: a pass lists the files for itself. So all that matters is that some
//! event follows every change, also when a watched folder is deleted and made again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use notify::event::{CreateKind, ModifyKind};
use notify::{Config, ErrorKind, Event, EventKind, EventKindMask, PollWatcher, RecommendedWatcher, RecursiveMode};
use notify::{Watcher as Backend, WatcherKind};

use crate::project::files::is_source;

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// What has changed. A file that is several of these counts as the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// The classes may now be older than their sources.
    Sources,
    /// Classes, resources or jars.
    Outputs,
    /// The project must be read again.
    Project,
}

/// How much of what lies below a path matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    File,
    /// The jars directly in it, as for `lib/*`.
    Jars,
    /// The source files below it.
    Sources,
    Tree,
}

/// It need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub path: PathBuf,
    pub extent: Extent,
    pub change: Change,
}

pub struct Watcher {
    shared: Arc<Shared>,
    backend: Option<Box<dyn Backend + Send>>,
    kind: WatcherKind,
    watched: BTreeMap<PathBuf, RecursiveMode>,
}

/// What the backend's thread sees.
struct Shared {
    targets: RwLock<BTreeSet<Target>>,
    /// A watched folder came or went, or events were lost.
    disturbed: AtomicBool,
    /// The system has no watches left.
    exhausted: AtomicBool,
    report: Box<dyn Fn(Change) + Send + Sync>,
}

impl Watcher {
    pub fn new(report: impl Fn(Change) + Send + Sync + 'static) -> Watcher {
        let (targets, disturbed, exhausted) = Default::default();
        let shared = Arc::new(Shared { targets, disturbed, exhausted, report: Box::new(report) });
        Watcher { shared, backend: None, kind: RecommendedWatcher::kind(), watched: BTreeMap::new() }
    }

    /// Whether it polls because the system refused to watch.
    pub fn is_exhausted(&self) -> bool {
        self.shared.exhausted.load(Ordering::Relaxed)
    }

    /// Watches these and no others. Call it before each reading of the files, so that nothing falls between.
    pub fn watch(&mut self, root: &Path, mut targets: BTreeSet<Target>, poll: bool) -> notify::Result<()> {
        // What lies behind a link changes with no event beside the link.
        let real = |target: &Target| Some(Target { path: target.path.canonicalize().ok()?, ..*target });
        targets.extend(targets.iter().filter_map(real).collect::<Vec<_>>());
        self.shared.targets.write().unwrap_or_else(PoisonError::into_inner).clone_from(&targets);

        // A folder that is made between the look and the watch on its parent raises no event.
        let mut folders = folders_to_watch(root, &targets);
        loop {
            self.apply_any(&folders, poll)?;
            folders = folders_to_watch(root, &targets);
            if folders == self.watched {
                return Ok(());
            }
        }
    }

    fn apply_any(&mut self, folders: &BTreeMap<PathBuf, RecursiveMode>, poll: bool) -> notify::Result<()> {
        if !poll && !self.is_exhausted() {
            if self.apply::<RecommendedWatcher>(folders).is_ok() {
                return Ok(());
            }
            self.shared.exhausted.store(true, Ordering::Relaxed);
        }
        self.apply::<PollWatcher>(folders)
    }

    fn apply<B: Backend + Send + 'static>(&mut self, folders: &BTreeMap<PathBuf, RecursiveMode>) -> notify::Result<()> {
        let backend = match self.backend.take().filter(|_| self.kind == B::kind()) {
            Some(backend) => backend,
            None => {
                self.watched.clear();
                let shared = self.shared.clone();
                // Without the mask, our own reading would raise events.
                let config = Config::default().with_event_kinds(EventKindMask::CORE).with_poll_interval(POLL_INTERVAL);
                Box::new(B::new(move |event| shared.receive(event), config)?)
            }
        };
        self.kind = B::kind();
        let backend = self.backend.insert(backend);

        for gone in self.watched.keys().filter(|folder| !folders.contains_key(*folder)) {
            // A deleted folder has lost its watch already.
            let _ = backend.unwatch(gone);
        }
        let disturbed = self.shared.disturbed.swap(false, Ordering::Relaxed);
        for (folder, &mode) in
            folders.iter().filter(|(folder, mode)| disturbed || self.watched.get(*folder) != Some(mode))
        {
            // A folder that has just gone raises an event in its parent, and a pass reports one that cannot be read.
            match backend.watch(folder, mode) {
                Err(error) if !matches!(error.kind, ErrorKind::PathNotFound | ErrorKind::Io(_)) => return Err(error),
                _ => {}
            }
        }
        self.watched.clone_from(folders);
        Ok(())
    }
}

/// A watch dies with its file or folder, so each target is watched through its nearest existing
/// ancestor too, and through all of them up to the root, as any of those may be moved away.
fn folders_to_watch(root: &Path, targets: &BTreeSet<Target>) -> BTreeMap<PathBuf, RecursiveMode> {
    let mut folders = BTreeMap::new();
    for target in targets {
        if target.extent != Extent::File && target.path.is_dir() {
            let mode = folders.entry(target.path.clone()).or_insert(RecursiveMode::NonRecursive);
            if target.extent != Extent::Jars {
                *mode = RecursiveMode::Recursive;
            }
        }
        for ancestor in target.path.ancestors().skip(1) {
            if folders.contains_key(ancestor) {
                break;
            }
            if ancestor.is_dir() {
                folders.insert(ancestor.to_owned(), RecursiveMode::NonRecursive);
                if ancestor == root || !ancestor.starts_with(root) {
                    break;
                }
            }
        }
    }
    folders
}

impl Shared {
    fn receive(&self, event: notify::Result<Event>) {
        let change = match event {
            Ok(event) if event.need_rescan() => {
                self.disturbed.store(true, Ordering::Relaxed);
                Some(Change::Project)
            }
            Ok(event) => event.paths.iter().filter_map(|path| self.classify(path, event.kind)).max(),
            Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => {
                self.exhausted.store(true, Ordering::Relaxed);
                Some(Change::Outputs)
            }
            // The poller reports each file that a build deletes under it.
            Err(_) => None,
        };
        change.into_iter().for_each(&self.report);
    }

    fn classify(&self, path: &Path, kind: EventKind) -> Option<Change> {
        let came_or_went =
            matches!(kind, EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        let targets = self.targets.read().unwrap_or_else(PoisonError::into_inner);
        // In the set's order, the targets at or below a path stand together.
        let below = |path: &Path| {
            let first = Target { path: path.to_owned(), extent: Extent::File, change: Change::Sources };
            targets.range(first..)
        };
        let mut change = None;
        for target in below(path).take_while(|target| target.path.starts_with(path)) {
            let is_the_file = target.extent == Extent::File && target.path == path;
            if came_or_went && !is_the_file {
                self.disturbed.store(true, Ordering::Relaxed);
            }
            change = change.max((came_or_went || is_the_file).then_some(target.change));
        }
        for (depth, ancestor) in path.ancestors().enumerate().skip(1) {
            let holders = below(ancestor).take_while(|target| target.path == ancestor);
            change = change.max(holders.filter(|target| target.holds(path, depth)).map(|target| target.change).max());
        }
        // The backend watches a new folder only after it has told us, which may be after we have listed it.
        if change.is_some() && kind == EventKind::Create(CreateKind::Folder) {
            self.disturbed.store(true, Ordering::Relaxed);
        }
        change
    }
}

impl Target {
    /// Whether a file this many levels below the target matters to it.
    fn holds(&self, file: &Path, depth: usize) -> bool {
        let has_suffix = |suffix: &str| file.extension().is_some_and(|it| it.eq_ignore_ascii_case(suffix));
        match self.extent {
            Extent::File => false,
            Extent::Jars => depth == 1 && has_suffix("jar"),
            // An editor's swap files, `.git` and a program's log change all the time.
            _ if file.iter().rev().take(depth).any(|name| name.as_encoded_bytes().starts_with(b".")) => false,
            Extent::Sources => is_source(file),
            Extent::Tree => !has_suffix("log"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::mpsc::channel;

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(60);

    /// A system that has no watches left.
    struct Refusing;

    impl Backend for Refusing {
        fn new<F: notify::EventHandler>(_: F, _: Config) -> notify::Result<Self> {
            Ok(Refusing)
        }

        fn watch(&mut self, _: &Path, _: RecursiveMode) -> notify::Result<()> {
            Err(notify::Error::new(ErrorKind::MaxFilesWatch))
        }

        fn unwatch(&mut self, _: &Path) -> notify::Result<()> {
            Ok(())
        }

        fn kind() -> WatcherKind {
            WatcherKind::NullWatcher
        }
    }

    #[test]
    fn polls_when_the_system_has_no_watches_left() {
        let root = tempfile::tempdir().unwrap();
        let classes = root.path().join("target/classes");
        fs::create_dir_all(&classes).unwrap();
        let (sender, changes) = channel();
        let mut watcher = Watcher::new(move |change| sender.send(change).unwrap_or_default());
        watcher.backend = Some(Box::new(Refusing));

        let target = Target { path: classes.clone(), extent: Extent::Tree, change: Change::Outputs };
        watcher.watch(root.path(), [target].into(), false).unwrap();
        assert!(watcher.is_exhausted());
        fs::write(classes.join("A.class"), "").unwrap();
        assert_eq!(changes.recv_timeout(PATIENCE), Ok(Change::Outputs));
    }
}
