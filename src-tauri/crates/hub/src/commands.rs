//! What each command does.

use std::sync::Arc;

use session::{Agent, Command, Error, Reply, Result, View, WindowRequest};

use crate::lifecycle::Core;
use crate::{clipboard, serving, visible};

impl Core {
    pub async fn command(self: &Arc<Self>, command: Command) -> Result<Reply> {
        let message = match command {
            Command::CopyEndpoint => return self.copy_endpoint(),
            Command::CopySetup { agent } => return self.copy_setup(agent).await,
            Command::CopyNextSetup => return self.copy_next_setup().await,
            Command::CopyWorkbenchSetup { agent } => {
                return Ok(self.copy_workbench_setup(agent).await);
            }
            Command::CopySkillInstall { agent } => return Ok(clipboard::copy_skill_install(agent)),
            Command::Script { session_id, format, verify } => {
                return self.script(&session_id, format, verify).await;
            }
            Command::Task { task_id, request } => return self.act_on_task(&task_id, request).await,
            Command::RestartAndCopySetup => {
                let listening = self.restart().await?;
                return self.with_codex_setup(listening).await;
            }
            Command::UseFreePort => {
                let listening = self.use_free_port().await?;
                return self.with_codex_setup(listening).await;
            }
            Command::Start => {
                let mut serving = self.serving.lock().await;
                self.reload_settings_in(&mut serving).await;
                listening_at(&self.listen(&mut serving).await?)
            }
            Command::Stop => {
                self.stop(&mut *self.serving.lock().await).await;
                "Stopped. No agent can reach your sessions until you start it again.".to_owned()
            }
            Command::Restart => self.restart().await?,
            Command::Quit => self.quit(),
            Command::HandOver => self.hand_over()?,
            Command::OpenWindow { view } => self.open_window(view)?,
            Command::StartKernel { language } => {
                format!("Started {}.", self.start_kernel(language).await?.describe())
            }
            Command::AttachKernel { connection_file } => {
                let session = self.kernels.attach(&connection_file).await?;
                self.publish_sessions();
                format!("Attached {}.", session.describe())
            }
            Command::FindKernels => {
                let running = kernel::running_kernels().await;
                self.state.update(|snapshot| snapshot.jupyter_kernels = running);
                String::new()
            }
            Command::CloseKernel { session_id } => self.close_kernel(&session_id).await?,
            Command::SetSetting { key, value } => {
                self.save_setting(&key, &value).await?;
                self.reload_settings().await;
                String::new()
            }
            Command::Refresh => {
                self.look_for_skill();
                self.look_for_icon().await;
                self.reload_settings().await;
                String::new()
            }
            Command::RotateToken => {
                let home = self.options.home.clone();
                os::unblock(move || setup::token::rotate(&home)).await?;
                "The old token no longer works. Copy the set-up again for each agent.".to_owned()
            }
            Command::Answer { id, decision } => self.supervision.answer(&id, decision)?.to_owned(),
            Command::Interrupt { run_id } => self.live.interrupt_run(&run_id).await?,
            Command::Undo { run_id, session_id } => {
                self.live.undo_run(run_id.as_deref(), session_id.as_deref()).await?
            }
            Command::Forget { run_id } => self.live.forget_run(&run_id).await?,
            Command::SaveSnapshot { session_id } => self.save_snapshot(session_id).await?,
            Command::RestoreSnapshot { snapshot_id, session_id } => {
                self.restore_snapshot(snapshot_id, session_id).await?
            }
            Command::DeleteSnapshot { snapshot_id } => self.delete_snapshot(snapshot_id).await?,
            Command::DismissNotice { id } => {
                self.state.update(|snapshot| snapshot.notices.retain(|notice| notice.id != id));
                String::new()
            }
        };
        Ok(Reply { message, ..Reply::default() })
    }

    async fn restart(self: &Arc<Self>) -> Result<String> {
        let mut serving = self.serving.lock().await;
        self.stop(&mut serving).await;
        self.reload_settings_in(&mut serving).await;
        Ok(listening_at(&self.listen(&mut serving).await?))
    }

    async fn use_free_port(self: &Arc<Self>) -> Result<String> {
        let mut serving = self.serving.lock().await;
        // A second press, or one on an old notification, must not move a working server.
        if serving.port_in_use().is_none() {
            let port = serving::free_port_near(self.next_port(&serving))
                .ok_or_else(|| Error::failed("No port is free on this machine."))?;
            self.save_setting("port", &port.to_string()).await?;
            serving.port_override = None;
            self.reload_settings_in(&mut serving).await;
        }
        Ok(listening_at(&self.listen(&mut serving).await?))
    }

    async fn with_codex_setup(&self, first: String) -> Result<Reply> {
        let reply = self.copy_port_setup(Agent::Codex).await?;
        Ok(Reply { message: format!("{first} {}", reply.message), ..reply })
    }

    async fn look_for_icon(&self) {
        let Some(&look) = self.shows_icon.get() else { return };
        let shows_icon = tokio::task::spawn_blocking(look).await.unwrap_or_default();
        self.state.update(|snapshot| snapshot.shows_icon = shows_icon);
    }

    fn quit(&self) -> String {
        let marked = std::fs::write(self.options.home.quit_marker(), "");
        self.ending.cancel();
        match marked {
            Ok(()) => String::new(),
            Err(error) => format!("Positron or an agent may start the app again, because: {error}"),
        }
    }

    fn hand_over(&self) -> Result<String> {
        let obstacle = if self.options.has_tray {
            "it has a tray of its own"
        } else if !self.options.automatic {
            "it was started by hand"
        } else if self.state.read(|snapshot| !snapshot.kernels.is_empty()) {
            "it holds sessions"
        } else if !self.gate.is_idle() || self.supervision.activity.has_running_call() {
            "an agent's call is in progress"
        } else if self.tasks.summaries().iter().any(|task| task.state.is_under_way()) {
            "a worker's task is under way"
        } else {
            self.ending.cancel();
            return Ok(String::new());
        };
        Err(Error::failed(format!(
            "positron-codex is already running, and stays because {obstacle}. To replace it, run \
             `positron-codex quit` first."
        )))
    }

    fn open_window(&self, view: View) -> Result<String> {
        self.look_for_skill();
        if self.options.has_tray {
            self.state.update(|snapshot| {
                let serial = snapshot.window_request.map_or(0, |request| request.serial) + 1;
                snapshot.window_request = Some(WindowRequest { serial, view });
            });
            return Ok(String::new());
        }
        if view != View::Setup {
            return Err(Error::unsupported(
                "The app runs without a display, so it has no window. Use `positron-codex status`, \
                 `config` and `doctor`.",
            ));
        }
        Ok("In a terminal, run `positron-codex setup --apply`. Reload Codex and try `$positron`. \
            If that fails, `positron-codex doctor` says why."
            .to_owned())
    }

    async fn close_kernel(&self, session_id: &str) -> Result<String> {
        let was_attached = self.state.read(|snapshot| {
            snapshot.kernels.iter().any(|it| it.session.id() == session_id && it.attached)
        });
        self.kernels.close(session_id).await?;
        self.publish_sessions();
        let name = visible::name(session_id);
        Ok(if was_attached {
            format!("Detached from `{name}`. Its kernel keeps running.")
        } else {
            format!("Closed `{name}`.")
        })
    }
}

fn listening_at(endpoint: &str) -> String {
    format!("Listening at {endpoint}.")
}
