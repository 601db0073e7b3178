import type { EventEmitter } from "node:events";
import type { Config } from "../../config/config.ts";
import type { RunningTurn } from "../../core/run/part.ts";
import type { HostEvents } from "../../engine/events.ts";
import type { Store } from "../../store/store.ts";
import { wakeHosts } from "../../store/wake.ts";
import type { Finding, FindingKind } from "./finding.ts";
import { findingOps } from "./sql.ts";
import { redactName } from "./tokens.ts";

export interface Evidence {
  kind: FindingKind;
  /** Repeats fold by kind, triggers and subject: a share, a host, a trigger. An outsider must not be able to vary it freely. */
  subject: string;
  /** Paths, addresses or URLs, unredacted. `how` is a word or two of ours, such as "read". */
  places: { name: string; how: string; refused?: boolean }[];
  /** The turns of other parties that acted before this one, such as the writer's. */
  earlier?: string[];
  /** And those on the receiving end. */
  later?: string[];
  /** Whether it pauses those parties whose mode is `pause`. False for what an outsider alone can provoke. */
  pauses: boolean;
}

export interface FindingIo {
  store: Store;
  events: EventEmitter<HostEvents>;
  config: Pick<Config, "agents" | "data">;
}

/** Stores a finding and marks its turns. Resolves to undefined when a person has marked all of it as expected. */
export async function raiseFinding(
  { config, store, events }: FindingIo,
  { turn, door, secrets }: RunningTurn,
  { kind, subject, places, earlier = [], later = [], pauses }: Evidence,
): Promise<Finding | undefined> {
  // What led to the finding comes before it on the record.
  await door.recorder.flush();
  const raised = await store.run(findingOps.raiseFinding, {
    kind,
    subject: redactName(secrets.redactor, subject),
    places: places.map(({ name, how, refused = false }) => ({
      name: redactName(secrets.redactor, name),
      how,
      refused,
    })),
    turns: [...earlier, turn.id, ...later],
    agents: [...config.agents.values()].map(({ name, owner, sideChannels }) => ({
      name,
      owner: owner ?? null,
      pauses: pauses && sideChannels === "pause",
    })),
  });
  if (raised?.entry) events.emit("entry", turn, raised.entry);
  if (raised?.paused) wakeHosts(config.data);
  return raised?.finding;
}
