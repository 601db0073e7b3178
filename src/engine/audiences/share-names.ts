import { type FolderOwner, ownFolderName } from "../../core/audience/own-folder.ts";
import { partyKey } from "../../core/audience/party.ts";
import type { Store } from "../../store/store.ts";
import { audienceOps } from "./sql.ts";

/** Notes are made once, before any turn runs. Where there are none, a turn need not wait behind the store's sync. */
const withoutNotes = new WeakSet<object>();

/** A turn's subfolder in each `own` share, and what its writes to other shares are marked with. */
export async function shareNames(
  store: Pick<Store, "run">,
  owner: FolderOwner,
): Promise<{ folder: string; author: string }> {
  if (withoutNotes.has(store)) return { folder: ownFolderName(owner, false), author: partyKey(owner) };
  const names = await store.run(audienceOps.namesOf, owner);
  if (!names.hasNotes) withoutNotes.add(store);
  return names;
}
