import { type ActionKind, refuse, type Rule } from "./rule.ts";

/** An attempt that a broker could not read, or cannot carry out safely. No rule allows it. */
export interface UnfitAction {
  kind: "unfit";
  summary: string;
  code: string;
  reason: string;
}

export const unfitKind: ActionKind<unknown, UnfitAction, Rule> = {
  match: (_, { code, reason }) => refuse(code, reason),
  describe: ({ summary }) => ({ summary, writes: false }),
};
