// Finding and starting the app's programs.

import { spawn } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";

import { copyFolder, copyPrograms, isCopy } from "./bundled.ts";
import { readAddress } from "./home.ts";

export interface Launch {
  program: string;
  args: string[];
}

/** The ways to start the app, best first: the tray where it could be seen, then `serve`. */
export async function launches(extensionFolder: string, isRemote: boolean): Promise<Launch[]> {
  const wantsTray = !isRemote && hasDisplay();
  const tray = wantsTray ? findInstalled("positron-codex-tray") : undefined;
  let serve = findInstalled("positron-codex");
  if (!serve) {
    await copyPrograms(extensionFolder);
    serve = [programIn(copyFolder(), "positron-codex")].find(isFile);
  }
  return [
    ...(tray ? [{ program: tray, args: ["--automatic"] }] : []),
    ...(serve ? [{ program: serve, args: ["serve", "--automatic"] }] : []),
  ];
}

/** Resolves, with the reason, only if the program fails to start or ends. */
export function spawnDetached({ program, args }: Launch): Promise<string> {
  return new Promise((resolve) => {
    // The app outlives this window, so it must hold neither its folder nor its pipes.
    const cwd = fs.existsSync(os.homedir()) ? os.homedir() : os.tmpdir();
    // Windows would hide the tray's first window too, and the tray opens no console.
    const windowsHide = args.includes("serve");
    const options = { cwd, env: environment(), detached: true, windowsHide };
    const child = spawn(program, args, { ...options, stdio: "ignore" });
    child.on("error", (error) => resolve(error.message));
    child.on("exit", (code, signal) => resolve(`it ended with ${signal ?? `status ${code}`}`));
    child.unref();
  });
}

/** Never the extension's own copy: an installed app comes first, even if that copy ran last. */
function findInstalled(name: string): string | undefined {
  const lastRan = programIn(path.dirname(readAddress()?.program ?? ""), name);
  const folders = [...(process.env.PATH ?? "").split(path.delimiter), ...usualFolders()];
  return [
    // It may have run from /tmp, as an AppImage does, where anyone can make its folder anew.
    ...[lastRan].filter(isOursOrTheSystems),
    ...folders.map((folder) => programIn(folder, name)),
  ].find((file) => path.isAbsolute(file) && isFile(file) && !isCopy(path.dirname(file)));
}

function programIn(folder: string, name: string): string {
  return path.join(folder, process.platform === "win32" ? `${name}.exe` : name);
}

/** Whether the file and every folder above it belong to the user or to root. */
function isOursOrTheSystems(file: string): boolean {
  if (process.getuid === undefined) return true;
  if (!fs.existsSync(file) || ![0, process.getuid()].includes(fs.lstatSync(file).uid)) return false;
  return file === path.dirname(file) || isOursOrTheSystems(path.dirname(file));
}

/** A window opened from the desktop may have a short `PATH`. */
function usualFolders(): string[] {
  const home = os.homedir();
  const cargo = path.join(home, ".cargo", "bin");
  if (process.platform === "win32") {
    const { LOCALAPPDATA = "", ProgramFiles = "" } = process.env;
    const parents = [path.join(LOCALAPPDATA, "Programs"), LOCALAPPDATA, ProgramFiles];
    return [...parents.map((parent) => path.join(parent, "positron-codex")), cargo];
  }
  const bundle = "Applications/positron-codex.app/Contents/MacOS";
  const bundles = process.platform === "darwin" ? [`/${bundle}`, path.join(home, bundle)] : [];
  return [...bundles, path.join(home, ".local", "bin"), cargo];
}

function hasDisplay(): boolean {
  const { DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = process.env;
  return process.platform === "linux" ? Boolean(DISPLAY || WAYLAND_DISPLAY) : !SSH_CONNECTION;
}

/** Without what belongs to the editor, which would pass on to the app's kernels. */
function environment(): NodeJS.ProcessEnv {
  const entries = Object.entries(process.env);
  return Object.fromEntries(entries.filter(([name]) => !/^(VSCODE|ELECTRON)_/.test(name)));
}

function isFile(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}
