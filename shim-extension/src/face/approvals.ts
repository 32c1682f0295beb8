import * as vscode from "vscode";

import type { Link } from "../link/link.ts";
import type { Action, Decision, PendingApproval, SessionInfo, Snapshot } from "../protocol.ts";
import { perform, tell } from "./messages.ts";

/** For the status bar item, since a notification slides away after a while. */
export const REVIEW_COMMAND = "positronCodexMcp.review";

const SCHEME = "positron-codex-request";
const EXTENSIONS: Record<string, string> = { r: "R", python: "py" };
const DECISIONS: Record<string, Decision> = {
  Allow: "allow",
  "Allow for 15 Minutes": "allow_for15_minutes",
  Deny: "deny",
};

/** Asks the user about each held request, with its whole code in a read-only editor. */
export class Approvals implements vscode.Disposable {
  readonly #link: Link;
  readonly #windowId: string;
  readonly #subscriptions: vscode.Disposable[];
  /** An entry lives only as long as its request, on one connection, so no answer can go astray. */
  readonly #shown = new Map<string, { request: PendingApproval; uri: vscode.Uri }>();
  #serial = 0;

  constructor(link: Link, windowId: string) {
    this.#link = link;
    this.#windowId = windowId;
    this.#subscriptions = [
      link.onDidChange(() => this.#follow()),
      vscode.commands.registerCommand(REVIEW_COMMAND, () => this.#reviewOldest()),
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        provideTextDocumentContent: (uri) =>
          [...this.#shown.values()].find((shown) => shown.uri.query === uri.query)?.request.action
            .code ?? "This request is no longer waiting.",
      }),
    ];
  }

  dispose(): void {
    for (const subscription of this.#subscriptions) subscription.dispose();
  }

  #follow(): void {
    const { snapshot } = this.#link;
    for (const [id, { uri }] of this.#shown) {
      if (snapshot?.pending.some((request) => request.id === id)) continue;
      this.#shown.delete(id);
      closeEditors(uri);
    }
    for (const request of snapshot?.pending ?? []) {
      const { action } = request;
      const isOurs =
        "window" in action
          ? action.window.window_id === this.#windowId
          : snapshot && concernsWindow(this.#windowId, sessionOf(action)?.session_id, snapshot);
      if (isOurs && !this.#shown.has(request.id)) void this.#ask(request);
    }
  }

  #reviewOldest(): void {
    const [request] = this.#link.snapshot?.pending ?? [];
    if (request) void this.#ask(request);
  }

  async #ask(request: PendingApproval): Promise<void> {
    const { id, action } = request;
    const shown = this.#shown.get(id) ?? { request, uri: this.#uriFor(request) };
    this.#shown.set(id, shown);
    const beside = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true, preview: false };
    try {
      await vscode.window.showTextDocument(shown.uri, beside);
    } catch {
      void tell("Error", `Cannot show an agent's request. Run: positron-codex approve ${id}`);
      return;
    }
    if (this.#shown.get(id) !== shown) return closeEditors(shown.uri);

    // The length gives away code that is pushed out of sight along a line.
    const place = sessionOf(action)?.session_name ?? request.place;
    const lines = action.code.split("\n").length;
    const question =
      `${action.client} wants to use ${action.tool} in ${place}. ` +
      `Read ${lines === 1 ? "the line" : `all ${lines} lines`} in "${shown.uri.path}" first ` +
      `(${action.code.length} characters).`;
    const decision = DECISIONS[(await tell("Warning", question, ...Object.keys(DECISIONS))) ?? ""];
    if (!decision) return;
    if (this.#shown.get(id) === shown)
      await perform(this.#link, { command: "answer", id, decision });
    else void tell("Information", "That request is no longer waiting. Your answer was ignored.");
  }

  /** Unique, because an editor would show the text that it remembers for an address. */
  #uriFor({ id, action }: PendingApproval): vscode.Uri {
    const path = `Request ${id}.${EXTENSIONS[sessionOf(action)?.language ?? ""] ?? "txt"}`;
    return vscode.Uri.from({ scheme: SCHEME, path, query: `${Date.now()}-${++this.#serial}` });
  }
}

/** A kernel outside Positron belongs to no window, so every window asks. */
export function concernsWindow(
  windowId: string,
  sessionId: string | null | undefined,
  { windows }: Snapshot,
): boolean {
  const owner = windows.find(({ sessions }) => sessions.some((it) => it.session_id === sessionId));
  return owner === undefined || owner.window_id === windowId;
}

function sessionOf(action: Action): SessionInfo | undefined {
  return "session" in action ? action.session : undefined;
}

function closeEditors(uri: vscode.Uri): void {
  const showsIt = ({ input }: vscode.Tab) =>
    input instanceof vscode.TabInputText && input.uri.toString() === uri.toString();
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter(showsIt);
  void vscode.window.tabGroups.close(tabs, /* preserveFocus */ true);
}
