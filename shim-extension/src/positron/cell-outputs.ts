// Positron gives a cell's outputs as one flat list of formats. Here they become Jupyter's again.

import type { CellOutput, Stream } from "../protocol.ts";
import { cutMiddle } from "../text.ts";
import { toCodeError } from "./failures.ts";
import type { OpenNotebook } from "./notebook.ts";

const ERROR = "application/vnd.code.notebook.error";
const STREAM = /^application\/(?:vnd\.code|x)\.notebook\.(stdout|stderr|stream)$/;
const STDERR_PREFIX = /^\[stderr\] /;
/** Positron gives any other format as base64. */
const READABLE = /^(text\/|image\/|application\/(json|xml)$)/;
const MAX_TEXT_CHARACTERS = 200_000;
const MAX_OUTPUTS = 1000;
/** Together well within one message of the link. */
const ROOM = { text: 2 << 20, images: 12 << 20 };

/** Reads the outputs for one answer. */
export class OutputReader {
  readonly #notebook: OpenNotebook;
  readonly #room = { ...ROOM };

  constructor(notebook: OpenNotebook) {
    this.#notebook = notebook;
  }

  get isFull(): boolean {
    return this.#room.text <= 0;
  }

  async read(index: number): Promise<CellOutput[]> {
    const { positron, uri, isQuarto } = this.#notebook;
    const outputs: CellOutput[] = [];
    for (const { mimeType, data } of await positron.notebooks.getCellOutputs(uri, index)) {
      const [last, stream] = [outputs.at(-1), streamOf(mimeType)];
      if (stream) {
        const text = stream === "stderr" ? data.replace(STDERR_PREFIX, "") : data;
        if (last?.kind === "stream" && last.stream === stream) last.text += text;
        else outputs.push({ kind: "stream", stream, text });
      } else if (mimeType === ERROR) {
        outputs.push({ kind: "error", error: toCodeError(parsed(data)) });
      } else {
        const content = READABLE.test(mimeType) ? data : Buffer.from(data, "base64").toString();
        if (last?.kind === "display" && belongs(mimeType, Object.keys(last.data), isQuarto)) {
          last.data[mimeType] = content;
        } else {
          outputs.push({ kind: "display", data: { [mimeType]: content } });
        }
      }
    }
    return outputs.slice(-MAX_OUTPUTS).map((output) => this.#bounded(output));
  }

  #bounded(output: CellOutput): CellOutput {
    if (output.kind === "error") return output;
    if (output.kind === "stream") return { ...output, text: this.#text(output.text) };
    const formats = Object.entries(output.data).map(([type, content = ""]) => [
      type,
      type.startsWith("image/") ? this.#image(content) : this.#text(content),
    ]);
    return { ...output, data: Object.fromEntries(formats) };
  }

  #text(text: string): string {
    const kept = cutMiddle(text, this.isFull ? MAX_TEXT_CHARACTERS / 100 : MAX_TEXT_CHARACTERS);
    this.#room.text -= kept.length;
    return kept;
  }

  #image(data: string): string {
    if (data.length > this.#room.images) return "";
    this.#room.images -= data.length;
    return data;
  }
}

function streamOf(mimeType: string): Stream | undefined {
  const name = STREAM.exec(mimeType)?.[1];
  return name === undefined ? undefined : name === "stderr" ? "stderr" : "stdout";
}

/** A repeated format begins the next output. Quarto keeps no plain text beside a rich format. */
function belongs(mimeType: string, formats: string[], isQuarto: boolean): boolean {
  const all = [mimeType, ...formats];
  return !formats.includes(mimeType) && !(isQuarto && all.includes("text/plain"));
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return json;
  }
}
