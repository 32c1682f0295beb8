// The commands that Positron offers to agents. Listing and running follow
// agentAllowedCommandsService.ts. Ids, arguments and preconditions follow the guides in
// extensions/positron-skills/templates/positron-commands/references, each named below.

import type { Ide } from "./ide.ts";
import type { Json, Language } from "./jupyter.ts";

export interface AgentCommand {
  id: string;
  description?: string;
  args?: { name: string; required?: boolean; schema?: object }[];
  readOnly?: boolean;
  precondition?: { text: string; holds(): unknown };
  run?(...args: Json[]): unknown;
}

const RUNTIME = "workbench.action.language.runtime";
const LANGUAGES: Language[] = ["r", "python"];
const PANES = {
  Console: "workbench.panel.positronConsole.focus",
  Help: "workbench.panel.positronHelp.focus",
  Packages: "workbench.view.positronPackages.view.focus",
  Plots: "workbench.panel.positronPlots.focus",
  Variables: "positronVariables.focus",
};

const text = (name: string, required = true) => ({ name, required, schema: { type: "string" } });

export class AgentCommands {
  readonly #ide: Ide;
  readonly #known = new Map<string, AgentCommand>();
  #held: PromiseWithResolvers<undefined> | undefined;
  #isInstalling = false;

  constructor(ide: Ide) {
    this.#ide = ide;
    this.add(...sessionCommands(ide), ...this.#packageCommands(), ...viewCommands(ide));
  }

  add(...commands: AgentCommand[]): void {
    for (const command of commands) this.#known.set(command.id, command);
  }

  offer(commands: Json[]): void {
    this.add(...commands.map(({ result, ...command }) => ({ ...command, run: () => result })));
  }

  list(options?: { includeDisabled?: boolean }): object[] {
    const listed = [...this.#known.values()].filter(
      ({ precondition }) => options?.includeDisabled || !precondition || precondition.holds(),
    );
    return listed.map(({ id, description, args, readOnly }) => {
      return { id, description, args, readOnly, source: { type: "builtin" } };
    });
  }

  /** It does not ask whether agents are meant to run the command. */
  async validateAndRun(id: string, args: Json[] = []): Promise<object> {
    const precondition = this.#known.get(id)?.precondition;
    if (precondition && !precondition.holds()) {
      return { ok: false, reason: "disabled", precondition: precondition.text };
    }
    try {
      return { ok: true, result: await this.run(id, args) };
    } catch (error) {
      return { ok: false, reason: "error", message: (error as Error).message };
    }
  }

  run(id: string, args: Json[]): unknown {
    const kind = id.endsWith(".focus") ? "focus" : "ide_command";
    this.#ide.options.record(kind, { command: id, args });
    return this.#known.get(id)?.run?.(...args);
  }

  holdPackages(): void {
    this.#held = Promise.withResolvers();
  }

  releasePackages(): void {
    this.#held?.resolve(undefined);
  }

  /** packages.md. The host reaches no repository, so its sessions have no package manager. */
  #packageCommands(): AgentCommand[] {
    const precondition = {
      text: "positronPackagesHasActiveSession && !positronPackagesIsBusy",
      holds: () => this.#ide.foreground && !this.#isInstalling,
    };
    const run = async (name?: string) => {
      this.#isInstalling = true;
      await this.#held?.promise;
      this.#isInstalling = false;
      return name && { name };
    };
    const operation = (name: string, description: string, args?: AgentCommand["args"]) => {
      return { id: `positronPackages.${name}`, description, args, precondition, run };
    };
    const which = [text("name"), text("version")];
    return [
      {
        id: "positronPackages.getPackages",
        description: "List the packages of the foreground session.",
        readOnly: true,
        run: () => ({
          available: false,
          reason: this.#ide.foreground ? "unsupported" : "no-session",
        }),
      },
      operation("installPackage", "Install a package.", which),
      operation("updatePackage", "Move a package to another version.", which),
      operation("updateAllPackages", "Update every package."),
      operation("refreshPackages", "Refresh the Packages pane."),
    ];
  }
}

/** sessions.md, interpreters.md and troubleshooting.md. None of them names its session. */
function sessionCommands(ide: Ide): AgentCommand[] {
  const runtimeId = (language: Language) => `test-host-${language}`;
  // With no argument Positron opens a picker, which nobody answers here.
  const picker = () => new Promise(() => undefined);
  return [
    {
      id: `${RUNTIME}.getRegisteredRuntimes`,
      description: "List the interpreters that a session can be started for.",
      args: [text("languageId", false)],
      readOnly: true,
      run: (wanted) =>
        LANGUAGES.filter((language) => (wanted ?? language) === language).map((languageId) => {
          return { runtimeId: runtimeId(languageId), languageId };
        }),
    },
    {
      id: `${RUNTIME}.getActiveSessions`,
      description: "List the sessions that are running.",
      readOnly: true,
      run: () =>
        ide.consoles.map((console) => ({
          sessionId: console.runtime.id,
          sessionMode: console.runtime.launch.mode,
          foreground: console === ide.foreground,
        })),
    },
    {
      id: `${RUNTIME}.selectSession`,
      description: "Bring a console session to the foreground.",
      args: [text("sessionId", false)],
      run: (id) => {
        if (id === undefined) return picker();
        if (!ide.find(id)) throw new Error(`No such session: ${id}`);
        ide.bringForward(ide.find(id));
        return { selected: true };
      },
    },
    {
      id: "positron.languageRuntime.startNewAgentConsoleSession",
      description: "Start a new console session.",
      args: [text("runtimeId", false)],
      run: async (id) => {
        if (id === undefined) return picker();
        const language = LANGUAGES.find((candidate) => runtimeId(candidate) === id);
        if (!language) throw new Error(`No such runtime: ${id}`);
        const runtime = ide.open(language, "console");
        await runtime.started;
        return { started: true, sessionId: runtime.id };
      },
    },
    {
      id: `${RUNTIME}.restartActiveSession`,
      description: "Restart the active session.",
      run: () => ide.foreground?.runtime.restart(),
    },
    {
      id: "workbench.action.languageRuntime.interrupt",
      description: "Interrupt the active session.",
      run: () => ide.foreground?.interrupt(),
    },
    {
      id: "positron.help.lookupHelpTopic",
      description: "Show a topic in the Help pane.",
      args: [text("topic")],
      run: (topic) => ({ found: Boolean(ide.foreground), topic }),
    },
  ];
}

/** ui.md. Showing the Variables view makes its providers anew (positronVariablesService.ts). */
function viewCommands(ide: Ide): AgentCommand[] {
  const focusing = Object.entries(PANES).map(([pane, id]) => ({
    id,
    description: `Focus on ${pane} View`,
    args: [{ name: "focusOptions", required: true, schema: { type: "object" } }],
    run: () => void (ide.isVariablesViewHidden &&= pane !== "Variables"),
  }));
  return [
    ...focusing,
    {
      id: "workbench.action.positronConsole.clearConsole",
      description: "Clear the active console.",
      run: () => void ide.foreground?.history.splice(0),
    },
    {
      id: "workbench.action.positronDataExplorer.collapseSummary",
      description: "Collapse the column summary of the active Data Explorer.",
      precondition: { text: "positronDataExplorerIsActiveEditor", holds: () => ide.dataExplorer },
    },
  ];
}
