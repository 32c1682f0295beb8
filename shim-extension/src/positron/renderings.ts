// Every plot of one run. The Plots pane gives only its last, but a kernel may send each rendered.

import type * as vscode from "vscode";

import type { Image } from "../protocol.ts";
import type { RuntimeMessage } from "./api.ts";
import type { RunEvents } from "./run-events.ts";
import type { Session } from "./session.ts";

export class Renderings implements vscode.Disposable {
  readonly #events: RunEvents;
  readonly #listener: vscode.Disposable | undefined;
  /** Held back, because the pane may have it too, as the user sees it. */
  #last: { display_id: string | undefined; image: Image } | undefined;

  /** Make it just before the code is sent. */
  constructor(session: Session, events: RunEvents, isOurs: () => boolean) {
    this.#events = events;
    this.#listener = session.source.onDidReceiveRuntimeMessage?.((message) => {
      if (isOurs()) this.#overhear(message);
    });
  }

  get last(): Image | undefined {
    return this.#last?.image;
  }

  dispose(): void {
    this.#listener?.dispose();
  }

  #overhear({ type, comm_id: display_id, data }: RuntimeMessage): void {
    const rendering = data?.pre_render ?? data?.params?.pre_render;
    if (!type.startsWith("comm_") || !rendering?.data) return;
    if (this.#last && this.#last.display_id !== display_id) {
      this.#events.add({ kind: "plot", ...this.#last });
    }
    const image = { mime_type: rendering.mime_type ?? "image/png", data: rendering.data };
    this.#last = { display_id, image };
  }
}
