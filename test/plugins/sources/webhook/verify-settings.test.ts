import { expect, test } from "vitest";
import { z } from "zod";
import {
  checkSchemeSettings,
  checkSigningSecret,
  schemeSettingsShape,
} from "../../../../src/plugins/sources/webhook/settings.ts";
import { SCHEMES } from "../../../support/schemes.ts";
import { SECRET } from "./deliveries.ts";

const schema = z.strictObject(schemeSettingsShape(SCHEMES));
const hmac = (keys) => ({ scheme: "hmac", hmac: { header: "X-Sig", ...keys } });
const timed = { signed: "{{ timestamp }}.{{body}}", timestamp_header: "X-Time" };

test.each([
  ["a window on a signed time", { scheme: "standard" }, true, []],
  ["a window on a described time", hmac(timed), true, []],
  ["an opt-in on its own scheme", { scheme: "agentsroom", body_only: true }, false, []],
  ["a window on github", { scheme: "github" }, true, ["window"]],
  ["a window on sentry", { scheme: "sentry" }, true, ["window"]],
  ["a window with body_only", { scheme: "agentsroom", body_only: true }, true, ["window"]],
  ["a window with plain_token", { scheme: "gitlab", plain_token: true }, true, ["window"]],
  ["a window on an hmac with no time", hmac({}), true, ["window"]],
  [
    "keys of other schemes",
    { ...hmac({}), scheme: "gitea", body_only: false, plain_token: true },
    false,
    ["body_only", "hmac", "plain_token"],
  ],
  ["hmac with no description", { scheme: "hmac" }, false, ["scheme"]],
  ["an unsigned body", hmac({ ...timed, signed: "{{timestamp}}" }), false, ["hmac.signed"]],
  ["an unknown placeholder", hmac({ signed: "{{url}}{{body}}" }), false, ["hmac.signed"]],
  ["an unsigned time", hmac({ timestamp_header: "X-Time" }), false, ["hmac.timestamp_header"]],
  ["a time from nowhere", hmac({ signed: timed.signed }), false, ["hmac.signed"]],
  ["an id from nowhere", hmac({ signed: "{{id}}.{{body}}" }), false, ["hmac.signed"]],
  [
    "a shared header with no prefixes",
    hmac({ ...timed, timestamp_header: "x-sig" }),
    false,
    ["hmac.timestamp_header"],
  ],
  ["an id in the signature's header", hmac({ id_header: "X-Sig" }), false, ["hmac.id_header"]],
  ["two ids", hmac({ id_header: "X-Id", id_field: "id" }), false, ["hmac.id_field"]],
])("reports the right keys for %s", (_, settings, hasWindow, keys) => {
  expect(checkSchemeSettings(SCHEMES, schema.parse(settings), hasWindow).map(({ key }) => key)).toEqual(keys);
});

test.each([{ scheme: "gogs" }, hmac({ header: "X-Sig:" }), hmac({ algorithm: "md5" }), hmac({ heder: "X" })])(
  "the schema refuses %j",
  (settings) => {
    expect(schema.safeParse(settings).success).toBe(false);
  },
);

test.each([
  [{ scheme: "standard" }, SECRET],
  [{ scheme: "standard" }, SECRET.slice("whsec_".length)],
  [{ scheme: "standard" }, `whpk_${Buffer.alloc(32, 7).toString("base64")}`],
  [{ scheme: "stripe" }, "whsec_not base64!"],
  [{ scheme: "gitlab" }, SECRET],
  [{ scheme: "gitlab", plain_token: true }, "a plain token"],
])("%j takes the secret %s", (settings, secret) => {
  expect(checkSigningSecret(SCHEMES[settings.scheme], settings, secret)).toBeUndefined();
});

test.each([
  [{ scheme: "github" }, " \n", "empty"],
  [{ scheme: "standard" }, "whsec_hunter2!!", "base64"],
  [{ scheme: "standard" }, "whsec_hunter2AB", "base64"],
  [{ scheme: "standard" }, "whsec_", "base64"],
  [{ scheme: "standard" }, "whpk_hunter2A", "32 bytes"],
  [{ scheme: "standard" }, "whsk_hunter2A", "private key"],
  [{ scheme: "gitlab" }, "hunter2A", "plain_token: true"],
  [{ scheme: "gitlab", plain_token: true }, "whsec_hunter2A", "signing token"],
  [{ scheme: "gitlab", plain_token: true }, "hunter2é", "ASCII"],
  [hmac({ secret_encoding: "hex" }), "hunter2A", "not hex"],
])("%j refuses the secret %j without quoting it", (settings, secret, cause) => {
  expect(checkSigningSecret(SCHEMES[settings.scheme], settings, secret)).toContain(cause);
  expect(checkSigningSecret(SCHEMES[settings.scheme], settings, secret)).not.toContain("hunter2");
});

test("says which schemes sign the time, and that a plain token signs nothing", () => {
  const timeSigners = Object.keys(SCHEMES).filter((scheme) => SCHEMES[scheme].covers({ scheme }).signsTime);
  expect(timeSigners).toEqual(["standard", "agentsroom", "stripe", "slack", "linear", "gitlab"]);
  expect(SCHEMES.gitlab.covers({ scheme: "gitlab", plain_token: true })).toEqual({
    signsTime: false,
    signsBody: false,
  });
});
