// Posted text is parsed, and then written afresh in a small part of Markdown that all forges read alike.
// Nothing is copied through, so where a forge's parser would have disagreed with ours, it never sees that.
import { mapTexts } from "../../core/policy/network/text-fields.ts";
import { writeBlocks } from "./blocks.ts";
import { blot } from "./characters.ts";
import { plainBlock } from "./code.ts";
import { type Home, homeOf } from "./links.ts";
import { parseBlocks, TooComplex } from "./parse.ts";
import { inertTitle } from "./words.ts";

/** The most that GitHub takes in one comment. */
export const MAX_TEXT_CHARACTERS = 65_536;
/** For all texts of one request. A block token counts as a character. */
export const MAX_REQUEST_CHARACTERS = 4 * MAX_TEXT_CHARACTERS;

const MAX_TITLE_CHARACTERS = 1024;

/** Text that loads nothing, hides nothing, links only to `home`, pings nobody and commands nothing. */
export function inertText(text: string, home?: Home, budget = { left: MAX_REQUEST_CHARACTERS }): string {
  if (text === "") return text;
  if (text.length > Math.min(MAX_TEXT_CHARACTERS, budget.left)) return plainBlock(text);
  try {
    const { blocks, size } = parseBlocks(text);
    budget.left -= text.length + size;
    return writeBlocks(blocks, home);
  } catch (error) {
    if (!(error instanceof TooComplex)) throw error;
    // The work that was given up may have been as much as the longest text takes.
    budget.left -= MAX_TEXT_CHARACTERS;
    return plainBlock(text);
  }
}

/** A valid JSON body, with its text fields made inert for the repository that `requestUrl` names. */
export function inertBody(json: string, requestUrl: string): string {
  const home = homeOf(requestUrl);
  const budget = { left: MAX_REQUEST_CHARACTERS };
  // Forges draw a status as plain text, so escapes would show.
  const isStatus = home !== undefined && /\/statuses\/[0-9a-f]{40,64}$/.test(requestUrl);
  return mapTexts(json, (text, key) => {
    if (isStatus) return blot(text);
    return key === "title" && text.length <= MAX_TITLE_CHARACTERS
      ? inertTitle(text)
      : inertText(text, home, budget);
  });
}
