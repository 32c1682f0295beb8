// The Plots pane. It has a picture only of plots that a kernel renders on request.
// It follows positronPlotsService.ts and languageRuntimePlotClient.ts.

import { setTimeout as sleep } from "node:timers/promises";

import type { Json, Message } from "./jupyter.ts";
import type { Runtime } from "./runtime.ts";
import type { Recorder } from "./transcript.ts";

const RENDER_MS = 40;

export class PlotsPane {
  uri: string | undefined;
  /** Another tab covers the pane, so it asks for no rendering. */
  isCovered = false;
  readonly #record: Recorder;
  readonly #comms = new Set<string>();
  #rendering: Promise<void> = Promise.resolve();
  #selection = 0;
  #selected: string | undefined;

  constructor(record: Recorder) {
    this.#record = record;
  }

  /** Each plot has a comm of its own. Ark sends a rendering along, and Python does not. */
  hear(runtime: Runtime, { type, content }: Message): void {
    if (type === "display_data" && Object.keys(content.data).some((t) => t.startsWith("image/"))) {
      this.#select(runtime, undefined, async () => undefined);
    }
    const id: string = content.comm_id;
    if (type === "comm_open" && content.target_name === "positron.plot") this.#comms.add(id);
    if (!this.#comms.has(id)) return;
    const { method, pre_render, params } = content.data;
    const isNew = type === "comm_open" || method === "update";
    if (!isNew && (method !== "show" || id === this.#selected)) return;
    const render = () => (this.isCovered ? undefined : runtime.call(id, "render", {}, false));
    this.#select(runtime, id, async () => pre_render ?? params?.pre_render ?? render());
  }

  /** Resolves once the pane shows what the session's last run drew. */
  async settle(runtime: Runtime): Promise<void> {
    // Ark announces a run's plots after it goes idle, but before it has served the next request.
    if (!runtime.isPython && runtime.isIdle) await runtime.roundTrip();
    await this.#rendering;
  }

  #select(runtime: Runtime, id: string | undefined, render: () => Promise<Json>): void {
    const selection = ++this.#selection;
    const atRest = () => runtime.states.until(() => runtime.isIdle || runtime.state === "exited");
    this.#record("pane", { name: "plots" });
    this.#selected = id;
    this.uri = undefined;
    this.#rendering = (async () => {
      await atRest();
      await sleep(RENDER_MS);
      if (selection !== this.#selection) return;
      const rendered = await Promise.race([render().catch(() => undefined), runtime.kernel.exited]);
      if (selection === this.#selection && rendered?.data) {
        this.uri = `data:${rendered.mime_type};base64,${rendered.data}`;
      }
      if (runtime.isPython && id) await Promise.race([atRest(), sleep(RENDER_MS)]);
    })();
  }
}
