import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";

import type { RunEvent, Stream } from "../protocol.ts";
import { Displays } from "./displays.ts";
import { LIMITS, RunEvents } from "./run-events.ts";

const SUCCESS = { kind: "success" } as const;
const FINISHED = { kind: "finished", outcome: SUCCESS };

function record(limits: Partial<typeof LIMITS> = {}) {
  const sent: RunEvent[] = [];
  const sink = { isCongested: false, send: (event: RunEvent) => void sent.push(event) };
  return { sent, sink, events: new RunEvents(sink, { ...LIMITS, ...limits }) };
}

function textOf(events: RunEvent[], stream: Stream): string {
  return events.map((it) => (it.kind === "output" && it.stream === stream ? it.text : "")).join("");
}

test("a flood keeps its head and each stream's tail, and counts the rest", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "\n", "é", "数", "😀"), maxLength: 30 });
  const writes = fc.array(fc.tuple(fc.constantFrom<Stream>("stdout", "stderr"), text), {
    size: "medium",
  });
  const property = fc.property(writes, fc.nat(200), fc.nat(50), (all, headBytes, tailBytes) => {
    const { sent, events } = record({ headBytes, tailBytes });
    for (const [stream, written] of all) events.write(stream, written);
    events.finish(SUCCESS);

    assert.deepEqual(sent.at(-1), FINISHED);
    const bytes = Buffer.byteLength(textOf(sent, "stdout") + textOf(sent, "stderr"));
    assert.ok(bytes <= headBytes + 2 * tailBytes);
    for (const stream of ["stdout", "stderr"] as const) {
      const whole = all.map(([to, written]) => (to === stream ? written : "")).join("");
      const at = sent.findIndex((event) => event.kind === "skipped" && event.stream === stream);
      const gap = sent[at];
      if (gap?.kind !== "skipped") {
        assert.equal(textOf(sent, stream), whole);
        continue;
      }
      const [head, tail] = [textOf(sent.slice(0, at), stream), textOf(sent.slice(at), stream)];
      assert.ok(whole.startsWith(head) && whole.endsWith(tail) && (head + tail).isWellFormed());
      assert.equal([...head].length + gap.characters + [...tail].length, [...whole].length);
      assert.ok(Buffer.byteLength(tail) > tailBytes - 4 && bytes > headBytes - 4);
    }
  });
  fc.assert(property, { seed: 37821, numRuns: 500 });
});

test("small writes are joined, in their order", () => {
  const { sent, events } = record();
  for (const text of ["a", "b", "c"]) events.write("stdout", text);
  events.write("stderr", "d");
  events.write("stdout", "e");
  events.finish(SUCCESS);
  events.write("stdout", "too late");
  assert.deepEqual(sent, [
    { kind: "output", stream: "stdout", text: "abc" },
    { kind: "output", stream: "stderr", text: "d" },
    { kind: "output", stream: "stdout", text: "e" },
    FINISHED,
  ]);
});

test("one huge write goes in parts that split no character", () => {
  const { sent, events } = record();
  const text = `a${"😀".repeat(500_000)}`;
  events.write("stdout", text);
  events.finish(SUCCESS);
  assert.ok(sent.length > 3 && sent.every((it) => it.kind !== "output" || it.text.isWellFormed()));
  assert.ok(textOf(sent, "stdout") === text);
});

test("while the link is congested nothing is sent, and little is kept", (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const { sent, sink, events } = record({ backlog: 100 });
  sink.isCongested = true;
  for (let n = 0; n < 10_000; n++) events.write(n % 2 ? "stdout" : "stderr", "x");
  events.finish(SUCCESS);
  context.mock.timers.tick(1000);
  assert.equal(sent.length, 0);

  sink.isCongested = false;
  context.mock.timers.tick(1000);
  assert.ok(sent.length < 110);
  assert.deepEqual([textOf(sent, "stdout").length, sent.at(-1)], [5000, FINISHED]);
});

test("of plots that cannot be sent yet the newest are kept, and the others are counted", () => {
  const { sent, sink, events } = record({ plots: 2, plotBytes: 5 });
  for (const data of ["1", "too large", "2", "3", "4", "5", "6"]) {
    sink.isCongested = data > "2";
    events.plot({ mime_type: "image/png", data });
  }
  sink.isCongested = false;
  events.finish(SUCCESS);
  const plots = sent.flatMap((event) => (event.kind === "plot" ? [event.image.data] : []));
  assert.deepEqual(plots, ["1", "2", "5", "6"]);
  assert.match(textOf(sent, "stderr"), /\[3 plots left out/);
});

test("redraws and cleared frames are no flood", (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const { sent, events } = record({ headBytes: 20, tailBytes: 5 });
  for (let n = 0; n < 50; n++) {
    events.write("stderr", "\r[====  ]");
    context.mock.timers.tick(1000);
  }
  for (let n = 0; n < 50; n++) {
    events.add({ kind: "clear", wait: true });
    events.write("stdout", "a frame\n");
  }
  events.finish(SUCCESS);
  assert.equal(textOf(sent, "stderr"), "\r[====  ]".repeat(50));
  assert.equal(textOf(sent, "stdout"), "a frame\n".repeat(50));
});

test("a plot in several formats is one plot, with its type and without its caption", async () => {
  const { sent, events } = record();
  const displays = new Displays(events);
  const svg = '<?xml version="1.0"?><svg/>';
  displays.plot("iVBORw0K");
  displays.plot(svg);
  displays.text("<Figure size 640x480 with 1 Axes>");
  displays.plot("/9j/4AAQ");
  await Promise.resolve();
  displays.plot(svg);
  assert.deepEqual(sent, [
    { kind: "plot", image: { mime_type: "image/png", data: "iVBORw0K" } },
    { kind: "plot", image: { mime_type: "image/jpeg", data: "/9j/4AAQ" } },
    { kind: "plot", image: { mime_type: "image/svg+xml", data: btoa(svg) } },
  ]);
});

test("a value's picture becomes a plot, and its text comes before bulky formats", () => {
  const { sent, events } = record();
  const html = "x".repeat(50_000_000);
  new Displays(events).value({ "text/html": html, "image/png": "iVBORw0K", "text/plain": "df" });
  const [plot, value] = sent;
  assert.deepEqual(plot, { kind: "plot", image: { mime_type: "image/png", data: "iVBORw0K" } });
  assert.ok(value?.kind === "value" && value.data["text/plain"] === "df");
  assert.ok(JSON.stringify(value).length < 3_000_000);
});
