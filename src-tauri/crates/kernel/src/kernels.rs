//! The kernels that the user has started or attached.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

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

/// A kernel that has ended stays listed until it is closed or another is added, so that calls
/// meant for it fail and do not go to an older one.
#[derive(Clone)]
pub struct Kernels(Arc<Inner>);

struct Inner {
    private_folder: PathBuf,
    sessions: Mutex<Vec<KernelSession>>,
    summaries: watch::Sender<Vec<KernelSummary>>,
}

impl Kernels {
    pub fn new(private_folder: PathBuf) -> Self {
        let (sessions, summaries) = Default::default();
        Self(Arc::new(Inner { private_folder, sessions, summaries }))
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
        if let Some(info) = self.already_joined(&file) {
            return Ok(info);
        }
        self.ensure_room()?;
        let (history, observer) = keep_history();
        let kernel = Kernel::attach(&file, &self.0.private_folder, observer).await?;
        let facts = describe(&kernel, &file, true);
        self.add(KernelSession::new(kernel, facts, history)).await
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

    fn already_joined(&self, file: &Path) -> Option<SessionInfo> {
        let file = file.canonicalize().ok()?;
        let sessions = self.0.sessions.lock();
        let live = sessions.iter().filter(|session| !session.kernel.has_ended());
        live.map(KernelSession::summary)
            .find(|known| Path::new(&known.connection_file).canonicalize().is_ok_and(|f| f == file))
            .map(|known| known.session)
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
        // In a task, as a busy kernel gets to it only later, though before any code of ours.
        let sparing = tokio::spawn(session.kernel.clone().spare_child_processes());
        tokio::select! {
            _ = sparing => {}
            () = session.kernel.client().until(|now| now.others) => {}
        }
        session.refresh_situation().await?;
        {
            let mut sessions = self.0.sessions.lock();
            sessions.retain(|session| !session.kernel.has_ended());
            sessions.push(session.clone());
        }
        self.0.publish();
        let (inner, mut state) = (Arc::downgrade(&self.0), session.kernel.client().state.clone());
        tokio::spawn(async move {
            while state.changed().await.is_ok() {
                let Some(inner) = Weak::upgrade(&inner) else { return };
                inner.publish();
            }
        });
        Ok(session.info())
    }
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
