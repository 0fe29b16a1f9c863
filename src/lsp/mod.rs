//! The language server for plans. It translates between the protocol and `api::PlanBuffer`, and writes nothing.

mod answers;
mod document;
mod positions;
mod uri;

use std::collections::{BTreeSet, HashMap};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use self::document::Document;
use crate::error::{Context, Error, Result};

#[derive(Default)]
struct Server {
    /// By their URIs.
    documents: HashMap<String, Document>,
    /// Those whose diagnostics are out of date.
    stale: BTreeSet<String>,
}

/// Serves one editor on standard input and output, until it says to exit.
pub fn serve() -> Result<()> {
    let (connection, threads) = Connection::stdio();
    let (id, _) = connection.initialize_start().cannot("start the language server")?;
    let server = json!({"name": "glla", "version": env!("CARGO_PKG_VERSION")});
    let greeting = json!({"capabilities": capabilities(), "serverInfo": server});
    connection.initialize_finish(id, greeting).cannot("start the language server")?;

    let send = |message: Message| connection.sender.send(message).cannot("write to the editor");
    let (mut server, mut is_shut_down) = (Server::default(), false);
    for message in &connection.receiver {
        match message {
            Message::Request(request) if request.method == "shutdown" => {
                is_shut_down = true;
                send(Response::new_ok(request.id, ()).into())?;
            }
            Message::Request(request) => send(server.answer(request).into())?,
            Message::Notification(notification) => server.hear(&notification),
            Message::Response(_) => {}
        }
        // While keystrokes are waiting, diagnostics would be out of date before they were sent.
        if connection.receiver.is_empty() {
            server.diagnostics().into_iter().try_for_each(|notification| send(notification.into()))?;
        }
    }
    drop(connection);
    threads.join().cannot("read the editor's message")?;
    if is_shut_down { Ok(()) } else { Err(Error::refused("the editor left without a `shutdown` request")) }
}

fn capabilities() -> Value {
    const INCREMENTAL: u8 = 2;
    json!({
        "textDocumentSync": {"openClose": true, "change": INCREMENTAL, "save": true},
        "codeActionProvider": {"codeActionKinds": ["quickfix"]},
        "completionProvider": {"triggerCharacters": ["/"]},
        "definitionProvider": true,
        "documentSymbolProvider": true,
        "hoverProvider": true,
    })
}

impl Server {
    fn hear(&mut self, Notification { method, params }: &Notification) {
        let Some(uri) = params["textDocument"]["uri"].as_str() else { return };
        let was_plan = self.documents.get(uri).is_some_and(Document::is_plan);
        match (method.as_str(), self.documents.get_mut(uri)) {
            ("textDocument/didOpen", _) => {
                let text = params["textDocument"]["text"].as_str().unwrap_or_default();
                self.documents.insert(uri.to_owned(), Document::new(uri, text.to_owned()));
            }
            ("textDocument/didChange", Some(document)) => {
                params["contentChanges"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .for_each(|edit| document.change(edit));
            }
            ("textDocument/didClose", _) if !was_plan => {
                self.documents.remove(uri);
                self.stale.remove(uri);
                return;
            }
            ("textDocument/didClose", _) => drop(self.documents.remove(uri)),
            // Some warnings depend on what is committed, which may have changed meanwhile.
            ("textDocument/didSave", Some(_)) => {}
            _ => return,
        }
        self.stale.insert(uri.to_owned());
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        let answer = match method.as_str() {
            "textDocument/codeAction" => answers::code_actions,
            "textDocument/completion" => answers::completion,
            "textDocument/definition" => answers::definition,
            "textDocument/documentSymbol" => answers::symbols,
            "textDocument/hover" => answers::hover,
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("glla has no `{method}`"),
                );
            }
        };
        let document = params["textDocument"]["uri"].as_str().and_then(|uri| self.documents.get_mut(uri));
        Response::new_ok(id, document.and_then(Document::read).and_then(|plan| answer(&plan, &params)))
    }

    fn diagnostics(&mut self) -> Vec<Notification> {
        let publish = |uri: String| {
            let diagnostics = match self.documents.get_mut(&uri) {
                Some(document) => answers::diagnostics(&document.read()?),
                None => Vec::new(),
            };
            let params = json!({"uri": uri, "diagnostics": diagnostics});
            Some(Notification { method: "textDocument/publishDiagnostics".to_owned(), params })
        };
        std::mem::take(&mut self.stale).into_iter().filter_map(publish).collect()
    }
}
