//! What is asked of a window and of none of its sessions.

use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::Value;
use session::{
    CellEdit, CellRange, EditedCell, Foreground, Ide, IdePart, Notebook, Result, SessionInfo,
    WindowSummary,
};
use tokio::time::timeout;

use super::Window;
use super::requests::{ANSWER_LIMIT, Code};
use super::session::unanswered;
use crate::protocol::ToWindow;

pub(super) struct WindowIde(pub Arc<Window>);

#[async_trait]
impl Ide for WindowIde {
    fn summary(&self) -> WindowSummary {
        self.0.summary()
    }

    async fn foreground(&self) -> Result<Option<SessionInfo>> {
        self.0.refresh().await?;
        Ok(self.0.foreground_session().map(|session| session.info()))
    }

    async fn context(&self, part: IdePart) -> Result<Value> {
        self.read(ToWindow::Context { part }).await
    }

    async fn read_cells(&self, range: CellRange) -> Result<Notebook> {
        self.read(ToWindow::ReadCells(range)).await
    }

    async fn edit_cell(&self, path: &str, edit: CellEdit) -> Result<EditedCell> {
        let request = ToWindow::EditCell { path: path.to_owned(), edit };
        let answer = timeout(ANSWER_LIMIT, self.send_once(request)).await;
        answer.map_err(|_| unanswered("The edit may have been made. Read the notebook."))?
    }

    async fn command(
        &self,
        id: &str,
        args: &[Value],
        only_if: Option<Foreground>,
    ) -> Result<Value> {
        self.send_once(ToWindow::Command { id: id.to_owned(), args: args.to_vec(), only_if }).await
    }
}

impl WindowIde {
    async fn read<T: DeserializeOwned>(&self, request: ToWindow) -> Result<T> {
        let answer = timeout(ANSWER_LIMIT, self.0.read(&request, |_| ())).await;
        let answer = answer.map_err(|_| unanswered("Try again."))?;
        answer.map_err(|fault| self.0.explain(fault, Code::NotSent))
    }

    async fn send_once<T: DeserializeOwned>(&self, request: ToWindow) -> Result<T> {
        let not_sent = |fault| self.0.explain(fault, Code::NotSent);
        let link = self.0.link().await.map_err(not_sent)?;
        let answer = link.peer.request(&request).map_err(not_sent)?.answer().await;
        self.0.mark_stale();
        answer.map_err(|fault| self.0.explain(fault, Code::MayHaveRun))
    }
}
