import { once } from "node:events";
import * as fs from "node:fs";
import * as net from "node:net";
import * as vscode from "vscode";

import { PROTOCOL_VERSION } from "../protocol.ts";
import type { Command, HeldOutput, Hello, Reply, Snapshot, ToApp } from "../protocol.ts";
import { messageOf, Refusal } from "../refusal.ts";
import { within } from "../waiting.ts";
import { Connection } from "./connection.ts";
import type { Handler } from "./connection.ts";
import { hostFolder, isSignOfLife, readAddress, requirePrivateSocket, UnsafeLink } from "./home.ts";

const RETRY_DELAYS_MS = [50, 200, 500, 1000, 1000, 1000, 2000, 2000, 4000, 4000];
/** Only where the file system cannot be watched. */
const UNWATCHED_RETRY_MS = 15_000;
/** A link that ends sooner does not earn a fresh round of retries. */
const STEADY_MS = 1000;
const HELLO_MS = 5000;
const COMMAND_MS = 60_000;

/** The window's side of the link. */
export interface Peer {
  /** Called for each new socket, before anything is read from it. */
  handlerFor(connection: Connection): Handler;
  /** Called once the app has answered the hello. */
  greet(connection: Connection): void;
}

/** Keeps this window connected to the app, whichever starts, restarts or vanishes. */
export class Link implements vscode.Disposable {
  /** The app's state, while connected. */
  snapshot: Snapshot | undefined;
  /** Why there is no link, if that is more than the app not running. */
  problem: string | undefined;

  readonly #changed = new vscode.EventEmitter<void>();
  readonly #absent = new vscode.EventEmitter<void>();
  readonly onDidChange = this.#changed.event;
  /** Fires each time that we looked for the app and none was running. */
  readonly onDidFindNoApp = this.#absent.event;

  readonly #version: string;
  readonly #peer: Peer;
  readonly #log: vscode.LogOutputChannel;
  #connection: Connection | undefined;
  #watcher: fs.FSWatcher | undefined;
  #timer: NodeJS.Timeout | undefined;
  #failures = 0;
  #disposed = false;

  constructor(version: string, peer: Peer, log: vscode.LogOutputChannel) {
    this.#version = version;
    this.#peer = peer;
    this.#log = log;
  }

  /** Starts a round of attempts. After it, only a change of the address file starts another. */
  connect(): void {
    this.#failures = 0;
    if (!this.#connection) this.#attemptIn(0);
  }

  command(command: Command, limitMs?: number): Promise<Reply> {
    return this.#ask({ method: "app/command", params: command }, limitMs);
  }

  heldOutput(id: string): Promise<HeldOutput> {
    return this.#ask({ method: "app/held_output", params: { id } });
  }

  #ask<T>(request: ToApp, limitMs = COMMAND_MS): Promise<T> {
    if (!this.#connection || !this.snapshot) {
      const notRunning = 'The app is not running. Run "Positron Codex: Start MCP Server".';
      return Promise.reject(new Refusal("APP_NOT_RUNNING", this.problem ?? notRunning));
    }
    return within(limitMs, this.#connection.request<T>(request), () => {
      throw new Refusal("LINK_STALLED", "The app did not answer. Run positron-codex doctor.");
    });
  }

  dispose(): void {
    this.#disposed = true;
    clearTimeout(this.#timer);
    this.#watcher?.close();
    this.#connection?.close();
    this.#changed.dispose();
    this.#absent.dispose();
  }

  #attemptIn(delay: number | undefined): void {
    clearTimeout(this.#timer);
    if (delay === undefined || this.#disposed) return;
    this.#timer = setTimeout(() => void this.#attempt(), delay);
  }

  async #attempt(): Promise<void> {
    this.#watchAddress();
    try {
      await this.#serve();
    } catch (error) {
      const isAbsent = !(error instanceof Refusal || error instanceof UnsafeLink);
      this.#update(undefined, isAbsent ? undefined : messageOf(error));
      if (isAbsent) this.#absent.fire();
    }
    this.#connection?.close();
    this.#connection = undefined;
    const lastResort = this.#watcher ? undefined : UNWATCHED_RETRY_MS;
    this.#attemptIn(RETRY_DELAYS_MS[this.#failures++] ?? lastResort);
  }

  /** Returns when an established link ends, and throws if none could be made. */
  async #serve(): Promise<void> {
    const address = readAddress()?.address;
    if (address === undefined) throw new Error("The app has never run here.");
    requirePrivateSocket(address);
    const socket = net.connect({ path: address });
    const connection = (this.#connection = new Connection(socket));
    const handler = this.#peer.handlerFor(connection);
    const handle: Handler = (message) =>
      message.method === "app/snapshot"
        ? Promise.resolve(this.#update(message.params, undefined))
        : handler(message);
    const greeting = once(socket, "connect").then(() => this.#sayHello(connection));
    // Nothing is obeyed before the hello has shown that this is the user's own app.
    connection.handler = (message) => greeting.then(() => handle(message));
    const hello = await greeting;
    connection.handler = handle;
    this.#log.info(`Connected to positron-codex ${hello.version}.`);
    this.#watcher?.close();
    const since = Date.now();
    this.#peer.greet(connection);
    await connection.closed;
    if (this.#disposed) return;
    this.#log.info("The link to the app ended.");
    this.#update(undefined, undefined);
    if (Date.now() - since > STEADY_MS) this.#failures = 0;
  }

  async #sayHello(connection: Connection): Promise<Hello> {
    const params = { protocol: PROTOCOL_VERSION, version: this.#version, capabilities: ["window"] };
    const answer = connection.request<Hello>({ method: "hello", params });
    const hello = await within(HELLO_MS, answer, () => {
      this.#update(undefined, "The app does not answer. Run positron-codex doctor.");
      return answer;
    });
    // Read again, because an app that has just started may have written it since.
    const address = readAddress();
    if (!address || (address.secret && address.secret !== hello.secret)) {
      throw new Error("Another program has the address of an app that has ended.");
    }
    if (hello.protocol >= PROTOCOL_VERSION) return hello;
    const advice = `The app (${hello.version}) is older than this extension. Update the app.`;
    throw new Refusal("UNSUPPORTED", advice);
  }

  /** Set anew for each attempt, because a watcher dies with its folder. */
  #watchAddress(): void {
    this.#watcher?.close();
    try {
      fs.mkdirSync(hostFolder(), { recursive: true, mode: 0o700 });
      this.#watcher = fs.watch(hostFolder(), (_event, name) => {
        if (isSignOfLife(name)) this.connect();
      });
      this.#watcher.on("error", () => this.connect());
    } catch {
      this.#watcher = undefined;
    }
  }

  #update(snapshot: Snapshot | undefined, problem: string | undefined): void {
    if (this.#disposed || (snapshot === this.snapshot && problem === this.problem)) return;
    if (problem) this.#log.warn(problem);
    this.snapshot = snapshot;
    this.problem = problem;
    this.#changed.fire();
  }
}
