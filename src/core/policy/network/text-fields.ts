import { foldKey } from "../../../lib/json.ts";

/** The keys under which an API takes text for people to read. */
export const TEXT_KEYS = "body title description summary text comment note message content".split(" ");

/** In any case, since Go's parser takes `Body` for `body`. */
export function isTextKey(key: string): boolean {
  return TEXT_KEYS.includes(foldKey(key));
}

/**
 * Replaces each string of valid JSON whose nearest key is a text key, at any depth. It splices the
 * source, so every other byte stays as it was sent.
 */
export function mapTexts(json: string, change: (text: string, key: string) => string): string {
  const parts: string[] = [];
  const open: { isObject: boolean; key: string }[] = [];
  let copied = 0;
  let expectsKey = false;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    const inside = open.at(-1);
    if (char === "{" || char === "[") {
      expectsKey = char === "{";
      open.push({ isObject: expectsKey, key: inside?.key ?? "" });
    } else if (char === "}" || char === "]") open.pop();
    else if (char === ",") expectsKey = inside?.isObject ?? false;
    else if (char === '"') {
      const start = at;
      for (at++; at < json.length && json[at] !== '"'; at++) if (json[at] === "\\") at++;
      const read = (): string => JSON.parse(json.slice(start, at + 1)) as string;
      if (inside && expectsKey) inside.key = foldKey(read());
      else if (inside && TEXT_KEYS.includes(inside.key)) {
        const text = read();
        const changed = change(text, inside.key);
        if (changed !== text) {
          parts.push(json.slice(copied, start), JSON.stringify(changed));
          copied = at + 1;
        }
      }
      expectsKey = false;
    }
  }
  return parts.join("") + json.slice(copied);
}
