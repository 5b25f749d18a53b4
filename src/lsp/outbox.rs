//! Sends messages to the client in the order in which they were posted.

use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::{mpsc, watch};
use tower_lsp::Client;
use tower_lsp::lsp_types::notification::{LogMessage, Notification, Progress, ShowMessage};
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{
    LogMessageParams, MessageType, NumberOrString, ProgressParams, ProgressParamsValue, ShowMessageParams,
    WorkDoneProgress, WorkDoneProgressBegin, WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport,
};

use super::diagnostics::printable_lines;

pub struct Outbox {
    client: Client,
    queue: mpsc::UnboundedSender<BoxFuture<'static, ()>>,
}

impl Outbox {
    pub fn new(client: Client) -> Outbox {
        let (queue, mut posted) = mpsc::unbounded_channel::<BoxFuture<()>>();
        tokio::spawn(async move {
            while let Some(sending) = posted.recv().await {
                sending.await;
            }
        });
        Outbox { client, queue }
    }

    pub fn post<N: Notification<Params: Send> + 'static>(&self, params: N::Params) {
        let client = self.client.clone();
        // The queue closes only with the runtime.
        let _ = self.queue.send(async move { client.send_notification::<N>(params).await }.boxed());
    }

    pub fn log(&self, typ: MessageType, message: &str) {
        self.post::<LogMessage>(LogMessageParams { typ, message: printable_lines(message) });
    }

    pub fn show(&self, typ: MessageType, message: &str) {
        self.post::<ShowMessage>(ShowMessageParams { typ, message: for_pop_up(message) });
    }

    /// Shows each message that the sender is given, until it is dropped. Work that ends within `delay` shows nothing.
    pub fn progress(&self, message: &str, delay: Duration) -> watch::Sender<String> {
        static TOKENS: AtomicI32 = AtomicI32::new(0);
        let (client, (sender, mut messages)) = (self.client.clone(), watch::channel(message.to_owned()));
        tokio::spawn(async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
                messages.has_changed().ok()?;
            }
            let token = NumberOrString::String(format!("dryload/{}", TOKENS.fetch_add(1, Ordering::Relaxed)));
            let create = WorkDoneProgressCreateParams { token: token.clone() };
            client.send_request::<WorkDoneProgressCreate>(create).await.ok()?;
            let send = |step| {
                let value = ProgressParamsValue::WorkDone(step);
                client.send_notification::<Progress>(ProgressParams { token: token.clone(), value })
            };
            let message = Some(for_pop_up(&messages.borrow_and_update()));
            send(WorkDoneProgress::Begin(WorkDoneProgressBegin {
                title: "dryload".into(),
                message,
                ..Default::default()
            }))
            .await;
            while messages.changed().await.is_ok() {
                let message = Some(for_pop_up(&messages.borrow_and_update()));
                send(WorkDoneProgress::Report(WorkDoneProgressReport { message, ..Default::default() })).await;
            }
            send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
            Some(())
        });
        sender
    }
}

/// The first line, and no link: VS Code makes a button of `[text](command:name)` in a pop-up.
pub fn for_pop_up(message: &str) -> String {
    printable_lines(message.lines().next().unwrap_or_default()).replace("](", "] (")
}
