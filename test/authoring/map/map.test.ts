import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { mapOf, mapping } from "../../../src/authoring/map/map.ts";
import { mapSections } from "../../../src/authoring/map/views.ts";
import { atOnce } from "../../../src/lib/slices.ts";
import { findingOps } from "../../../src/oversight/findings/sql.ts";
import { chatTurn, shells } from "../../plugins/tools/peers/support.ts";
import { team } from "../../plugins/tools/shares/support.ts";
import { project } from "../../support/project.ts";
import { predicted } from "../explain/predicted.ts";

const webhook = { scheme: "github", secret: { env: "HOOK_SECRET" } };
const omni = {
  instance: "11111111-1111-4111-8111-111111111111",
  nats: "nats://127.0.0.1:4222",
  api: "http://127.0.0.1:8882",
  key: { env: "HOOK_SECRET" },
};
const secrets = { TOKEN: { env: "HOOK_SECRET" } };
const shares = (given: object) => ({ allow: { shares: given } });
const network = (...rules: unknown[]) => ({ allow: { network: rules } });

/** The triggers a, b and c each have the agent of their name, unless they say otherwise. */
function configured(triggers: Record<string, object>) {
  return project(
    {
      agents: shells("a", "b", "c"),
      shares: {
        notes: { path: "notes" },
        twin: { path: "notes" },
        other: { path: "other" },
        link: { path: "link" },
      },
      mcp_servers: {
        remote: { url: "https://mcp.example/mcp" },
        local: {
          command: ["cat"],
          secrets,
          allow: { network: [{ request: "GET,PUT https://wiki.example/**", secret: "TOKEN" }] },
        },
      },
      triggers: Object.fromEntries(
        Object.entries(triggers).map(([agent, trigger]) => [agent, { agent, ...trigger }]),
      ),
    },
    { files: { "notes/doc": "", "other/doc": "" } },
  );
}
const mapped = async (triggers: Record<string, object>) => mapOf((await configured(triggers).load()).config);

test.for<[string, Record<string, object>, string[]]>([
  [
    "a written share",
    { a: shares({ notes: "write" }), b: shares({ notes: "read" }) },
    ["a>b files", "b>a locks"],
  ],
  [
    "one folder under two names",
    { a: shares({ notes: "write" }), b: shares({ twin: "write" }) },
    ["a>b files", "b>a files"],
  ],
  ["two folders", { a: shares({ notes: "write" }), b: shares({ other: "write" }) }, []],
  ["private subfolders", { a: { omni, ...shares({ notes: "own" }) }, b: shares({ notes: "own" }) }, []],
  [
    "two triggers of one agent",
    { a: shares({ notes: "write" }), b: { agent: "a", ...shares({ notes: "read" }) } },
    [],
  ],
  ["two chats of one agent", { a: { omni, ...shares({ notes: "write" }) } }, ["a>a files"]],
  [
    "two chats, behind a peer",
    { a: { omni, allow: { peers: ["b"] } }, b: { peer: { from: ["a"] }, ...shares({ notes: "write" }) } },
    ["b>b files"],
  ],
  [
    "a host, whatever the paths",
    { a: network("POST https://x.example/a"), b: network("GET https://x.example/b") },
    ["a>b requests"],
  ],
  [
    "a wildcard reader",
    { a: network("POST https://a.x.example/"), b: network("GET https://*.x.example/**") },
    ["a>b requests"],
  ],
  [
    "two hosts",
    {
      a: network("POST https://x.example/"),
      b: network("GET https://y.example/", "GET https://*.x.example/"),
    },
    [],
  ],
  ["two readers", { a: network("GET https://x.example/**"), b: network("GET https://x.example/**") }, []],
  [
    "a push and a checkout",
    {
      a: network("POST https://x.example/r/git-receive-pack"),
      b: { checkout: { url: "https://x.example/r", ref: "main" } },
    },
    ["a>b requests"],
  ],
  [
    "a stdio server's requests",
    { a: { allow: { mcp: { local: ["save"] } } }, b: network("GET https://wiki.example/**") },
    ["a>b requests"],
  ],
  [
    "a remote server",
    {
      a: { allow: { mcp: { remote: ["save"] } } },
      b: { allow: { mcp: { remote: [{ resource: "x://a" }] } } },
    },
    ["a>b tools"],
  ],
  [
    "logged surfaces",
    { a: { allow: { peers: ["b"], rooms: ["r"] } }, b: { peer: { from: ["a"] }, allow: { rooms: ["r"] } } },
    [],
  ],
])("the unlogged routes of %s", async ([, triggers, wanted]) => {
  expect((await mapped(triggers)).routes.map(({ agents, by }) => `${agents.join(">")} ${by}`)).toEqual(
    wanted,
  );
});

