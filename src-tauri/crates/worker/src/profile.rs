//! How each known agent is started. Its state goes to the task's folder, so that it cannot change
//! the configuration that the user's own copy runs with.

use std::path::{Path, PathBuf};

use os::sandbox::{Access, EnvVar, Rule};
use serde_json::Value;
use session::{Error, Result};

use crate::confinement::{self, temporary_folder};
use crate::{ignored, process};

/// One Seatbelt sandbox cannot start inside another.
const NESTS: bool = !cfg!(target_os = "macos");

pub struct Profile {
    /// As in the `worker_agent` setting.
    pub name: &'static str,
    program: &'static str,
    package: &'static str,
    arguments: &'static [&'static str],
    variables: &'static [(&'static str, &'static str)],
    homes: &'static [AgentHome],
    pub(crate) reports_sandbox: bool,
}

/// A folder that `variable` names, else `usual`. The task's own has links to some of its files.
struct AgentHome {
    variable: &'static str,
    usual: &'static str,
    files: &'static [&'static str],
}

/// An agent renews its sign-in in this file, and the user's would lapse if a copy were renewed.
const SIGN_IN: &str = "auth.json";

pub static PROFILES: [Profile; 3] = [
    Profile {
        name: "codex",
        program: "codex-acp",
        package: "@agentclientprotocol/codex-acp",
        arguments: &[],
        variables: &[
            ("INITIAL_AGENT_MODE", if NESTS { "workspace-write" } else { "agent-full-access" }),
            ("NO_BROWSER", "1"),
        ],
        homes: &[AgentHome {
            variable: "CODEX_HOME",
            usual: "~/.codex",
            files: &["config.toml", "AGENTS.md", ".env", SIGN_IN],
        }],
        reports_sandbox: false,
    },
    Profile {
        name: "reasonix",
        program: "reasonix",
        package: "reasonix",
        arguments: &[
            "acp",
            "--planner=off",
            "--sandbox-network=off",
            "--sandbox-bash=enforce",
            "--workspace-only",
        ],
        variables: &[("REASONIX_CREDENTIALS_STORE", "file"), ("REASONIX_TELEMETRY", "0")],
        homes: &[AgentHome {
            variable: "REASONIX_HOME",
            usual: "~/.reasonix",
            files: &["config.toml", ".env"],
        }],
        reports_sandbox: true,
    },
    Profile {
        name: "opencode",
        program: "opencode",
        package: "opencode-ai",
        arguments: &["acp"],
        variables: &[("OPENCODE_DISABLE_AUTOUPDATE", "1"), ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1")],
        homes: &[
            AgentHome {
                variable: "XDG_CONFIG_HOME",
                usual: "~/.config",
                files: &["opencode/opencode.json", "opencode/opencode.jsonc", "opencode/AGENTS.md"],
            },
            AgentHome {
                variable: "XDG_DATA_HOME",
                usual: "~/.local/share",
                files: &["opencode/auth.json"],
            },
        ],
        reports_sandbox: false,
    },
];

static OTHER: Profile = Profile {
    name: "",
    program: "",
    package: "",
    arguments: &[],
    variables: &[],
    homes: &[],
    reports_sandbox: false,
};

#[derive(Clone)]
pub struct Agent {
    pub program: PathBuf,
    pub profile: &'static Profile,
}

impl Agent {
    /// A path that ends in a known agent's program gets that agent's profile.
    pub async fn find(setting: &str) -> Result<Self> {
        let path = os::expand_tilde(setting.as_ref());
        let is_meant = |it: &&Profile| it.name == setting || path.ends_with(it.program);
        let profile = PROFILES.iter().find(is_meant).unwrap_or(&OTHER);
        let (name, advice) = match path.is_absolute() {
            true => (path, "Check the path".to_owned()),
            false => (profile.program.into(), format!("Run `npm install -g {}`", profile.package)),
        };
        os::unblock(move || {
            let folders = std::env::join_paths(process::search_path()).ok();
            let program = which::which_in(&name, folders, "/").map_err(|_| {
                Error::unsupported(format!(
                    "The worker's agent, {}, was not found or cannot be run. {advice}, or set \
                     `worker_agent` to the program's full path.",
                    name.display()
                ))
            })?;
            Ok(Self { program, profile })
        })
        .await
    }

    pub fn arguments(&self) -> &'static [&'static str] {
        self.profile.arguments
    }

    /// Makes `state` anew, so that we write through no link of an earlier round's.
    pub fn settle_in(&self, state: &Path) -> Result<(Vec<Rule>, Vec<EnvVar>)> {
        crate::record::remove(state)?;
        os::create_private_folder(&temporary_folder(state))?;
        // An agent from npm needs the `node` that lies beside it.
        let beside = self.program.parent().map(Path::to_owned);
        let mut variables = confinement::environment(beside, |name| {
            !["POSITRON", "JUPYTER", "GIT_", "VSCODE_"].iter().any(|start| name.starts_with(start))
        });
        variables.extend(self.profile.variables.iter().map(|(name, it)| (name.into(), it.into())));
        let mut own = |variable: &str| {
            let folder = state.join(variable.to_lowercase());
            variables.push((variable.into(), folder.clone().into()));
            os::create_private_folder(&folder).map(|()| folder)
        };
        own("XDG_CACHE_HOME")?;
        own("XDG_STATE_HOME")?;
        let mut rules = Vec::new();
        for AgentHome { variable, usual, files } in self.profile.homes {
            let named = std::env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
            let users = named.unwrap_or_else(|| os::expand_tilde(usual.as_ref()));
            let folder = own(variable)?;
            for name in *files {
                let Ok(file) = users.join(name).canonicalize() else { continue };
                let place = folder.join(name);
                os::create_private_folder(place.parent().unwrap_or(&folder))?;
                ignored::link(&file, &place).map_err(|it| os::file_error("link", &place, &it))?;
                let access = if place.ends_with(SIGN_IN) { Access::Write } else { Access::Read };
                rules.push((file, access));
            }
        }
        Ok((rules, variables))
    }
}

/// What Reasonix says of the sandbox around its own commands.
pub fn check_reported_sandbox(sandbox: &Value, worktree: &Path) -> Result<()> {
    let is_inside =
        |root: &Value| root.as_str().is_some_and(|it| Path::new(it).starts_with(worktree));
    let writes_inside = sandbox["writeRoots"].as_array().is_some_and(|it| it.iter().all(is_inside));
    let is_enforced = sandbox["mode"] == "enforce" && sandbox["available"] == true;
    if is_enforced && sandbox["networkEnabled"] == false && writes_inside {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "Reasonix does not report an enforced sandbox that has no network and writes only to the \
         worktree, so it was given no work. Update it, and check its `[sandbox]` settings. It \
         reports: {sandbox}"
    )))
}
