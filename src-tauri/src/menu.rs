//! What the tray menu shows for a snapshot.

mod native;

use session::{
    Access, Agent, Command, KernelSummary, Language, LinkHealth, Notice, NoticeKind, SessionInfo,
    Snapshot, View, WindowSummary,
};

use crate::actions::Action;
use crate::window;

pub use native::NativeMenu;

/// Past this many, windows and sessions are left to the app's own window.
const MAX_SESSION_ROWS: usize = 12;

#[derive(Debug)]
pub struct Entry {
    /// An entry that keeps its id is updated in place.
    id: String,
    label: String,
    enabled: bool,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    Item,
    Tick(bool),
    Submenu(Vec<Entry>),
    Separator,
}

pub fn layout(snapshot: &Snapshot, starts_at_login: bool) -> Vec<Entry> {
    let listening = snapshot.endpoint.is_some();
    let agent = Agent::Codex;
    let groups = [
        vec![
            text(&snapshot.summary),
            text(snapshot.endpoint.as_deref().unwrap_or("Not listening")),
        ],
        attention(snapshot),
        sessions(snapshot),
        Vec::from_iter(snapshots(snapshot)),
        vec![
            item("Undo Last Agent Change", Command::Undo { run_id: None, session_id: None })
                .when(snapshot.can_undo),
            submenu("Agent Access", access_modes(snapshot.settings.access)),
            private_data(snapshot.settings.private_data),
        ],
        vec![
            item("Copy Endpoint", Command::CopyEndpoint).when(listening),
            item("Copy Codex Setup", Command::CopySetup { agent }),
            item("Copy Skill Install", Command::CopySkillInstall { agent }),
            item("Copy Workbench Setup", Command::CopyWorkbenchSetup { agent }),
            submenu("Other Agents", other_agents()),
        ],
        vec![
            item("Start", Command::Start).when(!listening),
            // With the port taken, the tools still answer over the link until Stop.
            item("Stop", Command::Stop).when(listening || snapshot.listen_error.is_some()),
            item("Restart", Command::Restart).when(listening),
        ],
        vec![
            item("Open Window", window::open_command(snapshot)),
            tick("Start at Login", Action::ToggleStartAtLogin, starts_at_login),
            item("Quit", Command::Quit),
        ],
    ];
    let groups = groups.into_iter().filter(|group| !group.is_empty());
    groups.flat_map(|group| std::iter::once(separator()).chain(group)).skip(1).collect()
}

/// A notification can be lost, so all that one offers is here too.
fn attention(snapshot: &Snapshot) -> Vec<Entry> {
    let review = Command::OpenWindow { view: View::Activity };
    let requests = match snapshot.unanswered() {
        0 => None,
        1 => Some(item("Review 1 Request…", review)),
        count => Some(item(&format!("Review {count} Requests…"), review)),
    };
    let asks = |kind| matches!(kind, NoticeKind::ApprovalNeeded | NoticeKind::ReleaseNeeded);
    let notices = snapshot.notices.iter().filter(|it| !asks(it.kind));
    requests.into_iter().chain(notices.map(notice)).collect()
}

fn notice(Notice { id, title, buttons, .. }: &Notice) -> Entry {
    let buttons = buttons.iter().map(|button| item(&button.label, button.command.clone()));
    let dismiss = item("Dismiss", Command::DismissNotice { id: *id });
    submenu(title, buttons.chain([dismiss]).collect())
}

fn sessions(Snapshot { windows, kernels, .. }: &Snapshot) -> Vec<Entry> {
    let mut rows: Vec<_> = windows.iter().flat_map(positron_window).collect();
    if !kernels.is_empty() {
        rows.push(text("Outside Positron"));
        rows.extend(kernels.iter().map(|kernel| session_row(&kernel.session)));
    }
    if rows.len() > MAX_SESSION_ROWS {
        rows.truncate(MAX_SESSION_ROWS - 1);
        rows.push(item("All Sessions…", Command::OpenWindow { view: View::Sessions }));
    }
    rows.extend([Language::R, Language::Python].map(|language| {
        item(&format!("New {} Session", language.name()), Command::StartKernel { language })
    }));
    rows.push(item("Attach Jupyter Kernel…", Command::OpenWindow { view: View::Sessions }));
    if !kernels.is_empty() {
        rows.push(submenu("Close Session", kernels.iter().map(close_item).collect()));
    }
    rows
}

