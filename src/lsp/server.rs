//! The handlers of LSP's messages.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Notify, mpsc};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use super::actions;
use super::editor::{Editor, News};
use super::files::{Document, Encoding, path_of};
use super::messages::{Abilities, BUILD, CHECK, TRUST};
use super::outbox::{Outbox, for_pop_up};
use crate::project::files::{is_build_file, is_source};
use crate::workspace::{State, Trust, Update, trust};

/// How often to look for the editor's process. Mostly the end of the input tells sooner.
const HEARTBEAT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Server {
    client: Client,
    editor: Arc<Mutex<Editor>>,
    orphaned: Arc<Notify>,
}

impl Server {
    pub fn new(client: Client) -> Server {
        let (sender, news) = mpsc::unbounded_channel();
        let editor = Arc::new(Mutex::new(Editor::new(Outbox::new(client.clone()), sender)));
        let server = Server { client, editor, orphaned: Arc::default() };
        tokio::spawn(server.clone().relay(news));
        server
    }

    pub fn editor(&self) -> MutexGuard<'_, Editor> {
        self.editor.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn editor_has_died(&self) {
        self.orphaned.notified().await;
    }

    async fn relay(self, mut news: mpsc::UnboundedReceiver<News>) {
        while let Some(item) = news.recv().await {
            let (mut editor, has_programs) = (self.editor(), matches!(item.1, Update::Programs(_)));
            let Some(root) = editor.receive(item) else { continue };
            if has_programs {
                tokio::spawn(self.clone().warm(root.clone()));
            }
            let may_ask = editor.trust_in(&root) == Trust::Stored;
            let Some(project) = editor.projects.get_mut(&root) else { continue };
            let needs_trust = project.status.as_ref().is_some_and(|status| status.state == State::NotTrusted);
            if may_ask && needs_trust && !std::mem::replace(&mut project.has_asked_for_trust, true) {
                tokio::spawn(self.clone().ask_for_trust(root));
            }
        }
    }

    async fn ask_for_trust(self, root: PathBuf) {
        let question = format!("Let dryload run the build tool in {}? That runs the project's code.", root.display());
        let choices = ["Trust this folder", "Not now"]
            .map(|title| MessageActionItem { title: title.into(), properties: Default::default() });
        let answer =
            self.client.show_message_request(MessageType::WARNING, for_pop_up(&question), Some(choices.to_vec())).await;
        if answer.is_ok_and(|answer| answer.is_some_and(|it| it.title == choices[0].title))
            && let Err(error) = self.grant_trust(&root)
        {
            self.editor().outbox.show(MessageType::ERROR, &error.message);
        }
    }

    fn grant_trust(&self, root: &Path) -> Result<()> {
        let editor = self.editor();
        if editor.trust == Trust::Denied {
            return Err(failed("the editor does not trust this workspace"));
        }
        trust::grant(root).map_err(|error| failed(&format!("{error:#}")))?;
        editor.projects.get(root).inspect(|project| project.session.check());
        Ok(())
    }

