import type { Connection } from "./link/connection.ts";
import { RunChannel } from "./link/run-channel.ts";
import type { Positron } from "./positron/api.ts";
import { CellRun } from "./positron/cell-run.ts";
import { SilentEvaluation } from "./positron/evaluation.ts";
import type { Job } from "./positron/job.ts";
import { OpenNotebook } from "./positron/notebook.ts";
import { ReloadedRun } from "./positron/reloaded-run.ts";
import { RunEvents } from "./positron/run-events.ts";
import { ConsoleRun } from "./positron/run.ts";
import type { Session } from "./positron/session.ts";
import type { Sessions } from "./positron/sessions.ts";
import type { CellAddress, Evaluation, RunProgress, RunRequest } from "./protocol.ts";
import { toFailure } from "./refusal.ts";

/** Far longer than the app waits for a window to return. */
const RESUMABLE_AFTER_END_MS = 120_000;

/** The app's code in this window. It outlives a lost link, as it may be hours of work. */
export class Jobs {
  readonly #positron: Positron;
  readonly #sessions: Sessions;
  readonly #running = new Map<string, Job>();
  readonly #channels = new Map<string, RunChannel>();

  constructor(positron: Positron, sessions: Sessions) {
    this.#positron = positron;
    this.#sessions = sessions;
  }

  evaluate(sessionId: string, runId: string, code: string): Promise<Evaluation> {
    const evaluation = this.#add(runId, new SilentEvaluation(this.#positron));
    return evaluation.run(this.#sessions.require(sessionId), code);
  }

  async execute(
    connection: Connection,
    sessionId: string,
    request: RunRequest,
    cell?: CellAddress,
  ): Promise<void> {
    const channel = new RunChannel(request.run_id, connection);
    const findCell = cell && ((session: Session) => this.#findCell(cell, session));
    const run = new ConsoleRun(this.#positron, new RunEvents(channel), findCell);
    try {
      await this.#add(request.run_id, run, channel).start(
        this.#sessions.require(sessionId),
        request,
      );
    } catch (error) {
      // The refusal itself reaches the app only if this connection lasts.
      channel.endAtResume({ kind: "failed", error: toFailure(error) });
      throw error;
    }
  }

  resume(connection: Connection, progress: RunProgress): void {
    const { run_id } = progress.run;
    const known = this.#channels.get(run_id);
    if (known) return known.resume(connection, progress.events);
    const channel = new RunChannel(run_id, connection, progress.events);
    const run = new ReloadedRun(this.#positron, new RunEvents(channel), progress);
    void this.#add(run_id, run, channel).follow(this.#sessions.require(progress.session_id));
  }

  acknowledge(runId: string, events: number): void {
    this.#channels.get(runId)?.acknowledge(events);
  }

  interrupt(runId: string): void {
    this.#running.get(runId)?.interrupt();
  }

  async #findCell({ path, id }: CellAddress, session: Session): Promise<CellRun> {
    return new CellRun(await OpenNotebook.find(this.#positron, this.#sessions, path), id, session);
  }

  #add<J extends Job>(id: string, job: J, channel?: RunChannel): J {
    this.#running.set(id, job);
    if (channel) this.#channels.set(id, channel);
    void job.ended.then(() => {
      this.#running.delete(id);
      if (channel) this.#forgetLater(id);
    });
    return job;
  }

  #forgetLater(id: string): void {
    setTimeout(() => this.#channels.delete(id), RESUMABLE_AFTER_END_MS).unref();
  }
}
