//! The requests that ask about programs and classes. They are answered off the thread that serves the editor.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{Hover, HoverContents, TextDocumentPositionParams};

use super::editor::Editor;
use super::files::path_of;
use super::server::{Server, failed};
use super::{hover, programs};
use crate::project::FileRange;
use crate::project::files::is_source;
use crate::report::{Compiled, printable};
use crate::workspace::{Cursor, Inspector, LocatedGraph, Query};

/// How long a hover waits for an initializer to be run: while a pass has the cores, and else.
const BUSY_PATIENCE: Duration = Duration::from_millis(8);
const IDLE_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected `class`, or `textDocument` and `position`")]
pub enum ClassParams {
    Named { class: String },
    At(TextDocumentPositionParams),
}

impl Server {
    pub async fn programs(&self) -> Result<Value> {
        let (editor, texts) = (self.editor(), Compiled::default());
        let view = editor.files.view(&texts);
        let known = editor.projects.values().filter_map(|it| Some((&it.status.as_ref()?.root, it.inspector.as_ref()?)));
        let all = known.flat_map(|(root, inspector)| inspector.project().programs.iter().map(move |it| (root, it)));
        Ok(all.map(|(root, program)| programs::describe(root, program, &view)).collect())
    }

    pub async fn explain(&self, params: ClassParams) -> Result<Option<Value>> {
        let explanation = self.ask(params, Inspector::explain).await?;
        Ok(explanation.map(|it| json!({ "class": it.class, "text": it.to_string() })))
    }

    pub async fn graph(&self, params: ClassParams) -> Result<Option<Value>> {
        let Some(LocatedGraph { graph, nodes, edges, texts }) = self.ask(params, Inspector::graph).await? else {
            return Ok(None);
        };
        let editor = self.editor();
        let view = editor.files.view(&texts);
        let location = |range: &Option<FileRange>| view.location(range.as_ref()?);
        let name = |node: usize| printable(&graph.nodes[node].class);
        let nodes = graph.nodes.iter().zip(&nodes).map(|(node, range)| {
            let throws = node.throws.as_ref().map(|it| printable(&it.cause.as_deref().unwrap_or(it).to_string()).into_owned());
            json!({ "class": printable(&node.class), "own": node.own, "throws": throws, "inCycle": node.in_cycle, "location": location(range) })
        });
        let edges = graph.edges.iter().zip(&edges).map(|(edge, range)| {
            let (from, to, label) = (name(edge.from), name(edge.to), printable(&edge.why));
            json!({ "from": from, "to": to, "label": label, "inCycle": edge.in_cycle, "location": location(range) })
        });
        Ok(Some(json!({ "class": name(0), "nodes": nodes.collect::<Value>(), "edges": edges.collect::<Value>() })))
    }

    async fn ask<T: Send + 'static>(
        &self,
        params: ClassParams,
        question: fn(&Inspector, &Query) -> anyhow::Result<Option<T>>,
    ) -> Result<Option<T>> {
        let (query, inspectors): (_, Vec<Inspector>) = {
            let editor = self.editor();
            match params {
                ClassParams::Named { class } => {
                    (Query::Named(class), editor.projects.values().filter_map(|it| it.inspector.clone()).collect())
                }
                ClassParams::At(place) => {
                    let Some((path, cursor)) = cursor(&editor, &place) else { return Ok(None) };
                    (
                        Query::At(cursor),
                        editor.project_of(&path).and_then(|(_, it)| it.inspector.clone()).into_iter().collect(),
                    )
                }
            }
        };
        let answer =
            spawn_blocking(move || inspectors.iter().find_map(|it| question(it, &query).transpose()).transpose());
        answer.await.map_err(|_| Error::internal_error())?.map_err(|error| failed(&printable(&format!("{error:#}"))))
    }

    pub async fn glance(&self, place: &TextDocumentPositionParams) -> Option<Hover> {
        let (cursor, inspector, patience, encoding, markdown) = {
            let editor = self.editor();
            let (path, cursor) = cursor(&editor, place)?;
            let (_, project) = editor.project_of(&path)?;
            let inspector = project.warmed.as_ref().filter(|_| project.is_busy()).or(project.inspector.as_ref())?;
            let patience = if project.is_busy() { BUSY_PATIENCE } else { IDLE_PATIENCE };
            (cursor, inspector.clone(), patience, editor.files.encoding, editor.abilities.markdown)
        };
        let look = |may_run| {
            let (inspector, cursor) = (inspector.clone(), cursor.clone());
            spawn_blocking(move || inspector.glance(&cursor, may_run))
        };
        // One that runs out of time goes on, so the next hover finds its answer.
        let glance = match timeout(patience, look(true)).await {
            Ok(glance) => glance,
            Err(_) => look(false).await,
        };
        let glance = glance.ok()??;
        let range = encoding.range(&cursor.source.text, glance.bytes.clone());
        Some(Hover { contents: HoverContents::Markup(hover::content(&glance, markdown)?), range: Some(range) })
    }

    /// Readies a project's newest inspector for its open files, one at a time, until a newer one comes.
    pub async fn warm(self, root: PathBuf) -> Option<()> {
        let (inspector, sources) = {
            let editor = self.editor();
            let open = editor.files.open.iter().filter(|(path, _)| path.starts_with(&root) && is_source(path));
            (editor.projects.get(&root)?.inspector.clone()?, open.map(|(_, it)| it.source.clone()).collect::<Vec<_>>())
        };
        for source in sources {
            self.editor().projects.get(&root)?.inspector.as_ref().filter(|newest| newest.is(&inspector))?;
            let inspector = inspector.clone();
            spawn_blocking(move || inspector.warm(&source)).await.ok()?;
        }
        self.editor().projects.get_mut(&root)?.warmed = Some(inspector);
        Some(())
    }
}

fn cursor(editor: &Editor, place: &TextDocumentPositionParams) -> Option<(PathBuf, Cursor)> {
    let path = path_of(&place.text_document.uri).filter(|path| is_source(path))?;
    let source = editor.files.source(&path);
    Some((path, Cursor { offset: editor.files.encoding.offset(&source.text, place.position), source }))
}
