//! Picks the session for a call: the one named, else the one in the window that holds the agent's
//! folder, else the one in the last focused window, else the newest kernel.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use kernel::Kernels;
use link::{Window, Windows};
use session::{
    Error, ErrorCode, Ide, LinkHealth, Result, Route, Router, Session, SessionInfo,
    only_in_positron,
};

const MOST_SESSIONS_LISTED: usize = 20;

pub struct SessionRouter {
    windows: Windows,
    kernels: Kernels,
}

#[async_trait]
impl Router for SessionRouter {
    async fn pick(&self, route: Route<'_>) -> Result<Arc<dyn Session>> {
        if let Some(session_id) = route.session_id {
            return self.find(session_id).await;
        }
        self.windows.wait_for_returning().await;
        let Some(window) = self.pick_window(route).await? else {
            return self.kernels.find(None).await.ok_or_else(nothing_connected);
        };
        window.refresh().await?;
        window.foreground_session().ok_or_else(|| {
            let name = window.summary().name;
            self.refusal(
                ErrorCode::NoActiveRuntime,
                format!(
                    "The Positron window `{name}` has no foreground session. Ask the user to \
                     start R or Python there, or start one with positron_command."
                ),
            )
        })
    }

    async fn pick_ide(&self, route: Route<'_>) -> Result<Arc<dyn Ide>> {
        let window = if let Some(session_id) = route.session_id {
            self.find(session_id).await?;
            self.windows.list().into_iter().find(|window| window.session(session_id).is_some())
        } else {
            self.windows.wait_for_returning().await;
            self.pick_window(route).await?
        };
        match window {
            Some(window) => Ok(window.ide()),
            None if self.kernels.sessions().is_empty() => Err(nothing_connected()),
            None => Err(only_in_positron()),
        }
    }

    fn sessions(&self) -> Vec<SessionInfo> {
        let in_windows = self.windows.list().into_iter().flat_map(|it| it.summary().sessions);
        in_windows.chain(self.kernels.sessions().iter().map(|kernel| kernel.info())).collect()
    }
}

impl SessionRouter {
    pub fn new(windows: Windows, kernels: Kernels) -> Self {
        Self { windows, kernels }
    }

    async fn find(&self, session_id: &str) -> Result<Arc<dyn Session>> {
        if let Some(kernel) = self.kernels.find(Some(session_id)).await {
            return Ok(kernel);
        }
        self.windows.wait_for_returning().await;
        let windows = self.windows.list();
        if let Some(window) = windows.iter().find(|window| window.session(session_id).is_some()) {
            window.refresh().await?;
            return window.session(session_id).ok_or_else(|| self.not_found());
        }
        // The session may be newer than its window's last report.
        for window in windows.iter().filter(|it| it.summary().health == LinkHealth::Connected) {
            if let (Ok(()), Some(session)) = (window.refresh().await, window.session(session_id)) {
                return Ok(session);
            }
        }
        Err(self.not_found())
    }

    async fn pick_window(&self, route: Route<'_>) -> Result<Option<Arc<Window>>> {
        let mut windows = self.windows.list();
        if windows.len() > 1 {
            let agent_folders = route.agent_folders.to_vec();
            windows = tokio::task::spawn_blocking(move || nearest(windows, &agent_folders))
                .await
                .map_err(|_| Error::failed("The app is shutting down. No code was run."))?;
        }
        if windows.len() > 1 && route.may_change {
            return Err(self.refusal(
                ErrorCode::SessionAmbiguous,
                "Several Positron windows are open, and your folder does not single one out, so \
                 no code was run."
                    .to_owned(),
            ));
        }
        Ok(windows.into_iter().next())
    }

    fn not_found(&self) -> Error {
        let message = "No session has this `session_id`; it may have ended. No code was run.";
        self.refusal(ErrorCode::SessionNotFound, message.to_owned())
    }

    fn refusal(&self, code: ErrorCode, reason: String) -> Error {
        let sessions = self.sessions();
        if sessions.is_empty() {
            return Error::new(code, format!("{reason} No session is open."));
        }
        let listed = sessions.iter().take(MOST_SESSIONS_LISTED);
        let mut list = listed.map(SessionInfo::describe).collect::<Vec<_>>().join("; ");
        if sessions.len() > MOST_SESSIONS_LISTED {
            list += "; and more, which `positron_session` lists";
        }
        Error::new(code, format!("{reason} To use one of these, pass its `session_id`: {list}."))
    }
}

fn nothing_connected() -> Error {
    Error::new(
        ErrorCode::NoActiveRuntime,
        "No Positron window is connected and no kernel is running. Ask the user to open Positron \
         with the positron-codex extension and start R or Python, or to start a session from the \
         tray menu or with `positron-codex serve --kernel r|python` (after `positron-codex quit`). \
         For a notebook in Jupyter: `positron-codex attach NAME`.",
    )
}

/// The windows that fit the agent's folders best, in their order; all of them if none fits.
fn nearest(windows: Vec<Arc<Window>>, agent_folders: &[PathBuf]) -> Vec<Arc<Window>> {
    let agent_folders: Vec<_> = agent_folders.iter().filter_map(|it| canonical(it)).collect();
    let best_fit = |window: &Arc<Window>| {
        let workspaces = window.summary().folders.into_iter();
        let workspaces = workspaces.filter_map(|folder| canonical(Path::new(&folder)));
        workspaces
            .filter_map(|it| agent_folders.iter().filter_map(|agent| fit(agent, &it)).max())
            .max()
    };
    let fits: Vec<_> = windows.iter().map(best_fit).collect();
    let best = fits.iter().copied().max().flatten();
    windows.into_iter().zip(fits).filter(|(_, fit)| *fit == best).map(|(it, _)| it).collect()
}

/// The greater, the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    shared_depth: usize,
    workspace_holds_agent: bool,
}

fn fit(agent_folder: &Path, workspace: &Path) -> Option<Fit> {
    let workspace_holds_agent = agent_folder.starts_with(workspace);
    // Codex names only the root of its repository. Any other folder above a workspace, such as `/`
    // or the home, says nothing about which project is meant.
    let repository_holds_workspace =
        || workspace.starts_with(agent_folder) && agent_folder.join(".git").exists();
    let shared_depth = agent_folder.components().count().min(workspace.components().count());
    (workspace_holds_agent || repository_holds_workspace())
        .then_some(Fit { shared_depth, workspace_holds_agent })
}

/// A relative path would be read against our own folder, which means nothing to the agent.
fn canonical(folder: &Path) -> Option<PathBuf> {
    let mut ancestors = folder.is_absolute().then(|| folder.ancestors())?;
    ancestors.find_map(|existing| {
        Some(existing.canonicalize().ok()?.join(folder.strip_prefix(existing).ok()?))
    })
}
