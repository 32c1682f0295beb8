// The window's notebooks: `positron.notebooks`, their text documents, and what the user does there.

import type { Ide } from "./ide.ts";
import { Ipynb } from "./ipynb.ts";
import type { Json } from "./jupyter.ts";
import type { Cell, NotebookDocument } from "./notebook-document.ts";
import { QuartoDocument } from "./quarto.ts";
import { Uri } from "./uri.ts";

export class Notebooks {
  readonly #ide: Ide;
  /** The last is in front. */
  #open: NotebookDocument[] = [];
  readonly #inJupyterEditor = new WeakSet<NotebookDocument>();

  constructor(ide: Ide) {
    this.#ide = ide;
  }

  /** `null` closes them all, with their kernels. */
  async open(given: Json): Promise<void> {
    if (given === null) return this.#closeAll();
    const { cells, text, editor, kernel, language = kernel ?? "python" } = given;
    const parts = [this.#ide, Uri.parse(given.uri), language] as const;
    const document = cells
      ? new Ipynb(...parts).load(cells)
      : Object.assign(new QuartoDocument(...parts), { text });
    if (editor === "jupyter") this.#inJupyterEditor.add(document);
    this.#open = [...this.#open.filter(({ uri }) => `${uri}` !== `${document.uri}`), document];
    if (!kernel) return;
    const runtime = (document.runtime = this.#ide.open(kernel, "notebook"));
    runtime.handle.metadata.notebookUri = document.uri;
    await runtime.started;
  }

  /** What the user does in the notebook in front. */
  async act({ insert, type, text, run, start, content }: Json): Promise<void> {
    const document = this.#open.at(-1);
    if (!document) throw new Error("No notebook is open.");
    if (insert !== undefined) document.add("code", insert, content);
    if (type !== undefined) document.cell(type).content = content;
    if (text !== undefined) Object.assign(document, { text });
    if (run) await document.run(run);
    if (start !== undefined) {
      void document.run([start]);
      await document.runtime?.messages.next((message) => message.type === "execute_input");
    }
    const cells = document.cells.map((cell) => cell.content);
    this.#ide.options.record("notebook", { cells, text: (document as Json).text });
  }

  /** mainThreadNotebookFeatures.ts. A URI is a string, and each call goes by index. */
  api(): object {
    const at = (uri: string) => {
      const found = this.#served.find((document) => `${document.uri}` === uri);
      if (!found) throw new Error(`No notebook found with URI ${uri}`);
      return found;
    };
    return {
      getContext: async () => this.#context(),
      getCells: async (uri: string) => describe(at(uri)),
      getCellOutputs: async (uri: string, index: number) => [...at(uri).cell(index).outputs],
      runCells: async (uri: string, indexes: number[]) => void (await at(uri).run(indexes)),
      addCell: async (uri: string, type: string, index: number, content: string) => {
        at(uri).add(type, index, content);
        return at(uri).cell(index).id;
      },
      updateCellContent: async (uri: string, index: number, content: string) =>
        at(uri).update(index, content),
      deleteCell: async (uri: string, index: number) => at(uri).delete(index),
    };
  }

  /** Only Quarto documents are text. The host's positions are offsets. */
  get textDocuments(): object[] {
    return this.#quarto.map((document) => ({
      uri: document.uri,
      getText: () => document.text,
      positionAt: (offset: number) => offset,
    }));
  }

  applyEdit({ insertions }: WorkspaceEdit): boolean {
    for (const [uri, offset, text] of insertions) {
      this.#quarto.find((document) => document.uri === uri)?.splice(offset, offset, text);
    }
    return true;
  }

  get #quarto(): QuartoDocument[] {
    return this.#open.filter((document) => document instanceof QuartoDocument);
  }

  /** quartoNotebook.ts: a Quarto document counts only while inline output is on. */
  get #served(): NotebookDocument[] {
    const isInline = this.#ide.settings.get("positron.quarto.inlineOutput.enabled") !== false;
    return this.#open.filter((document) =>
      document instanceof QuartoDocument ? isInline : !this.#inJupyterEditor.has(document),
    );
  }

  /** notebookAgentOperations.ts: with none in front, it falls back on the latest. */
  #context(): object | undefined {
    const front = this.#open.at(-1);
    if (front && this.#inJupyterEditor.has(front)) {
      throw new Error("Reopen the notebook in Positron's own editor.");
    }
    const document = this.#served.at(-1);
    if (!document) return undefined;
    const cells = describe(document);
    return {
      uri: `${document.uri}`,
      kernelLanguage: document.language,
      cellCount: cells.length,
      selectedCells: cells.filter(({ selectionStatus }) => selectionStatus === "active"),
    };
  }

  async #closeAll(): Promise<void> {
    for (const { runtime } of this.#open.splice(0)) {
      const console = this.#ide.find(runtime?.id);
      if (console) await this.#ide.delete(console);
    }
  }
}

export class WorkspaceEdit {
  readonly insertions: [Uri, number, string][] = [];

  insert(uri: Uri, offset: number, text: string): void {
    this.insertions.push([uri, offset, text]);
  }
}

/** notebookAgentOperations.ts: only a code cell tells of its runs. */
function describe({ cells, selected }: NotebookDocument) {
  return cells.map(({ id, type, content, outputs, ...run }: Cell, index) => {
    const selectionStatus = index === selected ? "active" : "unselected";
    const hasOutput = outputs.length > 0;
    return { id, index, type, content, hasOutput, selectionStatus, ...(type === "code" && run) };
  });
}
