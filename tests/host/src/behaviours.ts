/** What Positron may do besides. Each name is the less likely way. */
export const SWITCHES = [
  "evaluate-never-times-out",
  "no-python-state",
  "static-r-plots",
  "no-viewer-commands",
  "live-prompt",
  "other-extension-host",
] as const;

export type Flipped = ReadonlySet<(typeof SWITCHES)[number]>;

/** `choice` is `usual`, `flipped`, or some of the switches with commas between them. */
export function behaviours(choice: string): Flipped {
  if (choice === "usual") return new Set();
  if (choice === "flipped") return new Set(SWITCHES.filter((it) => it !== "other-extension-host"));
  return new Set(
    choice.split(",").map((name) => {
      const known = SWITCHES.find((candidate) => candidate === name);
      if (known) return known;
      throw new Error(`--unverified takes usual, flipped, or some of: ${SWITCHES.join(", ")}`);
    }),
  );
}
