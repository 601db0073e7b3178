import { codeBlock } from "./code.ts";
import { type Place, writeInline } from "./inline.ts";
import type { Home } from "./links.ts";
import type { Block } from "./parse.ts";

/** A list's number has at most nine digits. */
const MAX_ITEM_NUMBER = 999_999_999;

export function writeBlocks(blocks: readonly Block[], home: Home | undefined): string {
  const written = blocks
    .map((block) => ({ token: block.token, text: writeBlock(block, home) }))
    .filter(({ text }) => text !== "");
  return written
    .map(({ token, text }, index) => {
      if (index === 0) return text;
      // The parser marks the paragraphs of a tight list as hidden. Only these lists can follow one directly.
      const isTight = written[index - 1]?.token.hidden && token.nesting === 1 && /^(-|1\.) /.test(text);
      return (isTight ? "\n" : "\n\n") + text;
    })
    .join("");
}

function writeBlock(block: Block, home: Home | undefined): string {
  const { token, children } = block;
  switch (token.type) {
    case "fence":
    case "code_block":
      return codeBlock(token.content, token.info);
    case "hr":
      return "___"; // Dashes on the first line would open front matter.
    case "heading_open":
      return writeHeading(block, home);
    case "blockquote_open":
      return indent(writeBlocks(children, home), "> ", "> ");
    case "bullet_list_open":
    case "ordered_list_open":
      return writeList(block, home);
    case "table_open":
      return writeTable(block, home);
    default:
      return textOf(block, "paragraph", home);
  }
}

function textOf({ children: [inline] }: Block, place: Place, home: Home | undefined): string {
  return writeInline(inline?.token.children ?? [], place, home);
}

function writeHeading(block: Block, home: Home | undefined): string {
  // Gitea takes a closing `{...}` as attributes, and all parsers drop a closing `#`.
  const text = textOf(block, "heading", home).replace(/\}$/, "&rcub;").replace(/#$/, "&num;");
  return text && `${"#".repeat(Number(block.token.tag.slice(1)))} ${text}`;
}

function writeList({ token, children }: Block, home: Home | undefined): string {
  const start = Number(token.attrGet("start") ?? 1);
  const items = children.map((item, index) => {
    const marker = token.tag === "ul" ? "- " : `${Math.min(start + index, MAX_ITEM_NUMBER)}. `;
    // Parsers differ over what follows an empty item.
    return indent(writeBlocks(item.children, home) || "&nbsp;", marker, " ".repeat(marker.length));
  });
  const isLoose = children.some((item) =>
    item.children.some(({ token }) => token.tag === "p" && !token.hidden),
  );
  return items.join(isLoose ? "\n\n" : "\n");
}

function writeTable({ children }: Block, home: Home | undefined): string {
  const rows = children.flatMap((part) => part.children).map((row) => row.children);
  const [head = [], ...body] = rows.map((cells) => cells.map((cell) => textOf(cell, "cell", home)));
  const rule = (rows[0] ?? []).map(({ token }) => {
    const style = String(token.attrGet("style"));
    return `${/left|center/.test(style) ? ":" : ""}---${/right|center/.test(style) ? ":" : ""}`;
  });
  return [head, rule, ...body].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function indent(text: string, first: string, rest: string): string {
  if (text === "") return "";
  return text
    .split("\n")
    .map((line, index) => (line === "" ? rest.trim() : (index === 0 ? first : rest) + line))
    .join("\n");
}
