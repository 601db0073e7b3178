import type { Generated } from "kysely";
import type { Admission, Admitted, DeliveryNote } from "../../contracts/source.ts";
import { HOST_CHAIN } from "../../core/door/chain.ts";
import { sha256 } from "../../lib/ids.ts";
import { type Db, operations, reading, type Tables, writing } from "../../store/db.ts";
import { prepared, type Slots } from "../../store/prepared.ts";
import { marked, markTurn } from "../marked-store.ts";
import { note } from "../record/sql.ts";
import { createTurn, isQueueFull } from "../turns/lifecycle.ts";

declare module "../../store/db.ts" {
  interface Tables {
    seen_keys: { trigger: string; key: string; turn: string };
    deliveries: {
      seq: Generated<number>;
      /** Deliveries that differ in nothing but time share a row, so a replay cannot fill the disk. */
      fold: string | null;
      trigger: string;
      status: Delivery["status"];
      code: string | null;
      reason: string | null;
      delivery_id: string | null;
      turn: string | null;
      count: number;
      first_at: number;
      last_at: number;
    };
  }
}

export interface Delivery {
  trigger: string;
  status: "accepted" | "duplicate" | "ignored" | "refused";
  code: string | null;
  reason: string | null;
  delivery_id: string | null;
  turn: string | null;
  count: number;
  first_at: string;
  last_at: string;
}

type NewDelivery = Omit<Tables["deliveries"], "seq">;

const insertDelivery = prepared((db, row: Slots<NewDelivery>) => db.insertInto("deliveries").values(row));

const foldDelivery = prepared((db, row: Slots<NewDelivery>) =>
  db
    .insertInto("deliveries")
    .values(row)
    .onConflict((conflict) =>
      conflict
        .columns(["trigger", "fold"])
        .where("fold", "is not", null)
        .doUpdateSet((eb) => ({
          count: eb("deliveries.count", "+", eb.ref("excluded.count")),
          last_at: eb.ref("excluded.last_at"),
          reason: eb.ref("excluded.reason"),
        })),
    )
    .returning("count"),
);

const turnOfKey = prepared((db, { trigger, key }: Slots<{ trigger: string; key: string }>) =>
  db.selectFrom("seen_keys").select("turn").where("trigger", "=", trigger).where("key", "=", key),
);

const insertKey = prepared((db, row: Slots<Tables["seen_keys"]>) => db.insertInto("seen_keys").values(row));

export async function noteDelivery(db: Db, delivery: DeliveryNote): Promise<void> {
  const {
    trigger,
    status,
    code = null,
    reason = null,
    deliveryId = null,
    turn = null,
    fold = null,
    count = 1,
  } = delivery;
  const row = {
    fold,
    trigger,
    status,
    code,
    reason,
    delivery_id: deliveryId,
    turn,
    count,
    first_at: db.now,
    last_at: db.now,
  };
  if (fold === null) await insertDelivery.run(db, row);
  else if ((await foldDelivery.get(db, row))?.count !== count) return;
  if (!delivery.verified) return;
  const data = { trigger, status, code, reason, delivery_id: deliveryId, turn };
  await note(db, HOST_CHAIN, {
    kind: "delivery",
    summary: `${trigger}: delivery ${status}: ${reason ?? ""}`,
    data,
  });
}

/** Dedupes and queues in one step. Only an accepted event uses up its keys. */
export async function admitEvent(db: Db, admission: Admission): Promise<Admitted> {
  const { turn, deliveryId, keys, maxOpen } = admission;
  const { trigger } = turn;
  for (const key of keys) {
    const seen = await turnOfKey.get(db, { trigger, key });
    if (!seen) continue;
    if (admission.expectsRepeats) return { status: "duplicate", turn: seen.turn };
    const reason = `It repeats the event of turn ${seen.turn}.`;
    await noteDelivery(db, {
      trigger,
      status: "duplicate",
      reason,
      deliveryId,
      ...seen,
      fold: seen.turn,
      verified: true,
    });
    return { status: "duplicate", turn: seen.turn };
  }
  if (await isQueueFull(db, trigger, maxOpen)) {
    const reason =
      admission.whenFull ??
      `${maxOpen} turns of this trigger are waiting. Raise \`concurrency\` or \`queue\`.`;
    await noteDelivery(db, {
      trigger,
      status: "refused",
      code: "queue_full",
      reason,
      deliveryId,
      fold: `full:${sha256(turn.payload)}`,
      verified: true,
    });
    return { status: "refused", code: "queue_full", reason };
  }
  const id = await createTurn(db, turn);
  for (const key of new Set(keys)) await insertKey.run(db, { trigger, key, turn: id });
  await noteDelivery(db, { trigger, status: "accepted", deliveryId, turn: id });
  return { status: "accepted", turn: id };
}

export const deliveryOps = operations("delivery", {
  admit: marked(writing(admitEvent), {
    mark: (marks, args) => ({ ...args, turn: markTurn(marks, args.turn) }),
  }),

  noteDeliveries: writing(async (db, notes: DeliveryNote[]) => {
    for (const delivery of notes) await noteDelivery(db, delivery);
  }),

  /** Newest first. */
  deliveries: reading(
    async (db, { limit, trigger }: { limit: number; trigger?: string }): Promise<Delivery[]> => {
      const rows = await db
        .selectFrom("deliveries")
        .select([
          "trigger",
          "status",
          "code",
          "reason",
          "delivery_id",
          "turn",
          "count",
          "first_at",
          "last_at",
        ])
        .where((eb) => eb.and({ trigger }))
        .orderBy("last_at", "desc")
        .orderBy("seq", "desc")
        .limit(limit)
        .execute();
      return rows.map((row) => ({
        ...row,
        first_at: new Date(row.first_at).toISOString(),
        last_at: new Date(row.last_at).toISOString(),
      }));
    },
  ),
});
