// Saves the code that makes a session's variables.

import { useState } from "preact/hooks";
import * as backend from "../backend.ts";
import { Button, Select } from "../controls.tsx";
import { sessionName, sessionsIn } from "../format.ts";
import type { ScriptFormat, Snapshot } from "../protocol.ts";
import { useRequests } from "../requests.ts";

const FORMATS: [ScriptFormat, string][] = [
  ["script", "Script"],
  ["quarto", "Quarto"],
  ["notebook", "Notebook"],
];

export function Exporter({ snapshot: { windows, kernels } }: { snapshot: Snapshot }) {
  const [wanted, choose] = useState("");
  const [format, setFormat] = useState<ScriptFormat>("script");
  const { attempt, waiting } = useRequests();
  const sessions = sessionsIn({ windows, kernels });
  const ids = sessions.map((it) => it.session_id);
  const value = ids.includes(wanted) ? wanted : (ids[0] ?? "");
  const areDistinct = new Set(sessions.map(sessionName)).size === sessions.length;
  const options = sessions.map((it): [string, string] => [
    it.session_id,
    areDistinct ? sessionName(it) : `${sessionName(it)} · ${it.session_id}`,
  ]);
  const save = (verify: boolean) => () =>
    attempt(backend.exportScript(value, format, verify), (message) => message);
  return [
    ids.length > 1 && <Select aria-label="Session to export" {...{ options, value, choose }} />,
    <Select aria-label="Format" options={FORMATS} value={format} choose={setFormat} />,
    <Button onClick={save(false)} unavailable={!value}>
      {`Export as ${new Map(FORMATS).get(format)}`}
    </Button>,
    <Button onClick={save(true)} unavailable={!value || waiting}>
      Verify and Export
    </Button>,
  ];
}
