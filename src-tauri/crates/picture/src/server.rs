//! Serves one page on loopback, under a path that nobody can guess, for as long as it is drawn.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::Page;

/// It holds even where a company's policy overrules the browser's proxy.
const OWN_SERVER_ONLY: &str = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'";
const LARGEST_FILE: u64 = 64 << 20;
const LARGEST_REPORT: usize = 1 << 20;
/// How long an app gets to draw itself.
const PAUSE: Duration = Duration::from_secs(4);

/// What `observe.js` saw in the page.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Observed {
    /// Addresses outside our server.
    pub blocked: Vec<String>,
    /// Files of its own.
    pub missing: Vec<String>,
    pub errors: Vec<String>,
    pub text: String,
    pub width: u32,
    pub height: u32,
}

/// Dropping it closes the port and every connection.
pub struct Server {
    pub address: SocketAddr,
    site: Arc<Site>,
    _listening: JoinSet<()>,
}

struct Site {
    root: String,
    page: Page,
    library: PathBuf,
    observed: OnceLock<Observed>,
}

impl Server {
    pub async fn start(page: Page, library: PathBuf) -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let root = format!("/{}/", uuid::Uuid::new_v4());
        let site = Arc::new(Site { root, page, library, observed: OnceLock::new() });
        let mut listening = JoinSet::new();
        listening.spawn(site.clone().listen(listener));
        Ok(Self { address, site, _listening: listening })
    }

    pub fn url(&self) -> String {
        format!("http://{}{}", self.address, self.site.root)
    }

    pub fn observed(&self) -> Observed {
        self.site.observed.get().cloned().unwrap_or_default()
    }
}

impl Site {
    async fn listen(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            let site = self.clone();
            let service = service_fn(move |request| site.clone().answer(request));
            connections
                .spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    }

    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Full<Bytes>>, Infallible> {
        let path = percent_decode_str(request.uri().path()).decode_utf8_lossy().into_owned();
        let name = path.strip_prefix(&self.root);
        let content = match name {
            Some(name) => self.content(name, request.into_body()).await,
            None => None,
        };
        let status = if content.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
        let mut response = Response::new(Full::from(content.unwrap_or_default()));
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(mime_type(name.unwrap_or_default())));
        if self.page.app.is_none() {
            headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(OWN_SERVER_ONLY));
        }
        Ok(response)
    }

    async fn content(&self, name: &str, body: Incoming) -> Option<Vec<u8>> {
        match name {
            "" => Some(self.html().into_bytes()),
            ".library.js" => Some(tokio::fs::read(&self.library).await.unwrap_or_default()),
            ".observed" => {
                let report = Limited::new(body, LARGEST_REPORT).collect().await.ok()?.to_bytes();
                self.observed.set(serde_json::from_slice(&report).ok()?).ok().map(|()| Vec::new())
            }
            ".pause" => {
                tokio::time::sleep(PAUSE).await;
                Some(Vec::new())
            }
            name => read_within(self.page.folder.as_ref()?, name).await,
        }
    }

    /// Our scripts come first. A page with no doctype may count on the layout that this gives it.
    fn html(&self) -> String {
        let html = &self.page.html;
        let start = html[..html.floor_char_boundary(1000)].to_ascii_lowercase();
        let is_quirky = start.contains("<html") && !start.contains("<!doctype");
        let doctype = if is_quirky { "" } else { "<!DOCTYPE html>" };
        let observe = include_str!("observe.js");
        format!("{doctype}<script>{observe}</script><script src=.library.js></script>{html}")
    }
}

async fn read_within(folder: &Path, name: &str) -> Option<Vec<u8>> {
    // On Windows, merely resolving `//host/share` would call that host.
    if !Path::new(name).components().all(|part| matches!(part, std::path::Component::Normal(_))) {
        return None;
    }
    let folder = tokio::fs::canonicalize(folder).await.ok()?;
    let file = tokio::fs::canonicalize(folder.join(name)).await.ok()?;
    let about = tokio::fs::metadata(&file).await.ok()?;
    let may_be_read = file.starts_with(folder) && about.is_file() && about.len() <= LARGEST_FILE;
    if may_be_read { tokio::fs::read(file).await.ok() } else { None }
}

/// The browser tells other images, and fonts, by their content.
fn mime_type(name: &str) -> &'static str {
    match name.rsplit('.').next().unwrap_or_default() {
        "" | "html" | "htm" => "text/html; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "application/octet-stream",
    }
}
