import { useLayoutEffect, useState } from "preact/hooks";
import { diagnose } from "../backend.ts";
import { Button, Empty, Group, Heading, Icon, Mark, prose } from "../controls.tsx";
import type { IconName, Tone, ViewProps } from "../controls.tsx";
import { sentenceCase } from "../format.ts";
import type { Check, Diagnosis } from "../protocol.ts";
import { useRequests } from "../requests.ts";

const MARKS: Record<Check["status"], [Tone, IconName]> = {
  ok: ["good", "tick"],
  skipped: ["plain", "dash"],
  warning: ["warning", "alert"],
  failed: ["bad", "cross"],
};
const LIVE_TEST = "Runs each tool harmlessly in your session";

export function Diagnostics({ visit }: ViewProps) {
  const [{ checks, report }, setDiagnosis] = useState<Diagnosis>({ checks: [], report: "" });
  const { attempt, waiting } = useRequests();
  const { copy } = useRequests();
  const run = (live: boolean) => attempt(diagnose(live).then(setDiagnosis));
  useLayoutEffect(() => void (visit && !waiting && run(false)), [visit]);
  if (!visit) return null;

  const problems = checks.filter(({ status }) => status === "warning" || status === "failed");
  const others = checks.filter((check) => !problems.includes(check)).map(line);
  const verdict = waiting ? "Checking…" : `${problems.length || "Nothing"} to look at`;
  const copyReport = () => copy(report, "Copied. The report holds none of your data.");
  return (
    <>
      <Heading title="Diagnostics">
        <Button onClick={() => run(false)} unavailable={waiting}>
          Check Again
        </Button>
        <Button onClick={() => run(true)} unavailable={waiting} title={LIVE_TEST}>
          Test Live Session
        </Button>
        <Button onClick={copyReport} unavailable={!report}>
          Copy Report
        </Button>
      </Heading>
      {!report && waiting && <Empty title="Checking…" hint="This takes a few seconds." />}
      {report && (
        <Group title={<span role="status">{verdict}</span>}>
          {problems.length > 0 ? problems.map(line) : others}
        </Group>
      )}
      {problems.length > 0 && <Group title="The rest">{others}</Group>}
    </>
  );
}

const line = ({ name, status, detail, fix }: Check) => (
  <div class="row check">
    <Mark tone={MARKS[status][0]} label={sentenceCase(status)}>
      <Icon name={MARKS[status][1]} />
    </Mark>
    <span class="title">{name}</span>
    <div class="text">
      <p class="muted">{prose(detail)}</p>
      {fix && <p>{prose(fix)}</p>}
    </div>
  </div>
);
