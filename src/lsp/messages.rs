//! What dryload adds to LSP, as `protocol.md` describes it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tower_lsp::lsp_types::notification::Notification;
use tower_lsp::lsp_types::{ClientCapabilities, ResourceOperationKind, Url};

use crate::workspace::State;

pub const CHECK: &str = "dryload.check";
pub const BUILD: &str = "dryload.build";
pub const TRUST: &str = "dryload.trust";
/// The client runs this one.
pub const SAVE: &str = "dryload.save";

/// Trust is no setting, as a repository can bring its own settings.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub build_on_save: bool,
    pub tests: bool,
    pub all: bool,
    pub poll: bool,
    pub jdk: Option<PathBuf>,
}

impl Settings {
    /// They may stand under the key `dryload`. `None` if the value says nothing.
    pub fn parse(value: &Value) -> Option<serde_json::Result<Settings>> {
        let fields = value.get("dryload").unwrap_or(value).as_object()?;
        let given = fields.iter().filter(|(_, value)| !value.is_null() && *value != "");
        Some(serde_json::from_value(given.map(|(name, value)| (name.clone(), value.clone())).collect()))
    }
}

/// What the client can do.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub progress: bool,
    pub configuration: bool,
    pub markdown: bool,
    pub creates_files: bool,
    pub shows_status: bool,
    pub saves: bool,
}

impl Abilities {
    pub fn of(client: &ClientCapabilities) -> Abilities {
        let workspace = client.workspace.as_ref();
        let operations = workspace.and_then(|it| it.workspace_edit.as_ref()?.resource_operations.as_ref());
        let hover = client.text_document.as_ref().and_then(|it| it.hover.as_ref()?.content_format.as_ref());
        let has = |name| client.experimental.as_ref().is_some_and(|it| it[name] == true);
        Abilities {
            progress: client.window.as_ref().is_some_and(|it| it.work_done_progress == Some(true)),
            configuration: workspace.is_some_and(|it| it.configuration == Some(true)),
            markdown: hover.is_none_or(|formats| formats.contains(&tower_lsp::lsp_types::MarkupKind::Markdown)),
            creates_files: operations.is_some_and(|it| it.contains(&ResourceOperationKind::Create)),
            shows_status: has("dryloadStatus"),
            saves: has("dryloadSave"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub root: Url,
    pub state: State,
    pub message: String,
    pub errors: usize,
    pub warnings: usize,
}

impl Notification for Status {
    type Params = Status;
    const METHOD: &'static str = "dryload/status";
}
