//! `script`: the code on standard output, and what the replay showed on standard error.

use std::process::ExitCode;

use link::Client;
use os::Home;
use serde_json::{Value, from_value, json};
use session::{Error, ScriptPage, ToolService};
use tokio_util::sync::CancellationToken;

use crate::arguments::ScriptArguments;
use crate::output;

pub async fn run(home: &Home, arguments: ScriptArguments) -> anyhow::Result<ExitCode> {
    let ScriptArguments { names, format, verify, session } = arguments;
    let arguments =
        json!({"names": names, "format": format, "verify": verify, "session_id": session});
    let client = Client::connect(home).await?;
    let whole = ScriptPage::gather(arguments, |tool, given| call(&client, tool, given)).await?;
    output::result(whole.script.trim_end())?;
    output::tell(whole.note);
    if !whole.reproduced.is_empty() {
        output::tell(format!("Reproduced: {}", output::one_line(&whole.reproduced.join(", "))));
    }
    for other in &whole.not_reproduced {
        output::tell(output::one_line(&format!(
            "Not reproduced: {}. {}",
            other.name, other.reason
        )));
    }
    Ok(if whole.not_reproduced.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// As an agent's call, since an agent can run this command.
async fn call(client: &Client, tool: &str, arguments: Value) -> anyhow::Result<ScriptPage> {
    let call = super::tool_call(tool.to_owned(), from_value(arguments)?);
    let result = client.call_tool(call, CancellationToken::new()).await;
    let body: Value = serde_json::from_str(&result.text)?;
    match from_value::<Error>(body["error"].clone()) {
        Ok(error) => Err(error.into()),
        Err(_) => Ok(from_value(body)?),
    }
}
