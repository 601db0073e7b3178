import { EVERYONE } from "../../core/audience/audience.ts";
import { placeholdersIn } from "../../core/policy/template.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import { list } from "../../lib/text.ts";

/** For `check`. It reads on from "Its audience is". */
export function describeAudience({ audience, peer, agent }: Trigger): string {
  const { declared, conversation, chat } = audience;
  const bySender = chat ? ", with transcripts and rooms apart by sender" : "";
  if (declared === EVERYONE.id) return `everyone who reaches the agent ${agent.name}${bySender}`;
  if (declared !== undefined) return `each ${declared}${bySender}`;
  if (peer) return "that of its chain's first turn";
  const inPlace = chat?.place ?? placeholdersIn(conversation ?? "");
  const parts = [
    ...(chat ? ["chat"] : conversation === undefined ? [] : [`conversation ${conversation}`]),
    ...audience.values.filter((name) => !inPlace.includes(name)).map((name) => `{{${name}}}`),
  ];
  if (parts.length === 0) return `the agent ${agent.name}: nothing tells this trigger's events apart`;
  const isOne = !chat && inPlace.length === 0 && parts.length === 1 && conversation !== undefined;
  return `${isOne ? "the" : "each"} ${list(parts)} of this trigger${bySender}`;
}
