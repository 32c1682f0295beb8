//! The way of every call: its arguments, the access mode, the tool, and the one exit for results.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map, Value};
use session::{
    Access, Action, Error, ErrorCode, Outcome, Result, Settings, Supervisor, ToolCall, ToolResult,
    ToolService,
};
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::secrets::{self, MASK};
use crate::text::cut_middle;
use crate::toolset::{CheckOn, Handler, typed};
use crate::{
    Answer, Call, Context, Leave, Listing, Proposal, Recorder, SafeFields, Toolset, budget,
    privacy, release,
};

/// Codex gives up at 300 s.
const LONGEST_CALL: Duration = Duration::from_secs(275);

pub struct Dispatcher<C: Context>(Arc<Inner<C>>);

struct Inner<C: Context> {
    listing: Arc<Listing>,
    handlers: Vec<Handler<C>>,
    check_on: CheckOn,
    state: C::State,
    supervisor: Arc<dyn Supervisor>,
    settings: watch::Receiver<Settings>,
}

impl<C: Context> Dispatcher<C> {
    pub fn new(
        Toolset { listing, handlers, check_on }: Toolset<C>,
        state: C::State,
        supervisor: Arc<dyn Supervisor>,
        settings: watch::Receiver<Settings>,
    ) -> Self {
        let listing = Arc::new(listing);
        Self(Arc::new(Inner { listing, handlers, check_on, state, supervisor, settings }))
    }

    pub fn listing(&self) -> Arc<Listing> {
        self.0.listing.clone()
    }
}

#[async_trait]
impl<C: Context> ToolService for Dispatcher<C> {
    async fn call_tool(&self, request: ToolCall, cancel: CancellationToken) -> ToolResult {
        // In a task of its own, a call winds down in order even if its caller is dropped.
        let client_gone = cancel.child_token();
        let caller = client_gone.clone().drop_guard();
        let answer = tokio::spawn(self.0.clone().answer(request, client_gone)).await;
        caller.disarm();
        answer.unwrap_or_else(|_| {
            Error::failed(
                "positron-codex met a fault of its own, and any code in this call may have run. \
                 Look at the session before you try again.",
            )
            .into()
        })
    }
}

impl<C: Context> Inner<C> {
    async fn answer(self: Arc<Self>, request: ToolCall, gone: CancellationToken) -> ToolResult {
        let ToolCall { name, arguments, client, agent_folders } = request;
        let Some(handler) = self.handlers.iter().find(|handler| handler.name == name) else {
            return self.listing.unknown(&name).into();
        };
        let recorder = Recorder::new(self.supervisor.clone(), &client, handler.name, &arguments);
        let call = Arc::new(Call {
            recorder: Arc::new(recorder),
            client,
            agent_folders,
            settings: self.settings.borrow().clone(),
            client_gone: gone,
            deadline: Instant::now() + LONGEST_CALL,
            origin: Default::default(),
            beside_error: Default::default(),
            is_detached: false.into(),
            vouched: Default::default(),
            source: Default::default(),
        });
        let mut answer = self.run(handler, &call, arguments).await;
        if self.settings.borrow().private_data && !call.settings.private_data {
            answer = Err(privacy::overtaken());
        }
        if !call.is_detached.load(Ordering::Relaxed) {
            call.recorder.finish(answer.as_ref().err().map(|error| error.code).into(), |_| {});
        }
        let result = self.deliver(&call, handler.safe, answer).await;
        tracing::debug!(tool = handler.name, outcome = %result.outcome, "answered");
        // Last of all: the user relies on this being exactly what the agent gets.
        self.supervisor.record_sent(&call.recorder.id(), &result);
        result
    }

    async fn run(
        &self,
        handler: &Handler<C>,
        call: &Arc<Call>,
        arguments: Map<String, Value>,
    ) -> Result<Answer<Value>> {
        if call.settings.private_data && handler.safe.is_empty() {
            return Err(privacy::refusal(handler.name));
        }
        (self.check_on)(&call.settings)?;
        let arguments = handler.schema.check(arguments).map_err(|error| call.vouch_for(error))?;
        let context = C::new(self.state.clone(), call.clone(), typed(&arguments)?);
        let (supervisor, listing) = (&*self.supervisor, &*self.listing);
        let access = AccessCheck { supervisor, listing, call, tool: handler.name };
        let answer = (handler.run)(&context, &arguments, access).await;
        // A run tells of a crash in a result of its own.
        let ended = Error::new(ErrorCode::SessionEnded, "");
        let error = match &answer {
            Ok(it) => (it.outcome == Some(Outcome::Failed(ended.code))).then_some(&ended),
            Err(error) => Some(error),
        };
        if let Some(error) = error {
            let _ = call.beside_error.set(context.beside(error));
        }
        answer
    }

