// The Plots pane. Positron gives only its selected plot, as last rendered.

import { unescape } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import type * as vscode from "vscode";

import type { Image } from "../protocol.ts";
import { within } from "../waiting.ts";
import type { Positron } from "./api.ts";
import type { Session } from "./session.ts";

const POLL_MS = 20;
/** For a plot that the kernel announced. A hidden pane never renders it. */
const RENDER_MS = 4000;
/** For the pane to catch up with a run of plots. */
const MOMENT_MS = 250;

export async function currentPlot(positron: Positron): Promise<Image | undefined> {
  return fromDataUri(await positron.ai.getCurrentPlotUri());
}

/** Finds the plot that one run left in the pane, and waits only if the run drew one. */
export class PaneWatch implements vscode.Disposable {
  readonly #positron: Positron;
  readonly #before: string | undefined;
  readonly #listener: vscode.Disposable;
  #hasDrawn = false;
  #firstRendering: string | undefined;

  static async begin(positron: Positron, session: Session): Promise<PaneWatch> {
    return new PaneWatch(positron, session, await readPane(positron));
  }

  private constructor(positron: Positron, session: Session, before: string | undefined) {
    this.#positron = positron;
    this.#before = before;
    this.#listener = session.onDidPlot(({ rendering }) => {
      this.#hasDrawn = true;
      this.#firstRendering = rendering;
    });
  }

  /** Call it when the run has ended. It never fails. */
  async newPlot(): Promise<Image | undefined> {
    return this.#hasDrawn ? this.#awaitChange() : undefined;
  }

  dispose(): void {
    this.#listener.dispose();
  }

  async #awaitChange(): Promise<Image | undefined> {
    const start = Date.now();
    for (let hasChanged = false; ; await sleep(POLL_MS)) {
      const uri = await readPane(this.#positron);
      const waited = Date.now() - start;
      hasChanged ||= uri !== this.#before;
      const expected = this.#firstRendering;
      const isNew = expected
        ? uri?.endsWith(expected) || (hasChanged && waited > MOMENT_MS)
        : hasChanged;
      if (uri && isNew) return fromDataUri(uri);
      if (waited > RENDER_MS) return undefined;
    }
  }
}

/** A missing plot never fails a run. */
function readPane(positron: Positron): Promise<string | undefined> {
  const uri = positron.ai.getCurrentPlotUri().then(undefined, () => undefined);
  return within(RENDER_MS, uri, () => undefined);
}

function fromDataUri(uri: string | undefined): Image | undefined {
  const header = uri?.match(/^data:([^;,]+)([^,]*),/);
  if (!uri || !header?.[1]) return undefined;
  const body = uri.slice(header[0].length);
  const isBase64 = header[2]?.endsWith(";base64");
  const data = isBase64 ? body : Buffer.from(unescape(body)).toString("base64");
  return { mime_type: header[1], data };
}
