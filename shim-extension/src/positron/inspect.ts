// What Positron can tell about a session without running code.

import type { HistoryEntry, NativeTableSummary, Running, Variable } from "../protocol.ts";
import { Refusal } from "../refusal.ts";
import { cutMiddle } from "../text.ts";
import { within } from "../waiting.ts";
import type { Positron } from "./api.ts";
import * as failures from "./failures.ts";
import type { Session } from "./session.ts";

const KERNEL_DEADLINE_MS = 20_000;
const MAX_HISTORY_CHARACTERS = 4_000_000;
const MAX_TEXT_CHARACTERS = 250_000;
const MIN_TEXT_CHARACTERS = 200;

export async function variables(
  positron: Positron,
  session: Session,
  accessKeys: string[],
): Promise<Variable[]> {
  const paths = accessKeys.length > 0 ? [accessKeys] : undefined;
  const [found = []] = await askKernel(session, () =>
    positron.runtime.getSessionVariables(session.id, paths),
  );
  // Python describes a leaf as one nameless child.
  return found.filter((child) => child.access_key || child.display_name).map(toVariable);
}

export async function tableSummary(
  positron: Positron,
  session: Session,
  accessKey: string,
): Promise<NativeTableSummary> {
  const [summary] = await askKernel(session, () =>
    positron.runtime.querySessionTables(session.id, [[accessKey]], ["summary_stats"]),
  );
  if (!summary) throw new Refusal("UNSUPPORTED", "Positron gave no summary of this table.");
  return summary;
}

export async function history(
  positron: Positron,
  session: Session,
  maxEntries: number,
): Promise<HistoryEntry[]> {
  try {
    const entries = await positron.runtime.getConsoleHistory(session.id, maxEntries);
    return session.debuggerInputs.mark(fitHistory(entries));
  } catch (error) {
    if (!failures.isHistoryDisabled(error)) throw error;
    throw new Refusal(
      "CONSOLE_HISTORY_DISABLED",
      "The user has turned off Positron's console.historyApiEnabled setting. " +
        "Work without the history, or ask them to turn it on.",
    );
  }
}

/** What is running is as private as the history that it will be part of. */
export async function running(positron: Positron, session: Session): Promise<Running> {
  const history = positron.runtime.getConsoleHistory(session.id, 1);
  return session.overheard.describe(await history.then(() => false, failures.isHistoryDisabled));
}

/** `UNSUPPORTED` sends the app to a probe, which needs no pane and explains a bad name better. */
async function askKernel<T>(session: Session, ask: () => Thenable<T>): Promise<T> {
  await session.requireIdle();
  const late = new Refusal("TIMED_OUT", "The session did not answer in time. Try again later.");
  try {
    return await within(KERNEL_DEADLINE_MS, session.unlessEnded(ask()), () => {
      throw late;
    });
  } catch (error) {
    if (failures.isGivenUp(error)) throw late;
    if (failures.isVariablesViewHidden(error)) {
      throw new Refusal("UNSUPPORTED", "Positron's Variables view is hidden.");
    }
    if (failures.isFromKernel(error)) {
      throw new Refusal("UNSUPPORTED", failures.kernelMessage(error));
    }
    throw error;
  }
}

function toVariable(found: Partial<Variable>): Variable {
  return {
    access_key: found.access_key ?? "",
    display_name: found.display_name ?? "",
    display_type: found.display_type ?? "",
    display_value: cutMiddle(found.display_value ?? "", MAX_TEXT_CHARACTERS),
    type_info: found.type_info ?? "",
    length: toCount(found.length),
    size: toCount(found.size),
    has_children: found.has_children === true,
  };
}

/**
 * Keeps the answer within a link message. The newest entries get the room first, and code has
 * room of its own, so that no output crowds it out.
 */
function fitHistory(entries: HistoryEntry[]): HistoryEntry[] {
  const [fitCode, fit] = [sharingRoom(MAX_HISTORY_CHARACTERS), sharingRoom(MAX_TEXT_CHARACTERS)];
  const fitEntry = ({ input, output, when, error }: HistoryEntry): HistoryEntry => ({
    input: fitCode(input),
    output: fit(output),
    when: toCount(when),
    error:
      error &&
      failures.withFirstFrame({
        name: fit(error.name || "Error"),
        message: fit(error.message),
        traceback: error.traceback?.length ? fit(error.traceback.join("\n")).split("\n") : [],
      }),
  });
  return entries.toReversed().map(fitEntry).reverse();
}

function sharingRoom(longest: number): (text: string | undefined) => string {
  let room = MAX_HISTORY_CHARACTERS;
  return (text) => {
    const kept = cutMiddle(text ?? "", Math.max(MIN_TEXT_CHARACTERS, Math.min(longest, room)));
    room -= kept.length;
    return kept;
  };
}

function toCount(value: number | undefined): number {
  return Math.min(Math.max(Math.trunc(value ?? 0) || 0, 0), Number.MAX_SAFE_INTEGER);
}
