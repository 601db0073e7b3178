const INVISIBLE = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]`;
const PICTURE = String.raw`\p{Extended_Pictographic}`;
const JOINING = ["Arabic", "Bengali", "Devanagari", "Kannada", "Malayalam", "Sinhala", "Tamil", "Telugu"]
  .map((script) => String.raw`\p{Script=${script}}`)
  .join("");

/** Places where one such character changes what is drawn: in an emoji, and in scripts that join letters. */
const NEEDED = [
  String.raw`[\n\t]`,
  String.raw`(?<=${PICTURE})[\ufe0e\ufe0f]`,
  String.raw`\ufe0f\u20e3`,
  String.raw`(?<=${PICTURE}[\ufe0f\p{Emoji_Modifier}]?)\u200d${PICTURE}`,
  String.raw`(?<=[${JOINING}])[\u200c\u200d]`,
].join("|");

/** A pile of accents is drawn over the lines around it. */
const PILE = String.raw`\p{M}(?<=\p{M}{9})`;

const HIDDEN = new RegExp(`(?=${INVISIBLE})(?!${NEEDED})[^]|${PILE}`, "gu");

/** Spells out each character that would be unseen, or would reorder or cover others. */
export function reveal(text: string): string {
  return text.replace(HIDDEN, (char) => {
    const code = char.codePointAt(0) ?? 0;
    return `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
  });
}

/** As `reveal`, for text of any size: it makes the text no longer. */
export function blot(text: string): string {
  return text.replace(HIDDEN, "\ufffd");
}
