import assert from "node:assert/strict";
import { test } from "node:test";
import { diffFiles } from "./diff.ts";

test("a line that looks like a header stays a line of its file", () => {
  const patch = [
    "diff --git a/a b/c.sql b/a b/c.sql",
    "index 1..2 100644",
    "--- a/a b/c.sql",
    "+++ b/a b/c.sql",
    "@@ -1 +1 @@",
    "--- a comment",
    "+diff --git a/x b/x",
    "diff --git a/plot.png b/plot.png",
    "Binary files a/plot.png and b/plot.png differ",
    "",
  ].join("\n");

  const files = diffFiles(patch).map(({ name, lines }) => [name, lines.map(({ kind }) => kind)]);

  assert.deepEqual(files, [
    ["a b/c.sql", ["place", "removed", "added"]],
    ["plot.png", ["place"]],
  ]);
});
