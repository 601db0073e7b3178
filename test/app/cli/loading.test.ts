import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { installPath } from "../../../src/lib/install.ts";
import { project } from "../../support/project.ts";

const files = {
  "watch.cjs": `const Module = require("node:module"), { load } = Module.prototype;
    Module.prototype.load = function (path) {
      require("node:fs").appendFileSync("loaded", path + "\\n");
      return load.call(this, path);
    };`,
  loaded: "",
};

function watched() {
  const made = project(
    { triggers: { job: { agent: "shell" } } },
    { files, env: { NODE_OPTIONS: "--require ./watch.cjs" } },
  );
  return { made, loaded: () => readFileSync(`${made.dir}/loaded`, "utf8") };
}

test("V8 takes the compiled form that the build left", () => {
  const script = `import { loadBundle } from "${installPath("scripts/load-bundle.js")}";
    console.log(loadBundle(new URL("file://${installPath("dist/bundle.cjs")}")).script.cachedDataRejected);`;
  expect(String(execFileSync(process.execPath, ["--input-type=module", "-e", script]))).toBe("false\n");
});

test.each(["store-worker", "postgres-worker"])("V8 takes that of the %s too", (name) => {
  const script = `const [text, cachedData] = ["", ".cache"].map((end) => fs.readFileSync(process.argv[1] + end));
    console.log(new vm.Script(String(text), { cachedData }).cachedDataRejected);`;
  const args = ["-e", script, installPath(`dist/${name}.cjs`)];
  expect(String(execFileSync(process.execPath, args))).toBe("false\n");
});

test.each(["store-worker", "postgres-worker"])("the %s holds no copy of zod", (name) => {
  expect(readFileSync(installPath(`dist/${name}.cjs`), "utf8").includes("ZodType")).toBe(false);
});

test("check and run load nothing of the console's server", async () => {
  const { made, loaded } = watched();
  for (const args of [["check"], ["run", "job", "--prompt", "true"]])
    expect(await made.cli(args)).toMatchObject({ code: 0 });
  expect(loaded()).toContain("/node_modules/better-sqlite3/");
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
