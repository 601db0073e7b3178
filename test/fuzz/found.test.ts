// Each input here once failed a fuzzer.
import { expect, test } from "vitest";
import { parseCommandWords } from "../../src/core/policy/commands/rule.ts";
import { parseRequestPattern } from "../../src/core/policy/network/rule.ts";
import { parseUrl } from "../../src/core/policy/network/target.ts";
import type { Target } from "../../src/core/types/request.ts";
import { parseReference } from "../../src/plugins/roots/image/reference.ts";
import { parseAgent } from "../../src/plugins/runtimes/exo/show.ts";
import { packet, readCommands } from "../../src/plugins/tools/git/protocol.ts";
import { pip } from "../../src/plugins/tools/packages/kinds/pip.ts";
import { mentions } from "../../src/workflows/jobs/mention.ts";
import { sample, verdictOn } from "../support/exo.ts";
import { project } from "../support/project.ts";

test.each([
  ["a tool module", "/srv/tools/deploy.ts", "\nx: ", "typescript_tool_modules"],
  ["a tool module", "/srv/tools/deploy.ts", "\n", "typescript_tool_modules"],
  ["a harness module", "/srv/agents/harness.ts", "\n", "typescript_module"],
])("%s cannot pass for %s by ending in %j", (_, path, end, field) => {
  const text = sample("agent-show-tool-modules").replace(path, path + end);
  expect(parseAgent(text, "omega-lane")).toEqual({
    ok: false,
    reason: `the field \`${field}\` may go on in the next line`,
  });
});

test("a #! line with no newline keeps its last spaces, as it does for the kernel", async () => {
  const bulkhead = project({ triggers: { t: { agent: "shell", allow: { commands: ["**"] } } } });
  const script =
    "for line in '#!/bin/echo ' '#!/bin/echo a '; do printf %s \"$line\" > s; chmod +x s; ./s; done";
  expect(await bulkhead.sh("t", script)).toMatchObject({ stdout: " ./s\na  ./s\n", refusals: [] });
});

test("a placeholder that is never closed does not hang the parser", () => {
  expect(parseCommandWords(`cat {{${" ".repeat(64_000)}x`)).toEqual({
    ok: true,
    value: [{ text: "cat" }, { text: "{{" }, { text: "x" }],
  });
});

test("a network rule has a longest length", () => {
  const ofLength = (length: number) => parseRequestPattern("GET https://a.example/".padEnd(length, "x"));
  expect(ofLength(8192).ok).toBe(true);
  expect(ofLength(8193)).toEqual({ ok: false, reason: expect.stringContaining("over 8192 characters") });
});

test("a read-write mount whose path poses as another mount is still seen as writable", () => {
  const text = sample("agent-show-rw-mount").replace("/srv/exo ->", "/a -> /b (ro)\n  /c ->");
  expect(verdictOn(text)).toMatchObject({ kind: "refuse", code: "read_write_mount" });
});

test("a pushed ref must be UTF-8", () => {
  const head = Buffer.from(`${packet(`${"0".repeat(40)} ${"a".repeat(40)} refs/heads/é`)}0000`);
  expect(readCommands(head)).toMatchObject({ value: { updates: [{ ref: "refs/heads/é" }] } });
  head[head.indexOf("é")] = 0xf6;
  expect(readCommands(head).ok).toBe(false);
});

test("an index page of tags that are never closed does not hang the host", async () => {
  const file = "https://files.example/a-1.0.tar.gz";
  const { page } = pip.search!((parseUrl(file) as { value: Target }).value)!;
  const html = `${"<b>".repeat(200_000)}${"</i>".repeat(200_000)}<a href="${file}">`;
  expect(await page.read(html, "https://index.example/a/")).toEqual([file]);
});

test.each([
  ["registry-.example/a", false],
  ["registry..example/a", false],
  ["my--registry.example/a", true],
])("whether %s names an image is %s", (name, isTaken) => expect(parseReference(name).ok).toBe(isTaken));

test.each([
  ["-     @bot", false],
  ["\\` ` @bot `", false],
  ["- `\n- ` @bot `", false],
  ["    ```\n```\n@bot", false],
  ["```\n    ```\n@bot", false],
  ["- ```\n  a\n  ```\n@bot", true],
  ["~~~\n~~~\u00a0\n\n@bot", false],
  ["a\u00a0@bot\u3000b", true],
  ["- @bot", true],
  ["`<script>\n\n@bot", false],
  ["a <q>`b\n</q>`\n\n@bot", false],
  ["<div>\n<!--\n\n--> @bot", false],
  ['<div a="\n\n"> @bot', false],
  ["<!--\n\n-->\n\n@bot", true],
  ["--     ``\n@bot``", false],
  ["<? @bot ", false],
  ["a <!A @bot >", false],
  ["<![CDATA[ > @bot ]]>", false],
  ["<script> @bot </script>", false],
  ['a <b title="> @bot ">', false],
  ["<p @bot", false],
  ["[![A badge](u)](v)\n\n@bot", true],
  ["```a```\n```\n@bot", false],
  ["```a```\n@bot", true],
  ["<a b=<script> @bot ", false],
  ["--><script>\n\n@bot", false],
  ["<q><!A</q> @bot ", false],
  ["<pre><code>a[0]</code></pre>\n\n@bot", true],
  ["a\n    <!--\n@bot -->", false],
  ["![ @bot ](u)", false],
  ['[a](u " @bot ")', false],
  ["[//]: # (@bot fix this)", false],
  ["i<n is off by one. @bot fix this", true],
  ["Vec<T> doesn't fit, @bot fix this", true],
  ['<img alt="Image" src="https://a.example/b.png" />\n@bot fix this', true],
  ["![Image](https://a.example/b.png)\n@bot fix this", true],
  ['See [this](https://a.example/b_(c) "d"), @bot fix it', true],
  ["[//]: # (A hint)\n\n[nit]: rename this, @bot", true],
  ["```\n<?php\n```\n@bot fix this", true],
  ["`a\\` \\`b\\`\n@bot", true],
])("whether %j is a mention is %s", (text, counts) => expect(mentions(text, "@bot")).toBe(counts));
