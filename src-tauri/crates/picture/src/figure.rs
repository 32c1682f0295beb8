//! A figure that was saved to a file.

use std::path::Path;

use hayro::hayro_syntax::Pdf;
use hayro::vello_cpu::color::palette::css::WHITE;
use hayro::{PixmapSettings, RenderCache};
use session::{Error, Image, Result};

const LARGEST_FILE: u64 = 64 << 20;
const LONGEST_SIDE: f32 = 1400.0;

pub struct Figure {
    pub image: Image,
    /// Of a PDF, which gives only its first.
    pub pages: usize,
}

/// A PNG, JPEG, SVG or PDF, told by its content. It blocks.
pub fn saved_figure(file: &Path) -> Result<Figure> {
    let refuse = |why: &str| Error::invalid_argument(format!("{} {why}", file.display()));
    let unreadable = |error| refuse(&format!("cannot be read: {error}."));
    let about = file.metadata().map_err(unreadable)?;
    if !about.is_file() || about.len() > LARGEST_FILE {
        return Err(refuse("is not a file of at most 64 MiB. Name a figure, or save it smaller."));
    }
    let bytes = std::fs::read(file).map_err(unreadable)?;
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1000)]);
    let is_svg = start.contains("<svg") && !start.contains("<html");
    if bytes.starts_with(b"\x89PNG") || bytes.starts_with(b"\xff\xd8") || is_svg {
        Ok(Figure { image: crate::image(&bytes), pages: 1 })
    } else if start.contains("%PDF-") {
        first_page(bytes).ok_or_else(|| {
            refuse(
                "is a PDF that is damaged, locked or empty. If R is still drawing it, close its \
                 device with dev.off().",
            )
        })
    } else if bytes.is_empty() {
        Err(refuse("is empty. If R is still drawing it, close its device with dev.off()."))
    } else {
        Err(refuse(
            "is no PNG, JPEG, SVG or PDF. Save the figure as one of these. To see an HTML file, \
             display it with positron_execute, then call positron_view with no file.",
        ))
    }
}

fn first_page(bytes: Vec<u8>) -> Option<Figure> {
    let pdf = Pdf::new(bytes).ok()?;
    let page = pdf.pages().first()?;
    let (width, height) = page.render_dimensions();
    let scale = LONGEST_SIDE / width.max(height);
    let size = PixmapSettings { x_scale: scale, y_scale: scale, bg_color: WHITE };
    let drawn =
        hayro::render(page, &RenderCache::new(), &Default::default(), &Default::default(), &size);
    Some(Figure { image: crate::image(&drawn.into_png().ok()?), pages: pdf.pages().len() })
}
