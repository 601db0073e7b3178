// What one trigger can touch, gathered from wherever the config says it.
import type { Config } from "../../config/config.ts";
import { authorityOf } from "../../core/policy/network/target.ts";
import type { NetworkRule, Origin } from "../../core/types/request.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import type { McpServer } from "../../plugins/tools/mcp/config.ts";
import { mcpServersOf } from "../../plugins/tools/mcp/policy.ts";
import { mayShareRoom } from "../../plugins/tools/peers/chain-audience.ts";
import type { MapNode } from "./types.ts";

export const idOf = (kind: MapNode["kind"], name: string): string => `${kind}:${name}`;
export const nameOf = (id: string): string => id.slice(id.indexOf(":") + 1);
export const hostId = (origin: Origin): string => idOf("host", authorityOf(origin));

export function serversOf({ rules }: Trigger, { mcpServers }: Config): McpServer[] {
  return mcpServersOf(rules).flatMap((name) => mcpServers.get(name) ?? []);
}

/** Its own rules, its pushes, and those of the requests that the host makes before its agent starts. */
export function requestsOf({ rules, checkout, lookups }: Trigger): NetworkRule[] {
  const pushes = (rules.push ?? []).map(({ request, text }) => ({ ...request, text }));
  return [
    ...rules.network,
    ...pushes,
    ...(checkout?.rules.network ?? []),
    ...lookups.map(({ rule }) => rule),
  ];
}

export function serverRequests(server: McpServer): NetworkRule[] {
  return server.transport === "stdio" ? server.rules.network : [];
}

/** What the model's provider does for the turn, such as a web search. */
export function providerTools({ rules }: Trigger): readonly string[] {
  return rules.model?.rules.provider ?? [];
}

/** The ways by which text from anyone gets into its turns. */
export function sourcesOf(trigger: Trigger): { name: string; label: string }[] {
  const { name, webhook, audience, rules } = trigger;
  const readsWeb =
    providerTools(trigger).length > 0 || rules.network.some(({ host }) => host.startsWith("*"));
  return [
    ...(webhook
      ? [{ name: `webhook/${name}`, label: `${webhook.settings.scheme} webhook /hooks/${name}` }]
      : []),
    ...(audience.chat ? [{ name: `chat/${name}`, label: `chat messages to ${name}` }] : []),
    ...(readsWeb ? [{ name: `web/${name}`, label: `the web, as ${name} reads it` }] : []),
  ];
}

/** The triggers that may have a logged route. */
export function linkedOf(triggers: readonly Trigger[]): Set<string> {
  return new Set(
    triggers.flatMap(({ name, peer, rules }) => {
      const { routes = [], rooms = [] } = rules.peers ?? {};
      return peer || routes.length + rooms.length > 0 ? [name, ...routes.map(({ to }) => to)] : [];
    }),
  );
}

/** The triggers that get its text on a logged surface: by a send, a reply or a room. */
export function listenersOf(writer: Trigger, { triggers }: Config): string[] {
  const { name, rules } = writer;
  const posted = (rules.peers?.rooms ?? []).filter(({ post }) => post).map(({ room }) => room);
  const hears = (reader: Trigger): boolean => {
    const [other, peers] = [reader.name, reader.rules.peers];
    return [
      rules.peers?.routes.some(({ to }) => to === other),
      // Whoever assigns a task can read its card, also with `replies: false`.
      peers?.routes.some(({ to }) => to === name),
      peers?.rooms.some(({ room }) => posted.includes(room)) &&
        mayShareRoom(writer, reader, [...triggers.values()]),
    ].includes(true);
  };
  return [...triggers.values()]
    .filter((other) => other.name !== name && hears(other))
    .map((other) => other.name);
}

/** Breadth first. Each name that is reached comes with the shortest way to it. There are `most` in all. */
export function waysFrom(
  start: string,
  next: (name: string) => string[],
  most: number,
): Map<string, string[]> {
  const ways = new Map([[start, [start]]]);
  for (const [name, way] of ways) {
    if (ways.size === most) break;
    for (const other of next(name)) if (!ways.has(other)) ways.set(other, [...way, other]);
  }
  return ways;
}
