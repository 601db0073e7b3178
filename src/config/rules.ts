import { gitHelperRules } from "../core/policy/commands/git-helpers.ts";
import { AGENT_RULE, allowsOwnCode } from "../core/policy/commands/interpreters.ts";
import { literalWords, parseCommandWords } from "../core/policy/commands/rule.ts";
import { parseRequestPattern } from "../core/policy/network/rule.ts";
import { isTextKey, TEXT_KEYS } from "../core/policy/network/text-fields.ts";
import { compilePattern } from "../core/policy/pattern.ts";
import { objectShape } from "../core/policy/shape.ts";
import { placeholdersIn } from "../core/policy/template.ts";
import type { CommandRule, Program } from "../core/types/exec.ts";
import { NO_RULES, type Rules } from "../core/types/policy.ts";
import type { NetworkRule } from "../core/types/request.ts";
import type { Rule } from "../core/types/rule.ts";
import type { ObjectShape, Shape, ShapeInput } from "../core/types/shape.ts";
import type { Agent } from "../core/types/trigger.ts";
import { isLoopback } from "../lib/loopback.ts";
import { cliRules } from "./cli-rules.ts";
import type { TriggerNames } from "./context.ts";
import { AWK_PROGRAM, SED_SCRIPT } from "./presets/scripts.ts";
import { formatPath, type Path, Problems } from "./problems.ts";
import type { AgentProgram, ProgramFinder } from "./programs.ts";
import type { AllowBlock, CommandRuleInput, NetworkRuleInput } from "./schema/allow.ts";
import { compileShape } from "./shapes.ts";
import { helperRules } from "./toolchains/helpers.ts";

export interface RuleContext {
  problems: Problems;
  names: TriggerNames;
  finder: ProgramFinder;
}

export function compileRules(
  context: RuleContext,
  blocks: readonly AllowBlock[],
  agent: Agent | undefined,
): Rules {
  const commands = blocks.flatMap((block) => (block.isSet ? compileSet : compileCommands)(context, block));
  const network = blocks.flatMap(({ at, allow }) =>
    allow.network.flatMap(
      (rule, index) => compileNetworkRule(context, [...at, "network", index], rule) ?? [],
    ),
  );
  const tools = [...new Set(blocks.flatMap(({ allow }) => allow.tools))];
  const git = commands.some(({ program }) => program?.names?.includes("git"))
    ? context.finder.git()
    : undefined;
  const builtIn = [
    ...context.finder.shells().map((shell) => builtInRule("a shell", shell)),
    ...(agent && !agent.driver.external ? (cliRules(context, blocks, agent) ?? agentRules(agent)) : []),
    ...(git ? gitHelperRules(commands, git) : []),
    ...helperRules(commands, context.finder),
  ];
  if (commands.some(({ program }) => !program)) context.finder.linkSystemPrograms();
  return { ...NO_RULES, tools, commands, builtIn, network };
}

function compileCommands(context: RuleContext, { at, allow }: AllowBlock): CommandRule[] {
  return allow.commands.flatMap(
    (rule, index) => compileCommandRule(context, [...at, "commands", index], rule) ?? [],
  );
}

/** A set has no placeholder, so only its rules' place differs by trigger. One with a problem is compiled for each. */
function compileSet(context: RuleContext, block: AllowBlock): CommandRule[] {
  const { problems, finder } = context;
  const shared = finder.once(block.allow, () => {
    const trial = new Problems(problems.file, () => ({ line: 0, column: 0 }));
    const rules = compileCommands({ ...context, problems: trial }, { ...block, at: [] });
    return trial.errors.length + trial.warnings.length === 0 ? rules : undefined;
  });
  const [path, { line }] = [formatPath(block.at), problems.locate(block.at)];
  return (
    shared?.map((rule) => ({ ...rule, id: `${path}.${rule.id}`, line })) ?? compileCommands(context, block)
  );
}

export function builtInRule(
  text: string,
  program: Program,
  words: CommandRule["words"] = ["rest"],
): CommandRule {
  return { id: "built-in", text, program, words };
}

/** A plain command gets its own argv, once: started again under other variables, an interpreter runs any code. */
export function agentRules({ program, argv }: AgentProgram): CommandRule[] {
  return [
    { ...builtInRule("the agent itself", program, literalWords(argv.slice(1))), id: AGENT_RULE, max: 1 },
  ];
}

/** The fields that every rule has. */
export function ruleAt(
  problems: Problems,
  at: Path,
  text: string,
  input: Omit<CommandRuleInput, "run"> &
    Pick<NetworkRuleInput, "required" | "label" | "accepts"> & { read_only?: boolean },
): Rule {
  return {
    id: formatPath(at),
    text: text.trim(),
    line: problems.locate(at).line,
    max: input.max,
    ask: input.ask,
    required: input.required,
    readOnly: input.read_only,
    label: input.label,
    accepts: input.accepts,
  };
}

