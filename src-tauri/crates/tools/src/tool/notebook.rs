use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use session::{Cell, CellOutput, CellRange, Display, Error, Image, Result, Stream};
use toolkit::budget::{fit, size};
use toolkit::displays::DisplayText;
use toolkit::text::{cut_middle, has_cut, strip_ansi};
use toolkit::{Answer, Note, Reads, images, screen, traceback};

use crate::call::SessionCall;

const MOST_CELLS: usize = 200;
const MOST_IMAGES: usize = 6;
/// What one output may take while several cells share a result.
const OUTPUT_BYTES: usize = 1200;
const OUTPUTS_PER_CELL: usize = 12;
/// For the notes, the images' numbers, and masks that are longer than their secrets.
const RESERVED_BYTES: usize = 700;
const IMAGE_TYPES: [&str; 3] = ["image/png", "image/jpeg", "image/svg+xml"];
const SAVED: &str = "This is the file as last saved; the user may see newer cells. Editing needs \
    Positron.";

/// The cells of the user's notebook or Quarto document, with outputs and plots.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Read a notebook")]
pub struct ReadNotebook {
    /// Default: the one in front.
    path: Option<String>,
    /// From 0.
    first: Option<usize>,
    #[schemars(range(min = 1, max = MOST_CELLS))]
    count: Option<usize>,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct Page {
    path: String,
    total: usize,
    selected: Option<usize>,
    cells: Vec<ShownCell>,
    next_first: Option<usize>,
    note: Option<Note>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct ShownCell {
    index: usize,
    id: String,
    r#type: String,
    source: String,
    status: Option<String>,
    execution_count: Option<u64>,
    outputs: Vec<ShownOutput>,
    outputs_omitted: Option<usize>,
}

#[skip_serializing_none]
#[derive(Clone, Serialize)]
struct ShownOutput {
    r#type: String,
    text: Option<String>,
    /// Which of the result's images it is, from 1.
    image: Option<usize>,
    #[serde(skip)]
    picture: Option<Image>,
}

impl Reads<SessionCall> for ReadNotebook {
    const NAME: &str = "positron_notebook";
    type Output = Page;

    async fn run(self, call: &SessionCall) -> Result<Answer<Page>> {
        let (first, count) = (self.first.unwrap_or(0), self.count.unwrap_or(MOST_CELLS));
        let range = CellRange { path: self.path, first, count, with_outputs: true };
        let (notebook, open) = call.read_cells(range, false).await?;
        let (path, total) = (notebook.path, notebook.total);
        if first > 0 && first >= total {
            let message = format!("`first` counts from 0, and {path} has {total} cells.");
            return Err(Error::invalid_argument(message));
        }
        let room = call.budget().saturating_sub(RESERVED_BYTES + path.len());
        let mut cells = os::unblock(move || Ok(fill(&notebook.cells, room))).await?;

        let mut note = None;
        if open.is_none() {
            Note::add(&mut note, SAVED);
        }
        let images = attach_images(&mut cells, &mut note).await;
        if cells.len() > 1 && cells.iter().any(ShownCell::lacks_some_output) {
            Note::add(&mut note, "Some outputs are cut or left out. `count: 1` gives more of one.");
        }
        if cells.iter().any(|cell| has_cut(&cell.source)) {
            Note::add(&mut note, "The source is too long for a result. Do not replace this cell.");
        }
        let next_first = Some(first + cells.len()).filter(|next| *next < total);
        let page = Page { path, total, selected: notebook.selected, cells, next_first, note };
        Ok(Answer { images, ..page.into() })
    }
}

/// As many cells as fit with their sources whole, and at least one.
fn fill(cells: &[Cell], room: usize) -> Vec<ShownCell> {
    let (mut shown, mut used) = (Vec::new(), 0);
    for cell in cells {
        let outputs = Vec::from_iter(cell.outputs.iter().filter_map(describe));
        let brief = show(cell, &outputs, usize::MAX, OUTPUT_BYTES);
        used += size(&brief) + 1;
        if cells.len() > 1 && used <= room {
            shown.push(brief);
            continue;
        }
        if shown.is_empty() {
            let is_whole = size(&show(cell, &outputs, usize::MAX, 0)) <= room;
            shown.push(fit(room, |allowance| {
                show(cell, &outputs, if is_whole { usize::MAX } else { allowance }, allowance)
            }));
        }
        break;
    }
    shown
}

/// Of many outputs it keeps the last, where an error is.
fn show(cell: &Cell, outputs: &[ShownOutput], source: usize, allowance: usize) -> ShownCell {
    let omitted = outputs.len().saturating_sub(allowance * OUTPUTS_PER_CELL / OUTPUT_BYTES);
    let outputs = outputs[omitted..].iter().map(|output| ShownOutput {
        r#type: output.r#type.clone(),
        text: output.text.as_ref().map(|text| cut_middle(text, allowance).into()),
        image: None,
        picture: output.picture.clone(),
    });
    ShownCell {
        index: cell.index,
        id: cell.id.clone(),
        r#type: cell.cell_type.clone(),
        source: cut_middle(&cell.source, source).into(),
        status: cell.status.clone(),
        execution_count: cell.execution_count,
        outputs: outputs.collect(),
        outputs_omitted: (omitted > 0).then_some(omitted),
    }
}

fn describe(output: &CellOutput) -> Option<ShownOutput> {
    let (kind, text, picture) = match output {
        CellOutput::Stream { stream: Stream::Stdout, text } => {
            ("stdout".into(), Some(screen::render(text)), None)
        }
        CellOutput::Stream { text, .. } => ("stderr".into(), Some(screen::render(text)), None),
        CellOutput::Error { error } => {
            let frames = Vec::from_iter(error.traceback.iter().map(|frame| strip_ansi(frame)));
            let (frames, message) = (traceback::shorten(&frames), strip_ansi(&error.message));
            let name = if error.name.is_empty() { "Error" } else { &error.name };
            let is_said = !message.is_empty() && frames.contains(&message);
            let text = if is_said { frames } else { format!("{name}: {message}\n{frames}") };
            ("error".into(), Some(text.trim().to_owned()), None)
        }
        CellOutput::Display { data } => match picture_in(data) {
            Some(picture) => ("image".into(), None, Some(picture)),
            None => {
                let (kind, text) = text_in(data)?;
                (kind, Some(text), None)
            }
        },
    };
    Some(ShownOutput { r#type: kind, text, image: None, picture })
}

fn picture_in(data: &BTreeMap<String, String>) -> Option<Image> {
    let (mime_type, content) = IMAGE_TYPES.iter().find_map(|it| data.get_key_value(*it))?;
    let is_svg = mime_type == "image/svg+xml";
    let data = if is_svg { BASE64_STANDARD.encode(content) } else { content.clone() };
    Some(Image { mime_type: mime_type.clone(), data })
}

fn text_in(data: &BTreeMap<String, String>) -> Option<(String, String)> {
    let format = |(mime_type, text): (&String, &String)| {
        let parsed = mime_type.ends_with("json").then(|| serde_json::from_str(text).ok());
        (mime_type.clone(), parsed.flatten().unwrap_or_else(|| text.as_str().into()))
    };
    let display = Display { data: data.iter().map(format).collect(), ..Display::default() };
    if Display::is_rich(&display.data) {
        return DisplayText::of(&display).map(|shown| (shown.kind.to_string(), shown.text));
    }
    let plain = data.get("text/plain").or(data.values().next())?;
    Some(("text".to_owned(), strip_ansi(plain)))
}

async fn attach_images(cells: &mut [ShownCell], note: &mut Option<Note>) -> Vec<Image> {
    let mut attached = Vec::new();
    let is_alone = cells.len() == 1;
    for output in cells.iter_mut().flat_map(|cell| &mut cell.outputs) {
        let Some(picture) = output.picture.take().filter(|it| !it.data.is_empty()) else {
            continue;
        };
        if attached.len() == MOST_IMAGES {
            if is_alone {
                Note::add(note, format!("Only the first {MOST_IMAGES} images are attached."));
            }
            break;
        }
        match images::fit(picture).await {
            Ok(image) => {
                attached.push(image);
                output.image = Some(attached.len());
            }
            Err(_) => output.text = Some("It cannot be read.".to_owned()),
        }
    }
    attached
}

impl ShownCell {
    fn lacks_some_output(&self) -> bool {
        let is_partial = |output: &ShownOutput| match &output.text {
            Some(text) => has_cut(text),
            None => output.image.is_none(),
        };
        self.outputs_omitted.is_some() || self.outputs.iter().any(is_partial)
    }
}
