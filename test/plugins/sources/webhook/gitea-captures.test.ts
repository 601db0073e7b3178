import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { isRepeatOf, refusal, verify } from "./deliveries.ts";

const FOLDER = new URL("../../../fixtures/gitea/", import.meta.url);
const secrets = ["made-up-gitea-secret-for-tests"];

function capture(name) {
  const { headers } = JSON.parse(readFileSync(new URL(`${name}.json`, FOLDER), "utf8"));
  return { headers, body: readFileSync(new URL(`${name}.body`, FOLDER)) };
}

function answer(name, scheme = "gitea") {
  const { headers, body } = capture(name);
  return verify(scheme, headers, body, { secrets });
}

const SIGNED = {
  push: { ref: expect.stringMatching(/^refs\/heads\//) },
  "pr-opened": { action: "opened", number: 1 },
  "pr-opened-redelivered": { action: "opened", number: 1 },
  "pr-opened-form": { action: "opened", number: 1 },
  "pr-synchronized": { action: "synchronized", number: 1 },
  "pr-comment": { action: "created", issue: { number: 1 } },
  "pr-review": { action: "reviewed", number: 1 },
  "test-delivery": { ref: expect.stringMatching(/^refs\/heads\//) },
};

test("every capture is covered", () => {
  const bodies = readdirSync(FOLDER).filter((file) => file.endsWith(".body"));
  expect(bodies.sort()).toEqual(
    [...Object.keys(SIGNED), "push-no-secret"].map((name) => `${name}.body`).sort(),
  );
});

test.each(Object.entries(SIGNED))("%s is an event, until a byte of it changes", (name, payload) => {
  const { headers, body } = capture(name);
  expect(answer(name)).toMatchObject({ kind: "event", payload, deliveryId: headers["X-Gitea-Delivery"] });
  expect(verify("gitea", headers, body.toString().replace("alice", "alicf"), { secrets })).toMatchObject(
    refusal(401, "signature_invalid", false),
  );
});

test("only the redelivery and the form hook repeat an earlier event", () => {
  const answers = Object.keys(SIGNED).map((name) => ({ name, ...answer(name) }));
  const repeats = answers.filter((later, index) =>
    answers.slice(0, index).some((earlier) => isRepeatOf(earlier, later)),
  );
  expect(repeats.map(({ name }) => name)).toEqual(["pr-opened-redelivered", "pr-opened-form"]);
  expect(new Set(answers.map(({ deliveryId }) => deliveryId)).size).toBe(answers.length);
});

test.each(["gitea", "github"])("a hook with no secret is refused as unsigned by %s", (scheme) => {
  expect(answer("push-no-secret", scheme)).toMatchObject(refusal(401, "signature_missing", false));
});

test("Gitea's GitHub-style header holds for JSON, but not for a form", () => {
  expect(answer("pr-opened", "github")).toEqual(answer("pr-opened"));
  expect(answer("pr-opened-form", "github").code).toBe("signature_invalid");
});
