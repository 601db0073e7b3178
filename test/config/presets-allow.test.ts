// The sets of rules, in a real sandbox with the real programs. The registries are stand-ins.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { createSecureContext } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { ProgramFinder } from "../../src/config/programs.ts";
import { Authority } from "../../src/core/egress/authority.ts";
import { project } from "../support/project.ts";

const allowing = (allow: object) => ({ triggers: { t: { agent: "shell", allow } } });

test("shell-read runs ordinary pipelines", async () => {
  const { stdout, refusals } = await project(allowing({ presets: ["shell-read"] })).sh(
    "t",
    `echo '{"a":["y","x","y"]}' > f
     env [ -f f ] && env echo found
     jq -r '.a[]' f | sort -r | uniq -c | grep y | tr -d ' '
     find . -name f | xargs cat | sed --sandbox -n 's/"a"/b/p' | cut -c1-3
     env | grep -c ^BULKHEAD_TURN=`,
  );
  expect([stdout, refusals]).toEqual(["found\n2y\n{b:\n1\n", []]);
});

test("nothing in shell-read writes a file or starts another program", async () => {
  const attempts = [
    ...["-o out", "-ro out", "-oout", "--output=out", "--o out"].map((option) => `sort ${option} f`),
    ...["-delete", "-fprint out", "-fls out", "-exec rm {} +"].map((action) => `find . -name f ${action}`),
    ...["-n 'w out'", "-i d", "--sandbox -ni p", "--sandbox --in-pl d"].map((rest) => `sed ${rest} f`),
    ...["uniq f out", "uniq -c f out", "env touch out", "echo out | xargs touch", "tee out < f"],
  ];
  const { stdout, refusals } = await project(allowing({ presets: ["shell-read"] })).sh(
    "t",
    `printf 'b\\na\\n' > f\n{\n${attempts.join("\n")}\nsed --sandbox 'w out' f\n} >&2\nls; cat f`,
  );
  expect(stdout).toBe("f\nb\na\n");
  expect(new Set(refusals.map(({ summary }) => summary)).size).toBeGreaterThanOrEqual(attempts.length - 1);
});

test("git-read reads a repository, and neither changes it nor runs a setting's program", async () => {
  const setUp = [
    "git init -q",
    "git add f",
    "git -c user.name=a -c user.email=a@example.com commit -qm first",
  ];
  const { stdout } = await project(allowing({ presets: ["git-read"], commands: setUp })).sh(
    "t",
    `echo one > f; ${setUp.join("; ")}; echo two > f
     {
       for read in diff log show 'blame f' 'rev-list HEAD' '--no-pager diff'; do git $read --output=out; git $read --outp out; done
       git checkout f; git reset --hard; git branch b; git -c alias.x=init x out; git grep -Otouch two
       GIT_EXTERNAL_DIFF='touch out' git diff
     } >&2
     echo * .git/refs/heads/b*; git log --format=%s; git status --short; git --no-pager diff --numstat`,
  );
  expect(stdout).toBe("f .git/refs/heads/b*\nfirst\n M f\n1\t1\tf\n");
});

test("a preset leaves out a program that the machine lacks, where a written rule is an error", async () => {
  const locate = ProgramFinder.prototype.locate;
  const spy = vi.spyOn(ProgramFinder.prototype, "locate").mockImplementation(function (word, prefer) {
    return locate.call(this, word === "jq" ? "jq-is-not-installed" : word, prefer);
  });
  onTestFinished(() => spy.mockRestore());
  const { config } = await project(allowing({ presets: ["shell-read"] })).load();
  const texts = config.triggers.get("t")!.rules.commands.map(({ text }) => text);
  expect([texts.includes("cat **"), texts.includes("jq **"), config.warnings]).toEqual([true, false, []]);
  await expect(project(allowing({ commands: ["jq **"] })).load()).rejects.toThrow(
    "not on this machine's PATH",
  );
});

