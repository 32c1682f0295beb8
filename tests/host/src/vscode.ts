// As much of the `vscode` module as the shim uses. What a user would see goes to the transcript.

import * as path from "node:path";

import { Emitter } from "./events.ts";
import type { Ide } from "./ide.ts";
import type { Json } from "./jupyter.ts";
import { WorkspaceEdit } from "./notebooks.ts";
import { Uri } from "./uri.ts";

export interface WindowOptions {
  /** The ids of other extensions that are installed. */
  extensions: string[];
  remoteName: string | undefined;
}

interface Notification {
  buttons: string[];
  answer(label: string | undefined): void;
}

/** The parts of the window that extensions fill. A reload makes a new one. */
export class Workbench {
  readonly module: object;
  readonly commands = new Map<string, (...args: unknown[]) => unknown>();
  readonly #ide: Ide;
  readonly #state = { focused: false };
  readonly #focusChanges = new Emitter<object>();
  readonly #settingChanges = new Emitter<object>();
  readonly #notifications: Notification[] = [];
  readonly #notified = new Emitter();
  readonly #providers = new Map<string, Json>();

  constructor(ide: Ide, options: WindowOptions, defaults: Json) {
    this.#ide = ide;
    const { record } = ide.options;
    this.module = {
      version: "1.103.0",
      EventEmitter: Emitter,
      CancellationTokenSource,
      ThemeColor: String,
      TabInputText,
      StatusBarAlignment: { Left: 1, Right: 2 },
      ViewColumn: { Beside: -2 },
      WorkspaceEdit,
      Uri: {
        file: Uri.file,
        parse: Uri.parse,
        from: toUri,
        joinPath: (base: Json, name: string) => toUri({ path: `${base}/${name}` }),
      },
      env: {
        remoteName: options.remoteName,
        clipboard: { writeText: async (text: string) => record("clipboard", { text }) },
      },
      extensions: { getExtension: (id: string) => options.extensions.includes(id) || undefined },
      commands: this.#commandsApi(),
      window: this.#windowApi(),
      workspace: this.#workspaceApi(defaults),
    };
  }

  setFocus(focused: boolean): void {
    this.#state.focused = focused;
    this.#focusChanges.fire(this.#state);
  }

  changeSetting(key: string, value: unknown): void {
    this.#ide.settings.set(key, value ?? undefined);
    this.#settingChanges.fire({ affectsConfiguration: (part: string) => key.startsWith(part) });
  }

  /** Waits for a notification with this button, and presses it in the newest. */
  async press(label: string): Promise<void> {
    const find = () => this.#notifications.findLastIndex(({ buttons }) => buttons.includes(label));
    await this.#notified.until(() => find() >= 0);
    this.#notifications.splice(find(), 1)[0]?.answer(label);
  }

  closeNotifications(): void {
    for (const notification of this.#notifications.splice(0)) notification.answer(undefined);
  }

  #commandsApi(): object {
    return {
      registerCommand: (id: string, handler: () => unknown) => {
        if (this.commands.has(id)) throw new Error(`command '${id}' already exists`);
        this.commands.set(id, handler);
        return { dispose: () => this.commands.delete(id) };
      },
      executeCommand: async (id: string, ...args: unknown[]) =>
        this.commands.has(id) ? this.commands.get(id)?.(...args) : this.#ide.commands.run(id, args),
    };
  }

