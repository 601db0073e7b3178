import type { CommandRule, Program } from "../../types/exec.ts";
import { parseCommandWords } from "./rule.ts";

/** Git's own files, as found on the host. Its copy in the exec path is often a second file. */
export interface GitInstall {
  binaries: string[];
  remoteHttp: string[];
}

const FETCHING = "fetch clone pull ls-remote";
const STASHING = "stash merge pull rebase";

/**
 * What git starts of itself, and the subcommands that need each. Settings can make git start others, so
 * each is as exact as its uses allow.
 */
const HELPERS: [neededBy: string, args: string][] = [
  [`${FETCHING} push`, "remote-http **"],
  [`${FETCHING} push`, "remote-https **"],
  [FETCHING, "fetch-pack --stateless-rpc **"],
  [FETCHING, "index-pack --stdin **"],
  [FETCHING, "unpack-objects **"],
  [FETCHING, "rev-list --objects --stdin **"],
  ["push", "send-pack --stateless-rpc **"],
  ["push bundle gc repack", "pack-objects **"],
  ["pull", "fetch --update-head-ok **"],
  ["pull", "merge **"],
  ["pull", "merge-base --fork-point **"],
  ["pull", "rebase **"],
  ["merge pull", "stash create"],
  ["merge pull rebase", "stash create autostash"],
  ["merge pull rebase", "stash apply *"],
  ["merge pull", "stash apply --index --quiet *"],
  ["merge pull", "read-tree -v --reset -u *"],
  [STASHING, "update-index --ignore-skip-worktree-entries -z --add --remove --stdin"],
  [STASHING, "status"],
  ["stash", "update-index -z --add --remove --stdin"],
  ["stash", "reset --hard -q --no-recurse-submodules"],
  ["stash", "clean --force --quiet -d :/"],
  ["stash", "read-tree *"],
  ["stash", "checkout-index --all"],
  ["stash", "log '--format=%gd: %gs' -g --first-parent refs/stash --"],
  ["rebase pull", "notes copy --for-rewrite=rebase"],
  ["rebase pull cherry-pick revert", "commit -n **"],
  ["cherry-pick revert", "reset --merge *"],
  ["am", "mailsplit **"],
  ["am", "apply --build-fake-ancestor=.git/rebase-apply/patch-merge-index .git/rebase-apply/patch"],
  ["describe", "name-rev --peel-tag --name-only --no-undefined **"],
  ["worktree", "branch * *"],
  ["worktree", "symbolic-ref HEAD *"],
  ["worktree", "reset --hard --no-recurse-submodules"],
  ["worktree", "status --porcelain --ignore-submodules=none"],
];

/** `git diff **` gets no helper, and `git stash list` only the one that lists. */
export function gitHelperRules(rules: readonly CommandRule[], git: GitInstall): CommandRule[] {
  const own = rules.filter(({ program }) => program && git.binaries.includes(program.file));
  const named = new Set<string>();
  let [takesAny, listsStash] = [false, false];
  for (const { words } of own) {
    const texts = words.map((word) => (typeof word === "string" ? word : word.text));
    if (texts[1] === "list") listsStash ||= texts[0] === "stash";
    else if (typeof words[0] === "string") takesAny = true;
    // After options such as `-C app`, any word may be the subcommand.
    else for (const text of texts[0]?.startsWith("-") ? texts : texts.slice(0, 1)) named.add(text);
  }
  const needed = HELPERS.filter(
    ([neededBy, args]) =>
      takesAny ||
      (listsStash && args.startsWith("log ")) ||
      neededBy.split(" ").some((name) => named.has(name)),
  ).map(([, args]) => args);

  const helper = (program: Program, args: string): CommandRule[] => {
    const words = parseCommandWords(args);
    const callers = [...git.binaries, ...git.remoteHttp];
    return words.ok
      ? [{ id: "built-in:git-helper", text: "git's own helpers", program, words: words.value, callers }]
      : [];
  };
  const transports = needed.includes("remote-http **") ? git.remoteHttp : [];
  return [
    ...transports.flatMap((file) => helper({ file, names: ["git-remote-http", "git-remote-https"] }, "**")),
    ...needed.flatMap((args) => git.binaries.flatMap((file) => helper({ file, names: ["git"] }, args))),
  ];
}
