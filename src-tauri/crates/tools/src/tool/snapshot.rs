use std::sync::Arc;

use probes::saved::{self, Restored, Skipped};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use session::{
    Error, ErrorCode, OnTimeout, Result, RunEvent, RunOutcome, SavedSnapshot, Session, Subject,
    did_you_mean,
};
use tokio::sync::oneshot;
use tokio::time::Instant;
use toolkit::{Answer, Changes, Leave, Note, Proposal, SafeFields};

use crate::announce::{announce, escaped_list};
use crate::call::{Permit, SessionCall};
use crate::checkpoint::Checkpoint;
use crate::run::{Limit, Mode, Run};
use crate::snapshots::Manifest;
use crate::turn::interrupt_at;

pub const ANNOUNCEMENT: &str = "# Restored from a snapshot:";
/// About ten seconds of a slow disk. From here on the user is asked, whatever the access mode.
const LONG_SAVE_BYTES: u64 = 2 << 30;

/// Keeps variables on disk through a crash. Save only if asked.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Snapshots")]
pub struct Snapshot {
    action: Action,
    snapshot_id: Option<String>,
    #[schemars(length(min = 1))]
    names: Option<Vec<String>>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Save,
    List,
    Restore,
    Delete,
}

pub enum Plan {
    Save(Permit),
    List,
    Restore(Permit, Box<Manifest>),
    Delete(String),
}

#[skip_serializing_none]
#[derive(Default, Serialize)]
pub struct Report {
    snapshot_id: Option<String>,
    snapshots: Option<Vec<SavedSnapshot>>,
    saved: Option<Vec<String>>,
    restored: Option<Vec<String>>,
    skipped: Option<Vec<Skipped>>,
    deleted: Option<bool>,
    run_id: Option<String>,
    undoable: Option<bool>,
    note: Option<Note>,
}

impl Changes<SessionCall, Plan> for Snapshot {
    const NAME: &str = "positron_snapshot";
    /// A reason or a note can quote a value, and `bytes` can tell one's length.
    const SAFE: SafeFields = &[
        "snapshot_id saved restored deleted run_id undoable",
        "skipped: name",
        "snapshots: snapshot_id when language variables",
    ];
    type Output = Report;

    async fn propose(&self, call: &SessionCall) -> Result<Proposal<Plan>> {
        let which = self.names.as_deref().map_or("all variables".to_owned(), escaped_list);
        let on_disk = |code, leave, permit| {
            Ok(Proposal { subject: Subject::Snapshots {}, code, leave, permit })
        };
        if matches!(self.action, Action::Delete) && self.names.is_some() {
            let message = "`delete` removes a whole snapshot, so it takes no `names`.";
            return Err(call.vouch_for(Error::invalid_argument(message)));
        }
        if matches!(self.action, Action::Save) && self.snapshot_id.is_some() {
            let message = "`save` makes a new snapshot and gives its id. Leave out `snapshot_id`.";
            return Err(call.vouch_for(Error::invalid_argument(message)));
        }
        match self.action {
            Action::List => on_disk(String::new(), Leave::Needless, Plan::List),
            Action::Delete => {
                let id = self.snapshot_id.clone().ok_or_else(|| {
                    let message = "`delete` needs a `snapshot_id`. `list` shows them.";
                    call.vouch_for(Error::invalid_argument(message))
                })?;
                let shown = format!("# Delete the snapshot {} for good", id.escape_debug());
                on_disk(shown, Leave::Usual, Plan::Delete(id))
            }
            Action::Save => {
                let (session, names) = (call.session_to_change().await?, self.names.as_deref());
                let held = &*session;
                let weigh = |cancel| async move { saved::weigh(held, names, &cancel).await };
                let bytes = call.probe(held, weigh).await?;
                let room = call.live.snapshots.check_room(bytes, call.settings.snapshot_disk_mb);
                room.await.map_err(|error| call.vouch_for(error))?;
                let mut shown = format!("# Save {which} to disk, about {} MB", bytes >> 20);
                let is_long = bytes >= LONG_SAVE_BYTES;
                shown += if is_long { ". The session may be busy for minutes." } else { "" };
                let leave = if is_long { Leave::Always } else { Leave::Usual };
                Ok(Proposal { leave, ..crate::call::proposal(session, shown) }.map(Plan::Save))
            }
            Action::Restore => {
                let session = call.session_to_change().await?;
                let manifest = self.manifest_for(call, &*session).await;
                let manifest = manifest.map_err(|error| call.vouch_for(error))?;
                let id = manifest.about.snapshot_id.escape_debug();
                let shown = format!("# Restore {which} from the snapshot {id}");
                let proposal = call.propose_turn(session, shown).await?;
                Ok(proposal.map(|permit| Plan::Restore(permit, manifest.into())))
            }
        }
    }

    async fn run(self, call: &SessionCall, plan: Plan) -> Result<Answer<Report>> {
        let report = match plan {
            Plan::List => {
                let all = call.live.snapshots.list().await?.into_iter().map(|it| it.about);
                Report { snapshots: Some(all.collect()), ..Report::default() }
            }
            Plan::Delete(id) => {
                call.live.snapshots.delete(&id).await.map_err(|error| call.vouch_for(error))?;
                Report { snapshot_id: Some(id), deleted: Some(true), ..Report::default() }
            }
            Plan::Save(permit) => save(call, permit, self.names.as_deref()).await?,
            Plan::Restore(permit, manifest) => restore(call, permit, *manifest, self.names).await?,
        };
        Ok(report.into())
    }
}

