// Generated from the Rust types by tests/typescript.rs. Do not edit.

export const PROTOCOL_VERSION = 1;
export const MAX_MESSAGE_BYTES = 33554432;
export const RUN_HEAD_BYTES = 8388608;
export const RUN_TAIL_BYTES = 1048576;
export const DISPLAY_BYTES = 25165824;
export const RUN_PLOTS = 500;
export const RUN_PLOT_BYTES = 25165824;

export type Access = "full" | "ask" | "read-only";

export type Action = { client: string, tool: string, 
/**
 * Exactly the code that will run, or a sentence on what the tool will do.
 */
code: string, } & ({ "session": SessionInfo } | { "worktree": string } | { "desktop": Record<symbol, never> } | { "snapshots": Record<symbol, never> } | { "workbench": Record<symbol, never> } | { "window": { window_id: string, name: string, } });

export type ActivityDetail = { code: string | null, 
/**
 * As the agent gave them, each as text of a bounded length.
 */
arguments: { [key in string]: string }, 
/**
 * What the session was called then.
 */
session_name: string, awaits_user: boolean, changes: Changes | null, 
/**
 * The tables that the run changed or made.
 */
shapes: { [key in string]: Shapes }, 
/**
 * What it changed that is no variable, such as `option:digits`.
 */
state_changes: Array<string>, 
/**
 * The memory that its undo holds, which `Command::Forget` frees.
 */
held_mb: number, plot: Image | null, 
/**
 * A run that `Command::Interrupt` can stop now.
 */
interruptible: boolean, 
/**
 * A run that `Command::Undo` can take back.
 */
undoable: boolean, undone: boolean, };

export type ActivityEntry = { 
/**
 * For an execute, its `run_id`.
 */
id: string, 
/**
 * Milliseconds since the epoch.
 */
when: number, client: string, 
/**
 * One of our tools' names, never text of the caller's.
 */
tool: string, session_id: string | null, language: string | null, duration_ms: number, outcome: Outcome, detail: ActivityDetail, };

export type Address = { 
/**
 * A socket's path or a pipe's name.
 */
address: string, 
/**
 * The program that last served it, so that the shim can start it again.
 */
program: string, 
/**
 * The app gives this in its `hello`. Once the app has ended, any account can take its pipe's
 * name, and Node cannot ask who is at the other end.
 */
secret?: string, };

export type Agent = "codex" | "claude-code" | "gemini" | "cursor" | "vscode" | "opencode" | "pi" | "claude-desktop";

export type Button = { label: string, command: Command, };

export type Cell = { index: number, 
/**
 * In Positron it stays the same when the cell is moved, and changes with its source.
 */
id: string, 
/**
 * `code`, `markdown` or `raw`.
 */
cell_type: string, source: string, 
/**
 * `running` or `pending`.
 */
status: string | null, execution_count: number | null, outputs: Array<CellOutput>, };

export type CellAddress = { path: string, id: string, };

export type CellEdit = { "action": "insert", before: string | null, index: number | null, cell_type: string, source: string, } | { "action": "replace", id: string, source: string, } | { "action": "delete", id: string, } | { "action": "restore", index: number, before: string, text: string, after: string, };

export type CellOutput = { "kind": "stream", stream: Stream, text: string, } | { "kind": "error", error: CodeError, } | { "kind": "display", data: { [key in string]: string }, };

export type CellRange = { 
/**
 * By default, the notebook in front.
 */
path: string | null, first: number, count: number, with_outputs: boolean, };

export type ChangedFile = { path: string, 
/**
 * Git's letter: `A`, `M`, `D` or `T`.
 */
status: string, 
/**
 * Lines added and removed. A binary file has none.
 */
lines: [number, number] | null, };

export type Changes = { added: Array<string>, changed: Array<string>, removed: Array<string>, 
/**
 * May have been changed in place; we could not tell.
 */
unchecked: Array<string>, };

export type Checklist = { extension_connected: boolean, agent_has_called: boolean, skill_installed: boolean, };

export type CodeError = { name: string, message: string, traceback: Array<string>, };

