import { describe, expect, test } from "vitest";
import { MAX_FILE_BYTES } from "../../../../../src/plugins/chats/omni/command/index.ts";
import { ANA, anasTurn, cliCaptures, INSTANCE, NOBODY, startCapturedOmni, turnIn } from "./harness.ts";

const PNG = Buffer.from("png").toString("base64");
const toAna = { instanceId: INSTANCE, to: ANA };

describe("beside the real CLI", () => {
  const pin = { instance: INSTANCE, chat: "1000001" };
  const printed = (stdout) => (typeof stdout === "string" ? stdout : `${JSON.stringify(stdout, null, 2)}\n`);

  test.each([0, 1])("`send` prints what capture %i shows", async (index) => {
    const { argv, stdout } = cliCaptures[index];
    const result = await turnIn(await startCapturedOmni(), pin).run(argv.slice(1));
    const steady = (text) => text.replace(/"10\d"|\d{13}/g, "N");
    expect([result.exitCode, steady(result.stdout), result.stderr]).toEqual([0, steady(printed(stdout)), ""]);
  });

  test.each([4, 7, 8])("a read prints, byte for byte, what capture %i shows", async (index) => {
    const omni = await startCapturedOmni();
    Object.assign(omni.chats[1], cliCaptures[4].stdout);
    omni.messages.push(...cliCaptures[7].stdout);
    const { argv, stdout } = cliCaptures[index];
    const result = await turnIn(omni, pin).run(argv.slice(1));
    expect(result).toEqual({ exitCode: 0, stdout: printed(stdout), stderr: "" });
  });

  test.each([2, 5])("capture %i crossed to Bruno there, and does not here", async (index) => {
    const omni = await startCapturedOmni();
    const result = await turnIn(omni, pin).run(cliCaptures[index].argv.slice(1));
    expect([result.exitCode, JSON.parse(result.stderr).success, omni.requests]).toEqual([1, false, []]);
  });
});

describe("sending", () => {
  test.each([
    ["say hi", { kind: "text", text: "hi" }, true],
    ["say hi --reply", { kind: "text", text: "hi", replyTo: "12" }, true],
    ["react 👍", { kind: "reaction", emoji: "👍", messageId: "12" }, false],
    [
      `send --instance ${INSTANCE} --to ${ANA} --text hi --reply-to 11`,
      { kind: "text", text: "hi", replyTo: "11" },
      true,
    ],
    [
      "send --media a.png --caption c",
      { kind: "media", type: "image", base64: PNG, filename: "a.png", caption: "c" },
      true,
    ],
    ["send --reaction 👍 --message 11", { kind: "reaction", emoji: "👍", messageId: "11" }, false],
    ["send --sticker aGk=", { kind: "sticker", base64: "aGk=" }, true],
    [
      "send --sticker https://stickers.example/a/../b",
      { kind: "sticker", url: "https://stickers.example/b" },
      true,
    ],
    ["send --contact --name N --phone 1", { kind: "contact", contact: { name: "N", phone: "1" } }, true],
    ["send --location --lat -23.5 --lng 0", { kind: "location", latitude: -23.5, longitude: 0 }, true],
    [
      "send --poll Q --options a,b --multi-select",
      { kind: "poll", question: "Q", answers: ["a", "b"], multiSelect: true },
      true,
    ],
    ["send --embed --title T --color 0xff", { kind: "embed", title: "T", color: 255 }, true],
    ["send --presence typing", { kind: "presence", type: "typing" }, false],
    ["send --tts hi --voice-id v1", { kind: "tts", text: "hi", voiceId: "v1" }, true],
    [
      `send --forward --message 11 --from-chat ${ANA}`,
      { kind: "forward", messageId: "11", fromChatId: ANA, text: "Hello" },
      true,
    ],
  ])("`omni %s` reaches this chat", async (line, want, answered) => {
    const { omni, run, host } = await anasTurn();
    expect(await run(line)).toMatchObject({ exitCode: 0, stderr: "" });
    expect(omni.sent).toEqual([{ ...want, ...toAna }]);
    expect(host.answered).toBe(answered);
  });

  test("Omni's UUIDs for this chat and its messages are sent as native ids", async () => {
    const { omni, run, first } = await anasTurn();
    await run(`send --to ${first.chat.id} --text hi --reply-to ${first.message.id}`);
    expect(omni.sent).toEqual([{ kind: "text", text: "hi", replyTo: "11", ...toAna }]);
  });

  test.each([
    ["send", 1, "No message type specified"],
    ["send --reaction 👍", 1, "--message <id> is required"],
    ["send --location --lat 91 --lng 0", 1, "Invalid --lat"],
    ["send --media /etc/passwd", 1, "File not found: /etc/passwd"],
    ["send --media big.png", 1, "larger than 7MiB"],
    ["send --sticker https://other.example/a", 3, "no network rule allows"],
    ["send --sticker https://stickers.example@other.example/a", 1, "no user name"],
    ["send --sticker file:///a.webp", 1, "Invalid --sticker"],
    ["send --tts hi --voice-id ../../v1/user", 1, "Invalid --voice-id"],
  ])("`omni %s` sends nothing", async (line, exitCode, error) => {
    const { omni, run, host } = await anasTurn();
    host.files.set("big.png", Buffer.alloc(MAX_FILE_BYTES + 1));
    expect(await run(line)).toEqual({ exitCode, stdout: "", stderr: expect.stringContaining(error) });
    expect([omni.requests, host.answered]).toEqual([[], false]);
  });

  test("a send that fails is no answer, and closes nothing", async () => {
    const error = { code: "CHANNEL_SEND_FAILED", message: "No route" };
    const { run, host, ana } = await anasTurn({ intercept: () => [502, { error }] });
    const result = await run("done bye --json");
    expect([result.exitCode, JSON.parse(result.stderr).error]).toEqual([
      1,
      "Failed to send message: No route",
    ]);
    expect([host.answered, host.closed, ana.turn.status]).toEqual([false, false, "open"]);
  });

  test("a native id that Omni would read as another chat's UUID is not sent to", async () => {
    const { omni, bruno } = await anasTurn();
    const result = await turnIn(omni, { instance: INSTANCE, chat: bruno.chat.id }).run("say hi");
    expect([result.exitCode, omni.sent]).toEqual([1, []]);
  });
});