impl Snapshot {
    async fn manifest_for(&self, call: &SessionCall, session: &dyn Session) -> Result<Manifest> {
        let session = session.info();
        let language = &session.runtime.language;
        let manifest = match &self.snapshot_id {
            Some(id) => call.live.snapshots.find(id).await?,
            None => {
                let is_own = |it: &Manifest| it.about.belongs_to(&session);
                call.live.snapshots.list().await?.into_iter().find(is_own).ok_or_else(|| {
                    Error::invalid_argument(
                        "There is no snapshot of this project in this language. `list` shows the \
                         others; pass one's `snapshot_id`.",
                    )
                })?
            }
        };
        let SavedSnapshot { snapshot_id: id, language: saved_in, .. } = &manifest.about;
        if saved_in != language {
            return Err(Error::invalid_argument(format!(
                "The snapshot `{id}` is of a {saved_in} session, and this one runs {language}. \
                 Pass the `session_id` of a {saved_in} session."
            )));
        }
        let held = Vec::from_iter(manifest.contents.variables.iter().map(|it| it.name.as_str()));
        if let Some(name) = self.names.iter().flatten().find(|name| !held.contains(&name.as_str()))
        {
            let near = did_you_mean(name, held);
            let message = format!("The snapshot `{id}` has no variable `{name}`.{near}");
            return Err(Error::new(ErrorCode::VariableNotFound, message));
        }
        Ok(manifest)
    }
}

async fn save(call: &SessionCall, permit: Permit, names: Option<&[String]>) -> Result<Report> {
    let snapshots = &call.live.snapshots;
    let draft = snapshots.draft().await?;
    let turn = call.take_turn(&permit).await?;
    let (session, folder) = (&*permit.session, draft.path());
    let write = |cancel| async move { saved::save(session, names, folder, &cancel).await };
    let contents = interrupt_at(call.deadline, call.client_gone.child_token(), write).await;
    let contents = contents.map_err(|Error { code, message }| {
        let too_long = "It took longer than a call may. Save fewer `names` at a time.";
        let why = if code == ErrorCode::TimedOut { too_long } else { &message };
        Error::new(code, format!("Nothing was saved, and earlier snapshots are whole. {why}"))
    })?;
    // The user need not wait for the disk.
    let info = turn.session.clone();
    drop(turn);
    let id = format!(
        "{}-{}",
        jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M"),
        &call.recorder.id()[..4]
    );
    let limit = call.settings.snapshot_disk_mb;
    let Manifest { about, contents, .. } =
        snapshots.publish(draft, id, &info, contents, limit).await?;
    let shown = || contents.variables.iter().filter(|it| !it.is_hidden);
    let partial = Vec::from_iter(shown().filter(|it| it.has_pointers).map(|it| it.name.clone()));
    let mut note = None;
    if !partial.is_empty() {
        let outside = "These point outside R's memory, and may not work once restored";
        Note::add(&mut note, format!("{outside}: {}.", escaped_list(&partial)));
    }
    let mut saved = Vec::from_iter(shown().map(|it| it.name.clone()));
    saved.sort();
    let (snapshot_id, skipped) = (Some(about.snapshot_id), Some(contents.skipped));
    Ok(Report { snapshot_id, saved: Some(saved), skipped, note, ..Report::default() })
}

/// It is a run like an execute's, so that it is undone as one is.
async fn restore(
    call: &SessionCall,
    permit: Permit,
    Manifest { about, contents, .. }: Manifest,
    names: Option<Vec<String>>,
) -> Result<Report> {
    let turn = call.take_turn(&permit).await?;
    let checkpoint = Checkpoint::take(call, permit.session.clone(), "").await?;
    let folder = call.live.snapshots.folder_of(&about.snapshot_id);
    let never_saved = contents.skipped.clone().into_iter().filter(|_| names.is_none());
    let never_saved = Vec::from_iter(never_saved);
    let (sender, mut answer) = oneshot::channel();
    let by = call.client.clone();
    let work = |run: Arc<Run>| async move {
        let session = &*permit.session;
        run.take(RunEvent::Started);
        let done = saved::restore(session, names.as_deref(), &contents, &folder, &run.interrupt);
        let done = done.await;
        let outcome = match &done {
            Ok(Restored { restored, .. }) => {
                let comment = format!("{ANNOUNCEMENT} {}.", escaped_list(restored));
                announce(session, format!("{}-restore", run.id), comment, &by).await;
                RunOutcome::Success
            }
            Err(error) => RunOutcome::Failed { error: error.clone() },
        };
        let _ = sender.send(done);
        run.take(RunEvent::Finished { outcome: outcome.clone() });
        Ok(checkpoint.finish(&outcome).await)
    };
    let limit = Limit { timeout: call.deadline - Instant::now(), on_timeout: OnTimeout::Continue };
    let run = call.run(turn, Mode::Visible, limit, work).await?;
    let (snapshot_id, run_id) = (Some(about.snapshot_id), Some(run.id.clone()));
    let mut report = Report { snapshot_id, run_id, ..Report::default() };
    let Ok(done) = answer.try_recv() else {
        Note::add(&mut report.note, "It is still being read. Wait with positron_output.");
        return Ok(report);
    };
    let Restored { mut restored, skipped } = done?;
    restored.sort();
    if let Some(ending) = run.ending() {
        report.undoable = Some(ending.undoable);
        ending.note.into_iter().for_each(|note| Note::add(&mut report.note, note));
    }
    Ok(Report {
        restored: Some(restored),
        skipped: Some([skipped, never_saved].concat()),
        ..report
    })
}
