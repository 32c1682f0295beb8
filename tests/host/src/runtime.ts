// A session as the extension that owns it sees it: a kernel, its state and its comms.
// It follows the supervisor's KallichoreSession.ts.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import type { Flipped } from "./behaviours.ts";
import { Emitter } from "./events.ts";
import { isIdle, Kernel } from "./jupyter.ts";
import type { Json, Launch, Message } from "./jupyter.ts";
import backend from "./positron_backend.py";
import comms from "./positron_comms.py";
import habits from "./positron_kernel.py";
import { toRuntimeMessage } from "./runtime-messages.ts";
import { withStaticPlots } from "./static-plots.ts";
import type { Recorder } from "./transcript.ts";

const RPC_TIMEOUT_MS = 5000;
const CONTROL_REQUESTS = ["interrupt_request", "shutdown_request"];

export class Runtime {
  readonly id: string;
  readonly launch: Launch;
  readonly states = new Emitter<string>();
  /** Everything that the kernel sends. */
  readonly messages = new Emitter<Message>();
  /** The same in Positron's words, for extensions. */
  readonly runtimeMessages = new Emitter<Json>();
  /** What the API hands to extensions. */
  readonly handle: Json;
  state = "starting";
  started: Promise<void>;
  kernel!: Kernel;
  readonly #flipped: Flipped;
  readonly #record: Recorder;
  #comms = new Map<string, string>();
  #prompt = "";

  constructor(launch: Launch, flipped: Flipped, record: Recorder) {
    this.id = `${launch.language}-${randomUUID().slice(0, 8)}`;
    this.launch = launch;
    this.#flipped = flipped;
    this.#record = record;
    this.handle = this.#makeHandle();
    this.started = this.#start();
  }

  get isIdle(): boolean {
    return this.state === "idle" || this.state === "ready";
  }

  get isPython(): boolean {
    return this.launch.language === "python";
  }

  async restart(): Promise<void> {
    if (this.state !== "exited") this.#enter("restarting");
    this.kernel.kill();
    await this.states.until(() => this.state === "exited");
    this.#enter("starting");
    await (this.started = this.#start());
  }

  interrupt(): void {
    if (this.state === "busy") this.#enter("interrupting");
    this.kernel.send("control", "interrupt_request", {});
  }

  /** `comm` is a name or an id. It rejects with plain objects, and not at all if the kernel dies. */
  call(comm: string, method: string, params: object | undefined, timesOut: boolean): Promise<Json> {
    const { id, data } = this.#request(comm, method, params);
    const { promise, resolve, reject } = Promise.withResolvers();
    const giveUp = (reason: string) => {
      const message = `${reason} after 5 seconds: ${JSON.stringify(data)}`;
      return setTimeout(() => reject({ code: -32603, name: "Error", message }), RPC_TIMEOUT_MS);
    };
    let timer = timesOut ? giveUp("RPC timed out") : undefined;
    const listening = this.messages.event((message) => {
      if (message.parent.msg_id !== id) return;
      if (isIdle(message)) timer ??= giveUp("RPC request completed, but response not received");
      if (message.type !== "comm_msg") return;
      const { result, error } = message.content.data;
      if (error) reject({ ...error, name: `RPC Error ${error.code}` });
      else if (result !== undefined) resolve(result);
    });
    return promise.finally(() => {
      clearTimeout(timer);
      listening.dispose();
    });
  }

  /** Resolves when the kernel is idle again after one more request, or is busy with other code. */
  async roundTrip(): Promise<void> {
    const { id } = this.#request("positron.ui", "evaluate_code", { code: "NULL" });
    const heard = (matches: (message: Message) => boolean) =>
      this.messages.next((message) => message.parent.msg_id === id && matches(message));
    const served = Promise.all([heard(({ type }) => type === "comm_msg"), heard(isIdle)]);
    await Promise.race([served, this.kernel.exited, sleep(RPC_TIMEOUT_MS)]);
  }

  #request(comm: string, method: string, params: object | undefined) {
    const data = { jsonrpc: "2.0", id: randomUUID(), method, params };
    const id = this.kernel.send("shell", "comm_msg", {
      comm_id: this.#comms.get(comm) ?? comm,
      data,
    });
    return { id, data };
  }

