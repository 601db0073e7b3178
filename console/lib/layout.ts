// Places a directed graph in columns, left to right.
export interface GraphNode {
  id: string;
  label: string;
  note?: string;
  /** Without it, a node goes one column after the first node that leads to it. */
  column?: number;
}

export interface GraphEdge {
  from: string;
  to: string;
}

export const NODE = { width: 156, height: 48 };
const ROW = 76;
const MARGIN = 12;
/** Between the ends of edges that join the same two nodes. */
const SPREAD = 14;

type Point = { x: number; y: number };

export interface Layout<N, E> {
  width: number;
  height: number;
  nodes: (N & Point)[];
  edges: (E & { path: string })[];
}

function columnsOf(nodes: GraphNode[], edges: GraphEdge[]): Map<string, number> {
  const columns = new Map(nodes.flatMap(({ id, column }) => (column === undefined ? [] : [[id, column]])));
  const isTarget = (id: string): boolean => edges.some(({ from, to }) => to === id && from !== id);
  for (const { id: root } of nodes.toSorted((a, b) => Number(isTarget(a.id)) - Number(isTarget(b.id)))) {
    if (!columns.has(root)) columns.set(root, 0);
    const queue = [root];
    for (const id of queue)
      for (const { from, to } of edges) {
        if (from !== id || columns.has(to)) continue;
        columns.set(to, (columns.get(id) ?? 0) + 1);
        queue.push(to);
      }
  }
  return columns;
}

function isBlocked(start: Point, end: Point, nodes: Point[]): boolean {
  const steps = Array.from({ length: 19 }, (_, at) => (at + 1) / 20);
  return steps.some((t) => {
    // A point of the curve that `pathOf` draws.
    const x = start.x + (end.x - start.x) * (1.5 * t * (1 - t) + t ** 3);
    const y = start.y + (end.y - start.y) * t * t * (3 - 2 * t);
    return nodes.some(
      (node) => x > node.x && x < node.x + NODE.width && y > node.y - 6 && y < node.y + NODE.height + 6,
    );
  });
}

/** An edge goes straight across, or between two rows if it would run behind a node. */
function pathOf(from: Point, to: Point, pitch: number, shift: number, nodes: Point[]): string {
  const [y1, y2] = [from.y + NODE.height / 2 + shift, to.y + NODE.height / 2 + shift];
  const gap = pitch - NODE.width;
  if (from.x === to.x) {
    const [x, loop] = [from.x + NODE.width, from.y === to.y ? 12 : 0];
    return `M${x} ${y1 - loop}C${x + 56} ${y1 - loop} ${x + 56} ${y2 + loop} ${x} ${y2 + loop}`;
  }
  const way = Math.sign(to.x - from.x);
  const [x1, x2] = way > 0 ? [from.x + NODE.width, to.x] : [from.x, to.x + NODE.width];
  const curve = (xa: number, ya: number, xb: number, yb: number): string =>
    `C${(xa + xb) / 2} ${ya} ${(xa + xb) / 2} ${yb} ${xb} ${yb}`;
  if (!isBlocked({ x: x1, y: y1 }, { x: x2, y: y2 }, nodes)) return `M${x1} ${y1}${curve(x1, y1, x2, y2)}`;
  const lane = Math.max(from.y, to.y - ROW) + (NODE.height + ROW) / 2 + shift / 2;
  const [enter, leave] = [x1 + way * gap, x2 - way * gap];
  return `M${x1} ${y1}${curve(x1, y1, enter, lane)}H${leave}${curve(leave, lane, x2, y2)}`;
}

export function layOut<N extends GraphNode, E extends GraphEdge>(nodes: N[], edges: E[]): Layout<N, E> {
  const columns = columnsOf(nodes, edges);
  const used = [...new Set(columns.values())].sort((a, b) => a - b);
  const pitch = NODE.width + (used.length > 3 ? 80 : 110);
  const placed = new Map<string, N & Point>();
  for (const [at, column] of used.entries()) {
    // Near what leads to it, which spares most crossings.
    const pull = ({ id }: N): number => {
      const ys = edges.flatMap(({ from, to }) => (to === id ? (placed.get(from)?.y ?? []) : []));
      return ys.length > 0 ? ys.reduce((sum, y) => sum + y) / ys.length : Number.MAX_SAFE_INTEGER;
    };
    const members = nodes.filter(({ id }) => columns.get(id) === column).sort((a, b) => pull(a) - pull(b));
    for (const [row, node] of members.entries())
      placed.set(node.id, { ...node, x: MARGIN + at * pitch, y: MARGIN + row * ROW });
  }
  const pairOf = ({ from, to }: E): string => JSON.stringify([from, to].sort());
  const all = [...placed.values()];
  const isLooped = edges.some(({ from, to }) => placed.get(from)?.x === placed.get(to)?.x);
  return {
    width: Math.max(0, ...all.map(({ x }) => x)) + NODE.width + (isLooped ? 48 : MARGIN),
    height: Math.max(0, ...all.map(({ y }) => y)) + ROW,
    nodes: all,
    edges: edges.flatMap((edge) => {
      const [from, to] = [placed.get(edge.from), placed.get(edge.to)];
      const twins = edges.filter((other) => pairOf(other) === pairOf(edge));
      const shift = (twins.indexOf(edge) - (twins.length - 1) / 2) * Math.min(SPREAD, 36 / twins.length);
      return from && to ? { ...edge, path: pathOf(from, to, pitch, shift, all) } : [];
    }),
  };
}
