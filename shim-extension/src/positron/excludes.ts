// The files that the user keeps from all AI in Positron.

import picomatch from "picomatch";
import * as vscode from "vscode";

import { Refusal } from "../refusal.ts";

/** As in Positron, a pattern without a slash is for the file's name. */
export function refuseIfExcluded(path: string): void {
  const settings = vscode.workspace.getConfiguration("positron.assistant");
  const slashed = path.replaceAll("\\", "/");
  const matches = (pattern: string) =>
    pattern !== "" &&
    picomatch.isMatch(slashed, pattern, { dot: true, basename: !pattern.includes("/") });
  if (settings.get<string[]>("aiExcludes")?.some(matches)) {
    throw new Refusal(
      "DENIED",
      `${path} is left out, because it matches Positron's setting ` +
        "positron.assistant.aiExcludes. Ask the user for what you need from it.",
    );
  }
}
