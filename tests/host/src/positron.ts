// What `acquirePositronApi()` gives.

import type { Ide } from "./ide.ts";
import type { Json } from "./jupyter.ts";
import { runtimeApi } from "./runtime-api.ts";

/** `without` names functions to leave out, such as `runtime.evaluateCode`. */
export function positronApi(ide: Ide, without: string[]): object {
  const api: Json = {
    version: "2026.09.1",
    buildNumber: 1,
    runtime: runtimeApi(ide),
    ai: {
      getCurrentPlotUri: async () => ide.plots.uri,
      getAgentAllowedCommands: async (options?: Json) => ide.commands.list(options),
      validateAndExecuteCommand: (id: string, args?: Json[]) => ide.commands.validateAndRun(id, args),
    },
    methods: {
      lastActiveEditorContext: async () => (ide.editor ? editorContext(ide.editor) : null),
    },
    notebooks: notebooksApi(ide),
    dataExplorer: { getContext: async () => ide.dataExplorer ?? undefined },
  };
  for (const name of without) {
    const [namespace = "", member = ""] = name.split(".");
    Reflect.deleteProperty(api[namespace], member);
  }
  return api;
}

function editorContext({ path, language = "r", text, unsaved = false, selected = "" }: Json) {
  const position = (offset: number) => {
    const lines = text.slice(0, offset).split("\n");
    return { line: lines.length - 1, character: lines.at(-1).length };
  };
  const from = text.indexOf(selected);
  const [start, end] = [position(from), position(from + selected.length)];
  const selection = { active: end, start, end, text: selected };
  const contents = text.split("\n");
  const document = { path, languageId: language, isDirty: unsaved, lineCount: contents.length };
  return { document, contents, selection, selections: [selection] };
}

function notebooksApi(ide: Ide): object {
  const cells = (uri: unknown): Json[] => {
    if (uri !== ide.notebook.uri) throw new Error(`No notebook found with URI ${uri}`);
    return ide.notebook.cells;
  };
  const getCells = async (uri: unknown) =>
    cells(uri).map(({ type = "code", content, outputs = [] }, index) => {
      return { id: `cell-${index}`, index, type, content, hasOutput: outputs.length > 0 };
    });
  return {
    getContext: async () => {
      if (!ide.notebook) return undefined;
      const { uri, editor, language = "python" } = ide.notebook;
      if (editor === "jupyter") throw new Error("Reopen the notebook in Positron's own editor.");
      const all = await getCells(uri);
      return {
        uri,
        kernelLanguage: language,
        cellCount: all.length,
        selectedCells: all.slice(0, 1),
      };
    },
    getCells,
    getCellOutputs: async (uri: unknown, index: number) => cells(uri)[index].outputs ?? [],
  };
}
