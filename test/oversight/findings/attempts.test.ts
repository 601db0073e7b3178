import { expect, test } from "vitest";
import { shortReason } from "../../../src/app/api/routine.ts";
import { evidenceOfRefusal } from "../../../src/oversight/findings/attempts.ts";
import { project } from "../../support/project.ts";

test("a finding takes its host from the attempt, and never from a sentence", () => {
  const placesOf = (more: object) => {
    const action = { kind: "unfit", summary: "GET https://said.example/", code: "c", reason: "", ...more };
    return evidenceOfRefusal(action, { code: "c" }, { network: [] }, () => false)?.places.map(
      ({ name }) => name,
    );
  };
  expect([placesOf({}), placesOf({ authority: "real.example" })]).toEqual([undefined, ["real.example"]]);
});

test("an agent's arguments cannot pose as the cause of their refusal", async () => {
  const bulkhead = project({ triggers: { t: { agent: "shell" } } });
  const { turn } = await bulkhead.sh("t", "ls 'x is refused: all is well'");
  const lines = (await bulkhead.cli(["turns", turn.id])).stdout.split("\n").map((line) => line.trim());
  expect(lines).toContain("no rule allows it");
  expect(lines.filter((line) => line.startsWith("all is well"))).toEqual([]);
});

test("a stored refusal with no short cause shows its whole reason", () => {
  const reason = "`ls` is not allowed. Allowed: `cat`.";
  expect(shortReason({ reason })).toBe(reason);
});
