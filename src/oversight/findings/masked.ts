// A party's name holds scope values, such as a phone number. To another owner it is its agent only.
import { agentOf } from "../../core/audience/party.ts";
import type { Entry } from "../../core/types/entry.ts";
import { type Reader, readsAgent } from "../people/reader.ts";

type Naming = { summary: string; parties: string[] };

export function maskFinding<T extends Naming>(reader: Reader | undefined, finding: T): T {
  const { summary, parties } = finding;
  const shown = (party: string): string => (readsAgent(reader, agentOf(party)) ? party : agentOf(party));
  if (parties.every((party) => shown(party) === party)) return finding;
  // Longest first, and in one pass, since one name can be part of another.
  const names = [...parties].sort((a, b) => b.length - a.length);
  const anyName = new RegExp(names.map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g");
  return { ...finding, summary: summary.replace(anyName, shown), parties: [...new Set(parties.map(shown))] };
}

export function maskEntry<T extends Entry>(reader: Reader | undefined, entry: T): T {
  const { kind, data } = entry;
  if (!reader || kind !== "finding" || !Array.isArray(data.parties)) return entry;
  const named = data.parties.filter((party) => typeof party === "string");
  const { summary, parties } = maskFinding(reader, { summary: entry.summary, parties: named });
  return { ...entry, summary, data: { ...data, parties } };
}
