mod private;

use probes::{VariablePage, VariableQuery, variable_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use session::{Error, ErrorCode, Result, Session, Variable, did_you_mean};
use toolkit::budget::{fit, size};
use toolkit::text::cut_end;
use toolkit::{Answer, Note, Reads, SafeFields, default};

use crate::call::SessionCall;

/// Previews get shorter, in these steps, before any variable is left out.
const PREVIEW_CHARACTERS: [usize; 3] = [2000, 200, 60];
pub(super) const INVALID_TEXT: &str = "Some text is not UTF-8, and such a byte is shown as <f6>. \
    Convert it before you use it, as with iconv(x, \"latin1\", \"UTF-8\").";

/// Lists the session's variables, tables first, with type, size and a preview. With `name`, gives
/// that variable's children.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Variables")]
pub struct Variables {
    /// One variable.
    name: Option<String>,
    /// Child names below `name`.
    #[serde(default)]
    #[schemars(length(max = 32))]
    path: Vec<String>,
    /// Only names that contain this.
    pattern: Option<String>,
    #[serde(default)]
    offset: usize,
    #[serde(default = "default::<200>")]
    #[schemars(range(min = 1, max = 1000))]
    max_variables: usize,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub struct VariableList {
    requested_name: Option<String>,
    variables: Vec<Item>,
    total: usize,
    truncated: bool,
    note: Option<Note>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Item {
    name: String,
    access_key: String,
    r#type: String,
    display_type: String,
    display_value: String,
    length: Option<u64>,
    size: u64,
    has_children: bool,
    children: Option<Vec<Item>>,
}

impl Reads<SessionCall> for Variables {
    const NAME: &str = "positron_variables";
    const SAFE: SafeFields = &[
        "requested_name total truncated note",
        "variables: name access_key type display_type length has_children",
        "variables.children: name access_key type display_type",
    ];
    type Output = VariableList;

    async fn run(self, call: &SessionCall) -> Result<Answer<VariableList>> {
        let Self { name, path, pattern, offset, max_variables } = self;
        if name.is_none() && !path.is_empty() {
            return Err(Error::invalid_argument(
                "`path` needs `name`, the variable that it starts at.",
            ));
        }
        let query = VariableQuery {
            path: name.into_iter().chain(path).collect(),
            pattern: pattern.unwrap_or_default(),
            offset,
            limit: max_variables,
        };
        let session = &*call.session().await?;
        let page = look_up(call, session, &query).await?;
        let info = session.info();
        let is_of_all = query.path.is_empty() && query.pattern.is_empty() && offset == 0;
        if is_of_all && !info.runtime.at_debugger_prompt {
            call.live.listings.keep(&info, &page, &call.live.router.sessions());
        }
        let mut list = render_within(call.budget(), &query, &page);
        if call.settings.private_data {
            // The length of a text tells of its value.
            list.variables
                .iter_mut()
                .for_each(|it| it.length = it.length.filter(|_| it.has_children));
            if !query.path.is_empty() {
                Note::add(&mut list.note, private::NOTE);
            }
        }
        Ok(Answer { named_values: named_values(&list, &query.path), ..list.into() })
    }
}

/// The backends' own views run the user's code, lag behind evaluations, and Ark's dies of a deeply
/// nested list. So they serve only where no probe can run.
async fn look_up(
    call: &SessionCall,
    session: &dyn Session,
    query: &VariableQuery,
) -> Result<VariablePage> {
    if call.settings.private_data {
        return call.probe(session, |cancel| private::look_up(call, session, query, cancel)).await;
    }
    let info = session.info();
    if info.language().is_some() && !info.runtime.at_debugger_prompt {
        let mut query = query.clone();
        if let Some(root) = query.path.first_mut() {
            *root = variable_name(root);
        }
        let query = &query;
        let probe = |cancel| async move { probes::variables(session, query, &cancel).await };
        match call.probe(session, probe).await {
            Err(error) if error.code == ErrorCode::Unsupported => {}
            Err(_) if session.info().runtime.at_debugger_prompt => {}
            page => return page,
        }
    } else if !info.runtime.state.is_runnable() {
        drop(call.live.turns.take(session).await?);
    }
    call.within_timeout(|_| native_page(session, query)).await
}

async fn native_page(session: &dyn Session, query: &VariableQuery) -> Result<VariablePage> {
    let mut listed = session.variables(&[]).await?;
    listed.sort_by_key(|root| !is_table(root));
    let (mut keys, mut parent) = (Vec::new(), None);
    for name in &query.path {
        let node = find(&listed, name, keys.is_empty())?.clone();
        keys.push(node.access_key.clone());
        listed = if node.has_children { session.variables(&keys).await? } else { Vec::new() };
        parent = Some(node);
    }
    let pattern = query.pattern.to_lowercase();
    listed.retain(|variable| variable.display_name.to_lowercase().contains(&pattern));
    let total = listed.len();
    let variables = listed.into_iter().skip(query.offset).take(query.limit).collect();
    Ok(VariablePage { parent, variables, total, has_invalid_text: false })
}

fn is_table(variable: &Variable) -> bool {
    let shape = variable.display_value.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    shape.is_some_and(|(shape, _)| shape.contains(" x ") && shape.contains(" column"))
}

/// Only a root goes by its access key too: Ark's keys for children count from 0, and R from 1.
fn find<'a>(listed: &'a [Variable], name: &str, is_root: bool) -> Result<&'a Variable> {
    let by_name = listed.iter().find(|variable| variable.display_name == name);
    let by_key = || listed.iter().find(|variable| is_root && variable.access_key == name);
    by_name.or_else(by_key).ok_or_else(|| {
        let near = did_you_mean(name, listed.iter().map(|variable| variable.display_name.as_str()));
        Error::new(ErrorCode::VariableNotFound, format!("There is no variable `{name}`.{near}"))
    })
}

/// For masking: each preview with its own name, and with each name that leads to it.
fn named_values(list: &VariableList, path: &[String]) -> Vec<(String, String)> {
    let children = list.variables.iter().flat_map(|item| item.children.iter().flatten());
    let mut pairs = Vec::new();
    for item in list.variables.iter().chain(children) {
        let names = path.iter().chain([&item.name]);
        pairs.extend(names.map(|name| (name.clone(), item.display_value.clone())));
    }
    pairs
}

fn render_within(budget: usize, query: &VariableQuery, page: &VariablePage) -> VariableList {
    let all = page.variables.len();
    let [.., shortest] = PREVIEW_CHARACTERS;
    let mut whole = PREVIEW_CHARACTERS.into_iter().map(|preview| render(query, page, all, preview));
    whole.find(|body| size(body) <= budget).unwrap_or_else(|| {
        fit(budget, |allowance| {
            render(query, page, (allowance / 64).clamp(all.min(1), all), shortest)
        })
    })
}

fn render(
    query: &VariableQuery,
    page: &VariablePage,
    count: usize,
    preview: usize,
) -> VariableList {
    let mut variables = Vec::from_iter(page.variables[..count].iter().map(|it| item(it, preview)));
    if let Some(parent) = &page.parent {
        let children = parent.has_children.then_some(variables);
        variables = vec![Item { children, ..item(parent, preview) }];
    }
    let next_offset = query.offset + count;
    let truncated = next_offset < page.total;
    let mut note = None;
    if truncated {
        let rest =
            format!("For the rest, call again with offset {next_offset}, or give a pattern.");
        Note::add(&mut note, rest);
    }
    if page.has_invalid_text {
        Note::add(&mut note, INVALID_TEXT);
    }
    let requested_name = query.path.first().cloned();
    VariableList { requested_name, variables, total: page.total, truncated, note }
}

fn item(variable: &Variable, preview: usize) -> Item {
    let Variable { display_type, display_value, type_info, .. } = variable;
    Item {
        name: variable.display_name.clone(),
        access_key: variable.access_key.clone(),
        r#type: if type_info.is_empty() { display_type } else { type_info }.clone(),
        display_type: display_type.clone(),
        display_value: cut_end(display_value, preview),
        length: Some(variable.length),
        size: variable.size,
        has_children: variable.has_children,
        children: None,
    }
}
