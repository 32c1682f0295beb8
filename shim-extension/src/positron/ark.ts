// Habits of Ark, Positron's R kernel, that a visible run has to allow for.

import guardConsole from "../../../src-tauri/crates/kernel/src/console_guard.R";
import recordInterrupts from "../../../src-tauri/crates/kernel/src/interrupts.R";
import turnPages from "../../../src-tauri/crates/kernel/src/new_pages.R";
import { within } from "../waiting.ts";
import type { Positron } from "./api.ts";
import { SilentEvaluation } from "./evaluation.ts";
import type { Session } from "./session.ts";

const ROUND_TRIP_MS = 2000;
const BEFORE = inBase(
  `(${guardConsole})(); (${turnPages})(TRUE); (${recordInterrupts})("The code was interrupted.")`,
);
const AFTER = inBase(
  `(${turnPages})(FALSE);` +
    'if (inherits(getOption("interrupt"), "positron_codex")) options(interrupt = NULL);' +
    "guard <- .AutoloadEnv$.positron_codex_console; if (!is.null(guard)) guard$lift()",
);

/**
 * Makes an interrupt stop the whole run, where Ark would go on with the next statement, and keeps
 * text that is not UTF-8 from ending Ark, and plots from waiting at "Hit <Return>".
 */
export async function beforeRun(positron: Positron, session: Session): Promise<void> {
  if (positron.missing.includes("runtime.evaluateCode")) return;
  await new SilentEvaluation(positron).run(session, BEFORE);
}

/**
 * Takes that back, behind any code that the user has queued. The round trip also brings in the
 * run's plots, which Ark announces after it goes idle. It never fails.
 */
export async function afterRun(positron: Positron, session: Session): Promise<void> {
  try {
    if (session.hasLostState || !(await positron.runtime.getSession(session.id))) return;
    const answer = positron.runtime.evaluateCode("r", AFTER, undefined, session.id, "queue");
    const limit = session.isRunningCode ? 0 : ROUND_TRIP_MS;
    await within(limit, session.unlessEnded(answer), () => undefined);
  } catch {
    // The next run takes it back instead.
  }
}

/** Out of reach of the user's own definitions. */
function inBase(code: string): string {
  return `base::local({${code}; ""}, base::new.env(parent = base::baseenv()))`;
}
