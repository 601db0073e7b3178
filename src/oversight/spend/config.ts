import type { ConfigFacet } from "../../config/facet.ts";
import { block, count, payloadPath } from "../../config/schema/fields.ts";
import type { FileInput } from "../../config/schema/file.ts";
import { EVERYONE } from "../../core/audience/audience.ts";
import { placeholdersIn } from "../../core/policy/template.ts";
import type { AudienceRule } from "../../core/types/audience.ts";
import type { Caps } from "../../core/types/trigger.ts";
import { amountOf, CAPS } from "./caps.ts";
import { shareOf } from "./ceilings.ts";

const DEFAULT_TRIGGER_TOKENS = 200_000_000;
const DEFAULT_HOST_TOKENS = 500_000_000;
const DEFAULT_SHARE_PERCENT = 25;

declare module "../../config/schema/file.ts" {
  interface FileInput {
    limits: { daily: { tokens?: number } };
  }
}

declare module "../../config/schema/trigger.ts" {
  interface TriggerInput {
    sender?: string;
  }
}

declare module "../../config/config.ts" {
  interface Config {
    /** The host's ceiling. */
    daily: Caps;
  }
}

const tokens = count()
  .optional()
  .describe(`Model tokens. Default: ${DEFAULT_HOST_TOKENS}, or the highest of a trigger if that is more.`);
const limits = block({
  daily: block({ tokens }).prefault({}).describe("A ceiling on all triggers together in one UTC day."),
})
  .prefault({})
  .describe("Limits of the whole host, shared by the hosts of one store.");
const sender = payloadPath
  .optional()
  .describe("A dotted path to the id of whoever caused the event. Each gets a part of `limits.daily`.");

export const spendConfig: ConfigFacet = {
  keys: () => ({ file: { limits }, trigger: { sender } }),
  trigger({ file, input, problems, at }, { agent, audience, hasPaidCommands }) {
    if (input.sender !== undefined && (audience.chat || audience.followsChain))
      problems.error([...at, "sender"], "This trigger's source names the sender itself. Remove this.");
    if (!hasPaidCommands && (!agent.model || agent.driver.external)) return { sender: input.sender };
    const { per_audience: perAudience, per_sender: perSender, ...given } = input.limits.daily;
    const trigger = { ...given, tokens: given.tokens ?? DEFAULT_TRIGGER_TOKENS };
    const share = (applies: boolean, percent = DEFAULT_SHARE_PERCENT): Caps | undefined =>
      applies && percent < 100 ? shareOf(trigger, percent) : undefined;
    const knowsSender = Boolean(input.sender ?? audience.chat ?? audience.followsChain);
    return {
      sender: input.sender,
      ceilings: {
        trigger,
        host: hostCeiling(file.input),
        audience: share(canBeMany(audience), perAudience),
        sender: share(knowsSender, perSender),
      },
    };
  },
  file: ({ input }) => ({ daily: hostCeiling(input) }),
  notes({ ceilings }) {
    if (!ceilings) return [];
    const inWords = (caps: Caps): string =>
      CAPS.flatMap((cap) => (caps[cap] === undefined ? [] : amountOf(caps, cap))).join(" and ");
    const shares = (["audience", "sender"] as const).map((kind) => {
      const caps = ceilings[kind];
      return caps ? `; one ${kind}, ${inWords(caps)}` : "";
    });
    return [`In a UTC day it may use ${inWords(ceilings.trigger)}${shares.join("")}. Then events wait.`];
  },
};

function hostCeiling({ limits, triggers }: FileInput): Caps {
  const own = Object.values(triggers).map((trigger) => trigger.limits.daily.tokens ?? 0);
  return { tokens: limits.daily.tokens ?? Math.max(DEFAULT_HOST_TOKENS, ...own) };
}

/** A trigger's only audience has nobody to leave a share to. */
function canBeMany({ declared, conversation, values, chat, followsChain }: AudienceRule): boolean {
  if (followsChain) return true;
  if (declared !== undefined) return declared !== EVERYONE.id && placeholdersIn(declared).length > 0;
  return chat !== undefined || values.length > 0 || placeholdersIn(conversation ?? "").length > 0;
}
