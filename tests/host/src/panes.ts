// One session's Variables pane, and the panes that its code can open.

import type { Json, Message } from "./jupyter.ts";
import type { Recorder } from "./transcript.ts";

const OPENED_BY: Record<string, string> = {
  "positron.dataExplorer": "data_explorer",
  show_help: "help",
  show_url: "viewer",
  show_html_file: "viewer",
};

export class Panes {
  readonly #record: Recorder;
  readonly #variables = new Map<string, Json>();

  constructor(record: Recorder) {
    this.#record = record;
  }

  /** positronVariablesInstance.ts: the pane knows only what the kernel's events tell it. */
  hear({ type, content }: Message): void {
    if (type !== "comm_open" && type !== "comm_msg") return;
    const { method, params } = content.data;
    const name = OPENED_BY[content.target_name ?? method];
    if (name) this.#record("pane", { name });
    if (method === "refresh") this.#variables.clear();
    if (method !== "refresh" && method !== "update") return;
    for (const key of params?.removed ?? []) this.#variables.delete(key);
    for (const variable of params?.variables ?? params?.assigned ?? []) {
      this.#variables.set(variable.access_key, variable);
    }
  }

  look(): void {
    const rows = [...this.#variables.values()].map((it) => [it.display_name, it.display_value]);
    this.#record("variables", { shown: Object.fromEntries(rows) });
  }
}
