// What an extension hears about code that it sent to a console, as in extHostLanguageRuntime.ts.

import type { Json, Message } from "./jupyter.ts";

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/svg+xml"];

export class Observed {
  readonly #callbacks: Json;
  readonly #result = Promise.withResolvers<object>();
  readonly promise = this.#result.promise;
  isRunning = false;
  #isSettled = false;
  #isDropped = false;

  constructor(callbacks: Json) {
    this.#callbacks = callbacks ?? {};
  }

  hear({ type, content }: Message): void {
    if (this.#isDropped) return;
    const on = this.#callbacks;
    if (type === "stream") {
      (content.name === "stdout" ? on.onOutput : on.onError)?.(content.text);
    } else if (type === "display_data") {
      for (const image of IMAGE_TYPES) if (content.data[image]) on.onPlot?.(content.data[image]);
      if (content.data["text/plain"]) on.onOutput?.(content.data["text/plain"]);
    } else if (type === "execute_result") {
      on.onCompleted?.(content.data);
      this.#settle().resolve(content.data);
    } else if (type === "error") {
      const { ename, evalue, traceback } = content;
      this.#fail({ name: ename, message: evalue, stack: traceback?.join("\n") });
    } else if (type === "status" && content.execution_state === "busy") {
      this.isRunning = true;
      on.onStarted?.();
    } else if (type === "status") {
      on.onFinished?.();
      this.#settle().resolve({});
    }
  }

  /** At an interrupt or an exit. Nothing more is heard, not even that the run has finished. */
  drop(message: string): void {
    if (!this.#isSettled) this.#fail({ name: "Interrupted", message });
    this.#isDropped = true;
  }

  #fail(error: object): void {
    this.#callbacks.onFailed?.(error);
    this.#settle().reject(error);
  }

  #settle(): PromiseWithResolvers<object> {
    this.#isSettled = true;
    this.isRunning = false;
    return this.#result;
  }
}
