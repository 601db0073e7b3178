import { EVERYONE } from "../../core/audience/audience.ts";
import { placeholdersIn } from "../../core/policy/template.ts";
import type { Trigger } from "../../core/types/trigger.ts";

/** For `check`. It reads on from "Its audience is". */
export function describeAudience({ audience, peer, agent, scope }: Trigger): string {
  const { declared, conversation, chat } = audience;
  const bySender = chat ? ". Transcripts and rooms are also kept apart by sender" : "";
  if (declared === EVERYONE.id) return `everyone who reaches the agent ${agent.name}${bySender}`;
  if (declared !== undefined)
    return `each ${declared}, here and in any trigger whose \`audience\` has that value${bySender}`;
  if (peer) return "that of its chain's first turn";

  const inPlace = chat?.place ?? placeholdersIn(conversation ?? "");
  const values = audience.values.filter((name) => !inPlace.includes(name)).map((name) => `{{${name}}}`);
  const parts = [];
  if (values.length > 0)
    parts.push(`each ${values.length > 1 ? "combination of " : ""}${values.join(" and ")}`);
  if (chat) parts.push("each chat");
  else if (conversation !== undefined)
    parts.push(`${inPlace.length > 0 ? "each" : "the"} conversation ${conversation}`);
  if (parts.length > 0) return `${parts.join(" in ")} of this trigger${bySender}`;
  const fix = scope.length > 0 ? ". To keep events apart, name a scope value in `audience`" : "";
  return `the agent ${agent.name}, the same for every event${fix}`;
}
