//! Plots as a model can take them: PNG or JPEG, of a bounded size.

use std::io::Cursor;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use image::{DynamicImage, ImageFormat, ImageReader, Rgb, RgbImage};
use resvg::{tiny_skia, usvg};
use session::{Error, Image, Result};

const LONGEST_SIDE: u32 = 1600;
/// As base64 this is one megabyte.
const MAX_BYTES: usize = 750_000;

/// Scales to at most 1600 pixels a side and 1 MB of base64, off the thread that serves calls.
pub async fn fit(image: Image) -> Result<Image> {
    tokio::task::spawn_blocking(move || fit_image(&image)).await.map_err(unreadable).flatten()
}

/// The format is told from the content.
fn fit_image(image: &Image) -> Result<Image> {
    let unpadded = image.data.replace(['=', '\n', '\r'], "");
    let bytes = BASE64_STANDARD_NO_PAD.decode(unpadded).map_err(unreadable)?;
    let mut picture = match image::guess_format(&bytes) {
        Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => {
            let reader = ImageReader::with_format(Cursor::new(&bytes), format);
            let (width, height) = reader.into_dimensions().map_err(unreadable)?;
            if width.max(height) <= LONGEST_SIDE && bytes.len() <= MAX_BYTES {
                return Ok(block(&bytes, format));
            }
            image::load_from_memory_with_format(&bytes, format).map_err(unreadable)?
        }
        _ => rasterise(&bytes)?,
    };
    let mut side = picture.width().max(picture.height()).min(LONGEST_SIDE);
    loop {
        picture = on_white(&picture.thumbnail(side, side));
        for format in [ImageFormat::Png, ImageFormat::Jpeg] {
            let mut encoded = Cursor::new(Vec::new());
            picture.write_to(&mut encoded, format).map_err(unreadable)?;
            if encoded.get_ref().len() <= MAX_BYTES {
                return Ok(block(encoded.get_ref(), format));
            }
        }
        side = side * 3 / 4;
    }
}

fn rasterise(svg: &[u8]) -> Result<DynamicImage> {
    let fonts = usvg::FontdbResolver::new(system_fonts);
    let mut resolvers = usvg::Resolvers { font: &fonts, ..usvg::Resolvers::default() };
    // An SVG may name any file to embed; a plot has no business reading the disk.
    resolvers.image_href.resolve_string = Box::new(|_, _, _| None);
    let tree =
        usvg::Tree::from_data(svg, &usvg::Options::default(), &resolvers).map_err(unreadable)?;
    let (width, height) = (tree.size().width(), tree.size().height());
    let scale = (LONGEST_SIDE as f32 / width.max(height)).min(2.0);
    let mut pixmap =
        tiny_skia::Pixmap::new((width * scale).ceil() as u32, (height * scale).ceil() as u32)
            .ok_or_else(|| unreadable("it has no size"))?;
    pixmap.fill(tiny_skia::Color::WHITE);
    resvg::render(&tree, tiny_skia::Transform::from_scale(scale, scale), &mut pixmap.as_mut());
    let pixels = image::RgbaImage::from_raw(pixmap.width(), pixmap.height(), pixmap.take());
    pixels.map(DynamicImage::from).ok_or_else(|| unreadable("it has no size"))
}

fn system_fonts() -> usvg::fontdb::Database {
    let mut fonts = usvg::fontdb::Database::new();
    fonts.load_system_fonts();
    let installed =
        |name: &&str| fonts.faces().any(|face| face.families.iter().any(|f| f.0 == *name));
    if let Some(family) =
        ["Arial", "DejaVu Sans", "Liberation Sans", "Noto Sans"].into_iter().find(installed)
    {
        fonts.set_sans_serif_family(family);
        // The last resort for a family that is not installed.
        fonts.set_serif_family(family);
    }
    fonts
}

/// JPEG has no transparency, and would show black text on black.
fn on_white(picture: &DynamicImage) -> DynamicImage {
    let pixels = picture.to_rgba8();
    let blended = RgbImage::from_fn(pixels.width(), pixels.height(), |x, y| {
        let [red, green, blue, alpha] = pixels.get_pixel(x, y).0;
        let blend = |value: u8| 255 - (u16::from(255 - value) * u16::from(alpha) / 255) as u8;
        Rgb([blend(red), blend(green), blend(blue)])
    });
    blended.into()
}

fn block(bytes: &[u8], format: ImageFormat) -> Image {
    Image { mime_type: format.to_mime_type().to_owned(), data: BASE64_STANDARD.encode(bytes) }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("The plot could not be read ({cause}). Draw it again as a smaller PNG."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(bytes: &[u8]) -> (Image, RgbImage) {
        let given =
            Image { mime_type: "image/png".into(), data: BASE64_STANDARD_NO_PAD.encode(bytes) };
        let image = fit_image(&given).unwrap();
        let picture = image::load_from_memory(&BASE64_STANDARD.decode(&image.data).unwrap());
        (image, picture.unwrap().into_rgb8())
    }

    #[test]
    fn an_svg_with_a_prolog_becomes_a_png_on_white() {
        let svg = br#"<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg" width="40"
            height="20"><rect width="20" height="20" fill="red"/></svg>"#;
        let (image, picture) = fitted(svg);
        assert_eq!((image.mime_type.as_str(), picture.dimensions()), ("image/png", (80, 40)));
        assert_eq!([picture[(10, 10)].0, picture[(70, 10)].0], [[255, 0, 0], [255, 255, 255]]);
    }

    #[test]
    fn a_large_noisy_picture_is_scaled_into_the_budget() {
        let mut state = 1u32;
        let noise = RgbImage::from_fn(2000, 500, |_, _| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let [_, red, green, blue] = state.to_le_bytes();
            Rgb([red, green, blue])
        });
        let mut png = Cursor::new(Vec::new());
        noise.write_to(&mut png, ImageFormat::Png).unwrap();
        let (image, picture) = fitted(png.get_ref());
        assert_eq!(picture.dimensions(), (1600, 400));
        assert!(image.data.len() <= 1_000_000);
    }

    #[test]
    fn what_is_no_picture_is_an_error() {
        let image = Image { mime_type: "image/png".into(), data: BASE64_STANDARD.encode("hello") };
        assert!(fit_image(&image).unwrap_err().message.starts_with("The plot could not be read"));
    }
}
