import { RUN_TAIL_BYTES } from "../protocol.ts";
import type { Display, Image, RunEvent } from "../protocol.ts";
import { cutMiddle } from "../text.ts";
import { IMAGE_TYPES, isRichValue } from "./formats.ts";
import type { RunEvents } from "./run-events.ts";

const MAX_VALUE_CHARACTERS = 2 * RUN_TAIL_BYTES;

/** Turns what an observer is told about displayed things into one event for each thing. */
export class Displays {
  readonly #events: RunEvents;
  /** The place in `IMAGE_TYPES` of the image that came just now, in the same kernel message. */
  #lastFormat: number | undefined;
  /** The plain text of a rich display, which we may overhear just before or just after it. */
  #standIn: unknown;
  #held: string | undefined;

  constructor(events: RunEvents) {
    this.#events = events;
  }

  /** Positron calls this once for each format of a plot, and does not say which it is. */
  plot(data: string): void {
    this.flush();
    const image = toImage(data);
    const format = IMAGE_TYPES.indexOf(image.mime_type);
    if (this.#lastFormat === undefined || format <= this.#lastFormat) this.#events.plot(image);
    this.#lastFormat = format;
    queueMicrotask(() => (this.#lastFormat = undefined));
  }

  text(text: string): void {
    const isPlotCaption = this.#lastFormat !== undefined && /^<.*>$/.test(text);
    this.#lastFormat = undefined;
    this.flush();
    if (isPlotCaption || text === this.#standIn) return;
    this.#held = text;
    queueMicrotask(() => this.flush());
  }

  /** The observer is told only a display's plain text, so its other formats are overheard. */
  rich(display: Display): void {
    this.#standIn = display.data["text/plain"];
    queueMicrotask(() => (this.#standIn = undefined));
    if (this.#held === this.#standIn) this.#held = undefined;
    this.flush();
    this.#events.add({ kind: "display", display });
  }

  /** Call it before any other event of the run. */
  flush(): void {
    if (this.#held !== undefined) this.#events.write("stdout", this.#held);
    this.#held = undefined;
  }

  value(bundle: Record<string, unknown>): void {
    this.flush();
    if (isRichValue(bundle)) return;
    const image = IMAGE_TYPES.map((type) => bundle[type]).find((data) => typeof data === "string");
    if (image) this.#events.plot(toImage(image));

    const data: Extract<RunEvent, { kind: "value" }>["data"] = {};
    let room = MAX_VALUE_CHARACTERS;
    for (const type of new Set(["text/plain", ...Object.keys(bundle)])) {
      const content = bundle[type];
      if (content === undefined || type.startsWith("image/")) continue;
      const text = typeof content === "string" ? content : JSON.stringify(content);
      data[type] = text.length > room ? cutMiddle(text, Math.max(room, 0)) : (content as never);
      room -= text.length;
    }
    this.#events.add({ kind: "value", data });
  }
}

/** Base64 has no `<`, and a JPEG's begins with `/9j/`. */
function toImage(data: string): Image {
  if (data.trimStart().startsWith("<")) {
    return { mime_type: "image/svg+xml", data: Buffer.from(data).toString("base64") };
  }
  return { mime_type: data.startsWith("/9j/") ? "image/jpeg" : "image/png", data: data.trim() };
}
