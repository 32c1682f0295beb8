import { createHash, randomUUID } from "node:crypto";
import * as vscode from "vscode";

import type { Connection, Handler } from "./link/connection.ts";
import type { Peer } from "./link/link.ts";
import type { Positron } from "./positron/api.ts";
import { SilentEvaluation } from "./positron/evaluation.ts";
import * as ide from "./positron/ide.ts";
import * as inspect from "./positron/inspect.ts";
import type { Job } from "./positron/job.ts";
import { currentPlot } from "./positron/pane.ts";
import { RunEvents } from "./positron/run-events.ts";
import { ConsoleRun } from "./positron/run.ts";
import { Sessions } from "./positron/sessions.ts";
import type { ToWindow, WindowReport } from "./protocol.ts";
import { Refusal } from "./refusal.ts";

const WINDOW_ID_KEY = "windowId";

/** This Positron window as the app sees it: it reports itself and answers the app's requests. */
export class Window implements Peer, vscode.Disposable {
  readonly id: string;
  readonly sessions: Sessions;
  readonly #positron: Positron;
  readonly #subscriptions: vscode.Disposable[];
  #connection: Connection | undefined;
  #lastReport = "";

  constructor(positron: Positron, context: vscode.ExtensionContext) {
    this.id = windowId(context);
    this.#positron = positron;
    this.sessions = new Sessions(positron);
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

  /** Code outlives a lost link: it may be hours of work, and the user can still interrupt it. */
  handlerFor(connection: Connection): Handler {
    const jobs = new Map<string, Job>();
    return (message) => this.#handle(message, connection, jobs);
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
    };
  }

  dispose(): void {
    for (const subscription of this.#subscriptions) subscription.dispose();
  }

  #handle({ method, params }: ToWindow, connection: Connection, jobs: Map<string, Job>) {
    const positron = this.#positron;
    const find = (id: string) => this.sessions.require(id);
    const own = <J extends Job>(id: string, job: J): J => {
      jobs.set(id, job);
      void job.ended.then(() => jobs.get(id) === job && jobs.delete(id));
      return job;
    };
    switch (method) {
      case "window/describe":
        return this.sessions.refresh().then(() => this.describe());
      case "session/variables":
        return find(params.session_id).then((session) =>
          inspect.variables(positron, session, params.access_keys),
        );
      case "session/table_summary":
        return find(params.session_id).then((session) =>
          inspect.tableSummary(positron, session, params.access_key),
        );
      case "session/history":
        return find(params.session_id).then((session) =>
          inspect.history(positron, session, params.max_entries),
        );
      case "session/runs_by_others":
        if (positron.missing.includes("runtime.onDidExecuteCode")) {
          throw new Refusal("UNSUPPORTED", "This Positron does not tell who runs code. Update it.");
        }
        return find(params.session_id).then((session) => session.runsByOthers);
      case "session/evaluate": {
        const evaluation = own(params.run_id, new SilentEvaluation(positron));
        return evaluation.run(find(params.session_id), params.code);
      }
      case "session/execute": {
        const { run_id } = params.run;
        const run = own(run_id, new ConsoleRun(positron, eventsOf(run_id, connection)));
        return run.start(find(params.session_id), params.run);
      }
      case "run/interrupt":
        return Promise.resolve(jobs.get(params.run_id)?.interrupt());
      case "ide/plot":
        return currentPlot(positron);
      case "ide/context":
        return ide.context(positron, params.part);
      case "ide/command":
        return ide.command(positron, params.id, params.args);
      default:
        return undefined;
    }
  }

  #report(): void {
    const params = this.describe();
    const report = JSON.stringify(params);
    if (report === this.#lastReport) return;
    this.#lastReport = report;
    this.#connection?.notify({ method: "window/report", params });
  }
}

function eventsOf(run_id: string, connection: Connection): RunEvents {
  return new RunEvents({
    get isCongested() {
      return connection.isCongested;
    },
    send: (event) => connection.notify({ method: "run/event", params: { run_id, event } }),
  });
}

/** The storage folder survives a reload, and two browser tabs on one project get one each. */
function windowId({ storageUri, workspaceState }: vscode.ExtensionContext): string {
  if (storageUri) return createHash("sha256").update(storageUri.fsPath).digest("hex").slice(0, 16);
  const id = workspaceState.get<string>(WINDOW_ID_KEY) ?? randomUUID();
  void workspaceState.update(WINDOW_ID_KEY, id);
  return id;
}
