//! A running sandbox with every process in it, even those that have left their group or parent.

#[cfg_attr(target_os = "linux", path = "members/linux.rs")]
#[cfg_attr(target_os = "macos", path = "members/macos.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "members/none.rs")]
mod members;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use session::{Error, Result};

use crate::{SupervisedChild, unblock};

const END_LIMIT: Duration = Duration::from_secs(20);
/// Only a parent can wait for a process, so we look again.
const LOOK_AGAIN: Duration = Duration::from_millis(5);

pub struct Enclosure {
    pub child: SupervisedChild,
    /// A folder that this sandbox alone may use, within one that is denied to it.
    pub own: PathBuf,
}

impl Enclosure {
    /// True also if that cannot be told.
    pub fn may_hold(&self, process: u32) -> bool {
        members::holds(self, process).unwrap_or(true)
    }

    /// Returns when nothing in it can write any more.
    pub async fn end(self: &Arc<Self>) -> Result<()> {
        let this = self.clone();
        let members = unblock(move || Ok(members::of(&this))).await?;
        self.child.kill();
        self.child.exit().await;
        let gone = async {
            loop {
                let (this, members) = (self.clone(), members.clone());
                if !unblock(move || Ok(members::sweep(&this, &members))).await? {
                    return Ok(());
                }
                tokio::time::sleep(LOOK_AGAIN).await;
            }
        };
        let stuck = |_| Error::failed("A sandboxed process would not end. Is a drive hanging?");
        tokio::time::timeout(END_LIMIT, gone).await.map_err(stuck)?
    }
}
