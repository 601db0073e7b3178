import type { ActionKind } from "../../contracts/tool.ts";
import type { Rule } from "../types/rule.ts";
import { refuse } from "./rule.ts";

/** An attempt that a broker could not read, or cannot carry out safely. No rule allows it. */
export interface UnfitAction {
  kind: "unfit";
  summary: string;
  code: string;
  reason: string;
  brief?: string;
  /** The host and port that it was aimed at, as the client gave them. */
  authority?: string;
}

export const unfitKind: ActionKind<unknown, UnfitAction, Rule> = {
  match: (_, { code, reason, brief }) => refuse(code, reason, brief),
  describe: ({ summary }) => ({ summary, writes: false }),
};
