import { sha256 } from "../lib/ids.ts";
import { isDry } from "../rehearsal/hold.ts";
import type { Turn } from "./turn.ts";

/**
 * Names the transcript that a turn resumes. A chat is one conversation, so that its turns run in
 * order, but what one member's scope let the agent read must not reach another member's turn.
 * `origin.resets` parts the turns before a reset from those after it.
 */
export function transcriptKey({ conversation, scope, origin }: Turn): string | null {
  if (conversation === null) return null;
  // A real turn must not believe that it posted what a dry run held. No scope value holds a newline.
  const dry = isDry({ origin }) ? "\ndry run" : "";
  if (origin.source !== "omni") return conversation + dry;
  const values = Object.entries(scope).sort(([a], [b]) => (a < b ? -1 : 1));
  return `${conversation} ${sha256(JSON.stringify([origin.resets, values]))}${dry}`;
}
