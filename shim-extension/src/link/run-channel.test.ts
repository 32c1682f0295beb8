import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";

import type { RunEvent, ToApp } from "../protocol.ts";
import { RunChannel } from "./run-channel.ts";

test("the app gets each event once and in order, whenever the link drops", () => {
  const steps = fc.array(fc.constantFrom("send", "arrive", "acknowledge", "drop"), { size: "+1" });
  const check = (script: string[]) => {
    const [sent, heard]: [RunEvent[], RunEvent[]] = [[], []];
    let inFlight: RunEvent[] = [];
    const outlet = {
      isCongested: false,
      notify: ({ method, params }: ToApp) => method === "run/event" && inFlight.push(params.event),
    };
    const channel = new RunChannel("run", outlet);
    for (const step of script) {
      if (step === "send") {
        const event = { kind: "output", stream: "stdout", text: `${sent.length}` } as const;
        sent.push(event);
        channel.send(event);
      } else if (step === "arrive") {
        heard.push(...inFlight.splice(0, 1));
      } else if (step === "acknowledge") {
        channel.acknowledge(heard.length);
      } else {
        inFlight = [];
        channel.resume(outlet, heard.length);
      }
    }
    assert.deepEqual([...heard, ...inFlight], sent);
  };
  fc.assert(fc.property(steps, check), { seed: 1 });
});

test("an app that was away for too much output is told of the gap, and gets the end", () => {
  const heard: RunEvent[] = [];
  const channel = new RunChannel("run", { isCongested: false, notify: () => undefined });
  const text = "x".repeat(1 << 20);
  for (let i = 0; i < 100; i++) channel.send({ kind: "output", stream: "stdout", text });
  channel.send({ kind: "finished", outcome: { kind: "success" } });

  const notify = ({ method, params }: ToApp) => method === "run/event" && heard.push(params.event);
  channel.resume({ isCongested: false, notify }, 0);
  assert.deepEqual([heard[0]?.kind, heard.at(-1)?.kind], ["output_lost", "finished"]);
  assert.ok(heard.length > 32 && heard.length < 100);
});
