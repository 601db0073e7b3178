// Shares, their ledger and Exo's state are files of one machine. Of several hosts, only that one runs their turns.
import { BulkheadError, EXIT } from "../../lib/errors.ts";
import { HOST_CHAIN } from "../chain.ts";
import { type Db, reading, writing } from "../db.ts";
import { note } from "./record.ts";

export const HOME_TABLES = `
CREATE TABLE home (id INTEGER PRIMARY KEY, machine TEXT NOT NULL, name TEXT NOT NULL) STRICT;`;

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

export const homeOperations = {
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
};
