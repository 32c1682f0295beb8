// A git patch, as a person reads it.

export type DiffLine = { kind: "added" | "removed" | "place" | "same"; text: string };
export type DiffFile = { name: string; lines: DiffLine[] };

const KINDS: Record<string, DiffLine["kind"] | undefined> = {
  "+": "added",
  "-": "removed",
  "@": "place",
};

/** A file's own lines all start with a sign or a space, so none can pass for a header. */
export function diffFiles(patch: string): DiffFile[] {
  const sections = `\n${patch.replace(/\n$/, "")}`.split("\ndiff --git ").slice(1);
  return sections.map((section) => {
    const [names = "", ...rest] = section.split("\n");
    const start = rest.findIndex((line) => line.startsWith("@@"));
    const header = start < 0 ? rest : rest.slice(0, start);
    const notes = header.filter((line) => !/^(index|---|\+\+\+) /.test(line));
    const body = rest.slice(header.length);
    return {
      // With no renames, the two names are the same.
      name: names.slice(0, (names.length - 1) / 2).replace("a/", ""),
      lines: [
        ...notes.map((text) => ({ kind: "place" as const, text })),
        ...body.map((text) => ({ kind: KINDS[text.charAt(0)] ?? "same", text })),
      ],
    };
  });
}
