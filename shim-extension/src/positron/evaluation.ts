import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";

import type { Evaluation } from "../protocol.ts";
import { Refusal } from "../refusal.ts";
import type { Positron } from "./api.ts";
import * as failures from "./failures.ts";
import { Job } from "./job.ts";
import { IDLE_WAIT_MS } from "./session.ts";
import type { Session } from "./session.ts";

/** Positron's own idea of a session's state lags a little behind ours. */
const BUSY_RETRY_MS = 10;

/** One silent evaluation. It stays ours after Positron gives up on it, until the session idles. */
export class SilentEvaluation extends Job {
  readonly #positron: Positron;
  #session: Session | undefined;
  /** Set while Positron waits for the answer and has not been asked to cancel. */
  #cancellation: vscode.CancellationTokenSource | undefined;

  constructor(positron: Positron) {
    super();
    this.#positron = positron;
  }

  async run(finding: Session | Promise<Session>, code: string): Promise<Evaluation> {
    let evaluation: Evaluation | undefined;
    try {
      this.#session = await finding;
      return (evaluation = await this.#sendWhenIdle(this.#session, code));
    } finally {
      if (this.#session && evaluation?.kind === "abandoned") this.#endAtIdle(this.#session);
      else this.markEnded();
    }
  }

  protected sendInterrupt(): void {
    // The user's code can reach the kernel just ahead of ours.
    if (!this.#session || this.#session.isRunningCode) return;
    if (this.#cancellation) {
      this.#cancellation.cancel();
      this.#cancellation = undefined;
    } else if (!this.#session.isRunnable) {
      this.#positron.runtime.interruptSession(this.#session.id).then(undefined, () => undefined);
    }
  }

  async #sendWhenIdle(session: Session, code: string): Promise<Evaluation> {
    const deadline = Date.now() + IDLE_WAIT_MS;
    for (;;) {
      await session.requireIdle(deadline - Date.now());
      if (this.wantsInterrupt) return { kind: "raised", message: "Interrupted before it began." };
      try {
        return await this.#send(session, code);
      } catch (error) {
        if (error instanceof Refusal) throw error;
        if (session.hasLostState || failures.isSessionGone(error)) throw failures.sessionEnded();
        if (failures.isGivenUp(error)) return { kind: "abandoned" };
        if (failures.isFromKernel(error)) {
          return { kind: "raised", message: failures.kernelMessage(error) };
        }
        if (this.wantsInterrupt) return { kind: "raised", message: "Interrupted." };
        if (!failures.isBusyRejection(error)) throw error;
        this.markUnsent();
        if (Date.now() >= deadline) throw failures.sessionBusy();
      }
      await sleep(BUSY_RETRY_MS);
    }
  }

  async #send(session: Session, code: string): Promise<Evaluation> {
    const { token } = (this.#cancellation = new vscode.CancellationTokenSource());
    try {
      const { language, id } = session;
      const answer = this.#positron.runtime.evaluateCode(language, code, token, id, "reject");
      this.markStarted();
      const { result } = await session.unlessEnded(answer);
      if (typeof result === "string") return { kind: "value", text: result };
      return { kind: "raised", message: "The expression's value is not a string." };
    } finally {
      this.#cancellation = undefined;
    }
  }

  #endAtIdle(session: Session): void {
    const check = () => {
      if (!session.isRunnable && !session.hasLostState) return;
      listener.dispose();
      this.markEnded();
    };
    const listener = session.onDidChangeState(check);
    check();
  }
}
