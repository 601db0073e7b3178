import { audienceApart, EVERYONE, roomKey } from "../../../core/audience/audience.ts";
import type { Audience } from "../../../core/types/audience.ts";
import type { AudienceToday } from "../../../engine/hooks.ts";
import type { Sender } from "../../../engine/turns/lineage.ts";
import type { Db } from "../../../store/db.ts";

export async function sortRooms(db: Db, today: AudienceToday): Promise<void> {
  const ofLog = "room = ? AND realm = ?";
  const logs = await db.all<{ room: string; realm: string }>("SELECT DISTINCT room, realm FROM room_posts");
  for (const { room, realm } of logs) {
    const posters: (Audience | undefined)[] = [];
    const sql = `SELECT DISTINCT sender FROM room_posts WHERE ${ofLog}`;
    for (const { sender } of await db.all<{ sender: string }>(sql, room, realm))
      posters.push((await today((JSON.parse(sender) as Sender).turn))?.audience);
    const key = inheritRoom(realm, posters);
    if (!(await db.get(`SELECT 1 FROM room_posts WHERE ${ofLog} LIMIT 1`, room, key)))
      await db.run(`UPDATE room_posts SET realm = ? WHERE ${ofLog}`, key, room, realm);
  }
}

/** A card belongs to one chain, so none is mixed. */
export async function sortTasks(db: Db, today: AudienceToday): Promise<void> {
  for (const { id, chain } of await db.all<{ id: string; chain: string }>("SELECT id, chain FROM tasks")) {
    const audience = (await today(chain))?.audience;
    await db.run("UPDATE tasks SET realm = ? WHERE id = ?", roomKey(audience ?? audienceApart(chain)), id);
  }
}

/** No turn has this key, so only people can read the log. */
const MIXED_ROOM = "mixed";

/** The key under which a room's old log goes on. `posters` are the audiences of those who posted. */
export function inheritRoom(key: string, posters: readonly (Audience | undefined)[]): string {
  const [first, other] = new Set(posters.map((audience) => audience && roomKey(audience)));
  // A chat's log must not become the one that every chain from outside a chat can read.
  if (first !== undefined && other === undefined && !posters.includes(undefined))
    return first === "" ? key : first;
  const isMeant = posters.some((audience) => audience?.id === EVERYONE.id && audience.member === null);
  return key === "" && !isMeant ? MIXED_ROOM : key;
}
