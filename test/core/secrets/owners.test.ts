// `db` has the secret `postgres`. To every other trigger, that is an ordinary word.
import { expect, test } from "vitest";
import { turnOps } from "../../../src/engine/turns/sql.ts";
import { agentFor, HOST_ENV, scripted } from "../../plugins/runtimes/clis.ts";
import { call } from "../../plugins/tools/mcp/support.ts";
import { serving, shells } from "../../plugins/tools/peers/support.ts";
import { deliver, project, until } from "../../support/project.ts";
import { upstream } from "../../support/upstream.ts";

const WORD = "postgres";
const OWN = "made-up-own-token-0123";
const IMAGE = `image: ${WORD}:16`;
const MARK = /\[redacted:[0-9a-f]{20}\]/;
const WEBHOOK = { scheme: "github", secret: { env: "HOOK_SECRET" } };

function beside(triggers: object, rest: object = {}, network: unknown[] = []) {
  const db = { agent: "shell", secrets: { DB: { env: "DB" } }, allow: { network } };
  return project({ triggers: { db, ...triggers }, ...rest }, { env: { DB: WORD, OWN } });
}

/** Wherever the word is stored as these tests send it. PostgreSQL's own dump has it too. */
const stored = (made) => made.dataBytes().match(new RegExp(`.{0,20}${WORD}(:16|-16).{0,20}`, "g"));

test("an answer is searched for the turn's own secrets and those sent to its origin, and for no other", async () => {
  const reply = (_, response) => response.setHeader("x-image", IMAGE).end(`${IMAGE} ${OWN}\n`);
  const [registry, database] = [await upstream(reply), await upstream(reply)];
  const t = {
    agent: "shell",
    secrets: { OWN: { env: "OWN" } },
    allow: { commands: ["curl **"], network: [`GET ${registry.url}/`, `GET ${database.url}/`] },
  };
  const made = beside({ t }, {}, [{ request: `GET ${database.url}/admin`, secret: "DB" }]);
  const { stdout } = await made.sh("t", `curl -s -w '%header{x-image}\n' ${registry.url} ${database.url}`);
  const hidden = "*".repeat(OWN.length);
  expect(stdout).toBe(`${IMAGE} ${hidden}\n${IMAGE}\nimage: ********:16 ${hidden}\nimage: [redacted]:16\n`);
  expect(stored(made)).toBeNull();
});

test("what is held back from a stream says nothing of another trigger's secret", async () => {
  const waiting = new Map();
  const server = await upstream(({ url }, response) => {
    if (url.startsWith("/go")) return (waiting.get(url.slice(3)).end(), response.end());
    waiting.set(url, response);
    response.write(`guess ${url.slice(1)}`);
  });
  const t = { agent: "shell", allow: { commands: ["**"], network: [`GET ${server.url}/**`] } };
  const { stdout } = await beside({ t }).sh(
    "t",
    `for guess in pos xyz; do
       curl -sN -o $guess ${server.url}/$guess & until [ -s $guess ]; do sleep 0.05; done
       cat $guess; echo; curl -s ${server.url}/go/$guess; wait
     done`,
  );
  expect(stdout).toBe("guess pos\nguess xyz\n");
});

test("the payload, scope, lookup and prompt arrive whole, also after a restart, and are stored with marks", async () => {
  const server = await upstream((_, response) => response.end(JSON.stringify({ latest: `${WORD}:16.4` })));
  const t = {
    agent: "shell",
    webhook: WEBHOOK,
    secrets: { OWN: { env: "OWN" } },
    scope: {
      image: { from: "image", pattern: "[a-z]+-[0-9]+" },
      latest: { lookup: { request: `GET ${server.url}/tags/{{image}}`, pick: "latest" } },
    },
    conversation: "{{image}}",
    prompt: `curl -s -H 'Content-Type: text/plain' -d "{{image}} $BULKHEAD_LATEST $(</run/bulkhead/event.json)" ${server.url}/{{image}}; echo {{image}}`,
    allow: { commands: ["curl **"], network: [`POST ${server.url}/{{image}}`] },
  };
  const made = beside({ t });
  const first = await made.serve();
  const payload = { image: `${WORD}-16`, [IMAGE]: `"${IMAGE}"\n`, own: OWN };
  const { body } = await deliver(`${first.url}/hooks/t`, payload);
  const [turn] = await made.settled();
  await first.stop();
  await made.cli(["turns", "retry", body.turn, "--yes"]);
  const second = await made.serve();
  await made.settled(2);

  const seen = `${WORD}-16 ${WORD}:16.4 ${JSON.stringify({ ...payload, own: "[redacted]" })}`;
  const posts = server.requests.filter(({ method }) => method === "POST");
  expect(posts.map(({ url, body }) => [url, String(body)])).toEqual(Array(2).fill([`/${WORD}-16`, seen]));
  expect(turn!.reply).toMatch(MARK);
  expect(stored(made)).toBeNull();
  const shown = await made.cli(["turns", body.turn, "--json"]);
  expect(shown.code).toBe(0);
  expect(JSON.stringify([first.printed, second.printed, shown])).not.toContain(WORD);
  expect((await made.cli(["audit", "verify"])).code).toBe(0);
});

