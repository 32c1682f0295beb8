import {
  MAX_MESSAGE_BYTES,
  RUN_HEAD_BYTES,
  RUN_PLOT_BYTES,
  RUN_PLOTS,
  RUN_TAIL_BYTES,
} from "../protocol.ts";
import type { Image, RunEvent, RunOutcome, Stream } from "../protocol.ts";
import { characterStart } from "../text.ts";
import { splitAtByte, Tail } from "./tail.ts";

export const LIMITS = {
  headBytes: RUN_HEAD_BYTES,
  tailBytes: RUN_TAIL_BYTES,
  /** Unsent events. A run that switches streams faster than the app reads ends its head early. */
  backlog: 50_000,
  /** Of unsent plots the newest are kept, as the app keeps the newest of all. */
  plots: RUN_PLOTS,
  displays: 100,
  allPlotBytes: RUN_PLOT_BYTES,
  plotBytes: MAX_MESSAGE_BYTES - (1 << 20),
};

const COALESCE_MS = 10;
const EVENT_CHARACTERS = 1 << 18;
/** Text that moves the cursor back, as a progress bar does. */
// eslint-disable-next-line no-control-regex
const REDRAW = /\r(?!\n)|\x08|\x1b\[\d*[AFG]/;

export interface EventSink {
  readonly isCongested: boolean;
  send(event: RunEvent): void;
}

/** A run's events on their way to the app: in order, coalesced, and bounded whatever it prints. */
export class RunEvents {
  readonly #sink: EventSink;
  readonly #limits: typeof LIMITS;
  readonly #queue: RunEvent[] = [];
  readonly #tails = new Map<Stream, Tail>();
  #timer: NodeJS.Timeout | undefined;
  #headRoom: number;
  #plotsLeftOut = 0;
  #isFinished = false;

  constructor(sink: EventSink, limits = LIMITS) {
    this.#sink = sink;
    this.#limits = limits;
    this.#headRoom = limits.headBytes;
  }

  write(stream: Stream, text: string): void {
    if (this.#isFinished || text === "") return;
    if (this.#queue.length >= this.#limits.backlog) this.#headRoom = 0;
    const bytes = this.#headRoom > 0 ? Buffer.byteLength(text) : Infinity;
    if (bytes <= this.#headRoom) {
      this.#headRoom -= bytes;
      return this.#queueText(stream, text);
    }
    const [head, rest] = this.#headRoom > 0 ? splitAtByte(text, this.#headRoom) : ["", text];
    this.#headRoom = 0;
    this.#queueText(stream, head);
    const tail = this.#tails.get(stream) ?? new Tail(this.#limits.tailBytes);
    this.#tails.set(stream, tail);
    tail.add(rest);
  }

  plot(image: Image): void {
    this.add({ kind: "plot", image });
  }

  leaveOutPlots(count: number): void {
    this.#plotsLeftOut += count;
  }

  add(event: RunEvent): void {
    if (this.#isFinished) return;
    if ("image" in event && event.image.data.length > this.#limits.plotBytes) {
      this.#plotsLeftOut++;
      return;
    }
    if (event.kind === "clear" && this.#queue.length >= this.#limits.backlog) return;
    if (event.kind === "clear" && !this.#sink.isCongested) this.#endFlood();
    this.#queue.push(event);
    this.#flush();
    if (event.kind === "plot") this.#dropOldPlots();
    if (event.kind === "display") this.#dropOldDisplays();
  }

  finish(outcome: RunOutcome): void {
    if (this.#isFinished) return;
    this.#endFlood();
    if (this.#plotsLeftOut > 0) {
      const note = `${this.#plotsLeftOut} plots left out: too many or too large. Draw less at once.`;
      this.#queueText("stderr", `\n[${note}]\n`);
    }
    this.add({ kind: "finished", outcome });
    this.#isFinished = true;
  }

  #endFlood(): void {
    for (const [stream, tail] of this.#tails) {
      const { skipped, text } = tail.read();
      if (skipped > 0) this.#queue.push({ kind: "skipped", stream, characters: skipped });
      this.#queueText(stream, text);
    }
    this.#tails.clear();
    this.#headRoom = this.#limits.headBytes;
  }

  #dropOldPlots(): void {
    const plots = this.#queue.filter((event) => event.kind === "plot");
    let bytes = 0;
    for (const [newer, plot] of plots.reverse().entries()) {
      bytes += plot.image.data.length;
      if (newer >= this.#limits.plots || (newer > 0 && bytes > this.#limits.allPlotBytes)) {
        this.#queue.splice(this.#queue.indexOf(plot), 1);
        this.#plotsLeftOut++;
      }
    }
  }

  #dropOldDisplays(): void {
    const displays = this.#queue.filter((event) => event.kind === "display");
    const oldest = displays.length > this.#limits.displays ? displays[0] : undefined;
    if (!oldest) return;
    const at = this.#queue.indexOf(oldest);
    const lost: RunEvent[] =
      this.#queue[at - 1]?.kind === "output_lost" ? [] : [{ kind: "output_lost" }];
    this.#queue.splice(at, 1, ...lost);
  }

  #queueText(stream: Stream, text: string): void {
    for (let start = 0; start < text.length;) {
      const end = characterStart(text, start + EVENT_CHARACTERS);
      const part = text.slice(start, end);
      const last = this.#queue.at(-1);
      if (
        last?.kind === "output" &&
        last.stream === stream &&
        last.text.length < EVENT_CHARACTERS
      ) {
        last.text += part;
      } else {
        this.#queue.push({ kind: "output", stream, text: part });
      }
      start = end;
    }
    this.#flushSoon();
  }

  #flushSoon(): void {
    if (this.#queue.length > 0) this.#timer ??= setTimeout(() => this.#flush(), COALESCE_MS);
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    let sent = 0;
    for (const event of this.#queue) {
      if (this.#sink.isCongested) break;
      this.#sink.send(event);
      sent++;
      // The app keeps only a bar's last state, so hours of redraws must not end the head.
      if (event.kind === "output" && this.#headRoom > 0 && REDRAW.test(event.text)) {
        this.#headRoom += Buffer.byteLength(event.text);
      }
    }
    this.#queue.splice(0, sent);
    this.#flushSoon();
  }
}
