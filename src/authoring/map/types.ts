/** What a config makes possible, before anything runs. It is plain JSON, and holds no secret's value. */
export interface AccessMap {
  nodes: MapNode[];
  edges: MapEdge[];
  reach: Reach[];
  routes: Route[];
  exposures: Exposure[];
}

export interface MapNode {
  /** `KIND:NAME` */
  id: string;
  kind: "source" | "trigger" | "secret" | "share" | "host" | "mcp" | "room";
  label: string;
  /** For a trigger. */
  agent?: string;
  /** For a trigger, in the words of `check`. */
  audience?: string;
  dry_run?: true;
}

/** It points from what acts to what is acted on, also for a read. */
export interface MapEdge {
  from: string;
  to: string;
  /** `uses` is a secret that a broker adds; `holds` is one that is exposed. `own` is a private subfolder. */
  kind: "starts" | "messages" | "reads" | "writes" | "own" | "uses" | "holds";
}

export interface Reach {
  source: string;
  targets: {
    node: string;
    /** The triggers on the shortest way there, the source's own first. */
    via: string[];
    /** Whether every way there takes an unlogged route. */
    unlogged: boolean;
  }[];
}

/** A way from one trigger's turns to those of another party, that is no message, delivery or room. */
export interface Route {
  from: string;
  to: string;
  /** The writer's and the reader's. They are the same for a route between two audiences of one agent. */
  agents: [string, string];
  through: string;
  /** `locks`: neither can write, but one can hold a lock that the other sees. */
  by: "files" | "locks" | "requests" | "tools";
  /** The findings that its use can raise. */
  findings: ("shared_file" | "common_path" | "dead_drop")[];
  fix: string;
}

/** A trigger with untrusted input, private data and a way out: all that an injection needs to leak. */
export interface Exposure {
  trigger: string;
  untrusted: string[];
  private: string[];
  /** `pinned`: it leads only to the event's own place, such as its pull request or chat. */
  ways_out: { what: string; pinned: boolean }[];
}

/** What each kind of node is called. The console bundles this. */
export const NOUNS: Record<MapNode["kind"], string> = {
  source: "source",
  trigger: "trigger",
  secret: "secret",
  share: "share",
  host: "host",
  mcp: "MCP server",
  room: "room",
};
