import type * as vscode from "vscode";

import type { RunOutcome, RunRequest } from "../protocol.ts";
import { messageOf, Refusal, toFailure } from "../refusal.ts";
import { within } from "../waiting.ts";
import type { ExecutionObserver, Positron } from "./api.ts";
import * as ark from "./ark.ts";
import type { CellRun } from "./cell-run.ts";
import { Displays } from "./displays.ts";
import * as failures from "./failures.ts";
import { Figures } from "./figures.ts";
import { Job } from "./job.ts";
import { PaneWatch } from "./pane.ts";
import { Renderings } from "./renderings.ts";
import type { RunEvents } from "./run-events.ts";
import type { Session } from "./session.ts";

/** Positron never says that it has queued code. What it has not refused by now counts as sent. */
const SENT_AFTER_MS = 250;
/**
 * How long an idle session may leave our code unstarted before we stop waiting for it. Counted in
 * ticks, so that a stall of our own process is not held against it.
 */
const UNREPORTED_SECONDS = 10;

type FindCell = (session: Session) => Promise<CellRun>;

/** One visible run in a console or a cell, from sending it to the session's next idle. */
export class ConsoleRun extends Job {
  readonly #positron: Positron;
  readonly #events: RunEvents;
  readonly #findCell: FindCell | undefined;
  readonly #accepted = Promise.withResolvers<undefined>();
  #session: Session | undefined;
  #pane: PaneWatch | undefined;
  #displays: Displays | undefined;
  #renderings: Renderings | undefined;
  #figures: Figures | undefined;
  #restoreArk: (() => Promise<void>) | undefined;
  #listeners: (vscode.Disposable | undefined)[] = [];
  #unreported: NodeJS.Timeout | undefined;
  #outcome: RunOutcome = { kind: "success" };
  /** Positron may not call the observer again, so the session's next idle ends the run. */
  #mayBeUnobserved = false;
  #isSent = false;

  /** With `findCell`, the run is that of a notebook's cell. */
  constructor(positron: Positron, events: RunEvents, findCell?: FindCell) {
    super();
    this.#findCell = findCell;
    this.#positron = positron;
    this.#events = events;
  }

