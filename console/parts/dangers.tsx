// What on the map a person should look at first.
import { inert } from "../../src/lib/text.ts";
import { type Answer, withQuery } from "../lib/api.ts";
import { plural } from "../lib/format.ts";
import { triggerPath } from "../lib/router.ts";
import { Badge, Few, Panel } from "./page.tsx";
import { Block, Prose } from "./text.tsx";

type AccessMap = Answer<"map">;
type Exposure = AccessMap["exposures"][number];

const FEW = 5;

export const nameOf = (id: string): string => id.slice(id.indexOf(":") + 1);
export const openWays = ({ ways_out: ways }: Exposure): number => ways.filter(({ pinned }) => !pinned).length;

export function waysInWords(exposure: Exposure): string {
  const open = openWays(exposure);
  return open > 0 ? plural(open, "open way out", "open ways out") : "only pinned ways out";
}

export function Exposures({ map }: { map: AccessMap }) {
  const worstFirst = map.exposures.toSorted((a, b) => openWays(b) - openWays(a));
  return (
    <Panel title="Untrusted input, private data and a way out">
      <p class="soft">
        {worstFirst.length === 0
          ? "No trigger can leak: an injection needs all three, and a route between them."
          : "Together these are all that an injection needs in order to leak. A pinned way out leads only to the event's own place, such as its pull request. An open one can lead to anyone."}
      </p>
      <Few items={worstFirst} most={FEW}>
        {(some) =>
          some.map((one, at) => <Danger key={one.trigger} exposure={one} map={map} isOpen={at === 0} />)
        }
      </Few>
      {map.guarded.length > 0 && (
        <div>
          <h3>Labels cut every route of these</h3>
          <ul>
            {map.guarded.map(({ trigger, labels }) => (
              <li class="inline">
                <a href={triggerPath(trigger)}>{trigger}</a>
                {labels.map((label) => (
                  <Badge tone="good" icon="tag">
                    {label}
                  </Badge>
                ))}
              </li>
            ))}
          </ul>
        </div>
      )}
    </Panel>
  );
}

function Danger({ exposure, map, isOpen }: { exposure: Exposure; map: AccessMap; isOpen: boolean }) {
  const { trigger, untrusted, private: data, ways_out: ways, fixes } = exposure;
  return (
    <details class="covers exposure" open={isOpen}>
      <summary>
        <strong>{trigger}</strong>
        <Badge tone={openWays(exposure) > 0 ? "bad" : "warn"}>{waysInWords(exposure)}</Badge>
      </summary>
      <div class="may thirds">
        <div>
          <h3>Input</h3>
          <ul>
            {untrusted.map((id) => (
              <li>
                {id.startsWith("group:") && "the sources of "}
                {inert(map.nodes.find((node) => node.id === id)?.label ?? id)}
              </li>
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
                <Badge tone={pinned ? "good" : "bad"}>{pinned ? "Pinned" : "Open"}</Badge> {inert(what)}
              </li>
            ))}
          </ul>
        </div>
      </div>
      {fixes.length > 0 && (
        <div>
          <h3>To cut the route, in the config</h3>
          <Block text={fixes.join("\n")} />
        </div>
      )}
      <p class="inline small">
        <a href={triggerPath(trigger)}>See the trigger</a>
        <a href={withQuery("/map", { trigger })}>Map only this trigger</a>
      </p>
    </details>
  );
}

const widthOf = ({ from, to }: AccessMap["routes"][number]): number =>
  [from, to].filter((id) => id.startsWith("group:")).length;

export function Routes({ map: { routes, nodes } }: { map: AccessMap }) {
  const groups = nodes.filter(
    ({ id, triggers }) => triggers && routes.some(({ from, to }) => from === id || to === id),
  );
  const groupAt = (id: string): string | undefined => groups.find((group) => group.id === id)?.label;
  const widestFirst = routes.toSorted((a, b) => widthOf(b) - widthOf(a));
  return (
    <Panel title="Unlogged routes between agents">
      {routes.length === 0 ? (
        <p class="soft">The config opens none.</p>
      ) : (
        <Few items={widestFirst} most={3}>
          {(some) => (
            <ul class="rows flush">
              {some.map(({ from, to, agents: [writer, reader], through, by, fix }) => (
                <li class="row">
                  <span>
                    <strong>{groupAt(from) ?? nameOf(from)}</strong> to{" "}
                    <strong>{groupAt(to) ?? nameOf(to)}</strong>, by {by} in{" "}
                    <code>{inert(nameOf(through))}</code>{" "}
                    <span class="soft">
                      ({writer === reader ? `one audience of ${writer} to another` : `${writer} to ${reader}`}
                      )
                    </span>
                  </span>
                  <span class="soft small">
                    <Prose text={fix} />
                  </span>
                </li>
              ))}
            </ul>
          )}
        </Few>
      )}
      {groups.map(({ label, triggers = [] }) => (
        <details class="covers">
          <summary>The {label}</summary>
          <p>{triggers.join(", ")}</p>
        </details>
      ))}
    </Panel>
  );
}