  async #start(): Promise<void> {
    const kernel = (this.kernel = new Kernel(this.launch));
    this.#prompt = this.isPython ? ">>>" : ">";
    const receive = (message: Message) => this.#receive(message);
    const plotsAreStatic = !this.isPython && this.#flipped.has("static-r-plots");
    kernel.messages.event(plotsAreStatic ? withStaticPlots(kernel, receive) : receive);
    void kernel.exited.then(() => this.#enter("exited"));
    const isReady = await Promise.race([this.#prepare(kernel), kernel.exited.then(() => false)]);
    if (!isReady) throw new Error(`The ${this.launch.language} kernel did not start.`);
    this.#record("kernel", { session: this.id, pid: kernel.process.pid });
    this.#enter("ready");
  }

  async #prepare(kernel: Kernel): Promise<true> {
    const { version } = (await kernel.ask("kernel_info_request", {})).language_info;
    const { languageName } = this.handle.runtimeMetadata;
    const languageVersion = version.match(/\d+(\.\d+)+/)[0];
    const runtimeName = `${languageName} ${languageVersion}`;
    Object.assign(this.handle.runtimeMetadata, { languageVersion, runtimeName });

    const untilIdle = (type: string, content: object) =>
      kernel.answerTo(kernel.send("shell", type, content), isIdle);
    // What a kernel publishes before our subscription takes hold is lost.
    while (!(await Promise.race([untilIdle("kernel_info_request", {}), sleep(200)])));
    if (this.isPython) {
      const code = pythonSetUp(this.launch.mode);
      await untilIdle("execute_request", { code, silent: true, store_history: false });
    }
    const targets = ["positron.ui", "positron.variables"];
    this.#comms = new Map(targets.map((comm) => [comm, randomUUID()]));
    for (const [target_name, comm_id] of this.#comms) {
      await untilIdle("comm_open", { comm_id, target_name, data: {} });
    }
    return true;
  }

  #receive(message: Message): void {
    const { type, content, parent } = message;
    if (["starting", "restarting", "exited"].includes(this.state)) return;
    if (type === "status" && !CONTROL_REQUESTS.includes(parent.msg_type ?? "")) {
      this.#enter(content.execution_state);
    }
    if (type === "comm_msg" && content.data.method === "prompt_state") {
      if (this.#flipped.has("live-prompt")) this.#prompt = content.data.params.input_prompt;
    }
    if (type === "error" && this.isPython && this.launch.mode === "console") {
      raiseFirstFrame(content);
    }
    this.runtimeMessages.fire(toRuntimeMessage(message));
    this.messages.fire(message);
  }

  #enter(state: string): void {
    if (state === this.state) return;
    this.state = state;
    this.states.fire(state);
  }

  #makeHandle(): Json {
    const { language, mode, workspace } = this.launch;
    const languageName = this.isPython ? "Python" : "R";
    const hidesState = this.isPython && this.#flipped.has("no-python-state");
    return {
      // runtimeSession.ts fills in the directory only for a notebook.
      metadata: {
        sessionId: this.id,
        sessionMode: mode,
        workingDirectory: mode === "notebook" ? workspace : undefined,
      },
      runtimeMetadata: {
        languageId: language,
        languageName,
        languageVersion: "",
        runtimeId: `test-host-${language}`,
        runtimeName: languageName,
        runtimeVersion: "0.0.1",
        runtimeSource: "System",
        runtimePath: language,
        base64EncodedIconSvg: "PHN2Zy8+",
      },
      getDynState: async () => ({
        sessionName: this.handle.runtimeMetadata.runtimeName,
        inputPrompt: this.#prompt,
        continuationPrompt: this.isPython ? "..." : "+",
      }),
      getRuntimeState: hidesState ? undefined : () => this.state,
      onDidChangeRuntimeState: this.states.event,
      // extHostLanguageRuntime.ts gives other extension hosts a stand-in that lacks it.
      onDidReceiveRuntimeMessage: this.#flipped.has("other-extension-host")
        ? undefined
        : this.runtimeMessages.event,
      // This is the owner's real object.
      dispose: () => this.kernel.kill(),
      toJSON: () => {
        throw new TypeError("Converting circular structure to JSON");
      },
    };
  }
}

/** Makes the host's three Python files importable, and leaves no name in the user's namespace. */
function pythonSetUp(mode: string): string {
  const sources = { positron_comms: comms, positron_kernel: habits, positron_backend: backend };
  const program = `
import importlib.util, sys
class Finder:
    def find_spec(self, name, *_):
        return importlib.util.spec_from_loader(name, self) if name in sources else None
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        exec(sources[module.__name__], vars(module))
sys.meta_path.append(Finder())
importlib.import_module("positron_kernel").install("${mode}")`;
  return `exec(${JSON.stringify(program)}, {"sources": ${JSON.stringify(sources)}})`;
}

/** positron_ipkernel.py: a console's traceback loses its heading and its end, and its first frame goes into the message. */
function raiseFirstFrame(error: Json): void {
  if (error.traceback.length < 2) return;
  const [first = "", ...others] = error.traceback.slice(2, -1);
  Object.assign(error, { evalue: `${error.evalue}\n${first}`, traceback: others });
}