test("a mark that someone sends is not filled in, and one whose secret has changed is not either", async () => {
  const t = { agent: "shell", scope: { image: { from: "image", optional: true } } };
  const made = beside({ t });
  const show = 'echo "$(</run/bulkhead/event.json)"';
  const { turn } = await made.run("t", { prompt: show, payload: { text: IMAGE } });
  const [mark] = MARK.exec(turn.reply!)!;
  expect((await made.sh("t", show, { text: mark })).stdout).toBe(`{"text":"${mark}"}\n`);
  const scoped = await made.run("t", { prompt: show, payload: { image: `${WORD}-16` } });

  await made.stopHost();
  made.env.DB = "made-up-stronger-password";
  const { store } = await serving(made);
  for (const { id } of [turn, scoped.turn]) await store.run(turnOps.retry, { id, by: "ada" });
  expect((await made.settled(5)).slice(3)).toMatchObject([
    { status: "succeeded", reply: expect.stringContaining('{"text":"image: [redacted]:16"}') },
    { status: "refused", reason: expect.stringContaining("no longer has that secret") },
  ]);
});

test("a sender's refusal is the same for a right guess as for a wrong one", async () => {
  const made = beside({
    t: { agent: "shell", webhook: WEBHOOK, scope: { n: { from: "n", pattern: "[0-9]+" } } },
  });
  const { hooks } = await (await made.host()).serve();
  const answers = [];
  for (const guess of [`${WORD}-16`, "postgrex-16"])
    answers.push(
      JSON.stringify((await deliver(`${hooks}/hooks/t`, { n: guess })).body).replaceAll(guess, "GUESS"),
    );
  expect(answers[0]).toContain("scope_invalid");
  expect(answers[0]).toBe(answers[1]);
  expect(stored(made)).toBeNull();
});

