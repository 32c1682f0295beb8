import type { ActivityDetail, ActivityEntry, SessionInfo, Shapes, Snapshot } from "./protocol.ts";

export function duration(ms: number): string {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** The time for today's calls, and the day for older ones. */
export function moment(when: number, now = new Date()): string {
  const date = new Date(when);
  return date.toDateString() === now.toDateString()
    ? date.toLocaleTimeString(undefined, { hourCycle: "h23" })
    : date.toLocaleDateString(undefined, { month: "short", day: "numeric" });
}

/** Rows by columns: "418 × 20 → 312 × 20". */
export function shapeChange({ before, after }: Shapes): string {
  const shapes = before && before.join() !== after.join() ? [before, after] : [after];
  return shapes
    .map((shape) => shape.map((count) => count.toLocaleString()).join(" × "))
    .join(" → ");
}

export const heldMemory = ({ undoable, held_mb }: ActivityDetail) =>
  undoable && held_mb > 0 ? `${held_mb.toLocaleString()} MB` : "";

/** `RUNTIME_NOT_IDLE` reads "Runtime not idle". */
export function sentenceCase(code: string): string {
  const words = code.toLowerCase().replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export const sessionsIn = ({ windows, kernels }: Pick<Snapshot, "windows" | "kernels">) => [
  ...windows.flatMap((it) => it.sessions),
  ...kernels.map((it) => it.session),
];

export function sessionName(session: SessionInfo): string {
  return session.session_name || `${session.language_name} ${session.language_version}`;
}

/** True if each word of the search is somewhere in the entry, or in the words `shown` for it. */
export function matches(entry: ActivityEntry, search: string, shown: string[] = []): boolean {
  const words = search.toLowerCase().match(/\S+/g);
  if (!words) return true;
  const { client, tool, session_id, language, outcome, detail } = entry;
  const names = [...Object.values(detail.changes ?? {}).flat(), ...detail.state_changes];
  const fields = [client, tool, session_id, language, outcome, detail.code, ...names];
  const haystack = [...fields, ...Object.values(detail.arguments), ...shown]
    .join("\n")
    .toLowerCase();
  return words.every((word) => haystack.includes(word));
}

export function messageOf(failure: unknown): string {
  const hasMessage = typeof failure === "object" && failure !== null && "message" in failure;
  return String(hasMessage ? failure.message : failure);
}
