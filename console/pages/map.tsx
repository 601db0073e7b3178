import { NOUNS } from "../../src/authoring/map/types.ts";
import { inert } from "../../src/lib/text.ts";
import { type Answer, call } from "../lib/api.ts";
import { onKinds } from "../lib/live.ts";
import { useLoad } from "../lib/load.ts";
import { setQuery } from "../lib/router.ts";
import { Exposures, nameOf, openWays, Routes, waysInWords } from "../parts/dangers.tsx";
import { type Edge, Graph, type Node } from "../parts/graph.tsx";
import { Await, Empty, Few, Header, Panel } from "../parts/page.tsx";

type AccessMap = Answer<"map">;
type MapNode = AccessMap["nodes"][number];

const LEGEND = {
  bad: "Can leak by an open way out, or a secret that the agent sees",
  warn: "Can leak, only to the event's own place",
  good: "Labels cut every route",
  info: "Any other trigger",
  logged: "Allowed, and on the record",
  unlogged: "An unlogged route between agents",
};

export function MapPage({ query }: { query: URLSearchParams }) {
  const loaded = useLoad("map", () => call("map", { query: { form: "groups" } }), onKinds("reload"));
  const [source, trigger] = [query.get("source") ?? "", query.get("trigger") ?? ""];
  return (
    <>
      <Header title="Map" about="What the config makes possible, before anything runs.">
        {loaded.value && <Focus map={loaded.value} source={source} trigger={trigger} />}
      </Header>
      <Await loaded={loaded}>
        {(whole) => {
          if (whole.edges.length === 0)
            return (
              <Empty icon="map" title="Nothing to map yet">
                <p>
                  No trigger takes outside input or reaches anything. Give one a webhook, or rules under{" "}
                  <code>allow</code>.
                </p>
              </Empty>
            );
          const map = narrowed(whole, source, trigger);
          return (
            <>
              <Exposures map={{ ...map, nodes: whole.nodes }} />
              <Routes map={{ ...map, nodes: whole.nodes }} />
              <Panel title="What untrusted input reaches">
                <Graph
                  title="What untrusted input reaches"
                  nodes={map.nodes.map((node) => drawn(node, whole))}
                  edges={linesOf(map)}
                  legend={LEGEND}
                />
                <Reach map={{ ...map, nodes: whole.nodes }} />
              </Panel>
            </>
          );
        }}
      </Await>
    </>
  );
}

const labelIn = ({ nodes }: AccessMap, id: string): string =>
  inert(nodes.find((node) => node.id === id)?.label ?? id);

function Focus({ map, source, trigger }: { map: AccessMap; source: string; trigger: string }) {
  const choose = (id: string): void =>
    setQuery({
      source: id.startsWith("source:") ? id : "",
      trigger: id.startsWith("trigger:") ? nameOf(id) : "",
    });
  const options = (kind: MapNode["kind"]) =>
    map.nodes
      .filter((node) => node.kind === kind)
      .map(({ id, label }) => <option value={id}>{inert(label)}</option>);
  return (
    <select
      aria-label="What to map"
      value={trigger ? `trigger:${trigger}` : source}
      onChange={(event) => choose(event.currentTarget.value)}
    >
      <option value="">Everything</option>
      <optgroup label="One trigger">{options("trigger")}</optgroup>
      <optgroup label="All that one source reaches">{options("source")}</optgroup>
    </select>
  );
}

/** What one source reaches, or what lies next to one trigger. With neither, all. */
function narrowed(map: AccessMap, source: string, trigger: string): AccessMap {
  const id = `trigger:${trigger}`;
  const group = map.nodes.find((node) => node.triggers?.includes(trigger))?.id;
  const touches = ({ from, to }: { from: string; to: string }): boolean =>
    [from, to].some((end) => end === id || end === group);
  const reach = map.reach.find((one) => one.source === source);
  if (!reach && !map.nodes.some((node) => node.id === id)) return map;
  const ids = new Set(
    reach
      ? [source, ...reach.targets.flatMap(({ node }) => [node, ...behind(map, node)])]
      : [id, ...[...map.edges, ...map.routes].filter(touches).flatMap(({ from, to }) => [from, to])],
  );
  const isKept: typeof touches = reach ? ({ from, to }) => ids.has(from) && ids.has(to) : touches;
  const isAbout = (one: { trigger: string }): boolean =>
    reach ? ids.has(`trigger:${one.trigger}`) : one.trigger === trigger;
  return {
    ...map,
    nodes: map.nodes.filter((node) => ids.has(node.id)),
    edges: map.edges.filter(isKept),
    routes: map.routes.filter(isKept),
    reach: map.reach.filter((one) => ids.has(one.source)),
    exposures: map.exposures.filter(isAbout),
    guarded: map.guarded.filter(isAbout),
  };
}

