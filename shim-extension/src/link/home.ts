// Finds the app's files, by the same rule as the os crate's home.rs.

import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";

import type { Address } from "../protocol.ts";

const ADDRESS_FILE = "link.json";
const QUIT_MARKER = "quit";
const WRITABLE_BY_OTHERS = 0o022;

/** Something that another account could have put in the app's place. */
export class UnsafeLink extends Error {}

/** What belongs to this machine alone, as a home may be shared between hosts. */
export function hostFolder(): string {
  if (process.platform !== "linux") return path.join(homeFolder(), "hosts", "local");
  const label = (os.hostname().split(".")[0] ?? "").toLowerCase();
  return path.join(homeFolder(), "hosts", label.replace(/[^a-z0-9-]/gu, "_"));
}

function homeFolder(): string {
  const { POSITRON_CODEX_HOME, LOCALAPPDATA } = process.env;
  if (POSITRON_CODEX_HOME) return path.resolve(POSITRON_CODEX_HOME);
  switch (process.platform) {
    case "darwin":
      return path.join(os.homedir(), "Library", "Application Support", "positron-codex");
    case "win32":
      return path.join(
        LOCALAPPDATA ?? path.join(os.homedir(), "AppData", "Local"),
        "positron-codex",
      );
    default:
      return path.join(os.homedir(), ".config", "positron-codex");
  }
}

/** Whether a change to this entry of the host folder may mean that the app has started. */
export function isSignOfLife(name: string | null): boolean {
  return name === null || name.startsWith("link.") || name === path.basename(hostFolder());
}

export function userHasQuit(): boolean {
  return fs.existsSync(path.join(hostFolder(), QUIT_MARKER));
}

export function forgetQuit(): void {
  fs.rmSync(path.join(hostFolder(), QUIT_MARKER), { force: true });
}

/** Nothing if the app has never run here. The file names a program, so it must be the user's. */
export function readAddress(): Address | undefined {
  const file = path.join(hostFolder(), ADDRESS_FILE);
  if (!fs.existsSync(file)) return undefined;
  requirePrivateHome();
  requireOwn(file);
  try {
    const found = JSON.parse(fs.readFileSync(file, "utf8")) as Address;
    if (typeof found.address === "string" && typeof found.program === "string") return found;
  } catch {
    // The app writes a new one when it starts.
  }
  return undefined;
}

export function requirePrivateHome(): void {
  for (const folder of [homeFolder(), path.dirname(hostFolder()), hostFolder()]) requireOwn(folder);
}

/** Nobody else must be able to listen there. For a pipe, only the address's secret shows that. */
export function requirePrivateSocket(address: string): void {
  if (process.platform === "win32") {
    if (address.startsWith("\\\\.\\pipe\\")) return;
    throw new UnsafeLink(`${address} is not a pipe on this machine. Restart the app.`);
  }
  requireOwn(path.dirname(address));
  requireOwn(address);
}

function requireOwn(file: string): void {
  if (process.getuid === undefined) return;
  const { uid, mode } = fs.statSync(file);
  if (uid !== process.getuid()) {
    throw new UnsafeLink(`${file} belongs to another account. Remove it and restart the app.`);
  }
  if (mode & WRITABLE_BY_OTHERS) {
    throw new UnsafeLink(
      `Other accounts can write to ${file}. Run chmod go-w on it and restart the app.`,
    );
  }
}
