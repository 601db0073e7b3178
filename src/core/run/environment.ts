import { fill } from "../policy/template.ts";
import { EVENT_FILE } from "../sandbox/layout.ts";
import type { OwnSecrets } from "../secrets/own-secrets.ts";
import type { Scope } from "../types/scope.ts";
import type { Trigger } from "../types/trigger.ts";
import type { RunningTurn, TurnPart } from "./part.ts";

/** The variables that the config gives a program: plain ones, and a decoy for each secret that is not exposed. */
export function variablesOf(
  declared: Pick<Trigger, "env" | "secrets">,
  scope: Scope,
  secrets: OwnSecrets,
  turn: string,
): Record<string, string> {
  const plain = Object.entries(declared.env).flatMap(([name, template]) => {
    const value = fill(template, scope);
    return value === undefined ? [] : [[name, value] as const];
  });
  const held = [...declared.secrets].map(
    ([name, { id, expose }]) => [name, expose ? secrets.get(id) : secrets.decoy(turn)] as const,
  );
  return Object.fromEntries([...plain, ...held]);
}

/** The trigger's variables, the scope and the event. */
export function environmentPart({ trigger, turn, input, secrets }: RunningTurn): TurnPart {
  const scope = Object.entries(turn.scope).map(
    ([name, value]) => [`BULKHEAD_${name.toUpperCase()}`, String(value)] as const,
  );
  return {
    env: {
      ...variablesOf(trigger, turn.scope, secrets, turn.id),
      ...Object.fromEntries(scope),
      BULKHEAD_TURN: turn.id,
    },
    files: { [EVENT_FILE]: input.payload },
  };
}