function compileCommandRule(
  { problems, names, finder }: RuleContext,
  at: Path,
  given: string | CommandRuleInput,
): CommandRule | undefined {
  const input = typeof given === "string" ? { run: given } : given;
  names.checkTemplate(at, input.run);
  const parsed = parseCommandWords(input.run);
  if (!parsed.ok) return void problems.error(at, parsed.reason);
  const [first, ...words] = parsed.value;
  if (first === "one" || (typeof first === "object" && placeholdersIn(first.text).length > 0)) {
    return void problems.error(
      at,
      'A rule starts with a program\'s name. For any program at all, write "**".',
    );
  }
  const found = typeof first === "object" ? finder.find(first.text) : undefined;
  if (found && !found.ok) return void problems.error(at, found.reason);

  const { without, pattern } = input;
  if (without && !found) problems.error(at, "`without` needs a named program. Name one, or remove it.");
  if (pattern !== undefined) checkPattern(problems, [...at, "pattern"], pattern, words);
  const limits = [without && `without ${without.join(" ")}`, pattern && describePattern(pattern)].filter(
    Boolean,
  );
  const text = limits.length > 0 ? `${input.run} (${limits.join("; ")})` : input.run;
  const program = found?.value.program;
  const rule = Object.assign(ruleAt(problems, at, text, input), { program, words, without, pattern });
  // A set of rules that allows this has no other purpose, and its user could not heed the warning.
  if (at[3] !== "presets" && allowsOwnCode(rule)) {
    const what = rule.program ? "an interpreter" : "any program";
    problems.warn(
      at,
      `This rule allows ${what}, so the agent can run code that no command rule sees. The sandbox and the network rules still hold.`,
    );
  }
  return rule;
}

/** The presets' own patterns are long and known to compile, so they cost no load the engine's start. */
const isPresets = (pattern: string): boolean => pattern === SED_SCRIPT || pattern === AWK_PROGRAM;

function describePattern(pattern: string): string {
  return isPresets(pattern) ? "a simple script that only prints" : `* matches ${pattern}`;
}

function checkPattern(problems: Problems, at: Path, pattern: string, words: CommandRule["words"]): void {
  if (!words.includes("one")) problems.error(at, "`pattern` needs a * in the rule. Add one, or remove it.");
  const matcher = isPresets(pattern) ? undefined : compilePattern(pattern);
  if (matcher?.ok === false) problems.error(at, matcher.reason);
}

export function compileNetworkRule(
  { problems, names }: Omit<RuleContext, "finder">,
  at: Path,
  given: string | NetworkRuleInput,
): NetworkRule | undefined {
  const input: NetworkRuleInput = typeof given === "string" ? { request: given } : given;
  names.checkTemplate(at, input.request);
  const secret = names.credential(at, input);
  const parsed = parseRequestPattern(input.request);
  if (!parsed.ok) return void problems.error(at, parsed.reason);
  const { pairs, ...pattern } = parsed.value;

  const listed = Object.entries(input.query ?? {}).map(([key, values]): [string, ShapeInput] => [
    key,
    values.includes("*") ? "*" : values,
  ]);
  const query =
    input.query || pairs.length > 0 ? objectShape(Object.fromEntries([...pairs, ...listed])) : undefined;
  const json = input.json && compileShape(problems, names, [...at, "json"], input.json);
  if (query) names.checkShape([...at, "query"], query);

  if (json && pattern.methods.every((method) => method === "GET" || method === "HEAD")) {
    problems.error([...at, "json"], "A GET or HEAD request has no body. Use `query`, or another method.");
  }
  if (input.markdown) checkInert(problems, [...at, "markdown"], json, query);

  if (secret && pattern.host === "*") {
    problems.error(at, "This would send the secret to any host, the attacker's too. Name the host.");
  } else if (secret && !pattern.exactHost) {
    problems.warn(at, "The secret goes to every host that this pattern matches. Name the host exactly.");
  } else if (secret && pattern.scheme === "http" && !isLoopback(pattern.host)) {
    problems.warn(at, "The secret crosses the network unencrypted. Use https.");
  }

  return Object.assign(ruleAt(problems, at, input.request, input), pattern, {
    query,
    json,
    secret,
    slashCommands: input.slash_commands,
    markdown: input.markdown,
  });
}

/** Text must have no way to the server but the one that is rewritten. */
function checkInert(problems: Problems, at: Path, json?: ObjectShape, query?: ObjectShape): void {
  const inQuery = query?.keys.find(([key]) => isTextKey(key))?.[0];
  if (!json)
    problems.error(at, 'Only a JSON body can be rewritten. Add its keys, like `json: { body: "*" }`.');
  else if (!namesText(json))
    problems.error(at, `\`json\` names no text field. Those are: ${TEXT_KEYS.join(", ")}.`);
  if (inQuery !== undefined)
    problems.error(at, `Text in the query is not rewritten. Move \`${inQuery}\` to \`json\`.`);
}

/** A key in the plural, such as `comments`, holds a list of objects that can have text fields. */
function namesText(shape: Shape): boolean {
  if (shape.kind === "each") return namesText(shape.item);
  return (
    shape.kind === "object" &&
    shape.keys.some(([key, inner]) => isTextKey(key.replace(/s$/, "")) || namesText(inner))
  );
}
