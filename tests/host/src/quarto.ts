// A Quarto document with inline output, as a notebook of its chunks. It follows quartoNotebook.ts.

import { createHash } from "node:crypto";

import type { Json } from "./jupyter.ts";
import { NotebookDocument } from "./notebook-document.ts";
import type { Cell } from "./notebook-document.ts";

const CHUNK = /^(```\{(\w+)[^\n]*\}\n)((?:.*\n)*?)```$\n?/gm;

export class QuartoDocument extends NotebookDocument {
  text = "";
  /** By content, since outputs follow a chunk that is moved (quartoOutputManager.ts). */
  readonly #known = new Map<string, Cell>();

  /** quartoDocumentModel.ts: an id holds the chunk's index, so it changes when chunks shift. */
  get cells(): Cell[] {
    return this.#chunks.map(({ content }, index) => {
      const hash = createHash("sha1").update(content).digest("hex").slice(0, 8);
      const fresh = { id: "", type: "code", content, outputs: [], executionStatus: "idle" };
      const cell = this.#known.get(hash) ?? fresh;
      this.#known.set(hash, cell);
      return Object.assign(cell, { id: `${index}-${hash}-unlabeled` });
    });
  }

  /** It goes just above the next chunk, in the document's language and with a bare header. */
  add(type: string, index: number, content: string): void {
    if (type !== "code") throw new Error("A Quarto document has only code chunks as cells.");
    const chunk = `\`\`\`{${this.language}}\n${asChunkCode(content)}\`\`\`\n`;
    const next = this.#chunks[index];
    if (next) this.splice(next.start, next.start, `${chunk}\n`);
    else this.text += `\n${chunk}`;
  }

  update(index: number, content: string): void {
    const { codeStart, codeEnd } = this.#chunk(index);
    this.splice(codeStart, codeEnd, asChunkCode(content));
  }

  /** quartoCellOperations.ts: a blank line goes with it. */
  delete(index: number): void {
    const { start, end } = this.#chunk(index);
    const isLast = end === this.text.length && this.text.slice(0, start).endsWith("\n\n");
    this.splice(start - Number(isLast), end + Number(this.text[end] === "\n"), "");
  }

  /** quartoExecutionManager.ts: a chunk in another language goes to that language's console. */
  async run(indexes: number[]): Promise<void> {
    for (const index of indexes) {
      const { language, content } = this.#chunk(index);
      // quartoExecutionOptions.ts: the kernel is not sent the options.
      const code = content.replace(/^(#\|.*\n?)+/, "");
      if (language === this.language) await this.enqueue(this.cell(index), code);
      else this.ide.options.record("guessed_session");
    }
  }

  splice(start: number, end: number, text: string): void {
    this.text = this.text.slice(0, start) + text + this.text.slice(end);
  }

  /** quartoExecutionManager.ts: plain text is dropped beside HTML or an image. */
  protected override formats(data: Json): string[] {
    const all = Object.keys(data);
    const isRich = all.some((format) => format === "text/html" || format.startsWith("image/"));
    return all.filter((format) => !isRich || format !== "text/plain");
  }

  get #chunks() {
    return [...this.text.matchAll(CHUNK)].map((match) => {
      const [whole, header = "", language, code = ""] = match;
      const [start, codeStart] = [match.index, match.index + header.length];
      const places = { start, codeStart, codeEnd: codeStart + code.length };
      return { ...places, end: start + whole.length, language, content: code.slice(0, -1) };
    });
  }

  #chunk(index: number) {
    const chunk = this.#chunks[index];
    if (!chunk) throw new Error(`There is no cell ${index}.`);
    return chunk;
  }
}

function asChunkCode(content: string): string {
  if (content.split("\n").some((line) => line.trim() === "```")) {
    throw new Error("A line of three backticks would end the chunk.");
  }
  return `${content.replace(/\n+$/, "")}\n`;
}
