// Positron tells nothing of a cell's run, so we overhear the kernel, and tell a run's observer.

import type * as vscode from "vscode";

import { Refusal } from "../refusal.ts";
import type { ExecutionObserver, RuntimeMessage } from "./api.ts";
import { IMAGE_TYPES } from "./formats.ts";
import type { OpenNotebook } from "./notebook.ts";
import { chunkLanguage } from "./quarto.ts";
import { isSameCode } from "./session.ts";
import type { Session } from "./session.ts";

/** One cell, checked and about to run. */
export class CellRun implements vscode.Disposable {
  readonly #notebook: OpenNotebook;
  readonly #session: Session;
  readonly #index: number;
  readonly #code: string;
  #listener: vscode.Disposable | undefined;
  #requestId: string | undefined;
  #wasInterrupted = false;

  constructor(notebook: OpenNotebook, id: string, session: Session) {
    const { index, source } = notebook.idleCell(id);
    const language = chunkLanguage(notebook, index) ?? session.language;
    if (language !== session.language) {
      const advice =
        `Cell ${index} is in ${language}, and the document's kernel runs ${session.language}. ` +
        "Positron would run it in another session. Use positron_execute with that session's id.";
      throw new Refusal("UNSUPPORTED", advice);
    }
    [this.#notebook, this.#session, this.#index, this.#code] = [notebook, session, index, source];
  }

  /** It settles only if Positron refuses. Otherwise the observer hears the end. */
  send(observer: ExecutionObserver): Promise<never> {
    this.#listener = this.#session.source.onDidReceiveRuntimeMessage?.((message) => {
      const isOurs = message.type === "input" && isSameCode(message.code ?? "", this.#code);
      if (isOurs && this.#requestId === undefined) {
        this.#requestId = message.parent_id;
        observer.onStarted?.();
      } else if (this.#requestId !== undefined) {
        this.#wasInterrupted ||= this.#session.state === "interrupting";
        if (message.parent_id === this.#requestId) this.#pass(message, observer);
      }
    });
    const { positron, uri } = this.#notebook;
    return new Promise((_, reject) => {
      const refuse = (error: unknown) => this.#requestId === undefined && reject(error);
      positron.notebooks.runCells(uri, [this.#index]).then(undefined, refuse);
    });
  }

  dispose(): void {
    this.#listener?.dispose();
  }

  #pass(message: RuntimeMessage, observer: ExecutionObserver): void {
    const { type, name, text = "" } = message;
    const data = (message.data ?? {}) as Record<string, unknown>;
    if (type === "stream") {
      if (name === "stderr") observer.onError?.(text);
      else observer.onOutput?.(text);
    } else if (type === "output" || type === "update_output") {
      for (const format of IMAGE_TYPES) if (data[format]) observer.onPlot?.(String(data[format]));
      if (data["text/plain"]) observer.onOutput?.(String(data["text/plain"]));
    } else if (type === "result") {
      observer.onCompleted?.(data);
    } else if (type === "error" && !this.#wasInterrupted) {
      const stack = message.traceback?.join("\n");
      observer.onFailed?.({ name, message: message.message, stack });
    } else if (type === "state" && message.state === "idle") {
      if (this.#wasInterrupted) observer.onFailed?.({ name: "Interrupted" });
      observer.onFinished?.();
    }
  }
}
