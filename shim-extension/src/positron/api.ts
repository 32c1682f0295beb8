// The part of Positron's API that we use. The published type package is older than most of it.

import type { LanguageRuntimeMetadata } from "positron";
import type { CancellationToken, Event, Uri } from "vscode";

import type { HistoryEntry, NativeTableSummary, SessionState, Variable } from "../protocol.ts";
import { Refusal } from "../refusal.ts";

export interface PositronApi {
  version?: string;
  runtime: {
    getActiveSessions(): Thenable<RuntimeSession[]>;
    getForegroundSession(): Thenable<RuntimeSession | undefined>;
    getSession(id: string): Thenable<RuntimeSession | undefined>;
    interruptSession(id: string): Thenable<void>;
    onDidChangeForegroundSession: Event<string | undefined>;
    onDidExecuteCode: Event<{ sessionId?: string; code?: string }>;
    getSessionVariables(id: string, paths?: string[][]): Thenable<Partial<Variable>[][]>;
    querySessionTables(
      id: string,
      paths: string[][],
      queryTypes: string[],
    ): Thenable<NativeTableSummary[]>;
    getConsoleHistory(id: string, entries?: number): Thenable<HistoryEntry[]>;
    evaluateCode(
      languageId: string,
      code: string,
      token?: CancellationToken,
      sessionId?: string,
      whenBusy?: "queue" | "reject",
    ): Thenable<{ result: unknown; output: string }>;
    executeCode(
      languageId: string,
      code: string,
      focus: boolean,
      allowIncomplete?: boolean,
      mode?: "interactive" | "non-interactive" | "transient" | "silent",
      errorBehavior?: "stop" | "continue",
      observer?: ExecutionObserver,
      sessionId?: string,
      documentUri?: undefined,
      executionMetadata?: Record<string, unknown>,
      attributionMetadata?: Record<string, unknown>,
      preserveActiveTab?: boolean,
    ): Thenable<Record<string, unknown>>;
  };
  ai: {
    getCurrentPlotUri(): Thenable<string | undefined>;
    getAgentAllowedCommands(options?: { includeDisabled?: boolean }): Thenable<{ id: string }[]>;
    validateAndExecuteCommand(id: string, args?: unknown[]): Thenable<CommandOutcome>;
  };
  methods: { lastActiveEditorContext(): Thenable<EditorContext | null> };
  notebooks: {
    getContext(): Thenable<NotebookContext | undefined>;
    getCells(uri: string): Thenable<NotebookCell[]>;
    getCellOutputs(uri: string, index: number): Thenable<{ mimeType: string; data: string }[]>;
    runCells(uri: string, indexes: number[]): Thenable<void>;
    addCell(uri: string, type: string, index: number, content: string): Thenable<string>;
    updateCellContent(uri: string, index: number, content: string): Thenable<void>;
    deleteCell(uri: string, index: number): Thenable<void>;
  };
  dataExplorer: { getContext(): Thenable<unknown> };
}

/** The object of the extension that runs the session: never dispose or serialise it. */
export interface RuntimeSession {
  metadata: {
    sessionId: string;
    sessionMode: string;
    workingDirectory?: string;
    notebookUri?: Uri;
  };
  runtimeMetadata: Pick<
    LanguageRuntimeMetadata,
    `language${"Id" | "Name" | "Version"}` | `runtime${"Id" | "Name" | "Source" | "Version"}`
  >;
  getDynState?(): Thenable<{ sessionName?: string; inputPrompt?: string }>;
  getRuntimeState?(): SessionState;
  onDidChangeRuntimeState?: Event<SessionState>;
  onDidReceiveRuntimeMessage?: Event<RuntimeMessage>;
}

