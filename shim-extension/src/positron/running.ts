// What a busy session is doing. Positron's history has only finished code, so we overhear it.

import type { Running } from "../protocol.ts";
import { cutMarker, cutMiddle } from "../text.ts";
import type { RuntimeMessage } from "./api.ts";
import { Tail } from "./tail.ts";

export const DEBUGGER_PROMPT = /^\s*(Browse\[\d+\]>|\(Pdb\+*\)|ipdb>)/;

const MAX_CODE_CHARACTERS = 250_000;
const OUTPUT_BYTES = 16 << 10;

/** One stretch of work, from a session's last idle or from the start of its code. */
export class Overheard {
  readonly #code: string | undefined;
  readonly #when: number | undefined;
  #output = new Tail(OUTPUT_BYTES);
  #clearsAtNextOutput = false;
  #prompt: RuntimeMessage | undefined;

  constructor(code?: string) {
    this.#code = code;
    this.#when = code === undefined ? undefined : Date.now();
  }

  hear(message: RuntimeMessage): void {
    const text = message.type === "stream" ? message.text : displayedText(message);
    if (message.type === "prompt") {
      this.#prompt = message;
    } else if (message.type === "clear_output") {
      this.#clearsAtNextOutput = true;
      if (!message.wait) this.#write("");
    } else if (text) {
      this.#write(text);
      // Output and prompts travel apart, so what was printed first may arrive second.
      if (timeOf(message) > timeOf(this.#prompt)) this.#prompt = undefined;
    }
  }

  describe(isWithheld: boolean): Running {
    const prompt = this.#prompt?.prompt;
    const facts = {
      when: this.#when,
      at_debugger_prompt: DEBUGGER_PROMPT.test(prompt ?? ""),
      is_withheld: isWithheld,
    };
    if (isWithheld) return facts;
    const { skipped, text } = this.#output.read();
    const code = this.#code && cutMiddle(this.#code, MAX_CODE_CHARACTERS);
    return { ...facts, code, prompt, output: (skipped ? cutMarker(skipped) : "") + text };
  }

  #write(text: string): void {
    if (this.#clearsAtNextOutput) this.#output = new Tail(OUTPUT_BYTES);
    this.#clearsAtNextOutput = false;
    this.#output.add(text);
  }
}

function displayedText({ type, data }: RuntimeMessage): string | undefined {
  const text = (data as Record<string, unknown> | undefined)?.["text/plain"];
  return ["output", "result"].includes(type) && typeof text === "string" ? `${text}\n` : undefined;
}

function timeOf(message: RuntimeMessage | undefined): number {
  return Date.parse(message?.when ?? "");
}
