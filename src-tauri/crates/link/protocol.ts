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
code: string, } & ({ "session": SessionInfo } | { "worktree": string } | { "desktop": Record<symbol, never> } | { "window": { window_id: string, name: string, } });

export type ActivityDetail = { code: string | null, changes: Changes | null, 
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

export type Changes = { added: Array<string>, changed: Array<string>, removed: Array<string>, 
/**
 * May have been changed in place; we could not tell.
 */
unchecked: Array<string>, };

export type Checklist = { extension_connected: boolean, agent_has_called: boolean, skill_installed: boolean, };

export type CodeError = { name: string, message: string, traceback: Array<string>, };

export type Command = { "command": "start" } | { "command": "stop" } | { "command": "restart" } | { "command": "quit" } | { "command": "hand_over" } | { "command": "copy_endpoint" } | { "command": "copy_setup", agent: Agent, } | { "command": "copy_next_setup" } | { "command": "restart_and_copy_setup" } | { "command": "copy_workbench_setup", agent: Agent, } | { "command": "copy_skill_install", agent: Agent, } | { "command": "use_free_port" } | { "command": "open_window", view: View, } | { "command": "start_kernel", language: Language, } | { "command": "attach_kernel", connection_file: string, } | { "command": "close_kernel", session_id: string, } | { "command": "set_setting", key: string, value: string, } | { "command": "refresh" } | { "command": "rotate_token" } | { "command": "answer", id: string, decision: Decision, } | { "command": "interrupt", run_id: string, } | { "command": "undo", run_id: string | null, session_id?: string, } | { "command": "forget", run_id: string, } | { "command": "dismiss_notice", id: number, };

export type Decision = "allow" | "allow_for15_minutes" | "deny";

export type ErrorCode = "APP_NOT_RUNNING" | "CODE_FAILED" | "COLUMN_NOT_FOUND" | "CONSOLE_HISTORY_DISABLED" | "DENIED" | "HELP_NOT_FOUND" | "INPUT_REQUESTED" | "INTERRUPTED" | "INVALID_ARGUMENT" | "LIMIT_REACHED" | "LINK_LOST" | "LINK_STALLED" | "NO_ACTIVE_RUNTIME" | "NO_PLOT" | "NOT_A_TABLE" | "NOTHING_TO_UNDO" | "PRIVATE" | "READ_ONLY" | "RUN_NOT_FOUND" | "RUNTIME_NOT_IDLE" | "SERVER_STOPPED" | "SESSION_AMBIGUOUS" | "SESSION_ENDED" | "SESSION_NOT_FOUND" | "TIMED_OUT" | "UNSUPPORTED" | "VARIABLE_NOT_FOUND" | "FAILED";

export type Evaluation = { "kind": "value", text: string, } | { "kind": "raised", message: string, } | { "kind": "abandoned" };

export type Failure = { code: ErrorCode, message: string, };

export type Foreground = { session_id: string, must_be_idle: boolean, };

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
when: number, error?: CodeError, };

export type IdePart = "editor" | "notebook" | "data_explorer" | "commands";

export type Image = { mime_type: string, 
/**
 * Base64, padded or not; SVG too.
 */
data: string, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

export type KernelSummary = { session: SessionInfo, attached: boolean, connection_file: string, };

export type Language = "r" | "python";

export type LinkHealth = "connected" | "stalled" | "lost";

export type NativeTableSummary = { num_rows: number, num_columns: number, column_schemas: Array<string>, column_profiles: Array<string>, };

export type Notice = { 
/**
 * Rises with each notice, so a view can show each one once.
 */
id: number, kind: NoticeKind, title: string, body: string, buttons: Array<Button>, };

export type NoticeKind = "first_run" | "port_changed" | "port_taken" | "settings_problem" | "kernel_problem" | "approval_needed" | "release_needed";

export type OnTimeout = "interrupt" | "continue";

export type Outcome = "running" | "success" | ErrorCode;

export type PendingApproval = { id: string, 
/**
 * Ready to show: control and bidirectional characters in its texts are made visible.
 */
action: Action, 
/**
 * The name of the action's subject.
 */
place: string, };

export type Reply = { 
/**
 * What happened and what to do next; empty if there is nothing to say.
 */
message: string, 
/**
 * For the view that sent the command to put on the clipboard.
 */
clipboard: string | null, };

export type Returns = "text" | "json" | "both";

export type RunEvent = { "kind": "started" } | { "kind": "output", stream: Stream, text: string, } | { "kind": "skipped", stream: Stream, characters: number, } | { "kind": "output_lost" } | { "kind": "clear", wait: boolean, } | { "kind": "value", data: { [key in string]: JsonValue }, } | { "kind": "plot", image: Image, display_id?: string, } | { "kind": "pane_plot", image: Image, } | { "kind": "foreground_changed" } | { "kind": "contact", lost: Failure | null, } | { "kind": "reloaded" } | { "kind": "finished", outcome: RunOutcome, };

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

export type Runtime = { session_id: string, 
/**
 * Positron's language id.
 */
language: string, language_name: string, language_version: string, runtime: string, runtime_version: string, runtime_source: string, runtime_id: string, session_name: string, 
/**
 * `console`, `notebook` or `background`.
 */
session_mode: string, working_directory?: string, state: SessionState, 
/**
 * Idle, but code sent now would go to the debugger.
 */
at_debugger_prompt: boolean, };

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
session_mode: string, working_directory?: string, state: SessionState, 
/**
 * Idle, but code sent now would go to the debugger.
 */
at_debugger_prompt: boolean, };

