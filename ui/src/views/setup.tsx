import { useEffect, useState } from "preact/hooks";
import { applySetup, installExtension, previewSetup, setupGuide } from "../backend.ts";
import { Button, Buttons, CodeBlock, Group, Heading, Icon, Mark } from "../controls.tsx";
import { prose, Select, Text, type ViewProps } from "../controls.tsx";
import type { Agent, SetupGuide, SetupPreview } from "../protocol.ts";
import { useRequests } from "../requests.ts";
import { Preview } from "./setup-preview.tsx";

type CopyCommand = "copy_setup" | "copy_skill_install" | "copy_workbench_setup";

const WORKBENCH =
  "A second server: a private, sandboxed R, Python and SQL console for experiments.";

export function Setup({ snapshot: { checklist, settings }, visit }: ViewProps) {
  const [guide, setGuide] = useState<SetupGuide>();
  const [agent, setAgent] = useState<Agent>("codex");
  /** What is on the clipboard, shown beneath the button that put it there. */
  const [copied, setCopied] = useState<{ command: CopyCommand; text?: string | null }>();
  const { attempt, send, copy } = useRequests();
  /** For `agent`, which may have been changed since it was asked for. */
  const [preview, setPreview] = useState<SetupPreview & { agent: Agent }>();
  const applier = useRequests();
  const installer = useRequests();
  useEffect(() => void attempt(setupGuide().then(setGuide)), []);
  useEffect(() => setCopied(undefined), [agent]);
  if (!visit || !guide) return null;

  function copyButton(label: string, command: CopyCommand) {
    const press = async () => {
      setCopied({ command, text: (await send({ command, agent }))?.clipboard });
    };
    const text = copied?.command === command && copied.text?.trim();
    return [action(label, press), text && <CodeBlock label="Copied text" code={text} />];
  }
  const close = () => setPreview(undefined);
  const show = () => attempt(previewSetup(agent).then((it) => setPreview({ ...it, agent })));
  const apply = () =>
    applier.attempt(applySetup(agent, preview?.changes ?? []).finally(close), (message) => message);
  const install = () => installer.attempt(installExtension(), (message) => message);
  const name = new Map(guide.agents).get(agent);
  const steps = [
    [
      checklist.extension_connected,
      "Connect Positron",
      "With the extension installed, each Positron window connects by itself.",
      action(installer.waiting ? "Installing…" : "Install Extension", install, installer.waiting),
    ],
    [
      checklist.agent_has_called,
      `Add the server to ${name}`,
      `Press Set Up, then reload ${name} and ask it about your data. ` +
        "This step is ticked at its first call.",
      [
        <Button class={checklist.agent_has_called ? "" : "primary"} onClick={show}>
          Set Up…
        </Button>,
        copyButton("Copy Setup", "copy_setup"),
        preview?.agent === agent && (
          <Preview {...preview} waiting={applier.waiting} apply={apply} cancel={close} />
        ),
      ],
    ],
    [
      checklist.skill_installed,
      "Install the skill",
      "It teaches the agent when to look in your session. " +
        (agent === "claude-desktop" ? "Run the command in a terminal." : "Set Up installs it too."),
      copyButton("Copy Skill Install", "copy_skill_install"),
    ],
  ] as const;
  const count = steps.filter(([done]) => done).length;
  const place = `under \`[mcp_servers.${settings.client_entry}]\` in Codex's \`config.toml\``;
  return (
    <>
      <Heading title="Set Up">
        <Select aria-label="Agent" options={guide.agents} value={agent} choose={setAgent} />
      </Heading>
      <Group title={count === steps.length ? "All set" : `${count} of ${steps.length} steps done`}>
        {steps.map(([done, title, hint, content], index) => (
          <div class="row">
            <Mark tone={done ? "good" : "plain"} label={done ? "Done" : "To do"}>
              {done ? <Icon name="tick" /> : index + 1}
            </Mark>
            <Text title={title} hint={hint} />
            {content}
          </div>
        ))}
      </Group>
      {agent === "codex" && (
        <Group title="If you copied the set-up">
          <div class="row">
            <Text
              title="Let Codex see your plots"
              hint={prose(`Add this ${place}. Set Up adds it for you.`)}
            />
            {action("Copy Keys", () => copy(guide.codex_keys, `Copied. Paste it ${place}.`))}
            <CodeBlock label="Recommended keys" code={guide.codex_keys.trim()} />
          </div>
        </Group>
      )}
      <Group title="Optional">
        <div class="row">
          <Text title="Add the workbench" hint={WORKBENCH} />
          {copyButton("Copy Workbench Setup", "copy_workbench_setup")}
        </div>
      </Group>
    </>
  );
}

const action = (label: string, press: () => unknown, unavailable?: boolean) => (
  <Buttons>
    <Button onClick={press} unavailable={unavailable}>
      {label}
    </Button>
  </Buttons>
);
