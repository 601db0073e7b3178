// A call of every operation, in an order that gives each some rows to work on. A new operation needs one here.
import { audienceOf } from "../../src/core/audience/audience.ts";
import { linkOf, senderOf } from "../../src/engine/turns/lineage.ts";

type Call = (name: string, args?: unknown) => ReturnType<typeof JSON.parse>;

const by = "ada";
const limit = 10;
const trigger = "work";
const scope = { pr: 17 };
const audience = audienceOf({ trigger, values: ["pr"] }, scope);
const holder = { owner: "host", leaseMs: 600_000 };
const entries = [{ kind: "refusal", at: 1, summary: "No." }];
const READERS = [
  undefined,
  { person: by, agents: ["shell"], triggers: [trigger], peerTriggers: ["helper"] },
  { person: "bob", agents: [], triggers: [], peerTriggers: [] },
];

const newTurn = (more = {}) => ({
  trigger,
  agent: "shell",
  conversation: null,
  scope,
  audience,
  origin: { source: "webhook" },
  payload: "{}",
  prompt: "Go.",
  ...more,
});

async function claimed(call: Call, more = {}) {
  const id = await call("queue.reserveTurn", { ...holder, turn: newTurn(more) });
  return (await call("queue.claimReserved", { ...holder, id })).claimed;
}

async function claimNext(call: Call, name = trigger, more = {}) {
  const [next] = await call("queue.claim", {
    ...holder,
    limit: 1,
    each: 0,
    triggers: new Map([[name, 1]]),
    ...more,
  });
  return next;
}

const finish = (call: Call, lease, status = "succeeded", more = {}) =>
  call("queue.finish", { lease, outcome: { status, reply: "Done." }, entries, ...more });

async function queue(call: Call) {
  const admit = (key: string, maxOpen = 99) =>
    call("delivery.admit", { turn: newTurn({ conversation: "one" }), deliveryId: key, keys: [key], maxOpen });
  const { turn: id } = await admit("a");
  await admit("a");
  const { turn: second } = await admit("b");
  await admit("c", 1);
  await call("delivery.noteDeliveries", [{ trigger, status: "ignored", fold: "x", verified: true }]);
  for (const given of [trigger, undefined]) await call("delivery.deliveries", { trigger: given, limit });
  await call("timeline.totals");
  const watched = { trigger, version: "1", repos: "a/b" };
  await call("poll.open", [watched]);
  await call("poll.take", { ...watched, everyMs: 1000 });
  await call("poll.finish", { ...watched, state: "{}", problem: null, isWhole: true, tookMs: 1, pauseMs: 0 });
  await call("poll.open", [{ ...watched, repos: "a/c" }]);
  await call("poll.last");

  const cursor = { trigger, version: "1", position: 2 ** 41 };
  await call("cursor.open", { source: "schedule", starts: [cursor] });
  await call("cursor.move", { ...cursor, position: 2 ** 42 });
  await call("cursor.open", { source: "schedule", starts: [{ ...cursor, version: "2" }] });

  const [{ lease }] = await call("queue.claim", { ...holder, limit });
  await call("queue.start", { lease, policy: {}, entries });
  await call("turn.markWritten", lease);
  await call("moved.reassign", { lease, agent: "shell" });
  await call("moved.missingTriggers");
  await call("moved.triggerIsBack", trigger);
  for (const [digest, takeOver] of [
    ["a", false],
    ["b", false],
    ["b", true],
  ])
    await call("config.join", { digest, machine: digest, name: "here", takeOver });
  await call("queue.renew", { ...holder, turns: [id] });
  await call("queue.leases");
  await call("turn.completeScope", { lease, scope: { ...scope, head: "abc" } });
  await call("audience.settleAudience", { lease, audience });
  await call("audience.namesOf", { agent: "shell", audience });
  await call("audience.isUnsorted");
  await call("audience.sortByAudience", []);
  await call("record.append", { lease, entries });
  await call("exo.takeConversation", { lease, name: "one" });
  const files = [{ path: "log", bytes: Buffer.from("text") }];
  const transcript = { agent: "shell", runtime: "claude", session: "s", files };
  await finish(call, lease, "failed", { transcript });
  await call("transcript.transcript", { trigger, conversation: "one", agent: "shell", runtime: "claude" });
  await call("transcript.transcriptOf", { turn: second, runtime: "claude" });

  const ties = { here: { machine: "m", name: "here" }, triggers: [trigger] };
  const next = await claimNext(call, trigger, { ties });
  await call("turn.makeDry", next.lease);
  await call("outbox.post", { kind: "reply", lane: "l", turn: second, summary: "A reply", body: {} });
  await call("pause.pause", { party: "shell", owner: by, by });
  await call("queue.interrupt", { lease: next.lease, ownerIsDead: true });
  await call("home.moveHome", { ...ties, here: { machine: "n", name: "there" }, by });
  await call("home.home");
  const retry = await call("turn.retry", { id: second, by });
  await call("pause.pauses");
  await call("pause.resume", { party: "shell", by });
  await call("turn.cancel", { id: retry.id, by });

  await call("turn.turn", id);
  await call("turn.payloadOf", id);
  await call("turn.turnEvent", { id, max: 1 });
  for (const filter of [{}, { agent: "shell", trigger, status: "failed" }, { scope: "pr=17" }]) {
    await call("turn.turns", { ...filter, limit });
    for (const reader of READERS) await call("page.turnPage", { ...filter, reader, limit });
  }
  for (const reader of READERS) await call("page.turnPage", { had: "refusals", reader, limit });
  await call("story.storyOf", second);
  await call("timeline.dailyTotals", { trigger, since: "2000-01-01" });
  await call("timeline.totals");
  return id;
}

