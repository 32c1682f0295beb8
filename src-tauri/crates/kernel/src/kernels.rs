//! The kernels that the user has started or attached.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use session::{Error, ErrorCode, KernelSummary, Language, Result, Session, SessionInfo};
use tokio::sync::watch;

use crate::client::Observer;
use crate::connection::ConnectionFiles;
use crate::history::History;
use crate::interpreter::Interpreter;
use crate::kernel::Kernel;
use crate::kernel_session::{KernelSession, describe};

const MAX_KERNELS: usize = 16;
/// How long we look out for a restart unasked. A later one is found by the next call.
const RESTART_LOOKS: u32 = 120;
const RESTART_PAUSE: Duration = Duration::from_millis(250);

/// A kernel that has ended stays listed until it is closed or another is added, so that calls
/// meant for it fail and do not go to an older one.
#[derive(Clone)]
pub struct Kernels(Arc<Inner>);

struct Inner {
    private_folder: PathBuf,
    sessions: Mutex<Vec<KernelSession>>,
    summaries: watch::Sender<Vec<KernelSummary>>,
    /// So that a restarted kernel is joined once.
    joining: tokio::sync::Mutex<()>,
}

impl Kernels {
    pub fn new(private_folder: PathBuf) -> Self {
        let (sessions, summaries, joining) = Default::default();
        Self(Arc::new(Inner { private_folder, sessions, summaries, joining }))
    }

    /// Starts the interpreter of the project in `folder`, or else the user's own.
    pub async fn start(&self, language: Language, folder: &Path) -> Result<SessionInfo> {
        self.ensure_room()?;
        let interpreter = Interpreter::find(language, folder, None).await?;
        let files = ConnectionFiles::create(&self.0.private_folder, language).await?;
        let file = files.connection_file();
        let mut command = interpreter.command(&file);
        command.current_dir(folder);
        let (history, observer) = keep_history();
        let kernel = Kernel::start(&interpreter, command, files, observer).await?;
        let mut facts = describe(&kernel, &file, false);
        facts.session.workspace = Some(folder.display().to_string());
        facts.session.runtime.runtime_source = interpreter.program.display().to_string();
        self.add(KernelSession::new(kernel, facts, history)).await
    }

    /// Joins a running kernel. Attaching the same file again gives the same session.
    pub async fn attach(&self, connection_file: &Path) -> Result<SessionInfo> {
        let file = std::path::absolute(connection_file).unwrap_or_else(|_| connection_file.into());
        if let Some(known) = self.with_file(&file) {
            let info = self.follow_restart(known).await.info();
            if !info.runtime.state.has_ended() {
                return Ok(info);
            }
        }
        self.ensure_room()?;
        let (history, observer) = keep_history();
        let kernel = Kernel::attach(&file, &self.0.private_folder, observer).await?;
        let facts = describe(&kernel, &file, true);
        self.add(KernelSession::new(kernel, facts, history)).await
    }

    /// The session with this id, or else the newest.
    pub async fn find(&self, session_id: Option<&str>) -> Option<Arc<dyn Session>> {
        let session = self.with_id(session_id)?;
        Some(Arc::new(self.follow_restart(session).await))
    }

    /// Shuts down a kernel that we started; only detaches from any other.
    pub async fn close(&self, session_id: &str) -> Result<()> {
        let is_it = |session: &mut KernelSession| session.info().id() == session_id;
        let session = self.0.sessions.lock().extract_if(.., is_it).next().ok_or_else(|| {
            let message = format!(
                "No kernel has the id `{session_id}`. `positron-codex status` lists the sessions."
            );
            Error::new(ErrorCode::SessionNotFound, message)
        })?;
        self.0.publish();
        session.kernel.close().await;
        Ok(())
    }

    pub async fn close_all(&self) {
        let sessions = std::mem::take(&mut *self.0.sessions.lock());
        self.0.publish();
        futures::future::join_all(sessions.iter().map(|session| session.kernel.close())).await;
    }

    /// Oldest first.
    pub fn sessions(&self) -> Vec<Arc<dyn Session>> {
        self.0.sessions.lock().iter().map(|session| Arc::new(session.clone()) as _).collect()
    }

    pub fn summaries(&self) -> watch::Receiver<Vec<KernelSummary>> {
        self.0.summaries.subscribe()
    }

    fn with_id(&self, session_id: Option<&str>) -> Option<KernelSession> {
        let is_it =
            |session: &&KernelSession| session_id.is_none_or(|id| id == session.info().id());
        self.0.sessions.lock().iter().rfind(is_it).cloned()
    }

