// The notebooks and inline Quarto documents that are open, and their cells.

import { createHash } from "node:crypto";
import * as path from "node:path";
import * as vscode from "vscode";

import type { Cell, CellRange, Notebook } from "../protocol.ts";
import { messageOf, Refusal } from "../refusal.ts";
import type { NotebookCell, NotebookContext, Positron } from "./api.ts";
import { OutputReader } from "./cell-outputs.ts";
import { refuseIfExcluded } from "./excludes.ts";
import type { Sessions } from "./sessions.ts";

const WHAT_IS_SERVED =
  "It must be open in Positron's own notebook editor or, for a Quarto document, with inline " +
  "output on. Ask the user to open it so, or read its file.";

/** One notebook, as it was a moment ago. */
export class OpenNotebook {
  readonly positron: Positron;
  readonly uri: string;
  readonly path: string;
  readonly cells: Cell[];
  readonly #given: NotebookCell[];

  /** With no `wanted` path, the one in front. */
  static async find(positron: Positron, sessions: Sessions, wanted: string | null) {
    let problem: string | undefined;
    const front = await positron.notebooks.getContext().then(undefined, (error: unknown) => {
      if (error instanceof Refusal) throw error;
      // For a notebook in the Jupyter editor, Positron's message says how to switch.
      problem = messageOf(error);
      return undefined;
    });
    const uris = wanted === null ? [front?.uri ?? []].flat() : urisFor(wanted, front, sessions);
    for (const uri of uris) {
      const notebook = await OpenNotebook.at(positron, uri);
      if (notebook) return notebook;
    }
    if (problem) throw new Refusal("UNSUPPORTED", problem);
    const what = wanted === null ? "No notebook is open" : `Positron has no notebook ${wanted}`;
    throw new Refusal("INVALID_ARGUMENT", `${what}. ${WHAT_IS_SERVED}`);
  }

  static async at(positron: Positron, uri: string): Promise<OpenNotebook | undefined> {
    const given = await positron.notebooks.getCells(uri).then(undefined, (error: unknown) => {
      if (error instanceof Refusal) throw error;
      return undefined;
    });
    return given && new OpenNotebook(positron, uri, given);
  }

  private constructor(positron: Positron, uri: string, given: NotebookCell[]) {
    this.positron = positron;
    this.uri = uri;
    this.path = vscode.Uri.parse(uri).fsPath;
    refuseIfExcluded(this.path);
    this.#given = given;
    this.cells = withIds(given);
  }

  get isQuarto(): boolean {
    return !this.path.toLowerCase().endsWith(".ipynb");
  }

  cell(id: string): Cell {
    const cell = this.cells.find((candidate) => candidate.id === id);
    if (cell) return cell;
    const advice = "The cell has been edited or deleted since, and is left as it is.";
    throw new Refusal("INVALID_ARGUMENT", `${advice} Read the notebook again.`);
  }

  /** Running such a cell again would cancel it, and a change would cut it off from its output. */
  idleCell(id: string): Cell {
    const cell = this.cell(id);
    if (!cell.status) return cell;
    const advice = `Cell ${cell.index} is ${cell.status}. Try again when it has finished.`;
    throw new Refusal("RUNTIME_NOT_IDLE", advice);
  }

  async read(sessions: Sessions, { first, count, with_outputs }: CellRange): Promise<Notebook> {
    const reader = new OutputReader(this);
    const cells = [];
    for (const cell of this.cells.slice(first, first + count)) {
      if (with_outputs && reader.isFull) break;
      const hasOutput = with_outputs && this.#given[cell.index]?.hasOutput;
      cells.push(hasOutput ? { ...cell, outputs: await reader.read(cell.index) } : cell);
    }
    const isSelected = ({ selectionStatus = "unselected" }: NotebookCell) =>
      selectionStatus !== "unselected";
    return {
      path: this.path,
      session_id: sessions.all.findLast(({ document }) => document === this.path)?.id ?? null,
      total: this.cells.length,
      selected: this.#given.find(isSelected)?.index ?? null,
      cells,
    };
  }
}

/** Positron cannot list what is open, so these are the URIs to try, the likeliest first. */
function urisFor(wanted: string, front: NotebookContext | undefined, sessions: Sessions): string[] {
  const frontUri = front && vscode.Uri.parse(front.uri);
  const known = [frontUri, ...sessions.all.map(({ source }) => source.metadata.notebookUri)];
  const folders = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
  const files = path.isAbsolute(wanted) ? [wanted] : folders.map((it) => path.join(it, wanted));
  const endsSo = (uri: vscode.Uri | undefined): uri is vscode.Uri =>
    uri !== undefined && `${path.sep}${uri.fsPath}`.endsWith(path.sep + path.normalize(wanted));
  const namesakes = known.filter(endsSo);
  const isClear = new Set(namesakes.map(({ fsPath }) => fsPath)).size === 1;
  // A URI in a string is not translated for a remote window, whose own scheme is not `file`.
  const forWindow = (uri: vscode.Uri) =>
    frontUri?.authority && uri.scheme === "file" ? frontUri.with({ path: uri.path }) : uri;
  const uris = [...files.map((file) => vscode.Uri.file(file)), ...(isClear ? namesakes : [])];
  return uris.map((uri) => forWindow(uri).toString());
}

/**
 * Positron's own ids are long, miss what the user types, and change in a Quarto document when a
 * chunk is added above. Ours follow the content, so an edit never overwrites text that is unread.
 */
function withIds(given: NotebookCell[]): Cell[] {
  const seen = new Map<string, number>();
  return given.map(({ index, type, content, executionStatus, executionOrder }) => {
    const hash = createHash("sha256").update(`${type} ${content}`).digest("hex").slice(0, 8);
    const occurrence = (seen.get(hash) ?? 0) + 1;
    seen.set(hash, occurrence);
    return {
      index,
      id: occurrence === 1 ? hash : `${hash}-${occurrence}`,
      cell_type: type,
      source: content,
      status: executionStatus && executionStatus !== "idle" ? executionStatus : null,
      execution_count: executionOrder ?? null,
      outputs: [],
    };
  });
}
