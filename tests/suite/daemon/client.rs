//! An LSP client that keeps what it has been shown.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::support::{dryload, scratch};

/// Only there to turn a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(180);

pub struct Client {
    pub server: Child,
    inbox: Receiver<Value>,
    /// Every message of the server's, in order.
    pub received: Vec<Value>,
    pub diagnostics: BTreeMap<PathBuf, Vec<Value>>,
    /// By root.
    pub statuses: BTreeMap<PathBuf, Value>,
    /// What to answer to a request, by its method. The default is null.
    pub answers: BTreeMap<&'static str, Value>,
    pub home: tempfile::TempDir,
}

pub fn uri(path: &Path) -> String {
    Url::from_file_path(path).unwrap().into()
}

pub fn path(uri: &Value) -> PathBuf {
    Url::parse(uri.as_str().unwrap()).unwrap().to_file_path().unwrap()
}

/// The binary, with its trust and its cache kept in `home`.
pub fn dryload_at(home: &Path) -> Command {
    let mut command = dryload();
    command.env("HOME", home).env("XDG_CONFIG_HOME", home).env("DRYLOAD_CACHE_DIR", home.join("cache"));
    command
}

/// Applies LSP's text edits, whose positions are in UTF-16.
pub fn edited(text: &str, edits: &Value) -> String {
    let mut text = text.to_owned();
    for edit in edits.as_array().unwrap().iter().rev() {
        text.replace_range(bytes(&text, &edit["range"]), edit["newText"].as_str().unwrap());
    }
    text
}

pub fn bytes(text: &str, range: &Value) -> std::ops::Range<usize> {
    let offset = |position: &Value| {
        let [line, column] = ["line", "character"].map(|name| position[name].as_u64().unwrap() as usize);
        let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
        start + String::from_utf16(&text[start..].encode_utf16().take(column).collect::<Vec<_>>()).unwrap().len()
    };
    offset(&range["start"])..offset(&range["end"])
}

impl Client {
    pub fn spawn() -> Client {
        let home = scratch();
        let mut server =
            dryload_at(home.path()).arg("--stdio").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, (sender, inbox)) = (BufReader::new(server.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            let mut header = String::new();
            while output.read_line(&mut header).unwrap() > 0 && output.read_line(&mut header).unwrap() > 0 {
                let mut body = vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
                output.read_exact(&mut body).unwrap();
                let _ = sender.send(serde_json::from_slice(&body).unwrap());
                header.clear();
            }
        });
        let (received, diagnostics, statuses, answers) = Default::default();
        Client { server, inbox, received, diagnostics, statuses, answers, home }
    }

    pub fn start(folder: &Path) -> Client {
        Client::start_with(folder, json!({}))
    }

    /// `params` are added to those of `initialize`.
    pub fn start_with(folder: &Path, params: Value) -> Client {
        let mut client = Client::spawn();
        client.initialize(folder, params);
        client
    }

    pub fn initialize(&mut self, folder: &Path, params: Value) -> Value {
        let mut all = json!({ "capabilities": {}, "workspaceFolders": [{ "uri": uri(folder), "name": "" }] });
        all.as_object_mut().unwrap().extend(params.as_object().unwrap().clone());
        let result = self.request("initialize", all);
        self.notify("initialized", json!({}));
        result
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    /// The whole response.
    #[track_caller]
    pub fn exchange(&mut self, method: &str, params: Value) -> Value {
        let id = format!("request {}", self.received.len());
        self.send(json!({ "id": id, "method": method, "params": params }));
        self.wait_for_message(method, |message| message["id"] == id)
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let response = self.exchange(method, params);
        assert!(response["error"].is_null(), "{method}: {response}");
        response["result"].clone()
    }

    pub fn open(&mut self, file: &Path, text: &str) {
        let document = json!({ "uri": uri(file), "languageId": "java", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn change(&mut self, file: &Path, text: &str) {
        let document = json!({ "uri": uri(file), "version": 2 });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
        );
    }

    pub fn actions(&mut self, file: &Path, range: &Value) -> Vec<Value> {
        let params = json!({ "textDocument": { "uri": uri(file) }, "range": range, "context": { "diagnostics": [] } });
        self.request("textDocument/codeAction", params).as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn wait(&mut self, what: &str, is_done: impl Fn(&Client) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !is_done(self) {
            let Ok(message) = self.inbox.recv_timeout(deadline.saturating_duration_since(Instant::now())) else {
                panic!("{what} did not come\nshown: {:#?}\nstatuses: {:#?}", self.shown(), self.statuses);
            };
            self.take_in(message);
        }
    }

    /// The next such message.
    #[track_caller]
    pub fn wait_for_message(&mut self, what: &str, is_it: impl Fn(&Value) -> bool) -> Value {
        let before = self.received.len();
        self.wait(what, |client| client.received[before..].last().is_some_and(&is_it));
        self.received.last().unwrap().clone()
    }

    /// Gives the status, once some project is in this state.
    #[track_caller]
    pub fn wait_for_state(&mut self, state: &str) -> Value {
        let find = |client: &Client| client.statuses.values().find(|status| status["state"] == state).cloned();
        self.wait(state, |client| find(client).is_some());
        find(self).unwrap()
    }

    /// Waits until exactly these are shown, and no project is busy.
    #[track_caller]
    pub fn wait_for(&mut self, expected: &[impl AsRef<str>]) {
        let mut expected: Vec<&str> = expected.iter().map(AsRef::as_ref).collect();
        expected.sort_unstable();
        self.wait(&format!("{expected:#?}"), |client| client.is_idle() && client.shown() == expected);
    }

    pub fn is_idle(&self) -> bool {
        let is_busy =
            |status: &Value| ["reading", "building", "checking"].iter().any(|state| status["state"] == *state);
        !self.statuses.is_empty() && !self.statuses.values().any(is_busy)
    }

    /// Each diagnostic as `Main.java:12 missing-class`, sorted.
    pub fn shown(&self) -> Vec<String> {
        let all = self.diagnostics.iter().flat_map(|(file, all)| all.iter().map(move |it| (file, it)));
        let line = |it: &Value| it["range"]["start"]["line"].as_u64().unwrap() + 1;
        let name = |file: &Path| file.file_name().unwrap().to_str().unwrap().to_owned();
        let mut shown: Vec<_> =
            all.map(|(file, it)| format!("{}:{} {}", name(file), line(it), it["code"].as_str().unwrap())).collect();
        shown.sort();
        shown
    }

    pub fn params_of(&self, method: &str) -> Vec<&Value> {
        self.received.iter().filter(|message| message["method"] == method).map(|message| &message["params"]).collect()
    }

    #[track_caller]
    pub fn exit_status(&mut self) -> Option<i32> {
        let deadline = Instant::now() + PATIENCE;
        while self.server.try_wait().unwrap().is_none() {
            assert!(Instant::now() < deadline, "the server is still running");
            std::thread::sleep(Duration::from_millis(10));
        }
        self.server.wait().unwrap().code()
    }

    fn take_in(&mut self, message: Value) {
        let params = &message["params"];
        match message["method"].as_str() {
            Some(method) if !message["id"].is_null() => {
                self.send(json!({ "id": message["id"], "result": self.answers.get(method) }));
            }
            Some("textDocument/publishDiagnostics") => {
                self.diagnostics.insert(path(&params["uri"]), params["diagnostics"].as_array().unwrap().clone());
            }
            Some("dryload/status") => drop(self.statuses.insert(path(&params["root"]), params.clone())),
            _ => {}
        }
        self.received.push(message);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
