//! Connection files: reading another program's, and writing our own.

use std::io::Read;
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};

use jupyter_protocol::ConnectionInfo;
use jupyter_protocol::connection_info::Transport;
use os::private_temp_dir;
use session::{Error, Language, Result};
use tempfile::TempDir;

pub(crate) const KERNEL_PREFIX: &str = "kernel-";
const MAX_FILE_BYTES: u64 = 64 << 10;
const SIGNATURE_SCHEME: &str = "hmac-sha256";
/// A socket's path holds 104 bytes on macOS.
const MAX_SOCKET_FOLDER_BYTES: usize = 90;

/// Reads a connection file, and accepts only a kernel on this machine.
pub(crate) fn read(file: &Path) -> Result<ConnectionInfo> {
    let refuse = |why: String| Error::invalid_argument(format!("{} {why}", file.display()));
    let text = read_text(file).map_err(|error| {
        refuse(format!(
            "cannot be read: {error}. Give the path of a running kernel's connection file; \
             `jupyter --runtime-dir` prints their folder."
        ))
    })?;
    let mut info: ConnectionInfo = serde_json::from_str(&text)
        .map_err(|error| refuse(format!("is not a Jupyter connection file: {error}.")))?;
    if !info.key.is_empty() && info.signature_scheme != SIGNATURE_SCHEME {
        let scheme = &info.signature_scheme;
        return Err(refuse(format!(
            "signs with `{scheme}`. Only {SIGNATURE_SCHEME} is supported."
        )));
    }
    info.ip = match info.transport {
        Transport::TCP => loopback_host(&info.ip).ok_or_else(|| {
            refuse(format!(
                "names the address `{}`. Only a kernel on loopback or ipc can be attached: \
                 start it with `--ip=127.0.0.1`.",
                info.ip
            ))
        })?,
        Transport::IPC => file.with_file_name(&info.ip).to_string_lossy().into_owned(),
    };
    Ok(info)
}

pub(crate) fn read_text(file: &Path) -> std::io::Result<String> {
    if !file.metadata()?.is_file() {
        return Err(std::io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    std::fs::File::open(file)?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(os::decode_text(&bytes).text)
}

fn loopback_host(host: &str) -> Option<String> {
    if host.eq_ignore_ascii_case("localhost") {
        return Some(Ipv4Addr::LOCALHOST.to_string());
    }
    match host.trim_matches(['[', ']']).parse().ok().filter(IpAddr::is_loopback)? {
        IpAddr::V4(address) => Some(address.to_string()),
        IpAddr::V6(address) => Some(format!("[{address}]")),
    }
}

/// The connection file, sockets and private folder of a kernel that we are about to start.
pub struct ConnectionFiles {
    pub(crate) info: ConnectionInfo,
    pub(crate) folder: TempDir,
    /// Present if the path of `folder` is too long for sockets.
    pub(crate) socket_folder: Option<TempDir>,
}

impl ConnectionFiles {
    pub async fn create(parent: &Path, language: Language) -> Result<Self> {
        // Any account may subscribe to a kernel's output over TCP, so use it only where we must.
        Self::lay_out(parent, language, cfg!(unix))
            .await
            .map_err(|error| unwritable(parent, &error))
    }

    /// For a kernel that may not make Unix sockets.
    pub async fn create_on_loopback(parent: &Path, language: Language) -> Result<Self> {
        Self::lay_out(parent, language, false).await.map_err(|error| unwritable(parent, &error))
    }

    /// What the kernel must be able to write to.
    pub fn folders(&self) -> Vec<PathBuf> {
        let folders = std::iter::once(&self.folder).chain(&self.socket_folder);
        folders.map(|folder| folder.path().to_owned()).collect()
    }

    pub fn connection_file(&self) -> PathBuf {
        self.folder.path().join("kernel.json")
    }

    async fn lay_out(parent: &Path, language: Language, ipc: bool) -> std::io::Result<Self> {
        let folder = private_temp_dir(parent, KERNEL_PREFIX)?;
        let mut socket_folder = None;
        let (transport, ip, ports) = if ipc {
            if folder.path().as_os_str().len() > MAX_SOCKET_FOLDER_BYTES {
                socket_folder = Some(private_temp_dir(Path::new("/tmp"), KERNEL_PREFIX)?);
            }
            let stem = socket_folder.as_ref().unwrap_or(&folder).path().join("k");
            (Transport::IPC, stem.to_string_lossy().into_owned(), vec![1, 2, 3, 4, 5])
        } else {
            let ports = jupyter_zmq_client::peek_ports(Ipv4Addr::LOCALHOST.into(), 5).await;
            (Transport::TCP, Ipv4Addr::LOCALHOST.to_string(), ports.map_err(std::io::Error::other)?)
        };
        #[cfg(unix)]
        if ipc && language == Language::R {
            // Ark binds `k:1` where every client dials `k-1`.
            for port in &ports {
                std::os::unix::fs::symlink(format!("k:{port}"), format!("{ip}-{port}"))?;
            }
        }
        let info = ConnectionInfo {
            ip,
            transport,
            shell_port: ports[0],
            iopub_port: ports[1],
            stdin_port: ports[2],
            control_port: ports[3],
            hb_port: ports[4],
            key: uuid::Uuid::new_v4().to_string(),
            signature_scheme: SIGNATURE_SCHEME.to_owned(),
            kernel_name: Some(if language == Language::R { "ark" } else { "python3" }.to_owned()),
        };
        let file = tempfile::NamedTempFile::new_in(folder.path())?;
        serde_json::to_writer(&file, &info)?;
        let files = Self { info, folder, socket_folder };
        file.persist(files.connection_file())?;
        Ok(files)
    }
}

pub(crate) fn unwritable(folder: &Path, error: &std::io::Error) -> Error {
    Error::failed(format!("Could not write the kernel's files in {}: {error}.", folder.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_hosts_are_accepted() {
        assert_eq!(loopback_host("LocalHost").as_deref(), Some("127.0.0.1"));
        assert_eq!(loopback_host("::1").as_deref(), Some("[::1]"));
        for host in ["0.0.0.0", "*", "", "192.0.2.1", "localhost.example", "127.0.0.1.example"] {
            assert_eq!(loopback_host(host), None, "{host}");
        }
    }
}
