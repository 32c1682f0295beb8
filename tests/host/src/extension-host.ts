// Loads the built shim as Positron would, and can do so again while the kernels run on.

import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { createRequire } from "node:module";
import * as net from "node:net";
import * as path from "node:path";
import { compileFunction } from "node:vm";

import { Emitter } from "./events.ts";
import type { Ide } from "./ide.ts";
import type { Json } from "./jupyter.ts";
import { Workbench } from "./vscode.ts";
import type { WindowOptions } from "./vscode.ts";

export class ExtensionHost {
  workbench!: Workbench;
  readonly #ide: Ide;
  readonly #api: () => Json;
  readonly #folder: string;
  readonly #options: WindowOptions;
  readonly #storage: string;
  readonly #states = { globalState: memento(), workspaceState: memento() };
  readonly #heard = new Emitter();
  #subscriptions: { dispose(): unknown }[] = [];
  #life = { hasEnded: false };
  #socket: net.Socket | undefined;
  #snapshot: string | undefined;

  constructor(ide: Ide, api: () => Json, folder: string, storage: string, options: WindowOptions) {
    this.#ide = ide;
    this.#api = api;
    this.#folder = folder;
    this.#storage = storage;
    this.#options = options;
  }

  get isConnected(): boolean {
    return this.#socket?.readyState === "open";
  }

  load(): void {
    const manifest = JSON.parse(fs.readFileSync(path.join(this.#folder, "package.json"), "utf8"));
    if (manifest.extensionKind.join() !== "workspace") {
      throw new Error("Outside the sessions' extension host, executeCode never calls back.");
    }
    const { commands, configuration } = manifest.contributes;
    this.workbench = new Workbench(this.#ide, this.#options, configuration.properties);
    if (this.#options.extensions.includes("kv9898.positron-codex-mcp")) {
      for (const { command } of commands.slice(0, 8)) this.workbench.commands.set(command, () => 0);
    }
    this.#require(path.join(this.#folder, manifest.main)).activate({
      ...this.#states,
      subscriptions: this.#subscriptions,
      extension: { packageJSON: manifest },
      extensionPath: this.#folder,
      extensionUri: this.#folder,
      storageUri: { fsPath: this.#storage },
    });
  }

  unload(): void {
    for (const subscription of this.#subscriptions.splice(0)) subscription.dispose();
    this.#snapshot = undefined;
    this.#life.hasEnded = true;
  }

  /** Breaks the connection, as if from outside. The extension lives on. */
  dropLink(): void {
    this.#socket?.destroy();
    this.#snapshot = undefined;
  }

  /** Resolves once the app has told the shim that it knows this window's sessions as they are. */
  untilListed(): Promise<void> {
    const settled = (state: string) => !["starting", "restarting", "exited"].includes(state);
    return this.#heard.until(() => {
      const windows: Json[] = JSON.parse(this.#snapshot ?? "{}").params?.windows ?? [];
      const listed = windows.flatMap((w) => (w.health === "connected" ? w.sessions : []));
      const isListed = (id: string, state: string) =>
        listed.some((it) => it.session_id === id && settled(it.state) === settled(state));
      const { consoles } = this.#ide;
      return this.#snapshot && consoles.every(({ runtime }) => isListed(runtime.id, runtime.state));
    });
  }

  #require(file: string): Json {
    const modules: Json = {
      vscode: this.workbench.module,
      "node:net": { ...net, connect: (to: Json) => this.#overhear(net.connect(to)) },
    };
    const module = { exports: {} };
    const source = fs.readFileSync(file, "utf8");
    const run = compileFunction(source, ["module", "require"], { filename: file });
    const life = (this.#life = { hasEnded: false });
    Object.assign(globalThis, { acquirePositronApi: () => untilEnded(life, this.#api()) });
    run(module, (name: string) => modules[name] ?? createRequire(file)(name));
    return module.exports;
  }

  /** The shim has no switch for tests, so the host reads the app's snapshots over its shoulder. */
  #overhear(socket: net.Socket): net.Socket {
    let rest = "";
    this.#socket = socket;
    this.#snapshot = undefined;
    return socket.on("data", (chunk) => {
      const lines = (rest + chunk.toString()).split("\n");
      rest = lines.pop() ?? "";
      this.#snapshot = lines.findLast((line) => line.includes('"app/snapshot"')) ?? this.#snapshot;
      this.#heard.fire();
    });
  }
}

/** A real reload ends the extension's process, so what it left running can do nothing more. */
function untilEnded(life: { hasEnded: boolean }, api: Json): object {
  for (const [name, member] of Object.entries<Json>(api.runtime)) {
    api.runtime[name] = (...args: unknown[]) =>
      life.hasEnded ? new Promise(() => undefined) : member(...args);
  }
  return api;
}

/** As in VS Code: the same folder each time, with a suffix while another window holds it. */
export async function claimStorage(workspace: string): Promise<string> {
  const name = createHash("sha1").update(`${process.env.POSITRON_CODEX_HOME}${workspace}`);
  const base = `positron-host-${name.digest("hex")}`;
  if (process.platform !== "linux") return `${base}-${process.pid}`;
  for (let attempt = 0; ; attempt++) {
    const lock = net.createServer().listen(`\0${base}-${attempt}`);
    const isOurs = await new Promise((resolve) => {
      lock.on("listening", () => resolve(true)).on("error", () => resolve(false));
    });
    if (isOurs) return `${base}-${attempt}`;
  }
}

function memento(): object {
  const values = new Map<string, unknown>();
  return {
    get: (key: string) => values.get(key),
    update: async (key: string, value: unknown) => void values.set(key, value),
  };
}
