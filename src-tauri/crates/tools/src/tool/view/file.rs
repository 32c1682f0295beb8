//! A saved figure, from the folders that belong to the session and no others.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf, Prefix};

use session::{Error, ErrorCode, Result, Session, SessionInfo};
use toolkit::Note;

use super::{Seen, Source};
use crate::call::SessionCall;

pub async fn open(call: &SessionCall, session: &dyn Session, name: &str) -> Result<Seen> {
    let ask = |cancel| async move { probes::pictures::folders(session, &cancel).await };
    // A busy session does not tell, and its workspace is still open.
    let mut folders = call.probe(session, ask).await.unwrap_or_default();
    let SessionInfo { runtime, workspace, .. } = session.info();
    folders.extend([runtime.working_directory, workspace].into_iter().flatten().map(PathBuf::from));
    let name = os::expand_tilde(Path::new(name));
    let file = os::unblock(move || find(&name, folders)).await?;
    match session.refuse_if_excluded(&file.to_string_lossy()).await {
        // An older extension does not know the question.
        Err(error) if error.code == ErrorCode::Unsupported => {}
        allowed => allowed?,
    }
    let figure = call.within_timeout(|_| os::unblock(move || picture::saved_figure(&file))).await?;
    let mut seen = Seen { image: Some(figure.image), ..Seen::new(Source::File, None) };
    if figure.pages > 1 {
        Note::add(&mut seen.note, format!("This is the first of {} pages.", figure.pages));
    }
    Ok(seen)
}

/// The same refusal for a file that is elsewhere and for one that is not there.
fn find(name: &Path, mut folders: Vec<PathBuf>) -> Result<PathBuf> {
    let mut listed = HashSet::new();
    folders.retain(|folder| listed.insert(folder.clone()));
    let real = Vec::from_iter(folders.iter().filter_map(|folder| folder.canonicalize().ok()));
    let is_below = |file: &Path, roots: &[PathBuf]| roots.iter().any(|it| file.starts_with(it));
    // On Windows, merely resolving a path on another host would call that host.
    let may_resolve = is_local(name) || is_below(name, &folders);
    let files = folders.iter().filter(|_| may_resolve).map(|folder| folder.join(name));
    files.filter_map(|file| file.canonicalize().ok()).find(|it| is_below(it, &real)).ok_or_else(|| {
        let folders = Vec::from_iter(folders.iter().map(|folder| folder.display().to_string()));
        Error::invalid_argument(format!(
            "There is no {} within the workspace or the session's folders, which are: {}. Check \
             the name, or save the figure there.",
            name.display(),
            folders.join(", ")
        ))
    })
}

fn is_local(path: &Path) -> bool {
    match path.components().next() {
        Some(Component::Prefix(prefix)) => {
            matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_))
        }
        _ => true,
    }
}
