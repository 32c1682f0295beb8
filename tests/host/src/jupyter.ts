// A kernel process and its sockets.

import { spawn } from "node:child_process";
import type { ChildProcess } from "node:child_process";
import { createHmac, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { Dealer, Subscriber } from "zeromq";

import { chooseAddresses, IS_WINDOWS } from "./addresses.ts";
import { Emitter } from "./events.ts";

export type Language = "r" | "python";
type Channel = "shell" | "control" | "stdin";

// Kernels send JSON of many shapes, and the host passes most of it on unread.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Json = any;

export interface Message {
  type: string;
  header: Json;
  parent: { msg_id?: string; msg_type?: string };
  content: Json;
}

export interface Launch {
  language: Language;
  mode: "console" | "notebook";
  workspace: string;
}

const DELIMITER = "<IDS|MSG>";
/** Ends the kernel and removes its folder when our end of its input closes, however we die. */
const WATCHDOG = 'read -r _; kill -9 -"$0" 2>/dev/null; rm -rf "$1"';

export class Kernel {
  readonly messages = new Emitter<Message>();
  readonly exited: Promise<unknown>;
  readonly process: ChildProcess;
  readonly #key = randomUUID();
  readonly #session = randomUUID();
  readonly #channels: Record<Channel, Dealer>;
  readonly #iopub = new Subscriber({ linger: 0, receiveHighWaterMark: 0, reconnectInterval: 20 });
  #sending: Promise<unknown> = Promise.resolve();

  constructor(launch: Launch) {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "positron-host-"));
    const base = path.join(folder, "k");
    // Ark and ipykernel name their sockets differently.
    const addresses = chooseAddresses(base, launch.language === "r" ? ":" : "-");
    this.process = start(launch, this.#writeConnectionFile(base, addresses.settings), folder);
    // On Windows Node itself ends the children that are not detached.
    const watchdog = IS_WINDOWS
      ? undefined
      : spawn("sh", ["-c", WATCHDOG, `${this.process.pid}`, folder], {
          stdio: ["pipe", "ignore", "ignore"],
          detached: true,
        });
    this.exited = new Promise((resolve) => this.process.on("exit", resolve).on("error", resolve));

    const dial = (channel: Channel) => {
      const socket = new Dealer({ linger: 0, routingId: this.#session, reconnectInterval: 20 });
      socket.connect(addresses.of(channel));
      return socket;
    };
    this.#channels = { shell: dial("shell"), control: dial("control"), stdin: dial("stdin") };
    this.#iopub.subscribe();
    this.#iopub.connect(addresses.of("iopub"));
    const sockets = [this.#iopub, ...Object.values(this.#channels)];
    for (const socket of sockets) this.#listen(socket).catch(reportUnlessClosed(socket));
    void this.exited.then(() => {
      for (const socket of sockets) socket.close();
      watchdog?.stdin.end();
    });
  }

  /** Gives the message's id. */
  send(channel: Channel, type: string, content: object, parent: object = {}): string {
    const header = {
      msg_id: randomUUID(),
      msg_type: type,
      session: this.#session,
      username: "test",
      date: new Date().toISOString(),
      version: "5.3",
    };
    const parts = [header, parent, {}, content].map((part) => JSON.stringify(part));
    const signature = createHmac("sha256", this.#key).update(parts.join("")).digest("hex");
    const socket = this.#channels[channel];
    this.#sending = this.#sending
      .then(() => socket.send([DELIMITER, signature, ...parts]))
      .catch(reportUnlessClosed(socket));
    return header.msg_id;
  }

  /** The first message in answer to `id` that `matches`. It never comes if the kernel dies. */
  answerTo(id: string, matches: (message: Message) => unknown): Promise<Message> {
    return this.messages.next((message) => message.parent.msg_id === id && matches(message));
  }

  async ask(type: string, content: object): Promise<Json> {
    const id = this.send("shell", type, content);
    return (await this.answerTo(id, (message) => message.type.endsWith("_reply"))).content;
  }

  kill(): void {
    this.process.kill("SIGKILL");
  }

  #writeConnectionFile(base: string, addresses: object): string {
    const settings = { ...addresses, key: this.#key, signature_scheme: "hmac-sha256" };
    fs.writeFileSync(`${base}.json`, JSON.stringify(settings));
    return `${base}.json`;
  }

  async #listen(socket: Dealer | Subscriber): Promise<void> {
    for await (const frames of socket) {
      const first = frames.findIndex((frame) => frame.toString() === DELIMITER) + 2;
      const [header, parent, , content] = frames
        .slice(first, first + 4)
        .map((frame) => JSON.parse(frame.toString()));
      this.messages.fire({ type: header.msg_type, header, parent: parent ?? {}, content });
    }
  }
}

export function isIdle(message: Message): boolean {
  return message.type === "status" && message.content.execution_state === "idle";
}

function start(launch: Launch, connectionFile: string, folder: string): ChildProcess {
  const { language, mode, workspace } = launch;
  const env = { ...process.env, IPYTHONDIR: folder, TMPDIR: folder };
  const options = { cwd: workspace, env, detached: !IS_WINDOWS, stdio: "ignore" } as const;
  if (language === "python") {
    const flags = ["-f", connectionFile, "--HistoryManager.enabled=False"];
    return spawn("python", ["-m", "ipykernel_launcher", ...flags], options);
  }
  const arkFlags = ["--connection_file", connectionFile, "--session-mode", mode];
  const quietFlags = ["--default-repos", "none", "--log", path.join(folder, "ark.log")];
  const rFlags = ["--interactive", "--no-save", "--no-restore-data", "--quiet"];
  return spawn("ark", [...arkFlags, ...quietFlags, "--", ...rFlags], options);
}

function reportUnlessClosed(socket: Dealer | Subscriber): (error: unknown) => void {
  return (error) => socket.closed || console.error(error);
}
