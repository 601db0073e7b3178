// `explain` against the real sandbox and brokers. What really happened is read from effects, not from `decide`.
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { explainAttempt } from "../../../src/authoring/explain/explain.ts";
import { shellLine } from "../../../src/core/policy/commands/rule.ts";
import { installPath } from "../../../src/lib/install.ts";
import { call } from "../../plugins/tools/mcp/support.ts";
import { project } from "../../support/project.ts";
import { sized } from "../../support/size.ts";
import { upstream } from "../../support/upstream.ts";

const INSTANCE = "11111111-1111-4111-8111-111111111111";
const of = fc.constantFrom;
const some = (item, maxLength = 2) => fc.array(item, { maxLength });
const limits = of({}, {}, {}, { max: 1 }, { ask: true });
/** Mostly the value that a rule wants, so that near misses are common. */
const near = (hit, others) =>
  fc.oneof({ weight: 5, arbitrary: fc.constant(hit) }, { weight: 1, arbitrary: others });

// Several spellings of each. `tool` and `plain` are scripts from outside the system folders.
const PROGRAMS = {
  "/usr/bin/echo": ["/usr/bin/echo", "/bin/echo", "/usr/bin/../bin/echo"],
  expr: ["expr", "/usr/bin/expr"],
  "./tool": ["tool", "/run/bulkhead/bin/tool"],
  "./plain": ["plain"],
};
const argument = of("a", "17", "18", "-v", "two words", "*");
const commandCase = fc
  .record({
    program: of(...Object.keys(PROGRAMS)),
    words: some(of("a", "{{pr}}", "*", "-v")),
    rest: of("", "**"),
    limits,
    without: of({}, {}, { without: ["-v"] }),
  })
  .chain(({ program, words, rest, limits, without }) =>
    fc
      .record({
        name: near(PROGRAMS[program][0], of(...Object.values(PROGRAMS).flat())),
        args: fc.tuple(...words.map((word) => near(word === "{{pr}}" ? "17" : word, argument))),
        extra: near([], some(argument, 1)),
        form: of("L", "L", "L; L", "L 2>&1", "X=1 L", "LD_BIND_NOW=1 L", "sh -c Q"),
      })
      .map(({ name, args, extra, form }) => {
        const line = shellLine([name, ...args, ...extra]);
        const rule = { run: [program, ...words, rest].join(" "), ...limits, ...without };
        const command = form.replace(/\b[LQ]\b/g, (mark) => (mark === "L" ? line : shellLine([line])));
        return { allow: { commands: [rule] }, attempt: { command } };
      }),
  );

const method = of("GET", "POST", "DELETE");
const requestCase = fc
  .record({
    verb: method,
    path: some(of("a", "{{pr}}", "*")),
    rest: of([], ["**"]),
    limits,
    pins: of({}, { query: { n: "{{pr}}" } }, { json: { n: "{{pr}}", text: "*" } }),
  })
  .filter(({ verb, pins }) => verb !== "GET" || !pins.json)
  .chain(({ verb, path, rest, limits, pins }) =>
    fc
      .record({
        sent: near(verb, method),
        segments: fc.tuple(
          ...path.map((part) => near(part === "{{pr}}" ? "17" : "a", of("18", "..", "a%2Fb", "%61"))),
        ),
        tail: near("", of("/x", "/", "//x")),
        query: near(pins.query ? "?n=17" : "", of("?n=18", "?n=17&n=18", "?sudo=root", "?x=1")),
        body: near(pins.json && '{"n":17,"text":"x"}', of('{"n":18}', '{"n":17,"N":18}', "n=17", "token=x")),
        headers: near(undefined, of({ "X-HTTP-Method-Override": "PUT" }, { "Content-Type": "text/plain" })),
      })
      .map(({ sent, segments, tail, query, body, headers }) => ({
        allow: {
          network: [{ request: `${verb} ORIGIN/${[...path, ...rest].join("/")}`, ...pins, ...limits }],
        },
        attempt: { request: `${sent} ORIGIN/${segments.join("/")}${tail}${query}`, body, headers },
      })),
  );

const mcpCase = fc
  .record({
    pins: of({}, { args: { n: "{{pr}}" } }),
    limits,
    tool: near("params", of("count")),
    args: of({ n: 17 }, { n: 17 }, { n: 18 }, {}),
  })
  .map(({ pins, limits, tool, args }) => ({
    allow: { mcp: { server: [{ tool: "params", ...pins, ...limits }] } },
    attempt: { mcp: `server ${tool}`, args },
  }));
const shareCase = fc
  .record({ shares: of({}, { notes: "read" }, { notes: "write" }), use: of("read", "write") })
  .map(({ shares, use }) => ({ allow: { shares }, attempt: { share: `${use} notes` } }));
const omniCase = fc
  .record({
    omni: of([], ["speak"]),
    line: of("say hi", "speak hi", "keys list", "send --to c1 --text hi", "send --to c2 --text hi"),
  })
  .map(({ omni, line }) => ({ allow: { omni }, attempt: { omni: line } }));

