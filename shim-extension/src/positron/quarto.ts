// What Positron's cells leave out of a Quarto document: the chunks' headers, and the text between.

import * as vscode from "vscode";

import type { CellEdit } from "../protocol.ts";
import { Refusal } from "../refusal.ts";
import { characterStart } from "../text.ts";
import type { OpenNotebook } from "./notebook.ts";

type Restore = Extract<CellEdit, { action: "restore" }>;

const CHUNK_HEADER = /^```+\s*\{(\w+)/gm;
const CONTEXT_CHARACTERS = 120;

export function documentOf({ path, isQuarto }: OpenNotebook): vscode.TextDocument | undefined {
  const isIt = ({ uri }: vscode.TextDocument) =>
    ["file", "untitled"].includes(uri.scheme) && uri.fsPath === path;
  return isQuarto ? vscode.workspace.textDocuments.find(isIt) : undefined;
}

/** Unknown if we count other chunks than Positron does. */
export function chunkLanguage(notebook: OpenNotebook, index: number): string | undefined {
  const headers = [...(documentOf(notebook)?.getText().matchAll(CHUNK_HEADER) ?? [])];
  return headers.length === notebook.cells.length ? headers[index]?.[1]?.toLowerCase() : undefined;
}

/** Call it after a deletion. `addCell` would lose the chunk's header, and its place in the text. */
export function restoration(
  notebook: OpenNotebook,
  index: number,
  oldText: string | undefined,
): Restore | undefined {
  const text = documentOf(notebook)?.getText();
  if (text === undefined || oldText === undefined || text.length >= oldText.length) return;
  let start = 0;
  while (start < text.length && text[start] === oldText[start]) start++;
  start = characterStart(oldText, start);
  const removed = oldText.slice(start, start + oldText.length - text.length);
  if (text.slice(0, start) + removed + text.slice(start) !== oldText) return;
  const before = text.slice(characterStart(text, Math.max(0, start - CONTEXT_CHARACTERS)), start);
  const after = text.slice(start, characterStart(text, start + CONTEXT_CHARACTERS));
  return { action: "restore", index, before, text: removed, after };
}

export async function restore(notebook: OpenNotebook, edit: Restore): Promise<void> {
  const document = documentOf(notebook);
  const [text, around] = [document?.getText() ?? "", edit.before + edit.after];
  const place = text.indexOf(around);
  if (document && place >= 0 && place === text.lastIndexOf(around)) {
    const change = new vscode.WorkspaceEdit();
    change.insert(document.uri, document.positionAt(place + edit.before.length), edit.text);
    if (await vscode.workspace.applyEdit(change)) return;
  }
  const advice = "The text around the chunk has changed since. The editor's own Undo has it.";
  throw new Refusal("INVALID_ARGUMENT", advice);
}