export interface RuntimeMessage {
  type: string;
  /** ISO 8601, by the kernel's clock. */
  when?: string;
  /** Of `input`, `stream` and `prompt`. */
  code?: string;
  text?: string;
  prompt?: string;
  target_name?: string;
  /** The request that caused it. */
  parent_id?: string;
  /** Of `stream` and `error`. */
  name?: string;
  message?: string;
  traceback?: string[];
  /** Of `state`. */
  state?: string;
  comm_id?: string;
  /** Jupyter's `display_id`. */
  output_id?: string;
  /** Of `clear_output`. */
  wait?: boolean;
  data?: {
    method?: string;
    params?: { input_prompt?: string; directory?: string; pre_render?: Rendering | null };
    pre_render?: Rendering | null;
  };
}

export interface Rendering {
  data?: string;
  mime_type?: string;
}

export interface ExecutionObserver {
  token?: CancellationToken;
  onStarted?(): void;
  onOutput?(text: string): void;
  onError?(text: string): void;
  onPlot?(data: string): void;
  onCompleted?(value: Record<string, unknown>): void;
  onFailed?(error: unknown): void;
  onFinished?(): void;
}

export type CommandOutcome =
  | { ok: true; result: unknown }
  | { ok: false; reason: string; message?: string; precondition?: string };

export interface EditorContext {
  document: { path: string; languageId: string; isDirty: boolean; lineCount: number };
  contents: string[];
  selections: { start: Position; end: Position; text: string }[];
}

export interface Position {
  line: number;
  character: number;
}

export interface NotebookContext {
  uri: string;
  kernelLanguage?: string;
  selectedCells?: NotebookCell[];
}

export interface NotebookCell {
  index: number;
  type: string;
  content: string;
  hasOutput: boolean;
  selectionStatus?: string;
  executionStatus?: string;
  executionOrder?: number;
}

type Namespace = Exclude<keyof PositronApi, "version">;
type FunctionName = { [N in Namespace]: `${N}.${keyof PositronApi[N] & string}` }[Namespace];

const FUNCTIONS: FunctionName[] = [
  "runtime.getActiveSessions",
  "runtime.getForegroundSession",
  "runtime.getSession",
  "runtime.interruptSession",
  "runtime.onDidChangeForegroundSession",
  "runtime.onDidExecuteCode",
  "runtime.getSessionVariables",
  "runtime.querySessionTables",
  "runtime.getConsoleHistory",
  "runtime.evaluateCode",
  "runtime.executeCode",
  "ai.getCurrentPlotUri",
  "ai.getAgentAllowedCommands",
  "ai.validateAndExecuteCommand",
  "methods.lastActiveEditorContext",
  "notebooks.getContext",
  "notebooks.getCells",
  "notebooks.getCellOutputs",
  "notebooks.runCells",
  "notebooks.addCell",
  "notebooks.updateCellContent",
  "notebooks.deleteCell",
  "dataExplorer.getContext",
];

/** Positron's API, in which each function that this version lacks refuses with `UNSUPPORTED`. */
export interface Positron extends PositronApi {
  missing: FunctionName[];
}

/** Nothing outside Positron. */
export function acquirePositron(): Positron | undefined {
  const { acquirePositronApi } = globalThis as { acquirePositronApi?: () => unknown };
  const api = acquirePositronApi?.() as Record<string, Record<string, unknown>> | undefined;
  if (!api) return undefined;

  const namespaces: Record<string, Record<string, unknown>> = {};
  const missing: FunctionName[] = [];
  for (const name of FUNCTIONS) {
    const [namespace, member] = name.split(".") as [Namespace, string];
    const found = api[namespace]?.[member];
    if (typeof found !== "function") missing.push(name);
    (namespaces[namespace] ??= {})[member] =
      typeof found === "function" ? found.bind(api[namespace]) : standIn(name);
  }
  return { ...namespaces, version: api.version, missing } as unknown as Positron;
}

function standIn(name: FunctionName): () => unknown {
  if (name.includes(".onDid")) return () => ({ dispose: () => undefined });
  const advice = `This version of Positron has no ${name}. Update Positron.`;
  return () => Promise.reject(new Refusal("UNSUPPORTED", advice));
}
