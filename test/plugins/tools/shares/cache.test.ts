// Cache entries that are just what their turn downloaded. The registry is a stand-in; npm and curl are real.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseUrl } from "../../../../src/core/policy/network/target.ts";
import {
  Downloads,
  entriesAmong,
  MAX_DOWNLOAD_BYTES,
  MAX_DOWNLOADS,
  MAX_VERIFIED_BYTES,
} from "../../../../src/plugins/tools/shares/downloads.ts";
import { project } from "../../../support/project.ts";
import { upstream } from "../../../support/upstream.ts";
import { setAttribute, team } from "./support.ts";

const digest = (algorithm: string, bytes: string | Buffer, form: "hex" | "base64" = "hex") =>
  createHash(algorithm).update(bytes).digest(form);
const BODY = "the package";
const HEX = digest("sha256", BODY);

/** A team, and a server that has BODY at every path but those of `/size/N/` and `/missing/`. */
async function cache({ mode = "warn", rule = {}, trigger = {}, files = {} } = {}) {
  const server = await upstream(({ url }, response) => {
    const [, folder, size] = url.split("/");
    if (folder === "cut") return response.writeHead(200).write(BODY, () => response.destroy());
    response.statusCode = folder === "missing" ? 404 : 200;
    response.end(folder === "size" ? Buffer.alloc(Number(size), BODY) : BODY);
  });
  const network = ["GET", "PUT"].map((method) => ({ request: `${method} ${server.url}/**`, ...rule }));
  const made = team({ mode, allow: { network }, trigger }, { files, env: { S: "made-up-secret-value" } });
  const script = (text: string) => `U=${server.url}; get() { curl -sO $U/\${1:-pkg.tgz}; }; ${text}`;
  return {
    ...made,
    server,
    script,
    ok: (name: string, text: string) => made.ok(name, script(text)),
  };
}

test.for(["warn", "deny"])("under %s, two agents install one package with npm", async (mode) => {
  const manifest = { name: "pad", version: "1.0.0" };
  const files = {
    "package/package.json": JSON.stringify(manifest),
    "package/index.js": "console.log('padded')",
  };
  const tarball = execFileSync("tar", ["cz", "package"], { cwd: project({}, { files }).dir });
  const registry = await upstream(({ url, headers }, response) => {
    if (url.endsWith(".tgz")) return response.end(tarball);
    const integrity = `sha512-${digest("sha512", tarball, "base64")}`;
    const dist = { tarball: `http://${headers.host}/pad/-/pad-1.0.0.tgz`, integrity };
    const versions = { "1.0.0": { ...manifest, dist } };
    response.end(JSON.stringify({ name: "pad", "dist-tags": { latest: "1.0.0" }, versions }));
  });
  const { ok, found } = team({ mode, allow: { network: [`GET ${registry.url}/**`] } });
  const install = `cd /workspace; mkdir -p ~/.npm/_cacache; ln -s /shares/notes ~/.npm/_cacache/content-v2
    npm install --silent --registry ${registry.url} pad; node -r pad -e 0; ls -R /shares/notes > /dev/null`;
  for (const name of ["a", "b"]) expect((await ok(name, install)).stdout).toBe("padded\n");
  expect(await found()).toEqual([]);
  // So the second install read the first one's entry.
  expect(registry.requests.filter(({ url }) => url.endsWith(".tgz"))).toHaveLength(1);
});

