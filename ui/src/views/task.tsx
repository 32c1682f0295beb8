// An opened task of the Tasks view.

import { useState } from "preact/hooks";
import * as backend from "../backend.ts";
import { Badge, Button, Buttons, CodeBlock, prose, Text } from "../controls.tsx";
import { diffFiles } from "../diff.ts";
import { duration } from "../format.ts";
import type { Evidence, TaskAction, TaskDetail, TaskReview, TaskSummary } from "../protocol.ts";
import { useFetched, useIsSettled, useRequests } from "../requests.ts";

const EVENTS_SHOWN = 8;

type Act = (request: TaskAction) => Promise<unknown>;

export function TaskDetails({ task_id, branch, revision }: TaskSummary) {
  const command = (request: TaskAction) => ({ command: "task", task_id, request }) as const;
  const task = useFetched(() => backend.send(command({ action: "show" })), revision)?.task;
  const { send } = useRequests();
  const asked = task?.interactions.map(({ interaction_id }) => interaction_id);
  const unavailable = !useIsSettled([asked, task?.review?.tree].join());
  if (!task) return null;
  const act: Act = (request) => send(command(request));
  const { reason, interactions, review, events, commit } = task;
  // Those in brackets are changes of state, which the badge shows.
  const steps = events.filter((event) => !event.startsWith("[")).slice(-EVENTS_SHOWN);
  return (
    <div class="details">
      {reason && <p class="problem">{prose(reason)}</p>}
      {commit && <p>{prose(`To take it in, run \`git merge ${branch}\` in your project.`)}</p>}
      {interactions.map(({ interaction_id, title, detail }) => (
        <section key={interaction_id} class="preview" aria-label="The worker's request">
          <Text
            title={title}
            hint="The worker asks for this. It stays in its sandbox either way."
          />
          {detail && <CodeBlock label="What it asks for" code={detail} />}
          <Buttons>
            <Button onClick={() => act({ action: "respond", interaction_id, allow: false })}>
              Deny
            </Button>
            <Button
              class="primary"
              unavailable={unavailable}
              onClick={() => act({ action: "respond", interaction_id, allow: true })}
            >
              Allow
            </Button>
          </Buttons>
        </section>
      ))}
      {review ? (
        <Review task={task} review={review} />
      ) : (
        <CodeBlock label="Latest steps" code={steps.join("\n") || "No steps yet."} />
      )}
      <Actions task={task} act={act} unavailable={unavailable} />
    </div>
  );
}

function Review({ task, review }: { task: TaskDetail; review: TaskReview }) {
  const facts = {
    "Meant to give": task.user_outcome,
    "The worker says": review.summary,
    "For you to judge": task.to_judge.join("\n"),
    Worktree: task.worktree,
  };
  const isReason = (risk: string) => task.reason?.includes(risk);
  return (
    <>
      {review.risks.map((risk) => !isReason(risk) && <p class="problem">{prose(risk)}</p>)}
      <dl>
        {Object.entries(facts).map(
          ([name, text]) => text && [<dt class="muted">{name}</dt>, <dd>{text}</dd>],
        )}
      </dl>
      {review.verification.map(evidence)}
      {diffFiles(task.diff).map(({ name, lines }) => (
        <section class="diff">
          <h2>{name}</h2>
          <pre role="group" aria-label={`Changes to ${name}`}>
            {lines.map(({ kind, text }) => (
              <span class={kind}>{text + "\n"}</span>
            ))}
          </pre>
        </section>
      ))}
    </>
  );
}

const evidence = ({ id, argv, passed, ending, duration_ms, output }: Evidence) => (
  <details open={!passed}>
    <summary>
      <Badge tone={passed ? "good" : "bad"}>{passed ? "Passed" : "Failed"}</Badge>{" "}
      <code>{argv.join(" ")}</code>{" "}
      <span class="muted">
        {[id, duration(duration_ms)].concat(passed ? [] : ending).join(" · ")}
      </span>
    </summary>
    <CodeBlock label={`Output of ${id}`} code={output || "It printed nothing."} />
  </details>
);

function Actions({ task, act, unavailable }: { task: TaskDetail; act: Act; unavailable: boolean }) {
  const [asking, setAsking] = useState<"changes" | "cancel" | "remove">();
  const [message, setMessage] = useState("");
  const { state, review, repairs_left } = task;
  const hasRisks = Boolean(review?.risks.length);
  const is_no_secret = review?.risks.length === 1 && review.suspicion !== null;
  const isIdle = ["review_required", "paused", "failed", "commit_failed"].includes(state);
  const hasEnded = ["completed", "cancelled", "closed"].includes(state);
  const then = (request: TaskAction) => () => act(request).then(() => setAsking(undefined));
  // What was typed is kept if it could not be sent.
  const steer = async () => {
    if (!(await act({ action: "steer", message }))) return;
    setMessage("");
    setAsking(undefined);
  };
  const back = <Button onClick={() => setAsking(undefined)}>Back</Button>;
  if (asking === "changes") {
    return (
      <>
        <textarea
          aria-label="What should change"
          placeholder={`What should change? Repair rounds left: ${repairs_left}.`}
          value={message}
          onInput={(event) => setMessage(event.currentTarget.value)}
        />
        <Buttons>
          {back}
          <Button class="primary" unavailable={!message.trim()} onClick={steer}>
            Send to the Worker
          </Button>
        </Buttons>
      </>
    );
  }
  if (asking) {
    return (
      <Buttons>
        {back}
        <Button class="danger" onClick={then({ action: asking })}>
          {asking === "cancel" ? "End the Task" : "Delete Worktree and Evidence"}
        </Button>
      </Buttons>
    );
  }
  return (
    <Buttons>
      <Button onClick={() => setAsking(hasEnded ? "remove" : "cancel")}>
        {hasEnded ? "Remove…" : "Cancel…"}
      </Button>
      {isIdle && !review && (
        <Button onClick={() => act({ action: "steer", message: "Go on." })}>Resume</Button>
      )}
      {isIdle && review && (
        <>
          <Button
            class={hasRisks ? "primary" : undefined}
            unavailable={repairs_left === 0 && review.changed_files.length > 0}
            onClick={() => setAsking("changes")}
          >
            Ask for Changes…
          </Button>
          <Button
            class={hasRisks ? undefined : "primary"}
            unavailable={unavailable}
            onClick={() => act({ action: "approve", tree: review.tree, is_no_secret })}
          >
            {is_no_secret
              ? "It Is No Secret: Approve"
              : hasRisks
                ? "Check Again and Approve"
                : "Approve"}
          </Button>
        </>
      )}
    </Buttons>
  );
}
