import { audienceOf } from "../../core/audience/audience.ts";
import {
  type FolderNote,
  type FolderOwner,
  notesFor,
  ofWrites,
  ownFolderName,
} from "../../core/audience/own-folder.ts";
import { partyKey, partyOf } from "../../core/audience/party.ts";
import type { Audience } from "../../core/types/audience.ts";
import type { Lease } from "../../core/types/turn.ts";
import { type Db, operations, reading, writing } from "../../store/db.ts";
import { hooksOf } from "../../store/facet.ts";
import type { AudienceToday } from "../hooks.ts";
import { pauseReason } from "../queue/pauses-sql.ts";
import { note } from "../record/sql.ts";
import { linkOf } from "../turns/lineage.ts";
import { findTurn, leasedRow, REMOVED, toTurn, type TurnRow } from "../turns/rows.ts";
import { Inheritance, type TriggerFacts } from "./inherit.ts";

declare module "../../store/db.ts" {
  interface Tables {
    folder_notes: { agent: string; note: string };
    /** Has a row until a host has sorted what format 1 left. That takes the config, which a migration lacks. */
    unsorted: { format: number };
  }
}

const PAGE = 1000;

type Triggers = ReadonlyMap<string, TriggerFacts>;

/** Undefined when its content, or a trigger that decides it, is gone. */
async function audienceToday(db: Db, triggers: Triggers, row?: TurnRow): Promise<Audience | undefined> {
  const facts = row && triggers.get(row.trigger);
  if (!facts || row.removed === REMOVED.all) return undefined;
  const turn = toTurn(row);
  const { hop, chain, scope } = linkOf(turn);
  if (hop === 0) return audienceOf(facts.audience, turn.scope);
  const first = triggers.get((await findTurn(db, chain))?.trigger ?? "");
  if (!first) return undefined;
  const ofChain = audienceOf(first.audience, scope);
  return facts.isPeer ? audienceOf(facts.audience, turn.scope, ofChain) : ofChain;
}

function hasShare(policy: string | null, mode: string): boolean {
  const { shares = {} } = JSON.parse(policy ?? "{}") as { shares?: Record<string, string> };
  return Object.values(shares).includes(mode);
}

async function sortTranscriptsAndFolders(db: Db, triggers: Triggers): Promise<void> {
  const inheritance = new Inheritance(triggers);
  const started = db
    .selectFrom("turns")
    .leftJoin("turn_policies", "turn", "id")
    .selectAll("turns")
    .select("policy")
    .where("started_at", "is not", null)
    .orderBy("seq")
    .limit(PAGE);
  for (let after: number | undefined = 0; after !== undefined;) {
    const page: (TurnRow & { policy: string | null })[] = await started.where("seq", ">", after).execute();
    for (const row of page) {
      const mayHaveOwned = row.removed === REMOVED.all && (triggers.get(row.trigger)?.hasOwnShare ?? true);
      inheritance.see({
        turn: toTurn(row),
        audience: await audienceToday(db, triggers, row),
        hadOwnShare: hasShare(row.policy, "own") || mayHaveOwned,
        hadWriteShare: hasShare(row.policy, "write") || row.removed === REMOVED.all,
      });
    }
    after = page.at(-1)?.seq;
  }
  const stored = await db.selectFrom("transcripts").select(["trigger", "conversation"]).execute();
  const keys = new Set(stored.map(({ trigger, conversation }) => `${trigger} ${conversation}`));
  for (const { trigger, from, to } of inheritance.transcripts()) {
    if (!keys.has(`${trigger} ${from}`) || keys.has(`${trigger} ${to}`)) continue;
    keys.add(`${trigger} ${to}`);
    for (const table of ["transcripts", "transcript_files"] as const)
      await db
        .updateTable(table)
        .set({ conversation: to })
        .where("trigger", "=", trigger)
        .where("conversation", "=", from)
        .execute();
  }
  for (const { agent, note } of inheritance.folders())
    await db
      .insertInto("folder_notes")
      .values({ agent, note })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
}

async function isNoted(db: Db, agent: string, [one = "", other = one]: FolderNote[]): Promise<boolean> {
  const notes = await db
    .selectFrom("folder_notes")
    .select("note")
    .where("agent", "=", agent)
    .where("note", "in", [one, other])
    .execute();
  return notes.length > 0;
}

/** The turn's subfolder in each `own` share. */
export async function ownFolder(db: Db, owner: FolderOwner): Promise<string> {
  return ownFolderName(owner, await isNoted(db, owner.agent, notesFor(owner.audience)));
}

export const audienceOps = operations("audience", {
  /** Resolves to the reason, if the turn's new party is paused. */
  settleAudience: writing(async (db, { lease, audience }: { lease: Lease; audience: Audience }) => {
    const { id, agent } = await leasedRow(db, lease);
    const party = partyOf({ agent, audience });
    await db
      .updateTable("turns")
      .set({ audience: JSON.stringify(audience), party })
      .where("id", "=", id)
      .execute();
    await note(db, id, { kind: "audience", summary: `The turn acts as ${party}`, data: { audience } });
    return pauseReason(db, { agent, party });
  }),

  namesOf: reading(async (db, owner: FolderOwner) => ({
    folder: await ownFolder(db, owner),
    // The heir of a chat's old files keeps their mark.
    author: (await isNoted(db, owner.agent, notesFor(owner.audience).map(ofWrites)))
      ? partyOf(owner)
      : partyKey(owner),
    hasNotes: (await db.selectFrom("folder_notes").select("note").limit(1).execute()).length > 0,
  })),

  isUnsorted: reading(async (db) => (await db.selectFrom("unsorted").selectAll().execute()).length > 0),

  /** Gives each thing that format 1 left to its audience, if it had only one. It happens once. */
  sortByAudience: writing(async (db, facts: TriggerFacts[]) => {
    if (!(await db.deleteFrom("unsorted").returningAll().executeTakeFirst())) return;
    const triggers = new Map(facts.map((one) => [one.audience.trigger, one]));
    await sortTranscriptsAndFolders(db, triggers);
    const today: AudienceToday = async (id) => {
      const row = await findTurn(db, id);
      const audience = await audienceToday(db, triggers, row);
      return row && audience && { agent: row.agent, audience };
    };
    for (const hooks of hooksOf(db)) await hooks.sortByAudience?.(db, today);
  }),
});
