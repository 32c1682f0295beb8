//! The app's parts, how they are put together at its start, and how they are wound up at its end.

use std::path::PathBuf;
use std::sync::Arc;

use desktop::Desktop;
use kernel::Kernels;
use link::{BindError, Server, Windows};
use os::Home;
use session::{Error, Language, NoticeKind, Result, SessionInfo, Settings};
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;
use tools::{LiveSessions, Snapshots};
use worker::Tasks;

use crate::activity::ActivityLog;
use crate::approvals::{Approvals, Timeouts};
use crate::gate::Gate;
use crate::http::Endpoint;
use crate::milestones::{Milestone, Milestones};
use crate::releases::Releases;
use crate::router::SessionRouter;
use crate::serving::Serving;
use crate::state::State;
use crate::supervision::Supervision;
use crate::{Hub, Options, notices, toolsets};

pub(crate) struct Core {
    pub options: Options,
    pub state: State,
    pub settings: watch::Sender<Settings>,
    /// Its lock also puts starts, stops and changes of the settings in order.
    pub serving: Mutex<Serving>,
    pub endpoint: Arc<Endpoint>,
    pub gate: Arc<Gate>,
    pub live: LiveSessions,
    pub tasks: Tasks,
    pub desktop: Desktop,
    pub supervision: Arc<Supervision>,
    pub milestones: Arc<Milestones>,
    pub kernels: Kernels,
    /// Set by the tray, once it has made its icon.
    pub shows_icon: std::sync::OnceLock<fn() -> bool>,
    windows: Windows,
    pub ending: CancellationToken,
    pub ended: CancellationToken,
}

impl Core {
    pub async fn start(options: Options) -> Result<Arc<Self>, BindError> {
        let link = Server::bind(&options.home)?;
        let signalled = signals().map_err(|error| Error::failed(error.to_string()))?;
        // A tray that starts at login undoes a Quit too.
        if options.has_tray || !options.automatic {
            let _ = std::fs::remove_file(options.home.quit_marker());
        }
        // Holding the link's lock shows that whatever is there was left by a crash.
        let _ = std::fs::remove_dir_all(run_folder(&options.home));
        if let Err(error) = os::create_private_folder(&output_folder(&options.home)) {
            tracing::warn!(%error, "long output cannot be kept");
        }

        tracing::info!(version = session::VERSION, tray = options.has_tray, "starting");
        let ready = CancellationToken::new();
        let core = Arc::new(Self::assemble(options, ready.clone()));
        core.look_for_skill();
        tokio::spawn(core.clone().start_first_kernel(ready));
        tokio::spawn(core.watch_settings());
        core.reload_settings().await;
        tokio::spawn(core.clone().run(link, signalled));
        Ok(core)
    }

    fn assemble(options: Options, ready: CancellationToken) -> Self {
        let home = &options.home;
        let state = State::new(options.has_tray);
        let milestones = Arc::new(Milestones::load(home));
        let agent_has_called = milestones.is_reached(Milestone::AgentHasCalled);
        state.update(|snapshot| snapshot.checklist.agent_has_called = agent_has_called);

        let windows = Windows::new();
        let kernels = Kernels::new(run_folder(home).join("kernels"));
        let router = Arc::new(SessionRouter::new(windows.clone(), kernels.clone()));
        let supervision = Arc::new(Supervision {
            approvals: Approvals::new(state.clone(), router.clone(), Timeouts::default()),
            releases: Releases::new(state.clone()),
            activity: ActivityLog::load(home, state.clone()),
        });
        let (settings, in_force) = watch::channel(Settings::default());
        let snapshots = Snapshots::new(home.folder().join("snapshots"));
        let live = LiveSessions::new(router, output_folder(home), snapshots);
        let tasks = Tasks::new(home.folder().join("tasks"), state.subscribe());
        let desktop = Desktop::new(run_folder(home), supervision.clone(), in_force.clone());
        let shared = (supervision.clone() as _, in_force);
        let toolsets = toolsets::register(live.clone(), tasks.clone(), desktop.clone(), shared);
        let gate = Gate::closed(toolsets, state.clone(), milestones.clone(), ready);
        let gate = Arc::new(gate);
        Self {
            endpoint: Arc::new(Endpoint::new(
                home.clone(),
                state.clone(),
                tasks.clone(),
                gate.clone(),
            )),
            serving: Mutex::new(Serving::new(options.port)),
            options,
            state,
            settings,
            gate,
            live,
            tasks,
            desktop,
            supervision,
            milestones,
            kernels,
            shows_icon: Default::default(),
            windows,
            ending: CancellationToken::new(),
            ended: CancellationToken::new(),
        }
    }

