import * as vscode from "vscode";

import type { Link } from "../link/link.ts";
import type { Decision, PendingRelease } from "../protocol.ts";
import { messageOf } from "../refusal.ts";
import { concernsWindow } from "./approvals.ts";
import { perform, tell } from "./messages.ts";
import { releasePage } from "./release-page.ts";

/** For the status bar item, since the user may close the page without an answer. */
export const REVIEW_OUTPUT_COMMAND = "positronCodexMcp.reviewOutput";

const DECISIONS: Record<string, Decision> = { Release: "allow", Withhold: "deny" };

/** Shows private output on a page with the buttons, so nobody releases what was never drawn. */
export class Releases implements vscode.Disposable {
  readonly #link: Link;
  readonly #windowId: string;
  readonly #subscriptions: vscode.Disposable[];
  /** By id, for as long as the output waits. A page that was closed leaves no panel. */
  readonly #shown = new Map<string, vscode.WebviewPanel | undefined>();

  constructor(link: Link, windowId: string) {
    this.#link = link;
    this.#windowId = windowId;
    this.#subscriptions = [
      link.onDidChange(() => this.#follow()),
      vscode.commands.registerCommand(REVIEW_OUTPUT_COMMAND, () => this.#reviewOldest()),
    ];
  }

  dispose(): void {
    for (const part of [...this.#subscriptions, ...this.#shown.values()]) part?.dispose();
  }

  #follow(): void {
    const { snapshot } = this.#link;
    // An older app has no such list.
    const waiting = snapshot?.releases ?? [];
    for (const [id, panel] of this.#shown) {
      if (waiting.some((request) => request.id === id)) continue;
      this.#shown.delete(id);
      panel?.dispose();
    }
    for (const request of waiting) {
      const isOurs = snapshot && concernsWindow(this.#windowId, request.session_id, snapshot);
      if (isOurs && !this.#shown.has(request.id)) void this.#show(request);
    }
  }

  #reviewOldest(): void {
    const [request] = this.#link.snapshot?.releases ?? [];
    const panel = request && this.#shown.get(request.id);
    if (panel) panel.reveal();
    else if (request) void this.#show(request);
  }

  async #show(request: PendingRelease): Promise<void> {
    const { id } = request;
    this.#shown.set(id, undefined);
    try {
      const page = releasePage(request, await this.#link.heldOutput(id));
      if (this.#shown.has(id) && !this.#shown.get(id)) this.#shown.set(id, this.#open(id, page));
    } catch (error) {
      if (!this.#shown.has(id)) return;
      const advice = `Run: positron-codex approve ${id}`;
      void tell("Error", `Cannot show the output that waits. ${messageOf(error)} ${advice}`);
    }
  }

  #open(id: string, page: string): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      "positronCodexMcp.release",
      "Release Output?",
      { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
      { enableScripts: true, enableFindWidget: true, localResourceRoots: [] },
    );
    panel.webview.onDidReceiveMessage((label: string) => {
      const decision = DECISIONS[label];
      if (decision) void perform(this.#link, { command: "answer", id, decision });
    });
    panel.onDidDispose(() => this.#shown.has(id) && this.#shown.set(id, undefined));
    panel.webview.html = page;
    return panel;
  }
}
