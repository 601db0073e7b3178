import { expect, test } from "vitest";
import { anasTurn, captured, INSTANCE, restCaptures, startCapturedOmni } from "./harness.ts";

async function call(omni, method, path, body?, headers = { "x-api-key": omni.key }) {
  const response = await fetch(omni.url + path, { method, headers, body: body && JSON.stringify(body) });
  return { status: response.status, response: await response.json() };
}

const keysOf = (record) => Object.keys(record).sort();

test("the stand-in answers the captured requests as Omni did", async () => {
  const omni = await startCapturedOmni();
  // That one is a fault of the Telegram channel, not an answer of the API.
  const answers = restCaptures.filter(({ name }) => name !== "error-channel-send-failed");
  const capturedLast = ({ name }) => Number(name === "send-media-by-url");
  for (const { name, request, ...want } of answers.toSorted((a, b) => capturedLast(a) - capturedLast(b))) {
    const headers = name === "error-no-key" ? {} : undefined;
    const expected = structuredClone(want);
    const { data, items } = expected.response;
    if (data?.timestamp) data.timestamp = expect.any(Number);
    if (name === "send-media-by-url") data.messageId = data.externalMessageId = expect.any(String);
    if (name === "chat-messages") {
      for (const key of ["id", "platformTimestamp", "receivedAt", "createdAt", "updatedAt"]) {
        items[0][key] = expect.any(String);
      }
      // The message just sent is the newest, whatever this machine's clock says.
      omni.messages.find((message) => message.isFromMe).platformTimestamp = "2099-01-01T00:00:00.000Z";
    }
    expect(await call(omni, request.method, request.path, request.body, headers), name).toEqual(expected);
  }
});

test("seeded records have the fields of captured ones", async () => {
  const { ana } = await anasTurn();
  expect(keysOf(ana.chat)).toEqual(keysOf(captured("chat-get").data));
  expect(keysOf(ana.message)).toEqual(keysOf(captured("message-get").data));
  expect(keysOf(ana.event)).toEqual(keysOf(captured("event-get").data));
});

test("a turn has the fields that Omni's turn routes return", async () => {
  const { omni, ana } = await anasTurn();
  const fields = `id instanceId chatId messageId agentId apiKeyId status action nudgeCount messagesSent
    startedAt lastActivityAt closedAt closedReason`.split(/\s+/);
  const one = await call(omni, "GET", `/api/v2/turns/${ana.turn.id}`);
  expect(Object.keys(one.response.data)).toEqual([...fields, "metadata"]);
  const { data } = (await call(omni, "GET", "/api/v2/turns")).response;
  expect({ ...data, items: Object.keys(data.items[0]) }).toEqual({
    items: fields,
    total: 4,
    limit: 50,
    offset: 0,
  });
});

test("a key holder reaches every chat, and the log names it", async () => {
  const { omni, bruno } = await anasTurn();
  for (const path of [
    `chats/${bruno.chat.id}/messages`,
    `turns?agentId=${omni.agentId}`,
    "messages?search=order",
  ]) {
    expect(JSON.stringify(await call(omni, "GET", `/api/v2/${path}`))).toContain("SECRET");
  }
  await call(omni, "POST", "/api/v2/messages/send", { instanceId: INSTANCE, to: bruno.chat.id, text: "x" });
  expect(omni.sent).toMatchObject([{ to: bruno.chat.externalId }]);
  expect(omni.requests.flatMap((request) => request.chats)).toEqual([bruno.chat.id, bruno.chat.id]);
});

test("closing prefers any open turn of the key to the one named, as Omni does", async () => {
  const { omni, ana, bruno } = await anasTurn();
  bruno.turn.apiKeyId = omni.keyId;
  await call(omni, "POST", "/api/v2/turns/close", { action: "skip", turnId: ana.turn.id });
  expect([ana.turn.status, bruno.turn.status]).toEqual(["open", "done"]);
});
