/** What Positron does that nobody has checked. Each name is the less likely way. */
export const SWITCHES = [
  "evaluate-times-out",
  "no-python-state",
  "static-r-plots",
  "no-viewer-commands",
  "stale-prompt",
  "focus-leaves-variables-hidden",
  "nan-fails-evaluate",
] as const;

export type Flipped = ReadonlySet<(typeof SWITCHES)[number]>;

/** `choice` is `usual`, `flipped`, or some of the switches with commas between them. */
export function behaviours(choice: string): Flipped {
  if (choice === "usual") return new Set();
  if (choice === "flipped") return new Set(SWITCHES);
  return new Set(
    choice.split(",").map((name) => {
      const known = SWITCHES.find((candidate) => candidate === name);
      if (known) return known;
      throw new Error(`--unverified takes usual, flipped, or some of: ${SWITCHES.join(", ")}`);
    }),
  );
}
