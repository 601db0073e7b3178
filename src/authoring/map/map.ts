import type { Config } from "../../config/config.ts";
import { remembering } from "../../config/disk.ts";
import type { NetworkRule } from "../../core/types/request.ts";
import type { Trigger } from "../../core/types/trigger.ts";
import { atOnce, type Steps } from "../../lib/slices.ts";
import { describeAudience } from "../check/audience.ts";
import { mayWrite } from "../check/rule-facts.ts";
import { exposureOf } from "./exposure.ts";
import {
  hostId,
  idOf,
  linkedOf,
  listenersOf,
  nameOf,
  requestsOf,
  serverRequests,
  serversOf,
  sourcesOf,
  waysFrom,
} from "./facts.ts";
import { unloggedOf } from "./routes.ts";
import type { AccessMap, Form, MapEdge, MapNode, Reach } from "./types.ts";

const SHARE_EDGES = { read: "reads", write: "writes", own: "own" } as const;

/** Pure. Give it `realPath` as `folderOf` to find two shares that a link makes one. */
export function mapOf(given: Config, folderOf = (path: string): string => path): AccessMap {
  return atOnce(mapping(given, folderOf, "pairs"));
}

/** For a host, which has other work meanwhile. In `pairs`, the map grows with the square of the triggers that share a host. */
export function* mapping(given: Config, folderOf: (path: string) => string, form: Form): Steps<AccessMap> {
  const triggers = [...given.triggers.values()].map((trigger) => ({
    ...trigger,
    shares: trigger.shares.map((share) => ({ ...share, path: folderOf(share.path) })),
  }));
  const config = { ...given, triggers: new Map(triggers.map((trigger) => [trigger.name, trigger])) };
  const known = new Map<string, MapEdge>();
  for (const trigger of triggers) {
    yield;
    for (const edge of edgesOf(trigger, config)) known.set(JSON.stringify(edge), edge);
  }
  const edges = [...known.values()];

  const described = triggers.flatMap((trigger): MapNode[] => [
    ...sourcesOf(trigger).map(({ name, label }): MapNode => ({
      id: idOf("source", name),
      kind: "source",
      label,
    })),
    {
      id: idOf("trigger", trigger.name),
      kind: "trigger",
      label: trigger.name,
      agent: trigger.agent.name,
      audience: describeAudience(trigger),
      ...(trigger.dryRun && { dry_run: true }),
    },
  ]);
  const nodes = new Map(described.map((node) => [node.id, node]));
  for (const { to: id } of edges)
    if (!nodes.has(id))
      nodes.set(id, { id, kind: id.split(":", 1)[0] as MapNode["kind"], label: nameOf(id) });

  const { routes, readers, groups } = yield* unloggedOf(config, form);
  const groupOf = new Map<string, string>();
  for (const [id, names] of groups) {
    nodes.set(id, { id, kind: "group", label: `${names.length} triggers like ${names[0]}`, triggers: names });
    for (const name of names) groupOf.set(name, id);
  }
  const hearers = yield* hearersOf(config, (name) => readers.get(groupOf.get(name) ?? name) ?? []);
  const touched = touchedBy(edges);
  const reach: Reach[] = [];
  const sourcesAt = new Map([...nodes.keys()].map((id) => [id, new Set<string>()]));
  for (const start of edges.filter(({ kind }) => kind === "starts")) {
    yield;
    const one = reachOf(
      start,
      (name) => (groups.has(name) ? [name] : touched(name)),
      hearers,
      triggers.length,
    );
    // Beyond their own trigger, the sources of a group all reach the same.
    const source = groupOf.get(nameOf(start.to)) ?? one.source;
    for (const { node } of one.targets) sourcesAt.get(node)?.add(node === start.to ? one.source : source);
    reach.push(one);
  }

  const tellers = new Map(triggers.map(({ name }): [string, Trigger[]] => [name, []]));
  for (const teller of triggers) {
    yield;
    for (const name of waysFrom(teller.name, hearers.logged, triggers.length).keys())
      if (name !== teller.name) tellers.get(name)?.push(teller);
  }
  const map: AccessMap = { nodes: [...nodes.values()], edges, reach, routes, exposures: [], guarded: [] };
  for (const trigger of triggers) {
    yield;
    const ids = [idOf("trigger", trigger.name), groupOf.get(trigger.name) ?? ""];
    const sources = [...new Set(ids.flatMap((id) => [...(sourcesAt.get(id) ?? [])]))];
    const judged = exposureOf(trigger, sources, config, tellers.get(trigger.name) ?? []);
    if (judged && "fixes" in judged) map.exposures.push(judged);
    else if (judged) map.guarded.push(judged);
  }
  return map;
}

