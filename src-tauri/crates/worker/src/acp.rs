//! One life of an agent: a session over the Agent Client Protocol, in our sandbox.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, InitializeRequest, NewSessionRequest, PermissionOptionKind,
    PromptRequest, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionId, StopReason, TextContent,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, Lines, UntypedMessage, on_receive_request};
use futures::{SinkExt, StreamExt, TryStreamExt};
use os::SupervisedChild;
use os::sandbox::Access;
use serde_json::{Value, json};
use session::{Error, Result};
use tokio::sync::mpsc;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead, FramedWrite, LinesCodec};
use toolkit::text::{cut_end, cut_middle, cut_start};

use crate::confinement::Confinement;
use crate::profile::{self, Agent};

const LONGEST_LINE: usize = 16 << 20;
const START_LIMIT: Duration = Duration::from_secs(120);
const MOST_MESSAGES: usize = 5000;
const LAST_WORDS: Duration = Duration::from_secs(1);
const MOST_UNREAD_NEWS: usize = 64;

/// What the agent tells or asks while it works.
pub enum News {
    Words(String),
    ToolCall(String),
    Usage(String),
    Question(Box<Question>),
}

pub struct Question {
    pub title: String,
    pub detail: String,
    request: RequestPermissionRequest,
    responder: Responder<RequestPermissionResponse>,
}

impl Question {
    /// Never "always": each request is to be seen. `None` says that the turn is cancelled.
    pub fn answer(self, allow: Option<bool>) {
        let wanted = allow.map(|allow| match allow {
            true => PermissionOptionKind::AllowOnce,
            false => PermissionOptionKind::RejectOnce,
        });
        let option = self.request.options.into_iter().find(|option| Some(option.kind) == wanted);
        let outcome = option.map_or(RequestPermissionOutcome::Cancelled, |option| {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id))
        });
        let _ = self.responder.respond(RequestPermissionResponse::new(outcome));
    }
}

pub struct Session {
    connection: ConnectionTo<agent_client_protocol::Agent>,
    id: SessionId,
}

impl Session {
    /// Returns at the end of the turn.
    pub async fn prompt(&self, text: String) -> Result<StopReason> {
        let blocks = vec![ContentBlock::Text(TextContent::new(text))];
        let request = self.connection.send_request(PromptRequest::new(self.id.clone(), blocks));
        Ok(request.block_task().await.map_err(refusal)?.stop_reason)
    }

    pub fn cancel_turn(&self) {
        let _ = self.connection.send_notification(CancelNotification::new(self.id.clone()));
    }

    async fn open(
        connection: ConnectionTo<agent_client_protocol::Agent>,
        agent: &Agent,
        worktree: &Path,
    ) -> Result<Self> {
        let hello = connection.send_request(InitializeRequest::new(ProtocolVersion::V1));
        hello.block_task().await.map_err(refusal)?;
        let opened = connection.send_request(NewSessionRequest::new(worktree)).block_task().await;
        let id = opened.map_err(refusal)?.session_id;
        if agent.profile.reports_sandbox {
            let method = "_reasonix.io/session/status".to_owned();
            let asked = UntypedMessage { method, params: json!({"sessionId": id}) };
            let status = connection.send_request(asked).block_task().await.unwrap_or_default();
            profile::check_reported_sandbox(&status["sandbox"], worktree)?;
        }
        Ok(Self { connection, id })
    }
}

