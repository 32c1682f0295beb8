//! Asks the user whether the workbench may install packages. The app installs nothing itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use session::{Result, Subject};
use toolkit::{Answer, Changes, Leave, Proposal};

use crate::call::SessionCall;

#[derive(Deserialize, JsonSchema)]
pub struct AllowInstall {
    /// A line for each language: its packages, and where they come from.
    #[schemars(length(min = 1))]
    lines: Vec<String>,
}

#[derive(Serialize)]
pub struct Allowed {
    success: bool,
}

impl Changes<SessionCall, ()> for AllowInstall {
    const NAME: &str = "allow_install";
    type Output = Allowed;

    async fn propose(&self, _: &SessionCall) -> Result<Proposal<()>> {
        let code = format!(
            "# Download these and what they need, and install them for the workbench alone.\n\
             # The installers have the network, and cannot read your files.\n{}",
            self.lines.join("\n")
        );
        Ok(Proposal { subject: Subject::Workbench {}, code, leave: Leave::Always, permit: () })
    }

    async fn run(self, _: &SessionCall, (): ()) -> Result<Answer<Allowed>> {
        Ok(Allowed { success: true }.into())
    }
}
