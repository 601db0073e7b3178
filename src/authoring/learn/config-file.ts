import { chmodSync, chownSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { readConfigText } from "../../config/document.ts";
import { BulkheadError, messageOf } from "../../lib/errors.ts";
import { newId } from "../../lib/ids.ts";
import type { Json } from "../../lib/json.ts";
import { realPath } from "../../lib/paths.ts";
import { ok, type Result } from "../../lib/result.ts";
import { planAppend } from "./yaml-edit.ts";

const CONTEXT = 2;

interface Line {
  /** Absent for a new line. */
  before?: string;
  text: string;
  ending: string;
}

const ENCODINGS: { decode(bytes: Buffer): string; encode(text: string): Buffer }[] = [
  { decode: (bytes) => bytes.toString(), encode: (text) => Buffer.from(text) },
  { decode: (bytes) => bytes.toString("utf16le"), encode: (text) => Buffer.from(text, "utf16le") },
  {
    decode: (bytes) => Buffer.from(bytes).swap16().toString("utf16le"),
    encode: (text) => Buffer.from(text, "utf16le").swap16(),
  },
];

/** A config file under edit. Each line keeps its own ending, and the file its encoding and byte-order mark. */
export class ConfigFile {
  readonly #bytes: Buffer;
  readonly #encode: (text: string) => Buffer;
  readonly #lines: Line[];

  constructor(readonly path: string) {
    const text = readConfigText(path);
    const bytes = (this.#bytes = readFileSync(path));
    const encoding = ENCODINGS.find(
      (one) =>
        one
          .decode(bytes)
          .replace(/^\ufeff/, "")
          .replace(/\r\n?/g, "\n") === text,
    );
    if (!encoding) throw this.#changed();
    const [, mark = "", raw = ""] = /^(\ufeff?)(.*)$/s.exec(encoding.decode(bytes)) ?? [];
    this.#encode = (edited) => encoding.encode(mark + edited);
    const endings = raw.match(/\r\n?|\n/g) ?? [];
    this.#lines = text
      .split("\n")
      .map((line, at) => ({ before: line, text: line, ending: endings[at] ?? "" }));
  }

  get text(): string {
    return this.#lines.map(({ text }) => text).join("\n");
  }

  append(path: readonly string[], item: Json): Result<undefined> {
    const { text: source } = this;
    const plan = planAppend(source, path, item);
    if (!plan.ok) return plan;
    const above = source.slice(0, plan.value.offset).split("\n");
    const [at, column] = [above.length - 1, above.at(-1)?.length ?? 0];
    const line = this.#lines[at] ?? { text: "", ending: "" };
    const texts = (line.text.slice(0, column) + plan.value.text + line.text.slice(column)).split("\n");
    const usual = line.ending || this.#lines[at - 1]?.ending || "\n";
    const lines = texts.map((text, index) => ({
      before: index === 0 ? line.before : undefined,
      text,
      ending: index === texts.length - 1 ? line.ending : usual,
    }));
    this.#lines.splice(at, 1, ...lines);
    return ok(undefined);
  }

  /** In unified form. Empty when nothing has changed. */
  diff(): string[] {
    const lines = this.#lines.filter((line) => line.text !== "" || line.ending !== "");
    const isChanged = ({ before, text }: Line): boolean => before !== text;
    const hunks: { from: number; to: number; lines: Line[] }[] = [];
    let [from, isOpen] = [1, false];
    for (const [at, line] of lines.entries()) {
      const isShown = lines.slice(Math.max(at - CONTEXT, 0), at + CONTEXT + 1).some(isChanged);
      if (isShown && !isOpen) hunks.push({ from, to: at + 1, lines: [] });
      if (isShown) hunks.at(-1)?.lines.push(line);
      isOpen = isShown;
      if (line.before !== undefined) from++;
    }
    const body = hunks.flatMap((hunk) => [
      `@@ -${hunk.from},${hunk.lines.filter(({ before }) => before !== undefined).length} +${hunk.to},${hunk.lines.length} @@`,
      ...hunk.lines.flatMap(({ before, text }) =>
        before === text ? [` ${text}`] : [...(before === undefined ? [] : [`-${before}`]), `+${text}`],
      ),
    ]);
    return body.length > 0 ? [`--- ${this.path}`, `+++ ${this.path}`, ...body] : [];
  }

  /** Replaces the file whole or not at all, behind any link, with its owner and mode. */
  write(): void {
    const target = realPath(this.path);
    if (!readFileSync(target).equals(this.#bytes)) throw this.#changed();
    const { mode, uid, gid } = statSync(target);
    const draft = `${target}.${newId("new")}`;
    try {
      const bytes = this.#encode(this.#lines.map(({ text, ending }) => text + ending).join(""));
      writeFileSync(draft, bytes, { flag: "wx", mode: 0o600 });
      chownSync(draft, uid, gid);
      chmodSync(draft, mode);
      renameSync(draft, target);
    } catch (error) {
      rmSync(draft, { force: true });
      throw new BulkheadError("config_unwritable", `${this.path} was left as it was: ${messageOf(error)}.`);
    }
  }

  #changed(): Error {
    return new BulkheadError(
      "config_changed",
      `${this.path} changed meanwhile, and was left alone. Try again.`,
    );
  }
}
