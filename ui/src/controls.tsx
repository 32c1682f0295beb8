// The small pieces that views are made of.

import type { ComponentChildren, ComponentProps } from "preact";
import { highlight } from "./highlight.ts";
import type { Command, Snapshot } from "./protocol.ts";
import { useRequests } from "./requests.ts";

export type Tone = "good" | "active" | "warning" | "bad" | "plain";
type Parent = { children?: ComponentChildren };
type Titled = Parent & { title: ComponentChildren };

/** A view stays mounted while another shows, so that it keeps what was chosen and typed. */
export interface ViewProps {
  snapshot: Snapshot;
  /** 0 while another view shows. Rises each time that this one is asked for. */
  visit: number;
  /** Rises whenever the activity has changed. */
  activityVersion: number;
}

/** Outlines on a 16 x 16 grid. */
const ICONS = {
  setup: "M2 4.5l1.5 1.5L6 3M2 11.5L3.5 13 6 10M9 4.5h5M9 11.5h5",
  sessions: "M1.5 2.5h13v11h-13zM4.5 6l2 2-2 2M8.5 10.5h3",
  activity: "M1.5 8h3l2-5 3 10 2-5h3",
  settings: "M2 4h12M2 8h12M2 12h12M5 2.5v3M11 6.5v3M7 10.5v3",
  diagnostics: "M7 2a5 5 0 100 10A5 5 0 007 2zM10.8 10.8L14 14",
  tasks: "M4.5 2v12M11.5 2v3c0 3-7 2-7 6",
  tick: "M4 8.5l2.7 2.7L12 5.5",
  cross: "M4.5 4.5l7 7M11.5 4.5l-7 7",
  alert: "M8 4v5M8 12v.01",
  dash: "M5 8h6",
  chevron: "M6 4l4 4-4 4",
};
export type IconName = keyof typeof ICONS;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden>
    <path d={ICONS[name]} />
  </svg>
);

/** A round mark, which screen readers speak as `label`. */
export const Mark = ({ tone, label, children }: Parent & { tone: Tone; label: string }) => (
  <span class={`mark ${tone}`} role="img" aria-label={label}>
    {children}
  </span>
);

export const Badge = ({ tone, children }: Parent & { tone: Tone }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

type ButtonProps = ComponentProps<"button"> & { unavailable?: boolean };

/** A button that is `unavailable` keeps the focus, which a disabled one would lose. */
export function Button({ unavailable, onClick, ...props }: ButtonProps) {
  const press = unavailable ? undefined : onClick;
  return <button type="button" aria-disabled={unavailable} onClick={press} {...props} />;
}

export function Send({ command, ...props }: Omit<ButtonProps, "command"> & { command: Command }) {
  const { send } = useRequests();
  return <Button onClick={() => send(command)} {...props} />;
}

export const Buttons = ({ children }: Parent) => <div class="buttons">{children}</div>;

type Choice<T> = { options: [value: T, label: string][]; value: T; choose: (value: T) => unknown };

export function Select<T extends string>({ options, choose, ...props }: Choice<T>) {
  return (
    <select {...props} onChange={(event) => choose(event.currentTarget.value as T)}>
      {options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

/** Beyond this length, colours would cost the page more than they give the reader. */
const MOST_HIGHLIGHTED = 50_000;

export const highlighted = (code: string, language: string | null) =>
  highlight(code, code.length > MOST_HIGHLIGHTED ? null : language).map(({ text, kind }) =>
    kind ? <span class={`code-${kind}`}>{text}</span> : text,
  );

type CodeProps = { label: string; code: string; language?: string | null };

/** Focusable, so that it can be scrolled with the keyboard. */
export const CodeBlock = ({ label, code, language = null }: CodeProps) => (
  <pre tabIndex={0} role="group" aria-label={label}>
    {highlighted(code, language)}
  </pre>
);

export const Heading = ({ title, children }: Titled) => (
  <header class="heading">
    <h1>{title}</h1>
    <Buttons>{children}</Buttons>
  </header>
);

export const Group = ({ title, children }: Titled) => (
  <section>
    <h2>{title}</h2>
    <div class="card">{children}</div>
  </section>
);

export const Text = ({ title, hint }: { title: ComponentChildren; hint: ComponentChildren }) => (
  <div class="text">
    <div class="title">{title}</div>
    <p class="muted">{hint}</p>
  </div>
);

export const Empty = (props: { title: string; hint: string }) => (
  <div class="card empty">
    <Text {...props} />
  </div>
);

/** Our messages mark commands and names with backticks. */
export const prose = (message: string) =>
  message.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? <code>{part}</code> : part));
