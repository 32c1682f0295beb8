// All that the window can ask of the app. The other side is src-tauri/src/window_api.rs.

import { Channel, invoke } from "@tauri-apps/api/core";
import type { ActivityEntry, Agent, Command, Image, Reply, Snapshot } from "./protocol.ts";

export type Update = { kind: "snapshot"; snapshot: Snapshot } | { kind: "activity" };

/** An entry without its plot, which is fetched when the row is opened. */
export type ActivityRow = ActivityEntry & { has_plot: boolean };

export interface Check {
  name: string;
  status: "ok" | "warning" | "failed" | "skipped";
  detail: string;
  fix: string | null;
}

export interface Diagnosis {
  checks: Check[];
  report: string;
}

export function watch(onSnapshot: (snapshot: Snapshot) => void, onActivity: () => void) {
  const receive = (it: Update) => (it.kind === "snapshot" ? onSnapshot(it.snapshot) : onActivity());
  return invoke("watch", { updates: new Channel(receive) });
}
export const send = (command: Command) => invoke<Reply>("send", { command });
export const copy = (text: string) => invoke("copy", { text });
export const activity = () => invoke<ActivityRow[]>("activity");
export const plot = (id: string) => invoke<Image | null>("plot", { id });
export const exportScript = (sessionId: string) => invoke<string>("export_script", { sessionId });
export const diagnose = (live: boolean) => invoke<Diagnosis>("diagnose", { live });
export const installExtension = () => invoke<string>("install_extension");
export const setupGuide = () => invoke<SetupGuide>("setup_guide");

export interface SetupGuide {
  /** Each agent's id and name. */
  agents: [Agent, string][];
  codex_keys: string;
}
