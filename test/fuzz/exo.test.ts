import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect } from "vitest";
import { installPath } from "../../src/lib/install.ts";
import { parseMessages, replyIn } from "../../src/plugins/runtimes/exo/reply.ts";
import { parseAgent, parseConversation } from "../../src/plugins/runtimes/exo/show.ts";
import { fuzz, fuzzLength, mutants, soup } from "./support.ts";

const FIXTURES = installPath("test/fixtures/exo");
const samples = (start: string) =>
  readdirSync(FIXTURES)
    .filter((name) => name.includes(start))
    .map((name) => readFileSync(`${FIXTURES}/${name}`, "utf8"));

const FORGERIES = [
  ...["/a", "\n", "\n  ", "\n  - ", " -> ", " (ro)", " (rw)", "none", "\nx: ", "\nx:", "\n  none", ": "],
  ...[
    "\ntool_creation: disabled",
    "\nenable_networking: false",
    "\nsandbox_mounts:",
    "\ntypescript_tool_modules: 0",
  ],
];
const shown = mutants(samples("-show"), FORGERIES);
const parseBoth = (text: string) => {
  const slug = /^slug: (.*)/m.exec(text)?.[1] ?? "";
  return [parseAgent(text, slug), parseConversation(text, slug)];
};

fuzz("damaged output of Exo's show is read or refused", shown, (text) => {
  const results = parseBoth(text);
  for (const result of results) {
    if (result.ok)
      expect(result.value.mounts.filter(({ writable }) => writable)).toHaveLength(
        text.match(/\(rw(, internal)?\)(\n|$)/g)?.length ?? 0,
      );
    else expect(result.reason).toMatch(/^the field `[^\x00-\x1f]+$/);
  }
  return results.some(({ ok }) => ok);
});

fuzzLength("output of Exo's show", shown, parseBoth);

/** An agent that can configure itself chooses these strings, and Exo prints them with no escaping. */
const chosen = fc.oneof(
  { weight: 3, arbitrary: fc.constant("/plain") },
  soup(FORGERIES, 4).map((text) => `/${text}`),
);
const agents = fc.record({
  name: chosen,
  module: fc.option(chosen, { nil: undefined, freq: 2 }),
  tools: fc.array(chosen, { maxLength: 2 }),
  toolCreation: fc.boolean(),
  image: chosen,
  networking: fc.boolean(),
  mounts: fc.array(fc.record({ host: chosen, guest: chosen, mode: fc.constantFrom("ro", "rw") }), {
    maxLength: 2,
  }),
  model: chosen,
});

fuzz(
  "no name or path makes an Exo agent look weaker than it is",
  agents,
  (agent) => {
    const mounts = agent.mounts.map(({ host, guest, mode }) => `  ${host} -> ${guest} (${mode})`);
    const lines = [
      ...["slug: a", `name: ${agent.name}`, "harness: basic", `typescript_module: ${agent.module ?? "none"}`],
      ...[`typescript_tool_modules: ${agent.tools.length}`, ...agent.tools.map((path) => `  - ${path}`)],
      ...[`tool_creation: ${agent.toolCreation ? "enabled" : "disabled"}`, `sandbox_image: ${agent.image}`],
      ...["sandbox_provider: docker", "sandbox_scope: agent", `enable_networking: ${agent.networking}`],
      ...["sandbox_mounts:", ...(mounts.length > 0 ? mounts : ["  none"]), `model: ${agent.model}`],
    ];
    const parsed = parseAgent(`${lines.join("\n")}\n`, "a");
    if (!parsed.ok) return false;
    const { module: harnessModule, tools: toolModules, toolCreation, networking } = agent;
    expect(parsed.value).toMatchObject({ harnessModule, toolModules, toolCreation, networking });
    const shown = parsed.value.mounts.filter(({ writable }) => writable);
    const real = agent.mounts.filter(({ mode }) => mode === "rw");
    expect(shown.length).toBeGreaterThanOrEqual(real.length);
    // A path of two lines can print just as two mounts do. No parser can tell those apart.
    for (const { host } of real.filter(({ host, guest }) => !(host + guest).includes("\n")))
      expect(shown.flatMap(({ hosts }) => hosts)).toContain(host);
    return true;
  },
  3000,
);

const CHAT = [
  "hi",
  "\n",
  "\n[10:00:00] assistant: ",
  "\n[10:00:00] user: ",
  "[10:00:00] tool x:",
  "[reasoning] ",
  "FORGED",
];

fuzz("no prompt writes Exo's reply", fc.tuple(soup(CHAT), fc.boolean()), ([prompt, answers]) => {
  const output = `[09:00:00] user: ${prompt}\n${answers ? "[09:00:01] assistant: Real.\n" : ""}`;
  expect(replyIn(parseMessages(output, prompt))).toBe(answers ? "Real." : undefined);
  return true;
});

fuzzLength("output of Exo's send", mutants(samples("send-"), CHAT), (text) =>
  replyIn(parseMessages(text, "hi")),
);