/** Answers for every host name, as the host's upstream proxy. */
async function withRegistry(allow: object, files: Record<string, string | Buffer>) {
  const authority = new Authority();
  const seen: string[] = [];
  const registry = createTlsServer(
    { SNICallback: (name, done) => done(null, createSecureContext(authority.credentialsFor(name))) },
    ({ method, headers, url }, response) => {
      seen.push(`${method} ${headers.host}${url}`);
      const file = files[`${headers.host}${url}`];
      response.writeHead(file ? 200 : 404, { "content-type": "text/html" }).end(file);
    },
  );
  const proxy = createServer().on("connect", (_, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    registry.emit("connection", socket);
  });
  await new Promise<void>((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void proxy.close());
  const bulkhead = project(
    { ...allowing(allow), upstream: { proxy: `http://127.0.0.1:${proxy.address().port}`, ca: "./ca.pem" } },
    { files: { "ca.pem": authority.certificate }, resolve: () => Promise.reject(new Error("no DNS here")) },
  );
  return { bulkhead, seen };
}

test("npm installs a package, and cannot publish one", async () => {
  const files = {};
  const { bulkhead, seen } = await withRegistry({ presets: ["npm"], commands: ["npm **"] }, files);
  const manifest = { name: "@acme/pad", version: "1.0.0" };
  bulkhead.write("package/package.json", JSON.stringify(manifest));
  const tarball = "registry.npmjs.org/@acme/pad/-/pad-1.0.0.tgz";
  const versions = { "1.0.0": { ...manifest, dist: { tarball: `https://${tarball}` } } };
  files[tarball] = execFileSync("tar", ["cz", "package"], { cwd: bulkhead.dir });
  files["registry.npmjs.org/@acme%2fpad"] = JSON.stringify({
    ...manifest,
    "dist-tags": { latest: "1.0.0" },
    versions,
  });

  const { stdout, refusals } = await bulkhead.sh(
    "t",
    `npm install @acme/pad >&2; cd node_modules/@acme/pad && echo "$(<package.json)"
     echo '{"name":"@acme/pad","version":"2.0.0"}' > package.json
     npm publish --//registry.npmjs.org/:_authToken=made-up >&2`,
  );
  expect(JSON.parse(stdout)).toEqual(manifest);
  expect(refusals.map(({ summary }) => summary)).toContain("PUT https://registry.npmjs.org/@acme%2fpad");
  expect(seen.filter((request) => !request.startsWith("GET "))).toEqual([]);
});

test("pypi serves the index and a file, to pip where there is one, and takes no upload", async () => {
  const wheel = "files.pythonhosted.org/packages/ab/pad-1.0-py3-none-any.whl";
  const files = {
    "pypi.org/simple/pad/": `<!DOCTYPE html><a href="https://${wheel}">pad</a>`,
    [wheel]: "wheel",
  };
  const hasPip = existsSync("/usr/bin/pip3");
  const commands = ["curl **", ...(hasPip ? ["pip3 **"] : [])];
  const { bulkhead, seen } = await withRegistry({ presets: ["pypi"], commands }, files);
  if (hasPip) {
    bulkhead.write("pad-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: pad\nVersion: 1.0\n");
    bulkhead.write(
      "pad-1.0.dist-info/WHEEL",
      "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    execFileSync("/usr/bin/python3", ["-m", "zipfile", "-c", "pad.zip", "pad-1.0.dist-info"], {
      cwd: bulkhead.dir,
    });
    files[wheel] = readFileSync(`${bulkhead.dir}/pad.zip`);
  }
  const download = hasPip
    ? "pip3 download --disable-pip-version-check pad"
    : `curl -f https://pypi.org/simple/pad/ && curl -fO https://${wheel}`;
  const { stdout } = await bulkhead.sh(
    "t",
    `{ ${download}
       curl -d x https://upload.pypi.org/legacy/; curl -d x https://pypi.org/simple/pad/; curl https://pypi.org/simple/?x
     } >&2; echo *`,
  );
  expect(stdout).toBe("pad-1.0-py3-none-any.whl\n");
  expect(seen).toEqual(["GET pypi.org/simple/pad/", `GET ${wheel}`]);
});
