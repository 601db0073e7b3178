import { createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { createInterface } from "node:readline";
import type { ChainHead } from "../../core/door/chain.ts";
import { codeOf, messageOf, UsageError } from "../../lib/errors.ts";
import { type Checkpoint, readCheckpoint } from "./checkpoint.ts";
import type { Verification } from "./verify.ts";

const MAX_FILE_BYTES = 2 ** 28;
const MAX_PROBLEMS = 20;

export interface KeptCheckpoints {
  count: number;
  newest: string | null;
  heads: ChainHead[];
  problems: Verification["problems"];
}

/** A line that a full disk cuts short is taken back. One that a crash left must not spoil this one. */
export async function appendCheckpoint(file: string, checkpoint: Checkpoint): Promise<void> {
  const handle = await open(file, "a+");
  try {
    const { size } = await handle.stat();
    const last = Buffer.from("\n");
    if (size > 0) await handle.read(last, 0, 1, size - 1);
    const line = Buffer.from(`${last.toString() === "\n" ? "" : "\n"}${JSON.stringify(checkpoint)}\n`);
    let written = 0;
    try {
      while (written < line.length) written += (await handle.write(line, written)).bytesWritten;
    } catch (error) {
      // Not if another host has appended since. An append-only file refuses it.
      if (written > 0 && (await handle.stat()).size === size + written)
        await handle.truncate(size).catch(() => undefined);
      throw error;
    }
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** One checkpoint a line. All count: a host signs what it finds, so only an older one shows a rewrite. */
export async function readCheckpointFile(file: string, trusted: readonly string[]): Promise<KeptCheckpoints> {
  const kept: KeptCheckpoints = { count: 0, newest: null, heads: [], problems: [] };
  const heads = new Map<string, ChainHead>();
  const input = createReadStream(file, { end: MAX_FILE_BYTES });
  let number = 0;
  try {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      number++;
      if (line.trim() === "") continue;
      const read = readCheckpoint(line.trim(), trusted);
      if (read.ok) {
        kept.count++;
        if (read.value.at > (kept.newest ?? "")) kept.newest = read.value.at;
        for (const head of read.value.heads) heads.set(JSON.stringify(head), head);
      } else if (kept.problems.length < MAX_PROBLEMS)
        kept.problems.push({ chain: `${file}:${number}`, problem: `the checkpoint ${read.reason}` });
    }
  } catch (error) {
    throw new UsageError(
      `${file} cannot be read (${codeOf(error) ?? messageOf(error)}). Name a file of checkpoints.`,
    );
  }
  if (input.bytesRead > MAX_FILE_BYTES)
    throw new UsageError(`${file} is over 256 MiB. Split it, and verify each part.`);
  if (kept.count + kept.problems.length === 0)
    kept.problems.push({ chain: file, problem: "it holds no checkpoint" });
  return { ...kept, heads: [...heads.values()] };
}
