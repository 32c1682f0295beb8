//! `approve`, for private output that waits.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::bail;
use link::Client;
use session::{Command, Decision, HeldOutput, PendingRelease};

use super::approval::read_answer;
use super::{call, send};

pub async fn review(client: &Client, request: &PendingRelease) -> anyhow::Result<()> {
    let output = client.held_output(&request.id).await?;
    // A terminal cannot show plots. These copies end with the question, even after Ctrl+C.
    let folder = os::TemporaryFolder::create(&std::env::temp_dir(), "release-")?;
    let plots = output.images.iter().map(|image| call::save(image, folder.path()));
    let plots = plots.collect::<anyhow::Result<Vec<_>>>()?;
    write!(std::io::stderr(), "{}", question(request, &output, &plots))?;

    let decision = match read_answer().await?.as_str() {
        "y" | "yes" | "release" => Decision::Allow,
        "n" | "no" | "withhold" => Decision::Deny,
        _ => bail!("That was not y or n, so the output is still waiting."),
    };
    send(client, Command::Answer { id: request.id.clone(), decision }).await
}

pub fn describe(PendingRelease { client, tool, place, .. }: &PendingRelease) -> String {
    let place = place.as_ref().map(|place| format!(" in {place}")).unwrap_or_default();
    format!("{client} waits for the output of {tool}{place}")
}

/// The margin keeps output from passing for our words, and the count tells of lines that scrolled by.
fn question(request: &PendingRelease, output: &HeldOutput, plots: &[PathBuf]) -> String {
    let block = |name: &str, text: &str| {
        let margin = |text: &str| String::from_iter(text.lines().map(|it| format!("  | {it}\n")));
        format!("\n{}:\n{}", name.replace('\n', " "), margin(text))
    };
    let mut text = format!("{}.\n", describe(request));
    text.extend(output.code.iter().map(|code| block("The code that ran", code)));
    text += "\nRelease sends all that follows.\n";
    text.extend(output.parts.iter().map(|part| block(&part.name, &part.text)));
    text += &block("With it", &output.rest);
    if !plots.is_empty() {
        let paths = plots.iter().map(PathBuf::as_path).map(Path::to_string_lossy);
        text += &block("Plots (open them before you answer)", &Vec::from_iter(paths).join("\n"));
    }
    let lines: usize = output.parts.iter().map(|part| part.text.lines().count()).sum();
    format!(
        "{text}\nLines of output: {lines}. Plots: {}. Send them to {}? y = release, n = withhold: ",
        plots.len(),
        request.client
    )
}
