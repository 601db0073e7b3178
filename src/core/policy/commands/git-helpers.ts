import type { CommandRule, Program } from "../../types/exec.ts";
import { literalWords } from "./rule.ts";

/** Git's own files, as found on the host. Its copy in the exec path is often a second file. */
export interface GitInstall {
  binaries: string[];
  remoteHttp: string[];
}

const FETCHING = ["fetch", "clone", "pull", "ls-remote"];

/** What git starts to talk over HTTP and to store or build a pack, and the subcommands that need each. */
const HELPERS: [neededBy: string[], args: string[]][] = [
  [[...FETCHING, "push"], ["remote-http"]],
  [[...FETCHING, "push"], ["remote-https"]],
  [FETCHING, ["fetch-pack", "--stateless-rpc"]],
  [FETCHING, ["index-pack", "--stdin"]],
  [FETCHING, ["unpack-objects"]],
  [FETCHING, ["rev-list", "--objects", "--stdin"]],
  [["pull"], ["fetch", "--update-head-ok"]],
  [["pull"], ["merge"]],
  [["push"], ["send-pack", "--stateless-rpc"]],
  [["push"], ["pack-objects"]],
];

/** `git diff **` gets no helper: only a rule that can fetch or push does. */
export function gitHelperRules(rules: readonly CommandRule[], git: GitInstall): CommandRule[] {
  const subcommands = rules
    .filter(({ program }) => program && git.binaries.includes(program.file))
    .flatMap(({ words }) =>
      typeof words[0] === "string"
        ? [...FETCHING, "push"]
        : words.map((word) => (typeof word === "string" ? word : word.text)),
    );
  const needed = HELPERS.filter(([neededBy]) => neededBy.some((name) => subcommands.includes(name)));
  if (needed.length === 0) return [];

  const helper = (program: Program, args: string[]): CommandRule => ({
    id: "built-in:git-helper",
    text: "git's own helpers",
    program,
    words: [...literalWords(args), "rest"],
    callers: [...git.binaries, ...git.remoteHttp],
  });
  return [
    ...git.remoteHttp.map((file) => helper({ file, names: ["git-remote-http", "git-remote-https"] }, [])),
    ...needed.flatMap(([, args]) => git.binaries.map((file) => helper({ file, names: ["git"] }, args))),
  ];
}
