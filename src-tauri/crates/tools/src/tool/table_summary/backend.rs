//! For a session in which no probe can run: the figures that its backend has.

use serde_json::Value;
use session::{Error, ErrorCode, Result, Session, did_you_mean};

use super::{Column, Head, Table, TableSummary};

pub(super) async fn tables(session: &dyn Session, arguments: &TableSummary) -> Result<Vec<Table>> {
    if !arguments.path.is_empty() {
        return Err(Error::unsupported(
            "This session can profile only variables. Assign the table to one, and leave out `path`.",
        ));
    }
    let variables = session.variables(&[]).await?;
    let mut tables = Vec::new();
    for name in &arguments.names {
        let found = variables.iter().find(|v| v.display_name == *name || v.access_key == *name);
        let variable = found.ok_or_else(|| {
            let near = did_you_mean(name, variables.iter().map(|v| v.display_name.as_str()));
            let message = format!("There is no variable `{name}`.{near} See positron_variables.");
            Error::new(ErrorCode::VariableNotFound, message)
        })?;
        let summary = session.table_summary(&variable.access_key).await?;
        let (schemas, profiles) =
            (parsed(&summary.column_schemas), parsed(&summary.column_profiles));
        let schemas = chosen(schemas, &arguments.columns, name)?;
        let wanted = schemas.len();
        // A column whose figures failed has no profile, so the two lists need not line up.
        let with_profile = |schema: Value| {
            let profile = profiles.iter().find(|each| each["column_name"] == schema["column_name"]);
            if arguments.brief {
                return Column::Brief(vec![
                    schema["column_name"].clone(),
                    schema["type_name"].clone(),
                ]);
            }
            Column::Full(schema, profile.cloned())
        };
        let head = Head {
            name: variable.display_name.clone(),
            access_key: Some(variable.access_key.clone()),
            num_rows: Some(summary.num_rows),
            num_columns: summary.num_columns as usize,
            ..Head::default()
        };
        let columns = schemas.into_iter().skip(arguments.offset).map(with_profile).collect();
        tables.push(Table { head, columns, wanted, is_renamed: false, named_values: Vec::new() });
    }
    Ok(tables)
}

fn parsed(documents: &[String]) -> Vec<Value> {
    documents.iter().filter_map(|document| serde_json::from_str(document).ok()).collect()
}

fn chosen(schemas: Vec<Value>, columns: &[String], table: &str) -> Result<Vec<Value>> {
    if columns.is_empty() {
        return Ok(schemas);
    }
    let find = |column: &String| {
        schemas.iter().find(|schema| schema["column_name"] == **column).cloned().ok_or_else(|| {
            let near =
                did_you_mean(column, schemas.iter().filter_map(|s| s["column_name"].as_str()));
            Error::new(
                ErrorCode::ColumnNotFound,
                format!("`{table}` has no column `{column}`.{near}"),
            )
        })
    };
    columns.iter().map(find).collect()
}