test("a source reaches secrets through peers and through shares, and no further", async () => {
  const { reach, nodes, edges } = await mapped({
    a: { webhook, allow: { peers: ["b"] } },
    b: { peer: { from: ["a"] }, allow: { shares: { notes: "write" } } },
    c: { allow: { shares: { notes: "read" }, mcp: { local: ["save"] } } },
    apart: { agent: "c", secrets, ...network({ request: "GET https://x.example/", secret: "TOKEN" }) },
  });
  expect(reach.map(({ source }) => source)).toEqual(["source:webhook/a"]);
  expect(
    reach[0]!.targets.map(({ node, via, unlogged }) => `${node} ${via.join("")}${unlogged ? "!" : ""}`),
  ).toEqual([
    ...["trigger:a a", "trigger:b ab", "share:notes ab", "trigger:c abc!"],
    ...["mcp:local abc!", "host:wiki.example abc!", "secret:mcp/local/TOKEN abc!"],
  ]);
  expect(nodes.map(({ id }) => id)).toEqual(
    expect.arrayContaining(edges.flatMap(({ from, to }) => [from, to])),
  );
});

test.for(["write", "own"])(
  "an injection passes between two triggers of one agent, by a %s share",
  async (mode) => {
    const deploy = { request: "POST https://x.example/", secret: "TOKEN" };
    const { reach, routes } = await mapped({
      a: { webhook, ...shares({ notes: mode }) },
      b: { agent: "a", secrets, allow: { shares: { notes: mode }, network: [deploy] } },
    });
    expect(routes).toEqual([]);
    expect(reach[0]!.targets).toContainEqual({ node: "secret:b/TOKEN", via: ["a", "b"], unlogged: true });
  },
);

test("private data counts for the agent that can ask for it, and the text shows the logged routes", async () => {
  const map = await mapped({
    a: { webhook, allow: { peers: ["b"], rooms: [{ room: "r", post: false }] } },
    b: { peer: { from: ["a"] }, secrets, ...network({ request: "GET https://x.example/", secret: "TOKEN" }) },
  });
  expect(map.exposures[0]).toMatchObject({ trigger: "a", private: ["what b can tell it"] });
  expect(mapSections(map)[1]!.lines).toEqual([expect.stringMatching(/^a > b: messages/), "a reads room r"]);
});

test("an answer carries the web back to the agent that asked", async () => {
  const { reach } = await mapped({
    a: { allow: { peers: ["b"] } },
    b: { peer: { from: ["a"] }, ...network("GET https://*/**") },
  });
  expect(reach[0]!.targets).toContainEqual({ node: "trigger:a", via: ["b", "a"], unlogged: false });
});

test("an exposure takes untrusted input, private data and a way out, all three", async () => {
  const read = { request: "GET https://x.example/**", secret: "TOKEN" };
  const writes = ["POST https://y.example/{{pr}}", "POST https://y.example/all"];
  const base = { agent: "a", secrets, scope: { pr: { from: "pr" } } };
  const { exposures } = await mapped({
    all: { ...base, webhook, ...network(read, ...writes) },
    trusted: { ...base, ...network(read, ...writes) },
    public: { ...base, webhook, ...network(...writes) },
    closed: { ...base, webhook, ...network(read) },
  });
  expect(exposures).toEqual([
    {
      trigger: "all",
      fixes: [expect.stringContaining("add label: private")],
      untrusted: ["source:webhook/all"],
      private: ["x.example, read with TOKEN"],
      ways_out: writes.map((what, at) => ({ what, pinned: at === 0 })),
    },
  ]);
});

