import type { RunEvent, RunOutcome, ToApp } from "../protocol.ts";

export interface Outlet {
  readonly isCongested: boolean;
  notify(message: ToApp): void;
}

/** A run's way to the app. Events are kept until acknowledged, so a dropped link loses none. */
export class RunChannel {
  readonly #runId: string;
  #outlet: Outlet;
  #acknowledged: number;
  #wasResumed = false;
  readonly #unacknowledged: RunEvent[] = [];

  /** `heard` is the number of the run's events that the app already has. */
  constructor(runId: string, outlet: Outlet, heard = 0) {
    this.#runId = runId;
    this.#outlet = outlet;
    this.#acknowledged = heard;
  }

  get isCongested(): boolean {
    return this.#outlet.isCongested;
  }

  send(event: RunEvent): void {
    this.#write(event);
    this.#unacknowledged.push(event);
  }

  /** Says this to a later connection, but not to the one that asked for the run. */
  endAtResume(outcome: RunOutcome): void {
    const event = { kind: "finished", outcome } as const;
    if (this.#wasResumed) this.send(event);
    else this.#unacknowledged.push(event);
  }

  acknowledge(heard: number): void {
    this.#acknowledged += this.#unacknowledged.splice(0, heard - this.#acknowledged).length;
  }

  resume(outlet: Outlet, heard: number): void {
    this.#outlet = outlet;
    this.#wasResumed = true;
    this.acknowledge(heard);
    for (const event of this.#unacknowledged) this.#write(event);
  }

  #write(event: RunEvent): void {
    this.#outlet.notify({ method: "run/event", params: { run_id: this.#runId, event } });
  }
}
