import { audienceOf } from "../../core/audience/audience.ts";
import { notesFor, ownFolderName } from "../../core/audience/own-folder.ts";
import { partyOf } from "../../core/audience/party.ts";
import type { Audience } from "../../core/types/audience.ts";
import type { Lease, Turn } from "../../core/types/turn.ts";
import { type Db, operations, reading, writing } from "../../store/db.ts";
import { hooksOf } from "../../store/facet.ts";
import type { AudienceToday } from "../hooks.ts";
import { pauseReason } from "../queue/pauses-sql.ts";
import { note } from "../record/sql.ts";
import { linkOf } from "../turns/lineage.ts";
import { leasedRow, REMOVED, toTurn, type TurnRow } from "../turns/rows.ts";
import { Inheritance, type TriggerFacts } from "./inherit.ts";

const PAGE = 1000;

type Triggers = ReadonlyMap<string, TriggerFacts>;
type OldRow = TurnRow & { removed: number };

/** Undefined when its content, or a trigger that decides it, is gone. */
async function audienceToday(db: Db, triggers: Triggers, row?: OldRow): Promise<Audience | undefined> {
  const facts = row && triggers.get(row.trigger);
  if (!facts || row.removed === REMOVED.all) return undefined;
  const turn = toTurn(row);
  const { hop, chain, scope } = linkOf(turn);
  if (hop === 0) return audienceOf(facts.audience, turn.scope);
  const first = triggers.get((await oldRow(db, chain))?.trigger ?? "");
  if (!first) return undefined;
  const ofChain = audienceOf(first.audience, scope);
  return facts.isPeer ? audienceOf(facts.audience, turn.scope, ofChain) : ofChain;
}

const oldRow = (db: Db, id: string): Promise<OldRow | undefined> =>
  db.get("SELECT * FROM turns WHERE id = ?", id);

function hasOwnShare(policy: string | null): boolean {
  const { shares = {} } = JSON.parse(policy ?? "{}") as { shares?: Record<string, string> };
  return Object.values(shares).includes("own");
}

async function sortTranscriptsAndFolders(db: Db, triggers: Triggers): Promise<void> {
  const inheritance = new Inheritance(triggers);
  const sql = `SELECT turns.*, policy
               FROM turns LEFT JOIN turn_policies ON turn = id
               WHERE seq > ? AND started_at IS NOT NULL ORDER BY seq LIMIT ?`;
  for (let after: number | undefined = 0; after !== undefined;) {
    const page: (OldRow & { policy: string | null })[] = await db.all(sql, after, PAGE);
    for (const row of page) {
      const mayHaveOwned = row.removed === REMOVED.all && (triggers.get(row.trigger)?.hasOwnShare ?? true);
      inheritance.see({
        turn: toTurn(row),
        audience: await audienceToday(db, triggers, row),
        hadOwnShare: hasOwnShare(row.policy) || mayHaveOwned,
      });
    }
    after = page.at(-1)?.seq;
  }
  const stored = await db.all<{ trigger: string; conversation: string }>(
    "SELECT trigger, conversation FROM transcripts",
  );
  const keys = new Set(stored.map(({ trigger, conversation }) => `${trigger} ${conversation}`));
  for (const { trigger, from, to } of inheritance.transcripts()) {
    if (!keys.has(`${trigger} ${from}`) || keys.has(`${trigger} ${to}`)) continue;
    keys.add(`${trigger} ${to}`);
    for (const table of ["transcripts", "transcript_files"])
      await db.run(
        `UPDATE ${table} SET conversation = ? WHERE trigger = ? AND conversation = ?`,
        to,
        trigger,
        from,
      );
  }
  for (const { agent, note } of inheritance.folders())
    await db.run("INSERT INTO folder_notes VALUES (?, ?) ON CONFLICT DO NOTHING", agent, note);
}

export const audienceOps = operations("audience", {
  /** Resolves to the reason, if the turn's new party is paused. */
  settleAudience: writing(async (db, { lease, audience }: { lease: Lease; audience: Audience }) => {
    const { id, agent } = await leasedRow(db, lease);
    const party = partyOf({ agent, audience });
    const sql = "UPDATE turns SET audience = ?, party = ? WHERE id = ?";
    await db.run(sql, JSON.stringify(audience), party, id);
    await note(db, id, { kind: "audience", summary: `The turn acts as ${party}`, data: { audience } });
    return pauseReason(db, { agent, party });
  }),

  /** The turn's subfolder in each `own` share. */
  ownFolder: reading(async (db, { agent, audience }: Pick<Turn, "agent" | "audience">) => {
    const [one = "", other = one] = notesFor(audience);
    const sql = "SELECT 1 FROM folder_notes WHERE agent = ? AND note IN (?, ?)";
    return ownFolderName({ agent, audience }, (await db.get(sql, agent, one, other)) !== undefined);
  }),

  isUnsorted: reading(async (db) => (await db.get("SELECT 1 FROM unsorted")) !== undefined),

  /** Gives each thing that format 1 left to its audience, if it had only one. It happens once. */
  sortByAudience: writing(async (db, facts: TriggerFacts[]) => {
    if (!(await db.run("DELETE FROM unsorted"))) return;
    const triggers = new Map(facts.map((one) => [one.audience.trigger, one]));
    await sortTranscriptsAndFolders(db, triggers);
    const today: AudienceToday = async (id) => {
      const row = await oldRow(db, id);
      const audience = await audienceToday(db, triggers, row);
      return row && audience && { agent: row.agent, audience };
    };
    for (const hooks of hooksOf(db)) await hooks.sortByAudience?.(db, today);
  }),
});
