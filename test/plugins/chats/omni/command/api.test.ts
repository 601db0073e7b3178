import { describe, expect, test } from "vitest";
import { z } from "zod";
import {
  closeOmniTurn,
  createOmniApi,
  omniScopes,
  probeOmni,
} from "../../../../../src/plugins/chats/omni/command/index.ts";
import { http } from "../../../../support/http.ts";
import { anasTurn, captured, startOmni } from "./harness.ts";

describe("the client", () => {
  const ask = (omni, request = {}, schema = z.unknown()) =>
    createOmniApi(omni, http).request({ path: ["chats"], ...request }, schema);

  test("takes an address with or without /api/v2", async () => {
    const omni = await startOmni();
    expect(await ask({ ...omni, url: `${omni.url}/api/v2/` })).toMatchObject({ items: [] });
  });

  test("follows no redirect", async () => {
    const elsewhere = await startOmni();
    const omni = await startOmni({
      intercept: () => [307, {}, { location: `${elsewhere.url}/api/v2/chats` }],
    });
    await expect(ask(omni)).rejects.toMatchObject({ code: "REDIRECT" });
    expect(elsewhere.requests).toEqual([]);
  });

  test("reads an answer up to the size limit, and no more", async () => {
    const omni = await startOmni({ intercept: () => [200, "x".repeat(98)] });
    expect(await ask(omni, { limits: { timeoutMs: 30_000, maxBytes: 100 } })).toHaveLength(98);
    await expect(ask(omni, { limits: { timeoutMs: 30_000, maxBytes: 99 } })).rejects.toThrow(
      "larger than 99B",
    );
  });

  test("gives up on silence, and when the turn ends", async () => {
    const omni = await startOmni({ intercept: () => new Promise(() => {}) });
    await expect(ask(omni, { limits: { timeoutMs: 20, maxBytes: 100 } })).rejects.toMatchObject({
      code: "TIMEOUT",
    });
    await expect(ask(omni, { signal: AbortSignal.abort() })).rejects.toMatchObject({ code: "CANCELLED" });
  });

  test("refuses an answer of another shape, and a path that climbs", async () => {
    const omni = await startOmni();
    await expect(ask(omni, { path: ["chats", ".."] })).rejects.toMatchObject({ code: "BAD_PATH" });
    expect(omni.requests).toEqual([]);
    await expect(ask(omni, {}, z.string())).rejects.toMatchObject({ code: "BAD_ANSWER" });
  });

  test.each([
    [captured("error-validation"), "text: Required"],
    [captured("error-channel-send-failed"), "Network request for 'sendDocument' failed!"],
    [{ error: "Bad key omni_sk_stand_in" }, "Bad key [key]"],
    ["<html>", "API error (status 400)"],
  ])("reads the error %j", async (body, message) => {
    await expect(ask(await startOmni({ intercept: () => [400, body] }))).rejects.toMatchObject({ message });
  });
});

describe("closing a turn", () => {
  const close = (omni, turn) =>
    closeOmniTurn(createOmniApi(omni, http), { turnId: turn.id, action: "message" });
  const closedIds = (omni) => omni.turns.filter((turn) => turn.status === "done").map((turn) => turn.id);

  test("records the action, and is idempotent", async () => {
    const { omni, ana } = await anasTurn();
    expect(await close(omni, ana.turn)).toMatchObject({ alreadyClosed: false, turnId: ana.turn.id });
    expect(await close(omni, ana.turn)).toEqual({ alreadyClosed: true });
    expect([closedIds(omni), ana.turn.action]).toEqual([[ana.turn.id], "message"]);
  });

  test.each([
    ["all scopes", ["*"], true],
    ["no context:read", ["turns:*"], true],
    ["an agent's scopes", ["turns:close", "context:read"], false],
  ])("closes no other turn with an agent's key that has %s", async (_, scopes, closes) => {
    const { omni, ana, bruno } = await anasTurn({ scopes });
    for (const turn of omni.turns) turn.apiKeyId = omni.keyId;
    Object.assign(omni.context, { instanceId: bruno.chat.instanceId, chatId: bruno.chat.id });
    const outcome = await close(omni, ana.turn).catch((error) => error);
    expect(outcome).toMatchObject(closes ? { alreadyClosed: false } : { status: 403 });
    expect(closedIds(omni)).toEqual(closes ? [ana.turn.id] : []);
  });

  test("says so if Omni closes another turn all the same", async () => {
    const { omni, ana, bruno } = await anasTurn();
    bruno.turn.apiKeyId = omni.keyId;
    await expect(close(omni, ana.turn)).rejects.toMatchObject({ code: "WRONG_TURN" });
  });
});

describe("the probe", () => {
  const free = { extras: [] };

  test("names the scopes that the policy needs and the key lacks", async () => {
    const omni = await startOmni({ scopes: omniScopes(free) });
    const value = { status: "healthy", version: "2.0.0", missingScopes: [], sharedKey: false };
    expect(await probeOmni(createOmniApi(omni, http), free)).toEqual({ ok: true, value });
    omni.context.chatId = "a chat";
    expect(await probeOmni(createOmniApi(omni, http), { extras: ["see"] })).toMatchObject({
      value: { missingScopes: ["media:read"], sharedKey: true },
    });
  });

  test("accepts February's Omni, which has no stored context", async () => {
    const omni = await startOmni({ february: true });
    expect(await probeOmni(createOmniApi(omni, http), free)).toMatchObject({
      ok: true,
      value: { sharedKey: false },
    });
  });

  test("tells a wrong key from a server that is down", async () => {
    const omni = await startOmni();
    expect((await probeOmni(createOmniApi({ ...omni, key: "wrong" }, http), free)).reason).toContain(
      "refuses the key",
    );
    await omni.close();
    expect((await probeOmni(createOmniApi(omni, http), free)).reason).toContain("cannot be reached");
  });
});
