//! What one editor has open and is being shown, and the session of each of its projects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{Diagnostic, MessageType, PublishDiagnosticsParams, Url};

use super::diagnostics::{self, Marks, printable_lines};
use super::files::Files;
use super::messages::{Abilities, Settings, Status};
use super::outbox::Outbox;
use crate::project::files::{main_build_file, real};
use crate::project::search::roots_in;
use crate::project::{self, SETTINGS_FILE};
use crate::report::Compiled;
use crate::rules::Severity;
use crate::workspace::{Inspector, Session, Setup, State, Trust, Update};

/// A folder's further projects start when one of their files is opened, as each may start a build tool.
const PROJECTS_STARTED_UNASKED: usize = 8;
/// A check that is over sooner shows no progress, unless it is the first.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);

/// An update, with the number of the project whose session sent it.
pub type News = (u64, Update);

pub struct Editor {
    pub files: Files,
    pub abilities: Abilities,
    pub settings: Settings,
    /// What the editor said of its workspace folders.
    pub trust: Trust,
    /// By real root.
    pub projects: BTreeMap<PathBuf, Project>,
    pub outbox: Outbox,
    published: BTreeMap<PathBuf, (Url, Vec<Diagnostic>)>,
    news: mpsc::UnboundedSender<News>,
    started: u64,
}

pub struct Project {
    number: u64,
    pub session: Session,
    pub marks: Marks,
    pub inspector: Option<Inspector>,
    /// The last one that was made ready for the open files.
    pub warmed: Option<Inspector>,
    pub status: Option<Status>,
    /// Why it could not be checked. This stands until a later round has ended.
    failure: Option<String>,
    progress: Option<watch::Sender<String>>,
    last_shown: Option<String>,
    pub has_asked_for_trust: bool,
}

impl Project {
    pub fn is_busy(&self) -> bool {
        self.status.as_ref().is_none_or(|it| matches!(it.state, State::Reading | State::Building | State::Checking))
    }
}

impl Editor {
    pub fn new(outbox: Outbox, news: mpsc::UnboundedSender<News>) -> Editor {
        let (files, abilities, settings, trust, projects, published, started) = Default::default();
        Editor { files, abilities, settings, trust, projects, outbox, published, news, started }
    }

    /// Starts a session for each project in the workspace folders that has none.
    pub fn find_projects(&mut self) {
        for (folder, _) in self.files.folders.clone() {
            let roots = roots_in(&folder);
            if roots.len() > PROJECTS_STARTED_UNASKED {
                let note = format!(
                    "{} holds {} projects. Most start when a file of theirs is opened.",
                    folder.display(),
                    roots.len()
                );
                self.outbox.log(MessageType::INFO, &note);
            }
            // Its session says that there is no project, and sees one being made.
            let placeholder =
                (roots.is_empty() && !self.projects.keys().any(|root| root.starts_with(&folder))).then_some(folder);
            roots.into_iter().take(PROJECTS_STARTED_UNASKED).chain(placeholder).for_each(|root| self.start(root));
        }
    }

    /// Starts a session for the project that a file belongs to, if it has none.
    pub fn adopt(&mut self, file: &Path) {
        if self.project_of(file).is_some_and(|(root, _)| main_build_file(root).is_some()) {
            return;
        }
        let is_ours = |folder: &&Path| self.files.folders.is_empty() || self.is_in_workspace(folder);
        let mut roots = file.ancestors().filter(is_ours).filter(|folder| main_build_file(folder).is_some());
        let root = if self.files.folders.is_empty() { roots.next() } else { roots.last() };
        root.map(Path::to_owned).into_iter().for_each(|root| self.start(root));
    }

    pub fn project_of(&self, file: &Path) -> Option<(&PathBuf, &Project)> {
        file.ancestors().find_map(|root| self.projects.get_key_value(root))
    }

