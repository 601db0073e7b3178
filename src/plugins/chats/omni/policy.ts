import type { ActionKind } from "../../../contracts/tool.ts";
import { shellLine } from "../../../core/policy/commands/rule.ts";
import { refuse } from "../../../core/policy/rule.ts";
import type { Rule } from "../../../core/types/rule.ts";
import { isEnabled, type OmniPolicy, SERVED_NAMES } from "./command/commands.ts";
import type { OmniAction } from "./command/context.ts";
import { decideOmni } from "./command/decide.ts";

export interface ChatPolicy {
  /** Present for a chat trigger. */
  omni?: OmniPolicy;
}

export const omniKind: ActionKind<ChatPolicy, OmniAction, Rule> = {
  match({ omni }, { argv, refusal }) {
    if (refusal !== undefined) return refuse("omni_not_allowed", refusal);
    if (!omni) return refuse("omni_not_allowed", "Only a chat turn has the `omni` command.");
    const decision = decideOmni(omni, argv);
    if (!decision.allowed) return refuse("omni_not_allowed", `${decision.reason} ${decision.instead}`);
    return [{ id: `omni ${decision.command}`, text: `omni ${decision.command}, in this chat` }];
  },

  describe: ({ argv, command, writes }) => ({
    summary: shellLine(["omni", ...argv]),
    writes,
    details: { command, argv: [...argv] },
  }),
};

export function describeOmni({ omni }: ChatPolicy): { title: string; items: string[] } {
  const items = omni ? [SERVED_NAMES.filter((name) => isEnabled(omni, name)).join(", ")] : [];
  return { title: "run these `omni` commands from a shell, on the turn's own chat", items };
}