describe("closing", () => {
  test.each([
    ["done bye", "message", ["text"]],
    ["done --text bye", "message", ["text"]],
    ["done --media a.png", "message", ["media"]],
    ["done bye --react 👍", "react", ["reaction"]],
    ["done bye --skip", "skip", []],
    ["done", "skip", []],
  ])("`omni %s` closes this turn alone, and no reply follows", async (line, action, kinds) => {
    const { omni, json, host, ana } = await anasTurn();
    expect((await json(line)).data).toEqual({ turnId: ana.turn.id, duration: expect.any(Number) });
    expect(omni.turns.filter((turn) => turn.status === "done")).toMatchObject([{ id: ana.turn.id, action }]);
    expect([omni.sent.map(({ kind }) => kind), host.answered, host.closed]).toEqual([kinds, true, true]);
  });

  test("`done` in fire-and-forget mode sends, and closes nothing", async () => {
    const { omni, pin } = await anasTurn();
    const { run } = turnIn(omni, { ...pin, turnId: undefined });
    expect((await run("done bye")).stdout).toContain("Turn already closed");
    expect(omni.requests.map(({ path }) => path)).toEqual(["/messages/send"]);
  });

  test("`turns close` closes the turn's own id, and not an earlier turn of the chat", async () => {
    const { run, host, ana, first } = await anasTurn();
    expect((await run(`turns close ${first.turn.id}`)).exitCode).toBe(1);
    expect((await run(`turns close ${ana.turn.id} --reason over`)).stdout).toContain(
      `Turn ${ana.turn.id} closed`,
    );
    expect([first.turn.status, ana.turn.closedReason]).toEqual(["open", "over"]);
    expect([host.closed, host.answered]).toEqual([true, false]);
  });
});

