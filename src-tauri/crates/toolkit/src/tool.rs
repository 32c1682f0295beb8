//! What a tool is: a type that holds its arguments, and its effect.
//!
//! The type's doc comments and `title` are what the model reads.

use std::ops::Deref;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use session::{Error, Image, Outcome, Result, Subject};

use crate::{Call, NamedValue, SafeFields};

/// Needs no permission. Codex runs it unasked, so it never runs code that the agent supplied.
pub trait Reads<C>: DeserializeOwned + JsonSchema + Send {
    const NAME: &str;
    const SAFE: SafeFields = &[];
    type Output: Serialize;

    fn run(self, call: &C) -> impl Future<Output = Result<Answer<Self::Output>>> + Send;
}

/// The dispatcher calls `run` only once the access mode, or the user, has allowed the proposal.
pub trait Changes<C: Context, Permit = <C as Context>::Permit>:
    DeserializeOwned + JsonSchema + Send
{
    const NAME: &str;
    /// While data is private, the user may release the rest.
    const SAFE: SafeFields = &["success"];
    type Output: Serialize;

    /// Changes nothing.
    fn propose(&self, call: &C) -> impl Future<Output = Result<Proposal<Permit>>> + Send;

    fn run(
        self,
        call: &C,
        permit: Permit,
    ) -> impl Future<Output = Result<Answer<Self::Output>>> + Send;
}

pub struct Proposal<T> {
    pub subject: Subject,
    /// Exactly the code that will run, or a sentence on what the tool will do.
    pub code: String,
    pub leave: Leave,
    pub permit: T,
}

impl<T> Proposal<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Proposal<U> {
        let Self { subject, code, leave, permit } = self;
        Proposal { subject, code, leave, permit: change(permit) }
    }
}

/// How much of the user's leave a proposal needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leave {
    /// This call only looks, though its tool can do more.
    Needless,
    /// As the access mode says.
    Usual,
    /// The user's own yes, even in `full`.
    Always,
}

/// What the tools of one toolset are handed: the call, and what else they need.
pub trait Context: Deref<Target = Call> + Send + Sync + 'static {
    /// Shared by all calls.
    type State: Clone + Send + Sync;
    /// Carries what the user was shown from `propose` to `run`.
    type Permit: Send + 'static;
    /// Every tool takes these besides its own.
    type Arguments: DeserializeOwned + JsonSchema;

    fn new(state: Self::State, call: Arc<Call>, arguments: Self::Arguments) -> Self;

    /// Fields that go beside this error in the refusal.
    fn beside(&self, _error: &Error) -> Map<String, Value> {
        Map::new()
    }
}

/// For a toolset whose tools share no arguments.
#[derive(Deserialize, JsonSchema)]
pub struct NoArguments {}

#[derive(Clone)]
pub struct Answer<T> {
    pub body: T,
    pub images: Vec<Image>,
    /// For a result that can itself tell of a failure, or of work that goes on.
    pub outcome: Option<Outcome>,
    /// The fields that hold just what the agent asked for. Secrets are masked in all others.
    pub asked_for: &'static [&'static str],
    pub named_values: Vec<NamedValue>,
}

impl<T> Answer<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Answer<U> {
        let Self { body, images, outcome, asked_for, named_values } = self;
        Answer { body: change(body), images, outcome, asked_for, named_values }
    }
}

impl<T> From<T> for Answer<T> {
    fn from(body: T) -> Self {
        Self { body, images: Vec::new(), outcome: None, asked_for: &[], named_values: Vec::new() }
    }
}

/// What a result leaves out or cannot vouch for, and how to get the rest.
#[derive(Debug, Clone, Serialize)]
pub struct Note(String);

impl Note {
    pub fn add(note: &mut Option<Self>, sentence: impl AsRef<str>) {
        let earlier = note.take().map(|Self(text)| text + " ").unwrap_or_default();
        *note = Some(Self(earlier + sentence.as_ref()));
    }
}
