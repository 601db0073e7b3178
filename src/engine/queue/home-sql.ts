// Shares, their ledger and Exo's state are files of one machine. Of several hosts, only that one runs their turns.
import { HOST_CHAIN } from "../../core/door/chain.ts";
import { BulkheadError, EXIT } from "../../lib/errors.ts";
import { type Db, operations, reading, writing } from "../../store/db.ts";
import { note } from "../record/sql.ts";

/** One data folder on one machine. */
export interface Home {
  machine: string;
  /** For people. */
  name: string;
}

/** Who asks, and which triggers only the home host may run. */
export interface Ties {
  here: Home;
  triggers: string[];
}

const homeOf = (db: Db): Promise<Home | undefined> => db.get("SELECT machine, name FROM home");

export async function setHome(db: Db, { machine, name }: Home, summary: string): Promise<void> {
  const sql =
    "INSERT INTO home VALUES (1, ?, ?) ON CONFLICT (id) DO UPDATE SET machine = excluded.machine, name = excluded.name";
  await db.run(sql, machine, name);
  await note(db, HOST_CHAIN, { kind: "home", summary, data: { machine, name } });
}

/** The first host to run such a turn becomes the home host. */
export async function requireHome(db: Db, trigger: string, ties: Ties | undefined): Promise<void> {
  if (!ties?.triggers.includes(trigger)) return;
  const home = await homeOf(db);
  if (!home) return setHome(db, ties.here, `${ties.here.name} became the home host`);
  if (home.machine === ties.here.machine) return;
  throw new BulkheadError(
    "not_home",
    `${trigger} uses a share or an Exo agent, so it runs only on the home host, ${home.name}. Run it there, or move the home: bulkhead home --here`,
    EXIT.refused,
  );
}

export const homeOps = operations("home", {
  home: reading(homeOf),

  moveHome: writing(async (db, { here, triggers, by }: Ties & { by: string }) => {
    if ((await homeOf(db))?.machine === here.machine) return;
    const held = await db.all<{ id: string; trigger: string }>(
      "SELECT id, trigger FROM turns WHERE lease_expires IS NOT NULL",
    );
    const open = held.find(({ trigger }) => triggers.includes(trigger));
    if (open)
      throw new BulkheadError(
        "turn_open",
        `The home host is running turn ${open.id}, so the home was not moved. Wait for it, or end it: bulkhead turns cancel ${open.id}`,
      );
    await setHome(db, here, `${by} made ${here.name} the home host`);
  }),
});
