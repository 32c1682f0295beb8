//! A display as an installed browser draws it, and what that picture lacks.

use picture::{Browser, Library, Observed, Page, Shot, Size};
use session::{Display, Error, ErrorCode, Result, Session};
use toolkit::Note;
use toolkit::displays::DisplayText;

use super::{Seen, Source};
use crate::call::SessionCall;

const MOST_NAMED: usize = 3;

/// With no picture, it gives the text and says why.
pub async fn draw(
    call: &SessionCall,
    session: &dyn Session,
    display: &Display,
    shown: Option<DisplayText>,
    size: Size,
) -> Seen {
    let mut seen = Seen::new(Source::Output, shown);
    match call.client_gone.run_until_cancelled(shoot(call, session, display, size)).await {
        Some(Ok(Shot { image, observed })) => {
            seen.image = Some(image);
            describe_faults(&observed, size)
                .into_iter()
                .for_each(|it| Note::add(&mut seen.note, it));
            if seen.text.is_empty() {
                seen.text = observed.text.trim().to_owned();
            }
        }
        Some(Err(why)) => seen.lacks_picture(&why),
        None => {}
    }
    seen
}

async fn shoot(
    call: &SessionCall,
    session: &dyn Session,
    display: &Display,
    size: Size,
) -> Result<Shot> {
    let page = Page::of(display)?;
    let browser = Browser::find().await?;
    let library = page.library;
    if let Some(library) = library {
        let file = browser.library_file();
        let copy = |cancel| async move {
            probes::pictures::copy_library(session, library, &file, &cancel).await
        };
        match call.probe(session, copy).await {
            Ok(true) => {}
            _ if !page.needs_library => {}
            Ok(false) => return Err(no_copy(library)),
            Err(error) if error.code == ErrorCode::RuntimeNotIdle => {
                let why = "The chart's library comes from the session, which is busy. Try again \
                           when it is idle.";
                return Err(Error::new(error.code, why));
            }
            Err(error) => return Err(error),
        }
    }
    let has_library = browser.library_file().metadata().is_ok_and(|file| file.len() > 0);
    let mut shot = browser.shoot(page, size).await?;
    if let Some(library) = library.filter(|_| has_library) {
        shot.observed.blocked.retain(|url| !url.contains(library.source()));
    }
    Ok(shot)
}

fn no_copy(library: Library) -> Error {
    let package = match library {
        Library::Plotly => "plotly",
        Library::Bokeh => "bokeh",
        Library::Vega => "vl-convert-python",
    };
    Error::unsupported(format!(
        "The chart loads its library from the internet, which the browser may not reach. The \
         Python package {package} has a copy: ask the user to install it, then try again."
    ))
}

fn describe_faults(observed: &Observed, size: Size) -> Vec<String> {
    let name = |all: &[String]| match all.len().saturating_sub(MOST_NAMED) {
        0 => all.join(", "),
        _ => format!("{} and more", all[..MOST_NAMED].join(", ")),
    };
    let Observed { blocked, missing, errors, width, height, .. } = observed;
    let mut faults = Vec::new();
    if !blocked.is_empty() {
        let blocked = name(blocked);
        faults.push(format!(
            "The browser has no network, so the picture lacks what the user gets from {blocked}."
        ));
    }
    if !missing.is_empty() {
        faults.push(format!("The page's files {} were not found.", name(missing)));
    }
    if !errors.is_empty() {
        faults.push(format!("Its scripts failed: {}.", name(errors)));
    }
    if *width > size.width || *height > size.height {
        faults.push(format!(
            "The page is {width} by {height} pixels. For more of it, pass `width` and `height`."
        ));
    }
    faults
}
