import { useMemo, useState } from "preact/hooks";
import { clip, inert } from "../../src/lib/text.ts";
import { type GraphEdge, type GraphNode, layOut, NODE } from "../lib/layout.ts";
import type { Tone } from "./page.tsx";

export type Node = GraphNode & { tone?: Tone };
/** An edge that is not logged is dashed as well as coloured. */
export type Edge = GraphEdge & { label: string; logged: boolean };

const MAX_EDGES = 300;
/** A picture shrinks to fit until its words get too small. Then it scrolls. */
const LEAST_SCALE = 0.6;

interface GraphProps {
  title: string;
  nodes: Node[];
  edges: Edge[];
  /** The nodes that are in focus. The others fade. */
  only?: ReadonlySet<string>;
  legend: [logged: string, unlogged: string];
}

/** The picture is an aid: its page also says the same in words. */
export function Graph({ title, nodes, edges, only, legend }: GraphProps) {
  const [lit, setLit] = useState<string>();
  const layout = useMemo(
    () => layOut(nodes, edges.toSorted((a, b) => Number(a.logged) - Number(b.logged)).slice(0, MAX_EDGES)),
    [nodes, edges],
  );
  const { width, height } = layout;
  const isOut = (id: string): boolean => only?.has(id) === false;
  return (
    <>
      <div class="graph" role="group" aria-label={title} tabIndex={0}>
        <svg
          style={{ maxWidth: `${width}px`, minWidth: `${width * LEAST_SCALE}px` }}
          viewBox={`0 0 ${width} ${height}`}
          role="img"
          aria-label={title}
        >
          {["logged", "unlogged"].map((kind) => (
            <marker
              id={kind}
              class={kind}
              markerUnits="userSpaceOnUse"
              markerWidth="10"
              markerHeight="10"
              refX="9"
              refY="5"
              orient="auto"
            >
              <path d="M0 1L9 5L0 9z" />
            </marker>
          ))}
          {layout.edges.map(({ from, to, path, label, logged }) => {
            const kind = logged ? "logged" : "unlogged";
            const isDim = lit === undefined ? isOut(from) || isOut(to) : lit !== from && lit !== to;
            return (
              <path class={`edge ${kind}${isDim ? " dim" : ""}`} d={path} marker-end={`url(#${kind})`}>
                <title>{inert(label)}</title>
              </path>
            );
          })}
          {layout.nodes.map(({ id, x, y, label, note, tone = "plain" }) => (
            <g
              class={`node ${tone}${isOut(id) ? " dim" : ""}`}
              transform={`translate(${x} ${y})`}
              onPointerEnter={() => setLit(id)}
              onPointerLeave={() => setLit(undefined)}
            >
              <title>{inert(label)}</title>
              <rect width={NODE.width} height={NODE.height} rx="9" />
              <text x="12" y={note ? 21 : 29}>
                {clip(inert(label), 17)}
              </text>
              {note && (
                <text class="note" x="12" y="37">
                  {clip(inert(note), 22)}
                </text>
              )}
            </g>
          ))}
        </svg>
      </div>
      <p class="legend soft small">
        <span class="logged">{legend[0]}</span>
        <span class="unlogged">{legend[1]}</span>
        {edges.length > MAX_EDGES && `Only ${MAX_EDGES} of ${edges.length} lines are drawn.`}
      </p>
    </>
  );
}
