import { useLayoutEffect, useRef, useState } from "preact/hooks";
import * as backend from "../backend.ts";
import { Badge, Button, Empty, Heading, highlighted, Icon } from "../controls.tsx";
import type { Tone, ViewProps } from "../controls.tsx";
import { deed } from "../deed.ts";
import { heldMemory, matches, moment, sentenceCase, sessionName, sessionsIn } from "../format.ts";
import type { ActivityEntry, ActivityPage, ActivityRow, Snapshot } from "../protocol.ts";
import { useRequests } from "../requests.ts";
import { CallDetails } from "./call.tsx";
import { Exporter } from "./exporter.tsx";

const MAX_ROWS = 200;
const COLUMNS = ["", "Time", "What", "Session", "Agent", "Outcome"];

type Namer = (entry: ActivityEntry) => string;

export function Activity({ snapshot, visit, activityVersion }: ViewProps) {
  const rows = useRows(visit > 0, activityVersion);
  const [search, setSearch] = useState("");
  const [openId, setOpenId] = useState<string>();
  if (!visit) return null;
  if (!rows) return <Heading title="Activity" />;

  const nameOf = sessionNamer(snapshot);
  const shown = (entry: ActivityEntry) => [deed(entry).words ?? "", nameOf(entry), state(entry)[1]];
  const found = search ? rows.filter(({ entry }) => matches(entry, search, shown(entry))) : rows;
  const call = (row: ActivityRow) => {
    const { id } = row.entry;
    const open = id === openId;
    return (
      <li key={id}>
        <Button class="columns" aria-expanded={open} onClick={() => setOpenId(open ? "" : id)}>
          <Summary entry={row.entry} session={nameOf(row.entry)} />
        </Button>
        {open && <CallDetails {...row} />}
      </li>
    );
  };
  return (
    <>
      <Heading title="Activity">
        <Exporter snapshot={snapshot} />
      </Heading>
      {rows.length === 0 ? (
        <Empty title="No calls yet" hint="Each call that an agent makes is listed here." />
      ) : (
        <input
          type="search"
          aria-label="Search the activity"
          placeholder="Search code, variables, sessions and agents"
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

/** As the Sessions view names it. One that has ended keeps the name that it had. */
function sessionNamer({ windows, kernels }: Snapshot): Namer {
  const open = sessionsIn({ windows, kernels });
  const names = new Map(open.map((session) => [session.session_id, sessionName(session)]));
  return ({ session_id, language, detail }) =>
    names.get(session_id ?? "") ?? (detail.session_name || sentenceCase(language ?? ""));
}

const cell = (content: string, title = content) => <span title={title}>{content}</span>;

function state({ outcome, detail }: ActivityEntry): [Tone, string] {
  if (detail.awaits_user) return ["warning", "Waiting for you"];
  if (detail.undone) return ["plain", "Undone"];
  const tone = outcome === "success" ? "good" : outcome === "running" ? "active" : "bad";
  return [tone, sentenceCase(outcome)];
}

function Summary({ entry, session }: { entry: ActivityEntry; session: string }) {
  const { when, client, session_id, language, detail } = entry;
  const { words, topic, code } = deed(entry);
  const [tone, outcome] = state(entry);
  return [
    <Icon name="chevron" />,
    cell(moment(when), new Date(when).toLocaleString()),
    <span class="deed" title={code ?? topic ?? words}>
      {words} {topic && <code>{topic}</code>}
      {code && <code>{highlighted(code, language)}</code>}
    </span>,
    cell(session, session_id ? `${session} · ${session_id}` : ""),
    cell(client),
    <span title={outcome}>
      <Badge tone={tone}>{outcome}</Badge>{" "}
      <span class="muted" title="Held for undo">
        {heldMemory(detail)}
      </span>
    </span>,
  ];
}