test("the map in groups, written out, has the routes, reach and exposures of the map in pairs", async () => {
  const ten = (name: string, make: (index: number) => object) =>
    Object.fromEntries(Array.from({ length: 10 }, (_, index) => [`${name}${index}`, make(index)]));
  const scope = { pr: { from: "pr" } };
  const read = (path: string) => ({ request: `GET https://x.example/${path}`, secret: "TOKEN" });
  const reviewer = { agent: "a", webhook, secrets, scope, conversation: "{{pr}}" };
  const { config } = await configured({
    // Only every other one has a route to itself.
    ...ten("review", (n) => ({
      ...reviewer,
      ...network(read(n % 2 ? "**" : "{{pr}}"), "POST https://x.example/{{pr}}"),
    })),
    ...ten("copy", () => ({
      agent: "b",
      secrets,
      allow: { network: [read("**")], shares: { notes: "write" } },
    })),
    ...ten("lone", (n) => ({ agent: "c", webhook, ...shares(n ? { other: "read" } : { other: "write" }) })),
    a: { ...reviewer, allow: { network: [read("**"), "POST https://x.example/{{pr}}"], peers: ["b"] } },
    b: { peer: { from: ["a"] }, allow: { mcp: { remote: ["save"] } } },
    c: { allow: { shares: { notes: "read" }, mcp: { local: ["save"] } } },
  }).load();
  const [pairs, groups] = [mapOf(config), atOnce(mapping(config, String, "groups"))];
  expect(groups.nodes.filter(({ triggers }) => triggers).map(({ id }) => id)).toEqual([
    "group:review0",
    "group:copy0",
  ]);

  const each = (id: string): string[] =>
    groups.nodes.find((node) => node.id === id)?.triggers?.map((name) => `trigger:${name}`) ?? [id];
  const below = (id: string): string[] => [
    id,
    ...groups.edges.filter(({ from }) => from === id).flatMap(({ to }) => below(to)),
  ];
  const sourcesIn = (id: string) =>
    groups.edges.filter(({ to }) => each(id).includes(to)).map(({ from }) => from);
  const isGroup = (id: string) => id.startsWith("group:");
  const writtenOut = ({ routes, reach, exposures }: typeof pairs) => ({
    routes: routes
      .flatMap((route) =>
        each(route.from).flatMap((from) =>
          each(route.to)
            .filter((to) => to !== from || !isGroup(route.to))
            .map((to) => JSON.stringify({ ...route, from, to })),
        ),
      )
      .sort(),
    reach: reach.map(
      ({ targets }) =>
        new Set(targets.flatMap(({ node }) => (isGroup(node) ? each(node).flatMap(below) : node))),
    ),
    exposures: exposures.map((one) => ({
      ...one,
      untrusted: new Set(one.untrusted.flatMap((id) => (isGroup(id) ? sourcesIn(id) : id))),
    })),
  });
  expect(writtenOut(groups)).toEqual(writtenOut(pairs));
  expect(groups.routes.length).toBeLessThan(pairs.routes.length / 2);
});

test("the command follows a link between shares, and keeps markup out of Mermaid", async () => {
  const made = configured({
    a: { webhook, allow: { shares: { notes: "write" }, network: ["GET https://*.example/**"] } },
    b: shares({ link: "read" }),
  });
  symlinkSync("notes", `${made.dir}/link`);
  expect((await made.cli(["map"])).stdout).toContain("a > b (a to b): watched as shared_file\n");
  const { stdout } = await made.cli(["map", "--mermaid"]);
  expect(stdout).toContain('("host #42;.example")');
  expect(stdout).toContain('n2 -.->|"unlogged, files in notes"| n3');
});

test("the map foretells a lock between two readers, and a file between two chats", async () => {
  const readers = team({ allow: { shares: { notes: "read" } } }, { files: { "notes/doc": "" } });
  const holder = readers.sh("a", "exec 3< doc; flock 3; until [ -e go ]; do sleep 0.02; done");
  await readers.ok("b", "while flock -n doc true; do sleep 0.02; done");
  readers.made.write("notes/go", "");
  await holder;
  expect(predicted((await readers.made.host()).config, await readers.findings())).not.toEqual([]);

  const chats = configured({ a: { omni, allow: { commands: ["cat *"], shares: { notes: "write" } } } });
  await chatTurn(chats, "a", "one", "echo hi > /shares/notes/f");
  await chatTurn(chats, "a", "two", "cat /shares/notes/f");
  const { store, config } = await chats.host();
  expect(await store.run(findingOps.findings, { limit: 9 })).toMatchObject([
    { kind: "shared_file", parties: ["a@i/one", "a@i/two"] },
  ]);
  expect(mapOf(config).routes).toMatchObject([
    { agents: ["a", "a"], findings: ["shared_file", "common_path"] },
  ]);
});
