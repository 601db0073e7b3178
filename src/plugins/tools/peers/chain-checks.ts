// Faults of a receiver that show only beside the triggers that can begin its chains.
import { refuseChosenAudience, usedIn, valuesFrom } from "../../../config/audience.ts";
import type { ConfigContext } from "../../../config/context.ts";
import type { Trigger } from "../../../core/types/trigger.ts";
import { list } from "../../../lib/text.ts";
import { agentsServed, firstsOf } from "./chain-audience.ts";

export function checkChains(context: ConfigContext, all: readonly Trigger[]): void {
  for (const receiver of all.filter(({ peer }) => peer)) {
    checkOneConversation(context, receiver, all);
    checkPassedOn(context, receiver, all);
    checkRepositories(context, receiver, all);
  }
}

function checkOneConversation({ problems }: ConfigContext, receiver: Trigger, all: readonly Trigger[]): void {
  const { driver } = receiver.agent;
  if (!driver.external || receiver.audience.declared !== undefined) return;
  const agents = agentsServed(receiver, all);
  if (agents.length > 1)
    problems.error(
      ["triggers", receiver.name, "peer"],
      `An ${driver.title} agent has one conversation, in which the chains of these agents would cross: ${list(agents)}. To accept that, give this trigger \`audience: everyone\`.`,
    );
}

/** `origin.NAME` is only as good as the first trigger's NAME. */
function checkPassedOn({ input, problems }: ConfigContext, receiver: Trigger, all: readonly Trigger[]): void {
  const written = input.triggers[receiver.name];
  if (!written) return;
  for (const { name, audience } of firstsOf(receiver, all)) {
    const paths = (audience.selfChosen ?? []).map((value) => `origin.${value}`);
    refuseChosenAudience(
      problems,
      receiver.audience,
      valuesFrom(written, (path) => paths.includes(path)),
      {
        who: `Whoever writes to "${name}"`,
        instead: "a value that its source vouches for",
      },
    );
  }
}

/** Like `/acme/app/`. Undefined when the trigger has no checkout, or the event names it. */
function repositoryOf({ checkout }: Trigger): string | undefined {
  if (!checkout || usedIn(checkout.url).length > 0) return undefined;
  return `${checkout.url.replace(/^\w+:\/\/[^/]+|\.git$/g, "")}/`;
}

/** Whether a receiver may turn away chains that this trigger begins. */
function mayTurnAway({ peer, when, scope }: Trigger, first: Trigger): boolean {
  const supplied = first.scope.map(({ name }) => `origin.${name}`);
  const tellsWhence = (path: string): boolean => /^(origin|from)\./.test(path);
  return (
    peer !== undefined &&
    (when.some(({ path }) => tellsWhence(path)) ||
      scope.some(({ from, optional }) => tellsWhence(from) && !optional && !supplied.includes(from)))
  );
}

/**
 * A value in a checkout's `ref`, such as a pull request's number, has a meaning only in its own repository.
 * Whether two triggers mean the same by any other value, the config does not say.
 */
function checkRepositories({ problems }: ConfigContext, receiver: Trigger, all: readonly Trigger[]): void {
  const firsts = firstsOf(receiver, all);
  for (const { name, from } of receiver.scope) {
    const suppliers = firsts.filter(({ checkout }) =>
      usedIn(checkout?.ref).some((one) => from === `origin.${one}`),
    );
    const rules = receiver.rules.network.filter(({ text }) => usedIn(text).includes(name));
    const named = suppliers
      .flatMap((one) => repositoryOf(one) ?? [])
      .filter((repository) => rules.some(({ text }) => text.includes(repository)));
    for (const first of suppliers) {
      const own = repositoryOf(first);
      const other = own && named.find((repository) => !own.includes(repository) && !repository.includes(own));
      const open = all.filter((one) => !mayTurnAway(one, first));
      if (!other || !firstsOf(receiver, open).includes(first)) continue;
      problems.error(
        ["triggers", receiver.name, "scope", name],
        `A rule uses this in ${other.slice(1, -1)}, but "${first.name}" supplies it from ${own.slice(1, -1)}. Give each repository its own receiver, or admit only one with \`when\`.`,
      );
    }
  }
}
