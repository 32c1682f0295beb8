//! `call`: one tool call, made as an agent that works in this folder would make it.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use link::Client;
use os::Home;
use serde_json::{Map, Value};
use session::{Image, ToolResult, ToolService};
use tokio_util::sync::CancellationToken;

use crate::arguments::CallArguments;
use crate::{UsageError, output};

pub async fn run(
    home: &Home,
    CallArguments { tool, json, images }: CallArguments,
) -> anyhow::Result<ExitCode> {
    let arguments = json.map(|json| parse(&read(json)?)).transpose()?;
    let call = super::tool_call(tool, arguments.unwrap_or_default());
    // Before the call, so that code does not run for a plot that has nowhere to go.
    if let Some(folder) = &images {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("Cannot make the folder {}", folder.display()))?;
    }
    let result = match Client::connect(home).await {
        Ok(client) => client.call_tool(call, CancellationToken::new()).await,
        Err(error) => ToolResult::from(error),
    };
    output::result(&result.text)?;
    report_images(&result.images, images.as_deref())?;
    Ok(if result.is_error == Some(true) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn read(argument: String) -> anyhow::Result<String> {
    let mut bytes = argument.into_bytes();
    if bytes == b"-" {
        bytes.clear();
        let mut input = std::io::stdin().take(link::protocol::MAX_MESSAGE_BYTES as u64);
        input.read_to_end(&mut bytes).context("Cannot read standard input")?;
    }
    let json = os::decode_text(&bytes);
    anyhow::ensure!(!json.is_lossy, "Cannot read standard input: send it as UTF-8.");
    Ok(json.text)
}

fn parse(json: &str) -> anyhow::Result<Map<String, Value>> {
    let fault = match serde_json::from_str(json) {
        Ok(Value::Object(arguments)) => return Ok(arguments),
        Ok(_) => "are not a JSON object".to_owned(),
        Err(error) => format!("are not valid JSON: {error}"),
    };
    let example = r#"'{"code":"1+1"}'"#;
    Err(UsageError(format!(
        "The arguments {fault}. Write them like {example}. If your shell drops the quotes, pass \
         `-` and pipe them in."
    ))
    .into())
}

fn report_images(images: &[Image], folder: Option<&Path>) -> anyhow::Result<()> {
    match (folder, images.len()) {
        (_, 0) => {}
        (None, 1) => output::tell("1 image was left out. `--images DIR` saves images."),
        (None, count) => {
            output::tell(format!("{count} images were left out. `--images DIR` saves images."));
        }
        (Some(folder), _) => {
            for image in images {
                let file = save(image, folder)
                    .with_context(|| format!("Cannot save an image in {}", folder.display()))?;
                output::tell(format!("Saved {}", file.display()));
            }
        }
    }
    Ok(())
}

/// Under the first number that is free, so that no file is overwritten.
pub(super) fn save(image: &Image, folder: &Path) -> anyhow::Result<PathBuf> {
    let bytes = STANDARD_PAD_INDIFFERENT.decode(&image.data)?;
    let extension = if image.mime_type == "image/jpeg" { "jpg" } else { "png" };
    let mut names = (1..).map(|number| folder.join(format!("plot-{number}.{extension}")));
    let file = names.find(|file| file.symlink_metadata().is_err()).context("No name is free")?;
    std::fs::File::create_new(&file)?.write_all(&bytes)?;
    Ok(file)
}
