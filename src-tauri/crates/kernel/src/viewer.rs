//! The pages that R would show in Positron's Viewer.

use std::path::Path;
use std::time::SystemTime;

use serde_json::Map;
use session::{Display, Evaluation, Language};
use tokio_util::sync::CancellationToken;

use crate::hidden::{r_call, string_literal, take_file};
use crate::kernel::Kernel;

const MOST_PAGES: usize = 100;

pub struct Page {
    pub display: Display,
    pub shown_at: SystemTime,
}

impl Kernel {
    /// Python needs nothing: it sends its pages as messages.
    pub async fn stand_in_for_viewer(&self) {
        if self.language() != Language::R {
            return;
        }
        let folder = string_literal(&self.folder().to_string_lossy());
        let code = r_call(include_str!("viewer.R"), &format!("{folder}, {MOST_PAGES}L"));
        let answer = self.evaluate(&code, &CancellationToken::new()).await;
        if !matches!(answer, Ok(Evaluation::Value { .. })) {
            tracing::warn!("this version of Ark does not let us see its pages");
        }
    }

    /// Those since the last call, oldest first.
    pub async fn take_pages(&self) -> Vec<Page> {
        if self.language() != Language::R {
            return Vec::new();
        }
        let folder = self.folder().to_owned();
        let read = move || {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let pages = entries.filter(|it| it.file_name().to_string_lossy().starts_with("page-"));
            let mut files = Vec::from_iter(pages.take(MOST_PAGES).map(|entry| entry.path()));
            files.sort();
            files.iter().filter_map(|file| take_page(file)).collect()
        };
        tokio::task::spawn_blocking(read).await.unwrap_or_default()
    }
}

fn take_page(file: &Path) -> Option<Page> {
    let shown_at = file.symlink_metadata().ok()?.modified().ok()?;
    let content = take_file(file)?;
    let (path, html) = content.split_once('\n')?;
    let data = Map::from_iter((!html.is_empty()).then(|| ("text/html".to_owned(), html.into())));
    let display = Display { data, location: Some(path.to_owned()), display_id: None };
    Some(Page { display, shown_at })
}
