import { fill } from "../policy/template.ts";
import { EVENT_FILE } from "../sandbox/layout.ts";
import { signDecoy } from "../secrets/decoys.ts";
import type { HostServices, TurnContext, TurnPart } from "./context.ts";

/** A value that makes tools believe they are logged in, opens nothing, and names the turn that leaks it. */
export function newDecoy(host: Pick<HostServices, "decoyKey">, turn: string): string {
  return signDecoy(host.decoyKey, turn);
}

/** The trigger's variables, its secrets' decoys, the scope and the event. */
export function environmentPart({ host, trigger, turn, input }: TurnContext): TurnPart {
  const plain = Object.entries(trigger.env).flatMap(([name, template]): [string, string][] => {
    const value = fill(template, turn.scope);
    return value === undefined ? [] : [[name, value]];
  });
  const secrets = [...trigger.secrets].map(([name, { id, expose }]): [string, string] => [
    name,
    expose ? host.vault.get(id) : newDecoy(host, turn.id),
  ]);
  const scope = Object.entries(turn.scope).map(([name, value]): [string, string] => [
    `BULKHEAD_${name.toUpperCase()}`,
    String(value),
  ]);
  return {
    env: { ...Object.fromEntries([...plain, ...secrets, ...scope]), BULKHEAD_TURN: turn.id },
    files: { [EVENT_FILE]: input.payload },
  };
}
