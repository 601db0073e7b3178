import { nameOf } from "./facts.ts";
import { type AccessMap, type MapNode, NOUNS, type Route } from "./types.ts";

export function mapSections(map: AccessMap): { title: string; lines: string[] }[] {
  const nodes = new Map(map.nodes.map((node) => [node.id, node]));
  const label = (id: string): string => nodes.get(id)?.label ?? id;
  const named = (id: string): string => `${NOUNS[nodes.get(id)?.kind ?? "source"]} ${label(id)}`;

  const reach = map.reach.flatMap(({ source, targets }) => [
    label(source),
    ...targets.map(({ node, via, unlogged }) => {
      const actor = `trigger:${via.at(-1)}`;
      if (node === actor) {
        const { agent, dry_run: isDry } = nodes.get(node) ?? {};
        const way = via.length > 1 ? `, by way of ${via.slice(0, -1).join(" > ")}` : "";
        return `  ${named(node)} (${agent}${isDry ? ", dry run" : ""})${way}${unlogged ? ", unlogged" : ""}`;
      }
      const acts = map.edges.filter(({ from, to }) => from === actor && to === node).map(({ kind }) => kind);
      return `    ${named(node)}: ${acts.join(", ") || "through an MCP server"}`;
    }),
  ]);

  const logged = map.edges.flatMap(({ from, to, kind }) => {
    if (kind === "messages")
      return `${label(from)} > ${label(to)}: messages, tasks and files, and answers back`;
    const isRoom = nodes.get(to)?.kind === "room";
    return isRoom ? `${label(from)} ${kind === "writes" ? "posts to and reads" : "reads"} ${named(to)}` : [];
  });

  const groups = new Map<string, Route[]>();
  for (const route of map.routes) {
    const title = `${named(route.through)}, by ${route.by}`;
    groups.set(title, [...(groups.get(title) ?? []), route]);
  }
  const routes = [...groups].flatMap(([title, group]) => [
    title,
    ...group.map(({ from, to, agents: [writer, reader], findings }) => {
      const parties = writer === reader ? `one audience of ${writer} to another` : `${writer} to ${reader}`;
      return `  ${nameOf(from)} > ${nameOf(to)} (${parties}): watched as ${findings.join(", ")}`;
    }),
    `  ${group[0]?.fix}`,
  ]);

  const exposures = map.exposures.flatMap(({ trigger, untrusted, private: data, ways_out: ways, fixes }) => [
    trigger,
    ...untrusted.map((source) => `  input:   ${label(source)}`),
    ...data.map((what) => `  private: ${what}`),
    ...ways.map(({ what, pinned }) => `  way out: ${what}${pinned ? " (its own event only)" : ""}`),
    ...fixes.map((fix) => `  to cut:  ${fix}`),
  ]);
  const guarded = map.guarded.map(({ trigger, labels }) => `${trigger}: ${labels.join(", ")}`);
  return [
    { title: "What untrusted input reaches", lines: reach },
    { title: "Logged routes between agents", lines: logged },
    { title: "Unlogged routes between agents", lines: routes },
    { title: "Triggers with untrusted input, private data and a way out", lines: exposures },
    ...(guarded.length > 0 ? [{ title: "Triggers that labels make safe", lines: guarded }] : []),
  ];
}

const SHAPES: Record<MapNode["kind"], [string, string]> = {
  source: ["([", "])"],
  trigger: ["[", "]"],
  secret: ["{{", "}}"],
  share: ["[(", ")]"],
  host: ["(", ")"],
  mcp: ["[[", "]]"],
  room: [">", "]"],
  group: ["[/", "/]"],
};

export function toMermaid({ nodes, edges, routes, exposures }: AccessMap): string {
  const keys = new Map(nodes.map(({ id }, index) => [id, `n${index}`]));
  // Mermaid reads markup in a label, also in quotes.
  const text = (value: string): string =>
    `"${value.replace(/[^\w ,./()-]/gu, (char) => `#${char.codePointAt(0)};`)}"`;
  return [
    "flowchart LR",
    ...nodes.map(({ id, kind, label, agent }) => {
      const title = kind === "source" ? label : agent ? `${label} (${agent})` : `${NOUNS[kind]} ${label}`;
      return `${keys.get(id)}${SHAPES[kind].join(text(title))}`;
    }),
    ...edges.map(({ from, to, kind }) => `${keys.get(from)} -->|${kind}| ${keys.get(to)}`),
    ...routes.map(
      ({ from, to, through, by }) =>
        `${keys.get(from)} -.->|${text(`unlogged, ${by} in ${nameOf(through)}`)}| ${keys.get(to)}`,
    ),
    ...exposures.map(({ trigger }) => `style ${keys.get(`trigger:${trigger}`)} stroke:#d33,stroke-width:3px`),
  ].join("\n  ");
}