    async fn start_first_kernel(self: Arc<Self>, ready: CancellationToken) {
        let _ready = ready.drop_guard();
        if let Some(language) = self.options.kernel
            && let Err(error) = self.start_kernel(language).await
            && !self.ending.is_cancelled()
        {
            self.state.post(notices::kernel_problem(language, &error.message));
        }
    }

    pub async fn start_kernel(&self, language: Language) -> Result<SessionInfo> {
        let folder = os::project_folder();
        let started = self.ending.run_until_cancelled(self.kernels.start(language, &folder)).await;
        let session = started.ok_or_else(quitting)??;
        self.state.withdraw(NoticeKind::KernelProblem);
        self.publish_sessions();
        Ok(session)
    }

    /// The link outlasts the calls, because it carries their interrupts to Positron.
    async fn run(self: Arc<Self>, link: Server, signalled: impl Future<Output = ()>) {
        let _ended = self.ended.clone().drop_guard();
        let hang_up = CancellationToken::new();
        let serve = link.serve(Arc::new(Hub(self.clone())), self.windows.clone(), hang_up.clone());
        let serve = tokio::spawn(serve);
        tokio::select! {
            () = self.follow_sessions() => {}
            () = self.follow_snapshots() => {}
            () = self.follow_tasks() => {}
            () = signalled => {}
            () = self.ending.cancelled() => {}
        }
        self.ending.cancel();
        self.stop(&mut *self.serving.lock().await).await;
        self.kernels.close_all().await;
        let _ = std::fs::remove_dir_all(run_folder(&self.options.home));
        tracing::info!("exiting");
        hang_up.cancel();
        let _ = serve.await;
    }

    async fn follow_sessions(&self) {
        let (mut windows, mut kernels) = (self.windows.summaries(), self.kernels.summaries());
        loop {
            self.publish_sessions();
            tokio::select! {
                Ok(()) = windows.changed() => {}
                Ok(()) = kernels.changed() => {}
                else => return,
            }
        }
    }

    /// Commands call this too, so that the snapshot is current by the time they answer.
    pub fn publish_sessions(&self) {
        self.state.update(|snapshot| {
            snapshot.windows.clone_from(&self.windows.summaries().borrow());
            snapshot.kernels.clone_from(&self.kernels.summaries().borrow());
        });
    }

    pub fn look_for_skill(&self) {
        let is_installed = setup::skill::is_installed();
        self.state.update(|snapshot| snapshot.checklist.skill_installed = is_installed);
    }
}

pub(crate) fn quitting() -> Error {
    Error::new(session::ErrorCode::AppNotRunning, "The app is quitting.")
}

/// What belongs to one run of the app and is removed with it.
fn run_folder(home: &Home) -> PathBuf {
    home.host_folder().join("run")
}

fn output_folder(home: &Home) -> PathBuf {
    run_folder(home).join("output")
}

/// The handlers are in place when this returns, before anything is started that needs clean-up.
#[cfg(unix)]
fn signals() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // `nohup` has it ignored, and a handler would undo that.
    let mut hangup = (!is_hangup_ignored()).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    })
}

#[cfg(unix)]
fn is_hangup_ignored() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(windows)]
fn signals() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_c, ctrl_close};
    let (mut interrupt, mut close) = (ctrl_c()?, ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = close.recv() => {}
        }
    })
}
