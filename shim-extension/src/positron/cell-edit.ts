// Changes one cell, and gives the edit that takes the change back.

import type { Cell, CellEdit, EditedCell } from "../protocol.ts";
import { messageOf, Refusal } from "../refusal.ts";
import { OpenNotebook } from "./notebook.ts";
import * as quarto from "./quarto.ts";

export async function editCell(notebook: OpenNotebook, edit: CellEdit): Promise<EditedCell> {
  const { positron, uri, cells } = notebook;
  switch (edit.action) {
    case "insert": {
      const next = cells.find(({ id }) => id === edit.before)?.index ?? edit.index;
      const index = Math.min(next ?? cells.length, cells.length);
      await accepted(positron.notebooks.addCell(uri, edit.cell_type, index, edit.source));
      const cell = await readBack(notebook, index);
      return { cell, undo: { action: "delete", id: cell.id } };
    }
    case "replace": {
      const { index, source } = notebook.idleCell(edit.id);
      await accepted(positron.notebooks.updateCellContent(uri, index, edit.source));
      const cell = await readBack(notebook, index);
      return { cell, undo: { action: "replace", id: cell.id, source } };
    }
    case "delete": {
      const cell = notebook.idleCell(edit.id);
      const { index, cell_type, source } = cell;
      const oldText = quarto.documentOf(notebook)?.getText();
      await accepted(positron.notebooks.deleteCell(uri, index));
      const before = (await readAgain(notebook)).cells[index]?.id ?? null;
      const undo = quarto.restoration(notebook, index, oldText);
      return { cell, undo: undo ?? { action: "insert", before, index, cell_type, source } };
    }
    case "restore": {
      await quarto.restore(notebook, edit);
      const cell = await readBack(notebook, Math.min(edit.index, cells.length));
      return { cell, undo: { action: "delete", id: cell.id } };
    }
    default:
      throw new Refusal("UNSUPPORTED", "Update the Positron extension to make this edit.");
  }
}

/** Positron's reasons are clear: a Quarto document has no Markdown cells, for example. */
async function accepted(change: Thenable<unknown>): Promise<void> {
  await change.then(undefined, (error: unknown) => {
    throw error instanceof Refusal ? error : new Refusal("INVALID_ARGUMENT", messageOf(error));
  });
}

async function readAgain({ positron, uri, path }: OpenNotebook): Promise<OpenNotebook> {
  const notebook = await OpenNotebook.at(positron, uri);
  if (!notebook) throw new Refusal("FAILED", `${path} was closed just after the edit.`);
  return notebook;
}

async function readBack(notebook: OpenNotebook, index: number): Promise<Cell> {
  const cell = (await readAgain(notebook)).cells[index];
  if (!cell) throw new Refusal("FAILED", "The cell is gone after the edit. Read the notebook.");
  return cell;
}
