import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "../../support/project.ts";

const files = {
  "hooks.mjs": `import { appendFileSync } from "node:fs";
    export const load = (url, context, next) => (appendFileSync("loaded", url + "\\n"), next(url, context));`,
  "watch.mjs": `import { register } from "node:module"; register("./hooks.mjs", import.meta.url);`,
  loaded: "",
};

function watched() {
  const made = project(
    { triggers: { job: { agent: "shell" } } },
    { files, env: { NODE_OPTIONS: "--import ./watch.mjs" } },
  );
  return { made, loaded: () => readFileSync(`${made.dir}/loaded`, "utf8") };
}

test("check and run load nothing of the console's server", async () => {
  const { made, loaded } = watched();
  for (const args of [["check"], ["run", "job", "--prompt", "true"]])
    expect(await made.cli(args)).toMatchObject({ code: 0 });
  expect(loaded()).toContain("/dist/chunks/");
  expect(loaded()).not.toMatch(/hono|prom-client/);
});

test("the built host writes its OpenAPI document without a second copy of zod", async () => {
  const { made, loaded } = watched();
  const { token } = await made.json("tokens", "create", "test");
  await made.serve();
  const { origin } = new URL((await made.json("console")).url);
  const answer = await fetch(`${origin}/api/v1/openapi.json`, {
    headers: { authorization: `Bearer ${token}` },
  });
  expect((await answer.json()).paths).toHaveProperty("/api/v1/me");
  expect(loaded()).toContain("/node_modules/hono/");
  expect(loaded()).not.toContain("/node_modules/zod/");
});