export type SessionState = "uninitialized" | "initializing" | "starting" | "ready" | "idle" | "busy" | "restarting" | "exiting" | "exited" | "offline" | "interrupting" | "unknown";

export type Settings = { port: number, auto_start: boolean, execution_timeout_ms: number, on_timeout: OnTimeout, evaluate_returns: Returns, max_output_characters: number, access: Access, require_same_user: boolean, require_token: boolean, mask_secrets: boolean, private_data: boolean, private_min_group: number, checkpoint_memory_mb: number, client_entry: string, };

export type Shapes = { 
/**
 * Absent if the name held no table.
 */
before?: [number, number], after: [number, number], };

export type Snapshot = { version: string, pid: number, 
/**
 * Without a tray, the shim shows the notices.
 */
has_tray: boolean, status: Status, 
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
listen_error: string | null, windows: Array<WindowSummary>, kernels: Array<KernelSummary>, pending: Array<PendingApproval>, notices: Array<Notice>, settings: Settings, settings_problems: Array<string>, checklist: Checklist, can_undo: boolean, 
/**
 * Set when something asked for the window; `serial` rises with each request.
 */
window_request: WindowRequest | null, };

export type Source = "positron" | "kernel";

export type Status = "stopped" | "waiting_for_positron" | "connected" | "running_code" | "needs_attention";

export type Stream = "stdout" | "stderr";

export type ToApp = { "method": "hello", "params": Hello } | { "method": "app/command", "params": Command } | { "method": "window/report", "params": WindowReport } | { "method": "run/event", "params": { run_id: string, event: RunEvent, } };

export type ToWindow = { "method": "window/describe", "params": Record<symbol, never> } | { "method": "session/variables", "params": { session_id: string, access_keys: Array<string>, } } | { "method": "session/table_summary", "params": { session_id: string, access_key: string, } } | { "method": "session/history", "params": { session_id: string, max_entries: number, } } | { "method": "session/runs_by_others", "params": { session_id: string, } } | { "method": "session/evaluate", "params": { session_id: string, run_id: string, code: string, } } | { "method": "session/execute", "params": { session_id: string, run: RunRequest, } } | { "method": "run/resume", "params": RunProgress } | { "method": "run/acknowledge", "params": { run_id: string, events: number, } } | { "method": "run/interrupt", "params": { run_id: string, } } | { "method": "ide/plot", "params": Record<symbol, never> } | { "method": "ide/context", "params": { part: IdePart, } } | { "method": "ide/command", "params": { id: string, args: Array<JsonValue>, only_if: Foreground | null, } } | { "method": "app/snapshot", "params": Snapshot };

export type Variable = { access_key: string, display_name: string, display_type: string, display_value: string, type_info: string, length: number, size: number, has_children: boolean, };

export type View = "setup" | "sessions" | "activity" | "settings" | "diagnostics";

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
 * Different after each reload of the extension.
 */
activation_id: string, };

export type WindowRequest = { serial: number, view: View, };

export type WindowResults = { "window/describe": WindowReport, "session/variables": Array<Variable>, "session/table_summary": NativeTableSummary, "session/history": Array<HistoryEntry>, "session/runs_by_others": number, "session/evaluate": Evaluation, "ide/plot": Image | null, 
/**
 * For the agent to read, or null if nothing of that kind is open.
 */
"ide/context": unknown, "ide/command": unknown, };

export type WindowSummary = { window_id: string, name: string, folders: Array<string>, health: LinkHealth, shim_version: string, positron_version: string, 
/**
 * Functions of Positron's API that the shim looked for and did not find.
 */
missing_api: Array<string>, sessions: Array<SessionInfo>, };
