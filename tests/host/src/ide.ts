// One Positron window: its sessions, panes and settings. It outlives a reload of the extensions.

import { AgentCommands } from "./agent-commands.ts";
import type { Flipped } from "./behaviours.ts";
import { Console } from "./console.ts";
import { Emitter } from "./events.ts";
import type { Json, Language, Launch } from "./jupyter.ts";
import { Notebooks } from "./notebooks.ts";
import { PlotsPane } from "./plots.ts";
import { Runtime } from "./runtime.ts";
import type { Recorder } from "./transcript.ts";
import { Viewer } from "./viewer.ts";

const FOREGROUND_DEBOUNCE_MS = 1000;

export interface IdeOptions {
  workspace: string;
  flipped: Flipped;
  record: Recorder;
}

export class Ide {
  readonly options: IdeOptions;
  readonly consoles: Console[] = [];
  readonly plots: PlotsPane;
  readonly commands = new AgentCommands(this);
  readonly notebooks = new Notebooks(this);
  readonly viewer: Viewer;
  readonly settings = new Map<string, unknown>();
  readonly foregroundChanges = new Emitter<string | undefined>();
  readonly executions = new Emitter<object>();
  foreground: Console | undefined;
  isVariablesViewHidden = false;
  /** What the user has open, as given to `:editor` and `:data-explorer`. */
  editor: Json;
  dataExplorer: Json;
  /** Code that the user sends just ahead of the next code that an extension sends. */
  racingCode: string | undefined;
  #debounce: NodeJS.Timeout | undefined;

  constructor(options: IdeOptions) {
    this.options = options;
    this.plots = new PlotsPane(options.record);
    this.viewer = new Viewer(options.record);
    if (!options.flipped.has("no-viewer-commands")) this.commands.add(...this.viewer.commands());
  }

  open(language: Language, mode: Launch["mode"]): Runtime {
    const { workspace, flipped, record } = this.options;
    const runtime = new Runtime({ language, mode, workspace }, flipped, record);
    const console = new Console(runtime, this.plots, record);
    runtime.messages.event((message) => this.viewer.hear(runtime, message));
    this.consoles.push(console);
    this.bringForward(console);
    return runtime;
  }

  find(id: string | undefined): Console | undefined {
    return this.consoles.find((console) => console.runtime.id === id);
  }

  bringForward(console: Console | undefined): void {
    if (console === this.foreground) return;
    this.foreground = console;
    clearTimeout(this.#debounce);
    const announce = () => this.foregroundChanges.fire(console?.runtime.id);
    this.#debounce = setTimeout(announce, FOREGROUND_DEBOUNCE_MS);
  }

  async delete(console: Console): Promise<void> {
    const { runtime } = console;
    this.consoles.splice(this.consoles.indexOf(console), 1);
    if (console === this.foreground) this.bringForward(this.consoles.at(-1));
    runtime.kernel.kill();
    await runtime.states.until(() => runtime.state === "exited");
  }

  /** Sends code as the user, and resolves when all that it shows is there. */
  async type(console: Console, code: string): Promise<void> {
    this.executions.fire({ sessionId: console.runtime.id, code });
    await console.submit({ code, isVerified: true });
    await this.plots.settle(console.runtime);
  }

  close(): void {
    for (const { runtime } of this.consoles) runtime.kernel.kill();
  }
}