test("an MCP result keeps another trigger's secret, and loses the server's own", async () => {
  const server = await upstream(({ body, headers }, response) => {
    const { id, method, params } = JSON.parse(String(body) || "{}");
    if (id === undefined) return response.writeHead(202).end();
    const result =
      method === "initialize"
        ? {
            protocolVersion: params.protocolVersion,
            capabilities: {},
            serverInfo: { name: "s", version: "1" },
          }
        : { content: [{ type: "text", text: `${IMAGE} ${headers.authorization}` }] };
    response
      .setHeader("content-type", "application/json")
      .end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  const made = beside(
    { t: { agent: "shell", allow: { commands: ["curl **"], mcp: { s: ["look"] } } } },
    { mcp_servers: { s: { url: `${server.url}/mcp`, secret: "OWN", secrets: { OWN: { env: "OWN" } } } } },
  );
  expect((await made.sh("t", call("s", "look"))).stdout).toContain(`${IMAGE} Bearer [redacted]`);
  expect(stored(made)).toBeNull();
});

test("messages, replies, files, cards and posts pass whole between agents", async () => {
  const server = await upstream();
  const allow = { commands: ["**"], network: [`POST ${server.url}/*`], rooms: ["log"] };
  const made = beside(
    {
      a: { agent: "a", allow: { ...allow, peers: [{ to: "b", deliver: "allow" }] } },
      b: { agent: "b", peer: { from: ["a"] }, allow },
    },
    { agents: shells("shell", "a", "b") },
  );
  const report = (what: string) =>
    `curl -so /dev/null -H Content-Type:text/plain --data-binary @- ${server.url}/${what}`;
  await serving(made);
  await made.run("a", {
    prompt: `echo '${IMAGE} é' > ${WORD}-16.txt
      bulkhead room post log '${IMAGE}'
      bulkhead deliver b ${WORD}-16.txt 'cat /run/bulkhead/deliveries/${WORD}-16.txt | ${report("file")}'
      bulkhead task create b '${IMAGE}' 'bulkhead task list | jq -j .tasks[0].title | ${report("card")}'
      bulkhead message b 'bulkhead room read log | jq -j .posts[0].text | ${report("post")}
        echo "printf ${WORD}-16 | ${report("reply")}"'`,
  });
  await until(() => server.requests.length === 4, "four reports");
  await made.settled(6);
  expect(Object.fromEntries(server.requests.map(({ url, body }) => [url, String(body)]))).toEqual({
    "/file": `${IMAGE} é\n`,
    "/card": IMAGE,
    "/post": IMAGE,
    "/reply": `${WORD}-16`,
  });
  expect(stored(made)).toBeNull();
});

test("a receiver's scope cannot be used to test a guess at its secret", async () => {
  const made = beside(
    {
      a: { agent: "a", allow: { peers: [{ to: "b", replies: false }] } },
      b: {
        agent: "b",
        peer: { from: ["a"] },
        secrets: { OWN: { env: "OWN" } },
        scope: { text: { from: "text", pattern: "[a-z0-9-]+" } },
      },
    },
    { agents: shells("shell", "a", "b") },
  );
  const { stdout } = await made.sh(
    "a",
    `for guess in ${OWN} wrong; do bulkhead message b $guess >/dev/null; echo $?; done`,
  );
  expect(stdout).toBe("0\n0\n");
  expect(made.dataBytes()).not.toContain(OWN);
});

test("a model's answer reaches Claude Code whole, and so does the transcript in the next turn", async () => {
  const calls = [];
  const model = await scripted((call) => (calls.push(call), { text: `Use ${IMAGE} here.` }));
  const made = project(
    {
      agents: { ...shells("shell"), a: agentFor("claude", model.url) },
      triggers: {
        db: { agent: "shell", secrets: { DB: { env: "DB" } } },
        t: { agent: "a", conversation: "one" },
      },
    },
    { env: { ...HOST_ENV, DB: WORD } },
  );
  await made.run("t", { prompt: "Which image?" });
  await made.run("t", { prompt: "Again?" });
  expect(JSON.stringify(calls.at(-1))).toContain(`Use ${IMAGE} here.`);
  expect(stored(made)).toBeNull();
});

test("the record confirms no guess at the start of a secret that the turn does not hold", async () => {
  const guesses = `postgr… postgx… ${OWN.slice(0, 9)}…`;
  const made = beside({ t: { agent: "shell", secrets: { OWN: { env: "OWN" } } } });
  const { entries } = await made.run("t", { prompt: `: ${guesses}` });
  expect(entries.find(({ kind }) => kind === "prompt")!.summary).toBe(`: ${guesses}`);
});

test("an exposed secret that a refusal cuts short is not on the record", async () => {
  const t = {
    agent: "shell",
    secrets: { OWN: { env: "OWN", expose: true } },
    allow: { commands: ["curl **"] },
  };
  const made = beside({ t });
  const { refusals } = await made.sh("t", `curl -so /dev/null http://a.test/${"x".repeat(170)}/$OWN`);
  expect(refusals[0]!.reason).toContain("x/[redacted]…");
  expect(made.dataBytes().includes(OWN.slice(0, 9))).toBe(false);
});

test("`bulkhead run` keeps other triggers' secrets off the record too, and needs none of them", async () => {
  const made = beside({ t: { agent: "shell" } });
  const args = ["run", "t", "--prompt", `echo ${IMAGE}`];
  expect(await made.cli(args)).toMatchObject({ code: 0, stdout: `${IMAGE}\n` });
  expect(stored(made)).toBeNull();
  expect(await made.cli(["run", "t", "--prompt", "true"], { env: { DB: "" } })).toMatchObject({ code: 0 });
});

test("a secret that a delivery's reason cuts short is not stored, and a guess at its start is not confirmed", async () => {
  const t = {
    agent: "shell",
    webhook: WEBHOOK,
    when: { action: "opened" },
    scope: { image: { from: "image", pattern: "[a-z]+" } },
  };
  const made = beside({ t, other: { agent: "shell", secrets: { OWN: { env: "OWN" } } } });
  const { url } = await made.serve();
  const long = `${"x".repeat(64)} ${OWN}`;
  for (const payload of [{ action: long }, { action: "opened", image: long }, { action: "made-up-ow…" }])
    await deliver(`${url}/hooks/t`, payload);
  const { stdout } = await made.cli(["deliveries", "--json"]);
  expect(stdout.match(/x \[redacted\]…/g)).toHaveLength(2);
  expect(stdout).toContain("made-up-ow…");
  expect(made.dataBytes().includes(OWN.slice(0, 15))).toBe(false);
});

test("a secret made of digits is not stored as a number either, and the turn gets the number", async () => {
  const PIN = "73519462";
  const db = { agent: "shell", secrets: { PIN: { env: "PIN" } } };
  const t = { agent: "shell", scope: { n: { from: "n", type: "integer" } } };
  const made = project({ triggers: { db, t } }, { env: { PIN } });
  const payload = { n: Number(PIN), part: Number(`-1${PIN}.5`), text: PIN };
  const { stdout } = await made.sh("t", 'echo "$BULKHEAD_N $(</run/bulkhead/event.json)"', payload);
  expect(stdout).toBe(`${PIN} ${JSON.stringify(payload)}\n`);
  expect(made.dataBytes().includes(PIN)).toBe(false);
});
