import type { Cursor } from "../../contracts/source.ts";
import { operations, writing } from "../../store/db.ts";

declare module "../../store/db.ts" {
  interface Tables {
    source_cursors: Cursor & { source: string };
  }
}

export const cursorOps = operations("cursor", {
  open: writing(async (db, { source, starts }: { source: string; starts: Cursor[] }): Promise<Cursor[]> => {
    const stored = await db
      .selectFrom("source_cursors")
      .select(["trigger", "version", "position"])
      .where("source", "=", source)
      .execute();
    const cursors = starts.map(
      (start) =>
        stored.find((one) => one.trigger === start.trigger && one.version === start.version) ?? start,
    );
    const dropped = stored.filter((one) => !cursors.includes(one));
    const added = cursors.filter((one) => !stored.includes(one));
    // A trigger that is new here may have had another source.
    for (const { trigger } of [...dropped, ...added])
      await db.deleteFrom("source_cursors").where("trigger", "=", trigger).execute();
    for (const cursor of added)
      await db
        .insertInto("source_cursors")
        .values({ ...cursor, source })
        .execute();
    return cursors;
  }),

  move: writing(async (db, { trigger, version, position }: Cursor) => {
    await db
      .updateTable("source_cursors")
      .set({ position })
      .where("trigger", "=", trigger)
      .where("version", "=", version)
      .execute();
  }),
});