    fn is_in_workspace(&self, path: &Path) -> bool {
        self.files.folders.iter().any(|(folder, _)| path.starts_with(folder))
    }

    fn start(&mut self, root: PathBuf) {
        if self.projects.contains_key(&root) {
            return;
        }
        self.close(|other| root.starts_with(other) && main_build_file(other).is_none());
        self.started += 1;
        let (number, news) = (self.started, self.news.clone());
        let session = Session::start(self.setup(&root), move |update| drop(news.send((number, update))));
        let (marks, inspector, warmed, status, failure, progress, last_shown, has_asked_for_trust) = Default::default();
        let project = Project {
            number,
            session,
            marks,
            inspector,
            warmed,
            status,
            failure,
            progress,
            last_shown,
            has_asked_for_trust,
        };
        self.projects.insert(root, project);
    }

    /// The editor's trust does not reach beyond its folders.
    pub fn trust_in(&self, root: &Path) -> Trust {
        if self.trust == Trust::Granted && !self.is_in_workspace(root) { Trust::Stored } else { self.trust }
    }

    fn setup(&self, root: &Path) -> Setup {
        let Settings { tests, all, poll, ref jdk, .. } = self.settings;
        let flags = project::Settings { tests, jdk: jdk.as_ref().map(|jdk| root.join(jdk)), ..Default::default() };
        Setup { path: Some(root.to_owned()), flags, trust: self.trust_in(root), all, poll, is_headless: false }
    }

    pub fn configure(&mut self, value: &serde_json::Value) {
        match Settings::parse(value) {
            Some(Ok(settings)) if settings != self.settings => {
                self.settings = settings;
                self.projects.iter().for_each(|(root, project)| project.session.configure(self.setup(root)));
            }
            Some(Err(error)) => {
                self.outbox.show(MessageType::ERROR, &format!("dryload's settings were not changed: {error}"))
            }
            _ => {}
        }
    }

    pub fn add_folder(&mut self, uri: &Url) {
        self.files.folders.extend(uri.to_file_path().ok().map(|given| (real(&given), given)));
    }

    pub fn remove_folder(&mut self, uri: &Url) {
        let Ok(removed) = uri.to_file_path() else { return };
        self.files.folders.retain(|(_, given)| *given != removed);
        let folders = self.files.folders.clone();
        self.close(|root| !folders.iter().any(|(folder, _)| root.starts_with(folder)));
    }

    fn close(&mut self, is_closed: impl Fn(&Path) -> bool) {
        for (_, project) in self.projects.extract_if(.., |root, _| is_closed(root)) {
            let closed =
                |status| Status { state: State::Closed, message: String::new(), errors: 0, warnings: 0, ..status };
            project.status.into_iter().for_each(|status| self.outbox.post::<Status>(closed(status)));
        }
        self.publish_all();
    }

    /// Gives the threads of the sessions that may be running a build tool.
    pub fn stop(&mut self) -> Vec<JoinHandle<()>> {
        std::mem::take(&mut self.projects).into_values().filter_map(|project| project.session.stop()).collect()
    }

    /// Gives the root of the project that the news is of, unless that has been closed meanwhile.
    pub fn receive(&mut self, (number, update): News) -> Option<PathBuf> {
        let (root, project) = self.projects.iter_mut().find(|(_, project)| project.number == number)?;
        let root = root.clone();
        match update {
            Update::Findings(snapshot) => {
                project.marks = Marks::new(*snapshot, &build_file(&root));
                self.publish_all();
            }
            Update::Programs(inspector) => project.inspector = Some(inspector),
            Update::Status(state, message) => self.set_status(&root, state, &message)?,
            Update::Warning(warning) => self.outbox.log(MessageType::WARNING, &warning),
        }
        Some(root)
    }