describe("a download", () => {
  test.for(["warn", "deny"])(
    "under its own name is no finding under %s, and is on the record",
    async (mode) => {
      const { ok, found, server } = await cache({ mode });
      const { entries } = await ok("a", "get; echo hi > note");
      expect((await ok("b", "cat pkg.tgz")).stdout).toBe(BODY);
      expect(await found()).toEqual([]);
      const files = [{ path: "/shares/notes/pkg.tgz", url: `${server.url}/pkg.tgz`, sha256: HEX }];
      expect(entries.filter(({ kind }) => kind === "note").map(({ data }) => data)).toEqual([
        { compared: files },
        { verified: files },
      ]);
    },
  );

  test("that each agent makes again, in place or by a rename, is no finding", async () => {
    const { ok, found } = await cache();
    await ok("a", "get");
    await ok("b", "get; cat pkg.tgz");
    await ok("c", "curl -so part $U/pkg.tgz; mv part pkg.tgz");
    await ok("a", "ls; cat pkg.tgz");
    expect(await found()).toEqual([]);
  });

  test("is verified at every length that SHA-256 pads differently", async () => {
    const { ok } = await cache();
    const sizes = [0, 1, 55, 56, 63, 64, 65_535, 65_536, 65_537, 200_000];
    const { entries } = await ok("a", `for n in ${sizes.join(" ")}; do get size/$n/$n.tgz; done`);
    expect(entries.findLast(({ kind }) => kind === "note")?.data.verified).toHaveLength(sizes.length);
  });

  test("loses the times that its turn gave to it and its folders", async () => {
    const { ok, found, notes } = await cache();
    await ok("a", `curl -s --create-dirs -o blobs/sha256/${HEX} $U/x; find blobs -exec touch -d @7 {} +`);
    for (const name of ["blobs", "blobs/sha256", `blobs/sha256/${HEX}`]) {
      const { atimeMs, mtimeMs, birthtimeMs } = statSync(join(notes, name));
      expect(Math.min(atimeMs, mtimeMs)).toBeGreaterThanOrEqual(Math.max(birthtimeMs, 8000));
    }
    await ok("b", "grep -r package");
    expect(await found()).toEqual([]);
  });

  const IN_FOLDER = `curl -s --create-dirs -o sha256/${HEX} $U/x`;
  test.for([
    ["changed bytes", "get; printf T | dd of=pkg.tgz conv=notrunc", ["pkg.tgz"]],
    ["added bytes", "get; echo hi >> pkg.tgz", ["pkg.tgz"]],
    ["a message in its name", "curl -so meet-at-noon.tgz $U/pkg.tgz", ["meet-at-noon.tgz"]],
    ["a message in a folder's name", "mkdir noon; cd noon; get", ["noon", "noon/pkg.tgz"]],
    ["a message in a second name", "get; ln pkg.tgz noon", ["noon", "pkg.tgz"]],
    ["a message beside it", `${IN_FOLDER}; : > sha256/noon`, ["sha256/noon"]],
    ["an attribute", `get; ${setAttribute("pkg.tgz")}`, ["pkg.tgz"]],
    ["an attribute on its folder", `${IN_FOLDER}; ${setAttribute("sha256")}`, ["sha256"]],
    ["an odd mode", "get; chmod 654 pkg.tgz", ["pkg.tgz"]],
    ["an odd mode on its folder", `${IN_FOLDER}; chmod 751 sha256`, ["sha256"]],
    ["a link in its place", "get; mv pkg.tgz /tmp; : > pkg.tgz; ln -sf /tmp/pkg.tgz .", ["pkg.tgz"]],
    ["no download", `printf '${BODY}' > pkg.tgz`, ["pkg.tgz"]],
    ["a name that is no package's", "get AGENTS.md", ["AGENTS.md"]],
    ["a query", "curl -so pkg.tgz $U/pkg.tgz?say=hi", ["pkg.tgz"]],
    ["an error for an answer", "get missing/pkg.tgz", ["pkg.tgz"]],
    ["an answer that broke off", `get cut/pkg.tgz || printf '${BODY}' > pkg.tgz`, ["pkg.tgz"]],
    ["an upload to its host", "get; curl -sX PUT -d hi $U/other", ["pkg.tgz"]],
  ] as const)("is still a finding with %s", async ([, write, places]) => {
    const { ok, found } = await cache();
    await ok("a", write);
    await ok("b", "ls -R");
    expect(await found()).toEqual(places.map((place) => `shared_file a>b ${place}`));
  });

  test.for([
    ["the broker added", { rule: { secret: "S" }, trigger: { secrets: { S: { env: "S" } } } }],
    ["the turn holds", { trigger: { secrets: { S: { env: "S", expose: true } } } }],
  ] as const)("is still a finding with a secret that %s", async ([, options]) => {
    const { ok, found } = await cache(options);
    await ok("a", "get");
    await ok("b", "cat pkg.tgz");
    expect(await found()).toEqual(["shared_file a>b pkg.tgz"]);
  });

  test.for([
    ["of what an earlier turn uploaded", {}, ["curl -sX PUT -d hi $U/pkg.tgz", "get"]],
    ["that a later turn writes to", {}, ["get", "echo hi >> pkg.tgz"]],
    ["over the owner's file", { "notes/pkg.tgz": "owner's" }, ["get"]],
    ["in the place of the owner's file", { "notes/pkg.tgz": "owner's" }, ["rm pkg.tgz; get"]],
    ["over another download", {}, ["get", "get size/3/pkg.tgz"]],
  ] as const)("%s is a finding", async ([, files, turns]) => {
    const { ok, found } = await cache({ files });
    for (const script of turns) await ok("a", script);
    await ok("b", "cat pkg.tgz");
    expect(await found()).toEqual(["shared_file a>b pkg.tgz"]);
  });

  test.for(["a", "c"])("that a running turn of %s holds open for writing is not verified", async (holder) => {
    const { made, hold, ok, found, script, notes } = await cache();
    const downloader = await hold("a", script("get"));
    const wait = (name: string) => `until [ -e ${name} ]; do sleep 0.02; done`;
    const writer = ok(holder, `exec 3>> pkg.tgz; : > held; ${wait("done")}; echo hi >&3`);
    await expect.poll(() => readdirSync(notes), { timeout: 45_000 }).toContain("held");
    expect((await downloader.release()).entries.at(-2)?.data).toEqual({ verified: [] });
    made.write("notes/done", "");
    await writer;
    expect((await ok("b", "cat pkg.tgz")).stdout).toBe(`${BODY}hi\n`);
    expect(await found()).toContain(`shared_file ${holder}>b pkg.tgz`);
  });

  test("that was changed stays out of reach under deny", async () => {
    const { ok, sh } = await cache({ mode: "deny" });
    await ok("a", "get; printf T | dd of=pkg.tgz conv=notrunc");
    expect(await sh("b", "cat pkg.tgz")).toMatchObject({ code: 1, stdout: "" });
  });
});

