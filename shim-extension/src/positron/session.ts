import * as os from "node:os";
import * as vscode from "vscode";

import type { Runtime, SessionState } from "../protocol.ts";
import { Refusal } from "../refusal.ts";
import { within } from "../waiting.ts";
import type { RuntimeMessage, RuntimeSession } from "./api.ts";
import { sessionBusy, sessionEnded } from "./failures.ts";
import { RichOutput } from "./rich.ts";
import { DebuggerInputs } from "./debugged.ts";
import { DEBUGGER_PROMPT, Overheard } from "./running.ts";

/** A kernel goes idle just after its last reply, and Positron's own panes make it busy briefly. */
export const IDLE_WAIT_MS = 750;

const RUNNABLE: SessionState[] = ["ready", "idle", "unknown"];
const UP: SessionState[] = ["ready", "idle", "busy", "interrupting", "offline"];
const ENDED: SessionState[] = ["exiting", "exited"];
const STATE_LOST: SessionState[] = [...ENDED, "restarting", "initializing", "starting"];

/** One of Positron's sessions, and what its events have told us about it. */
export class Session implements vscode.Disposable {
  readonly source: RuntimeSession;
  readonly rich: RichOutput;
  /** Busy with console or notebook code, as opposed to a silent request. */
  isRunningCode = false;
  /** Undo must not take back what the user ran between our checkpoint and our run's end. */
  runsByOthers = 0;
  /** The app counts them too, but only while it is linked. */
  restarts = 0;
  restartedAt: number | undefined;
  overheard = new Overheard();
  readonly debuggerInputs = new DebuggerInputs();
  directory: string | undefined;
  askingForDirectory: Promise<void> | undefined;

  readonly #stateChanged = new vscode.EventEmitter<void>();
  readonly #plotted = new vscode.EventEmitter<{ id?: string; rendering?: string }>();
  readonly onDidChangeState = this.#stateChanged.event;
  /** The kernel made or changed a plot for the Plots pane. It may send a rendering along. */
  readonly onDidPlot = this.#plotted.event;

  readonly #subscriptions: (vscode.Disposable | undefined)[];
  #lastState: SessionState = "unknown";
  #name: string | undefined;
  #prompt = "";
  /** From the kernel itself: a runtime need not keep the prompt in `getDynState` current. */
  #announcedPrompt: string | undefined;
  #isUp: boolean;
  #isRemoved = false;
  #ownCode: string[] = [];