    /// Every result and refusal of a tool leaves through here.
    async fn deliver(
        &self,
        call: &Call,
        safe: SafeFields,
        answer: Result<Answer<Value>>,
    ) -> ToolResult {
        if !call.settings.private_data {
            return present(call, answer);
        }
        let Some(source) = call.source.get().filter(|_| self.settings.borrow().private_data) else {
            return present(call, privacy::filter(call, safe, answer));
        };
        let whole = release::may_offer(&answer).then(|| present(call, answer.clone()));
        let safe = present(call, privacy::filter(call, safe, answer));
        release::decide(&*self.supervisor, call, source, whole, safe).await
    }
}

/// Masks secrets, and holds the result to its budget.
fn present(call: &Call, answer: Result<Answer<Value>>) -> ToolResult {
    let Answer { mut body, images, outcome, asked_for, named_values } =
        answer.unwrap_or_else(|Error { code, message }| {
            let refusal = |allowance| Error::new(code, cut_middle(&message, allowance)).refusal();
            let body = budget::fit(call.budget(), refusal);
            Answer { outcome: Some(Outcome::Failed(code)), ..body.into() }
        });
    for (name, field) in call.beside_error.get().into_iter().flatten() {
        body[name] = field.clone();
    }
    if call.settings.mask_secrets {
        let masked = |mask| secrets::masked(&body, asked_for, &named_values, mask);
        // The tool has filled its budget, and a further cut would spoil its paging.
        let fits = |masked: &Value| budget::size(masked) <= call.budget().max(budget::size(&body));
        let shown = masked(MASK).and_then(|it| if fits(&it) { Some(it) } else { masked("*") });
        body = shown.unwrap_or(body);
    }
    let mut body = budget::fit_any(body, call.budget());
    if let (Some(fields), Some(origin)) = (body.as_object_mut(), call.origin.get()) {
        fields.extend(origin.clone());
    }
    ToolResult { images, ..ToolResult::new(body.to_string(), outcome) }
}

pub(crate) struct AccessCheck<'a> {
    supervisor: &'a dyn Supervisor,
    listing: &'a Listing,
    call: &'a Call,
    tool: &'static str,
}

impl AccessCheck<'_> {
    /// In read-only mode that is the refusal to give, whatever else is wrong with the proposal.
    pub async fn permit<T>(self, proposal: Result<Proposal<T>>) -> Result<T> {
        let Proposal { subject, code, leave, permit } = match proposal {
            Ok(Proposal { leave: Leave::Needless, permit, .. }) => return Ok(permit),
            _ if self.call.settings.access == Access::ReadOnly => return Err(self.read_only()),
            proposal => proposal?,
        };
        if self.call.settings.mask_secrets && code.contains(MASK) {
            return Err(Error::invalid_argument(format!(
                "This holds `{MASK}`, which we show in place of a secret, and would put it in the \
                 real one's place. Nothing ran. Use the variable that holds the secret, or ask the \
                 user to make this change."
            )));
        }
        let (client, must_ask) = (self.call.client.clone(), leave == Leave::Always);
        let action = Action { client, tool: self.tool.into(), subject, code, must_ask };
        let answer = self.supervisor.permit(action, &self.call.client_gone);
        let permitted = match self.call.recorder.await_user(answer).await {
            Err(error) if error.code == ErrorCode::ReadOnly => Err(self.read_only()),
            Err(error) => Err(self.call.vouch_for(error)),
            Ok(()) => self.call.check_client().map(|()| permit),
        };
        permitted.inspect(|_| self.call.gives_output_of(&self.call.recorder.id(), None))
    }

    fn read_only(&self) -> Error {
        let reads = self.listing.tools.iter().filter(|tool| {
            tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
        });
        let message = format!(
            "The user has set access to read-only, so nothing ran. These still work: {}. Only the \
             user can change the mode.",
            Vec::from_iter(reads.map(|tool| &*tool.name)).join(", ")
        );
        self.call.vouch_for(Error::new(ErrorCode::ReadOnly, message))
    }
}
