// Positron gives no working directory for a console. Its kernel announces one when it changes.

import { within } from "../waiting.ts";
import type { Positron } from "./api.ts";
import { SilentEvaluation } from "./evaluation.ts";
import type { Session } from "./session.ts";

const ANSWER_MS = 1000;
const QUESTIONS: Record<string, string> = {
  r: "base::getwd()",
  python: '__import__("os").getcwd()',
};

/** Asks once, for a session whose first announcement we missed. It never fails. */
export async function learnDirectory(positron: Positron, session: Session): Promise<void> {
  const question = QUESTIONS[session.language];
  if (!question || session.directory || !session.isRunnable || session.isAtDebuggerPrompt) return;
  const ask = async () => {
    const answer = await new SilentEvaluation(positron).run(session, question);
    if (answer.kind === "value") session.directory ??= answer.text;
    await session.requireIdle();
  };
  const asking = () => ask().catch(() => undefined);
  await (session.askingForDirectory ??= within(ANSWER_MS, asking(), () => undefined));
}
