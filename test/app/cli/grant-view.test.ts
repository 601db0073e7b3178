import { expect, test } from "vitest";
import { detailLines } from "../../../src/app/cli/grant-view.ts";

test.each([
  [{ force: false }, { force: "false" }],
  [{ force: "false" }, { force: '"false"' }],
  [{ id: 17 }, { id: "17" }],
  [{ filter: null }, { filter: "null" }],
  [{ paths: [] }, { paths: "[]" }],
  [{ argv: ["main"] }, { argv: ["main "] }],
  [{ to: "a: b" }, { "to: a": "b" }],
])("%j does not look like %j", (one, other) => {
  const seen = (value) => detailLines(value).map((line) => line.trimEnd());
  expect(seen(one)).not.toEqual(seen(other));
});

test("ordinary text is shown as it is", () => {
  expect(detailLines({ text: '{"Do": "merge"}', argv: ["npm", "publish"] })).toEqual([
    '│ text: {"Do": "merge"}',
    "│ argv:",
    "│   - npm",
    "│   - publish",
  ]);
});
