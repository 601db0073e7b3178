import { NOUNS } from "../../src/authoring/map/types.ts";
import { inert } from "../../src/lib/text.ts";
import { type Answer, call } from "../lib/api.ts";
import { onKinds } from "../lib/live.ts";
import { useLoad } from "../lib/load.ts";
import { setQuery, triggerPath } from "../lib/router.ts";
import { type Edge, Graph, type Node } from "../parts/graph.tsx";
import { Await, Badge, Empty, Header, Panel } from "../parts/page.tsx";
import { Prose } from "../parts/text.tsx";

type AccessMap = Answer<"map">;
type MapNode = AccessMap["nodes"][number];

const nameOf = (id: string): string => id.slice(id.indexOf(":") + 1);

export function MapPage({ query }: { query: URLSearchParams }) {
  const loaded = useLoad("map", () => call("map"), onKinds("reload"));
  return (
    <>
      <Header title="Map" about="What the config makes possible, before anything runs." />
      <Await loaded={loaded}>
        {(map) =>
          map.edges.length === 0 ? (
            <Empty icon="map" title="Nothing to map yet">
              <p>
                No trigger takes outside input or reaches anything. Give one a webhook, or rules under{" "}
                <code>allow</code>.
              </p>
            </Empty>
          ) : (
            <>
              <Picture map={map} source={query.get("source") ?? ""} />
              <Exposures map={map} />
              <Routes map={map} />
            </>
          )
        }
      </Await>
    </>
  );
}

/** Sources, then triggers, then what they use, then what an MCP server uses in turn. */
function drawn({ id, kind, label, agent, dry_run: isDry }: MapNode, { edges, exposures }: AccessMap): Node {
  const into = edges.filter(({ to }) => to === id);
  if (kind === "source") {
    const [type, trigger] = nameOf(id).split("/");
    if (type === "webhook")
      return { id, column: 0, label: `/hooks/${trigger}`, note: "webhook", tone: "warn" };
    return {
      id,
      column: 0,
      label: type === "chat" ? "Chats" : "The web",
      note: `for ${trigger}`,
      tone: "warn",
    };
  }
  if (kind === "trigger") {
    const isPeer = into.length > 0 && into.every((edge) => edge.kind === "messages");
    const isExposed = exposures.some(({ trigger }) => trigger === label);
    return {
      id,
      label,
      column: isPeer ? 2 : 1,
      note: `agent ${agent}${isDry ? ", dry run" : ""}`,
      tone: isExposed ? "bad" : "info",
    };
  }
  const column = into.some(({ from }) => from.startsWith("mcp:")) ? 4 : 3;
  if (kind !== "secret") return { id, label, column, note: NOUNS[kind] };
  const isHeld = into.some((edge) => edge.kind === "holds");
  return {
    id,
    column,
    label: label.replace(/.*\//, ""),
    note: `${isHeld ? "exposed by" : "secret of"} ${label.replace(/\/[^/]*$/, "")}`,
    tone: isHeld ? "bad" : "plain",
  };
}

function Picture({ map, source }: { map: AccessMap; source: string }) {
  const labelOf = (id: string): string => inert(map.nodes.find((node) => node.id === id)?.label ?? id);
  const lines = new Map<string, Edge>();
  const draw = (from: string, to: string, logged: boolean, how: string): void => {
    const key = JSON.stringify([from, to, logged]);
    const before = lines.get(key)?.label;
    lines.set(key, {
      from,
      to,
      logged,
      label: before ? `${before}, ${how}` : `${labelOf(from)} to ${labelOf(to)}: ${how}`,
    });
  };
  for (const { from, to, kind } of map.edges) draw(from, to, true, kind);
  for (const { from, to, by, through } of map.routes) draw(from, to, false, `${by} in ${labelOf(through)}`);

  const reach = map.reach.find((one) => one.source === source);
  const choice = map.reach.length > 0 && (
    <select
      aria-label="Source"
      value={reach?.source ?? ""}
      onChange={(event) => setQuery({ source: event.currentTarget.value })}
    >
      <option value="">From every source</option>
      {map.reach.map((one) => (
        <option value={one.source}>From {labelOf(one.source)}</option>
      ))}
    </select>
  );
  return (
    <Panel title="What untrusted input reaches" aside={choice}>
      <Graph
        title="What untrusted input reaches"
        nodes={map.nodes.map((node) => drawn(node, map))}
        edges={[...lines.values()]}
        only={reach && new Set([source, ...reach.targets.map(({ node }) => node)])}
        legend={["Allowed, and on the record", "An unlogged route between agents"]}
      />
      {(reach ? [reach] : map.reach).length > 0 && (
        <dl class="reach">
          {(reach ? [reach] : map.reach).map(({ source: id, targets }) => (
            <div>
              <dt>{labelOf(id)}</dt>
              <dd class="inline">
                {targets.map(({ node, via, unlogged }) => (
                  <span class={unlogged ? "badge odd" : "chip"} title={`By way of ${via.join(", then ")}`}>
                    <span class="soft">{NOUNS[node.split(":", 1)[0] as MapNode["kind"]]}</span>{" "}
                    {labelOf(node)}
                    {unlogged && " (unlogged)"}
                  </span>
                ))}
              </dd>
            </div>
          ))}
        </dl>
      )}
    </Panel>
  );
}

function Exposures({ map: { exposures, nodes } }: { map: AccessMap }) {
  return (
    <Panel title="Untrusted input, private data and a way out">
      <p class="soft">
        {exposures.length === 0
          ? "No trigger has all three, which is what an injection needs in order to leak."
          : "Together these are all that an injection needs in order to leak. They are red in the picture. A pinned way leads only to the event's own place."}
      </p>
      {exposures.map(({ trigger, untrusted, private: data, ways_out: ways }) => (
        <div class="covers">
          <a href={triggerPath(trigger)}>{trigger}</a>
          <div class="may thirds">
            <div>
              <h3>Input</h3>
              <ul>
                {untrusted.map((id) => (
                  <li>{inert(nodes.find((node) => node.id === id)?.label ?? id)}</li>
                ))}
              </ul>
            </div>
            <div>
              <h3>Private data</h3>
              <ul>
                {data.map((what) => (
                  <li>{inert(what)}</li>
                ))}
              </ul>
            </div>
            <div>
              <h3>Ways out</h3>
              <ul>
                {ways.map(({ what, pinned }) => (
                  <li>
                    {inert(what)} {pinned && <Badge tone="good">Pinned</Badge>}
                  </li>
                ))}
              </ul>
            </div>
          </div>
        </div>
      ))}
    </Panel>
  );
}

function Routes({ map: { routes } }: { map: AccessMap }) {
  return (
    <Panel title="Unlogged routes between agents">
      {routes.length === 0 ? (
        <p class="soft">The config opens none.</p>
      ) : (
        <ul class="rows flush">
          {routes.map(({ from, to, agents: [writer, reader], through, by, fix }) => (
            <li class="row">
              <span>
                <strong>{nameOf(from)}</strong> to <strong>{nameOf(to)}</strong>, by {by} in{" "}
                <code>{inert(nameOf(through))}</code>{" "}
                <span class="soft">
                  ({writer === reader ? `one chat of ${writer} to another` : `${writer} to ${reader}`})
                </span>
              </span>
              <span class="soft small">
                <Prose text={fix} />
              </span>
            </li>
          ))}
        </ul>
      )}
    </Panel>
  );
}
