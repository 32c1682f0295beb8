//! One kept `codex app-server` thread, through which calls go one at a time.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use os::TemporaryFolder;
use serde_json::{Value, json};
use session::{Action, Error, ErrorCode, Image, Result, Settings, Subject};
use setup::app_server::{AppServer, Variables};
use tokio::sync::{Mutex, watch};
use tokio::time::{timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use toolkit::text::{cut_end, cut_middle};
use toolkit::{Answer, Call, budget};

use crate::programs::Programs;

const SERVER: &str = "computer-use";
const CLEAN_UP_LIMIT: Duration = Duration::from_secs(5);
/// Longer than the user has for an answer.
const TOOL_LIMIT_SECONDS: u32 = 240;
const FILES_KEPT: u64 = 20;

/// What the relay needs of the person at the Mac.
#[async_trait]
pub trait User: Send + Sync {
    /// Asks in every access mode.
    async fn confirm(&self, action: &Action, cancel: &CancellationToken) -> Result<()>;

    /// Whether any request waits for them, which a click could answer.
    fn is_being_asked(&self) -> bool;
}

#[derive(Clone)]
pub struct Desktop(Arc<Inner>);

struct Inner {
    /// Private, and removed when the app ends.
    folder: PathBuf,
    user: Arc<dyn User>,
    settings: watch::Receiver<Settings>,
    thread: Mutex<Option<Thread>>,
    long_texts: Mutex<(Option<TemporaryFolder>, u64)>,
    /// Each close brings a new one.
    closing: parking_lot::Mutex<CancellationToken>,
}

struct Thread {
    codex: AppServer,
    client: PathBuf,
    turn_id: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Looks,
    Acts,
}

pub(crate) struct Reply {
    pub text: String,
    pub images: Vec<Image>,
}

impl Desktop {
    pub fn new(folder: PathBuf, user: Arc<dyn User>, settings: watch::Receiver<Settings>) -> Self {
        let (thread, long_texts, closing) = Default::default();
        Self(Arc::new(Inner { folder, user, settings, thread, long_texts, closing }))
    }

    /// Ends any call, lets Computer Use give the screen back, and removes our files.
    pub async fn close(&self) {
        std::mem::take(&mut *self.0.closing.lock()).cancel();
        if let Some(thread) = self.0.thread.lock().await.take() {
            thread.close().await;
        }
        self.0.long_texts.lock().await.0 = None;
    }

    /// Closes if a setting of its own has changed.
    pub async fn follow(&self, old: &Settings, new: &Settings) {
        if own_settings(old) != own_settings(new) {
            self.close().await;
        }
    }

    pub(crate) async fn relay(
        &self,
        call: &Call,
        method: &str,
        arguments: Value,
        effect: Effect,
    ) -> Result<Reply> {
        let closing = self.0.closing.lock().clone();
        let mut kept = self.0.thread.lock().await;
        call.check_client()?;
        if own_settings(&self.0.settings.borrow()) != own_settings(&call.settings) {
            let message = "The settings changed while this call waited, so nothing was done.";
            return Err(Error::new(ErrorCode::Denied, message));
        }
        let mut thread = match kept.take() {
            Some(thread) => thread,
            None => self.start(call).await?,
        };
        if effect == Effect::Acts && self.0.user.is_being_asked() {
            *kept = Some(thread);
            let message = "A request waits for the user, and input could answer it. Nothing was \
                           done. Try again when they have answered.";
            return Err(Error::new(ErrorCode::Denied, message));
        }
        let ask = |request| self.elicit(call, method, request);
        let meta = thread.meta();
        let sent = thread.codex.call_tool(SERVER, method, arguments, meta, ask);
        let sent = call.client_gone.run_until_cancelled(closing.run_until_cancelled(sent));
        let cause = match timeout_at(call.deadline, sent).await {
            Ok(Some(Some(Ok(result)))) => {
                *kept = Some(thread);
                return read(&result);
            }
            Ok(Some(Some(Err(error)))) => error.to_string(),
            _ => "it was cancelled, or took too long".to_owned(),
        };
        // A late answer must not act, or be taken for the next call's.
        thread.close().await;
        Err(Error::failed(format!(
            "Computer Use was ended: {}. It may have acted, so look before you try again.",
            cut_middle(&cause, 600)
        )))
    }

    /// Screenshots are not scaled, since the agent clicks by their coordinates.
    pub(crate) async fn answer(&self, call: &Call, reply: Reply) -> Result<Answer<Value>> {
        let masked = call.settings.mask_secrets.then(|| toolkit::masked_text(&reply.text));
        let text = masked.flatten().unwrap_or(reply.text);
        let mut body = json!({"text": text});
        if budget::size(&body) > call.budget() {
            let file = self.keep(text.clone()).await?;
            body = budget::fit(
                call.budget(),
                |room| json!({"text": cut_middle(&text, room), "truncated": true, "full_text_file": file}),
            );
        }
        Ok(Answer { images: reply.images, ..body.into() })
    }

    async fn keep(&self, text: String) -> Result<String> {
        let (folder, count) = &mut *self.0.long_texts.lock().await;
        let folder = match folder {
            Some(folder) => folder,
            None => folder.insert(
                TemporaryFolder::create(&self.0.folder, "texts-")
                    .map_err(|error| os::file_error("create", &self.0.folder, &error))?,
            ),
        };
        *count += 1;
        let [file, old] = [*count, count.saturating_sub(FILES_KEPT)]
            .map(|number| folder.path().join(format!("{number}.txt")));
        os::unblock(move || {
            let _ = std::fs::remove_file(old);
            os::write_atomically(&file, text.as_bytes())?;
            Ok(file.to_string_lossy().into_owned())
        })
        .await
    }

    async fn start(&self, call: &Call) -> Result<Thread> {
        let Programs { codex, client } = Programs::find(&call.settings).await?;
        let command = client.to_string_lossy();
        let server =
            json!({"command": command, "args": ["mcp"], "tool_timeout_sec": TOOL_LIMIT_SECONDS});
        let started =
            AppServer::start(&codex, &self.0.folder, json!({SERVER: server}), Variables::None);
        let codex = timeout_at(call.deadline, started).await.map_err(io::Error::from).flatten();
        let codex = codex.map_err(|error| {
            Error::failed(format!("Codex did not start: {error}. Update the ChatGPT app."))
        })?;
        Ok(Thread { codex, client, turn_id: uuid::Uuid::new_v4().to_string() })
    }

    /// We can ask the user yes or no. A form that needs fields filled in is declined.
    async fn elicit(&self, call: &Call, method: &str, request: Value) -> Value {
        let needs_fields = request["requestedSchema"]["required"].get(0).is_some();
        let action = Action {
            client: call.client.clone(),
            tool: method.to_owned(),
            subject: Subject::Desktop {},
            code: format!(
                "Computer Use asks: {}",
                cut_end(request["message"].as_str().unwrap_or("?"), 2000)
            ),
            must_ask: true,
        };
        let answer = self.0.user.confirm(&action, &call.client_gone);
        if !needs_fields
            && request["mode"] != "url"
            && call.recorder.await_user(answer).await.is_ok()
        {
            json!({"action": "accept", "content": {}})
        } else {
            json!({"action": "decline"})
        }
    }
}

impl Thread {
    /// Computer Use groups calls by it, and ours are all one turn.
    fn meta(&self) -> Value {
        let thread = &self.codex.thread_id;
        let turn = json!({"thread_id": thread, "session_id": thread, "turn_id": self.turn_id});
        json!({"x-codex-turn-metadata": turn})
    }

    /// The client obeys only a signed parent, so Codex runs it.
    async fn close(mut self) {
        let (thread, turn) = (&self.codex.thread_id, &self.turn_id);
        let ended = json!({"type": "agent-turn-complete", "thread-id": thread, "turn-id": turn});
        let command = json!({
            "command": [self.client.to_string_lossy(), "turn-ended", ended.to_string()],
            "sandboxPolicy": {"type": "dangerFullAccess"},
        });
        let _ = timeout(CLEAN_UP_LIMIT, self.codex.request("command/exec", command)).await;
        self.codex.close().await;
    }
}

fn own_settings(settings: &Settings) -> impl PartialEq {
    let Settings { computer_use_apps: apps, computer_use_codex_path: codex, .. } = settings;
    let texts = [apps, codex, &settings.computer_use_app_path];
    (settings.computer_use, settings.private_data, texts)
}

fn read(result: &Value) -> Result<Reply> {
    let blocks = || result["content"].as_array().into_iter().flatten();
    let text = Vec::from_iter(blocks().filter_map(|block| block["text"].as_str())).join("\n");
    if result["isError"] == true {
        return Err(Error::failed(format!("Computer Use says: {text}")));
    }
    let image = |block: &Value| {
        let (mime_type, data) = (block["mimeType"].as_str()?, block["data"].as_str()?);
        (block["type"] == "image").then(|| Image { mime_type: mime_type.into(), data: data.into() })
    };
    Ok(Reply { text, images: blocks().filter_map(image).collect() })
}