  /** Returns once the code is sent. If it throws, the code was not sent and no event follows. */
  async start(finding: Promise<Session>, request: RunRequest): Promise<void> {
    try {
      const session = (this.#session = await finding);
      requireOwnHost(session);
      if (!this.#findCell) requireConsole(session);
      const [foreground] = await Promise.all([
        this.#positron.runtime.getForegroundSession(),
        PaneWatch.begin(this.#positron, session).then((watch) => (this.#pane = watch)),
        session.refresh(),
      ]);
      if (session.language === "r") await this.#prepareArk(session);
      await session.requireIdle();
      // At the last moment, since Positron runs a cell by its index.
      const cell = await this.#findCell?.(session);
      this.#requireSendable(session);
      const switches = !cell && foreground?.metadata.sessionId !== session.id;
      this.#send(session, request, switches, cell);
      await within(SENT_AFTER_MS, this.#accepted.promise, () => this.#markSent(switches));
    } catch (error) {
      await this.#restoreArk?.();
      this.#release();
      throw error;
    }
  }

  protected sendInterrupt(): void {
    if (!this.#session) return;
    this.#mayBeUnobserved = true;
    // Code can catch the interrupt and end as if all were well.
    if (this.#outcome.kind === "success") this.#outcome = { kind: "interrupted" };
    this.#positron.runtime.interruptSession(this.#session.id).then(undefined, () => undefined);
  }

  async #prepareArk(session: Session): Promise<void> {
    this.#requireSendable(session);
    await ark.beforeRun(this.#positron, session);
    this.#restoreArk = () => ark.afterRun(this.#positron, session);
  }

  #requireSendable(session: Session): void {
    if (this.wantsInterrupt) {
      throw new Refusal("INTERRUPTED", "The run was interrupted before its code was sent.");
    }
    if (session.isAtDebuggerPrompt) {
      const advice = "The session is at a debugger prompt, so nothing was run. Ask the user.";
      throw new Refusal("RUNTIME_NOT_IDLE", advice);
    }
  }

  #send(session: Session, request: RunRequest, switches: boolean, cell?: CellRun): void {
    const displays = (this.#displays = new Displays(this.#events));
    // Code of the user's may follow ours at once.
    let runsBegun = 0;
    const isOurs = () => this.hasStarted && runsBegun <= 1;
    this.#renderings = new Renderings(session, this.#events, isOurs);
    this.#figures = new Figures(this.#positron, session, isOurs);
    this.#listeners = [
      this.#renderings,
      this.#figures,
      session.rich.onDidDisplay((display) => {
        if (this.hasStarted && !this.hasEnded) displays.rich(display);
      }),
      session.onDidChangeState(() => this.#followState(session)),
      // The observer is not told of this.
      session.source.onDidReceiveRuntimeMessage?.(({ type, wait = false }) => {
        if (type === "input" && this.hasStarted) runsBegun += 1;
        if (type === "clear_output" && this.hasStarted && !this.hasEnded) {
          displays.flush();
          this.#events.add({ kind: "clear", wait });
        }
      }),
    ];
    this.#followState(session);
    const observer = this.#observer(session, displays, switches);
    const { code, agent_name } = request;
    if (cell) {
      session.expectOwnRuns(code);
      this.#listeners.push(cell);
      cell.send(observer).catch((error) => this.#onRejected(error));
      return;
    }
    // Without `allowIncomplete`, and `completenessVerified` for when it queues, Positron puts bad
    // syntax in the user's input line. `interactive` would merge with what they have half typed.
    const execute = (text: string, observer?: ExecutionObserver) =>
      this.#positron.runtime.executeCode(
        session.language,
        text,
        /* focus */ false,
        /* allowIncomplete */ true,
        isRemark(text) ? "transient" : "non-interactive",
        "stop",
        observer,
        session.id,
        undefined,
        { source: "positron-codex" },
        { agentName: agent_name, completenessVerified: true },
        /* preserveActiveTab */ true,
      );
    // Positron shows no attribution. In an input of its own, the name shifts no line of the code.
    const label = isRemark(code) ? [] : [`# From ${agent_name.replace(/[\p{C}\p{Z}]/gu, " ")}:`];
    session.expectOwnRuns(...label, code);
    for (const text of label) execute(text).then(undefined, () => undefined);
    execute(code, observer).then(
      () => (this.#mayBeUnobserved = true),
      (error) => this.#onRejected(error),
    );
  }

  #observer(session: Session, displays: Displays, switches: boolean): ExecutionObserver {
    return {
      onStarted: () => {
        if (this.hasStarted || this.hasEnded) return;
        clearInterval(this.#unreported);
        this.#markSent(switches);
        this.#events.add({ kind: "started" });
        this.markStarted();
      },
      onOutput: (text) => displays.text(text),
      onError: (text) => {
        displays.flush();
        this.#events.write("stderr", text);
      },
      onPlot: (data) => displays.plot(data),
      onCompleted: (value) => displays.value(value),
      onFailed: (error) => {
        this.#markSent(switches);
        this.#onFailed(session, error);
      },
      onFinished: () => this.#finish(this.#outcome),
    };
  }

  #markSent(switches: boolean): void {
    if (this.#isSent) return;
    this.#isSent = true;
    if (switches) this.#events.add({ kind: "foreground_changed" });
    this.#accepted.resolve(undefined);
  }

  #onFailed(session: Session, error: unknown): void {
    this.#mayBeUnobserved = true;
    if (!failures.isObserverDropped(error)) {
      const raised = failures.toCodeError(error);
      const isOurInterrupt = this.wantsInterrupt && raised.name === "KeyboardInterrupt";
      this.#outcome = isOurInterrupt ? { kind: "interrupted" } : { kind: "raised", error: raised };
    } else if (failures.isSessionGone(error)) {
      this.#fail(failures.sessionEnded());
    } else if (!this.hasStarted) {
      const advice =
        "The user interrupted the console while the code was queued, and Positron stopped " +
        "reporting on it. It may still run: look at the console history before sending it again.";
      this.#fail(new Refusal("INTERRUPTED", advice));
    } else {
      this.#outcome = { kind: "interrupted" };
      if (session.isRunnable) this.#finish(this.#outcome);
    }
  }

  /** A rejection that no callback announced: Positron could not hand the code to a console. */
  #onRejected(error: unknown): void {
    if (this.#mayBeUnobserved) return;
    const refusal = explainDispatchFailure(error);
    if (this.#isSent) this.#fail(refusal);
    else this.#accepted.reject(refusal);
  }

  #followState(session: Session): void {
    clearInterval(this.#unreported);
    if (session.hasLostState) {
      this.#fail(failures.sessionEnded());
    } else if (session.isRunnable && this.hasStarted) {
      if (this.#mayBeUnobserved) this.#finish(this.#outcome);
    } else if (session.isRunnable && session.state !== "unknown") {
      const advice =
        "Positron did not report on the code, which may or may not have run. " +
        "Check the console history before sending it again.";
      const giveUp = () => this.#fail(new Refusal("LINK_STALLED", advice));
      let ticks = 0;
      this.#unreported = setInterval(() => ++ticks === UNREPORTED_SECONDS && giveUp(), 1000);
    }
  }

  #fail(refusal: Refusal): void {
    this.#finish({ kind: "failed", error: toFailure(refusal) });
  }

  #finish(outcome: RunOutcome): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.#markSent(false);
    void this.#conclude(outcome);
  }

  async #conclude(outcome: RunOutcome): Promise<void> {
    this.#displays?.flush();
    await this.#restoreArk?.();
    const mayHaveDrawn = this.hasStarted && outcome.kind !== "failed";
    const hasFigure = mayHaveDrawn && (await this.#figures?.report(this.#events));
    const image = mayHaveDrawn && !hasFigure ? await this.#pane?.newPlot() : undefined;
    if (image) this.#events.add({ kind: "pane_plot", image });
    else if (this.#renderings?.last) this.#events.plot(this.#renderings.last);
    this.#events.finish(outcome);
    this.#release();
  }

  #release(): void {
    clearInterval(this.#unreported);
    for (const listener of this.#listeners) listener?.dispose();
    this.#pane?.dispose();
    this.markEnded();
  }
}

function explainDispatchFailure(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  return new Refusal("FAILED", `Positron did not run the code: ${messageOf(error)}`);
}

/** Positron would open its Console view before it found that the session has no console. */
function requireConsole(session: Session): void {
  if (session.hasConsole) return;
  throw new Refusal(
    "UNSUPPORTED",
    "This session has no console and no notebook, so the user could not see the code. " +
      "Use positron_evaluate here, or give the session_id of a console session.",
  );
}

/** One line of comment, which is kept out of the user's history. */
function isRemark(code: string): boolean {
  return /^#[^\r\n]*$/.test(code);
}

/** Positron would run the code, and tell us nothing of it. */
function requireOwnHost(session: Session): void {
  if (session.canBeOverheard) return;
  throw new Refusal(
    "UNSUPPORTED",
    "Our extension runs apart from Positron's sessions and cannot follow code, so none was run. " +
      "Ask the user to remove extensions.experimental.affinity from Positron's settings.",
  );
}
