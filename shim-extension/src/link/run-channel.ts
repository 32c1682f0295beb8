import type { RunEvent, RunOutcome, ToApp } from "../protocol.ts";

/** Reached only if the app stays away while a run prints on and on. */
const MAX_KEPT_CHARACTERS = 64 << 20;
const CHARACTERS_PER_EVENT = 200;

export interface Outlet {
  readonly isCongested: boolean;
  notify(message: ToApp): void;
}

/** A run's way to the app. Events are kept until acknowledged, so a dropped link loses none. */
export class RunChannel {
  readonly #runId: string;
  readonly #kept: RunEvent[] = [];
  #keptCharacters = 0;
  /** How many of the run's events come before the kept ones. */
  #first: number;
  #outlet: Outlet;
  #wasResumed = false;

  /** `heard` is the number of the run's events that the app already has. */
  constructor(runId: string, outlet: Outlet, heard = 0) {
    this.#runId = runId;
    this.#outlet = outlet;
    this.#first = heard;
  }

  get isCongested(): boolean {
    return this.#outlet.isCongested;
  }

  send(event: RunEvent): void {
    this.#write(event);
    this.#keep(event);
  }

  /** Says this to a later connection, but not to the one that asked for the run. */
  endAtResume(outcome: RunOutcome): void {
    if (this.#wasResumed) this.#write({ kind: "finished", outcome });
    this.#keep({ kind: "finished", outcome });
  }

  acknowledge(heard: number): void {
    for (const event of this.#kept.splice(0, heard - this.#first)) {
      this.#keptCharacters -= characters(event);
      this.#first++;
    }
  }

  resume(outlet: Outlet, heard: number): void {
    this.#outlet = outlet;
    this.#wasResumed = true;
    this.acknowledge(heard);
    if (heard < this.#first) {
      this.#kept.unshift({ kind: "output_lost" });
      this.#keptCharacters += CHARACTERS_PER_EVENT;
      this.#first = heard;
    }
    for (const event of this.#kept) this.#write(event);
  }

  #keep(event: RunEvent): void {
    this.#kept.push(event);
    this.#keptCharacters += characters(event);
    while (this.#keptCharacters > MAX_KEPT_CHARACTERS) {
      this.acknowledge(this.#first + Math.ceil(this.#kept.length / 2));
    }
  }

  #write(event: RunEvent): void {
    this.#outlet.notify({ method: "run/event", params: { run_id: this.#runId, event } });
  }
}

function characters(event: RunEvent): number {
  const content = "text" in event ? event.text : "image" in event ? event.image.data : "";
  return CHARACTERS_PER_EVENT + content.length;
}
