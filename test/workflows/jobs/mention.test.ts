import { expect, test } from "vitest";
import { mentions } from "../../../src/workflows/jobs/mention.ts";

test.each([
  "@bot fix this",
  "Please, @Bot: fix it.",
  "Over to you, @bot.",
  "**@bot** go",
  "> the old text\r\n\r\n@bot fix that",
  "```\ncode\n```\n@bot fix that",
  "`<pre>` is wrong, @bot",
  "a ` stray\n\n@bot go",
  "- @bot first",
  "![image_[1].png](u)\n\n@bot fix",
  "![a\\_b](u)\n\n@bot fix",
  "vec![a[0]] is wrong, @bot fix",
  "a[i][j] is wrong, @bot fix",
  '<img width="9" src="a.png" />\n\nwhen i<n it fails, @bot fix',
  "HashMap<Q, V> and <q-btn> are wrong, @bot fix",
  "-> step one\n@bot fix",
  "100 > limit, @bot fix",
  "你好，@bot 修复",
  "<details>\n\n```\n<!--\n```\n\n</details>\n\n@bot fix",
  "| a | b |\n|---|---|\n| c | @bot fix |",
  "| a |\n|---|\n| b |\n\na | b | @bot fix",
])("%j is a mention", (text) => expect(mentions(text, "@bot")).toBe(true));

test.each([
  "> @bot fix this",
  "> she wrote\n@bot fix this",
  "- > @bot fix this",
  ">>>\n\n@bot fix this\n>>>",
  "`@bot fix this`",
  "``a ` @bot b``",
  "`one\n@bot two`",
  "```\n\n@bot fix this\n```",
  "````\n```\n@bot\n````",
  "~~~sh\n@bot",
  "    @bot fix this",
  "<!--\n\n@bot fix this -->",
  "<blockquote>\n\n@bot fix this\n</blockquote>",
  '[a](u\n    "\n @bot ")',
  'a <a b\n    c="\n @bot ">x</a>',
  '[a](`u " ` @bot ")',
  "[a][ @bot ]\n\n[ @bot ]: u",
  "<div>\n`<!--`\n@bot fix\n-->",
  "<div>\n```\n<!--\n```\n@bot fix\n-->",
  "<div>\n> <!--\n\n@bot fix",
  "<div></ @bot ></div>",
  "| a |\n|---|\n| b | @bot fix |",
  "\\@bot",
  'they wrote "@bot fix this"',
  "@botany",
  "@bot-two",
  "@bot/team",
  "@bot.example",
  "me@bot",
  "https://a.example/@bot",
])("%j is no mention", (text) => expect(mentions(text, "@bot")).toBe(false));

test("a word with a slash must begin a line", () => {
  const texts = ["/fix it", "Well.\n/fix", "see /fix", "/fixes", "`a`/fix"];
  expect(texts.map((text) => mentions(text, "/fix"))).toEqual([true, true, false, false, false]);
});

test("only the first 65,536 characters are read, and no word is cut to fit", () => {
  const after = (length, text) => `${"a".repeat(length)} ${text}`;
  const texts = [
    `@bot ${"a".repeat(1e6)}`,
    after(65_531, "@bot"),
    after(65_532, "@bot"),
    after(65_531, "@bottle"),
  ];
  expect(texts.map((text) => mentions(text, "@bot"))).toEqual([true, true, false, false]);
});
