//! The app's end of the link: the single-instance lock, the address file and the listener.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use os::{Home, create_private_folder, file_error, socket, write_atomically};
use serde_json::Value;
use session::{App, Error, ErrorCode, Result};
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::connection::{self, Context};
use crate::protocol::Address;
use crate::{Windows, message};

const MAX_CONNECTIONS: usize = 128;
/// How long cancelled calls get to interrupt their code and answer, when the app ends.
const WIND_DOWN: Duration = Duration::from_secs(3);
/// A failed accept usually means that descriptors have run out, which takes time to mend.
const ACCEPT_PAUSE: Duration = Duration::from_millis(200);
const REFUSAL_LIMIT: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum BindError {
    #[error("positron-codex is already running. `positron-codex status` shows it.")]
    AlreadyRunning,
    #[error(transparent)]
    Failed(#[from] Error),
}

/// While this exists, no other app can start in the same home on this host.
pub struct Server {
    // Declared before the lock, so that the socket is removed before a successor can bind.
    listener: socket::Listener,
    _lock: File,
    home: Home,
    secret: String,
}

impl Server {
    /// Takes the lock and publishes the address. Call it inside a Tokio runtime.
    pub fn bind(home: &Home) -> Result<Self, BindError> {
        home.guarded_folders().iter().try_for_each(|folder| create_private_folder(folder))?;
        let lock = lock(home)?;
        let previous = read_address(home);
        let folder = home.host_folder();
        let listener = socket::Listener::bind(&folder, previous.as_ref().map(|old| &*old.address))
            .map_err(|error| file_error("open a socket in", &folder, &error))?;
        let program = std::env::current_exe().unwrap_or_default().to_string_lossy().into_owned();
        let secret = uuid::Uuid::new_v4().to_string();
        let address = Address {
            address: listener.address().to_owned(),
            program,
            secret: Some(secret.clone()),
        };
        // Waiting windows wake when the file is written. On a full disk, its old block will do.
        let text = serde_json::json!(address).to_string();
        write_atomically(&home.address_file(), text.as_bytes())
            .or_else(|error| overwrite(&home.address_file(), &text).or(Err(error)))?;
        Ok(Self { listener, _lock: lock, home: home.clone(), secret })
    }

    /// Serves until `shutdown`. Then it cancels the calls in flight, and sends their answers.
    pub async fn serve(mut self, app: Arc<dyn App>, windows: Windows, shutdown: CancellationToken) {
        let remembering = windows.clone().remember_in(self.home.windows_file());
        tokio::spawn(shutdown.clone().run_until_cancelled_owned(remembering));
        let context = Context {
            app,
            windows,
            secret: self.secret.clone(),
            requests: TaskTracker::new(),
            shutdown,
            hang_up: CancellationToken::new(),
        };
        let connections = TaskTracker::new();
        while let Some(accepted) =
            context.shutdown.run_until_cancelled(self.listener.accept()).await
        {
            match accepted {
                Ok(stream) => match admit(&stream, connections.len()) {
                    Ok(()) => drop(connections.spawn(connection::serve(stream, context.clone()))),
                    Err(refusal) => refuse(stream, &refusal).await,
                },
                Err(error) => {
                    tracing::warn!(%error, "the link could not accept a connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
        context.requests.close();
        let _ = timeout(WIND_DOWN, context.requests.wait()).await;
        // Whoever sees its connection close may start a successor at once.
        drop(self);
        context.hang_up.cancel();
        connections.close();
        connections.wait().await;
    }
}

pub(crate) fn read_address(home: &Home) -> Option<Address> {
    serde_json::from_slice(&std::fs::read(home.address_file()).ok()?).ok()
}

fn overwrite(path: &Path, text: &str) -> std::io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)
}

/// The system releases the lock when the process ends, however it ends.
fn lock(home: &Home) -> Result<File, BindError> {
    let path = home.lock_file();
    let file = File::options().write(true).create(true).truncate(false).open(&path);
    let file = file.map_err(|error| file_error("open", &path, &error))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(BindError::AlreadyRunning),
        Err(TryLockError::Error(error)) => Err(file_error("lock", &path, &error).into()),
    }
}

fn admit(stream: &socket::Accepted, open_connections: usize) -> Result<()> {
    if !socket::client_is_this_account(stream) {
        let message = "This positron-codex app belongs to another account. Start your own.";
        return Err(Error::new(ErrorCode::Denied, message));
    }
    if open_connections >= MAX_CONNECTIONS {
        let message = format!(
            "The app already has {MAX_CONNECTIONS} connections on its link. Try again when some \
             calls have finished."
        );
        return Err(Error::new(ErrorCode::LimitReached, message));
    }
    Ok(())
}

async fn refuse(mut stream: socket::Accepted, refusal: &Error) {
    tracing::warn!(code = %refusal.code, "refused a link connection");
    let line = message::failure(&Value::Null, refusal);
    let _ = timeout(REFUSAL_LIMIT, stream.write_all(&line)).await;
}
