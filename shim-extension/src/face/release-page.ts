// The page that shows private output. All that comes from the session or the agent is text in it.

import { randomUUID } from "node:crypto";

import type { HeldOutput, PendingRelease } from "../protocol.ts";

/** Release rests this long, so a click meant for what was here before cannot land on it. */
const SETTLE_MS = 700;

const STYLE = `
  body { max-width: 900px; padding: 0 20px 20px; }
  h1 { margin: 16px 0 4px; font-size: 1.3em; }
  p, summary { margin: 12px 0 4px; color: var(--vscode-descriptionForeground); overflow-wrap: anywhere; }
  pre { margin: 0; padding: 8px 10px; white-space: pre-wrap; overflow-wrap: anywhere;
    font-family: var(--vscode-editor-font-family); font-size: 12px;
    background: var(--vscode-textCodeBlock-background); border-radius: 4px; }
  img { display: block; max-width: 100%; max-height: none; margin-top: 12px; background: #fff; }
  footer { display: flex; gap: 8px; margin-top: 16px; }
  button { padding: 6px 16px; font: inherit; cursor: pointer; border-radius: 3px;
    border: 1px solid var(--vscode-button-border, transparent);
    color: var(--vscode-button-secondaryForeground);
    background: var(--vscode-button-secondaryBackground); }
  #release { color: var(--vscode-button-foreground); background: var(--vscode-button-background); }
  button:disabled { opacity: 0.5; }`;

const SCRIPT = `
  const editor = acquireVsCodeApi();
  for (const button of document.querySelectorAll("button")) {
    button.onclick = () => editor.postMessage(button.textContent);
  }
  setTimeout(() => (document.getElementById("release").disabled = false), ${SETTLE_MS});`;

/** A button posts its label. They come after the last line of the output. */
export function releasePage(request: PendingRelease, output: HeldOutput): string {
  const { client, tool, place } = request;
  const nonce = randomUUID();
  const ours = `'nonce-${nonce}'`;
  const policy = `default-src 'none'; img-src data:; style-src ${ours}; script-src ${ours}`;
  // A browser drops the first line break after <pre>.
  const block = (text: string) => `<pre>\n${escape(text)}</pre>`;
  const code = output.code && `<summary>The code that ran</summary>${block(output.code)}`;
  const parts = output.parts.map(({ name, text }) => `<p>${escape(name)}</p>${block(text)}`);
  const plots = output.images.map(
    ({ mime_type, data }, index) =>
      `<img alt="Plot ${index + 1}" src="data:${escape(mime_type)};base64,${escape(data)}">`,
  );
  return `<!doctype html>
    <html lang="en">
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <style nonce="${nonce}">${STYLE}</style>
    <h1>Release this output to <bdi>${escape(client)}</bdi>?</h1>
    <p>From ${escape(place ? `${tool} in ${place}` : tool)}. Release sends all that is shown here.</p>
    ${code ? `<details>${code}</details>` : ""}
    ${[...parts, ...plots].join("")}
    <p>With it: ${escape(output.rest)}</p>
    <footer><button id="release" disabled>Release</button><button>Withhold</button></footer>
    <script nonce="${nonce}">${SCRIPT}</script>`;
}

function escape(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
