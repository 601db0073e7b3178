// The keys that catch a repeated event. New ones land all over their index, so its rows are kept small.
import { hash } from "node:crypto";
import type { Db } from "../../store/db.ts";
import { prepared, type Slots } from "../../store/prepared.ts";

declare module "../../store/db.ts" {
  interface Tables {
    /** `turn` is its `seq`. */
    key_digests: { digest: Uint8Array; turn: number | null };
    /** What format 1 stored. It is only read. */
    seen_keys: { trigger: string; key: string; turn: string };
  }
}

/** Enough that nobody can find a key which uses up another's. */
const DIGEST_BYTES = 16;

const digestOf = (trigger: string, key: string): Uint8Array =>
  hash("sha256", JSON.stringify([trigger, key]), "buffer").subarray(0, DIGEST_BYTES);

const findKey = prepared(
  (db, { digest, trigger, key }: Slots<{ digest: Uint8Array; trigger: string; key: string }>) =>
    db
      .selectFrom("key_digests")
      .leftJoin("turns", "turns.seq", "key_digests.turn")
      .select("turns.id as turn")
      .where("digest", "=", digest)
      .unionAll(
        db.selectFrom("seen_keys").select("turn").where("trigger", "=", trigger).where("key", "=", key),
      ),
);

const addKey = prepared((db, { digest, turn }: Slots<{ digest: Uint8Array; turn: string }>) =>
  db
    .insertInto("key_digests")
    .values({ digest, turn: db.selectFrom("turns").select("seq").where("id", "=", turn) }),
);

/** The turn whose event used the key up, "" if that started none, or undefined for a new key. */
export async function turnOfKey(db: Db, trigger: string, key: string): Promise<string | undefined> {
  const found = await findKey.get(db, { digest: digestOf(trigger, key), trigger, key });
  return found && (found.turn ?? "");
}

export async function useUpKey(db: Db, trigger: string, key: string, turn = ""): Promise<void> {
  await addKey.run(db, { digest: digestOf(trigger, key), turn });
}
