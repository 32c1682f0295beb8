import { useLayoutEffect, useState } from "preact/hooks";
import { send } from "../backend.ts";
import { Group, Heading, prose, Select, Send, type ViewProps } from "../controls.tsx";
import { messageOf } from "../format.ts";
import type { Settings as Values } from "../protocol.ts";

type Key = keyof Values;
type Field = { label: string; hint?: string; unit?: string; choices?: [string, string][] };
/** What the user has entered and the snapshot does not yet show. */
type Draft = { value: string; problem?: string; saved?: boolean };

const USUAL_PLACE = "Empty is the usual place.";
const FIELDS: Record<Key, Field> = {
  access: {
    label: "Agent access",
    hint: "Looking at variables and tables is allowed in every mode.",
    choices: [
      ["full", "Full Access"],
      ["ask", "Ask Before Running"],
      ["read-only", "Read Only"],
    ],
  },
  require_same_user: { label: "Refuse other accounts on this computer" },
  require_token: { label: "Require a token", hint: "Copy the set-up again after changing this." },
  mask_secrets: {
    label: "Mask passwords and keys",
    hint: "Wherever the agent did not ask for them. It catches accidents only.",
  },
  private_data: {
    label: "Keep data private",
    hint: "Agents get no rows. Code waits for your approval, and its output for your release.",
  },
  private_min_group: { label: "Smallest group that a figure may describe", unit: "rows" },
  port: { label: "Port", hint: "Takes effect at the next restart. 0 picks a free one each time." },
  auto_start: { label: "Listen when the app starts" },
  client_entry: { label: "Name in the agent's configuration" },
  execution_timeout_ms: { label: "Time limit", unit: "ms" },
  on_timeout: {
    label: "At the time limit",
    choices: [
      ["interrupt", "Interrupt the Code"],
      ["continue", "Let It Continue"],
    ],
  },
  evaluate_returns: {
    label: "An evaluated value comes as",
    hint: "Unless the agent asks otherwise. Text costs the least.",
    choices: [
      ["both", "Text and JSON"],
      ["text", "Text"],
      ["json", "JSON"],
    ],
  },
  max_output_characters: { label: "Longest result", unit: "characters" },
  checkpoint_memory_mb: { label: "Memory for undo", hint: "0 turns undo off.", unit: "MB" },
  snapshot_disk_mb: { label: "Disk for snapshots", hint: "For all of them together.", unit: "MB" },
  worker_agent: {
    label: "The worker's agent",
    hint: "codex, reasonix, opencode or the path of an ACP program. Empty is off.",
  },
  worker_timeout_ms: { label: "Time limit for a round of its work", unit: "ms" },
  computer_use: {
    label: "Computer Use",
    hint: "Experimental, and only on macOS.",
    choices: [
      ["off", "Off"],
      ["look", "Look"],
      ["act", "Look and Act"],
    ],
  },
  computer_use_apps: { label: "Apps besides Positron", hint: "With commas between." },
  computer_use_codex_path: { label: "Path of the ChatGPT app's codex", hint: USUAL_PLACE },
  computer_use_app_path: { label: "Path of Codex Computer Use.app", hint: USUAL_PLACE },
};

export function Settings({ snapshot: { settings, settings_problems }, visit }: ViewProps) {
  if (!visit) return null;
  const fields = (...keys: Key[]) => keys.map((key) => <Setting id={key} settings={settings} />);
  return (
    <>
      <Heading title="Settings" />
      {settings_problems.map((problem) => (
        <p class="problem">{prose(problem)}</p>
      ))}
      <Group title="Access">
        {fields("access", "mask_secrets", "require_same_user", "require_token")}
        {settings.require_token && (
          <div class="row">
            <div class="text">Lock out agents that hold the current token</div>
            <Send command={{ command: "rotate_token" }}>New Token</Send>
          </div>
        )}
      </Group>
      <Group title="Private data">{fields("private_data", "private_min_group")}</Group>
      <Group title="Server">{fields("port", "auto_start", "client_entry")}</Group>
      <Group title="Running code">
        {fields("execution_timeout_ms", "on_timeout", "evaluate_returns")}
        {fields("max_output_characters", "checkpoint_memory_mb", "snapshot_disk_mb")}
      </Group>
      <Group title="Further tools">
        {fields("worker_agent")}
        {settings.worker_agent && fields("worker_timeout_ms")}
        {fields("computer_use")}
        {settings.computer_use !== "off" &&
          fields("computer_use_apps", "computer_use_codex_path", "computer_use_app_path")}
      </Group>
    </>
  );
}

function Setting({ id, settings }: { id: Key; settings: Values }) {
  const { label, hint, unit, choices } = FIELDS[id];
  const stored = settings[id];
  const [draft, setDraft] = useState<Draft>();
  // The reply can come before the snapshot; until then the draft keeps the old value from showing.
  useLayoutEffect(() => setDraft((now) => (now?.saved ? undefined : now)), [settings]);
  async function save(value: string) {
    const sent = { value };
    setDraft(sent);
    const outcome = await send({ command: "set_setting", key: id, value }).then(
      () => ({ value, saved: true }),
      (failure) => ({ value, problem: messageOf(failure) }),
    );
    setDraft((now) => (now === sent ? outcome : now));
  }

  const named = { id, "aria-describedby": `${id}-notes`, "aria-invalid": !!draft?.problem };
  // A refused switch or choice must not look as if it were in force.
  const chosen = draft && !draft.problem ? draft.value : String(stored);
  const checked = chosen === "true";
  const toggle = { checked, onChange: () => save(String(!checked)) };
  return (
    <div class="row">
      <div class="text">
        <label for={id}>{[label, unit && <span class="muted"> ({unit})</span>]}</label>
        <div id={`${id}-notes`} aria-live="polite">
          {hint && <p class="muted">{hint}</p>}
          {draft?.problem && <p class="problem">{prose(draft.problem)}</p>}
        </div>
      </div>
      {choices ? (
        <Select {...named} options={choices} value={chosen} choose={save} />
      ) : typeof stored === "boolean" ? (
        <input {...named} {...toggle} type="checkbox" role="switch" />
      ) : (
        <input
          {...named}
          type="text"
          inputMode={typeof stored === "number" ? "numeric" : undefined}
          spellcheck={false}
          autocapitalize="off"
          value={draft?.value ?? String(stored)}
          onInput={({ currentTarget: { value } }) => setDraft({ value })}
          onChange={({ currentTarget: { value } }) => save(value)}
          onBlur={({ currentTarget: { value } }) => value === String(stored) && setDraft(undefined)}
          onKeyDown={({ key }) => key === "Escape" && setDraft(undefined)}
        />
      )}
    </div>
  );
}