    fn set_text(&self, uri: Url, version: i32, text: &str) -> Option<PathBuf> {
        let (mut editor, path) = (self.editor(), path_of(&uri)?);
        editor.files.open.insert(path.clone(), Document::new(&path, uri, version, text));
        editor.publish([path.clone()].into());
        Some(path)
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let mut editor = self.editor();
        let offered = params.capabilities.general.as_ref().and_then(|it| it.position_encodings.as_deref());
        editor.files.encoding = Encoding::choose(offered.unwrap_or_default());
        editor.abilities = Abilities::of(&params.capabilities);
        let options = params.initialization_options.unwrap_or_default();
        editor.trust =
            options["trusted"].as_bool().map_or(Trust::Stored, |yes| if yes { Trust::Granted } else { Trust::Denied });
        editor.configure(&options);
        let folders: Vec<Url> = params.workspace_folders.into_iter().flatten().map(|folder| folder.uri).collect();
        folders
            .iter()
            .chain(params.root_uri.iter().filter(|_| folders.is_empty()))
            .for_each(|uri| editor.add_folder(uri));

        // From inside a container, the editor's process cannot be seen at all.
        if let Some(process) = params.process_id.filter(|&process| is_alive(process)) {
            let orphaned = self.orphaned.clone();
            tokio::spawn(async move {
                while is_alive(process) {
                    tokio::time::sleep(HEARTBEAT).await;
                }
                orphaned.notify_one();
            });
        }
        let server_info = ServerInfo { name: "dryload".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        Ok(InitializeResult { capabilities: capabilities(editor.files.encoding), server_info: Some(server_info) })
    }

    async fn initialized(&self, _: InitializedParams) {
        self.editor().find_projects();
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.editor().configure(&params.settings);
        // A client may say only that something has changed.
        if params.settings.is_null() && self.editor().abilities.configuration {
            let server = self.clone();
            tokio::spawn(async move {
                let section = ConfigurationItem { scope_uri: None, section: Some("dryload".into()) };
                let answers = server.client.configuration(vec![section]).await.unwrap_or_default();
                answers.iter().for_each(|settings| server.editor().configure(settings));
            });
        }
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let mut editor = self.editor();
        params.event.added.iter().for_each(|folder| editor.add_folder(&folder.uri));
        params.event.removed.iter().for_each(|folder| editor.remove_folder(&folder.uri));
        editor.find_projects();
    }

    async fn did_open(&self, DidOpenTextDocumentParams { text_document: document }: DidOpenTextDocumentParams) {
        if let Some(path) = self.set_text(document.uri, document.version, &document.text) {
            let mut editor = self.editor();
            editor.adopt(&path);
            editor.project_of(&path).map(|(root, _)| tokio::spawn(self.clone().warm(root.clone())));
        }
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let (document, encoding) = (params.text_document, self.editor().files.encoding);
        for change in params.content_changes {
            // We ask for whole texts, but a part costs little to take.
            let known = path_of(&document.uri).and_then(|path| self.editor().files.open.get(&path).cloned());
            let text = change.range.zip(known).map(|(range, known)| {
                let text = &known.source.text;
                let [start, end] = [range.start, range.end].map(|position| encoding.offset(text, position));
                [&text.content[..start], &change.text, &text.content[end.max(start)..]].concat()
            });
            self.set_text(document.uri.clone(), document.version, &text.unwrap_or(change.text));
        }
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        let Some(path) = path_of(&params.text_document.uri) else { return };
        let mut editor = self.editor();
        editor.adopt(&path);
        let Some((_, project)) = editor.project_of(&path) else { return };
        // A build file that was broken from the start may be one that nothing watches.
        if is_build_file(&path) {
            project.session.check();
        }
        if editor.settings.build_on_save && (is_source(&path) || is_build_file(&path)) {
            project.session.build();
        }
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        let Some(path) = path_of(&params.text_document.uri) else { return };
        let mut editor = self.editor();
        editor.files.open.remove(&path);
        editor.publish([path].into());
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        Ok(self.glance(&params.text_document_position_params).await)
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let is_wanted = params.context.only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX));
        let Some(path) = path_of(&params.text_document.uri).filter(|_| is_wanted) else { return Ok(None) };
        let editor = self.editor();
        let fixes = editor.projects.values().flat_map(|project| {
            let view = editor.files.view(&project.marks.snapshot.texts);
            actions::quick_fixes(&project.marks, &path, params.range, &view, editor.abilities)
        });
        Ok(Some(fixes.map(CodeActionOrCommand::CodeAction).collect()))
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let roots: Vec<PathBuf> = match params.arguments.first() {
            None => self.editor().projects.keys().cloned().collect(),
            Some(uri) => {
                let path = uri.as_str().and_then(|uri| path_of(&uri.parse().ok()?));
                let root = path.and_then(|path| self.editor().project_of(&path).map(|(root, _)| root.clone()));
                vec![root.ok_or_else(|| Error::invalid_params("the argument is not the URI of a file in a project"))?]
            }
        };
        match &*params.command {
            CHECK => {
                let mut editor = self.editor();
                roots.iter().filter_map(|root| editor.projects.get(root)).for_each(|project| project.session.check());
                editor.find_projects();
            }
            BUILD => {
                let editor = self.editor();
                roots.iter().filter_map(|root| editor.projects.get(root)).for_each(|project| project.session.build());
            }
            TRUST => roots.iter().try_for_each(|root| self.grant_trust(root))?,
            other => return Err(Error::invalid_params(format!("there is no command {other}"))),
        }
        Ok(None)
    }
}

fn capabilities(encoding: Encoding) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(true.into()),
        ..Default::default()
    };
    let actions = CodeActionOptions { code_action_kinds: Some(vec![CodeActionKind::QUICKFIX]), ..Default::default() };
    let commands =
        ExecuteCommandOptions { commands: [CHECK, BUILD, TRUST].map(String::from).into(), ..Default::default() };
    let folders =
        WorkspaceFoldersServerCapabilities { supported: Some(true), change_notifications: Some(OneOf::Left(true)) };
    ServerCapabilities {
        position_encoding: Some(encoding.kind()),
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        code_action_provider: Some(actions.into()),
        execute_command_provider: Some(commands),
        workspace: Some(WorkspaceServerCapabilities { workspace_folders: Some(folders), file_operations: None }),
        ..Default::default()
    }
}

/// LSP's `RequestFailed`.
pub fn failed(why: &str) -> Error {
    Error { code: (-32803).into(), message: why.to_owned().into(), data: None }
}

#[cfg(unix)]
fn is_alive(process: u32) -> bool {
    use rustix::process::{Pid, test_kill_process};
    i32::try_from(process).ok().and_then(Pid::from_raw).is_some_and(|process| test_kill_process(process).is_ok())
}

/// Here only the end of the input tells that the editor has gone.
#[cfg(not(unix))]
fn is_alive(_: u32) -> bool {
    false
}