/** By trigger or group: those that can get its text. */
type Hearers = Record<"logged" | "anyWay", (name: string) => string[]>;

function* hearersOf(config: Config, readersOf: (name: string) => string[]): Steps<Hearers> {
  const listeners = new Map<string, string[]>();
  for (const name of linkedOf([...config.triggers.values()])) {
    yield;
    const writer = config.triggers.get(name);
    if (writer) listeners.set(name, listenersOf(writer, config));
  }
  const logged = (name: string): string[] => listeners.get(name) ?? [];
  return { logged, anyWay: remembering((name) => [...logged(name), ...readersOf(name)]) };
}

/** By trigger: its own node, and all that it acts on. */
function touchedBy(edges: readonly MapEdge[]): (name: string) => string[] {
  const next = new Map<string, string[]>();
  for (const { from, to, kind } of edges)
    if (kind !== "messages") next.set(from, [...(next.get(from) ?? []), to]);
  const below = (id: string): string[] => [id, ...(next.get(id) ?? []).flatMap(below)];
  return remembering((name) => [...new Set(below(idOf("trigger", name)))]);
}

function edgesOf(trigger: Trigger, config: Config): MapEdge[] {
  const { name, rules } = trigger;
  const from = idOf("trigger", name);
  const edge = (kind: MapEdge["kind"], to: string): MapEdge => ({ from, to, kind });
  return [
    ...sourcesOf(trigger).map((source): MapEdge => ({
      from: idOf("source", source.name),
      to: from,
      kind: "starts",
    })),
    ...outsideEdges(from, name, trigger.secrets, requestsOf(trigger)),
    ...trigger.shares.map((share) => edge(SHARE_EDGES[share.mode], idOf("share", share.name))),
    ...(rules.mcp ?? []).map((rule) => edge(mayWrite(rule) ? "writes" : "reads", idOf("mcp", rule.server))),
    ...serversOf(trigger, config).flatMap((server): MapEdge[] => {
      const [id, owner] = [idOf("mcp", server.name), `mcp/${server.name}`];
      if (server.transport === "stdio")
        return outsideEdges(id, owner, server.secrets, serverRequests(server));
      const login = server.secret && idOf("secret", `${owner}/${server.secret.name}`);
      return [hostId(server.target), ...(login ? [login] : [])].map((to) => ({ from: id, to, kind: "uses" }));
    }),
    ...(rules.peers?.routes ?? []).map(({ to }) => edge("messages", idOf("trigger", to))),
    ...(rules.peers?.rooms ?? []).map(({ room, post }) =>
      edge(post ? "writes" : "reads", idOf("room", room)),
    ),
  ];
}

function outsideEdges(
  from: string,
  owner: string,
  secrets: Trigger["secrets"],
  requests: NetworkRule[],
): MapEdge[] {
  return [
    ...requests.flatMap((rule) =>
      [(!mayWrite(rule) || rule.methods.includes("GET")) && "reads", mayWrite(rule) && "writes"]
        .filter((kind) => kind === "reads" || kind === "writes")
        .map((kind): MapEdge => ({ from, to: hostId(rule), kind })),
    ),
    ...[...secrets]
      .filter(([name, { expose }]) => expose || requests.some(({ secret }) => secret?.name === name))
      .map(([name, { expose }]): MapEdge => ({
        from,
        to: idOf("secret", `${owner}/${name}`),
        kind: expose ? "holds" : "uses",
      })),
  ];
}

/** Whoever can put text before an agent is taken to command it, and every agent that it can write to. */
function reachOf(
  { from: source, to: first }: MapEdge,
  touched: (name: string) => string[],
  { logged, anyWay }: Hearers,
  triggers: number,
): Reach {
  const targets = new Map<string, Reach["targets"][number]>();
  for (const next of [logged, anyWay])
    for (const [name, via] of waysFrom(nameOf(first), next, triggers))
      for (const node of touched(name))
        if (!targets.has(node)) targets.set(node, { node, via, unlogged: next === anyWay });
  return { source, targets: [...targets.values()] };
}
