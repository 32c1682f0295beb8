// A session's rich output. No API hands it out, so it is overheard on its way to the panes.

import * as fs from "node:fs";
import { fileURLToPath } from "node:url";
import * as vscode from "vscode";

import { DISPLAY_BYTES } from "../protocol.ts";
import type { Display, NewestDisplay } from "../protocol.ts";
import type { RuntimeMessage, RuntimeSession } from "./api.ts";
import { goesToViewer, hasImage, isRich, isRichValue } from "./formats.ts";

interface ShowParams {
  path?: string;
  url?: string;
  destination?: string;
  is_plot?: boolean;
}

const TOO_LARGE = { "text/plain": "[It is too large to be read. Show less data in it.]" };

/** A window has one Viewer for all its sessions. */
let inViewer: WeakRef<Display> | undefined;

export class RichOutput implements vscode.Disposable {
  readonly #displayed = new vscode.EventEmitter<Display>();
  readonly onDidDisplay = this.#displayed.event;
  readonly #listener: vscode.Disposable | undefined;
  readonly #isConsole: boolean;
  #newest: Display | undefined;
  #hasNewerPlot = false;

  constructor(source: RuntimeSession) {
    this.#isConsole = source.metadata.sessionMode === "console";
    this.#listener = source.onDidReceiveRuntimeMessage?.((message) => this.#overhear(message));
  }

  newest(): NewestDisplay | null {
    const display = this.#newest;
    if (!display) return null;
    const is_in_viewer = inViewer?.deref() === display;
    return { display, has_newer_plot: this.#hasNewerPlot, is_in_viewer };
  }

  notePlot(): void {
    this.#hasNewerPlot = true;
  }

  dispose(): void {
    this.#listener?.dispose();
    this.#displayed.dispose();
  }

  #overhear({ type, data, output_id }: RuntimeMessage): void {
    if (!data) return;
    if (type === "comm_data") return this.#overhearEvent(data.method, data.params as ShowParams);
    if (!["output", "update_output", "result"].includes(type)) return;
    if (hasImage(data)) return this.notePlot();
    if (!(type === "result" ? isRichValue(data) : isRich(data))) return;
    const fits = Buffer.byteLength(JSON.stringify(data)) <= DISPLAY_BYTES;
    const display = { data: fits ? (data as Display["data"]) : TOO_LARGE, display_id: output_id };
    this.#show(display, this.#isConsole && goesToViewer(data));
  }

  #overhearEvent(method: string | undefined, params: ShowParams | undefined): void {
    if (method === "show_url" && params?.url) {
      this.#show({ data: {}, location: params.url }, true);
    } else if (method === "show_html_file" && params?.path) {
      const isForViewer = !params.is_plot && (params.destination ?? "viewer") === "viewer";
      this.#show(pageAt(params.path), isForViewer);
    }
  }

  #show(display: Display, isInViewer: boolean): void {
    this.#newest = display;
    this.#hasNewerPlot = false;
    if (isInViewer) inViewer = new WeakRef(display);
    this.#displayed.fire(display);
  }
}

/** Read at once, to keep its place among the run's output. Python names it by its URL. */
function pageAt(path: string): Display {
  try {
    const location = path.startsWith("file://") ? fileURLToPath(path) : path;
    const about = fs.statSync(location);
    if (!about.isFile() || !/\.html?$/i.test(location)) return { data: {}, location };
    if (about.size > DISPLAY_BYTES) return { data: {}, location };
    return { data: { "text/html": fs.readFileSync(location, "utf8") }, location };
  } catch {
    return { data: {}, location: path };
  }
}
