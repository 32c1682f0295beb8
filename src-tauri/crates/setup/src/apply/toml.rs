//! Edits Codex's `config.toml`, and keeps its comments and layout.

use toml_edit::{Decor, DocumentMut, Item, Key, RawString, Table, TableLike};

use super::entry::Edit;
use crate::registration::to_toml;

pub fn edited(text: &str, place: &[&str], edits: &[Edit]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let [servers, name] = place else { return None };
    if document.get(servers).is_none_or(|it| it.is_table() && it.get(name).is_none()) {
        append_table(&mut document, servers, name)?;
    }
    let servers = document.get_mut(servers)?.as_table_like_mut()?;
    let entry = servers.entry(name).or_insert(toml_edit::value(toml_edit::InlineTable::new()));
    let has_lines = entry.is_table();
    let entry = entry.as_table_like_mut()?;

    let mut orphans = String::new();
    for Edit { within, key, new, .. } in edits {
        let mut table: &mut dyn TableLike = &mut *entry;
        for name in within {
            table = table.get_mut(name)?.as_table_like_mut()?;
        }
        match (table.get_mut(key).and_then(Item::as_value_mut), new.as_ref().map(to_toml)) {
            (Some(old), Some(mut new)) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            (None, Some(new)) => drop(table.insert(key, Item::Value(new))),
            (_, None) => {
                orphans += &comments(table.get_key_value(key)?);
                table.remove(key);
            }
        }
    }
    // The comments of removed keys move to above the address.
    if has_lines && !orphans.is_empty() {
        let address = if entry.contains_key("url") { "url" } else { "command" };
        let mut address = entry.key_mut(address)?;
        let decor = address.leaf_decor_mut();
        decor.set_prefix(orphans + text_of(decor.prefix()));
    }
    Some(document.to_string())
}

/// At the very end, below any last comments, so that all above it stays as it is.
fn append_table(document: &mut DocumentMut, servers: &str, name: &str) -> Option<()> {
    let mut above = text_of(Some(document.trailing())).trim_end().to_owned();
    above += if above.is_empty() { "" } else { "\n" };
    above += if above.is_empty() && document.is_empty() { "" } else { "\n" };
    document.set_trailing("");
    let mut table = Table::new();
    table.decor_mut().set_prefix(above);
    table.set_position(Some(isize::MAX));
    let mut parent = Table::new();
    parent.set_implicit(true);
    let parent = document.entry(servers).or_insert(Item::Table(parent));
    parent.as_table_mut()?.insert(name, Item::Table(table));
    Some(())
}

/// Those around a key and within its table, one to a line.
fn comments((key, item): (&Key, &Item)) -> String {
    let around = item.as_value().map(|value| value.decor()).or(item.as_table().map(Table::decor));
    let spaces = |decor: &Decor| [decor.prefix(), decor.suffix()].map(text_of).join("\n");
    let spaces = Vec::from_iter([key.leaf_decor()].into_iter().chain(around).map(spaces));
    let lines = spaces.iter().flat_map(|space| space.lines()).map(str::trim);
    let own = lines.filter(|line| !line.is_empty()).map(|line| format!("{line}\n"));
    let inner = item.as_table().into_iter().flat_map(|table| {
        table.iter().filter_map(|(name, _)| table.get_key_value(name)).map(comments)
    });
    own.chain(inner).collect()
}

fn text_of(space: Option<&RawString>) -> &str {
    space.and_then(RawString::as_str).unwrap_or_default()
}
