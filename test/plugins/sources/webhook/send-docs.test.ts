import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import {
  checkSchemeSettings,
  schemeSettingsShape,
} from "../../../../src/plugins/sources/webhook/settings.ts";
import { SCHEMES } from "../../../support/schemes.ts";
import { mac, NOW, receiver, SECRET, verify } from "./deliveries.ts";

const PAGES = ["guides/ci.md", "reference/webhooks.md"]
  .map((page) => readFileSync(new URL(`../../../../docs/${page}`, import.meta.url), "utf8"))
  .join("\n");
const blockUnder = (heading) => /```\w+\n(.*?)```/s.exec(PAGES.split(`# ${heading}\n`)[1])[1];

function runSnippet(url, payload) {
  const home = mkdtempSync(join(tmpdir(), "bulkhead-snippet-"));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const PAYLOAD = join(home, "report.json");
  writeFileSync(PAYLOAD, payload);
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    HOOK_URL: url,
    HOOK_SECRET: SECRET,
    DELIVERY_ID: "run-7",
    PR: "1",
    PAYLOAD,
  };
  return promisify(execFile)("bash", ["--norc", "-c", blockUnder("With curl and openssl")], { env });
}

test("the curl and openssl snippet sends a delivery that verifies", async () => {
  const { url, requests } = await receiver();
  await runSnippet(url, '{"claims": {"pr": "2"}, "log": "café\\n$(id)"}');
  expect(verify("agentsroom", requests[0].headers, requests[0].body, { nowMs: Date.now() })).toMatchObject({
    deliveryId: "run-7",
    payload: { claims: { pr: "1" }, payload: { claims: { pr: "2" }, log: "café\n$(id)" } },
  });
});

test.each(['1,"claims":{"pr":"2"}', "{} {}", ""])(
  "the snippet sends nothing for the payload %j",
  async (payload) => {
    const { url, requests } = await receiver();
    await expect(runSnippet(url, payload)).rejects.toMatchObject({ stderr: expect.stringContaining("jq:") });
    expect(requests).toEqual([]);
  },
);

test("the hmac example verifies the header that it says it describes", () => {
  const settings = z
    .object(schemeSettingsShape(SCHEMES))
    .parse(parse(blockUnder("Any other sender")).webhook);
  const body = '{"event":{"id":"e1"}}';
  expect(checkSchemeSettings(SCHEMES, settings, true)).toEqual([]);
  expect(
    verify(settings, { "X-Acme-Signature": `t=${NOW},v1=${mac(SECRET, `${NOW}.${body}`)}` }, body).deliveryId,
  ).toBe("e1");
});