describe("reading", () => {
  test("`where` keeps the flat shape and asks Omni nothing", async () => {
    const { omni, pin } = await anasTurn();
    const { stdout } = await turnIn(omni, pin, { json: true }).run("where");
    expect(JSON.parse(stdout)).toEqual({
      instance: INSTANCE,
      chat: ANA,
      message: "12",
      source: "environment variables",
    });
    expect(omni.requests).toEqual([]);
  });

  test.each([
    ["history", ["12", "11"]],
    ["history --limit 1", ["12"]],
    ["history --before 12 --limit 1", ["11"]],
    ["history --before 2999-01-01", ["12", "11"]],
    [`chats messages ${ANA} --after 11`, ["12"]],
    [`chats messages ${ANA} --search ORDER --since 1h`, ["12"]],
    [`chats messages ${ANA} --images-only`, []],
    ["messages search order", ["12"]],
  ])("`omni %s` lists %j", async (line, ids) => {
    const { json } = await anasTurn();
    expect((await json(line)).map((message) => message.externalId)).toEqual(ids);
  });

  test("this chat's events and turns can be read", async () => {
    const { omni, json, ana, first } = await anasTurn();
    expect(await json(`events get ${ana.event.id}`)).toEqual(ana.event);
    expect(await json(`turns get ${first.turn.id}`)).toEqual(first.turn);
    expect((await json(`turns list --agent ${omni.agentId}`)).map(({ id }) => id)).toEqual([
      ana.turn.id,
      first.turn.id,
    ]);
  });

  test("an event under the chat's second WhatsApp id is this chat's", async () => {
    const { json, ana } = await anasTurn();
    ana.chat.canonicalId = ana.event.chatId = "123@lid";
    expect((await json(`events get ${ana.event.id}`)).id).toBe(ana.event.id);
  });

  test("February's Omni finds the chat behind a page of ids that hold its own", async () => {
    const { omni, json, ana } = await anasTurn({ february: true });
    for (let n = 0; n < 150; n++) omni.receive({ instance: INSTANCE, chat: `9${n}${ANA}`, text: "x" });
    expect((await json(`chats get ${ANA}`)).id).toBe(ana.chat.id);
  });

  test("a table has the real CLI's columns, and a message cannot forge a row", async () => {
    const { run, ana, first } = await anasTurn();
    first.message.platformTimestamp = "2026-03-04T05:06:00.000Z";
    Object.assign(ana.message, {
      platformTimestamp: "2026-03-04T15:07:00.000Z",
      textContent: "a\n13\x1b[2J\x9b",
    });
    expect((await run("history")).stdout.split("\n").map((line) => line.trimEnd())).toEqual([
      "ID  TIME           SENDER  TYPE  CONTENT",
      "--  -------------  ------  ----  ----------------",
      "12  Mar 04, 15:07  Ana     text  a\\n13\\x1b[2J\\x9b",
      "11  Mar 04, 05:06  Ana     text  Hello",
      "",
    ]);
    const { stdout } = await run("history --json");
    expect([JSON.parse(stdout)[0].textContent, /[\x1b\x9b]/.test(stdout)]).toEqual([
      ana.message.textContent,
      false,
    ]);
  });
});

describe("paid verbs", () => {
  test.each([
    ["speak hi", [{ type: "audio", voiceNote: true, filename: "gemini-speak.ogg" }]],
    ["imagine a cat --count 2", [{ type: "image", caption: "a cat" }, { type: "image" }]],
    ["film dunes --reference a.png", [{ type: "video", caption: "dunes" }]],
    ["see a.png --reply", [{ text: "A description", replyTo: "12" }]],
    ["listen a.png --reply 11", [{ text: "A transcript", replyTo: "11" }]],
  ])("`omni %s` sends its result to this chat", async (line, sent) => {
    const { omni, run, host } = await anasTurn();
    expect(await run(line)).toMatchObject({ exitCode: 0 });
    expect(omni.sent).toMatchObject(sent.map((message) => ({ ...message, ...toAna })));
    expect(host.answered).toBe(true);
  });

  test.each([
    ["speak hi --output v.ogg", { "v.ogg": "voice" }],
    ["imagine cat --count 2 --output out/c.png", { "out/c-1.png": "image", "out/c-2.png": "image" }],
    ["film dunes -o f.mp4", { "f.mp4": "video" }],
    ["music samba", { "music.mp3": "music" }],
    ["see a.png", {}],
    ["listen a.png --format json", {}],
  ])("`omni %s` keeps its result in the turn", async (line, files) => {
    const { omni, run, host } = await anasTurn();
    expect(await run(line)).toMatchObject({ exitCode: 0 });
    const written = Object.fromEntries(
      [...host.files].slice(1).map(([path, bytes]) => [path, String(bytes)]),
    );
    expect([written, omni.sent, host.answered]).toEqual([files, [], false]);
  });
});

describe("authorizing", () => {
  test("the host's refusal stops a command before any request or file", async () => {
    const authorize = async () => ({ allowed: false, reason: "The turn is paused." });
    const { omni, run, host } = await anasTurn({}, { authorize });
    for (const line of ["say hi", "history", "music x", `chats get ${NOBODY}`]) {
      expect(await run(line)).toEqual({ exitCode: 3, stdout: "", stderr: "✗ The turn is paused.\n" });
    }
    expect([omni.requests, host.files.size]).toEqual([[], 1]);
  });

  test.each([
    ["--help", 0, [false]],
    ["say hi", 0, [false]],
    ["speak hi", 3, [true]],
    ["chats list", 3, [true]],
    ["say", 1, [true]],
    ["say hi --chat 1", 1, [true]],
    [`chats get ${NOBODY}`, 3, [false, true]],
    [`messages get ${NOBODY}`, 1, [false, true]],
    ["send --sticker https://other.example/", 3, [false, true]],
  ])("`omni %s` exits with %i and is recorded", async (line, exitCode, refusals) => {
    const { run, host } = await anasTurn({}, { policy: { extras: [] } });
    expect((await run(line)).exitCode).toBe(exitCode);
    expect(host.actions.map((action) => action.refusal !== undefined)).toEqual(refusals);
  });
});