const peerCase = fc
  .record({
    route: of({}, { deliver: "allow" }, { ask: true }),
    to: of("open", "open", "picky", "deaf"),
    room: of({}, { post: false }, { ask: true }, { room: "other" }),
    line: of(
      ...["message TO hi", "message TO hi", "task create TO Work", "deliver TO /etc/passwd"],
      ...["message nobody hi", "room post log hi", "room read log", "task list"],
    ),
    key: of("peer", "command"),
  })
  .map(({ route, to, room, line, key }) => ({
    allow: { peers: [{ to, ...route }], rooms: [{ room: "log", ...room }] },
    attempt: { [key]: `bulkhead ${line.replace("TO", to)}` },
  }));

/** A case's own rule, among those of other cases. */
const cases = (kind, numRuns) =>
  fc
    .sample(fc.tuple(kind, some(commandCase, 1), some(requestCase, 1)), { seed: 8, numRuns })
    .map(([own, commands, requests]) => {
      const all = (key) => [own, ...commands, ...requests].flatMap(({ allow }) => allow[key] ?? []);
      return {
        attempt: own.attempt,
        allow: { ...own.allow, commands: [...all("commands"), "curl **"], network: all("network") },
      };
    });

test.each([
  ["commands", commandCase, sized(30, 70), 3],
  ["requests", requestCase, sized(30, 70), 3],
  ["MCP calls", mcpCase, 12, 2],
  ["shares", shareCase, 12, 2],
  ["omni commands", omniCase, 14, 2],
  ["sends and rooms", peerCase, sized(15, 30), 3],
])(
  "explain agrees with real turns on generated %s",
  async (_, kind, count, verdictKinds) => {
    const server = await upstream();
    const generated = JSON.parse(JSON.stringify(cases(kind, count)).replaceAll("ORIGIN", server.url));
    const chat = {
      instance: INSTANCE,
      nats: "nats://127.0.0.1:9",
      api: server.url,
      key: { env: "HOOK_SECRET" },
    };
    const triggers = generated.map(({ allow }, at) => [
      `t${at}`,
      {
        agent: "shell",
        scope: { pr: { from: "pr", type: "integer" } },
        allow,
        ...(allow.omni && { omni: chat }),
      },
    ]);
    const peer = { from: triggers.map(([name]) => name) };
    const receivers = {
      open: { agent: "shell", peer, scope: { pr: { from: "origin.pr" } } },
      picky: { agent: "shell", peer, when: { kind: "task" } },
      deaf: { agent: "shell" },
    };
    const bulkhead = project(
      {
        grants: { answer_within: "100ms" },
        shares: { notes: { path: "./notes" } },
        mcp_servers: { server: { command: ["node", "./server.js"] } },
        triggers: { ...Object.fromEntries(triggers), ...receivers },
      },
      {
        files: {
          tool: "#!/usr/bin/env perl\nprint 1;\n",
          plain: "#!/bin/sh\necho 1\n",
          "notes/seed": "x",
          "server.js": readFileSync(installPath("test/plugins/tools/mcp/unruly-server.js")),
        },
      },
    );
    chmodSync(join(bulkhead.dir, "notes"), 0o777);
    const { config } = await bulkhead.host();
    const [payload, scope] = [
      { pr: 17, instanceId: INSTANCE, chatId: "c1" },
      { pr: 17, instance: INSTANCE, chat: "c1" },
    ];

    const verdicts = new Set();
    for (const [at, { allow, attempt }] of generated.entries()) {
      const { command, request, body, headers = {}, mcp, args, share, omni } = attempt;
      const type =
        body?.startsWith("{") && !headers["Content-Type"] ? { "Content-Type": "application/json" } : {};
      const curl = request && [
        ...[
          "curl",
          "-s",
          "--path-as-is",
          "-X",
          ...request.split(" "),
          ...(body ? ["--data-binary", body] : []),
        ],
        ...Object.entries({ ...type, ...headers }).flatMap((pair) => ["-H", pair.join(": ")]),
      ];
      const send = [attempt.peer, command].find((line) => line?.startsWith("bulkhead "));
      const script =
        (send && `${send} && echo MARK`) ||
        (command &&
          `${command.replaceAll("; ", " ; [ $? -lt 126 ] || exit\n")}\n[ $? -lt 126 ] && echo MARK`) ||
        (curl && shellLine(curl)) ||
        (mcp && call("server", mcp.split(" ")[1], args)) ||
        (omni && `omni ${omni}`) ||
        (share === "read notes" ? "read -n1 </shares/notes/seed && echo MARK" : `: >/shares/notes/${at}`);
      const { stdout, refusals, turn } = await bulkhead.sh(`t${at}`, script, payload);
      expect(turn.reason ?? "").toMatch(/^$|exited/);
      const happened =
        server.requests.splice(0).length > 0 ||
        /MARK|"result":\{"content":\[[^\]]*\]\}/.test(stdout) ||
        existsSync(join(bulkhead.dir, "notes", `${at}`));
      const real = happened
        ? "allow"
        : refusals.some(({ code }) => code === "not_granted")
          ? "ask"
          : "refuse";

      const { verdict } = explainAttempt(config, config.triggers.get(`t${at}`), scope, attempt);
      expect(verdict, JSON.stringify({ allow, attempt, stdout, refusals })).toBe(real);
      verdicts.add(verdict);
    }
    expect(verdicts.size).toBeGreaterThanOrEqual(verdictKinds);
  },
  180_000,
);
