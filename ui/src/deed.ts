// What a call did, in a few words.

import { sentenceCase } from "./format.ts";
import type { ActivityEntry } from "./protocol.ts";

/** For each tool: its words alone, and those that lead to what it was asked about. */
const WORDS: Record<string, [alone: string, leading?: string] | undefined> = {
  session: ["Looked at the session"],
  variables: ["Listed the variables", "Looked at"],
  table_summary: ["Summarised a table", "Summarised"],
  table_query: ["Queried a table", "Queried"],
  console_history: ["Read the console's history", "Searched the console's history for"],
  output: ["Read a run's output"],
  plot: ["Looked at the plot"],
  context: ["Looked at the editor and panes"],
  help: ["Read help", "Read the help for"],
  interrupt: ["Interrupted its run"],
  undo: ["Undid a run"],
  command: ["Ran a Positron command", "Ran the Positron command"],
  copy_objects: ["Copied to the workbench", "Copied to the workbench:"],
  allow_install: ["Asked to install packages in the workbench"],
  view: ["Looked at the Viewer", "Looked at"],
  stack: ["Looked at the call stack", "Looked in the call stack at"],
  script: ["Made a script", "Made a script for"],
  notebook: ["Read the notebook", "Read"],
  notebook_edit: ["Edited the notebook", "Edited"],
  worker_delegate: ["Delegated a task", "Delegated"],
  worker_inspect: ["Looked at a task", "Looked at the task"],
  worker_control: ["Directed a task", "Directed the task"],
  get_app_state: ["Looked at an app", "Looked at"],
};
const SNAPSHOT_WORDS: typeof WORDS = {
  save: ["Saved a snapshot", "Saved a snapshot of"],
  list: ["Listed the snapshots"],
  restore: ["Restored a snapshot", "Restored from a snapshot:"],
  delete: ["Deleted a snapshot"],
};
/** The arguments that say what a call is about. */
const TOPICS = [
  "name",
  "names",
  "path",
  "file",
  "pattern",
  "search",
  "topic",
  "id",
  "task_id",
  "app",
];
const LONGEST_LINE = 200;

export type Deed = { words?: string; topic?: string; code?: string };

export const codeOf = ({ detail }: ActivityEntry) => detail.code ?? detail.arguments.code;

export function deed(entry: ActivityEntry): Deed {
  const code = codeOf(entry);
  if (code?.trim()) return { code: firstLine(code) };
  const tool = entry.tool.replace(/^positron_/, "");
  const topic = TOPICS.flatMap((name) => entry.detail.arguments[name] || []).join(" › ");
  const runsCode = tool === "execute" || tool === "evaluate";
  const words =
    tool === "snapshot" ? SNAPSHOT_WORDS[entry.detail.arguments.action ?? ""] : WORDS[tool];
  const [alone, leading = alone] = words ?? [runsCode ? "Ran code" : sentenceCase(tool)];
  return topic ? { words: leading, topic } : { words: alone };
}

/** A comment says only what the agent claims, so the first line that runs is preferred. */
function firstLine(code: string): string {
  const lines = code.split("\n").flatMap((line) => line.trim() || []);
  const first = lines.find((line) => !line.startsWith("#")) ?? lines[0] ?? "";
  return first.slice(0, LONGEST_LINE) + (lines.length > 1 ? " …" : "");
}
