//! Where a table is: in a variable, or some steps below one.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use session::{ErrorCode, Result, Session};
use tokio_util::sync::CancellationToken;

use super::TABLES;
use crate::variable_name;

#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    pub name: String,
    pub path: Vec<String>,
}

/// What is known of a table before any column is read.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Layout {
    pub num_rows: Option<u64>,
    pub columns: Vec<String>,
    pub index_columns: Vec<String>,
    /// As in a cross table, or in one row of a pandas frame.
    pub names_are_values: bool,
    /// It lies inside another table or an array, so it may be one row's.
    pub is_part: bool,
    /// The package whose kind of table it is, such as `polars` or `tibble`.
    pub library: String,
}

impl Place {
    pub fn new(name: &str, path: &[String]) -> Self {
        Self { name: variable_name(name), path: path.to_vec() }
    }

    pub async fn layout(
        &mut self,
        session: &dyn Session,
        cancel: &CancellationToken,
    ) -> Result<Layout> {
        self.find(session, "layout", json!({}), cancel).await
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        session: &dyn Session,
        function: &str,
        mut arguments: Value,
        cancel: &CancellationToken,
    ) -> Result<T> {
        arguments["name"] = self.name.as_str().into();
        if !self.path.is_empty() {
            arguments["path"] = self.path.clone().into();
        }
        TABLES.call(session, function, arguments, cancel).await
    }

    /// As `call`. If nothing is here, this becomes the place that was more likely meant.
    pub(super) async fn find<T: DeserializeOwned>(
        &mut self,
        session: &dyn Session,
        function: &str,
        arguments: Value,
        cancel: &CancellationToken,
    ) -> Result<T> {
        let answer = self.call(session, function, arguments.clone(), cancel).await;
        match (answer, self.other_reading()) {
            (Err(error), Some(other)) if error.code == ErrorCode::VariableNotFound => {
                *self = other;
                self.call(session, function, arguments, cancel).await
            }
            (answer, _) => answer,
        }
    }

    /// A path that starts with the name again, or a name written as code: `parts["train"]`.
    fn other_reading(&self) -> Option<Self> {
        if self.path.first() == Some(&self.name) {
            return Some(Self { name: self.name.clone(), path: self.path[1..].to_vec() });
        }
        let (name, mut rest) = self.name.split_at(self.name.find(['[', '$', '@'])?);
        let mut path = Vec::new();
        while !rest.is_empty() {
            let (step, after) = first_step(rest)?;
            path.push(step.to_owned());
            rest = after;
        }
        path.extend(self.path.iter().cloned());
        Some(Self { name: name.to_owned(), path })
    }
}

/// The key in a leading `$key`, `@key`, `["key"]` or `[[1]]`, and what follows.
fn first_step(code: &str) -> Option<(&str, &str)> {
    let closer = ["]]", "]"][usize::from(!code.starts_with("[["))];
    let is_bracketed = code.starts_with('[');
    let inner = if is_bracketed { &code[closer.len()..] } else { code.strip_prefix(['$', '@'])? };
    let (key, after) = match inner.chars().next()? {
        quote @ ('"' | '\'' | '`') => inner[1..].split_once(quote)?,
        _ => inner.split_at(inner.find(['[', ']', '$', '@']).unwrap_or(inner.len())),
    };
    if !is_bracketed {
        return Some((key, after));
    }
    // Between brackets, anything but a text or a position is code, which we do not run.
    let is_literal = inner.starts_with(['"', '\'']) || key.parse::<usize>().is_ok();
    Some((key, after.strip_prefix(closer).filter(|_| is_literal)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(name: &str) -> Option<String> {
        let Place { name, path } = Place::new(name, &[]).other_reading()?;
        Some(format!("{name} > {}", path.join(" > ")))
    }

    #[test]
    fn reads_a_name_written_as_code() {
        assert_eq!(reading(r#"parts["a]$é"][0]"#).unwrap(), "parts > a]$é > 0");
        assert_eq!(reading("fit$`my data`[[2]]@frame").unwrap(), "fit > my data > 2 > frame");
        for code in ["parts", "df[df.x > 1]", "df[1, ]", "parts[[i]]", "parts['a'", "parts$"] {
            assert_eq!(reading(code), None, "{code}");
        }
    }
}
