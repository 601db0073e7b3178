import { audienceApart, EVERYONE, roomKey } from "../../../core/audience/audience.ts";
import type { Audience } from "../../../core/types/audience.ts";
import type { AudienceToday } from "../../../engine/hooks.ts";
import type { Sender } from "../../../engine/turns/lineage.ts";
import type { Db } from "../../../store/db.ts";

export async function sortRooms(db: Db, today: AudienceToday): Promise<void> {
  const logs = await db.selectFrom("room_posts").select(["room", "realm"]).distinct().execute();
  for (const log of logs) {
    const posts = db.selectFrom("room_posts").select("sender").where("room", "=", log.room);
    const posters: (Audience | undefined)[] = [];
    for (const { sender } of await posts.where("realm", "=", log.realm).distinct().execute())
      posters.push((await today((JSON.parse(sender) as Sender).turn))?.audience);
    const key = inheritRoom(log.realm, posters);
    if (!(await posts.where("realm", "=", key).limit(1).executeTakeFirst()))
      await db
        .updateTable("room_posts")
        .set({ realm: key })
        .where((eb) => eb.and(log))
        .execute();
  }
}

/** A card belongs to one chain, so none is mixed. */
export async function sortTasks(db: Db, today: AudienceToday): Promise<void> {
  for (const { id, chain } of await db.selectFrom("tasks").select(["id", "chain"]).execute()) {
    const audience = (await today(chain))?.audience;
    await db
      .updateTable("tasks")
      .set({ realm: roomKey(audience ?? audienceApart(chain)) })
      .where("id", "=", id)
      .execute();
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
