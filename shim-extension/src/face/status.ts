import * as vscode from "vscode";

import type { Launcher } from "../link/launcher.ts";
import type { Link } from "../link/link.ts";
import type { Status } from "../protocol.ts";
import { REVIEW_COMMAND } from "./approvals.ts";
import { REVIEW_OUTPUT_COMMAND } from "./releases.ts";

const ICONS: Record<Status, string> = {
  stopped: "debug-stop",
  waiting_for_positron: "plug",
  connected: "plug",
  running_code: "sync~spin",
  needs_attention: "warning",
};

/** The status bar item. Its text is ours alone, because `$(name)` in it would become an icon. */
export function showStatus(link: Link, launcher: Launcher): vscode.Disposable[] {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "Positron Codex";
  const draw = () => {
    const { icon, label, tooltip, command } = describe(link, launcher);
    item.text = `$(${icon}) Positron MCP${label ? `: ${label}` : ""}`;
    if (link.snapshot?.settings.private_data) item.text += " $(lock) Private data";
    item.tooltip = tooltip;
    item.command = command;
    const warning = new vscode.ThemeColor("statusBarItem.warningBackground");
    item.backgroundColor = icon === ICONS.needs_attention ? warning : undefined;
    item.show();
  };
  draw();
  return [item, link.onDidChange(draw), launcher.onDidFail(draw)];
}

function describe({ snapshot, problem }: Link, launcher: Launcher) {
  if (!snapshot) {
    const reason = problem ?? launcher.problem;
    return {
      icon: reason ? ICONS.needs_attention : "debug-disconnect",
      label: "unavailable",
      tooltip: reason ?? "The positron-codex app is not running. Click to start it.",
      command: "positronCodexMcp.start",
    };
  }
  const { status, summary, endpoint, pending, releases = [] } = snapshot;
  const icon = ICONS[status] ?? ICONS.connected;
  if (pending.length + releases.length > 0) {
    return {
      icon,
      label: `${pending.length + releases.length} to review`,
      tooltip: summary,
      command: pending.length > 0 ? REVIEW_COMMAND : REVIEW_OUTPUT_COMMAND,
    };
  }
  return {
    icon,
    label: status === "stopped" ? "stopped" : "",
    tooltip: endpoint ? `${summary}\n${endpoint}` : summary,
    command: "positronCodexMcp.showEndpoint",
  };
}