    fn with_file(&self, file: &Path) -> Option<KernelSession> {
        let file = file.canonicalize().ok()?;
        let is_it = |session: &&KernelSession| {
            Path::new(&session.summary().connection_file).canonicalize().is_ok_and(|it| it == file)
        };
        self.0.sessions.lock().iter().rfind(is_it).cloned()
    }

    /// Jupyter restarts a kernel with the same file. As in Positron, the session keeps its id.
    async fn follow_restart(&self, session: KernelSession) -> KernelSession {
        let KernelSummary { session: before, attached, connection_file } = session.summary();
        if !attached || !session.kernel.has_ended() {
            return session;
        }
        let _joining = self.0.joining.lock().await;
        match self.with_id(Some(before.id())) {
            Some(now) if now.kernel.has_ended() => {}
            now => return now.unwrap_or(session),
        }
        let (file, (history, observer)) = (Path::new(&connection_file), keep_history());
        let Ok(kernel) = Kernel::attach(file, &self.0.private_folder, observer).await else {
            return session;
        };
        let mut facts = describe(&kernel, file, true);
        facts.session.generation = before.generation + 1;
        facts.session.runtime.session_id = before.runtime.session_id;
        facts.session.runtime.runtime_id = before.runtime.runtime_id;
        let restarted = KernelSession::new(kernel, facts, history);
        if prepare(&restarted).await.is_err() {
            return session;
        }
        {
            let mut sessions = self.0.sessions.lock();
            let place = sessions.iter_mut().find(|it| it.info().id() == restarted.info().id());
            // The user may have detached meanwhile.
            let Some(place) = place else { return session };
            *place = restarted.clone();
        }
        self.watch(&restarted);
        restarted
    }

    fn ensure_room(&self) -> Result<()> {
        let sessions = self.0.sessions.lock();
        if sessions.iter().filter(|session| !session.kernel.has_ended()).count() < MAX_KERNELS {
            return Ok(());
        }
        let message = format!("{MAX_KERNELS} kernels are open already. Close one first.");
        Err(Error::new(ErrorCode::LimitReached, message))
    }

    async fn add(&self, session: KernelSession) -> Result<SessionInfo> {
        prepare(&session).await?;
        {
            let mut sessions = self.0.sessions.lock();
            sessions.retain(|session| !session.kernel.has_ended());
            sessions.push(session.clone());
        }
        self.watch(&session);
        Ok(session.info())
    }

    /// Publishes the kernel's states, and after its end looks out for a restart.
    fn watch(&self, session: &KernelSession) {
        self.0.publish();
        let (inner, mut state) = (Arc::downgrade(&self.0), session.kernel.client().state.clone());
        let KernelSummary { session, attached, .. } = session.summary();
        tokio::spawn(async move {
            while state.changed().await.is_ok() {
                let Some(inner) = Weak::upgrade(&inner) else { return };
                inner.publish();
            }
            for _ in 0..if attached { RESTART_LOOKS } else { 0 } {
                tokio::time::sleep(RESTART_PAUSE).await;
                let Some(kernels) = Weak::upgrade(&inner).map(Self) else { return };
                let now = kernels.find(Some(session.id())).await;
                if now.is_none_or(|now| now.info().generation != session.generation) {
                    return;
                }
            }
        });
    }
}

async fn prepare(session: &KernelSession) -> Result<()> {
    // In a task, as a busy kernel gets to it only later, though before any code of ours.
    let kernel = session.kernel.clone();
    let preparing = tokio::spawn(async move {
        kernel.stand_in_for_viewer().await;
        tokio::join!(kernel.clone().spare_child_processes(), kernel.prepare_for_debugger())
    });
    tokio::select! {
        _ = preparing => {}
        () = session.kernel.client().until(|now| now.others) => {}
    }
    session.refresh_situation().await.map(drop)
}

impl Inner {
    fn publish(&self) {
        let sessions = self.sessions.lock();
        let new: Vec<_> = sessions.iter().map(KernelSession::summary).collect();
        self.summaries.send_if_modified(|old| std::mem::replace(old, new) != *old);
    }
}

fn keep_history() -> (Arc<Mutex<History>>, Observer) {
    let history = Arc::new(Mutex::new(History::default()));
    (history.clone(), Box::new(move |message, origin| history.lock().observe(message, origin)))
}
