// All that the window can ask of the app. The other side is src-tauri/src/window_api.rs.

import { Channel, invoke } from "@tauri-apps/api/core";
import type { ActivityPage, Command, Diagnosis, Image, Reply, SetupGuide } from "./protocol.ts";
import type {
  Agent,
  FileChange,
  HeldOutput,
  ScriptFormat,
  Sent,
  SetupPreview,
  Snapshot,
  Update,
} from "./protocol.ts";

export function watch(onSnapshot: (snapshot: Snapshot) => void, onActivity: () => void) {
  const receive = (it: Update) => (it.kind === "snapshot" ? onSnapshot(it.snapshot) : onActivity());
  return invoke("watch", { updates: new Channel(receive) });
}
export const send = (command: Command) => invoke<Reply>("send", { command });
export const copy = (text: string) => invoke("copy", { text });
export const activity = (after?: number) => invoke<ActivityPage>("activity", { after });
export const plot = (id: string) => invoke<Image | null>("plot", { id });
export const heldOutput = (id: string) => invoke<HeldOutput>("held_output", { id });
export const sent = (id: string) => invoke<Sent | null>("sent", { id });
export const exportScript = (sessionId: string, format: ScriptFormat, verify: boolean) =>
  invoke<string>("export_script", { sessionId, format, verify });
export const diagnose = (live: boolean) => invoke<Diagnosis>("diagnose", { live });
export const installExtension = () => invoke<string>("install_extension");
export const setupGuide = () => invoke<SetupGuide>("setup_guide");
export const previewSetup = (agent: Agent) => invoke<SetupPreview>("preview_setup", { agent });
export const applySetup = (agent: Agent, shown: FileChange[]) =>
  invoke<string>("apply_setup", { agent, shown });