  #windowApi(): object {
    const { record } = this.#ide.options;
    const openTabs = new Set<Json>();
    const log = (text: string) => record("log", { text });
    return {
      state: this.#state,
      onDidChangeWindowState: this.#focusChanges.event,
      showInformationMessage: this.#show.bind(this, "info"),
      showWarningMessage: this.#show.bind(this, "warning"),
      showErrorMessage: this.#show.bind(this, "error"),
      createOutputChannel: () => ({
        info: log,
        warn: log,
        show: () => record("log_shown"),
        dispose() {},
      }),
      createStatusBarItem: () => this.#statusBarItem(),
      createWebviewPanel: (_type: string, title: string, place: Json) => this.#panel(title, place),
      showTextDocument: async (uri: Json, options: Json) => {
        if (uri.isUntitled) {
          return record("document", { language: uri.languageId, text: uri.getText() });
        }
        const text = this.#providers.get(uri.scheme).provideTextDocumentContent(uri);
        openTabs.add({ input: new TabInputText(uri) });
        record("document", { path: uri.path, text, takes_focus: !options?.preserveFocus });
      },
      tabGroups: {
        get all() {
          return [{ tabs: [...openTabs] }];
        },
        close: async (tabs: Json[]) => {
          for (const tab of tabs) {
            openTabs.delete(tab);
            record("document_closed", { path: tab.input.uri.path });
          }
        },
      },
    };
  }

  #workspaceApi(defaults: Json): object {
    const { options, settings, notebooks } = this.#ide;
    return {
      name: path.basename(options.workspace),
      workspaceFolders: [{ uri: { fsPath: options.workspace } }],
      get textDocuments() {
        return notebooks.textDocuments;
      },
      openTextDocument: async ({ language, content }: Json) => ({
        isUntitled: true,
        languageId: language,
        getText: () => content,
      }),
      applyEdit: async (edit: WorkspaceEdit) => notebooks.applyEdit(edit),
      onDidChangeWorkspaceFolders: new Emitter().event,
      onDidChangeConfiguration: this.#settingChanges.event,
      getConfiguration: (section: string) => ({
        get: (key: string) =>
          settings.get(`${section}.${key}`) ?? defaults[`${section}.${key}`]?.default,
      }),
      registerTextDocumentContentProvider: (scheme: string, provider: object) => {
        this.#providers.set(scheme, provider);
        return { dispose: () => this.#providers.delete(scheme) };
      },
    };
  }

  #show(level: string, text: string, ...rest: Json[]): Promise<string | undefined> {
    const buttons = rest.filter((item) => typeof item === "string");
    const modal = rest[0]?.modal === true;
    this.#ide.options.record("message", { level, text, buttons, modal });
    return new Promise((answer) => {
      this.#notifications.push({ buttons, answer });
      this.#notified.fire();
    });
  }

  /** It runs no script: a press of one of the page's buttons posts the label. */
  #panel(title: string, { preserveFocus }: Json): object {
    const { record } = this.#ide.options;
    const [messages, closed] = [new Emitter<string | undefined>(), new Emitter()];
    const dispose = () => {
      page.buttons = [];
      record("panel_closed", { title });
      closed.fire();
    };
    const answer = (label?: string) => (label ? messages.fire(label) : dispose());
    const page: Notification = { buttons: [], answer };
    const show = (text: string) => {
      record("panel", { title, text, takes_focus: !preserveFocus });
      page.buttons = [...text.matchAll(/>([^<>]*)<\/button>/g)].map(([, label = ""]) => label);
      this.#notifications.push(page);
      this.#notified.fire();
    };
    const webview = {
      onDidReceiveMessage: messages.event,
      set html(text: string) {
        show(text);
      },
    };
    return { webview, dispose, onDidDispose: closed.event, reveal() {} };
  }

  #statusBarItem(): object {
    let shown = "";
    const item: Json = {
      show: () => {
        const fields = { text: item.text, tooltip: item.tooltip, command: item.command };
        if (shown !== JSON.stringify(fields)) this.#ide.options.record("status", fields);
        shown = JSON.stringify(fields);
      },
      dispose() {},
    };
    return item;
  }
}

class TabInputText {
  readonly uri: object;

  constructor(uri: object) {
    this.uri = uri;
  }
}

class CancellationTokenSource {
  readonly #cancelled = new Emitter();
  readonly token = {
    isCancellationRequested: false,
    onCancellationRequested: this.#cancelled.event,
  };

  cancel(): void {
    this.token.isCancellationRequested = true;
    this.#cancelled.fire();
  }
}

function toUri({ scheme = "file", path, query = "" }: Json): object {
  return { scheme, path, query, toString: () => `${scheme}:${path}?${query}` };
}
