import { audienceApart, chainAudience, EVERYONE, roomKey } from "../../../core/audience/audience.ts";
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

/**
 * The key under which a room's old log goes on. `posters` are the audiences of those who posted.
 * No turn has an old key, so only people can read a log that keeps its own.
 */
export function inheritRoom(key: string, posters: readonly (Audience | undefined)[]): string {
  const chains = posters.flatMap((audience) => (audience ? chainAudience(audience) : []));
  const soleKey = (audiences: Audience[]): string | undefined => {
    const [first, other] = new Set(audiences.map(roomKey));
    return other === undefined ? first : undefined;
  };
  // A chat's log must not become the one that the agent's chains from outside a chat can read.
  const widens = key !== "" && chains.some(({ name, member }) => name === "" && member === null);
  const unmixed = widens || posters.includes(undefined) ? undefined : soleKey(chains);
  const meant = soleKey(chains.filter(({ id, member }) => id === EVERYONE.id && (member ?? "") === key));
  return unmixed ?? meant ?? key;
}
