//! The daemon: LSP on standard input and output. `protocol.md` is its reference.
//!
//! Invariant: no handler waits for a pass, and the editor's lock is never held across an `await`.

mod actions;
mod diagnostics;
mod editor;
mod files;
mod hover;
mod messages;
mod outbox;
mod programs;
mod questions;
mod server;
mod transport;

use std::time::{Duration, Instant};

use anyhow::Result;
use tower_lsp::LspService;

use crate::vm::STACK_BYTES;
use server::Server;

/// How long build tools get to end after the editor has.
const STOPPING_TIME: Duration = Duration::from_secs(2);

/// Serves until the editor says `exit` or goes away. True if it said `shutdown` first.
pub fn serve() -> Result<bool> {
    // Questions about classes are answered on the runtime's blocking threads.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().thread_stack_size(STACK_BYTES).build()?;
    let (was_shut_down, threads) = runtime.block_on(async {
        let (service, socket) = LspService::build(Server::new)
            .custom_method("dryload/programs", Server::programs)
            .custom_method("dryload/explain", Server::explain)
            .custom_method("dryload/initializationGraph", Server::graph)
            .finish();
        let server = service.inner().clone();
        let was_shut_down = tokio::select! {
            was_shut_down = transport::serve(service, socket) => was_shut_down,
            () = server.editor_has_died() => false,
        };
        (was_shut_down, server.editor().stop())
    });
    runtime.shutdown_background();
    let deadline = Instant::now() + STOPPING_TIME;
    while Instant::now() < deadline && !threads.iter().all(|thread| thread.is_finished()) {
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(was_shut_down)
}
