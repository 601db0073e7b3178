import { describe, expect, test } from "vitest";
import { z } from "zod";
import { configParts, loadConfig } from "../../src/app/config.ts";
import { featuresWith } from "../../src/app/features.ts";
import { summarise } from "../../src/authoring/check/summary.ts";
import { assembleSchema } from "../../src/config/assemble.ts";
import { ConfigError } from "../../src/config/problems.ts";
import { PLUGINS } from "../../src/plugins/index.ts";
import type { Plugin } from "../../src/plugins/plugin.ts";
import { project, SHELL_AGENT } from "../support/project.ts";

function load(config: object, options = {}) {
  const { file, env } = project({ agents: { a: SHELL_AGENT }, ...config });
  return loadConfig(file, { env, secrets: "none", ...options });
}

async function problemsIn(config: object, plugins: readonly Plugin[]) {
  const error = await load(config, { plugins }).catch((thrown) => thrown);
  if (!(error instanceof ConfigError)) throw error instanceof Error ? error : new Error("It loaded.");
  return error.problems.map(({ path, message }) => `${path}: ${message}`);
}

const bell: Plugin = {
  name: "bell",
  config: async () => ({
    source: {
      key: "bell",
      schema: z.string(),
      scope: ["rung"],
      async compile({ problems, at, input }) {
        if (input.bell === "cracked") problems.error([...at, "bell"], "Mend it.");
        return { bell: input.bell };
      },
      describe: (trigger) => ({ starts: `when the ${trigger.bell} bell rings`, notes: ["It is loud."] }),
    },
  }),
};

describe.each(PLUGINS.filter(({ config }) => config))("$name", (plugin) => {
  const others = PLUGINS.filter((one) => one !== plugin);

  test("a config that does not use it loads without it", async () => {
    const { config } = await load({ triggers: { t: { agent: "a" } } }, { plugins: others });
    expect([[...config.triggers.keys()], config.warnings]).toEqual([["t"], []]);
  });
});

const features = featuresWith();

test.each(features.filter(({ config }) => config))("no other part has a key of $name", async (feature) => {
  const parts = await configParts();
  const facet = await feature.config!(features);
  const facets = await Promise.all(
    features.flatMap((one) => (one !== feature && one.config?.(features)) || []),
  );
  const file = z.toJSONSchema(assembleSchema({ ...parts, facets }), { io: "input" }).properties;
  const trigger = file.triggers.additionalProperties.properties;
  const taken = {
    file,
    agent: file.agents.additionalProperties.properties,
    trigger,
    allow: trigger.allow.properties,
    secret: trigger.secrets.additionalProperties.properties,
    preset: trigger.preset.properties,
  };
  const own = [
    ...Object.entries(facet.keys?.({ secrets: z.never() }) ?? {}).flatMap(([place, keys]) =>
      Object.keys(keys).map((key) => [place, key]),
    ),
    ["trigger", facet.source?.key],
    ["secret", facet.secret?.key],
    ["preset", facet.preset?.key],
  ].filter(([, key]) => key !== undefined);
  expect(own).not.toEqual([]);
  expect(own.filter(([place, key]) => key in taken[place])).toEqual([]);
});

describe("a source that is added to the list", () => {
  const plugins = [...PLUGINS, bell];
  const triggerWith = (keys: object) => ({ triggers: { t: { agent: "a", ...keys } } });

  test("brings its key, its scope and its line in `check`", async () => {
    const written = triggerWith({ bell: "door", prompt: "{{rung}}" });
    expect(await problemsIn(written, PLUGINS)).toContainEqual(
      expect.stringContaining('"bell" is not a known key'),
    );
    const trigger = (await load(written, { plugins })).config.triggers.get("t")!;
    expect(summarise(trigger, (await configParts(plugins)).facets)).toMatchObject({
      starts: "when the door bell rings",
      notes: ["It is loud."],
    });
  });

  test("has its faults told, also when the trigger's agent is unknown", async () => {
    expect(await problemsIn(triggerWith({ agent: "b", bell: "cracked" }), plugins)).toEqual([
      'triggers.t.agent: No agent is named "b". Use one of: a.',
      "triggers.t.bell: Mend it.",
    ]);
  });

  test.each([
    { webhook: { scheme: "github", secret: { env: "HOOK_SECRET" } } },
    { omni: { instance: "11111111-1111-4111-8111-111111111111", key: { env: "HOOK_SECRET" } } },
    { peer: { from: ["t"] } },
  ])("cannot share a trigger with %j", async (other) => {
    expect(await problemsIn(triggerWith({ bell: "door", ...other }), plugins)).toEqual([
      "triggers.t.bell: A trigger has one source. Give `bell` a trigger of its own.",
    ]);
  });
});

test("any external runtime is refused the settings that Bulkhead cannot enforce for it", async () => {
  const plugins = [...PLUGINS, { name: "afar", runtime: { external: true, title: "Afar" } }] as Plugin[];
  const written = (agent: object, trigger: object) => ({
    agents: { a: { runtime: "afar", ...agent } },
    triggers: { t: { agent: "a", ...trigger } },
  });
  const { config } = await load(written({}, { limits: { time: "1m" } }), { plugins });
  expect(config.triggers.get("t")!.limits.time).toBe(60_000);

  const unenforced = { env: { A: "b" }, allow: { listen: [8080] }, limits: { memory: "1GB" }, dry_run: true };
  const problems = await problemsIn(written({ mounts: ["."] }, unenforced), plugins);
  expect(problems.map((problem) => problem.replace(/: .*Afar.*/, "")).sort()).toEqual([
    "agents.a.mounts",
    "triggers.t.allow.listen",
    "triggers.t.dry_run",
    "triggers.t.env",
    "triggers.t.limits.memory",
  ]);
});

test.each([
  [{ trigger: "t" }, ["agents.a.model.key", "mcp_servers.s.secrets.S", "triggers.t.secrets.T"]],
  [{ owners: ["mcp_servers.s"] }, ["mcp_servers.s.secrets.S"]],
  [{ under: ["triggers.u"] }, ["triggers.u.secrets.U"]],
])("a load for %j reads only %j", async (secrets, read) => {
  const unset = { env: "NOT_SET" };
  const written = {
    agents: { a: { ...SHELL_AGENT, model: { url: "https://model.example", key: unset } } },
    mcp_servers: { s: { url: "https://s.example/mcp", secret: "S", secrets: { S: unset } } },
    notices: { notify: [{ slack: unset }] },
    triggers: {
      t: {
        agent: "a",
        webhook: { scheme: "github", secret: unset },
        secrets: { T: unset },
        allow: { mcp: { s: ["x"] } },
      },
      u: { agent: "a", secrets: { U: unset } },
    },
  };
  const { problems } = await load(written, { secrets }).catch((thrown) => thrown);
  expect(problems.map(({ path }) => path).sort()).toEqual(read);
});
