// `positron.runtime`, with the traps of the real one. It follows extHostLanguageRuntime.ts and
// mainThreadLanguageRuntime.ts.

import type { Console } from "./console.ts";
import type { Ide } from "./ide.ts";
import type { Json, Language } from "./jupyter.ts";
import { Observed } from "./observer.ts";
import type { Runtime } from "./runtime.ts";

/** The evaluation that each session has in hand, which the next one must wait for. */
const evaluations = new WeakMap<Runtime, Promise<unknown>>();

export function runtimeApi(ide: Ide): object {
  return {
    getActiveSessions: async () => ide.consoles.map(({ runtime }) => runtime.handle),
    getForegroundSession: async () => ide.foreground?.runtime.handle,
    getSession: async (id: string) => ide.find(id)?.runtime.handle,
    interruptSession: async (id: string) => existing(ide, id).interrupt(),
    onDidChangeForegroundSession: ide.foregroundChanges.event,
    onDidExecuteCode: ide.executions.event,
    getSessionVariables: getSessionVariables.bind(null, ide),
    querySessionTables: querySessionTables.bind(null, ide),
    getConsoleHistory: getConsoleHistory.bind(null, ide),
    evaluateCode: evaluateCode.bind(null, ide),
    executeCode: executeCode.bind(null, ide),
  };
}

async function getSessionVariables(ide: Ide, id: string, paths: string[][] = []) {
  const ask = variablesProvider(ide, id);
  if (paths.flat().length === 0) return [(await ask("list", undefined)).variables];
  return Promise.all(paths.map(async (path) => (await ask("inspect", { path })).children));
}

async function querySessionTables(ide: Ide, id: string, paths: string[][], query_types: string[]) {
  const ask = variablesProvider(ide, id);
  if (paths.flat().length === 0) throw new Error("No accessKeys provided");
  return Promise.all(paths.map((path) => ask("query_table_summary", { path, query_types })));
}

function variablesProvider(ide: Ide, id: string) {
  const runtime = ide.isVariablesViewHidden ? undefined : ide.find(id)?.runtime;
  if (!runtime) throw new Error(`No variables provider found for session ${id}`);
  return (method: string, params: object | undefined) =>
    runtime.call("positron.variables", method, params, false);
}

async function getConsoleHistory(ide: Ide, id: string, entries = 5) {
  if (ide.settings.get("console.historyApiEnabled") === false) {
    throw new Error(
      'Reading the console is turned off by the "console.historyApiEnabled" setting.',
    );
  }
  return structuredClone(existing(ide, id).history.slice(-entries));
}

async function evaluateCode(
  ide: Ide,
  language: Language,
  code: string,
  token: Json,
  id?: string,
  whenBusy = "queue",
) {
  const console = ide.find(id) ?? (await anyConsole(ide, language));
  const { runtime } = console;
  const isFree = () => runtime.isIdle && !evaluations.has(runtime);
  if (whenBusy === "reject" && !isFree()) {
    throw new Error(
      `Cannot evaluate code: session '${runtime.id}' is busy (state '${runtime.state}').`,
    );
  }
  while (!isFree()) {
    await evaluations.get(runtime);
    await runtime.states.until(() => runtime.isIdle);
    if (token?.isCancellationRequested) throw new Error("Canceled");
  }
  // positronBaseComm.ts gives every call 5 s unless told otherwise.
  const timesOut = !ide.options.flipped.has("evaluate-never-times-out");
  const answer = runtime.call("positron.ui", "evaluate_code", { code }, timesOut);
  const cancelling = token?.onCancellationRequested(() => console.interrupt());
  const { promise: over, resolve } = Promise.withResolvers<unknown>();
  const exiting = runtime.states.event((state) => state === "exited" && release());
  const release = () => {
    evaluations.delete(runtime);
    cancelling?.dispose();
    exiting.dispose();
    resolve(undefined);
  };
  evaluations.set(runtime, over);
  return answer.finally(release);
}

async function executeCode(
  ide: Ide,
  language: Language,
  code: string,
  focus: boolean,
  allowIncomplete?: boolean,
  mode = "interactive",
  _errorBehavior?: string,
  observer?: Json,
  id?: string,
  _documentUri?: unknown,
  _metadata?: object,
  attribution?: Json,
) {
  const console = id === undefined ? await anyConsole(ide, language) : ide.find(id);
  const showsAll = ide.settings.get("console.showNotebookConsoles") === true;
  if (!console || (console.runtime.launch.mode !== "console" && !showsAll)) {
    // positronConsoleService.ts opens the view before it looks for the session's console.
    ide.options.record("focus", { command: "console" });
    throw new Error(`Cannot execute code because no console was found for session ${id}.`);
  }
  if (focus) ide.options.record("focus", { command: "console" });
  ide.bringForward(console);
  if (ide.racingCode !== undefined) void ide.type(console, ide.racingCode);
  ide.racingCode = undefined;

  const observed = new Observed(ide.options.flipped.has("other-extension-host") ? {} : observer);
  observer?.token?.onCancellationRequested(() => observed.isRunning && console.interrupt());
  ide.executions.fire({ sessionId: console.runtime.id, code });
  const isVerified = attribution?.completenessVerified === true;
  void console.submit({ code, mode, allowIncomplete, isVerified, observed });
  return observed.promise;
}

/** Given no id that it knows, Positron picks a session of the language, or starts one. */
async function anyConsole(ide: Ide, language: Language): Promise<Console> {
  const other = ide.consoles.find(({ runtime }) => runtime.launch.language === language);
  ide.options.record("guessed_session");
  if (other) return other;
  const runtime = ide.open(language, "console");
  await runtime.started;
  return existing(ide, runtime.id);
}

function existing(ide: Ide, id: string): Console {
  const console = ide.find(id);
  if (!console) throw new Error(`No such session: ${id}`);
  return console;
}
