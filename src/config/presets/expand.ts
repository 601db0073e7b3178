import { list } from "../../lib/text.ts";
import { FORGES } from "../../plugins/forges/forges.ts";
import { expandPullRequest, type PullRequestKeys } from "../../workflows/review/pull-request.ts";
import { finderFor } from "../agent.ts";
import { type ConfigContext, TriggerNames } from "../context.ts";
import type { Path, Problems } from "../problems.ts";
import type { AllowBlock } from "../schema/allow.ts";
import type { TriggerInput } from "../schema/trigger.ts";
import { ALLOW_PRESETS, type PresetRules } from "./allow.ts";
import { type AllowPresetName, FORGE_NAMES, type PullRequestInput } from "./schema.ts";

export interface Expansion {
  /** The trigger, with the keys that its preset fills. Its `allow` is still the user's own. */
  input: TriggerInput;
  /** The presets' rules, then the user's. */
  blocks: AllowBlock[];
  checkoutAt: Path;
}

/** Turns a trigger's presets into ordinary config. Nothing after this knows of presets. */
export function expandPresets(context: ConfigContext, at: Path, written: TriggerInput): Expansion {
  const presetAt = [...at, "preset", "pull_request"];
  const given = written.preset?.pull_request;
  const filled = given && fillTrigger(context.problems, at, written, given);
  const named = new Map<AllowPresetName, Path>(
    filled && (["git-read", "shell-read"] as const).map((name) => [name, [...presetAt, name]]),
  );
  written.allow.presets.forEach((name, index) => named.set(name, [...at, "allow", "presets", index]));

  const finder = finderFor(context, context.input.agents[written.agent]);
  const installed = ({ commands = [], ...rest }: PresetRules): PresetRules => ({
    ...rest,
    commands: commands.filter(
      (rule) => finder.find((typeof rule === "string" ? rule : rule.run).replace(/ .*/, "")).ok,
    ),
  });
  const block = (place: Path, rules: PresetRules): AllowBlock => ({
    at: place,
    allow: { tools: [], commands: [], network: [], ...rules },
  });
  return {
    input: filled?.input ?? written,
    blocks: [
      // A reviewer cannot post without curl, so here a missing program is an error.
      ...(filled ? [block(presetAt, filled.allow)] : []),
      ...[...named].map(([name, place]) => block(place, installed(ALLOW_PRESETS[name]))),
      { at: [...at, "allow"], allow: written.allow },
    ],
    checkoutAt: filled ? presetAt : [...at, "checkout"],
  };
}

function fillTrigger(
  problems: Problems,
  at: Path,
  written: TriggerInput,
  given: PullRequestInput,
): { input: TriggerInput; allow: PresetRules } {
  const presetAt = [...at, "preset", "pull_request"];
  const forge = FORGES[given.forge];
  const scheme = written.webhook?.scheme ?? given.forge;
  const from = given.from ?? (FORGE_NAMES.some((name) => name === scheme) ? "forge" : "claims");
  const url = given.url ?? forge.defaultUrl;
  if (url === undefined) {
    const fix = `Say where this ${given.forge} is: add \`url: https://forge.example\`.`;
    problems.missing([...presetAt, "url"], presetAt, fix);
  }
  if (given.forge !== "gitlab" && given.repo.split("/").length > 2)
    problems.error([...presetAt, "repo"], "Write OWNER/NAME alone. The forge's address goes in `url`.");
  if (given.bot !== undefined && from === "claims")
    problems.error(
      [...presetAt, "bot"],
      "Claims name no sender. Remove `bot`, and leave its runs out in CI.",
    );
  if (given.from === undefined && from === "forge" && (scheme === "gitlab") !== (given.forge === "gitlab"))
    problems.error([...at, "webhook", "scheme"], `The preset's forge is ${given.forge}. Use that scheme.`);

  if (!Object.hasOwn(written.secrets, given.secret)) {
    const names = Object.keys(written.secrets);
    new TriggerNames(problems, at, [], names).checkSecret([...presetAt, "secret"], given.secret);
    // Told once, here, and not again by each rule.
    problems.drop([...at, "secrets", given.secret]);
  }

  const context = given.context ?? `bulkhead/${at.at(-1)}`;
  const keys = expandPullRequest(
    { ...given, url: url ?? "https://forge.invalid", from, context },
    written.prompt,
  );
  const taken = [
    ...(written.checkout ? [["checkout"]] : []),
    ...Object.keys(written.scope).flatMap((name) =>
      Object.hasOwn(keys.scope, name) ? [["scope", name]] : [],
    ),
  ];
  for (const path of taken) {
    problems.error(
      [...at, ...path],
      "The preset sets this, and its rules rely on it. Remove it, or replace the preset with what `bulkhead check --expand` prints.",
    );
  }
  const input = {
    ...written,
    when: mergeWhen(problems, [...at, "when"], keys.when, written.when, forge.event.action),
    scope: { ...written.scope, ...keys.scope },
    conversation: written.conversation ?? "{{pr}}",
    prompt: keys.prompt,
    checkout: keys.checkout,
    secrets: withAppDefaults(problems, at, written.secrets, given, keys.app),
  };
  return { input, allow: keys.allow };
}

/** Both sets of conditions must hold. Only the list of actions can be widened, and that is said aloud. */
function mergeWhen(
  problems: Problems,
  at: Path,
  preset: TriggerInput["when"],
  own: TriggerInput["when"],
  actionPath: string,
): TriggerInput["when"] {
  const merged = { ...preset, ...own };
  for (const [path, theirs] of Object.entries(preset)) {
    const mine = own[path];
    if (mine === undefined) continue;
    const presetTakes = (value: string): boolean =>
      Array.isArray(theirs) ? theirs.includes(value) : !theirs.not.includes(value);
    if (Array.isArray(mine)) {
      const added = mine.filter((value) => !presetTakes(value));
      if (added.length === 0) continue;
      const cause = `The preset ignores ${list(added)}`;
      if (path !== actionPath) problems.error([...at, path], `${cause}. Remove it, or change the preset.`);
      else
        problems.warn(
          [...at, path],
          `${cause}. If a turn's own posts cause that, set \`bot\`, or it will loop.`,
        );
    } else if (Array.isArray(theirs)) {
      const left = theirs.filter((value) => !mine.not.includes(value));
      if (left.length === 0)
        problems.error([...at, path], "This leaves out every event that the preset takes. Remove it.");
      merged[path] = left;
    } else merged[path] = { not: [...theirs.not, ...mine.not] };
  }
  return merged;
}

function withAppDefaults(
  problems: Problems,
  at: Path,
  secrets: TriggerInput["secrets"],
  { secret: name, forge }: PullRequestInput,
  defaults: PullRequestKeys["app"],
): TriggerInput["secrets"] {
  const secret = secrets[name];
  if (!secret?.github_app) return secrets;
  const appAt = [...at, "secrets", name, "github_app"];
  if (forge !== "github") problems.error(appAt, `A GitHub App cannot log in to ${forge}. Use a token.`);
  const app = { ...defaults, ...secret.github_app };
  if (app.repo !== defaults.repo)
    problems.error([...appAt, "repo"], `The preset's repository is ${defaults.repo}. Remove this line.`);
  return { ...secrets, [name]: { ...secret, github_app: app } };
}