export type Command = { "command": "start" } | { "command": "stop" } | { "command": "restart" } | { "command": "quit" } | { "command": "hand_over" } | { "command": "copy_endpoint" } | { "command": "copy_setup", agent: Agent, } | { "command": "copy_next_setup" } | { "command": "restart_and_copy_setup" } | { "command": "copy_workbench_setup", agent: Agent, } | { "command": "copy_skill_install", agent: Agent, } | { "command": "use_free_port" } | { "command": "open_window", view: View, } | { "command": "start_kernel", language: Language, } | { "command": "attach_kernel", connection_file: string, } | { "command": "find_kernels" } | { "command": "close_kernel", session_id: string, } | { "command": "set_setting", key: string, value: string, } | { "command": "refresh" } | { "command": "rotate_token" } | { "command": "answer", id: string, decision: Decision, } | { "command": "interrupt", run_id: string, } | { "command": "undo", run_id: string | null, session_id?: string, } | { "command": "forget", run_id: string, } | { "command": "save_snapshot", session_id: string, } | { "command": "restore_snapshot", snapshot_id: string, session_id: string, } | { "command": "delete_snapshot", snapshot_id: string, } | { "command": "script", session_id: string, format: ScriptFormat, verify: boolean, } | { "command": "task", task_id: string, request: TaskAction, } | { "command": "dismiss_notice", id: number, };

export type ComputerUse = "off" | "look" | "act";

export type Decision = "allow" | "allow_for15_minutes" | "deny";

export type Display = { 
/**
 * By MIME type.
 */
data: { [key in string]: JsonValue }, 
/**
 * The file that holds its HTML, beside any scripts and styles; or the address of an app.
 */
location?: string, 
/**
 * One with the `display_id` of an earlier one replaces it.
 */
display_id?: string, };

export type EditedCell = { 
/**
 * As it is now, or was before its deletion.
 */
cell: Cell, undo: CellEdit, };

export type ErrorCode = "APP_NOT_RUNNING" | "CODE_FAILED" | "COLUMN_NOT_FOUND" | "CONSOLE_HISTORY_DISABLED" | "DENIED" | "HELP_NOT_FOUND" | "INPUT_REQUESTED" | "INTERRUPTED" | "INVALID_ARGUMENT" | "LIMIT_REACHED" | "LINK_LOST" | "LINK_STALLED" | "NO_ACTIVE_RUNTIME" | "NO_PLOT" | "NOT_A_TABLE" | "NOT_COMMITTED" | "NOTHING_TO_UNDO" | "PRIVATE" | "READ_ONLY" | "REPOSITORY_NOT_READY" | "RUN_NOT_FOUND" | "RUNTIME_NOT_IDLE" | "SERVER_STOPPED" | "SESSION_AMBIGUOUS" | "SESSION_ENDED" | "SESSION_NOT_FOUND" | "TASK_NOT_FOUND" | "TIMED_OUT" | "UNSUPPORTED" | "VARIABLE_NOT_FOUND" | "FAILED";

export type Evaluation = { "kind": "value", text: string, } | { "kind": "raised", message: string, } | { "kind": "abandoned" };

export type Evidence = { id: string, argv: Array<string>, passed: boolean, 
/**
 * Such as `exit status: 1`.
 */
ending: string, duration_ms: number, output: string, };

export type Failure = { code: ErrorCode, message: string, };

export type Foreground = { session_id: string, must_be_idle: boolean, };

export type HeldOutput = { 
/**
 * The fields that the agent gets in no other way.
 */
parts: Array<OutputPart>, 
/**
 * The other fields, as JSON.
 */
rest: string, images: Array<Image>, 
/**
 * What made the output.
 */
code: string | null, };

export type Hello = { protocol: number, version: string, 
/**
 * `window` marks a Positron window. It follows its `hello` with a `window/report`.
 */
capabilities: Array<string>, 
/**
 * In the app's answer: the one in its `Address`.
 */
secret?: string, };

export type HistoryEntry = { input: string, output: string, 
/**
 * Milliseconds since the epoch.
 */
when: number, error?: CodeError, 
/**
 * It was typed at a debugger's prompt. Only an extension that was listening can tell.
 */
in_debugger?: boolean, };

export type IdePart = "editor" | "notebook" | "data_explorer" | "commands";

export type Image = { mime_type: string, 
/**
 * Base64, padded or not; SVG too.
 */
data: string, };

