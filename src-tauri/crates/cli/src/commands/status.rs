//! `status`: the app's snapshot, for a person or a program.

use std::process::ExitCode;

use link::Client;
use os::Home;
use serde_json::{Value, json};
use session::{
    ErrorCode, KernelSummary, LinkHealth, NoticeKind, SessionInfo, Snapshot, WindowSummary,
};
use setup::Shell;

use super::release;
use crate::output;

pub async fn run(home: &Home, as_json: bool) -> anyhow::Result<ExitCode> {
    let answer = async { Client::connect(home).await?.snapshot().await }.await;
    match &answer {
        Ok(snapshot) if as_json => output::result(to_json(true, snapshot))?,
        Ok(snapshot) => output::result(to_text(snapshot))?,
        Err(error) if as_json => {
            let is_running = error.code == ErrorCode::LinkStalled;
            output::result(to_json(is_running, &Snapshot::default()))?;
            output::tell(&error.message);
        }
        Err(error) => output::result(error)?,
    }
    let is_listening = answer.is_ok_and(|snapshot| snapshot.endpoint.is_some());
    Ok(if is_listening { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn to_json(running: bool, snapshot: &Snapshot) -> Value {
    let sessions = snapshot.sessions().map(|SessionInfo { runtime, source, .. }| {
        json!({
            "session_id": runtime.session_id,
            "language": runtime.language,
            "state": runtime.state,
            "source": source,
        })
    });
    let pending = snapshot.pending.iter().map(|it| json!({"id": it.id, "tool": it.action.tool}));
    let releases = snapshot.releases.iter();
    let pending =
        pending.chain(releases.map(|it| json!({"id": it.id, "tool": it.tool, "kind": "release"})));
    json!({
        "running": running,
        "listening": snapshot.endpoint.is_some(),
        "endpoint": snapshot.endpoint,
        "sessions": Value::from_iter(sessions),
        "pending": Value::from_iter(pending),
    })
}

fn to_text(snapshot: &Snapshot) -> String {
    let access = setup::settings::get(&snapshot.settings, "access").unwrap_or_default();
    let mut lines = vec![
        format!("positron-codex {} (process {})", snapshot.version, snapshot.pid),
        match (&snapshot.endpoint, &snapshot.listen_error) {
            (Some(endpoint), _) => format!("Listening at {endpoint}; access is {access}."),
            (None, Some(cause)) => format!("Not listening. {cause}"),
            (None, None) => "Stopped. `positron-codex start` starts it.".to_owned(),
        },
    ];
    if snapshot.settings.private_data {
        lines.push("Data is private: code waits for approval, and output for release.".to_owned());
    }
    if snapshot.windows.is_empty() {
        lines.push("No Positron window is connected.".to_owned());
    }
    lines.extend(snapshot.windows.iter().flat_map(window_lines));
    lines.extend(snapshot.kernels.iter().flat_map(kernel_lines));
    lines.extend(snapshot.pending.iter().flat_map(|request| {
        let (id, action) = (&request.id, &request.action);
        [
            String::new(),
            format!(
                "{} asks to use {} in {}",
                action.client,
                action.tool,
                action.subject.describe()
            ),
            format!("  Answer: positron-codex approve {id}, or positron-codex deny {id}"),
        ]
    }));
    lines.extend(snapshot.releases.iter().flat_map(|request| {
        let id = &request.id;
        let how = format!(
            "  Read it: positron-codex approve {id}. Withhold it: positron-codex deny {id}"
        );
        [String::new(), release::describe(request), how]
    }));
    // The lines above have said what the other kinds say.
    let notices = snapshot.notices.iter().filter(|notice| {
        matches!(notice.kind, NoticeKind::PortChanged | NoticeKind::KernelProblem)
    });
    let remarks = notices.map(|notice| format!("{}. {}", notice.title, notice.body));
    let remarks = remarks.chain(snapshot.settings_problems.iter().cloned());
    lines.extend(remarks.flat_map(|remark| [String::new(), remark]));

    Vec::from_iter(lines.iter().map(|line| output::one_line(line))).join("\n")
}

fn window_lines(window: &WindowSummary) -> Vec<String> {
    let health = match window.health {
        LinkHealth::Connected => "",
        LinkHealth::Stalled => " (link stalled: the window does not answer)",
        LinkHealth::Lost => " (link lost: waiting for the window to come back)",
    };
    let mut lines = vec![String::new(), format!("Positron window {}{health}", window.name)];
    lines.extend(window.folders.iter().map(|folder| format!("  Folder: {folder}")));
    lines.extend(window.sessions.iter().map(session_line));
    if window.sessions.is_empty() {
        lines.push("  No session. Start an R or Python console there.".to_owned());
    }
    lines
}

fn kernel_lines(kernel: &KernelSummary) -> Vec<String> {
    let heading = if kernel.attached { "Attached kernel" } else { "Kernel started by the app" };
    let join =
        Shell::NATIVE.command("jupyter", &["console", "--existing", &kernel.connection_file]);
    let mut lines = vec![String::new(), heading.to_owned()];
    lines.extend(kernel.session.workspace.iter().map(|folder| format!("  Folder: {folder}")));
    lines.extend([session_line(&kernel.session), format!("  Join it: {join}")]);
    lines
}

fn session_line(SessionInfo { runtime, .. }: &SessionInfo) -> String {
    format!(
        "  Session {}: {} {} {}, {}",
        runtime.session_id,
        runtime.language_name,
        runtime.language_version,
        runtime.session_mode,
        runtime.state
    )
}
