import { sha256 } from "../../lib/ids.ts";
import type { Audience } from "../types/audience.ts";
import { isAnotherAgent, THE_AGENT } from "./audience.ts";
import { partyOf } from "./party.ts";

export type FolderOwner = { agent: string; audience: Audience };

/**
 * What became of an agent's folders of format 1. With an audience's id: the old folder goes on
 * serving it. The ids of the agent's own audiences say the opposite: that folder is not theirs.
 */
export type FolderNote = string;

/** Every chat's folder of this agent was filled through this one trigger. */
export const allChatsOf = (trigger: string): FolderNote => `chats of ${trigger}`;

/** The same note, about the files that format 1 marked with a chat's name in `write` shares. */
export const ofWrites = (note: FolderNote): FolderNote => `writes of ${note}`;

/** The notes that bear on a turn's folder. */
export function notesFor({ id, name, trigger, member }: Audience): FolderNote[] {
  const isWholeChat = trigger !== null && member !== null && !name.includes(",");
  return isWholeChat ? [id, allChatsOf(trigger)] : [id];
}

/** A turn's subfolder in an `own` share. Names come from outsiders, so they are no part of a path. */
export function ownFolderName({ agent, audience }: FolderOwner, isNoted: boolean): string {
  if (audience.name === "") return isNoted ? `${agent}@${THE_AGENT.id}` : agent;
  if (!isNoted) return `${agent}@${audience.id}`;
  if (isAnotherAgent(audience)) return agent;
  const [chat = ""] = partyOf({ agent, audience }).split(",");
  return `${agent}@${sha256(chat).slice(0, 32)}`;
}
