import { fail, ok, type Result } from "./result.ts";

/** Reads a text file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark, any line ending. */
export function decodeText(bytes: Buffer): Result<string> {
  const encoding = detectEncoding(bytes);
  let text: string;
  try {
    const data = encoding === "utf-16be" ? Buffer.from(bytes).swap16() : bytes;
    text = new TextDecoder(encoding === "utf-8" ? "utf-8" : "utf-16le", { fatal: true }).decode(data);
  } catch {
    return fail(`is not valid ${encoding.toUpperCase()}${firstBadLine(bytes, encoding)}. Save it as UTF-8.`);
  }
  if (text.includes("\0"))
    return fail("holds NUL bytes, so it is not UTF-8 or UTF-16 text. Save it as UTF-8.");
  return ok(text.replace(/\r\n?/g, "\n"));
}

function detectEncoding([first, second]: Buffer): "utf-8" | "utf-16le" | "utf-16be" {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== undefined)) return "utf-16be";
  return "utf-8";
}

function firstBadLine(bytes: Buffer, encoding: string): string {
  if (encoding !== "utf-8") return "";
  const lines = bytes.toString("utf8").split("\n");
  return ` (line ${lines.findIndex((line) => line.includes("\ufffd")) + 1})`;
}
