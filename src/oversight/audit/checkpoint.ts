import { type KeyObject, sign, verify } from "node:crypto";
import { z } from "zod";
import type { ChainHead } from "../../core/door/chain.ts";
import { parseJson } from "../../lib/json.ts";
import { fail, ok, type Result } from "../../lib/result.ts";
import { PUBLIC_KEY, publicKeyOf, readPublicKey } from "./key.ts";

const FORMAT = "bulkhead-checkpoint-1";
const LINE_START = `{"format":"${FORMAT}"`;

const checkpointSchema = z.strictObject({
  format: z.literal(FORMAT),
  at: z.iso.datetime(),
  heads: z.array(z.strictObject({ chain: z.string(), seq: z.int(), hash: z.string() })),
  key: z.string().regex(PUBLIC_KEY),
  signature: z.base64url(),
});

/** A signed statement of where the chains stood. It holds nothing of any event. */
export type Checkpoint = z.output<typeof checkpointSchema>;

/** Arrays, so that a store which reorders keys does not spoil the signature. */
function signedBytes({ at, heads }: Pick<Checkpoint, "at" | "heads">): Buffer {
  return Buffer.from(JSON.stringify([FORMAT, at, heads.map(({ chain, seq, hash }) => [chain, seq, hash])]));
}

export function signCheckpoint(heads: ChainHead[], key: KeyObject, nowMs: number): Checkpoint {
  const at = new Date(nowMs).toISOString();
  const signature = sign(null, signedBytes({ at, heads }), key).toString("base64url");
  return { format: FORMAT, at, heads, key: publicKeyOf(key), signature };
}

/** A reason reads on from "The checkpoint". The key that it names counts only if it is `trusted`. */
export function readCheckpoint(line: string, trusted: readonly string[]): Result<Checkpoint> {
  const json = parseJson(line);
  if (!json.ok) {
    const isCut = LINE_START.startsWith(line.slice(0, LINE_START.length)) && !line.endsWith('"}');
    return fail(isCut ? "was cut short, as by a crash or a full disk. Remove that line" : json.reason);
  }
  const checkpoint = checkpointSchema.safeParse(json.value).data;
  if (!checkpoint) return fail("is not one that `bulkhead audit checkpoint` prints");
  const { key, signature } = checkpoint;
  if (!trusted.includes(key))
    return fail(`is signed by another key, ${key}. If that was yours, name it with --key`);
  return verify(null, signedBytes(checkpoint), readPublicKey(key), Buffer.from(signature, "base64url"))
    ? ok(checkpoint)
    : fail("was changed after it was signed");
}
