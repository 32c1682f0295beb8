import * as vscode from "vscode";

import { Approvals } from "./face/approvals.ts";
import { register, serverCommands, UNDO_COMMAND } from "./face/commands.ts";
import { diagnostics } from "./face/diagnostics.ts";
import { perform, tell, tellOnce } from "./face/messages.ts";
import { showNotices } from "./face/notices.ts";
import { isOriginalInstalled, offerToUninstallOriginal } from "./face/original.ts";
import { Releases } from "./face/releases.ts";
import { scriptCommands } from "./face/script.ts";
import { passOnSettings } from "./face/settings.ts";
import { showStatus } from "./face/status.ts";
import { Launcher } from "./link/launcher.ts";
import { Link } from "./link/link.ts";
import { acquirePositron } from "./positron/api.ts";
import type { Positron } from "./positron/api.ts";
import { Window } from "./window.ts";

const NEEDS_POSITRON = "Positron Codex works only in Positron. It does nothing in this editor.";

interface Manifest {
  version: string;
  contributes: { commands: { command: string }[] };
}

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Positron Codex", { log: true });
  const positron = acquirePositron();
  const parts = positron ? start(positron, context, log) : stayQuiet(context, log);
  context.subscriptions.push(...parts, log);
}

function start(positron: Positron, context: vscode.ExtensionContext, log: vscode.LogOutputChannel) {
  const { version } = context.extension.packageJSON as Manifest;
  log.info(`Positron Codex ${version} in Positron ${positron.version}.`);
  const window = new Window(positron, context);
  const link = new Link(version, window, log);
  const launcher = new Launcher(link, context.extensionPath, log);
  const parts = [
    link,
    launcher,
    window,
    new Approvals(link, window.id),
    new Releases(link, window.id),
    showNotices(link),
    ...showStatus(link, launcher),
    ...register({ [UNDO_COMMAND]: () => undoInForeground(link, window) }),
    ...register(scriptCommands(link, window)),
    launcher.onDidFail((problem) => tellOnce(context, "startProblem", problem)),
    // In case the file system never told us that the app has started.
    vscode.window.onDidChangeWindowState(({ focused }) => focused && link.connect()),
  ];
  link.connect();

  // Registering an id twice throws, and would break whichever extension came second.
  if (isOriginalInstalled()) {
    void offerToUninstallOriginal();
    return parts;
  }
  const diagnose = async () => {
    await window.sessions.refresh();
    log.info(diagnostics(version, window.describe(), link, launcher));
    log.show();
  };
  return [...parts, ...register(serverCommands(link, launcher, diagnose)), ...passOnSettings(link)];
}

/** The app's last change may be in another window, where this user is not looking. */
async function undoInForeground(link: Link, window: Window): Promise<void> {
  await window.sessions.refresh();
  const session_id = window.sessions.foregroundId;
  if (session_id) await perform(link, { command: "undo", run_id: null, session_id });
  else await tell("Warning", "This window has no session, so there is nothing to undo.");
}

function stayQuiet(context: vscode.ExtensionContext, log: vscode.LogOutputChannel) {
  log.info(NEEDS_POSITRON);
  tellOnce(context, "needsPositron", NEEDS_POSITRON);
  if (isOriginalInstalled()) return [];
  const { commands } = (context.extension.packageJSON as Manifest).contributes;
  const explain = () => void tell("Warning", NEEDS_POSITRON);
  return register(Object.fromEntries(commands.map(({ command }) => [command, explain])));
}
