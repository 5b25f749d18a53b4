//! Carries messages between standard input and output and the tower-lsp service.
//!
//! tower-lsp's own transport ends at the first malformed message, outlives `exit` while the input
//! stays open, and refuses a `shutdown` whose `params` is null.

use std::io::{self, BufRead, Read, Write};
use std::panic::AssertUnwindSafe;
use std::thread;

use futures::{FutureExt, SinkExt, StreamExt};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc;
use tower::{Service, ServiceExt};
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::{ClientSocket, LanguageServer, LspService};

const MAX_MESSAGE_BYTES: u64 = 64 << 20;

enum Incoming {
    Request(Request),
    Response(Response),
    Malformed(Id, Error),
}

/// Serves until `exit` or the end of the input. True if `shutdown` came first.
pub async fn serve<S: LanguageServer>(mut service: LspService<S>, socket: ClientSocket) -> bool {
    let (mut to_client, mut from_client) = socket.split();
    let output = Output::start();
    tokio::spawn({
        let output = output.clone();
        async move {
            while let Some(request) = to_client.next().await {
                output.send(&request);
            }
        }
    });

    let (mut input, mut was_shut_down) = (start_reading(), false);
    while let Some(message) = input.recv().await {
        match message {
            Incoming::Malformed(id, error) => output.send(&Response::from_error(id, error)),
            Incoming::Response(response) => drop(from_client.send(response).await),
            Incoming::Request(request) if request.method() == "exit" => break,
            Incoming::Request(request) => {
                let is_shutdown = request.method() == "shutdown";
                let in_order = request.id().is_none() || is_shutdown || request.method() == "initialize";
                let Ok(service) = service.ready().await else { break };
                let (id, output) = (request.id().cloned(), output.clone());
                let response = AssertUnwindSafe(service.call(request)).catch_unwind();
                let answer = async move {
                    // The panic has printed its message, and costs only this answer.
                    let on_panic = |_| Ok(id.map(|id| Response::from_error(id, Error::internal_error())));
                    response.await.unwrap_or_else(on_panic).into_iter().flatten().for_each(|it| output.send(&it));
                };
                // A slow answer must not hold up others, but no edit may overtake another.
                if in_order {
                    answer.await
                } else {
                    drop(tokio::spawn(answer))
                }
                was_shut_down |= is_shutdown;
            }
        }
    }
    output.finish().await;
    was_shut_down
}

fn start_reading() -> mpsc::Receiver<Incoming> {
    let (sender, receiver) = mpsc::channel(16);
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Ok(Some(message)) = read_message(&mut input) {
            if sender.blocking_send(message).is_err() {
                break;
            }
        }
    });
    receiver
}

fn read_message(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let mut length = None;
    let length = loop {
        let mut line = Vec::new();
        if input.take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        // What stands before the header's name is the rest of a body that was longer than it said.
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match (line.rsplit_once("content-length:"), length) {
            (Some((_, value)), _) => length = value.trim().parse::<u64>().ok(),
            (None, Some(length)) if line.trim().is_empty() => break length,
            _ => {}
        }
    };
    if length > MAX_MESSAGE_BYTES {
        let message = format!("the message is larger than the limit of {} MiB", MAX_MESSAGE_BYTES >> 20).into();
        return Ok(Some(Incoming::Malformed(Id::Null, Error { message, ..Error::invalid_request() })));
    }
    let mut body = vec![0; length as usize];
    input.read_exact(&mut body)?;
    Ok(Some(parse(&body)))
}

fn parse(body: &[u8]) -> Incoming {
    let Ok(mut message) = serde_json::from_slice::<Value>(body) else {
        return Incoming::Malformed(Id::Null, Error::parse_error());
    };
    if let Some(fields) = message.as_object_mut() {
        fields.retain(|name, value| name != "params" || !value.is_null());
    }
    let (id, parsed) = match message.get("method") {
        Some(_) => {
            (serde_json::from_value(message["id"].clone()).ok(), serde_json::from_value(message).map(Incoming::Request))
        }
        None => (None, serde_json::from_value(message).map(Incoming::Response)),
    };
    parsed.unwrap_or_else(|_| Incoming::Malformed(id.unwrap_or(Id::Null), Error::invalid_request()))
}

/// Writes on a thread of its own, so that an editor which reads slowly holds up nothing.
#[derive(Clone)]
struct Output(mpsc::UnboundedSender<Option<String>>);

impl Output {
    fn start() -> Output {
        let (sender, mut receiver) = mpsc::unbounded_channel::<Option<String>>();
        thread::spawn(move || -> io::Result<()> {
            while let Some(Some(body)) = receiver.blocking_recv() {
                let mut output = io::stdout().lock();
                output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
                output.flush()?;
            }
            Ok(())
        });
        Output(sender)
    }

    fn send(&self, message: &impl Serialize) {
        if let Ok(body) = serde_json::to_string(message) {
            // The editor has closed its end, and the input will end too.
            let _ = self.0.send(Some(body));
        }
    }

    /// Waits a moment for what has been sent to be written.
    async fn finish(self) {
        let _ = self.0.send(None);
        let _ = tokio::time::timeout(std::time::Duration::from_secs(1), self.0.closed()).await;
    }
}
