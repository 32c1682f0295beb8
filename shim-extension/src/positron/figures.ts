// The matplotlib figures of one run. Positron's Python kernel renders a figure only when the Plots
// pane asks, which it does for one figure, and only while it is in sight. So we ask the kernel.

import type * as vscode from "vscode";

import type { Image } from "../protocol.ts";
import type { Positron } from "./api.ts";
import { SilentEvaluation } from "./evaluation.ts";
import source from "./figure.py";
import type { RunEvents } from "./run-events.ts";
import type { Session } from "./session.ts";

/** For all figures together, since the user's session is busy meanwhile. */
const DRAWING_MS = 10_000;

export class Figures implements vscode.Disposable {
  readonly #positron: Positron;
  readonly #session: Session;
  readonly #listener: vscode.Disposable;
  /** Their comms, the one that the pane selected last at the end. */
  readonly #ids = new Set<string>();

  constructor(positron: Positron, session: Session, isOurs: () => boolean) {
    this.#positron = positron;
    this.#session = session;
    this.#listener = session.onDidPlot(({ id, rendering }) => {
      if (!id || rendering || session.language !== "python" || !isOurs()) return;
      this.#ids.delete(id);
      this.#ids.add(id);
    });
  }

  /** Call it when the run has ended. It never fails, and gives false if it has no picture. */
  async report(events: RunEvents): Promise<boolean> {
    const deadline = Date.now() + DRAWING_MS;
    const ids = [...this.#ids].reverse();
    const newestFirst: Image[] = [];
    for (const id of ids) {
      const image = Date.now() < deadline && (await this.#picture(id, deadline));
      if (!image) break;
      newestFirst.push(image);
    }
    const [selected, ...earlier] = newestFirst;
    events.leaveOutPlots(Math.max(0, ids.length - 1 - earlier.length));
    for (const image of earlier.reverse()) events.plot(image);
    if (selected) events.add({ kind: "pane_plot", image: selected });
    return selected !== undefined;
  }

  dispose(): void {
    this.#listener.dispose();
  }

  async #picture(id: string, deadline: number): Promise<Image | undefined> {
    const session = this.#session;
    const define = `__import__("builtins").exec(${JSON.stringify(source)}, scope)`;
    const code = `(lambda scope: ${define} or scope["picture"](${JSON.stringify(id)}))({})`;
    // The pane's own rendering is waited for, and the user's code is not.
    while (!session.isRunningCode && Date.now() < deadline) {
      try {
        const answer = await new SilentEvaluation(this.#positron).run(session, code);
        return answer.kind === "value" ? { mime_type: "image/png", data: answer.text } : undefined;
      } catch {
        if (session.state !== "busy") return undefined;
      }
    }
    return undefined;
  }
}
