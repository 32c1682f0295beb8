// A notebook in Positron's own editor. It follows notebookAgentOperations.ts.

import type { Json } from "./jupyter.ts";
import { NotebookDocument } from "./notebook-document.ts";
import type { Cell } from "./notebook-document.ts";

export class Ipynb extends NotebookDocument {
  readonly #cells: Cell[] = [];
  #handles = 0;

  get cells(): Cell[] {
    return this.#cells;
  }

  load(cells: Json[]): this {
    for (const { type = "code", content, outputs = [] } of cells) {
      this.#cells.push({ ...this.#newCell(type, content), outputs });
    }
    return this;
  }

  add(type: string, index: number, content: string): void {
    this.#cells.splice(index, 0, this.#newCell(type, content));
  }

  /** The cell is replaced by one with another id, and with the outputs of the old code. */
  update(index: number, content: string): void {
    const old = this.cell(index);
    this.#cells[index] = { ...old, id: this.#newCell(old.type, content).id, content };
  }

  delete(index: number): void {
    this.cell(index);
    this.#cells.splice(index, 1);
  }

  /** Bad indexes are skipped. PositronNotebookInstance.ts: running a busy cell cancels it. */
  async run(indexes: number[]): Promise<unknown> {
    const cells = indexes.flatMap((index) => this.#cells[index] ?? []);
    if (cells.length === 0) throw new Error(`There are no cells ${indexes.join()}.`);
    this.selected = this.#cells.indexOf(cells.at(-1) as Cell);
    if (cells.some((cell) => cell.executionStatus !== "idle")) return this.runtime?.interrupt();
    const code = cells.filter(({ type }) => type === "code");
    return Promise.all(code.map((cell) => this.enqueue(cell, cell.content)));
  }

  #newCell(type: string, content: string): Cell {
    const id = `vscode-notebook-cell:${this.uri.path}#W${this.#handles++}sZmlsZQ%3D%3D`;
    return { id, type, content, outputs: [], executionStatus: "idle" };
  }
}
