// What the user has open, and the commands that Positron offers to agents.

import type { IdePart } from "../protocol.ts";
import { messageOf, Refusal } from "../refusal.ts";
import { cutMiddle } from "../text.ts";
import type { NotebookCell, Position, Positron } from "./api.ts";
import { refuseIfExcluded } from "./excludes.ts";

const MAX_DOCUMENT_CHARACTERS = 1_000_000;
const MAX_SELECTIONS = 20;
const MAX_CELLS = 300;
const MAX_CELL_CHARACTERS = 10_000;
const MAX_CELL_OUTPUTS = 10;
const MAX_OUTPUT_CHARACTERS = 2000;

export async function context(positron: Positron, part: IdePart): Promise<unknown> {
  switch (part) {
    case "editor":
      return editor(positron);
    case "notebook":
      return notebook(positron);
    case "data_explorer":
      return positron.dataExplorer.getContext();
    case "commands":
      return positron.ai.getAgentAllowedCommands();
    default:
      throw new Refusal("UNSUPPORTED", `Update the Positron extension to get \`${part}\`.`);
  }
}

/** Positron would run any command at all, so the list is checked here. */
export async function command(
  positron: Positron,
  id: string,
  args: unknown[],
  lastCheck?: () => Promise<void>,
): Promise<unknown> {
  const allowed = await positron.ai.getAgentAllowedCommands({ includeDisabled: true });
  if (!allowed.some((entry) => entry.id === id)) {
    throw new Refusal(
      "INVALID_ARGUMENT",
      `\`${id}\` is not a command that Positron allows for agents. ` +
        'Call positron_context with include ["commands"] to list them.',
    );
  }
  await lastCheck?.();
  const outcome = await positron.ai.validateAndExecuteCommand(id, args);
  if (outcome.ok) return outcome.result;
  if (outcome.reason === "disabled") {
    const needs = outcome.precondition ? ` It needs: ${outcome.precondition}` : "";
    throw new Refusal("UNSUPPORTED", `\`${id}\` is not enabled in Positron just now.${needs}`);
  }
  throw new Refusal("FAILED", `\`${id}\` failed: ${outcome.message ?? outcome.reason}`);
}

async function editor(positron: Positron): Promise<unknown> {
  const found = await positron.methods.lastActiveEditorContext();
  if (!found) return null;
  const { document, contents, selections } = found;
  refuseIfExcluded(document.path);
  const fromOne = ({ line, character }: Position) => ({ line: line + 1, column: character + 1 });
  return {
    path: document.path,
    language: document.languageId,
    unsaved: document.isDirty,
    line_count: document.lineCount,
    selections: selections.slice(0, MAX_SELECTIONS).map(({ start, end, text }) => ({
      start: fromOne(start),
      end: fromOne(end),
      text: cutMiddle(text, MAX_DOCUMENT_CHARACTERS / MAX_SELECTIONS),
    })),
    selection_count: selections.length,
    text: cutMiddle(contents.join("\n"), MAX_DOCUMENT_CHARACTERS),
  };
}

async function notebook(positron: Positron): Promise<unknown> {
  const found = await positron.notebooks.getContext().then(undefined, (error: unknown) => {
    // For a notebook in the Jupyter editor, Positron's message says how to switch.
    throw new Refusal("UNSUPPORTED", messageOf(error));
  });
  if (!found) return null;
  refuseIfExcluded(decodeURIComponent(new URL(found.uri).pathname));
  const cells = await positron.notebooks.getCells(found.uri);
  const selected = (found.selectedCells ?? []).map((cell) => cell.index);
  const first = Math.max(0, Math.min((selected[0] ?? 0) - MAX_CELLS / 2, cells.length - MAX_CELLS));
  const shown = cells.slice(first, first + MAX_CELLS);
  return {
    uri: found.uri,
    language: found.kernelLanguage,
    cell_count: cells.length,
    selected_cells: selected,
    cells: await Promise.all(shown.map((cell) => describeCell(positron, found.uri, cell))),
  };
}

async function describeCell(positron: Positron, uri: string, cell: NotebookCell): Promise<unknown> {
  const outputs = cell.hasOutput ? await positron.notebooks.getCellOutputs(uri, cell.index) : [];
  return {
    index: cell.index,
    type: cell.type,
    status: cell.executionStatus,
    content: cutMiddle(cell.content, MAX_CELL_CHARACTERS),
    outputs: outputs.slice(-MAX_CELL_OUTPUTS).map(({ mimeType, data }) => ({
      mime_type: mimeType,
      text: mimeType.startsWith("image/") ? undefined : cutMiddle(data, MAX_OUTPUT_CHARACTERS),
    })),
    outputs_left_out: Math.max(0, outputs.length - MAX_CELL_OUTPUTS) || undefined,
  };
}
