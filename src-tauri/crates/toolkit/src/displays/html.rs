//! The text of a page, without running its scripts: a line for each block and each table row.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use serde_json::Value;

use super::{Kind, charts, items, unquoted};

const UNSEEN: &str = "script style title template noscript";
const SCAFFOLD: &str = "html head body meta link base";
const EMPTY: &str = "area br col embed hr img input link meta source track wbr";
const BLOCKS: &str = "address article aside blockquote br caption dd details div dl dt figcaption \
    figure footer h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section summary table td text \
    th tr ul";
const WIDEST_SPAN: usize = 100;
const DATA_TABLE_ROWS: usize = 20;

/// `None` if it has nothing but scripts and styles.
pub fn read(html: &str) -> Option<(Kind, String)> {
    let writer = Writer::read(html, true);
    let is_chart = writer.charts > 0 && writer.charts == writer.lines.len();
    let kind = if is_chart { Kind::Chart } else { Kind::Html };
    (writer.has_element || !writer.lines.is_empty()).then(|| (kind, writer.lines.join("\n")))
}

#[derive(Default)]
struct Writer {
    lines: Vec<String>,
    line: String,
    reads_scripts: bool,
    has_element: bool,
    charts: usize,
    is_preformatted: bool,
    unseen: Option<Unseen>,
    /// A table inside a cell is just that cell's text.
    open_tables: usize,
    row: Row,
}

/// An element whose content nobody sees.
struct Unseen {
    name: String,
    depth: usize,
    content: String,
    is_widget_data: bool,
}

#[derive(Default)]
struct Row {
    cells: Vec<String>,
    /// The column of the cell that is being written.
    open: Option<usize>,
    /// For each column, how many more rows a cell from above covers.
    spans: Vec<usize>,
}

