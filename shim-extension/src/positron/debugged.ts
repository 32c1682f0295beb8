// Positron's history does not say what was typed at a debugger's prompt, so we note it.

import type { HistoryEntry } from "../protocol.ts";

const MOST_KEPT = 1000;
/** How far the history's time for an input may be from when we heard it. */
const SLACK_MS = 5000;

export class DebuggerInputs {
  readonly #heard: { code: string; when: number }[] = [];

  hear(code: string): void {
    if (this.#heard.push({ code, when: Date.now() }) > MOST_KEPT) this.#heard.shift();
  }

  mark(entries: HistoryEntry[]): HistoryEntry[] {
    for (const { code, when } of this.#heard) {
      const distance = (entry: HistoryEntry) => Math.abs(entry.when - when);
      const alike = entries.filter((entry) => distance(entry) < SLACK_MS && entry.input === code);
      const [nearest] = alike.sort((a, b) => distance(a) - distance(b));
      if (nearest) nearest.in_debugger = true;
    }
    return entries;
  }
}
