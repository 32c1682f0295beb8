// One stand-in Positron window, driven by the lines of standard input. See README.md.

import * as fs from "node:fs";
import * as path from "node:path";
import { createInterface } from "node:readline";
import { parseArgs } from "node:util";

import { behaviours } from "./behaviours.ts";
import { colonCommands, focus, foreground, splitWord, toLanguage } from "./commands.ts";
import { claimStorage, ExtensionHost } from "./extension-host.ts";
import { Ide } from "./ide.ts";
import { positronApi } from "./positron.ts";
import { transcriptTo } from "./transcript.ts";

const OPTIONS = {
  language: { type: "string" },
  workspace: { type: "string", default: "." },
  unverified: { type: "string", default: "usual" },
  transcript: { type: "string" },
  "auto-start": { type: "boolean" },
  without: { type: "string", multiple: true, default: [] as string[] },
  extension: { type: "string", multiple: true, default: [] as string[] },
  remote: { type: "string" },
  shim: { type: "string", default: path.join(__dirname, "../../../shim-extension") },
} as const;

main().then(
  () => process.exit(0),
  (error: Error) => {
    console.error(`positron-host: ${error.message}`);
    process.exit(2);
  },
);

async function main(): Promise<void> {
  const { values } = parseArgs({ options: OPTIONS });
  const language = values.language === "none" ? undefined : toLanguage(values.language);
  const workspace = fs.realpathSync(values.workspace);
  const ide = new Ide({
    workspace,
    flipped: behaviours(values.unverified),
    record: transcriptTo(values.transcript),
  });
  process.on("exit", () => ide.close());
  if (!values["auto-start"]) ide.settings.set("positronCodexMcp.autoStart", false);
  const api = () => positronApi(ide, values.without);
  const window = { extensions: values.extension, remoteName: values.remote };
  const host = new ExtensionHost(ide, api, values.shim, await claimStorage(workspace), window);

  const started = language && ide.open(language, "console").started;
  host.load();
  await started;
  const ready = host.untilListed().then(() => {
    focus(host);
    console.log("ready");
  });
  if (host.isConnected) await ready;
  await runInput(ide, host);
}

/** Typed lines take turns. A colon command does not wait for them, only for other commands. */
async function runInput(ide: Ide, host: ExtensionHost): Promise<void> {
  const commands = colonCommands(ide, host);
  const run = async (line: string) => {
    if (!line.startsWith(":")) return ide.type(foreground(ide), line);
    const [name, argument] = splitWord(line.slice(1));
    if (!commands[name]) throw new Error(`Unknown command :${name}`);
    return commands[name](argument);
  };
  const queues = { typed: Promise.resolve(), colon: Promise.resolve() };
  const failure = Promise.withResolvers<never>();
  const input = createInterface({ input: process.stdin });
  input.on("line", (line) => {
    const queue = line.startsWith(":") ? "colon" : "typed";
    const turn = queue === "typed" ? Promise.all(Object.values(queues)) : queues.colon;
    queues[queue] = turn.then(() => run(line)).then(() => console.log("done"), failure.reject);
  });
  const ended = new Promise((resolve) => input.on("close", resolve));
  await Promise.race([failure.promise, ended.then(() => Promise.all(Object.values(queues)))]);
}
