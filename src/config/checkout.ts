import { gitHelperRules } from "../core/policy/commands/git-helpers.ts";
import { NO_RULES } from "../core/types/policy.ts";
import type { NetworkRule } from "../core/types/request.ts";
import type { Checkout, Confirm } from "../core/types/trigger.ts";
import type { Path } from "./problems.ts";
import { builtInRule, compileNetworkRule, type RuleContext } from "./rules.ts";
import type { TriggerInput } from "./schema/trigger.ts";

export function compileCheckout(
  context: RuleContext,
  at: Path,
  input: NonNullable<TriggerInput["checkout"]>,
): Checkout | undefined {
  const { problems, names } = context;
  const finder = context.finder.onHost();
  for (const key of ["ref", "commit", "base"] as const) names.checkTemplate([...at, key], input[key] ?? "");
  if (input.commit === undefined) {
    problems.warn(
      at,
      "With no `commit`, a push after the event changes what the turn sees. Pin it from the scope.",
    );
  }
  const url = repositoryUrl(context, [...at, "url"], input.url);
  if (url === undefined) return undefined;
  const submodules = input.submodules?.flatMap(
    (one, index) => repositoryUrl(context, [...at, "submodules", index], one) ?? [],
  );
  const git = finder.find("git");
  const install = finder.git();
  if (!git.ok || !install?.remoteHttp.length) {
    return void problems.error(
      at,
      "A checkout needs git in a system folder, or in one of the agent's `mounts`. Install it.",
    );
  }

  const lfs = input.lfs ? finder.find("git-lfs") : undefined;
  if (lfs && !lfs.ok) problems.error([...at, "lfs"], lfs.reason);

  const storage = Array.isArray(input.lfs) ? input.lfs : [];
  const network = [
    ...requestsTo(url, lfs !== undefined).map((request) => ({ request, path: at })),
    ...(submodules ?? []).flatMap((one, index) =>
      requestsTo(one, lfs !== undefined).map((request) => ({ request, path: [...at, "submodules", index] })),
    ),
    ...storage.map((pattern, index) => ({ request: `GET ${pattern}`, path: [...at, "lfs", index] })),
  ].flatMap(({ request, path }) => {
    const isOwn = input.secret !== undefined && originOf(request.replace(/^\w+ /, "")) === originOf(url);
    // Some forges check a token's scopes on git routes only when it comes as Basic.
    const credential = isOwn ? { secret: input.secret, as: "basic" } : {};
    return compileNetworkRule(context, path, { request, ...credential, read_only: true }) ?? [];
  });
  if (input.confirm) network.push(...compileConfirm(context, [...at, "confirm"], input, input.confirm));
  const { commands, builtIn } = finder.once(`checkout ${lfs?.ok}`, () => {
    const commands = [builtInRule("the checkout's git", git.value.program)];
    const helpers = [
      ...install.binaries.map((file) => ({ file, names: ["git"] })),
      ...(lfs?.ok ? [lfs.value.program] : []),
    ];
    const builtIn = [
      ...finder.shells().map((shell) => builtInRule("the checkout's shell", shell)),
      ...gitHelperRules(commands, install),
      ...helpers.map((program) => builtInRule("the checkout's git", program)),
    ];
    return { commands, builtIn };
  });
  const rules = { ...NO_RULES, commands, builtIn, network };
  return { ...input, url, submodules, git: git.value.path, installs: finder.installs, rules };
}

function repositoryUrl({ problems }: RuleContext, at: Path, written: string): string | undefined {
  const url = written.replace(/\/+$/, "");
  if (/^https?:\/\/[^*?\s]+$/i.test(url)) return url;
  return void problems.error(
    at,
    "A checkout goes through the HTTP broker. Write one repository's URL, like https://forge.example/acme/app.git.",
  );
}

function originOf(url: string): string {
  return url.split("/", 3).join("/").toLowerCase();
}

function requestsTo(url: string, hasLfs: boolean): string[] {
  const named = url.replace(/(\.git)?$/, ".git");
  return [
    `GET ${url}/info/refs?service=git-upload-pack`,
    `POST ${url}/git-upload-pack`,
    ...(hasLfs ? [`POST ${named}/info/lfs/objects/batch`, `GET ${named}/info/lfs/objects/**`] : []),
  ];
}

function compileConfirm(
  context: RuleContext,
  at: Path,
  { base, secret }: { base?: string; secret?: string },
  confirm: Confirm,
): NetworkRule[] {
  const { problems, names } = context;
  for (const [path, value] of Object.entries(confirm.expect))
    names.checkTemplate([...at, "expect", path], value);
  if (base !== undefined && confirm.base_from !== undefined)
    problems.error([...at, "base_from"], "`base` names the branch too. Keep one.");
  if (confirm.url.includes("*"))
    problems.error([...at, "url"], "This is one address, not a pattern. Remove the *.");
  const rule = compileNetworkRule(context, at, { request: `GET ${confirm.url}`, secret });
  return rule ? [rule] : [];
}