  constructor(source: RuntimeSession) {
    this.source = source;
    this.directory = source.metadata.workingDirectory;
    this.rich = new RichOutput(source);
    this.#isUp = UP.includes(this.state);
    this.#subscriptions = [
      this.rich,
      this.onDidPlot(() => this.rich.notePlot()),
      source.onDidChangeRuntimeState?.((state) => this.#enter(state)),
      source.onDidReceiveRuntimeMessage?.((message) => this.#overhear(message)),
      source.onDidReceiveRuntimeMessage?.((message) => {
        if (message.type === "input") this.overheard = new Overheard(message.code);
        else if (!this.isRunnable || this.state === "unknown") this.overheard.hear(message);
      }),
    ];
  }

  get id(): string {
    return this.source.metadata.sessionId;
  }

  get language(): string {
    return this.source.runtimeMetadata.languageId;
  }

  /** The last event wins: a runtime may fire it before it updates its own getter. */
  get state(): SessionState {
    if (this.#isRemoved) return "exited";
    if (this.#lastState !== "unknown") return this.#lastState;
    return this.source.getRuntimeState?.() ?? "unknown";
  }

  get isRunnable(): boolean {
    return RUNNABLE.includes(this.state);
  }

  /** Whatever was running is gone, and so are the variables. */
  get hasLostState(): boolean {
    return STATE_LOST.includes(this.state);
  }

  get isAtDebuggerPrompt(): boolean {
    return DEBUGGER_PROMPT.test(this.#announcedPrompt ?? this.#prompt);
  }

  /** False in another extension host than the session's own. */
  get canBeOverheard(): boolean {
    return this.source.onDidReceiveRuntimeMessage !== undefined;
  }

  get document(): string | undefined {
    return this.source.metadata.notebookUri?.fsPath;
  }

  get hasConsole(): boolean {
    const { sessionMode } = this.source.metadata;
    const areShown = vscode.workspace.getConfiguration("console").get("showNotebookConsoles");
    return sessionMode === "console" || (sessionMode === "notebook" && areShown === true);
  }

  describe(): Runtime {
    const { metadata, runtimeMetadata: runtime } = this.source;
    return {
      session_id: this.id,
      language: this.language,
      language_name: runtime.languageName ?? this.language,
      language_version: runtime.languageVersion ?? "",
      runtime: runtime.runtimeName ?? "",
      runtime_version: runtime.runtimeVersion ?? "",
      runtime_source: runtime.runtimeSource ?? "",
      runtime_id: runtime.runtimeId ?? "",
      session_name: this.#name ?? runtime.runtimeName ?? "",
      session_mode: metadata.sessionMode,
      working_directory: this.directory,
      document: this.document,
      runs_in_cells: (this.document !== undefined && !this.hasConsole) || undefined,
      state: this.state,
      at_debugger_prompt: this.isAtDebuggerPrompt,
    };
  }

  async refresh(): Promise<void> {
    try {
      const dynamic = await this.source.getDynState?.();
      this.#name = dynamic?.sessionName;
      this.#prompt = dynamic?.inputPrompt ?? "";
    } catch {
      // A session on its way out has none. It must not hide the others.
    }
  }

  expectOwnRuns(...code: string[]): void {
    this.#ownCode = code;
  }

  noteRun(code: string): void {
    const own = this.#ownCode.findIndex((expected) => isSameCode(code, expected));
    if (own >= 0) this.#ownCode.splice(own, 1);
    else this.runsByOthers += 1;
  }

  /** Refuses unless the session can take a request within `limit`. */
  async requireIdle(limit = IDLE_WAIT_MS): Promise<void> {
    const isSettled = () => this.isRunnable || ENDED.includes(this.state);
    if (!isSettled()) {
      const settled = Promise.withResolvers<undefined>();
      const listener = this.onDidChangeState(() => isSettled() && settled.resolve(undefined));
      await within(limit, settled.promise, () => undefined);
      listener.dispose();
    }
    if (ENDED.includes(this.state)) {
      const advice = "The session has ended, so nothing was run. Ask the user to restart it.";
      throw new Refusal("SESSION_ENDED", advice);
    }
    if (!this.isRunnable) throw sessionBusy();
  }

  /** Positron leaves a request unanswered when its kernel dies. */
  async unlessEnded<T>(request: Thenable<T>): Promise<T> {
    const ended = Promise.withResolvers<never>();
    const listener = this.onDidChangeState(() => this.hasLostState && ended.reject(sessionEnded()));
    try {
      return await Promise.race([request, ended.promise]);
    } finally {
      listener.dispose();
    }
  }

  /** Positron no longer lists the session. */
  remove(): void {
    this.#isRemoved = true;
    this.#stateChanged.fire();
    this.dispose();
  }

  dispose(): void {
    for (const subscription of this.#subscriptions) subscription?.dispose();
  }

  #enter(state: SessionState): void {
    this.#lastState = state;
    if (this.#isUp && this.hasLostState) {
      this.restarts += 1;
      this.restartedAt = Date.now();
    }
    if (this.isRunnable || this.hasLostState) this.overheard = new Overheard();
    this.#isUp = UP.includes(state);
    if (this.isRunnable || this.hasLostState) this.isRunningCode = false;
    if (this.hasLostState) {
      this.#announcedPrompt = this.askingForDirectory = undefined;
      this.directory = this.source.metadata.workingDirectory;
    }
    this.#stateChanged.fire();
  }

  #overhear({ type, target_name, comm_id: id, data, code }: RuntimeMessage): void {
    if (type === "input") {
      this.isRunningCode = true;
      if (code && DEBUGGER_PROMPT.test(this.#announcedPrompt ?? "")) this.debuggerInputs.hear(code);
    } else if (type === "comm_open" && target_name === "positron.plot") {
      this.#plotted.fire({ id, rendering: data?.pre_render?.data });
    } else if (type === "comm_data" && data?.method === "prompt_state") {
      this.#announcedPrompt = data.params?.input_prompt;
    } else if (type === "comm_data" && data?.method === "working_directory") {
      this.directory = data.params?.directory?.replace(/^~/, () => os.homedir());
    } else if (type === "comm_data" && isPlotUpdate(data)) {
      this.#plotted.fire({ id, rendering: data?.params?.pre_render?.data });
    }
  }
}

/** Positron may trim code, and may take a chunk's options off it. */
export function isSameCode(one: string, other: string): boolean {
  const essence = (code: string) => code.replace(/^[ \t]*#\|.*/gm, "").replace(/\s/g, "");
  return essence(one) === essence(other);
}

/** The variables comm has an `update` too, with other parameters. */
function isPlotUpdate(data: RuntimeMessage["data"]): boolean {
  if (data?.method !== "update" && data?.method !== "show") return false;
  return Object.keys(data.params ?? {}).every((key) => key === "pre_render");
}
