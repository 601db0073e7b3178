import { type GrantRow, grantRow, toGrant } from "../../engine/grants/rows.ts";
import { listPauses } from "../../engine/queue/pauses-sql.ts";
import { type Db, operations, reading } from "../../store/db.ts";
import type { Finding } from "../findings/finding.ts";
import { assignersIn, type FindingRow, firstKept, readsFinding, readsTurn } from "../people/readable-sql.ts";
import { type Reader, readsAgent } from "../people/reader.ts";
import { openFailures } from "./failures-sql.ts";

export const INBOX_KINDS = ["grant", "finding", "pause", "failed"] as const;

/** Something that needs a person. Each kind adds fields of its own. */
export interface InboxItem {
  id: string;
  kind: (typeof INBOX_KINDS)[number];
  turn: string | null;
  agent: string | null;
  /** Every agent that it concerns. */
  agents: string[];
  /** It may hold outside text. */
  summary: string;
  created_at: string;
  /** For a grant: what `approve` must be given. */
  digest?: string;
  expires_at?: string;
  /** For a request or a failed turn: the people behind the tasks that led to it. */
  assigners?: string[];
  /** For a finding: the people to tell. */
  owners?: string[];
  /** For a pause: who is paused, by whom, and over which finding. */
  party?: string;
  by?: string | null;
  finding?: string | null;
  /** For failed turns. */
  trigger?: string;
  /** The events that wait behind a pause, or the failed turns that the item stands for. */
  count?: number;
}

/** Resolves to the oldest `limit` items that the reader may read. */
export type InboxSource = (db: Db, limit: number, reader?: Reader) => Promise<InboxItem[]>;

/** Without their details, which can be large. */
const openRequests: InboxSource = async (db, limit, reader) => {
  const sql = `SELECT grants.id, turn, grants.agent, summary, digest, grants.created_at, expires_at, origin
     FROM grants JOIN turns ON turns.id = grants.turn
     WHERE state IN ('open', 'approved') AND state = 'open' AND expires_at > ? AND ended_at IS NULL
     ORDER BY grants.created_at, grants.id`;
  const rows = await firstKept<Omit<GrantRow, "details"> & { origin: string }>(
    db,
    { sql, values: [db.now] },
    limit,
    (row) => readsTurn(reader, row),
  );
  return rows.map(({ id, turn, agent, summary, digest, origin, ...row }) => ({
    ...{ id, kind: "grant", turn, agent, agents: [agent], summary, digest, assigners: assignersIn(origin) },
    created_at: new Date(row.created_at).toISOString(),
    expires_at: new Date(row.expires_at).toISOString(),
  }));
};

/** `owners` are the people to tell: those of its agents, and the assigners of its turns' tasks. */
const openFindings: InboxSource = async (db, limit, reader) => {
  const sql = "SELECT body, owners FROM findings WHERE status = 'open' ORDER BY id";
  const rows = await firstKept<FindingRow>(db, { sql, values: [] }, limit, (row) =>
    readsFinding(db, reader, row),
  );
  return rows.map(({ body, owners }) => {
    const { id, summary, turns, agents, first_at: first } = JSON.parse(body) as Finding;
    return {
      ...{ id, kind: "finding", turn: turns.at(-1) ?? null, agent: agents.at(-1) ?? null, agents },
      ...{ summary, created_at: first, owners: JSON.parse(owners) as string[] },
    };
  });
};

const pausedParties: InboxSource = async (db, limit, reader) =>
  (await listPauses(db))
    .filter(({ agent }) => readsAgent(reader, agent))
    .slice(0, limit)
    .map(({ party, agent, by, finding, at, queued }) => ({
      ...{ id: `pause:${party}`, kind: "pause", turn: null, agent, agents: [agent] },
      ...{ summary: `${party} was paused by ${by}`, created_at: at, party, by, finding, count: queued },
    }));

/** Requests come first, since they expire: no flood of findings or failures can push one out of sight. */
const SOURCES: readonly InboxSource[] = [openRequests, openFindings, pausedParties, openFailures];

async function byKind(db: Db, { limit, reader }: { limit: number; reader?: Reader }): Promise<InboxItem[][]> {
  const groups: InboxItem[][] = [];
  for (const source of SOURCES) groups.push(await source(db, limit, reader));
  return groups;
}

export const inboxOps = operations("inbox", {
  /** Kind after kind, each oldest first, and requests in full. */
  inbox: reading(async (db, { limit }: { limit: number }) => {
    const items = (await byKind(db, { limit })).flat().slice(0, limit);
    for (const item of items)
      if (item.kind === "grant") Object.assign(item, toGrant(await grantRow(db, item.id)));
    return items;
  }),

  /** Up to `limit` of each kind. */
  inboxByKind: reading(byKind),
});
