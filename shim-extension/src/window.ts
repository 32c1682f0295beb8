import { createHash, randomUUID } from "node:crypto";
import * as vscode from "vscode";

import { Jobs } from "./jobs.ts";
import type { Connection, Handler } from "./link/connection.ts";
import type { Peer } from "./link/link.ts";
import type { Positron } from "./positron/api.ts";
import { editCell } from "./positron/cell-edit.ts";
import { refuseIfExcluded } from "./positron/excludes.ts";
import * as ide from "./positron/ide.ts";
import * as inspect from "./positron/inspect.ts";
import { OpenNotebook } from "./positron/notebook.ts";
import { currentPlot } from "./positron/pane.ts";
import { Sessions } from "./positron/sessions.ts";
import type { ToWindow, WindowReport, WindowResults } from "./protocol.ts";
import { Refusal } from "./refusal.ts";

const WINDOW_ID_KEY = "windowId";
type Result<Method> = Method extends keyof WindowResults ? WindowResults[Method] : unknown;
type Methods = {
  [M in ToWindow as Exclude<M["method"], "app/snapshot">]: (
    params: M["params"],
  ) => Promise<Result<M["method"]>>;
};

/** This Positron window as the app sees it: it reports itself and answers the app's requests. */
export class Window implements Peer, vscode.Disposable {
  readonly id: string;
  readonly sessions: Sessions;
  readonly #positron: Positron;
  readonly #jobs: Jobs;
  readonly #activationId = randomUUID();
  readonly #subscriptions: vscode.Disposable[];
  #connection: Connection | undefined;
  #lastReport = "";
  #editing: Promise<unknown> = Promise.resolve();

  constructor(positron: Positron, context: vscode.ExtensionContext) {
    this.id = windowId(context);
    this.#positron = positron;
    this.sessions = new Sessions(positron);
    this.#jobs = new Jobs(positron, this.sessions);
    this.#subscriptions = [
      this.sessions,
      this.sessions.onDidChange(() => this.#report()),
      vscode.window.onDidChangeWindowState(() => this.#report()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => this.#report()),
    ];
    void this.sessions.refresh();
  }

  greet(connection: Connection): void {
    void this.sessions.refresh().then(() => {
      this.#connection = connection;
      this.#lastReport = "";
      this.#report();
    });
  }

  handlerFor(connection: Connection): Handler {
    const methods = new Map(Object.entries(this.#methods(connection)));
    return ({ method, params }) => methods.get(method)?.(params as never);
  }

  describe(): WindowReport {
    return {
      window_id: this.id,
      name: vscode.workspace.name ?? "Untitled",
      folders: (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath),
      focused: vscode.window.state.focused,
      positron_version: this.#positron.version ?? "",
      missing_api: this.#positron.missing,
      sessions: this.sessions.all.map((session) => session.describe()),
      foreground_session_id: this.sessions.foregroundId ?? null,
      restarts: Object.fromEntries(this.sessions.all.map(({ id, restarts }) => [id, restarts])),
      restarted_at: Object.fromEntries(
        this.sessions.all.flatMap(({ id, restartedAt }) =>
          restartedAt ? [[id, restartedAt]] : [],
        ),
      ),
      activation_id: this.#activationId,
    };
  }

  dispose(): void {
    for (const subscription of this.#subscriptions) subscription.dispose();
  }

  #methods(connection: Connection): Methods {
    const [positron, jobs] = [this.#positron, this.#jobs];
    const find = (id: string) => this.sessions.require(id);
    const notebook = (path: string | null) => OpenNotebook.find(positron, this.sessions, path);
    return {
      "window/describe": () => this.sessions.refresh().then(() => this.describe()),
      "session/variables": async ({ session_id, access_keys }) =>
        inspect.variables(positron, await find(session_id), access_keys),
      "session/table_summary": async ({ session_id, access_key }) =>
        inspect.tableSummary(positron, await find(session_id), access_key),
      "session/history": async ({ session_id, max_entries }) =>
        inspect.history(positron, await find(session_id), max_entries),
      "session/running": async ({ session_id }) =>
        inspect.running(positron, await find(session_id)),
      "session/runs_by_others": async ({ session_id }) => {
        if (positron.missing.includes("runtime.onDidExecuteCode")) {
          throw new Refusal("UNSUPPORTED", "This Positron does not tell who runs code. Update it.");
        }
        return (await find(session_id)).runsByOthers;
      },
      "session/evaluate": ({ session_id, run_id, code }) => jobs.evaluate(session_id, run_id, code),
      "session/execute": ({ session_id, run }) => jobs.execute(connection, session_id, run),
      "run/resume": async (progress) => jobs.resume(connection, progress),
      "run/acknowledge": async ({ run_id, events }) => jobs.acknowledge(run_id, events),
      "run/interrupt": async ({ run_id }) => jobs.interrupt(run_id),
      "notebook/read": async (range) => {
        await this.sessions.refresh();
        return (await notebook(range.path)).read(this.sessions, range);
      },
      "notebook/edit": ({ path, edit }) => {
        // One at a time: Positron edits by index, so another edit could shift the cell.
        const edited = this.#editing.then(async () => editCell(await notebook(path), edit));
        this.#editing = edited.catch(() => undefined);
        return edited;
      },
      "notebook/run": ({ session_id, run, cell }) =>
        jobs.execute(connection, session_id, run, cell),
      "session/display": async ({ session_id }) => (await find(session_id)).rich.newest(),
      "ide/check_file": async ({ path }) => refuseIfExcluded(path),
      "ide/plot": async () => (await currentPlot(positron)) ?? null,
      "ide/context": ({ part }) => ide.context(positron, part),
      "ide/command": ({ id, args, only_if }) =>
        ide.command(positron, id, args, () => this.sessions.requireInFront(only_if)),
    };
  }

  #report(): void {
    const params = this.describe();
    const report = JSON.stringify(params);
    if (report === this.#lastReport) return;
    this.#lastReport = report;
    this.#connection?.notify({ method: "window/report", params });
  }
}

/** The storage folder survives a reload, and two browser tabs on one project get one each. */
function windowId({ storageUri, workspaceState }: vscode.ExtensionContext): string {
  if (storageUri) return createHash("sha256").update(storageUri.fsPath).digest("hex").slice(0, 16);
  const id = workspaceState.get<string>(WINDOW_ID_KEY) ?? randomUUID();
  void workspaceState.update(WINDOW_ID_KEY, id);
  return id;
}
