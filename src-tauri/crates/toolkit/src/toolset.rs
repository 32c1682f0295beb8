//! The tools of one MCP server, and their listing.

use std::pin::Pin;
use std::sync::Arc;

use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use session::{Error, Result, Settings, did_you_mean};

use crate::dispatcher::AccessCheck;
use crate::text::cut_middle;
use crate::{Answer, Changes, Context, Reads, SafeFields, Schema};

/// What a client learns before any call. The relay gives it with no app running.
pub struct Listing {
    /// As in `/mcp/NAME` and `--toolset NAME`.
    pub name: &'static str,
    pub server: &'static str,
    pub instructions: String,
    pub tools: Vec<rmcp::model::Tool>,
}

impl Listing {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|tool| &*tool.name)
    }

    pub fn unknown(&self, name: &str) -> Error {
        let (name, all) = (cut_middle(name, 80), Vec::from_iter(self.names()));
        // With the prefix that they share, all names would look alike.
        let prefix = all.first().and_then(|first| first.get(..=first.find('_')?)).unwrap_or("");
        let stems = all.iter().map(|name| name.trim_start_matches(prefix));
        let near = did_you_mean(name.trim_start_matches(prefix), stems);
        Error::invalid_argument(format!(
            "There is no tool `{name}`.{} The tools are: {}.",
            near.replace(" `", &format!(" `{prefix}")),
            all.join(", ")
        ))
    }
}

pub struct Toolset<C> {
    pub(crate) listing: Listing,
    pub(crate) handlers: Vec<Handler<C>>,
    pub(crate) check_on: CheckOn,
}

/// Gives the refusal of every call while the settings keep a toolset off.
pub(crate) type CheckOn = fn(&Settings) -> Result<()>;

pub(crate) struct Handler<C> {
    pub name: &'static str,
    pub safe: SafeFields,
    pub schema: Schema,
    pub run: Start<C>,
}

type Start<C> = for<'a> fn(&'a C, &'a Value, AccessCheck<'a>) -> PendingAnswer<'a>;
type PendingAnswer<'a> = Pin<Box<dyn Future<Output = Result<Answer<Value>>> + Send + 'a>>;

impl<C: Context> Toolset<C> {
    pub fn new(name: &'static str, server: &'static str, instructions: &str) -> Self {
        let listing =
            Listing { name, server, instructions: instructions.to_owned(), tools: Vec::new() };
        Self { listing, handlers: Vec::new(), check_on: |_| Ok(()) }
    }

    /// Its tools are listed even while it is off, because Codex asks for them only at its start.
    pub fn opt_in(self, check_on: CheckOn) -> Self {
        Self { check_on, ..self }
    }

    pub fn reads<T: Reads<C>>(self) -> Self {
        self.unasked::<T>(ToolAnnotations::new().read_only(true))
    }

    /// Stops the agent's own work and nothing else, so it needs no permission either.
    pub fn stops<T: Reads<C>>(self) -> Self {
        self.unasked::<T>(
            ToolAnnotations::new().read_only(false).destructive(false).idempotent(true),
        )
    }

    pub fn changes<T: Changes<C>>(self) -> Self {
        self.changes_with::<T, C::Permit>()
    }

    /// For a tool that has a permit of its own.
    pub fn changes_with<T: Changes<C, P>, P: Send + 'static>(self) -> Self {
        let hints = ToolAnnotations::new().read_only(false).destructive(true).idempotent(false);
        self.add::<T>(T::NAME, T::SAFE, hints.open_world(true), |call, arguments, access| {
            Box::pin(async move {
                let tool: T = typed(arguments)?;
                let permit = access.permit(tool.propose(call).await).await?;
                tool.run(call, permit).await.map(untyped)
            })
        })
    }

    /// Takes the last tool out of the listing. Only our own programs can call it, over the link.
    pub fn unlisted(mut self) -> Self {
        self.listing.tools.pop();
        self
    }

    pub fn into_listing(self) -> Arc<Listing> {
        Arc::new(self.listing)
    }

    fn unasked<T: Reads<C>>(self, hints: ToolAnnotations) -> Self {
        self.add::<T>(T::NAME, T::SAFE, hints.open_world(false), |call, arguments, _| {
            Box::pin(async move { typed::<T>(arguments)?.run(call).await.map(untyped) })
        })
    }

    fn add<T: JsonSchema>(
        mut self,
        name: &'static str,
        safe: SafeFields,
        hints: ToolAnnotations,
        run: Start<C>,
    ) -> Self {
        let schema = Schema::of::<T>().and::<C::Arguments>();
        self.listing.tools.push(schema.tool(name).annotate(hints));
        self.handlers.push(Handler { name, safe, schema, run });
        self
    }
}

/// Reads arguments that their schema has checked.
pub fn typed<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    T::deserialize(arguments).map_err(|error| Error::invalid_argument(error.to_string()))
}

fn untyped<T: Serialize>(answer: Answer<T>) -> Answer<Value> {
    answer.map(|body| json!(body))
}
