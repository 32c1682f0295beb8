import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { highlight } from "./highlight.ts";

const coloured = (code: string, language: string) =>
  highlight(code, language).flatMap(({ kind, text }) => (kind ? `${kind} ${text}` : []));

test("a mark inside a string, a comment or a name starts nothing", () => {
  assert.deepEqual(coloured(`if (is.na(x2$\`#a\`)) r"(")" else "\\"#" + 1e3L # it's`, "r"), [
    "keyword if",
    "call is.na",
    'string r"(")"',
    "keyword else",
    'string "\\"#"',
    "number 1e3L",
    "comment # it's",
  ]);
  assert.deepEqual(coloured(`for größe2 in df.head(): f'''it's\n#'''`, "python"), [
    "keyword for",
    "keyword in",
    "call head",
    "string f'''it's\n#'''",
  ]);
});

test("the pieces are the code again", () => {
  const unit = fc.constantFrom(..."\"'`#\\\n\r(){}-.rf1e é😀");
  const language = fc.constantFrom("r", "python", "julia");
  const isWhole = (code: string, language: string) =>
    code === highlight(code, language).reduce((all, { text }) => all + text, "");
  fc.assert(fc.property(fc.string({ unit, maxLength: 40 }), language, isWhole), { seed: 1 });
});
