//! What the user does from the tray or the window through a tool, so that it works as the agent's.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use session::{
    Access, Action, ActivityEntry, Error, OUTPUT_RANGE, Result, Review, Settings, Supervisor,
    ToolCall, ToolResult, ToolService, Verdict,
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use toolkit::Dispatcher;

use crate::lifecycle::Core;
use crate::supervision::Supervision;

const USER: &str = "You";

impl Core {
    /// The limits on what an agent may do and see are none of the user's, so the result must never
    /// reach an agent.
    pub async fn call_as_user<T: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: Value,
    ) -> Result<T> {
        let (_sender, settings) = watch::channel(Settings {
            access: Access::Full,
            private_data: false,
            mask_secrets: false,
            max_output_characters: *OUTPUT_RANGE.end() as usize,
            ..self.settings.borrow().clone()
        });
        let supervisor = Arc::new(Pressed(self.supervision.clone()));
        let tools = Dispatcher::new(tools::toolset(), self.live.clone(), supervisor, settings);
        let call = ToolCall {
            name: tool.to_owned(),
            arguments: toolkit::typed(&arguments)?,
            client: USER.to_owned(),
            agent_folders: Vec::new(),
        };
        let result = tools.call_tool(call, self.ending.child_token()).await;
        let body: Value = serde_json::from_str(&result.text).unwrap_or_default();
        Error::deserialize(&body["error"]).map_or_else(|_| toolkit::typed(&body), Err)
    }
}

/// The press was the permission, except for what always needs a second look.
struct Pressed(Arc<Supervision>);

#[async_trait]
impl Supervisor for Pressed {
    async fn permit(&self, action: Action, cancel: &CancellationToken) -> Result<()> {
        if !action.must_ask {
            return Ok(());
        }
        // The question reads "… asks to run this".
        self.0.approvals.confirm(&Action { client: "The app".to_owned(), ..action }, cancel).await
    }

    async fn review(&self, review: Review, cancel: &CancellationToken) -> Verdict {
        self.0.review(review, cancel).await
    }

    fn record(&self, entry: ActivityEntry) {
        self.0.record(entry);
    }

    /// Nothing went to an agent.
    fn record_sent(&self, _id: &str, _result: &ToolResult) {}
}
