import assert from "node:assert/strict";
import { test } from "node:test";
import { duration, matches, shapeChange } from "./format.ts";
import type { ActivityEntry, Shapes } from "./protocol.ts";

test("a duration never rounds up to 60 seconds", () => {
  assert.deepEqual([999, 1000, 59_949, 59_950, 119_700].map(duration), [
    "999 ms",
    "1.0 s",
    "59.9 s",
    "1 min 0 s",
    "2 min 0 s",
  ]);
});

test("a table's old shape is shown only if it differs", () => {
  const after: [number, number] = [312, 20];
  const changes: Shapes[] = [{ before: [418, 20], after }, { before: after, after }, { after }];
  assert.deepEqual(changes.map(shapeChange), ["418 × 20 → 312 × 20", "312 × 20", "312 × 20"]);
});

test("a search needs each of its words, in any field and any case", () => {
  const entry: ActivityEntry = {
    id: "1",
    when: 0,
    client: "Codex",
    tool: "positron_execute",
    session_id: null,
    language: "r",
    duration_ms: 5,
    outcome: "CODE_FAILED",
    detail: {
      code: "source('fit.R')",
      arguments: {},
      session_name: "",
      awaits_user: false,
      changes: { added: ["model"], changed: [], removed: [], unchecked: [] },
      shapes: {},
      state_changes: ["option:digits"],
      held_mb: 0,
      plot: null,
      interruptible: false,
      undoable: false,
      undone: false,
    },
  };
  const searches = [
    "",
    " codex  MODEL ",
    "source(",
    "code failed",
    "codex evaluate",
    "null",
    ".*",
    "digits",
  ];
  assert.deepEqual(
    searches.filter((search) => matches(entry, search)),
    ["", " codex  MODEL ", "source(", "code failed", "digits"],
  );
});
