//! The words and buttons of each notice. [`crate::state::State::post`] gives it its id.

use session::{
    Agent, Button, Command, Decision, Language, Notice, NoticeKind, PendingApproval,
    PendingRelease, TaskState, TaskSummary, View,
};

pub(crate) const PORT_ZERO_WARNING: &str = "Port 0 picks a free port each time the app starts, so \
    this address will not last. Set a fixed port, or use `positron-codex setup --stdio`.";

pub(crate) fn first_run(endpoint: &str) -> Notice {
    notice(
        NoticeKind::FirstRun,
        "Connect Codex to Positron",
        format!("Listening at {endpoint}. Copy the two commands and run them in a terminal."),
        [
            ("Copy Codex Setup", Command::CopySetup { agent: Agent::Codex }),
            ("Copy Skill Install", Command::CopySkillInstall { agent: Agent::Codex }),
            ("Show Instructions", Command::OpenWindow { view: View::Setup }),
        ],
    )
}

pub(crate) fn port_changed(old: u16, new: u16, warnings: &[String]) -> Notice {
    let change = format!(
        "It went from {old} to {new}. That applies when you restart the server, and Codex then \
         needs the new address."
    );
    notice(
        NoticeKind::PortChanged,
        "The port changed",
        [&[change], warnings].concat().join(" "),
        [
            ("Restart & Copy Setup", Command::RestartAndCopySetup),
            ("Copy Setup Only", Command::CopyNextSetup),
        ],
    )
}

pub(crate) fn port_taken(port: u16, reason: &str) -> Notice {
    notice(
        NoticeKind::PortTaken,
        &format!("Cannot listen on port {port}"),
        reason.to_owned(),
        [("Use a Free Port", Command::UseFreePort), ("Try Again", Command::Start)],
    )
}

pub(crate) fn settings_problem(problems: &[String], has_tray: bool) -> Notice {
    let open = ("Open Settings", Command::OpenWindow { view: View::Settings });
    let title = "The settings file has a problem";
    notice(NoticeKind::SettingsProblem, title, problems.join(" "), has_tray.then_some(open))
}

pub(crate) fn kernel_problem(language: Language, reason: &str) -> Notice {
    notice(
        NoticeKind::KernelProblem,
        &format!("The {} session did not start", language.name()),
        reason.to_owned(),
        [("Try Again", Command::StartKernel { language })],
    )
}

/// It has no Allow button, because a notification cannot show the whole code.
pub(crate) fn approval_needed(request: &PendingApproval, has_tray: bool) -> Notice {
    let PendingApproval { id, action, place } = request;
    let body = format!(
        "{} wants to use {} in {place}. Review it {}in Positron, or with `positron-codex approve {id}`.",
        action.client,
        action.tool,
        if has_tray { "in the window, " } else { "" },
    );
    let review = ("Review", Command::OpenWindow { view: View::Activity });
    let deny = ("Deny", Command::Answer { id: id.clone(), decision: Decision::Deny });
    let buttons = has_tray.then_some(review).into_iter().chain([deny]);
    notice(NoticeKind::ApprovalNeeded, "An agent is waiting for your answer", body, buttons)
}

/// The first extension shows this one as it is, and cannot show the output.
pub(crate) fn release_needed(request: &PendingRelease, has_tray: bool) -> Notice {
    let PendingRelease { id, client, tool, .. } = request;
    let body = format!(
        "{client} gets the output of {tool} only if you release it. Read it {}with `positron-codex \
         approve {id}`, or in Positron if its extension is up to date.",
        if has_tray { "in the window, " } else { "" },
    );
    let review = ("Review", Command::OpenWindow { view: View::Activity });
    let withhold = ("Withhold", Command::Answer { id: id.clone(), decision: Decision::Deny });
    let buttons = has_tray.then_some(review).into_iter().chain([withhold]);
    notice(NoticeKind::ReleaseNeeded, "Output is waiting for your release", body, buttons)
}

pub(crate) fn task_waiting(task: &TaskSummary, has_tray: bool) -> Notice {
    let TaskSummary { task_id, objective, .. } = task;
    let title = match task.state {
        TaskState::WaitingPermission => "The worker asks for a permission",
        TaskState::ReviewRequired => "The worker's changes are ready for review",
        _ => "The worker's task has a problem",
    };
    let body = match has_tray {
        true => format!("{task_id}: {objective}"),
        false => format!("See it with `positron-codex task show {task_id}`."),
    };
    let open = ("Open Tasks", Command::OpenWindow { view: View::Tasks });
    notice(NoticeKind::TaskWaiting, title, body, has_tray.then_some(open))
}

fn notice(
    kind: NoticeKind,
    title: &str,
    body: String,
    buttons: impl IntoIterator<Item = (&'static str, Command)>,
) -> Notice {
    let buttons =
        buttons.into_iter().map(|(label, command)| Button { label: label.to_owned(), command });
    Notice { id: 0, kind, title: title.to_owned(), body, buttons: buttons.collect() }
}
