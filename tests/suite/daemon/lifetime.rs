//! How the daemon ends, and what it lives through.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::client::{Client, uri};
use super::shop::*;
use crate::support::scratch;

#[test]
fn ends_on_exit_with_the_status_that_lsp_asks_for() {
    for (shuts_down, status) in [(true, 0), (false, 1)] {
        let folder = scratch();
        let mut client = Client::start(folder.path());
        if shuts_down {
            assert_eq!(client.request("shutdown", Value::Null), Value::Null);
        }
        client.send(json!({ "method": "exit" }));
        assert_eq!(client.exit_status(), Some(status));
    }
}

#[test]
fn ends_when_its_input_does() {
    let folder = scratch();
    let mut client = Client::start(folder.path());
    drop(client.server.stdin.take());
    assert_eq!(client.exit_status(), Some(1));
}

#[cfg(unix)]
#[test]
fn ends_when_its_editor_dies_though_the_input_stays_open() {
    let (folder, mut editor) = (scratch(), Command::new("cat").stdin(Stdio::piped()).spawn().unwrap());
    let mut client = Client::start_with(folder.path(), json!({ "processId": editor.id() }));
    editor.kill().unwrap();
    editor.wait().unwrap();
    assert_eq!(client.exit_status(), Some(1));
}

#[test]
fn answers_malformed_messages_and_goes_on() {
    let shop = Shop::new();
    let mut client = Client::spawn();
    assert_eq!(client.exchange("dryload/programs", Value::Null)["error"]["code"], -32002);
    client.initialize(&shop.root, json!({}));
    let framed = |body: &[u8]| [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
    let malformed = [
        (framed(b"{\"jsonrpc\": "), -32700),
        (framed(b"\xff\xfe"), -32700),
        (framed(b""), -32700),
        (framed(&b"[".repeat(100_000)), -32700),
        (framed(b"[1, 2]"), -32600),
        (framed(br#"{"jsonrpc": "2.0", "id": 7, "method": 3}"#), -32600),
        (b"Content-Length: 4\r\n\r\n{\"longer than it said\": 1}".to_vec(), -32700),
        (b"noise\r\nContent-Length: many\r\n\r\nContent-Length: 99999999999\r\n\r\n".to_vec(), -32600),
    ];
    for (bytes, code) in malformed {
        client.send_bytes(&bytes);
        assert_eq!(client.wait_for_message("an error", |it| it.get("error").is_some())["error"]["code"], code);
    }
    assert_eq!(client.exchange("no/such", json!({}))["error"]["code"], -32601);
    assert_eq!(client.exchange("textDocument/codeAction", json!({ "range": 1 }))["error"]["code"], -32602);
    assert_eq!(client.exchange("workspace/executeCommand", json!({ "command": "x" }))["error"]["code"], -32602);
    client.send(json!({ "id": 12345, "result": "to nothing that was asked" }));
    client.notify(
        "textDocument/didOpen",
        json!({ "textDocument": { "uri": "untitled:1", "languageId": "java", "version": 1, "text": "" } }),
    );
    let far = json!({ "line": u32::MAX, "character": u32::MAX });
    client.open(&shop.cart, CART);
    let backwards = json!([{ "range": { "start": far, "end": { "line": 0, "character": 0 } }, "text": "\n" }]);
    client.notify(
        "textDocument/didChange",
        json!({ "textDocument": { "uri": uri(&shop.cart), "version": 2 }, "contentChanges": backwards }),
    );
    client.wait_for(&[MISSING]);
    assert_eq!(client.actions(&shop.cart, &json!({ "start": far, "end": far })), [] as [Value; 0]);
}