async function grants(call: Call) {
  const request = {
    digest: "d",
    summary: "May I?",
    details: {},
    answer_within: 600_000,
    use_within: 600_000,
  };
  const { lease } = await claimed(call);
  const ask = (more = {}) =>
    call("grant.askGrant", { lease, request: { ...request, type: "action", ...more } });
  await call("grant.reject", { id: (await ask()).id, by });
  await call("grant.voidGrant", { id: (await ask()).id, reason: "Too late." });
  await ask({ answer_within: 0 });
  await call("grant.areGrantsDue");
  await call("grant.expireGrants");

  const parking = { lease, request: { ...request, type: "turn" }, entries };
  const { id } = (await call("grant.park", parking)).grant;
  await call("grant.grant", id);
  await call("grant.isGrantOpen", id);
  await call("grant.grantOfTurn", lease.turn);
  await call("owned.readsGrant", { reader: READERS[1], id });
  await call("page.marksOf", [{ id: lease.turn, status: "waiting" }]);
  await call("inbox.inbox", { limit });
  for (const reader of READERS) await call("inbox.inboxByKind", { reader, limit });
  await call("grant.approve", { id, by, digest: "d" });
  const { claimed: again } = await call("queue.claimReserved", { ...holder, id: lease.turn });
  await call("grant.useGrant", { lease: again.lease, id, digest: "d" });
  await finish(call, again.lease);
  await call("gate.saveObservation", { agent: "shell", trigger, verdict: { kind: "admit" }, observed: null });
  await call("gate.observations");
}

async function outbox(call: Call, turn: string) {
  const lane = { kind: "sample", lane: "l" };
  for (const body of [1, 2])
    await call("outbox.post", { ...lane, turn, summary: "A reply", body, isReply: true });
  const [{ id }] = await call("outbox.claimDue", { kind: lane.kind, leaseMs: 1000, limit });
  await call("outbox.defer", { id, attempts: 1, byMs: 1000 });
  await call("outbox.settle", { id });
  await call("outbox.laneIsEmpty", lane);
  const fold = { audience: "ada", channels: ["mail"] };
  const notice = {
    kind: "failed",
    item: turn,
    turn,
    agents: ["shell"],
    summary: "It failed.",
    assigners: [],
    at: 1,
  };
  for (let count = 0; count < 12; count++)
    await call("notice.addressNotice", { notice, to: [fold], foldMs: 600_000 });
  await call("notice.releaseFold", { ...fold, kind: "failed", agent: "shell", foldMs: 600_000 });
}

