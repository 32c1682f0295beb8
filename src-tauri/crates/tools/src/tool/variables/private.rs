//! While data is private, only tables have children: the names inside anything else can be data.

use probes::tables::Place;
use probes::{VariablePage, VariableQuery, variable_name};
use session::{ErrorCode, Result, Session, Variable};
use tokio_util::sync::CancellationToken;

use crate::aggregates::PrivateTable;
use crate::call::SessionCall;

pub const NOTE: &str = "Only a table shows its children, as other names can be data. V1, V2 and so \
    on stand for column names that may be values.";

pub async fn look_up(
    call: &SessionCall,
    session: &dyn Session,
    query: &VariableQuery,
    cancel: CancellationToken,
) -> Result<VariablePage> {
    let Some((name, path)) = query.path.split_first() else {
        return probes::variables(session, query, &cancel).await;
    };
    // With no pattern, which would search the names that are withheld.
    let alone = |path| VariableQuery { path, limit: 1, ..VariableQuery::default() };
    let root = probes::variables(session, &alone(vec![variable_name(name)]), &cancel).await;
    let mut parent = root
        .map_err(|error| match error.code {
            ErrorCode::VariableNotFound => call.vouch_for(error),
            _ => error,
        })?
        .parent;
    let table = match PrivateTable::open(call, session, Place::new(name, path), &cancel).await {
        Err(error) if error.code == ErrorCode::NotATable => {
            return Ok(VariablePage { parent, ..VariablePage::default() });
        }
        table => table?,
    };
    if let Some(step) = table.place.path.last() {
        let path = [&table.place.name].into_iter().chain(&table.place.path).cloned().collect();
        let found = probes::variables(session, &alone(path), &cancel).await?.parent;
        // A child that was asked for by its position has a name of its own.
        parent =
            found.map(|it| Variable { display_name: step.clone(), access_key: step.clone(), ..it });
    }

    let pattern = query.pattern.to_lowercase();
    let matching = table.names().iter().filter(|name| name.to_lowercase().contains(&pattern));
    let page = Vec::from_iter(matching.clone().skip(query.offset).take(query.limit).cloned());
    let columns = table.schemas(&page).await?.into_iter().map(|column| Variable {
        access_key: column.name.clone(),
        display_name: column.name,
        display_type: column.type_name,
        ..Variable::default()
    });
    Ok(VariablePage {
        parent: parent.map(|table| Variable { has_children: true, ..table }),
        variables: columns.collect(),
        total: matching.count(),
        has_invalid_text: false,
    })
}
