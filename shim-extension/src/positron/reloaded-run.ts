// A run that an earlier activation of the extension began. Its observer is gone, so all that is
// left to go by is the session's state and the console's history.

import { setTimeout as sleep } from "node:timers/promises";

import type { HistoryEntry, RunOutcome, RunProgress } from "../protocol.ts";
import { Refusal, toFailure } from "../refusal.ts";
import type { Positron } from "./api.ts";
import * as ark from "./ark.ts";
import { SilentEvaluation } from "./evaluation.ts";
import * as failures from "./failures.ts";
import { Job } from "./job.ts";
import { PaneWatch } from "./pane.ts";
import type { RunEvents } from "./run-events.ts";
import type { Session } from "./session.ts";

const HISTORY_ENTRIES = 20;
/** The history may hear of a run's end a moment after the session has. */
const HISTORY_LAG_MS = 250;

export class ReloadedRun extends Job {
  readonly #positron: Positron;
  readonly #events: RunEvents;
  readonly #progress: RunProgress;
  #session: Session | undefined;
  #wasInterrupted = false;

  constructor(positron: Positron, events: RunEvents, progress: RunProgress) {
    super();
    this.#positron = positron;
    this.#events = events;
    this.#progress = progress;
  }

  /** It never fails: the last event says what became of the run. */
  async follow(finding: Promise<Session>): Promise<void> {
    this.#events.add({ kind: "reloaded" });
    const outcome = await finding.then(
      (session) => this.#followIn(session),
      () => failed(failures.sessionEnded()),
    );
    this.#events.finish(outcome);
    this.markEnded();
  }

  protected sendInterrupt(): void {
    if (!this.#session) return;
    this.#wasInterrupted = true;
    this.#positron.runtime.interruptSession(this.#session.id).then(undefined, () => undefined);
  }

  async #followIn(session: Session): Promise<RunOutcome> {
    this.#session = session;
    // That question of ours would look like the run going on.
    await session.askingForDirectory;
    const { stopped } = await this.#watchForStop(session);
    const pane = await PaneWatch.begin(this.#positron, session);
    try {
      const earlier = await this.#ownEntry(session);
      // An entry for running code is one that Positron closed early, as it saved its state. The
      // session may as well be busy with the user's next command, which is not ours to interrupt.
      const wasClosedEarly = earlier && !this.hasEnded;
      if (earlier === undefined && this.#progress.has_started) this.markStarted();
      await stopped;
      if (session.hasLostState) return failed(failures.sessionEnded());
      if (session.language === "r") await ark.afterRun(this.#positron, session);

      const entry = earlier ?? (await this.#awaitOwnEntry(session));
      if (entry && !this.#progress.has_started) this.#events.add({ kind: "started" });
      if (entry) this.#events.write("stdout", unheardPart(entry.output, this.#progress));
      const image = await pane.newPlot();
      if (image) this.#events.add({ kind: "pane_plot", image });
      return this.#outcome(wasClosedEarly && !entry?.error ? undefined : (entry ?? undefined));
    } finally {
      pane.dispose();
    }
  }

  /** Returns once `hasEnded` is right for the session's present state. */
  async #watchForStop(session: Session) {
    const stop = Promise.withResolvers<undefined>();
    const check = (isIdle = session.isRunnable && session.state !== "unknown") => {
      if (!isIdle && !session.hasLostState) return;
      this.hasEnded = true;
      listener.dispose();
      stop.resolve(undefined);
    };
    const listener = session.onDidChangeState(() => check());
    check(session.state === "unknown" ? await this.#answers(session) : undefined);
    return { stopped: stop.promise };
  }

  /** Some sessions tell their state only as it changes. Positron refuses this if one is busy. */
  #answers(session: Session): Promise<boolean> {
    return new SilentEvaluation(this.#positron).run(session, "''").then(
      () => true,
      (error) => !(error instanceof Refusal && error.code === "RUNTIME_NOT_IDLE"),
    );
  }

  /** Null if the history cannot be read. */
  async #ownEntry(session: Session): Promise<HistoryEntry | undefined | null> {
    const { run, sent_at } = this.#progress;
    const squeezed = (code: string) => code.replace(/\s/g, "");
    return this.#positron.runtime.getConsoleHistory(session.id, HISTORY_ENTRIES).then(
      (all) => all.find((it) => it.when >= sent_at && squeezed(it.input) === squeezed(run.code)),
      () => null,
    );
  }

  async #awaitOwnEntry(session: Session): Promise<HistoryEntry | undefined | null> {
    const entry = await this.#ownEntry(session);
    return entry === undefined ? sleep(HISTORY_LAG_MS).then(() => this.#ownEntry(session)) : entry;
  }

  #outcome(entry: HistoryEntry | undefined): RunOutcome {
    if (this.#wasInterrupted) return { kind: "interrupted" };
    if (entry?.error) {
      const stack = entry.error.traceback?.join("\n");
      return { kind: "raised", error: failures.toCodeError({ ...entry.error, stack }) };
    }
    if (entry) return { kind: "success" };
    const fate = this.#progress.has_started
      ? "The code has stopped, and may have run whole or in part: the console's history does not say."
      : "The code may have run: the console's history does not say.";
    return failed(new Refusal("LINK_LOST", `${fate} Look at the session before sending it again.`));
  }
}

/** What follows the output that the app has. The history may hold text that it was never sent. */
function unheardPart(output: string, heard: RunProgress): string {
  const [all, end] = [Buffer.from(output), Buffer.from(heard.output_end)];
  const found = all.indexOf(end, heard.output_bytes - end.length);
  return all.toString("utf8", found < 0 ? heard.output_bytes : found + end.length);
}

function failed(refusal: Refusal): RunOutcome {
  return { kind: "failed", error: toFailure(refusal) };
}