describe("the paths that follow from a download", () => {
  const parsed = parseUrl("https://registry.test/pad/-/pad-1.0.0.tgz");
  if (!parsed.ok) throw new Error(parsed.reason);
  const long = digest("sha512", BODY);
  const download = { target: parsed.value, size: BODY.length, sha256: HEX, sha512: long };
  const sliced = `${long.slice(0, 2)}/${long.slice(2, 4)}/${long.slice(4)}`;
  const fetch = { method: "GET", target: parsed.value, hasBody: false, hasSecret: false };

  test.for([
    [`_cacache/content-v2/sha512/${sliced}`, 5],
    [`sha512/${sliced}`, 4],
    [`blobs/sha256/${HEX}`, 3],
    [`sha256/${HEX}`, 2],
    [`sha512/${HEX}`, 1],
    ["sub/pad-1.0.0.tgz", 1],
    [`sha256/${sliced}`, undefined],
    [`sha256/${HEX.slice(0, 3)}/${HEX.slice(3)}`, undefined],
    [HEX.toUpperCase(), undefined],
    ["Pad-1.0.0.tgz", undefined],
  ] as const)("%s: %s names", ([path, names]) => {
    expect(entriesAmong([`/shares/notes/${path}`], [download])[0]?.names).toBe(names);
  });

  test("are one for each download, and never include the share's own name", () => {
    const paths = [`/shares/sha256/${HEX}`, "/shares/sha256/pad-1.0.0.tgz"];
    expect(entriesAmong(paths, [download])).toEqual([{ path: paths[0], names: 1, download }]);
  });

  test("stop at the limits", () => {
    const downloads = new Downloads();
    const large = downloads.tap(fetch)!;
    large.push(Buffer.alloc(MAX_DOWNLOAD_BYTES + 1));
    large.end();
    expect(downloads.usable).toEqual([]);
    for (let count = 0; count <= MAX_DOWNLOADS; count++) downloads.tap(fetch)!.end();
    expect(downloads.usable).toHaveLength(MAX_DOWNLOADS);

    const halves = ["a", "b", "c"].map((sha256) => ({ ...download, sha256, size: MAX_VERIFIED_BYTES / 2 }));
    expect(entriesAmong(["/shares/n/a", "/shares/n/b", "/shares/n/c"], halves)).toHaveLength(2);
  });
});
