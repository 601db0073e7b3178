import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseMessages, replyIn } from "../src/plugins/runtimes/exo/reply.ts";
import { claimsAbout } from "../test/plugins/runtimes/exo/claims.ts";

// Others captured and published this output, so it is kept beside the repository and not in it.
const captured = (name: string) =>
  readFileSync(new URL(`../../shared/fixtures/exo/captured-${name}.txt`, import.meta.url), "utf8");

claimsAbout(captured("agent-show"));

test("the reply is found in what a real send printed", () => {
  const prompt = "Reply with exactly the word OMEGA-EXO-TIER-A and nothing else.";
  expect(replyIn(parseMessages(captured("send"), prompt))).toBe("OMEGA-EXO-TIER-A");
});
