import type { Finding } from "../../watch/finding.ts";
import type { InboxSource } from "./inbox.ts";

/** `owners` are the people to tell: those of its agents, and the assigners of its turns' tasks. */
export const openFindings: InboxSource = async (db, limit) => {
  const sql = "SELECT body, owners FROM findings WHERE status = 'open' ORDER BY id LIMIT ?";
  return (await db.all<{ body: string; owners: string }>(sql, limit)).map(({ body, owners }) => {
    const { id, summary, turns, agents, first_at: first } = JSON.parse(body) as Finding;
    return {
      ...{ id, kind: "finding", summary, created_at: first, owners: JSON.parse(owners) as string[] },
      ...{ turn: turns.at(-1) ?? null, agent: agents.at(-1) ?? null },
    };
  });
};
