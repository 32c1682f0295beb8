//! The tools. Each method's arguments go to Computer Use under their own names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use session::{ComputerUse, Error, ErrorCode, Result, Subject};
use toolkit::{Answer, Changes, Leave, Proposal, Reads, SafeFields};

use crate::programs::Programs;
use crate::relay::Effect;
use crate::{DesktopCall, apps};

/// Whether Computer Use is installed and signed, and what you may do with it.
#[derive(Deserialize, JsonSchema)]
pub struct Status {}

impl Reads<DesktopCall> for Status {
    const NAME: &str = "computer_use_status";
    type Output = Value;

    async fn run(self, call: &DesktopCall) -> Result<Answer<Value>> {
        let Programs { codex, client } = Programs::find(&call.settings).await?;
        Ok(json!({
            "mode": call.settings.computer_use,
            "apps": apps::allowed(&call.settings),
            "codex": codex.to_string_lossy(),
            "client": client.to_string_lossy(),
        })
        .into())
    }
}

/// The running and recent apps, of those that you may use.
#[derive(Deserialize, JsonSchema)]
pub struct ListApps {}

impl Reads<DesktopCall> for ListApps {
    const NAME: &str = "list_apps";
    type Output = Value;

    async fn run(self, call: &DesktopCall) -> Result<Answer<Value>> {
        let mut reply = call.desktop.relay(call, Self::NAME, json!({}), Effect::Looks).await?;
        reply.text = apps::only_allowed(&reply.text, &call.settings);
        reply.images.clear();
        call.desktop.answer(call, reply).await
    }
}

/// A screenshot of an app's front window, and its elements with their indexes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetAppState {
    /// A name, such as Positron, or a bundle id.
    app: String,
    /// Give all elements, not only what changed since your last look.
    #[serde(rename = "disableDiff")]
    disable_diff: Option<bool>,
}

impl Reads<DesktopCall> for GetAppState {
    const NAME: &str = "get_app_state";
    type Output = Value;

    async fn run(self, call: &DesktopCall) -> Result<Answer<Value>> {
        apps::check(&self.app, &call.settings)?;
        let reply = call.desktop.relay(call, Self::NAME, given(&self), Effect::Looks).await?;
        call.desktop.answer(call, reply).await
    }
}

/// Declares a method that acts on `app`.
macro_rules! action {
    ($(#[$about:meta])* $name:literal => $type:ident { $($fields:tt)* }) => {
        $(#[$about])*
        #[derive(Serialize, Deserialize, JsonSchema)]
        pub struct $type {
            app: String,
            $($fields)*
        }

        impl Changes<DesktopCall> for $type {
            const NAME: &str = $name;
            const SAFE: SafeFields = &[];
            type Output = Value;

            async fn propose(&self, call: &DesktopCall) -> Result<Proposal<()>> {
                propose(call, $name, &self.app, given(self))
            }

            async fn run(self, call: &DesktopCall, (): ()) -> Result<Answer<Value>> {
                let reply = call.desktop.relay(call, $name, given(&self), Effect::Acts).await?;
                call.desktop.answer(call, reply).await
            }
        }
    };
}

action! {
    /// Clicks an element, or a point of the screenshot.
    "click" => Click {
        element_index: Option<String>,
        x: Option<f64>,
        y: Option<f64>,
        click_count: Option<u32>,
        mouse_button: Option<MouseButton>,
    }
}

action! {
    /// Does one of the other actions that get_app_state lists for an element.
    "perform_secondary_action" => PerformSecondaryAction { element_index: String, action: String }
}

action! {
    /// Sets the value of an element, such as a text field.
    "set_value" => SetValue {
        element_index: String,
        #[schemars(length(min = 0))]
        value: String,
    }
}

action! {
    /// Selects text in an element, or puts the cursor beside it.
    "select_text" => SelectText {
        element_index: String,
        text: String,
        /// What stands before it, to tell it from others.
        #[schemars(length(min = 0))]
        prefix: Option<String>,
        #[schemars(length(min = 0))]
        suffix: Option<String>,
        selection: Option<Selection>,
    }
}

action! {
    /// Scrolls an element.
    "scroll" => Scroll {
        element_index: String,
        /// up, down, left or right.
        direction: String,
        pages: Option<f64>,
    }
}

action! {
    /// Drags between two points of the screenshot.
    "drag" => Drag { from_x: f64, from_y: f64, to_x: f64, to_y: f64 }
}

action! {
    /// Presses a key or a combination, written as for xdotool: `Return`, `super+s`.
    "press_key" => PressKey { key: String }
}

action! {
    /// Types text where the focus is.
    "type_text" => TypeText { text: String }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum MouseButton {
    Left,
    Right,
    Middle,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Selection {
    Text,
    CursorBefore,
    CursorAfter,
}

fn propose(call: &DesktopCall, method: &str, app: &str, arguments: Value) -> Result<Proposal<()>> {
    crate::programs::codesign()?;
    if call.settings.computer_use != ComputerUse::Act {
        let message = "The user lets you only look at apps, so nothing was done. To allow more, \
                       they can set `computer_use` to `act`.";
        return Err(Error::new(ErrorCode::Denied, message));
    }
    apps::check(app, &call.settings)?;
    let code = format!("{method} {arguments:#}");
    Ok(Proposal { subject: Subject::Desktop {}, code, leave: Leave::Usual, permit: () })
}

/// Without those that were left out.
fn given(arguments: &impl Serialize) -> Value {
    let mut all = json!(arguments);
    all.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !value.is_null()));
    all
}
