import { useState } from "preact/hooks";
import { Button, Buttons, Group, Send, Text } from "../controls.tsx";
import { sessionName } from "../format.ts";
import type { SavedSnapshot, SessionInfo } from "../protocol.ts";
import { useRequests } from "../requests.ts";

export function SaveButton({ session: { session_id, state } }: { session: SessionInfo }) {
  const { send, waiting } = useRequests();
  const save = () => send({ command: "save_snapshot", session_id });
  return (
    <Button onClick={save} unavailable={waiting || state === "exited"}>
      {waiting ? "Saving…" : "Save Snapshot"}
    </Button>
  );
}

export function Snapshots({ saved, live }: { saved: SavedSnapshot[]; live: SessionInfo[] }) {
  if (saved.length === 0) return null;
  return (
    <Group title="Snapshots">
      {saved.map((snapshot) => (
        <Row key={snapshot.snapshot_id} snapshot={snapshot} live={live} />
      ))}
    </Group>
  );
}

function Row({ snapshot, live }: { snapshot: SavedSnapshot; live: SessionInfo[] }) {
  const [asking, setAsking] = useState<"restore" | "delete">();
  const { snapshot_id, session_name, language, variables, bytes, when, workspace } = snapshot;
  const time = new Date(when).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const size = bytes < 2 ** 20 ? "under 1 MB" : `${Math.round(bytes / 2 ** 20)} MB`;
  const facts = [`${variables} variable${variables === 1 ? "" : "s"}`, size, workspace];
  const targets = live.filter((it) => it.language === language && it.state !== "exited");
  const { send, waiting } = useRequests();
  const restore = ({ session_id }: SessionInfo) => {
    setAsking(undefined);
    void send({ command: "restore_snapshot", snapshot_id, session_id });
  };
  return (
    <div class="row">
      <Text title={`${session_name}, ${time}`} hint={facts.filter(Boolean).join(" · ")} />
      <Buttons>
        {asking === "restore" &&
          targets.map((session) => (
            <Button key={session.session_id} onClick={() => restore(session)}>
              Into {sessionName(session)}
            </Button>
          ))}
        {asking === "delete" && (
          <Send command={{ command: "delete_snapshot", snapshot_id }} class="danger">
            Delete for Good
          </Send>
        )}
        {asking ? (
          <Button onClick={() => setAsking(undefined)}>Close</Button>
        ) : (
          <>
            <Button
              onClick={() => setAsking("restore")}
              unavailable={waiting || targets.length === 0}
            >
              Restore…
            </Button>
            <Button onClick={() => setAsking("delete")}>Delete…</Button>
          </>
        )}
      </Buttons>
    </div>
  );
}
