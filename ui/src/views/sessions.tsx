import type { ComponentChild } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Badge, Button, Buttons, Empty, Group, Heading, Send, Text } from "../controls.tsx";
import type { Tone, ViewProps } from "../controls.tsx";
import { sentenceCase, sessionName, sessionsIn } from "../format.ts";
import type {
  JupyterKernel,
  KernelSummary,
  Language,
  SessionInfo,
  WindowSummary,
} from "../protocol.ts";
import { useRequests } from "../requests.ts";
import { SaveButton, Snapshots } from "./snapshots.tsx";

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
const HOW_TO_ATTACH = "Notebooks that you have running in Jupyter are listed here, to attach.";
const FIND_KERNELS = { command: "find_kernels" } as const;

export function Sessions({ snapshot, visit }: ViewProps) {
  const { windows, kernels, jupyter_kernels } = snapshot;
  const startButtons = [useStartButton("r", "R"), useStartButton("python", "Python")];
  const { send } = useRequests();
  useEffect(() => void (visit && send(FIND_KERNELS)), [visit]);
  if (!visit) return null;
  const isFree = ({ connection_file }: JupyterKernel) =>
    !kernels.some((it) => it.connection_file === connection_file);
  const own = kernels.map((kernel) => <Kernel key={kernel.session.session_id} {...kernel} />);
  const live = sessionsIn({ windows, kernels });
  return (
    <>
      <Heading title="Sessions">{startButtons}</Heading>
      {windows.map(positronWindow)}
      {own.length > 0 && <Group title="Outside Positron">{own}</Group>}
      {windows.length + own.length === 0 && <Empty title="No sessions yet" hint={HOW_TO_START} />}
      <Snapshots saved={snapshot.snapshots} live={live} />
      <Group title="Jupyter kernels">
        {jupyter_kernels.filter(isFree).map(jupyterRow)}
        <div class="row">
          <p class="text muted">{HOW_TO_ATTACH}</p>
          <Buttons>
            <Send command={FIND_KERNELS}>Look Again</Send>
          </Buttons>
        </div>
      </Group>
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

function jupyterRow({ connection_file, kernel_name, notebook }: JupyterKernel) {
  const path = notebook ?? connection_file;
  const hint = [kernel_name, path].filter(Boolean).join(" · ");
  return (
    <div key={connection_file} class="row">
      <Text title={path.split(/[/\\]/).at(-1)} hint={hint} />
      <Buttons>
        <Send command={{ command: "attach_kernel", connection_file }}>Attach</Send>
      </Buttons>
    </div>
  );
}

function sessionRow(session: SessionInfo, actions?: ComponentChild) {
  const { session_id, session_mode, state, working_directory, workspace } = session;
  const facts = [session_id, session_mode, session.document ?? working_directory ?? workspace];
  return (
    <div key={session_id} class="row">
      <Text title={sessionName(session)} hint={facts.filter(Boolean).join(" · ")} />
      {session.at_debugger_prompt ? (
        <Badge tone="warning">In the debugger</Badge>
      ) : (
        <Badge tone={STATE_TONES[state] ?? "plain"}>{sentenceCase(state)}</Badge>
      )}
      <Buttons>
        <SaveButton session={session} />
        {actions}
      </Buttons>
    </div>
  );
}
