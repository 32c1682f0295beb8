import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";
import { Badge, Button, Buttons, Empty, Group, Heading, Send, Text } from "../controls.tsx";
import type { Tone, ViewProps } from "../controls.tsx";
import { sentenceCase, sessionName } from "../format.ts";
import type { KernelSummary, Language, SessionInfo, WindowSummary } from "../protocol.ts";
import { useRequests } from "../requests.ts";

const STATE_TONES: Partial<Record<SessionInfo["state"], Tone>> = {
  ready: "good",
  idle: "good",
  busy: "active",
  interrupting: "warning",
  offline: "bad",
  exited: "bad",
};
const TROUBLES = { connected: "", stalled: "Not answering", lost: "Reconnecting" };
const HOW_TO_START = "Open Positron with the extension installed, or start a session here.";

export function Sessions({ snapshot: { windows, kernels }, visit }: ViewProps) {
  const startButtons = [useStartButton("r", "R"), useStartButton("python", "Python")];
  if (!visit) return null;
  const own = kernels.map((kernel) => <Kernel key={kernel.session.session_id} {...kernel} />);
  return (
    <>
      <Heading title="Sessions">{startButtons}</Heading>
      {windows.map(positronWindow)}
      {own.length > 0 && <Group title="Outside Positron">{own}</Group>}
      {windows.length + own.length === 0 && <Empty title="No sessions yet" hint={HOW_TO_START} />}
    </>
  );
}

function useStartButton(language: Language, name: string) {
  const { send, waiting } = useRequests();
  return (
    <Button onClick={() => send({ command: "start_kernel", language })} unavailable={waiting}>
      {waiting ? `Starting ${name}…` : `New ${name} Session`}
    </Button>
  );
}

function positronWindow({ window_id, name, health, sessions }: WindowSummary) {
  const trouble = TROUBLES[health] && <Badge tone="warning">{TROUBLES[health]}</Badge>;
  return (
    <Group key={window_id} title={[`Positron: ${name}`, trouble]}>
      {sessions.map((session) => sessionRow(session))}
      {sessions.length === 0 && (
        <div class="row">
          <Text title="No session" hint="Start R or Python in this window." />
        </div>
      )}
    </Group>
  );
}

function Kernel({ session, attached }: KernelSummary) {
  const [asking, setAsking] = useState(false);
  const close = { command: "close_kernel", session_id: session.session_id } as const;
  if (attached) return sessionRow(session, <Send command={close}>Detach</Send>);
  return sessionRow(session, [
    asking && (
      <Send command={close} class="danger">
        Close and Lose Variables
      </Send>
    ),
    <Button onClick={() => setAsking(!asking)}>{asking ? "Keep" : "Close…"}</Button>,
  ]);
}

function sessionRow(session: SessionInfo, actions?: ComponentChild) {
  const { session_id, session_mode, state, working_directory, workspace } = session;
  const facts = [session_id, session_mode, working_directory ?? workspace];
  return (
    <div key={session_id} class="row">
      <Text title={sessionName(session)} hint={facts.filter(Boolean).join(" · ")} />
      {session.at_debugger_prompt ? (
        <Badge tone="warning">In the debugger</Badge>
      ) : (
        <Badge tone={STATE_TONES[state] ?? "plain"}>{sentenceCase(state)}</Badge>
      )}
      {actions && <Buttons>{actions}</Buttons>}
    </div>
  );
}
