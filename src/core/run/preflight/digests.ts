import { createHash } from "node:crypto";
import { constants } from "node:fs";
import { open, readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../../../lib/errors.ts";
import { sha256 } from "../../../lib/ids.ts";

const MAX_FILE_BYTES = 2 ** 31;
const MAX_TREE_ENTRIES = 20_000;

/** Opens without waiting, and only a regular file: an agent may have left a pipe or a device there. */
export async function* readRegular(path: string, maxBytes: number): AsyncGenerator<Buffer> {
  if (!(await stat(path)).isFile()) throw new Error(`${path} is not a regular file`);
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  let size = 0;
  for await (const chunk of file.createReadStream({ highWaterMark: 2 ** 20 }) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > maxBytes) throw new Error(`${path} is over ${maxBytes} bytes`);
    yield chunk;
  }
}

export async function digestFile(path: string, signal?: AbortSignal): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of readRegular(path, MAX_FILE_BYTES)) {
    signal?.throwIfAborted();
    hash.update(chunk);
  }
  return `sha256:${hash.digest("hex")}`;
}

/** The names and contents of all that is under a folder, through links. Null when there is no folder. */
export async function digestTree(folder: string, signal?: AbortSignal): Promise<string | null> {
  const seen = new Set<string>();
  const walk = async (path: string): Promise<string | null> => {
    const real = await realpath(path).catch(unlessMissing);
    if (real === undefined) return null;
    if (seen.has(real)) return real;
    if (seen.add(real).size > MAX_TREE_ENTRIES)
      throw new Error(`${folder} has over ${MAX_TREE_ENTRIES} files`);
    if (!(await stat(real)).isDirectory()) return digestFile(real, signal);
    const entries = [];
    for (const name of (await readdir(real)).sort()) entries.push([name, await walk(join(real, name))]);
    return `sha256:${sha256(JSON.stringify(entries))}`;
  };
  return walk(folder);
}

export function unlessMissing(error: unknown): undefined {
  if (codeOf(error) === "ENOENT") return undefined;
  throw error;
}
