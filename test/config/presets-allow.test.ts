// The sets of rules, in a real sandbox with the real programs.
import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { ALLOW_PRESETS } from "../../src/config/presets/allow.ts";
import { SED_SCRIPT } from "../../src/config/presets/scripts.ts";
import { compilePattern } from "../../src/core/policy/pattern.ts";
import { sized } from "../support/size.ts";
import { ProgramFinder } from "../../src/config/programs.ts";
import { project } from "../support/project.ts";

const allowing = (allow: object) => ({ triggers: { t: { agent: "shell", allow } } });

test("triggers that share a set have its rules at their own place, and share nothing that can change", async () => {
  const using = (...presets: string[]) => ({ agent: "shell", allow: { presets } });
  const { config } = await project({
    triggers: { t: using("git-read"), u: using("npm", "git-read") },
  }).load();
  const [ours, theirs] = [...config.triggers.values()].map(({ rules }) => rules.commands[1]!);
  expect(ours!.id).toBe("triggers.t.allow.presets[0].commands[1]");
  expect(theirs).toEqual({ ...ours, id: "triggers.u.allow.presets[1].commands[1]", line: theirs!.line });
  expect(theirs!.line).toBeGreaterThan(ours!.line!);
  expect(() => ours!.words.push("rest")).toThrow(TypeError);
  expect(() => ours!.program!.names!.push("sh")).toThrow(TypeError);
  // A placeholder would have to be checked against each trigger's scope, and count for its audience.
  for (const { commands = [], network = [] } of Object.values(ALLOW_PRESETS))
    expect(JSON.stringify([commands, network])).not.toContain("{{");
});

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
    /not on (this machine|the image)'s PATH/,
  );
});

test("the read presets pass everyday forms, and their near misses change nothing", async () => {
  const setUp = ["git init -qb main", "git add f", "git commit -qm first", "git tag v1"];
  const everyday = {
    "sed -n 1,2p f": "a:1\nb:2",
    "sed -n '$p' f": "c:3",
    "sed -n '/^b/,+1p' f": "b:2\nc:3",
    "sed -E 's/([a-z]):/\\1=/g; 2q' f": "a=1\nb=2",
    "sed -e 's|:.*||' f": "a\nb\nc",
    "awk -F: 'NR>=2 && NR<=2 {print $2, $1}' f": "2 b",
    "awk 'END {print NR}' f": "3",
    "egrep -c 'a|b' f": "2",
    "git branch": "* main",
    "git branch --show-current": "main",
    "git branch --list 'm*'": "* main",
    "git tag -l 'v*'": "v1",
    "git describe --tags": "v1",
    "git remote -v; git stash list; git config --get core.bare": "false",
  };
  const misses = [
    ...["sed -n 1p -e 'w out' f", "sed -n '1p;w out' f", "sed 's/a/b/w out' f", "sed 's/a/>out/e' f"],
    ...["sed -n 1p -i f", "sed -n 1p --expr 'w out' f", "sed -n $'1p\\nw out' f", "sed -e p -e 'w out' f"],
    ...[`awk '{print > "out"}' f`, `awk 'BEGIN {system(">out")}'`, `awk '{print | ">out"}' f`],
    ...["git branch b", "git branch -a -m b", "git branch --list --no-list b", "git tag b", "git tag -d v1"],
    ...["git remote add b c", "git config a.b c", "git stash", "git symbolic-ref HEAD refs/heads/b"],
  ];
  const { stdout, refusals } = await project(
    allowing({ presets: ["shell-read", "git-read"], commands: setUp }),
  ).sh(
    "t",
    `printf 'a:1\\nb:2\\nc:3\\n' > f; ${setUp.join("; ")}\n${Object.keys(everyday).join("\n")}
     {\n${misses.join("\n")}\n} >&2; echo * .git/refs/*/*; git status --short`,
  );
  expect(stdout).toBe(`${Object.values(everyday).join("\n")}\nf .git/refs/heads/main .git/refs/tags/v1\n`);
  expect(new Set(refusals.map(({ summary }) => summary)).size).toBe(misses.length);
  const { reason } = refusals.find(({ summary }) => summary.endsWith("git remote add b c"))!;
  expect(reason).toMatch(/Allowed: (`git remote[^`]*`, ){3}`[^`]*` and \d+ more\.$/);
});

test("sed finds no command that writes or runs in a script that the pattern takes", () => {
  const takes = compilePattern(SED_SCRIPT).value;
  const text = fc.array(fc.constantFrom(..."/|#\\[]^;w ea".split(""), "[:alpha:]", "\\/", "[a]", "w f"), {
    maxLength: 4,
  });
  const script = fc
    .tuple(fc.constantFrom("/", "|", "#"), text, text, text)
    .map(([end, a, b, c]) => `/${c.join("")}/s${end}${a.join("")}${end}${b.join("")}${end}`);
  const taken = fc.sample(script, { seed: 1, numRuns: sized(1500, 100_000) }).filter(takes);
  const said = execFileSync("xargs", ["-0n1", "sh", "-c", 'sed --sandbox "$0" </dev/null 2>&1; :'], {
    input: [...taken, "w f"].join("\0"),
    encoding: "utf8",
  });
  expect(taken.length).toBeGreaterThan(50);
  expect(said.match(/disabled in sandbox mode|unknown option|unknown command|unterminated/g)).toEqual([
    "disabled in sandbox mode",
  ]);
});

test("a rule's pattern holds its first * alone, and a wrong one is an error", async () => {
  const rule = { run: "basename * *", pattern: "v\\d+" };
  const { stdout } = await project(allowing({ commands: [rule] })).sh(
    "t",
    "basename v1 x; basename v1x x; basename xv1 x; basename $'v1\\n' x",
  );
  expect(stdout).toBe("v1\n");
  const load = (wrong: object) => project(allowing({ commands: [{ ...rule, ...wrong }] })).load();
  await expect(load({ run: "basename **" })).rejects.toThrow("needs a * in the rule");
  await expect(load({ pattern: "(" })).rejects.toThrow("Correct the pattern");
});
