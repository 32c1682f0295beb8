// What a notebook and an inline Quarto document share: a kernel, and cells that run in it.

import type { Ide } from "./ide.ts";
import { isIdle } from "./jupyter.ts";
import type { Json, Message } from "./jupyter.ts";
import type { Runtime } from "./runtime.ts";
import type { Uri } from "./uri.ts";

export interface Output {
  mimeType: string;
  data: string;
}

export interface Cell {
  id: string;
  type: string;
  content: string;
  outputs: Output[];
  executionStatus: string;
  executionOrder?: number;
  lastRunSuccess?: boolean;
}

const TEXT_OR_IMAGE = /^(text\/|image\/|application\/(json|xml)$)/;

export abstract class NotebookDocument {
  readonly uri: Uri;
  readonly language: string;
  runtime: Runtime | undefined;
  selected = 0;
  protected readonly ide: Ide;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(ide: Ide, uri: Uri, language: string) {
    [this.ide, this.uri, this.language] = [ide, uri, language];
  }

  abstract get cells(): Cell[];
  abstract add(type: string, index: number, content: string): void;
  abstract update(index: number, content: string): void;
  abstract delete(index: number): void;
  abstract run(indexes: number[]): Promise<unknown>;

  cell(index: number): Cell {
    const cell = this.cells[index];
    if (!cell) throw new Error(`There is no cell ${index}.`);
    return cell;
  }

  /** runtimeNotebookKernel.ts: cells take turns, go straight to the session, and skip if empty. */
  protected enqueue(cell: Cell, code: string): Promise<unknown> {
    cell.executionStatus = "pending";
    const done = this.#queue.then(() => (code.trim() ? this.#execute(cell, code) : undefined));
    return (this.#queue = done.finally(() => (cell.executionStatus = "idle")));
  }

  /** Which of a display's formats the document keeps. */
  protected formats(data: Json): string[] {
    return Object.keys(data);
  }

  async #execute(cell: Cell, code: string): Promise<void> {
    const { runtime } = this;
    if (!runtime) throw new Error("The test host starts no kernel by itself.");
    Object.assign(cell, { executionStatus: "running", outputs: [], lastRunSuccess: true });
    this.ide.executions.fire({ sessionId: runtime.id, code });
    this.ide.options.record("cell_run", { code, session: runtime.id });
    const request = { code, silent: false, store_history: true, user_expressions: {} };
    const { kernel } = runtime;
    const id = kernel.send("shell", "execute_request", {
      ...request,
      allow_stdin: true,
      stop_on_error: false,
    });
    const listening = runtime.messages.event((message) => {
      if (message.parent.msg_id === id) this.#show(cell, message);
    });
    await Promise.race([kernel.answerTo(id, isIdle), kernel.exited]);
    listening.dispose();
  }

  /** runtimeNotebookCellExecution.ts, as notebookAgentOperations.ts then flattens it. */
  #show(cell: Cell, { type, content }: Message): void {
    const add = (mimeType: string, data: string) => cell.outputs.push({ mimeType, data });
    if (type === "execute_input") {
      cell.executionOrder = content.execution_count;
    } else if (type === "stream") {
      const prefix = content.name === "stderr" ? "[stderr] " : "";
      add(`application/vnd.code.notebook.${content.name}`, prefix + content.text);
    } else if (type === "error") {
      const { ename: name, evalue: message, traceback } = content;
      const error = { name, message, stack: traceback.join("\n") };
      add("application/vnd.code.notebook.error", JSON.stringify(error));
      cell.lastRunSuccess = false;
    } else if (type === "display_data" || type === "execute_result") {
      for (const format of this.formats(content.data)) {
        const value = content.data[format];
        const text = typeof value === "string" ? value : JSON.stringify(value);
        add(format, TEXT_OR_IMAGE.test(format) ? text : Buffer.from(text).toString("base64"));
      }
    }
  }
}
