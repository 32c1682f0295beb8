// One session's console: its queue, its input line, its history and what it shows.
// It follows positronConsoleService.ts, which puts no label on an extension's code.

import { isIdle } from "./jupyter.ts";
import type { Json, Message } from "./jupyter.ts";
import type { Observed } from "./observer.ts";
import { Panes } from "./panes.ts";
import type { PlotsPane } from "./plots.ts";
import type { Runtime } from "./runtime.ts";
import type { Recorder } from "./transcript.ts";

const MAX_HISTORY_OUTPUT = 8 << 20;

export interface Submission {
  code: string;
  mode?: string;
  allowIncomplete?: boolean;
  /** Unlike `allowIncomplete`, this survives the queue. */
  isVerified?: boolean;
  observed?: Observed;
}

interface Execution extends Submission {
  done: PromiseWithResolvers<undefined>;
  entry: { input: string; output: string; when: number; error?: object };
  id?: string;
}

export class Console {
  readonly runtime: Runtime;
  readonly history: Execution["entry"][] = [];
  /** What the user has typed and not yet sent. */
  inputLine = "";
  readonly panes: Panes;
  readonly #plots: PlotsPane;
  readonly #record: Recorder;
  #queue: Execution[] = [];
  #current: Execution | undefined;
  #inputRequest: Message | undefined;

  constructor(runtime: Runtime, plots: PlotsPane, record: Recorder) {
    this.runtime = runtime;
    this.#plots = plots;
    this.#record = (kind, fields) => record(kind, { ...fields, session: runtime.id });
    this.panes = new Panes(this.#record);
    runtime.messages.event((message) => this.#receive(message));
    runtime.states.event((state) => (state === "exited" ? this.#onExit() : this.#runNext()));
  }

  /** Resolves when the console is done with the code, whether or not it ran. */
  submit(submission: Submission): Promise<undefined> {
    const entry = { input: submission.code, output: "", when: Date.now() };
    const execution = { ...submission, entry, done: Promise.withResolvers<undefined>() };
    if (this.runtime.state === "exited") return Promise.resolve(undefined);
    if (this.#current || !this.runtime.isIdle) execution.allowIncomplete = false;
    if (submission.mode === "interactive" && this.inputLine) {
      execution.code = `${this.inputLine}\n${execution.code}`;
      execution.observed = undefined;
      this.inputLine = "";
    }
    this.#queue.push(execution);
    this.#runNext();
    return execution.done.promise;
  }

  /** Queued code loses its observer, and still runs. */
  interrupt(): void {
    this.#record("interrupt");
    this.runtime.interrupt();
    for (const { observed } of this.#pending) {
      observed?.drop("The user interrupted the code execution.");
    }
  }

  /** Running code gets its entry now. What it prints later goes to one that the API leaves out. */
  closeHistoryEntry(): void {
    const execution = this.#current;
    if (!execution?.entry.input) return;
    this.history.push(execution.entry);
    execution.entry = { input: "", output: "", when: Date.now() };
  }

  async answer(value: string): Promise<void> {
    await this.runtime.messages.until(() => this.#inputRequest);
    this.runtime.kernel.send("stdin", "input_reply", { value }, this.#inputRequest?.header);
    this.#inputRequest = undefined;
  }

  get #pending(): Execution[] {
    return this.#current ? [this.#current, ...this.#queue] : this.#queue;
  }

  #runNext(): void {
    if (this.#current || !this.runtime.isIdle) return;
    this.#current = this.#queue.shift();
    if (this.#current) void this.#run(this.#current);
  }

  async #run(execution: Execution): Promise<void> {
    const { code, mode } = execution;
    const { kernel } = this.runtime;
    if (!execution.allowIncomplete && !execution.isVerified) {
      if ((await kernel.ask("is_complete_request", { code })).status !== "complete") {
        this.inputLine = code;
        this.#record("pending_input", { code });
        return this.#finish(execution);
      }
    }
    const silent = mode === "silent";
    if (!silent) this.#record("input", { code });
    execution.id = kernel.send("shell", "execute_request", {
      code,
      silent,
      store_history: !silent && mode !== "transient",
      user_expressions: {},
      allow_stdin: true,
      stop_on_error: false,
    });
  }

  #receive(message: Message): void {
    this.#plots.hear(this.runtime, message);
    this.panes.hear(message);
    const execution = this.#current;
    if (!execution?.id || message.parent.msg_id !== execution.id) return;
    if (isIdle(message)) return this.#onIdle(execution, message);
    this.#show(execution, message);
    execution.observed?.hear(message);
  }

  #show({ entry }: Execution, message: Message): void {
    const { type, content } = message;
    if (type === "input_request") {
      this.#inputRequest = message;
      this.#record("prompt", { text: content.prompt });
    } else if (type === "error") {
      const { ename: name, evalue, traceback } = content;
      entry.error = { name, message: evalue, traceback };
      this.#record("output", { text: name ? `${name}: ${evalue}` : evalue });
    } else if (["stream", "execute_result", "display_data"].includes(type)) {
      const text: Json = content.text ?? content.data["text/plain"] ?? "";
      if (entry.output.length < MAX_HISTORY_OUTPUT) entry.output += text;
      if (text) this.#record("output", { text });
    }
  }

  #onIdle(execution: Execution, idle: Message): void {
    this.#inputRequest = undefined;
    if (execution.entry.input && execution.mode !== "silent" && execution.mode !== "transient") {
      this.history.push(execution.entry);
    }
    execution.observed?.hear(idle);
    this.#finish(execution);
  }

  #finish(execution: Execution): void {
    this.#current = undefined;
    execution.done.resolve(undefined);
    this.#runNext();
  }

  #onExit(): void {
    this.#record("exit");
    for (const { observed, done } of this.#pending) {
      observed?.drop("The session exited unexpectedly.");
      done.resolve(undefined);
    }
    this.#queue = [];
    this.#current = this.#inputRequest = undefined;
  }
}