export type Interaction = { interaction_id: string, title: string, detail: string, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

export type JupyterKernel = { connection_file: string, kernel_name: string, notebook: string | null, };

export type KernelSummary = { session: SessionInfo, attached: boolean, connection_file: string, };

export type Language = "r" | "python";

export type LinkHealth = "connected" | "stalled" | "lost";

export type NativeTableSummary = { num_rows: number, num_columns: number, column_schemas: Array<string>, column_profiles: Array<string>, };

export type NewestDisplay = { display: Display, has_newer_plot: boolean, 
/**
 * As opposed to the Plots pane, the console or a notebook.
 */
is_in_viewer: boolean, };

export type Notebook = { path: string, 
/**
 * Its kernel, if that is running.
 */
session_id: string | null, total: number, selected: number | null, 
/**
 * Fewer than were asked for, if they are very large.
 */
cells: Array<Cell>, };

export type Notice = { 
/**
 * Rises with each notice, so a view can show each one once.
 */
id: number, kind: NoticeKind, title: string, body: string, buttons: Array<Button>, };

export type NoticeKind = "first_run" | "port_changed" | "port_taken" | "settings_problem" | "kernel_problem" | "approval_needed" | "release_needed" | "task_waiting";

export type OnTimeout = "interrupt" | "continue";

export type Outcome = "running" | "success" | ErrorCode;

export type OutputPart = { name: string, text: string, };

export type PendingApproval = { id: string, 
/**
 * Ready to show: control and bidirectional characters in its texts are made visible.
 */
action: Action, 
/**
 * The name of the action's subject.
 */
place: string, };

export type PendingRelease = { id: string, 
/**
 * Who would get it.
 */
client: string, 
/**
 * The tool that made it.
 */
tool: string, session_id: string | null, 
/**
 * The name of that session.
 */
place: string | null, };

export type Reply = { 
/**
 * What happened and what to do next; empty if there is nothing to say.
 */
message: string, 
/**
 * For the view that sent the command to put on the clipboard.
 */
clipboard: string | null, 
/**
 * For that view to show or save.
 */
script?: Script, task?: TaskDetail, };

export type Returns = "text" | "json" | "both";

export type RunEvent = { "kind": "started" } | { "kind": "output", stream: Stream, text: string, } | { "kind": "skipped", stream: Stream, characters: number, } | { "kind": "output_lost" } | { "kind": "clear", wait: boolean, } | { "kind": "value", data: { [key in string]: JsonValue }, } | { "kind": "plot", image: Image, display_id?: string, } | { "kind": "display", display: Display, } | { "kind": "pane_plot", image: Image, } | { "kind": "foreground_changed" } | { "kind": "contact", lost: Failure | null, } | { "kind": "reloaded" } | { "kind": "finished", outcome: RunOutcome, };

export type RunOutcome = { "kind": "success" } | { "kind": "raised", error: CodeError, } | { "kind": "interrupted" } | { "kind": "failed", error: Failure, };

export type RunProgress = { session_id: string, run: RunRequest, 
/**
 * Milliseconds since the epoch.
 */
sent_at: number, events: number, has_started: boolean, 
/**
 * Of both streams together, as the console's history keeps them.
 */
output_bytes: number, output_end: string, };

export type RunRequest = { run_id: string, code: string, 
/**
 * Shown in the console above the code.
 */
agent_name: string, };

export type Running = { code?: string, 
/**
 * When the code began, in milliseconds since the epoch.
 */
when?: number, 
/**
 * The end of what it has printed.
 */
output?: string, 
/**
 * The last thing that it did was to ask for input with this.
 */
prompt?: string, 
/**
 * That prompt is a debugger's.
 */
at_debugger_prompt: boolean, 
/**
 * Positron's `console.historyApiEnabled` is off.
 */
is_withheld: boolean, };

export type Runtime = { session_id: string, 
/**
 * Positron's language id.
 */
language: string, language_name: string, language_version: string, runtime: string, runtime_version: string, runtime_source: string, runtime_id: string, session_name: string, 
/**
 * `console`, `notebook` or `background`.
 */
session_mode: string, working_directory?: string, 
/**
 * The path of the notebook or Quarto document that it serves.
 */
document?: string, 
/**
 * It has no console, so visible code goes into a new cell of its document.
 */
runs_in_cells?: boolean, state: SessionState, 
/**
 * Idle, but code sent now would go to the debugger.
 */
at_debugger_prompt: boolean, };

export type SavedSnapshot = { snapshot_id: string, 
/**
 * Milliseconds since the epoch.
 */
when: number, language: string, session_name: string, workspace: string | null, variables: number, bytes: number, };

export type Script = { language: Language, text: string, };

export type ScriptFormat = "script" | "quarto" | "notebook";

export type SessionInfo = { source: Source, 
/**
 * The window's first folder, or the folder that a kernel was started in.
 */
workspace?: string, 
/**
 * Starts at 1 and rises at each restart.
 */
generation: number, session_id: string, 
/**
 * Positron's language id.
 */
language: string, language_name: string, language_version: string, runtime: string, runtime_version: string, runtime_source: string, runtime_id: string, session_name: string, 
/**
 * `console`, `notebook` or `background`.
 */
session_mode: string, working_directory?: string, 
/**
 * The path of the notebook or Quarto document that it serves.
 */
document?: string, 
/**
 * It has no console, so visible code goes into a new cell of its document.
 */
runs_in_cells?: boolean, state: SessionState, 
/**
 * Idle, but code sent now would go to the debugger.
 */
at_debugger_prompt: boolean, };

export type SessionState = "uninitialized" | "initializing" | "starting" | "ready" | "idle" | "busy" | "restarting" | "exiting" | "exited" | "offline" | "interrupting" | "unknown";

export type Settings = { port: number, auto_start: boolean, execution_timeout_ms: number, on_timeout: OnTimeout, evaluate_returns: Returns, max_output_characters: number, access: Access, require_same_user: boolean, require_token: boolean, mask_secrets: boolean, private_data: boolean, private_min_group: number, checkpoint_memory_mb: number, snapshot_disk_mb: number, client_entry: string, 
/**
 * Empty while the worker is off.
 */
worker_agent: string, worker_timeout_ms: number, computer_use: ComputerUse, 
/**
 * Besides Positron, with commas between.
 */
computer_use_apps: string, computer_use_codex_path: string, computer_use_app_path: string, };

export type Shapes = { 
/**
 * Absent if the name held no table.
 */
before?: [number, number], after: [number, number], };

export type Snapshot = { version: string, pid: number, 
/**
 * Without a tray, the shim shows the notices.
 */
has_tray: boolean, 
/**
 * Whether the desktop had a place for the icon, at the last `Command::Refresh`.
 */
shows_icon: boolean, status: Status, 
/**
 * The status in words, for the menu and the status bar.
 */
summary: string, 
/**
 * Present while listening.
 */
endpoint: string | null, 
/**
 * Why the listener could not start. Tools still answer over the link.
 */
listen_error: string | null, windows: Array<WindowSummary>, kernels: Array<KernelSummary>, 
/**
 * What could be attached, as of the last look.
 */
jupyter_kernels: Array<JupyterKernel>, 
/**
 * The variables that are saved on disk, newest first.
 */
snapshots: Array<SavedSnapshot>, 
/**
 * The worker's, newest first.
 */
tasks: Array<TaskSummary>, pending: Array<PendingApproval>, 
/**
 * Apart from `pending`, all of which the first extension shows as code to allow.
 */
releases: Array<PendingRelease>, notices: Array<Notice>, settings: Settings, settings_problems: Array<string>, checklist: Checklist, can_undo: boolean, 
/**
 * Set when something asked for the window; `serial` rises with each request.
 */
window_request: WindowRequest | null, };

export type Source = "positron" | "kernel";

export type Status = "stopped" | "waiting_for_positron" | "connected" | "running_code" | "needs_attention";

export type Stream = "stdout" | "stderr";

export type TaskAction = { "action": "show" } | { "action": "approve", tree: string, is_no_secret: boolean, } | { "action": "steer", message: string, } | { "action": "respond", interaction_id: string, allow: boolean, } | { "action": "cancel" } | { "action": "remove" };

export type TaskDetail = { state: TaskState, 
/**
 * Why it is paused or has failed.
 */
reason: string | null, worktree: string, user_outcome: string, 
/**
 * The requirements that no check proves, which Approve vouches for.
 */
to_judge: Array<string>, interactions: Array<Interaction>, review: TaskReview | null, 
/**
 * Of the review's tree.
 */
diff: string, events: Array<string>, repairs_left: number, commit: string | null, };

export type TaskReview = { tree: string, 
/**
 * The agent's own last words, which prove nothing.
 */
summary: string, changed_files: Array<ChangedFile>, 
/**
 * Each one bars a commit.
 */
risks: Array<string>, 
/**
 * The one of them that is a guess, at a secret. The user can overrule it, and no agent can.
 */
suspicion: string | null, verification: Array<Evidence>, };

export type TaskState = "provisioning" | "running" | "waiting_permission" | "verifying" | "review_required" | "paused" | "failed" | "commit_failed" | "completed" | "cancelled" | "closed";

export type TaskSummary = { task_id: string, state: TaskState, objective: string, repository: string, branch: string, 
/**
 * Rises with each change, so a view knows when to ask for the detail again.
 */
revision: number, };

export type ToApp = { "method": "hello", "params": Hello } | { "method": "app/command", "params": Command } | { "method": "app/held_output", "params": { id: string, } } | { "method": "window/report", "params": WindowReport } | { "method": "run/event", "params": { run_id: string, event: RunEvent, } };

export type ToWindow = { "method": "window/describe", "params": Record<symbol, never> } | { "method": "session/variables", "params": { session_id: string, access_keys: Array<string>, } } | { "method": "session/table_summary", "params": { session_id: string, access_key: string, } } | { "method": "session/history", "params": { session_id: string, max_entries: number, } } | { "method": "session/running", "params": { session_id: string, } } | { "method": "session/runs_by_others", "params": { session_id: string, } } | { "method": "session/evaluate", "params": { session_id: string, run_id: string, code: string, } } | { "method": "session/execute", "params": { session_id: string, run: RunRequest, } } | { "method": "run/resume", "params": RunProgress } | { "method": "run/acknowledge", "params": { run_id: string, events: number, } } | { "method": "run/interrupt", "params": { run_id: string, } } | { "method": "session/display", "params": { session_id: string, } } | { "method": "ide/check_file", "params": { path: string, } } | { "method": "ide/plot", "params": Record<symbol, never> } | { "method": "ide/context", "params": { part: IdePart, } } | { "method": "ide/command", "params": { id: string, args: Array<JsonValue>, only_if: Foreground | null, } } | { "method": "notebook/read", "params": CellRange } | { "method": "notebook/edit", "params": { path: string, edit: CellEdit, } } | { "method": "notebook/run", "params": { session_id: string, run: RunRequest, cell: CellAddress, } } | { "method": "app/snapshot", "params": Snapshot };

export type Variable = { access_key: string, display_name: string, display_type: string, display_value: string, type_info: string, length: number, size: number, has_children: boolean, };

export type View = "setup" | "sessions" | "activity" | "settings" | "diagnostics" | "tasks";

export type WindowReport = { 
/**
 * The same after a reload of the window, and different for each window.
 */
window_id: string, name: string, folders: Array<string>, focused: boolean, positron_version: string, missing_api: Array<string>, sessions: Array<Runtime>, foreground_session_id: string | null, 
/**
 * By session id: how many restarts this run of the extension has seen, linked or not.
 */
restarts: { [key in string]: number }, 
/**
 * By session id: when the last of them was, in milliseconds since the epoch.
 */
restarted_at: { [key in string]: number }, 
/**
 * Different after each reload of the extension.
 */
activation_id: string, };

export type WindowRequest = { serial: number, view: View, };

export type WindowResults = { "window/describe": WindowReport, "session/variables": Array<Variable>, "session/table_summary": NativeTableSummary, "session/history": Array<HistoryEntry>, "session/running": Running, "session/runs_by_others": number, "session/evaluate": Evaluation, "session/display": NewestDisplay | null, "ide/plot": Image | null, 
/**
 * For the agent to read, or null if nothing of that kind is open.
 */
"ide/context": unknown, "ide/command": unknown, "notebook/read": Notebook, "notebook/edit": EditedCell, };

export type WindowSummary = { window_id: string, name: string, folders: Array<string>, health: LinkHealth, shim_version: string, positron_version: string, 
/**
 * Functions of Positron's API that the shim looked for and did not find.
 */
missing_api: Array<string>, sessions: Array<SessionInfo>, };