/** A group's triggers, and all that they act on. */
function behind({ nodes, edges }: AccessMap, id: string): Set<string> {
  const ids = new Set(nodes.find((node) => node.id === id)?.triggers?.map((name) => `trigger:${name}`));
  for (const one of ids) for (const { from, to } of edges) if (from === one) ids.add(to);
  return ids;
}

function drawn(
  { id, kind, label, agent, dry_run: isDry }: MapNode,
  { edges, exposures, guarded }: AccessMap,
): Node {
  if (kind === "source") {
    const [type, trigger] = nameOf(id).split("/");
    if (type === "webhook") return { id, label: `/hooks/${trigger}`, note: "webhook" };
    return { id, label: type === "chat" ? "Chats" : "The web", note: `for ${trigger}` };
  }
  if (kind === "trigger") {
    const exposure = exposures.find(({ trigger }) => trigger === label);
    if (guarded.some(({ trigger }) => trigger === label))
      return { id, label, note: `agent ${agent}, guarded by labels`, tone: "good" };
    const note = [`agent ${agent}`, isDry && "dry run", exposure && waysInWords(exposure)]
      .filter(Boolean)
      .join(", ");
    return { id, label, note, tone: !exposure ? "info" : openWays(exposure) > 0 ? "bad" : "warn" };
  }
  if (kind !== "secret") return { id, label, note: NOUNS[kind] };
  const isHeld = edges.some((edge) => edge.to === id && edge.kind === "holds");
  return {
    id,
    label: label.replace(/.*\//, ""),
    note: `${isHeld ? "exposed by" : "secret of"} ${label.replace(/\/[^/]*$/, "")}`,
    tone: isHeld ? "bad" : "plain",
  };
}

/** All that leads from one box to another in the same kind of way is one line. */
function linesOf(map: AccessMap): Edge[] {
  const lines = new Map<string, Edge>();
  const draw = (from: string, to: string, kind: Edge["kind"], how: string): void => {
    const key = JSON.stringify([from, to, kind]);
    const before = lines.get(key)?.label;
    lines.set(key, {
      from,
      to,
      kind,
      label: before ? `${before}, ${how}` : `${labelIn(map, from)} to ${labelIn(map, to)}: ${how}`,
    });
  };
  for (const { from, to, kind } of map.edges) draw(from, to, "logged", kind);
  for (const { id, triggers = [] } of map.nodes)
    for (const from of triggers.map((name) => `trigger:${name}`))
      if (map.nodes.some((node) => node.id === from)) draw(from, id, "unlogged", "is one of them");
  for (const { from, to, by, through } of map.routes)
    draw(from, to, "unlogged", `${by} in ${nameOf(through)}`);
  return [...lines.values()];
}

function Reach({ map }: { map: AccessMap }) {
  return (
    <Few items={map.reach} most={5}>
      {(some) => (
        <dl class="reach">
          {some.map(({ source, targets }) => (
            <div>
              <dt>{labelIn(map, source)}</dt>
              <dd class="inline">
                {targets.map(({ node, via, unlogged }) => (
                  <span class={unlogged ? "badge odd" : "chip"} title={`By way of ${via.join(", then ")}`}>
                    <span class="soft">{NOUNS[node.split(":", 1)[0] as MapNode["kind"]]}</span>{" "}
                    {labelIn(map, node)}
                    {unlogged && " (unlogged)"}
                  </span>
                ))}
              </dd>
            </div>
          ))}
        </dl>
      )}
    </Few>
  );
}
