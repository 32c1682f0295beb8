import type { ComponentChild } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import * as backend from "../backend.ts";
import { Badge, Button, Buttons, CodeBlock, Empty, Heading, Icon } from "../controls.tsx";
import { Select, Send, type ViewProps } from "../controls.tsx";
import { duration, matches, moment, sentenceCase, shapeChange } from "../format.ts";
import type {
  ActivityDetail,
  ActivityEntry,
  ActivityPage,
  ActivityRow,
  Image,
} from "../protocol.ts";
import { useRequests } from "../requests.ts";

const MAX_ROWS = 200;
const COLUMNS = ["", "Time", "Client", "Tool", "Session", "Duration", "Outcome"];

export function Activity({ visit, activityVersion }: ViewProps) {
  const rows = useRows(visit > 0, activityVersion);
  const [search, setSearch] = useState("");
  const [openId, setOpenId] = useState<string>();
  if (!visit) return null;
  if (!rows) return <Heading title="Activity" />;

  const found = rows.filter(({ entry }) => matches(entry, search));
  const call = (row: ActivityRow) => {
    const { id } = row.entry;
    const open = id === openId;
    return (
      <li key={id}>
        <Button class="columns" aria-expanded={open} onClick={() => setOpenId(open ? "" : id)}>
          <Summary {...row.entry} />
        </Button>
        {open && <Details {...row} />}
      </li>
    );
  };
  return (
    <>
      <Heading title="Activity">
        <Exporter entries={rows.map(({ entry }) => entry)} />
      </Heading>
      {rows.length === 0 ? (
        <Empty title="No calls yet" hint="Each call that an agent makes is listed here." />
      ) : (
        <input
          type="search"
          aria-label="Search the activity"
          placeholder="Search code, variables, tools and clients"
          spellcheck={false}
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
      )}
      {found.length > 0 ? (
        <div class="card calls">
          <div class="columns muted" aria-hidden>
            {COLUMNS.map((name) => cell(name, ""))}
          </div>
          <ul aria-label="Calls">{found.slice(0, MAX_ROWS).map(call)}</ul>
        </div>
      ) : (
        rows.length > 0 && <Empty title="Nothing found" hint="No call has all of those words." />
      )}
      {found.length > MAX_ROWS && (
        <p class="muted">{`The newest ${MAX_ROWS} of ${found.length}. Search for others.`}</p>
      )}
    </>
  );
}

/** Newest first. Asks only while the view shows, and one request at a time. */
function useRows(shown: boolean, version: number): ActivityRow[] | undefined {
  const [rows, setRows] = useState<ActivityRow[]>();
  const { attempt, waiting } = useRequests();
  const last = useRef<{ version?: number; revision?: number }>({}).current;
  const merge = ({ revision, ids, changed }: ActivityPage) => {
    last.revision = revision;
    const byId = new Map([...(rows ?? []), ...changed].map((row) => [row.entry.id, row]));
    setRows(ids.flatMap((id) => byId.get(id) ?? []).sort((a, b) => b.entry.when - a.entry.when));
  };
  useLayoutEffect(() => {
    if (!shown || waiting || last.version === version) return;
    last.version = version;
    void attempt(backend.activity(last.revision).then(merge));
  });
  return rows;
}

function Exporter({ entries }: { entries: ActivityEntry[] }) {
  const [wanted, choose] = useState("");
  const { attempt } = useRequests();
  const executed = entries.filter(({ tool, detail }) => tool === "positron_execute" && detail.code);
  const ids = [...new Set(executed.flatMap(({ session_id }) => session_id ?? []))];
  const value = ids.includes(wanted) ? wanted : (ids[0] ?? "");
  const options = ids.map((id): [string, string] => [id, id]);
  const save = () => attempt(backend.exportScript(value), (message) => message);
  return [
    ids.length > 1 && <Select aria-label="Session to export" {...{ options, value, choose }} />,
    <Button onClick={save} unavailable={!value}>
      Export as Script
    </Button>,
  ];
}

const cell = (content: string, title = content) => <span title={title}>{content}</span>;

function Summary({ when, client, tool, session_id, duration_ms, outcome, detail }: ActivityEntry) {
  const tone = outcome === "success" ? "good" : outcome === "running" ? "active" : "bad";
  return [
    <Icon name="chevron" />,
    cell(moment(when), new Date(when).toLocaleString()),
    cell(client),
    cell(tool.replace(/^positron_/, ""), tool),
    cell(session_id ?? ""),
    cell(outcome === "running" ? "" : duration(duration_ms)),
    <span title={outcome}>
      <Badge tone={detail.undone ? "plain" : tone}>
        {detail.undone ? "Undone" : sentenceCase(outcome)}
      </Badge>{" "}
      <span class="muted" title="Held for undo">
        {heldMemory(detail)}
      </span>
    </span>,
  ];
}

function Details({ entry: { id, detail }, has_plot }: ActivityRow) {
  const { code, changes, shapes, state_changes, interruptible, undoable } = detail;
  const names = (all: string[] = []) => all.map((name) => [<code>{name}</code>, " "]);
  const facts = {
    Added: names(changes?.added),
    Changed: names(changes?.changed),
    Removed: names(changes?.removed),
    "Not checked": names(changes?.unchecked),
    Tables: Object.entries(shapes).map(([name, it]) => <p>{[names([name]), shapeChange(it)]}</p>),
    "Session state": names(state_changes),
    "Undo holds": heldMemory(detail),
  };
  const fact = ([kind, content]: [string, string | ComponentChild[]]) =>
    content.length > 0 && [<dt class="muted">{kind}</dt>, <dd>{content}</dd>];
  return (
    <div class="details">
      {code && <CodeBlock label="Code" code={code} />}
      {!code && <p class="muted">No code. Code is kept only until the app quits.</p>}
      <dl>{Object.entries(facts).map(fact)}</dl>
      <Buttons>
        {interruptible && <Send command={{ command: "interrupt", run_id: id }}>Interrupt</Send>}
        {undoable && <Send command={{ command: "undo", run_id: id }}>Undo</Send>}
        {heldMemory(detail) && (
          <Send command={{ command: "forget", run_id: id }}>Free Memory and Lose Undo</Send>
        )}
      </Buttons>
      {has_plot && <Plot id={id} />}
    </div>
  );
}

const heldMemory = ({ undoable, held_mb }: ActivityDetail) =>
  undoable && held_mb > 0 ? `${held_mb.toLocaleString()} MB` : "";

function Plot({ id }: { id: string }) {
  const [image, setImage] = useState<Image | null>(null);
  const { attempt } = useRequests();
  useEffect(() => void attempt(backend.plot(id).then(setImage)), [id]);
  const alt = "The plot that this code drew";
  return image && <img src={`data:${image.mime_type};base64,${image.data}`} alt={alt} />;
}
