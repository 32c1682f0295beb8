// The lines of input that begin with a colon. README.md describes them.

import type { Console } from "./console.ts";
import type { ExtensionHost } from "./extension-host.ts";
import type { Ide } from "./ide.ts";
import type { Language, Launch } from "./jupyter.ts";

type Command = (argument: string) => unknown;

export function colonCommands(ide: Ide, host: ExtensionHost): Record<string, Command> {
  const whenListed = () => (host.isConnected ? host.untilListed() : undefined);
  const open = async (language: string, mode: Launch["mode"]) => {
    await ide.open(toLanguage(language), mode).started;
    await whenListed();
  };
  return {
    focus: () => focus(host),
    reload: async () => {
      const wasConnected = host.isConnected;
      host.unload();
      host.load();
      if (wasConnected) await host.untilListed();
    },
    unload: () => host.unload(),
    load: () => host.load(),
    "drop-link": () => host.dropLink(),
    "save-state": () => ide.consoles.forEach((console) => console.closeHistoryEntry()),
    listed: () => host.untilListed(),
    set: (argument) => {
      const [key, json] = splitWord(argument);
      host.workbench.changeSetting(key, JSON.parse(json));
    },
    command: (id) => {
      const command = host.workbench.commands.get(id);
      if (!command) throw new Error(`command '${id}' not found`);
      return command();
    },
    offer: (json) => ide.commands.offer(JSON.parse(json)),
    "hold-packages": () => ide.commands.holdPackages(),
    "release-packages": () => ide.commands.releasePackages(),
    press: (label) => host.workbench.press(label),
    dismiss: () => host.workbench.closeNotifications(),

    type: (json) => ide.type(foreground(ide), JSON.parse(json)),
    start: async (code) => {
      const console = foreground(ide);
      const running = console.runtime.messages.next(({ type }) => type === "execute_input");
      await Promise.race([running, ide.type(console, code)]);
    },
    "half-type": (text) => (foreground(ide).inputLine = text),
    race: (code) => (ide.racingCode = code),
    answer: (text) => foreground(ide).answer(text),
    interrupt: async () => {
      const console = foreground(ide);
      console.interrupt();
      await console.runtime.states.until(() => console.runtime.state !== "interrupting");
    },
    idle: () => {
      const { runtime } = foreground(ide);
      return runtime.states.until(() => runtime.isIdle);
    },
    restart: () => foreground(ide).runtime.restart().then(whenListed),

    console: (language) => open(language, "console"),
    "notebook-session": (language) => open(language, "notebook"),
    foreground: (which) => ide.bringForward(which === "none" ? undefined : nth(ide, which)),
    close: () => ide.delete(foreground(ide)),

    variables: () => foreground(ide).panes.look(),
    "cover-plots": () => (ide.plots.isCovered = true),
    "show-plots": () => (ide.plots.isCovered = false),
    "hide-viewer": () => (ide.viewer.isHidden = true),
    "hide-variables": () => (ide.isVariablesViewHidden = true),
    "show-variables": () => (ide.isVariablesViewHidden = false),
    editor: (json) => (ide.editor = JSON.parse(json)),
    notebook: (json) => ide.notebooks.open(JSON.parse(json)).then(whenListed),
    cells: (json) => ide.notebooks.act(JSON.parse(json)),
    "data-explorer": (json) => (ide.dataExplorer = JSON.parse(json)),
  };
}

/** The user looks at the window and goes back to their agent, so no two hosts hold the focus. */
export function focus({ workbench }: ExtensionHost): void {
  workbench.setFocus(true);
  workbench.setFocus(false);
}

export function foreground(ide: Ide): Console {
  if (!ide.foreground) throw new Error("There is no foreground session.");
  return ide.foreground;
}

export function splitWord(text: string): [string, string] {
  const [word = "", ...rest] = text.split(" ");
  return [word, rest.join(" ")];
}

export function toLanguage(name: string | undefined): Language {
  if (name === "r" || name === "python") return name;
  throw new Error("The language must be r or python.");
}

function nth(ide: Ide, which: string): Console {
  const console = ide.find(which) ?? ide.consoles[Number(which) - 1];
  if (!console) throw new Error(`There is no session ${which}.`);
  return console;
}
