import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";

import { cutMiddle } from "./text.ts";

test("a cut keeps both ends, splits no character and counts what is gone", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "😀"), maxLength: 60 });
  const property = fc.property(text, fc.nat(60), (whole, limit) => {
    const cut = cutMiddle(whole, limit);
    if (whole.length <= limit) return assert.equal(cut, whole);
    const [head = "", count, tail = ""] = cut.split(
      /\n\[\.\.\. (\d+) characters left out \.\.\.\]\n/,
    );
    assert.ok(cut.isWellFormed() && whole.startsWith(head) && whole.endsWith(tail));
    assert.equal([...head].length + Number(count) + [...tail].length, [...whole].length);
    assert.ok(Math.abs(head.length + tail.length - limit) <= 1);
  });
  fc.assert(property, { seed: 37821, numRuns: 500 });
});