/// Starts the agent and gives `work` a session. The caller ends what is left running.
pub async fn with_session<T: Send, F: Future<Output = Result<T>> + Send>(
    agent: &Agent,
    confinement: &Confinement<'_>,
    (worktree, state): (PathBuf, PathBuf),
    work: impl FnOnce(Session, mpsc::Receiver<News>) -> F + Send,
) -> Result<T> {
    let (settled, folder, pointer) = (agent.clone(), state.clone(), worktree.join(".git"));
    let (mut rules, variables) = os::unblock(move || settled.settle_in(&folder)).await?;
    rules.push((worktree.clone(), Access::Write));
    // The user's own git follows this file, and would run what its settings name.
    rules.extend(pointer.is_file().then_some((pointer, Access::Read)));
    let mut confined = confinement.command(&agent.program, &state, rules, variables)?;
    confined.command.args(agent.arguments()).current_dir(&worktree);
    let (enclosure, pipes) = confinement.start(confined).await?;

    let lines_out = FramedWrite::new(pipes.input, LinesCodec::new());
    let lines_in = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), LONGEST_LINE);
    let lines_in = FramedRead::new(pipes.output, lines_in);
    let lines_out = SinkExt::<String>::sink_map_err(lines_out, io::Error::other);
    let (tell, news) = mpsc::channel(MOST_UNREAD_NEWS);
    let ask = tell.clone();
    // The library reads ahead without limit, so it gets only the requests and the answers. An agent
    // that pours out updates is held back here.
    let lines_in = lines_in.map_err(io::Error::other).try_filter_map(move |line| {
        let (tell, message) = (tell.clone(), serde_json::from_slice(&line).unwrap_or(Value::Null));
        async move {
            if let Some(news) = news_in(&message["params"]["update"]) {
                let _ = tell.send(news).await;
            }
            Ok(message.get("id").map(|_| message.to_string()))
        }
    });
    let talk = Client
        .v1()
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                let (title, detail) = describe(&json!(request.tool_call));
                let question = Question { title, detail, request, responder };
                let _ = ask.send(News::Question(Box::new(question))).await;
                Ok(())
            },
            on_receive_request!(),
        )
        // opencode asks us to write files, though we do not offer to.
        .on_receive_request(
            async |_: UntypedMessage, responder: Responder, _| {
                responder.respond_with_error(agent_client_protocol::Error::method_not_found())
            },
            on_receive_request!(),
        )
        .connect_with(Lines::new(lines_out, lines_in.take(MOST_MESSAGES)), async |connection| {
            let opened =
                tokio::time::timeout(START_LIMIT, Session::open(connection, agent, &worktree));
            let done = match opened.await {
                Ok(Ok(session)) => work(session, news).await,
                Ok(Err(error)) => Err(error),
                Err(_) => Err(Error::failed("The agent did not answer. Does it speak ACP?")),
            };
            // While the pipes are open, so that an end is the agent's own.
            Ok(explained(done, &enclosure.child).await)
        });
    match talk.await {
        Ok(done) => done,
        Err(error) => explained(Err(refusal(error)), &enclosure.child).await,
    }
}

/// A closed pipe says little; the agent's last words say why.
async fn explained<T>(done: Result<T>, agent: &SupervisedChild) -> Result<T> {
    let Err(error) = done else { return done };
    let ended = tokio::time::timeout(LAST_WORDS, agent.exit()).await;
    let Ok(Some(status)) = ended else { return Err(error) };
    let said = agent.stderr_tail().await;
    let said = cut_start(said.trim(), 600);
    Err(Error::failed(format!("The agent ended by itself ({status}). {said}").trim_end()))
}

/// Untyped, so that a kind of update that is new to us breaks nothing.
fn news_in(update: &Value) -> Option<News> {
    Some(match update["sessionUpdate"].as_str()? {
        "agent_message_chunk" => News::Words(update["content"]["text"].as_str()?.to_owned()),
        "tool_call" => News::ToolCall(describe(update).0),
        "usage_update" => {
            let parts =
                ["used", "size", "cost"].map(|name| Some((name, update.get(name)?.clone())));
            News::Usage(cut_end(&Value::from_iter(parts.into_iter().flatten()).to_string(), 200))
        }
        _ => return None,
    })
}

fn describe(call: &Value) -> (String, String) {
    let title = call["title"].as_str().or(call["kind"].as_str()).unwrap_or("Use a tool");
    let detail = ["rawInput", "locations", "content"].iter().find_map(|name| call.get(name));
    let detail = detail.map(|it| format!("{it:#}")).unwrap_or_default();
    (cut_end(title, 300), cut_middle(&detail, 4000).into_owned())
}

fn refusal(error: agent_client_protocol::Error) -> Error {
    Error::failed(format!(
        "The agent failed: {}. Check that it is signed in and works in a terminal.",
        cut_middle(error.to_string().trim_end_matches('.'), 600)
    ))
}