/// Offers each session its own project's newest snapshot. The window has the rest.
fn snapshots(snapshot: &Snapshot) -> Option<Entry> {
    let live = snapshot.sessions().filter(|session| !session.runtime.state.has_ended());
    let mut entries = Vec::new();
    for session in live.take(MAX_SESSION_ROWS) {
        let session_id = session.id().to_owned();
        let name = format!("{} ({session_id})", name_of(session));
        let save = Command::SaveSnapshot { session_id: session_id.clone() };
        entries.push(item(&format!("Save {name}"), save));
        if let Some(newest) = snapshot.snapshots.iter().find(|it| it.belongs_to(session)) {
            let snapshot_id = newest.snapshot_id.clone();
            let label = format!("Restore {} into {name}", shorten(&snapshot_id));
            entries.push(item(&label, Command::RestoreSnapshot { snapshot_id, session_id }));
        }
    }
    if !snapshot.snapshots.is_empty() {
        entries.push(item("All Snapshots…", Command::OpenWindow { view: View::Sessions }));
    }
    (!entries.is_empty()).then(|| submenu("Snapshots", entries))
}

fn positron_window(window: &WindowSummary) -> Vec<Entry> {
    let note = match window.health {
        LinkHealth::Connected if window.sessions.is_empty() => " (no session)",
        LinkHealth::Connected => "",
        LinkHealth::Stalled => " (not answering)",
        LinkHealth::Lost => " (reconnecting)",
    };
    let heading = text(&format!("Positron: {}{note}", shorten(&window.name)));
    std::iter::once(heading).chain(window.sessions.iter().map(session_row)).collect()
}

fn session_row(session: &SessionInfo) -> Entry {
    let label = format!("    {} ({})", name_of(session), session.runtime.state);
    item(&label, Command::OpenWindow { view: View::Sessions })
}

fn close_item(KernelSummary { session, attached, .. }: &KernelSummary) -> Entry {
    let verb = if *attached { "Detach from" } else { "Close" };
    let label = format!("{verb} {} ({})", name_of(session), session.id());
    item(&label, Command::CloseKernel { session_id: session.id().to_owned() })
}

fn name_of(SessionInfo { runtime, .. }: &SessionInfo) -> String {
    match runtime.session_name.as_str() {
        "" => shorten(&format!("{} {}", runtime.language_name, runtime.language_version)),
        name => shorten(name),
    }
}

fn shorten(name: &str) -> String {
    match name.char_indices().nth(40) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.to_owned(),
    }
}

fn access_modes(current: Access) -> Vec<Entry> {
    let mode = |label, value: &str, access| {
        let command = Command::SetSetting { key: "access".to_owned(), value: value.to_owned() };
        tick(label, Action::Send(command), access == current)
    };
    vec![
        mode("Full Access", "full", Access::Full),
        mode("Ask Before Running", "ask", Access::Ask),
        mode("Read Only", "read-only", Access::ReadOnly),
    ]
}

fn private_data(is_on: bool) -> Entry {
    let command = Command::SetSetting { key: "private_data".into(), value: (!is_on).to_string() };
    tick("Keep Data Private", Action::Send(command), is_on)
}

fn other_agents() -> Vec<Entry> {
    let entry = |agent: Agent| {
        let copies = vec![
            item("Copy Setup", Command::CopySetup { agent }),
            item("Copy Skill Install", Command::CopySkillInstall { agent }),
            item("Copy Workbench Setup", Command::CopyWorkbenchSetup { agent }),
        ];
        submenu(agent.name(), copies)
    };
    Agent::ALL.into_iter().filter(|agent| *agent != Agent::Codex).map(entry).collect()
}

fn item(label: &str, command: Command) -> Entry {
    Entry::new(&Action::Send(command).id(), label, Kind::Item)
}

fn tick(label: &str, action: Action, ticked: bool) -> Entry {
    Entry::new(&action.id(), label, Kind::Tick(ticked))
}

fn text(label: &str) -> Entry {
    Entry::new("text", label, Kind::Item).when(false)
}

/// Its label is its id, because on Linux a submenu cannot be given another label.
fn submenu(label: &str, entries: Vec<Entry>) -> Entry {
    Entry::new(&format!("submenu {label}"), label, Kind::Submenu(entries))
}

fn separator() -> Entry {
    Entry::new("separator", "", Kind::Separator)
}

impl Entry {
    fn new(id: &str, label: &str, kind: Kind) -> Self {
        // `&` would mark a mnemonic, and on Windows a tab would start the shortcut column.
        let label = label.replace('&', "&&").replace(char::is_control, " ");
        Self { id: id.to_owned(), label, enabled: true, kind }
    }

    fn when(self, enabled: bool) -> Self {
        Self { enabled, ..self }
    }
}