async function peers(call: Call) {
  const { lease, turn: sender } = await claimed(call, { conversation: "team" });
  const [id, room] = ["task_1", "standup"];
  const asker = { turn: sender.id, plain: true };
  const peer = { ...linkOf(sender), hop: 1, id, kind: "task", from: senderOf(sender), task: id, asker };
  const now = new Date().toISOString();
  const card = {
    id,
    title: "Help",
    text: "Please.",
    assigner: { trigger, agent: "shell", person: by },
    assignee: { trigger: "helper", agent: "shell" },
    owner: by,
    status: "open",
    result: null,
    created_at: now,
    updated_at: now,
  };
  const { turns } = await call("send.send", {
    lease,
    id,
    turns: [newTurn({ trigger: "helper", origin: { source: "peer", peer } })],
    limits: { turns: 9, per_minute: 9, queue: 9 },
    file: { name: "notes", bytes: 4, sha256: "0", content: Buffer.from("text") },
    post: { room, text: "Hello." },
    task: { card, asker },
  });
  await call("send.deliveredFile", id);
  await call("send.latestSends");
  await call("room.posts", { room, audience, limit });
  for (const reader of READERS) {
    for (const given of [room, undefined]) await call("room.allPosts", { room: given, reader, limit });
    for (const given of [id, undefined]) await call("task.tasks", { id: given, reader, limit });
  }
  for (const reader of READERS) await call("task.turnsOfTasks", { ids: [id], reader });
  for (const given of [id, undefined]) await call("task.tasksOf", { turn: sender.id, id: given, limit });
  await finish(call, lease);
  await finish(call, (await claimNext(call, "helper")).lease, "failed");
  await call("turn.retry", { id: turns[0], by });
  const helper = await claimNext(call, "helper");
  await call("task.updateTask", { lease: helper.lease, id, change: { status: "done", result: "Here." } });
  await finish(call, helper.lease);
}

async function chats(call: Call) {
  const chat = { instance: "i", chat: "c" };
  const origin = { source: "omni", omni_turn: "o" };
  const turn = newTurn({ trigger: "chat", conversation: "i/c", scope: chat, origin });
  const admission = {
    ...chat,
    turn,
    omniTurn: "o",
    backlog: 9,
    isKept: true,
    deliveryId: "m",
    keys: ["m"],
    maxOpen: 9,
  };
  await call("chat.admitChatMessage", admission);
  const { lease } = await claimNext(call, "chat");
  await call("chat.openOmniTurns", "chat");
  await call("chat.markAnswered", { ...chat, lease });
  await call("chat.noteOmniTurn", {
    ...chat,
    trigger: "chat",
    turnId: "o",
    isClosed: true,
    summary: "Closed.",
  });
  await call("chat.say", { desk: { network: "omni", trigger: "chat" }, lease, to: chat, text: "Hello." });
  const [said] = await call("outbox.claimDue", { kind: "omni-reply:chat", leaseMs: 9, limit: 1 });
  await call("outbox.advance", { id: said.id, attempts: said.attempts, note: { sent: 1 } });
  await finish(call, lease);
  await call("chat.exchanges", { trigger: "chat", conversation: "i/c", chat: "c", limit: 9 });
  await call("chat.resetOnce", { ...chat, trigger: "chat", by: "A message", sentAt: "k" });
  await call("chat.holdPolling", { bot: "b", owner: "h" });
  await call("chat.pollerOf", "b");
  await call("chat.leavePolling", { bot: "b", owner: "h" });
  await call("chat.resetChat", { ...chat, trigger: "chat", by: "Omni", sentAt: null });
  await call("chat.admit", admission);
  await call("story.conversationOf", { id: lease.turn });

  const ceilings = ["trigger", "host", "sender"].map((kind) => ({
    kind,
    share: kind === "sender" ? "s" : "",
    caps: { tokens: 999 },
  }));
  const spender = { trigger, turn: lease.turn, ceilings };
  const { day } = await call("spend.reserveSpend", { ...spender, call: { input: 1, maxOutput: 1 } });
  await call("spend.settleSpend", { ...spender, day, change: { tokens: 999, model_calls: 0, spend: 0.5 } });
  await call("spend.isAnyFull", spender);
  await call("spend.releaseForRoom", []);
  await call("spend.waitForRoom", { ...spender, ceilings: [] });
  await call("spend.roomMade", {});
  await call("spend.spentToday", [trigger]);
  await call("supersede.rivals", lease.turn);
  await call("supersede.yieldTo", { turn: lease.turn, commit: "c" });
  await call("supersede.prevail", { turn: lease.turn, commit: "c", over: [] });
}

