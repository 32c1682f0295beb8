import { useLayoutEffect } from "preact/hooks";
import { Buttons, CodeBlock, Send, Text } from "../controls.tsx";
import { sessionName } from "../format.ts";
import type { Decision, PendingApproval, Snapshot } from "../protocol.ts";
import { useIsSettled } from "../requests.ts";
import { Release } from "./release.tsx";

type Props = Pick<Snapshot, "pending" | "releases"> & { onFirst(): void };

export function Approvals({ pending, releases, onFirst }: Props) {
  const ids = [...pending, ...releases].map(({ id }) => id).join();
  const unavailable = !useIsSettled(ids);
  useLayoutEffect(() => void (ids && onFirst()), [ids === ""]);
  const cards = pending.map((approval) => card(approval, unavailable));
  return (
    <div class="approvals" role="log">
      {cards}
      {releases.map((request) => (
        <Release key={request.id} request={request} unavailable={unavailable} />
      ))}
    </div>
  );
}

function card({ id, action, place }: PendingApproval, unavailable: boolean) {
  const { client, tool, code } = action;
  const session = "session" in action ? action.session : undefined;
  const answer = (decision: Decision) => ({ command: "answer", id, decision }) as const;
  const lines = code.trimEnd().split("\n").length;
  const facts = [tool, session?.session_id, session?.workspace, lines > 1 && `${lines} lines`];
  const where = session ? sessionName(session) : place;
  const title = [<bdi>{client}</bdi>, " asks to run this in ", <bdi>{where}</bdi>];
  return (
    <section key={id} class="card approval" aria-label={`Request from ${client}`}>
      <Text title={title} hint={facts.filter(Boolean).join(" · ")} />
      <CodeBlock label="The code that will run" code={code} />
      <Buttons>
        <Send command={answer("deny")}>Deny</Send>
        <Send command={answer("allow_for15_minutes")} unavailable={unavailable}>
          Allow for 15 Minutes
        </Send>
        <Send command={answer("allow")} unavailable={unavailable} class="primary">
          Allow
        </Send>
      </Buttons>
    </section>
  );
}
