import { useState } from "preact/hooks";
import { Badge, Button, Empty, Heading, Icon, Text } from "../controls.tsx";
import type { Tone, ViewProps } from "../controls.tsx";
import type { TaskState } from "../protocol.ts";
import { TaskDetails } from "./task.tsx";

const STATES: Record<TaskState, [words: string, tone: Tone]> = {
  provisioning: ["Starting", "active"],
  running: ["Working", "active"],
  verifying: ["Checking", "active"],
  waiting_permission: ["Asks you", "warning"],
  review_required: ["Ready for review", "warning"],
  paused: ["Paused", "plain"],
  failed: ["Failed", "bad"],
  commit_failed: ["Not committed", "bad"],
  completed: ["Committed", "good"],
  cancelled: ["Cancelled", "plain"],
  closed: ["Closed", "plain"],
};

export function Tasks({ snapshot: { tasks, settings }, visit }: ViewProps) {
  // A choice lasts for one visit, so that a notification leads to the task that it is about.
  const [chosen, choose] = useState<{ id?: string; visit: number }>();
  if (!visit) return null;
  if (chosen?.visit !== visit && tasks.length > 0) {
    const waiting = tasks.find(({ state }) => ["warning", "bad"].includes(STATES[state][1]));
    choose({ id: (waiting ?? tasks[0])?.task_id, visit });
  }
  const hint = settings.worker_agent
    ? "Add the tools with positron-codex setup --toolset worker --apply, then ask your agent to delegate a change."
    : "The worker is off. Name its agent in Settings.";
  return (
    <>
      <Heading title="Tasks" />
      {tasks.length === 0 && <Empty title="No tasks yet" hint={hint} />}
      {tasks.map((task) => {
        const { task_id: id, state, objective, repository, branch } = task;
        const isOpen = id === chosen?.id;
        const toggle = () => choose({ id: isOpen ? undefined : id, visit });
        return (
          <section key={id} class="card task" aria-label={`Task ${id}`}>
            <Button class="row" aria-expanded={isOpen} onClick={toggle}>
              <Icon name="chevron" />
              <Text title={objective} hint={`${branch} in ${repository}`} />
              <Badge tone={STATES[state][1]}>{STATES[state][0]}</Badge>
            </Button>
            {isOpen && <TaskDetails {...task} />}
          </section>
        );
      })}
    </>
  );
}
