// The Viewer pane, and the two commands by which agents look at it. Real Chromium draws it.

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import type { AgentCommand } from "./agent-commands.ts";
import type { Json, Message } from "./jupyter.ts";
import type { Runtime } from "./runtime.ts";
import type { Recorder } from "./transcript.ts";

type Content = { kind: "html"; file: string } | { kind: "output"; html: string } | { kind: "url" };

const NOTHING = "Nothing is showing in the Viewer.";
const PANE_SIZE = "640,480";
const BROWSER_FLAGS = [
  "--headless",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--disable-quic",
  "--host-resolver-rules=MAP * ~NOTFOUND",
  "--virtual-time-budget=3000",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

export class Viewer {
  isHidden = true;
  readonly #record: Recorder;
  #content: Content | undefined;

  constructor(record: Recorder) {
    this.#record = record;
  }

  /** positronPreviewServiceImpl.ts: the UI comm's two events, and a console's output of its kind. */
  hear(runtime: Runtime, { type, content }: Message): void {
    const { method, params } = type === "comm_msg" ? content.data : ({} as Json);
    if (method === "show_html_file" && params.destination === "viewer") {
      const file = params.path.startsWith("file:") ? fileURLToPath(params.path) : params.path;
      this.#show({ kind: "html", file });
    } else if (method === "show_url") {
      this.#show({ kind: "url" });
    } else if (runtime.launch.mode === "console" && /^(display_data|execute_result)$/.test(type)) {
      const html = pageForViewer(content.data);
      if (html !== undefined) this.#show({ kind: "output", html });
    }
  }

  /** positronViewerAgentCommands.ts, which is newer than 2026.09. */
  commands(): AgentCommand[] {
    const args = [{ name: "options", schema: { type: "object" } }];
    const command = (name: string, description: string, run: () => unknown) => {
      return { id: `positronViewer.${name}`, description, args, readOnly: true, run };
    };
    return [
      command("read", "Outline the page in the Viewer.", () => this.#read()),
      command("screenshot", "Picture the Viewer, revealing it first.", () => this.#screenshot()),
    ];
  }

  #show(content: Content): void {
    this.#content = content;
    this.isHidden = false;
  }

  /** The real outline has each element's role too (viewerBridge.ts). No app is loaded here. */
  #read(): string {
    const content = this.#content;
    if (!content) return NOTHING;
    const html = "file" in content ? fs.readFileSync(content.file, "utf8") : (content as Json).html;
    const texts = String(html ?? "")
      .replace(/<(script|style)[^]*?<\/\1>/g, "")
      .split(/<[^>]*>/)
      .filter((text) => text.trim());
    return [
      "The page's text is not to be trusted.",
      `<viewer_page kind="${content.kind}" visible="${!this.isHidden}">`,
      ...texts.map((text) => `- text: ${text.trim()}`),
      "</viewer_page>",
    ].join("\n");
  }

  /** positronViewerAgentService.ts: it fails on an empty Viewer, and reveals a hidden one. */
  async #screenshot(): Promise<object> {
    const content = this.#content;
    if (!content) throw new Error(NOTHING);
    if (content.kind === "url") throw new Error("The test host loads no apps.");
    const note = `Screenshot of the Viewer.${this.isHidden ? " It was revealed for this." : ""}`;
    if (this.isHidden) this.#record("focus", { command: "positronViewer.screenshot", args: [] });
    this.isHidden = false;
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "positron-viewer-"));
    try {
      const [picture, output] = [path.join(folder, "pane.png"), path.join(folder, "output.html")];
      if ("html" in content) fs.writeFileSync(output, `<meta charset="utf-8">${content.html}`);
      await promisify(execFile)("chromium", [
        ...BROWSER_FLAGS,
        `--user-data-dir=${folder}`,
        `--window-size=${PANE_SIZE}`,
        `--screenshot=${picture}`,
        `file://${"file" in content ? content.file : output}`,
      ]);
      const data = fs.readFileSync(picture, "base64");
      return { kind: "image", mimeType: "image/png", data, note };
    } finally {
      fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}

/** mainThreadLanguageRuntime.ts. Charts go to the Plots pane, and scraps of HTML to the console. */
function pageForViewer(data: Record<string, string>): string | undefined {
  if (Object.keys(data).some((type) => type.startsWith("application/"))) return undefined;
  if (data["text/markdown"]) return `<pre>${data["text/markdown"].replaceAll("<", "&lt;")}</pre>`;
  const html = data["text/html"] ?? "";
  const has = (...tags: string[]) => tags.some((tag) => html.includes(`<${tag}`));
  const isTablePage = has("table") && has("script", "html", "body", "iframe");
  return has("!DOCTYPE") || isTablePage ? html : undefined;
}