async function findings(call: Call, turn: string) {
  await call("drop.makeDecoyKey");
  await call("drop.decoyKey");
  for (const effect of ["remove", "replace", "add"])
    await call("drop.noteRemoteWrite", { effect, resources: ["r"], query: {}, party: "shell", turn });
  await call("drop.remoteWrites", { resources: ["r"], party: "other" });
  for (const party of ["shell", "other"])
    await call("finding.countWrites", { party, turn, paths: ["share/file"] });
  const sighting = {
    kind: "shared_file",
    subject: "share",
    places: [{ name: "share/file", how: "read", refused: false }],
    turns: [turn],
    agents: [{ name: "other", owner: by, pauses: true }],
  };
  for (let count = 0; count < 2; count++) await call("finding.raiseFinding", sighting);
  const [{ id }] = await call("finding.findings", { limit });
  await call("finding.finding", id);
  await call("page.marksOf", [{ id: turn, status: "failed" }]);
  for (const reader of READERS.slice(1)) {
    await call("inbox.inboxByKind", { reader, limit });
    await call("owned.readsTurn", { reader, id: turn });
    await call("owned.readsFinding", { reader, id });
    for (const all of [true, false]) await call("owned.ownFindings", { reader, limit, all });
  }
  for (const reader of READERS) await call("change.recentChanges", { reader });
  await call("finding.decideFinding", { id, status: "expected", by });
  await call("finding.findings", { limit, all: true });
  await call("failure.failuresUpTo", { id: turn, limit });
  await call("failure.dismiss", { id: turn, by });
  for (let count = 0; count < 2; count++)
    await call("alert.secretRejected", { secret: "secrets.KEY", agent: "shell", trigger });
  const alert = (await call("inbox.inbox", { limit })).find(({ kind }) => kind === "secret");
  await call("alert.alert", { id: alert.id, reader: READERS[1] });
  await call("alert.dismissAlert", { id: alert.id, by });
  for (const agents of [undefined, ["shell"]])
    await call("turn.selectTurns", { trigger, status: "failed", agents, limit });
  for (let count = 0; count < 2; count++) await call("host.beat", { id: "h", facts: { pid: 1 } });
  await call("host.askReload", ["h"]);
  await call("host.answerReload", { id: "h", asked: await call("host.dueReload", "h"), result: {} });
  await call("host.hosts");
  await call("host.backlog");
  await call("host.leave", "h");
}