impl Writer {
    fn read(html: &str, reads_scripts: bool) -> Self {
        let mut emitter = DefaultEmitter::default();
        emitter.naively_switch_states(true);
        let mut writer = Self { reads_scripts, ..Self::default() };
        for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
            match token {
                Token::StartTag(tag) => writer.start(&text_of(&tag.name), &tag),
                Token::EndTag(tag) => writer.end(&text_of(&tag.name)),
                Token::String(text) => match &mut writer.unseen {
                    Some(unseen) => unseen.content += &text_of(&text.value),
                    None => writer.line += &text_of(&text.value),
                },
                _ => {}
            }
        }
        writer.end_row();
        writer.end_line();
        writer
    }

    fn start(&mut self, name: &str, tag: &StartTag<()>) {
        let attribute = |name: &str| Some(text_of(&tag.attributes.get(name.as_bytes())?.value));
        let has_content = !tag.self_closing && !is_in(EMPTY, name);
        // A paragraph needs no end tag: the next block ends it.
        self.unseen.take_if(|unseen| unseen.name == "p" && name != "br" && is_in(BLOCKS, name));
        if let Some(unseen) = &mut self.unseen {
            unseen.depth += usize::from(has_content && unseen.name == name);
            return;
        }
        let style = attribute("style").unwrap_or_default().replace(' ', "");
        if is_in(UNSEEN, name) || attribute("hidden").is_some() || style.contains("display:none") {
            let is_widget_data = attribute("data-for").is_some();
            let (name, content) = (name.to_owned(), String::new());
            self.unseen = has_content.then_some(Unseen { name, depth: 1, content, is_widget_data });
            return;
        }
        self.has_element |= !is_in(SCAFFOLD, name);
        let span = |name| attribute(name).and_then(|it| it.parse().ok()).unwrap_or(1);
        match name {
            "tr" if self.open_tables == 1 => self.end_row(),
            "td" | "th" if self.open_tables == 1 => {
                self.end_line();
                self.row.begin_cell(span("colspan"), span("rowspan"));
            }
            name if is_in(BLOCKS, name) => self.end_line(),
            _ => {}
        }
        match name {
            "table" => self.open_tables += 1,
            "pre" => self.is_preformatted = true,
            "li" => self.line += "- ",
            "sup" => self.line += "^",
            "img" => self.line += &attribute("alt").unwrap_or_default(),
            _ => {}
        }
    }

    fn end(&mut self, name: &str) {
        if let Some(unseen) = &mut self.unseen {
            unseen.depth -= usize::from(unseen.name == name);
            if let Some(unseen) = self.unseen.take_if(|unseen| unseen.depth == 0) {
                self.script(&unseen);
            }
            return;
        }
        match name {
            "tr" | "table" if self.open_tables == 1 => self.end_row(),
            name if is_in(BLOCKS, name) => self.end_line(),
            _ => {}
        }
        self.open_tables -= usize::from(name == "table" && self.open_tables > 0);
        self.is_preformatted &= name != "pre";
    }

    /// A script may hold the data that it draws.
    fn script(&mut self, Unseen { name, content, is_widget_data, .. }: &Unseen) {
        if name != "script" || !self.reads_scripts {
        } else if *is_widget_data {
            self.html_widget(&serde_json::from_str::<Value>(content).unwrap_or_default()["x"]);
        } else if let Some(chart) = charts::in_script(content) {
            self.chart(chart);
        }
    }

    /// What R's htmlwidgets hand to their JavaScript.
    fn html_widget(&mut self, widget: &Value) {
        if let Some(container) = widget["container"].as_str() {
            let (caption, columns) = (unquoted(&widget["caption"]), items(&widget["data"]));
            let count = columns.first().map_or(0, |column| items(column).len());
            let rows = (0..count.min(DATA_TABLE_ROWS)).map(|row| {
                let cells = columns.iter().map(|column| format!("<td>{}", unquoted(&column[row])));
                format!("<tr>{}", String::from_iter(cells))
            });
            let table = format!("{caption}{container}<table>{}", String::from_iter(rows));
            self.end_line();
            self.lines.extend(Self::read(&table, false).lines);
            if count > DATA_TABLE_ROWS {
                self.lines.push(format!("[the first {DATA_TABLE_ROWS} of {count} rows]"));
            }
        } else if widget["layout"].is_object() && widget["data"].is_array() {
            self.chart(charts::plotly(&widget["data"], &widget["layout"]));
        }
    }

    fn chart(&mut self, description: String) {
        self.end_line();
        self.charts += 1;
        self.lines.push(description);
    }

    fn end_line(&mut self) {
        // A list item's mark waits for its first paragraph.
        if self.line.starts_with("- ") && self.line.trim() == "-" && self.row.open.is_none() {
            return;
        }
        let raw = std::mem::take(&mut self.line);
        let line = match self.row.open {
            None if self.is_preformatted => raw.trim_end().trim_start_matches('\n').to_owned(),
            _ => one_line(&raw),
        };
        match self.row.open {
            _ if line.is_empty() => {}
            Some(column) => self.row.cells[column] += &format!(" {line}"),
            None => self.lines.push(line),
        }
    }

    fn end_row(&mut self) {
        self.end_line();
        let Some(last) = self.row.open.take() else { return };
        let mut cells = std::mem::take(&mut self.row.cells);
        // A title or a note spans the whole table.
        if last == 0 {
            cells.truncate(1);
        }
        self.lines.extend(Some(one_line(&cells.join(" | "))).filter(|line| !line.is_empty()));
        self.row.spans.iter_mut().for_each(|rows| *rows = rows.saturating_sub(1));
    }
}

impl Row {
    /// A cell that spans others leaves them empty, so that each value stays under its heading.
    fn begin_cell(&mut self, columns: usize, rows: usize) {
        while self.spans.get(self.cells.len()).is_some_and(|rows| *rows > 0) {
            self.cells.push(String::new());
        }
        let first = self.cells.len();
        let end = first + columns.clamp(1, WIDEST_SPAN);
        self.cells.resize(end, String::new());
        self.spans.resize(self.spans.len().max(end), 0);
        self.spans[first..end].fill(rows);
        self.open = Some(first);
    }
}

fn is_in(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