    fn set_status(&mut self, root: &Path, state: State, message: &str) -> Option<()> {
        let project = self.projects.get_mut(root)?;
        let (errors, warnings) = (project.marks.count(Severity::Error), project.marks.count(Severity::Warning));
        let status = Status { root: self.files.uri(root)?, state, message: printable_lines(message), errors, warnings };
        let earlier = project.status.replace(status.clone());
        if earlier.as_ref() == Some(&status) {
            return Some(());
        }

        if project.is_busy() {
            let delay = if earlier.is_none() { Duration::ZERO } else { PROGRESS_DELAY };
            match &project.progress {
                Some(progress) => drop(progress.send(message.to_owned())),
                None => project.progress = self.abilities.progress.then(|| self.outbox.progress(message, delay)),
            }
        } else {
            project.progress = None;
            let kind = match state {
                State::Failed => Some(MessageType::ERROR),
                State::NotTrusted | State::NotCompiled | State::NoProject => Some(MessageType::WARNING),
                _ => None,
            };
            // Each `clean` brings the same words again.
            if let Some(kind) =
                kind.filter(|_| project.last_shown.replace(message.to_owned()).as_deref() != Some(message))
            {
                self.outbox.log(kind, &format!("{}: {message}", root.display()));
                if !self.abilities.shows_status {
                    self.outbox.show(kind, &format!("dryload cannot check: {message}"));
                }
            }
            let failure = (state == State::Failed).then(|| message.to_owned());
            if std::mem::replace(&mut project.failure, failure.clone()) != failure {
                self.publish_all();
            }
        }
        self.outbox.post::<Status>(status);
        Some(())
    }

    fn publish_all(&mut self) {
        let marked = self.projects.values().flat_map(|project| project.marks.by_file.keys()).cloned();
        let failed =
            self.projects.iter().filter(|(_, it)| it.failure.is_some()).map(|(root, _)| real(&build_file(root)));
        self.publish(marked.chain(failed).chain(self.published.keys().cloned()).collect());
    }

    /// Sends the diagnostics of those of these files for which they have changed.
    pub fn publish(&mut self, files: BTreeSet<PathBuf>) {
        let mut all: BTreeMap<PathBuf, Vec<Diagnostic>> = files.into_iter().map(|file| (file, Vec::new())).collect();
        for (root, project) in &self.projects {
            let view = self.files.view(&project.marks.snapshot.texts);
            for (file, diagnostics) in &mut all {
                diagnostics.extend(project.marks.in_file(file, &view).into_iter().map(|(_, diagnostic)| diagnostic));
            }
            if let Some((why, file)) = project.failure.as_ref().map(|why| (why, build_file(root))) {
                let failure = diagnostics::failure(why, &file, &self.files.view(&Compiled::default()));
                all.entry(real(&file)).and_modify(|diagnostics| diagnostics.extend(failure));
            }
        }
        for (file, mut diagnostics) in all {
            // A module that is a workspace folder too is checked twice.
            let mut seen = BTreeSet::new();
            diagnostics.retain(|it| seen.insert((it.range.start, it.range.end, it.message.clone())));
            let Some(uri) = self.files.uri(&file) else { continue };
            let version = self.files.open.get(&file).map(|document| document.version);
            let post = |uri, diagnostics, version| {
                self.outbox.post::<PublishDiagnostics>(PublishDiagnosticsParams { uri, diagnostics, version })
            };
            let mut shown = Vec::new();
            match self.published.remove(&file) {
                // The file has been opened through a link.
                Some((old, _)) if old.to_file_path() != uri.to_file_path() => post(old, Vec::new(), None),
                Some((_, diagnostics)) => shown = diagnostics,
                None => {}
            }
            if shown != diagnostics {
                post(uri.clone(), diagnostics.clone(), version);
            }
            self.published.extend((!diagnostics.is_empty()).then_some((file, (uri, diagnostics))));
        }
    }
}

fn build_file(root: &Path) -> PathBuf {
    main_build_file(root).unwrap_or_else(|| root.join(SETTINGS_FILE))
}