async function credentials(call: Call) {
  const person = { holder: { person: by, personal: true }, lifeMs: 600_000 };
  await call("credential.createLink", { ...person, hash: "link", by });
  const link = await call("credential.credential", { kind: "link", hash: "link" });
  await call("credential.openSession", { ...person, hash: "session", link: link.id, address: "127.0.0.1" });
  const session = await call("credential.credential", { kind: "session", hash: "session" });
  await call("credential.markCredentialUsed", session.id);
  await call("credential.closeSession", { id: session.id, by });
  await call("credential.closeAllSessions", { by });
  await call("credential.createToken", { ...person, hash: "token", name: "ci", by });
  await call("credential.revokeToken", { id: (await call("credential.tokens"))[0].id, by });
  await call("credential.noteConsoleUrl", "http://127.0.0.1:1");
  await call("credential.lastConsoleUrl");
}

async function record(call: Call, turn: string) {
  await call("clock.clock");
  await call("clock.clockStepped", { byMs: -1, summary: "The clock stepped back." });
  await call("feed.noteReload", { file: "bulkhead.yaml", needsRestart: [] });
  await call("record.entriesOf", { chain: turn });
  await call("record.storedEntries", { after: { chain: turn, seq: 1 }, limit: 1 });
  await call("record.unmatchedCheckpoints", [{ chain: turn, seq: 1, hash: "0" }]);
  await call("audit.heads");
  await call("audit.checkTurns", { after: null, limit });
  await call("audit.turnsWithoutRow", [turn, "t_gone"]);
  await call("audit.checkEntries", { after: { id: 1, hash: "0" }, limit });
  await call("audit.checkDay", 0);
  await call("audit.lastMark");
  await call("index.isIndexBehind");
  while (await call("index.indexMore"));
  const last = await call("feed.lastEntryId");
  for (const reader of READERS) {
    await call("feed.entriesAfter", { id: 0, reader, limit });
    await call("feed.entriesBefore", { id: last, reader, limit });
    await call("feed.entriesBefore", { id: last, reader, limit, search: "refus pr=17" });
    for (const given of [trigger, undefined])
      await call("feed.deliveryPage", { trigger: given, reader, limit: 99 });
  }
  for (const { id } of await call("turn.turns", { status: "queued", limit }))
    await call("turn.cancel", { id, by });
  for (const given of [
    { turn },
    { trigger, conversation: "team" },
    { trigger: "chat", conversation: "i/c" },
  ]) {
    await call("forget.forgettable", given);
    await call("forget.endingFolders", { ...given, rules: [] });
    await call("forget.forget", { ...given, by });
  }
  for (const keep of [{ payloads: -1000, transcripts: -1000 }, { record: -1000 }])
    await call("retention.prune", keep);
}

async function reports(call: Call) {
  for (const comment of ["1", null]) {
    const { turn, lease } = await claimed(call);
    const report = {
      turn: turn.id,
      thread: "t",
      routes: [],
      hasStatus: true,
      hasComment: true,
      isShared: true,
    };
    await call("report.open", { ...report, stage: "running" });
    await call("report.comment", turn.id);
    if (comment) await call("report.change", { turn: turn.id, comment, mark: "m" });
    await finish(call, lease);
    await call("report.turn", turn.id);
  }
  await call("review.reviewed", { trigger, pr: 17 });
}

async function labels(call: Call) {
  const [writer, reader] = [await claimed(call), await claimed(call)];
  for (const { lease } of [writer, reader]) await call("label.begin", lease);
  const place = { name: "a share", reads: true };
  await call("label.hold", { lease: reader.lease, ...place, key: "/shares/", accepts: [] });
  await call("label.hold", { lease: writer.lease, ...place, key: "/shares/notes/", accepts: "all" });
  await call("label.take", { lease: writer.lease, labels: ["private"], from: "a rule" });
  await call("label.current", reader.turn.id);
  await call("label.ofFolders");
  for (const { lease } of [writer, reader]) await finish(call, lease);
  await call("label.clear", { keys: ["/shares/notes/"], by });
}

export async function runSamples(call: Call) {
  const turn = await queue(call);
  await grants(call);
  await outbox(call, turn);
  await peers(call);
  await chats(call);
  await findings(call, turn);
  await credentials(call);
  await reports(call);
  await labels(call);
  await record(call, turn);
}
