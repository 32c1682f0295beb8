// Opens the code that makes the foreground session's variables, in an unsaved editor.

import * as vscode from "vscode";

import type { Link } from "../link/link.ts";
import { messageOf } from "../refusal.ts";
import type { Window } from "../window.ts";
import type { Handlers } from "./commands.ts";
import { tell } from "./messages.ts";

/** The app gives up on a replay before this. */
const LONGEST_REPLAY_MS = 7 * 3_600_000;

export function scriptCommands(link: Link, window: Window): Handlers {
  return {
    "positronCodexMcp.openScript": () => open(link, window, false),
    "positronCodexMcp.openVerifiedScript": () => open(link, window, true),
  };
}

async function open(link: Link, window: Window, verify: boolean): Promise<void> {
  await window.sessions.refresh();
  const session_id = window.sessions.foregroundId;
  if (!session_id) return void tell("Warning", "This window has no session to make a script of.");
  if (verify) void tell("Information", "Running the session's code again, in a sandbox.");
  try {
    const command = { command: "script", session_id, format: "script", verify } as const;
    const { message, script } = await link.command(command, verify ? LONGEST_REPLAY_MS : undefined);
    if (script) {
      const { language, text: content } = script;
      const document = await vscode.workspace.openTextDocument({ language, content });
      await vscode.window.showTextDocument(document);
    }
    void tell("Information", message);
  } catch (error) {
    void tell("Error", messageOf(error));
  }
}
