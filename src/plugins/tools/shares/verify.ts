import { urlOf } from "../../../core/policy/network/target.ts";
import type { RunningTurn } from "../../../core/run/part.ts";
import type { Sandbox } from "../../../core/sandbox/sandbox.ts";
import { dropOps } from "../../../oversight/findings/drops-sql.ts";
import { accessOf } from "../../../oversight/findings/drops.ts";
import { redactName } from "../../../oversight/findings/tokens.ts";
import type { Store } from "../../../store/store.ts";
import type { Entry } from "./downloads.ts";

/** So many fit one entry of the record. */
const ENTRIES_PER_NOTE = 50;

/** Has the warden take the author off each entry that is just its download. Resolves to their paths. */
export async function verifyEntries(
  { door, secrets }: RunningTurn,
  store: Store,
  sandbox: Pick<Sandbox, "verify">,
  entries: readonly Entry[],
): Promise<string[]> {
  const note = (summary: string, key: string, listed: Entry[]): boolean => {
    const files = listed.map(({ path, download: { target, sha256 } }) => ({
      path: redactName(secrets.redactor, path),
      url: redactName(secrets.redactor, urlOf(target)),
      sha256,
    }));
    return door.recorder.add({
      kind: "note",
      summary: `${summary}: ${files.length}`,
      data: { [key]: files },
    });
  };

  const paths: string[] = [];
  for (let at = 0; at < entries.length; at += ENTRIES_PER_NOTE) {
    const batch = entries.slice(at, at + ENTRIES_PER_NOTE);
    // On disk first, so that not even a crash leaves an exemption with no trace.
    if (!note("Files in a share to compare with their downloads", "compared", batch)) break;
    await door.recorder.flush();
    const verified: Entry[] = [];
    for (const entry of batch) {
      const { size, sha256 } = entry.download;
      if (await wasUploaded(store, entry)) continue;
      if (await sandbox.verify(entry.path, entry.names, size, Buffer.from(sha256, "hex")))
        verified.push(entry);
    }
    note("Files verified, which other parties may now read", "verified", verified);
    paths.push(...verified.map(({ path }) => path));
  }
  return paths;
}

/** By any party, this one included: what an agent put on a server is no upstream's. */
async function wasUploaded(store: Store, { download: { target } }: Entry): Promise<boolean> {
  const resources = accessOf({ method: "GET", target, status: 200, location: undefined })?.resources ?? [];
  return (await store.run(dropOps.remoteWrites, { resources, party: "" })).length > 0;
}
