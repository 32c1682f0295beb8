// An opened row of the Activity view.

import type { ComponentChild } from "preact";
import { useState } from "preact/hooks";
import * as backend from "../backend.ts";
import { Button, Buttons, CodeBlock, Send } from "../controls.tsx";
import { codeOf } from "../deed.ts";
import { duration, heldMemory, shapeChange } from "../format.ts";
import type { ActivityRow, Image, Sent } from "../protocol.ts";
import { useFetched } from "../requests.ts";

const NOT_KEPT = "No longer kept. The app holds only the newest results, and only until it quits.";

export function CallDetails({ entry, has_plot, revision }: ActivityRow) {
  const { id, tool, session_id, language, outcome, duration_ms, detail } = entry;
  const { changes, shapes, state_changes, interruptible, undoable } = detail;
  const sent = useFetched(() => backend.sent(id), revision);
  const plot = useFetched(async () => (has_plot ? backend.plot(id) : null), has_plot);
  const code = codeOf(entry);
  const names = (all: string[] = []) => all.map((name) => [<code>{name}</code>, " "]);
  const others = Object.entries(detail.arguments).filter(([name]) => name !== "code");
  const took = outcome !== "running" && `took ${duration(duration_ms)}`;
  const facts = {
    Call: [tool, session_id && `in ${session_id}`, took].filter(Boolean).join(" · "),
    Arguments: names(others.map(([name, value]) => `${name}: ${value}`)),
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
  const isPlotSent = sent === undefined || Boolean(sent?.images.length);
  return (
    <div class="details">
      {code && <CodeBlock label="Code" code={code} language={language} />}
      <dl>{Object.entries(facts).map(fact)}</dl>
      <Buttons>
        {interruptible && <Send command={{ command: "interrupt", run_id: id }}>Interrupt</Send>}
        {undoable && <Send command={{ command: "undo", run_id: id }}>Undo</Send>}
        {heldMemory(detail) && (
          <Send command={{ command: "forget", run_id: id }}>Free Memory and Lose Undo</Send>
        )}
      </Buttons>
      {plot && !isPlotSent && picture(plot, "The plot that this code drew")}
      {sent !== undefined && <SentResult sent={sent} isRunning={outcome === "running"} />}
    </div>
  );
}

function SentResult({ sent, isRunning }: { sent: Sent | null; isRunning: boolean }) {
  const [exact, setExact] = useState(false);
  return (
    <section class="sent">
      <header class="heading">
        <h2>Sent to the agent</h2>
        {sent && (
          <Button onClick={() => setExact(!exact)}>
            {exact ? "Show as Outline" : "Show Exact Text"}
          </Button>
        )}
      </header>
      {!sent && <p class="muted">{isRunning ? "Nothing yet." : NOT_KEPT}</p>}
      {sent && <CodeBlock label="Sent to the agent" code={exact ? sent.text : sent.outline} />}
      {sent?.images.map((image) => picture(image, "A picture that was sent to the agent"))}
      {Boolean(sent?.dropped_images) && (
        <p class="muted">Pictures sent too, but no longer kept: {sent?.dropped_images}</p>
      )}
    </section>
  );
}

const picture = ({ mime_type, data }: Image, alt: string) => (
  <img src={`data:${mime_type};base64,${data}`} alt={alt} />
);
