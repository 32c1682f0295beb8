import type * as vscode from "vscode";

import type { Link } from "../link/link.ts";
import type { Notice } from "../protocol.ts";
import { perform, tell } from "./messages.ts";

/** Shows each of the app's notices once, when the app has no tray to show them. */
export function showNotices(link: Link): vscode.Disposable {
  const shown = new Set<string>();
  return link.onDidChange(() => {
    const { snapshot } = link;
    if (!snapshot || snapshot.has_tray) return;
    const keyOf = (notice: Notice) => `${snapshot.pid}/${notice.id}`;
    const notices = snapshot.notices.filter(
      ({ kind }) => kind !== "approval_needed" && kind !== "release_needed",
    );
    const fresh = notices.filter((notice) => !shown.has(keyOf(notice)));
    shown.clear();
    for (const notice of notices) shown.add(keyOf(notice));
    for (const notice of fresh) void show(link, notice, snapshot.pid);
  });
}

async function show(link: Link, notice: Notice, pid: number): Promise<void> {
  const { id, kind, title, body } = notice;
  const level = kind === "first_run" || kind === "port_changed" ? "Information" : "Warning";
  let { buttons } = notice;
  do {
    const pressed = await tell(level, `${title}. ${body}`, ...buttons.map(({ label }) => label));
    const button = buttons.find(({ label }) => label === pressed);
    if (!button) break;
    await perform(link, button.command);
    buttons = buttons.filter((other) => other !== button);
    // A press closes the notification, and the first run needs two things copied.
  } while (
    kind === "first_run" &&
    buttons.some(({ command }) => command.command !== "open_window")
  );
  if (link.snapshot?.pid !== pid) return;
  await link.command({ command: "dismiss_notice", id }).catch(() => undefined);
}
