//! Pictures of pages, taken by the user's own browser, and of saved figures.

mod browser;
mod figure;
mod page;
mod server;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use session::Image;

pub use self::browser::{Browser, Shot, Size};
pub use self::figure::{Figure, saved_figure};
pub use self::page::{Library, Page};
pub use self::server::Observed;

/// The model gets its true type from `toolkit::images::fit`, which goes by the content.
fn image(bytes: &[u8]) -> Image {
    Image { mime_type: "image/png".to_owned(), data: BASE64_STANDARD.encode(bytes) }
}
