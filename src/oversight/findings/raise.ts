import type { TurnContext } from "../../core/run/context.ts";
import { redactName } from "../../core/secrets/tokens.ts";
import { wakeHosts } from "../../store/wake.ts";
import type { Finding, FindingKind } from "./finding.ts";
import { findingOps } from "./sql.ts";

export interface Evidence {
  kind: FindingKind;
  /** Repeats fold by kind, parties and subject: a share, a host, a trigger. An outsider must not be able to vary it freely. */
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

/** Stores a finding and marks its turns. Resolves to undefined when a person has marked all of it as expected. */
export async function raiseFinding(
  { host, turn, door }: Pick<TurnContext, "host" | "turn" | "door">,
  { kind, subject, places, earlier = [], later = [], pauses }: Evidence,
): Promise<Finding | undefined> {
  const { config, store, vault, events } = host;
  // What led to the finding comes before it on the record.
  await door.recorder.flush();
  const raised = await store.run(findingOps.raiseFinding, {
    kind,
    subject: redactName(vault.redactor, subject),
    places: places.map(({ name, how, refused = false }) => ({
      name: redactName(vault.redactor, name),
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
