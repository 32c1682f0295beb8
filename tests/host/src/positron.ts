// What `acquirePositronApi()` gives.

import type { Ide } from "./ide.ts";
import type { Json } from "./jupyter.ts";
import { runtimeApi } from "./runtime-api.ts";

/** `without` names functions to leave out, such as `runtime.evaluateCode`, or whole namespaces. */
export function positronApi(ide: Ide, without: string[]): object {
  const api: Json = {
    version: "2026.09.1",
    buildNumber: 1,
    runtime: runtimeApi(ide),
    ai: {
      getCurrentPlotUri: async () => ide.plots.uri,
      getAgentAllowedCommands: async (options?: Json) => ide.commands.list(options),
      validateAndExecuteCommand: (id: string, args?: Json[]) =>
        ide.commands.validateAndRun(id, args),
    },
    methods: {
      lastActiveEditorContext: async () => (ide.editor ? editorContext(ide.editor) : null),
    },
    notebooks: ide.notebooks.api(),
    dataExplorer: { getContext: async () => ide.dataExplorer ?? undefined },
  };
  for (const name of without) {
    const [namespace = "", member] = name.split(".");
    Reflect.deleteProperty(member ? api[namespace] : api, member ?? namespace);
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
