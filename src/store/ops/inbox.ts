import { type Db, reading } from "../db.ts";
import { openFindings } from "./finding-items.ts";
import { type GrantRow, toGrant } from "./grant-rows.ts";

/** Something that needs a person. Each kind adds fields of its own. */
export interface InboxItem {
  id: string;
  kind: string;
  turn: string | null;
  agent: string | null;
  /** It may hold outside text. */
  summary: string;
  created_at: string;
  /** For a grant: what `approve` must be given. */
  digest?: string;
  expires_at?: string;
}

/** Resolves to its oldest `limit` items. */
export type InboxSource = (db: Db, limit: number) => Promise<InboxItem[]>;

const openRequests: InboxSource = async (db, limit) => {
  const sql = `SELECT grants.* FROM grants JOIN turns ON turns.id = grants.turn
               WHERE state IN ('open', 'approved') AND state = 'open' AND expires_at > ? AND ended_at IS NULL
               ORDER BY grants.created_at, grants.id LIMIT ?`;
  return (await db.all<GrantRow>(sql, db.now, limit)).map(toGrant);
};

/** Everything that can put an item in the inbox. */
const SOURCES: readonly InboxSource[] = [openRequests, openFindings];

export const inboxOperations = {
  /** Oldest first. */
  inbox: reading(async (db, { limit }: { limit: number }): Promise<InboxItem[]> => {
    const items: InboxItem[] = [];
    for (const source of SOURCES) items.push(...(await source(db, limit)));
    return items.sort((a, b) => a.created_at.localeCompare(b.created_at)).slice(0, limit);
  }),
};
