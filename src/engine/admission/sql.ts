import type { Generated, SelectQueryBuilder } from "kysely";
import type { Admission, Admitted, DeliveryNote } from "../../contracts/source.ts";
import { sha256 } from "../../lib/ids.ts";
import { type Db, operations, reading, type Tables, writing } from "../../store/db.ts";
import { prepared, type Slots } from "../../store/prepared.ts";
import { insertRow, isoTime, type Row } from "../../store/rows.ts";
import { marked, markLargeTurn, markTurn } from "../marked-store.ts";
import { noteOnHost } from "../record/sql.ts";
import { takePlace } from "../supersede/sql.ts";
import { createTurn, isQueueFull } from "../turns/lifecycle.ts";
import { turnOfKey, useUpKey } from "./keys-sql.ts";

declare module "../../store/db.ts" {
  interface Tables {
    deliveries: Omit<Delivery, "first_at" | "last_at"> & {
      seq: Generated<number>;
      /** Deliveries that differ in nothing but time share a row, so a replay cannot fill the disk. */
      fold: string | null;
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

const foldDelivery = prepared((db, row: Slots<Omit<Row<"deliveries">, "seq">>) =>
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

export function toDelivery(row: Row<"deliveries">): Delivery {
  const { trigger, status, code, reason, delivery_id, turn, count } = row;
  const [first_at, last_at] = [isoTime(row.first_at), isoTime(row.last_at)];
  return { trigger, status, code, reason, delivery_id, turn, count, first_at, last_at };
}

export function newestDeliveries(
  db: Db,
  trigger?: string,
): SelectQueryBuilder<Tables, "deliveries", Row<"deliveries">> {
  return db
    .selectFrom("deliveries")
    .selectAll()
    .where((eb) => eb.and({ trigger }))
    .orderBy("last_at", "desc")
    .orderBy("seq", "desc");
}

export async function noteDelivery(db: Db, delivery: DeliveryNote): Promise<void> {
  const { trigger, status, code = null, reason = null, turn = null, fold = null, count = 1 } = delivery;
  const data = { trigger, status, code, reason, delivery_id: delivery.deliveryId ?? null, turn };
  const row = { fold, count, first_at: db.now, last_at: db.now, ...data };
  if (fold === null) await insertRow(db, "deliveries", row);
  else if ((await foldDelivery.get(db, row))?.count !== count) return;
  if (delivery.verified)
    await noteOnHost(db, "delivery", `${trigger}: delivery ${status}: ${reason ?? ""}`, data);
}

/** Dedupes and queues in one step. Only an accepted event uses up its keys. */
export async function admitEvent(db: Db, admission: Admission): Promise<Admitted> {
  const { turn, deliveryId, keys, maxOpen } = admission;
  const { trigger } = turn;
  const delivery = { trigger, deliveryId, verified: true };
  await db.lock(`trigger:${trigger}`);
  for (const key of keys) {
    const seen = await turnOfKey(db, trigger, key);
    if (seen === undefined) continue;
    const duplicate = { status: "duplicate", turn: seen } as const;
    const reason = `It repeats the event of turn ${seen}.`;
    if (!admission.expectsRepeats) await noteDelivery(db, { ...delivery, ...duplicate, reason, fold: seen });
    return duplicate;
  }
  if (await isQueueFull(db, trigger, maxOpen)) {
    const reason =
      admission.whenFull ??
      `${maxOpen} turns of this trigger are waiting. Raise \`concurrency\` or \`queue\`.`;
    const refused = { status: "refused", code: "queue_full", reason } as const;
    await noteDelivery(db, { ...delivery, ...refused, fold: `full:${sha256(turn.payload)}` });
    return refused;
  }
  const id = await createTurn(db, turn);
  for (const key of new Set(keys)) await useUpKey(db, trigger, key, id);
  await noteDelivery(db, { trigger, status: "accepted", deliveryId, turn: id });
  if (admission.place) await takePlace(db, id, admission.place);
  return { status: "accepted", turn: id };
}

export const deliveryOps = operations("delivery", {
  admit: marked(writing(admitEvent), {
    mark: (marks, args) =>
      args.isLarge
        ? markLargeTurn(marks, args.turn).then((turn) => ({ ...args, turn }))
        : { ...args, turn: markTurn(marks, args.turn) },
  }),

  noteDeliveries: writing(async (db, notes: DeliveryNote[]) => {
    for (const delivery of notes) await noteDelivery(db, delivery);
  }),

  /** Newest first. */
  deliveries: reading(async (db, { limit, trigger }: { limit: number; trigger?: string }) =>
    (await newestDeliveries(db, trigger).limit(limit).execute()).map(toDelivery),
  ),
});
