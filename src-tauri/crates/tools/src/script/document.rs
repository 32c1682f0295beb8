//! The kept statements as a script, a Quarto document or a notebook.

use std::fmt::Write;

use serde_json::{Value, json};
use session::{Language, ScriptFormat};

/// A heading in comments, then the statements of one console entry a cell.
pub struct Document {
    pub language: Language,
    pub cells: Vec<String>,
}

impl Document {
    pub fn text(&self, format: ScriptFormat) -> String {
        match format {
            ScriptFormat::Script => self.cells.join("\n") + "\n",
            ScriptFormat::Quarto => self.quarto(),
            ScriptFormat::Notebook => format!("{:#}\n", self.notebook()),
        }
    }

    fn quarto(&self) -> String {
        let mut text = "---\ntitle: Session script\n---\n".to_owned();
        for cell in &self.cells {
            let longest = cell.split(|it| it != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest.max(2) + 1);
            let _ =
                write!(text, "\n{fence}{{{}}}\n{}\n{fence}\n", self.language.id(), cell.trim_end());
        }
        text
    }

    fn notebook(&self) -> Value {
        let cells = self.cells.iter().enumerate().map(|(number, cell)| {
            json!({
                "cell_type": "code",
                "id": format!("cell-{number}"),
                "metadata": {},
                "execution_count": null,
                "outputs": [],
                "source": Vec::from_iter(cell.trim_end().split_inclusive('\n')),
            })
        });
        let (kernel, name) = match self.language {
            Language::R => ("ark", "R"),
            Language::Python => ("python3", "python"),
        };
        json!({
            "nbformat": 4,
            "nbformat_minor": 5,
            "metadata": {
                "kernelspec":
                    {"name": kernel, "display_name": self.language.name(), "language": name},
                "language_info": {"name": name},
            },
            "cells": Vec::from_iter(cells),
        })
    }
}

/// A line break in a name or a path would end the comment, and run the rest as code.
pub fn comment(text: &str) -> String {
    format!("# {}\n", text.replace(char::is_control, " "))
}
