import * as vscode from "vscode";

import type { Foreground } from "../protocol.ts";
import { Refusal } from "../refusal.ts";
import type { Positron, RuntimeSession } from "./api.ts";
import { learnDirectory } from "./directory.ts";
import { sessionBusy } from "./failures.ts";
import { Session } from "./session.ts";

/** The window's sessions, kept current by Positron's events. */
export class Sessions implements vscode.Disposable {
  foregroundId: string | undefined;

  readonly #changed = new vscode.EventEmitter<void>();
  /** Fires at once for each change of state, so that the app never misses a restart. */
  readonly onDidChange = this.#changed.event;

  readonly #positron: Positron;
  readonly #known = new Map<string, Session>();
  readonly #subscriptions: vscode.Disposable[];
  #disposed = false;

  constructor(positron: Positron) {
    this.#positron = positron;
    // Positron has no event for a new session; these two are the first signs of one.
    this.#subscriptions = [
      positron.runtime.onDidChangeForegroundSession(() => void this.refresh()),
      positron.runtime.onDidExecuteCode(({ sessionId, code }) => {
        if (sessionId && !this.#known.has(sessionId)) void this.refresh();
        // Code for a session that Positron does not name could be for any.
        for (const session of this.all) {
          if ((sessionId ?? session.id) === session.id) session.noteRun(code ?? "");
        }
      }),
    ];
  }

  get all(): Session[] {
    return [...this.#known.values()];
  }

  /** Asks afresh, because Positron announces a new foreground session a second late. */
  async refresh(): Promise<void> {
    const { runtime } = this.#positron;
    const [active, foreground] = await Promise.all([
      runtime.getActiveSessions().then(undefined, () => undefined),
      runtime.getForegroundSession().then(undefined, () => undefined),
    ]);
    if (this.#disposed) return;
    const listed = [...(active ?? []), ...(foreground ? [foreground] : [])];
    const current = new Set(listed.map((source) => this.#track(source)));
    for (const session of this.all) {
      if (active && !current.has(session)) this.#forget(session);
    }
    this.foregroundId = foreground?.metadata.sessionId;
    await Promise.all(this.all.map((session) => session.refresh()));
    await Promise.all(this.all.map((session) => learnDirectory(this.#positron, session)));
    this.#changed.fire();
  }

  /** Given an id that it does not know, Positron would pick or start another session. */
  async require(id: string): Promise<Session> {
    const source = await this.#positron.runtime.getSession(id);
    if (source) return this.#track(source);
    void this.refresh();
    const advice = `Positron has no session \`${id}\` any more. Call positron_session to list them.`;
    throw new Refusal("SESSION_NOT_FOUND", advice);
  }

  /** The app has checked this too, but the user goes on working while our process is held up. */
  async requireInFront(wanted: Foreground | null | undefined): Promise<void> {
    if (!wanted) return;
    const source = await this.#positron.runtime.getForegroundSession();
    if (source?.metadata.sessionId !== wanted.session_id) {
      const advice = "The user has just switched sessions, so the command was not run. Ask them.";
      throw new Refusal("INVALID_ARGUMENT", advice);
    }
    if (wanted.must_be_idle && this.#track(source).state === "busy") throw sessionBusy();
  }

  dispose(): void {
    this.#disposed = true;
    for (const part of [...this.#subscriptions, ...this.all, this.#changed]) part.dispose();
  }

  #track(source: RuntimeSession): Session {
    const known = this.#known.get(source.metadata.sessionId);
    if (known?.source === source) return known;
    if (known) this.#forget(known);
    const session = new Session(source);
    this.#known.set(session.id, session);
    session.onDidChangeState(() => {
      if (!this.#known.has(session.id)) return;
      this.#changed.fire();
      if (session.state === "exited") void this.refresh();
    });
    return session;
  }

  #forget(session: Session): void {
    this.#known.delete(session.id);
    session.remove();
  }
}
