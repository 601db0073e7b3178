import type { Policy } from "../../../../core/types/policy.ts";
import { parseOmniArgv } from "./argv.ts";
import type { OmniAction } from "./context.ts";
import { decideOmni } from "./decide.ts";
import { CommandFailure } from "./failure.ts";
import { checkPin } from "./run.ts";

/** As the broker puts it to the door, after the checks that need no answer from Omni. */
export function omniAction({ omni, scope }: Policy, argv: string[]): OmniAction {
  const { command, writes } = decideOmni(omni ?? { extras: [] }, argv);
  const action: OmniAction = { kind: "omni", argv, command, writes };
  const { instance, chat } = scope;
  if (!omni) return action;
  if (typeof instance !== "string" || typeof chat !== "string")
    return {
      ...action,
      refusal: "This event names no instance and chat, so its turn has no `omni` command.",
    };
  const parsed = parseOmniArgv(argv);
  try {
    if (parsed.kind === "command") checkPin(parsed.invocation, { instance, chat });
    return action;
  } catch (error) {
    if (!(error instanceof CommandFailure)) throw error;
    return { ...action, refusal: error.extra.refusal ?? error.message };
  }
}
