import { sha256 } from "../../lib/ids.ts";
import type { Audience } from "../types/audience.ts";
import { EVERYONE } from "./audience.ts";
import { partyOf } from "./party.ts";

type Holder = { agent: string; audience: Audience };

/**
 * What became of an agent's folders of format 1. With an audience's id: its chat's folder goes on
 * serving it. The id of the agent's own audience says the opposite: that folder served others too.
 */
export type FolderNote = string;

/** Every chat's folder of this agent was filled through this one trigger. */
export const allChatsOf = (trigger: string): FolderNote => `chats of ${trigger}`;

/** The notes that bear on a turn's folder. */
export function notesFor({ id, name, trigger, member }: Audience): FolderNote[] {
  const isWholeChat = trigger !== null && member !== null && !name.includes(",");
  return isWholeChat ? [id, allChatsOf(trigger)] : [id];
}

/** A turn's subfolder in an `own` share. Names come from outsiders, so they are no part of a path. */
export function ownFolderName({ agent, audience }: Holder, isNoted: boolean): string {
  if (audience.id === EVERYONE.id) return agent;
  if (audience.name === "") return isNoted ? `${agent}@${audience.id}` : agent;
  if (!isNoted) return `${agent}@${audience.id}`;
  const [chat = ""] = partyOf({ agent, audience }).split(",");
  return `${agent}@${sha256(chat).slice(0, 32)}`;
}
